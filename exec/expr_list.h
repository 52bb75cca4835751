/* Keeps each expression once in a list that grows. */
#pragma once

#include "core/word_map.h"
#include "exec/operators.h"

/* Starts as {.index.heap = heap}. Items before `first` are never found. */
typedef struct {
    sw_word_map index;
    int first;
} sw_expr_finder;

/* Finds an expression in a list that has room for it, or appends it. Others may append too. */
SW_MUST_CHECK sw_status sw_find_or_add_expr(sw_expr_finder *finder, sw_named_expr *list, int *count,
                                            const sw_expr *expr, int *number);
