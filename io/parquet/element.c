/* The numbers of fields are those in parquet.thrift. Its TimeUnit members are numbered as sw_unit is. */
#include "io/parquet/element.h"

enum { INT32_DIGITS = 9, INT64_DIGITS = 18 };

static sw_unit parse_unit(thrift_reader *in, int type)
{
    sw_unit unit = SW_SECONDS;
    for (thrift_field field = sw_thrift_struct(in, type); sw_thrift_next(in, &field);) {
        unit = field.id >= SW_MILLIS && field.id <= SW_NANOS ? (sw_unit)field.id : SW_SECONDS;
        sw_thrift_skip(in, field.type);
    }
    return unit;
}

static void parse_parameter(thrift_reader *in, thrift_field field, pq_element *element)
{
    const int logical = field.id == 1 || field.id == 2 ? element->logical : PQ_LOGICAL_NONE;
    const bool is_temporal = logical == PQ_LOGICAL_TIME || logical == PQ_LOGICAL_TIMESTAMP;
    if (logical == PQ_LOGICAL_DECIMAL)
        *(field.id == 1 ? &element->scale : &element->precision) = (int)sw_thrift_int(in, field.type);
    else if (is_temporal && field.id == 1)
        element->is_utc = sw_thrift_bool(in, field.type);
    else if (is_temporal)
        element->unit = parse_unit(in, field.type);
    else if (logical == PQ_LOGICAL_INTEGER && field.id == 1)
        element->bits = (int)sw_thrift_int(in, field.type);
    else if (logical == PQ_LOGICAL_INTEGER)
        element->is_signed = sw_thrift_bool(in, field.type);
    else
        sw_thrift_skip(in, field.type);
}

static void parse_logical(thrift_reader *in, int type, pq_element *element)
{
    for (thrift_field member = sw_thrift_struct(in, type); sw_thrift_next(in, &member);) {
        element->logical = member.id;
        for (thrift_field field = sw_thrift_struct(in, member.type); sw_thrift_next(in, &field);)
            parse_parameter(in, field, element);
    }
}

/* Each converted type, and the logical type that means the same. */
static const struct {
    int converted, logical;
    sw_unit unit;
    int bits;
    bool is_signed;
} EQUIVALENTS[] = {
    {PQ_CONVERTED_UTF8, .logical = PQ_LOGICAL_STRING},
    {PQ_CONVERTED_MAP, .logical = PQ_LOGICAL_MAP},
    {PQ_CONVERTED_MAP_KEY_VALUE, .logical = PQ_LOGICAL_MAP},
    {PQ_CONVERTED_LIST, .logical = PQ_LOGICAL_LIST},
    {PQ_CONVERTED_ENUM, .logical = PQ_LOGICAL_ENUM},
    {PQ_CONVERTED_DECIMAL, .logical = PQ_LOGICAL_DECIMAL},
    {PQ_CONVERTED_DATE, .logical = PQ_LOGICAL_DATE},
    {PQ_CONVERTED_JSON, .logical = PQ_LOGICAL_JSON},
    {PQ_CONVERTED_TIME_MILLIS, PQ_LOGICAL_TIME, .unit = SW_MILLIS},
    {PQ_CONVERTED_TIME_MICROS, PQ_LOGICAL_TIME, .unit = SW_MICROS},
    {PQ_CONVERTED_TIMESTAMP_MILLIS, PQ_LOGICAL_TIMESTAMP, .unit = SW_MILLIS},
    {PQ_CONVERTED_TIMESTAMP_MICROS, PQ_LOGICAL_TIMESTAMP, .unit = SW_MICROS},
    {PQ_CONVERTED_UINT8, PQ_LOGICAL_INTEGER, .bits = 8},
    {PQ_CONVERTED_UINT8 + 1, PQ_LOGICAL_INTEGER, .bits = 16},
    {PQ_CONVERTED_UINT8 + 2, PQ_LOGICAL_INTEGER, .bits = 32},
    {PQ_CONVERTED_UINT8 + 3, PQ_LOGICAL_INTEGER, .bits = 64},
    {PQ_CONVERTED_INT8, PQ_LOGICAL_INTEGER, .bits = 8, .is_signed = true},
    {PQ_CONVERTED_INT8 + 1, PQ_LOGICAL_INTEGER, .bits = 16, .is_signed = true},
    {PQ_CONVERTED_INT8 + 2, PQ_LOGICAL_INTEGER, .bits = 32, .is_signed = true},
    {PQ_CONVERTED_INT8 + 3, PQ_LOGICAL_INTEGER, .bits = 64, .is_signed = true},
};

static void derive_logical(pq_element *element)
{
    for (size_t i = 0; i < SW_COUNT(EQUIVALENTS); i++) {
        if (EQUIVALENTS[i].converted != element->converted)
            continue;
        element->logical = EQUIVALENTS[i].logical;
        element->unit = EQUIVALENTS[i].unit;
        element->bits = EQUIVALENTS[i].bits;
        element->is_signed = EQUIVALENTS[i].is_signed;
        element->is_utc = true;
    }
}

