/* A range of rows. Counting from the front holds nothing. Counting from the end holds that many rows, or
 * spools the input if they do not fit. */
#include "core/turn.h"
#include "exec/map.h"
#include "exec/operators.h"
#include "exec/sequence.h"
#include "exec/sort/top_k.h"

/* A lane takes its turn before it begins the input's morsel, and keeps it to that morsel's end. So only
 * one morsel is ever open, and leaving it unfinished strands nobody who waits for it upstream. */
typedef struct {
    sw_stream stream;
    sw_stream *input;
    sw_turn *turn;
    int64_t to_skip, to_give;
    bool endless;
    int64_t morsel; /* The open one. */
    sw_vector *vectors;
    sw_batch batch;
    bool *passing; /* For each lane: its morsel is known to lie within the range, and needs no turn. */
} slice_stream;

static sw_status slice_next_round(sw_stream *stream, size_t memory, bool *more)
{
    slice_stream *slice = (slice_stream *)stream;
    sw_turn_reset(slice->turn);
    *more = false;
    return slice->to_give ? slice->input->ops->next_round(slice->input, memory, more) : SW_OK;
}

static sw_status slice_begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    slice_stream *slice = (slice_stream *)stream;
    SW_TRY(sw_turn_wait(slice->turn, morsel));
    slice->morsel = morsel;
    slice->passing[lane] = slice->endless && !slice->to_skip;
    if (slice->passing[lane]) {
        sw_turn_pass(slice->turn, morsel);
        return slice->input->ops->begin(slice->input, lane, morsel, found);
    }
    *found = false;
    if (slice->to_give)
        SW_TRY(slice->input->ops->begin(slice->input, lane, morsel, found));
    if (!*found)
        sw_turn_pass(slice->turn, morsel);
    return SW_OK;
}

static sw_status slice_next(sw_stream *stream, int lane, const sw_batch **batch)
{
    slice_stream *slice = (slice_stream *)stream;
    if (slice->passing[lane])
        return slice->input->ops->next(slice->input, lane, batch);
    while (slice->to_give) {
        SW_TRY(sw_check(stream->ctx));
        SW_TRY(slice->input->ops->next(slice->input, lane, batch));
        if (!*batch)
            break;
        const int64_t rows = (int64_t)(*batch)->rows;
        const int64_t skipped = SW_MIN(rows, slice->to_skip);
        const int64_t given = SW_MIN(rows - skipped, slice->to_give);
        slice->to_skip -= skipped;
        slice->to_give -= given;
        if (given) {
            slice->batch = sw_batch_slice(*batch, (size_t)skipped, (size_t)given, slice->vectors);
            *batch = &slice->batch;
            return SW_OK;
        }
    }
    *batch = NULL;
    sw_turn_pass(slice->turn, slice->morsel);
    return SW_OK;
}

static sw_stream *slice_from_front(sw_stream *input, int64_t offset, int64_t length)
{
    static const sw_stream_class ops = {slice_next_round, slice_begin, slice_next};
    slice_stream *slice = input ? sw_stream_new(input->ctx, &ops, sizeof *slice, input->schema) : NULL;
    if (!slice)
        return NULL;
    sw_stream *stream = &slice->stream;
    sw_stream_follow(stream, input);
    if (stream->row_estimate > length || (stream->row_estimate < 0 && length <= SW_MORSEL_ROWS))
        stream->row_estimate = length;
    slice->input = input;
    slice->to_skip = offset;
    slice->to_give = length;
    slice->turn = sw_turn_new(stream->heap);
    slice->vectors = SW_NEW(stream->heap, sw_vector, input->schema->count);
    slice->endless = length == INT64_MAX;
    slice->passing = SW_NEW(stream->heap, bool, stream->ctx->lanes);
    return slice->turn && slice->vectors && slice->passing ? stream : NULL;
}

typedef struct {
    sw_sequence sequence;
    sw_stream *input;
    int64_t from_end, length;
} long_tail;

typedef struct {
    sw_sink sink;
    _Atomic int64_t rows;
} row_counter;

static sw_status count_rows(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    (void)lane, (void)morsel;
    ((row_counter *)sink)->rows += (int64_t)batch->rows;
    return SW_OK;
}

static sw_status count_then_slice(sw_sequence *sequence, sw_stream **part)
{
    static const sw_sink_class ops = {.push = count_rows};
    long_tail *tail = (long_tail *)sequence;
    row_counter counter = {.sink = {.ops = &ops}};
    SW_TRY(sw_sequence_keep(sequence, &tail->input));
    SW_TRY(sw_drive(sequence->stream.ctx, sw_again_range(tail->input, 0, 0), &counter.sink));
    const int64_t start = counter.rows - tail->from_end;
    const int64_t length = tail->length + SW_MIN(start, 0);
    *part = slice_from_front(sw_again(tail->input), SW_MAX(start, 0), SW_MAX(length, 0));
    return SW_OK;
}

static sw_stream *slice_from_end(sw_stream *input, int64_t from_end, int64_t length)
{
    const int width = input->schema->count;
    if (sw_top_k_fits(input, from_end)) {
        sw_stream *last =
            sw_top_k(sw_with_position(input, ""), &(sw_sort_key){width, true}, 1, from_end, NULL);
        last = slice_from_front(last, from_end - length, length);
        return sw_pick_range(sw_sort(last, &(sw_sort_key){width, false}, 1), 0, width);
    }
    long_tail *tail = sw_sequence_new(input->ctx, sizeof *tail, input->schema, count_then_slice, 1);
    if (!tail)
        return NULL;
    sw_sequence_adopt(&tail->sequence, input);
    tail->input = input;
    tail->from_end = from_end;
    tail->length = length;
    return &tail->sequence.stream;
}

sw_stream *sw_slice(sw_stream *input, int64_t offset, int64_t length)
{
    if (!input || offset >= 0 || length <= 0)
        return slice_from_front(input, SW_MAX(offset, 0), SW_MAX(length, 0));
    const int64_t from_end = -SW_MAX(offset, -INT64_MAX);
    return slice_from_end(input, from_end, SW_MIN(length, from_end));
}
