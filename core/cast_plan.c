/* Decides how one type converts to another. core/cast.c does the converting. */
#include "core/calendar.h"
#include "core/cast.h"

sw_wide sw_ten_to(int power)
{
    sw_wide result = 1;
    while (power-- > 0)
        result *= 10;
    return result;
}

void sw_type_range(sw_type type, sw_wide *low, sw_wide *high)
{
    *low = 0;
    switch (type.kind) {
    case SW_NULL:
    case SW_BOOL: *high = 1; break;
    case SW_INT:
        *high = ((sw_wide)1 << (type.bits - !type.is_unsigned)) - 1;
        *low = type.is_unsigned ? 0 : -*high - 1;
        break;
    case SW_DECIMAL:
        *high = sw_ten_to(type.precision) - 1;
        *low = -*high;
        break;
    case SW_TIME: *high = SW_DAY_SECONDS * sw_units_per_second(type.unit) - 1; break;
    default: *high = type.kind == SW_DATE ? INT32_MAX : INT64_MAX; *low = -*high - 1;
    }
}

static bool is_bool_or_number(sw_kind kind)
{
    return kind >= SW_BOOL && kind <= SW_DECIMAL;
}

static bool is_temporal(sw_kind kind)
{
    return kind >= SW_DATE && kind <= SW_DURATION;
}

static sw_wide nanos_in_unit(sw_type type)
{
    return type.kind == SW_DATE ? SW_DAY_SECONDS * SW_SECOND_NANOS
                                : SW_SECOND_NANOS / sw_units_per_second(type.unit);
}

static void plan_scale(sw_cast *cast, sw_wide times, sw_wide over)
{
    sw_wide low, high;
    sw_type_range(cast->from, &low, &high);
    cast->up = times > over ? times / over : 1;
    cast->down = over > times ? over / times : 1;
    const bool same = times == over && low >= cast->low && high <= cast->high &&
                      sw_storage_of(cast->from) == sw_storage_of(cast->to);
    cast->method = same ? SW_CAST_SAME : SW_CAST_SCALE;
}

static void plan_numbers(sw_cast *cast)
{
    const sw_type from = cast->from, to = cast->to;
    if (to.kind == SW_BOOL) {
        cast->method = SW_CAST_TO_BOOL;
        cast->down = sw_ten_to(from.scale);
    } else if (from.kind == SW_FLOAT && to.kind == SW_FLOAT) {
        cast->method = to.bits >= from.bits ? SW_CAST_SAME : SW_CAST_NARROW_FLOAT;
    } else if (from.kind == SW_FLOAT) {
        cast->method = SW_CAST_FROM_FLOAT;
        cast->ten_to_scale = (double)sw_ten_to(to.scale);
    } else if (to.kind == SW_FLOAT) {
        cast->method = SW_CAST_TO_FLOAT;
        cast->ten_to_scale = (double)sw_ten_to(from.scale);
    } else {
        plan_scale(cast, sw_ten_to(to.scale), sw_ten_to(from.scale));
    }
}

static void plan_temporal(sw_cast *cast)
{
    const sw_type from = cast->from, to = cast->to;
    const bool both_days = (from.kind == SW_DATE || from.kind == SW_TIMESTAMP) &&
                           (to.kind == SW_DATE || to.kind == SW_TIMESTAMP);
    const bool both_spans =
        (from.kind == SW_TIME || from.kind == SW_DURATION) && (to.kind == SW_TIME || to.kind == SW_DURATION);
    if ((both_days && !from.zone != !to.zone) || (from.kind == SW_TIMESTAMP && to.kind == SW_TIME))
        cast->method = SW_CAST_CLOCK;
    else if (both_days || both_spans)
        plan_scale(cast, nanos_in_unit(from), nanos_in_unit(to));
}

static void plan_bytes(sw_cast *cast)
{
    if (cast->to.kind == SW_BINARY && !cast->to.fixed_size)
        cast->method = SW_CAST_SAME;
    else if (cast->from.is_uuid && cast->to.kind == SW_STR)
        cast->method = SW_CAST_PRINT;
    else if (cast->from.kind == SW_STR && cast->to.is_uuid)
        cast->method = SW_CAST_PARSE;
    else
        cast->method = SW_CAST_BYTES;
}

