/* Frames from the caller: rows in memory, an Arrow stream, or what a callback makes of another frame. */
#include "api/arrow_reader.h"
#include "api/arrow_writer.h"
#include "api/data.h"
#include "api/query.h"

static const size_t STEP_BYTES = SW_MIB; /* The most that a callback gets at once, but for one large row. */

typedef struct {
    sw_arrow_columns columns;
    sw_data *data;                  /* Either this, */
    struct ArrowArrayStream stream; /* or this. */
    bool was_read;
} origin;

typedef struct {
    sw_arrow_reader *reader;
    size_t batch, batch_start; /* Where the lane is among the batches, and that one's first row. */
    size_t next, end;
} source_lane;

/* Rows in memory are one round. A stream has a round for each of its batches. */
typedef struct {
    sw_stream stream;
    origin *origin;
    source_lane *lanes;
    const int *picked;
    struct ArrowArray latest;
    const struct ArrowArray *batches;
    size_t rows, batch_rows;
} source;

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    (void)memory;
    source *self = (source *)stream;
    origin *from = self->origin;
    for (int lane = 0; lane < stream->ctx->lanes; lane++)
        self->lanes[lane].batch = self->lanes[lane].batch_start = 0;
    if (from->data) {
        *more = !self->batches && from->data->rows;
        self->batches = from->data->batches;
        self->rows = (size_t)from->data->rows;
        return SW_OK;
    }
    if (from->was_read && !self->batches)
        return sw_fail(stream->ctx, SW_USAGE, "an Arrow stream can be read only once");
    from->was_read = true;
    stream->ctx->cannot_restart = true;
    SW_ARROW_RELEASE(&self->latest);
    SW_TRY(sw_arrow_get_next(stream->ctx, &from->stream, &self->latest));
    *more = self->latest.release;
    self->batches = &self->latest;
    self->rows = *more ? (size_t)self->latest.length : 0;
    return SW_OK;
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    source *self = (source *)stream;
    source_lane *state = &self->lanes[lane];
    state->next = (size_t)morsel * SW_MORSEL_ROWS;
    state->end = SW_MIN(state->next + SW_MORSEL_ROWS, self->rows);
    *found = state->next < state->end;
    return SW_OK;
}

static sw_status next(sw_stream *stream, int lane, const sw_batch **batch)
{
    source *self = (source *)stream;
    source_lane *state = &self->lanes[lane];
    *batch = NULL;
    if (state->next == state->end)
        return SW_OK;
    while (state->next >= state->batch_start + (size_t)self->batches[state->batch].length)
        state->batch_start += (size_t)self->batches[state->batch++].length;
    const struct ArrowArray *array = &self->batches[state->batch];
    const size_t first = state->next - state->batch_start;
    const size_t rows =
        SW_MIN(SW_MIN(self->batch_rows, state->end - state->next), (size_t)array->length - first);
    SW_TRY(sw_arrow_read(state->reader, array, first, rows, batch));
    state->next += (*batch)->rows;
    stream->ctx->progress.rows_read += (*batch)->rows;
    return SW_OK;
}

static void release_latest(void *arg)
{
    SW_ARROW_RELEASE(&((source *)arg)->latest);
}

static sw_stream *again(sw_stream *stream, const int *columns, int count);

static sw_stream *open_columns(sw_ctx *ctx, origin *from, const int *picked, int count)
{
    static const sw_stream_class CLASS = {next_round, begin, next};
    const sw_schema *schema = sw_schema_pick(ctx->run, from->columns.schema, picked, count);
    source *self = schema ? sw_stream_new(ctx, &CLASS, sizeof *self, schema) : NULL;
    if (!self || sw_heap_defer(self->stream.heap, release_latest, self) != SW_OK)
        return NULL;
    self->origin = from;
    self->picked = picked;
    self->batch_rows = sw_batch_rows(ctx, schema);
    self->stream.least_memory = sw_batch_memory(ctx, schema) + (size_t)ctx->lanes * SW_MIB / 2;
    self->stream.row_estimate = from->data ? from->data->rows : -1;
    self->stream.again = from->data ? again : NULL;
    self->stream.elastic = !from->data; /* Keeps the caller's code out of lanes. */
    self->lanes = SW_NEW(self->stream.heap, source_lane, ctx->lanes);
    for (int lane = 0; self->lanes && lane < ctx->lanes; lane++)
        if (!(self->lanes[lane].reader =
                  sw_arrow_reader_new(self->stream.heap, &from->columns, picked, count)))
            return NULL;
    return self->lanes ? &self->stream : NULL;
}

