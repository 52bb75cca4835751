/* Hashes of keys, for tables and for partitioning. They are the same on every CPU, and not stored. */
#pragma once

#include "core/vector.h"

/* A bijection in which each input bit affects each output bit. */
SW_INLINE uint64_t sw_hash_word(uint64_t word)
{
    word = (word ^ word >> 32) * 0xd6e8feb86659fd93U;
    word = (word ^ word >> 32) * 0xd6e8feb86659fd93U;
    return word ^ word >> 32;
}

/* Folds a 128-bit product. */
SW_INLINE uint64_t sw_hash_fold(uint64_t a, uint64_t b)
{
    const sw_uwide product = (sw_uwide)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Reduces a string, which needs slack, to a word that is not yet well mixed. Each block of 32 bytes goes
 * through NH, the sum of products in UMAC, which is a few vector instructions. */
SW_INLINE uint64_t sw_digest_str(sw_str text)
{
    const sw_str_block keys = {0xa0761d6478bd642fU, 0xe7037ed1a0b428dbU, 0x8ebc6af09c88c6e3U,
                               0x589965cc75374cc3U};
    uint64_t digest = text.size;
    for (size_t at = 0;; at += 32) {
        const size_t left = text.size - at;
        const sw_str_block words =
            (SW_STR_BLOCK_AT(text.data + at) & SW_STR_BLOCK_MASK(SW_MIN(left, 32))) ^ keys;
        const sw_str_block products = (words & UINT32_MAX) * (words >> 32) + words;
        digest = digest * 0x9e3779b97f4a7c15U + ((products[0] + products[2]) + (products[1] + products[3]));
        if (left <= 32)
            return digest;
        digest ^= digest >> 32;
    }
}

SW_INLINE uint64_t sw_hash_str(sw_str text, uint64_t seed)
{
    return sw_hash_word(seed + sw_digest_str(text));
}

/* Hashes rows of several columns. Floats go by bit pattern, and all nulls hash alike. */
void sw_hash_rows(const sw_vector *columns, int column_count, size_t rows, uint64_t seed, uint64_t *hashes);
