#include "runner/offenders.h"

#include "core/text.h"

enum { ROWS_SHOWN = 5, COLUMNS_SHOWN = 8, LINE_BYTES_MAX = 240 };

typedef struct {
    uint64_t count;
    int kept, printed;
    uint64_t places[ROWS_SHOWN];
    const char *lines[ROWS_SHOWN];
} lane_offenders;

struct sw_offenders {
    sw_ctx *ctx;
    sw_heap *heap;
    const sw_schema *schema;
    const bool *stressed;
    lane_offenders *lanes;
};

sw_offenders *sw_offenders_new(sw_heap *heap, const sw_schema *schema, const bool *stressed)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    sw_offenders *self = SW_NEW(heap, sw_offenders, 1);
    if (!self)
        return NULL;
    *self = (sw_offenders){ctx, heap, schema, stressed, SW_NEW(heap, lane_offenders, ctx->lanes)};
    return self->lanes ? self : NULL;
}

static sw_status append_cell(const sw_field *field, sw_value value, sw_buffer *line)
{
    const bool is_text = field->type.kind == SW_STR && !value.is_null;
    const char *printed = is_text ? "" : sw_value_text(line->heap, field->type, value);
    SW_NEED(sw_heap_ctx(line->heap), printed);
    const char *quote = is_text ? "\"" : "";
    return sw_buffer_printf(line, "%s%s=%s%s%s", line->size ? ", " : "",
                            sw_excerpt(sw_str_of(field->name)).text, quote,
                            sw_excerpt(is_text ? value.s : sw_str_of(printed)).text, quote);
}

static sw_status describe_row(const sw_offenders *self, const sw_batch *batch, size_t row, const char **text)
{
    sw_heap *scratch = sw_heap_new(self->heap);
    SW_NEED(self->ctx, scratch);
    sw_buffer line = {.heap = scratch};
    bool cut = false;
    for (int column = 0; column < self->schema->count; column++) {
        const bool stressed = self->stressed && self->stressed[column];
        if (stressed ? line.size < 2 * LINE_BYTES_MAX : column < COLUMNS_SHOWN && line.size < LINE_BYTES_MAX)
            SW_TRY(append_cell(&self->schema->fields[column], sw_vector_get(&batch->columns[column], row),
                               &line));
        else
            cut = true;
    }
    *text = sw_format(self->heap, "%.*s%s", (int)line.size, line.size ? line.data : "", cut ? ", ..." : "");
    sw_heap_free(scratch);
    SW_NEED(self->ctx, *text);
    return SW_OK;
}

sw_status sw_offenders_add(sw_offenders *offenders, int lane, uint64_t place, const sw_batch *batch,
                           const uint32_t *rows, size_t count)
{
    lane_offenders *mine = &offenders->lanes[lane];
    for (size_t i = 0; i < count && mine->kept < ROWS_SHOWN; i++) {
        SW_TRY(describe_row(offenders, batch, rows ? rows[i] : i, &mine->lines[mine->kept]));
        mine->places[mine->kept++] = place;
    }
    if (count)
        mine->count += count;
    return SW_OK;
}

uint64_t sw_offenders_count(const sw_offenders *offenders)
{
    uint64_t count = 0;
    for (int lane = 0; lane < offenders->ctx->lanes; lane++)
        count += offenders->lanes[lane].count;
    return count;
}

sw_status sw_offenders_print(sw_offenders *offenders, sw_buffer *out)
{
    for (int shown = 0; shown < ROWS_SHOWN; shown++) {
        lane_offenders *first = NULL;
        for (int lane = 0; lane < offenders->ctx->lanes; lane++) {
            lane_offenders *other = &offenders->lanes[lane];
            if (other->printed < other->kept &&
                (!first || other->places[other->printed] < first->places[first->printed]))
                first = other;
        }
        if (first)
            SW_TRY(sw_buffer_printf(out, "\n    %s", first->lines[first->printed++]));
    }
    return sw_offenders_count(offenders) > ROWS_SHOWN ? sw_buffer_printf(out, "\n    ...") : SW_OK;
}
