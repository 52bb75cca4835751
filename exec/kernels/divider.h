/* Floor division of many values by one, with a multiplication in place of each division. */
#pragma once

#include "core/base.h"

typedef struct {
    int64_t divisor;
    uint64_t magic;
    int shift;
} sw_divider;

/* The divisor is positive. */
static inline sw_divider sw_divider_of(int64_t divisor)
{
    const int shift = sw_bit_width((uint64_t)divisor - 1);
    const sw_uwide magic = (((sw_uwide)1 << (63 + shift)) - 1) / (uint64_t)divisor + 1;
    return (sw_divider){divisor, (uint64_t)magic, shift};
}

/* The magic number is exact for 63 bits, and ~(~n / d) is the floor for a negative n. */
SW_INLINE int64_t sw_divide(sw_divider by, int64_t value)
{
    const int64_t sign = value >> 63;
    const uint64_t doubled = (uint64_t)(value ^ sign) << 1;
    return (int64_t)((uint64_t)((sw_uwide)doubled * by.magic >> 64) >> by.shift) ^ sign;
}

SW_INLINE int64_t sw_remainder(sw_divider by, int64_t value)
{
    return (int64_t)((uint64_t)value - (uint64_t)sw_divide(by, value) * (uint64_t)by.divisor);
}
