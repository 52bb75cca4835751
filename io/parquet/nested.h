/* Puts rows together from the levels of their leaves: a list of plain values as a list, and anything
 * else as JSON text. Memory: a leaf reader for each leaf, and one row. */
#pragma once

#include "io/parquet/leaf.h"

typedef struct pq_nested pq_nested;

/* `chunks` are those of the whole row group. NULL on failure. */
pq_nested *sw_pq_nested_new(sw_heap *heap, pq_workspace *work, const pq_layout *layout, int column,
                            const pq_group *group, atomic_bool *nanos);

/* The next row, valid until the next call. */
SW_MUST_CHECK sw_status sw_pq_nested_next(pq_nested *nested, sw_value *row);

enum { PQ_NESTED_STEP = 512, PQ_NESTED_LEAF_BYTES = 32 * PQ_NESTED_STEP };
