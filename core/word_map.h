/* A hash map from nonzero words to pointers. It keeps work on plans linear, however wide they are
 * and however many parts they share. */
#pragma once

#include "core/ctx.h"

/* Starts as {.heap = heap}. */
typedef struct {
    sw_heap *heap;
    struct sw_word_map_slot *slots;
    size_t count, capacity;
} sw_word_map;

void *sw_word_map_get(const sw_word_map *map, uint64_t key); /* NULL if absent. */
SW_MUST_CHECK sw_status sw_word_map_put(sw_word_map *map, uint64_t key, const void *value);
void sw_word_map_release(sw_word_map *map); /* It stays usable, and empty. */

/* The other use of a map: to find the items of a list by their hashes, which need not differ. `next` gives
 * the number of each item with that hash in turn, moving *hash on, and then -1. */
int sw_word_map_next(const sw_word_map *map, uint64_t *hash);
SW_MUST_CHECK sw_status sw_word_map_list(sw_word_map *map, uint64_t hash, int number);
