/* Temporary files on the disks that take spill. */
#pragma once

#include "io/file.h"

/* An unnamed file in spill directory number `disk`, or on a real disk if none is set. With `direct`, it
 * bypasses the page cache where it can. NULL on failure. */
sw_file *sw_scratch_open(sw_heap *heap, int disk, bool direct);
