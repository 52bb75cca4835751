/* Encodes 1 to SW_BATCH_ROWS numbers in the cheapest of a few forms that decode in vector loops.
 * docs/native-format.md has the bytes. */
#pragma once

#include "core/codec/mask.h"

/* The room that encoding ints or floats needs, slack included. */
static inline size_t sw_numbers_bound(size_t count)
{
    return 17 * count + 4 * SW_SLACK;
}

/* `bytewise` keeps values on byte boundaries, where zstd can find their repeats. */
char *sw_encode_ints(const int64_t *values, size_t count, bool bytewise, char *out);
char *sw_encode_floats(const double *values, size_t count, bool bytewise, char *out);

/* `values` needs slack. They are not all set if the bytes are damaged. */
void sw_decode_ints(sw_bytes *in, size_t count, int64_t *values);
void sw_decode_floats(sw_bytes *in, size_t count, double *values);
