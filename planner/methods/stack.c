/* Methods that put frames under or beside each other. */
#include "planner/methods/methods.h"

/* A column that never had a value has no type of its own, and takes that of the others. */
static bool is_untyped(sw_type type)
{
    return type.kind == SW_NULL || (type.kind == SW_LIST && type.item->kind == SW_NULL);
}

static sw_status match_columns(const sw_call *call, const sw_term *term, const sw_schema *other,
                               sw_schema *all)
{
    for (int i = 0; i < SW_MIN(all->count, other->count); i++) {
        sw_field *field = &all->fields[i];
        const sw_type ours = field->type, theirs = other->fields[i].type;
        if (strcmp(field->name, other->fields[i].name) != 0)
            return SW_MISTAKE(
                call->binder, term,
                "%s needs the same columns in the same order, but column %d is \"%s\" in the first frame "
                "and \"%s\" in this one; use select",
                call->name, i + 1, SW_SHOWN(field->name), SW_SHOWN(other->fields[i].name));
        const bool adapts =
            (is_untyped(ours) || is_untyped(theirs)) && sw_type_widen(ours, theirs, &field->type);
        if (!adapts && !sw_type_equal(ours, theirs))
            return SW_MISTAKE(
                call->binder, term,
                "%s needs the same types, but \"%s\" is %s in the first frame and %s in this one; use cast",
                call->name, SW_SHOWN(field->name), sw_type_name(ours).text, sw_type_name(theirs).text);
    }
    if (all->count != other->count)
        return SW_MISTAKE(call->binder, term,
                          "%s needs the same columns, but the first frame has %d and this one %d; use select",
                          call->name, all->count, other->count);
    return SW_OK;
}

/* `terms` has the place of each input. */
static sw_node *stack(const sw_call *call, sw_node **inputs, sw_terms terms)
{
    sw_heap *scratch = sw_heap_new(call->heap);
    sw_schema *all = inputs[0] ? sw_schema_copy(scratch, inputs[0]->schema) : NULL;
    if (!all)
        return NULL;
    for (int i = 1; i < terms.count; i++)
        if (!inputs[i] || match_columns(call, terms.items[i], inputs[i]->schema, all) != SW_OK)
            return NULL;
    for (int i = 0; i < terms.count; i++)
        inputs[i] = sw_cast_columns(call->heap, inputs[i], all);
    sw_heap_free(scratch);
    return terms.count == 1 ? inputs[0] : sw_node_concat(call->heap, inputs, terms.count);
}

static sw_node *stack_frames(const sw_call *call, sw_terms terms)
{
    if (terms.count < 1)
        return SW_REFUSE(call->binder, call->term, "concat needs at least one frame");
    sw_node **inputs = SW_NEW(call->heap, sw_node *, terms.count);
    for (int i = 0; inputs && i < terms.count; i++)
        inputs[i] = sw_frame_of(call->binder, terms.items[i]);
    return inputs ? stack(call, inputs, terms) : NULL;
}

sw_node *sw_bind_concat(const sw_call *call)
{
    return stack_frames(call, sw_arg_items(call, "frames"));
}

static sw_node *bind_vstack(const sw_call *call)
{
    return stack_frames(call, (sw_terms){call->args, 2});
}

static sw_node *one_row(const sw_call *call, const sw_schema *like, const sw_term *row)
{
    if (row->count != like->count)
        return SW_REFUSE(call->binder, row, "%s has a row of %d values for %d columns", call->name,
                         row->count, like->count);
    sw_schema *schema = sw_schema_copy(call->heap, like);
    sw_terms *columns = SW_NEW(call->heap, sw_terms, like->count);
    for (int i = 0; columns && i < like->count; i++)
        columns[i] = (sw_terms){&row->items[i], 1};
    return schema && columns ? sw_constant_frame(call->binder, schema, columns) : NULL;
}

