/* Appends a value of any type to a buffer, plainly or as JSON. */
#include <math.h>

#include "core/list.h"
#include "core/text.h"

static const char HEX_DIGITS[] = "0123456789ABCDEF";

static sw_status append_word(sw_buffer *out, const char *word)
{
    return sw_buffer_append(out, word, strlen(word));
}

static sw_status append_json_escape(sw_buffer *out, uint8_t byte)
{
    switch (byte) {
    case '"': return append_word(out, "\\\"");
    case '\\': return append_word(out, "\\\\");
    case '\n': return append_word(out, "\\n");
    case '\r': return append_word(out, "\\r");
    case '\t': return append_word(out, "\\t");
    default:
        return sw_buffer_append(
            out, (char[]){'\\', 'u', '0', '0', HEX_DIGITS[byte / 16], HEX_DIGITS[byte % 16]}, 6);
    }
}

sw_status sw_print_json_string(sw_str text, sw_buffer *out)
{
    SW_TRY(sw_buffer_reserve(out, text.size + 2));
    out->data[out->size++] = '"';
    size_t copied = 0;
    for (size_t at = 0; at < text.size; at++) {
        const uint8_t byte = (uint8_t)text.data[at];
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        SW_TRY(sw_buffer_append(out, text.data + copied, at - copied));
        SW_TRY(append_json_escape(out, byte));
        copied = at + 1;
    }
    SW_TRY(sw_buffer_append(out, text.data + copied, text.size - copied));
    return append_word(out, "\"");
}

/* Only printable ASCII stands for itself, and of that not a backslash or a quote. */
static sw_status append_binary(sw_str bytes, const char *escape, sw_buffer *out)
{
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
    for (const char *comma = ""; sw_list_next(&reader, &item); comma = ",") {
        SW_TRY(append_word(out, comma));
        SW_TRY(sw_print_json(&items, item, out));
    }
    return append_word(out, "]");
}

sw_status sw_print_value(const sw_printer *printer, sw_value value, sw_buffer *out)
{
    if (value.is_null)
        return SW_OK;
    switch (printer->type.kind) {
    case SW_STR: return sw_buffer_append(out, value.s.data, value.s.size);
    case SW_BINARY: return append_binary(value.s, "\\x", out);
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
    SW_TRY(kind == SW_BINARY ? append_binary(value.s, "\\\\x", out) : sw_print_value(printer, value, out));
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
