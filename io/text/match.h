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

/* Hides a value from the compiler, where it would otherwise shuffle scalars into vectors at a loss. */
SW_INLINE uint32_t sw_keep_scalar(uint32_t value)
{
    __asm__("" : "+r"(value));
    return value;
}

/* Writes eight at a time, whether they are there or not, to have few branches. */
SW_INLINE void sw_count_out_bits(uint64_t bits, uint32_t base, uint32_t *to)
{
    do {
        for (int i = 0; i < 8; i++) {
            to[i] = sw_keep_scalar(base + (uint32_t)__builtin_ctzll(bits | UINT64_C(1) << 63));
            bits &= bits - 1;
        }
        to += 8;
    } while (bits);
}

#if defined(__x86_64__)
#include <immintrin.h>

#define SW_WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define SW_WITH_AVX512 __attribute__((target("avx512bw,avx512vl,avx512dq,avx512vbmi2,bmi,bmi2,popcnt")))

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

SW_WITH_AVX512 static inline void sw_compress_bits(uint64_t bits, uint32_t base, uint32_t *to)
{
    const __m512i numbers =
        _mm512_set_epi64(0x3f3e3d3c3b3a3938, 0x3736353433323130, 0x2f2e2d2c2b2a2928, 0x2726252423222120,
                         0x1f1e1d1c1b1a1918, 0x1716151413121110, 0x0f0e0d0c0b0a0908, 0x0706050403020100);
    __m512i chosen = _mm512_maskz_compress_epi8(bits, numbers);
    int left = __builtin_popcountll(bits);
    do {
        const __m512i offsets = _mm512_cvtepu8_epi32(_mm512_castsi512_si128(chosen));
        _mm512_storeu_si512(to,
                            _mm512_add_epi32(offsets, _mm512_set1_epi32((int)base))); // NOLINT(portability-*)
        chosen = _mm512_alignr_epi32(chosen, chosen, 4);
        to += 16;
    } while ((left -= 16) > 0);
}

/* Writes `base` plus the number of each set bit, and up to 16 entries more. */
SW_INLINE void sw_list_bits(sw_matcher match, uint64_t bits, uint32_t base, uint32_t *to)
{
    if (match == sw_match_avx512)
        sw_compress_bits(bits, base, to);
    else
        sw_count_out_bits(bits, base, to);
}

/* Sanitized builds take the plain matcher, so that the tests run it too. */
static inline int sw_vector_bytes(void)
{
#ifdef SW_SANITIZED
    return 16;
#else
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2"))
        return 16;
    return __builtin_cpu_supports("avx512vbmi2") ? 64 : 32;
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

SW_INLINE void sw_list_bits(sw_matcher match, uint64_t bits, uint32_t base, uint32_t *to)
{
    (void)match;
    sw_count_out_bits(bits, base, to);
}

// clang-format off
#define SW_FOR_EACH_CPU(name, loop, type) static void name(type *task) { loop(sw_match, task); }
// clang-format on

#endif
