/* Methods that turn rows into columns, or columns and lists into rows. */
#include "planner/methods/methods.h"
#include "planner/run/run.h"

/* Its rows keep their order, so the flag holds up to the first column that changes. */
static void keep_flag_on(sw_node *node, const sw_schema *before)
{
    sw_order_keys *known = &node->order.sorted_by;
    for (int i = 0; i < known->count; i++)
        if (!sw_type_equal(sw_field_named(before, known->items[i].name)->type,
                           sw_field_named(node->schema, known->items[i].name)->type))
            known->count = i;
}

static sw_node *bind_explode(const sw_call *call)
{
    sw_node *input = sw_receiver(call);
    sw_names names;
    if (!input || sw_get_columns(call, "cols", input->schema, &names) != SW_OK)
        return NULL;
    if (!names.count)
        return SW_REFUSE(call->binder, call->term, "explode needs at least one column");
    sw_schema *schema = sw_schema_copy(call->heap, input->schema);
    for (int i = 0; schema && i < names.count; i++) {
        sw_field *field = &schema->fields[sw_schema_find(schema, names.items[i])];
        if (field->type.kind != SW_LIST)
            return SW_REFUSE(call->binder, sw_arg(call, "cols"),
                             "explode needs lists, but \"%s\" is %s; str_split makes one of a string",
                             SW_SHOWN(field->name), sw_type_name(field->type).text);
        field->type = *field->type.item;
    }
    sw_node *node = sw_node_new(call->heap, SW_NODE_EXPLODE, schema, &input, 1);
    if (node) {
        node->exploded = names;
        keep_flag_on(node, input->schema);
    }
    return node;
}

/* The columns that neither list has. */
static sw_status other_columns(sw_heap *heap, const sw_schema *schema, sw_names a, sw_names b,
                               sw_names *others)
{
    bool *is_named = SW_NEW(heap, bool, schema->count);
    const char **items = SW_NEW(heap, const char *, schema->count);
    *others = (sw_names){items, 0};
    SW_NEED(sw_heap_ctx(heap), is_named && items);
    for (int i = 0; i < a.count + b.count; i++)
        is_named[sw_schema_find(schema, i < a.count ? a.items[i] : b.items[i - a.count])] = true;
    for (int i = 0; i < schema->count; i++)
        if (!is_named[i])
            items[others->count++] = schema->fields[i].name;
    return SW_OK;
}

static sw_schema *schema_of_columns(sw_heap *heap, const sw_schema *from, sw_names names)
{
    sw_schema *schema = sw_schema_new(heap);
    for (int i = 0; schema && i < names.count; i++)
        if (sw_add_output(schema, names.items[i], sw_field_named(from, names.items[i])->type) != SW_OK)
            return NULL;
    return schema;
}

/* Casts columns to one type. If they share none, `or_text` makes them text; otherwise it is a mistake. */
static sw_node *unify(const sw_call *call, sw_node *input, sw_names names, bool or_text, sw_type *type)
{
    sw_schema *columns = input ? schema_of_columns(call->heap, input->schema, names) : NULL;
    *type = SW_TYPE(SW_NULL);
    for (int i = 0; columns && i < columns->count; i++) {
        const sw_type so_far = *type, next = columns->fields[i].type;
        if (sw_shared_type(so_far, next, type))
            continue;
        if (!or_text)
            return SW_REFUSE(
                call->binder, call->term,
                "%s needs values of one type, but \"%s\" is %s and those before are %s; use cast", call->name,
                SW_SHOWN(names.items[i]), sw_type_name(next).text, sw_type_name(so_far).text);
        *type = SW_TYPE(SW_STR);
    }
    for (int i = 0; columns && i < columns->count; i++)
        columns->fields[i].type = *type;
    return columns ? sw_cast_columns(call->heap, input, columns) : NULL;
}