static sw_stream *again(sw_stream *stream, const int *columns, int count)
{
    const source *self = (source *)stream;
    int *picked = SW_NEW(stream->ctx->run, int, count);
    if (!picked)
        return NULL;
    for (int i = 0; i < count; i++)
        picked[i] = self->picked ? self->picked[columns[i]] : columns[i];
    return open_columns(stream->ctx, self->origin, picked, count);
}

static sw_stream *open_source(void *user, sw_ctx *ctx)
{
    origin *from = user;
    return open_columns(ctx, from, NULL, from->columns.schema->count);
}

static void release_origin(void *arg)
{
    origin *from = arg;
    sw_data_release(from->data);
    SW_ARROW_RELEASE(&from->stream);
}

static origin *origin_new(sw_query *query)
{
    origin *from = SW_NEW(query->front->heap, origin, 1);
    return from && sw_heap_defer(query->front->heap, release_origin, from) == SW_OK ? from : NULL;
}

static const sw_part *source_part(sw_query *query, origin *from, const struct ArrowSchema *schema)
{
    if (sw_arrow_columns_of(query->front->heap, schema, &from->columns) != SW_OK)
        return NULL;
    const sw_external external = {from->data ? "DataFrame" : "stream", from->columns.schema, from,
                                  open_source, NULL};
    return sw_part_new(query, sw_term_source(query->script, &external));
}

const sw_part *sw_from_data(sw_query *query, sw_data *data)
{
    origin *from = SW_GIVEN(query, data) ? origin_new(query) : NULL;
    if (!from)
        return NULL;
    from->data = sw_data_retain(data);
    return source_part(query, from, &data->schema);
}

const sw_part *sw_from_stream(sw_query *query, struct ArrowArrayStream *stream)
{
    origin *from = SW_GIVEN(query, stream) ? origin_new(query) : NULL;
    if (!from) {
        if (stream)
            SW_ARROW_RELEASE(stream);
        return NULL;
    }
    from->stream = *stream;
    stream->release = NULL;
    struct ArrowSchema schema;
    if (sw_arrow_get_schema(query->front, &from->stream, &schema) != SW_OK)
        return NULL;
    const sw_part *part = source_part(query, from, &schema);
    SW_ARROW_RELEASE(&schema);
    return part;
}

typedef struct {
    sw_data *(*map)(void *user, sw_data *rows);
    void *user;
    const sw_schema *gives; /* NULL for what it takes. */
} mapper;

static void release_data(void *data)
{
    sw_data_release(data);
}

/* The heap owns the reference. */
static sw_data *to_data(sw_heap *heap, const sw_schema *schema, const sw_batch *rows)
{
    const struct ArrowSchema *described = sw_arrow_schema_for(heap, schema);
    sw_arrow_writer *writer = described ? sw_arrow_writer_new(heap, schema, false) : NULL;
    sw_data *data = writer ? sw_data_new(sw_heap_ctx(heap), described, schema) : NULL;
    struct ArrowArray batch;
    const bool whole = data && sw_heap_defer(heap, release_data, data) == SW_OK &&
                       sw_arrow_writer_add(writer, rows) == SW_OK &&
                       sw_arrow_writer_take(writer, &batch) == SW_OK &&
                       sw_data_add(sw_heap_ctx(heap), data, &batch) == SW_OK;
    return whole ? data : NULL;
}

static sw_status check_columns(sw_ctx *ctx, const sw_schema *given, const sw_schema *promised)
{
    if (given->count != promised->count)
        return sw_fail(ctx, SW_DATA, "the callback gave %d columns, and its schema has %d", given->count,
                       promised->count);
    for (int i = 0; i < given->count; i++) {
        const sw_field *is = &given->fields[i], *should = &promised->fields[i];
        if (strcmp(is->name, should->name) != 0 || !sw_type_equal(is->type, should->type))
            return sw_fail(
                ctx, SW_DATA, "the callback gave \"%s\" of type %s, where its schema has \"%s\" of type %s",
                is->name, sw_type_name(is->type).text, should->name, sw_type_name(should->type).text);
    }
    return SW_OK;
}

