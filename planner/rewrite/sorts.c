/* Removes sorts, or makes them cheaper. */
#include "planner/rewrite/rewrite.h"

static bool starts_with(sw_order_keys known, sw_order_keys wanted)
{
    for (int i = 0; i < wanted.count; i++)
        if (i == known.count || known.items[i].descending != wanted.items[i].descending ||
            strcmp(known.items[i].name, wanted.items[i].name) != 0)
            return false;
    return true;
}

/* Sorts are stable, so an earlier one only breaks the ties of a later one. */
static sw_status absorb(sw_heap *heap, sw_node *later, sw_node *earlier)
{
    const sw_order_keys first = later->sort.keys, then = earlier->sort.keys;
    sw_order_key *keys = SW_NEW(heap, sw_order_key, first.count + then.count);
    SW_NEED(sw_heap_ctx(heap), keys);
    int count = 0;
    for (int i = 0; i < first.count + then.count; i++) {
        keys[count] = i < first.count ? first.items[i] : then.items[i - first.count];
        int same = 0;
        while (strcmp(keys[same].name, keys[count].name) != 0)
            same++;
        count += same == count;
    }
    later->sort.keys = (sw_order_keys){keys, count};
    earlier->kind = SW_NODE_PASS;
    return SW_OK;
}

sw_status sw_simplify_sorts(sw_heap *heap, sw_heap *scratch, sw_graph graph)
{
    (void)scratch;
    for (int i = 0; i < graph.count; i++) {
        sw_node *node = graph.nodes[i];
        if (node->kind != SW_NODE_SORT)
            continue;
        sw_node *input = node->inputs[0];
        if (starts_with(input->order.sorted_by, node->sort.keys))
            node->kind = SW_NODE_PASS;
        else if (input->kind == SW_NODE_SORT && input->readers == 1)
            SW_TRY(absorb(heap, node, input));
    }
    return SW_OK;
}

/* Lets the scan under a top-k drop the rows that can no longer enter it. */
static void offer_cutoff(const sw_node *sort)
{
    const char *column = sort->sort.keys.items[0].name;
    for (sw_node *node = sort->inputs[0]; column && node->readers == 1; node = node->inputs[0]) {
        if (node->kind == SW_NODE_SCAN) {
            node->scan.top_k = sort;
            node->scan.cutoff_column = column;
        }
        if (node->kind == SW_NODE_PROJECT)
            column = sw_project_origin(node, column);
        else if (node->kind != SW_NODE_FILTER)
            return;
    }
}

sw_status sw_limit_sorts(sw_heap *heap, sw_heap *scratch, sw_graph graph)
{
    (void)heap, (void)scratch;
    for (int i = 0; i < graph.count; i++) {
        sw_node *slice = graph.nodes[i];
        if (slice->kind != SW_NODE_SLICE || slice->slice.offset < 0)
            continue;
        sw_node *sort = slice->inputs[0];
        while (sort->kind == SW_NODE_PROJECT && sort->readers == 1)
            sort = sort->inputs[0];
        const int64_t end = slice->slice.offset + slice->slice.length;
        if (sort->kind != SW_NODE_SORT || sort->readers > 1 || end == INT64_MAX || end == 0)
            continue;
        sort->sort.limit = end;
        offer_cutoff(sort);
        if (slice->slice.offset == 0)
            slice->kind = SW_NODE_PASS;
    }
    return SW_OK;
}

static bool any_needs_order(sw_named_exprs calls)
{
    for (int i = 0; i < calls.count; i++)
        if (calls.items[i].expr->function->needs_order)
            return true;
    return false;
}

/* Whether the order of a node's inputs can show, given whether its own does. */
static bool sees_order(const sw_node *node, bool shows)
{
    switch (node->kind) {
    case SW_NODE_FILTER:
    case SW_NODE_PROJECT:
    case SW_NODE_CONCAT:
    case SW_NODE_EXPLODE: return shows;
    case SW_NODE_SORT: return shows || node->sort.limit >= 0;
    case SW_NODE_UNIQUE: return shows || node->unique.keys.count < node->inputs[0]->schema->count;
    case SW_NODE_WINDOW: return shows || any_needs_order(node->window.calls);
    case SW_NODE_AGGREGATE: return any_needs_order(node->aggregate.calls);
    case SW_NODE_UNPIVOT:
    case SW_NODE_JOIN: return false;
    default: return true;
    }
}

sw_status sw_drop_unseen_sorts(sw_heap *heap, sw_heap *scratch, sw_graph graph)
{
    bool *shows = SW_NEW(scratch, bool, graph.count);
    SW_NEED(sw_heap_ctx(heap), shows);
    shows[graph.count - 1] = true;
    for (int i = graph.count - 1; i >= 0; i--) {
        sw_node *node = graph.nodes[i];
        const bool sees = sees_order(node, shows[i]);
        for (int side = 0; side < node->input_count; side++)
            shows[node->inputs[side]->index] |= sees;
        if (node->kind == SW_NODE_SORT && !sees)
            node->kind = SW_NODE_PASS;
    }
    return SW_OK;
}
