/* Frames that tell about another frame. */
#include "planner/methods/methods.h"
#include "planner/run/run.h"

/* `cell` gives the text of each row in each column. */
static sw_node *frame_of_text(sw_heap *heap, sw_names columns, const void *from, int rows,
                              const char *(*cell)(sw_heap *heap, const void *from, int row, int column))
{
    sw_schema *schema = sw_schema_new(heap);
    for (int i = 0; i < columns.count; i++)
        if (!schema || sw_schema_add(schema, columns.items[i], SW_TYPE(SW_STR)) != SW_OK)
            return NULL;
    sw_table *table = sw_table_new(heap, schema);
    sw_value *values = SW_NEW(heap, sw_value, columns.count);
    for (int row = 0; table && values && row < rows; row++) {
        for (int i = 0; i < columns.count; i++) {
            const char *text = cell(heap, from, row, i);
            if (!text)
                return NULL;
            values[i].s = sw_str_of(text);
        }
        if (sw_table_append_values(table, values) != SW_OK)
            return NULL;
    }
    return values ? sw_node_values(heap, schema, table) : NULL;
}

static const char *name_cell(sw_heap *heap, const void *from, int row, int column)
{
    (void)heap, (void)column;
    return ((const char *const *)from)[row];
}

sw_node *sw_text_frame(sw_heap *heap, const char *name, sw_names values)
{
    return frame_of_text(heap, (sw_names){&name, 1}, values.items, values.count, name_cell);
}

static const char *field_cell(sw_heap *heap, const void *from, int row, int column)
{
    const sw_field *field = (const sw_field *)from + row;
    return column ? sw_format(heap, "%s", sw_type_name(field->type).text) : field->name;
}

static sw_node *list_fields(const sw_call *call, int columns)
{
    static const char *const NAMES[] = {"name", "type"};
    const sw_node *input = sw_receiver(call);
    return input ? frame_of_text(call->heap, (sw_names){NAMES, columns}, input->schema->fields,
                                 input->schema->count, field_cell)
                 : NULL;
}

static sw_node *bind_cols(const sw_call *call)
{
    return list_fields(call, 1);
}

static sw_node *bind_schema(const sw_call *call)
{
    return list_fields(call, 2);
}

static const char *key_cell(sw_heap *heap, const void *from, int row, int column)
{
    (void)heap;
    const sw_order_key *key = (const sw_order_key *)from + row;
    return !column ? key->name : key->descending ? "descending" : "ascending";
}

static sw_node *bind_flag(const sw_call *call)
{
    static const char *const NAMES[] = {"name", "order"};
    const sw_node *input = sw_receiver(call);
    if (!input)
        return NULL;
    const sw_order_keys keys = input->order.sorted_by;
    return frame_of_text(call->heap, (sw_names){NAMES, 2}, keys.items, keys.count, key_cell);
}

typedef struct {
    const char *label, *function; /* Nulls have none: they are the rows less the count. */
    bool needs_numbers;
    double quantile; /* 0 for none. */
} statistic;

static const statistic STATISTICS[] = {
    {"count", "count", false, 0},   {"nulls", NULL, false, 0},       {"mean", "mean", true, 0},
    {"std", "std", true, 0},        {"min", "min", false, 0},        {"25%", "quantile", true, 0.25},
    {"50%", "quantile", true, 0.5}, {"75%", "quantile", true, 0.75}, {"max", "max", false, 0},
};

enum { ROWS = SW_COUNT(STATISTICS), DESCRIBED_AT_ONCE = 64 };

static sw_type shown_type(const sw_field *field)
{
    return sw_is_number(field->type) ? SW_FLOAT64 : SW_TYPE(SW_STR);
}

static const sw_expr *compute(sw_binder *binder, const statistic *row, const sw_field *field)
{
    sw_heap *heap = binder->heap;
    const sw_expr *column = sw_expr_field(heap, field);

    if (row->quantile > 0)
        return SW_APPLY(binder, row->function, column,
                        sw_expr_literal(heap, SW_FLOAT64, (sw_value){.f = row->quantile}));
    return SW_APPLY(binder, row->function, column);
}

/* Adds the aggregate behind one cell to `calls`, and gives the cell. */
static const sw_expr *describe_cell(sw_binder *binder, const statistic *row, const sw_field *field,
                                    sw_buffer *calls)
{
    sw_heap *heap = binder->heap;
    const sw_type shown = shown_type(field);
    const bool is_bound = !row->needs_numbers && row->label[0] == 'm';
    const bool has_no_text = field->type.kind == SW_LIST || field->type.kind == SW_BINARY;
    if ((row->needs_numbers && !sw_is_number(field->type)) || (is_bound && has_no_text))
        return sw_expr_literal(heap, shown, (sw_value){.is_null = true, .s = SW_EMPTY_STR});
    if (!row->function) {
        const sw_expr *count = sw_expr_column(heap, sw_format(heap, "count of %s", field->name), SW_INT64);
        return sw_expr_cast(heap, SW_CALL(heap, "sub", sw_expr_column(heap, "rows", SW_INT64), count), shown);
    }
    const sw_named_expr call = {sw_format(heap, "%s of %s", row->label, field->name),
                                compute(binder, row, field)};
    if (!call.name || !call.expr || sw_buffer_append(calls, &call, sizeof call) != SW_OK)
        return NULL;
    return sw_expr_cast(heap, sw_expr_column(heap, call.name, call.expr->type), shown);
}

