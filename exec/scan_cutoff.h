/* Applies a top-k's bound (sw_cutoff) inside a scan. */
#pragma once

#include "exec/operators.h"

bool sw_cutoff_drops_all(const sw_cutoff *cutoff, int lane, sw_storage storage, const sw_stats *stats);

/* Of the `count` rows in `candidates`, or of all if that is NULL, writes those that are still of use to
 * `kept`, which needs slack. Returns how many. */
size_t sw_cutoff_select(const sw_cutoff *cutoff, int lane, const sw_vector *keys, size_t rows,
                        const uint32_t *candidates, size_t count, uint32_t *kept);
