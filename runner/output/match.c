/* Matches incoming rows to the columns and types that an output already has. */
#include "core/cast.h"
#include "core/text.h"
#include "exec/map.h"
#include "runner/output/internal.h"

#define EXTEND_HINT "set schema_change = extend"

int sw_output_column(sw_ctx *ctx, const sw_schema *schema, const char *setting, const char *name)
{
    const int column = sw_schema_find(schema, name);
    if (column >= 0)
        return column;
    sw_suggestion near = {.wanted = name};
    for (int other = 0; other < schema->count; other++)
        sw_suggest(&near, schema->fields[other].name);
    sw_fail(ctx, SW_PLAN, "%s names the column \"%s\", which the result does not have%s%s%s", setting,
            sw_excerpt(sw_str_of(name)).text, near.best ? "; did you mean \"" : "",
            near.best ? sw_excerpt(sw_str_of(near.best)).text : "", near.best ? "\"?" : "");
    return -1;
}

static sw_schema *expected_names(const sw_write *write, const sw_schema *stored)
{
    const sw_output_options *options = &write->output->options;
    sw_schema *names = sw_schema_pick(write->heap, stored, NULL, stored ? stored->count : 0);
    const sw_names settings[] = {{options->partition_by, options->partition_count},
                                 {options->key, options->key_count},
                                 {&options->order_by, options->order_by != NULL}};
    for (size_t i = 0; names && i < SW_COUNT(settings); i++)
        for (int n = 0; n < settings[i].count; n++)
            if (sw_schema_find(names, settings[i].items[n]) < 0 &&
                sw_schema_add(names, settings[i].items[n], SW_TYPE(SW_NULL)) != SW_OK)
                return NULL;
    return names;
}

sw_status sw_respell_columns(sw_write *write, const sw_schema *stored)
{
    const sw_schema *incoming = write->rows.rows->schema, *expected = expected_names(write, stored);
    sw_schema *respelled = sw_schema_new(write->ctx->run);
    SW_NEED(write->ctx, expected && respelled);
    bool differs = false;
    for (int column = 0; column < incoming->count; column++) {
        const sw_field *field = &incoming->fields[column];
        const int found = sw_schema_find_alike(expected, field->name);
        const bool is_mutual =
            found >= 0 && sw_schema_find_alike(incoming, expected->fields[found].name) == column;
        const char *name = is_mutual ? expected->fields[found].name : field->name;
        differs |= strcmp(name, field->name) != 0;
        SW_TRY(sw_schema_add(respelled, name, field->type));
    }
    if (!differs)
        return SW_OK;
    write->rows.parts = NULL; /* Workers would write the other spelling. */
    SW_NEED(write->ctx, write->rows.rows = sw_reinterpret(write->rows.rows, respelled));
    return SW_OK;
}

static sw_status match_type(const sw_write *write, const sw_field *stored, sw_type incoming, sw_type *type)
{
    const sw_output_options *options = &write->output->options;
    *type = stored->type;
    /* Whole numbers are floats as well, all but the largest: the cast looks at each. */
    if (stored->type.kind == SW_FLOAT && stored->type.bits == 64 && incoming.kind == SW_INT)
        return SW_OK;
    bool widens = sw_type_widen(stored->type, incoming, type);
    if (!widens && incoming.kind + stored->type.kind == SW_INT + SW_FLOAT &&
        (incoming.kind == SW_INT || incoming.kind == SW_FLOAT)) {
        *type = SW_FLOAT64;
        widens = true;
    }
    /* The same instants in another zone lose nothing, so the output keeps its own. */
    if (widens && stored->type.kind == SW_TIMESTAMP)
        type->zone = stored->type.zone;
    if (widens &&
        (sw_type_equal(*type, stored->type) || stored->type.kind == SW_NULL || options->extend_schema))
        return SW_OK;
    return sw_fail(write->ctx, SW_PLAN, "the column \"%s\" is %s in %s, and %s in the result; cast it%s",
                   sw_excerpt(sw_str_of(stored->name)).text, sw_type_name(stored->type).text, options->path,
                   sw_type_name(incoming).text, widens ? ", or " EXTEND_HINT " to widen the output" : "");
}

