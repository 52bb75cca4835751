#include "io/parquet/texts.h"

#include "io/parquet/spec.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { STRIDE = 48, LAST_BYTES_MAX = 1024 };

pq_texts sw_pq_texts(sw_heap *heap, int encoding)
{
    const sw_buffer empty = {.heap = heap};
    return (pq_texts){
        .encoding = encoding, .prefixes = empty, .lengths = empty, .text = empty, .last = empty};
}

void sw_pq_texts_clear(pq_texts *texts)
{
    texts->prefixes.size = texts->lengths.size = texts->text.size = texts->last.size = texts->whole_size = 0;
}

void sw_pq_texts_release(pq_texts *texts)
{
    sw_buffer_release(&texts->prefixes);
    sw_buffer_release(&texts->lengths);
    sw_buffer_release(&texts->text);
    sw_buffer_release(&texts->last);
}

/* The sum of their sizes. After a sort or a join the strings lie scattered, so it also starts to load them.
 */
static size_t survey(const sw_str *strs, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(strs[i].data, 0, 2);
        __builtin_prefetch(strs[i].data + strs[i].size, 0, 2);
        total += strs[i].size;
    }
    return total;
}

sw_status sw_pq_put_plain_strings(sw_buffer *to, const sw_str *strs, size_t count)
{
    SW_TRY(sw_buffer_reserve(to, 4 * count + survey(strs, count)));
    char *next = to->data + to->size;
    for (size_t i = 0; i < count; i++) {
        sw_store32(next, (uint32_t)strs[i].size);
        next = sw_copy_padded(next + 4, strs[i]);
    }
    to->size = (size_t)(next - to->data);
    return SW_OK;
}

/* How many of the next STRIDE bytes are equal before the first that is not. */
SW_INLINE size_t equal_bytes(const char *a, const char *b)
{
#ifdef __SSE2__
    uint64_t equal = 0;
    for (int at = 0; at < STRIDE; at += 16) {
        const __m128i same =
            _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(a + at)), _mm_loadu_si128((const void *)(b + at)));
        equal |= (uint64_t)_mm_movemask_epi8(same) << at;
    }
    return (size_t)__builtin_ctzll(~equal);
#else
    for (size_t at = 0; at < STRIDE; at += 8) {
        const uint64_t differs = sw_load64(a + at) ^ sw_load64(b + at);
        if (differs)
            return at + (size_t)__builtin_ctzll(differs) / 8;
    }
    return STRIDE;
#endif
}

SW_INLINE size_t common_prefix(sw_str a, sw_str b)
{
    const size_t most = SW_MIN(a.size, b.size);
    size_t same = 0, step;
    do {
        step = equal_bytes(a.data + same, b.data + same);
        same += step;
    } while (step == STRIDE && same < most);
    return SW_MIN(same, most);
}

/* The byte at `at`, or -1 at the end. */
SW_INLINE int byte_or_end(sw_str text, size_t at)
{
    return (uint8_t)text.data[at] | -(at == text.size);
}

SW_INLINE bool is_before(sw_str a, sw_str b)
{
    const size_t same = common_prefix(a, b);
    return byte_or_end(a, same) < byte_or_end(b, same);
}

SW_INLINE uint64_t first_word(sw_str text)
{
    return __builtin_bswap64(sw_load_prefix(text.data, text.size));
}

/* The first row from `row` on that is outside the bounds, or `count`. */
SW_VECTORIZED static size_t find_outside(const sw_str *strs, size_t row, size_t count, sw_str low,
                                         sw_str high)
{
    const uint64_t low_word = first_word(low), high_word = first_word(high);
    for (; row < count; row++) {
        const uint64_t word = first_word(strs[row]);
        if ((word <= low_word && is_before(strs[row], low)) ||
            (word >= high_word && is_before(high, strs[row])))
            break;
    }
    return row;
}

void sw_pq_widen_bounds(const sw_str *strs, size_t count, sw_str *low, sw_str *high)
{
    /* The last comes first, since it settles the bounds of sorted strings. */
    if (find_outside(strs, count - 1, count, *low, *high) < count)
        *(is_before(strs[count - 1], *low) ? low : high) = strs[count - 1];
    for (size_t row = 0; (row = find_outside(strs, row, count, *low, *high)) < count; row++)
        *(is_before(strs[row], *low) ? low : high) = strs[row];
}

SW_VECTORIZED static char *put_suffixes(sw_str previous, const sw_str *strs, size_t count,
                                        int64_t *restrict prefixes, int64_t *restrict lengths, char *to)
{
    for (size_t i = 0; i < count; i++) {
        const sw_str text = strs[i];
        const size_t prefix = common_prefix(previous, text);
        prefixes[i] = (int64_t)prefix;
        lengths[i] = (int64_t)(text.size - prefix);
        to = sw_copy_padded(to, (sw_str){text.data + prefix, text.size - prefix});
        previous = text;
    }
    return to;
}

SW_VECTORIZED static char *put_whole(const sw_str *strs, size_t count, int64_t *restrict lengths, char *to)
{
    for (size_t i = 0; i < count; i++) {
        lengths[i] = (int64_t)strs[i].size;
        to = sw_copy_padded(to, strs[i]);
    }
    return to;
}

/* NULL on failure. */
static int64_t *extend(sw_buffer *numbers, size_t count)
{
    if (sw_buffer_reserve(numbers, count * sizeof(int64_t)) != SW_OK)
        return NULL;
    numbers->size += count * sizeof(int64_t);
    return (int64_t *)(numbers->data + numbers->size) - count;
}

sw_status sw_pq_texts_add(pq_texts *texts, const sw_str *strs, size_t count)
{
    sw_buffer *text = &texts->text;
    if (texts->encoding == PQ_PLAIN) {
        SW_TRY(sw_pq_put_plain_strings(text, strs, count));
        texts->whole_size = text->size;
        return SW_OK;
    }
    const size_t total = survey(strs, count);
    texts->whole_size += total;
    SW_TRY(sw_buffer_reserve(text, total));
    int64_t *lengths = extend(&texts->lengths, count);
    SW_NEED(sw_heap_ctx(text->heap), lengths);
    if (texts->encoding == PQ_DELTA_LENGTHS) {
        text->size = (size_t)(put_whole(strs, count, lengths, text->data + text->size) - text->data);
        return SW_OK;
    }
    int64_t *prefixes = extend(&texts->prefixes, count);
    SW_NEED(sw_heap_ctx(text->heap), prefixes);
    const sw_str last = texts->last.size ? (sw_str){texts->last.data, texts->last.size} : SW_EMPTY_STR;
    text->size =
        (size_t)(put_suffixes(last, strs, count, prefixes, lengths, text->data + text->size) - text->data);
    texts->last.size = 0;
    return sw_buffer_append(&texts->last, strs[count - 1].data, SW_MIN(strs[count - 1].size, LAST_BYTES_MAX));
}
