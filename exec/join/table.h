/* The rows of a join's build side, in memory and grouped by key. Several lanes may probe it at once. */
#pragma once

#include "exec/join/plan.h"
#include "exec/key_table.h"

typedef struct {
    sw_key_table *keys;
    sw_batch rows; /* Borrowed. */
    bool unique;   /* Each key has one row. */
    uint32_t *key_of_row;
    /* Key k has rows_by_key[starts[k]] up to rows_by_key[starts[k + 1]]; if unique, rows_by_key[k]. */
    uint32_t *starts, *rows_by_key;
    uint8_t *matched; /* For each row if the join has a `where`, otherwise for each key. */
    sw_buffer memory;
    sw_vector *slice;
} sw_join_table;

sw_join_table *sw_join_table_new(sw_heap *heap, const sw_hash_join *plan);
SW_MUST_CHECK sw_status sw_join_table_build(sw_join_table *table, const sw_hash_join *plan,
                                            const sw_batch *rows);

/* What it takes besides the rows, at most. */
uint64_t sw_join_table_bytes(const sw_hash_join *plan, uint64_t rows, uint64_t text_bytes);
