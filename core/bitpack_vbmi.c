/* Eight values take `bits` whole bytes, so one permutation and one set of shifts serve every group. */
#include "core/bitpack_vbmi.h"

#include "core/vbmi.h"

#ifdef __x86_64__

enum { LEAST_COUNT = 16 };

/* A value and its shift must fit in a word. */
static bool is_served(size_t count, int bits)
{
    return count >= LEAST_COUNT && (bits <= 57 || bits == 64) && sw_has_vbmi();
}

SW_WITH_VBMI SW_INLINE __m512i first_bits(unsigned bits)
{
    return _mm512_mul_epu32(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7), _mm512_set1_epi64(bits));
}

/* Values past the end are zero. */
SW_WITH_VBMI SW_INLINE __m512i load_eight(const void *values, size_t width, size_t at, __mmask8 inside,
                                          __m512i base)
{
    if (width == 4)
        return _mm512_cvtepu32_epi64(_mm256_maskz_loadu_epi32(inside, (const uint32_t *)values + at));
    return _mm512_maskz_sub_epi64(inside, _mm512_maskz_loadu_epi64(inside, (const uint64_t *)values + at),
                                  base);
}

SW_WITH_VBMI SW_INLINE __mmask8 first_of_eight(size_t count)
{
    return (__mmask8)_bzhi_u32(0xff, (unsigned)SW_MIN(count, 8));
}

SW_WITH_VBMI SW_INLINE void pack_narrow(const void *values, size_t width, size_t count, __m512i base,
                                        unsigned bits, char *out)
{
    const uint64_t used = 0x0101010101010101U * ((1U << bits) - 1);
    for (size_t at = 0; at < count; at += 8, out += bits) {
        const __m512i eight =
            load_eight(values, width, at, at + 8 <= count ? 0xff : first_of_eight(count - at), base);
        sw_store64(out, _pext_u64((uint64_t)_mm_cvtsi128_si64(_mm512_cvtepi64_epi8(eight)), used));
    }
}

/* From 8 bits up, a byte holds parts of at most two values, one even and one odd. */
SW_WITH_VBMI SW_INLINE void pack_wide(const void *values, size_t width, size_t count, __m512i base,
                                      unsigned bits, char *out)
{
    const __m512i places =
        _mm512_setr_epi64(0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x1716151413121110, 0x1f1e1d1c1b1a1918,
                          0x2726252423222120, 0x2f2e2d2c2b2a2928, 0x3736353433323130, 0x3f3e3d3c3b3a3938);
    __m512i sources[2] = {places, places};
    __mmask64 covered[2] = {0, 0};
    for (unsigned value = 0; value < 8; value++) {
        const unsigned first = value * bits / 8, end = ((value + 1) * bits + 7) / 8;
        const __mmask64 bytes = (((uint64_t)1 << (end - first)) - 1) << first;
        const __m512i distance = _mm512_set1_epi8((char)(8 * value - first));
        sources[value % 2] = _mm512_mask_add_epi8(sources[value % 2], bytes, places, distance);
        covered[value % 2] |= bytes;
    }
    const __m512i shifts = _mm512_and_si512(first_bits(bits), _mm512_set1_epi64(7));
    for (size_t at = 0; at < count; at += 8, out += bits) {
        const __m512i eight =
            load_eight(values, width, at, at + 8 <= count ? 0xff : first_of_eight(count - at), base);
        const __m512i shifted = _mm512_sllv_epi64(eight, shifts);
        const __m512i even = _mm512_maskz_permutexvar_epi8(covered[0], sources[0], shifted);
        const __m512i odd = _mm512_maskz_permutexvar_epi8(covered[1], sources[1], shifted);
        const __m512i joined = _mm512_or_si512(even, odd);
        /* A narrower store crosses fewer cache lines. */
        if (bits <= 16)
            _mm_storeu_si128((__m128i *)out, _mm512_castsi512_si128(joined));
        else if (bits <= 32)
            _mm256_storeu_si256((__m256i *)out, _mm512_castsi512_si256(joined));
        else
            _mm512_storeu_si512(out, joined);
    }
}

SW_WITH_VBMI static void pack(const void *values, size_t width, size_t count, int64_t base, unsigned bits,
                              char *out)
{
    const __m512i bases = _mm512_set1_epi64(base);
    if (bits <= 8 && width == 4)
        pack_narrow(values, 4, count, bases, bits, out);
    else if (bits <= 8)
        pack_narrow(values, 8, count, bases, bits, out);
    else if (width == 4)
        pack_wide(values, 4, count, bases, bits, out);
    else
        pack_wide(values, 8, count, bases, bits, out);
}

SW_WITH_VBMI static void unpack(const char *in, size_t count, int64_t base, unsigned bits, size_t width,
                                void *values)
{
    const __m512i starts = first_bits(bits), bases = _mm512_set1_epi64(base);
    const __m512i first_bytes = _mm512_mullo_epi64(_mm512_srli_epi64(starts, 3), _mm512_set1_epi8(1));
    const __m512i sources = _mm512_add_epi8(first_bytes, _mm512_set1_epi64(0x0706050403020100));
    const __m512i shifts = _mm512_and_si512(starts, _mm512_set1_epi64(7));
    const __m512i mask = _mm512_set1_epi64((int64_t)_bzhi_u64(UINT64_MAX, bits));
    for (size_t at = 0; at < count; at += 8, in += bits) {
        const __m512i windows = _mm512_permutexvar_epi8(sources, _mm512_loadu_si512(in));
        const __m512i eight = _mm512_and_si512(_mm512_srlv_epi64(windows, shifts), mask);
        if (width == 8)
            _mm512_storeu_si512((uint64_t *)values + at, _mm512_add_epi64(eight, bases));
        else
            _mm256_storeu_si256((__m256i *)((uint32_t *)values + at), _mm512_cvtepi64_epi32(eight));
    }
}

bool sw_pack_vbmi(const void *values, size_t width, size_t count, int64_t base, int bits, char *out)
{
    if (!is_served(count, bits))
        return false;
    pack(values, width, count, base, (unsigned)bits, out);
    return true;
}

bool sw_unpack_vbmi(const char *in, size_t count, int64_t base, int bits, size_t width, void *values)
{
    if (!is_served(count, bits))
        return false;
    unpack(in, count, base, (unsigned)bits, width, values);
    return true;
}

#endif
