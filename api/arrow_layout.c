#include "api/arrow_layout.h"

#include <stdlib.h>

#include "core/buffer.h"

#define INT_OF(size, no_sign)                                    \
    {                                                            \
        .kind = SW_INT, .bits = (size), .is_unsigned = (no_sign) \
    }

/* Of two rows with one type, the first is how it goes out. */
static const struct {
    const char *format;
    sw_type type;
    sw_arrow_shape shape;
    size_t width;
} PLAIN[] = {
    {"n", {.kind = SW_NULL}, SW_ARROW_NULLS, 0},
    {"b", {.kind = SW_BOOL}, SW_ARROW_BITS, 0},
    {"c", INT_OF(8, false), SW_ARROW_SIGNED, 1},
    {"s", INT_OF(16, false), SW_ARROW_SIGNED, 2},
    {"i", INT_OF(32, false), SW_ARROW_SIGNED, 4},
    {"l", INT_OF(64, false), SW_ARROW_SIGNED, 8},
    {"C", INT_OF(8, true), SW_ARROW_UNSIGNED, 1},
    {"S", INT_OF(16, true), SW_ARROW_UNSIGNED, 2},
    {"I", INT_OF(32, true), SW_ARROW_UNSIGNED, 4},
    {"L", INT_OF(64, true), SW_ARROW_UNSIGNED, 8},
    {"e", {.kind = SW_FLOAT, .bits = 16}, SW_ARROW_FLOATS, 2},
    {"f", {.kind = SW_FLOAT, .bits = 32}, SW_ARROW_FLOATS, 4},
    {"g", {.kind = SW_FLOAT, .bits = 64}, SW_ARROW_FLOATS, 8},
    {"u", {.kind = SW_STR}, SW_ARROW_TEXT, 4},
    {"U", {.kind = SW_STR}, SW_ARROW_TEXT, 8},
    {"vu", {.kind = SW_STR}, SW_ARROW_VIEWS, 16},
    {"z", {.kind = SW_BINARY}, SW_ARROW_TEXT, 4},
    {"Z", {.kind = SW_BINARY}, SW_ARROW_TEXT, 8},
    {"vz", {.kind = SW_BINARY}, SW_ARROW_VIEWS, 16},
    {"tdD", {.kind = SW_DATE}, SW_ARROW_SIGNED, 4},
    {"tdm", {.kind = SW_DATE}, SW_ARROW_MILLIS_DATE, 8},
    {"tts", {.kind = SW_TIME, .unit = SW_SECONDS}, SW_ARROW_SIGNED, 4},
    {"ttm", {.kind = SW_TIME, .unit = SW_MILLIS}, SW_ARROW_SIGNED, 4},
    {"ttu", {.kind = SW_TIME, .unit = SW_MICROS}, SW_ARROW_SIGNED, 8},
    {"ttn", {.kind = SW_TIME, .unit = SW_NANOS}, SW_ARROW_SIGNED, 8},
    {"tDs", {.kind = SW_DURATION, .unit = SW_SECONDS}, SW_ARROW_SIGNED, 8},
    {"tDm", {.kind = SW_DURATION, .unit = SW_MILLIS}, SW_ARROW_SIGNED, 8},
    {"tDu", {.kind = SW_DURATION, .unit = SW_MICROS}, SW_ARROW_SIGNED, 8},
    {"tDn", {.kind = SW_DURATION, .unit = SW_NANOS}, SW_ARROW_SIGNED, 8},
};

static const char UNIT_LETTERS[] = "smun";

static size_t plain_row(sw_type type)
{
    size_t row = 0;
    while (row + 1 < SW_COUNT(PLAIN) && !sw_type_equal(PLAIN[row].type, type))
        row++;
    return row;
}

sw_arrow_layout sw_arrow_layout_for(sw_type type)
{
    if (type.kind == SW_DECIMAL || type.kind == SW_TIMESTAMP)
        return (sw_arrow_layout){.type = type, .shape = SW_ARROW_SIGNED, .width = type.precision ? 16 : 8};
    if (type.kind == SW_LIST)
        return (sw_arrow_layout){.type = type, .shape = SW_ARROW_LIST, .width = 4};
    if (type.fixed_size)
        return (sw_arrow_layout){.type = type, .shape = SW_ARROW_FIXED_TEXT, .width = type.fixed_size};
    const size_t row = plain_row(type);
    return (sw_arrow_layout){.type = type, .shape = PLAIN[row].shape, .width = PLAIN[row].width};
}

