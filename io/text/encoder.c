/* Rows are written a tile at a time. Each column of the tile becomes cells, in one loop for its type; then
 * the cells are copied out row by row. A string that needs no escape is copied only that once. */
#include "io/text/encoder.h"

#include <math.h>

#include "core/bytes.h"
#include "core/text.h"
#include "io/text/compress.h"
#include "io/text/match.h"

/* A tile stays in the first-level cache, unless it is so wide that it would have hardly any rows. */
enum { TILE_CELLS = 1024, WIDE_TILE_CELLS = 16384, WIDE_TILE_ROWS = 16 };

/* Text that is compressed as one member. */
static const size_t GROUP_BYTES = 512 * SW_KIB;

typedef struct {
    /* These three have an entry for each row of the tile, column after column. */
    sw_str *cells;
    uint8_t *is_quoted;
    char *digits;
    bool has_quotes;
    sw_buffer value;  /* One value that is being printed. */
    sw_arena escaped; /* The cells that are in neither the batch nor `digits`. */
    sw_buffer group;
    sw_text_compressor compressor;
} encoder_lane;

typedef struct {
    sw_encoder encoder;
    sw_heap *heap;
    const sw_schema *schema;
    char separator;
    sw_text_compression compression;
    size_t tile_rows;
    sw_printer *printers;
    sw_str *keys;     /* For JSON: what comes before each column's value. */
    size_t row_bytes; /* Of a row, at most, without its cells. */
    encoder_lane **lanes;
} text_encoder;

/* Puts the text in quotes, and doubles its own. Both sides need slack. */
static char *write_quoted(char *to, sw_str text)
{
    *to++ = '"';
    for (const char *at = text.data; sw_copy_until(&to, &at, text.data + text.size, '"'); at++)
        to = mempcpy(to, "\"\"", 2);
    *to = '"';
    return to + 1;
}

sw_status sw_csv_append_field(sw_str text, sw_buffer *out)
{
    static const char special[] = "\"\n\r\t,;|";
    bool needs_quotes = !text.size;
    for (size_t i = 0; i < text.size && !needs_quotes; i++)
        needs_quotes = memchr(special, text.data[i], sizeof special - 1);
    SW_TRY(sw_buffer_append(out, "\"", needs_quotes));
    for (const char *quote; (quote = memchr(text.data, '"', text.size));) {
        const size_t size = (size_t)(quote + 1 - text.data);
        SW_TRY(sw_buffer_append(out, text.data, size));
        SW_TRY(sw_buffer_append(out, quote, 1));
        text = (sw_str){quote + 1, text.size - size};
    }
    SW_TRY(sw_buffer_append(out, text.data, text.size));
    return sw_buffer_append(out, "\"", needs_quotes);
}

/* What a string needs. The first two are also values of is_quoted. */
enum { NEEDS_NOTHING, NEEDS_QUOTES, NEEDS_ESCAPES };

typedef struct {
    const sw_str *texts;
    size_t rows;
    bool is_json;
    sw_str *cells; /* Gets the texts. */
    uint8_t *needs;
    uint8_t all_needs; /* Their union. */
} string_check;

SW_INLINE uint8_t csv_needs(sw_matcher match, sw_str text)
{
    uint64_t special = !text.size, quotes = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        const char *here = text.data + at;
        const uint64_t within = sw_first_bits(text.size - at);
        const uint64_t lines = match(here, SW_EQUAL, '\n') | match(here, SW_EQUAL, '\r');
        const uint64_t separators = match(here, SW_EQUAL, ',') | match(here, SW_EQUAL, ';') |
                                    match(here, SW_EQUAL, '|') | match(here, SW_EQUAL, '\t');
        special |= (lines | separators) & within;
        quotes |= match(here, SW_EQUAL, '"') & within;
    }
    return quotes ? NEEDS_ESCAPES : special != 0;
}

SW_INLINE uint8_t json_needs(sw_matcher match, sw_str text)
{
    uint64_t special = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        const char *here = text.data + at;
        special |=
            (match(here, SW_EQUAL, '"') | match(here, SW_EQUAL, '\\') | match(here, SW_AT_MOST, ' ' - 1)) &
            sw_first_bits(text.size - at);
    }
    return special ? NEEDS_ESCAPES : NEEDS_QUOTES;
}

