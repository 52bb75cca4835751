/* Tells a window when a filter keeps only the first few rows of each partition. */
#include "planner/rewrite/rewrite.h"

enum { PLACES_MAX = 32, CONDITION_DEPTH_MAX = 6 };

/* The highest value of the column that can pass the predicate, or 0 if it sets no such bound. */
static int64_t highest_passing(const sw_expr *predicate, const char *column, int depth)
{
    if (sw_expr_calls(predicate, "and_") && depth < CONDITION_DEPTH_MAX) {
        const int64_t first = highest_passing(predicate->args[0], column, depth + 1);
        return first ? first : highest_passing(predicate->args[1], column, depth + 1);
    }
    const bool strict = sw_expr_calls(predicate, "lt");
    if (!strict && !sw_expr_calls(predicate, "le") && !sw_expr_calls(predicate, "eq"))
        return 0;
    const sw_expr *value = predicate->args[0], *bound = predicate->args[1];
    const bool compares_column = value->kind == SW_EXPR_COLUMN && strcmp(value->column, column) == 0;
    const bool is_int =
        bound->kind == SW_EXPR_LITERAL && !bound->value.is_null && sw_type_equal(bound->type, SW_INT64);
    return compares_column && is_int && bound->value.i > 0 ? bound->value.i - strict : 0;
}

sw_status sw_limit_windows(sw_heap *heap, sw_heap *scratch, sw_graph graph)
{
    (void)heap;
    for (int i = 0; i < graph.count; i++) {
        const sw_node *filter = graph.nodes[i];
        sw_node *node = filter->kind == SW_NODE_FILTER ? filter->inputs[0] : NULL;
        if (!node || node->kind != SW_NODE_WINDOW || node->readers > 1 || node->window.calls.count != 1 ||
            !node->window.order_by.count || !sw_expr_calls(node->window.calls.items[0].expr, "row_number"))
            continue;
        /* The rows that the filter drops may get other numbers. */
        sw_expr_summary summary;
        SW_TRY(sw_expr_summarize(scratch, filter->predicate, &summary));
        const int64_t places = highest_passing(filter->predicate, node->window.calls.items[0].name, 0);
        if (!summary.can_fail && places <= PLACES_MAX)
            node->window.places = (int)places;
    }
    return SW_OK;
}