/* One row for each of `on`, which have one type. `added` has the label's column and the value's. */
static sw_node *unpivot(sw_heap *heap, sw_node *input, sw_names index, sw_names on, const sw_field added[2])
{
    sw_schema *schema = input ? schema_of_columns(heap, input->schema, index) : NULL;
    sw_table *labels = sw_one_column_table(heap, added[0].type);
    for (int i = 0; i < 2; i++)
        if (!schema || !labels || sw_add_output(schema, added[i].name, added[i].type) != SW_OK)
            return NULL;
    for (int i = 0; i < on.count; i++) {
        const sw_value label =
            added[0].type.kind == SW_STR ? (sw_value){.s = sw_str_of(on.items[i])} : (sw_value){.i = i};
        if (sw_table_append_values(labels, &label) != SW_OK)
            return NULL;
    }
    sw_node *node = sw_node_new(heap, SW_NODE_UNPIVOT, schema, &input, 1);
    if (node) {
        node->unpivot.index = index;
        node->unpivot.on = on;
        node->unpivot.schema = schema;
        node->unpivot.labels = labels;
    }
    return node;
}

static sw_node *bind_unpivot(const sw_call *call)
{
    sw_node *input = sw_receiver(call);
    sw_names on, index, others;
    if (!input || sw_get_columns(call, "on", input->schema, &on) != SW_OK ||
        sw_get_columns(call, "index", input->schema, &index) != SW_OK ||
        other_columns(call->heap, input->schema, on, index, &others) != SW_OK)
        return NULL;
    if (on.count + index.count + others.count != input->schema->count)
        return SW_REFUSE(call->binder, call->term, "a column cannot be in both `on` and `index` of unpivot");
    on = on.count ? on : others;
    if (!on.count)
        return SW_REFUSE(call->binder, call->term,
                         "unpivot needs at least one column that is not in `index`");
    sw_field added[] = {{"variable", SW_TYPE(SW_STR)}, {"value", SW_TYPE(SW_NULL)}};
    sw_node *node = unpivot(call->heap, unify(call, input, on, false, &added[1].type), index, on, added);
    if (node)
        node->order = sw_discard_order(input->order, call->term);
    return node;
}

static const sw_order_key *ascending(sw_heap *heap, const sw_field *fields, int count)
{
    sw_order_key *keys = SW_NEW(heap, sw_order_key, count);
    for (int i = 0; keys && i < count; i++)
        keys[i].name = fields[i].name;
    return keys;
}

static sw_node *sort_by(sw_heap *heap, sw_node *input, const sw_field *fields, int count)
{
    const sw_order_key *keys = ascending(heap, fields, count);
    return !keys ? NULL : count ? sw_node_sort(heap, input, (sw_order_keys){keys, count}) : input;
}

/* The values of a column, in order. There may be one more than the limit. */
static const sw_table *distinct_labels(sw_heap *heap, sw_node *cells, const sw_field *label)
{
    sw_named_expr *key = SW_NEW(heap, sw_named_expr, 1);
    if (!key)
        return NULL;
    *key = (sw_named_expr){label->name, sw_expr_field(heap, label)};
    sw_node *groups = sw_node_aggregate(heap, cells, (sw_named_exprs){key, 1}, (sw_named_exprs){0});
    return sw_collect_now(heap,
                          sort_by(heap, sw_node_slice(heap, groups, 0, SW_PIVOT_COLUMNS_MAX + 1), label, 1));
}