static int converted_type(const pq_element *element)
{
    /* A converted time or timestamp is in UTC. */
    if (element->unit && !element->is_utc)
        return PQ_CONVERTED_NONE;
    for (size_t i = 0; i < SW_COUNT(EQUIVALENTS); i++)
        if (EQUIVALENTS[i].logical == element->logical && EQUIVALENTS[i].unit == element->unit &&
            EQUIVALENTS[i].bits == element->bits && EQUIVALENTS[i].is_signed == element->is_signed)
            return EQUIVALENTS[i].converted;
    return PQ_CONVERTED_NONE;
}

pq_element sw_pq_parse_element(thrift_reader *in)
{
    pq_element element = {.name = SW_EMPTY_STR, .physical = -1, .converted = PQ_CONVERTED_NONE};
    for (thrift_field field = {0}; sw_thrift_next(in, &field);) {
        switch (field.id) {
        case 1: element.physical = (int)sw_thrift_size(in, field.type, PQ_FIXED_BYTES); break;
        case 2: element.length = (int)sw_thrift_int(in, field.type); break;
        case 3: element.repetition = (int)sw_thrift_size(in, field.type, PQ_REPEATED); break;
        case 4: element.name = sw_thrift_binary(in, field.type); break;
        case 5: element.child_count = (int)sw_thrift_size(in, field.type, INT32_MAX); break;
        case 6: element.converted = (int)sw_thrift_int(in, field.type); break;
        case 7: element.scale = (int)sw_thrift_int(in, field.type); break;
        case 8: element.precision = (int)sw_thrift_int(in, field.type); break;
        case 10: parse_logical(in, field.type, &element); break;
        default: sw_thrift_skip(in, field.type);
        }
    }
    if (element.child_count)
        element.physical = -1;
    if (element.logical == PQ_LOGICAL_NONE)
        derive_logical(&element);
    return element;
}

static void put_logical(thrift_writer *out, const pq_element *element)
{
    sw_thrift_begin(out, 10);
    sw_thrift_begin(out, element->logical);
    if (element->logical == PQ_LOGICAL_DECIMAL) {
        sw_thrift_put_int(out, 1, THRIFT_I32, element->scale);
        sw_thrift_put_int(out, 2, THRIFT_I32, element->precision);
    } else if (element->logical == PQ_LOGICAL_INTEGER) {
        sw_thrift_put_int(out, 1, THRIFT_BYTE, element->bits);
        sw_thrift_put_bool(out, 2, element->is_signed);
    } else if (element->unit) {
        sw_thrift_put_bool(out, 1, element->is_utc);
        sw_thrift_begin(out, 2);
        sw_thrift_begin(out, (int)element->unit);
        sw_thrift_end(out);
        sw_thrift_end(out);
    }
    sw_thrift_end(out);
    sw_thrift_end(out);
}

void sw_pq_put_element(thrift_writer *out, const pq_element *element)
{
    sw_thrift_begin(out, 0);
    if (element->physical >= 0)
        sw_thrift_put_int(out, 1, THRIFT_I32, element->physical);
    if (element->physical == PQ_FIXED_BYTES)
        sw_thrift_put_int(out, 2, THRIFT_I32, element->length);
    sw_thrift_put_int(out, 3, THRIFT_I32, element->repetition);
    sw_thrift_put_binary(out, 4, element->name);
    if (element->physical < 0)
        sw_thrift_put_int(out, 5, THRIFT_I32, element->child_count);
    if (converted_type(element) != PQ_CONVERTED_NONE)
        sw_thrift_put_int(out, 6, THRIFT_I32, converted_type(element));
    if (element->logical == PQ_LOGICAL_DECIMAL) {
        sw_thrift_put_int(out, 7, THRIFT_I32, element->scale);
        sw_thrift_put_int(out, 8, THRIFT_I32, element->precision);
    }
    if (element->logical != PQ_LOGICAL_NONE)
        put_logical(out, element);
    sw_thrift_end(out);
}

size_t sw_pq_element_width(const pq_element *element)
{
    switch (element->physical) {
    case PQ_INT32:
    case PQ_FLOAT: return 4;
    case PQ_INT64:
    case PQ_DOUBLE: return 8;
    case PQ_INT96: return 12;
    case PQ_FIXED_BYTES: return (size_t)element->length;
    default: return 0;
    }
}

static sw_type bare_type(const pq_element *element)
{
    const size_t width = sw_pq_element_width(element);
    switch (element->physical) {
    case PQ_BOOLEAN: return SW_TYPE(SW_BOOL);
    case PQ_INT32:
    case PQ_INT64: return (sw_type){.kind = SW_INT, .bits = (uint8_t)(8 * width)};
    case PQ_FLOAT:
    case PQ_DOUBLE: return (sw_type){.kind = SW_FLOAT, .bits = (uint8_t)(8 * width)};
    case PQ_INT96: return SW_TEMPORAL_TYPE(SW_TIMESTAMP, SW_MICROS);
    default: return (sw_type){.kind = SW_BINARY, .fixed_size = (uint32_t)width};
    }
}

