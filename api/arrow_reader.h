/* Views Arrow batches as ours. Strings, and numbers of 64 bits, stay where they are, but for the last few of
 * a buffer, which lack the slack that our loops read. */
#pragma once

#include "api/arrow_layout.h"
#include "core/vector.h"

typedef struct sw_arrow_reader sw_arrow_reader;

/* Reads those of the columns; NULL for `picked` is the first `count`. */
sw_arrow_reader *sw_arrow_reader_new(sw_heap *heap, const sw_arrow_columns *columns, const int *picked,
                                     int count);

/* Gives 1 to `rows` rows, which is at most SW_BATCH_ROWS. They are valid until the next call. */
SW_MUST_CHECK sw_status sw_arrow_read(sw_arrow_reader *reader, const struct ArrowArray *batch, size_t first,
                                      size_t rows, const sw_batch **out);
