/* Splits CSV into rows by its index, and gathers one column's fields at a time. */
#include "io/csv/parser.h"

#include "core/text.h"
#include "io/csv/index.h"
#include "io/text/observe.h"

enum { TILE_FIELDS_MAX = 64 * 1024 };

typedef struct {
    sw_heap *heap;
    const sw_text_columns *columns;
    const int *wanted;

    const sw_text_layout *layout; /* That the next three are made for. */
    sw_buffer field_ends, field_of_column;
    sw_csv_index index;
    uint32_t row_starts[SW_TILE_ROWS + SW_CSV_INDEX_SPARE];

    uint32_t first_fields[SW_TILE_ROWS]; /* Of each row of the tile. */
    uint32_t voids[SW_TILE_ROWS];        /* The rows whose fields are not to be read. */
    size_t void_count;
    sw_arena scratch;
} csv_parser;

sw_text_parser *sw_csv_new_parser(sw_heap *heap, const sw_text_columns *columns, const int *wanted, int count)
{
    (void)count;
    csv_parser *self = SW_NEW(heap, csv_parser, 1);
    if (self) {
        self->heap = self->field_ends.heap = self->field_of_column.heap = self->scratch.heap = heap;
        self->columns = columns;
        self->wanted = wanted;
    }
    return (sw_text_parser *)self;
}

static size_t most_fields(size_t field_count)
{
    /* A spreadsheet may pad a row with empty fields up to its last column. */
    return SW_CLAMP((field_count + 1) * SW_TILE_ROWS, SW_COLUMNS_MAX, TILE_FIELDS_MAX);
}

size_t sw_csv_parser_bytes(const sw_text_columns *columns, int count)
{
    (void)count;
    const size_t fields = (size_t)columns->names->count;
    return sizeof(csv_parser) + (most_fields(fields) + 2 * fields) * sizeof(uint32_t);
}

static sw_status adopt_layout(csv_parser *self, const sw_text_layout *layout)
{
    const size_t limit = most_fields((size_t)layout->field_count),
                 columns = (size_t)self->columns->names->count;
    uint32_t *field_ends =
        sw_buffer_scratch(&self->field_ends, (limit + SW_CSV_INDEX_SPARE) * sizeof *field_ends);
    int *field_of_column = sw_buffer_scratch(&self->field_of_column, columns * sizeof *field_of_column);
    SW_NEED(sw_heap_ctx(self->heap), field_ends && field_of_column);
    memset(field_ends, 0, (size_t)(layout->field_count + 1) * sizeof *field_ends);
    memset(field_of_column, -1, columns * sizeof *field_of_column);
    for (int field = 0; field < layout->field_count; field++)
        field_of_column[layout->columns[field]] = field;
    self->index = (sw_csv_index){.dialect = layout->dialect,
                                 .most_fields = limit,
                                 .field_ends = field_ends,
                                 .row_starts = self->row_starts};
    self->layout = layout;
    return SW_OK;
}

static sw_str bare_field(const csv_parser *self, size_t field, size_t row_end)
{
    return sw_csv_bare_field(sw_csv_raw_field(&self->index, field), field + 1 == row_end,
                             self->layout->dialect);
}

static bool are_empty(const csv_parser *self, size_t field, size_t row_end)
{
    for (; field < row_end; field++) {
        const sw_str text = sw_trim(bare_field(self, field, row_end));
        if (text.size && !sw_str_equal(text, sw_str_of("\"\"")))
            return false;
    }
    return true;
}

static sw_status flaw_field_count(const csv_parser *self, sw_text_tile *tile, size_t row, size_t count)
{
    const size_t expected = (size_t)self->layout->field_count;
    const char *fix = count > expected ? "quote any value that holds the separator"
                                       : "a value is missing, or the row is cut short";
    const bool is_early = sw_tile_line(tile, row) < self->layout->first_line + 3;
    return sw_tile_flaw(
        tile, row, false, "found %zu field%s, expected %zu; %s%s", count, count == 1 ? "" : "s", expected,
        fix, is_early ? "; or give skip_rows= if a title stands above the header, or separator=" : "");
}

