/* One column of a row group, in the type that the scan gives it. Its rows come from a leaf, from a nested
 * reader, or, once it is staged, from a scratch file; a column that the file lacks is null. */
#pragma once

#include "core/cast.h"
#include "io/parquet/nested.h"
#include "io/parquet/queue.h"

typedef struct {
    sw_ctx *ctx;
    const sw_file *file;
    const char *name;

    sw_heap *pages_heap; /* Owns the leaf or the nested reader of a column to be staged. */
    pq_leaf *leaf;
    pq_nested *nested;

    sw_file *stage;
    uint64_t stage_at, stage_end;

    pq_queue queue;
    size_t queue_budget;
    sw_column taken, picked;

    const sw_cast *cast; /* NULL if the file has the scan's type. */
    sw_column widened;
} pq_column;

typedef struct {
    pq_workspace *work;
    pq_leaf *leaf; /* One to reuse, or NULL. */
    const pq_layout *layout;
    const pq_group *group;
    int index; /* In the layout; -1 if the file lacks it. */
    sw_field field;
    atomic_bool *nanos; /* See pq_leaf. */
    size_t queue_budget;
    bool will_stage;
} pq_column_request;

SW_MUST_CHECK sw_status sw_pq_column_open(pq_column *column, sw_heap *heap, const pq_column_request *request);

/* As the calls on a leaf, but in rows. */
SW_MUST_CHECK sw_status sw_pq_column_ready(pq_column *column, size_t *rows);
SW_MUST_CHECK sw_status sw_pq_column_read(pq_column *column, size_t rows, const uint32_t *picks,
                                          size_t pick_count, sw_vector *out);
SW_MUST_CHECK sw_status sw_pq_column_pass(pq_column *column, uint64_t rows);

/* Moves the next `rows`, after which no more are read, to the end of `stage`, *end, and frees the pages. */
SW_MUST_CHECK sw_status sw_pq_column_stage(pq_column *column, int64_t rows, sw_file *stage, uint64_t *end);

/* Gives timestamps, or a list of them, the unit of nanoseconds. */
SW_MUST_CHECK sw_status sw_pq_make_nanos(sw_heap *heap, sw_type *type);
