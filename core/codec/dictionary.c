/* Linear probing in a sparse table. Numbers and short strings first take one look at their own slot, in a
 * loop without branches; only the rows that it does not settle are searched for. */
#include "core/codec/dictionary.h"

#include "core/codec/bytes.h"
#include "core/hash.h"

#define NO_CODE UINT32_MAX

enum { SHORT_TEXT = 15, SPARSE_SLOTS = 16384 };

/* A number, or a short string and its size. */
typedef struct {
    uint64_t low, high;
} short_key;

/* No int, float or string has this key. */
#define NO_KEY ((short_key){0, (uint64_t)0x20 << 56})

struct sw_dictionary_builder {
    sw_heap *heap;
    sw_column entries;
    size_t count, text_bytes;
    uint32_t *slots; /* Each holds a code, or NO_CODE. */
    size_t slot_count, capacity;
    short_key *keys;  /* At each code plus one, so that NO_CODE finds one too. */
    uint64_t hint_id; /* Of the dictionary hint that was seen last. */
    bool hint_mapped;
    sw_buffer hint_codes; /* The code of each of its entries, or NO_CODE. */
};

sw_dictionary_builder *sw_dictionary_builder_new(sw_heap *parent, sw_storage storage)
{
    sw_heap *heap = sw_heap_new(parent);
    sw_dictionary_builder *builder = SW_NEW(heap, sw_dictionary_builder, 1);
    if (!builder)
        return NULL;
    builder->heap = builder->hint_codes.heap = heap;
    sw_column_init(&builder->entries, heap, storage);
    return builder;
}

void sw_dictionary_builder_free(sw_dictionary_builder *builder)
{
    if (builder)
        sw_heap_free(builder->heap);
}

/* Longer strings than SHORT_TEXT get keys that no short one has. */
SW_INLINE short_key key_at(sw_storage storage, const void *values, size_t row)
{
    static const uint64_t ONES_THEN_ZEROS[4] = {UINT64_MAX, UINT64_MAX};
    const uint64_t *words = values;
    if (storage != SW_STRS)
        return storage == SW_WIDES ? (short_key){words[2 * row], words[2 * row + 1]}
                                   : (short_key){words[row], 0};
    const sw_str text = ((const sw_str *)values)[row];
    const size_t size = SW_MIN(text.size, SHORT_TEXT + 1);
    const char *mask = (const char *)ONES_THEN_ZEROS + sizeof(short_key) - size;
    const uint64_t high = sw_load64(text.data + 8) & sw_load64(mask + 8);
    return (short_key){sw_load64(text.data) & sw_load64(mask), high | (uint64_t)size << 56};
}

SW_INLINE bool is_short(sw_storage storage, const void *values, size_t row)
{
    return storage != SW_STRS || ((const sw_str *)values)[row].size <= SHORT_TEXT;
}

/* A long string must be compared in full. */
SW_INLINE short_key entry_key(sw_storage storage, const void *values, size_t row)
{
    return is_short(storage, values, row) ? key_at(storage, values, row) : NO_KEY;
}

SW_INLINE uint64_t hash_key(short_key key)
{
    return sw_hash_fold(key.low ^ 0xa0761d6478bd642fU, key.high ^ 0xe7037ed1a0b428dbU);
}

SW_INLINE uint64_t hash_at(sw_storage storage, const void *values, size_t row)
{
    if (is_short(storage, values, row))
        return hash_key(key_at(storage, values, row));
    return sw_hash_str(((const sw_str *)values)[row], 0);
}

SW_INLINE bool equal_at(sw_storage storage, const void *a, size_t a_row, const void *b, size_t b_row)
{
    if (storage == SW_STRS)
        return sw_str_equal_padded(((const sw_str *)a)[a_row], ((const sw_str *)b)[b_row]);
    if (storage == SW_WIDES)
        return ((const sw_wide *)a)[a_row] == ((const sw_wide *)b)[b_row];
    return ((const uint64_t *)a)[a_row] == ((const uint64_t *)b)[b_row];
}

