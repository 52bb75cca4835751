#include "core/hash.h"

static const uint64_t NULL_WORD = 0x5bd1e9955bd1e995U;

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

SW_VECTORIZED static void digest_strs(const sw_str *restrict strs, size_t count, uint64_t *restrict digests)
{
    for (size_t i = 0; i < count; i++) {
        sw_prefetch_strs(strs, i, count);
        digests[i] = sw_digest_str(strs[i]);
    }
}

static void mix_strs(const sw_vector *column, size_t rows, uint64_t *hashes)
{
    uint64_t digests[SW_BATCH_ROWS], of_entries[SW_BATCH_ROWS / 2];
    const sw_dictionary *dictionary = column->dictionary;
    const bool by_code = dictionary && dictionary->count <= SW_MIN(rows, SW_BATCH_ROWS) / 2;
    if (by_code)
        digest_strs(dictionary->values, dictionary->count, of_entries);
    for (size_t first = 0; first < rows; first += SW_BATCH_ROWS) {
        const size_t count = SW_MIN(rows - first, SW_BATCH_ROWS);
        const sw_vector part = sw_vector_from(column, first);
        if (by_code)
            sw_gather_values(of_entries, sizeof *digests, part.codes, count, digests);
        else
            digest_strs(part.strs, count, digests);
        mix_words(digests, 1, part.valid, count, hashes + first);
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
        case SW_STRS: mix_strs(column, rows, hashes); break;
        default: mix_words(words, 1, column->valid, rows, hashes);
        }
    }
}
