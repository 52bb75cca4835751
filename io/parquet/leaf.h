/* Reads one column chunk, page by page. It counts in entries: values, nulls and empty lists.
 * Memory: one plain page or its stream, the dictionary, and one vector. A page is not read until a value
 * of it is wanted, so passing over a whole page costs only its header. */
#pragma once

#include "io/parquet/decompress.h"
#include "io/parquet/layout.h"
#include "io/parquet/page_stream.h"
#include "io/parquet/values.h"

/* What the leaves of one lane share. */
typedef struct {
    pq_window input;
    pq_decompressor codecs;
    sw_buffer dictionary_page;
    uint64_t pages_end; /* Where the file's footer starts. */
    size_t text_budget; /* For the values that one read puts together. */
    bool found_nanos;   /* Some leaf has set its `nanos`. */

    pq_decoding_space decoding;
    sw_wide dense[PQ_STEP + 8];
    uint32_t levels[PQ_STEP + 16], places[PQ_STEP + 16], picked_places[PQ_STEP + 16];
    uint8_t valid[PQ_STEP + SW_SLACK];
} pq_workspace;

pq_workspace *sw_pq_workspace_new(sw_heap *heap);

typedef struct {
    pq_workspace *work;
    const pq_node *node;
    const char *name; /* For messages. */
    int codec;
    /* Whether INT96 is read as nanoseconds. A leaf that finds the need sets it, and gives wrong values. */
    atomic_bool *nanos;
    uint32_t *definitions, *repetitions; /* If set, each read leaves its levels here. */

    uint64_t next_page;
    int64_t entries_after; /* In later pages. */
    pq_page page;
    int64_t page_number;
    size_t left, passed; /* Entries of this page: still to come, and passed but not decoded. */
    bool is_loaded, has_started_values, is_streamed;
    sw_buffer body; /* Only the levels, if it is streamed. */
    pq_page_stream stream;
    sw_str values;
    pq_runs definition_runs, repetition_runs;
    pq_decoder decoder;

    uint64_t dictionary_offset; /* Of its header; 0 if there is none. */
    sw_dictionary dictionary;   /* Its last entry stands under nulls. */
    sw_buffer dictionary_text, dictionary_entries;
    sw_column out;
} pq_leaf;

pq_leaf *sw_pq_leaf_new(sw_heap *heap, pq_workspace *work); /* NULL on failure. */
/* Starts on a chunk. It may have read another before, whose buffers it keeps. */
SW_MUST_CHECK sw_status sw_pq_leaf_open(pq_leaf *leaf, const pq_node *node, const char *name,
                                        const pq_chunk *chunk, atomic_bool *nanos);

static inline bool sw_pq_leaf_has_ended(const pq_leaf *leaf)
{
    return !leaf->left && !leaf->entries_after;
}

/* Moves on to a page that has entries left. */
SW_MUST_CHECK sw_status sw_pq_leaf_turn_page(pq_leaf *leaf);
/* Decompresses the next page and its dictionary ahead of need. `work` may be that of another thread. */
SW_MUST_CHECK sw_status sw_pq_leaf_preload(pq_leaf *leaf, pq_workspace *work);
/* Lowers *count, to no less than 1, to what one read can give. */
SW_MUST_CHECK sw_status sw_pq_leaf_ready(pq_leaf *leaf, size_t *count);
/* Takes `count` entries, and gives those in `picks`, or all if that is NULL. Valid until the next call. */
SW_MUST_CHECK sw_status sw_pq_leaf_read(pq_leaf *leaf, size_t count, const uint32_t *picks, size_t pick_count,
                                        sw_vector *out);
SW_MUST_CHECK sw_status sw_pq_leaf_pass(pq_leaf *leaf, uint64_t count); /* Any number. */

sw_status sw_pq_leaf_damaged(const pq_leaf *leaf, const char *fault);
