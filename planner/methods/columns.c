/* Methods that choose, compute and name columns. */
#include "planner/methods/methods.h"

static bool are_all_aggregates(sw_column_terms columns)
{
    int traits = 0;
    for (int i = 0; i < columns.terms.count; i++) {
        const sw_term *term = columns.terms.items[i];
        traits |= term->kind == SW_TERM_STR && columns.strings_are_names ? SW_HAS_ROWS : term->traits;
    }
    return traits == SW_HAS_AGGREGATE;
}

sw_node *sw_select_columns(const sw_call *call, sw_node *input, sw_column_terms columns)
{
    if (!input)
        return NULL;
    if (!columns.terms.count)
        return SW_REFUSE(call->binder, call->term, "%s needs at least one column", call->name);
    if (are_all_aggregates(columns))
        return sw_group_and_aggregate(call, input, (sw_column_terms){0}, columns);
    sw_scope scope = sw_scope_start(call->binder, SW_SCOPE_ROWS, input);
    sw_named_exprs bound;
    if (sw_bind_columns(&scope, columns, &bound) != SW_OK)
        return NULL;
    return sw_node_project(call->heap, sw_scope_finish(&scope), bound);
}

static sw_node *bind_select(const sw_call *call)
{
    return sw_select_columns(call, sw_receiver(call), sw_rest_columns(call));
}

static const sw_expr *made_by_projection(sw_heap *heap, const void *arg, const sw_expr *column)
{
    (void)heap;
    const sw_node *project = arg;
    const sw_expr *made = project->project.exprs[sw_schema_find(project->schema, column->column)];
    return made ? made : column;
}

/* The expression over what the projection reads; NULL if it had better stay above it. Taking in the
 * projection's own expressions hides them from filters, which is worth it only where schemas are large. */
static const sw_expr *moved_into(sw_heap *heap, const sw_node *project, const sw_expr *expr)
{
    enum { WIDE = 64 };
    sw_expr_summary reads = {0};
    bool can = sw_expr_summarize(heap, expr, &reads) == SW_OK, reads_made = false;
    for (int i = 0; can && i < reads.columns.count; i++) {
        const sw_expr *column = reads.columns.items[i], *made = made_by_projection(heap, project, column);
        reads_made |= made != column;
        can = made == column || (project->schema->count >= WIDE && made->kind == SW_EXPR_CALL);
    }
    sw_free((void *)reads.columns.items);
    if (!can || !reads_made)
        return can ? expr : NULL;
    const sw_expr *moved = sw_expr_replace(heap, expr, made_by_projection, project);
    if (sw_expr_summarize(heap, moved, &reads) != SW_OK)
        return NULL;
    sw_free((void *)reads.columns.items);
    return reads.call_count <= SW_PLAN_DEPTH_MAX ? moved : NULL;
}

/* Words the columns for the projection below, if it can compute them all. A long chain of with_columns
 * then takes one schema, not one for each link. */
static bool move_into_projection(const sw_call *call, const sw_node *input, sw_named_exprs *columns)
{
    if (input->kind != SW_NODE_PROJECT || input->frozen || call->binder->ctx->settings.no_optimizer)
        return false;
    sw_named_expr *moved = SW_NEW(call->heap, sw_named_expr, columns->count);
    for (int i = 0; i < columns->count; i++) {
        if (!moved || !(moved[i].expr = moved_into(call->heap, input, columns->items[i].expr)))
            return false;
        moved[i].name = columns->items[i].name;
    }
    columns->items = moved;
    return true;
}

/* Every column under its own name, with room for `extra` more. */
static sw_named_expr *pass_all(sw_heap *heap, const sw_node *input, int extra)
{
    sw_named_expr *columns =
        input ? sw_alloc(heap, (size_t)(input->schema->count + extra) * sizeof *columns) : NULL;
    for (int i = 0; columns && i < input->schema->count; i++)
        columns[i] = (sw_named_expr){input->schema->fields[i].name, NULL};
    return columns;
}

/* Takes over what pass_all gave, in which nothing is computed. */
static sw_node *rearranged(sw_heap *heap, sw_node *input, sw_named_expr *columns, int count)
{
    sw_node *node = sw_node_project(heap, input, (sw_named_exprs){columns, count});
    sw_free(columns);
    return sw_project_absorb_input(heap, node);
}

static sw_node *bind_with_columns(const sw_call *call)
{
    sw_node *input = sw_receiver(call);
    if (!input)
        return NULL;
    sw_scope scope = sw_scope_start(call->binder, SW_SCOPE_ROWS, input);
    sw_named_exprs columns;
    if (sw_bind_columns(&scope, sw_rest_columns(call), &columns) != SW_OK)
        return NULL;
    sw_node *node = sw_scope_finish(&scope);
    if (node == input && move_into_projection(call, input, &columns))
        return sw_project_set_columns(call->heap, input, columns) == SW_OK ? input : NULL;
    if (node == input)
        return sw_node_with_columns(call->heap, node, columns);
    /* The hidden columns of the windows must not pass. */
    sw_named_expr *all = pass_all(call->heap, input, columns.count);
    int count = input->schema->count;
    for (int i = 0; all && i < columns.count; i++) {
        const int replaced = sw_schema_find(input->schema, columns.items[i].name);
        all[replaced < 0 ? count++ : replaced] = columns.items[i];
    }
    return all ? sw_node_project(call->heap, node, (sw_named_exprs){all, count}) : NULL;
}