/* The slot that holds the value's code, or the empty one where it belongs. */
SW_INLINE uint32_t *find_slot(const sw_dictionary_builder *builder, sw_storage storage, const void *values,
                              size_t row)
{
    const size_t mask = builder->slot_count - 1;
    for (size_t slot = hash_at(storage, values, row);; slot++) {
        uint32_t *code = &builder->slots[slot & mask];
        if (*code == NO_CODE || equal_at(storage, builder->entries.values, *code, values, row))
            return code;
    }
}

static sw_status grow(sw_dictionary_builder *builder)
{
    const sw_storage storage = builder->entries.storage;
    sw_free(builder->slots);
    builder->slot_count = SW_MAX(builder->slot_count * (builder->slot_count < SPARSE_SLOTS ? 4 : 2), 256);
    builder->capacity = builder->slot_count / (builder->slot_count < SPARSE_SLOTS ? 16 : 4);
    const size_t slot_bytes = builder->slot_count * sizeof *builder->slots;
    builder->slots = sw_alloc(builder->heap, slot_bytes + (builder->capacity + 1) * sizeof(short_key));
    SW_NEED(sw_heap_ctx(builder->heap), builder->slots);
    builder->keys = (short_key *)(builder->slots + builder->slot_count);
    memset(builder->slots, 0xff, slot_bytes);
    builder->keys[0] = NO_KEY;
    for (size_t code = 0; code < builder->count; code++) {
        *find_slot(builder, storage, builder->entries.values, code) = (uint32_t)code;
        builder->keys[code + 1] = entry_key(storage, builder->entries.values, code);
    }
    return sw_column_grow(&builder->entries, builder->capacity, builder->count);
}

SW_INLINE sw_status add_entry(sw_dictionary_builder *builder, sw_storage storage, const void *values,
                              size_t row, uint32_t *slot)
{
    sw_column *entries = &builder->entries;
    if (storage == SW_STRS) {
        const sw_str text = ((const sw_str *)values)[row];
        char *copy = sw_arena_take(&entries->text, text.size);
        SW_NEED(sw_heap_ctx(builder->heap), copy);
        sw_copy_padded(copy, text);
        entries->strs[builder->count] = (sw_str){copy, text.size};
        builder->text_bytes += text.size;
    } else {
        const size_t width = sw_storage_width(storage);
        memcpy(entries->bools + builder->count * width, (const char *)values + row * width, width);
    }
    *slot = (uint32_t)builder->count++;
    builder->keys[builder->count] = entry_key(storage, values, row);
    return builder->count < builder->capacity ? SW_OK : grow(builder);
}

SW_INLINE sw_status code_of(sw_dictionary_builder *builder, sw_storage storage, const void *values,
                            size_t row, uint32_t *code)
{
    uint32_t *slot = find_slot(builder, storage, values, row);
    if (SW_LIKELY(*slot != NO_CODE)) {
        *code = *slot;
        return SW_OK;
    }
    *code = (uint32_t)builder->count;
    return add_entry(builder, storage, values, row, slot);
}

/* Lists the rows whose own slot does not hold them, and returns how many. */
SW_INLINE size_t look_once(const sw_dictionary_builder *builder, sw_storage storage, const sw_vector *vector,
                           size_t first, size_t end, size_t rows, uint32_t *restrict codes,
                           uint32_t *restrict missed)
{
    const void *values = vector->values;
    const uint32_t *slots = builder->slots;
    const short_key *keys = builder->keys;
    const size_t mask = builder->slot_count - 1;
    size_t count = 0;
    for (size_t row = first; row < end; row++) {
        if (storage == SW_STRS && row + SW_PREFETCH_ROWS < rows)
            __builtin_prefetch(((const sw_str *)values)[row + SW_PREFETCH_ROWS].data);
        const short_key key = key_at(storage, values, row);
        const uint32_t code = slots[hash_key(key) & mask];
        const short_key there = keys[(uint32_t)(code + 1)];
        const bool differs = (key.low ^ there.low) | (key.high ^ there.high);
        codes[row] = code;
        missed[count] = (uint32_t)row;
        count += differs | (storage == SW_WIDES && code == NO_CODE);
    }
    return count;
}