/* `cells` has the index, then a label and a value. It is run now, since its labels name the columns. */
static sw_node *spread(const sw_call *call, sw_node *cells, const char *prefix)
{
    sw_heap *heap = call->heap;
    cells = sw_store_now(heap, cells);
    if (!cells)
        return NULL;
    const int index_count = cells->schema->count - 2;
    const sw_field *label = &cells->schema->fields[index_count], *value = label + 1;
    const sw_table *labels = distinct_labels(heap, cells, label);
    if (labels && labels->rows > SW_PIVOT_COLUMNS_MAX)
        return SW_REFUSE(call->binder, call->term,
                         "%s would make more than %d columns; filter the rows first", call->name,
                         SW_PIVOT_COLUMNS_MAX);
    sw_schema *schema = labels ? sw_schema_pick(heap, cells->schema, NULL, index_count) : NULL;
    for (size_t i = 0; schema && i < labels->rows; i++) {
        const sw_vector all = sw_column_view(&labels->columns[0]);
        const char *text = prefix ? sw_format(heap, "%s%zu", prefix, i)
                                  : sw_value_text(heap, label->type, sw_vector_get(&all, i));
        if (sw_add_output(schema, text, value->type) != SW_OK)
            return NULL;
    }
    sw_node *sorted = sort_by(heap, cells, cells->schema->fields, index_count);
    sw_node *node = sw_node_new(heap, SW_NODE_PIVOT, schema, &sorted, 1);
    if (node) {
        node->pivot.schema = schema;
        node->pivot.labels = labels;
        node->order.from_sort = false;
    }
    return node;
}

static const sw_expr *aggregate_cell(const sw_call *call, const sw_node *input, const sw_expr *value)
{
    const char *name = sw_get_text(call, "agg");
    const sw_function *function = name ? sw_function_named(name) : NULL;
    if (name && (!function || function->role != SW_AGGREGATE))
        return SW_REFUSE(call->binder, sw_arg(call, "agg"),
                         "`agg` of pivot names an aggregate, such as \"sum\" or \"first\", not \"%s\"",
                         SW_SHOWN(name));
    if (!function || (function->needs_order && sw_need_order(call->binder, call->term, input) != SW_OK))
        return NULL;
    return SW_APPLY(call->binder, name, value);
}

static sw_status get_pivot_columns(const sw_call *call, const sw_schema *schema, sw_names *index,
                                   const char *names[2])
{
    sw_names on, values, others;
    SW_TRY(sw_get_columns(call, "on", schema, &on));
    SW_TRY(sw_get_columns(call, "index", schema, index));
    SW_TRY(sw_get_columns(call, "values", schema, &values));
    if (on.count != 1 || values.count != 1)
        return SW_MISTAKE(call->binder, call->term,
                          "pivot takes one column as `on` and one as `values`; concat_str joins several");
    SW_TRY(other_columns(call->heap, schema, on, *index, &others));
    if (1 + index->count + others.count != schema->count)
        return SW_MISTAKE(call->binder, call->term, "a column cannot be in both `on` and `index` of pivot");
    names[0] = on.items[0];
    names[1] = values.items[0];
    return SW_OK;
}

static sw_node *bind_pivot(const sw_call *call)
{
    sw_heap *heap = call->heap;
    sw_node *input = sw_receiver(call);
    sw_names index;
    const char *on_and_values[2];
    if (!input || get_pivot_columns(call, input->schema, &index, on_and_values) != SW_OK)
        return NULL;
    const int count = index.count + 2;
    sw_named_expr *columns = SW_NEW(heap, sw_named_expr, count);
    if (!columns)
        return NULL;
    for (int i = 0; i < count; i++) {
        const char *name = i < index.count ? index.items[i] : on_and_values[i - index.count];
        columns[i] = (sw_named_expr){name, sw_expr_field(heap, sw_field_named(input->schema, name))};
    }
    sw_named_expr *value = &columns[count - 1];
    value->name = sw_hidden_name(call->binder, input->schema);
    if (!sw_has_arg(call, "agg"))
        return spread(call, sw_node_project(heap, input, (sw_named_exprs){columns, count}), NULL);
    value->expr = aggregate_cell(call, input, value->expr);
    return spread(
        call,
        sw_node_aggregate(heap, input, (sw_named_exprs){columns, count - 1}, (sw_named_exprs){value, 1}),
        NULL);
}

