/* Each separator is tried on the first rows. For each, the header is the first row that is no title; the
 * separator that gives the rows after it the header's number of fields most often wins. */
#include "io/csv/sniff.h"

#include "core/text.h"
#include "io/csv/index.h"
#include "io/text/spelling.h"

enum {
    RECORDS_MAX = 100,
    RECORDS_ENOUGH = 40,
    TITLE_RECORDS_MAX = 30,
    FIELDS_MAX = SW_COLUMNS_MAX + 64,
    JUDGED_FIELDS_MAX = 64, /* Of a row, that are tried as numbers and dates. */
    NAME_BYTES = 256,
};

typedef struct {
    const sw_scan_options *options;
    sw_schema *plan_names; /* Folded. */
    sw_csv_index index;
    sw_csv_record records[RECORDS_MAX];
    int count;
} sniffer;

static sw_status start_index(sw_heap *heap, sw_str text, sw_csv_index *index)
{
    *index = (sw_csv_index){.text = text, .most_rows = 1, .most_fields = FIELDS_MAX};
    index->field_ends = sw_alloc(heap, (FIELDS_MAX + SW_CSV_INDEX_SPARE) * sizeof(uint32_t));
    index->row_starts = sw_alloc(heap, (1 + SW_CSV_INDEX_SPARE) * sizeof(uint32_t));
    SW_NEED(sw_heap_ctx(heap), index->field_ends && index->row_starts);
    return SW_OK;
}

static sw_str field_of(const sw_csv_index *index, size_t field)
{
    return sw_csv_bare_field(sw_csv_raw_field(index, field), field + 1 == index->row_starts[1],
                             index->dialect);
}

sw_status sw_csv_split_row(sw_heap *heap, sw_str text, sw_dialect dialect, sw_str **fields)
{
    sw_csv_index index;
    sw_arena arena = {.heap = heap};
    SW_TRY(start_index(heap, text, &index));
    index.dialect = dialect;
    sw_csv_index_rows(&index);
    SW_NEED(sw_heap_ctx(heap), *fields = SW_NEW(heap, sw_str, index.row_starts[1]));
    for (size_t field = 0; field < index.row_starts[1]; field++) {
        (*fields)[field] = field_of(&index, field);
        SW_TRY(sw_csv_unquote(&(*fields)[field], &arena));
    }
    return SW_OK;
}

char sw_csv_find_newline(sw_str text)
{
    bool is_quoted = false;
    for (size_t at = 0; at < text.size; at++) {
        is_quoted ^= text.data[at] == '"';
        if (is_quoted || (text.data[at] != '\r' && text.data[at] != '\n'))
            continue;
        while (at < text.size && text.data[at] == '\r')
            at++;
        return at < text.size && text.data[at] != '\n' ? '\r' : '\n';
    }
    /* A stray quote hides every line end. */
    return !memchr(text.data, '\n', text.size) && memchr(text.data, '\r', text.size) ? '\r' : '\n';
}

static bool is_value(sw_str text)
{
    sw_plain_number number;
    sw_spelled_date date;
    return text.data[text.size - 1] <= '9' &&
           (sw_spell_out_number(text, '.', &number) || sw_spell_out_number(text, ',', &number) ||
            sw_spell_out_date(text, &date));
}

/* As sw_names_alike sees it. Empty if it is too long for a name that anyone types. */
static const char *fold_name(sw_str text, char name[NAME_BYTES])
{
    text = sw_trim(text);
    const size_t size = text.size < NAME_BYTES ? text.size : 0;
    for (size_t i = 0; i < size; i++)
        name[i] = (char)(text.data[i] >= 'A' && text.data[i] <= 'Z' ? text.data[i] | 0x20 : text.data[i]);
    name[size] = '\0';
    return name;
}

static sw_status add_plan_name(sw_schema *names, const char *name)
{
    char folded[NAME_BYTES];
    if (!*fold_name(sw_str_of(name), folded))
        return SW_OK;
    return sw_schema_add(names, sw_copy_text(names->heap, folded, strlen(folded)), SW_TYPE(SW_NULL));
}

static sw_status collect_plan_names(sw_heap *heap, sniffer *self)
{
    const sw_scan_options *options = self->options;
    SW_NEED(sw_heap_ctx(heap), self->plan_names = sw_schema_new(heap));
    for (int i = 0; i < options->name_count; i++)
        SW_TRY(add_plan_name(self->plan_names, options->names_in_plan[i]));
    for (int i = 0; options->given && i < options->given->count; i++)
        SW_TRY(add_plan_name(self->plan_names, options->given->fields[i].name));
    return SW_OK;
}

