/* Chooses how each column of a row group is stored, from a sample of its rows. */
#pragma once

#include "io/parquet/page_writer.h"

enum { PQ_SAMPLE_ROWS = SW_BATCH_ROWS };

typedef struct {
    /* The most entries that its dictionary may get before the rest is stored otherwise; 0 for none. */
    size_t dictionary_limit;
    pq_effort dictionary_effort, code_effort;
    /* For values outside a dictionary. */
    int encoding;
    pq_effort effort;
} pq_plan;

typedef struct {
    const char *name;
    pq_value_type of; /* Of the items, for a list. */
    bool is_list;
} pq_output_column;

/* Plans a group of about `rows`, which `sample` comes from. */
SW_MUST_CHECK sw_status sw_pq_plan(pq_page_writer *page, const pq_output_column *columns,
                                   const sw_batch *sample, size_t rows, pq_plan *plans);
