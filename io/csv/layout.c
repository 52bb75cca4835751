/* Reads the start of a CSV file: what is skipped, and the names of its columns. */
#include "core/text.h"
#include "io/csv/parser.h"
#include "io/csv/sniff.h"

/* So much of a file is enough to judge it by, even if that is only a few rows. */
static const size_t SURE_BYTES = 128 * SW_KIB;

typedef struct {
    sw_text_columns *columns;
    const sw_scan_options *options;
    const sw_text_head *head;
    sw_ctx *ctx;
    sw_heap *scratch;
    sw_str text; /* The head, ending in a line end if it is the whole file. */
    size_t skipped;
    sw_csv_shape shape;
} file_start;

static int64_t line_at(const file_start *self, size_t offset)
{
    const sw_text_block block = {.text = self->text, .first_line = 1};
    return sw_line_at(&block, self->shape.dialect.newline, offset, &(sw_line_counter){0});
}

static void skip_lines(file_start *self, int64_t count, char newline)
{
    for (; count > 0 && self->skipped < self->text.size; count--) {
        const char *end = memchr(self->text.data + self->skipped, newline, self->text.size - self->skipped);
        self->skipped = end ? (size_t)(end + 1 - self->text.data) : self->text.size;
    }
}

/* Excel takes the separator from a first line such as sep=; */
static char take_separator_line(file_start *self, char newline)
{
    const char *line = self->text.data + self->skipped;
    if (self->text.size - self->skipped < strlen("sep=;\n") || memcmp(line, "sep=", 4) != 0 ||
        (line[5] != '\r' && line[5] != '\n') || !line[4] || !strchr(",;\t|:^~", line[4]))
        return 0;
    if (!self->options->skip_rows)
        skip_lines(self, 1, newline);
    return line[4];
}

static sw_status sniff(file_start *self, char usual)
{
    const sw_str head = self->head->text;
    const char newline = sw_csv_find_newline(head);
    char *copy = sw_alloc(self->scratch, head.size + 1);
    SW_NEED(self->ctx, copy);
    *(char *)mempcpy(copy, head.data, head.size) = newline;
    self->text = (sw_str){copy, head.size + self->head->is_whole};
    self->skipped = sw_bom_size(head);
    const char declared = take_separator_line(self, newline);
    skip_lines(self, self->options->skip_rows, newline);
    const sw_str rest = {copy + self->skipped, self->text.size - self->skipped};
    SW_TRY(sw_csv_sniff(self->scratch, self->options, rest, newline,
                        self->options->separator ? self->options->separator : declared, usual, &self->shape));
    if (!self->shape.is_found && self->head->is_whole &&
        sw_skim_rows(rest, self->shape.dialect).ends_in_quotes)
        return sw_fail(self->ctx, SW_DATA, "%s:%lld: a quote in the header is never closed", self->head->path,
                       (long long)line_at(self, self->skipped));
    return SW_OK;
}

static sw_status check_header(const file_start *self, sw_str line)
{
    const char *path = self->head->path;
    const long long number = line_at(self, (size_t)(line.data - self->text.data));
    const bool is_header = !self->options->no_header;
    if (is_header && (!sw_is_utf8(line) || memchr(line.data, '\0', line.size)))
        return sw_fail(self->ctx, SW_DATA,
                       "%s:%lld: the header is not UTF-8 text: %s; if this is CSV, " SW_ENCODING_HINT, path,
                       number, sw_excerpt(line).text);
    if (self->shape.header.fields > SW_COLUMNS_MAX)
        return sw_fail(self->ctx, SW_DATA, "%s:%lld: there are %d columns, and the limit is %d", path, number,
                       self->shape.header.fields, SW_COLUMNS_MAX);
    if (self->shape.header.is_misquoted)
        return sw_fail(self->ctx, SW_DATA,
                       "%s:%lld: a field goes on after its closing quote: %s; double the quotes inside it, "
                       "or give separator= or skip_rows=",
                       path, number, sw_excerpt(line).text);
    if (is_header && self->shape.has_title && !self->options->has_skip_rows)
        return sw_fail(self->ctx, SW_DATA,
                       "%s:%lld: \"%s\" looks like a title; give skip_rows= with the number of lines above "
                       "the header, or 0 if this is it",
                       path, number, sw_excerpt(line).text);
    return SW_OK;
}

