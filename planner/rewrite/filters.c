/* Moves each part of each filter as far toward the sources as it can go.
 *
 * A condition that can fail must see no value that the plan as written would have hidden from it. So it
 * passes only operators that drop no rows, and never overtakes an earlier condition. */
#include "core/word_map.h"
#include "planner/rewrite/rewrite.h"

enum { LEFT, RIGHT };

typedef struct condition {
    const sw_expr *expr;
    sw_expr_summary summary;
    struct condition *next;
} condition;

/* In the order in which they apply. */
typedef struct {
    condition *first, *last;
} conditions;

typedef struct {
    sw_ctx *ctx;
    sw_heap *heap, *scratch;
    conditions *arriving; /* For each node, from its reader. */
} pushing;

static void append(conditions *list, condition *item)
{
    item->next = NULL;
    *(list->last ? &list->last->next : &list->first) = item;
    list->last = item;
}

static sw_status append_expr(pushing *p, conditions *list, const sw_expr *expr)
{
    condition *item = SW_NEW(p->scratch, condition, 1);
    SW_NEED(p->ctx, item && expr);
    item->expr = expr;
    append(list, item);
    return sw_expr_summarize(p->scratch, expr, &item->summary);
}

static sw_status split(pushing *p, const sw_expr *expr, sw_word_map *seen, conditions *list)
{
    if (sw_expr_is_true(expr) || sw_word_map_get(seen, (uintptr_t)expr))
        return SW_OK;
    SW_TRY(sw_word_map_put(seen, (uintptr_t)expr, expr));
    if (!sw_expr_calls(expr, "and_"))
        return append_expr(p, list, expr);
    SW_TRY(split(p, expr->args[0], seen, list));
    return split(p, expr->args[1], seen, list);
}

static sw_status prepend_parts(pushing *p, const sw_expr *predicate, conditions *list)
{
    conditions parts = {0};
    sw_word_map seen = {.heap = p->scratch};
    SW_TRY(split(p, predicate, &seen, &parts));
    sw_word_map_release(&seen);
    if (parts.last) {
        parts.last->next = list->first;
        *list = (conditions){parts.first, list->last ? list->last : parts.last};
    }
    return SW_OK;
}

/* The left side of & guards the right, so their order holds within one predicate too. */
static const sw_expr *conjunction(pushing *p, conditions list)
{
    sw_buffer parts = {.heap = p->scratch};
    for (const condition *item = list.first; item; item = item->next)
        if (sw_buffer_append(&parts, &item->expr, sizeof item->expr) != SW_OK)
            return NULL;
    const sw_exprs all = {(const sw_expr **)parts.data, (int)(parts.size / sizeof(sw_expr *))};
    const sw_expr *joined = sw_expr_join(p->heap, "and_", all);
    sw_buffer_release(&parts);
    return joined;
}

/* Puts a filter above a node. It takes the node's address, which the readers hold. */
static sw_status settle(pushing *p, sw_node *node, conditions list)
{
    if (!list.first)
        return SW_OK;
    const sw_node *filter = sw_node_filter(p->heap, sw_node_copy(p->heap, node), conjunction(p, list));
    SW_NEED(p->ctx, filter);
    *node = *filter;
    return SW_OK;
}

typedef struct {
    const sw_node *node;
    int side;
} passage;

static const char *group_key_origin(const sw_node *node, const char *name)
{
    const int column = sw_schema_find(node->schema, name);
    const sw_expr *key = column < node->aggregate.keys.count ? node->aggregate.keys.items[column].expr : NULL;
    return key && key->kind == SW_EXPR_COLUMN ? key->column : NULL;
}

/* -0.0 joins with 0.0, so only other keys are the same on both sides. */
static const char *twin_key(const sw_node *node, const char *left)
{
    const sw_join_plan *join = &node->join;
    for (int i = 0; i < join->left_keys.count; i++)
        if (strcmp(join->left_keys.items[i], left) == 0)
            return sw_field_named(node->inputs[LEFT]->schema, left)->type.kind == SW_FLOAT
                       ? NULL
                       : join->right_keys.items[i];
    return NULL;
}

static const char *join_origin(const sw_node *node, int side, const char *name)
{
    const sw_join_plan *join = &node->join;
    const sw_pair_column column = join->pair_columns[sw_schema_find(join->pair_schema, name)];
    const bool keeps_left = join->kind != SW_JOIN_RIGHT && join->kind != SW_JOIN_FULL;
    if (column.left && column.right)
        return !twin_key(node, column.left) ? NULL : side == LEFT ? column.left : column.right;
    if (side == LEFT)
        return keeps_left ? column.left : NULL;
    if (node->kind == SW_NODE_ASOF)
        return NULL;
    if (column.left)
        return keeps_left ? twin_key(node, column.left) : NULL;
    return join->kind == SW_JOIN_INNER || join->kind == SW_JOIN_RIGHT ? column.right : NULL;
}