SW_INLINE void check_strings_with(sw_matcher match, string_check *task)
{
    const string_check check = *task;
    uint8_t all = 0;
    for (size_t row = 0; row < check.rows; row++) {
        const sw_str text = check.cells[row] = check.texts[row];
        all |= check.needs[row] = check.is_json ? json_needs(match, text) : csv_needs(match, text);
    }
    task->all_needs = all;
}

SW_FOR_EACH_CPU(check_strings, check_strings_with, string_check)

/* The general way, for any value: its quotes become part of the cell. */
static sw_status print_cell(const text_encoder *self, encoder_lane *lane, int column, const sw_vector *values,
                            size_t row, sw_str *cell)
{
    const sw_printer *printer = &self->printers[column];
    const sw_value value =
        values->storage == SW_STRS ? (sw_value){.s = values->strs[row]} : sw_vector_get(values, row);
    sw_str text = value.s;
    bool adds_quotes = self->separator;
    if (!self->separator || printer->type.kind != SW_STR) {
        lane->value.size = 0;
        SW_TRY((self->separator ? sw_print_value : sw_print_json)(printer, value, &lane->value));
        text = lane->value.size ? (sw_str){lane->value.data, lane->value.size} : SW_EMPTY_STR;
        adds_quotes = adds_quotes && csv_needs(sw_match, text);
    }
    char *copy = sw_arena_take(&lane->escaped, adds_quotes ? 2 * text.size + 2 : text.size);
    SW_NEED(sw_heap_ctx(self->heap), copy);
    *cell = (sw_str){copy,
                     (size_t)((adds_quotes ? write_quoted(copy, text) : sw_copy_padded(copy, text)) - copy)};
    return SW_OK;
}

/* Prints the easy values, and says in `needs` what each cell still needs. Returns the union of that. */
static uint8_t start_cells(const text_encoder *self, int column, const sw_vector *values, size_t rows,
                           char *digits, sw_str *cells, uint8_t *needs)
{
    const sw_kind kind = self->printers[column].type.kind;
    const bool is_json = !self->separator;
    if (kind == SW_STR) {
        string_check check = {values->strs, rows, is_json, cells, needs, 0};
        check_strings(&check);
        return check.all_needs;
    }
    uint8_t all = is_json && kind >= SW_DATE ? NEEDS_QUOTES : NEEDS_NOTHING;
    if (values->storage == SW_STRS || (kind == SW_NULL && is_json))
        all = NEEDS_ESCAPES;
    else
        sw_print_scalars(&self->printers[column], values, rows, digits, cells);
    memset(needs, all, rows);
    if (is_json && kind == SW_FLOAT)
        for (size_t row = 0; row < rows; row++)
            all |= needs[row] = isinf(values->floats[row]) ? NEEDS_ESCAPES : NEEDS_NOTHING;
    return all;
}

static sw_status make_cells(const text_encoder *self, encoder_lane *lane, int column, const sw_vector *values,
                            size_t rows)
{
    static const char json_null[sizeof "null" + SW_SLACK] = "null";
    const size_t first = (size_t)column * rows;
    sw_str *cells = lane->cells + first;
    uint8_t *needs = lane->is_quoted + first;
    const uint8_t all =
        start_cells(self, column, values, rows, lane->digits + first * SW_PRINT_BYTES, cells, needs);
    lane->has_quotes |= all & NEEDS_QUOTES;
    if (values->valid) {
        const sw_str null = {json_null, self->separator ? 0 : strlen(json_null)};
        for (size_t row = 0; row < rows; row++) {
            cells[row] = values->valid[row] ? cells[row] : null;
            needs[row] *= values->valid[row];
        }
    }
    for (size_t row = 0; all & NEEDS_ESCAPES && row < rows; row++) {
        if (needs[row] != NEEDS_ESCAPES)
            continue;
        needs[row] = NEEDS_NOTHING;
        SW_TRY(print_cell(self, lane, column, values, row, &cells[row]));
    }
    return SW_OK;
}

/* The two flags are constants at each call. */
SW_INLINE char *join_cells_as(bool is_json, bool has_quotes, const text_encoder *self,
                              const encoder_lane *lane, size_t rows, char *to)
{
    const size_t columns = (size_t)self->schema->count;
    const sw_str *cells = lane->cells, *keys = self->keys;
    const uint8_t *is_quoted = lane->is_quoted;
    const char separator = self->separator;
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0, cell = row; column < columns; column++, cell += rows) {
            const size_t quote = has_quotes ? is_quoted[cell] : 0;
            if (is_json)
                to = sw_copy_padded(to, keys[column]);
            if (has_quotes)
                *to = '"';
            to = sw_copy_padded(to + quote, cells[cell]);
            if (has_quotes)
                *to = '"';
            to += quote;
            if (!is_json)
                *to++ = separator;
        }
        if (is_json)
            to = columns ? mempcpy(to, "}\n", 2) : mempcpy(to, "{}\n", 3);
        else if (columns)
            to[-1] = '\n';
    }
    return to;
}

