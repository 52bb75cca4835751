/* When keys can take only a few values, because they are dictionary codes, bools or ints in a narrow
 * range, each combination has a cell in an array. A key table remembers its numbers there, and so skips
 * hashing and comparing. */
#pragma once

#include "core/vector.h"

typedef struct sw_key_cache sw_key_cache;

sw_key_cache *sw_key_cache_new(sw_heap *heap, int key_count);
void sw_key_cache_clear(sw_key_cache *cache);

/* Gives each row's cell, and the array, in which SW_NO_ROW means unknown. *array is NULL if these keys
 * do not suit it. */
SW_MUST_CHECK sw_status sw_key_cache_locate(sw_key_cache *cache, const sw_batch *rows, uint32_t *cells,
                                            uint32_t **array);

/* Fills `ids` from the array, lists the rows whose cell is unknown, and returns their number. */
size_t sw_key_cache_read(const uint32_t *array, const uint32_t *cells, size_t rows, uint32_t *ids,
                         uint32_t *missed);
