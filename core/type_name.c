/* Types as users write them. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "core/type.h"

static const char *const KIND_NAMES[] = {"null",   "bool", "int",  "float",     "decimal",  "str",
                                         "binary", "date", "time", "timestamp", "duration", "list"};
static const char *const UNIT_NAMES[] = {"s", "ms", "us", "ns"};

sw_type_text sw_type_name(sw_type type)
{
    sw_type_text name;
    const size_t room = sizeof name.text;
    const char *kind = KIND_NAMES[type.kind];
    if (type.is_unsigned || (type.bits && type.bits != 64))
        snprintf(name.text, room, "%s%s%d", type.is_unsigned ? "u" : "", kind, type.bits);
    else if (type.kind == SW_DECIMAL)
        snprintf(name.text, room, "%s(%d,%d)", kind, type.precision, type.scale);
    else if (type.is_uuid)
        snprintf(name.text, room, "uuid");
    else if (type.fixed_size)
        snprintf(name.text, room, "%s(%u)", kind, type.fixed_size);
    else if (type.zone)
        snprintf(name.text, room, "%s(%s, %.96s)", kind, UNIT_NAMES[type.unit], type.zone);
    else if (sw_has_unit(type.kind) && type.unit != SW_MICROS)
        snprintf(name.text, room, "%s(%s)", kind, UNIT_NAMES[type.unit]);
    else if (type.kind == SW_LIST)
        snprintf(name.text, room, "list(%.120s)", sw_type_name(*type.item).text);
    else
        snprintf(name.text, room, "%s", kind);
    return name;
}

static int index_of(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (sw_names_alike(name, names[i]))
            return (int)i;
    return -1;
}

/* -1 unless the text is a whole number, spaces aside. */
static long number_in(const char *text)
{
    char *end;
    const long number = strtol(text, &end, 10);
    return end != text && !end[strspn(end, " ")] ? number : -1;
}

static bool parse_bare(const char *name, sw_type *type)
{
    static const char *const sized[] = {"int8",   "int16",  "int32",  "int64",   "uint8",   "uint16",
                                        "uint32", "uint64", "float8", "float16", "float32", "float64"};
    const int size = index_of(name, sized, SW_COUNT(sized));
    if (size >= 0) {
        *type = (sw_type){
            .kind = size < 8 ? SW_INT : SW_FLOAT, .bits = 8 << size % 4, .is_unsigned = size / 4 == 1};
        return type->kind == SW_INT || type->bits > 8;
    }
    if (sw_names_alike(name, "uuid")) {
        *type = SW_UUID;
        return true;
    }
    const int kind =
        sw_names_alike(name, "string") ? SW_STR : index_of(name, KIND_NAMES, SW_COUNT(KIND_NAMES));
    if (kind < 0)
        return false;
    *type = (sw_type){.kind = (sw_kind)kind,
                      .bits = kind == SW_INT || kind == SW_FLOAT ? 64 : 0,
                      .unit = sw_has_unit((sw_kind)kind) ? SW_MICROS : 0};
    return true;
}

static bool parse_arguments(char *first, sw_type *type)
{
    char *second = strchr(first, ',');
    if (second)
        *second++ = '\0';
    const long number = number_in(first);
    if (type->kind == SW_DECIMAL) {
        const long scale = second ? number_in(second) : 0;
        *type = SW_DECIMAL_TYPE((uint8_t)number, (uint8_t)scale);
        return number >= 1 && number <= SW_DECIMAL_DIGITS && scale >= 0 && scale <= number;
    }
    if (type->kind == SW_BINARY) {
        type->fixed_size = (uint32_t)number;
        return !second && !type->is_uuid && number >= 1 && (size_t)number <= SW_ROW_BYTES_MAX;
    }
    const int unit = index_of(first, UNIT_NAMES, SW_COUNT(UNIT_NAMES));
    if (!sw_has_unit(type->kind) || unit < 0)
        return false;
    type->unit = (sw_unit)unit;
    type->zone = second ? second + strspn(second, " ") : NULL;
    return !second || (type->kind == SW_TIMESTAMP && *type->zone);
}

/* Cuts `name` up in place. */
static bool parse_type(char *name, sw_type *type, sw_type *item)
{
    char *open = strchr(name, '(');
    if (!open)
        return parse_bare(name, type) && type->kind != SW_DECIMAL && type->kind != SW_LIST;
    char *close = strrchr(open, ')');
    if (!close || close[1])
        return false;
    *open = *close = '\0';
    if (!parse_bare(name, type))
        return false;
    if (type->kind != SW_LIST)
        return parse_arguments(open + 1, type);
    type->item = item;
    return item && parse_type(open + 1, item, NULL);
}

sw_status sw_type_parse(sw_heap *heap, const char *text, sw_type *type, bool *known)
{
    *known = false;
    if (!strchr(text, '(')) {
        *known = parse_bare(text, type) && type->kind != SW_DECIMAL && type->kind != SW_LIST;
        return SW_OK;
    }
    char *name = sw_copy_text(heap, text, strlen(text));
    sw_type *item = SW_NEW(heap, sw_type, 1);
    SW_NEED(sw_heap_ctx(heap), name && item);
    *known = parse_type(name, type, item);
    return SW_OK;
}
