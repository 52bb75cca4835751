#include "io/parquet/runs.h"

#include "core/bitpack.h"
#include "core/codec/varint.h"

/* The writer looks for repeats in whole blocks, which keeps packed runs long and quick to read. */
enum { BLOCK = 32 };

pq_runs sw_pq_runs(sw_str bytes, int bits)
{
    return (pq_runs){.at = bytes.data, .end = bytes.data + bytes.size, .bits = bits};
}

pq_runs sw_pq_packed_run(sw_str bytes, int bits)
{
    const char *end = bytes.data + bytes.size;
    return (pq_runs){
        .at = end, .end = end, .packed = bytes.data, .left = bytes.size * 8 / bits, .bits = bits};
}

SW_INLINE bool start_run(pq_runs *runs)
{
    uint64_t header;
    if (!sw_read_varint(&runs->at, runs->end, &header) || header > UINT32_MAX)
        return false;
    const size_t count = header >> 1, room = (size_t)(runs->end - runs->at), bits = (size_t)runs->bits;
    if (header & 1) {
        /* Some writers leave out the padding of the last run. */
        const size_t size = SW_MIN(count * bits, room);
        runs->packed = runs->at;
        runs->position = 0;
        runs->left = size == count * bits ? count * 8 : size * 8 / bits;
        runs->at += size;
        return true;
    }
    const size_t size = (bits + 7) / 8;
    runs->packed = NULL;
    runs->value = (uint32_t)sw_load_prefix(runs->at, size);
    runs->left = count;
    runs->at += SW_MIN(size, room);
    return size <= room && !((uint64_t)runs->value >> bits);
}

SW_INLINE bool have_run(pq_runs *runs)
{
    while (!runs->left)
        if (!start_run(runs))
            return false;
    return true;
}

SW_INLINE void unpack_part(const pq_runs *runs, size_t count, uint32_t *values)
{
    const size_t bits = (size_t)runs->bits;
    const uint64_t mask = ((uint64_t)1 << bits) - 1;
    size_t position = runs->position;
    for (; position % 8 && count; position++, count--)
        *values++ = (uint32_t)(sw_load64(runs->packed + position * bits / 8) >> position * bits % 8 & mask);
    sw_unpack32(runs->packed + position / 8 * bits, count, runs->bits, values);
}

SW_VECTORIZED static bool read_runs(pq_runs *runs, size_t count, uint32_t *values)
{
    while (count) {
        if (!have_run(runs))
            return false;
        const size_t step = SW_MIN(count, runs->left);
        if (runs->packed) {
            unpack_part(runs, step, values);
        } else {
            const uint32_t value = runs->value;
            for (size_t i = 0; i < step; i += 8)
                for (size_t j = 0; j < 8; j++)
                    values[i + j] = value;
        }
        runs->position += step;
        runs->left -= step;
        values += step;
        count -= step;
    }
    return true;
}

bool sw_pq_read_runs(pq_runs *runs, size_t count, uint32_t *values)
{
    return read_runs(runs, count, values);
}

bool sw_pq_read_bit_runs(pq_runs *runs, size_t count, uint8_t *values)
{
    while (count) {
        if (!have_run(runs))
            return false;
        size_t step = SW_MIN(count, runs->left);
        const size_t shift = runs->position % 8;
        if (!runs->packed) {
            memset(values, (int)runs->value, step);
        } else if (shift) {
            const char rest = (char)((uint8_t)runs->packed[runs->position / 8] >> shift);
            step = SW_MIN(step, 8 - shift);
            sw_unpack_bools(&rest, step, values);
        } else {
            sw_unpack_bools(runs->packed + runs->position / 8, step, values);
        }
        runs->position += step;
        runs->left -= step;
        values += step;
        count -= step;
    }
    return true;
}

bool sw_pq_pass_repeats(pq_runs *runs, size_t count, uint32_t value)
{
    pq_runs ahead = *runs;
    if (!have_run(&ahead) || ahead.packed || ahead.value != value || ahead.left < count)
        return false;
    *runs = ahead;
    runs->left -= count;
    return true;
}

char *sw_pq_put_repeats(uint32_t value, size_t count, int bits, char *to)
{
    to = sw_put_varint(to, count << 1);
    sw_store32(to, value);
    return to + (bits + 7) / 8;
}

SW_INLINE uint32_t value_at(const void *values, size_t width, size_t i)
{
    return width == 1 ? ((const uint8_t *)values)[i] : ((const uint32_t *)values)[i];
}

SW_INLINE bool block_repeats(const void *values, size_t width, size_t first, uint32_t value)
{
    uint32_t differs = 0;
    for (size_t i = 0; i < BLOCK; i++)
        differs |= value_at(values, width, first + i) ^ value;
    return !differs;
}

SW_INLINE char *put_packed(const void *values, size_t width, size_t first, size_t count, int bits, char *to)
{
    if (!count)
        return to;
    const size_t groups = (count + 7) / 8;
    to = sw_put_varint(to, groups << 1 | 1);
    char *end = width == 1 ? sw_pack_bools((const uint8_t *)values + first, count, to)
                           : sw_pack32((const uint32_t *)values + first, count, bits, to);
    memset(end, 0, (size_t)(to + groups * (size_t)bits - end));
    return to + groups * (size_t)bits;
}

SW_INLINE char *put_runs(const void *values, size_t width, size_t count, int bits, char *to)
{
    /* A shorter run would save less than the two headers that it costs. */
    const size_t shortest = bits < 4 ? 4 * BLOCK : BLOCK;
    size_t done = 0;
    for (size_t at = 0; at + BLOCK <= count;) {
        const uint32_t value = value_at(values, width, at);
        size_t end = at;
        while (end + BLOCK <= count && block_repeats(values, width, end, value))
            end += BLOCK;
        if (end - at < shortest) {
            at = SW_MAX(end, at + BLOCK);
            continue;
        }
        while (end < count && value_at(values, width, end) == value)
            end++;
        to = put_packed(values, width, done, at - done, bits, to);
        to = sw_pq_put_repeats(value, end - at, bits, to);
        done = at = end;
    }
    return put_packed(values, width, done, count - done, bits, to);
}

SW_VECTORIZED static char *put_codes(const uint32_t *values, size_t count, int bits, char *to)
{
    return put_runs(values, 4, count, bits, to);
}

SW_VECTORIZED static char *put_bits(const uint8_t *values, size_t count, char *to)
{
    return put_runs(values, 1, count, 1, to);
}

char *sw_pq_put_runs(const uint32_t *values, size_t count, int bits, char *to)
{
    return put_codes(values, count, bits, to);
}

char *sw_pq_put_bit_runs(const uint8_t *values, size_t count, char *to)
{
    return put_bits(values, count, to);
}
