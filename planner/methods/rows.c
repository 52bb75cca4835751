/* Methods that choose rows or put them in order. */
#include "planner/methods/methods.h"

sw_node *sw_filter_rows(sw_binder *binder, sw_node *input, const sw_term *condition)
{
    if (!input)
        return NULL;
    sw_scope scope = sw_scope_start(binder, SW_SCOPE_ROWS, input);
    const sw_expr *predicate = sw_bind_predicate(&scope, condition);
    sw_node *node = predicate ? sw_node_filter(binder->heap, sw_scope_finish(&scope), predicate) : NULL;
    return sw_node_pick(binder->heap, node, input->schema);
}

static sw_node *bind_filter(const sw_call *call)
{
    return sw_filter_rows(call->binder, sw_receiver(call), sw_arg(call, "predicate"));
}

static sw_node *bind_drop_nulls(const sw_call *call)
{
    sw_node *input = sw_receiver(call);
    sw_names names;
    if (!input || sw_get_columns(call, "subset", input->schema, &names) != SW_OK)
        return NULL;
    if (!names.count)
        return SW_REFUSE(call->binder, call->term, "drop_nulls needs the name of at least one column");
    const sw_expr **tests = SW_NEW(call->heap, const sw_expr *, names.count);
    if (!tests)
        return NULL;
    for (int i = 0; i < names.count; i++)
        tests[i] = SW_CALL(call->heap, "is_not_null",
                           sw_expr_field(call->heap, sw_field_named(input->schema, names.items[i])));
    return sw_node_filter(call->heap, input,
                          sw_expr_join(call->heap, "and_", (sw_exprs){tests, names.count}));
}

typedef enum { ASCENDING, DESCENDING, AS_GIVEN } direction;

static const bool *directions(const sw_call *call, direction way, int count)
{
    if (way == AS_GIVEN)
        return sw_get_descending(call, count);
    bool *flags = SW_NEW(call->heap, bool, count);
    return flags ? memset(flags, way == DESCENDING, (size_t)count) : NULL;
}

/* Gives the first `limit` rows; all of them for -1. */
static sw_node *sort_rows(const sw_call *call, const char *parameter, direction way, int64_t limit)
{
    sw_node *input = sw_receiver(call);
    if (!input)
        return NULL;
    sw_scope scope = sw_scope_start(call->binder, SW_SCOPE_ROWS, input);
    const sw_position top = sw_scope_top(&scope);
    sw_exprs keys;
    int level = 0;
    if (sw_bind_keys(&top, sw_arg_items(call, parameter), &keys, &level) != SW_OK)
        return NULL;
    if (!keys.count)
        return SW_REFUSE(call->binder, call->term, "%s needs at least one column", call->name);
    const bool *descending = directions(call, way, keys.count);
    sw_node *node = sw_scope_finish(&scope);
    sw_order_keys order;
    if (!descending || sw_order_columns(call->binder, &node, keys, descending, &order) != SW_OK)
        return NULL;
    node = sw_node_sort(call->heap, node, order);
    return sw_node_pick(call->heap, limit < 0 ? node : sw_node_slice(call->heap, node, 0, limit),
                        input->schema);
}

static sw_node *bind_sort(const sw_call *call)
{
    return sort_rows(call, "cols", AS_GIVEN, -1);
}

static sw_node *bind_xasc(const sw_call *call)
{
    return sort_rows(call, "cols", ASCENDING, -1);
}

static sw_node *bind_xdesc(const sw_call *call)
{
    return sort_rows(call, "cols", DESCENDING, -1);
}

static sw_node *bind_top_k(const sw_call *call)
{
    int64_t k = 0;
    return sw_get_int(call, "k", 0, &k) == SW_OK ? sort_rows(call, "by", DESCENDING, k) : NULL;
}

static sw_node *bind_bottom_k(const sw_call *call)
{
    int64_t k = 0;
    return sw_get_int(call, "k", 0, &k) == SW_OK ? sort_rows(call, "by", ASCENDING, k) : NULL;
}

static sw_node *bind_head(const sw_call *call)
{
    int64_t n = 0;
    return sw_get_int(call, "n", 0, &n) == SW_OK ? sw_node_slice(call->heap, sw_receiver(call), 0, n) : NULL;
}

static sw_node *bind_tail(const sw_call *call)
{
    int64_t n = 0;
    return sw_get_int(call, "n", 0, &n) == SW_OK ? sw_node_slice(call->heap, sw_receiver(call), -n, n) : NULL;
}

