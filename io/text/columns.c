#include "io/text/columns.h"

#include "core/text.h"

sw_text_columns *sw_text_columns_new(const sw_source *source, bool has_header)
{
    sw_heap *heap = source->heap;
    const sw_scan_options *options = &source->options;
    sw_text_columns *columns = SW_NEW(heap, sw_text_columns, 1);
    if (!columns)
        return NULL;
    *columns = (sw_text_columns){.heap = heap,
                                 .source = source,
                                 .has_header = has_header,
                                 .rules.options = options,
                                 .names = sw_schema_new(heap)};
    if (options->date_format)
        columns->rules.date_format = sw_time_format_check(options->date_format, true);
    if (columns->rules.date_format.unknown) {
        sw_fail(sw_heap_ctx(heap), SW_PLAN,
                "date_format cannot use \"%.2s\"; write it like \"%%d/%%m/%%Y %%H:%%M\"",
                sw_excerpt(sw_str_of(columns->rules.date_format.unknown)).text);
        return NULL;
    }
    return columns->names ? columns : NULL;
}

static sw_text_column *copy_array(const sw_text_columns *from, int capacity)
{
    sw_text_column *array = sw_alloc(from->heap, (size_t)capacity * sizeof *array);
    if (array && from->at)
        memcpy(array, from->at, (size_t)from->names->count * sizeof *array);
    return array;
}

sw_text_columns *sw_text_columns_copy(const sw_text_columns *from)
{
    sw_text_columns *copy = SW_NEW(from->heap, sw_text_columns, 1);
    if (!copy)
        return NULL;
    *copy = *from;
    copy->names = sw_schema_pick(from->heap, from->names, NULL, from->names->count);
    copy->at = copy_array(from, from->capacity);
    return copy->names && copy->at ? copy : NULL;
}

void sw_text_column_decide(const sw_text_rules *rules, sw_text_column *column)
{
    column->reading = sw_decide(rules, column->values, column->given);
    if (column->reading.type.kind == SW_LIST)
        column->item_reading = sw_decide(rules, column->items, column->given ? column->given->item : NULL);
}

void sw_text_columns_decide(sw_text_columns *columns)
{
    columns->rules.proven = 0;
    for (int i = 0; i < columns->names->count; i++)
        columns->rules.proven |= sw_evidence_proves(&columns->rules, columns->at[i].values);
    for (int i = 0; i < columns->names->count; i++)
        sw_text_column_decide(&columns->rules, &columns->at[i]);
}

static void give_type(sw_text_column *column, const sw_type *type)
{
    /* The scan casts such text. */
    static const sw_type text = {.kind = SW_STR};
    type = type->is_uuid ? &text : type;
    if (column->given == type)
        return;
    column->given = type;
    column->values = column->items = (sw_evidence){0};
    column->keeps_objects = true;
}

/* A type that was inferred earlier counts as evidence. */
static void add_guess(sw_text_column *column, const sw_type *type)
{
    sw_evidence values, items = {0};
    if (column->given)
        return;
    if (!sw_evidence_of_type(*type, &values) || (type->item && !sw_evidence_of_type(*type->item, &items))) {
        give_type(column, type);
        return;
    }
    column->values = sw_evidence_merge(column->values, values, NULL);
    column->items = sw_evidence_merge(column->items, items, NULL);
}

int sw_text_columns_add(sw_text_columns *columns, const char *name, int parent, const char *path)
{
    const int number = columns->names->count;
    if (number == SW_COLUMNS_MAX) {
        sw_fail(sw_heap_ctx(columns->heap), SW_DATA, "%s: there are more than %d columns, which is the limit",
                path, SW_COLUMNS_MAX);
        return -1;
    }
    if (number == columns->capacity) {
        columns->capacity = SW_MAX(16, 2 * number);
        sw_text_column *larger = copy_array(columns, columns->capacity);
        if (!larger)
            return -1;
        sw_free(columns->at);
        columns->at = larger;
    }
    if (sw_schema_add(columns->names, sw_copy_text(columns->heap, name, strlen(name)), SW_TYPE(SW_NULL)) !=
        SW_OK)
        return -1;
    sw_text_column *column = &columns->at[number];
    *column = (sw_text_column){.parent = parent};
    const sw_schema *given = columns->rules.options->given;
    const int field = given ? sw_schema_find(given, name) : -1;
    if (field >= 0)
        give_type(column, &given->fields[field].type);
    sw_text_column_decide(&columns->rules, column);
    return number;
}

static bool comes_from_path(const sw_source *source, const char *name)
{
    const char *file_column = source->options.file_column;
    return (source->partition_schema && sw_schema_find(source->partition_schema, name) >= 0) ||
           (file_column && strcmp(file_column, name) == 0);
}

/* The column that a field of schema= or of a wire form means, or -1. */
static int column_of_field(sw_text_columns *columns, const sw_schema *schema, int field)
{
    const char *name = schema->fields[field].name;
    int column = sw_schema_find(columns->names, name);
    if (column >= 0 || comes_from_path(columns->source, name))
        return column;
    column = sw_schema_find_alike(columns->names, name);
    if (column < 0 || sw_schema_find(schema, columns->names->fields[column].name) >= 0)
        return -1;
    if (columns->at[column].plan_name && strcmp(columns->at[column].plan_name, name) != 0)
        return -1;
    columns->at[column].plan_name = name;
    return column;
}

void sw_text_columns_match_given(sw_text_columns *columns)
{
    const sw_schema *given = columns->rules.options->given;
    for (int field = 0; given && field < given->count; field++) {
        const int column = column_of_field(columns, given, field);
        if (column < 0)
            continue;
        give_type(&columns->at[column], &given->fields[field].type);
        sw_text_column_decide(&columns->rules, &columns->at[column]);
    }
}

