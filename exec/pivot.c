/* Fills one output row at a time from cells that come sorted by their row. Memory: the labels and that row.
 */
#include "core/text.h"
#include "exec/key_table.h"
#include "exec/reshape.h"
#include "exec/serial.h"

typedef struct {
    sw_serial serial;
    sw_heap *heap;
    const sw_schema *schema;
    int index_count;
    sw_key_table *labels;
    uint32_t ids[SW_BATCH_ROWS];

    bool has_row;
    sw_value *row;
    bool *filled;
    sw_arena text; /* Behind the row. */
} pivoting;

static sw_status set_cell(pivoting *p, int column, const sw_vector *from, size_t row)
{
    sw_value value = sw_vector_get(from, row);
    if (from->storage == SW_STRS && !value.is_null) {
        char *copy = sw_arena_take(&p->text, value.s.size);
        SW_NEED(sw_heap_ctx(p->heap), copy);
        value.s.data = memcpy(copy, value.s.data, value.s.size);
    }
    p->row[column] = value;
    p->filled[column] = true;
    return SW_OK;
}

static sw_status finish_row(sw_serial *serial, sw_table *out)
{
    pivoting *p = (pivoting *)serial;
    if (p->has_row)
        SW_TRY(sw_table_append_values(out, p->row));
    p->has_row = false;
    sw_arena_clear(&p->text);
    memset(p->filled, 0, (size_t)p->schema->count);
    for (int i = 0; i < p->schema->count; i++)
        p->row[i] = (sw_value){.is_null = true, .s = SW_EMPTY_STR};
    return SW_OK;
}

static bool continues_row(const pivoting *p, const sw_batch *cells, size_t cell)
{
    for (int i = 0; p->has_row && i < p->index_count; i++)
        if (sw_value_compare(cells->columns[i].storage, p->row[i], sw_vector_get(&cells->columns[i], cell)) !=
            0)
            return false;
    return p->has_row;
}

static sw_status refuse_second_value(const pivoting *p, int column)
{
    const char *row = "";
    for (int i = 0; row && i < p->index_count; i++) {
        const sw_field *field = &p->schema->fields[i];
        const char *value = sw_value_text(p->heap, field->type, p->row[i]);
        row = value ? sw_format(p->heap, "%s%s %s is %s", row, i ? " and" : " where",
                                sw_excerpt(sw_str_of(field->name)).text, sw_excerpt(sw_str_of(value)).text)
                    : NULL;
    }
    SW_NEED(sw_heap_ctx(p->heap), row);
    return sw_fail(
        sw_heap_ctx(p->heap), SW_DATA,
        "pivot has two values for column \"%s\"%s; pass agg=\"sum\", \"first\" or another aggregate",
        sw_excerpt(sw_str_of(p->schema->fields[column].name)).text, row);
}

static sw_status place_cells(sw_serial *serial, const sw_batch *cells, sw_table *out, size_t *taken)
{
    pivoting *p = (pivoting *)serial;
    const size_t full = out->used_bytes + serial->step_bytes;
    *taken = SW_MIN(*taken, SW_BATCH_ROWS);
    const sw_vector *labels = &cells->columns[p->index_count], *values = labels + 1;
    sw_key_table_find(p->labels, &(sw_batch){labels, 1, *taken}, p->ids);
    for (size_t cell = 0; cell < *taken; cell++) {
        if (!continues_row(p, cells, cell)) {
            SW_TRY(finish_row(serial, out));
            for (int i = 0; i < p->index_count; i++)
                SW_TRY(set_cell(p, i, &cells->columns[i], cell));
            p->has_row = true;
        }
        SW_ASSERT(sw_heap_ctx(p->heap), p->ids[cell] != SW_NO_ROW);
        const int column = p->index_count + (int)p->ids[cell];
        SW_TRY(p->filled[column] ? refuse_second_value(p, column) : set_cell(p, column, values, cell));
        if (out->used_bytes > full)
            *taken = cell + 1;
    }
    return SW_OK;
}

static sw_status number_labels(pivoting *p, const sw_schema *input, const sw_table *labels)
{
    const sw_schema *key = sw_schema_pick(p->heap, input, &p->index_count, 1);
    p->labels = key ? sw_key_table_new(p->heap, key) : NULL;
    SW_NEED(sw_heap_ctx(p->heap), p->labels);
    SW_TRY(sw_key_table_reset(p->labels, labels->rows));
    const sw_vector all = sw_column_view(&labels->columns[0]);
    for (size_t first = 0; first < labels->rows; first += SW_BATCH_ROWS) {
        const sw_vector some = sw_vector_from(&all, first);
        SW_TRY(sw_key_table_add(p->labels, &(sw_batch){&some, 1, SW_MIN(labels->rows - first, SW_BATCH_ROWS)},
                                p->ids));
    }
    return SW_OK;
}

sw_stream *sw_pivot(sw_stream *input, const sw_schema *schema, const sw_table *labels)
{
    static const sw_serial_class KIND = {.step = place_cells, .finish = finish_row};
    pivoting *p = sw_serial_new(input, sizeof *p, &KIND, schema);
    if (!p)
        return NULL;
    p->heap = p->text.heap = p->serial.stream.heap;
    p->schema = schema;
    p->index_count = input->schema->count - 2;
    p->row = SW_NEW(p->heap, sw_value, schema->count);
    p->filled = SW_NEW(p->heap, bool, schema->count);
    return p->row && p->filled && number_labels(p, input->schema, labels) == SW_OK ? &p->serial.stream : NULL;
}