static const char *format_for(sw_heap *heap, sw_type type)
{
    if (type.kind == SW_DECIMAL)
        return sw_format(heap, "d:%d,%d", type.precision, type.scale);
    if (type.kind == SW_TIMESTAMP)
        return sw_format(heap, "ts%c:%s", UNIT_LETTERS[type.unit], type.zone ? type.zone : "");
    if (type.fixed_size)
        return sw_format(heap, "w:%u", type.fixed_size);
    return type.kind == SW_LIST ? "+l" : PLAIN[plain_row(type)].format;
}

static struct ArrowSchema *describe(sw_heap *heap, const char *name, const char *format,
                                    const sw_field *fields, int count)
{
    struct ArrowSchema *schema = SW_NEW(heap, struct ArrowSchema, 1);
    struct ArrowSchema **children = SW_NEW(heap, struct ArrowSchema *, count);
    if (!schema || !children || !format)
        return NULL;
    *schema = (struct ArrowSchema){.format = format,
                                   .name = name,
                                   .flags = ARROW_FLAG_NULLABLE,
                                   .n_children = count,
                                   .children = children};
    for (int i = 0; i < count; i++) {
        const sw_type type = fields[i].type;
        const sw_field item = {"item", type.item ? *type.item : type};
        children[i] = describe(heap, fields[i].name, format_for(heap, type), &item, type.kind == SW_LIST);
        if (!children[i])
            return NULL;
    }
    return schema;
}

const struct ArrowSchema *sw_arrow_schema_for(sw_heap *heap, const sw_schema *schema)
{
    return describe(heap, "", "+s", schema->fields, schema->count);
}

static bool read_decimal(const char *text, sw_arrow_layout *layout)
{
    long numbers[] = {0, 0, 128}; /* Precision, scale and bits. */
    char *end = NULL;
    for (size_t i = 0; i < SW_COUNT(numbers) && *text; i++, text = end + (*end == ','))
        numbers[i] = strtol(text, &end, 10);
    *layout = (sw_arrow_layout){.type = SW_DECIMAL_TYPE((uint8_t)numbers[0], (uint8_t)numbers[1]),
                                .shape = SW_ARROW_SIGNED,
                                .width = (size_t)numbers[2] / 8};
    return numbers[0] >= 1 && numbers[0] <= SW_DECIMAL_DIGITS && numbers[1] >= 0 &&
           numbers[1] <= numbers[0] &&
           (numbers[2] == 32 || numbers[2] == 64 || numbers[2] == 128 || numbers[2] == 256);
}

static bool read_format(sw_heap *heap, const char *format, sw_arrow_layout *layout)
{
    for (size_t row = 0; row < SW_COUNT(PLAIN); row++) {
        *layout =
            (sw_arrow_layout){.type = PLAIN[row].type, .shape = PLAIN[row].shape, .width = PLAIN[row].width};
        if (strcmp(PLAIN[row].format, format) == 0)
            return true;
    }
    if (strncmp(format, "d:", 2) == 0)
        return read_decimal(format + 2, layout);
    if (strncmp(format, "w:", 2) == 0) {
        const size_t size = strtoul(format + 2, NULL, 10);
        *layout = sw_arrow_layout_for((sw_type){.kind = SW_BINARY, .fixed_size = (uint32_t)size});
        return size >= 1 && size <= SW_ROW_BYTES_MAX;
    }
    const char *unit = strncmp(format, "ts", 2) == 0 && format[2] ? strchr(UNIT_LETTERS, format[2]) : NULL;
    if (!unit || format[3] != ':')
        return false;
    *layout = sw_arrow_layout_for(SW_TEMPORAL_TYPE(SW_TIMESTAMP, (sw_unit)(unit - UNIT_LETTERS)));
    layout->type.zone = format[4] ? sw_format(heap, "%s", format + 4) : NULL;
    return layout->type.zone || !format[4];
}

