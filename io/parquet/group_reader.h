/* Reads runs of rows from row groups, as batches, on one lane.
 * Memory: a page and a dictionary for each column. Where those do not fit in the lane's share together,
 * the largest columns are first decoded, one at a time, into a scratch file, and read back from there. */
#pragma once

#include "io/parquet/catalog.h"

/* What the lanes of one scan share. */
typedef struct {
    sw_source *source;
    const sw_scan_request *request;
    const sw_schema *schema;
    size_t batch_rows;
    size_t page_memory;           /* Each lane's share for pages. */
    pthread_mutex_t staging_lock; /* Held while a lane stages a column that is larger than that. */
} pq_scan;

typedef struct {
    int file;
    size_t group;
    int64_t row;
} pq_position;

typedef struct pq_group_reader pq_group_reader;

pq_group_reader *sw_pq_group_reader_new(sw_heap *parent, pq_scan *scan, int lane);

/* What one lane needs beside its pages. */
size_t sw_pq_group_reader_memory(const pq_scan *scan);
/* The least share for pages that lets it read each column in pieces of a useful size. */
size_t sw_pq_least_page_memory(const pq_scan *scan);

/* Starts on the rows of one group from `start` up to `end_row`. */
SW_MUST_CHECK sw_status sw_pq_group_reader_seek(pq_group_reader *reader, pq_position start, int64_t end_row);
/* Decompresses the pages that it needs first, with the help of any lanes that are idle. */
SW_MUST_CHECK sw_status sw_pq_group_reader_preload(pq_group_reader *reader);
SW_MUST_CHECK sw_status sw_pq_group_reader_next(pq_group_reader *reader, const sw_batch **batch);
/* Closes its file, and fails if that has changed. */
SW_MUST_CHECK sw_status sw_pq_group_reader_rest(pq_group_reader *reader);