static sw_status match(const sw_write *write, const sw_schema *stored, const sw_schema *incoming,
                       sw_schema *matched)
{
    const sw_output_options *options = &write->output->options;
    for (int column = 0; column < stored->count; column++) {
        const sw_field *field = &stored->fields[column];
        const int found = sw_schema_find(incoming, field->name);
        sw_type type = field->type;
        if (found >= 0)
            SW_TRY(match_type(write, field, incoming->fields[found].type, &type));
        else if (!options->extend_schema)
            return sw_fail(write->ctx, SW_PLAN,
                           "%s has the column \"%s\", and the result does not; add it, or " EXTEND_HINT
                           " to fill it with nulls",
                           options->path, sw_excerpt(sw_str_of(field->name)).text);
        SW_TRY(sw_schema_add(matched, field->name, type));
    }
    for (int column = 0; column < incoming->count; column++) {
        const sw_field *field = &incoming->fields[column];
        if (sw_schema_find(stored, field->name) >= 0)
            continue;
        if (!options->extend_schema)
            return sw_fail(write->ctx, SW_PLAN,
                           "the result has the column \"%s\", and %s does not; drop it, or " EXTEND_HINT
                           " to add it",
                           sw_excerpt(sw_str_of(field->name)).text, options->path);
        SW_TRY(sw_schema_add(matched, field->name, field->type));
    }
    if (matched->count > SW_COLUMNS_MAX)
        return sw_fail(write->ctx, SW_PLAN, "%s would have more than the limit of %d columns", options->path,
                       SW_COLUMNS_MAX);
    return SW_OK;
}

sw_schema *sw_match_schema(sw_write *write, const sw_schema *stored, const sw_schema *incoming)
{
    if (!stored)
        return sw_schema_pick(write->heap, incoming, NULL, incoming->count);
    sw_schema *matched = sw_schema_new(write->heap);
    return matched && match(write, stored, incoming, matched) == SW_OK ? matched : NULL;
}

typedef struct {
    int source; /* -1 for a column of nulls. */
    const sw_cast *cast;
} conformed_column;

typedef struct {
    sw_map map;
    conformed_column *columns;
    const char *shown;
    _Atomic uint64_t *count;
} conformer;

static sw_status fail_misfit(const conformer *self, int column, sw_value value)
{
    const sw_stream *stream = &self->map.stream;
    const sw_cast *cast = self->columns[column].cast;
    const char *text = sw_value_text(stream->heap, cast->from, value);
    SW_NEED(stream->ctx, text);
    return sw_fail(
        stream->ctx, SW_PLAN, "%s: the value %s of the column \"%s\" does not fit %s exactly; cast it",
        self->shown, sw_excerpt(sw_str_of(text)).text,
        sw_excerpt(sw_str_of(stream->schema->fields[column].name)).text, sw_type_name(cast->to).text);
}

static sw_status conform_batch(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    const conformer *self = (conformer *)map;
    sw_table *out = lane->out;
    for (int column = 0; column < out->column_count; column++) {
        const conformed_column *how = &self->columns[column];
        uint32_t misfit = SW_NO_ROW;
        if (how->source < 0)
            SW_TRY(sw_map_fill(lane, column, (sw_value){.is_null = true, .s = SW_EMPTY_STR}));
        else if (how->cast)
            SW_TRY(sw_cast_vector(how->cast, &batch->columns[how->source], batch->rows, &out->columns[column],
                                  &out->vectors[column], &misfit));
        else
            out->vectors[column] = batch->columns[how->source];
        if (misfit != SW_NO_ROW)
            return fail_misfit(self, column, sw_vector_get(&batch->columns[how->source], misfit));
    }
    if (self->count)
        *self->count += batch->rows;
    return SW_OK;
}

static sw_status prepare_column(sw_heap *heap, const sw_schema *from, const sw_field *to,
                                conformed_column *how)
{
    how->source = sw_schema_find(from, to->name);
    if (how->source < 0 || sw_type_equal(from->fields[how->source].type, to->type))
        return SW_OK;
    sw_cast *cast = SW_NEW(heap, sw_cast, 1);
    SW_NEED(sw_heap_ctx(heap), cast);
    how->cast = cast;
    return sw_cast_prepare(heap, from->fields[how->source].type, to->type, SW_CAST_EXACT, cast);
}

sw_stream *sw_conform(sw_stream *rows, const sw_schema *schema, const char *shown, _Atomic uint64_t *count)
{
    conformer *self = sw_map_new(rows, sizeof *self, schema, conform_batch);
    if (!self)
        return NULL;
    sw_heap *heap = self->map.stream.heap;
    self->shown = shown;
    self->count = count;
    self->columns = SW_NEW(heap, conformed_column, schema->count);
    if (!self->columns)
        return NULL;
    for (int column = 0; column < schema->count; column++)
        if (prepare_column(heap, rows->schema, &schema->fields[column], &self->columns[column]) != SW_OK)
            return NULL;
    return &self->map.stream;
}