/* Of the row that was just indexed. */
static sw_csv_record describe_record(const sniffer *self)
{
    const sw_csv_index *index = &self->index;
    const int count = (int)index->row_starts[1];
    sw_csv_record record = {.start = index->start,
                            .end = index->field_ends[count] + 1,
                            .fields = (int)SW_MIN((size_t)count + index->dropped_fields, INT32_MAX)};
    for (int field = 0; field < count; field++) {
        const sw_str raw = sw_csv_raw_field(index, (size_t)field), bare = field_of(index, (size_t)field);
        sw_str text = sw_trim(bare);
        record.padded += field && bare.size && raw.data[0] == ' ';
        record.unpadded += field && bare.size && raw.data[0] != ' ' && raw.data[0] != '"';
        record.is_misquoted |= sw_csv_is_misquoted(bare);
        if (text.size >= 2 && text.data[0] == '"')
            text = sw_trim((sw_str){text.data + 1, text.size - 2});
        if (!text.size)
            continue;
        record.filled++;
        record.width = field + 1;
        record.starts_full |= !field;
        if (field >= JUDGED_FIELDS_MAX || self->count > TITLE_RECORDS_MAX)
            continue;
        record.values += is_value(text);
    }
    return record;
}

static int count_plan_names(sniffer *self, const sw_csv_record *record)
{
    sw_csv_index *index = &self->index;
    int count = 0;
    index->start = record->start;
    sw_csv_index_rows(index);
    for (size_t field = 0; field < index->row_starts[1]; field++) {
        sw_str text = sw_trim(field_of(index, field));
        if (text.size >= 2 && text.data[0] == '"')
            text = (sw_str){text.data + 1, text.size - 2};
        char name[NAME_BYTES];
        count += sw_schema_find(self->plan_names, fold_name(text, name)) >= 0;
    }
    return count;
}

static void read_records(sniffer *self, sw_dialect dialect)
{
    sw_csv_index *index = &self->index;
    index->dialect = dialect;
    index->start = 0;
    for (self->count = 0; self->count < RECORDS_MAX; self->count++) {
        sw_csv_index_rows(index);
        if (!index->rows)
            break;
        const sw_csv_record *record = &self->records[self->count];
        self->records[self->count] = describe_record(self);
        index->start = record->end;
        /* Any number of empty rows may come first. */
        self->count -= !self->count && !record->filled;
    }
}

/* The commonest number of fields; of equals, the one that comes last. */
static int usual_fields(const sniffer *self)
{
    int best = 0, best_count = 0;
    for (int i = 0; i < self->count; i++) {
        int count = 0;
        for (int j = 0; j < self->count; j++)
            count += self->records[j].filled && self->records[j].fields == self->records[i].fields;
        if (self->records[i].filled && count >= best_count) {
            best = self->records[i].fields;
            best_count = count;
        }
    }
    return best;
}

static bool may_be_title(const sw_csv_record *record, const sw_csv_record *header)
{
    return record->fields != header->fields || record->width < header->width;
}

/* Whether all that stands above a row may be its title. */
static bool has_only_titles_above(const sniffer *self, int row)
{
    for (int i = 0; i < row; i++)
        if (self->records[i].filled && !may_be_title(&self->records[i], &self->records[row]))
            return false;
    return true;
}

/* A header may lack the separator that ends each row, or have one that they lack. */
static bool may_be_header(const sw_csv_record *record, int usual)
{
    return record->filled && (record->fields == usual ||
                              (record->width > 1 && record->width >= usual - 1 && record->width <= usual));
}

static int find_header(sniffer *self)
{
    if (self->options->no_header || self->options->has_skip_rows)
        return 0;
    const int usual = usual_fields(self), first_names = self->records[0].plan_names;
    for (int row = 1, above = 1;
         row<SW_MIN(self->count, TITLE_RECORDS_MAX); above += self->records[row++].filled> 0) {
        sw_csv_record *record = &self->records[row];
        const bool is_after_gap = !self->records[row - 1].filled,
                   is_after_titles = has_only_titles_above(self, row);
        /* A title of the header's own shape is known only by the plan's names. */
        const bool is_after_unnamed = above == 1 && !first_names && !record->values;
        if (!may_be_header(record, usual) || !(is_after_titles || is_after_unnamed))
            continue;
        record->plan_names = count_plan_names(self, record);
        if (record->plan_names > first_names)
            return row;
        /* Some names may be years, but then the title must plainly not be the header. */
        const bool has_names =
            !record->values || (record->values < record->filled && self->records[0].filled == 1);
        if (is_after_titles && is_after_gap && has_names && record->fields > 1 &&
            record->plan_names == first_names)
            return row;
    }
    return 0;
}

typedef struct {
    sw_csv_shape shape;
    int rows, matching; /* After the header: those that hold something, and those that fit it. */
    bool is_padded;
    bool has_table_below; /* The rows after the first have one number of fields, which is not its. */
} trial;

