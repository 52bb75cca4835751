/* Runs a part of a plan while the rest is being bound. */
#include "planner/rewrite/rewrite.h"
#include "planner/run/run.h"
#include "spill/spool.h"

enum { KEPT_SHARE = 16 }; /* A spool may keep this part of the free memory. */

/* The optimizer works in place, and the script may use these nodes again. */
static sw_node *optimized_copy(sw_heap *heap, sw_node *root)
{
    sw_graph graph;
    if (sw_graph_of(heap, root, &graph) != SW_OK)
        return NULL;
    for (int i = 0; i < graph.count; i++) {
        sw_node *copy = graph.nodes[i] = sw_node_copy(heap, graph.nodes[i]);
        if (!copy)
            return NULL;
        for (int side = 0; side < copy->input_count; side++)
            copy->inputs[side] = graph.nodes[copy->inputs[side]->index];
    }
    return sw_optimize(heap, graph.nodes[graph.count - 1]);
}

static sw_stream *open_now(sw_heap *heap, sw_node *root)
{
    sw_graph graph;
    return sw_graph_of(heap, root, &graph) == SW_OK ? sw_lower(heap, graph, NULL) : NULL;
}

static sw_node *store(sw_heap *heap, sw_node *node)
{
    sw_node *made_by = optimized_copy(heap, node);
    sw_stream *stream = open_now(heap, made_by);
    sw_partitioner *spool = stream ? sw_spool(heap, stream, sw_memory_free(stream->ctx) / KEPT_SHARE) : NULL;
    sw_node *stored = spool ? sw_node_new(heap, SW_NODE_STORED, node->schema, NULL, 0) : NULL;
    if (stored) {
        stored->order = node->order;
        stored->stored.spool = spool;
        stored->stored.made_by = made_by;
    }
    return stored;
}

/* A pipe or a callback that the script reads again later must not be used up now. */
static sw_status save_what_runs_once(sw_heap *heap, sw_node *root)
{
    sw_graph graph;
    SW_TRY(sw_graph_of(heap, root, &graph));
    bool *is_shared = SW_NEW(heap, bool, graph.count);
    SW_NEED(sw_heap_ctx(heap), is_shared);
    for (int i = graph.count - 1; i >= 0; i--) {
        is_shared[i] |= graph.nodes[i]->frozen;
        for (int side = 0; side < graph.nodes[i]->input_count; side++)
            is_shared[graph.nodes[i]->inputs[side]->index] |= is_shared[i];
    }
    for (int i = 0; i < graph.count; i++) {
        sw_node *node = graph.nodes[i];
        if (!is_shared[i] ||
            (node->kind != SW_NODE_EXTERNAL && (node->input_count || sw_node_is_repeatable(node))))
            continue;
        const sw_node *stored = store(heap, node);
        SW_NEED(sw_heap_ctx(heap), stored);
        *node = *stored;
    }
    return SW_OK;
}

sw_node *sw_store_now(sw_heap *heap, sw_node *node)
{
    return save_what_runs_once(heap, node) == SW_OK ? store(heap, node) : NULL;
}

const sw_table *sw_collect_now(sw_heap *heap, sw_node *node)
{
    sw_stream *stream =
        save_what_runs_once(heap, node) == SW_OK ? open_now(heap, optimized_copy(heap, node)) : NULL;
    sw_table *table = stream ? sw_table_new(heap, stream->schema) : NULL;
    if (!table)
        return NULL;
    sw_cursor cursor = {.stream = stream,
                        .memory = SW_MAX(stream->least_memory, sw_memory_free(stream->ctx) / 2)};
    for (const sw_batch *batch = NULL; !cursor.ended;)
        if (sw_cursor_next(&cursor, &batch) != SW_OK ||
            (batch && sw_table_append(table, batch, NULL, batch->rows) != SW_OK))
            return NULL;
    sw_stream_close(stream);
    return table;
}
