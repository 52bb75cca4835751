/* A query's room on disk: one unnamed file in each spill directory, handed out in extents under the
 * quota, and the rings that reach them. Safe from any lane. */
#pragma once

#include "io/ring.h"

typedef struct sw_spill_space sw_spill_space;

typedef struct {
    uint64_t offset;
    uint32_t blocks; /* Of SW_DISK_BLOCK bytes. */
    uint32_t disk;
} sw_extent;

/* The context's space. It touches no disk until the first extent is taken. NULL on failure. */
sw_spill_space *sw_spill_space_of(sw_ctx *ctx);

SW_MUST_CHECK sw_status sw_extent_take(sw_spill_space *space, uint32_t blocks, sw_extent *extent);
void sw_extent_give(sw_spill_space *space, sw_extent extent);
sw_file *sw_extent_file(const sw_spill_space *space, sw_extent extent);

/* One of a few rings, in turn, so that lanes seldom share one. NULL on failure. */
sw_ring *sw_spill_ring(sw_spill_space *space);
