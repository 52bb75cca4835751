#include "api/arrow_reader.h"

#include "core/half.h"
#include "core/list.h"

enum { DAY_MILLIS = 86400 * 1000, VIEW_INLINE_MAX = 12 };
static const size_t COPIED_BYTES = SW_MIB / 2; /* For one batch. */

typedef struct {
    const struct sw_arrow_column *source;
    sw_column space, items;
} column;

struct sw_arrow_reader {
    column *columns;
    sw_vector *vectors;
    sw_batch batch;
};

/* What a column may still copy. When that is spent, the batch ends early. */
typedef struct {
    size_t bytes, rows;
} allowance;

/* Rows of one array. `first` counts the array's own offset. */
typedef struct {
    const sw_arrow_layout *layout;
    const struct ArrowArray *array;
    size_t first, rows;
    allowance *left; /* NULL within one row. */
} stretch;

static bool is_last_row(stretch from, size_t row, size_t copied_bytes)
{
    if (!from.left)
        return false;
    from.left->bytes -= SW_MIN(from.left->bytes, copied_bytes);
    if (!from.left->bytes)
        from.left->rows = row + 1;
    return !from.left->bytes;
}

sw_arrow_reader *sw_arrow_reader_new(sw_heap *heap, const sw_arrow_columns *columns, const int *picked,
                                     int count)
{
    sw_arrow_reader *reader = SW_NEW(heap, sw_arrow_reader, 1);
    column *own = SW_NEW(heap, column, count);
    sw_vector *vectors = SW_NEW(heap, sw_vector, count);
    if (!reader || !own || !vectors)
        return NULL;
    *reader = (sw_arrow_reader){own, vectors, {vectors, count, 0}};
    for (int i = 0; i < count; i++) {
        own[i].source = &columns->columns[picked ? picked[i] : i];
        const sw_type type = own[i].source->layout.type;
        sw_column_init(&own[i].space, heap, sw_storage_of(type));
        sw_column_init(&own[i].items, heap, sw_storage_of(type.item ? *type.item : type));
    }
    return reader;
}

SW_INLINE uint8_t bit_at(const void *bits, size_t at)
{
    return ((const uint8_t *)bits)[at / 8] >> at % 8 & 1;
}

static const void *mask_of(const struct ArrowArray *array)
{
    return array->null_count && array->n_buffers ? array->buffers[0] : NULL;
}

/* Makes the rows null that the array says are. */
static void apply_mask(const struct ArrowArray *array, size_t first, size_t rows, sw_column *space)
{
    const uint8_t *bits = mask_of(array);
    if (!bits)
        return;
    sw_column_admit_nulls(space, rows);
    uint8_t *restrict valid = space->valid;
    size_t i = 0;
    for (; first % 8 == 0 && i + 8 <= rows; i += 8) {
        const uint64_t one_bit_each = bits[(first + i) / 8] * 0x0101010101010101U & 0x8040201008040201;
        sw_store64(valid + i, sw_load64(valid + i) & (one_bit_each + 0x7f7f7f7f7f7f7f7f) >> 7);
    }
    for (; i < rows; i++)
        valid[i] &= bit_at(bits, first + i);
}

SW_INLINE int64_t int_at(const void *values, size_t width, bool is_unsigned, size_t at)
{
    const char *from = (const char *)values + at * width;
    uint16_t two_bytes = 0;
    switch (width) {
    case 1: return is_unsigned ? (int64_t)(uint8_t)*from : (int64_t)(int8_t)*from;
    case 2: memcpy(&two_bytes, from, 2); return is_unsigned ? (int64_t)two_bytes : (int16_t)two_bytes;
    case 4: return is_unsigned ? (int64_t)sw_load32(from) : (int32_t)sw_load32(from);
    default: return (int64_t)sw_load64(from);
    }
}

/* Sets *slack if more may be read after the string. */
SW_INLINE sw_str text_at(const sw_arrow_layout *layout, sw_arrow_shape shape, const struct ArrowArray *array,
                         size_t at, bool *slack)
{
    const size_t width = layout->width, end = (size_t)(array->offset + array->length);
    const char *values = array->buffers[1];
    if (shape == SW_ARROW_TEXT) {
        const int64_t from = int_at(values, width, false, at), to = int_at(values, width, false, at + 1);
        *slack = to + SW_SLACK <= int_at(values, width, false, end);
        return (sw_str){(const char *)array->buffers[2] + from, (size_t)(to - from)};
    }
    const char *slot = values + at * width;
    *slack = (end - at - 1) * width >= SW_SLACK;
    if (shape == SW_ARROW_FIXED_TEXT)
        return (sw_str){slot, width};
    const size_t size = sw_load32(slot);
    if (size <= VIEW_INLINE_MAX)
        return (sw_str){slot + 4, size};
    const size_t buffer = sw_load32(slot + 8), offset = sw_load32(slot + 12);
    *slack =
        (int64_t)(offset + size + SW_SLACK) <= int_at(array->buffers[array->n_buffers - 1], 8, false, buffer);
    return (sw_str){(const char *)array->buffers[2 + buffer] + offset, size};
}

