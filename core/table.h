/* Rows held in memory, in columns. Also the scratch space behind a batch that an operator builds. */
#pragma once

#include "core/vector.h"

typedef struct {
    sw_heap *heap; /* Its own: sw_heap_free(table->heap) frees the table. */
    sw_column *columns;
    int column_count;
    size_t rows;
    size_t used_bytes;  /* Of the rows that it holds, text included; its capacity may be more. */
    sw_vector *vectors; /* Behind `batch`. */
    sw_batch batch;     /* The latest view. */
} sw_table;

sw_table *sw_table_new(sw_heap *parent, const sw_schema *schema);
void sw_table_clear(sw_table *table); /* Keeps its memory. */
SW_MUST_CHECK sw_status sw_table_reserve(sw_table *table, size_t rows);

/* Copies rows in, with their text. `rows` picks `count` of them; NULL takes the first `count`.
 * The batch may have further columns after the table's. */
SW_MUST_CHECK sw_status sw_table_append(sw_table *table, const sw_batch *batch, const uint32_t *rows,
                                        size_t count);
/* Adds one row, with a value for each column. Its strings are copied and need no slack. */
SW_MUST_CHECK sw_status sw_table_append_values(sw_table *table, const sw_value *values);

/* A view of some rows, valid until the table changes or is viewed again. */
const sw_batch *sw_table_view(sw_table *table, size_t first, size_t rows);

/* Uses the table as scratch space: picks rows of `from`, borrowing its strings, into table->batch. */
SW_MUST_CHECK sw_status sw_table_gather(sw_table *table, const sw_batch *from, const uint32_t *rows,
                                        size_t count);
