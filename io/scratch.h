/* Temporary files on the disks that take spill. */
#pragma once

#include "io/file.h"

/* An unnamed file in spill directory number `disk`, or on a real disk if none is set. With `direct`, it
 * bypasses the page cache where it can. NULL on failure. */
sw_file *sw_scratch_open(sw_heap *heap, int disk, bool direct);

/* Appends to such a file, of *file_size so far, and counts the bytes as spilled. The file alone may not pass
 * the spill quota. */
SW_MUST_CHECK sw_status sw_scratch_append(sw_file *file, const sw_buffer *bytes, uint64_t *file_size);
