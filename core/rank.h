/* The order of floats as an order of ints: -0.0 ranks with 0.0, and every NaN is largest. */
#pragma once

#include "core/base.h"

SW_INLINE int64_t sw_float_rank(int64_t bits)
{
    const int64_t magnitude = bits & INT64_MAX, infinity = 0x7ff0000000000000;
    return magnitude > infinity ? INT64_MAX : bits < 0 ? -magnitude : magnitude;
}
