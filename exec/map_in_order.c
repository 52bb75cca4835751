/* Each round reads on in the input until the step has made some rows, and gives those as one morsel.
 * Memory: ROUND_BYTES, and what the step makes of one batch. */
#include "exec/reshape.h"

static const size_t ROUND_BYTES = SW_MIB;

typedef struct {
    sw_stream stream;
    sw_cursor cursor;
    sw_map_step *step;
    void *arg;
    bool tells_end, finished;
    size_t most_rows;

    const sw_batch *batch; /* Of the input, and how much of it the step has had. */
    size_t used_rows;
    sw_vector *slice;

    sw_table *made;
    size_t given_rows;
} mapping;

static sw_status feed(mapping *m)
{
    const sw_schema *input = m->cursor.stream->schema;
    if (!m->batch || m->used_rows == m->batch->rows) {
        SW_TRY(sw_cursor_next(&m->cursor, &m->batch));
        m->used_rows = 0;
    }
    if (!m->batch) {
        m->finished = true;
        return m->tells_end ? m->step(m->arg, input, NULL, m->made) : SW_OK;
    }
    size_t bytes = 0;
    const size_t fitting = sw_rows_within(m->batch, m->used_rows, ROUND_BYTES, &bytes);
    const sw_batch rows = sw_batch_slice(m->batch, m->used_rows, SW_MIN(fitting, m->most_rows), m->slice);
    m->used_rows += rows.rows;
    return m->step(m->arg, input, &rows, m->made);
}

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    mapping *m = (mapping *)stream;
    m->cursor.memory = SW_MAX(m->cursor.stream->least_memory, memory - SW_MIN(memory, 3 * ROUND_BYTES));
    sw_table_clear(m->made);
    m->given_rows = 0;
    while (!m->finished && m->made->used_bytes < ROUND_BYTES && m->made->rows < SW_MORSEL_ROWS)
        SW_TRY(feed(m));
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

sw_stream *sw_fold_in_order(sw_stream *input, const sw_schema *schema, size_t most_rows, sw_map_step *step,
                            void *arg)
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
    m->tells_end = true;
    m->most_rows = most_rows;
    m->slice = SW_NEW(m->stream.heap, sw_vector, input->schema->count);
    m->made = sw_table_new(m->stream.heap, schema);
    return m->slice && m->made ? &m->stream : NULL;
}

sw_stream *sw_map_in_order(sw_stream *input, const sw_schema *schema, sw_map_step *step, void *arg)
{
    sw_stream *stream = sw_fold_in_order(input, schema, SW_BATCH_ROWS, step, arg);
    if (stream)
        ((mapping *)stream)->tells_end = false;
    return stream;
}
