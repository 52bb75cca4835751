#include "io/parquet/delta.h"

#include "core/bitpack.h"
#include "core/codec/varint.h"

/* What we write. Long miniblocks pack and unpack quickly, and short ones confine an outlier. */
enum { MINIBLOCK = 128, MINIBLOCKS = 4, BLOCK = MINIBLOCK * MINIBLOCKS };

bool sw_pq_open_deltas(sw_str bytes, pq_deltas *deltas)
{
    const char *at = bytes.data, *end = bytes.data + bytes.size;
    uint64_t block, miniblocks, count, first;
    if (!sw_read_varint(&at, end, &block) || !sw_read_varint(&at, end, &miniblocks) ||
        !sw_read_varint(&at, end, &count) || !sw_read_varint(&at, end, &first))
        return false;
    if (!miniblocks || miniblocks > block || block > INT32_MAX || block % (8 * miniblocks) ||
        count > INT32_MAX)
        return false;
    *deltas = (pq_deltas){.at = at,
                          .end = end,
                          .miniblocks = (uint32_t)miniblocks,
                          .miniblock_size = (uint32_t)(block / miniblocks),
                          .position = (uint32_t)(block / miniblocks),
                          .left = (uint32_t)count,
                          .last = (uint64_t)sw_unzigzag(first)};
    return true;
}

SW_INLINE bool start_miniblock(pq_deltas *deltas)
{
    if (!deltas->miniblocks_left) {
        uint64_t least;
        if (!sw_read_varint(&deltas->at, deltas->end, &least) ||
            deltas->miniblocks > deltas->end - deltas->at)
            return false;
        deltas->least_delta = (uint64_t)sw_unzigzag(least);
        deltas->widths = deltas->at;
        deltas->at += deltas->miniblocks;
        deltas->miniblocks_left = deltas->miniblocks;
    }
    deltas->miniblocks_left--;
    deltas->bits = (uint8_t)*deltas->widths++;
    deltas->packed = deltas->at;
    deltas->position = 0;
    /* The last miniblock may lack its padding. */
    const size_t room = (size_t)(deltas->end - deltas->at);
    const size_t size = sw_packed_size(deltas->miniblock_size, deltas->bits);
    deltas->at += SW_MIN(size, room);
    return deltas->bits <= 64 && (size <= room || sw_packed_size(deltas->left, deltas->bits) <= room);
}

/* Gives the next differences, up to the miniblock's end, and returns how many. */
SW_INLINE size_t unpack_some(const pq_deltas *deltas, size_t count, int64_t *values)
{
    const size_t skew = deltas->position % 8;
    const char *group = deltas->packed + (size_t)deltas->position / 8 * (size_t)deltas->bits;
    if (!skew) {
        count = SW_MIN(count, deltas->miniblock_size - deltas->position);
        sw_unpack(group, count, (int64_t)deltas->least_delta, deltas->bits, values);
        return count;
    }
    int64_t eight[16];
    count = SW_MIN(count, 8 - skew);
    sw_unpack(group, skew + count, (int64_t)deltas->least_delta, deltas->bits, eight);
    memcpy(values, eight + skew, count * sizeof *values);
    return count;
}

bool sw_pq_read_deltas(pq_deltas *deltas, size_t count, int64_t *values)
{
    if (count > deltas->left)
        return false;
    size_t done = 0;
    if (count && !deltas->started) {
        deltas->started = true;
        deltas->left--;
        values[done++] = 0;
    }
    while (done < count) {
        if (deltas->position == deltas->miniblock_size && !start_miniblock(deltas))
            return false;
        const size_t step = unpack_some(deltas, count - done, values + done);
        deltas->position += (uint32_t)step;
        deltas->left -= (uint32_t)step;
        done += step;
    }
    uint64_t sum = deltas->last;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        sum += (uint64_t)values[i];
        values[i] = (int64_t)sum;
    }
    deltas->last = sum;
    return true;
}

bool sw_pq_after_deltas(pq_deltas deltas, sw_str *rest)
{
    for (deltas.left -= deltas.left > 0; deltas.left;
         deltas.left -= SW_MIN(deltas.left, deltas.miniblock_size))
        if (!start_miniblock(&deltas))
            return false;
    *rest = (sw_str){deltas.at, (size_t)(deltas.end - deltas.at)};
    return true;
}

/* Encodes the `count` differences between values[0] and values[count]. */
SW_VECTORIZED static char *put_block(const int64_t *values, size_t count, bool narrow, char *to)
{
    int64_t differences[BLOCK], least = INT64_MAX;
    const int spare_bits = narrow ? 32 : 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t difference = (uint64_t)values[i + 1] - (uint64_t)values[i];
        differences[i] = (int64_t)(difference << spare_bits) >> spare_bits;
        least = SW_MIN(least, differences[i]);
    }
    for (size_t i = count; i % MINIBLOCK; i++)
        differences[i] = least;
    char *widths = sw_put_signed(to, least);
    memset(widths, 0, MINIBLOCKS);
    to = widths + MINIBLOCKS;
    for (size_t first = 0; first < count; first += MINIBLOCK) {
        uint64_t any = 0;
        for (size_t i = first; i < first + MINIBLOCK; i++)
            any |= (uint64_t)differences[i] - (uint64_t)least;
        *widths++ = (char)sw_bit_width(any);
        to = sw_pack(differences + first, MINIBLOCK, least, sw_bit_width(any), to);
    }
    return to;
}

char *sw_pq_put_deltas(const int64_t *values, size_t count, bool narrow, char *to)
{
    const int64_t first = !count ? 0 : narrow ? (int32_t)values[0] : values[0];
    to = sw_put_varint(to, BLOCK);
    to = sw_put_varint(to, MINIBLOCKS);
    to = sw_put_varint(to, count);
    to = sw_put_signed(to, first);
    for (size_t at = 0; at + 1 < count; at += BLOCK)
        to = put_block(values + at, SW_MIN(count - 1 - at, BLOCK), narrow, to);
    return to;
}
