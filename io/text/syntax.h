/* What CSV and JSON Lines each provide: how a file starts, and how a block splits into rows and fields.
 * Everything else about reading them is shared. */
#pragma once

#include "io/text/columns.h"
#include "io/text/cutter.h"

/* Files that start with the same bytes share one. */
typedef struct {
    sw_dialect dialect;
    sw_str preamble; /* All that comes before the first row. */
    int64_t first_line;

    /* For CSV. */
    sw_str header; /* Its line, without the end; empty if there is none. */
    int field_count;
    const int *columns;    /* Of each field. */
    bool has_spare_fields; /* Rows may go on with empty fields. */
} sw_text_layout;

/* The start of a file's text. It has slack. */
typedef struct {
    const char *path;
    sw_str text;
    bool is_whole;
    bool can_grow;
    const sw_file_format *format;
    const sw_text_layout *previous; /* Of an earlier file, or NULL. */
} sw_text_head;

enum { SW_TILE_ROWS = 256 }; /* Their text and its index stay in the first-level cache. */

/* The rows of a block that are being worked on. Starts as {.reasons.heap}. */
typedef struct {
    const char *path;
    const sw_text_layout *layout;
    sw_text_block block;
    size_t next; /* The offset of the first row that is not yet split. */
    sw_line_counter lines;

    size_t rows;
    uint32_t starts[SW_TILE_ROWS], ends[SW_TILE_ROWS]; /* Of each row, without its line end. */

    /* A row with a flaw cannot be read, at least not with the types that were inferred. */
    size_t flaw_count;
    const char *flaws[SW_TILE_ROWS];
    bool disproves[SW_TILE_ROWS];
    sw_arena reasons;
} sw_text_tile;

void sw_tile_start_block(sw_text_tile *tile, const sw_text_block *block);
void sw_tile_clear(sw_text_tile *tile);
int64_t sw_tile_line(sw_text_tile *tile, size_t row);
sw_str sw_tile_row(const sw_text_tile *tile, size_t row);

/* A row keeps its first flaw, but a real one replaces one that only `disproves` the types. */
SW_MUST_CHECK sw_status sw_tile_flaw(sw_text_tile *tile, size_t row, bool disproves, const char *format, ...)
    SW_PRINTF(4, 5);
/* Flaws each row that is not UTF-8. */
SW_MUST_CHECK sw_status sw_tile_check_utf8(sw_text_tile *tile);

#define SW_ENCODING_HINT "give the file's encoding, as in encoding=\"cp1252\" or \"utf-16\""

typedef struct sw_text_parser sw_text_parser;

typedef struct {
    /* Gives NULL if the head holds no rows, or does not yet show where they start. Adds any new columns. */
    sw_status (*find_layout)(sw_text_columns *columns, const sw_text_head *head,
                             const sw_text_layout **layout);

    /* For one lane, which will ask for the `wanted` columns only. NULL on failure. */
    sw_text_parser *(*new_parser)(sw_heap *heap, const sw_text_columns *columns, const int *wanted,
                                  int count);
    size_t (*parser_bytes)(const sw_text_columns *columns, int count);

    /* Moves the tile on by at least a line, and up to `most` rows. */
    sw_status (*split)(sw_text_parser *parser, sw_text_tile *tile, size_t most);
    /* The tile's texts of wanted[place]. A null has no size. Texts that were unescaped go to the arena. */
    sw_status (*fields)(sw_text_parser *parser, const sw_text_tile *tile, int place, sw_arena *arena,
                        sw_str *texts, uint8_t *valid);
    /* Adds the rest of the tile's block to the evidence, and counts its rows. Any parser will do. */
    sw_status (*observe)(sw_text_parser *parser, sw_text_tile *tile, sw_text_columns *columns, int64_t *rows);

    bool is_json;
} sw_text_syntax;

/* The size of the byte order mark that the text starts with, or 0. */
size_t sw_bom_size(sw_str text);

/* Members of a format. */
SW_MUST_CHECK sw_status sw_text_find_late_columns(sw_source *source, bool *found);
const char *sw_text_why_text(const sw_source *source, const char *column);
SW_MUST_CHECK sw_status sw_text_describe(sw_source *source, const sw_text_syntax *syntax);
sw_stream *sw_text_read(sw_source *source, const sw_scan_request *request);