/* Without a header, schema= names the columns in order, unless it uses the names that they get anyway. */
static bool takes_given_names(const file_start *self, int count)
{
    const sw_schema *given = self->options->given;
    if (!self->options->no_header || !given || given->count != count)
        return false;
    for (int field = 0; field < count; field++)
        if (strncmp(given->fields[field].name, "column_", strlen("column_")) != 0)
            return true;
    return false;
}

/* A field without a name is column_3, and the second `a` is a_2. */
static sw_status name_fields(const file_start *self, const sw_str *fields, int count, sw_schema *names)
{
    sw_schema *written = sw_schema_new(self->scratch);
    int *repeats = SW_NEW(self->scratch, int, count);
    SW_NEED(self->ctx, written && repeats);
    const bool is_given = takes_given_names(self, count);
    for (int field = 0; field < count; field++) {
        const bool is_named = !self->options->no_header && sw_trim(fields[field]).size;
        const char *name = is_given   ? self->options->given->fields[field].name
                           : is_named ? sw_copy_text(self->scratch, fields[field].data, fields[field].size)
                                      : sw_format(self->scratch, "column_%d", field + 1);
        SW_TRY(sw_schema_add(written, name, SW_TYPE(SW_NULL)));
    }
    for (int field = 0; field < count; field++) {
        const char *base = written->fields[field].name, *name = base;
        const int first = sw_schema_find(written, base);
        while (first != field && (sw_schema_find(written, name) >= 0 || sw_schema_find(names, name) >= 0))
            SW_NEED(self->ctx, name = sw_format(self->scratch, "%s_%d", base, ++repeats[first] + 1));
        SW_TRY(sw_schema_add(names, name, SW_TYPE(SW_NULL)));
    }
    return SW_OK;
}

/* A name that earlier files spell in another case is their column, unless this file has that too. */
static sw_status match_columns(const file_start *self, const sw_schema *names, int *columns)
{
    sw_text_columns *known = self->columns;
    const int known_count = known->names->count;
    bool *is_taken = SW_NEW(self->scratch, bool, known_count);
    SW_NEED(self->ctx, is_taken);
    for (int field = 0; field < names->count; field++)
        if ((columns[field] = sw_schema_find(known->names, names->fields[field].name)) >= 0)
            is_taken[columns[field]] = true;
    for (int field = 0; field < names->count; field++) {
        const int alike =
            columns[field] < 0 ? sw_schema_find_alike(known->names, names->fields[field].name) : -1;
        if (alike >= 0 && !is_taken[alike]) {
            columns[field] = alike;
            is_taken[alike] = true;
        }
    }
    for (int field = 0; field < names->count; field++)
        if (columns[field] < 0)
            SW_NEED(self->ctx, (columns[field] = sw_text_columns_add(known, names->fields[field].name, -1,
                                                                     self->head->path)) >= 0);
    if (known->names->count > known_count)
        sw_text_columns_match_given(known);
    return SW_OK;
}

/* Whether two layouts could share their header and columns. */
static bool has_same_header(const sw_text_layout *previous, const sw_text_layout *layout)
{
    return previous && previous->field_count == layout->field_count &&
           previous->dialect.separator == layout->dialect.separator &&
           previous->dialect.is_padded == layout->dialect.is_padded &&
           sw_str_equal(previous->header, layout->header);
}

