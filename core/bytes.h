/* Sixteen bytes as one vector, for short searches that a call to memchr would cost more than. */
#pragma once

#include "core/base.h"

typedef uint8_t sw_bytes __attribute__((vector_size(16)));
typedef int8_t sw_byte_tests __attribute__((vector_size(16))); /* What comparing them gives. */

SW_INLINE sw_bytes sw_load_bytes(const void *from)
{
    sw_bytes bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

/* The number of the first test that holds, or 16. */
SW_INLINE size_t sw_first_passed(sw_byte_tests tests)
{
#if defined(__x86_64__)
    typedef char chars __attribute__((vector_size(16)));
    return (size_t)__builtin_ctz((unsigned)__builtin_ia32_pmovmskb128((chars)tests) | 1U << 16);
#else
    const uint64_t low = sw_load64(&tests), high = sw_load64((const char *)&tests + 8);
    return (size_t)(low ? __builtin_ctzll(low) : high ? 64 + __builtin_ctzll(high) : 128) / 8;
#endif
}

/* Copies from *from up to the next `byte`, or else to `end`, and moves both pointers on. Both need slack. */
SW_INLINE bool sw_copy_until(char **to, const char **from, const char *end, uint8_t byte)
{
    for (;;) {
        const sw_bytes bytes = sw_load_bytes(*from);
        const size_t before = sw_first_passed(bytes == byte), left = (size_t)(end - *from);
        memcpy(*to, &bytes, sizeof bytes);
        *to += SW_MIN(before, left);
        *from += SW_MIN(before, left);
        if (before < sizeof bytes || left <= sizeof bytes)
            return before < left;
    }
}
