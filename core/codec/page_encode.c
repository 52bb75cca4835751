#include "core/codec/page_form.h"

/* Codes and the halves of wides go as ints. */
SW_VECTORIZED static void widen_codes(const uint32_t *restrict codes, size_t count, int64_t *restrict wide)
{
    for (size_t i = 0; i < count; i++)
        wide[i] = codes[i];
}

/* The high half is stored without the sign of the low one, so that it is zero for any int64. */
static void take_half(const sw_wide *values, size_t count, bool high, int64_t *half)
{
    for (size_t i = 0; i < count; i++) {
        const int64_t low = (int64_t)values[i];
        half[i] = high ? (int64_t)(values[i] >> 64) ^ low >> 63 : low;
    }
}

/* A null takes the value before it, which harms neither runs nor steps much. There is one that is valid. */
static void fill_nulls(int64_t *values, const uint8_t *valid, size_t rows)
{
    const uint8_t *first = memchr(valid, 1, rows), *end = valid + rows;
    for (const uint8_t *null = valid; (null = memchr(null, 0, (size_t)(end - null))); null++)
        values[null - valid] = values[(null < first ? first : null - 1) - valid];
}

typedef struct {
    const uint8_t *valid; /* NULL without nulls. */
    size_t rows;
    bool leaves_out_nulls, bytewise;
} page_shape;

/* `scratch` may hold the values. */
static char *put_numbers(const page_shape *shape, const int64_t *values, bool are_floats, int64_t *scratch,
                         char *out)
{
    size_t count = shape->rows;
    if (shape->leaves_out_nulls) {
        count = sw_compact(values, sizeof *values, shape->valid, count, scratch);
        values = scratch;
    } else if (shape->valid) {
        values = memmove(scratch, values, count * sizeof *values);
        fill_nulls(scratch, shape->valid, count);
    }
    if (are_floats)
        return sw_encode_floats((const double *)values, count, shape->bytewise, out);
    return sw_encode_ints(values, count, shape->bytewise, out);
}

static char *put_bools(const page_shape *shape, const uint8_t *values, char *out)
{
    uint8_t cleared[SW_BATCH_ROWS];
    for (size_t i = 0; shape->valid && i < shape->rows; i++)
        cleared[i] = values[i] & shape->valid[i];
    return sw_encode_mask(shape->valid ? cleared : values, shape->rows, out);
}

static char *put_fixed(const page_shape *shape, const sw_vector *vector, const uint32_t *codes, char *out)
{
    int64_t scratch[SW_PAGE_ROOM];
    if (codes) {
        widen_codes(codes, shape->rows, scratch);
        return put_numbers(shape, scratch, false, scratch, out);
    }
    if (vector->storage == SW_BOOLS)
        return put_bools(shape, vector->bools, out);
    if (vector->storage != SW_WIDES)
        return put_numbers(shape, vector->ints, vector->storage == SW_FLOATS, scratch, out);
    for (int high = 0; high < 2; high++) {
        take_half(vector->wides, shape->rows, high, scratch);
        out = put_numbers(shape, scratch, false, scratch, out);
    }
    return out;
}

static bool has_many_runs(const sw_str *values, size_t count)
{
    size_t probes = 0, repeats = 0;
    for (size_t i = 1; i < count; i += count / 32 + 1, probes++)
        repeats += sw_str_equal_padded(values[i], values[i - 1]);
    return 3 * repeats > probes;
}

SW_VECTORIZED static void mark_run_starts(const sw_str *restrict values, size_t count,
                                          uint8_t *restrict starts)
{
    starts[0] = 1;
    for (size_t i = 1; i < count; i++) {
        sw_prefetch_strs(values, i, count);
        starts[i] = !sw_str_equal_padded(values[i], values[i - 1]);
    }
}

static sw_status put_strs(const page_shape *shape, const sw_str *values, sw_text_bounds *bounds, char *form,
                          sw_buffer *out)
{
    sw_str kept[SW_BATCH_ROWS + 1];
    size_t count = shape->rows;
    if (shape->valid) {
        count = sw_compact(values, sizeof *values, shape->valid, count, kept);
        values = kept;
    }
    if (has_many_runs(values, count)) {
        uint8_t starts[SW_BATCH_ROWS];
        mark_run_starts(values, count, starts);
        *form |= SW_PAGE_HAS_RUNS;
        out->size = (size_t)(sw_encode_mask(starts, count, out->data + out->size) - out->data);
        count = sw_compact(values, sizeof *values, starts, count, kept);
        values = kept;
    }
    return sw_encode_strs(values, count, shape->bytewise, bounds, out);
}

sw_status sw_encode_page(const sw_vector *vector, size_t rows, sw_page_options options, sw_buffer *out)
{
    SW_TRY(sw_buffer_reserve(out, 2 * sw_numbers_bound(rows)));
    const size_t present = vector->valid ? sw_mask_ones(vector->valid, rows) : rows;
    const bool stores_text = vector->storage == SW_STRS && !options.codes;
    page_shape shape = {present < rows ? vector->valid : NULL, rows, false, options.bytewise};
    /* A few nulls are cheaper to fill than to spread the others around when reading. */
    shape.leaves_out_nulls =
        shape.valid && vector->storage != SW_BOOLS && (stores_text || present < rows - rows / 8);

    char *form = out->data + out->size, *next = form + 1;
    *form = (char)((shape.valid ? SW_PAGE_HAS_NULLS : 0) |
                   (shape.leaves_out_nulls ? SW_PAGE_LEAVES_OUT_NULLS : 0) |
                   (options.codes ? SW_PAGE_IS_CODED : 0));
    if (shape.valid)
        next = sw_encode_mask(shape.valid, rows, next);
    if (present && !stores_text)
        next = put_fixed(&shape, vector, options.codes, next);
    out->size = (size_t)(next - out->data);
    return present && stores_text ? put_strs(&shape, vector->strs, options.bounds, form, out) : SW_OK;
}
