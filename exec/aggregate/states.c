#include "exec/aggregate/states.h"

#include "exec/aggregate/functions.h"
#include "exec/expr_list.h"
#include "exec/map.h"

typedef struct sw_state {
    sw_state_kind kind;
    int x, y;   /* Its arguments, among the inputs. */
    int column; /* Its first, in the state schema. */
} state;

typedef struct sw_state_result {
    sw_named_expr aggregate;
    int columns[SW_STATES_PER_CALL];
} state_result;

typedef struct {
    sw_map map;
    const sw_state_plan *plan;
    const int64_t *ones;
    const double *zeros;
} state_map;

/* ---- Planning ---- */

typedef struct {
    sw_expr_finder inputs;
    sw_word_map states;
} planned;

static sw_status add_columns(sw_schema *schema, const char *name, sw_type type, int count)
{
    while (count--)
        SW_TRY(sw_schema_add(schema, name, type));
    return SW_OK;
}

static sw_status add_state(sw_state_plan *plan, state added, const char *name)
{
    static const sw_fold folds[] = {[SW_STATE_ROWS] = SW_FOLD_SUM,
                                    [SW_STATE_COUNT] = SW_FOLD_SUM,
                                    [SW_STATE_SUM] = SW_FOLD_SUM,
                                    [SW_STATE_MIN] = SW_FOLD_MIN,
                                    [SW_STATE_MAX] = SW_FOLD_MAX,
                                    [SW_STATE_FIRST] = SW_FOLD_FIRST,
                                    [SW_STATE_LAST] = SW_FOLD_LAST,
                                    [SW_STATE_MOMENTS] = SW_FOLD_MOMENTS,
                                    [SW_STATE_COMOMENTS] = SW_FOLD_COMOMENTS};
    sw_schema *schema = plan->state_schema;
    plan->states[plan->fold_count] = added;
    plan->folds[plan->fold_count++] = folds[added.kind];
    if (added.kind == SW_STATE_ROWS || added.kind == SW_STATE_COUNT)
        return sw_schema_add(schema, name, SW_INT64);
    const sw_type type = plan->inputs[added.x].expr->type;
    switch (added.kind) {
    case SW_STATE_SUM:
        return sw_schema_add(schema, name,
                             type.kind == SW_FLOAT ? SW_FLOAT64
                                                   : SW_DECIMAL_TYPE(SW_DECIMAL_DIGITS, type.scale));
    case SW_STATE_MOMENTS: return add_columns(schema, name, SW_FLOAT64, 3);
    case SW_STATE_COMOMENTS: return add_columns(schema, name, SW_FLOAT64, 6);
    case SW_STATE_FIRST:
    case SW_STATE_LAST: SW_TRY(sw_schema_add(schema, name, SW_INT64)); break;
    default: break;
    }
    return sw_schema_add(schema, name, type);
}

static sw_status find_or_add_state(sw_state_plan *plan, planned *known, sw_state_kind kind,
                                   sw_named_expr aggregate, int *column)
{
    state wanted = {.kind = kind, .column = plan->state_schema->count};
    const sw_expr *const *args = aggregate.expr->args;
    if (kind != SW_STATE_ROWS)
        SW_TRY(sw_find_or_add_expr(&known->inputs, plan->inputs, &plan->input_count, args[0], &wanted.x));
    if (kind == SW_STATE_COMOMENTS)
        SW_TRY(sw_find_or_add_expr(&known->inputs, plan->inputs, &plan->input_count, args[1], &wanted.y));
    const uint64_t key = (uint64_t)wanted.x << 36 | (uint64_t)wanted.y << 8 | kind;
    const state *same = sw_word_map_get(&known->states, key);
    *column = same ? same->column : wanted.column;
    if (same)
        return SW_OK;
    SW_TRY(sw_word_map_put(&known->states, key, &plan->states[plan->fold_count]));
    return add_state(plan, wanted, aggregate.name);
}

