/* Writes and reads the small fields of stored formats. */
#pragma once

#include "core/codec/varint.h"
#include "core/str.h"

static inline char *sw_put_sized(char *out, sw_str bytes)
{
    return mempcpy(sw_put_varint(out, bytes.size), bytes.data, bytes.size);
}

/* Untrusted bytes, with slack after them. Reading past the end gives zeros and sets `damaged`, so a
 * decoder need only look at that before it relies on a size. */
typedef struct {
    const char *next, *end;
    bool damaged;
} sw_bytes;

static inline sw_bytes sw_bytes_of(sw_str bytes)
{
    return (sw_bytes){bytes.data, bytes.data + bytes.size, false};
}

static inline size_t sw_bytes_left(const sw_bytes *in)
{
    return (size_t)(in->end - in->next);
}

/* Returns whether all is still well. */
static inline bool sw_bytes_require(sw_bytes *in, bool condition)
{
    in->damaged |= !condition;
    return !in->damaged;
}

/* Empty if there are not that many. */
static inline sw_str sw_get_bytes(sw_bytes *in, uint64_t size)
{
    if (!sw_bytes_require(in, size <= sw_bytes_left(in)))
        return SW_EMPTY_STR;
    in->next += size;
    return (sw_str){in->next - size, size};
}

static inline uint8_t sw_get_byte(sw_bytes *in)
{
    return (uint8_t)*sw_get_bytes(in, 1).data;
}

static inline uint64_t sw_get_word(sw_bytes *in)
{
    return sw_load64(sw_get_bytes(in, sizeof(uint64_t)).data);
}

static inline uint64_t sw_get_varint(sw_bytes *in)
{
    uint64_t value;
    return sw_bytes_require(in, sw_read_varint(&in->next, in->end, &value)) ? value : 0;
}

/* A varint of at most `limit`; otherwise 0. */
static inline size_t sw_get_count(sw_bytes *in, size_t limit)
{
    const uint64_t value = sw_get_varint(in);
    return sw_bytes_require(in, value <= limit) ? value : 0;
}

static inline int64_t sw_get_signed(sw_bytes *in)
{
    return sw_unzigzag(sw_get_varint(in));
}

static inline sw_str sw_get_sized(sw_bytes *in)
{
    return sw_get_bytes(in, sw_get_varint(in));
}
