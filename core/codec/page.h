/* A page: 1 to SW_BATCH_ROWS rows of one column, with their nulls, encoded on their own but for a dictionary
 * that pages may share. docs/native-format.md has the bytes. */
#pragma once

#include "core/codec/strings.h"
#include "core/vector.h"

typedef struct {
    bool bytewise;          /* For a page that zstd will compress. */
    const uint32_t *codes;  /* If not NULL, stored in place of the values. */
    sw_text_bounds *bounds; /* Widened to cover the strings that are stored; needed only for those. */
} sw_page_options;

SW_MUST_CHECK sw_status sw_encode_page(const sw_vector *vector, size_t rows, sw_page_options options,
                                       sw_buffer *out);

typedef struct {
    sw_vector values;
    sw_dictionary hint; /* Its `count` is that of the values; the rest is for strings. */
} sw_page_dictionary;

typedef struct {
    sw_bytes bytes; /* If decoding leaves them damaged, it gives no vector. */
    size_t rows;
    const sw_page_dictionary *dictionary; /* May be NULL. */
    const uint32_t *picks;                /* The rows to decode, rising; NULL for all. */
    size_t pick_count;                    /* At least one; `rows` for all. */
    bool is_ascii;                        /* Set by decoding: so are all strings that it decoded. */
    bool is_coded;                        /* Set by decoding: the values are the dictionary's. */
} sw_page;

/* The vector borrows from the page's bytes, its dictionary and `space`, which has the column's storage. */
SW_MUST_CHECK sw_status sw_decode_page(sw_page *page, sw_column *space, sw_vector *out);
