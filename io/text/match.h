/* Compares 64 bytes at once. A loop is written once, as an inline function that takes a matcher, and
 * SW_FOR_EACH_CPU builds it with each matcher that the architecture has. */
#pragma once

#include "core/base.h"

typedef enum { SW_EQUAL, SW_AT_MOST } sw_byte_test;

/* Bit i says whether at[i], unsigned, passes the test against `byte`. */
typedef uint64_t (*sw_matcher)(const char *at, sw_byte_test test, char byte);

/* The bits of the first `count` bytes. */
SW_INLINE uint64_t sw_first_bits(size_t count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

#if defined(__x86_64__)
#include <immintrin.h>

#define SW_WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define SW_WITH_AVX512 __attribute__((target("avx512bw,avx512vl,avx512dq,bmi,bmi2,popcnt")))

static inline uint64_t sw_match(const char *at, sw_byte_test test, char byte)
{
    uint64_t bits = 0;
    for (int i = 0; i < 64; i += 16) {
        const __m128i bytes = _mm_loadu_si128((const __m128i *)(at + i)), wanted = _mm_set1_epi8(byte);
        const __m128i tested =
            test == SW_EQUAL ? bytes : _mm_max_epu8(bytes, wanted); // NOLINT(portability-*)
        bits |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(tested, wanted)) << i;
    }
    return bits;
}

SW_WITH_AVX2 static inline uint64_t sw_match_avx2(const char *at, sw_byte_test test, char byte)
{
    uint64_t bits = 0;
    for (int i = 0; i < 64; i += 32) {
        const __m256i bytes = _mm256_loadu_si256((const __m256i *)(at + i)), wanted = _mm256_set1_epi8(byte);
        const __m256i tested =
            test == SW_EQUAL ? bytes : _mm256_max_epu8(bytes, wanted); // NOLINT(portability-*)
        bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(tested, wanted)) << i;
    }
    return bits;
}

SW_WITH_AVX512 static inline uint64_t sw_match_avx512(const char *at, sw_byte_test test, char byte)
{
    const __m512i bytes = _mm512_loadu_si512(at), wanted = _mm512_set1_epi8(byte);
    return test == SW_EQUAL ? _mm512_cmpeq_epi8_mask(bytes, wanted) : _mm512_cmple_epu8_mask(bytes, wanted);
}

/* Sanitized builds take the plain matcher, so that the tests run it too. */
static inline int sw_vector_bytes(void)
{
#ifdef SW_SANITIZED
    return 16;
#else
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return 16;
    return __builtin_cpu_supports("avx512bw") ? 64 : 32;
#endif
}

/* Defines `void name(type *task)`, which calls `loop(matcher, task)`. */
// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses)
#define SW_FOR_EACH_CPU(name, loop, type)                                                        \
    SW_WITH_AVX512 static void name##_64(type *task) { loop(sw_match_avx512, task); }            \
    SW_WITH_AVX2 static void name##_32(type *task) { loop(sw_match_avx2, task); }                \
    static void name##_16(type *task) { loop(sw_match, task); }                                  \
    static void name(type *task) {                                                               \
        (sw_vector_bytes() == 64 ? name##_64 : sw_vector_bytes() == 32 ? name##_32 : name##_16)(task); }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

#else
#include <arm_neon.h>

static inline uint64_t sw_match(const char *at, sw_byte_test test, char byte)
{
    const uint8x16_t wanted = vdupq_n_u8((uint8_t)byte);
    const uint8x16_t weights = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201U));
    uint8x16_t parts[4];
    for (int i = 0; i < 4; i++) {
        const uint8x16_t bytes = vld1q_u8((const uint8_t *)at + 16 * i);
        parts[i] = vandq_u8(test == SW_EQUAL ? vceqq_u8(bytes, wanted) : vcleq_u8(bytes, wanted), weights);
    }
    const uint8x16_t sums = vpaddq_u8(vpaddq_u8(parts[0], parts[1]), vpaddq_u8(parts[2], parts[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}

// clang-format off
#define SW_FOR_EACH_CPU(name, loop, type) static void name(type *task) { loop(sw_match, task); }
// clang-format on

#endif
