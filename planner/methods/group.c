/* Grouping and aggregation. */
#include "planner/bind/predicates.h"
#include "planner/methods/methods.h"

/* Whether the outputs are the scope's aggregates themselves, so that they can take their names at once. */
static bool are_bare(sw_named_exprs outputs, sw_named_exprs calls)
{
    for (int i = 0; outputs.count == calls.count && i < calls.count; i++) {
        const sw_expr *expr = outputs.items[i].expr;
        if (expr->kind != SW_EXPR_COLUMN || strcmp(expr->column, calls.items[i].name) != 0)
            return false;
    }
    return outputs.count == calls.count;
}

static sw_node *keys_and_outputs(sw_heap *heap, sw_node *groups, sw_named_exprs keys, sw_named_exprs outputs)
{
    sw_named_expr *all = SW_NEW(heap, sw_named_expr, keys.count + outputs.count);
    if (!all)
        return NULL;
    for (int i = 0; i < keys.count; i++)
        all[i].name = keys.items[i].name;
    memcpy(all + keys.count, outputs.items, (size_t)outputs.count * sizeof *all);
    return sw_node_project(heap, groups, (sw_named_exprs){all, keys.count + outputs.count});
}

static sw_node *aggregate(const sw_call *call, sw_node *rows, sw_named_exprs keys, sw_column_terms columns)
{
    const sw_expr **spanned = rows ? SW_NEW(call->heap, const sw_expr *, keys.count) : NULL;
    if (!spanned)
        return NULL;
    if (!keys.count && !columns.terms.count)
        return SW_REFUSE(call->binder, call->term, "%s needs a key or an aggregate", call->name);
    for (int i = 0; i < keys.count; i++)
        spanned[i] = keys.items[i].expr;
    sw_scope scope = sw_scope_start(call->binder, SW_SCOPE_GROUPS, rows);
    scope.groups.keys = (sw_exprs){spanned, keys.count};
    sw_named_exprs outputs;
    if (sw_bind_columns(&scope, columns, &outputs) != SW_OK)
        return NULL;
    sw_named_expr *found = (sw_named_expr *)scope.aggregates.data;
    const sw_named_exprs calls = {found, (int)(scope.aggregates.size / sizeof *found)};
    const bool bare = are_bare(outputs, calls);
    for (int i = 0; bare && i < calls.count; i++)
        found[i].name = outputs.items[i].name;
    sw_node *groups = sw_node_aggregate(call->heap, sw_scope_finish(&scope), keys, calls);
    if (groups && keys.count)
        groups->order = sw_discard_order(rows->order, call->term);
    return bare ? groups : keys_and_outputs(call->heap, groups, keys, outputs);
}

sw_node *sw_group_and_aggregate(const sw_call *call, sw_node *input, sw_column_terms keys,
                                sw_column_terms columns)
{
    if (!input)
        return NULL;
    sw_scope scope = sw_scope_start(call->binder, SW_SCOPE_ROWS, input);
    sw_named_exprs bound;
    if (sw_bind_columns(&scope, keys, &bound) != SW_OK)
        return NULL;
    return aggregate(call, sw_scope_finish(&scope), bound, columns);
}

static sw_node *aggregate_bars(const sw_call *call, const sw_call *bars)
{
    sw_node *input = sw_receiver(bars);
    const sw_field *time = input ? sw_field_of(call->binder, sw_arg(bars, "time"), input->schema) : NULL;
    const sw_expr *every = time ? sw_bind_constant(call->binder, sw_arg(bars, "every")) : NULL;
    sw_named_expr *keys = every ? SW_NEW(call->heap, sw_named_expr, 1) : NULL;
    if (!keys)
        return NULL;
    *keys = (sw_named_expr){time->name,
                            SW_APPLY(call->binder, "truncate", sw_expr_field(call->heap, time), every)};
    if (!keys->expr) {
        sw_add_place(call->binder, bars->term);
        return NULL;
    }
    return aggregate(call, input, (sw_named_exprs){keys, 1}, sw_rest_columns(call));
}