static sw_node *bind_slice(const sw_call *call)
{
    int64_t offset = 0, length = INT64_MAX;
    if (sw_get_int(call, "offset", -INT64_MAX, &offset) != SW_OK ||
        (sw_has_arg(call, "length") && sw_get_int(call, "length", 0, &length) != SW_OK))
        return NULL;
    return sw_node_slice(call->heap, sw_receiver(call), offset, length);
}

sw_node *sw_unique_rows(const sw_call *call, sw_node *input, sw_names keys, bool keep_last)
{
    if (!input ||
        (keys.count < input->schema->count && sw_need_order(call->binder, call->term, input) != SW_OK))
        return NULL;
    sw_node *node = sw_node_new(call->heap, SW_NODE_UNIQUE, input->schema, &input, 1);
    if (node) {
        node->unique.keys = keys;
        node->unique.keep_last = keep_last;
    }
    return node;
}

static sw_node *bind_unique(const sw_call *call)
{
    static const char *const KEEPS[] = {"first", "last", NULL};
    sw_node *input = sw_receiver(call);
    sw_names keys;
    int keep_last = 0;
    if (!input || sw_get_columns(call, "subset", input->schema, &keys) != SW_OK ||
        sw_get_choice(call, "keep", KEEPS, &keep_last) != SW_OK)
        return NULL;
    if (!keys.count && sw_has_arg(call, "subset"))
        return SW_REFUSE(call->binder, sw_arg(call, "subset"),
                         "unique needs a column; leave `subset` out for all");
    if (!keys.count && sw_names_of(call->heap, input->schema, &keys) != SW_OK)
        return NULL;
    return sw_unique_rows(call, input, keys, keep_last);
}

#define N "frame({\"n\": [3, 1, 2]})"

const sw_method sw_row_methods[] = {
    {{"filter", "frame, predicate", "Keeps the rows where the predicate is true; null drops a row.",
      N ".filter(col(\"n\") > 1)", "n\n3\n2\n"},
     .frame = bind_filter},
    {{"drop_nulls", "frame, subset", "Drops the rows that have a null in any of these columns.",
      "frame({\"a\": [1, None], \"b\": [None, 2]}).drop_nulls([\"a\"])", "a,b\n1,\n"},
     .frame = bind_drop_nulls},
    {{"unique", "frame, subset=None, keep=\"first\"",
      "Keeps the \"first\" or \"last\" row of each key, in input order.",
      "frame({\"k\": [1, 2, 1], \"n\": [5, 6, 7]}).unique([\"k\"], keep=\"last\")", "k,n\n2,6\n1,7\n"},
     .frame = bind_unique},
    {{"sort", "frame, cols, descending=False",
      "Sorts stably. Null is smallest, NaN largest, and strings go by bytes. `descending` may be a list.",
      N ".sort(\"n\", descending=True)", "n\n3\n2\n1\n"},
     .frame = bind_sort},
    {{"xasc", "frame, cols", "Sorts in ascending order.", N ".xasc(\"n\")", "n\n1\n2\n3\n"},
     .frame = bind_xasc},
    {{"xdesc", "frame, cols", "Sorts in descending order.", N ".xdesc(\"n\")", "n\n3\n2\n1\n"},
     .frame = bind_xdesc},
    {{"top_k", "frame, k, by", "The `k` largest rows, largest first, without a full sort.",
      N ".top_k(2, \"n\")", "n\n3\n2\n"},
     .frame = bind_top_k},
    {{"bottom_k", "frame, k, by", "The `k` smallest rows, smallest first, without a full sort.",
      N ".bottom_k(2, \"n\")", "n\n1\n2\n"},
     .frame = bind_bottom_k},
    {{"limit", "frame, n", "The first `n` rows. It stops a scan early.", N ".limit(2)", "n\n3\n1\n"},
     .frame = bind_head},
    {{"head", "frame, n=5", "The first `n` rows.", N ".head(1)", "n\n3\n"}, .frame = bind_head},
    {{"tail", "frame, n=5", "The last `n` rows.", N ".tail(2)", "n\n1\n2\n"}, .frame = bind_tail},
    {{"slice", "frame, offset, length=None",
      "`length` rows from `offset` on. A negative offset counts from the end.", N ".slice(1, 1)", "n\n1\n"},
     .frame = bind_slice},
    {.doc.name = NULL},
};
