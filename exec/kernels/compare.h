/* Comparisons, as sw_may_match sees them too. */
#pragma once

#include "exec/kernels/kernel.h"

/* The orders of two values, as bits. A comparison is the set for which it is true. */
enum { SW_LESS = 1, SW_EQUAL = 2, SW_GREATER = 4 };

/* The set of this call; 0 if it is not one of == != < <= > >=. */
unsigned sw_comparison_orders(const sw_expr *call);

/* The order of two values that are not null, in the types of the call's operands. */
unsigned sw_comparison_order(const sw_expr *call, sw_value left, sw_value right);

/* Writes whether each pair of values of one type, null or not, has one of these orders. */
void sw_compare_vectors(unsigned orders, const sw_vector *left, const sw_vector *right, size_t rows,
                        uint8_t *out);
