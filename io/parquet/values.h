/* Decodes the values of one page, in any encoding, into the storage of a vector. */
#pragma once

#include "io/parquet/convert.h"
#include "io/parquet/delta.h"
#include "io/parquet/runs.h"

/* The most values that one call decodes. */
enum { PQ_STEP = SW_BATCH_ROWS };

/* Space for one step, which decoders may share. Each array has slack. */
typedef struct {
    int64_t numbers[PQ_STEP + 16], prefixes[PQ_STEP + 16];
    sw_str strs[PQ_STEP + 8];
} pq_decoding_space;

/* Starts with `of`, `space` and `text` set. */
typedef struct {
    pq_value_type of;
    pq_decoding_space *space;
    sw_buffer text; /* Values that do not lie whole in the page. */

    int encoding;
    sw_str rest;      /* The bytes not yet used. */
    pq_runs runs;     /* Bools, or dictionary codes. */
    pq_deltas deltas; /* Values, or lengths. */
    pq_deltas prefixes;
    size_t longest_prefix;
    size_t previous_size; /* Of the last value, which ends `text`. */
    size_t split_count, split_done;

    const char *fault; /* Set with SW_DATA, for the caller to record. */
    bool found_nanos;  /* See PQ_FINER. */
} pq_decoder;

SW_MUST_CHECK sw_status sw_pq_decoder_start(pq_decoder *decoder, int encoding, sw_str bytes);

/* Not for a dictionary's codes. Strings are valid until the next call. `values` needs slack, and may be
 * NULL to pass over them. */
SW_MUST_CHECK sw_status sw_pq_decode(pq_decoder *decoder, size_t count, void *values);
SW_MUST_CHECK sw_status sw_pq_decode_codes(pq_decoder *decoder, size_t count, uint32_t limit,
                                           uint32_t *codes);

/* Takes values that lie in the page just as a vector has them, though unaligned. Otherwise NULL. */
const void *sw_pq_decode_in_place(pq_decoder *decoder, size_t count);
