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

uint64_t sw_hash_long_str(sw_str text, uint64_t seed);

/* Needs slack after the string. */
SW_INLINE uint64_t sw_hash_str(sw_str text, uint64_t seed)
{
    if (text.size > 16)
        return sw_hash_long_str(text, seed);
    const uint64_t head = sw_load_prefix(text.data, text.size);
    const uint64_t tail = text.size > 8 ? sw_load64(text.data + text.size - 8) : 0;
    const uint64_t first = sw_hash_fold(head ^ seed ^ 0xa0761d6478bd642fU, 0x9e3779b97f4a7c15U);
    return sw_hash_fold((first + text.size) ^ tail, 0xe7037ed1a0b428dbU);
}

/* Hashes rows of several columns. Floats go by bit pattern, and all nulls hash alike. */
void sw_hash_rows(const sw_vector *columns, int column_count, size_t rows, uint64_t seed, uint64_t *hashes);
