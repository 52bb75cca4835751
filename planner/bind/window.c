/* Turns the windows of a scope into nodes: one for each span, level by level. */
#include "planner/bind/expression.h"

typedef struct {
    sw_named_expr call;
    const sw_span *span;
    int level;
} window_call;

static bool same_exprs(sw_exprs a, sw_exprs b)
{
    for (int i = 0; a.count == b.count && i < a.count; i++)
        if (!sw_expr_equal(a.items[i], b.items[i]))
            return false;
    return a.count == b.count;
}

static bool same_span(const sw_span *a, const sw_span *b)
{
    return same_exprs(a->keys, b->keys) && same_exprs(a->order_by, b->order_by) &&
           (!a->order_by.count || memcmp(a->descending, b->descending, (size_t)a->order_by.count) == 0);
}

/* Equal spans become one, so that their windows share one pass. */
static const sw_span *keep_span(sw_scope *scope, const sw_span *span)
{
    if (same_span(&scope->groups, span))
        return &scope->groups;
    const sw_span *const *known = (const sw_span *const *)scope->spans.data;
    for (size_t i = 0; i < scope->spans.size / sizeof span; i++)
        if (same_span(known[i], span))
            return known[i];
    sw_span *kept = SW_NEW(scope->binder->heap, sw_span, 1);
    if (!kept)
        return NULL;
    *kept = *span;
    return sw_buffer_append(&scope->spans, &kept, sizeof kept) == SW_OK ? kept : NULL;
}

const bool *sw_get_descending(const sw_call *call, int count)
{
    const sw_term *term = sw_arg(call, "descending");
    const bool is_list = sw_term_is_sequence(term);
    if (is_list && term->count != count)
        return SW_REFUSE(call->binder, term, "`descending` has %d values for %d columns", term->count, count);
    if (term->kind == SW_TERM_STR)
        return SW_REFUSE(call->binder, term,
                         "`descending` must be True or False; list columns as [\"a\", \"b\"]");
    bool *flags = SW_NEW(call->heap, bool, count);
    for (int i = 0; flags && i < count; i++) {
        const sw_expr *flag =
            sw_constant_of(call->binder, is_list ? term->items[i] : term, SW_BOOL, "`descending`");
        if (!flag)
            return NULL;
        flags[i] = flag->value.i;
    }
    return flags;
}

sw_status sw_bind_over(const sw_position *at, const sw_call *call, sw_bound *bound)
{
    const sw_term *inner = sw_arg(call, "x");
    sw_position inside = {.scope = at->scope, .span = &at->scope->groups};
    sw_span span = {0};
    SW_TRY(sw_bind_keys(&inside, sw_arg_items(call, "keys"), &span.keys, &span.level));
    SW_TRY(sw_bind_keys(&inside, sw_arg_items(call, "order_by"), &span.order_by, &span.level));
    span.descending = sw_get_descending(call, span.order_by.count);
    inside.span = span.descending ? keep_span(at->scope, &span) : NULL;
    SW_NEED(call->binder->ctx, inside.span);
    inside.over = call->term;
    SW_TRY(sw_bind_term(&inside, inner, bound));
    if (!(inner->traits & (SW_HAS_AGGREGATE | SW_HAS_WINDOW)))
        return SW_MISTAKE(
            call->binder, call->term,
            "over needs an aggregate or a window before it, as in col(\"n\").sum().over(\"key\")");
    return SW_OK;
}

sw_status sw_add_window(const sw_position *at, sw_bound *bound)
{
    sw_scope *scope = at->scope;
    sw_binder *binder = scope->binder;
    window_call window = {{NULL, bound->expr}, at->span, SW_MAX(bound->level, at->span->level) + 1};
    const window_call *known = (const window_call *)scope->windows.data;
    uint64_t hash = sw_expr_hash(bound->expr) + (uintptr_t)window.span;
    for (int i; !window.call.name && (i = sw_word_map_next(&scope->windows_by_hash, &hash)) >= 0;)
        if (known[i].span == window.span && sw_expr_equal(known[i].call.expr, bound->expr))
            window.call.name = known[i].call.name;
    if (!window.call.name) {
        if (scope->windows.size / sizeof window == SW_COLUMNS_MAX)
            return sw_fail(binder->ctx, SW_PLAN, "one call may have at most %d windows", SW_COLUMNS_MAX);
        window.call.name = sw_hidden_name(binder, scope->schema);
        SW_NEED(binder->ctx, window.call.name);
        SW_TRY(sw_word_map_list(&scope->windows_by_hash, hash, (int)scope->windows_by_hash.count));
        SW_TRY(sw_buffer_append(&scope->windows, &window, sizeof window));
    }
    bound->expr = sw_expr_column(binder->heap, window.call.name, bound->expr->type);
    bound->level = window.level;
    return SW_OK;
}

