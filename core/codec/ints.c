/* All arithmetic wraps around, so every form holds any int64. */
#include "core/bitpack.h"
#include "core/codec/numbers.h"
#include "core/vector.h"

enum { PACKED, DELTAS, RUNS, SPARSE, STEP_RUNS };

typedef struct {
    int64_t min, max;
} range;

typedef struct {
    range values, steps;
    size_t runs, nonzeros;
} survey;

SW_VECTORIZED static void take_survey(const int64_t *values, size_t count, survey *found)
{
    int64_t min = values[0], max = min, min_step = INT64_MAX, max_step = INT64_MIN;
    size_t runs = 1, nonzeros = values[0] != 0;
    for (size_t i = 1; i < count; i++) {
        const int64_t value = values[i], step = (int64_t)((uint64_t)value - (uint64_t)values[i - 1]);
        min = SW_MIN(min, value);
        max = SW_MAX(max, value);
        min_step = SW_MIN(min_step, step);
        max_step = SW_MAX(max_step, step);
        runs += step != 0;
        nonzeros += value != 0;
    }
    *found = (survey){{min, max}, {min_step, max_step}, runs, nonzeros};
}

static uint64_t span_of(range bounds)
{
    return (uint64_t)bounds.max - (uint64_t)bounds.min;
}

/* A likely common factor of the distances from `min`: seconds held as microseconds, lots of 100. */
static uint64_t guess_factor(const int64_t *values, size_t count, range bounds)
{
    uint64_t factor = span_of(bounds);
    for (size_t i = 0; i < count && factor > 1; i += count / 16 + 1) {
        for (uint64_t other = (uint64_t)values[i] - (uint64_t)bounds.min; other;) {
            const uint64_t rest = factor % other;
            factor = other;
            other = rest;
        }
    }
    return factor;
}

/* Divides by multiplying with the inverse of the factor's odd part. Only for a multiple is the product,
 * rotated by the factor's trailing zeros, at most `limit`. */
SW_VECTORIZED static bool divide_exactly(const int64_t *restrict values, size_t count, range bounds,
                                         uint64_t factor, int64_t *restrict quotients)
{
    const int shift = __builtin_ctzll(factor);
    const uint64_t odd = factor >> shift, limit = span_of(bounds) / factor;
    uint64_t inverse = odd, largest = 0;
    for (int i = 0; i < 5; i++)
        inverse *= 2 - odd * inverse;
    for (size_t i = 0; i < count; i++) {
        const uint64_t product = ((uint64_t)values[i] - (uint64_t)bounds.min) * inverse;
        const uint64_t quotient = product >> shift | product << (63 - shift) << 1;
        quotients[i] = (int64_t)quotient;
        largest = SW_MAX(largest, quotient);
    }
    return largest <= limit;
}

static char *put_packed(const int64_t *values, size_t count, range bounds, bool bytewise, char *out)
{
    int64_t quotients[SW_BATCH_ROWS];
    uint64_t factor = guess_factor(values, count, bounds);
    if (factor < 4 || !divide_exactly(values, count, bounds, factor, quotients))
        factor = 1;
    int bits = sw_bit_width(span_of(bounds) / factor);
    if ((bytewise && bits > 4) || bits > 56)
        bits = (int)sw_round_up((size_t)bits, 8);
    /* Unchanged values repeat from page to page. */
    const int64_t base = bits == 64 && factor == 1 ? 0 : bounds.min;
    *out++ = (char)bits;
    out = sw_put_varint(sw_put_signed(out, base), factor);
    return factor == 1 ? sw_pack(values, count, base, bits, out) : sw_pack(quotients, count, 0, bits, out);
}

SW_VECTORIZED static void find_steps(const int64_t *values, size_t count, int64_t *steps)
{
    for (size_t i = 1; i < count; i++)
        steps[i - 1] = (int64_t)((uint64_t)values[i] - (uint64_t)values[i - 1]);
}

/* Summing costs time, so steps must save a few bits. */
static bool steps_pay(size_t count, const survey *found)
{
    return count > 4 && sw_bit_width(span_of(found->steps)) + 2 < sw_bit_width(span_of(found->values));
}

/* `scratch` has room for the values, and may hold them. */
static char *put_dense(const int64_t *values, size_t count, const survey *found, bool bytewise,
                       int64_t *scratch, char *out)
{
    if (!steps_pay(count, found)) {
        *out++ = PACKED;
        return put_packed(values, count, found->values, bytewise, out);
    }
    *out++ = DELTAS;
    out = sw_put_signed(out, values[0]);
    find_steps(values, count, scratch);
    return put_packed(scratch, count - 1, found->steps, bytewise, out);
}

SW_VECTORIZED static void mark_kept(const int64_t *restrict values, size_t count, int form,
                                    uint8_t *restrict mask)
{
    mask[0] = form == RUNS || values[0] != 0;
    const int64_t keeps_last = form == RUNS ? -1 : 0;
    for (size_t i = 1; i < count; i++)
        mask[i] = values[i] != (values[i - 1] & keeps_last);
}