SW_VECTORIZED static char *join_cells(const text_encoder *self, const encoder_lane *lane, size_t rows,
                                      char *to)
{
    if (!self->separator)
        return join_cells_as(true, true, self, lane, rows, to);
    if (lane->has_quotes)
        return join_cells_as(false, true, self, lane, rows, to);
    return join_cells_as(false, false, self, lane, rows, to);
}

static sw_status print_tile(const text_encoder *self, encoder_lane *lane, const sw_batch *batch, size_t first,
                            size_t rows, sw_buffer *out)
{
    lane->has_quotes = false;
    for (int column = 0; column < self->schema->count; column++) {
        const sw_vector values = sw_vector_from(&batch->columns[column], first);
        SW_TRY(make_cells(self, lane, column, &values, rows));
    }
    const sw_vector cells = {.storage = SW_STRS, .strs = lane->cells};
    const size_t text_bytes = sw_vector_text_bytes(&cells, rows * (size_t)self->schema->count);
    SW_TRY(sw_buffer_reserve(out, rows * self->row_bytes + text_bytes));
    out->size = (size_t)(join_cells(self, lane, rows, out->data + out->size) - out->data);
    sw_arena_clear(&lane->escaped);
    return SW_OK;
}

static encoder_lane *lane_of(text_encoder *self, int number)
{
    if (self->lanes[number])
        return self->lanes[number];
    const size_t cells = self->tile_rows * (size_t)self->schema->count;
    encoder_lane *lane =
        sw_alloc(self->heap, sizeof *lane + cells * (sizeof(sw_str) + SW_PRINT_BYTES + 1) + 1);
    if (!lane)
        return NULL;
    *lane = (encoder_lane){.cells = (sw_str *)(lane + 1),
                           .value.heap = self->heap,
                           .escaped.heap = self->heap,
                           .group.heap = self->heap,
                           .compressor = {self->heap, self->compression, NULL}};
    lane->digits = (char *)(lane->cells + cells);
    lane->is_quoted = (uint8_t *)lane->digits + cells * SW_PRINT_BYTES;
    return self->lanes[number] = lane;
}

static sw_status print_rows(text_encoder *self, encoder_lane *lane, const sw_batch *batch, size_t first,
                            size_t end, sw_buffer *out)
{
    for (; first < end; first += self->tile_rows)
        SW_TRY(print_tile(self, lane, batch, first, SW_MIN(self->tile_rows, end - first), out));
    return SW_OK;
}

static sw_status encode_plain(sw_encoder *encoder, int number, const sw_batch *rows, sw_buffer *out,
                              sw_buffer *index)
{
    (void)index;
    text_encoder *self = (text_encoder *)encoder;
    encoder_lane *lane = lane_of(self, number);
    SW_NEED(sw_heap_ctx(self->heap), lane);
    return print_rows(self, lane, rows, 0, rows->rows, out);
}

static sw_status add_to_group(sw_encoder *encoder, int number, const sw_batch *rows, size_t *first,
                              bool *full)
{
    text_encoder *self = (text_encoder *)encoder;
    encoder_lane *lane = lane_of(self, number);
    SW_NEED(sw_heap_ctx(self->heap), lane);
    while (*first < rows->rows && lane->group.size < GROUP_BYTES) {
        size_t used = 0;
        const size_t end = *first + sw_rows_within(rows, *first, GROUP_BYTES / 8, &used);
        SW_TRY(print_rows(self, lane, rows, *first, end, &lane->group));
        *first = end;
    }
    *full = lane->group.size >= GROUP_BYTES;
    return SW_OK;
}

static sw_status flush_group(sw_encoder *encoder, int number, sw_buffer *out, sw_buffer *index)
{
    (void)index;
    encoder_lane *lane = ((text_encoder *)encoder)->lanes[number];
    if (!lane || !lane->group.size)
        return SW_OK;
    const sw_str text = {lane->group.data, lane->group.size};
    lane->group.size = 0;
    return sw_text_compress(&lane->compressor, text, out);
}