static sw_status keep_text(sw_column *space, sw_str *text)
{
    if (text->size > SW_ROW_BYTES_MAX)
        return sw_fail(sw_heap_ctx(space->heap), SW_DATA, "a value of the Arrow data is over %zu MiB",
                       SW_ROW_BYTES_MAX / SW_MIB);
    if (!text->size) {
        *text = SW_EMPTY_STR;
        return SW_OK;
    }
    char *copy = sw_arena_take(&space->text, text->size);
    SW_NEED(sw_heap_ctx(space->heap), copy);
    text->data = memcpy(copy, text->data, text->size);
    return SW_OK;
}

/* What lies under a null may be anything, so it is not followed. */
SW_INLINE sw_status read_texts_as(stretch from, sw_arrow_shape shape, size_t width, sw_column *space,
                                  size_t at)
{
    const sw_arrow_layout layout = {.width = width};
    const uint8_t *valid = space->has_nulls ? space->valid + at : NULL;
    sw_str *restrict to = space->strs + at;
    for (size_t i = 0; i < from.rows; i++) {
        bool slack = true;
        to[i] =
            !valid || valid[i] ? text_at(&layout, shape, from.array, from.first + i, &slack) : SW_EMPTY_STR;
        if (SW_LIKELY(slack && to[i].size <= SW_ROW_BYTES_MAX))
            continue;
        SW_TRY(keep_text(space, &to[i]));
        if (is_last_row(from, i, to[i].size))
            break;
    }
    return SW_OK;
}

static sw_status read_texts(stretch from, sw_column *space, size_t at)
{
    const size_t width = from.layout->width;
    switch (from.layout->shape) {
    case SW_ARROW_VIEWS: return read_texts_as(from, SW_ARROW_VIEWS, 16, space, at);
    case SW_ARROW_FIXED_TEXT: return read_texts_as(from, SW_ARROW_FIXED_TEXT, width, space, at);
    default:
        return width == 4 ? read_texts_as(from, SW_ARROW_TEXT, 4, space, at)
                          : read_texts_as(from, SW_ARROW_TEXT, 8, space, at);
    }
}

SW_VECTORIZED static void read_ints(const void *values, size_t width, bool is_unsigned, size_t rows,
                                    int64_t *restrict to)
{
    for (size_t i = 0; width == 4 && i < rows; i++)
        to[i] = int_at(values, 4, is_unsigned, i);
    for (size_t i = 0; width != 4 && i < rows; i++)
        to[i] = int_at(values, width, is_unsigned, i);
}

static void read_floats(const char *values, size_t width, size_t rows, double *restrict to)
{
    for (size_t i = 0; width == 2 && i < rows; i++)
        to[i] = sw_half_to_double((uint16_t)int_at(values, 2, true, i));
    for (size_t i = 0; width == 4 && i < rows; i++) {
        float value;
        memcpy(&value, values + 4 * i, 4);
        to[i] = value;
    }
    if (width == 8)
        memcpy(to, values, rows * 8);
}

/* Into rows `at` and on. For all but nulls, lists and dictionaries. */
static sw_status read_plain(stretch from, sw_column *space, size_t at)
{
    if (space->storage == SW_STRS)
        return read_texts(from, space, at);
    const size_t width = from.layout->width;
    const char *values = (const char *)from.array->buffers[1] + from.first * width;
    if (space->storage == SW_INTS)
        read_ints(values, width, from.layout->shape == SW_ARROW_UNSIGNED, from.rows, space->ints + at);
    if (space->storage == SW_FLOATS)
        read_floats(values, width, from.rows, space->floats + at);
    for (size_t i = 0; space->storage == SW_BOOLS && i < from.rows; i++)
        space->bools[at + i] = bit_at(values, from.first + i);
    for (size_t i = 0; space->storage == SW_WIDES && i < from.rows; i++) {
        const char *value = values + i * width;
        space->wides[at + i] =
            (sw_wide)((sw_uwide)(width > 8 ? sw_load64(value + 8) : 0) << 64 | sw_load64(value));
    }
    for (size_t i = at; from.layout->shape == SW_ARROW_MILLIS_DATE && i < at + from.rows; i++)
        space->ints[i] = space->ints[i] / DAY_MILLIS - (space->ints[i] % DAY_MILLIS < 0);
    return SW_OK;
}