static sw_node *bind_agg(const sw_call *call)
{
    const sw_term *receiver = call->args[0];
    const bool by_bars = sw_term_calls(receiver, "group_by_bar");
    if (!by_bars && !sw_term_calls(receiver, "group_by") && sw_receiver(call))
        return SW_REFUSE(call->binder, call->term,
                         "agg must follow group_by; for the whole frame, use select");
    sw_call groups;
    if (call->binder->ctx->status != SW_OK || sw_call_match(call->binder, receiver, &groups) != SW_OK)
        return NULL;
    if (by_bars)
        return aggregate_bars(call, &groups);
    sw_column_terms keys = sw_rest_columns(&groups);
    if (keys.terms.count == 1 && keys.terms.items[0]->kind == SW_TERM_NONE)
        keys.terms.count = 0;
    return sw_group_and_aggregate(call, sw_receiver(&groups), keys, sw_rest_columns(call));
}

/* Keeps the rows whose first partition column has one of these values. */
static sw_node *choose_partitions(const sw_call *call, sw_node *input, sw_terms values)
{
    const sw_schema *partitions = input->kind == SW_NODE_SCAN ? input->scan.source->partition_schema : NULL;
    if (!partitions || !partitions->count)
        return SW_REFUSE(call->binder, sw_arg(call, "partitions"),
                         "values as `partitions` need a scan of a partitioned table; pass conditions, or []");
    const sw_field *field =
        sw_find_field(call->binder, call->term, input->schema, partitions->fields[0].name);
    return field ? sw_node_filter(call->heap, input, sw_bind_one_of(call->binder, field, values)) : NULL;
}

static sw_node *choose_rows(const sw_call *call)
{
    sw_node *node = sw_receiver(call);
    const sw_terms partitions = sw_arg_items(call, "partitions"), conditions = sw_arg_items(call, "where");
    if (node && sw_are_plain_values(partitions))
        node = choose_partitions(call, node, partitions);
    else
        for (int i = 0; i < partitions.count; i++)
            node = sw_filter_rows(call->binder, node, partitions.items[i]);
    for (int i = 0; i < conditions.count; i++)
        node = sw_filter_rows(call->binder, node, conditions.items[i]);
    return node;
}

static sw_node *bind_fn_select(const sw_call *call)
{
    sw_node *node = choose_rows(call);
    const sw_column_terms keys = {.terms = sw_arg_items(call, "group")};
    const sw_column_terms columns = {.terms = sw_arg_items(call, "operations")};
    if (keys.terms.count)
        node = sw_group_and_aggregate(call, node, keys, columns);
    else if (columns.terms.count)
        node = sw_select_columns(call, node, columns);
    int64_t limit = 0;
    if (!node || sw_get_int(call, "limit", -INT64_MAX, &limit) != SW_OK)
        return NULL;
    return limit ? sw_node_slice(call->heap, node, SW_MIN(limit, 0), limit < 0 ? -limit : limit) : node;
}

#define SALES "frame({\"k\": [\"a\", \"b\", \"a\"], \"n\": [1, 2, 3]})"

const sw_method sw_group_methods[] = {
    {.doc = {"group_by", "frame, *keys",
             "Groups rows for `agg`. Null is a key, and floats group by bit pattern. No keys make one group.",
             SALES ".group_by(\"k\").agg(col(\"n\").sum()).sort(\"k\")", "k,n\na,4\nb,2\n"}},
    {.doc = {"group_by_bar", "frame, time, every",
             "Groups rows for `agg` by a time column, truncated to `every`.",
             "frame({\"t\": [time(9, 0), time(9, 59)], \"n\": [1, 2]}).group_by_bar(\"t\", "
             "\"1h\").agg(col(\"n\").sum())",
             "t,n\n09:00:00,3\n"}},
    {{"agg", "groups, *exprs",
      "One row for each group, in no set order: its keys, then aggregates. Arithmetic over aggregates needs "
      "an alias.",
      SALES ".group_by(\"k\").agg(spread=col(\"n\").max() - col(\"n\").min()).sort(\"k\")",
      "k,spread\na,2\nb,0\n"},
     .frame = bind_agg},
    {{"fn_select", "frame, partitions=None, where=None, group=None, operations=None, limit=0",
      "Filters, groups and selects in one call, where strings are literals. `partitions` holds conditions, "
      "or "
      "values of the first partition column. A limit of 0 is all rows, and a negative one takes the tail.",
      SALES ".fn_select([], [col(\"k\") == \"a\"], [col(\"k\")], [col(\"n\").sum()], 0)", "k,n\na,4\n"},
     .frame = bind_fn_select},
    {.doc.name = NULL},
};
