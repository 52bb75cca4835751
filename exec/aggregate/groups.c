#include "exec/aggregate/groups.h"

#include "exec/aggregate/fold.h"

sw_groups *sw_groups_new(sw_heap *parent, const sw_schema *schema, int key_count, const sw_fold *folds,
                         int fold_count)
{
    sw_heap *heap = sw_heap_new(parent);
    sw_groups *groups = SW_NEW(heap, sw_groups, 1);
    if (!groups)
        return NULL;
    /* Tables read only the types, so views of the schema will do. */
    const sw_schema keys = {.fields = schema->fields, .count = key_count};
    const sw_schema states = {.fields = schema->fields + key_count, .count = schema->count - key_count};
    *groups = (sw_groups){.heap = heap,
                          .keys = sw_key_table_new(heap, &keys),
                          .states = sw_table_new(heap, &states),
                          .folds = folds,
                          .fold_count = fold_count,
                          .key_count = key_count,
                          .vectors = SW_NEW(heap, sw_vector, schema->count)};
    groups->view = (sw_batch){groups->vectors, schema->count, 0};
    return groups->keys && groups->states && groups->vectors ? groups : NULL;
}

sw_status sw_groups_reset(sw_groups *groups, size_t expected)
{
    groups->count = 0;
    sw_table_clear(groups->states);
    SW_TRY(sw_table_reserve(groups->states, expected));
    return sw_key_table_reset(groups->keys, expected);
}

sw_status sw_groups_add(sw_groups *groups, const sw_batch *rows)
{
    uint32_t ids[SW_BATCH_ROWS];
    sw_table *states = groups->states;
    SW_TRY(sw_key_table_add(groups->keys, rows, ids));
    groups->count = sw_key_table_keys(groups->keys)->rows;
    SW_TRY(sw_table_reserve(states, groups->count));
    sw_fold_step step = {.ids = ids, .rows = rows->rows, .old_groups = states->rows, .groups = groups->count};
    uint32_t run_ends[SW_FOLD_RUNS_MAX];
    sw_fold_find_runs(&step, run_ends);
    for (int fold = 0, column = 0; fold < groups->fold_count;
         column += sw_fold_width(groups->folds[fold++])) {
        step.from = &rows->columns[groups->key_count + column];
        step.states = &states->columns[column];
        SW_TRY(sw_fold_rows(groups->folds[fold], &step));
    }
    states->rows = groups->count;
    return SW_OK;
}

size_t sw_groups_used_bytes(const sw_groups *groups)
{
    size_t bytes = sw_key_table_keys(groups->keys)->used_bytes + groups->count * SW_KEY_SLOT_BYTES;
    for (int i = 0; i < groups->states->column_count; i++) {
        const sw_column *state = &groups->states->columns[i];
        bytes += groups->count * (sw_storage_width(state->storage) + 1) + state->text.bytes;
    }
    return bytes;
}

const sw_batch *sw_groups_view(sw_groups *groups, size_t first, size_t rows)
{
    if (first >= groups->count)
        return NULL;
    groups->view.rows = SW_MIN(rows, groups->count - first);
    sw_batch_slice(sw_table_view(sw_key_table_keys(groups->keys), first, rows), 0, rows, groups->vectors);
    sw_batch_slice(sw_table_view(groups->states, first, rows), 0, rows, groups->vectors + groups->key_count);
    return &groups->view;
}
