/* Each lane keeps its own first and last rows as text, and the ends of the result are among those. */
#include "cmd/preview.h"

#include <stdlib.h>
#include <unistd.h>

#include "cmd/console.h"

enum {
    END_ROWS = 10, /* At each end. */
    COLUMNS_MAX = 50,
    CELL_WIDTH_MAX = 40,
    CELL_BYTES = 4 * CELL_WIDTH_MAX + 8,
    GAP = 2,
};

typedef struct {
    char text[CELL_BYTES];
    int width;
} cell;

typedef struct {
    int64_t morsel;
    uint64_t number; /* Within its lane. */
    cell *cells;
} row;

struct preview_column {
    cell name, type;
    sw_printer printer;
    bool is_number;
    int width;
};

struct preview_lane {
    row rows[2 * END_ROWS]; /* The first ones, then a ring of the last. */
    uint64_t count;
    sw_buffer scratch;
};

static void fill_cell(cell *to, sw_str text)
{
    size_t size = 0;
    to->width = 0;
    while (text.size) {
        const shown_char next = show_char(text);
        const int room = CELL_WIDTH_MAX - (next.taken < text.size ? 3 : 0);
        if (to->width + next.width > room || size + sizeof next.text + 3 > sizeof to->text)
            break;
        size = (size_t)(stpcpy(to->text + size, next.text) - to->text);
        to->width += next.width;
        text = (sw_str){text.data + next.taken, text.size - next.taken};
    }
    snprintf(to->text + size, sizeof to->text - size, "%s", text.size ? "..." : "");
    to->width += text.size ? 3 : 0;
}

static sw_status fill_value(cell *to, const sw_printer *printer, sw_value value, sw_buffer *scratch)
{
    if (value.is_null || printer->type.kind == SW_STR) {
        fill_cell(to, value.is_null ? sw_str_of("null") : value.s);
        return SW_OK;
    }
    if (printer->type.kind == SW_BINARY)
        value.s.size = SW_MIN(value.s.size, CELL_BYTES);
    scratch->size = 0;
    SW_TRY(sw_print_value(printer, value, scratch));
    fill_cell(to, (sw_str){scratch->data, scratch->size});
    return SW_OK;
}

static sw_status push(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    preview *self = (preview *)sink;
    struct preview_lane *mine = &self->lanes[lane];
    for (size_t at = 0; at < batch->rows; at++) {
        if (mine->count + at >= END_ROWS && at + END_ROWS < batch->rows)
            at = batch->rows - END_ROWS;
        const uint64_t number = mine->count + at;
        row *kept = &mine->rows[number < END_ROWS ? number : END_ROWS + number % END_ROWS];
        kept->morsel = morsel;
        kept->number = number;
        for (int i = 0; i < self->column_count; i++)
            SW_TRY(fill_value(&kept->cells[i], &self->columns[i].printer,
                              sw_vector_get(&batch->columns[i], at), &mine->scratch));
    }
    mine->count += batch->rows;
    return SW_OK;
}

static sw_status prepare(preview *self, sw_ctx *ctx, const sw_schema *schema)
{
    self->columns = SW_NEW(self->heap, struct preview_column, self->column_count);
    self->lanes = SW_NEW(self->heap, struct preview_lane, self->lane_count);
    SW_NEED(ctx, self->columns && self->lanes);
    for (int i = 0; i < self->column_count; i++) {
        struct preview_column *column = &self->columns[i];
        const sw_type type = schema->fields[i].type;
        fill_cell(&column->name, sw_str_of(schema->fields[i].name));
        fill_cell(&column->type, sw_str_of(sw_type_name(type).text));
        column->is_number = type.kind == SW_INT || type.kind == SW_FLOAT || type.kind == SW_DECIMAL;
        SW_TRY(sw_printer_init(&column->printer, self->heap, type));
    }
    for (struct preview_lane *lane = self->lanes; lane < self->lanes + self->lane_count; lane++) {
        lane->scratch.heap = self->heap;
        for (size_t i = 0; i < SW_COUNT(lane->rows); i++) {
            lane->rows[i].cells = SW_NEW(self->heap, cell, self->column_count);
            SW_NEED(ctx, lane->rows[i].cells);
        }
    }
    return SW_OK;
}

