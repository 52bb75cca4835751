#include "core/vector.h"

void sw_column_init(sw_column *column, sw_heap *heap, sw_storage storage)
{
    *column = (sw_column){.heap = heap, .storage = storage, .codes = {.heap = heap}, .text = {.heap = heap}};
}

static size_t capacity_for(const sw_column *column, size_t rows, size_t kept)
{
    if (rows <= SW_BATCH_ROWS)
        return (size_t)1 << sw_bit_width(SW_MAX(rows, 8) - 1);
    return SW_MAX(rows, column->capacity + column->capacity / (kept ? 2 : 8));
}

sw_status sw_column_grow(sw_column *column, size_t rows, size_t kept)
{
    if (column->values && rows <= column->capacity)
        return SW_OK;
    const size_t capacity = capacity_for(column, rows, kept);
    const size_t width = sw_storage_width(column->storage);
    if (!kept) {
        sw_free(column->values);
        column->values = NULL;
    }
    /* One block holds the values and then the validity, each with its slack. */
    const size_t valid_at = sw_round_up(capacity * width, 64) + SW_SLACK;
    uint8_t *block = sw_alloc(column->heap, valid_at + capacity);
    SW_NEED(sw_heap_ctx(column->heap), block);
    if (column->values) {
        memcpy(block, column->values, kept * width);
        memcpy(block + valid_at, column->valid, kept);
        sw_free(column->values);
    }
    column->values = block;
    column->valid = block + valid_at;
    column->capacity = capacity;
    return SW_OK;
}

sw_status sw_column_start(sw_column *column, size_t rows)
{
    column->has_nulls = false;
    if (column->text.first)
        sw_arena_clear(&column->text);
    return sw_column_grow(column, rows, 0);
}

sw_vector sw_column_view(const sw_column *column)
{
    return (sw_vector){.storage = column->storage,
                       .values = column->values,
                       .valid = column->has_nulls ? column->valid : NULL};
}

void sw_column_set(sw_column *column, size_t first, size_t count, sw_value value)
{
    if (value.is_null) {
        value = column->storage == SW_STRS ? (sw_value){.s = SW_EMPTY_STR} : (sw_value){.w = 0};
        sw_column_admit_nulls(column, first);
        memset(column->valid + first, 0, count);
    } else if (column->has_nulls) {
        memset(column->valid + first, 1, count);
    }
    switch (sw_storage_width(column->storage)) {
    case 1: memset(column->bools + first, value.i != 0, count); break;
    case 8:
        for (int64_t *to = column->ints + first, *end = to + count; to < end; to++)
            *to = value.i;
        break;
    default:
        for (sw_wide *to = column->wides + first, *end = to + count; to < end; to++)
            *to = value.w;
    }
}

void sw_column_admit_nulls(sw_column *column, size_t rows)
{
    if (!column->has_nulls)
        memset(column->valid, 1, rows);
    column->has_nulls = true;
}

sw_status sw_column_fill(sw_column *column, sw_value value, size_t rows)
{
    SW_TRY(sw_column_start(column, rows));
    sw_column_set(column, 0, rows, value);
    return SW_OK;
}

SW_INLINE void gather_width(const char *restrict from, const uint32_t *restrict rows, size_t count,
                            size_t width, char *restrict to)
{
    typedef uint32_t four_codes __attribute__((vector_size(16), aligned(1)));
    typedef uint64_t two_words __attribute__((vector_size(16), aligned(1)));
    size_t i = 0;
    /* Loads and stores are what it waits for, so it makes as few as it can. */
    for (; (width == 4 || width == 8) && i + 4 <= count; i += 4) {
        const uint64_t low = sw_load64(rows + i), high = sw_load64(rows + i + 2);
        const char *a = from + (uint32_t)low * width, *b = from + (low >> 32) * width;
        const char *c = from + (uint32_t)high * width, *d = from + (high >> 32) * width;
        if (width == 4) {
            *(four_codes *)(to + i * 4) =
                (four_codes){sw_load32(a), sw_load32(b), sw_load32(c), sw_load32(d)};
        } else {
            *(two_words *)(to + i * 8) = (two_words){sw_load64(a), sw_load64(b)};
            *(two_words *)(to + i * 8 + 16) = (two_words){sw_load64(c), sw_load64(d)};
        }
    }
#pragma GCC unroll 4
    for (; i < count; i++)
        memcpy(to + i * width, from + rows[i] * width, width);
}

void sw_gather_values(const void *from, size_t width, const uint32_t *rows, size_t count, void *to)
{
    switch (width) {
    case 1: gather_width(from, rows, count, 1, to); break;
    case 4: gather_width(from, rows, count, 4, to); break;
    case 8: gather_width(from, rows, count, 8, to); break;
    default: gather_width(from, rows, count, 16, to);
    }
}

/* Fills rows [at, at + count) of `space`, which has room. */
static void gather_at(const sw_vector *from, const uint32_t *rows, size_t count, sw_column *space, size_t at)
{
    const size_t width = sw_storage_width(from->storage);
    if (from->dictionary) {
        uint32_t *codes = (uint32_t *)space->codes.data + at;
        sw_gather_values(from->codes, sizeof *codes, rows, count, codes);
    }
    sw_gather_values(from->values, width, rows, count, space->bools + at * width);
    if (from->valid)
        sw_gather_values(from->valid, 1, rows, count, space->valid + at);
}

