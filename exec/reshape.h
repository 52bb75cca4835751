/* Operators that change the shape of a frame, by the rules in exec/operators.h. */
#pragma once

#include "core/stream.h"
#include "core/table.h"

/* Gives a row for each row and each column in `on`, in no set order. `schema` has the columns of `index`,
 * then one for the column's row of `labels`, then one for the value. Both arrays are borrowed. */
sw_stream *sw_unpivot(sw_stream *input, const sw_schema *schema, const int *index, const int *on,
                      const sw_table *labels);

/* The reverse. The input has an index, by which it is sorted, then a label and a value. `schema` has the
 * index, then a column for each row of `labels`. Two values for one cell are SW_DATA. */
sw_stream *sw_pivot(sw_stream *input, const sw_schema *schema, const sw_table *labels);

/* Appends the rows that it makes of some input rows to `out`. While it leaves *unfinished set, which starts
 * as NULL, it is called again with the same rows. */
typedef sw_status sw_ordered_step(void *arg, const sw_schema *input, const sw_batch *rows, sw_table *out,
                                  void **unfinished);

/* Calls `step` on all rows in order, between rounds, so on the thread that drives the query. */
sw_stream *sw_map_in_order(sw_stream *input, const sw_schema *schema, sw_ordered_step *step, void *arg);
