/* Sorts rows by one word of their key (exec/sort/words.h), then each run of equal words by the next.
 * Words are radix sorted from the top, on the bits in which they differ, and a few at a time by counting
 * each one's rank, which needs no branches. Every step is stable. */
#include "exec/sort/order.h"

#include "core/bitpack.h"
#include "exec/sort/words.h"

enum { FEW = 32, DIGIT_BITS_MAX = 14 };

/* Words and their rows, side by side, and as much room again. */
typedef struct {
    int64_t *words, *spare_words;
    uint32_t *rows, *spare_rows;
} span;

static span span_from(span whole, size_t first)
{
    return (span){whole.words + first, whole.spare_words + first, whole.rows + first,
                  whole.spare_rows + first};
}

/* Sorts at most `width` words from the spare side into the other. It reads `width` of them. */
SW_INLINE void rank_as(span items, size_t count, int width)
{
    int64_t ranks[FEW] = {0}, words[FEW];
    memcpy(words, items.spare_words, (size_t)width * sizeof *words);
    for (int64_t other = 0; other < (int64_t)count; other++) {
        const int64_t word = items.spare_words[other];
#pragma GCC unroll 1
        for (int64_t i = 0; i < width; i++)
            ranks[i] += (word < words[i]) | ((word == words[i]) & (other < i));
    }
    for (size_t i = 0; i < count; i++) {
        items.words[ranks[i]] = words[i];
        items.rows[ranks[i]] = items.spare_rows[i];
    }
}

SW_VECTORIZED static void rank_few(const span *items, size_t first, size_t count)
{
    if (count <= 8)
        rank_as(span_from(*items, first), count, 8);
    else if (count <= 16)
        rank_as(span_from(*items, first), count, 16);
    else
        rank_as(span_from(*items, first), count, FEW);
}

SW_VECTORIZED static bool is_ascending(const int64_t *words, size_t count)
{
    for (size_t first = 1; first < count; first += 64) {
        int64_t falls = 0;
        for (size_t i = first; i < SW_MIN(first + 64, count); i++)
            falls |= words[i] < words[i - 1];
        if (falls)
            return false;
    }
    return true;
}

static void copy_span(int64_t *words, uint32_t *rows, const int64_t *from_words, const uint32_t *from_rows,
                      size_t count)
{
    memcpy(words, from_words, count * sizeof *words);
    memcpy(rows, from_rows, count * sizeof *rows);
}

static void sort_words(span items, size_t count)
{
    if (is_ascending(items.words, count))
        return;
    if (count <= FEW) {
        copy_span(items.spare_words, items.spare_rows, items.words, items.rows, count);
        rank_few(&items, 0, count);
        return;
    }
    int64_t min, max;
    sw_int_range(items.words, count, &min, &max);
    const int differing = sw_bit_width((uint64_t)max - (uint64_t)min);
    const int shift = SW_MAX(differing - SW_MIN(sw_bit_width(count) - 1, DIGIT_BITS_MAX), 0);
    const size_t digits = (size_t)(((uint64_t)max - (uint64_t)min) >> shift) + 1;
    uint32_t ends[digits + 1];
    memset(ends, 0, sizeof ends);
    for (size_t i = 0; i < count; i++)
        ends[(((uint64_t)items.words[i] - (uint64_t)min) >> shift) + 1]++;
    for (size_t digit = 1; digit < digits; digit++)
        ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++) {
        const uint32_t to = ends[((uint64_t)items.words[i] - (uint64_t)min) >> shift]++;
        items.spare_words[to] = items.words[i];
        items.spare_rows[to] = items.rows[i];
    }
    if (!shift) {
        copy_span(items.words, items.rows, items.spare_words, items.spare_rows, count);
        return;
    }
    /* Neighbouring digits with few words between them are finished together. */
    for (size_t digit = 0, first = 0; first < count; first = ends[digit++]) {
        while (digit + 1 < digits && ends[digit + 1] - first <= FEW / 2)
            digit++;
        const size_t size = ends[digit] - first;
        if (size <= FEW) {
            rank_few(&items, first, size);
        } else {
            const span part = span_from(items, first);
            copy_span(part.words, part.rows, part.spare_words, part.spare_rows, size);
            sort_words(part, size);
        }
    }
}

typedef struct {
    const sw_batch *batch;
    sw_key_list keys;
} sorter;

static void sort_rows(const sorter *by, span items, size_t count, sw_key_depth depth)
{
    while (count > 1 && depth.key < by->keys.count) {
        depth.past_nulls |= !by->batch->columns[by->keys.keys[depth.key].column].valid;
        depth.offset += sw_key_shared_prefix(by->batch, by->keys, depth, items.rows, count).size;
        sw_key_words(by->batch, by->keys, depth, items.rows, count, items.words);
        sort_words(items, count);

        /* A run of more than half the rows continues in this loop, which bounds the recursion. */
        size_t longest_first = 0, longest = 0;
        for (size_t first = 0, end; first + 1 < count; first = end) {
            const int64_t word = items.words[first];
            for (end = first + 1; end < count && items.words[end] == word;)
                end++;
            if (end - first > count / 2) {
                longest_first = first;
                longest = end - first;
            } else if (end - first > 1) {
                sort_rows(by, span_from(items, first), end - first,
                          sw_key_deeper(by->batch, by->keys, depth, word));
            }
        }
        items = span_from(items, longest_first);
        count = longest;
        depth = sw_key_deeper(by->batch, by->keys, depth, items.words[0]);
    }
}

sw_status sw_order_rows(const sw_batch *rows, const sw_sort_key *keys, int key_count, sw_buffer *scratch,
                        const uint32_t **order)
{
    const size_t room = rows->rows + FEW;
    int64_t *words = sw_buffer_scratch(scratch, room * SW_ORDER_ROW_BYTES);
    SW_NEED(sw_heap_ctx(scratch->heap), words);
    uint32_t *numbers = (uint32_t *)(words + 2 * room);
    for (size_t i = 0; i < rows->rows; i++)
        numbers[i] = (uint32_t)i;
    const sorter by = {rows, {keys, key_count}};
    sort_rows(&by, (span){words, words + room, numbers, numbers + room}, rows->rows, (sw_key_depth){0});
    *order = numbers;
    return SW_OK;
}

int sw_compare_rows(const sw_batch *a, size_t a_row, const sw_batch *b, size_t b_row, const sw_sort_key *keys,
                    int key_count)
{
    for (const sw_sort_key *key = keys; key < keys + key_count; key++) {
        const sw_vector *left = &a->columns[key->column], *right = &b->columns[key->column];
        const int order =
            sw_value_compare(left->storage, sw_vector_get(left, a_row), sw_vector_get(right, b_row));
        if (order)
            return (order < 0) != key->descending ? -1 : 1;
    }
    return 0;
}
