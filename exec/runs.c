#include "exec/runs.h"

sw_runs *sw_runs_new(sw_heap *heap, const sw_schema *schema, int key_count)
{
    sw_runs *runs = SW_NEW(heap, sw_runs, 1);
    if (!runs)
        return NULL;
    runs->last = sw_table_new(heap, sw_schema_pick(heap, schema, NULL, key_count));
    return runs->last ? runs : NULL;
}

/* Compares each row from 1 on with the one before it. */
SW_VECTORIZED static void compare_values(const sw_vector *key, size_t rows, uint8_t *restrict differs)
{
    const sw_vector v = *key;
    switch (v.storage) {
    case SW_BOOLS:
        for (size_t i = 1; i < rows; i++)
            differs[i] = v.bools[i] != v.bools[i - 1];
        break;
    case SW_INTS:
        for (size_t i = 1; i < rows; i++)
            differs[i] = v.ints[i] != v.ints[i - 1];
        break;
    case SW_FLOATS:
        for (size_t i = 1; i < rows; i++) {
            const double a = v.floats[i], b = v.floats[i - 1];
            differs[i] = (a != b) & !(__builtin_isunordered(a, a) & __builtin_isunordered(b, b));
        }
        break;
    case SW_WIDES:
        for (size_t i = 1; i < rows; i++)
            differs[i] = v.wides[i] != v.wides[i - 1];
        break;
    default:
        for (size_t i = 1; i < rows; i++)
            differs[i] = !sw_str_equal_padded(v.strs[i], v.strs[i - 1]);
    }
    for (size_t i = 1; v.valid && i < rows; i++)
        differs[i] = (differs[i] & v.valid[i]) | (v.valid[i] ^ v.valid[i - 1]);
}

void sw_runs_mark(sw_runs *runs, const sw_batch *rows)
{
    const size_t count = rows->rows;
    uint8_t differs[SW_BATCH_ROWS];
    memset(runs->starts, 0, count);
    runs->starts[0] = !runs->last->rows;
    for (int column = 0; column < runs->last->column_count; column++) {
        const sw_vector *key = &rows->columns[column];
        compare_values(key, count, differs);
        differs[0] = runs->last->rows && sw_value_compare(key->storage, sw_vector_get(key, 0),
                                                          sw_vector_get(&runs->last->vectors[column], 0));
        for (size_t i = 0; i < count; i++)
            runs->starts[i] |= differs[i];
    }
}

sw_status sw_runs_remember(sw_runs *runs, const sw_batch *rows, size_t row)
{
    sw_table_clear(runs->last);
    SW_TRY(sw_table_append(runs->last, rows, &(uint32_t){(uint32_t)row}, 1));
    sw_table_view(runs->last, 0, 1);
    return SW_OK;
}
