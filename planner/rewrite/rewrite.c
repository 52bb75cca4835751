#include "planner/rewrite/rewrite.h"

/* A source that can be read again, perhaps under a projection that computes nothing. */
static bool is_cheap_to_repeat(const sw_node *node)
{
    if (node->kind != SW_NODE_PROJECT)
        return sw_node_is_repeatable(node);
    for (int i = 0; i < node->schema->count; i++)
        if (node->project.exprs[i] && node->project.exprs[i]->kind == SW_EXPR_CALL)
            return false;
    return sw_node_is_repeatable(node->inputs[0]);
}

/* Reading a file again costs less than keeping its rows, and each reader gets its own columns and filters. */
static sw_status repeat_sources(sw_heap *heap, sw_heap *scratch, sw_graph graph)
{
    (void)scratch;
    for (int i = 0; i < graph.count; i++) {
        sw_node *node = graph.nodes[i];
        for (int side = 0; side < node->input_count; side++) {
            sw_node *input = node->inputs[side];
            if (input->readers == 1 || !is_cheap_to_repeat(input))
                continue;
            input->readers--;
            sw_node *copy = node->inputs[side] = sw_node_copy(heap, input);
            SW_NEED(sw_heap_ctx(heap), copy);
            if (copy->input_count)
                SW_NEED(sw_heap_ctx(heap), copy->inputs[0] = sw_node_copy(heap, copy->inputs[0]));
        }
    }
    return SW_OK;
}

sw_node *sw_optimize(sw_heap *heap, sw_node *root)
{
    static sw_status (*const PASSES[])(sw_heap *, sw_heap *, sw_graph) = {
        repeat_sources,   sw_push_filters,      sw_simplify_sorts, sw_limit_sorts,
        sw_limit_windows, sw_drop_unseen_sorts, sw_prune_columns,
    };
    for (size_t pass = 0; root && !sw_heap_ctx(heap)->settings.no_optimizer && pass < SW_COUNT(PASSES);
         pass++) {
        sw_heap *scratch = sw_heap_new(heap);
        sw_graph graph;
        if (!scratch || sw_graph_of(scratch, root, &graph) != SW_OK ||
            PASSES[pass](heap, scratch, graph) != SW_OK)
            return NULL;
        sw_heap_free(scratch);
    }
    return root;
}
