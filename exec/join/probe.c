#include "exec/join/probe.h"

#include "exec/eval.h"

typedef enum { IDLE, PAIRS, LONE_PROBE_ROWS, LONE_BUILD_ROWS } phase;

struct sw_probe {
    const sw_hash_join *plan;
    sw_table *output, *tested;
    sw_evaluator *where;
    size_t batch_rows;

    sw_probe_task task;
    phase phase;
    const sw_batch *rows;
    size_t next, end;    /* Rows of this phase. */
    uint32_t next_match; /* Among those of row `next`. */
    bool pads;           /* Unmatched probe rows come out among the pairs. */

    uint32_t keys[SW_BATCH_ROWS];
    uint8_t matched[SW_BATCH_ROWS];
    uint32_t probe_rows[SW_BATCH_ROWS + 1], build_rows[SW_BATCH_ROWS + 1];
};

sw_probe *sw_probe_new(sw_heap *heap, const sw_hash_join *plan)
{
    sw_probe *probe = SW_NEW(heap, sw_probe, 1);
    if (!probe)
        return NULL;
    sw_ctx *ctx = sw_heap_ctx(heap);
    probe->plan = plan;
    probe->batch_rows =
        SW_MIN(sw_batch_rows(ctx, plan->output.schema), sw_batch_rows(ctx, plan->tested.schema));
    probe->output = sw_table_new(heap, plan->output.schema);
    if (plan->where) {
        probe->tested = sw_table_new(heap, plan->tested.schema);
        probe->where = sw_evaluator_new(heap, plan->tested.schema, &plan->where, 1);
    }
    return probe->output && (!plan->where || (probe->tested && probe->where)) ? probe : NULL;
}

size_t sw_probe_memory(const sw_ctx *ctx, const sw_hash_join *plan)
{
    return (size_t)ctx->lanes * sizeof(sw_probe) + sw_batch_memory(ctx, plan->output.schema) +
           2 * sw_batch_memory(ctx, plan->tested.schema);
}

static void enter(sw_probe *probe, phase next_phase, size_t first, size_t end)
{
    probe->phase = next_phase;
    probe->next = first;
    probe->end = end;
    probe->next_match = 0;
}

/* Lanes may mark the same entry at once. Looking first keeps its cache line shared. */
static void mark_matched(sw_join_table *table, const uint32_t *entries, size_t count, bool shared)
{
    uint8_t unused = 0;
    for (size_t i = 0; i < count; i++) {
        uint8_t *mark = entries[i] == SW_NO_ROW ? &unused : &table->matched[entries[i]];
        if (!shared || !__atomic_load_n(mark, __ATOMIC_RELAXED))
            __atomic_store_n(mark, 1, __ATOMIC_RELAXED);
    }
}

static void after_pairs(sw_probe *probe)
{
    const bool lone = probe->task.lone_probe && probe->plan->lone[!probe->task.build_side] && !probe->pads;
    enter(probe, lone ? LONE_PROBE_ROWS : IDLE, 0, probe->rows->rows);
}

void sw_probe_rows(sw_probe *probe, sw_probe_task task, const sw_batch *rows)
{
    const sw_hash_join *plan = probe->plan;
    const size_t count = rows->rows;
    probe->task = task;
    probe->rows = rows;
    /* Padding a right row would hide its key, which only lone rows take from the right. */
    probe->pads =
        task.pairs && task.lone_probe && task.build_side == SW_RIGHT && plan->lone[SW_LEFT] && !plan->where;
    sw_key_table_find(task.table->keys, rows, probe->keys);
    if (sw_join_null_keys(plan, rows, probe->matched))
        for (size_t i = 0; i < count; i++)
            probe->keys[i] |= (uint32_t)probe->matched[i] - 1;

    const bool by_key = !plan->where;
    for (size_t i = 0; i < count; i++)
        probe->matched[i] = by_key & (probe->keys[i] != SW_NO_ROW);
    if (by_key && plan->lone[task.build_side])
        mark_matched(task.table, probe->keys, count, task.shared);
    if (task.pairs || plan->where)
        enter(probe, PAIRS, 0, count);
    else
        after_pairs(probe);
}

void sw_probe_leftovers(sw_probe *probe, sw_probe_task task, size_t first, size_t end)
{
    probe->task = task;
    enter(probe, probe->plan->lone[task.build_side] ? LONE_BUILD_ROWS : IDLE, first, end);
}

static size_t pair_unique(sw_probe *probe)
{
    const uint32_t *restrict row_of_key = probe->task.table->rows_by_key;
    const size_t end = SW_MIN(probe->end, probe->next + probe->batch_rows);
    const bool pads = probe->pads;
    size_t count = 0;
    for (size_t row = probe->next; row < end; row++) {
        const uint32_t key = probe->keys[row], missing = -(uint32_t)(key == SW_NO_ROW);
        probe->probe_rows[count] = (uint32_t)row;
        probe->build_rows[count] = row_of_key[key & ~missing] | missing;
        count += pads | !missing;
    }
    probe->next = end;
    return count;
}

