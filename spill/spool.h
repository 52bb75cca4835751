/* An ordered buffer that spills and can be read again: a partitioner with one bucket. */
#pragma once

#include "core/drive.h"
#include "spill/partitioner.h"

/* Runs `input` to its end, and keeps at most `keep` bytes of it in memory. Read the result as bucket 0,
 * with sw_bucket_stream or a reader. Only while no lane runs. NULL on failure. */
sw_partitioner *sw_spool(sw_heap *parent, sw_stream *input, size_t keep);

/* The sink behind it, for a caller that drives in steps. `spool` is NULL on failure. */
typedef struct {
    sw_sink sink;
    sw_partitioner *spool;
} sw_spool_sink;

sw_spool_sink sw_spool_sink_new(sw_heap *parent, const sw_schema *schema, size_t memory);
