#include "core/vector.h"

uint64_t sw_dictionary_id(sw_ctx *ctx)
{
    return ++ctx->dictionary_count;
}

sw_value sw_vector_get(const sw_vector *vector, size_t row)
{
    if (!sw_is_valid(vector, row))
        return (sw_value){.is_null = true};
    switch (vector->storage) {
    case SW_BOOLS: return (sw_value){.i = vector->bools[row]};
    case SW_INTS: return (sw_value){.i = vector->ints[row]};
    case SW_FLOATS: return (sw_value){.f = vector->floats[row]};
    case SW_WIDES: return (sw_value){.w = vector->wides[row]};
    default: return (sw_value){.s = vector->strs[row]};
    }
}

SW_VECTORIZED static size_t sum_sizes(const sw_str *strs, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += strs[i].size;
    return bytes;
}

size_t sw_vector_text_bytes(const sw_vector *vector, size_t rows)
{
    return vector->storage == SW_STRS ? sum_sizes(vector->strs, rows) : 0;
}

sw_batch sw_batch_slice(const sw_batch *batch, size_t first, size_t rows, sw_vector *space)
{
    for (int column = 0; column < batch->column_count; column++)
        space[column] = sw_vector_from(&batch->columns[column], first);
    return (sw_batch){space, batch->column_count, rows};
}

static size_t bytes_of_rows(const sw_batch *batch, size_t first, size_t rows)
{
    size_t bytes = 0;
    for (int column = 0; column < batch->column_count; column++) {
        const sw_vector *vector = &batch->columns[column];
        bytes += rows * (sw_storage_width(vector->storage) + 1);
        if (vector->storage == SW_STRS)
            bytes += sum_sizes(vector->strs + first, rows);
    }
    return bytes;
}

size_t sw_rows_within(const sw_batch *batch, size_t first, size_t bytes, size_t *used)
{
    size_t rows = 0, taken = 0;
    for (size_t step = batch->rows - first; step;) {
        const size_t more = bytes_of_rows(batch, first + rows, step);
        if (taken + more <= bytes || rows + step == 1) {
            rows += step;
            taken += more;
            step = SW_MIN(step, batch->rows - first - rows);
        } else {
            step /= 2;
        }
    }
    if (used)
        *used += taken;
    return rows;
}

size_t sw_batch_rows(const sw_ctx *ctx, const sw_schema *schema)
{
    const size_t bytes = SW_CLAMP(sw_memory_total(ctx) / (size_t)ctx->lanes / 40, 256 * SW_KIB, 4 * SW_MIB);
    const size_t rows = bytes / (sw_schema_row_width(schema) + 1);
    /* A power of two, so that a producer's batches line up with bytes of packed bits. */
    return (size_t)1 << (sw_bit_width(SW_CLAMP(rows, 8, SW_BATCH_ROWS)) - 1);
}

size_t sw_batch_memory(const sw_ctx *ctx, const sw_schema *schema)
{
    const size_t column_overhead = sizeof(sw_column) + sizeof(sw_vector) + (size_t)4 * SW_SLACK;
    const size_t batch = sw_batch_rows(ctx, schema) * sw_schema_row_width(schema);
    return (size_t)ctx->lanes * (batch + (size_t)schema->count * column_overhead);
}

size_t sw_select(const uint8_t *mask, size_t count, uint32_t *rows)
{
    typedef uint32_t four __attribute__((vector_size(16)));
    /* For each pattern of four bytes, the places of its ones. */
    static const four places[16] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                    {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                    {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    size_t found = 0, row = 0;
    for (; row + 16 <= count; row += 16) {
        if (!(sw_load64(mask + row) | sw_load64(mask + row + 8)))
            continue;
        four first = (four){0} + (uint32_t)row;
        for (size_t i = row; i < row + 16; i += 4, first += 4) {
            const uint32_t bytes = sw_load32(mask + i);
            const four numbers = first + places[bytes * 0x01020408U >> 24 & 15];
            memcpy(rows + found, &numbers, sizeof numbers);
            found += bytes * 0x01010101U >> 24;
        }
    }
    for (; row < count; row++) {
        rows[found] = (uint32_t)row;
        found += mask[row];
    }
    return found;
}
