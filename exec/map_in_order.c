/* Each round reads on in the input until the step has made some rows, and gives those as one morsel.
 * Memory: ROUND_BYTES, and what the step makes in one call. */
#include "exec/reshape.h"

static const size_t ROUND_BYTES = SW_MIB;

typedef struct {
    sw_stream stream;
    sw_cursor cursor;
    sw_ordered_step *step;
    void *arg, *unfinished;
    const sw_batch *batch;
    sw_table *made;
    size_t given_rows;
} mapping;

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    mapping *m = (mapping *)stream;
    m->cursor.memory = SW_MAX(m->cursor.stream->least_memory, memory - SW_MIN(memory, 3 * ROUND_BYTES));
    sw_table_clear(m->made);
    m->given_rows = 0;
    while (!m->cursor.ended && m->made->used_bytes < ROUND_BYTES && m->made->rows < SW_MORSEL_ROWS) {
        SW_TRY(m->unfinished ? sw_check(stream->ctx) : sw_cursor_next(&m->cursor, &m->batch));
        if (m->batch)
            SW_TRY(m->step(m->arg, m->cursor.stream->schema, m->batch, m->made, &m->unfinished));
    }
    *more = m->made->rows > 0;
    return SW_OK;
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    (void)stream, (void)lane;
    *found = morsel == 0;
    return SW_OK;
}

static sw_status next(sw_stream *stream, int lane, const sw_batch **batch)
{
    (void)lane;
    mapping *m = (mapping *)stream;
    const size_t rows = SW_MIN(m->made->rows - m->given_rows, sw_batch_rows(stream->ctx, stream->schema));
    *batch = rows ? sw_table_view(m->made, m->given_rows, rows) : NULL;
    m->given_rows += rows;
    return SW_OK;
}

sw_stream *sw_map_in_order(sw_stream *input, const sw_schema *schema, sw_ordered_step *step, void *arg)
{
    static const sw_stream_class CLASS = {.next_round = next_round, .begin = begin, .next = next};
    mapping *m = input ? sw_stream_new(input->ctx, &CLASS, sizeof *m, schema) : NULL;
    if (!m)
        return NULL;
    sw_stream_follow(&m->stream, input);
    m->stream.least_memory += 3 * ROUND_BYTES;
    m->stream.elastic = true; /* Keeps its rounds out of lanes. */
    m->cursor.stream = input;
    m->step = step;
    m->arg = arg;
    m->made = sw_table_new(m->stream.heap, schema);
    return m->made ? &m->stream : NULL;
}
