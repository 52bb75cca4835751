/* Nulls that were left out, runs and picked rows all come to one thing: for each row of the result, the
 * number of the stored value that it takes. */
#include "core/codec/page_form.h"

typedef struct {
    size_t stored;         /* Values in the page. */
    const uint32_t *takes; /* For each row of the result; NULL if they are the stored values. */
    size_t count;
    uint32_t space[SW_PAGE_ROOM];
} row_map;

/* Follows the map through a mask of the values that are stored. */
static void map_through(row_map *map, const uint8_t *mask, size_t ones)
{
    if (!map->takes) {
        sw_mask_ranks(mask, map->stored, map->space);
    } else {
        uint32_t ranks[SW_PAGE_ROOM];
        sw_mask_ranks(mask, map->stored, ranks);
        for (size_t i = 0; i < map->count; i++)
            map->space[i] = ranks[map->takes[i]];
    }
    map->takes = map->space;
    map->stored = ones;
}

static void get_numbers(sw_bytes *in, const row_map *map, bool are_floats, int64_t *out)
{
    int64_t stored[SW_PAGE_ROOM];
    int64_t *to = map->takes ? stored : out;
    if (are_floats)
        sw_decode_floats(in, map->stored, (double *)to);
    else
        sw_decode_ints(in, map->stored, to);
    if (map->takes && !in->damaged)
        sw_gather_values(stored, sizeof *stored, map->takes, map->count, out);
}

static void get_wides(sw_bytes *in, const row_map *map, sw_wide *out)
{
    int64_t half[SW_PAGE_ROOM];
    get_numbers(in, map, false, half);
    for (size_t i = 0; !in->damaged && i < map->count; i++)
        out[i] = half[i];
    get_numbers(in, map, false, half);
    for (size_t i = 0; !in->damaged && i < map->count; i++)
        out[i] ^= (sw_wide)((sw_uwide)(uint64_t)half[i] << 64);
}

static void get_bools(sw_bytes *in, const row_map *map, uint8_t *out)
{
    uint8_t stored[SW_PAGE_ROOM];
    sw_decode_mask(in, map->stored, map->takes ? stored : out);
    if (map->takes)
        sw_gather_values(stored, 1, map->takes, map->count, out);
}

/* Returns the largest. */
SW_VECTORIZED static uint64_t narrow_codes(const int64_t *restrict wide, size_t count,
                                           uint32_t *restrict codes)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < count; i++) {
        codes[i] = (uint32_t)wide[i];
        largest = SW_MAX(largest, (uint64_t)wide[i]);
    }
    return largest;
}

static sw_status get_coded(sw_page *page, const row_map *map, sw_column *space, sw_vector *out)
{
    const sw_page_dictionary *dictionary = page->dictionary;
    int64_t wide[SW_PAGE_ROOM];
    uint32_t *codes = sw_buffer_scratch(&space->codes, map->count * sizeof *codes);
    SW_NEED(sw_heap_ctx(space->heap), codes);
    get_numbers(&page->bytes, map, false, wide);
    if (page->bytes.damaged ||
        !sw_bytes_require(&page->bytes,
                          dictionary && narrow_codes(wide, map->count, codes) < dictionary->hint.count))
        return SW_OK;
    sw_gather_values(dictionary->values.values, sw_storage_width(space->storage), codes, map->count,
                     space->values);
    if (space->storage == SW_STRS) {
        out->codes = codes;
        out->dictionary = &dictionary->hint;
    }
    return SW_OK;
}

/* The strings of the runs make a dictionary hint. */
static sw_status get_runs(sw_page *page, row_map *map, sw_column *space, sw_vector *out)
{
    sw_ctx *ctx = sw_heap_ctx(space->heap);
    uint8_t starts[SW_PAGE_ROOM];
    const size_t runs = sw_decode_mask(&page->bytes, map->stored, starts);
    if (!sw_bytes_require(&page->bytes, runs > 0))
        return SW_OK;
    map_through(map, starts, runs);
    sw_dictionary *hint = sw_buffer_scratch(&space->codes, sizeof *hint + runs * sizeof(sw_str) +
                                                               map->count * sizeof(uint32_t));
    SW_NEED(ctx, hint);
    sw_str *strs = (sw_str *)(hint + 1);
    *hint = (sw_dictionary){strs, (uint32_t)runs, sw_dictionary_id(ctx)};
    SW_TRY(sw_decode_strs(&page->bytes, runs, NULL, runs, &space->text, strs, &page->is_ascii));
    if (page->bytes.damaged)
        return SW_OK;
    out->codes = memcpy(strs + runs, map->takes, map->count * sizeof *map->takes);
    out->dictionary = hint;
    sw_gather_values(strs, sizeof *strs, out->codes, map->count, space->strs);
    return SW_OK;
}

static sw_status get_values(sw_page *page, size_t form, row_map *map, sw_column *space, sw_vector *out)
{
    sw_bytes *in = &page->bytes;
    if (form & SW_PAGE_IS_CODED)
        return get_coded(page, map, space, out);
    switch (space->storage) {
    case SW_BOOLS: get_bools(in, map, space->bools); return SW_OK;
    case SW_WIDES: get_wides(in, map, space->wides); return SW_OK;
    case SW_STRS:
        if (form & SW_PAGE_HAS_RUNS)
            return get_runs(page, map, space, out);
        return sw_decode_strs(in, map->stored, map->takes, map->count, &space->text, space->strs,
                              &page->is_ascii);
    default: get_numbers(in, map, space->storage == SW_FLOATS, space->ints); return SW_OK;
    }
}

sw_status sw_decode_page(sw_page *page, sw_column *space, sw_vector *out)
{
    row_map map;
    map.stored = page->rows;
    map.takes = page->picks;
    map.count = page->pick_count;
    const size_t form = sw_get_count(&page->bytes, SW_PAGE_FORMS - 1);
    page->is_ascii = true;
    page->is_coded = form & SW_PAGE_IS_CODED;
    SW_TRY(sw_column_start(space, map.count));
    size_t present = page->rows;
    if (form & SW_PAGE_HAS_NULLS) {
        uint8_t all_valid[SW_PAGE_ROOM];
        uint8_t *valid = page->picks ? all_valid : space->valid;
        present = sw_decode_mask(&page->bytes, page->rows, valid);
        space->has_nulls = true;
        if (page->picks)
            sw_gather_values(valid, 1, page->picks, map.count, space->valid);
        if (present && form & SW_PAGE_LEAVES_OUT_NULLS)
            map_through(&map, valid, present);
    }
    *out = sw_column_view(space);
    if (present)
        return get_values(page, form, &map, space, out);
    sw_column_set(space, 0, map.count, (sw_value){.is_null = true});
    return SW_OK;
}
