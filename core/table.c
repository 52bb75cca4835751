#include "core/table.h"

sw_table *sw_table_new(sw_heap *parent, const sw_schema *schema)
{
    sw_heap *heap = sw_heap_new(parent);
    sw_table *table = SW_NEW(heap, sw_table, 1);
    if (!table || !schema)
        return NULL;
    table->heap = heap;
    table->column_count = schema->count;
    table->columns = SW_NEW(heap, sw_column, schema->count);
    table->vectors = SW_NEW(heap, sw_vector, schema->count);
    if (!table->columns || !table->vectors)
        return NULL;
    for (int i = 0; i < schema->count; i++)
        sw_column_init(&table->columns[i], heap, sw_storage_of(schema->fields[i].type));
    table->batch = (sw_batch){table->vectors, schema->count, 0};
    return table;
}

void sw_table_clear(sw_table *table)
{
    for (int i = 0; i < table->column_count; i++) {
        table->columns[i].has_nulls = false;
        sw_arena_clear(&table->columns[i].text);
    }
    table->rows = table->used_bytes = 0;
}

sw_status sw_table_reserve(sw_table *table, size_t rows)
{
    for (int i = 0; i < table->column_count; i++)
        SW_TRY(sw_column_grow(&table->columns[i], rows, table->rows));
    return SW_OK;
}

sw_status sw_table_append(sw_table *table, const sw_batch *batch, const uint32_t *rows, size_t count)
{
    for (int i = 0; i < table->column_count; i++)
        SW_TRY(sw_column_append(&table->columns[i], table->rows, &batch->columns[i], rows, count,
                                &table->used_bytes));
    table->rows += count;
    return SW_OK;
}

sw_status sw_table_append_values(sw_table *table, const sw_value *values)
{
    SW_TRY(sw_table_reserve(table, table->rows + 1));
    for (int i = 0; i < table->column_count; i++) {
        sw_column *column = &table->columns[i];
        sw_value value = values[i];
        if (column->storage == SW_STRS && !value.is_null) {
            char *copy = sw_arena_take(&column->text, value.s.size);
            SW_NEED(sw_heap_ctx(table->heap), copy);
            if (value.s.size)
                memcpy(copy, value.s.data, value.s.size);
            value.s.data = copy;
            table->used_bytes += value.s.size;
        }
        sw_column_set(column, table->rows, 1, value);
        table->used_bytes += sw_storage_width(column->storage) + 1;
    }
    table->rows++;
    return SW_OK;
}

const sw_batch *sw_table_view(sw_table *table, size_t first, size_t rows)
{
    for (int i = 0; i < table->column_count; i++) {
        const sw_vector whole = sw_column_view(&table->columns[i]);
        table->vectors[i] = sw_vector_from(&whole, first);
    }
    table->batch.rows = rows;
    return &table->batch;
}

sw_status sw_table_gather(sw_table *table, const sw_batch *from, const uint32_t *rows, size_t count)
{
    for (int i = 0; i < table->column_count; i++)
        SW_TRY(sw_gather(&from->columns[i], rows, count, &table->columns[i], &table->vectors[i]));
    table->rows = table->batch.rows = count;
    return SW_OK;
}
