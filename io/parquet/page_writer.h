/* Encodes and compresses single pages. */
#pragma once

#include "core/codec/zstd.h"
#include "io/parquet/convert.h"
#include "io/parquet/texts.h"

/* How hard zstd works on a page. */
typedef enum {
    PQ_STORE,   /* Not at all. */
    PQ_PACK,    /* A Huffman code with words of one length, for text; see frame.h. */
    PQ_ENTROPY, /* Huffman coding alone: several times faster, and all that random text can gain. */
    PQ_MATCH,   /* Level 1. */
} pq_effort;

enum { PQ_SECTIONS_MAX = 10 };

/* The page that a lane is putting together. Starts with the heap in each buffer. */
typedef struct {
    sw_buffer plain, packed, numbers;
    ZSTD_CCtx *zstd;
    /* Where bytes of another kind start in `plain`. Each section gets its own Huffman code. */
    size_t cuts[PQ_SECTIONS_MAX];
    int cut_count;
    size_t text_size; /* Of the strings that end the page. */
} pq_page_writer;

void sw_pq_page_start(pq_page_writer *page);

/* Levels of one bit are bytes, or NULL if all are 1. Wider ones are uint32_t. */
SW_MUST_CHECK sw_status sw_pq_page_put_levels(pq_page_writer *page, const void *levels, size_t count,
                                              int bits);
/* `values` has no nulls. */
SW_MUST_CHECK sw_status sw_pq_page_put_values(pq_page_writer *page, const pq_value_type *of, int encoding,
                                              const sw_vector *values, size_t count);
SW_MUST_CHECK sw_status sw_pq_page_put_texts(pq_page_writer *page, const pq_texts *texts);
SW_MUST_CHECK sw_status sw_pq_page_put_codes(pq_page_writer *page, const uint32_t *codes, size_t count,
                                             size_t dictionary_size);

/* Leaves one zstd frame in page->packed. */
SW_MUST_CHECK sw_status sw_pq_page_compress(pq_page_writer *page, pq_effort effort);
/* About what PQ_ENTROPY would give, for much less work. */
size_t sw_pq_page_entropy(const pq_page_writer *page);
/* What PQ_PACK would give; 0 if it does not apply. */
size_t sw_pq_page_packed_size(const pq_page_writer *page);

static inline bool sw_pq_packing_pays(size_t packed_size, size_t entropy)
{
    return packed_size && packed_size <= entropy + entropy * 3 / 8;
}
