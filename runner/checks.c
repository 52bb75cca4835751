/* not_null and require are tested on each batch. For unique, the keys go to a spool that spills, and are
 * counted by the hash aggregation once the output is written. Memory: a batch for each lane, and an
 * eighth of the pool for the spool. */
#include "runner/checks.h"

#include <inttypes.h>

#include "exec/eval.h"
#include "exec/operators.h"
#include "planner/planner.h"
#include "runner/offenders.h"
#include "spill/partitioner.h"

typedef struct {
    uint64_t rows;
    int64_t morsel; /* Numbered straight through the rounds. */
    sw_evaluator *violation;
    sw_vector *keys;
    uint8_t *mask;
    uint32_t *picked;
} lane_state;

struct sw_checks {
    sw_ctx *ctx;
    sw_heap *heap;
    const sw_job_checks *wanted;
    const sw_schema *schema;
    int *not_null, *unique;   /* Columns. */
    const sw_expr *violation; /* True where `require` is false or null. */
    bool *stressed;           /* The columns that a check names. */

    lane_state *lanes;
    sw_offenders *nulls, *violations;
    sw_partitioner *keys;
};

static sw_status find_columns(sw_checks *self, const char *check, sw_names names, int **columns)
{
    *columns = SW_NEW(self->heap, int, names.count);
    SW_NEED(self->ctx, *columns);
    for (int i = 0; i < names.count; i++) {
        (*columns)[i] = sw_schema_find_alike(self->schema, names.items[i]);
        if ((*columns)[i] >= 0) {
            self->stressed[(*columns)[i]] = true;
            continue;
        }
        sw_suggestion near = {.wanted = names.items[i]};
        for (int column = 0; column < self->schema->count; column++)
            sw_suggest(&near, self->schema->fields[column].name);
        return sw_fail(self->ctx, SW_PLAN,
                       "the check %s names \"%s\", which is not a column of the result%s%s%s", check,
                       names.items[i], near.best ? "; did you mean \"" : "", near.best ? near.best : "",
                       near.best ? "\"?" : "");
    }
    return SW_OK;
}

static void stress_columns(sw_checks *self, const sw_expr *expr)
{
    if (expr->kind == SW_EXPR_COLUMN)
        self->stressed[sw_schema_find(self->schema, expr->column)] = true;
    for (int i = 0; i < expr->arg_count; i++)
        stress_columns(self, expr->args[i]);
}

static sw_status bind(sw_checks *self, sw_params params)
{
    sw_heap *heap = self->heap;
    self->stressed = SW_NEW(heap, bool, self->schema->count);
    SW_NEED(self->ctx, self->stressed);
    SW_TRY(find_columns(self, "not_null", self->wanted->not_null, &self->not_null));
    SW_TRY(find_columns(self, "unique", self->wanted->unique, &self->unique));

    const sw_condition *require = &self->wanted->require;
    if (!require->text)
        return SW_OK;
    const sw_expr *holds =
        sw_bind_condition(heap, require->text, require->file, require->line, self->schema, params);
    SW_NEED(self->ctx, holds);
    stress_columns(self, holds);
    self->violation = SW_CALL(heap, "or_", SW_CALL(heap, "not_", holds), SW_CALL(heap, "is_null", holds));
    SW_NEED(self->ctx, self->violation);
    return SW_OK;
}

sw_checks *sw_checks_new(sw_heap *heap, const sw_job_checks *wanted, const sw_schema *schema,
                         sw_params params)
{
    sw_checks *self = SW_NEW(heap, sw_checks, 1);
    if (!self)
        return NULL;
    *self = (sw_checks){.ctx = sw_heap_ctx(heap), .heap = heap, .wanted = wanted, .schema = schema};
    return bind(self, params) == SW_OK ? self : NULL;
}

/* ---- Watching the rows ---- */

typedef struct {
    sw_stream stream;
    sw_stream *input;
    sw_checks *checks;
    size_t own_memory;
    int64_t round_start;
    bool show_progress;
} watcher;

static sw_status watch_round(sw_stream *stream, size_t memory, bool *more)
{
    watcher *self = (watcher *)stream;
    sw_stream *input = self->input;
    for (int lane = 0; lane < stream->ctx->lanes; lane++)
        self->round_start =
            SW_MAX(self->round_start, self->checks->lanes[lane].morsel - lane + stream->ctx->lanes);
    SW_TRY(input->ops->next_round(input, memory - SW_MIN(memory / 2, self->own_memory), more));
    stream->least_memory = input->least_memory + self->own_memory;
    stream->elastic = input->elastic;
    stream->row_estimate = input->row_estimate;
    return SW_OK;
}

