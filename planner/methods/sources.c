/* Where frames come from. */
#include "planner/bind/sources.h"

#include "planner/bind/predicates.h"
#include "planner/methods/methods.h"

static sw_status copy_sort_flag(sw_heap *heap, const sw_source *source, sw_node *node)
{
    sw_order_key *keys = SW_NEW(heap, sw_order_key, source->sorted_by_count);
    SW_NEED(source->ctx, keys);
    int count = 0;
    for (; count < source->sorted_by_count; count++) {
        const sw_sort_key key = source->sorted_by[count];
        const sw_field *stored = &source->file_schema->fields[key.column];
        const sw_field *given = sw_field_named(node->schema, stored->name);
        if (!given || !sw_type_equal(given->type, stored->type))
            break;
        keys[count] = (sw_order_key){given->name, key.descending};
    }
    node->order.sorted_by = (sw_order_keys){keys, count};
    return SW_OK;
}

/* The source's schema, in which each respelled name has an address of its own. */
static const sw_schema *note_headers(sw_binder *binder, const sw_source *source)
{
    sw_schema *schema = source->schema;
    for (int i = 0; source->header_names && i < source->file_schema->count; i++) {
        const char *name = source->file_schema->fields[i].name;
        const int column = sw_schema_find(schema, name);
        if (column < 0 || strcmp(name, source->header_names[i]) == 0)
            continue;
        if (schema == source->schema && !(schema = sw_schema_copy(binder->heap, schema)))
            return NULL;
        name = schema->fields[column].name = sw_copy_text(binder->heap, name, strlen(name));
        if (!name || sw_word_map_put(&binder->headers, (uintptr_t)name, source->header_names[i]) != SW_OK)
            return NULL;
    }
    return schema;
}

static sw_node *bind_scan(const sw_call *call)
{
    sw_source *source = sw_source_of(call->binder, call->term);
    if (!source || sw_source_describe(source) != SW_OK)
        return NULL;
    sw_node *node = sw_node_new(call->heap, SW_NODE_SCAN, note_headers(call->binder, source), NULL, 0);
    if (!node || copy_sort_flag(call->heap, source, node) != SW_OK)
        return NULL;
    node->scan.source = source;
    if (!sw_has_arg(call, "predicates"))
        return node;
    node->scan.predicate = sw_bind_predicates(call->binder, sw_arg(call, "predicates"), node->schema, false);
    return node->scan.predicate ? node : NULL;
}

static bool tells_its_type(const sw_term *term)
{
    return term->kind < SW_TERM_LIST &&
           (term->kind != SW_TERM_INT || term->integer == (int64_t)term->integer);
}

static sw_status infer_type(sw_binder *binder, sw_terms column, sw_field *field)
{
    unsigned kinds_seen = 0;
    for (int row = 0; row < column.count; row++) {
        const sw_term *term = column.items[row];
        const unsigned kind = tells_its_type(term) ? 1U << term->kind : 0;
        if (kinds_seen & kind)
            continue;
        kinds_seen |= kind;
        const sw_expr *value = sw_bind_constant(binder, term);
        SW_NEED(binder->ctx, value);
        const sw_type so_far = field->type;
        if (!sw_shared_type(so_far, value->type, &field->type))
            return SW_MISTAKE(binder, term, "column \"%s\" mixes %s and %s; give its values one type",
                              SW_SHOWN(field->name), sw_type_name(so_far).text,
                              sw_type_name(value->type).text);
    }
    return SW_OK;
}

static sw_status append_row(sw_binder *binder, const sw_schema *schema, const sw_terms *columns, int row,
                            sw_table *table)
{
    sw_value *values = SW_NEW(binder->heap, sw_value, schema->count);
    SW_NEED(binder->ctx, values);
    for (int i = 0; i < schema->count; i++) {
        const sw_term *term = columns[i].items[row];
        const sw_expr *value =
            sw_convert_literal(binder, sw_bind_constant(binder, term), schema->fields[i].type);
        if (!value)
            return sw_locate(binder, term);
        values[i] = value->value;
    }
    return sw_table_append_values(table, values);
}

/* A typed literal is several times larger than its value, so they are made in heaps that do not last. */
static sw_status fill_table(sw_binder *binder, const sw_schema *schema, const sw_terms *columns,
                            sw_table *table)
{
    const int rows = columns[0].count, rows_at_once = 1 + 4096 / schema->count;
    sw_status status = sw_table_reserve(table, (size_t)rows);
    for (int first = 0; status == SW_OK && first < rows; first += rows_at_once) {
        sw_heap *scratch = sw_heap_new(binder->heap);
        SW_NEED(binder->ctx, scratch);
        sw_binder brief = sw_binder_start(scratch, binder->script, binder->params, binder->sources);
        for (int row = first; status == SW_OK && row < SW_MIN(first + rows_at_once, rows); row++)
            status = append_row(&brief, schema, columns, row, table);
        binder->located = brief.located;
        binder->lacks_param = brief.lacks_param;
        sw_heap_free(scratch);
    }
    return status;
}

