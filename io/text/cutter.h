/* Turns the chunks of a file, cut anywhere, into blocks of whole rows with their line numbers.
 *
 * A lane first skims its chunk alone, on the guess that the first line end is outside quotes. The cut,
 * which must happen in order, then only checks that guess against the rest of the chunk before. */
#pragma once

#include "core/buffer.h"
#include "io/text/quotes.h"

/* Whole rows. Its last byte is a line end, and SW_SLACK bytes after it may be read. */
typedef struct {
    sw_str text;
    int64_t first_line;
    int64_t null_rows; /* Come before the text. */

    const char *damage; /* Why nothing after the text can be read, or NULL. */
    int64_t damaged_line;
} sw_text_block;

typedef struct {
    size_t newlines;
    size_t rows_end; /* Just past the last whole row. */
    bool ends_in_quotes;
} sw_skim;

/* Starts as {.space.heap, .joined.heap}. */
typedef struct {
    char *data; /* Where its bytes are to be put. */
    size_t size;
    bool is_last;
    const char *damage; /* Of the input, right after these bytes. */

    size_t first_line_size; /* With its line end; 0 if the chunk has none. */
    sw_skim guess;          /* Of what follows that. */
    sw_buffer space, joined;
} sw_text_chunk;

/* Starts as {.unfinished.heap}. */
typedef struct {
    sw_dialect dialect;
    bool has_one_column;
    bool has_failed;
    sw_buffer unfinished;    /* The start of a row. */
    int64_t line;            /* Of that row. */
    int64_t unfinished_ends; /* Line ends within it. */
    int64_t null_rows;       /* Rows of bare separators that count only if another row follows. */

    /* Of a row that is too long to hold, and is only being measured. */
    size_t long_row_size;
    bool is_in_quotes;

    char reason[256];
} sw_text_cutter;

/* The longest row that the memory limit allows. */
size_t sw_text_row_limit(const sw_ctx *ctx);

/* Empties the chunk and gives it room for `size` bytes. */
SW_MUST_CHECK sw_status sw_chunk_start(sw_text_chunk *chunk, size_t size);
void sw_chunk_skim(sw_text_chunk *chunk, sw_dialect dialect);

void sw_cutter_start(sw_text_cutter *cutter, sw_dialect dialect, bool has_one_column, int64_t first_line);
/* Takes the file's next chunk, skimmed. The block lives in the chunk. */
SW_MUST_CHECK sw_status sw_cut(sw_text_cutter *cutter, sw_text_chunk *chunk, sw_text_block *block);

/* `text` starts with a row, and needs slack. */
sw_skim sw_skim_rows(sw_str text, sw_dialect dialect);

/* The line that a byte of a block is on. Counts on from an earlier answer if it can. Starts zeroed. */
typedef struct {
    size_t offset;
    int64_t lines;
} sw_line_counter;

int64_t sw_line_at(const sw_text_block *block, char newline, size_t offset, sw_line_counter *counter);

/* Whether a row, without its line end, has only separators and spaces, and whether it is then a row of
 * nulls or a blank line. */
bool sw_row_is_bare(sw_str row, sw_dialect dialect);
bool sw_bare_row_counts(sw_str row, sw_dialect dialect, bool has_one_column);
