#include "core/type.h"

#include <math.h>

sw_storage sw_storage_of(sw_type type)
{
    switch (type.kind) {
    case SW_NULL:
    case SW_BOOL: return SW_BOOLS;
    case SW_INT: return type.is_unsigned && type.bits == 64 ? SW_WIDES : SW_INTS;
    case SW_FLOAT: return SW_FLOATS;
    case SW_DECIMAL: return type.precision > 18 ? SW_WIDES : SW_INTS;
    case SW_STR:
    case SW_BINARY:
    case SW_LIST: return SW_STRS;
    default: return SW_INTS;
    }
}

static bool same_zone(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool sw_type_equal(sw_type a, sw_type b)
{
    return a.kind == b.kind && a.bits == b.bits && a.is_unsigned == b.is_unsigned &&
           a.precision == b.precision && a.scale == b.scale && a.unit == b.unit &&
           a.fixed_size == b.fixed_size && a.is_uuid == b.is_uuid && same_zone(a.zone, b.zone) &&
           (a.kind != SW_LIST || sw_type_equal(*a.item, *b.item));
}

int64_t sw_units_per_second(sw_unit unit)
{
    static const int64_t per_second[] = {1, 1000, 1000000, 1000000000};
    return per_second[unit];
}

static sw_type as_decimal(sw_type type)
{
    if (type.kind == SW_DECIMAL)
        return type;
    const uint8_t digits = type.bits == 8    ? 3
                           : type.bits == 16 ? 5
                           : type.bits == 32 ? 10
                                             : 19 + type.is_unsigned;
    return SW_DECIMAL_TYPE(digits, 0);
}

static bool widen_decimals(sw_type a, sw_type b, sw_type *wider)
{
    const int scale = SW_MAX(a.scale, b.scale);
    const int digits = SW_MAX(a.precision - a.scale, b.precision - b.scale) + scale;
    *wider = SW_DECIMAL_TYPE((uint8_t)digits, (uint8_t)scale);
    return digits <= SW_DECIMAL_DIGITS;
}

static bool widen_ints(sw_type a, sw_type b, sw_type *wider)
{
    if (a.is_unsigned == b.is_unsigned) {
        *wider = a.bits > b.bits ? a : b;
        return true;
    }
    const int bits = SW_MAX(a.bits * (1 + a.is_unsigned), b.bits * (1 + b.is_unsigned));
    *wider = bits > 64 ? SW_DECIMAL_TYPE(20, 0) : (sw_type){.kind = SW_INT, .bits = (uint8_t)bits};
    return true;
}

static bool widen_one_kind(sw_type a, sw_type b, sw_type *wider)
{
    sw_type item;
    switch (a.kind) {
    case SW_INT: return widen_ints(a, b, wider);
    case SW_DECIMAL: return widen_decimals(a, b, wider);
    case SW_FLOAT: *wider = a.bits > b.bits ? a : b; return true;
    case SW_BINARY: *wider = SW_TYPE(SW_BINARY); return true;
    case SW_LIST:
        /* There is nowhere to keep a third item type. */
        if (!sw_type_widen(*a.item, *b.item, &item))
            return false;
        *wider = sw_type_equal(item, *a.item) ? a : b;
        return sw_type_equal(item, *wider->item);
    default: *wider = a.unit > b.unit ? a : b; return !a.zone == !b.zone;
    }
}

bool sw_type_widen(sw_type a, sw_type b, sw_type *wider)
{
    if (a.kind > b.kind)
        return sw_type_widen(b, a, wider);
    if (a.kind == SW_NULL || sw_type_equal(a, b)) {
        *wider = b;
        return true;
    }
    if (a.kind == b.kind)
        return widen_one_kind(a, b, wider);
    if (a.kind == SW_INT && b.kind == SW_DECIMAL)
        return widen_decimals(as_decimal(a), b, wider);
    if (a.kind == SW_INT && b.kind == SW_FLOAT) {
        *wider = SW_FLOAT64;
        return a.bits <= 32;
    }
    if (a.kind == SW_STR && b.kind == SW_BINARY) {
        *wider = SW_TYPE(SW_BINARY);
        return !b.is_uuid;
    }
    *wider = b;
    return a.kind == SW_DATE && b.kind == SW_TIMESTAMP && !b.zone;
}

int sw_value_compare(sw_storage storage, sw_value a, sw_value b)
{
    if (a.is_null || b.is_null)
        return b.is_null - a.is_null;
    switch (storage) {
    case SW_FLOATS: return isnan(a.f) || isnan(b.f) ? !isnan(b.f) - !isnan(a.f) : (a.f > b.f) - (a.f < b.f);
    case SW_WIDES: return (a.w > b.w) - (a.w < b.w);
    case SW_STRS: return sw_str_compare(a.s, b.s);
    default: return (a.i > b.i) - (a.i < b.i);
    }
}
