/* A borrowed run of bytes: the value of a str, binary or list. */
#pragma once

#include "core/base.h"

/* In a vector, `data` is never NULL, even under a null, and SW_SLACK bytes after the end may be read.
 * Pool memory has that slack; a C literal or a caller's memory does not, so copy those first. */
typedef struct {
    const char *data;
    size_t size;
} sw_str;

extern const char sw_zeros[128];
#define SW_EMPTY_STR ((sw_str){sw_zeros, 0})

static inline sw_str sw_str_of(const char *text)
{
    return (sw_str){text, strlen(text)};
}

/* These two need no slack. */
static inline bool sw_str_equal(sw_str a, sw_str b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static inline int sw_str_compare(sw_str a, sw_str b)
{
    const int order = memcmp(a.data, b.data, SW_MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

/* The first min(size, 8) bytes as a little-endian word, zero above them. Needs slack. */
SW_INLINE uint64_t sw_load_prefix(const char *data, size_t size)
{
    return sw_load64(data) & (size >= 8 ? UINT64_MAX : ((uint64_t)1 << 8 * size) - 1);
}

/* Strings are compared and hashed 32 bytes at a time, which leaves most with no branch to guess. */
typedef uint64_t sw_str_block __attribute__((vector_size(32), aligned(1), may_alias));
#define SW_STR_BLOCK_AT(data) (*(const sw_str_block *)(data))

/* Ones in its first `size` bytes, 0 to 32, and zeros after. */
extern const unsigned char sw_ones_then_zeros[64];
#define SW_STR_BLOCK_MASK(size) SW_STR_BLOCK_AT(sw_ones_then_zeros + 32 - (size))

/* sw_str_equal without a call. Needs slack. */
SW_INLINE bool sw_str_equal_padded(sw_str a, sw_str b)
{
    const size_t size = a.size == b.size ? a.size : 0;
    sw_str_block differs = {0};
    size_t at = 0;
    for (; at + 32 < size; at += 32)
        differs |= SW_STR_BLOCK_AT(a.data + at) ^ SW_STR_BLOCK_AT(b.data + at);
    differs |= (SW_STR_BLOCK_AT(a.data + at) ^ SW_STR_BLOCK_AT(b.data + at)) & SW_STR_BLOCK_MASK(size - at);
    return !(differs[0] | differs[1] | differs[2] | differs[3] | (a.size ^ b.size));
}

/* Copies in whole vectors, so both sides need slack. Returns the end of the copy. */
SW_INLINE char *sw_copy_padded(char *to, sw_str from)
{
    memcpy(to, from.data, 32);
    if (from.size > 32) {
        memcpy(to + 32, from.data + 32, 32);
        if (SW_UNLIKELY(from.size > 64))
            memcpy(to + 64, from.data + 64, from.size - 64);
    }
    return to + from.size;
}

typedef struct {
    const char *const *items;
    int count;
} sw_names;

bool sw_names_hold(sw_names names, const char *name);

/* Whether two names differ only in ASCII case or surrounding spaces. */
bool sw_names_alike(const char *a, const char *b);

/* Finds the nearest known name for a "did you mean". Start as {.wanted = name}, offer each
 * candidate, then read `best`, which stays NULL if none is close. */
typedef struct {
    const char *wanted, *best;
    size_t distance;
} sw_suggestion;

void sw_suggest(sw_suggestion *suggestion, const char *candidate);

enum { SW_PREFETCH_ROWS = 48 };

SW_INLINE void sw_prefetch_str(sw_str text)
{
    __builtin_prefetch(text.data);
    __builtin_prefetch(text.data + 31);
}

/* After a sort or a join, strings lie all over memory. Call it for each row in the first loop over them. */
SW_INLINE void sw_prefetch_strs(const sw_str *values, size_t row, size_t count)
{
    if (SW_LIKELY(row + SW_PREFETCH_ROWS < count))
        sw_prefetch_str(values[row + SW_PREFETCH_ROWS]);
}
