/* What describing a source keeps of its Parquet files: about 100 bytes for each file, and 24 for each
 * row group. All else is read from a footer again when its rows are. */
#pragma once

#include <pthread.h>

#include "io/parquet/layout.h"
#include "io/source.h"

typedef struct {
    pq_footer footer;
    const pq_group_place *groups; /* Those that have rows. */
    size_t group_count;
    int64_t rows;
    int64_t morsel_rows; /* Of each part of a large row group; 0 leaves groups whole. */
    bool claims_order;   /* Every group has sorting columns. */
} pq_file;

typedef struct {
    size_t page_bytes, stored_bytes; /* A guess at the most that a reader needs; see pq_page_needs. */
    atomic_bool nanos;               /* See pq_leaf. */
} pq_column_facts;

typedef struct {
    pq_file *files;
    pq_column_facts *columns; /* One for each of the source's file_schema. */
    pthread_mutex_t lock;     /* Guards that schema while lanes run. */
} pq_catalog;

/* Sets source->format_state to a catalog. */
SW_MUST_CHECK sw_status sw_pq_describe(sw_source *source);
sw_stream *sw_pq_read(sw_source *source, const sw_scan_request *request);

/* Sets source->sorted_by, if the files' sorting columns and statistics prove an order over all rows. */
SW_MUST_CHECK sw_status sw_pq_find_order(sw_source *source, sw_heap *scratch);
