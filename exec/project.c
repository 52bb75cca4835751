/* The operators that work on one batch at a time: filter, project and pick.
 * Memory: an evaluator for each lane, and for a filter one batch. Strings that pass through are borrowed. */
#include "exec/eval.h"
#include "exec/operators.h"
#include "exec/program.h"

typedef struct {
    _Alignas(64) sw_evaluator *evaluator;
    sw_table *passed;      /* Of a filter. */
    const sw_batch *input; /* Of a projection: the batch that it is within, and the rows that are done. */
    size_t done;
    sw_vector *picked;
    sw_batch batch;
} row_lane;

typedef struct {
    sw_stream stream;
    sw_stream *input;
    size_t own_memory;
    size_t batch_rows;
    const sw_expr **exprs; /* The predicate of a filter, or the columns of a projection. */
    int *columns;          /* Of a pick. */
    row_lane *lanes;
} row_stream;

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    row_stream *self = (row_stream *)stream;
    SW_TRY(self->input->ops->next_round(self->input, memory - SW_MIN(memory, self->own_memory), more));
    stream->least_memory = self->input->least_memory + self->own_memory;
    stream->elastic = self->input->elastic;
    return SW_OK;
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    row_stream *self = (row_stream *)stream;
    self->lanes[lane].input = NULL;
    return self->input->ops->begin(self->input, lane, morsel, found);
}

static row_stream *new_row_stream(sw_stream *input, const sw_stream_class *ops, const sw_schema *schema)
{
    row_stream *self = sw_stream_new(input->ctx, ops, sizeof *self, schema);
    if (!self)
        return NULL;
    sw_stream_follow(&self->stream, input);
    self->input = input;
    const size_t size = (size_t)input->ctx->lanes * sizeof *self->lanes;
    if (!(self->lanes = sw_alloc(self->stream.heap, size)))
        return NULL;
    memset(self->lanes, 0, size);
    return self;
}

/* Opens the input anew with the columns that the expressions use, and those in `wanted`, where each is
 * then replaced by its new place. */
static sw_stream *input_again(sw_stream *input, const sw_expr *const *exprs, int count, int *wanted,
                              int wanted_count)
{
    const sw_schema *schema = input->schema;
    sw_heap *scratch = sw_heap_new(input->heap);
    bool *used = SW_NEW(scratch, bool, schema->count + 1);
    int *columns = SW_NEW(scratch, int, schema->count + 1), *places = SW_NEW(scratch, int, schema->count + 1);
    sw_program program;
    if (!used || !columns || !places || sw_program_compile(scratch, schema, exprs, count, &program) != SW_OK)
        return NULL;
    for (int i = 0; i < program.step_count; i++)
        if (program.steps[i].kind == SW_STEP_COLUMN)
            used[program.steps[i].column] = true;
    for (int i = 0; i < wanted_count; i++)
        used[wanted[i]] = true;
    int kept = 0;
    for (int column = 0; column < schema->count; column++) {
        places[column] = kept;
        if (used[column])
            columns[kept++] = column;
    }
    for (int i = 0; i < wanted_count; i++)
        wanted[i] = places[wanted[i]];
    sw_stream *reopened = input->again(input, columns, kept);
    sw_heap_free(scratch);
    return reopened;
}

sw_stream *sw_again_for(sw_stream *input, const sw_expr *const *exprs, int count)
{
    return input_again(input, exprs, count, NULL, 0);
}

static sw_stream *filter_again(sw_stream *stream, const int *columns, int count)
{
    row_stream *self = (row_stream *)stream;
    int *wanted = SW_NEW(stream->heap, int, count + 1);
    if (!wanted)
        return NULL;
    for (int i = 0; i < count; i++)
        wanted[i] = columns ? columns[i] : i;
    sw_stream *input = input_again(self->input, self->exprs, 1, wanted, count);
    return sw_pick(sw_filter(input, self->exprs[0]), wanted, count);
}

static sw_stream *project_again(sw_stream *stream, const int *columns, int count)
{
    row_stream *self = (row_stream *)stream;
    sw_named_expr *named = SW_NEW(stream->heap, sw_named_expr, count + 1);
    const sw_expr **exprs = SW_NEW(stream->heap, const sw_expr *, count + 1);
    if (!named || !exprs)
        return NULL;
    for (int i = 0; i < count; i++) {
        const int column = columns ? columns[i] : i;
        named[i] = (sw_named_expr){stream->schema->fields[column].name, exprs[i] = self->exprs[column]};
    }
    return sw_project(sw_again_for(self->input, exprs, count), named, count);
}

static sw_stream *pick_again(sw_stream *stream, const int *columns, int count)
{
    row_stream *self = (row_stream *)stream;
    int *picked = SW_NEW(stream->heap, int, count + 1);
    if (!picked)
        return NULL;
    for (int i = 0; i < count; i++)
        picked[i] = self->columns[columns ? columns[i] : i];
    return self->input->again(self->input, picked, count);
}

