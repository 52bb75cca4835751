/* How the stored values of a date, time or timestamp lie on the wall clock of its zone. */
#pragma once

#include "core/calendar.h"
#include "exec/kernels/divider.h"
#include "exec/kernels/kernel.h"

typedef struct {
    sw_type type;
    const sw_zone *zone;
    sw_divider second, day; /* In stored units. A date has no seconds, and its day is 1. */
} sw_clock;

/* For a call's first argument, which must be a date, a timestamp or, if allowed, a time. */
SW_MUST_CHECK sw_status sw_bind_clock(sw_heap *heap, const sw_expr *call, bool takes_time, sw_clock *clock);
SW_MUST_CHECK sw_status sw_clock_of(sw_heap *heap, sw_type type, sw_clock *clock);

/* How far ahead the wall clock is, in stored units. */
SW_INLINE int64_t sw_clock_lead(const sw_clock *clock, int64_t value, sw_zone_span *recent)
{
    return clock->zone
               ? sw_zone_offset(clock->zone, sw_divide(clock->second, value), recent) * clock->second.divisor
               : 0;
}

typedef struct {
    int64_t days, units; /* Since 1970, and since midnight. */
} sw_wall_time;

/* Never overflows, even for a value at the end of its range. */
SW_INLINE sw_wall_time sw_clock_split(const sw_clock *clock, int64_t value, int64_t lead)
{
    sw_wall_time wall = {sw_divide(clock->day, value), sw_remainder(clock->day, value)};
    if (!lead)
        return wall;
    return (sw_wall_time){wall.days + sw_divide(clock->day, wall.units + lead),
                          sw_remainder(clock->day, wall.units + lead)};
}

/* An interval from an argument: a string such as "1h30m", or a duration. */
SW_MUST_CHECK sw_status sw_bind_interval(sw_heap *heap, const sw_expr *call, int arg, sw_interval *interval);
