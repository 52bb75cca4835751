#include "core/list.h"

sw_status sw_list_pack(const sw_vector *items, size_t first, size_t count, sw_arena *arena, sw_str *list)
{
    sw_ctx *ctx = sw_heap_ctx(arena->heap);
    const bool has_text = items->storage == SW_STRS;
    const size_t width = has_text ? sizeof(uint32_t) : sw_storage_width(items->storage);
    size_t size = sizeof(uint32_t) + count;
    for (size_t i = first; i < first + count; i++)
        if (sw_is_valid(items, i))
            size += width + (has_text ? items->strs[i].size : 0);
    if (size > SW_ROW_BYTES_MAX)
        return sw_fail(ctx, SW_DATA, "a list of %zu items is larger than a row may be (%zu MiB)", count,
                       SW_ROW_BYTES_MAX / SW_MIB);
    char *start = sw_arena_take(arena, size);
    SW_NEED(ctx, start);
    sw_store32(start, (uint32_t)count);
    char *valid = start + sizeof(uint32_t), *next = valid + count;
    for (size_t i = first; i < first + count; i++) {
        if (!(*valid++ = sw_is_valid(items, i)))
            continue;
        if (has_text) {
            sw_store32(next, (uint32_t)items->strs[i].size);
            next = mempcpy(next + width, items->strs[i].data, items->strs[i].size);
        } else {
            next = mempcpy(next, items->bools + i * width, width);
        }
    }
    *list = (sw_str){start, size};
    return SW_OK;
}

sw_list_reader sw_list_read(sw_str list, sw_storage items)
{
    const size_t count = sw_list_length(list);
    const char *valid = list.data + sizeof(uint32_t);
    return (sw_list_reader){items, valid, valid + count, count};
}

bool sw_list_next(sw_list_reader *reader, sw_value *item)
{
    if (!reader->left)
        return false;
    reader->left--;
    *item = (sw_value){.is_null = !*reader->valid++, .w = 0};
    if (item->is_null)
        return true;
    if (reader->storage == SW_STRS) {
        item->s = (sw_str){reader->next + sizeof(uint32_t), sw_load32(reader->next)};
        reader->next = item->s.data + item->s.size;
    } else {
        memcpy(&item->w, reader->next, sw_storage_width(reader->storage));
        reader->next += sw_storage_width(reader->storage);
    }
    return true;
}

bool sw_list_is_sound(sw_str list, sw_storage items)
{
    if (list.size < sizeof(uint32_t) || sw_list_length(list) > list.size - sizeof(uint32_t))
        return false;
    const size_t count = sw_list_length(list);
    const size_t width = items == SW_STRS ? sizeof(uint32_t) : sw_storage_width(items);
    const uint8_t *bytes = (const uint8_t *)list.data, *valid = bytes + sizeof(uint32_t);
    size_t at = sizeof(uint32_t) + count;
    for (size_t i = 0; i < count; i++) {
        if (!valid[i])
            continue;
        if (valid[i] > 1 || at + width > list.size || (items == SW_BOOLS && bytes[at] > 1))
            return false;
        at += width + (items == SW_STRS ? sw_load32(bytes + at) : 0);
    }
    return at == list.size;
}