static bool add_evaluators(row_stream *self, int count)
{
    for (int lane = 0; lane < self->stream.ctx->lanes; lane++) {
        sw_evaluator *evaluator =
            sw_evaluator_new(self->stream.heap, self->input->schema, self->exprs, count);
        if (!(self->lanes[lane].evaluator = evaluator))
            return false;
        self->own_memory += sw_evaluator_memory(evaluator);
    }
    self->stream.least_memory += self->own_memory;
    return true;
}

static sw_status filter_next(sw_stream *stream, int lane, const sw_batch **batch)
{
    row_stream *self = (row_stream *)stream;
    row_lane *own = &self->lanes[lane];
    const uint32_t *rows = NULL;
    size_t count = 0;
    while (!count) {
        SW_TRY(self->input->ops->next(self->input, lane, batch));
        if (!*batch)
            return SW_OK;
        SW_TRY(sw_evaluate_filter(own->evaluator, *batch, &rows, &count));
        if (!count)
            SW_TRY(sw_check(stream->ctx));
    }
    if (count < (*batch)->rows) {
        SW_TRY(sw_table_gather(own->passed, *batch, rows, count));
        *batch = &own->passed->batch;
    }
    return SW_OK;
}

sw_stream *sw_filter(sw_stream *input, const sw_expr *predicate)
{
    static const sw_stream_class ops = {next_round, begin, filter_next};
    row_stream *self = input && predicate ? new_row_stream(input, &ops, input->schema) : NULL;
    if (!self || !(self->exprs = SW_NEW(self->stream.heap, const sw_expr *, 1)))
        return NULL;
    self->exprs[0] = predicate;
    self->stream.again = input->again ? filter_again : NULL;
    for (int lane = 0; lane < input->ctx->lanes; lane++)
        if (!(self->lanes[lane].passed = sw_table_new(self->stream.heap, input->schema)))
            return NULL;
    self->own_memory = sw_batch_memory(input->ctx, input->schema);
    return add_evaluators(self, 1) ? &self->stream : NULL;
}

static sw_status project_next(sw_stream *stream, int lane, const sw_batch **batch)
{
    row_stream *self = (row_stream *)stream;
    row_lane *own = &self->lanes[lane];
    if (!own->input || own->done == own->input->rows) {
        own->done = 0;
        SW_TRY(self->input->ops->next(self->input, lane, &own->input));
    }
    *batch = NULL;
    if (!own->input)
        return SW_OK;
    sw_batch input = *own->input;
    input.rows = SW_MIN(input.rows, own->done + self->batch_rows);
    SW_TRY(sw_evaluate_some(own->evaluator, &input, own->done, batch));
    own->done += (*batch)->rows;
    return SW_OK;
}

sw_stream *sw_project(sw_stream *input, const sw_named_expr *columns, int count)
{
    static const sw_stream_class ops = {next_round, begin, project_next};
    sw_schema *schema = input ? sw_schema_new(input->ctx->run) : NULL;
    if (!schema)
        return NULL;
    for (int i = 0; i < count; i++)
        if (!columns[i].expr || sw_schema_add(schema, columns[i].name, columns[i].expr->type) != SW_OK)
            return NULL;
    row_stream *self = new_row_stream(input, &ops, schema);
    if (!self || !(self->exprs = SW_NEW(self->stream.heap, const sw_expr *, count + 1)))
        return NULL;
    for (int i = 0; i < count; i++)
        self->exprs[i] = columns[i].expr;
    self->stream.again = input->again ? project_again : NULL;
    self->batch_rows = sw_batch_rows(input->ctx, schema);
    return add_evaluators(self, count) ? &self->stream : NULL;
}

static sw_status pick_next(sw_stream *stream, int lane, const sw_batch **batch)
{
    row_stream *self = (row_stream *)stream;
    row_lane *own = &self->lanes[lane];
    SW_TRY(self->input->ops->next(self->input, lane, batch));
    if (!*batch)
        return SW_OK;
    for (int i = 0; i < stream->schema->count; i++)
        own->picked[i] = (*batch)->columns[self->columns[i]];
    own->batch = (sw_batch){own->picked, stream->schema->count, (*batch)->rows};
    *batch = &own->batch;
    return SW_OK;
}

sw_stream *sw_pick(sw_stream *input, const int *columns, int count)
{
    static const sw_stream_class ops = {next_round, begin, pick_next};
    if (!input)
        return NULL;
    row_stream *self =
        new_row_stream(input, &ops, sw_schema_pick(input->ctx->run, input->schema, columns, count));
    if (!self || !(self->columns = SW_NEW(self->stream.heap, int, count + 1)))
        return NULL;
    for (int i = 0; i < count; i++)
        self->columns[i] = columns ? columns[i] : i;
    self->stream.again = input->again ? pick_again : NULL;
    for (int lane = 0; lane < input->ctx->lanes; lane++)
        if (!(self->lanes[lane].picked = SW_NEW(self->stream.heap, sw_vector, count + 1)))
            return NULL;
    return &self->stream;
}
