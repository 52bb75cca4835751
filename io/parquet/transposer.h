/* Takes the rows of a wide table, and gives them back a column at a time, so that a row group can be far
 * larger than memory. Rows collect in a slab; full slabs go to a scratch file, column after column.
 * Memory: one slab, or else one whole column. */
#pragma once

#include "io/file.h"
#include "io/parquet/queue.h"

typedef struct {
    sw_heap *heap;
    const sw_schema *schema;
    size_t slab_limit;
    size_t rows;
    size_t largest_column; /* What taking it would need, in bytes. */

    pq_queue *slab; /* One for each column. */
    size_t *column_bytes, slab_bytes;
    sw_heap *file_heap; /* Owns the file alone, so that another may adopt it. */
    sw_file *file;      /* NULL until a slab is full. */
    uint64_t file_size;
    sw_buffer cursors; /* Where each stored slab has the next column. */
} pq_transposer;

pq_transposer *sw_pq_transposer_new(sw_heap *heap, const sw_schema *schema, size_t slab_limit);
SW_MUST_CHECK sw_status sw_pq_transposer_add(pq_transposer *transposer, int lane, const sw_batch *rows);

/* After the last rows, call it for each column in order. Gives all its rows, in `heap`. */
SW_MUST_CHECK sw_status sw_pq_transposer_take(pq_transposer *transposer, int column, sw_heap *heap,
                                              sw_vector *values);