/* The input's column on which a test drops only rows that the same test of `name` would; or NULL. */
static const char *origin(const void *arg, const char *name)
{
    const passage *way = arg;
    const sw_node *node = way->node;
    switch (node->kind) {
    case SW_NODE_SORT:
    case SW_NODE_CONCAT: return name;
    case SW_NODE_PROJECT: return sw_project_origin(node, name);
    case SW_NODE_EXPLODE: return sw_names_hold(node->exploded, name) ? NULL : name;
    case SW_NODE_UNPIVOT: return sw_names_hold(node->unpivot.index, name) ? name : NULL;
    case SW_NODE_UNIQUE: return sw_names_hold(node->unique.keys, name) ? name : NULL;
    case SW_NODE_AGGREGATE: return group_key_origin(node, name);
    case SW_NODE_WINDOW:
        return sw_names_hold(node->window.partition_by, name) &&
                       sw_field_named(node->schema, name)->type.kind != SW_FLOAT
                   ? name
                   : NULL;
    case SW_NODE_JOIN:
    case SW_NODE_ASOF: return join_origin(node, way->side, name);
    default: return NULL;
    }
}

typedef enum { BLOCKED, SAME, RENAMED } passing;

static passing how_it_passes(const passage *way, const condition *item)
{
    const sw_node *node = way->node;
    const sw_exprs columns = item->summary.columns;
    if (item->summary.can_fail && node->kind == SW_NODE_JOIN &&
        (node->join.kind != SW_JOIN_LEFT || way->side != LEFT))
        return BLOCKED;
    if (!columns.count)
        return node->kind == SW_NODE_PROJECT || node->kind == SW_NODE_SORT || node->kind == SW_NODE_CONCAT
                   ? SAME
                   : BLOCKED;
    passing how = SAME;
    for (int i = 0; i < columns.count; i++) {
        const char *name = origin(way, columns.items[i]->column);
        if (!name)
            return BLOCKED;
        if (name != columns.items[i]->column && strcmp(name, columns.items[i]->column) != 0)
            how = RENAMED;
    }
    return how;
}

/* A comparison with a column of the optional side drops every row that has no match. */
static void tighten_join(sw_node *node, const sw_expr *test)
{
    static const char *const STRICT[] = {"eq", "ne", "lt", "le", "gt", "ge", "is_not_null"};
    sw_join_plan *join = &node->join;
    if (join->kind != SW_JOIN_LEFT || test->kind != SW_EXPR_CALL ||
        !sw_names_hold((sw_names){STRICT, SW_COUNT(STRICT)}, test->function->doc.name))
        return;
    for (int i = 0; i < test->arg_count; i++)
        if (test->args[i]->kind == SW_EXPR_COLUMN &&
            !join->pair_columns[sw_schema_find(join->pair_schema, test->args[i]->column)].left)
            join->kind = SW_JOIN_INNER;
}

/* Sends a condition to each input that can take it. Where one side of a join can, that is enough: a
 * test that only the right side of another kind of join takes is of a key, which the left takes too. */
static sw_status send_down(pushing *p, const sw_node *node, condition *item, conditions *below, bool *sent)
{
    bool is_linked = false;
    for (int side = 0; side < node->input_count; side++) {
        const passage way = {node, side};
        const passing how = how_it_passes(&way, item);
        *sent |= how != BLOCKED;
        if (how == SAME && !is_linked)
            append(&below[side], item);
        else if (how != BLOCKED)
            SW_TRY(append_expr(p, &below[side],
                               how == SAME ? item->expr : sw_expr_rename(p->heap, item->expr, origin, &way)));
        is_linked |= how == SAME;
    }
    return SW_OK;
}

/* Other readers of a shared input want all of its rows, so there the conditions stay on the way to it. */
static sw_status hand_over(pushing *p, sw_node **input, conditions list)
{
    if ((*input)->readers == 1) {
        p->arriving[(*input)->index] = list;
        return SW_OK;
    }
    if (list.first)
        SW_NEED(p->ctx, *input = sw_node_filter(p->heap, *input, conjunction(p, list)));
    return SW_OK;
}

static sw_status push_through(pushing *p, sw_node *node, conditions list)
{
    for (const condition *item = list.first; item && node->kind == SW_NODE_JOIN; item = item->next)
        tighten_join(node, item->expr);
    conditions *below = SW_NEW(p->scratch, conditions, node->input_count), staying = {0};
    SW_NEED(p->ctx, below);
    for (condition *item = list.first, *next; item; item = next) {
        next = item->next;
        bool sent = false;
        if (!item->summary.can_fail || !staying.first)
            SW_TRY(send_down(p, node, item, below, &sent));
        if (!sent)
            append(&staying, item);
    }
    for (int side = 0; side < node->input_count; side++)
        SW_TRY(hand_over(p, &node->inputs[side], below[side]));
    return settle(p, node, staying);
}

static sw_status push_into(pushing *p, sw_node *node, conditions list)
{
    if (node->kind == SW_NODE_FILTER) {
        SW_TRY(prepend_parts(p, node->predicate, &list));
        node->kind = SW_NODE_PASS;
        return hand_over(p, &node->inputs[0], list);
    }
    if (node->kind != SW_NODE_SCAN || !list.first)
        return list.first ? push_through(p, node, list) : SW_OK;
    if (node->scan.predicate)
        SW_TRY(prepend_parts(p, node->scan.predicate, &list));
    SW_NEED(p->ctx, node->scan.predicate = conjunction(p, list));
    return SW_OK;
}

sw_status sw_push_filters(sw_heap *heap, sw_heap *scratch, sw_graph graph)
{
    pushing p = {sw_heap_ctx(heap), heap, scratch, SW_NEW(scratch, conditions, graph.count)};
    SW_NEED(p.ctx, p.arriving);
    for (int i = graph.count - 1; i >= 0; i--)
        SW_TRY(push_into(&p, graph.nodes[i], p.arriving[i]));
    return SW_OK;
}
