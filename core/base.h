/* Status codes and the small tools that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* From 64 up, a status is also the program's exit code. */
typedef enum {
    SW_OK = 0,
    SW_RESTART = 1,   /* A source widened its types: bind the plan again and start over. */
    SW_NO_MEMORY = 2, /* The pool is exhausted. Users see it as SW_DATA. */
    SW_USAGE = 64,
    SW_DATA = 65,
    SW_NO_INPUT = 66,
    SW_BUG = 70,
    SW_IO = 74,
    SW_BUSY = 75, /* Locked, or out of time. */
    SW_PLAN = 78,
    SW_CANCELLED = 128,
} sw_status;

typedef __int128 sw_wide;
typedef unsigned __int128 sw_uwide;

#define SW_MUST_CHECK __attribute__((warn_unused_result))
#define SW_PRINTF(text, first) __attribute__((format(printf, text, first)))
#define SW_INLINE static inline __attribute__((always_inline))
#define SW_LIKELY(x) __builtin_expect(!!(x), 1)
#define SW_UNLIKELY(x) __builtin_expect(!!(x), 0)

/* Builds one function for AVX-512, AVX2 and plain x86-64; the loader picks. Put it on static loops. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(SW_SANITIZED) && __GNUC__ >= 12
#define SW_VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define SW_VECTORIZED
#endif

/* Passes a failure up. Nothing leaks, because heaps own all memory and descriptors (core/heap.h). */
#define SW_TRY(call)                     \
    do {                                 \
        const sw_status tried_ = (call); \
        if (tried_ != SW_OK)             \
            return tried_;               \
    } while (0)

/* Passes up the failure behind a NULL, which the call that gave the NULL has recorded. */
#define SW_NEED(ctx, pointer)          \
    do {                               \
        if (!(pointer))                \
            return sw_ctx_status(ctx); \
    } while (0)

#define SW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SW_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SW_CLAMP(x, low, high) SW_MIN(SW_MAX(x, low), high)
#define SW_KIB ((size_t)1 << 10)
#define SW_MIB ((size_t)1 << 20)

SW_INLINE size_t sw_round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* The number of bits that hold `value`; 0 for 0. */
SW_INLINE int sw_bit_width(uint64_t value)
{
    return value ? 64 - __builtin_clzll(value) : 0;
}

/* Unaligned and little-endian, which is the only byte order that Spillway builds for. */
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "little-endian only");

SW_INLINE uint64_t sw_load64(const void *from)
{
    uint64_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

SW_INLINE uint32_t sw_load32(const void *from)
{
    uint32_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

SW_INLINE void sw_store64(void *to, uint64_t value)
{
    memcpy(to, &value, sizeof value);
}

SW_INLINE void sw_store32(void *to, uint32_t value)
{
    memcpy(to, &value, sizeof value);
}
