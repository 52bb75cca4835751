#include "exec/sort/words.h"

#include "core/rank.h"

enum { WORD_BYTES = 7, MORE_FOLLOWS = 8 };

SW_INLINE int64_t string_word(sw_str text, size_t offset)
{
    const size_t left = text.size - offset;
    const uint64_t bytes =
        sw_load64(text.data + offset) & (((uint64_t)1 << 8 * SW_MIN(left, WORD_BYTES)) - 1);
    return (int64_t)((__builtin_bswap64(bytes) | SW_MIN(left, MORE_FOLLOWS)) ^ (uint64_t)1 << 63);
}

SW_VECTORIZED static void value_words(const sw_vector *key, size_t offset, int64_t flip,
                                      const uint32_t *restrict rows, size_t count, int64_t *restrict words)
{
    const sw_vector from = *key;
    switch (from.storage) {
    case SW_BOOLS:
        for (size_t i = 0; i < count; i++)
            words[i] = from.bools[rows[i]] ^ flip;
        break;
    case SW_INTS:
        for (size_t i = 0; i < count; i++)
            words[i] = from.ints[rows[i]] ^ flip;
        break;
    case SW_FLOATS:
        for (size_t i = 0; i < count; i++)
            words[i] = sw_float_rank(from.ints[rows[i]]) ^ flip;
        break;
    case SW_WIDES:
        /* The high half first; the low half is unsigned. */
        for (size_t i = 0; i < count; i++)
            words[i] = from.ints[2 * (size_t)rows[i] + !offset] ^ (offset ? INT64_MIN : 0) ^ flip;
        break;
    case SW_STRS:
        for (size_t i = 0; i < count; i++)
            words[i] = string_word(from.strs[rows[i]], offset) ^ flip;
    }
}

static const sw_vector *key_at(const sw_batch *batch, sw_key_list keys, sw_key_depth depth)
{
    return &batch->columns[keys.keys[depth.key].column];
}

void sw_key_words(const sw_batch *batch, sw_key_list keys, sw_key_depth depth, const uint32_t *rows,
                  size_t count, int64_t *words)
{
    const sw_vector *key = key_at(batch, keys, depth);
    const int64_t flip = -(int64_t)keys.keys[depth.key].descending;
    if (depth.past_nulls) {
        value_words(key, depth.offset, flip, rows, count, words);
        return;
    }
    for (size_t i = 0; i < count; i++)
        words[i] = sw_is_valid(key, rows[i]) ^ flip;
}

sw_key_depth sw_key_deeper(const sw_batch *batch, sw_key_list keys, sw_key_depth depth, int64_t word)
{
    const sw_storage storage = key_at(batch, keys, depth)->storage;
    word ^= -(int64_t)keys.keys[depth.key].descending;
    if (!depth.past_nulls && word)
        return (sw_key_depth){depth.key, true, 0};
    if (depth.past_nulls && storage == SW_STRS && (word & 0xff) == MORE_FOLLOWS)
        return (sw_key_depth){depth.key, true, depth.offset + WORD_BYTES};
    if (depth.past_nulls && storage == SW_WIDES && !depth.offset)
        return (sw_key_depth){depth.key, true, 1};
    return (sw_key_depth){.key = depth.key + 1};
}

sw_str sw_key_shared_prefix(const sw_batch *batch, sw_key_list keys, sw_key_depth depth, const uint32_t *rows,
                            size_t count)
{
    const sw_vector *key = key_at(batch, keys, depth);
    if (!depth.past_nulls || key->storage != SW_STRS)
        return SW_EMPTY_STR;
    sw_str shared = {key->strs[rows[0]].data + depth.offset, key->strs[rows[0]].size - depth.offset};
    for (size_t i = 1; i < count && shared.size; i++) {
        const sw_str other = key->strs[rows[i]];
        shared.size = SW_MIN(shared.size, other.size - depth.offset);
        for (size_t at = 0; at < shared.size; at += 8) {
            const uint64_t differs = sw_load64(shared.data + at) ^ sw_load64(other.data + depth.offset + at);
            if (differs)
                shared.size = SW_MIN(shared.size, at + (size_t)__builtin_ctzll(differs) / 8);
        }
    }
    return shared;
}
