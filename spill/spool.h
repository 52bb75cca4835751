/* An ordered buffer that spills and can be read again: a partitioner with one bucket. */
#pragma once

#include "spill/partitioner.h"

/* Runs `input` to its end, and keeps at most `keep` bytes of it in memory. Read the result as bucket 0,
 * with sw_bucket_stream or a reader. Only while no lane runs. NULL on failure. */
sw_partitioner *sw_spool(sw_heap *parent, sw_stream *input, size_t keep);
