#include "exec/key_cache.h"

#include "core/bitpack.h"

enum {
    CELLS_MAX = 128 * 1024,
    CELLS_PER_ROW = 8, /* Clearing the array must cost little beside the rows that have come. */
    REST_BATCHES = 32, /* Not tried after one that did not suit. */
};

/* Digit 0 of a key is null; the others are its codes, or its ints from `low` on. */
typedef struct {
    uint64_t dictionary;
    int64_t low;
    uint32_t digits;
} key_range;

struct sw_key_cache {
    int key_count, resting;
    key_range *ranges;
    bool laid_out;
    size_t credit; /* Cells that may still be cleared. */
    sw_buffer array;
};

sw_key_cache *sw_key_cache_new(sw_heap *heap, int key_count)
{
    sw_key_cache *cache = SW_NEW(heap, sw_key_cache, 1);
    key_range *ranges = SW_NEW(heap, key_range, key_count);
    if (!cache || !ranges)
        return NULL;
    *cache = (sw_key_cache){.key_count = key_count, .ranges = ranges, .array = {.heap = heap}};
    return cache;
}

void sw_key_cache_clear(sw_key_cache *cache)
{
    cache->laid_out = false;
}

/* Keeps the old range too where that is affordable, and leaves room above for keys that rise. */
static key_range widen(key_range old, bool keep_old, int64_t min, int64_t max, int key_count)
{
    sw_wide low = min, high = max;
    if (keep_old && SW_MAX(high, (sw_wide)old.low + old.digits) - SW_MIN(low, old.low) < CELLS_MAX) {
        high = SW_MAX(high, (sw_wide)old.low + old.digits - 2);
        low = SW_MIN(low, old.low);
    }
    const sw_wide values = high - low + 1;
    const sw_wide digits = 1 + values + (key_count == 1 ? SW_MIN(values / 4, CELLS_MAX - 1 - values) : 0);
    return (key_range){.low = (int64_t)low, .digits = values < CELLS_MAX ? (uint32_t)digits : UINT32_MAX};
}

static key_range range_for(const sw_key_cache *cache, key_range old, const sw_vector *key, size_t rows)
{
    if (key->dictionary)
        return (key_range){.dictionary = key->dictionary->id, .digits = key->dictionary->count + 1};
    if (key->storage != SW_INTS)
        return (key_range){.digits = key->storage == SW_BOOLS ? 3 : UINT32_MAX};
    int64_t min, max;
    sw_int_range(key->ints, rows, &min, &max);
    if (cache->laid_out && min >= old.low && (uint64_t)max - (uint64_t)old.low < old.digits - 1)
        return old;
    return widen(old, cache->laid_out, min, max, cache->key_count);
}

SW_VECTORIZED static void add_digits(const sw_vector *key, key_range range, size_t rows,
                                     uint32_t *restrict cells)
{
    uint32_t digits[SW_BATCH_ROWS];
    if (key->dictionary) {
        for (size_t i = 0; i < rows; i++)
            digits[i] = key->codes[i] + 1;
    } else if (key->storage == SW_BOOLS) {
        for (size_t i = 0; i < rows; i++)
            digits[i] = (key->bools[i] & 1) + 1;
    } else {
        for (size_t i = 0; i < rows; i++)
            digits[i] = (uint32_t)key->ints[i] - (uint32_t)range.low + 1;
    }
    if (key->valid)
        for (size_t i = 0; i < rows; i++)
            digits[i] *= key->valid[i];
    for (size_t i = 0; i < rows; i++)
        cells[i] = cells[i] * range.digits + digits[i];
}

sw_status sw_key_cache_locate(sw_key_cache *cache, const sw_batch *rows, uint32_t *cells, uint32_t **array)
{
    *array = NULL;
    cache->credit = SW_MIN(cache->credit + rows->rows * CELLS_PER_ROW, (size_t)8 * CELLS_MAX);
    if (!rows->rows || (cache->resting && cache->resting--))
        return SW_OK;
    uint64_t cell_count = 1;
    bool same = cache->laid_out;
    for (int i = 0; i < cache->key_count && cell_count <= CELLS_MAX; i++) {
        const key_range old = cache->ranges[i], range = range_for(cache, old, &rows->columns[i], rows->rows);
        same &= range.dictionary == old.dictionary && range.low == old.low && range.digits == old.digits;
        cache->ranges[i] = range;
        cell_count *= range.digits;
    }
    if (!same) {
        const size_t affordable = SW_MIN(CELLS_MAX, sw_memory_total(sw_heap_ctx(cache->array.heap)) / 256);
        cache->laid_out = cell_count <= SW_MIN(cache->credit, affordable);
        if (!cache->laid_out) {
            cache->resting = REST_BATCHES;
            return SW_OK;
        }
        cache->credit -= cell_count;
        SW_NEED(sw_heap_ctx(cache->array.heap),
                sw_buffer_scratch(&cache->array, cell_count * sizeof **array));
        memset(cache->array.data, 0xff, cell_count * sizeof **array);
    }
    memset(cells, 0, rows->rows * sizeof *cells);
    for (int i = 0; i < cache->key_count; i++)
        add_digits(&rows->columns[i], cache->ranges[i], rows->rows, cells);
    *array = (uint32_t *)cache->array.data;
    return SW_OK;
}

SW_VECTORIZED static bool any_unknown(const uint32_t *ids, size_t rows)
{
    uint32_t highest = 0;
    for (size_t i = 0; i < rows; i++)
        highest = SW_MAX(highest, ids[i]);
    return highest == SW_NO_ROW;
}

size_t sw_key_cache_read(const uint32_t *array, const uint32_t *cells, size_t rows, uint32_t *ids,
                         uint32_t *missed)
{
    sw_gather_values(array, sizeof *array, cells, rows, ids);
    if (!any_unknown(ids, rows))
        return 0;
    size_t count = 0;
    for (size_t i = 0; i < rows; i++) {
        missed[count] = (uint32_t)i;
        count += ids[i] == SW_NO_ROW;
    }
    return count;
}
