/* Orders rows that are in memory. */
#pragma once

#include "core/vector.h"

enum { SW_ORDER_ROW_BYTES = 24 }; /* The scratch space and result that sw_order_rows needs for a row. */

/* The row numbers in stable sorted order. They lie in `scratch`. The batch may have any size. */
SW_MUST_CHECK sw_status sw_order_rows(const sw_batch *rows, const sw_sort_key *keys, int key_count,
                                      sw_buffer *scratch, const uint32_t **order);

int sw_compare_rows(const sw_batch *a, size_t a_row, const sw_batch *b, size_t b_row, const sw_sort_key *keys,
                    int key_count);
