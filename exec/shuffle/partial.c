/* An aggregation whose states cross a shuffle. */
#include "exec/aggregate/fold.h"
#include "exec/aggregate/functions.h"
#include "exec/aggregate/states.h"
#include "exec/eval.h"
#include "exec/key_table.h"
#include "exec/map.h"
#include "exec/shuffle/shuffle.h"

enum {
    PROBED_ROWS = 32 * 1024,
    GOOD_ROWS_PER_GROUP = 8, /* With fewer, merging twice costs more than the shuffle saves. */
};

bool sw_grouping_merges(sw_grouping grouping)
{
    for (int i = 0; i < grouping.call_count; i++)
        if (sw_aggregate_of(grouping.calls[i].expr)->method != SW_BY_STATES)
            return false;
    return true;
}

static const sw_state_plan *plan_states(sw_ctx *ctx, sw_grouping grouping)
{
    return sw_plan_states(ctx, grouping.keys, grouping.key_count, grouping.calls, grouping.call_count);
}

const sw_schema *sw_partial_schema(sw_ctx *ctx, sw_grouping grouping)
{
    const sw_state_plan *plan = plan_states(ctx, grouping);
    return plan ? plan->state_schema : NULL;
}

static bool has_position(sw_fold fold)
{
    return fold == SW_FOLD_FIRST || fold == SW_FOLD_LAST;
}

/* Among n rows of g even groups, about n * n / 2g repeat a key. */
static sw_status probe_keys(sw_stream *keys, bool *mostly_distinct)
{
    sw_cursor cursor = {.stream = keys, .memory = keys->least_memory};
    sw_key_table *table = sw_key_table_new(keys->heap, keys->schema);
    SW_NEED(keys->ctx, table);
    SW_TRY(sw_key_table_reset(table, 0));
    uint32_t ids[SW_BATCH_ROWS];
    double seen = 0;
    while (seen < PROBED_ROWS && sw_key_table_bytes(table) < sw_memory_total(keys->ctx) / 8) {
        const sw_batch *batch = NULL;
        SW_TRY(sw_cursor_next(&cursor, &batch));
        if (!batch)
            break;
        SW_TRY(sw_key_table_add(table, batch, ids));
        seen += (double)batch->rows;
    }
    const double repeats = seen - (double)sw_key_table_keys(table)->rows;
    const double groups = seen * seen / (2 * repeats + 1);
    *mostly_distinct = repeats < seen / 4 && groups * GOOD_ROWS_PER_GROUP > (double)keys->row_estimate;
    sw_stream_close(keys);
    return SW_OK;
}

static sw_status choose_merging(sw_stream *rows, const sw_state_plan *plan, bool *merges)
{
    *merges = !plan->key_count || !rows->again || rows->elastic || rows->row_estimate < 0;
    for (int fold = 0; fold < plan->fold_count; fold++)
        *merges |= has_position(plan->folds[fold]);
    if (*merges)
        return SW_OK;
    const sw_expr **exprs = SW_NEW(rows->heap, const sw_expr *, plan->key_count);
    SW_NEED(rows->ctx, exprs);
    for (int key = 0; key < plan->key_count; key++)
        exprs[key] = plan->inputs[key].expr;
    sw_stream *keys = sw_project(sw_again_for(rows, exprs, plan->key_count), plan->inputs, plan->key_count);
    SW_NEED(rows->ctx, keys);
    bool mostly_distinct = false;
    SW_TRY(probe_keys(keys, &mostly_distinct));
    *merges = !mostly_distinct;
    return SW_OK;
}

typedef struct {
    sw_map map;
    const sw_state_plan *plan;
    int part;
} renumbering;

/* A part has one state for each key by now, so its number orders the states of `first` and `last`. */
static sw_status renumber(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    (void)batch;
    const renumbering *self = (renumbering *)map;
    const sw_state_plan *plan = self->plan;
    for (int fold = 0, column = plan->key_count; fold < plan->fold_count;
         column += sw_fold_width(plan->folds[fold++]))
        if (has_position(plan->folds[fold]))
            SW_TRY(sw_map_fill(lane, column, (sw_value){.i = self->part}));
    return SW_OK;
}

sw_stream *sw_partial_states(sw_stream *rows, sw_grouping grouping, int part)
{
    const sw_state_plan *plan = rows ? plan_states(rows->ctx, grouping) : NULL;
    bool merges = true;
    if (!plan || choose_merging(rows, plan, &merges) != SW_OK)
        return NULL;
    sw_stream *states = sw_to_states(plan, rows);
    if (!merges)
        return states;
    renumbering *self = sw_map_new(sw_combine(states, plan->key_count, plan->folds, plan->fold_count),
                                   sizeof *self, plan->state_schema, renumber);
    if (self) {
        self->plan = plan;
        self->part = part;
    }
    return (sw_stream *)self;
}

/* Without keys, no rows still give one. */
static sw_stream *aggregate_nothing(sw_ctx *ctx, const sw_schema *input, sw_grouping grouping)
{
    const sw_table *no_rows = sw_table_new(ctx->run, input);
    return no_rows ? sw_group_by(sw_values(ctx, input, no_rows), NULL, 0, grouping.calls, grouping.call_count)
                   : NULL;
}

sw_stream *sw_merge_states(sw_stream *states, sw_grouping grouping)
{
    const sw_state_plan *plan = states ? plan_states(states->ctx, grouping) : NULL;
    if (!plan)
        return NULL;
    if (!plan->key_count && !states->row_estimate)
        return aggregate_nothing(states->ctx, grouping.input, grouping);
    return sw_from_states(plan, sw_combine(states, plan->key_count, plan->folds, plan->fold_count));
}
