/* Narrows each node to the columns that its readers use, from the root down. */
#include "planner/rewrite/rewrite.h"

typedef struct {
    sw_ctx *ctx;
    sw_heap *heap, *scratch;
    uint8_t **used; /* For each node, a byte for each of its columns. */
} pruning;

static sw_status use_name(const pruning *p, const sw_node *input, const char *name)
{
    const int column = sw_schema_find(input->schema, name);
    SW_ASSERT(p->ctx, column >= 0);
    p->used[input->index][column] = 1;
    return SW_OK;
}

static sw_status use_names(const pruning *p, const sw_node *input, sw_names names)
{
    for (int i = 0; i < names.count; i++)
        SW_TRY(use_name(p, input, names.items[i]));
    return SW_OK;
}

static sw_status use_keys(const pruning *p, const sw_node *input, sw_order_keys keys)
{
    for (int i = 0; i < keys.count; i++)
        SW_TRY(use_name(p, input, keys.items[i].name));
    return SW_OK;
}

static sw_status use_expr(const pruning *p, const sw_node *input, const sw_expr *expr)
{
    return sw_expr_mark_columns(p->scratch, expr, input->schema, p->used[input->index]);
}

static sw_status use_exprs(const pruning *p, const sw_node *input, sw_named_exprs exprs)
{
    for (int i = 0; i < exprs.count; i++)
        SW_TRY(use_expr(p, input, exprs.items[i].expr));
    return SW_OK;
}

/* For a node that hands its inputs' columns on under their names. */
static void use_passed(const pruning *p, const sw_node *node)
{
    for (int side = 0; side < node->input_count; side++) {
        const sw_node *input = node->inputs[side];
        for (int i = 0; i < node->schema->count; i++) {
            const int column = node->schema == input->schema
                                   ? i
                                   : sw_schema_find(input->schema, node->schema->fields[i].name);
            if (column >= 0)
                p->used[input->index][column] = 1;
        }
    }
}

static sw_status keep_used_calls(const pruning *p, const sw_node *node, sw_named_exprs *calls)
{
    sw_named_expr *kept = SW_NEW(p->heap, sw_named_expr, calls->count);
    SW_NEED(p->ctx, kept);
    int count = 0;
    for (int i = 0; i < calls->count; i++)
        if (sw_schema_find(node->schema, calls->items[i].name) >= 0)
            kept[count++] = calls->items[i];
    *calls = (sw_named_exprs){kept, count};
    return use_exprs(p, node->inputs[0], *calls);
}

static sw_status use_for_projection(const pruning *p, sw_node *node)
{
    const sw_node *input = node->inputs[0];
    bool only_passes = true;
    for (int i = 0; i < node->schema->count; i++) {
        const sw_expr *expr = node->project.exprs[i];
        only_passes &= !expr;
        SW_TRY(expr ? use_expr(p, input, expr) : use_name(p, input, node->schema->fields[i].name));
    }
    /* An input that has no other reader will be narrowed to these columns, in its own order. */
    for (int i = 1; only_passes && i < node->schema->count; i++)
        only_passes = sw_schema_find(input->schema, node->schema->fields[i - 1].name) <
                      sw_schema_find(input->schema, node->schema->fields[i].name);
    if (only_passes && input->readers == 1)
        node->kind = SW_NODE_PASS;
    return SW_OK;
}

static sw_status use_for_join(const pruning *p, const sw_node *node)
{
    const sw_join_plan *join = &node->join;
    uint8_t *used = SW_NEW(p->scratch, uint8_t, join->pair_schema->count);
    SW_NEED(p->ctx, used);
    SW_TRY(sw_expr_mark_columns(p->scratch, join->where, join->pair_schema, used));
    for (int i = 0; i < node->schema->count; i++)
        used[sw_schema_find(join->pair_schema, node->schema->fields[i].name)] = 1;
    for (int i = 0; i < join->pair_schema->count; i++) {
        if (used[i] && join->pair_columns[i].left)
            SW_TRY(use_name(p, node->inputs[0], join->pair_columns[i].left));
        if (used[i] && join->pair_columns[i].right)
            SW_TRY(use_name(p, node->inputs[1], join->pair_columns[i].right));
    }
    SW_TRY(use_names(p, node->inputs[0], join->left_keys));
    return use_names(p, node->inputs[1], join->right_keys);
}

