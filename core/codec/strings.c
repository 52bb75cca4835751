#include "core/codec/strings.h"

#include "core/bitpack.h"
#include "core/codec/alphabet.h"

enum { PLAIN_TEXT, PACKED_TEXT };
enum {
    SHARED_BYTES_MAX = 256, /* Of a start or end; bounds what a page can grow to. */
    LEAST_PACKED_BYTES = 128,
};

/* ---- Bounds ---- */

/* Whether bound `a` covers strings that `b` does not. */
static bool reaches_higher(const sw_text_bounds *a, const sw_text_bounds *b)
{
    const int order = memcmp(a->high, b->high, SW_MIN(a->high_size, b->high_size));
    if (order)
        return order > 0;
    if (a->high_size == b->high_size)
        return a->high_is_cut;
    return a->high_size < b->high_size ? a->high_is_cut : !b->high_is_cut;
}

void sw_text_bounds_merge(sw_text_bounds *into, const sw_text_bounds *other)
{
    if (!other->any)
        return;
    if (!into->any ||
        sw_str_compare((sw_str){other->low, other->low_size}, (sw_str){into->low, into->low_size}) < 0) {
        memcpy(into->low, other->low, sizeof into->low);
        into->low_size = other->low_size;
    }
    if (!into->any || reaches_higher(other, into)) {
        memcpy(into->high, other->high, sizeof into->high);
        into->high_size = other->high_size;
        into->high_is_cut = other->high_is_cut;
    }
    into->any = true;
}

/* `low` and `high` bound the eight bytes after the shared start, padded with zeros, as big-endian numbers. */
static void widen_bounds(sw_text_bounds *bounds, sw_str start, uint64_t low, uint64_t high, size_t longest)
{
    sw_text_bounds found = {.any = true, .high_is_cut = longest > start.size + 8};
    if (start.size + 8 > SW_BOUND_BYTES) {
        start.size = SW_MIN(start.size, SW_BOUND_BYTES);
        found.low_size = found.high_size = (uint8_t)start.size;
        found.high_is_cut = longest > start.size;
    } else {
        sw_store64(found.low + start.size, __builtin_bswap64(low));
        sw_store64(found.high + start.size, __builtin_bswap64(high));
        found.low_size = (uint8_t)(start.size + (low ? 8 - (size_t)__builtin_ctzll(low) / 8 : 0));
        found.high_size = (uint8_t)SW_MIN(longest, start.size + 8);
    }
    memcpy(found.low, start.data, start.size);
    memcpy(found.high, start.data, start.size);
    sw_text_bounds_merge(bounds, &found);
}

/* ---- Encoding ---- */

typedef struct {
    size_t shortest, longest, total;
} size_survey;

SW_VECTORIZED static void survey_sizes(const sw_str *restrict values, size_t count, int64_t *restrict sizes,
                                       size_survey *found)
{
    size_t shortest = SIZE_MAX, longest = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t size = values[i].size;
        sizes[i] = (int64_t)size;
        shortest = SW_MIN(shortest, size);
        longest = SW_MAX(longest, size);
        total += size;
    }
    *found = (size_survey){shortest, longest, total};
}

enum { PROBE_ROWS = 16 }; /* Most columns share nothing, which a few rows show. */

/* How many of the 32 bytes from `at` on are the same in all. */
SW_VECTORIZED static size_t shared_from(const sw_str *values, size_t count, size_t at)
{
    typedef uint64_t block __attribute__((vector_size(32)));
    block first, other, differs = {0};
    memcpy(&first, values[0].data + at, sizeof first);
    for (size_t i = 1; i < count; i++) {
        sw_prefetch_strs(values, i, count);
        memcpy(&other, values[i].data + at, sizeof other);
        differs |= other ^ first;
    }
    for (size_t word = 0; word < 4; word++)
        if (differs[word])
            return 8 * word + (size_t)__builtin_ctzll(differs[word]) / 8;
    return sizeof first;
}

static size_t shared_start(const sw_str *values, size_t count, size_t limit)
{
    size_t size = 0;
    for (size_t more = 32; more == 32 && size < limit; size += more)
        more = shared_from(values, SW_MIN(count, PROBE_ROWS), size) ? shared_from(values, count, size) : 0;
    return SW_MIN(size, limit);
}

