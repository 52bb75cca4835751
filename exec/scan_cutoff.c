#include "exec/scan_cutoff.h"

bool sw_cutoff_drops_all(const sw_cutoff *cutoff, int lane, sw_storage storage, const sw_stats *stats)
{
    const sw_value bound = cutoff->lanes[lane].bound;
    if (!cutoff->lanes[lane].known)
        return false;
    if (!cutoff->descending)
        return stats->no_nulls && stats->has_min && sw_value_compare(storage, stats->min, bound) > 0;
    if (stats->all_nulls)
        return !bound.is_null;
    const bool max_is_largest = stats->has_max && (storage != SW_FLOATS || stats->no_nans);
    return max_is_largest && sw_value_compare(storage, stats->max, bound) < 0;
}

SW_VECTORIZED static void mark_ints(const int64_t *restrict keys, size_t rows, int64_t bound, bool descending,
                                    uint8_t *restrict useful)
{
    for (size_t i = 0; i < rows; i++)
        useful[i] = descending ? keys[i] >= bound : keys[i] <= bound;
}

/* Keeps every row that a NaN takes part in comparing. */
SW_VECTORIZED static void mark_floats(const double *restrict keys, size_t rows, double bound, bool descending,
                                      uint8_t *restrict useful)
{
    for (size_t i = 0; i < rows; i++)
        useful[i] = descending ? !(keys[i] < bound) : !(keys[i] > bound);
}

static void mark_others(const sw_vector *keys, size_t rows, sw_value bound, bool descending, uint8_t *useful)
{
    for (size_t i = 0; i < rows; i++) {
        const int order = keys->storage == SW_STRS
                              ? sw_str_compare(keys->strs[i], bound.s)
                              : sw_value_compare(keys->storage, sw_vector_get(keys, i), bound);
        useful[i] = descending ? order >= 0 : order <= 0;
    }
}

SW_VECTORIZED static void mark_nulls(const uint8_t *restrict valid, size_t rows, bool descending,
                                     uint8_t *restrict useful)
{
    for (size_t i = 0; i < rows; i++)
        useful[i] = descending ? useful[i] & valid[i] : useful[i] | (valid[i] ^ 1);
}

static void mark_useful(const sw_cutoff *cutoff, int lane, const sw_vector *keys, size_t rows,
                        uint8_t *useful)
{
    const sw_value bound = cutoff->lanes[lane].bound;
    const bool descending = cutoff->descending;
    if (!cutoff->lanes[lane].known || (bound.is_null && descending)) {
        memset(useful, 1, rows);
        return;
    }
    if (bound.is_null)
        memset(useful, 0, rows);
    else if (keys->storage == SW_INTS)
        mark_ints(keys->ints, rows, bound.i, descending, useful);
    else if (keys->storage == SW_FLOATS)
        mark_floats(keys->floats, rows, bound.f, descending, useful);
    else
        mark_others(keys, rows, bound, descending, useful);
    if (keys->valid)
        mark_nulls(keys->valid, rows, descending, useful);
}

size_t sw_cutoff_select(const sw_cutoff *cutoff, int lane, const sw_vector *keys, size_t rows,
                        const uint32_t *candidates, size_t count, uint32_t *kept)
{
    uint8_t useful[SW_BATCH_ROWS + SW_SLACK];
    mark_useful(cutoff, lane, keys, rows, useful);
    if (!candidates)
        return sw_select(useful, count, kept);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        kept[found] = candidates[i];
        found += useful[candidates[i]];
    }
    return found;
}