static sw_status use_for_window(const pruning *p, sw_node *node)
{
    const sw_node *input = node->inputs[0];
    SW_TRY(keep_used_calls(p, node, &node->window.calls));
    if (!node->window.calls.count && input->readers == 1) {
        node->kind = SW_NODE_PASS;
        return SW_OK;
    }
    SW_TRY(use_names(p, input, node->window.partition_by));
    return use_keys(p, input, node->window.order_by);
}

static sw_status use_inputs(const pruning *p, sw_node *node)
{
    const sw_node *input = node->inputs[0];
    switch (node->kind) {
    case SW_NODE_PROJECT: return use_for_projection(p, node);
    case SW_NODE_JOIN:
    case SW_NODE_ASOF: return use_for_join(p, node);
    case SW_NODE_AGGREGATE:
        SW_TRY(keep_used_calls(p, node, &node->aggregate.calls));
        return use_exprs(p, input, node->aggregate.keys);
    case SW_NODE_UNPIVOT:
        SW_TRY(use_names(p, input, node->unpivot.index));
        return use_names(p, input, node->unpivot.on);
    case SW_NODE_PIVOT:
    case SW_NODE_EXTERNAL: memset(p->used[input->index], 1, (size_t)input->schema->count); return SW_OK;
    default: use_passed(p, node);
    }
    switch (node->kind) {
    case SW_NODE_FILTER: return use_expr(p, input, node->predicate);
    case SW_NODE_EXPLODE: return use_names(p, input, node->exploded);
    case SW_NODE_SORT: return use_keys(p, input, node->sort.keys);
    case SW_NODE_UNIQUE: return use_names(p, input, node->unique.keys);
    case SW_NODE_WINDOW: return use_for_window(p, node);
    default: return SW_OK;
    }
}

static sw_status narrow(const pruning *p, sw_node *node)
{
    const uint8_t *used = p->used[node->index];
    if (!memchr(used, 0, (size_t)node->schema->count))
        return SW_OK;
    sw_schema *schema = sw_schema_new(p->heap);
    SW_NEED(p->ctx, schema);
    for (int i = 0; i < node->schema->count; i++)
        if (used[i])
            SW_TRY(sw_schema_add(schema, node->schema->fields[i].name, node->schema->fields[i].type));
    if (node->kind == SW_NODE_PROJECT) {
        const sw_expr **exprs = SW_NEW(p->heap, const sw_expr *, schema->count);
        SW_NEED(p->ctx, exprs);
        for (int i = 0, kept = 0; i < node->schema->count; i++)
            if (used[i])
                exprs[kept++] = node->project.exprs[i];
        node->project.exprs = exprs;
    }
    node->schema = schema;
    return SW_OK;
}

sw_status sw_prune_columns(sw_heap *heap, sw_heap *scratch, sw_graph graph)
{
    const pruning p = {sw_heap_ctx(heap), heap, scratch, SW_NEW(scratch, uint8_t *, graph.count)};
    SW_NEED(p.ctx, p.used);
    for (int i = 0; i < graph.count; i++)
        SW_NEED(p.ctx, p.used[i] = SW_NEW(scratch, uint8_t, graph.nodes[i]->schema->count));
    const sw_node *root = graph.nodes[graph.count - 1];
    memset(p.used[root->index], 1, (size_t)root->schema->count);
    for (int i = graph.count - 1; i >= 0; i--) {
        SW_TRY(narrow(&p, graph.nodes[i]));
        if (graph.nodes[i]->input_count)
            SW_TRY(use_inputs(&p, graph.nodes[i]));
    }
    return SW_OK;
}
