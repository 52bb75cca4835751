/* The start and the end that a column's strings share, as URLs, paths and labelled ids do. Chunks leave
 * them out. A string that is stored without them has the complement of its stored size as its size. */
#pragma once

#include "core/vector.h"

enum { SW_AFFIX_BYTES_MAX = sizeof(sw_str_block), SW_AFFIXES_BOUND = 2 + 2 * SW_AFFIX_BYTES_MAX };
enum { SW_AFFIX_SAMPLE_ROWS = 32 };

typedef struct {
    sw_str prefix, suffix;
} sw_affixes;

/* Those of a sample of the rows, unless they would save little. They borrow from the rows. */
bool sw_affixes_find(const sw_vector *strs, size_t rows, sw_affixes *found);

/* Gives what is to be stored of each string, and its size or the complement of that. */
void sw_affixes_trim(sw_affixes affixes, const sw_str *strs, size_t rows, sw_str *stored, int64_t *sizes);

typedef struct {
    size_t left_out; /* Bytes that are not stored. */
    size_t restored; /* Of the strings that have to be put together again. */
} sw_affix_bytes;

void sw_affixes_count(sw_affixes affixes, const int64_t *sizes, size_t rows, sw_affix_bytes *sums);

char *sw_affixes_put(sw_affixes affixes, char *out);
const char *sw_affixes_get(const char *in, sw_affixes *affixes);

SW_INLINE size_t sw_stored_size(size_t size)
{
    return size ^ (size_t)((int64_t)size >> 63);
}

/* Makes the strings whole, in `space`, which has room for them and slack. */
void sw_affixes_restore(sw_affixes affixes, sw_str *strs, size_t rows, char *space);
