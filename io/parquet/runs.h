/* Parquet's hybrid of runs and bit-packing, for levels, dictionary codes and bools.
 * Inputs and outputs need slack. A read gives false if the bytes end too soon. */
#pragma once

#include "core/str.h"

typedef struct {
    const char *at, *end;
    const char *packed; /* The values of the current run; NULL if it repeats `value`. */
    size_t position, left;
    uint32_t value;
    int bits;
} pq_runs;

pq_runs sw_pq_runs(sw_str bytes, int bits);       /* 0 to 32 bits. */
pq_runs sw_pq_packed_run(sw_str bytes, int bits); /* One packed run with no header; 1 bit or more. */

bool sw_pq_read_runs(pq_runs *runs, size_t count, uint32_t *values);
bool sw_pq_read_bit_runs(pq_runs *runs, size_t count, uint8_t *values); /* For a width of 1 bit. */
/* Passes `count` values if one run says that they all equal `value`. */
bool sw_pq_pass_repeats(pq_runs *runs, size_t count, uint32_t value);

/* Each returns the end of what it wrote, at most sw_pq_runs_bound bytes on. */
char *sw_pq_put_repeats(uint32_t value, size_t count, int bits, char *to);
char *sw_pq_put_runs(const uint32_t *values, size_t count, int bits, char *to);
char *sw_pq_put_bit_runs(const uint8_t *values, size_t count, char *to);

static inline size_t sw_pq_runs_bound(size_t count, int bits)
{
    return (count / 8 + 8) * (size_t)(bits + 1) + 16;
}
