/* A chunk is a few rows of one bucket, encoded:
 *
 *     header | the text of each row's strings, row by row | each column
 *
 * A column is one plane of 64-bit words (two for wides; sizes for strings), bit-packed from its smallest
 * value, after its validity if it has nulls. Floats that are short decimals are scaled first, and strings
 * may be stored without their affixes (spill/affixes.h). */
#pragma once

#include "core/table.h"
#include "spill/affixes.h"

typedef struct {
    int64_t morsel;
    uint32_t rows, text_bytes;
} sw_chunk_header;

/* Words that wait to be encoded: each column has a slot for each row of each bucket's open chunk. */
typedef struct sw_stage sw_stage;

sw_stage *sw_stage_new(sw_heap *heap, const sw_schema *schema, size_t chunk_count, size_t chunk_rows);
size_t sw_stage_slot_bytes(const sw_schema *schema);

/* The most that a chunk of so many rows takes besides its text. */
size_t sw_chunk_bound(const sw_schema *schema, size_t rows);

/* Notes a batch, and gives the size of each row's text; NULL in *text_bytes if there are no strings. */
SW_MUST_CHECK sw_status sw_stage_take(sw_stage *stage, const sw_batch *batch, const size_t **text_bytes);

/* Moves rows [from, to) of that batch: row i's words to slots[i], and its text to texts[i]. */
void sw_stage_put(sw_stage *stage, size_t from, size_t to, const uint32_t *slots, char *const *texts);

/* Writes the columns of the rows in those slots, and returns their end. Adds to `affix_bytes`. */
char *sw_stage_encode(sw_stage *stage, size_t first_slot, size_t rows, sw_affix_bytes *affix_bytes,
                      char *out);

/* Appends a chunk's rows to a table that has room. Its strings point into the chunk, but for those
 * that are made whole in the table, which count in its used_bytes. Returns its end, or NULL on failure. */
const char *sw_chunk_decode(const char *chunk, sw_table *table);
