#include "core/stream.h"

void *sw_stream_new(sw_ctx *ctx, const sw_stream_class *ops, size_t size, const sw_schema *schema)
{
    sw_heap *heap = schema ? sw_heap_new(ctx->run) : NULL;
    sw_stream *stream = sw_new(heap, size);
    if (stream)
        *stream = (sw_stream){.ops = ops, .ctx = ctx, .heap = heap, .schema = schema, .row_estimate = -1};
    return stream;
}

void sw_stream_follow(sw_stream *stream, sw_stream *input)
{
    sw_heap_adopt(stream->heap, input->heap);
    stream->row_estimate = SW_MAX(stream->row_estimate, input->row_estimate);
    stream->filtered_scan = input->filtered_scan;
    stream->least_memory += input->least_memory;
    stream->elastic |= input->elastic;
}

void sw_stream_close(sw_stream *stream)
{
    if (stream)
        sw_heap_free(stream->heap);
}

sw_status sw_cursor_next(sw_cursor *cursor, const sw_batch **batch)
{
    sw_stream *stream = cursor->stream;
    *batch = NULL;
    while (!cursor->ended && !*batch) {
        SW_TRY(sw_check(stream->ctx));
        const int lane = (int)(cursor->morsel % stream->ctx->lanes);
        if (!cursor->in_round) {
            SW_TRY(stream->ops->next_round(stream, cursor->memory, &cursor->in_round));
            cursor->ended = !cursor->in_round;
            cursor->morsel = 0;
        } else if (!cursor->in_morsel) {
            SW_TRY(stream->ops->begin(stream, lane, cursor->morsel, &cursor->in_morsel));
            cursor->in_round = cursor->in_morsel;
        } else {
            SW_TRY(stream->ops->next(stream, lane, batch));
            cursor->in_morsel = *batch;
            cursor->morsel += !*batch;
        }
    }
    return SW_OK;
}
