/* Turns batches into Arrow. Rows gather in the pool, and leave it in one piece when they are taken. */
#pragma once

#include "core/vector.h"
#include "include/spillway.h"

typedef struct sw_arrow_writer sw_arrow_writer;

/* With `for_keeps`, successive pieces share large mappings, so that lanes seldom wait to map one. */
sw_arrow_writer *sw_arrow_writer_new(sw_heap *heap, const sw_schema *schema, bool for_keeps);

/* Between two takes, a column may gather under 2 GiB. */
SW_MUST_CHECK sw_status sw_arrow_writer_add(sw_arrow_writer *writer, const sw_batch *batch);
size_t sw_arrow_writer_rows(const sw_arrow_writer *writer);

/* Only the batch itself has a `release`, so it goes out through sw_data. */
SW_MUST_CHECK sw_status sw_arrow_writer_take(sw_arrow_writer *writer, struct ArrowArray *out);