sw_sink *preview_open(void *user, sw_ctx *ctx, const sw_schema *schema)
{
    static const sw_sink_class ops = {.push = push};
    preview *self = user;
    sw_heap_free(self->heap);
    *self = (preview){.sink = {.ops = &ops},
                      .heap = sw_heap_new(ctx->heap),
                      .all_columns = schema->count,
                      .column_count = SW_MIN(schema->count, COLUMNS_MAX),
                      .lane_count = ctx->lanes};
    return self->heap && prepare(self, ctx, schema) == SW_OK ? &self->sink : NULL;
}

/* ---- Printing ---- */

static int in_order(const void *left, const void *right)
{
    const row *a = *(const row *const *)left, *b = *(const row *const *)right;
    if (a->morsel != b->morsel)
        return a->morsel < b->morsel ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* Puts the rows to show into `rows`, and gives their number. */
static size_t pick_rows(const preview *self, const row **rows, uint64_t *total)
{
    size_t count = 0;
    for (const struct preview_lane *lane = self->lanes; lane < self->lanes + self->lane_count; lane++) {
        *total += lane->count;
        for (size_t i = 0; i < SW_MIN(lane->count, SW_COUNT(lane->rows)); i++)
            rows[count++] = &lane->rows[i];
    }
    qsort(rows, count, sizeof *rows, in_order);
    if (count <= 2 * END_ROWS)
        return count;
    memmove(rows + END_ROWS, rows + count - END_ROWS, END_ROWS * sizeof *rows);
    return 2 * END_ROWS;
}

/* Sets the widths, and gives the number of columns that fit on the terminal. */
static int fit_columns(preview *self, const row *const *rows, size_t count)
{
    const int room = terminal_width(STDOUT_FILENO);
    int used = 0;
    for (int i = 0; i < self->column_count; i++) {
        struct preview_column *column = &self->columns[i];
        column->width = SW_MAX(column->name.width, column->type.width);
        for (size_t at = 0; at < count; at++)
            column->width = SW_MAX(column->width, rows[at]->cells[i].width);
        used += column->width + (i ? GAP : 0);
        if (room && i && used > room)
            return i;
    }
    return self->column_count;
}

static void print_cell(const preview *self, int index, int shown, const cell *content)
{
    const struct preview_column *column = &self->columns[index];
    const int padding = column->width - content->width;
    printf("%*s%s", column->is_number ? padding : 0, "", content->text);
    if (index + 1 < shown)
        printf("%*s", GAP + (column->is_number ? 0 : padding), "");
    else
        putchar('\n');
}

static void print_head(const preview *self, int shown)
{
    for (int i = 0; i < shown; i++)
        print_cell(self, i, shown, &self->columns[i].name);
    for (int i = 0; i < shown; i++)
        print_cell(self, i, shown, &self->columns[i].type);
    for (int i = 0; i < shown; i++) {
        cell rule = {.width = self->columns[i].width};
        memset(rule.text, '-', (size_t)rule.width);
        print_cell(self, i, shown, &rule);
    }
}

void preview_print(preview *self)
{
    const row *rows[SW_LANES_MAX * 2 * END_ROWS];
    uint64_t total = 0;
    const size_t count = pick_rows(self, rows, &total);
    const int shown = fit_columns(self, rows, count);

    print_head(self, shown);
    for (size_t at = 0; at < count; at++) {
        for (int i = 0; at == END_ROWS && total > count && i < shown; i++)
            print_cell(self, i, shown, &(cell){"...", 3});
        for (int i = 0; i < shown; i++)
            print_cell(self, i, shown, &rows[at]->cells[i]);
    }
    printf("(%s row%s, %s column%s", count_text(total).text, plural(total),
           count_text((uint64_t)self->all_columns).text, plural((uint64_t)self->all_columns));
    if (shown < self->all_columns)
        printf(", of which %d fit; -o - prints all", shown);
    puts(")");
}
