#include "core/bitpack.h"

#include <math.h>

#include "core/bitpack_vbmi.h"

SW_VECTORIZED static void find_range(const int64_t *values, size_t count, int64_t *min, int64_t *max)
{
    int64_t low = values[0], high = values[0];
    for (size_t i = 0; i < count; i++) {
        low = SW_MIN(low, values[i]);
        high = SW_MAX(high, values[i]);
    }
    *min = low;
    *max = high;
}

void sw_int_range(const int64_t *values, size_t count, int64_t *min, int64_t *max)
{
    find_range(values, count, min, max);
}

SW_INLINE uint64_t value_at(const void *values, size_t width, size_t i, uint64_t base)
{
    return (width == 8 ? ((const uint64_t *)values)[i] : ((const uint32_t *)values)[i]) - base;
}

typedef struct {
    char *out;
    uint64_t pending;
    unsigned pending_bits; /* Under 8 between calls. */
} bit_writer;

/* Up to 56 bits. */
SW_INLINE void put_bits(bit_writer *writer, uint64_t value, unsigned bits)
{
    writer->pending |= value << writer->pending_bits;
    writer->pending_bits += bits;
    sw_store64(writer->out, writer->pending);
    writer->out += writer->pending_bits / 8;
    writer->pending >>= writer->pending_bits & ~7U;
    writer->pending_bits %= 8;
}

/* Joins `group` values before each write, since every write waits for the one before. */
SW_INLINE size_t put_groups(bit_writer *writer, const void *values, size_t width, size_t count, uint64_t base,
                            unsigned bits, unsigned group)
{
    size_t i = 0;
    for (; i + group <= count; i += group) {
        uint64_t joined = 0;
        for (unsigned j = 0; j < group; j++)
            joined |= value_at(values, width, i + j, base) << j * bits;
        put_bits(writer, joined, group * bits);
    }
    return i;
}

SW_INLINE void pack(const void *values, size_t width, size_t count, uint64_t base, unsigned bits, char *out)
{
    bit_writer writer = {out, 0, 0};
    size_t i = 0;
    if (bits <= 7) {
        i = put_groups(&writer, values, width, count, base, bits, 8);
    } else if (bits <= 14) {
        i = put_groups(&writer, values, width, count, base, bits, 4);
    } else if (bits % 8 == 0) {
#pragma GCC unroll 4
        for (; i < count; i++)
            sw_store64(out + i * (bits / 8), value_at(values, width, i, base));
    } else if (bits <= 28) {
        i = put_groups(&writer, values, width, count, base, bits, 2);
    }
    for (; i < count; i++) {
        const uint64_t value = value_at(values, width, i, base);
        if (bits <= 56) {
            put_bits(&writer, value, bits);
        } else {
            put_bits(&writer, (uint32_t)value, 32);
            put_bits(&writer, value >> 32, bits - 32);
        }
    }
}

SW_VECTORIZED static void pack64(const int64_t *values, size_t count, int64_t base, int bits, char *out)
{
    pack(values, 8, count, (uint64_t)base, (unsigned)bits, out);
}

SW_VECTORIZED static void pack32(const uint32_t *values, size_t count, int bits, char *out)
{
    pack(values, 4, count, 0, (unsigned)bits, out);
}

char *sw_pack(const int64_t *values, size_t count, int64_t base, int bits, char *out)
{
    if (bits && !sw_pack_vbmi(values, 8, count, base, bits, out))
        pack64(values, count, base, bits, out);
    return out + sw_packed_size(count, bits);
}

char *sw_pack32(const uint32_t *values, size_t count, int bits, char *out)
{
    if (bits && !sw_pack_vbmi(values, 4, count, 0, bits, out))
        pack32(values, count, bits, out);
    return out + sw_packed_size(count, bits);
}

/* Eight values take `bits` bytes, so each of the eight has the same offset and shift in every group. */
SW_INLINE void unpack(const char *restrict in, size_t count, uint64_t base, unsigned bits, size_t width,
                      void *restrict values)
{
    const uint64_t mask = bits == 64 ? UINT64_MAX : ((uint64_t)1 << bits) - 1;
    if (bits > 57) {
        for (size_t i = 0; i < count; i++) {
            sw_uwide window;
            memcpy(&window, in + i * bits / 8, sizeof window);
            ((uint64_t *)values)[i] = ((uint64_t)(window >> i * bits % 8) & mask) + base;
        }
        return;
    }
    for (size_t i = 0; i < count; i += 8, in += bits) {
        for (unsigned j = 0; j < 8; j++) {
            const uint64_t value = (sw_load64(in + j * bits / 8) >> j * bits % 8 & mask) + base;
            if (width == 8)
                ((uint64_t *)values)[i + j] = value;
            else
                ((uint32_t *)values)[i + j] = (uint32_t)value;
        }
    }
}