bool sw_pq_element_type(const pq_element *element, sw_type *type)
{
    const int physical = element->physical, bits = element->bits;
    const bool is_int = physical == PQ_INT32 || physical == PQ_INT64, is_bytes = physical >= PQ_BYTE_ARRAY;
    *type = bare_type(element);
    if (physical == PQ_FIXED_BYTES && element->length <= 0)
        return false;
    switch (element->logical) {
    case PQ_LOGICAL_STRING:
    case PQ_LOGICAL_ENUM:
    case PQ_LOGICAL_JSON: *type = SW_TYPE(SW_STR); return is_bytes;
    case PQ_LOGICAL_DECIMAL:
        /* With a greater precision, each value is checked as it is read. */
        *type = SW_DECIMAL_TYPE(SW_MIN(element->precision, SW_DECIMAL_DIGITS), element->scale);
        return (is_int || is_bytes) && element->precision > 0 && element->scale >= 0 &&
               element->scale <= type->precision;
    case PQ_LOGICAL_DATE: *type = SW_TYPE(SW_DATE); return physical == PQ_INT32;
    case PQ_LOGICAL_TIME: *type = SW_TEMPORAL_TYPE(SW_TIME, element->unit); return is_int && element->unit;
    case PQ_LOGICAL_TIMESTAMP:
        if (physical != PQ_INT96)
            *type = SW_TEMPORAL_TYPE(SW_TIMESTAMP, element->unit);
        type->zone = element->is_utc ? "UTC" : NULL;
        return physical == PQ_INT96 || (physical == PQ_INT64 && element->unit);
    case PQ_LOGICAL_INTEGER:
        *type = (sw_type){.kind = SW_INT, .bits = (uint8_t)bits, .is_unsigned = !element->is_signed};
        return physical == PQ_INT64 ? bits == 64 : is_int && (bits == 8 || bits == 16 || bits == 32);
    case PQ_LOGICAL_NULL: *type = SW_TYPE(SW_NULL); return true;
    case PQ_LOGICAL_UUID: *type = SW_UUID; return physical == PQ_FIXED_BYTES && element->length == 16;
    case PQ_LOGICAL_FLOAT16:
        *type = (sw_type){.kind = SW_FLOAT, .bits = 16};
        return physical == PQ_FIXED_BYTES && element->length == 2;
    default: return true;
    }
}

/* The fewest bytes that hold any number of so many digits, with its sign. */
static int decimal_bytes(int digits)
{
    sw_uwide limit = 1;
    while (digits--)
        limit *= 10;
    return (64 + sw_bit_width((uint64_t)(limit >> 64)) + 8) / 8;
}

static pq_element stored_as(sw_type type)
{
    const sw_unit unit = SW_MAX(type.unit, SW_MILLIS);
    switch (type.kind) {
    case SW_NULL: return (pq_element){.physical = PQ_INT32, .logical = PQ_LOGICAL_NULL};
    case SW_BOOL: return (pq_element){.physical = PQ_BOOLEAN};
    case SW_INT:
        return (pq_element){.physical = type.bits == 64 ? PQ_INT64 : PQ_INT32,
                            .logical = type.bits < 32 || type.is_unsigned ? PQ_LOGICAL_INTEGER : 0,
                            .bits = type.bits,
                            .is_signed = !type.is_unsigned};
    case SW_FLOAT:
        if (type.bits == 16)
            return (pq_element){.physical = PQ_FIXED_BYTES, .length = 2, .logical = PQ_LOGICAL_FLOAT16};
        return (pq_element){.physical = type.bits == 32 ? PQ_FLOAT : PQ_DOUBLE};
    case SW_DECIMAL:
        return (pq_element){.physical = type.precision <= INT32_DIGITS   ? PQ_INT32
                                        : type.precision <= INT64_DIGITS ? PQ_INT64
                                                                         : PQ_FIXED_BYTES,
                            .length = decimal_bytes(type.precision),
                            .logical = PQ_LOGICAL_DECIMAL,
                            .precision = type.precision,
                            .scale = type.scale};
    case SW_STR: return (pq_element){.physical = PQ_BYTE_ARRAY, .logical = PQ_LOGICAL_STRING};
    case SW_DATE: return (pq_element){.physical = PQ_INT32, .logical = PQ_LOGICAL_DATE};
    case SW_TIME:
        return (pq_element){
            .physical = unit == SW_MILLIS ? PQ_INT32 : PQ_INT64, .logical = PQ_LOGICAL_TIME, .unit = unit};
    case SW_TIMESTAMP:
        return (pq_element){
            .physical = PQ_INT64, .logical = PQ_LOGICAL_TIMESTAMP, .unit = unit, .is_utc = type.zone};
    case SW_DURATION: return (pq_element){.physical = PQ_INT64};
    default:
        return (pq_element){.physical = type.fixed_size ? PQ_FIXED_BYTES : PQ_BYTE_ARRAY,
                            .length = (int)type.fixed_size,
                            .logical = type.is_uuid ? PQ_LOGICAL_UUID : 0};
    }
}

pq_element sw_pq_element_for(const char *name, sw_type type)
{
    pq_element element = stored_as(type);
    element.name = sw_str_of(name);
    element.repetition = PQ_OPTIONAL;
    return element;
}
