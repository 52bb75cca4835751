/* What other operators may ask of sw_top_k. */
#pragma once

#include "core/stream.h"

/* Whether it would select that many rows of `input` in memory, and not sort them all. */
bool sw_top_k_fits(const sw_stream *input, int64_t limit);