static bool read_layout(sw_heap *heap, const struct ArrowSchema *schema, bool in_list,
                        sw_arrow_layout *layout)
{
    const char *format = schema->format;
    if (!schema->dictionary && format[0] != '+')
        return read_format(heap, format, layout);
    sw_arrow_layout *inner = SW_NEW(heap, sw_arrow_layout, 1);
    if (!inner)
        return false;
    if (schema->dictionary) {
        if (!read_format(heap, format, layout) || layout->type.kind != SW_INT ||
            !read_format(heap, schema->dictionary->format, inner) || schema->dictionary->dictionary)
            return false;
        *layout = (sw_arrow_layout){inner->type, SW_ARROW_DICTIONARY, layout->width, layout->type.is_unsigned,
                                    inner};
        return true;
    }
    *layout = (sw_arrow_layout){.type = {.kind = SW_LIST, .item = &inner->type}, .inner = inner};
    if (strncmp(format, "+w:", 3) == 0) {
        layout->shape = SW_ARROW_FIXED_LIST;
        layout->width = strtoul(format + 3, NULL, 10);
    } else if (strcmp(format, "+l") == 0 || strcmp(format, "+L") == 0) {
        layout->shape = SW_ARROW_LIST;
        layout->width = format[1] == 'l' ? 4 : 8;
    } else {
        return false;
    }
    return !in_list && schema->n_children == 1 && read_layout(heap, schema->children[0], true, inner);
}

typedef struct {
    sw_heap *heap;
    sw_schema *schema;
    sw_buffer columns;
    int path[SW_NESTING_MAX];
} flattener;

static sw_status add_column(flattener *self, const struct ArrowSchema *field, const char *name, int depth)
{
    sw_ctx *ctx = sw_heap_ctx(self->heap);
    struct sw_arrow_column column = {.path = sw_copy(self->heap, self->path, depth * sizeof(int)),
                                     .depth = depth};
    SW_NEED(ctx, column.path);
    if (!read_layout(self->heap, field, false, &column.layout))
        return sw_fail(ctx, SW_USAGE,
                       "column \"%s\" has an Arrow type (format \"%s\") that Spillway lacks; cast or drop it",
                       name, field->format);
    if (sw_schema_find(self->schema, name) >= 0)
        return sw_fail(ctx, SW_USAGE, "two columns are named \"%s\"; rename one", name);
    if (self->schema->count == SW_COLUMNS_MAX)
        return sw_fail(ctx, SW_USAGE, "a frame may have at most %d columns", SW_COLUMNS_MAX);
    SW_TRY(sw_schema_add(self->schema, name, column.layout.type));
    return sw_buffer_append(&self->columns, &column, sizeof column);
}

static sw_status add_fields(flattener *self, const struct ArrowSchema *parent, const char *prefix, int depth)
{
    for (int i = 0; i < parent->n_children; i++) {
        const struct ArrowSchema *field = parent->children[i];
        const char *name =
            sw_format(self->heap, "%s%s%s", prefix, depth ? "." : "", field->name ? field->name : "");
        SW_NEED(sw_heap_ctx(self->heap), name);
        self->path[depth] = i;
        const bool opens = strcmp(field->format, "+s") == 0 && depth + 1 < SW_NESTING_MAX;
        SW_TRY((opens ? add_fields : add_column)(self, field, name, depth + 1));
    }
    return SW_OK;
}

sw_status sw_arrow_columns_of(sw_heap *heap, const struct ArrowSchema *schema, sw_arrow_columns *columns)
{
    flattener self = {.heap = heap, .schema = sw_schema_new(heap), .columns.heap = heap};
    SW_NEED(sw_heap_ctx(heap), self.schema);
    if (strcmp(schema->format, "+s") != 0)
        return sw_fail(sw_heap_ctx(heap), SW_USAGE, "the Arrow stream is one column; put it in a table");
    SW_TRY(add_fields(&self, schema, "", 0));
    *columns = (sw_arrow_columns){self.schema, (struct sw_arrow_column *)self.columns.data};
    return SW_OK;
}