/* How many of the 8 bytes that end `back` bytes before the end are the same in all, from the last down. */
static size_t shared_before(const sw_str *values, size_t count, size_t back)
{
    const uint64_t first = sw_load64(values[0].data + values[0].size - back - 8);
    uint64_t differs = 0;
    for (size_t i = 1; i < count; i++)
        differs |= sw_load64(values[i].data + values[i].size - back - 8) ^ first;
    return differs ? (size_t)__builtin_clzll(differs) / 8 : 8;
}

static size_t shared_end(const sw_str *values, size_t count, size_t shortest, size_t limit)
{
    size_t size = 0;
    for (size_t more = 8; more == 8 && size < limit && size + 8 <= shortest; size += more)
        more =
            shared_before(values, SW_MIN(count, PROBE_ROWS), size) ? shared_before(values, count, size) : 0;
    return SW_MIN(size, limit);
}

/* Joins what is left of each string, and bounds the first word of that. */
SW_VECTORIZED static void join_middles(const sw_str *restrict values, size_t count, size_t start, size_t end,
                                       char *restrict text, uint64_t *low, uint64_t *high)
{
    static const uint64_t FIRST_BYTES[] = {
        0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, UINT64_MAX};
    uint64_t lowest = UINT64_MAX, highest = 0;
    for (size_t i = 0; i < count; i++) {
        sw_prefetch_strs(values, i, count);
        const sw_str rest = {values[i].data + start, values[i].size - start};
        const uint64_t word = __builtin_bswap64(sw_load64(rest.data) & FIRST_BYTES[SW_MIN(rest.size, 8)]);
        lowest = SW_MIN(lowest, word);
        highest = SW_MAX(highest, word);
        text = sw_copy_padded(text, (sw_str){rest.data, rest.size - end});
    }
    *low = lowest;
    *high = highest;
}

sw_status sw_encode_strs(const sw_str *values, size_t count, bool bytewise, sw_text_bounds *bounds,
                         sw_buffer *out)
{
    int64_t sizes[SW_BATCH_ROWS];
    size_survey found;
    survey_sizes(values, count, sizes, &found);
    const size_t start = shared_start(values, count, SW_MIN(found.shortest, SHARED_BYTES_MAX));
    const size_t end =
        shared_end(values, count, found.shortest, SW_MIN(found.shortest - start, SHARED_BYTES_MAX));
    const size_t text_size = found.total - count * (start + end);
    SW_TRY(sw_buffer_reserve(out, start + end + text_size + sw_numbers_bound(count) + SW_SLACK));

    char *next = sw_put_sized(out->data + out->size, (sw_str){values[0].data, start});
    next = sw_put_sized(next, (sw_str){values[0].data + values[0].size - end, end});
    char *form = sw_put_varint(next, text_size), *text = form + 1;
    uint64_t low, high;
    join_middles(values, count, start, end, text, &low, &high);
    widen_bounds(bounds, (sw_str){values[0].data, start}, low, high, found.longest);

    sw_alphabet alphabet;
    const bool packs = !bytewise && text_size >= LEAST_PACKED_BYTES &&
                       sw_find_alphabet((sw_str){text, text_size}, &alphabet);
    *form = packs ? PACKED_TEXT : PLAIN_TEXT;
    next = text + text_size;
    if (packs) {
        next = sw_pack_text(alphabet, (sw_str){text, text_size}, text);
        memmove(text + sizeof alphabet, text, (size_t)(next - text));
        memcpy(text, &alphabet, sizeof alphabet);
        next += sizeof alphabet;
    }
    out->size = (size_t)(sw_encode_ints(sizes, count, bytewise, next) - out->data);
    return SW_OK;
}

/* ---- Decoding ---- */

SW_VECTORIZED static bool is_all_ascii(sw_str text)
{
    uint8_t any = 0;
    for (size_t i = 0; i < text.size; i++)
        any |= (uint8_t)text.data[i];
    return any < 0x80;
}