/* The named columns, if `keep_named`, and then the others. */
static sw_node *arrange(const sw_call *call, bool keep_named)
{
    sw_node *input = sw_receiver(call);
    sw_names named;
    if (!input || sw_get_columns(call, "cols", input->schema, &named) != SW_OK)
        return NULL;
    const sw_schema *schema = input->schema;
    sw_named_expr *columns = pass_all(call->heap, input, 0);
    bool *is_named = SW_NEW(call->heap, bool, schema->count);
    if (!columns || !is_named)
        return NULL;
    int count = 0;
    for (int i = 0; i < named.count; i++) {
        is_named[sw_schema_find(schema, named.items[i])] = true;
        if (keep_named)
            columns[count++].name = named.items[i];
    }
    for (int i = 0; i < schema->count; i++)
        if (!is_named[i])
            columns[count++].name = schema->fields[i].name;
    if (!count && named.count)
        return SW_REFUSE(call->binder, call->term, "drop would leave no columns");
    return rearranged(call->heap, input, columns, count);
}

static sw_node *bind_drop(const sw_call *call)
{
    return arrange(call, false);
}

static sw_node *bind_xreorder(const sw_call *call)
{
    return arrange(call, true);
}

static bool set_name(const sw_call *call, const sw_field *field, const sw_term *name, sw_named_expr *column)
{
    *column = (sw_named_expr){sw_text_of(call->binder, name, "a new name"), sw_expr_field(call->heap, field)};
    return column->name && column->expr;
}

static sw_node *bind_rename(const sw_call *call)
{
    sw_node *input = sw_receiver(call);
    sw_named_expr *columns = pass_all(call->heap, input, 0);
    sw_terms pairs;
    if (!columns || sw_get_dict(call, "mapping", &pairs) != SW_OK)
        return NULL;
    for (int i = 0; i < pairs.count; i += 2) {
        const sw_field *field = sw_field_of(call->binder, pairs.items[i], input->schema);
        if (field && columns[field - input->schema->fields].expr)
            return SW_REFUSE(call->binder, pairs.items[i], "\"%s\" is renamed twice", SW_SHOWN(field->name));
        if (!field || !set_name(call, field, pairs.items[i + 1], &columns[field - input->schema->fields]))
            return NULL;
    }
    return rearranged(call->heap, input, columns, input->schema->count);
}

static sw_node *bind_xrename(const sw_call *call)
{
    sw_node *input = sw_receiver(call);
    sw_named_expr *columns = pass_all(call->heap, input, 0);
    const sw_terms names = sw_arg_items(call, "names");
    if (!columns)
        return NULL;
    if (names.count > input->schema->count)
        return SW_REFUSE(call->binder, sw_arg(call, "names"), "xrename has %d names for %d columns",
                         names.count, input->schema->count);
    for (int i = 0; i < names.count; i++)
        if (!set_name(call, &input->schema->fields[i], names.items[i], &columns[i]))
            return NULL;
    return rearranged(call->heap, input, columns, input->schema->count);
}

sw_node *sw_cast_columns(sw_heap *heap, sw_node *input, const sw_schema *types)
{
    sw_buffer casts = {.heap = heap};
    for (int i = 0; input && i < types->count; i++) {
        const sw_field *field = sw_field_named(input->schema, types->fields[i].name);
        if (sw_type_equal(field->type, types->fields[i].type))
            continue;
        const sw_named_expr cast = {field->name,
                                    sw_expr_cast(heap, sw_expr_field(heap, field), types->fields[i].type)};
        if (sw_buffer_append(&casts, &cast, sizeof cast) != SW_OK)
            return NULL;
    }
    const sw_named_exprs columns = {(sw_named_expr *)casts.data, (int)(casts.size / sizeof(sw_named_expr))};
    return sw_node_with_columns(heap, input, columns);
}

#define AB "frame({\"a\": [1, 2], \"b\": [10, 20]})"

const sw_method sw_column_methods[] = {
    {{"select", "frame, *exprs",
      "Replaces the columns. A string is a name, and `name=expr` an alias. Aggregates alone give one row.",
      AB ".select([\"b\", (col(\"a\") * 2).alias(\"twice\")])", "b,twice\n10,2\n20,4\n"},
     .frame = bind_select},
    {{"with_columns", "frame, *exprs",
      "Adds columns, or replaces them by name. Each sees only the input's columns.",
      AB ".with_columns(total=col(\"a\") + col(\"b\"))", "a,b,total\n1,10,11\n2,20,22\n"},
     .frame = bind_with_columns},
    {{"drop", "frame, cols", "Removes columns.", AB ".drop(\"a\")", "b\n10\n20\n"}, .frame = bind_drop},
    {{"rename", "frame, mapping", "Renames columns, from old name to new.", AB ".rename({\"b\": \"c\"})",
      "a,c\n1,10\n2,20\n"},
     .frame = bind_rename},
    {{"xrename", "frame, names", "Renames the first columns, by position.", AB ".xrename([\"x\", \"y\"])",
      "x,y\n1,10\n2,20\n"},
     .frame = bind_xrename},
    {{"xreorder", "frame, cols", "Moves columns to the front.", AB ".xreorder([\"b\"])", "b,a\n10,1\n20,2\n"},
     .frame = bind_xreorder},
    {.doc.name = NULL},
};
