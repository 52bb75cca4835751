/* A hash map from nonzero words to pointers. It keeps walks over graphs with shared parts linear. */
#pragma once

#include "core/ctx.h"

/* Starts as {.heap = heap}. */
typedef struct {
    sw_heap *heap;
    struct sw_map_slot *slots;
    size_t count, capacity;
} sw_map;

void *sw_map_get(const sw_map *map, uint64_t key); /* NULL if absent. */
SW_MUST_CHECK sw_status sw_map_put(sw_map *map, uint64_t key, const void *value);
void sw_map_release(sw_map *map); /* It stays usable, and empty. */
