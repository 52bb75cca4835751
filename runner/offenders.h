/* Counts the rows that fail a check, and keeps the first few in words. */
#pragma once

#include "core/vector.h"

typedef struct sw_offenders sw_offenders;

/* A row is shown by its first columns, and by those in `stressed`. Both are borrowed. NULL on failure. */
sw_offenders *sw_offenders_new(sw_heap *heap, const sw_schema *schema, const bool *stressed);

/* From any lane. `place` orders the lanes' rows, and never falls within a lane. */
SW_MUST_CHECK sw_status sw_offenders_add(sw_offenders *offenders, int lane, uint64_t place,
                                         const sw_batch *batch, const uint32_t *rows, size_t count);

uint64_t sw_offenders_count(const sw_offenders *offenders);

/* Appends a line for each row that was kept. */
SW_MUST_CHECK sw_status sw_offenders_print(sw_offenders *offenders, sw_buffer *out);
