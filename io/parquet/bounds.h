/* Turns the statistics of chunks and pages into what a scan can rely on. */
#pragma once

#include "io/format.h"
#include "io/parquet/leaf.h"

/* What is needed to read one leaf's bounds. */
typedef struct {
    const pq_node *leaf;
    sw_type type; /* In the scan. */
    bool has_column_orders;
} pq_bounds_reading;

/* String bounds are borrowed, and must have slack. `heap` is for a cast that needs a time zone. */
SW_MUST_CHECK sw_status sw_pq_stats(sw_heap *heap, const pq_bounds_reading *reading, const pq_bounds *bounds,
                                    int64_t entries, sw_stats *stats);

/* Follows the pages of a flat leaf. Starts with `reading`, `index`, and the heap in each buffer. */
typedef struct {
    pq_bounds_reading reading;
    pq_span index;
    bool has_read_index;
    sw_buffer bytes, pages; /* The index or a header's statistics; the index, parsed. */
} pq_page_watch;

/* The statistics of the leaf's current page, valid until the next call. *found is false without any. */
SW_MUST_CHECK sw_status sw_pq_page_stats(pq_page_watch *watch, const pq_leaf *leaf, sw_stats *stats,
                                         bool *found);
