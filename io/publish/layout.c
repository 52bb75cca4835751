#include "io/publish/layout.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#include "core/text.h"
#include "io/publish/fs.h"

static bool is_plain(unsigned char byte)
{
    const bool is_letter = (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
    return is_letter || (byte >= '0' && byte <= '9') || byte == '-' || byte == '_' || byte == '.';
}

/* With `escape_first`, even a plain first byte is encoded. */
static sw_status append_encoded(sw_buffer *out, sw_str text, bool escape_first)
{
    /* Letters beyond ASCII stay, since a name has only 255 bytes. */
    const bool keep_high = sw_is_utf8(text);
    for (size_t at = 0; at < text.size && at <= NAME_MAX; at++) {
        const unsigned char byte = text.data[at];
        if ((is_plain(byte) || (keep_high && byte >= 0x80)) && (at || !escape_first))
            SW_TRY(sw_buffer_append(out, &byte, 1));
        else
            SW_TRY(sw_buffer_printf(out, "%%%02X", byte));
    }
    return SW_OK;
}

/* Some engines take the text NULL, in any letter case, for a null as well. */
static bool reads_as_null(sw_str text)
{
    return sw_str_equal(text, sw_str_of(SW_NULL_PARTITION)) ||
           (text.size == 4 && strncasecmp(text.data, "null", 4) == 0);
}

static sw_status append_value(sw_buffer *out, sw_type type, sw_value value)
{
    if (value.is_null)
        return sw_buffer_append(out, SW_NULL_PARTITION, strlen(SW_NULL_PARTITION));
    if (sw_storage_of(type) == SW_STRS && !type.is_uuid)
        return append_encoded(out, value.s, reads_as_null(value.s));
    sw_heap *heap = sw_heap_new(out->heap);
    const char *text = heap ? sw_value_text(heap, type, value) : NULL;
    SW_NEED(sw_heap_ctx(out->heap), text);
    SW_TRY(append_encoded(out, sw_str_of(text), false));
    sw_heap_free(heap);
    return SW_OK;
}

sw_status sw_partition_path(const sw_schema *keys, const sw_value *values, int count, sw_buffer *out)
{
    for (int key = 0; key < count; key++) {
        const sw_field *field = &keys->fields[key];
        if (key)
            SW_TRY(sw_buffer_append(out, "/", 1));
        const size_t start = out->size;
        /* Readers pass over names that start with these. */
        const bool hidden = field->name[0] == '_' || field->name[0] == '.';
        SW_TRY(append_encoded(out, sw_str_of(field->name), hidden));
        SW_TRY(sw_buffer_append(out, "=", 1));
        SW_TRY(append_value(out, field->type, values[key]));
        if (out->size - start > NAME_MAX)
            return sw_fail(sw_heap_ctx(out->heap), SW_DATA,
                           "the partition %s is too long for a directory's name, which has %d bytes at most; "
                           "partition by something shorter, or write a native table (.swt)",
                           sw_excerpt((sw_str){out->data + start, out->size - start}).text, NAME_MAX);
    }
    SW_TRY(sw_buffer_reserve(out, 1));
    out->data[out->size] = '\0';
    return SW_OK;
}

sw_str sw_percent_decode(sw_heap *heap, sw_str text)
{
    char *decoded = sw_new(heap, text.size + 1);
    size_t size = 0;
    for (size_t at = 0; decoded && at < text.size; at++) {
        const unsigned char *next = (const unsigned char *)text.data + at;
        if (next[0] == '%' && at + 2 < text.size && isxdigit(next[1]) && isxdigit(next[2])) {
            const char digits[] = {(char)next[1], (char)next[2], '\0'};
            decoded[size++] = (char)strtol(digits, NULL, 16);
            at += 2;
        } else {
            decoded[size++] = (char)next[0];
        }
    }
    return (sw_str){decoded, size};
}

sw_status sw_partition_value(sw_heap *heap, sw_type type, sw_str text, sw_value *value, bool *known)
{
    *known = true;
    *value = (sw_value){.is_null = true, .s = SW_EMPTY_STR};
    if (sw_str_equal(text, sw_str_of(SW_NULL_PARTITION)))
        return SW_OK;
    const sw_str decoded = sw_percent_decode(heap, text);
    SW_NEED(sw_heap_ctx(heap), decoded.data);
    *known = sw_parse_value_in(heap, type, decoded, value);
    return SW_OK;
}

/* PLACE,NAME,TYPE */
char *sw_dataset_key_name(sw_heap *heap, const sw_schema *keys, int key)
{
    sw_buffer name = {.heap = heap};
    const sw_type_text type = sw_type_name(keys->fields[key].type);
    const bool made = sw_buffer_printf(&name, "%d,", key) == SW_OK &&
                      append_encoded(&name, sw_str_of(keys->fields[key].name), false) == SW_OK &&
                      sw_buffer_append(&name, ",", 1) == SW_OK &&
                      append_encoded(&name, sw_str_of(type.text), false) == SW_OK &&
                      sw_buffer_append(&name, "", 1) == SW_OK;
    return made ? name.data : NULL;
}

typedef struct {
    sw_heap *heap;
    sw_field fields[SW_PARTITION_COLUMNS_MAX];
} marker;

static sw_status read_key(void *arg, const char *entry, bool is_directory)
{
    marker *found = arg;
    char *name = NULL;
    const unsigned long place = strtoul(entry, &name, 10);
    const char *type_start = *name == ',' ? strchr(++name, ',') : NULL;
    if (is_directory || !type_start || place >= SW_PARTITION_COLUMNS_MAX)
        return SW_OK;
    const char *decoded = sw_percent_decode(found->heap, (sw_str){name, (size_t)(type_start - name)}).data;
    const char *type = sw_percent_decode(found->heap, sw_str_of(type_start + 1)).data;
    SW_NEED(sw_heap_ctx(found->heap), decoded && type);
    bool known = false;
    SW_TRY(sw_type_parse(found->heap, type, &found->fields[place].type, &known));
    found->fields[place].name = known ? decoded : NULL;
    return SW_OK;
}

sw_status sw_dataset_keys(sw_heap *heap, const char *root, const sw_schema **keys)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    const char *path = sw_path_join(heap, root, SW_DATASET_MARKER);
    SW_NEED(ctx, path);
    *keys = NULL;
    if (sw_path_kind_of(path) != SW_PATH_DIRECTORY)
        return SW_OK;
    marker found = {.heap = heap};
    SW_TRY(sw_each_entry(ctx, path, read_key, &found));
    sw_schema *schema = sw_schema_new(heap);
    SW_NEED(ctx, schema);
    for (int key = 0; key < SW_PARTITION_COLUMNS_MAX && found.fields[key].name; key++)
        SW_TRY(sw_schema_add(schema, found.fields[key].name, found.fields[key].type));
    *keys = schema->count ? schema : NULL;
    return SW_OK;
}