static sw_status fill_plan(sw_state_plan *plan, const sw_named_expr *keys, const sw_named_expr *aggregates,
                           int aggregate_count)
{
    for (int i = 0; i < plan->key_count; i++) {
        plan->inputs[plan->input_count++] = keys[i];
        SW_TRY(sw_schema_add(plan->state_schema, keys[i].name, keys[i].expr->type));
        SW_TRY(sw_schema_add(plan->result_schema, keys[i].name, keys[i].expr->type));
    }
    planned known = {.inputs.index.heap = plan->state_schema->heap, .states.heap = plan->state_schema->heap};
    for (int i = 0; i < aggregate_count; i++) {
        const sw_state_kind *kinds = sw_aggregate_of(aggregates[i].expr)->states;
        plan->results[i].aggregate = aggregates[i];
        for (int k = 0; k < SW_STATES_PER_CALL && kinds[k]; k++)
            SW_TRY(find_or_add_state(plan, &known, kinds[k], aggregates[i], &plan->results[i].columns[k]));
        SW_TRY(sw_schema_add(plan->result_schema, aggregates[i].name, aggregates[i].expr->type));
    }
    sw_word_map_release(&known.inputs.index);
    sw_word_map_release(&known.states);
    return SW_OK;
}

sw_state_plan *sw_plan_states(sw_ctx *ctx, const sw_named_expr *keys, int key_count,
                              const sw_named_expr *aggregates, int aggregate_count)
{
    sw_heap *heap = ctx->run;
    sw_state_plan *plan = SW_NEW(heap, sw_state_plan, 1);
    if (!plan)
        return NULL;
    *plan = (sw_state_plan){.key_count = key_count,
                            .folds = SW_NEW(heap, sw_fold, SW_STATES_PER_CALL * aggregate_count),
                            .state_schema = sw_schema_new(heap),
                            .result_schema = sw_schema_new(heap),
                            .inputs = SW_NEW(heap, sw_named_expr, key_count + 2 * aggregate_count),
                            .states = SW_NEW(heap, state, SW_STATES_PER_CALL * aggregate_count),
                            .results = SW_NEW(heap, state_result, aggregate_count)};
    return ctx->status == SW_OK && fill_plan(plan, keys, aggregates, aggregate_count) == SW_OK ? plan : NULL;
}

/* ---- From rows to states ---- */

SW_VECTORIZED static void bytes_to_ints(const uint8_t *bytes, size_t rows, int64_t *restrict to)
{
    for (size_t i = 0; i < rows; i++)
        to[i] = bytes[i];
}

SW_VECTORIZED static void ints_to_wides(const int64_t *ints, size_t rows, int64_t *restrict halves)
{
    for (size_t i = 0; i < rows; i++) {
        halves[2 * i] = ints[i];
        halves[2 * i + 1] = -(int64_t)(ints[i] < 0);
    }
}

SW_VECTORIZED static void count_pairs(const uint8_t *x_valid, const uint8_t *y_valid, size_t rows,
                                      double *restrict counts)
{
    for (size_t i = 0; i < rows; i++)
        counts[i] = (x_valid ? x_valid[i] : 1) & (y_valid ? y_valid[i] : 1);
}

SW_VECTORIZED static void zero_uncounted(const double *values, const double *counts, size_t rows,
                                         double *restrict to)
{
    for (size_t i = 0; i < rows; i++)
        to[i] = counts[i] > 0 ? values[i] : 0;
}

static sw_status start_column(sw_table *out, int column)
{
    SW_TRY(sw_column_start(&out->columns[column], out->batch.rows));
    out->vectors[column] = sw_column_view(&out->columns[column]);
    return SW_OK;
}

static sw_status make_count(const state_map *map, const uint8_t *valid, sw_table *out, int column)
{
    out->vectors[column] = (sw_vector){.storage = SW_INTS, .ints = map->ones};
    if (valid) {
        SW_TRY(start_column(out, column));
        bytes_to_ints(valid, out->batch.rows, out->columns[column].ints);
    }
    return SW_OK;
}

static sw_status make_sum(const sw_vector *x, sw_table *out, int column)
{
    out->vectors[column] = *x;
    if (x->storage == SW_INTS) {
        SW_TRY(start_column(out, column));
        ints_to_wides(x->ints, out->batch.rows, out->columns[column].ints);
        out->vectors[column].valid = x->valid;
    }
    return SW_OK;
}

