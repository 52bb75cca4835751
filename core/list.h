/* A list is one run of bytes, so operators carry it as they carry a string:
 * a 32-bit count, a validity byte for each item, then the items that are not null, each in its
 * storage width, or as a 32-bit size and its bytes. Equal lists have equal bytes. */
#pragma once

#include "core/vector.h"

/* Packs items [first, first + count) into the arena. */
SW_MUST_CHECK sw_status sw_list_pack(const sw_vector *items, size_t first, size_t count, sw_arena *arena,
                                     sw_str *list);

static inline size_t sw_list_length(sw_str list)
{
    return list.size ? sw_load32(list.data) : 0;
}

/* Walks the items of a list. Strings point into it. */
typedef struct {
    sw_storage storage;
    const char *valid, *next;
    size_t left;
} sw_list_reader;

sw_list_reader sw_list_read(sw_str list, sw_storage items);
bool sw_list_next(sw_list_reader *reader, sw_value *item);

/* Whether bytes from a file are a whole list of such items. */
bool sw_list_is_sound(sw_str list, sw_storage items);
