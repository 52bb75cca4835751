/* Collects the strings of one page, in the form that their encoding wants, as batches come. */
#pragma once

#include "core/buffer.h"

typedef struct {
    int encoding;
    sw_buffer prefixes, lengths; /* int64_t, for the encodings that have them. */
    sw_buffer text;
    size_t whole_size; /* Of the values, with their prefixes. */
    sw_buffer last;    /* The start of the last value. */
} pq_texts;

pq_texts sw_pq_texts(sw_heap *heap, int encoding);
SW_MUST_CHECK sw_status sw_pq_texts_add(pq_texts *texts, const sw_str *strs,
                                        size_t count); /* At least one. */
void sw_pq_texts_clear(pq_texts *texts);
void sw_pq_texts_release(pq_texts *texts);

SW_MUST_CHECK sw_status sw_pq_put_plain_strings(sw_buffer *to, const sw_str *strs, size_t count);

/* Moves two bounds apart until they hold the strings, of which there is at least one. Starting from those
 * of earlier batches, as sw_stats_of cannot, leaves it almost nothing to do but compare. */
void sw_pq_widen_bounds(const sw_str *strs, size_t count, sw_str *low, sw_str *high);