static sw_status check_row(csv_parser *self, sw_text_tile *tile, size_t row, size_t first, size_t end)
{
    const sw_text_layout *layout = self->layout;
    const size_t count = end - first + self->index.dropped_fields, expected = (size_t)layout->field_count;
    if (self->index.dropped_fields)
        return flaw_field_count(self, tile, row, count);
    for (size_t field = first; self->index.has_misquotes && field < end; field++)
        if (sw_csv_is_misquoted(bare_field(self, field, end)))
            return sw_tile_flaw(tile, row, false,
                                "field %zu goes on after its closing quote: %s; close the quote, or double "
                                "the quotes inside it",
                                field - first + 1, sw_excerpt(bare_field(self, field, end)).text);
    if (count < expected ||
        (count > expected && !(layout->has_spare_fields && are_empty(self, first + expected, end))))
        return flaw_field_count(self, tile, row, count);
    if (expected > 1 && sw_str_equal(sw_tile_row(tile, row), layout->header))
        return sw_tile_flaw(
            tile, row, false,
            "the header stands here again; scan the files that were joined one by one, or remove the line");
    return SW_OK;
}

/* The careful way to take a row, which the tile does not count yet. */
static sw_status add_odd_row(csv_parser *self, sw_text_tile *tile, size_t first, size_t end)
{
    const sw_text_layout *layout = self->layout;
    const size_t row = tile->rows;
    const sw_str text = sw_tile_row(tile, row);
    const bool is_bare = end - first != (size_t)layout->field_count && sw_row_is_bare(text, layout->dialect);
    if (is_bare && !sw_bare_row_counts(text, layout->dialect, layout->field_count == 1))
        return SW_OK;
    if (!is_bare)
        SW_TRY(check_row(self, tile, row, first, end));
    if (is_bare || tile->flaws[row]) {
        self->first_fields[row] = 0;
        self->voids[self->void_count++] = (uint32_t)row;
    }
    tile->rows++;
    return SW_OK;
}

sw_status sw_csv_split(sw_text_parser *parser, sw_text_tile *tile, size_t most)
{
    csv_parser *self = (csv_parser *)parser;
    if (self->layout != tile->layout)
        SW_TRY(adopt_layout(self, tile->layout));
    sw_csv_index *index = &self->index;
    index->text = tile->block.text;
    index->start = tile->next;
    index->most_rows = most;
    sw_csv_index_rows(index);
    SW_ASSERT(sw_heap_ctx(self->heap), index->rows > 0);

    const uint32_t *field_ends = index->field_ends, *row_starts = index->row_starts;
    const uint32_t expected =
        index->has_misquotes || index->dropped_fields ? 0 : (uint32_t)self->layout->field_count;
    const sw_str header = self->layout->header;
    const uint64_t header_bytes = header.size ? sw_load_prefix(header.data, header.size) : 1;
    const uint64_t header_mask = sw_first_bits(8 * header.size);
    size_t row = 0;
    self->void_count = 0;
    for (size_t i = 0, count = index->rows; i < count; i++) {
        const uint32_t first = row_starts[i], end = row_starts[i + 1], start = field_ends[first] + 1;
        self->first_fields[row] = first;
        tile->starts[row] = start;
        tile->ends[row] = field_ends[end];
        if (SW_LIKELY(end - first == expected &&
                      (sw_load64(index->text.data + start) & header_mask) != header_bytes)) {
            row++;
            continue;
        }
        tile->rows = row;
        SW_TRY(add_odd_row(self, tile, first, end));
        row = tile->rows;
    }
    tile->rows = row;
    tile->next = field_ends[row_starts[index->rows]] + 1;
    return sw_tile_check_utf8(tile);
}

