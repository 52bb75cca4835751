/* Builds one column chunk from batches. Memory: the values of one page, the dictionary, and the finished
 * pages, all in its heap. */
#pragma once

#include "io/parquet/plan.h"

/* What the footer must say of a chunk. In an index, the bytes of its two bounds follow it. */
typedef struct {
    int codec;
    unsigned encodings;     /* A bit for each. */
    int64_t entries, nulls; /* Nulls are -1 for a list. */
    uint64_t size, plain_size, dictionary_size;
    bool has_bounds, bounds_are_exact, no_nans;
    size_t min_size, max_size;
} pq_chunk_summary;

typedef struct pq_chunk_writer pq_chunk_writer;

/* A page ends at about `page_bytes`. NULL on failure. */
pq_chunk_writer *sw_pq_chunk_writer_new(sw_heap *heap, pq_page_writer *page, const pq_output_column *column,
                                        pq_plan plan, size_t page_bytes);

/* Takes at most SW_BATCH_ROWS rows. */
SW_MUST_CHECK sw_status sw_pq_chunk_add(pq_chunk_writer *chunk, const sw_vector *values, size_t rows);

/* Finishes its pages, and gives their size. */
SW_MUST_CHECK sw_status sw_pq_chunk_seal(pq_chunk_writer *chunk, size_t *size);
/* Appends a sealed chunk to `out`, and its summary to `index`. */
SW_MUST_CHECK sw_status sw_pq_chunk_emit(pq_chunk_writer *chunk, sw_buffer *out, sw_buffer *index);