static sw_status read_names(const file_start *self, sw_str row, sw_text_layout *layout)
{
    if (has_same_header(self->head->previous, layout)) {
        layout->columns = self->head->previous->columns;
        return SW_OK;
    }
    sw_str *fields = NULL;
    sw_schema *names = sw_schema_new(self->scratch);
    int *columns = SW_NEW(self->columns->heap, int, layout->field_count);
    SW_NEED(self->ctx, names && columns);
    layout->columns = columns;
    SW_TRY(sw_csv_split_row(self->scratch, row, layout->dialect, &fields));
    SW_TRY(name_fields(self, fields, layout->field_count, names));
    return match_columns(self, names, columns);
}

static sw_status make_layout(const file_start *self, sw_text_layout *layout)
{
    const sw_csv_shape *shape = &self->shape;
    const sw_csv_record *header = &shape->header;
    const sw_str row = {self->text.data + self->skipped + header->start, header->end - header->start};
    const sw_str line = {row.data, row.size - 1 - (row.size > 1 && row.data[row.size - 2] == '\r')};
    SW_TRY(check_header(self, line));
    const bool has_header = !self->options->no_header;
    const size_t size = SW_MIN(self->skipped + (has_header ? header->end : 0), self->head->text.size);
    const sw_text_layout *previous = self->head->previous;
    *layout = (sw_text_layout){
        .dialect = shape->dialect, .preamble = {self->text.data, size}, .first_line = line_at(self, size)};
    if (previous && sw_str_equal(previous->preamble, layout->preamble))
        layout->preamble = previous->preamble;
    else
        SW_NEED(self->ctx, layout->preamble.data = sw_copy_text(self->columns->heap, self->text.data, size));
    layout->header = has_header ? (sw_str){layout->preamble.data + self->skipped + header->start, line.size}
                                : SW_EMPTY_STR;
    /* Fields after the last name are no columns, unless the first rows have something there. */
    layout->field_count =
        has_header ? SW_MIN(header->fields, SW_MAX(header->width, shape->widest_row)) : header->fields;
    layout->has_spare_fields = SW_MAX(header->fields, shape->first_row.fields) > layout->field_count;
    self->columns->rules.commas_separate |= shape->dialect.separator == ',';
    return read_names(self, row, layout);
}

/* Where a header has several names, the same bytes mean the same layout. */
static bool starts_as_before(const sw_text_head *head)
{
    const sw_text_layout *previous = head->previous;
    if (!previous || previous->field_count < 2 || !previous->header.size || previous->has_spare_fields)
        return false;
    const sw_str preamble = previous->preamble;
    return preamble.data[preamble.size - 1] == '\n' && head->text.size >= preamble.size &&
           memcmp(head->text.data, preamble.data, preamble.size) == 0;
}

sw_status sw_csv_find_layout(sw_text_columns *columns, const sw_text_head *head, char usual,
                             const sw_text_layout **layout)
{
    *layout = starts_as_before(head) ? head->previous : NULL;
    if (*layout)
        return SW_OK;
    if (!columns->rules.options->format && head->text.size >= 2 && memcmp(head->text.data, "{\"", 2) == 0)
        return sw_fail(
            sw_heap_ctx(columns->heap), SW_DATA,
            "%s:1: this looks like JSON Lines; read it with scan_jsonl, or with scan_csv if it is CSV",
            head->path);
    file_start self = {.columns = columns,
                       .options = columns->rules.options,
                       .head = head,
                       .ctx = sw_heap_ctx(columns->heap),
                       .scratch = sw_heap_new(columns->heap)};
    SW_TRY(sniff(&self, usual));
    const bool is_sure =
        self.shape.is_sure || !head->can_grow ||
        (head->text.size >= SURE_BYTES && self.shape.first_row.start > self.shape.header.start);
    if (self.shape.is_found && is_sure) {
        sw_text_layout *made = SW_NEW(columns->heap, sw_text_layout, 1);
        SW_NEED(self.ctx, *layout = made);
        SW_TRY(make_layout(&self, made));
    }
    sw_heap_free(self.scratch);
    return SW_OK;
}
