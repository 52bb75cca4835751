/* Groups in memory: their keys, and the merged state of each fold. */
#pragma once

#include "exec/key_table.h"
#include "exec/operators.h"

typedef struct {
    sw_heap *heap;
    sw_key_table *keys;
    sw_table *states;
    const sw_fold *folds;
    int fold_count, key_count;
    size_t count;
    sw_vector *vectors;
    sw_batch view;
} sw_groups;

/* `schema` is that of sw_combine's input. `folds` is borrowed. */
sw_groups *sw_groups_new(sw_heap *parent, const sw_schema *schema, int key_count, const sw_fold *folds,
                         int fold_count);
SW_MUST_CHECK sw_status sw_groups_reset(sw_groups *groups, size_t expected);
SW_MUST_CHECK sw_status sw_groups_add(sw_groups *groups, const sw_batch *rows);
size_t sw_groups_used_bytes(const sw_groups *groups);

/* Up to `rows` groups from `first` on, as keys and then states; NULL past the last. */
const sw_batch *sw_groups_view(sw_groups *groups, size_t first, size_t rows);
