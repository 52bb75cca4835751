#define ZSTD_STATIC_LINKING_ONLY /* For the switch that keeps Huffman coding on at a fast setting. */
#include "io/parquet/page_writer.h"

#include <math.h>

#include "core/bitpack.h"
#include "io/parquet/delta.h"
#include "io/parquet/frame.h"
#include "io/parquet/runs.h"

/* A shorter section would not repay its own Huffman table. */
static const size_t SECTION_BYTES_MIN = 512, COMPRESSED_BYTES_MIN = 32;

void sw_pq_page_start(pq_page_writer *page)
{
    page->plain.size = 0;
    page->cut_count = 0;
    page->text_size = 0;
}

static sw_ctx *ctx_of(const pq_page_writer *page)
{
    return sw_heap_ctx(page->plain.heap);
}

/* NULL on failure. */
static char *make_room(pq_page_writer *page, size_t size)
{
    return sw_buffer_reserve(&page->plain, size) == SW_OK ? page->plain.data + page->plain.size : NULL;
}

static void end_at(pq_page_writer *page, const char *end)
{
    page->plain.size = (size_t)(end - page->plain.data);
}

static void end_section(pq_page_writer *page, const char *end)
{
    end_at(page, end);
    const size_t start = page->cut_count ? page->cuts[page->cut_count - 1] : 0;
    if (page->plain.size - start >= SECTION_BYTES_MIN && page->cut_count < PQ_SECTIONS_MAX)
        page->cuts[page->cut_count++] = page->plain.size;
}

sw_status sw_pq_page_put_levels(pq_page_writer *page, const void *levels, size_t count, int bits)
{
    char *start = make_room(page, 4 + sw_pq_runs_bound(count, bits)), *end;
    SW_NEED(ctx_of(page), start);
    if (!levels)
        end = sw_pq_put_repeats(1, count, 1, start + 4);
    else if (bits == 1)
        end = sw_pq_put_bit_runs(levels, count, start + 4);
    else
        end = sw_pq_put_runs(levels, count, bits, start + 4);
    sw_store32(start, (uint32_t)(end - start - 4));
    end_section(page, end);
    return SW_OK;
}

sw_status sw_pq_page_put_codes(pq_page_writer *page, const uint32_t *codes, size_t count,
                               size_t dictionary_size)
{
    const int bits = sw_bit_width(SW_MAX(dictionary_size, 2) - 1);
    char *to = make_room(page, 1 + sw_pq_runs_bound(count, bits));
    SW_NEED(ctx_of(page), to);
    *to = (char)bits;
    end_at(page, sw_pq_put_runs(codes, count, bits, to + 1));
    return SW_OK;
}

static sw_status put_deltas(pq_page_writer *page, const int64_t *values, size_t count, bool narrow)
{
    char *to = make_room(page, sw_pq_deltas_bound(count));
    SW_NEED(ctx_of(page), to);
    end_section(page, sw_pq_put_deltas(values, count, narrow, to));
    return SW_OK;
}

/* ---- Strings ---- */

sw_status sw_pq_page_put_texts(pq_page_writer *page, const pq_texts *texts)
{
    const size_t count = texts->lengths.size / sizeof(int64_t);
    if (texts->prefixes.size)
        SW_TRY(put_deltas(page, (const int64_t *)texts->prefixes.data, count, true));
    if (count)
        SW_TRY(put_deltas(page, (const int64_t *)texts->lengths.data, count, true));
    page->text_size = texts->text.size;
    return sw_buffer_append(&page->plain, texts->text.data, texts->text.size);
}

static sw_status put_strings(pq_page_writer *page, int encoding, const sw_str *strs, size_t count)
{
    if (encoding == PQ_PLAIN)
        return sw_pq_put_plain_strings(&page->plain, strs, count);
    pq_texts texts = sw_pq_texts(page->plain.heap, encoding);
    SW_TRY(sw_pq_texts_add(&texts, strs, count));
    SW_TRY(sw_pq_page_put_texts(page, &texts));
    sw_pq_texts_release(&texts);
    return SW_OK;
}