SW_INLINE sw_status add_as(sw_dictionary_builder *builder, sw_storage storage, const sw_vector *vector,
                           size_t rows, uint32_t *restrict codes)
{
    enum { STEP = 256 };
    const uint8_t *valid = vector->valid;
    for (size_t first = 0; first < rows; first += STEP) {
        const size_t end = SW_MIN(rows, first + STEP);
        uint32_t missed[STEP] = {0};
        size_t count = 0;
        if (builder->text_bytes <= builder->count * SHORT_TEXT)
            count = look_once(builder, storage, vector, first, end, rows, codes, missed);
        else
            for (; count < end - first; count++)
                missed[count] = (uint32_t)(first + count);
        for (size_t i = 0; i < count; i++)
            if (!valid || valid[missed[i]])
                SW_TRY(code_of(builder, storage, vector->values, missed[i], &codes[missed[i]]));
    }
    for (size_t row = 0; valid && row < rows; row++)
        codes[row] &= -(uint32_t)valid[row];
    return SW_OK;
}

SW_VECTORIZED static sw_status add_plain(sw_dictionary_builder *builder, const sw_vector *values, size_t rows,
                                         uint32_t *codes)
{
    switch (values->storage) {
    case SW_STRS: return add_as(builder, SW_STRS, values, rows, codes);
    case SW_WIDES: return add_as(builder, SW_WIDES, values, rows, codes);
    default: return add_as(builder, SW_INTS, values, rows, codes);
    }
}

static sw_status add_hinted(sw_dictionary_builder *builder, const sw_vector *values, size_t rows,
                            uint32_t *restrict codes)
{
    if (!builder->hint_mapped) {
        const size_t size = values->dictionary->count * sizeof *codes;
        SW_NEED(sw_heap_ctx(builder->heap), sw_buffer_scratch(&builder->hint_codes, size));
        memset(builder->hint_codes.data, 0xff, size);
        builder->hint_mapped = true;
    }
    uint32_t *mapped = (uint32_t *)builder->hint_codes.data;
    const uint32_t *hints = values->codes;
    const uint8_t *valid = values->valid;
    for (size_t row = 0; row < rows; row++) {
        const uint32_t present = valid ? -(uint32_t)valid[row] : UINT32_MAX;
        codes[row] = mapped[hints[row]] & present;
        if (SW_UNLIKELY(codes[row] == NO_CODE)) {
            SW_TRY(code_of(builder, SW_STRS, values->strs, row, &codes[row]));
            mapped[hints[row]] = codes[row];
        }
    }
    return SW_OK;
}

sw_status sw_dictionary_add(sw_dictionary_builder *builder, const sw_vector *values, size_t rows,
                            uint32_t *codes)
{
    if (!builder->slots)
        SW_TRY(grow(builder));
    /* The map of a hint must be small beside the rows, in the time to clear it and in memory. */
    const sw_dictionary *hint = values->storage == SW_STRS ? values->dictionary : NULL;
    if (!hint || hint->count > 16 * rows)
        return add_plain(builder, values, rows, codes);
    builder->hint_mapped &= hint->id == builder->hint_id;
    builder->hint_id = hint->id;
    return add_hinted(builder, values, rows, codes);
}

size_t sw_dictionary_count(const sw_dictionary_builder *builder)
{
    return builder->count;
}

size_t sw_dictionary_text_bytes(const sw_dictionary_builder *builder)
{
    return builder->text_bytes;
}

sw_vector sw_dictionary_entries(const sw_dictionary_builder *builder)
{
    return sw_column_view(&builder->entries);
}

/* Chao's estimator: the values seen once and twice tell how many were not seen. */
size_t sw_guess_distinct(const uint32_t *codes, const uint8_t *valid, size_t rows)
{
    uint16_t times[SW_BATCH_ROWS] = {0};
    rows = SW_MIN(rows, SW_BATCH_ROWS);
    for (size_t row = 0; row < rows; row++)
        times[codes[row] % SW_BATCH_ROWS] += !valid || valid[row];
    size_t seen = 0, once = 0, twice = 0;
    for (size_t code = 0; code < rows; code++) {
        seen += times[code] > 0;
        once += times[code] == 1;
        twice += times[code] == 2;
    }
    return seen + (once ? once * (once - 1) / (2 * (twice + 1)) : 0);
}