static sw_status get_text(sw_bytes *in, sw_arena *arena, sw_str *text, bool *is_ascii)
{
    const size_t size = sw_get_count(in, 8 * sw_bytes_left(in));
    if (sw_get_count(in, PACKED_TEXT) == PLAIN_TEXT) {
        *text = sw_get_bytes(in, size);
        *is_ascii &= is_all_ascii(*text);
        return SW_OK;
    }
    sw_alphabet alphabet;
    memcpy(&alphabet, sw_get_bytes(in, sizeof alphabet).data, sizeof alphabet);
    const int bits = sw_alphabet_bits(alphabet);
    const sw_str packed = sw_get_bytes(in, sw_packed_size(size, bits));
    if (!sw_bytes_require(in, bits > 0))
        return SW_OK;
    char *unpacked = sw_arena_take(arena, size);
    SW_NEED(sw_heap_ctx(arena->heap), unpacked);
    sw_unpack_text(alphabet, packed.data, size, unpacked);
    *text = (sw_str){unpacked, size};
    return SW_OK;
}

SW_VECTORIZED static bool sizes_fit(const int64_t *sizes, size_t count, size_t shared, size_t text_size)
{
    uint64_t any = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        any |= (uint64_t)sizes[i] - shared;
        total += (uint64_t)sizes[i] - shared;
    }
    return any <= UINT32_MAX && total == text_size;
}

static void cut_text(const char *text, const int64_t *restrict sizes, size_t count, size_t shared,
                     sw_str *restrict values)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        values[i] = (sw_str){text, (size_t)sizes[i] - shared};
        text += (size_t)sizes[i] - shared;
    }
}

/* `rows` never falls, but may repeat a row. */
static size_t cut_picked(const char *text, int64_t *restrict sizes, size_t count, size_t shared,
                         const uint32_t *restrict rows, size_t picked, sw_str *restrict values)
{
    count = SW_MIN(count, (size_t)rows[picked - 1] + 1);
    int64_t offset = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const int64_t size = sizes[i] - (int64_t)shared;
        sizes[i] = offset;
        offset += size;
    }
    sizes[count] = offset;
    size_t total = 0;
    for (size_t i = 0; i < picked; i++) {
        values[i] = (sw_str){text + sizes[rows[i]], (size_t)(sizes[rows[i] + 1] - sizes[rows[i]])};
        total += values[i].size;
    }
    return total;
}

SW_VECTORIZED static void add_shared(sw_str start, sw_str end, sw_str *restrict values, size_t count,
                                     char *restrict to)
{
    for (size_t i = 0; i < count; i++) {
        char *whole = to;
        to = sw_copy_padded(sw_copy_padded(to, start), values[i]);
        if (end.size)
            to = sw_copy_padded(to, end);
        values[i] = (sw_str){whole, (size_t)(to - whole)};
    }
}

sw_status sw_decode_strs(sw_bytes *in, size_t count, const uint32_t *rows, size_t picked, sw_arena *text,
                         sw_str *values, bool *is_ascii)
{
    const sw_str start = sw_get_bytes(in, sw_get_count(in, SHARED_BYTES_MAX));
    const sw_str end = sw_get_bytes(in, sw_get_count(in, SHARED_BYTES_MAX));
    const size_t shared = start.size + end.size;
    sw_str middles = SW_EMPTY_STR;
    SW_TRY(get_text(in, text, &middles, is_ascii));
    int64_t sizes[SW_PAGE_ROOM];
    sw_decode_ints(in, count, sizes);
    if (in->damaged || !sw_bytes_require(in, sizes_fit(sizes, count, shared, middles.size)))
        return SW_OK;
    size_t total = middles.size;
    if (rows)
        total = cut_picked(middles.data, sizes, count, shared, rows, picked, values);
    else
        cut_text(middles.data, sizes, count, shared, values);
    if (!shared)
        return SW_OK;
    *is_ascii &= is_all_ascii(start) && is_all_ascii(end);
    char *whole = sw_arena_take(text, SW_SLACK + total + picked * shared);
    SW_NEED(sw_heap_ctx(text->heap), whole);
    add_shared(start, end, values, picked, whole + SW_SLACK); /* Clear of the wide loads before it. */
    return SW_OK;
}