static sw_status watch_morsel(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    watcher *self = (watcher *)stream;
    self->checks->lanes[lane].morsel = self->round_start + morsel;
    return self->input->ops->begin(self->input, lane, morsel, found);
}

static size_t find_nulls(const sw_checks *self, lane_state *state, const sw_batch *batch)
{
    bool any = false;
    for (int i = 0; i < self->wanted->not_null.count; i++) {
        const uint8_t *valid = batch->columns[self->not_null[i]].valid;
        if (!valid)
            continue;
        uint8_t *restrict mask = state->mask;
        if (!any)
            memset(mask, 0, batch->rows);
        for (size_t row = 0, rows = batch->rows; row < rows; row++)
            mask[row] |= valid[row] ^ 1;
        any = true;
    }
    return any ? sw_select(state->mask, batch->rows, state->picked) : 0;
}

static sw_status check_batch(sw_checks *self, int lane, const sw_batch *batch)
{
    lane_state *state = &self->lanes[lane];
    const uint64_t place = (uint64_t)state->morsel;
    state->rows += batch->rows;
    SW_TRY(sw_offenders_add(self->nulls, lane, place, batch, state->picked, find_nulls(self, state, batch)));
    if (self->violation) {
        const uint32_t *rows = NULL;
        size_t count = 0;
        SW_TRY(sw_evaluate_filter(state->violation, batch, &rows, &count));
        SW_TRY(sw_offenders_add(self->violations, lane, place, batch, rows, count));
    }
    if (!self->keys)
        return SW_OK;
    const sw_batch keys = {state->keys, self->wanted->unique.count, batch->rows};
    for (int i = 0; i < keys.column_count; i++)
        state->keys[i] = batch->columns[self->unique[i]];
    return sw_partitioner_add(self->keys, lane, state->morsel, &keys, NULL);
}

static sw_status watch_batch(sw_stream *stream, int lane, const sw_batch **batch)
{
    watcher *self = (watcher *)stream;
    SW_TRY(self->input->ops->next(self->input, lane, batch));
    if (*batch && self->show_progress)
        stream->ctx->progress.rows += (*batch)->rows;
    return *batch ? check_batch(self->checks, lane, *batch) : SW_OK;
}

static sw_status prepare_lane(sw_checks *self, sw_heap *heap, lane_state *state)
{
    state->keys = SW_NEW(heap, sw_vector, self->wanted->unique.count);
    SW_NEED(self->ctx, state->keys);
    if (self->wanted->not_null.count) {
        state->mask = sw_alloc(heap, SW_BATCH_ROWS);
        state->picked = sw_alloc(heap, SW_BATCH_ROWS * sizeof *state->picked);
        SW_NEED(self->ctx, state->mask && state->picked);
    }
    if (self->violation) {
        state->violation = sw_evaluator_new(heap, self->schema, &self->violation, 1);
        SW_NEED(self->ctx, state->violation);
    }
    return SW_OK;
}

static sw_status prepare(sw_checks *self, watcher *watch)
{
    sw_ctx *ctx = self->ctx;
    self->lanes = SW_NEW(self->heap, lane_state, ctx->lanes);
    self->nulls = sw_offenders_new(self->heap, self->schema, self->stressed);
    self->violations = sw_offenders_new(self->heap, self->schema, self->stressed);
    SW_NEED(ctx, self->lanes && self->nulls && self->violations);
    for (int lane = 0; lane < ctx->lanes; lane++)
        SW_TRY(prepare_lane(self, watch->stream.heap, &self->lanes[lane]));
    if (self->wanted->unique.count) {
        const sw_schema *keys =
            sw_schema_pick(self->heap, self->schema, self->unique, self->wanted->unique.count);
        SW_NEED(ctx, keys);
        watch->own_memory = sw_memory_total(ctx) / 8;
        self->keys = sw_partitioner_new(self->heap, keys, 1, watch->own_memory, false);
        SW_NEED(ctx, self->keys);
    }
    if (self->violation)
        watch->own_memory += (size_t)ctx->lanes * 128 * SW_KIB;
    watch->stream.least_memory += watch->own_memory;
    return SW_OK;
}

sw_stream *sw_checks_watch(sw_checks *checks, sw_stream *rows, bool show_progress)
{
    static const sw_stream_class ops = {watch_round, watch_morsel, watch_batch};
    watcher *self = rows ? sw_stream_new(checks->ctx, &ops, sizeof *self, rows->schema) : NULL;
    if (!self)
        return NULL;
    sw_stream_follow(&self->stream, rows);
    self->input = rows;
    self->checks = checks;
    self->show_progress = show_progress;
    return prepare(checks, self) == SW_OK ? &self->stream : NULL;
}