static sw_node *number_rows(sw_binder *binder, sw_node *input, const char **name)
{
    if (!input)
        return NULL;
    sw_scope scope = sw_scope_start(binder, SW_SCOPE_ROWS, input);
    const sw_position top = sw_scope_top(&scope);
    sw_bound number = {.expr = sw_apply(binder, "row_number", (sw_exprs){0})};
    if (!number.expr || sw_add_window(&top, &number) != SW_OK || !number.expr)
        return NULL;
    *name = number.expr->column;
    return sw_scope_finish(&scope);
}

static sw_node *without_first_column(sw_heap *heap, sw_node *input)
{
    sw_names all;
    if (sw_names_of(heap, input->schema, &all) != SW_OK)
        return NULL;
    return sw_node_pick(heap, input,
                        schema_of_columns(heap, input->schema, (sw_names){all.items + 1, all.count - 1}));
}

/* A pivot of the cells, on the number of their row and by that of their column. */
static sw_node *bind_transpose(const sw_call *call)
{
    sw_heap *heap = call->heap;
    sw_node *input = sw_receiver(call);
    const char **row = SW_NEW(heap, const char *, 1);
    bool with_header = false;
    sw_names on;
    if (!input || !row || sw_names_of(heap, input->schema, &on) != SW_OK ||
        sw_get_bool(call, "include_header", &with_header) != SW_OK ||
        sw_need_order(call->binder, call->term, input) != SW_OK)
        return NULL;
    sw_field added[] = {{sw_hidden_name(call->binder, input->schema), SW_INT64},
                        {sw_hidden_name(call->binder, input->schema), SW_TYPE(SW_NULL)}};
    sw_node *node =
        unify(call, sw_node_slice(heap, input, 0, SW_PIVOT_COLUMNS_MAX + 1), on, true, &added[1].type);
    node = unpivot(heap, number_rows(call->binder, node, row), (sw_names){row, 1}, on, added);
    node = spread(
        call, node ? sw_node_pick(heap, node, sw_schema_pick(heap, node->schema, (int[]){1, 0, 2}, 3)) : NULL,
        "column_");
    if (!node)
        return NULL;
    if (node->schema->count == 1)
        return SW_REFUSE(call->binder, call->term, "transpose needs at least one row, to make a column of");
    node = without_first_column(heap, node);
    return with_header ? sw_beside(call, sw_text_frame(heap, "column", on), node) : node;
}

const sw_method sw_reshape_methods[] = {
    {{"explode", "frame, cols", "One row for each item of a list. An empty or null list gives one null.",
      "frame({\"k\": [1, 2], \"v\": [[5, 6], []]}).explode(\"v\")", "k,v\n1,5\n1,6\n2,\n"},
     .frame = bind_explode},
    {{"unpivot", "frame, on=None, index=None",
      "One row for each cell in the columns `on`, in no set order: `index`, then `variable` and `value`.",
      "frame({\"k\": [1], \"x\": [2], \"y\": [3]}).unpivot([\"x\", \"y\"], [\"k\"]).sort(\"value\")",
      "k,variable,value\n1,x,2\n1,y,3\n"},
     .frame = bind_unpivot},
    {{"pivot", "frame, on, index, values, agg=None",
      "One row for each `index` and one column for each value of `on`, both ascending. Two values for one "
      "cell are an "
      "error unless `agg` names an aggregate. Even `explain` runs its input.",
      "frame({\"k\": [1, 1, 2], \"c\": [\"x\", \"y\", \"x\"], \"v\": [4, 5, 6]}).pivot(\"c\", \"k\", \"v\")",
      "k,x,y\n1,4,5\n2,6,\n"},
     .frame = bind_pivot},
    {{"transpose", "frame, include_header=False",
      "Turns rows into columns. Values that share no type become text. Even `explain` runs its input.",
      "frame({\"a\": [1, 2], \"b\": [3, 4]}).transpose(include_header=True)",
      "column,column_0,column_1\na,1,2\nb,3,4\n"},
     .frame = bind_transpose},
    {.doc.name = NULL},
};
