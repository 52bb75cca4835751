/* Finds where the fields of CSV rows end, and takes their quotes off. */
#pragma once

#include "core/buffer.h"
#include "io/text/quotes.h"

enum { SW_CSV_INDEX_SPARE = 80 }; /* Entries that both arrays need beyond their limits. */

typedef struct {
    /* What to index. The text has slack, and `start` is the start of a row. */
    sw_str text;
    size_t start;
    sw_dialect dialect;
    size_t most_rows, most_fields;

    /* Field i lies between field_ends[i] and field_ends[i + 1]. Row r has the fields from row_starts[r] up to
     * row_starts[r + 1]. */
    uint32_t *field_ends, *row_starts;
    size_t rows;
    size_t dropped_fields; /* A row with over most_fields is indexed alone, and without these first ones. */
    bool has_quotes, has_escapes;
    bool has_misquotes; /* Something follows a closing quote, perhaps only spaces. */
} sw_csv_index;

/* Indexes at least one row, if one ends within the text. */
void sw_csv_index_rows(sw_csv_index *index);

static inline sw_str sw_csv_raw_field(const sw_csv_index *index, size_t field)
{
    const uint32_t start = index->field_ends[field] + 1;
    return (sw_str){index->text.data + start, index->field_ends[field + 1] - start};
}

/* Drops the CRs after a row's last field, and the spaces that a padded dialect puts first. */
SW_INLINE sw_str sw_csv_bare_field(sw_str raw, bool is_last, sw_dialect dialect)
{
    while (is_last && raw.size && raw.data[raw.size - 1] == '\r')
        raw.size--;
    while (dialect.is_padded && raw.size && raw.data[0] == ' ')
        raw = (sw_str){raw.data + 1, raw.size - 1};
    return raw;
}

/* Whether text follows the quote that closes a bare field. */
bool sw_csv_is_misquoted(sw_str field);

/* The text of a bare field that is not misquoted. It is copied only if it holds a doubled quote. */
SW_MUST_CHECK sw_status sw_csv_unquote(sw_str *field, sw_arena *arena);
