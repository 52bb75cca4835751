/* Reads a tile's short, plain values all at once, in vectors: numbers of up to 16 bytes, dates, and
 * timestamps to the microsecond. It accepts a part of what io/text/plain_values.h does, and gives the same
 * values. */
#pragma once

#include "core/str.h"

enum { SW_SHORT_ROWS = 256 };

typedef struct {
    const sw_str *texts; /* They need slack. */
    const uint8_t *valid;
    size_t rows;
    uint32_t *missed; /* Gets the valid rows that were not read. It needs slack. */
} sw_short_texts;

/* Each returns how many it missed. The values of those, and of nulls, are arbitrary. */
size_t sw_read_short_ints(const sw_short_texts *from, int64_t *values);
size_t sw_read_short_floats(const sw_short_texts *from, char mark, double *values);
size_t sw_read_short_dates(const sw_short_texts *from, int64_t *values);
size_t sw_read_short_timestamps(const sw_short_texts *from, bool ends_in_z, int64_t *micros);