/* `form` is RUNS or SPARSE. `scratch` has room for the values and slack, and may hold them. */
static char *put_masked(const int64_t *values, size_t count, int form, bool bytewise, int64_t *scratch,
                        char *out)
{
    uint8_t mask[SW_BATCH_ROWS];
    mark_kept(values, count, form, mask);
    out = sw_encode_mask(mask, count, out);
    const size_t kept = sw_compact(values, sizeof *values, mask, count, scratch);
    survey found;
    take_survey(scratch, kept, &found);
    return put_dense(scratch, kept, &found, bytewise, scratch, out);
}

/* Whether nearly every step is the one before, and not zero: a counter that has gaps or starts over. */
static bool looks_even(const int64_t *values, size_t count)
{
    enum { PROBES = 32 };
    size_t uneven = count < 8 * (size_t)PROBES ? PROBES : 0;
    for (size_t probe = 0; probe < PROBES && uneven <= PROBES / 8; probe++) {
        const uint64_t *three = (const uint64_t *)values + probe * (count - 3) / (PROBES - 1);
        uneven += three[1] - three[0] != three[2] - three[1] || three[1] == three[0];
    }
    return uneven <= PROBES / 8;
}

char *sw_encode_ints(const int64_t *values, size_t count, bool bytewise, char *out)
{
    int64_t scratch[SW_PAGE_ROOM];
    survey found;
    take_survey(values, count, &found);
    const size_t bits = (size_t)sw_bit_width(span_of(steps_pay(count, &found) ? found.steps : found.values));
    const size_t kept = SW_MIN(found.runs, found.nonzeros);
    const size_t masked_bits = 8 * sw_mask_size(count, kept) + kept * bits;
    if (4 * masked_bits < 3 * count * bits) {
        const int form = kept == found.runs ? RUNS : SPARSE;
        *out++ = (char)form;
        return put_masked(values, count, form, bytewise, scratch, out);
    }
    if (bits > 2 && looks_even(values, count)) {
        *out++ = STEP_RUNS;
        find_steps(values, count, scratch);
        return put_masked(scratch, count - 1, RUNS, bytewise, scratch, sw_put_signed(out, values[0]));
    }
    return put_dense(values, count, &found, bytewise, scratch, out);
}

SW_VECTORIZED static void multiply(int64_t *values, size_t count, uint64_t factor, int64_t base)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (int64_t)((uint64_t)values[i] * factor + (uint64_t)base);
}

static void get_packed(sw_bytes *in, size_t count, int64_t *values)
{
    const int bits = (int)sw_get_count(in, 64);
    const int64_t base = sw_get_signed(in);
    const uint64_t factor = sw_get_varint(in);
    const sw_str packed = sw_get_bytes(in, sw_packed_size(count, bits));
    if (in->damaged)
        return;
    sw_unpack(packed.data, count, factor == 1 ? base : 0, bits, values);
    if (factor != 1)
        multiply(values, count, factor, base);
}

/* `values` holds the steps. */
static void add_up_steps(int64_t first, size_t count, int64_t *values)
{
    uint64_t sum = (uint64_t)first;
#pragma GCC unroll 8
    for (size_t i = 0; i + 1 < count; i++) {
        const uint64_t step = (uint64_t)values[i];
        values[i] = (int64_t)sum;
        sum += step;
    }
    values[count - 1] = (int64_t)sum;
}

SW_VECTORIZED static void count_up(uint64_t first, uint64_t step, size_t count, int64_t *values)
{
    for (size_t i = 0; i < count; i++, first += step)
        values[i] = (int64_t)first;
}

static void get_dense(sw_bytes *in, uint8_t form, size_t count, int64_t *values)
{
    if (form == PACKED) {
        get_packed(in, count, values);
        return;
    }
    const int64_t first = sw_get_signed(in);
    sw_bytes_require(in, form == DELTAS && count > 1);
    const bool is_even = !*in->next; /* The steps take no bits. */
    get_packed(in, is_even ? 1 : count - 1, values);
    if (in->damaged)
        return;
    if (is_even)
        count_up((uint64_t)first, (uint64_t)values[0], count, values);
    else
        add_up_steps(first, count, values);
}

SW_VECTORIZED static void clear_unmarked(const uint8_t *restrict mask, size_t count, int64_t *restrict values)
{
    for (size_t i = 0; i < count; i++)
        values[i] &= -(int64_t)mask[i];
}

static void get_masked(sw_bytes *in, uint8_t form, size_t count, int64_t *values)
{
    uint8_t mask[SW_PAGE_ROOM];
    uint32_t ranks[SW_PAGE_ROOM];
    int64_t dense[SW_PAGE_ROOM];
    const size_t kept = sw_decode_mask(in, count, mask);
    if (sw_bytes_require(in, kept > 0))
        get_dense(in, sw_get_byte(in), kept, dense);
    if (in->damaged)
        return;
    sw_mask_ranks(mask, count, ranks);
    sw_gather_values(dense, sizeof *dense, ranks, count, values);
    if (form == SPARSE)
        clear_unmarked(mask, count, values);
}

void sw_decode_ints(sw_bytes *in, size_t count, int64_t *values)
{
    const uint8_t form = sw_get_byte(in);
    if (form == RUNS || form == SPARSE) {
        get_masked(in, form, count, values);
    } else if (form == STEP_RUNS) {
        const int64_t first = sw_get_signed(in);
        get_masked(in, RUNS, count - 1, values);
        if (!in->damaged)
            add_up_steps(first, count, values);
    } else {
        get_dense(in, form, count, values);
    }
}
