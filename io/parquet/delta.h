/* DELTA_BINARY_PACKED. Inputs and outputs need slack. A read gives false if the bytes are unsound. */
#pragma once

#include "core/str.h"

typedef struct {
    const char *at, *end;
    const char *widths, *packed; /* Of the miniblocks to come in this block; the current miniblock. */
    uint32_t miniblocks, miniblock_size;
    uint32_t miniblocks_left, position;
    uint32_t left; /* Values. */
    int bits;
    bool started;
    uint64_t last, least_delta;
} pq_deltas;

bool sw_pq_open_deltas(sw_str bytes, pq_deltas *deltas);
/* Sums wrap around. For INT32, only the low half of each counts. */
bool sw_pq_read_deltas(pq_deltas *deltas, size_t count, int64_t *values);
/* What follows the encoded values. */
bool sw_pq_after_deltas(pq_deltas deltas, sw_str *rest);

/* `narrow` makes the differences wrap at 32 bits. Returns the end, at most sw_pq_deltas_bound on. */
char *sw_pq_put_deltas(const int64_t *values, size_t count, bool narrow, char *to);

static inline size_t sw_pq_deltas_bound(size_t count)
{
    return count * 8 + count / 8 + 2 * SW_KIB;
}
