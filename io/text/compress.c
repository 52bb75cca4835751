#include "io/text/compress.h"

#include <isa-l/igzip_lib.h>

#include "core/codec/zstd.h"

typedef struct {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
} deflater;

static sw_status append_gzip(deflater *state, sw_str text, sw_buffer *out)
{
    /* Text that does not shrink is stored, in blocks with a small header each. */
    const size_t room = text.size + text.size / 1024 + 1024;
    SW_TRY(sw_buffer_reserve(out, room));
    struct isal_zstream *stream = &state->stream;
    isal_deflate_stateless_init(stream);
    stream->gzip_flag = IGZIP_GZIP;
    stream->end_of_stream = 1;
    stream->level = 1;
    stream->level_buf = state->tables;
    stream->level_buf_size = sizeof state->tables;
    stream->next_in = (uint8_t *)text.data;
    stream->avail_in = (uint32_t)text.size;
    stream->next_out = (uint8_t *)out->data + out->size;
    stream->avail_out = (uint32_t)room;
    SW_ASSERT(sw_heap_ctx(out->heap), isal_deflate_stateless(stream) == COMP_OK);
    out->size += stream->total_out;
    return SW_OK;
}

static sw_status append_zstd(ZSTD_CCtx *state, sw_str text, sw_buffer *out)
{
    SW_TRY(sw_buffer_reserve(out, ZSTD_compressBound(text.size)));
    ZSTD_CCtx_setParameter(state, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(state, ZSTD_c_checksumFlag, 1);
    const size_t size =
        ZSTD_compress2(state, out->data + out->size, out->capacity - out->size, text.data, text.size);
    SW_ASSERT(sw_heap_ctx(out->heap), !ZSTD_isError(size));
    out->size += size;
    return SW_OK;
}

sw_status sw_text_compress(sw_text_compressor *compressor, sw_str text, sw_buffer *out)
{
    const bool is_gzip = compressor->kind == SW_GZIP;
    if (!compressor->state)
        compressor->state =
            is_gzip ? sw_alloc(compressor->heap, sizeof(deflater)) : sw_zstd_compressor(compressor->heap);
    SW_NEED(sw_heap_ctx(out->heap), compressor->state);
    return is_gzip ? append_gzip(compressor->state, text, out) : append_zstd(compressor->state, text, out);
}