void sw_checks_count(sw_checks *checks, uint64_t rows)
{
    checks->lanes[0].rows += rows;
}

uint64_t sw_checks_rows(const sw_checks *checks)
{
    uint64_t rows = 0;
    for (int lane = 0; lane < checks->ctx->lanes; lane++)
        rows += checks->lanes[lane].rows;
    return rows;
}

/* ---- The verdict ---- */

typedef struct {
    sw_sink sink;
    sw_offenders *offenders;
} collector;

static sw_status collect(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    return sw_offenders_add(((collector *)sink)->offenders, lane, (uint64_t)morsel, batch, NULL, batch->rows);
}

/* Each key that stands more than once, and how often. */
static sw_stream *repeated_keys(sw_checks *self)
{
    const int key_count = self->wanted->unique.count;
    sw_named_expr *columns = SW_NEW(self->heap, sw_named_expr, key_count + 1);
    if (!columns)
        return NULL;
    for (int i = 0; i < key_count; i++) {
        const sw_field *field = &self->schema->fields[self->unique[i]];
        columns[i] = (sw_named_expr){field->name, sw_expr_column(self->heap, field->name, field->type)};
    }
    const char *counter = "(rows)";
    while (counter && sw_schema_find(self->schema, counter) >= 0)
        counter = sw_format(self->heap, "(%s)", counter);
    const sw_expr *one = sw_expr_literal(self->heap, SW_INT64, (sw_value){.i = 1});
    if (self->ctx->status != SW_OK)
        return NULL;
    columns[key_count] = (sw_named_expr){counter, one};
    const sw_expr *repeated = SW_CALL(self->heap, "gt", sw_expr_column(self->heap, counter, SW_INT64), one);
    if (!repeated)
        return NULL;

    const sw_fold sum = SW_FOLD_SUM;
    sw_stream *counted = sw_project(sw_bucket_stream(self->keys, 0), columns, key_count + 1);
    return sw_filter(sw_combine(counted, key_count, &sum, 1), repeated);
}

static sw_status find_repeats(sw_checks *self, sw_offenders **repeats)
{
    static const sw_sink_class ops = {.push = collect};
    SW_TRY(sw_partitioner_seal(self->keys, sw_memory_total(self->ctx) / 8));
    sw_stream *keys = repeated_keys(self);
    SW_NEED(self->ctx, keys);
    *repeats = sw_offenders_new(self->heap, keys->schema, NULL);
    SW_NEED(self->ctx, *repeats);
    collector sink = {{.ops = &ops}, *repeats};
    SW_TRY(sw_drive(self->ctx, keys, &sink.sink));
    sw_partitioner_free(self->keys);
    self->keys = NULL;
    return SW_OK;
}

/* Appends "check = what it was given: N things and their fault", and the first of them. */
static sw_status report(sw_buffer *out, const char *check, sw_names given, sw_offenders *offenders,
                        const char *one, const char *many)
{
    const uint64_t count = offenders ? sw_offenders_count(offenders) : 0;
    if (!count)
        return SW_OK;
    SW_TRY(sw_buffer_printf(out, "\n  %s =", check));
    for (int i = 0; i < given.count; i++)
        SW_TRY(sw_buffer_printf(out, "%s %.200s", i ? "," : "", given.items[i]));
    SW_TRY(sw_buffer_printf(out, ": %" PRIu64 " %s", count, count == 1 ? one : many));
    return sw_offenders_print(offenders, out);
}

sw_status sw_checks_finish(sw_checks *checks)
{
    const sw_job_checks *wanted = checks->wanted;
    sw_offenders *repeats = NULL;
    if (checks->keys)
        SW_TRY(find_repeats(checks, &repeats));

    sw_buffer text = {.heap = checks->heap};
    const uint64_t rows = sw_checks_rows(checks);
    if (rows < (uint64_t)wanted->min_rows.value)
        SW_TRY(sw_buffer_printf(&text, "\n  min_rows = %" PRId64 ": the result has %" PRIu64 " row%s",
                                wanted->min_rows.value, rows, rows == 1 ? "" : "s"));
    SW_TRY(report(&text, "not_null", wanted->not_null, checks->nulls, "row has a null", "rows have a null"));
    SW_TRY(report(&text, "unique", wanted->unique, repeats, "key is repeated", "keys are repeated"));
    SW_TRY(report(&text, "require", (sw_names){&wanted->require.text, 1}, checks->violations,
                  "row makes it false or null", "rows make it false or null"));
    if (!text.size)
        return SW_OK;
    return sw_fail(checks->ctx, SW_DATA, "the result fails its checks:%.*s", (int)text.size, text.data);
}