sw_node *sw_constant_frame(sw_binder *binder, sw_schema *schema, const sw_terms *columns)
{
    for (int i = 0; i < schema->count; i++)
        if (schema->fields[i].type.kind == SW_NULL &&
            infer_type(binder, columns[i], &schema->fields[i]) != SW_OK)
            return NULL;
    sw_table *table = sw_table_new(binder->heap, schema);
    if (!table || (schema->count && fill_table(binder, schema, columns, table) != SW_OK))
        return NULL;
    return sw_node_values(binder->heap, schema, table);
}

static sw_status name_columns(const sw_call *call, sw_terms pairs, sw_schema *schema, sw_terms *columns)
{
    for (int i = 0; i < pairs.count / 2; i++) {
        const sw_term *name = pairs.items[2 * i], *values = pairs.items[2 * i + 1];
        if (sw_add_output(schema, sw_text_of(call->binder, name, "the name of a column"), SW_TYPE(SW_NULL)) !=
            SW_OK)
            return sw_locate(call->binder, name);
        if (!sw_term_is_sequence(values))
            return SW_MISTAKE(call->binder, values, "a column of a frame is a list of values, like [1, 2]");
        columns[i] = (sw_terms){values->items, values->count};
        if (values->count != columns[0].count)
            return SW_MISTAKE(
                call->binder, values,
                "the columns of a frame must be equally long, but the first has %d values and this one %d",
                columns[0].count, values->count);
    }
    return SW_OK;
}

static sw_node *bind_frame(const sw_call *call)
{
    sw_terms pairs, types;
    if (sw_get_dict(call, "columns", &pairs) != SW_OK || sw_get_dict(call, "schema", &types) != SW_OK)
        return NULL;
    if (!pairs.count)
        return SW_REFUSE(call->binder, call->term, "frame needs at least one column, like {\"a\": [1, 2]}");
    sw_schema *schema = sw_schema_new(call->heap);
    sw_terms *columns = SW_NEW(call->heap, sw_terms, pairs.count / 2);
    if (!schema || !columns || name_columns(call, pairs, schema, columns) != SW_OK)
        return NULL;
    for (int i = 0; i < types.count; i += 2) {
        sw_field *field = (sw_field *)sw_field_of(call->binder, types.items[i], schema);
        if (!field || sw_type_of(call->binder, types.items[i + 1], &field->type) != SW_OK)
            return NULL;
    }
    return sw_constant_frame(call->binder, schema, columns);
}

#define ANY_SCAN "path, schema=None, predicates=None, file_column=None, missing_ok=False"
#define TEXT_SCAN ANY_SCAN ", encoding=None, date_format=None, rejects=None, max_rejects=None"
#define CSV_SCAN \
    TEXT_SCAN ", separator=None, header=True, skip_rows=None, null_values=None, decimal_comma=None"
#define OR_NO_ROWS ", schema={\"n\": \"int\"}, missing_ok=True)"

const sw_method sw_source_methods[] = {
    {{"scan", CSV_SCAN,
      "Reads a file, a directory, a glob, a list of those, or \"-\". The name gives the format. `predicates` "
      "is an OR of "
      "ANDs of (column, operator, value), with `== != < <= > >= in`.",
      "scan(\"late/*.csv\"" OR_NO_ROWS, "n\n"},
     .frame = bind_scan},
    {{"scan_csv", CSV_SCAN, "As `scan`, for CSV under any name.", "scan_csv(\"late.txt\"" OR_NO_ROWS, "n\n"},
     .frame = bind_scan},
    {{"scan_jsonl", TEXT_SCAN, "As `scan`, for JSON Lines under any name.",
      "scan_jsonl(\"late.log\"" OR_NO_ROWS, "n\n"},
     .frame = bind_scan},
    {{"scan_parquet", ANY_SCAN, "As `scan`, for Parquet under any name.", "scan_parquet(\"late\"" OR_NO_ROWS,
      "n\n"},
     .frame = bind_scan},
    {{"scan_native", ANY_SCAN, "As `scan`, for a native table under any name.",
      "scan_native(\"late\"" OR_NO_ROWS, "n\n"},
     .frame = bind_scan},
    {{"frame", "columns, schema=None", "A small frame of constants, from a list for each column.",
      "frame({\"a\": [1, 2], \"b\": [3, None]}, schema={\"b\": \"float\"})", "a,b\n1,3.0\n2,\n"},
     .frame = bind_frame},
    {{"concat", "frames", "Stacks frames in order. Their names, types and order of columns must match.",
      "concat([frame({\"a\": [1]}), frame({\"a\": [2]})])", "a\n1\n2\n"},
     .frame = sw_bind_concat},
    {.doc.name = NULL},
};
