#include "exec/join/table.h"

enum { INDEX_BYTES_PER_ROW = 3 * sizeof(uint32_t) + 1 };

static sw_schema keys_of(const sw_hash_join *plan)
{
    return (sw_schema){.fields = plan->sides[SW_LEFT]->fields, .count = plan->key_count};
}

sw_join_table *sw_join_table_new(sw_heap *heap, const sw_hash_join *plan)
{
    const sw_schema keys = keys_of(plan);
    sw_join_table *table = SW_NEW(heap, sw_join_table, 1);
    if (!table)
        return NULL;
    *table = (sw_join_table){.keys = sw_key_table_new(heap, &keys),
                             .memory = {.heap = heap},
                             .slice = SW_NEW(heap, sw_vector, keys.count)};
    return table->keys && table->slice ? table : NULL;
}

uint64_t sw_join_table_bytes(const sw_hash_join *plan, uint64_t rows, uint64_t text_bytes)
{
    const sw_schema keys = keys_of(plan);
    bool text_keys = false;
    for (int i = 0; i < keys.count; i++)
        text_keys |= sw_storage_of(keys.fields[i].type) == SW_STRS;
    const uint64_t bytes = rows * (sw_schema_row_width(&keys) + SW_KEY_SLOT_BYTES + INDEX_BYTES_PER_ROW) +
                           (text_keys ? text_bytes : 0);
    return bytes + bytes / 8;
}

static void group_rows(sw_join_table *table, size_t keys)
{
    const uint32_t *key_of_row = table->key_of_row;
    const uint32_t rows = (uint32_t)table->rows.rows;
    if (table->unique) {
        for (uint32_t row = 0; row < rows; row++)
            table->rows_by_key[key_of_row[row]] = row;
        return;
    }
    /* Counted two places up and filled one place up, so that each ends as its key's start. */
    uint32_t *starts = memset(table->starts, 0, (keys + 2) * sizeof *starts);
    for (uint32_t row = 0; row < rows; row++)
        starts[key_of_row[row] + 2]++;
    for (size_t key = 2; key <= keys; key++)
        starts[key] += starts[key - 1];
    for (uint32_t row = 0; row < rows; row++)
        table->rows_by_key[starts[key_of_row[row] + 1]++] = row;
}

sw_status sw_join_table_build(sw_join_table *table, const sw_hash_join *plan, const sw_batch *rows)
{
    const size_t count = rows->rows;
    table->rows = *rows;
    table->key_of_row = sw_buffer_scratch(&table->memory, (count + 2) * INDEX_BYTES_PER_ROW);
    SW_NEED(sw_heap_ctx(table->memory.heap), table->key_of_row);
    table->rows_by_key = table->key_of_row + count;
    table->starts = table->rows_by_key + count;
    table->matched = memset(table->starts + count + 2, 0, count);

    SW_TRY(sw_key_table_reset(table->keys, count));
    const sw_batch keys = {rows->columns, plan->key_count, count};
    for (size_t first = 0; first < count; first += SW_BATCH_ROWS) {
        const sw_batch some =
            sw_batch_slice(&keys, first, SW_MIN(count - first, SW_BATCH_ROWS), table->slice);
        SW_TRY(sw_key_table_add(table->keys, &some, table->key_of_row + first));
    }
    const size_t key_count = sw_key_table_keys(table->keys)->rows;
    table->unique = key_count == count;
    if (plan->gives_pairs || plan->where)
        group_rows(table, key_count);
    return SW_OK;
}
