#include "core/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static const uint64_t NULL_WORD = 0x5bd1e9955bd1e995U;

uint64_t sw_hash_long_str(sw_str text, uint64_t seed)
{
    return XXH3_64bits(text.data, text.size) + seed;
}

SW_VECTORIZED static void mix_words(const uint64_t *restrict words, size_t stride,
                                    const uint8_t *restrict valid, size_t rows, uint64_t *restrict hashes)
{
    if (!valid && stride == 1) {
        for (size_t i = 0; i < rows; i++)
            hashes[i] = sw_hash_word(hashes[i] + words[i]);
        return;
    }
    for (size_t i = 0; i < rows; i++) {
        const uint64_t word = words[i * stride];
        hashes[i] = sw_hash_word(hashes[i] + (!valid || valid[i] ? word : NULL_WORD));
    }
}

SW_VECTORIZED static void mix_strs(const sw_str *restrict strs, const uint8_t *restrict valid, size_t rows,
                                   uint64_t *restrict hashes)
{
    for (size_t i = 0; i < rows; i++) {
        if (valid && !valid[i])
            hashes[i] = sw_hash_word(hashes[i] + NULL_WORD);
        else if (strs[i].size > 16)
            hashes[i] = sw_hash_word(hashes[i] + XXH3_64bits(strs[i].data, strs[i].size));
        else
            hashes[i] = sw_hash_str(strs[i], hashes[i]);
    }
}

void sw_hash_rows(const sw_vector *columns, int column_count, size_t rows, uint64_t seed, uint64_t *hashes)
{
    seed = sw_hash_word(seed + 1);
    for (size_t i = 0; i < rows; i++)
        hashes[i] = seed;
    for (const sw_vector *column = columns; column < columns + column_count; column++) {
        const uint64_t *words = column->values;
        switch (column->storage) {
        case SW_BOOLS:
            for (size_t i = 0; i < rows; i++)
                hashes[i] = sw_hash_word(hashes[i] + (sw_is_valid(column, i) ? column->bools[i] : NULL_WORD));
            break;
        case SW_WIDES:
            mix_words(words, 2, column->valid, rows, hashes);
            mix_words(words + 1, 2, column->valid, rows, hashes);
            break;
        case SW_STRS: mix_strs(column->strs, column->valid, rows, hashes); break;
        default: mix_words(words, 1, column->valid, rows, hashes);
        }
    }
}