static sw_status encode_compressed(sw_encoder *encoder, int number, const sw_batch *rows, sw_buffer *out,
                                   sw_buffer *index)
{
    for (size_t first = 0; first < rows->rows;) {
        bool full = false;
        SW_TRY(add_to_group(encoder, number, rows, &first, &full));
        SW_TRY(flush_group(encoder, number, out, index));
    }
    return SW_OK;
}

static sw_status write_plain_header(sw_encoder *encoder, sw_buffer *out)
{
    const text_encoder *self = (text_encoder *)encoder;
    for (int column = 0; self->separator && column < self->schema->count; column++) {
        SW_TRY(sw_csv_append_field(sw_str_of(self->schema->fields[column].name), out));
        SW_TRY(sw_buffer_append(out, column + 1 < self->schema->count ? &self->separator : "\n", 1));
    }
    return SW_OK;
}

/* Written also when it is empty, since a compressed file of no bytes is a damaged one. */
static sw_status write_compressed_header(sw_encoder *encoder, sw_buffer *out)
{
    const text_encoder *self = (text_encoder *)encoder;
    sw_text_compressor compressor = {sw_heap_new(self->heap), self->compression, NULL};
    SW_NEED(sw_heap_ctx(self->heap), compressor.heap);
    sw_buffer text = {.heap = compressor.heap};
    SW_TRY(sw_buffer_reserve(&text, 1));
    SW_TRY(write_plain_header(encoder, &text));
    SW_TRY(sw_text_compress(&compressor, (sw_str){text.data, text.size}, out));
    sw_heap_free(compressor.heap);
    return SW_OK;
}

static sw_status make_keys(text_encoder *self)
{
    sw_buffer key = {.heap = self->heap};
    for (int column = 0; column < self->schema->count; column++) {
        key.size = 0;
        SW_TRY(sw_buffer_append(&key, column ? "," : "{", 1));
        SW_TRY(sw_print_json_string(sw_str_of(self->schema->fields[column].name), &key));
        SW_TRY(sw_buffer_append(&key, ":", 1));
        self->keys[column] = (sw_str){sw_copy_text(self->heap, key.data, key.size), key.size};
        SW_NEED(sw_heap_ctx(self->heap), self->keys[column].data);
        self->row_bytes += key.size;
    }
    sw_buffer_release(&key);
    return SW_OK;
}

sw_encoder *sw_text_encoder_new(sw_heap *heap, const sw_write_options *options, char separator)
{
    static const sw_encoder_class plain = {.header = write_plain_header, .encode = encode_plain};
    static const sw_encoder_class compressed = {.header = write_compressed_header,
                                                .encode = encode_compressed,
                                                .add = add_to_group,
                                                .flush = flush_group};
    const size_t columns = (size_t)options->schema->count;
    text_encoder *self = SW_NEW(heap, text_encoder, 1);
    if (!self)
        return NULL;
    *self = (text_encoder){
        .encoder.ops = &plain,
        .heap = heap,
        .schema = options->schema,
        .separator = separator,
        .compression = options->compression,
        .tile_rows = SW_MAX(TILE_CELLS / (columns + 1) / 16 * 16,
                            SW_CLAMP(WIDE_TILE_CELLS / (columns + 1), 1, WIDE_TILE_ROWS)),
        .printers = SW_NEW(heap, sw_printer, columns),
        .keys = SW_NEW(heap, sw_str, columns),
        .row_bytes = 3 * columns + 3,
        .lanes = SW_NEW(heap, encoder_lane *, sw_heap_ctx(heap)->lanes),
    };
    if (!self->printers || !self->keys || !self->lanes || (!separator && make_keys(self) != SW_OK))
        return NULL;
    for (size_t column = 0; column < columns; column++)
        if (sw_printer_init(&self->printers[column], heap, options->schema->fields[column].type) != SW_OK)
            return NULL;
    self->encoder.lane_memory = self->tile_rows * columns * (sizeof(sw_str) + SW_PRINT_BYTES + 1);
    if (options->compression != SW_UNCOMPRESSED) {
        self->encoder.ops = &compressed;
        self->encoder.group_rows = SW_MORSEL_ROWS;
        self->encoder.lane_memory += SW_COMPRESSOR_BYTES + 2 * GROUP_BYTES;
    }
    return &self->encoder;
}
