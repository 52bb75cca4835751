/* A sort key as a series of signed 64-bit words that order as the key does: for each column one that
 * tells null from value, and then those of the value. A string has one for each seven bytes, with the
 * number of bytes left, up to 8, at the bottom. Rows with equal words so far have reached the same depth. */
#pragma once

#include "core/vector.h"

typedef struct {
    int key;
    bool past_nulls;
    size_t offset; /* In a string; or 1 for a wide's second word. */
} sw_key_depth;

typedef struct {
    const sw_sort_key *keys;
    int count;
} sw_key_list;

/* The word at that depth for each of those rows. */
void sw_key_words(const sw_batch *batch, sw_key_list keys, sw_key_depth depth, const uint32_t *rows,
                  size_t count, int64_t *words);

/* The next depth for rows that share this word. Its key is keys.count once they are equal in all. */
sw_key_depth sw_key_deeper(const sw_batch *batch, sw_key_list keys, sw_key_depth depth, int64_t word);

/* What those rows' strings have in common at that depth, which need not be compared word by word. Empty
 * if the depth is not in a string. */
sw_str sw_key_shared_prefix(const sw_batch *batch, sw_key_list keys, sw_key_depth depth, const uint32_t *rows,
                            size_t count);