/* ---- Values of a fixed width ---- */

/* Goes through a tile, since the compiler cannot tell that the streams do not overlap. */
SW_INLINE void split_streams(const char *restrict from, size_t count, size_t width, char *restrict to)
{
    enum { TILE = 64 };
    size_t first = 0;
    for (char tile[8][TILE]; first + TILE <= count; first += TILE) {
        for (size_t i = 0; i < TILE; i++)
            for (size_t byte = 0; byte < width; byte++)
                tile[byte][i] = from[(first + i) * width + byte];
        for (size_t byte = 0; byte < width; byte++)
            memcpy(to + byte * count + first, tile[byte], TILE);
    }
    for (size_t i = first; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            to[byte * count + i] = from[i * width + byte];
}

SW_VECTORIZED static void split(const char *from, size_t count, size_t width, char *to)
{
    if (width == 8)
        split_streams(from, count, 8, to);
    else
        split_streams(from, count, 4, to);
}

static sw_status put_split(pq_page_writer *page, const pq_value_type *of, const void *values, size_t count)
{
    char *to = make_room(page, count * of->width);
    SW_NEED(ctx_of(page), to);
    if (of->physical == PQ_FLOAT) {
        SW_NEED(ctx_of(page), sw_buffer_scratch(&page->numbers, count * of->width));
        sw_pq_to_plain(of, values, count, page->numbers.data);
        values = page->numbers.data;
    }
    split(values, count, of->width, to);
    for (size_t byte = 1; byte <= of->width; byte++)
        end_section(page, to + byte * count);
    return SW_OK;
}

/* Gives the numbers that an INT32 or INT64 column stores, where they are not those of the vector. */
static sw_status as_stored_ints(pq_page_writer *page, sw_type type, size_t count, sw_vector *values)
{
    const bool in_seconds = (type.kind == SW_TIME || type.kind == SW_TIMESTAMP) && type.unit == SW_SECONDS;
    if (!in_seconds && values->storage == SW_INTS)
        return SW_OK;
    int64_t *numbers = sw_buffer_scratch(&page->numbers, count * sizeof *numbers);
    SW_NEED(ctx_of(page), numbers);
    for (size_t i = 0; i < count; i++) {
        if (!in_seconds)
            numbers[i] = (int64_t)values->wides[i];
        else if (__builtin_mul_overflow(values->ints[i], 1000, &numbers[i]))
            return sw_fail(ctx_of(page), SW_DATA,
                           "a timestamp of %lld seconds is too far from 1970 for Parquet, which counts "
                           "milliseconds",
                           (long long)values->ints[i]);
    }
    values->ints = numbers;
    return SW_OK;
}

sw_status sw_pq_page_put_values(pq_page_writer *page, const pq_value_type *of, int encoding,
                                const sw_vector *values, size_t count)
{
    if (!count)
        return SW_OK;
    if (of->physical == PQ_BYTE_ARRAY)
        return put_strings(page, encoding, values->strs, count);
    sw_vector stored = *values;
    if (of->physical == PQ_INT32 || of->physical == PQ_INT64)
        SW_TRY(as_stored_ints(page, of->type, count, &stored));
    if (encoding == PQ_DELTA)
        return put_deltas(page, stored.ints, count, of->physical == PQ_INT32);
    if (encoding == PQ_SPLIT)
        return put_split(page, of, stored.values, count);
    char *to = make_room(page, count * SW_MAX(of->width, 1));
    SW_NEED(ctx_of(page), to);
    end_at(page, of->physical == PQ_BOOLEAN ? sw_pack_bools(stored.bools, count, to)
                                            : sw_pq_to_plain(of, stored.values, count, to));
    return SW_OK;
}

/* ---- Compression ---- */

static size_t entropy_of(const char *bytes, size_t size)
{
    enum { LOOKED_AT = 2048 };
    uint16_t counts[256] = {0};
    const size_t seen = SW_MIN(size, LOOKED_AT);
    for (size_t i = size - seen; i < size; i++)
        counts[(uint8_t)bytes[i]]++;
    float bits = 0;
    for (size_t byte = 0; byte < 256; byte++) {
        const float count = counts[byte];
        if (counts[byte] && counts[byte] < seen) /* A Huffman code takes a bit at least. */
            bits += count * fmaxf(1, log2f((float)seen / count));
    }
    return seen ? (size_t)(bits * (float)size / (float)seen / 8) : 0;
}

size_t sw_pq_page_entropy(const pq_page_writer *page)
{
    size_t size = 0, start = 0;
    for (int cut = 0; cut <= page->cut_count; cut++) {
        const size_t end = cut < page->cut_count ? page->cuts[cut] : page->plain.size;
        size += entropy_of(page->plain.data + start, end - start);
        start = end;
    }
    return size;
}

static bool find_packing(const pq_page_writer *page, sw_alphabet *alphabet, size_t *size)
{
    const size_t before = page->plain.size - page->text_size;
    if (page->text_size < SECTION_BYTES_MIN ||
        !sw_find_alphabet((sw_str){page->plain.data + before, page->text_size}, alphabet))
        return false;
    *size = before + sw_packed_size(page->text_size, sw_alphabet_bits(*alphabet));
    return true;
}

size_t sw_pq_page_packed_size(const pq_page_writer *page)
{
    sw_alphabet alphabet;
    size_t size;
    return find_packing(page, &alphabet, &size) ? size : 0;
}

static void set_effort(ZSTD_CCtx *zstd, pq_effort effort)
{
    ZSTD_CCtx_reset(zstd, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_stableInBuffer, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_stableOutBuffer, 1);
    if (effort == PQ_MATCH)
        return;
    /* The fast strategy steps this far between searches, which here is past the end of each block. */
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
}

static sw_status run_zstd(pq_page_writer *page, pq_effort effort, ZSTD_outBuffer out)
{
    sw_ctx *ctx = ctx_of(page);
    if (!page->zstd)
        SW_NEED(ctx, page->zstd = sw_zstd_compressor(page->plain.heap));
    set_effort(page->zstd, effort);
    ZSTD_CCtx_setPledgedSrcSize(page->zstd, page->plain.size);
    ZSTD_inBuffer in = {.src = page->plain.data};
    for (int cut = 0; in.size < page->plain.size; cut++) {
        in.size = cut < page->cut_count ? page->cuts[cut] : page->plain.size;
        const ZSTD_EndDirective end = in.size < page->plain.size ? ZSTD_e_flush : ZSTD_e_end;
        /* A lack of memory is already recorded, and stands. */
        SW_ASSERT(ctx, ZSTD_compressStream2(page->zstd, &out, &in, end) == 0);
    }
    page->packed.size = out.pos;
    return SW_OK;
}

sw_status sw_pq_page_compress(pq_page_writer *page, pq_effort effort)
{
    const sw_str plain = {page->plain.data, page->plain.size};
    const size_t room = ZSTD_compressBound(sw_pq_frame_bound(plain.size));
    char *to = sw_buffer_scratch(&page->packed, room);
    SW_NEED(ctx_of(page), to);
    sw_alphabet alphabet = {0};
    size_t packed_size;
    /* This page may have other characters than the sample had. */
    if (effort == PQ_PACK && (!find_packing(page, &alphabet, &packed_size) ||
                              !sw_pq_packing_pays(packed_size, sw_pq_page_entropy(page))))
        effort = PQ_ENTROPY;
    if (effort >= PQ_ENTROPY && plain.size >= COMPRESSED_BYTES_MIN)
        return run_zstd(page, effort, (ZSTD_outBuffer){to, room, 0});
    const size_t packed_from = plain.size - (effort == PQ_PACK ? page->text_size : 0);
    page->packed.size = (size_t)(sw_pq_put_frame(plain, packed_from, alphabet, to) - to);
    return SW_OK;
}
