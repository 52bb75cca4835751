#include "exec/expr_list.h"

sw_status sw_find_or_add_expr(sw_expr_finder *finder, sw_named_expr *list, int *count, const sw_expr *expr,
                              int *number)
{
    for (int i = finder->first + (int)finder->index.count; i < *count; i++)
        SW_TRY(sw_word_map_list(&finder->index, sw_expr_hash(list[i].expr), i));
    for (uint64_t hash = sw_expr_hash(expr); (*number = sw_word_map_next(&finder->index, &hash)) >= 0;)
        if (sw_expr_equal(list[*number].expr, expr))
            return SW_OK;
    *number = (*count)++;
    list[*number] = (sw_named_expr){expr->kind == SW_EXPR_COLUMN ? expr->column : "", expr};
    return SW_OK;
}
