/* ULEB128 and zigzag integers, as native tables, Thrift and Parquet's encodings have them.
 * Each writer returns the end of what it wrote. */
#pragma once

#include "core/base.h"

enum { SW_VARINT_BYTES = 10 };

SW_INLINE bool sw_read_varint(const char **at, const char *end, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && *at < end; shift += 7) {
        const uint8_t byte = (uint8_t)(*(*at)++);
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

SW_INLINE char *sw_put_varint(char *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    return to;
}

SW_INLINE char *sw_put_signed(char *to, int64_t value)
{
    return sw_put_varint(to, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

SW_INLINE int64_t sw_unzigzag(uint64_t value)
{
    return (int64_t)(value >> 1 ^ -(value & 1));
}