/* How far the work on one batch has come. A callback may make far more rows than the memory holds. */
typedef struct {
    sw_heap *heap;
    size_t next_input;

    sw_heap *call; /* Owns the rest. NULL between calls. */
    sw_data *made;
    sw_arrow_columns columns;
    sw_arrow_reader *reader;
    size_t batch, next_row;
} mapping;

static sw_status call_back(const mapper *self, mapping *work, const sw_schema *schema, const sw_batch *rows)
{
    sw_ctx *ctx = sw_heap_ctx(work->heap);
    sw_heap *heap = work->call = sw_heap_new(work->heap);
    sw_vector *space = heap ? SW_NEW(heap, sw_vector, schema->count) : NULL;
    SW_NEED(ctx, space);
    size_t bytes = 0;
    const size_t count = sw_rows_within(rows, work->next_input, STEP_BYTES, &bytes);
    const sw_batch some = sw_batch_slice(rows, work->next_input, count, space);
    work->next_input += count;
    sw_data *input = to_data(heap, schema, &some);
    SW_NEED(ctx, input);

    work->made = self->map(self->user, input);
    if (!work->made) {
        SW_TRY(sw_check(ctx));
        return sw_fail(ctx, SW_DATA, "the callback failed");
    }
    SW_TRY(sw_heap_defer(heap, release_data, work->made));
    SW_TRY(sw_arrow_columns_of(heap, &work->made->schema, &work->columns));
    SW_TRY(check_columns(ctx, work->columns.schema, self->gives ? self->gives : schema));
    work->batch = work->next_row = 0;
    work->reader = sw_arrow_reader_new(heap, &work->columns, NULL, work->columns.schema->count);
    SW_NEED(ctx, work->reader);
    return SW_OK;
}

/* Appends some of what the callback made, or ends that call. */
static sw_status append_some(mapping *work, sw_table *out)
{
    while (work->batch < work->made->batch_count &&
           work->next_row == (size_t)work->made->batches[work->batch].length) {
        work->batch++;
        work->next_row = 0;
    }
    if (work->batch == work->made->batch_count) {
        sw_heap_free(work->call);
        work->call = NULL;
        return SW_OK;
    }
    const struct ArrowArray *array = &work->made->batches[work->batch];
    const size_t most = sw_batch_rows(sw_heap_ctx(work->heap), work->columns.schema);
    const sw_batch *rows = NULL;
    SW_TRY(sw_arrow_read(work->reader, array, work->next_row,
                         SW_MIN(most, (size_t)array->length - work->next_row), &rows));
    size_t bytes = 0;
    const size_t count = sw_rows_within(rows, 0, STEP_BYTES, &bytes);
    work->next_row += count;
    return sw_table_append(out, rows, NULL, count);
}

static sw_status step(void *user, const sw_schema *schema, const sw_batch *rows, sw_table *out,
                      void **unfinished)
{
    mapping *work = *unfinished;
    if (!work) {
        sw_heap *heap = sw_heap_new(out->heap);
        *unfinished = work = heap ? SW_NEW(heap, mapping, 1) : NULL;
        SW_NEED(sw_heap_ctx(out->heap), work);
        work->heap = heap;
    }
    if (work->call)
        return append_some(work, out);
    if (work->next_input < rows->rows)
        return call_back(user, work, schema, rows);
    sw_heap_free(work->heap);
    *unfinished = NULL;
    return SW_OK;
}

const sw_part *sw_map_batches(sw_query *query, const sw_part *input, sw_data *like,
                              sw_data *(*map)(void *user, sw_data *rows), void *user)
{
    const sw_term *term = sw_part_term(query, input);
    mapper *self = SW_GIVEN(query, map) ? SW_NEW(query->front->heap, mapper, 1) : NULL;
    sw_arrow_columns columns = {0};
    if (!self || (like && sw_arrow_columns_of(query->front->heap, &like->schema, &columns) != SW_OK))
        return NULL;
    *self = (mapper){map, user, columns.schema};
    const sw_external external = {"callback", columns.schema, self, NULL, step};
    return sw_part_new(query, sw_term_step(query->script, term, &external));
}
