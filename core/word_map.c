#include "core/word_map.h"

#include "core/hash.h"

struct sw_word_map_slot {
    uint64_t key;
    union {
        const void *value;
        int number;
    };
};

static struct sw_word_map_slot *slot_of(const sw_word_map *map, uint64_t key)
{
    size_t at = sw_hash_word(key) & (map->capacity - 1);
    while (map->slots[at].key && map->slots[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->slots[at];
}

void *sw_word_map_get(const sw_word_map *map, uint64_t key)
{
    return map->slots ? (void *)slot_of(map, key)->value : NULL;
}

static sw_status grow(sw_word_map *map)
{
    sw_word_map larger = {map->heap, NULL, map->count, map->slots ? 2 * map->capacity : 16};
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

static sw_status put(sw_word_map *map, struct sw_word_map_slot entry)
{
    if (2 * map->count >= map->capacity)
        SW_TRY(grow(map));
    struct sw_word_map_slot *slot = slot_of(map, entry.key);
    map->count += !slot->key;
    *slot = entry;
    return SW_OK;
}

sw_status sw_word_map_put(sw_word_map *map, uint64_t key, const void *value)
{
    return put(map, (struct sw_word_map_slot){key, .value = value});
}

/* Items that share a hash take the odd keys that follow it. */
int sw_word_map_next(const sw_word_map *map, uint64_t *hash)
{
    const struct sw_word_map_slot *slot = map->slots ? slot_of(map, *hash | 1) : NULL;
    if (!slot || !slot->key)
        return -1;
    *hash += 2;
    return slot->number;
}

sw_status sw_word_map_list(sw_word_map *map, uint64_t hash, int number)
{
    while (sw_word_map_next(map, &hash) >= 0) {
    }
    return put(map, (struct sw_word_map_slot){hash | 1, .number = number});
}

void sw_word_map_release(sw_word_map *map)
{
    sw_free(map->slots);
    *map = (sw_word_map){.heap = map->heap};
}
