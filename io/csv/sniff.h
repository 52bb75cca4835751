/* Works out, from the start of a CSV file, its separator and which of its first rows is the header. */
#pragma once

#include "io/text/syntax.h"

/* A row, as one separator splits it. */
typedef struct {
    size_t start, end; /* The end is just past its newline. */
    int fields;
    int filled;           /* Fields that hold something. */
    int width;            /* Fields up to the last of those. */
    int values;           /* Fields that are numbers or dates, and so hardly names. */
    int plan_names;       /* Fields that the plan names. */
    int padded, unpadded; /* Separators with a space right after them, and with unquoted text. */
    bool starts_full;     /* Its first field holds something. */
    bool is_misquoted;
} sw_csv_record;

typedef struct {
    sw_dialect dialect;
    bool is_found; /* False if no row with any text ends within the head. */
    bool is_sure;  /* It has seen enough rows. */
    sw_csv_record header, first_row;
    int widest_row; /* Of those after the header. */
    bool has_title; /* What stands first seems to be a title that nothing confirms. */
} sw_csv_shape;

/* `text` ends with a line end if the file does, and has slack. `separator` is 0 to find it. */
SW_MUST_CHECK sw_status sw_csv_sniff(sw_heap *scratch, const sw_scan_options *options, sw_str text,
                                     char newline, char separator, char usual, sw_csv_shape *shape);

/* LF, unless the lines end in a bare CR. */
char sw_csv_find_newline(sw_str text);

/* The fields of the row at the text's start, unquoted. They live in the heap or in the text. */
SW_MUST_CHECK sw_status sw_csv_split_row(sw_heap *heap, sw_str text, sw_dialect dialect, sw_str **fields);
