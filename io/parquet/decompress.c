/* Each codec must fill its output exactly. */
#include "io/parquet/decompress.h"

#include <brotli/decode.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <lz4.h>
#include <snappy-c.h>

#include "core/checksum.h"
#include "core/text.h"

/* What comes with a body in one read: most often the next page's header. */
static const size_t HEADER_AHEAD = 256;

static bool expand_zstd(pq_decompressor *codecs, sw_str from, char *to, size_t size)
{
    if (!codecs->zstd)
        codecs->zstd = sw_zstd_decompressor(codecs->heap);
    return codecs->zstd && ZSTD_decompressDCtx(codecs->zstd, to, size, from.data, from.size) == size;
}

static bool expand_snappy(sw_str from, char *to, size_t size)
{
    size_t made = size;
    return snappy_uncompress(from.data, from.size, to, &made) == SNAPPY_OK && made == size;
}

static bool expand_gzip(pq_decompressor *codecs, sw_str from, char *to, size_t size)
{
    if (!codecs->gzip)
        codecs->gzip = sw_alloc(codecs->heap, sizeof *codecs->gzip);
    struct inflate_state *state = codecs->gzip;
    if (!state)
        return false;
    isal_inflate_init(state);
    state->next_in = (uint8_t *)from.data;
    state->avail_in = (uint32_t)from.size;
    state->next_out = (uint8_t *)to;
    state->avail_out = (uint32_t)size;
    do { /* Once for each member. */
        isal_inflate_reset(state);
        state->crc_flag = ISAL_GZIP;
        if (isal_inflate(state) != ISAL_DECOMP_OK || state->block_state != ISAL_BLOCK_FINISH)
            return false;
    } while (state->avail_out && state->avail_in);
    return !state->avail_out;
}

static bool expand_brotli(pq_decompressor *codecs, sw_str from, char *to, size_t size)
{
    BrotliDecoderState *state = BrotliDecoderCreateInstance(sw_alloc_hook, sw_free_hook, codecs->heap);
    if (!state)
        return false;
    const uint8_t *in = (const uint8_t *)from.data;
    uint8_t *out = (uint8_t *)to;
    const BrotliDecoderResult result =
        BrotliDecoderDecompressStream(state, &from.size, &in, &size, &out, NULL);
    BrotliDecoderDestroyInstance(state);
    return result == BROTLI_DECODER_RESULT_SUCCESS && !size;
}

static bool expand_lz4(sw_str from, char *to, size_t size)
{
    return LZ4_decompress_safe(from.data, to, (int)from.size, (int)size) == (int)size;
}

static bool take_big_endian(sw_str *from, size_t *value)
{
    if (from->size < 4)
        return false;
    *value = __builtin_bswap32(sw_load32(from->data));
    *from = (sw_str){from->data + 4, from->size - 4};
    return true;
}

/* Blocks, each its plain size and then pieces, each of those its packed size and its bytes. */
static bool expand_hadoop_lz4(sw_str from, char *to, size_t size)
{
    size_t block, packed;
    while (take_big_endian(&from, &block) && block <= size) {
        for (size -= block; block;) {
            if (!take_big_endian(&from, &packed) || packed > from.size)
                return false;
            const int made = LZ4_decompress_safe(from.data, to, (int)packed, (int)block);
            if (made <= 0)
                return false;
            from = (sw_str){from.data + packed, from.size - packed};
            to += made;
            block -= (size_t)made;
        }
    }
    return !size && !from.size;
}

static bool expand(pq_decompressor *codecs, int codec, sw_str from, char *to, size_t size)
{
    switch (codec) {
    case PQ_ZSTD: return expand_zstd(codecs, from, to, size);
    case PQ_SNAPPY: return expand_snappy(from, to, size);
    case PQ_GZIP: return expand_gzip(codecs, from, to, size);
    case PQ_BROTLI: return expand_brotli(codecs, from, to, size);
    case PQ_LZ4: return expand_hadoop_lz4(from, to, size) || expand_lz4(from, to, size);
    default: return expand_lz4(from, to, size);
    }
}

sw_status sw_pq_read_page_body(pq_decompressor *codecs, pq_window *window, const char *column, int codec,
                               const pq_page *page, sw_buffer *to)
{
    sw_file *file = window->file;
    if (codec == PQ_LZO || codec > PQ_LZ4_RAW)
        return sw_fail(file->ctx, SW_DATA,
                       "%s: column \"%s\" is compressed with %s; write the file with zstd, snappy, gzip, lz4 "
                       "or brotli",
                       file->path, sw_excerpt(sw_str_of(column)).text,
                       codec == PQ_LZO ? "LZO" : "an unknown codec");
    const bool is_packed = codec != PQ_UNCOMPRESSED && page->is_compressed;
    const size_t size = is_packed ? page->plain_size : page->body.size;
    const size_t levels = page->repetition_size + page->definition_size;
    if (levels > size || levels > page->body.size)
        return sw_pq_damaged(file, column, page->header_offset, "a page's levels are longer than the page");
    SW_TRY(sw_pq_check_fits(file, page->header_offset, "a page", size + (is_packed ? page->body.size : 0)));
    SW_NEED(file->ctx, sw_buffer_scratch(to, size));
    to->size = size;

    const char *stored = to->data;
    if (is_packed || sw_pq_window_holds(window, page->body.offset, size)) {
        stored = sw_pq_fetch(window, page->body.offset, page->body.size, HEADER_AHEAD);
        SW_NEED(file->ctx, stored);
        memcpy(to->data, stored, is_packed ? levels : size);
    } else {
        SW_TRY(sw_file_read_at(file, to->data, size, page->body.offset));
    }
    if (page->has_checksum &&
        !sw_checksum_holds(crc32_gzip_refl(0, (const uint8_t *)stored, page->body.size), page->checksum))
        return sw_pq_damaged(file, column, page->header_offset, "a page does not match its checksum");
    const sw_str packed = {stored + levels, page->body.size - levels};
    if (is_packed && size > levels && !expand(codecs, codec, packed, to->data + levels, size - levels))
        return sw_pq_damaged(file, column, page->header_offset, "a page cannot be decompressed");
    return SW_OK;
}
