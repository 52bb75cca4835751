#include "planner/map.h"

#include "core/hash.h"

struct sw_map_slot {
    uint64_t key;
    const void *value;
};

static struct sw_map_slot *slot_of(const sw_map *map, uint64_t key)
{
    size_t at = sw_hash_word(key) & (map->capacity - 1);
    while (map->slots[at].key && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

void *sw_map_get(const sw_map *map, uint64_t key)
{
    return map->slots ? (void *)slot_of(map, key)->value : NULL;
}

static sw_status grow(sw_map *map)
{
    sw_map larger = {map->heap, NULL, map->count, map->slots ? 2 * map->capacity : 16};
    larger.slots = sw_alloc(map->heap, larger.capacity * sizeof *larger.slots);
    SW_NEED(sw_heap_ctx(map->heap), larger.slots);
    memset(larger.slots, 0, larger.capacity * sizeof *larger.slots);
    for (size_t i = 0; map->slots && i < map->capacity; i++)
        if (map->slots[i].key)
            *slot_of(&larger, map->slots[i].key) = map->slots[i];
    sw_free(map->slots);
    *map = larger;
    return SW_OK;
}

sw_status sw_map_put(sw_map *map, uint64_t key, const void *value)
{
    if (2 * map->count >= map->capacity)
        SW_TRY(grow(map));
    struct sw_map_slot *slot = slot_of(map, key);
    map->count += !slot->key;
    *slot = (struct sw_map_slot){key, value};
    return SW_OK;
}

void sw_map_release(sw_map *map)
{
    sw_free(map->slots);
    *map = (sw_map){.heap = map->heap};
}
