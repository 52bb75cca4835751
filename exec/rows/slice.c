/* A range of rows. Counting from the front streams. Counting from the end holds that many rows, or
 * spools the input if they do not fit. */
#include "exec/map.h"
#include "exec/operators.h"
#include "exec/sequence.h"
#include "exec/serial.h"
#include "exec/sort/top_k.h"

/* A limit that is met within these reads no row more than it must. Later ones are read in parallel. */
enum { CAREFUL_MORSELS = 3 };

typedef struct {
    sw_serial serial;
    int64_t to_skip, to_give;
} slice_stream;

static sw_status count_off(sw_serial *serial, const sw_batch *rows, sw_table *out, size_t *taken)
{
    slice_stream *slice = (slice_stream *)serial;
    const int64_t skipped = SW_MIN((int64_t)rows->rows, slice->to_skip);
    const int64_t given = SW_MIN((int64_t)rows->rows - skipped, slice->to_give);
    slice->to_skip -= skipped;
    slice->to_give -= given;
    out->rows += (size_t)given;
    *taken = (size_t)(skipped + given);
    serial->stopped = !slice->to_give;
    return SW_OK;
}

static sw_stream *slice_from_front(sw_stream *input, int64_t offset, int64_t length)
{
    static const sw_serial_class kind = {.attaches = true, .step = count_off};
    if (!input || (!offset && length == INT64_MAX))
        return input;
    slice_stream *slice = sw_serial_new(input, sizeof *slice, &kind, sw_schema_new(input->ctx->run));
    if (!slice)
        return NULL;
    sw_stream *stream = &slice->serial.stream;
    if (stream->row_estimate > length || (stream->row_estimate < 0 && length <= SW_MORSEL_ROWS))
        stream->row_estimate = length;
    slice->serial.careful_morsels = CAREFUL_MORSELS;
    slice->serial.stopped = !length;
    slice->to_skip = offset;
    slice->to_give = length;
    return stream;
}

typedef struct {
    sw_sequence sequence;
    sw_stream *input;
    int64_t from_end, length;
} long_tail;

static sw_status count_then_slice(sw_sequence *sequence, sw_stream **part)
{
    long_tail *tail = (long_tail *)sequence;
    int64_t rows;
    SW_TRY(sw_sequence_keep(sequence, &tail->input));
    SW_TRY(sw_count_rows(sequence->stream.ctx, sw_again_range(tail->input, 0, 0), &rows));
    const int64_t start = rows - tail->from_end;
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
