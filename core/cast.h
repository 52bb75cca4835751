/* Converts vectors between types. A value that does not fit is never changed silently. */
#pragma once

#include "core/vector.h"
#include "core/zone.h"

typedef enum {
    SW_CAST_ROUNDING, /* As `cast` in a plan: may drop a fraction, or the time of day. */
    SW_CAST_EXACT,    /* A value fits only if nothing of it is lost. */
} sw_cast_mode;

/* Whether any value of `from` converts. Whatever sw_type_widen gives does. */
bool sw_cast_exists(sw_type from, sw_type to);

/* Whether every value fits exactly and keeps its order, so that the cast cannot fail. */
bool sw_cast_is_lossless(sw_type from, sw_type to);

/* Immutable once prepared, so lanes may share one. The rest, after `mode`, is private. */
typedef struct sw_cast {
    sw_type from, to;
    sw_cast_mode mode;

    enum {
        SW_CAST_NONE,
        SW_CAST_SAME, /* The stored values stay. */
        SW_CAST_NULLS,
        SW_CAST_SCALE, /* Between kinds that are stored as integers: times `up`, divided by `down`. */
        SW_CAST_CLOCK, /* By way of the wall clock. */
        SW_CAST_TO_BOOL,
        SW_CAST_TO_FLOAT,
        SW_CAST_FROM_FLOAT,
        SW_CAST_NARROW_FLOAT,
        SW_CAST_PRINT,
        SW_CAST_PARSE,
        SW_CAST_BYTES,
        SW_CAST_ITEMS,
    } method;
    sw_storage from_storage;
    sw_wide up, down;
    double ten_to_scale; /* Of the decimal that a float converts to or from. */
    sw_wide low, high;   /* Of the new type. */
    const sw_zone *from_zone, *to_zone;
    const struct sw_cast *items;
} sw_cast;

/* SW_PLAN if there is no such cast. A value with no zone is on the wall clock of the other type's zone:
 * only then, and for lists, does this allocate. */
SW_MUST_CHECK sw_status sw_cast_prepare(sw_heap *heap, sw_type from, sw_type to, sw_cast_mode mode,
                                        sw_cast *cast);

/* Converts any number of rows. *out borrows from `from`, from `space`, which has the storage of the new
 * type, or from both; where the stored values stay the same nothing is copied. If `misfit` is NULL, a
 * value that does not fit is SW_DATA and the message names it. Otherwise it becomes null, and *misfit is
 * the first such row, or SW_NO_ROW. */
SW_MUST_CHECK sw_status sw_cast_vector(const sw_cast *cast, const sw_vector *from, size_t rows,
                                       sw_column *space, sw_vector *out, uint32_t *misfit);

/* One value that is not a str, binary or list before or after, such as a bound in statistics. False if it
 * does not fit. It records no error. */
bool sw_cast_value(const sw_cast *cast, sw_value from, sw_value *out);

/* The least and greatest stored value of a type that is stored as integers. */
void sw_type_range(sw_type type, sw_wide *low, sw_wide *high);

/* Adding this and cutting the fraction rounds halves up, and still keeps this very number down. */
#define SW_JUST_UNDER_HALF 0.49999999999999994

sw_wide sw_ten_to(int power); /* 0 to 38. */

/* Rounds toward zero. The divisor is positive. Dividing 128 bits is a slow call, and seldom needed. */
static inline sw_wide sw_divide_wide(sw_wide value, sw_wide divisor)
{
    return value == (int64_t)value && divisor <= INT64_MAX ? (int64_t)value / (int64_t)divisor
                                                           : value / divisor;
}

/* Rounds halves away from zero. The divisor is positive. */
static inline sw_wide sw_divide_rounding(sw_wide value, sw_wide divisor)
{
    const sw_wide quotient = sw_divide_wide(value, divisor), rest = value - quotient * divisor;
    const sw_wide size = rest < 0 ? -rest : rest;
    return size < divisor - size ? quotient : quotient + (value < 0 ? -1 : 1);
}