SW_VECTORIZED static void unpack64(const char *in, size_t count, int64_t base, int bits, int64_t *values)
{
    unpack(in, count, (uint64_t)base, (unsigned)bits, 8, values);
}

SW_VECTORIZED static void unpack32(const char *in, size_t count, int bits, uint32_t *values)
{
    unpack(in, count, 0, SW_MIN((unsigned)bits, 32), 4, values);
}

void sw_unpack(const char *in, size_t count, int64_t base, int bits, int64_t *values)
{
    if (!sw_unpack_vbmi(in, count, base, bits, 8, values))
        unpack64(in, count, base, bits, values);
}

void sw_unpack32(const char *in, size_t count, int bits, uint32_t *values)
{
    if (!sw_unpack_vbmi(in, count, 0, SW_MIN(bits, 32), 4, values))
        unpack32(in, count, bits, values);
}

char *sw_pack_bools(const uint8_t *values, size_t count, char *out)
{
    for (size_t i = 0; i < count; i += 8) {
        uint64_t eight = 0;
        if (i + 8 <= count)
            eight = sw_load64(values + i);
        else
            memcpy(&eight, values + i, count - i);
        /* The product has the low bit of each byte in its top byte. */
        *out++ = (char)(eight * 0x0102040810204080U >> 56);
    }
    return out;
}

void sw_unpack_bools(const char *in, size_t count, uint8_t *values)
{
    for (size_t i = 0; i < count; i += 8) {
        const uint64_t own_bits = (uint8_t)in[i / 8] * (uint64_t)0x0101010101010101U & 0x8040201008040201U;
        sw_store64(values + i, (own_bits + 0x7f7f7f7f7f7f7f7fU) >> 7 & 0x0101010101010101U);
    }
}

static const double POWERS[] = {1,   1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

/* Adding this rounds a double under 2^51 to an integer and leaves it in the low bits. Unlike a
 * conversion, that is a vector instruction on every CPU. */
static const double ROUNDER = 0x1.8p52;

SW_INLINE bool scale_one(double value, double power, int64_t *scaled)
{
    const double product = value * power, shifted = product + ROUNDER;
    const double back = (shifted - ROUNDER) / power;
    *scaled = (int64_t)(sw_load64(&shifted) - sw_load64(&ROUNDER));
    return (sw_load64(&back) == sw_load64(&value)) & (fabs(product) < 0x1p51);
}

SW_VECTORIZED static bool scale_all(const double *restrict values, size_t count, double power,
                                    int64_t *restrict scaled)
{
    int64_t inexact = 0;
    for (size_t i = 0; i < count; i++)
        inexact |= !scale_one(values[i], power, &scaled[i]);
    return !inexact;
}

int sw_scale_floats(const double *values, size_t count, int digits, int64_t *scaled)
{
    enum { PROBE = 4, STEP = 512 };
    for (digits = SW_MAX(digits, 0); digits < (int)SW_COUNT(POWERS); digits++) {
        /* A wrong guess mostly shows in the first few values. */
        size_t done = 0;
        for (size_t step = PROBE; done < count; step = STEP) {
            step = SW_MIN(step, count - done);
            if (!scale_all(values + done, step, POWERS[digits], scaled + done))
                break;
            done += step;
        }
        if (done == count)
            return digits;
    }
    return -1;
}

SW_VECTORIZED static void unscale_all(const int64_t *scaled, size_t count, double power, double *values)
{
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = (uint64_t)scaled[i] + sw_load64(&ROUNDER);
        double shifted;
        memcpy(&shifted, &bits, sizeof shifted);
        values[i] = (shifted - ROUNDER) / power;
    }
}

void sw_unscale_floats(const int64_t *scaled, size_t count, int digits, double *values)
{
    unscale_all(scaled, count, POWERS[digits % SW_COUNT(POWERS)], values);
}
