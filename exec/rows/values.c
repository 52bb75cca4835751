/* A table in memory as a stream. It copies nothing. */
#include "exec/map.h"
#include "exec/operators.h"

typedef struct {
    size_t next, end;
    sw_vector *vectors;
    sw_batch batch;
} values_lane;

typedef struct {
    sw_stream stream;
    const sw_table *table;
    const int *columns; /* Into the table. */
    size_t batch_rows;
    values_lane *lanes;
    bool started;
} values_stream;

static sw_status values_next_round(sw_stream *stream, size_t memory, bool *more)
{
    (void)memory;
    values_stream *values = (values_stream *)stream;
    *more = !values->started && values->table->rows;
    values->started = true;
    return SW_OK;
}

static sw_status values_begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    values_stream *values = (values_stream *)stream;
    values_lane *state = &values->lanes[lane];
    /* Tiny morsels take small tests across every edge between batches, morsels and lanes. */
    const bool tiny = stream->ctx->settings.force_spill && values->table->rows < SW_BATCH_ROWS;
    const size_t morsel_rows = tiny ? 2 : SW_MORSEL_ROWS;
    state->next = (size_t)morsel * morsel_rows;
    state->end = SW_MIN(state->next + morsel_rows, values->table->rows);
    *found = state->next < state->end;
    return SW_OK;
}

static sw_status values_next(sw_stream *stream, int lane, const sw_batch **batch)
{
    values_stream *values = (values_stream *)stream;
    values_lane *state = &values->lanes[lane];
    const size_t rows = SW_MIN(values->batch_rows, state->end - state->next);
    for (int i = 0; rows && i < stream->schema->count; i++) {
        const sw_vector whole = sw_column_view(&values->table->columns[values->columns[i]]);
        state->vectors[i] = sw_vector_from(&whole, state->next);
    }
    state->next += rows;
    state->batch = (sw_batch){state->vectors, stream->schema->count, rows};
    *batch = rows ? &state->batch : NULL;
    return SW_OK;
}

static sw_stream *values_again(sw_stream *stream, const int *columns, int count)
{
    const values_stream *values = (values_stream *)stream;
    const sw_schema *schema = sw_schema_pick(stream->ctx->run, stream->schema, columns, count);
    values_stream *copy = (values_stream *)sw_values(stream->ctx, schema, values->table);
    int *picked = copy ? SW_NEW(copy->stream.heap, int, count) : NULL;
    if (!picked)
        return NULL;
    for (int i = 0; i < count; i++)
        picked[i] = values->columns[columns[i]];
    copy->columns = picked;
    return &copy->stream;
}

sw_stream *sw_values(sw_ctx *ctx, const sw_schema *schema, const sw_table *table)
{
    static const sw_stream_class ops = {values_next_round, values_begin, values_next};
    values_stream *values = table ? sw_stream_new(ctx, &ops, sizeof *values, schema) : NULL;
    if (!values)
        return NULL;
    sw_heap *heap = values->stream.heap;
    values->stream.row_estimate = (int64_t)table->rows;
    values->stream.again = values_again;
    values->table = table;
    values->batch_rows = sw_batch_rows(ctx, schema);
    values->columns = sw_column_range(heap, 0, schema->count);
    values->lanes = SW_NEW(heap, values_lane, ctx->lanes);
    if (!values->columns || !values->lanes)
        return NULL;
    for (int lane = 0; lane < ctx->lanes; lane++) {
        values->lanes[lane].vectors = SW_NEW(heap, sw_vector, schema->count);
        if (!values->lanes[lane].vectors)
            return NULL;
    }
    return &values->stream;
}
