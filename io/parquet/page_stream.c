#define ZSTD_STATIC_LINKING_ONLY /* For the size of a stream. */
#include "io/parquet/page_stream.h"

#include "core/text.h"

enum { FRAME_HEADER_BYTES = 18, LENGTH_BYTES = 4 };
static const size_t INPUT_BYTES = 64 * SW_KIB;

static size_t stretch_bytes(const sw_ctx *ctx)
{
    return ctx->settings.force_spill ? 64 : 512 * SW_KIB;
}

static bool can_stream(int codec, int physical, const pq_page *page)
{
    /* A checksum could be verified only after the page's values had been used. */
    return codec == PQ_ZSTD && physical != PQ_BOOLEAN && !page->has_checksum && page->kind == PQ_DATA_PAGE &&
           page->encoding == PQ_PLAIN && page->definition_encoding != PQ_BIT_PACKED &&
           page->repetition_encoding != PQ_BIT_PACKED;
}

sw_status sw_pq_page_stream_bytes(pq_window *input, int codec, int physical, const pq_page *page,
                                  size_t *bytes)
{
    const sw_ctx *ctx = input->file->ctx;
    const bool is_forced = ctx->settings.force_spill;
    /* A page that is read whole is not decompressed at all unless one of its rows is wanted. */
    const size_t affordable = sw_memory_total(ctx) / 8 / (size_t)ctx->lanes;
    *bytes = 0;
    if (!can_stream(codec, physical, page) || (page->plain_size <= affordable && !is_forced))
        return SW_OK;
    const size_t header_size = SW_MIN(page->body.size, FRAME_HEADER_BYTES);
    const char *header = sw_pq_fetch(input, page->body.offset, header_size, 0);
    SW_NEED(input->file->ctx, header);
    const size_t zstd = ZSTD_estimateDStreamSize_fromFrame(header, header_size);
    if (ZSTD_isError(zstd))
        return SW_OK;
    const size_t usual_value = page->plain_size / SW_MAX(page->entries, 1), levels = page->entries / 4;
    const size_t held = zstd + stretch_bytes(ctx) + 2 * usual_value + levels;
    *bytes = held < page->plain_size / 2 || is_forced ? held : 0;
    return SW_OK;
}

static sw_status damaged(const pq_page_stream *stream)
{
    return sw_pq_damaged(stream->input->file, stream->column, stream->page->header_offset,
                         "a page cannot be decompressed");
}

/* Appends the next `size` plain bytes. The last of them must also end the stored ones. */
static sw_status expand(pq_page_stream *stream, size_t size, sw_buffer *to)
{
    const pq_span body = stream->page->body;
    if (size > stream->plain_left)
        return damaged(stream);
    SW_TRY(sw_pq_check_fits(stream->input->file, stream->page->header_offset, "a value", to->size + size));
    SW_TRY(sw_buffer_reserve(to, size));
    stream->plain_left -= size;
    ZSTD_outBuffer out = {to->data + to->size, size, 0};
    to->size += size;
    while (out.pos < size || (!stream->plain_left && stream->stored_done < body.size)) {
        ZSTD_inBuffer in = {.size = SW_MIN(body.size - stream->stored_done, INPUT_BYTES)};
        in.src = sw_pq_fetch(stream->input, body.offset + stream->stored_done, in.size, 0);
        SW_NEED(stream->input->file->ctx, in.src);
        const size_t made_before = out.pos, wanted_next = ZSTD_decompressStream(stream->zstd, &out, &in);
        stream->stored_done += in.pos;
        const bool is_stuck = !in.pos && out.pos == made_before;
        const bool has_ended = !stream->plain_left && out.pos == size && stream->stored_done == body.size;
        if (ZSTD_isError(wanted_next) || is_stuck || (has_ended && wanted_next))
            return damaged(stream);
    }
    return SW_OK;
}

sw_status sw_pq_page_stream_start(pq_page_stream *stream, pq_window *input, const char *column,
                                  const pq_page *page, int level_kinds, sw_buffer *levels)
{
    *stream = (pq_page_stream){stream->zstd, stream->values, input, column, page, 0, page->plain_size};
    if (!stream->zstd)
        SW_NEED(input->file->ctx, stream->zstd = sw_zstd_decompressor(stream->values.heap));
    ZSTD_DCtx_reset(stream->zstd, ZSTD_reset_session_only);
    SW_NEED(input->file->ctx, sw_buffer_scratch(levels, 0));
    while (level_kinds--) {
        SW_TRY(expand(stream, LENGTH_BYTES, levels));
        SW_TRY(expand(stream, sw_load32(levels->data + levels->size - LENGTH_BYTES), levels));
    }
    return SW_OK;
}

static sw_status extend(pq_page_stream *stream, size_t size, sw_str *rest)
{
    sw_buffer *values = &stream->values;
    if (rest->size)
        memmove(values->data, rest->data, rest->size);
    values->size = rest->size;
    SW_TRY(expand(stream, SW_MIN(size - rest->size, stream->plain_left), values));
    *rest = (sw_str){values->data, values->size};
    return SW_OK;
}

static size_t count_whole_strings(sw_str bytes, size_t most)
{
    size_t count = 0;
    for (size_t at = 0; count < most && at + LENGTH_BYTES <= bytes.size; count += at <= bytes.size)
        at += LENGTH_BYTES + (size_t)sw_load32(bytes.data + at);
    return count;
}

sw_status sw_pq_page_stream_fill(pq_page_stream *stream, size_t width, sw_str *rest, size_t *count)
{
    const size_t stretch = stretch_bytes(stream->input->file->ctx);
    if (stream->plain_left && rest->size < stretch / 2)
        SW_TRY(extend(stream, stretch, rest));
    if (!stream->plain_left)
        return SW_OK;
    const size_t first_size = width ? width : LENGTH_BYTES + (size_t)sw_load32(rest->data);
    if (rest->size < first_size)
        SW_TRY(extend(stream, first_size, rest));
    const size_t whole = width ? rest->size / width : count_whole_strings(*rest, *count);
    *count = SW_CLAMP(whole, 1, *count);
    return SW_OK;
}