/* A column that the schema has and the files lack is null, unless their headers show that it is a mistake. */
static sw_status apply_schema(sw_text_columns *columns, const sw_schema *schema,
                              void (*apply)(sw_text_column *, const sw_type *))
{
    const bool may_add = !columns->has_header || !columns->names->count;
    for (int field = 0; schema && field < schema->count; field++) {
        const char *name = schema->fields[field].name;
        int column = column_of_field(columns, schema, field);
        if (column < 0 && may_add && !comes_from_path(columns->source, name))
            SW_NEED(columns->source->ctx,
                    (column = sw_text_columns_add(columns, name, -1, "the schema")) >= 0);
        if (column >= 0)
            apply(&columns->at[column], &schema->fields[field].type);
    }
    return SW_OK;
}

static sw_status take_plan_spellings(sw_text_columns *columns)
{
    const sw_scan_options *options = columns->rules.options;
    sw_schema *taken = sw_schema_new(columns->heap);
    SW_NEED(sw_heap_ctx(columns->heap), taken);
    for (int i = 0; i < options->name_count; i++)
        if (sw_schema_find(taken, options->names_in_plan[i]) < 0)
            SW_TRY(sw_schema_add(taken, options->names_in_plan[i], SW_TYPE(SW_NULL)));
    for (int field = 0; field < taken->count; field++)
        column_of_field(columns, taken, field);
    return SW_OK;
}

static bool is_hidden(const sw_text_columns *columns, const sw_text_column *column)
{
    if (column->parent >= 0)
        return columns->at[column->parent].keeps_objects;
    return column->children && !column->keeps_objects && column->reading.type.kind == SW_NULL;
}

static sw_status settle_type(sw_heap *heap, sw_text_column *column, bool no_nulls)
{
    sw_reading *reading = &column->reading;
    if (no_nulls && reading->type.kind == SW_NULL && !column->given)
        reading->type = SW_TYPE(SW_STR);
    if (reading->type.kind != SW_LIST || column->given)
        return SW_OK;
    if (no_nulls && column->item_reading.type.kind == SW_NULL)
        column->item_reading.type = SW_TYPE(SW_STR);
    sw_type *item = SW_NEW(heap, sw_type, 1);
    SW_NEED(sw_heap_ctx(heap), item);
    *item = column->item_reading.type;
    reading->type.item = item;
    return SW_OK;
}

sw_status sw_text_columns_publish(sw_text_columns *columns, bool no_nulls, sw_schema **schema)
{
    sw_ctx *ctx = sw_heap_ctx(columns->heap);
    SW_TRY(apply_schema(columns, columns->rules.options->given, give_type));
    SW_TRY(apply_schema(columns, columns->rules.options->guessed, add_guess));
    SW_TRY(take_plan_spellings(columns));
    sw_text_columns_decide(columns);
    sw_schema *made = sw_schema_new(columns->heap);
    SW_NEED(ctx, made);
    SW_NEED(ctx, columns->published = SW_NEW(columns->heap, int, columns->names->count));
    for (int i = 0; i < columns->names->count; i++) {
        sw_text_column *column = &columns->at[i];
        if ((column->is_hidden = is_hidden(columns, column)))
            continue;
        SW_TRY(settle_type(columns->heap, column, no_nulls));
        columns->published[made->count] = i;
        SW_TRY(sw_schema_add(made, column->plan_name ? column->plan_name : columns->names->fields[i].name,
                             column->reading.type));
    }
    *schema = made;
    return SW_OK;
}

const char *sw_text_column_why_text(sw_heap *heap, const sw_text_column *column, const char *name)
{
    const sw_excerpt_text shown = sw_excerpt(sw_str_of(name));
    if (column->reading.doubt == SW_QUOTED_COMMAS)
        return sw_format(heap,
                         "column \"%s\" is read as text; if it holds numbers, say with decimal_comma=True or "
                         "False what its commas mean",
                         shown.text);
    if (!column->stray.place || column->given)
        return NULL;
    return sw_format(
        heap,
        "%s: column \"%s\" is read as text because it holds \"%s\"; schema= or null_values= says "
        "otherwise",
        column->stray.place, shown.text, column->stray.text);
}

sw_status sw_text_column_check(sw_ctx *ctx, const sw_text_column *column, const char *name)
{
    const char *doubt = NULL;
    switch ((column->reading.type.kind == SW_LIST ? column->item_reading : column->reading).doubt) {
    case SW_DOUBTFUL_ORDER:
        doubt = "which may have the day or the month first; say which with date_format=\"%d/%m/%Y\" or "
                "\"%m/%d/%Y\"";
        break;
    case SW_DOUBTFUL_YEAR:
        doubt = "whose year has two digits; say how to read it, as in date_format=\"%m/%d/%y\"";
        break;
    case SW_DOUBTFUL_MARK:
        doubt = "whose mark may set off thousands or a fraction; say which with decimal_comma=True or False";
        break;
    default: break;
    }
    if (!doubt) {
        const char *reason = sw_text_column_why_text(ctx->run, column, name);
        if (reason)
            sw_note(ctx, "%s", reason);
        return ctx->status;
    }
    const sw_excerpt_text shown = sw_excerpt(sw_str_of(name));
    return sw_fail(ctx, SW_DATA,
                   "%s: column \"%s\" holds \"%s\", %s, or keep the text with schema={\"%s\": \"str\"}",
                   column->doubtful.place, shown.text, column->doubtful.text, doubt, shown.text);
}