static trial try_dialect(sniffer *self, sw_dialect dialect)
{
    read_records(self, dialect);
    trial result = {
        .shape = {.dialect = dialect, .is_found = self->count > 0, .is_sure = self->count >= RECORDS_ENOUGH}};
    if (!self->count)
        return result;
    self->records[0].plan_names = count_plan_names(self, &self->records[0]);
    const int header_row = find_header(self);
    const sw_csv_record *header = &self->records[header_row], *first = NULL;
    result.is_padded = header->padded && !header->unpadded;
    result.has_table_below = true;
    for (const sw_csv_record *record = header + 1; record < self->records + self->count; record++) {
        if (!record->filled)
            continue;
        first = first ? first : record;
        result.rows++;
        result.shape.widest_row = SW_MAX(result.shape.widest_row, record->width);
        const bool fits = record->fields >= header->width && record->width <= header->width;
        result.matching += (record->fields == header->fields || fits) && !record->is_misquoted;
        result.is_padded &= !record->unpadded;
        result.has_table_below &= record->fields == first->fields && record->fields > header->fields;
    }
    result.shape.header = *header;
    result.shape.first_row = first ? *first : *header;
    result.has_table_below &= result.rows > 1 && first && first->filled > 1 && !first->values;
    const bool is_padded_title =
        first && header->filled == 1 && header->starts_full && first->width > 1 && !first->values;
    result.shape.has_title = !header_row && !header->plan_names && is_padded_title && header->fields > 1;
    return result;
}

static bool is_better(const trial *a, const trial *b)
{
    const sw_csv_record *x = &a->shape.header, *y = &b->shape.header;
    if (a->shape.is_found != b->shape.is_found)
        return a->shape.is_found;
    const bool a_splits = x->fields > 1 && !x->is_misquoted, b_splits = y->fields > 1 && !y->is_misquoted;
    if (a_splits != b_splits) {
        /* A lone column may have a separator in its name, which its rows then lack. */
        const trial *splitting = a_splits ? a : b, *whole = a_splits ? b : a;
        const bool is_one_column = splitting->rows && !splitting->matching &&
                                   whole->matching == whole->rows && !splitting->shape.header.plan_names &&
                                   splitting->shape.dialect.separator != ',';
        return a_splits != (is_one_column && splitting->shape.first_row.fields == 1);
    }
    if (!a_splits)
        return false;
    if ((x->plan_names > 0) != (y->plan_names > 0))
        return x->plan_names > 0;
    const int64_t a_share = (int64_t)(a->matching + 1) * (b->rows + 1),
                  b_share = (int64_t)(b->matching + 1) * (a->rows + 1);
    if (a_share != b_share)
        return a_share > b_share;
    /* Commas are common within names and numbers, and the other separators are not. */
    return x->fields != y->fields ? x->fields > y->fields : b->shape.dialect.separator == ',';
}

static trial try_separator(sniffer *self, char separator, char newline)
{
    const trial plain = try_dialect(self, (sw_dialect){separator, newline, false});
    if (!plain.shape.header.padded)
        return plain;
    const trial padded = try_dialect(self, (sw_dialect){separator, newline, true});
    return padded.is_padded ? padded : plain;
}

/* A lone column of numbers with decimal commas looks like two columns under one name. */
static bool has_only_numbers(sniffer *self, char newline)
{
    read_records(self, (sw_dialect){';', newline, false});
    for (int row = 1; row < SW_MIN(self->count, TITLE_RECORDS_MAX); row++) {
        const sw_csv_record *record = &self->records[row];
        if (record->fields > 1 || record->values < record->filled ||
            self->index.text.data[record->start] == '"')
            return false;
    }
    return true;
}

sw_status sw_csv_sniff(sw_heap *scratch, const sw_scan_options *options, sw_str text, char newline,
                       char separator, char usual, sw_csv_shape *shape)
{
    sniffer *self = SW_NEW(scratch, sniffer, 1);
    SW_NEED(sw_heap_ctx(scratch), self);
    self->options = options;
    SW_TRY(collect_plan_names(scratch, self));
    SW_TRY(start_index(scratch, text, &self->index));
    trial best = try_separator(self, separator ? separator : usual, newline);
    bool has_table_below = best.has_table_below;
    const bool is_settled = separator || (usual == '\t' && best.shape.header.fields > 1);
    for (const char *other = ",\t;|"; !is_settled && *other; other++) {
        if (*other == usual || !memchr(text.data, *other, text.size))
            continue;
        const trial next = try_separator(self, *other, newline);
        has_table_below |= next.has_table_below;
        if (is_better(&next, &best))
            best = next;
    }
    *shape = best.shape;
    if (!shape->is_found || shape->header.fields > 1)
        return SW_OK;
    shape->has_title = has_table_below && !shape->header.plan_names && !separator;
    const bool most_split = shape->first_row.fields == 2 && 2 * best.matching <= best.rows;
    if (!separator && usual == ',' && most_split && has_only_numbers(self, newline)) {
        shape->dialect.separator = ';';
        shape->first_row.fields = 1;
    }
    return SW_OK;
}
