/* For the few loops that need AVX-512's byte permutes, which no compiler finds by itself. Each has a plain
 * twin that gives the same bytes. */
#pragma once

#include "core/base.h"

#ifdef __x86_64__
#include <immintrin.h>

#define SW_WITH_VBMI __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,bmi,bmi2,popcnt")))

static inline bool sw_has_vbmi(void)
{
    return __builtin_cpu_supports("avx512vbmi");
}
#endif
