/* Temporary files on the disks that take spill. */
#pragma once

#include "io/file.h"

/* An unnamed file in spill directory number `disk`, or on a real disk if none is set. With `direct`, it
 * bypasses the page cache where it can. NULL on failure. */
sw_file *sw_scratch_open(sw_heap *heap, int disk, bool direct);

/* How much more the spill quota allows now. */
uint64_t sw_scratch_room(const sw_ctx *ctx);
/* Counts bytes of such a file against the quota until it is closed. */
SW_MUST_CHECK sw_status sw_scratch_charge(sw_file *file, uint64_t bytes);

/* Appends to such a file, of *file_size so far, and counts the bytes as spilled and against the quota. */
SW_MUST_CHECK sw_status sw_scratch_append(sw_file *file, const sw_buffer *bytes, uint64_t *file_size);
