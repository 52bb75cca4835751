/* Seeded columns of the shapes that the encodings tell apart. */
#pragma once

#include <math.h>
#include <stdio.h>

#include "core/vector.h"
#include "tests/unit/support.h"

enum { SHAPES = 13 };

static inline int64_t shaped_int(uint64_t shape, uint64_t row, uint64_t random)
{
    switch (shape % SHAPES) {
    case 0: return -7;
    case 1: return (int64_t)row * 3 - 1000;
    case 2: return (int64_t)(row * 259200 + random % 1000);
    case 3: return (int64_t)random;
    case 4: return random % 2 ? INT64_MIN : INT64_MAX;
    case 5: return (int64_t)(random % 100000) * 1000000 + 17;
    case 6: return (int64_t)(random % 5000 * 100 + (random % 997 == 0));
    case 7: return (int64_t)sw_hash_word(row / 5);
    case 8: return random % 40 ? 0 : (int64_t)random;
    case 9: return (int64_t)sw_hash_word(random % 50);
    case 10: return (int64_t)(row / 700);
    case 11: return (int64_t)(row % 300 * 37);
    default: return (int64_t)(random >> shape / SHAPES % 64);
    }
}

static inline double shaped_float(uint64_t shape, uint64_t row, uint64_t random)
{
    static const double odd[] = {NAN, INFINITY, -INFINITY, -0.0, 5e-324, 1.7e308};
    const double price = (double)(random % 50000) / 100;
    double any;
    memcpy(&any, &random, sizeof any);
    switch (shape % 7) {
    case 0: return price;
    case 1: return price + (double)(random % 777) / 100;
    case 2: return random % 31 ? -price : odd[random / 31 % SW_COUNT(odd)];
    case 3: return any;
    case 4: return (float)price;
    case 5: return price / (double)(1 + random % 3);
    default: return (double)shaped_int(shape / 7, row, random);
    }
}

static inline size_t shaped_text(uint64_t shape, uint64_t row, uint64_t random, char *text, size_t room)
{
    const unsigned long long number = (unsigned long long)shaped_int(shape / 9, row, random);
    switch (shape % 9) {
    case 0: return (size_t)snprintf(text, room, "%016llx", number);
    case 1: return (size_t)snprintf(text, room, "https://shop.example/%llu", number % 100000);
    case 2: return (size_t)snprintf(text, room, "user%llx@mail.example", number);
    case 3: return (size_t)snprintf(text, room, "%.*s", (int)(number % 4), "aaa");
    case 4: return (size_t)snprintf(text, room, "é%lluñ", number);
    case 5: return (size_t)snprintf(text, room, "%0300llu%300s", number, "end");
    case 6: return (size_t)snprintf(text, room, "%llu, and so on; %llo, and so forth", number, number % 64);
    default: break;
    }
    /* Any bytes below 128, or an alphabet of some size. */
    const size_t size = random % 90, characters = shape % 9 == 7 ? 128 : 1 + shape / 9 % 70;
    for (size_t i = 0; i < size; i++)
        text[i] = (char)(sw_hash_word(random + i) % characters);
    return size;
}

/* Rows [first, first + rows) of an endless column that `shape` picks. */
static inline sw_vector shaped_column(sw_column *column, uint64_t shape, uint64_t first, size_t rows)
{
    static const uint64_t null_percents[] = {0, 0, 0, 1, 10, 50, 99, 100};
    assert_int_equal(sw_column_start(column, rows), SW_OK);
    const uint64_t null_percent = null_percents[sw_hash_word(shape) % SW_COUNT(null_percents)];
    column->has_nulls = null_percent;
    for (size_t i = 0; i < rows; i++) {
        const uint64_t row = first + i, random = sw_hash_word(shape * 1000003 + row);
        const int64_t number = shaped_int(shape, row, random);
        char text[1024];
        column->valid[i] = sw_hash_word(random) % 100 >= null_percent;
        switch (column->storage) {
        case SW_BOOLS: column->bools[i] = number & 1; break;
        case SW_INTS: column->ints[i] = number; break;
        case SW_FLOATS: column->floats[i] = shaped_float(shape, row, random); break;
        case SW_WIDES: column->wides[i] = (sw_wide)number * (shape % 5 ? 1 : (int64_t)random); break;
        default: {
            const size_t size = shaped_text(shape, row, random, text, sizeof text);
            char *copy = sw_arena_take(&column->text, size);
            assert_non_null(copy);
            column->strs[i] = (sw_str){memcpy(copy, text, size), size};
        }
        }
    }
    return sw_column_view(column);
}

/* Floats go by bit pattern. */
static inline bool same_value(const sw_vector *a, size_t a_row, const sw_vector *b, size_t b_row)
{
    const sw_value left = sw_vector_get(a, a_row), right = sw_vector_get(b, b_row);
    return sw_value_compare(a->storage == SW_FLOATS ? SW_INTS : a->storage, left, right) == 0;
}