/* One aggregation gives every figure, and each row of the result picks its own from it. */
static sw_node *describe(sw_binder *binder, sw_node *input)
{
    sw_heap *heap = binder->heap;
    const int width = input ? input->schema->count + 1 : 0;
    sw_named_expr *cells = input ? SW_NEW(heap, sw_named_expr, ROWS * width) : NULL;
    if (!cells)
        return NULL;
    sw_buffer calls = {.heap = heap};
    const sw_named_expr height = {"rows", sw_apply(binder, "len", (sw_exprs){0})};
    if (sw_buffer_append(&calls, &height, sizeof height) != SW_OK)
        return NULL;
    for (int row = 0; row < ROWS; row++) {
        sw_named_expr *cell = &cells[row * width];
        *cell++ = (sw_named_expr){"statistic", sw_expr_text(heap, STATISTICS[row].label)};
        for (const sw_field *field = input->schema->fields; field < input->schema->fields + width - 1;
             field++)
            *cell++ = (sw_named_expr){field->name, describe_cell(binder, &STATISTICS[row], field, &calls)};
    }
    const sw_named_exprs all = {(sw_named_expr *)calls.data, (int)(calls.size / sizeof(sw_named_expr))};
    sw_node *figures = sw_node_aggregate(heap, input, (sw_named_exprs){0}, all), *rows[ROWS];
    for (int row = 0; row < ROWS; row++)
        rows[row] = sw_node_project(heap, figures, (sw_named_exprs){&cells[row * width], width});
    return sw_node_concat(heap, rows, ROWS);
}

/* Adds the figures of some columns to `figures`, whose first column has the labels. */
static sw_status describe_part(const sw_binder *outer, sw_node *input, int first, sw_table *figures)
{
    const int count = SW_MIN(input->schema->count - first, DESCRIBED_AT_ONCE);
    sw_heap *scratch = sw_heap_new(outer->heap);
    SW_NEED(outer->ctx, scratch);
    int columns[DESCRIBED_AT_ONCE];
    for (int i = 0; i < count; i++)
        columns[i] = first + i;
    sw_binder binder = sw_binder_start(scratch, outer->script, outer->params, outer->sources);
    sw_node *part = sw_node_pick(scratch, input, sw_schema_pick(scratch, input->schema, columns, count));
    /* Each column's quartiles take a pass over the rows, which had better be narrow. */
    sw_node *described = part ? describe(&binder, sw_store_now(scratch, part)) : NULL;
    sw_table *found = described ? (sw_table *)sw_collect_now(scratch, described) : NULL;
    SW_NEED(outer->ctx, found);
    const sw_batch *rows = sw_table_view(found, 0, ROWS);
    for (int i = first ? 1 : 0; i <= count; i++)
        SW_TRY(sw_column_append(&figures->columns[first + i], 0, &rows->columns[i], NULL, ROWS,
                                &figures->used_bytes));
    sw_heap_free(scratch);
    return SW_OK;
}

/* The plan for a wide frame would not fit in memory, so it is made and run now, a part at a time. */
static sw_node *describe_in_parts(sw_binder *binder, sw_node *input)
{
    sw_schema *schema = sw_schema_new(binder->heap);
    if (!schema || sw_add_output(schema, "statistic", SW_TYPE(SW_STR)) != SW_OK)
        return NULL;
    for (const sw_field *field = input->schema->fields; schema->count <= input->schema->count; field++)
        if (sw_add_output(schema, field->name, shown_type(field)) != SW_OK)
            return NULL;
    sw_node *stored = sw_store_now(binder->heap, input);
    sw_table *figures = stored ? sw_table_new(binder->heap, schema) : NULL;
    if (!figures || sw_table_reserve(figures, ROWS) != SW_OK)
        return NULL;
    for (int first = 0; first < input->schema->count; first += DESCRIBED_AT_ONCE)
        if (describe_part(binder, stored, first, figures) != SW_OK)
            return NULL;
    figures->rows = ROWS;
    return sw_node_values(binder->heap, schema, figures);
}

static sw_node *bind_describe(const sw_call *call)
{
    sw_node *input = sw_receiver(call);
    const bool is_wide = input && input->schema->count > 2 * DESCRIBED_AT_ONCE;
    return is_wide ? describe_in_parts(call->binder, input) : describe(call->binder, input);
}

#define AB "frame({\"a\": [2, 1], \"b\": [\"x\", None]})"

const sw_method sw_summary_methods[] = {
    {{"describe", "frame", "For each column: count, nulls, mean, std, min, quartiles and max.",
      "frame({\"n\": [1, 2, 3, None]}).describe()",
      "statistic,n\ncount,3.0\nnulls,1.0\nmean,2.0\nstd,1.0\nmin,1.0\n25%,1.5\n50%,2.0\n75%,2.5\nmax,3.0\n"},
     .frame = bind_describe},
    {{"cols", "frame", "The names of the columns. It reads no rows.", AB ".cols()", "name\na\nb\n"},
     .frame = bind_cols},
    {{"schema", "frame", "The names and types of the columns. It reads no rows.", AB ".schema()",
      "name,type\na,int\nb,str\n"},
     .frame = bind_schema},
    {{"flag", "frame", "The columns that the rows are known to be sorted by. It reads no rows.",
      AB ".xdesc(\"a\").flag()", "name,order\na,descending\n"},
     .frame = bind_flag},
    {.doc.name = NULL},
};
