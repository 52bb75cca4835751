#include "exec/sequence.h"

#include "exec/map.h"
#include "spill/spool.h"

static sw_status sequence_next_round(sw_stream *stream, size_t memory, bool *more)
{
    sw_sequence *sequence = (sw_sequence *)stream;
    sequence->memory = memory;
    *more = false;
    for (;;) {
        if (!sequence->current && sequence->parts < sequence->part_count) {
            SW_TRY(sequence->step(sequence, &sequence->current));
            sequence->parts++;
            if (sequence->current)
                sw_heap_adopt(stream->heap, sequence->current->heap);
        }
        sw_stream *part = sequence->current;
        /* A constructor that failed has left no part, and an error. */
        if (!part)
            return sw_check(stream->ctx);
        SW_TRY(part->ops->next_round(part, memory - SW_MIN(sequence->held, memory / 2), more));
        if (*more)
            return SW_OK;
        sw_stream_close(part);
        sequence->current = NULL;
    }
}

static sw_status sequence_begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    sw_stream *part = ((sw_sequence *)stream)->current;
    return part->ops->begin(part, lane, morsel, found);
}

static sw_status sequence_next(sw_stream *stream, int lane, const sw_batch **batch)
{
    sw_stream *part = ((sw_sequence *)stream)->current;
    return part->ops->next(part, lane, batch);
}

void *sw_sequence_new(sw_ctx *ctx, size_t size, const sw_schema *schema, sw_sequence_step *step,
                      int part_count)
{
    static const sw_stream_class ops = {sequence_next_round, sequence_begin, sequence_next};
    sw_sequence *sequence = sw_stream_new(ctx, &ops, size, schema);
    if (sequence) {
        sequence->stream.elastic = true;
        sequence->step = step;
        sequence->part_count = part_count;
    }
    return sequence;
}

void sw_sequence_adopt(sw_sequence *sequence, sw_stream *input)
{
    sw_stream *stream = &sequence->stream;
    sw_heap_adopt(stream->heap, input->heap);
    stream->row_estimate = SW_MAX(stream->row_estimate, input->row_estimate);
    stream->least_memory = SW_MAX(stream->least_memory, input->least_memory);
}

sw_status sw_sequence_spool(sw_sequence *sequence, sw_stream **input)
{
    sw_stream *stream = &sequence->stream;
    const size_t room = sequence->memory / 3 - SW_MIN(sequence->held, sequence->memory / 3);
    sw_partitioner *spool = sw_spool(stream->heap, *input, room);
    SW_NEED(stream->ctx, spool);
    sequence->held += sw_partitioner_bytes(spool);
    *input = sw_bucket_stream(spool, 0);
    SW_NEED(stream->ctx, *input);
    sw_heap_adopt(stream->heap, (*input)->heap);
    return SW_OK;
}

sw_status sw_sequence_keep(sw_sequence *sequence, sw_stream **input)
{
    SW_NEED(sequence->stream.ctx, *input);
    if (!(*input)->again)
        return sw_sequence_spool(sequence, input);
    sw_heap_adopt(sequence->stream.heap, (*input)->heap);
    return SW_OK;
}

bool sw_fit_together(const sw_stream *a, const sw_stream *b)
{
    return a->least_memory + b->least_memory <= sw_memory_total(a->ctx) / 2;
}

sw_stream *sw_again_range(sw_stream *kept, int first, int count)
{
    const int *columns = sw_column_range(kept->ctx->run, first, count);
    return columns ? kept->again(kept, columns, count) : NULL;
}

sw_stream *sw_again(sw_stream *kept)
{
    return sw_again_range(kept, 0, kept->schema->count);
}
