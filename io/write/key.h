/* The key of a split writer's file, as bytes that are equal when the keys are. */
#pragma once

#include "core/vector.h"

/* Replaces the content of `key` with the values of one row. */
SW_MUST_CHECK sw_status sw_split_key_pack(const sw_vector *columns, int count, size_t row, sw_buffer *key);
/* Strings point into the key. */
void sw_split_key_unpack(const sw_buffer *key, int count, sw_value *values);

static inline bool sw_split_key_equal(const sw_buffer *a, const sw_buffer *b)
{
    return a->size == b->size && (!a->size || memcmp(a->data, b->data, a->size) == 0);
}

SW_MUST_CHECK static inline sw_status sw_split_key_copy(sw_buffer *to, const sw_buffer *from)
{
    to->size = 0;
    return from->size ? sw_buffer_append(to, from->data, from->size) : SW_OK;
}