static sw_status start_gather(const sw_vector *from, size_t count, bool has_nulls, sw_column *space,
                              sw_vector *out)
{
    SW_TRY(sw_column_start(space, count));
    space->has_nulls = has_nulls;
    *out = sw_column_view(space);
    if (from->dictionary) {
        out->dictionary = from->dictionary;
        out->codes = sw_buffer_scratch(&space->codes, count * sizeof *out->codes);
        SW_NEED(sw_heap_ctx(space->heap), out->codes);
    }
    return SW_OK;
}

sw_status sw_gather(const sw_vector *from, const uint32_t *rows, size_t count, sw_column *space,
                    sw_vector *out)
{
    const sw_vector source = *from; /* `out` may be `from`. */
    SW_TRY(start_gather(&source, count, source.valid, space, out));
    gather_at(&source, rows, count, space, 0);
    /* A filter often drops every null, and all that follows is faster for knowing it. */
    if (out->valid && !memchr(out->valid, 0, count)) {
        space->has_nulls = false;
        out->valid = NULL;
    }
    return SW_OK;
}

/* Gives the lowest row, which stands in for each SW_NO_ROW. */
SW_VECTORIZED static uint32_t lowest_row(const uint32_t *rows, size_t count, bool *any_missing)
{
    uint32_t lowest = SW_NO_ROW, highest = 0;
    for (size_t i = 0; i < count; i++) {
        lowest = SW_MIN(lowest, rows[i]);
        highest = SW_MAX(highest, rows[i]);
    }
    *any_missing = highest == SW_NO_ROW;
    return lowest;
}

SW_VECTORIZED static void replace_missing(const uint32_t *restrict rows, size_t count, uint32_t stand_in,
                                          uint32_t *restrict safe, uint8_t *restrict present)
{
    for (size_t i = 0; i < count; i++) {
        present[i] = rows[i] != SW_NO_ROW;
        safe[i] = rows[i] != SW_NO_ROW ? rows[i] : stand_in;
    }
}

sw_status sw_gather_or_null(const sw_vector *from, const uint32_t *rows, size_t count, sw_column *space,
                            sw_vector *out)
{
    bool any_missing;
    const uint32_t stand_in = lowest_row(rows, count, &any_missing);
    if (!any_missing)
        return sw_gather(from, rows, count, space, out);
    if (stand_in == SW_NO_ROW) {
        SW_TRY(sw_column_fill(space, (sw_value){.is_null = true}, count));
        *out = sw_column_view(space);
        return SW_OK;
    }
    const sw_vector source = *from;
    SW_TRY(start_gather(&source, count, true, space, out));
    for (size_t at = 0; at < count; at += SW_BATCH_ROWS) {
        const size_t step = SW_MIN(count - at, SW_BATCH_ROWS);
        uint32_t safe[SW_BATCH_ROWS];
        uint8_t present[SW_BATCH_ROWS] = {0};
        uint8_t *restrict valid = space->valid + at;
        replace_missing(rows + at, step, stand_in, safe, source.valid ? present : valid);
        gather_at(&source, safe, step, space, at);
        for (size_t i = 0; source.valid && i < step; i++)
            valid[i] &= present[i];
    }
    return SW_OK;
}

/* Moves the strings' text into the arena, and returns its size through *bytes. */
static sw_status own_text(sw_arena *arena, const sw_str *from, const uint32_t *rows, size_t count, sw_str *to,
                          size_t *bytes)
{
    char *next = arena->next, *end = arena->end;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const sw_str text = from[rows ? rows[i] : i];
        char *copy = next;
        if (SW_LIKELY(text.size < (size_t)(end - next))) {
            next += text.size;
        } else {
            arena->next = next;
            copy = sw_arena_refill(arena, text.size);
            SW_NEED(sw_heap_ctx(arena->heap), copy);
            next = arena->next;
            end = arena->end;
        }
        sw_copy_padded(copy, text);
        to[i] = (sw_str){copy, text.size};
        total += text.size;
    }
    arena->next = next;
    *bytes += total;
    return SW_OK;
}

sw_status sw_column_append(sw_column *column, size_t at, const sw_vector *from, const uint32_t *rows,
                           size_t count, size_t *bytes)
{
    const size_t width = sw_storage_width(column->storage);
    SW_TRY(sw_column_grow(column, at + count, at));
    *bytes += count * (width + 1);
    if (!count)
        return SW_OK;
    if (from->valid) {
        sw_column_admit_nulls(column, at);
        if (rows)
            sw_gather_values(from->valid, 1, rows, count, column->valid + at);
        else
            memcpy(column->valid + at, from->valid, count);
    } else if (column->has_nulls) {
        memset(column->valid + at, 1, count);
    }
    if (column->storage == SW_STRS)
        return own_text(&column->text, from->strs, rows, count, column->strs + at, bytes);
    if (rows)
        sw_gather_values(from->values, width, rows, count, column->bools + at * width);
    else
        memcpy(column->bools + at * width, from->values, count * width);
    return SW_OK;
}