static sw_node *bind_upsert(const sw_call *call)
{
    const sw_term *rows = sw_arg(call, "rows");
    sw_node *inputs[2] = {sw_receiver(call)};
    if (!inputs[0])
        return NULL;
    inputs[1] =
        sw_term_is_sequence(rows) ? one_row(call, inputs[0]->schema, rows) : sw_frame_of(call->binder, rows);
    return stack(call, inputs, (sw_terms){call->args, 2});
}

static sw_node *bind_upsertn(const sw_call *call)
{
    sw_node *all = bind_upsert(call);
    int64_t n = 0;
    return all && sw_get_int(call, "n", 0, &n) == SW_OK ? sw_node_slice(call->heap, all, -n, n) : NULL;
}

static sw_node *bind_insert(const sw_call *call)
{
    sw_node *all = bind_upsert(call);
    sw_names keys;
    if (!all || sw_get_columns(call, "keys", all->schema, &keys) != SW_OK)
        return NULL;
    if (!keys.count)
        return SW_REFUSE(call->binder, sw_arg(call, "keys"), "insert needs a key; to append, use upsert");
    return sw_unique_rows(call, all, keys, true);
}

static sw_status add_beside(const sw_call *call, const sw_node *input, sw_schema *schema)
{
    SW_NEED(call->binder->ctx, input && schema);
    for (int i = 0; i < input->schema->count; i++) {
        const sw_field *field = &input->schema->fields[i];
        if (sw_schema_find(schema, field->name) >= 0)
            return SW_MISTAKE(call->binder, call->term,
                              "hstack needs distinct names, but both frames have \"%s\"; rename one",
                              SW_SHOWN(field->name));
        SW_TRY(sw_add_output(schema, field->name, field->type));
    }
    return sw_need_order(call->binder, call->term, input);
}

sw_node *sw_beside(const sw_call *call, sw_node *left, sw_node *right)
{
    sw_schema *schema = sw_schema_new(call->heap);
    if (add_beside(call, left, schema) != SW_OK || add_beside(call, right, schema) != SW_OK)
        return NULL;
    sw_node *node = sw_node_new(call->heap, SW_NODE_ZIP, schema, (sw_node *[]){left, right}, 2);
    if (node) {
        node->order.unspecified &= right->order.unspecified;
        node->order.from_sort |= right->order.from_sort;
    }
    return node;
}

static sw_node *bind_hstack(const sw_call *call)
{
    sw_node *left = sw_receiver(call);
    return sw_beside(call, left, sw_frame_of(call->binder, sw_arg(call, "other")));
}

#define KN "frame({\"k\": [1, 2], \"n\": [5, 6]})"
#define MORE "frame({\"k\": [1], \"n\": [7]})"

const sw_method sw_stack_methods[] = {
    {{"vstack", "frame, other", "Puts another frame, with the same names, types and order of columns, below.",
      KN ".vstack(" MORE ")", "k,n\n1,5\n2,6\n1,7\n"},
     .frame = bind_vstack},
    {{"extend", "frame, other", "The same as `vstack`.", KN ".extend(" MORE ")", "k,n\n1,5\n2,6\n1,7\n"},
     .frame = bind_vstack},
    {{"hstack", "frame, other", "Puts another frame, of equal height and with other names, beside.",
      KN ".hstack(frame({\"s\": [\"a\", \"b\"]}))", "k,n,s\n1,5,a\n2,6,b\n"},
     .frame = bind_hstack},
    {{"upsert", "frame, rows", "Appends a frame, or one row given as a list.", KN ".upsert([3, 7])",
      "k,n\n1,5\n2,6\n3,7\n"},
     .frame = bind_upsert},
    {{"upsertn", "frame, rows, n", "Appends, and keeps the last `n` rows.", KN ".upsertn([3, 7], 2)",
      "k,n\n2,6\n3,7\n"},
     .frame = bind_upsertn},
    {{"insert", "frame, rows, keys", "Appends, and keeps the last row of each key.",
      KN ".insert(" MORE ", [\"k\"])", "k,n\n2,6\n1,7\n"},
     .frame = bind_insert},
    {.doc.name = NULL},
};
