/* Packs integers into a fixed number of bits each, lowest bit first, as Parquet does too.
 * Packing may overwrite, and unpacking may read, SW_SLACK bytes after the packed bytes. Unpacking
 * writes whole groups of 8 values, so its output needs that slack too. */
#pragma once

#include "core/base.h"

static inline size_t sw_packed_size(size_t count, int bits)
{
    return (count * (size_t)bits + 7) / 8;
}

/* `count` is at least 1. */
void sw_int_range(const int64_t *values, size_t count, int64_t *min, int64_t *max);

/* Each value minus `base`, with wrap-around, must fit in `bits`, 0 to 64. Returns the end. */
char *sw_pack(const int64_t *values, size_t count, int64_t base, int bits, char *out);
void sw_unpack(const char *in, size_t count, int64_t base, int bits, int64_t *values);

/* The same for codes, in 0 to 32 bits. */
char *sw_pack32(const uint32_t *values, size_t count, int bits, char *out);
void sw_unpack32(const char *in, size_t count, int bits, uint32_t *values);

/* Bytes of 0 or 1 to bits, and back. */
char *sw_pack_bools(const uint8_t *values, size_t count, char *out);
void sw_unpack_bools(const char *in, size_t count, uint8_t *values);

/* Floats that are short decimals pack as integers. sw_scale_floats finds the fewest digits after the
 * point, from `digits` up, at which every value comes back bit for bit, and writes the scaled values.
 * It returns those digits, or -1. */
int sw_scale_floats(const double *values, size_t count, int digits, int64_t *scaled);
void sw_unscale_floats(const int64_t *scaled, size_t count, int digits,
                       double *values); /* May overlap exactly. */