static void plan_lists(sw_cast *cast);

static sw_cast plan(sw_type from, sw_type to, sw_cast_mode mode)
{
    sw_cast cast = {
        .from = from, .to = to, .mode = mode, .from_storage = sw_storage_of(from), .up = 1, .down = 1};
    if (to.kind != SW_FLOAT)
        sw_type_range(to, &cast.low, &cast.high);
    if (sw_type_equal(from, to))
        cast.method = SW_CAST_SAME;
    else if (from.kind == SW_NULL)
        cast.method = SW_CAST_NULLS;
    else if (is_bool_or_number(from.kind) && is_bool_or_number(to.kind))
        plan_numbers(&cast);
    else if (is_temporal(from.kind) && is_temporal(to.kind))
        plan_temporal(&cast);
    else if (from.kind == SW_INT && is_temporal(to.kind))
        plan_scale(&cast, 1, 1);
    else if (is_temporal(from.kind) && to.kind == SW_INT)
        plan_scale(&cast, from.kind == SW_DATE ? 1 : nanos_in_unit(from), 1);
    else if ((from.kind == SW_STR || from.kind == SW_BINARY) && (to.kind == SW_STR || to.kind == SW_BINARY))
        plan_bytes(&cast);
    else if (to.kind == SW_STR)
        cast.method = SW_CAST_PRINT;
    else if (from.kind == SW_STR && (is_bool_or_number(to.kind) || is_temporal(to.kind)))
        cast.method = SW_CAST_PARSE;
    else if (from.kind == SW_LIST && to.kind == SW_LIST)
        plan_lists(&cast);
    return cast;
}

static void plan_lists(sw_cast *cast)
{
    cast->method = plan(*cast->from.item, *cast->to.item, cast->mode).method;
    if (cast->method != SW_CAST_NONE && cast->method != SW_CAST_SAME)
        cast->method = SW_CAST_ITEMS;
}

bool sw_cast_exists(sw_type from, sw_type to)
{
    return plan(from, to, SW_CAST_ROUNDING).method != SW_CAST_NONE;
}

bool sw_cast_is_lossless(sw_type from, sw_type to)
{
    const sw_cast cast = plan(from, to, SW_CAST_EXACT);
    sw_wide low, high;
    switch (cast.method) {
    case SW_CAST_SAME:
    case SW_CAST_NULLS: return true;
    case SW_CAST_SCALE:
        sw_type_range(from, &low, &high);
        return cast.down == 1 && low >= cast.low / cast.up && high <= cast.high / cast.up;
    case SW_CAST_TO_FLOAT:
        sw_type_range(from, &low, &high);
        return !from.scale && high < (sw_wide)1 << (to.bits == 64 ? 53 : to.bits == 32 ? 24 : 11);
    case SW_CAST_ITEMS: return sw_cast_is_lossless(*from.item, *to.item);
    default: return false;
    }
}

sw_status sw_cast_prepare(sw_heap *heap, sw_type from, sw_type to, sw_cast_mode mode, sw_cast *cast)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    *cast = plan(from, to, mode);
    switch (cast->method) {
    case SW_CAST_NONE:
        return sw_fail(ctx, SW_PLAN, "cannot cast %s to %s", sw_type_name(from).text, sw_type_name(to).text);
    case SW_CAST_CLOCK:
    case SW_CAST_PRINT:
    case SW_CAST_PARSE:
        SW_TRY(sw_zone_load(heap, from.kind == SW_LIST ? from.item->zone : from.zone, &cast->from_zone));
        return sw_zone_load(heap, to.zone, &cast->to_zone);
    case SW_CAST_ITEMS: {
        sw_cast *items = SW_NEW(heap, sw_cast, 1);
        SW_NEED(ctx, items);
        cast->items = items;
        return sw_cast_prepare(heap, *from.item, *to.item, mode, items);
    }
    default: return SW_OK;
    }
}