static sw_status read_coded(stretch from, sw_column *space)
{
    const struct ArrowArray *entries = from.array->dictionary;
    const void *entry_mask = mask_of(entries);
    if (entry_mask)
        sw_column_admit_nulls(space, from.rows);
    for (size_t i = 0; i < from.rows; i++) {
        const int64_t code =
            int_at(from.array->buffers[1], from.layout->width, from.layout->unsigned_codes, from.first + i);
        const bool has_code = !space->has_nulls || space->valid[i];
        if (has_code && (code < 0 || code >= entries->length))
            return sw_fail(sw_heap_ctx(space->heap), SW_DATA, "an Arrow dictionary has no entry %lld",
                           (long long)code);
        const size_t entry = (size_t)entries->offset + (size_t)code;
        if (has_code && (!entry_mask || bit_at(entry_mask, entry)))
            SW_TRY(read_plain((stretch){from.layout->inner, entries, entry, 1, NULL}, space, i));
        else
            sw_column_set(space, i, 1, (sw_value){.is_null = true});
        if (space->storage == SW_STRS && is_last_row(from, i, space->strs[i].size))
            break;
    }
    return SW_OK;
}

static bool can_borrow(stretch from, sw_storage storage)
{
    const size_t left = (size_t)(from.array->offset + from.array->length) - from.first - from.rows;
    const bool agrees = (storage == SW_INTS && from.layout->shape == SW_ARROW_SIGNED) ||
                        from.layout->shape == SW_ARROW_FLOATS;
    return agrees && from.layout->width == 8 && left * 8 >= SW_SLACK &&
           (uintptr_t)from.array->buffers[1] % 8 == 0;
}

/* `space` is started, and may already know of some nulls. */
static sw_status read_values(stretch from, sw_column *space, sw_vector *out)
{
    if (from.layout->type.kind == SW_NULL || !from.rows) {
        SW_TRY(sw_column_fill(space, (sw_value){.is_null = true}, from.rows));
        *out = sw_column_view(space);
        return SW_OK;
    }
    apply_mask(from.array, from.first, from.rows, space);
    const bool borrows = can_borrow(from, space->storage);
    if (!borrows)
        SW_TRY(from.layout->inner ? read_coded(from, space) : read_plain(from, space, 0));
    *out = sw_column_view(space);
    if (borrows)
        out->ints = (const int64_t *)from.array->buffers[1] + from.first;
    return SW_OK;
}

static size_t list_start(stretch lists, size_t row)
{
    const size_t width = lists.layout->width, at = lists.first + row;
    return lists.layout->shape == SW_ARROW_LIST ? (size_t)int_at(lists.array->buffers[1], width, false, at)
                                                : at * width;
}

static sw_status read_lists(stretch from, column *self, sw_vector *out)
{
    const struct ArrowArray *child = from.array->children[0];
    apply_mask(from.array, from.first, from.rows, &self->space);
    for (size_t i = 0; i < from.rows; i++) {
        self->space.strs[i] = SW_EMPTY_STR;
        if (self->space.has_nulls && !self->space.valid[i])
            continue;
        const size_t start = list_start(from, i), count = list_start(from, i + 1) - start;
        sw_vector items;
        SW_TRY(sw_column_start(&self->items, SW_MAX(count, 1)));
        SW_TRY(read_values((stretch){from.layout->inner, child, (size_t)child->offset + start, count, NULL},
                           &self->items, &items));
        SW_TRY(sw_list_pack(&items, 0, count, &self->space.text, &self->space.strs[i]));
        if (is_last_row(from, i, self->space.strs[i].size))
            break;
    }
    *out = sw_column_view(&self->space);
    return SW_OK;
}

static sw_status read_column(column *self, stretch from, sw_vector *out)
{
    SW_TRY(sw_column_start(&self->space, from.rows));
    /* A null struct makes its fields null, and its offset adds to theirs. */
    for (int level = 0; level < self->source->depth; level++) {
        apply_mask(from.array, from.first, from.rows, &self->space);
        const int child = self->source->path[level];
        if (child >= from.array->n_children ||
            from.array->children[child]->length < (int64_t)(from.first + from.rows))
            return sw_fail(sw_heap_ctx(self->space.heap), SW_DATA,
                           "an Arrow batch does not match its schema");
        from.array = from.array->children[child];
        from.first += (size_t)from.array->offset;
    }
    return from.layout->type.kind == SW_LIST ? read_lists(from, self, out)
                                             : read_values(from, &self->space, out);
}

sw_status sw_arrow_read(sw_arrow_reader *reader, const struct ArrowArray *batch, size_t first, size_t rows,
                        const sw_batch **out)
{
    for (int i = 0; i < reader->batch.column_count; i++) {
        column *self = &reader->columns[i];
        allowance left = {COPIED_BYTES / (size_t)reader->batch.column_count, rows};
        const stretch from = {&self->source->layout, batch, (size_t)batch->offset + first, rows, &left};
        SW_TRY(read_column(self, from, &reader->vectors[i]));
        rows = left.rows;
    }
    reader->batch.rows = rows;
    *out = &reader->batch;
    return SW_OK;
}