sw_status sw_key_columns(sw_binder *binder, sw_node **node, sw_exprs keys, sw_names *names)
{
    const char **items = SW_NEW(binder->heap, const char *, keys.count);
    sw_named_expr *hidden = SW_NEW(binder->heap, sw_named_expr, keys.count);
    *names = (sw_names){items, keys.count};
    SW_NEED(binder->ctx, *node && items && hidden);
    int hidden_count = 0;
    for (int i = 0; i < keys.count; i++) {
        const bool is_column = keys.items[i]->kind == SW_EXPR_COLUMN;
        items[i] = is_column ? keys.items[i]->column : sw_hidden_name(binder, (*node)->schema);
        if (!is_column)
            hidden[hidden_count++] = (sw_named_expr){items[i], keys.items[i]};
    }
    *node = sw_node_with_columns(binder->heap, *node, (sw_named_exprs){hidden, hidden_count});
    SW_NEED(binder->ctx, *node);
    return SW_OK;
}

sw_status sw_order_columns(sw_binder *binder, sw_node **node, sw_exprs keys, const bool *descending,
                           sw_order_keys *order)
{
    sw_names names;
    SW_TRY(sw_key_columns(binder, node, keys, &names));
    sw_order_key *items = SW_NEW(binder->heap, sw_order_key, keys.count);
    *order = (sw_order_keys){items, keys.count};
    SW_NEED(binder->ctx, items);
    for (int i = 0; i < keys.count; i++)
        items[i] = (sw_order_key){names.items[i], descending[i]};
    return SW_OK;
}

static sw_node *window_node(sw_binder *binder, sw_node *input, const sw_span *span, sw_named_exprs calls)
{
    sw_names partition_by;
    sw_order_keys order_by;
    if (sw_key_columns(binder, &input, span->keys, &partition_by) != SW_OK ||
        sw_order_columns(binder, &input, span->order_by, span->descending, &order_by) != SW_OK)
        return NULL;
    sw_schema *schema = sw_schema_copy(binder->heap, input->schema);
    if (!schema || sw_add_outputs(schema, calls) != SW_OK)
        return NULL;
    sw_node *node = sw_node_new(binder->heap, SW_NODE_WINDOW, schema, &input, 1);
    if (node) {
        node->window.partition_by = partition_by;
        node->window.order_by = order_by;
        node->window.calls = calls;
    }
    return node;
}

/* Moves the calls with the span and level of the first to `calls`. */
static sw_named_exprs take_alike(window_call *windows, int count, sw_named_expr *calls)
{
    const window_call first = windows[0];
    int taken = 0;
    for (int i = 0; i < count; i++) {
        if (windows[i].level == first.level && windows[i].span == first.span) {
            calls[taken++] = windows[i].call;
            windows[i].level = 0;
        }
    }
    return (sw_named_exprs){calls, taken};
}

sw_node *sw_scope_finish(sw_scope *scope)
{
    window_call *windows = (window_call *)scope->windows.data;
    const int count = (int)(scope->windows.size / sizeof *windows);
    sw_named_expr *calls = SW_NEW(scope->binder->heap, sw_named_expr, count);
    sw_node *node = calls ? scope->input : NULL;
    for (int level = 1, placed = 0; node && placed < count; level++) {
        for (int i = 0; node && i < count; i++) {
            if (windows[i].level != level)
                continue;
            const sw_named_exprs alike = take_alike(windows + i, count - i, calls + placed);
            placed += alike.count;
            node = window_node(scope->binder, node, windows[i].span, alike);
        }
    }
    sw_word_map_release(&scope->done);
    sw_word_map_release(&scope->aggregates_by_hash);
    sw_word_map_release(&scope->windows_by_hash);
    sw_buffer_release(&scope->windows);
    sw_buffer_release(&scope->spans);
    return node;
}
