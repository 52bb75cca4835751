/* Estimates the memory that reading a column chunk takes. */
#pragma once

#include "io/parquet/metadata.h"

/* What its reader holds, and the stored bytes of one page. */
typedef struct {
    size_t held, stored;
    size_t page_entries; /* The most in one page. */
} pq_page_needs;

pq_page_needs sw_pq_guess_needs(const pq_chunk *chunk); /* From the footer alone; errs high. */
/* From the headers of its first `pages` pages. */
SW_MUST_CHECK sw_status sw_pq_measure_needs(pq_window *window, uint64_t pages_end, const pq_chunk *chunk,
                                            size_t pages, pq_page_needs *needs);