static size_t pair_many(sw_probe *probe)
{
    const sw_join_table *table = probe->task.table;
    static const uint32_t padding = SW_NO_ROW;
    size_t count = 0;
    while (probe->next < probe->end && count < probe->batch_rows) {
        const uint32_t key = probe->keys[probe->next];
        const uint32_t *matches = &padding;
        size_t left = probe->pads;
        if (key != SW_NO_ROW) {
            matches = table->rows_by_key + table->starts[key] + probe->next_match;
            left = table->starts[key + 1] - table->starts[key] - probe->next_match;
        }
        const size_t taken = SW_MIN(left, probe->batch_rows - count);
        for (size_t i = 0; i < taken; i++) {
            probe->probe_rows[count] = (uint32_t)probe->next;
            probe->build_rows[count++] = matches[i];
        }
        probe->next_match = taken < left ? probe->next_match + (uint32_t)taken : 0;
        probe->next += taken == left;
    }
    return count;
}

/* Builds a batch from the listed rows of the sides that it has. */
static sw_status assemble(const sw_probe *probe, const sw_join_layout *layout, bool has_probe, bool has_build,
                          size_t count, sw_table *out)
{
    const int build_side = probe->task.build_side;
    const bool has[2] = {build_side == SW_LEFT ? has_build : has_probe,
                         build_side == SW_LEFT ? has_probe : has_build};
    bool whole_probe = has_probe && count == probe->rows->rows;
    for (size_t i = 0; whole_probe && !probe->task.table->unique && i < count; i++)
        whole_probe = probe->probe_rows[i] == i;

    out->batch.rows = count;
    for (int i = 0; i < out->column_count; i++) {
        const int *from = layout->from[i];
        const int side = has[SW_LEFT] && from[SW_LEFT] >= 0 ? SW_LEFT : SW_RIGHT;
        sw_column *space = &out->columns[i];
        if (!has[side] || from[side] < 0) {
            SW_TRY(sw_column_fill(space, (sw_value){.is_null = true}, count));
            out->vectors[i] = sw_column_view(space);
        } else if (side == build_side) {
            const sw_vector *column = &probe->task.table->rows.columns[from[side]];
            SW_TRY(sw_gather_or_null(column, probe->build_rows, count, space, &out->vectors[i]));
        } else if (whole_probe) {
            out->vectors[i] = probe->rows->columns[from[side]];
        } else {
            SW_TRY(sw_gather(&probe->rows->columns[from[side]], probe->probe_rows, count, space,
                             &out->vectors[i]));
        }
    }
    return SW_OK;
}

/* Keeps the pairs for which `where` is true, and marks their rows as matched. */
static sw_status test_pairs(sw_probe *probe, size_t *count)
{
    const uint32_t *passed;
    SW_TRY(assemble(probe, &probe->plan->tested, true, true, *count, probe->tested));
    SW_TRY(sw_evaluate_filter(probe->where, &probe->tested->batch, &passed, count));
    for (size_t i = 0; i < *count; i++) {
        probe->probe_rows[i] = probe->probe_rows[passed[i]];
        probe->build_rows[i] = probe->build_rows[passed[i]];
        probe->matched[probe->probe_rows[i]] = 1;
    }
    if (probe->plan->lone[probe->task.build_side])
        mark_matched(probe->task.table, probe->build_rows, *count, probe->task.shared);
    return sw_check(sw_heap_ctx(probe->output->heap));
}

static size_t list_lone_rows(sw_probe *probe)
{
    const sw_join_table *table = probe->task.table;
    const bool of_build = probe->phase == LONE_BUILD_ROWS, by_key = of_build && !probe->plan->where;
    const uint8_t wanted = probe->plan->lone[probe->task.build_side ^ !of_build] == SW_LONE_MATCHED;
    const uint8_t *matched = of_build ? table->matched : probe->matched;
    uint32_t *rows = of_build ? probe->build_rows : probe->probe_rows;
    const size_t end = probe->end, most = probe->batch_rows;
    size_t count = 0, row = probe->next;
    for (; row < end && count < most; row++) {
        rows[count] = (uint32_t)row;
        count += matched[by_key ? table->key_of_row[row] : row] == wanted;
    }
    probe->next = row;
    return count;
}

sw_status sw_probe_next(sw_probe *probe, const sw_batch **batch)
{
    *batch = NULL;
    while (probe->phase != IDLE) {
        const phase now = probe->phase;
        if (probe->next == probe->end) {
            if (now == PAIRS)
                after_pairs(probe);
            else
                probe->phase = IDLE;
            continue;
        }
        size_t count = now != PAIRS                ? list_lone_rows(probe)
                       : probe->task.table->unique ? pair_unique(probe)
                                                   : pair_many(probe);
        if (count && now == PAIRS && probe->where)
            SW_TRY(test_pairs(probe, &count));
        if (count && (now != PAIRS || probe->task.pairs)) {
            *batch = &probe->output->batch;
            return assemble(probe, &probe->plan->output, now != LONE_BUILD_ROWS, now != LONE_PROBE_ROWS,
                            count, probe->output);
        }
    }
    return SW_OK;
}
