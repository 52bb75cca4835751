#include "core/codec/mask.h"

#include "core/bitpack.h"
#include "core/vector.h"

/* The first two are followed by a count and the rows that differ. */
enum { MOSTLY_ZEROS, MOSTLY_ONES, BITMAP };
enum { ROW_BITS = 11 };
_Static_assert(SW_BATCH_ROWS <= 1 << ROW_BITS, "a row's number must fit");

SW_VECTORIZED static size_t count_ones(const uint8_t *mask, size_t count)
{
    size_t ones = 0;
    for (size_t at = 0; at < count; at += SW_BATCH_ROWS) {
        uint16_t part = 0;
        for (size_t i = at, end = SW_MIN(count, at + SW_BATCH_ROWS); i < end; i++)
            part += mask[i];
        ones += part;
    }
    return ones;
}

size_t sw_mask_ones(const uint8_t *mask, size_t count)
{
    return count_ones(mask, count);
}

/* A list is slower than a bitmap, so it must be much smaller. */
static bool is_listed(size_t count, size_t rare)
{
    return rare * ROW_BITS * 8 < count;
}

size_t sw_mask_size(size_t count, size_t ones)
{
    const size_t rare = SW_MIN(ones, count - ones);
    return is_listed(count, rare) ? 2 + sw_packed_size(rare, ROW_BITS) : 1 + sw_packed_size(count, 1);
}

char *sw_encode_mask(const uint8_t *mask, size_t count, char *out)
{
    const size_t ones = count_ones(mask, count), rare = SW_MIN(ones, count - ones);
    if (!is_listed(count, rare)) {
        *out++ = BITMAP;
        return sw_pack_bools(mask, count, out);
    }
    const uint8_t usual = ones > rare;
    *out++ = usual ? MOSTLY_ONES : MOSTLY_ZEROS;
    out = sw_put_varint(out, rare);
    uint32_t rows[SW_BATCH_ROWS / ROW_BITS];
    const uint8_t *next = mask;
    for (size_t i = 0; i < rare; i++, next++) {
        next = memchr(next, !usual, (size_t)(mask + count - next));
        rows[i] = (uint32_t)(next - mask);
    }
    return sw_pack32(rows, rare, ROW_BITS, out);
}

size_t sw_decode_mask(sw_bytes *in, size_t count, uint8_t *mask)
{
    const uint8_t form = sw_get_byte(in);
    if (form == BITMAP) {
        const sw_str bits = sw_get_bytes(in, sw_packed_size(count, 1));
        if (!in->damaged) {
            sw_unpack_bools(bits.data, count, mask);
            return count_ones(mask, count);
        }
    }
    sw_bytes_require(in, form <= MOSTLY_ONES);
    const uint8_t usual = form == MOSTLY_ONES;
    const size_t listed = sw_get_count(in, count / ROW_BITS);
    const sw_str packed = sw_get_bytes(in, sw_packed_size(listed, ROW_BITS));
    memset(mask, usual, count);
    size_t rare = 0;
    if (listed && !in->damaged) {
        uint32_t rows[SW_BATCH_ROWS / ROW_BITS + SW_SLACK];
        sw_unpack32(packed.data, listed, ROW_BITS, rows);
        for (; rare < listed && sw_bytes_require(in, rows[rare] < count && mask[rows[rare]] == usual); rare++)
            mask[rows[rare]] = !usual;
    }
    return usual ? count - rare : rare;
}

SW_INLINE size_t compact_width(const char *values, size_t width, const uint8_t *restrict mask, size_t count,
                               char *to)
{
    size_t kept = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        memmove(to + kept * width, values + i * width, width);
        kept += mask[i];
    }
    return kept;
}

size_t sw_compact(const void *values, size_t width, const uint8_t *mask, size_t count, void *to)
{
    return width == 8 ? compact_width(values, 8, mask, count, to)
                      : compact_width(values, 16, mask, count, to);
}

SW_VECTORIZED static void rank(const uint8_t *restrict mask, size_t count, uint32_t *restrict ranks)
{
    typedef int32_t eight_ranks __attribute__((vector_size(32)));
    int32_t before = -1;
    for (size_t i = 0; i < count; i += 8) {
        /* Each byte of the product is the sum of the bytes up to it. */
        const uint64_t sums = sw_load64(mask + i) * 0x0101010101010101U;
        const eight_ranks low = (eight_ranks){0} + (int32_t)sums,
                          high = (eight_ranks){0} + (int32_t)(sums >> 32);
        const eight_ranks is_low = {-1, -1, -1, -1}, shifts = {0, 8, 16, 24, 0, 8, 16, 24};
        eight_ranks found = (((low & is_low) | (high & ~is_low)) >> shifts & 0xff) + before;
        found &= found > 0;
        memcpy(ranks + i, &found, sizeof found);
        before += (int32_t)(sums >> 56);
    }
}

void sw_mask_ranks(const uint8_t *mask, size_t count, uint32_t *ranks)
{
    rank(mask, count, ranks);
}
