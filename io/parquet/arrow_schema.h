/* The footer's ARROW:schema: an Arrow IPC message, in FlatBuffers and then base64. It carries what
 * Parquet's own types cannot: the names of time zones, and durations. */
#pragma once

#include "io/parquet/layout.h"

/* Refines the types under `root`. Whatever is unreadable or does not match them is ignored. */
SW_MUST_CHECK sw_status sw_pq_apply_arrow_schema(sw_heap *heap, sw_str base64, pq_node *root);

/* Appends the base64, or nothing if Parquet's types say it all. */
SW_MUST_CHECK sw_status sw_pq_write_arrow_schema(const sw_schema *schema, sw_buffer *out);
