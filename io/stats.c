#include "io/stats.h"

#include "core/bitpack.h"
#include "core/codec/mask.h"

SW_VECTORIZED static void bound_ints(const int64_t *values, const uint8_t *valid, size_t rows,
                                     sw_stats *stats)
{
    int64_t low = INT64_MAX, high = INT64_MIN;
    for (size_t i = 0; i < rows; i++) {
        const int64_t mask = -(int64_t)valid[i];
        const int64_t for_low = (values[i] & mask) | (INT64_MAX & ~mask);
        const int64_t for_high = (values[i] & mask) | (INT64_MIN & ~mask);
        low = SW_MIN(low, for_low);
        high = SW_MAX(high, for_high);
    }
    stats->min.i = low;
    stats->max.i = high;
}

/* Maps a double's bits to an int of the same order, and back. Ints vectorize where doubles would not. */
SW_INLINE int64_t flip_negative(int64_t bits)
{
    return bits ^ (int64_t)((uint64_t)(bits >> 63) >> 1);
}

SW_INLINE void bound_floats_with(const int64_t *bits, const uint8_t *valid, size_t rows, sw_stats *stats)
{
    const int64_t infinity = 0x7ff0000000000000;
    int64_t low = INT64_MAX, high = INT64_MIN, nans = 0;
    for (size_t i = 0; i < rows; i++) {
        const int64_t present = valid ? -(int64_t)valid[i] : -1;
        const int64_t nan = (infinity - (bits[i] & INT64_MAX)) >> 63;
        const int64_t mask = present & ~nan, key = flip_negative(bits[i]) & mask;
        const int64_t for_low = key | (INT64_MAX & ~mask), for_high = key | (INT64_MIN & ~mask);
        nans |= nan & present;
        low = SW_MIN(low, for_low);
        high = SW_MAX(high, for_high);
    }
    stats->no_nans = !nans;
    stats->has_min = stats->has_max = low <= high;
    stats->min.i = flip_negative(low);
    stats->max.i = flip_negative(high);
}

SW_VECTORIZED static void bound_floats(const int64_t *bits, const uint8_t *valid, size_t rows,
                                       sw_stats *stats)
{
    if (valid)
        bound_floats_with(bits, valid, rows, stats);
    else
        bound_floats_with(bits, NULL, rows, stats);
}

static void bound_bools(const uint8_t *values, const uint8_t *valid, size_t rows, sw_stats *stats)
{
    uint8_t any_false = 0, any_true = 0;
    for (size_t i = 0; i < rows; i++) {
        const uint8_t present = valid ? valid[i] : 1;
        any_false |= present & ~values[i];
        any_true |= present & values[i];
    }
    stats->min.i = !any_false;
    stats->max.i = any_true;
}

/* Eight bytes of a string, from `at` on, as a number of the same order. */
SW_INLINE uint64_t order_word(sw_str text, size_t at)
{
    return __builtin_bswap64(sw_load_prefix(text.data + at, text.size - at));
}

SW_INLINE bool is_before(sw_str a, sw_str b)
{
    for (size_t at = 0, size = SW_MIN(a.size, b.size); at < size; at += 8) {
        const uint64_t from_a = order_word(a, at), from_b = order_word(b, at);
        if (from_a != from_b)
            return from_a < from_b;
    }
    return a.size < b.size;
}

static void bound_strs(const sw_vector *vector, size_t first, size_t rows, sw_stats *stats)
{
    sw_str low = vector->strs[first], high = low;
    uint64_t low_word = order_word(low, 0), high_word = low_word;
    for (size_t i = first + 1; i < rows; i++) {
        const sw_str text = vector->strs[i];
        const uint64_t word = order_word(text, 0);
        if (SW_LIKELY(word > low_word && word < high_word) || !sw_is_valid(vector, i))
            continue;
        if (word <= low_word && is_before(text, low)) {
            low = text;
            low_word = word;
        } else if (word >= high_word && is_before(high, text)) {
            high = text;
            high_word = word;
        }
    }
    stats->min.s = low;
    stats->max.s = high;
}

static void bound_wides(const sw_vector *vector, size_t first, size_t rows, sw_stats *stats)
{
    sw_wide low = vector->wides[first], high = low;
    for (size_t i = first + 1; i < rows; i++) {
        const sw_wide value = sw_is_valid(vector, i) ? vector->wides[i] : low;
        low = SW_MIN(low, value);
        high = SW_MAX(high, value);
    }
    stats->min.w = low;
    stats->max.w = high;
}

sw_stats sw_stats_of(const sw_vector *vector, size_t rows, size_t *nulls)
{
    const size_t present = vector->valid ? sw_mask_ones(vector->valid, rows) : rows;
    const uint8_t *valid = present < rows ? vector->valid : NULL;
    if (nulls)
        *nulls = rows - present;
    sw_stats stats = {.no_nulls = !valid, .all_nulls = !present, .no_nans = true};
    if (!present)
        return stats;
    stats.has_min = stats.has_max = true;
    size_t first = 0;
    while (!sw_is_valid(vector, first))
        first++;
    switch (vector->storage) {
    case SW_BOOLS: bound_bools(vector->bools, valid, rows, &stats); break;
    case SW_FLOATS: bound_floats(vector->ints, valid, rows, &stats); break;
    case SW_WIDES: bound_wides(vector, first, rows, &stats); break;
    case SW_STRS: bound_strs(vector, first, rows, &stats); break;
    default:
        if (valid)
            bound_ints(vector->ints, valid, rows, &stats);
        else
            sw_int_range(vector->ints, rows, &stats.min.i, &stats.max.i);
    }
    return stats;
}

void sw_stats_merge(sw_stats *into, const sw_stats *other, sw_storage storage)
{
    if (other->has_min && (!into->has_min || sw_value_compare(storage, other->min, into->min) < 0))
        into->min = other->min;
    if (other->has_max && (!into->has_max || sw_value_compare(storage, other->max, into->max) > 0))
        into->max = other->max;
    into->has_min |= other->has_min;
    into->has_max |= other->has_max;
    into->no_nulls &= other->no_nulls;
    into->all_nulls &= other->all_nulls;
    into->no_nans &= other->no_nans;
}

sw_stats sw_stats_cast(const sw_cast *cast, sw_stats stats)
{
    const bool of_numbers = sw_storage_of(cast->from) != SW_STRS && sw_storage_of(cast->to) != SW_STRS;
    const bool keeps_order = of_numbers && sw_cast_is_lossless(cast->from, cast->to);
    stats.has_min = stats.has_min && keeps_order && sw_cast_value(cast, stats.min, &stats.min);
    stats.has_max = stats.has_max && keeps_order && sw_cast_value(cast, stats.max, &stats.max);
    stats.no_nans &= of_numbers;
    return stats;
}