static void gather(const char *data, const uint32_t *restrict field_ends,
                   const uint32_t *restrict first_fields, size_t rows, sw_str *restrict texts,
                   uint8_t *restrict valid)
{
    for (size_t row = 0; row < rows; row++) {
        const uint32_t *ends = field_ends + sw_keep_scalar(first_fields[row]);
        const uint32_t start = ends[0] + 1, size = ends[1] - start;
        texts[row] = (sw_str){data + start, size};
        valid[row] = size > 0;
    }
}

static sw_status unquote_all(const sw_csv_index *index, size_t rows, sw_arena *arena, sw_str *texts)
{
    if (index->has_escapes || index->has_misquotes) {
        for (size_t row = 0; row < rows; row++)
            if (texts[row].data[0] == '"')
                SW_TRY(sw_csv_unquote(&texts[row], arena));
        return SW_OK;
    }
    for (size_t row = 0; row < rows; row++) {
        const size_t quote = texts[row].data[0] == '"';
        texts[row] = (sw_str){texts[row].data + quote, texts[row].size - 2 * quote};
    }
    return SW_OK;
}

static sw_status read_field(const csv_parser *self, const sw_text_tile *tile, int field, sw_arena *arena,
                            sw_str *texts, uint8_t *valid)
{
    const sw_csv_index *index = &self->index;
    const sw_dialect dialect = index->dialect;
    const size_t rows = tile->rows;
    const bool is_last = field + 1 == self->layout->field_count;
    gather(index->text.data, index->field_ends + field, self->first_fields, rows, texts, valid);
    for (size_t i = 0; i < self->void_count; i++) {
        texts[self->voids[i]] = SW_EMPTY_STR;
        valid[self->voids[i]] = 0;
    }
    for (size_t row = 0; (is_last || dialect.is_padded) && row < rows; row++) {
        texts[row] =
            sw_csv_bare_field(texts[row], is_last && texts[row].data[texts[row].size] == '\n', dialect);
        valid[row] = texts[row].size > 0;
    }
    return index->has_quotes ? unquote_all(index, rows, arena, texts) : SW_OK;
}

sw_status sw_csv_fields(sw_text_parser *parser, const sw_text_tile *tile, int place, sw_arena *arena,
                        sw_str *texts, uint8_t *valid)
{
    const csv_parser *self = (csv_parser *)parser;
    const int field = ((const int *)self->field_of_column.data)[self->wanted[place]];
    if (field >= 0)
        return read_field(self, tile, field, arena, texts, valid);
    for (size_t row = 0; row < tile->rows; row++)
        texts[row] = SW_EMPTY_STR;
    memset(valid, 0, tile->rows);
    return SW_OK;
}

static sw_status observe_field(csv_parser *self, sw_text_tile *tile, sw_text_columns *columns, int field)
{
    sw_text_column *column = &columns->at[self->layout->columns[field]];
    sw_str texts[SW_TILE_ROWS];
    uint8_t valid[SW_TILE_ROWS];
    if (sw_evidence_is_final(column->values, column->given))
        return SW_OK;
    sw_arena_clear(&self->scratch);
    SW_TRY(read_field(self, tile, field, &self->scratch, texts, valid));
    for (size_t row = 0; row < tile->rows; row++)
        if (valid[row] && !tile->flaws[row])
            SW_TRY(sw_observe(columns, column, texts[row], SW_IN_CSV, tile, row));
    return SW_OK;
}

sw_status sw_csv_observe(sw_text_parser *parser, sw_text_tile *tile, sw_text_columns *columns, int64_t *rows)
{
    while (tile->next < tile->block.text.size) {
        sw_tile_clear(tile);
        SW_TRY(sw_csv_split(parser, tile, SW_TILE_ROWS));
        for (int field = 0; field < tile->layout->field_count; field++)
            SW_TRY(observe_field((csv_parser *)parser, tile, columns, field));
        *rows += (int64_t)tile->rows;
    }
    return SW_OK;
}
