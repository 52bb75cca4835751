/* Appends a value of any type to a buffer, plainly or as JSON. */
#include <math.h>
#include <uuid/uuid.h>

#include "core/bytes.h"
#include "core/list.h"
#include "core/text.h"

static const char HEX_DIGITS[] = "0123456789ABCDEF";

SW_INLINE sw_status append_word(sw_buffer *out, const char *word)
{
    SW_TRY(sw_buffer_reserve(out, strlen(word)));
    memcpy(out->data + out->size, word, strlen(word)); // NOLINT(bugprone-not-null-terminated-result)
    out->size += strlen(word);
    return SW_OK;
}

static char *write_json_escape(char *to, uint8_t byte)
{
    static const char letters[] = {['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    if (letters[byte])
        return mempcpy(to, (char[]){'\\', letters[byte]}, 2);
    return mempcpy(to, (char[]){'\\', 'u', '0', '0', HEX_DIGITS[byte / 16], HEX_DIGITS[byte % 16]}, 6);
}

/* Copies up to 16 bytes that need no escape, and gives their number. */
SW_INLINE size_t copy_plain_json(char *to, const char *from, size_t left)
{
    size_t size = 0;
    if (left >= sizeof(sw_bytes)) {
        const sw_bytes bytes = sw_load_bytes(from);
        memcpy(to, &bytes, sizeof bytes);
        return sw_first_passed((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
    }
    for (; size < left && (uint8_t)from[size] >= ' ' && from[size] != '"' && from[size] != '\\'; size++)
        to[size] = from[size];
    return size;
}

sw_status sw_print_json_string(sw_str text, sw_buffer *out)
{
    SW_TRY(append_word(out, "\""));
    for (size_t at = 0; at < text.size;) {
        SW_TRY(sw_buffer_reserve(out, text.size - at + sizeof "\\u0000"));
        char *to = out->data + out->size;
        const size_t plain = copy_plain_json(to, text.data + at, text.size - at);
        to += plain;
        at += plain;
        if (plain < sizeof(sw_bytes) && at < text.size)
            to = write_json_escape(to, (uint8_t)text.data[at++]);
        out->size = (size_t)(to - out->data);
    }
    return append_word(out, "\"");
}

/* Only printable ASCII stands for itself, and of that not a backslash or a quote. */
static sw_status append_binary(sw_type type, sw_str bytes, const char *escape, sw_buffer *out)
{
    if (type.is_uuid && bytes.size == sizeof(uuid_t)) {
        char text[UUID_STR_LEN];
        uuid_unparse_lower((const unsigned char *)bytes.data, text);
        return append_word(out, text);
    }
    for (size_t at = 0; at < bytes.size; at++) {
        const uint8_t byte = (uint8_t)bytes.data[at];
        SW_TRY(sw_buffer_reserve(out, sizeof "\\\\xFF"));
        if (byte >= ' ' && byte <= '~' && byte != '\\' && byte != '"') {
            out->data[out->size++] = (char)byte;
            continue;
        }
        char *end = stpcpy(out->data + out->size, escape);
        end[0] = HEX_DIGITS[byte / 16];
        end[1] = HEX_DIGITS[byte % 16];
        out->size = (size_t)(end + 2 - out->data);
    }
    return SW_OK;
}

static sw_status append_list(const sw_printer *printer, sw_str list, sw_buffer *out)
{
    const sw_printer items = {*printer->type.item, printer->zone};
    sw_list_reader reader = sw_list_read(list, sw_storage_of(items.type));
    sw_value item;
    SW_TRY(append_word(out, "["));
    while (sw_list_next(&reader, &item)) {
        if (item.is_null || items.type.kind != SW_INT || reader.storage != SW_INTS) {
            SW_TRY(sw_print_json(&items, item, out));
        } else {
            SW_TRY(sw_buffer_reserve(out, SW_PRINT_BYTES));
            out->size = (size_t)(sw_print_int(out->data + out->size, item.i) - out->data);
        }
        if (reader.left)
            SW_TRY(append_word(out, ","));
    }
    return append_word(out, "]");
}

sw_status sw_print_value(const sw_printer *printer, sw_value value, sw_buffer *out)
{
    if (value.is_null)
        return SW_OK;
    switch (printer->type.kind) {
    case SW_STR: return sw_buffer_append(out, value.s.data, value.s.size);
    case SW_BINARY: return append_binary(printer->type, value.s, "\\x", out);
    case SW_LIST: return append_list(printer, value.s, out);
    default:
        SW_TRY(sw_buffer_reserve(out, SW_PRINT_BYTES));
        out->size = (size_t)(sw_print_scalar(printer, value, out->data + out->size) - out->data);
        return SW_OK;
    }
}

sw_status sw_print_json(const sw_printer *printer, sw_value value, sw_buffer *out)
{
    const sw_kind kind = printer->type.kind;
    if (value.is_null || kind == SW_NULL)
        return append_word(out, "null");
    if (kind == SW_STR)
        return sw_print_json_string(value.s, out);
    /* JSON has no such numbers. These words are Python's, and a null would lose the value. */
    if (kind == SW_FLOAT && isinf(value.f))
        return append_word(out, value.f < 0 ? "-Infinity" : "Infinity");
    if (kind <= SW_DECIMAL || kind == SW_LIST)
        return sw_print_value(printer, value, out);
    SW_TRY(append_word(out, "\""));
    SW_TRY(kind == SW_BINARY ? append_binary(printer->type, value.s, "\\\\x", out)
                             : sw_print_value(printer, value, out));
    return append_word(out, "\"");
}

char *sw_value_text(sw_heap *heap, sw_type type, sw_value value)
{
    if (value.is_null)
        return sw_format(heap, "null");
    sw_heap *scratch = sw_heap_new(heap);
    sw_buffer buffer = {.heap = scratch};
    sw_printer printer;
    const bool printed = scratch && sw_buffer_reserve(&buffer, 1) == SW_OK &&
                         sw_printer_init(&printer, scratch, type) == SW_OK &&
                         sw_print_value(&printer, value, &buffer) == SW_OK;
    char *text = printed ? sw_copy_text(heap, buffer.data, buffer.size) : NULL;
    sw_heap_free(scratch);
    return text;
}