/* One row is its own mean, and deviates by nothing. */
static sw_status make_moments(const state_map *map, const state *made, const sw_batch *batch, sw_table *out)
{
    const bool paired = made->kind == SW_STATE_COMOMENTS;
    const int column = made->column, means = paired ? 2 : 1, width = paired ? 6 : 3;
    const sw_vector *x = &batch->columns[made->x], *y = &batch->columns[paired ? made->y : made->x];
    const double *values[] = {x->floats, y->floats};
    SW_TRY(start_column(out, column));
    double *counts = out->columns[column].floats;
    count_pairs(x->valid, y->valid, out->batch.rows, counts);
    for (int i = 0; i < means; i++) {
        SW_TRY(start_column(out, column + 1 + i));
        zero_uncounted(values[i], counts, out->batch.rows, out->columns[column + 1 + i].floats);
    }
    for (int i = 1 + means; i < width; i++)
        out->vectors[column + i] = (sw_vector){.storage = SW_FLOATS, .floats = map->zeros};
    return SW_OK;
}

static sw_status make_state(const state_map *map, const state *made, sw_map_lane *lane, const sw_batch *batch)
{
    sw_table *out = lane->out;
    if (made->kind == SW_STATE_ROWS)
        return make_count(map, NULL, out, made->column);
    const sw_vector *x = &batch->columns[made->x];
    switch (made->kind) {
    case SW_STATE_COUNT: return make_count(map, x->valid, out, made->column);
    case SW_STATE_SUM: return make_sum(x, out, made->column);
    case SW_STATE_MOMENTS:
    case SW_STATE_COMOMENTS: return make_moments(map, made, batch, out);
    case SW_STATE_FIRST:
    case SW_STATE_LAST: out->vectors[made->column + 1] = *x; return sw_map_positions(lane, made->column);
    default: out->vectors[made->column] = *x; return SW_OK;
    }
}

static sw_status make_states(sw_map *base, sw_map_lane *lane, const sw_batch *batch)
{
    const state_map *map = (state_map *)base;
    for (int i = 0; i < map->plan->fold_count; i++)
        SW_TRY(make_state(map, &map->plan->states[i], lane, batch));
    return SW_OK;
}

sw_stream *sw_to_states(const sw_state_plan *plan, sw_stream *input)
{
    if (!plan)
        return NULL;
    input = sw_project(input, plan->inputs, plan->input_count);
    state_map *map = sw_map_new(input, sizeof *map, plan->state_schema, make_states);
    int64_t *ones = map ? SW_NEW(map->map.stream.heap, int64_t, 2 * SW_BATCH_ROWS) : NULL;
    if (!ones)
        return NULL;
    for (size_t i = 0; i < SW_BATCH_ROWS; i++)
        ones[i] = 1;
    map->plan = plan;
    map->ones = ones;
    map->zeros = (const double *)(ones + SW_BATCH_ROWS);
    return &map->map.stream;
}

/* ---- From states to results ---- */

static sw_status make_results(sw_map *base, sw_map_lane *lane, const sw_batch *batch)
{
    const sw_state_plan *plan = ((state_map *)base)->plan;
    for (int column = plan->key_count; column < plan->result_schema->count; column++) {
        const state_result *result = &plan->results[column - plan->key_count];
        const sw_finishing groups = {
            .ctx = base->stream.ctx,
            .name = result->aggregate.name,
            .call = result->aggregate.expr,
            .states = {&batch->columns[result->columns[0]], &batch->columns[result->columns[1]]},
            .rows = batch->rows,
            .space = &lane->out->columns[column]};
        SW_TRY(sw_column_start(groups.space, batch->rows));
        SW_TRY(sw_aggregate_of(groups.call)->finish(&groups, &lane->out->vectors[column]));
    }
    return SW_OK;
}

sw_stream *sw_from_states(const sw_state_plan *plan, sw_stream *merged)
{
    state_map *map = plan ? sw_map_new(merged, sizeof *map, plan->result_schema, make_results) : NULL;
    if (map)
        map->plan = plan;
    return (sw_stream *)map;
}
