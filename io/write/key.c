#include "io/write/key.h"

/* Each value is a tag, a size and its bytes. */
enum { TAG_NULL, TAG_NUMBER, TAG_TEXT, PREFIX_BYTES = 5 };

sw_status sw_split_key_pack(const sw_vector *columns, int count, size_t row, sw_buffer *key)
{
    key->size = 0;
    for (const sw_vector *column = columns; column < columns + count; column++) {
        const size_t width = sw_storage_width(column->storage);
        char prefix[PREFIX_BYTES] = {TAG_NUMBER};
        sw_str bytes = {(const char *)column->values + row * width, width};
        if (!sw_is_valid(column, row)) {
            prefix[0] = TAG_NULL;
            bytes = SW_EMPTY_STR;
        } else if (column->storage == SW_STRS) {
            prefix[0] = TAG_TEXT;
            bytes = column->strs[row];
        }
        sw_store32(prefix + 1, (uint32_t)bytes.size);
        SW_TRY(sw_buffer_append(key, prefix, sizeof prefix));
        SW_TRY(sw_buffer_append(key, bytes.data, bytes.size));
    }
    return SW_OK;
}

void sw_split_key_unpack(const sw_buffer *key, int count, sw_value *values)
{
    const char *next = key->data;
    for (sw_value *value = values; value < values + count; value++) {
        const sw_str bytes = {next + PREFIX_BYTES, sw_load32(next + 1)};
        *value = (sw_value){.is_null = *next == TAG_NULL, .w = 0};
        if (*next == TAG_TEXT)
            value->s = bytes;
        else
            memcpy(&value->w, bytes.data, bytes.size);
        next = bytes.data + bytes.size;
    }
}
