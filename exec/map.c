#include "exec/map.h"

#include "exec/operators.h"

static sw_status map_next_round(sw_stream *stream, size_t memory, bool *more)
{
    sw_map *map = (sw_map *)stream;
    for (int lane = 0; lane < stream->ctx->lanes; lane++)
        map->round_start = SW_MAX(map->round_start, map->lanes[lane]->morsels);
    return map->input->ops->next_round(map->input, memory - SW_MIN(map->own_memory, memory / 2), more);
}

static sw_status map_begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    sw_map *map = (sw_map *)stream;
    SW_TRY(map->input->ops->begin(map->input, lane, morsel, found));
    if (*found) {
        const int64_t number = map->round_start + morsel;
        SW_ASSERT(stream->ctx, number < INT64_MAX >> SW_POSITION_ROW_BITS);
        map->lanes[lane]->position = number << SW_POSITION_ROW_BITS;
        map->lanes[lane]->morsels = number + 1;
    }
    return SW_OK;
}

static sw_status map_next(sw_stream *stream, int lane, const sw_batch **batch)
{
    sw_map *map = (sw_map *)stream;
    sw_map_lane *state = map->lanes[lane];
    sw_table *out = state->out;
    do {
        SW_TRY(sw_check(stream->ctx));
        SW_TRY(map->input->ops->next(map->input, lane, batch));
        const sw_batch *in = *batch;
        if (!in)
            return SW_OK;
        for (int i = 0; i < SW_MIN(in->column_count, out->column_count); i++)
            out->vectors[i] = in->columns[i];
        out->batch.rows = in->rows;
        SW_TRY(map->step(map, state, in));
        state->position += (int64_t)in->rows;
    } while (!out->batch.rows);
    *batch = &out->batch;
    return SW_OK;
}

void *sw_map_new(sw_stream *input, size_t size, const sw_schema *schema, sw_map_step *step)
{
    static const sw_stream_class ops = {map_next_round, map_begin, map_next};
    sw_map *map = input ? sw_stream_new(input->ctx, &ops, size, schema) : NULL;
    if (!map)
        return NULL;
    sw_stream_follow(&map->stream, input);
    map->own_memory = sw_batch_memory(input->ctx, schema);
    map->stream.least_memory += map->own_memory;
    map->input = input;
    map->step = step;
    map->lanes = SW_NEW(map->stream.heap, sw_map_lane *, input->ctx->lanes);
    if (!map->lanes)
        return NULL;
    for (int lane = 0; lane < input->ctx->lanes; lane++) {
        sw_table *out = sw_table_new(map->stream.heap, schema);
        map->lanes[lane] = out ? SW_NEW(out->heap, sw_map_lane, 1) : NULL;
        if (!map->lanes[lane])
            return NULL;
        *map->lanes[lane] = (sw_map_lane){.number = lane, .out = out};
    }
    return map;
}

SW_VECTORIZED static void count_from(int64_t first, size_t count, int64_t *to)
{
    for (size_t i = 0; i < count; i++)
        to[i] = first + (int64_t)i;
}

sw_status sw_map_positions(sw_map_lane *lane, int column)
{
    sw_column *space = &lane->out->columns[column];
    SW_TRY(sw_column_start(space, lane->out->batch.rows));
    count_from(lane->position, lane->out->batch.rows, space->ints);
    lane->out->vectors[column] = sw_column_view(space);
    return SW_OK;
}

sw_status sw_map_fill(sw_map_lane *lane, int column, sw_value value)
{
    sw_column *space = &lane->out->columns[column];
    SW_TRY(sw_column_fill(space, value, lane->out->batch.rows));
    lane->out->vectors[column] = sw_column_view(space);
    return SW_OK;
}

static sw_status add_positions(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    (void)map;
    return sw_map_positions(lane, batch->column_count);
}

sw_stream *sw_with_position(sw_stream *input, const char *name)
{
    if (!input)
        return NULL;
    const sw_schema *schema = sw_schema_plus(input->ctx, input->schema, name, SW_INT64);
    return sw_map_new(input, sizeof(sw_map), schema, add_positions);
}

static sw_status relabel(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    (void)map;
    for (int i = 0; i < batch->column_count; i++)
        lane->out->vectors[i].storage = lane->out->columns[i].storage;
    return SW_OK;
}

sw_stream *sw_reinterpret(sw_stream *input, const sw_schema *schema)
{
    return sw_map_new(input, sizeof(sw_map), schema, relabel);
}

sw_stream *sw_floats_as_bits(sw_stream *input, int count)
{
    sw_schema *schema =
        input ? sw_schema_pick(input->ctx->run, input->schema, NULL, input->schema->count) : NULL;
    if (!schema)
        return NULL;
    bool changed = false;
    for (int i = 0; i < count; i++) {
        if (schema->fields[i].type.kind == SW_FLOAT) {
            schema->fields[i].type = SW_INT64;
            changed = true;
        }
    }
    return changed ? sw_reinterpret(input, schema) : input;
}

sw_stream *sw_pick_range(sw_stream *input, int first, int count)
{
    const int *columns = input ? sw_column_range(input->heap, first, count) : NULL;
    return columns ? sw_pick(input, columns, count) : NULL;
}

int *sw_column_range(sw_heap *heap, int first, int count)
{
    int *columns = SW_NEW(heap, int, count);
    for (int i = 0; columns && i < count; i++)
        columns[i] = first + i;
    return columns;
}

sw_sort_key *sw_leading_keys(sw_heap *heap, int count, int extra)
{
    sw_sort_key *keys = SW_NEW(heap, sw_sort_key, count + extra);
    for (int i = 0; keys && i < count + extra; i++)
        keys[i].column = i;
    return keys;
}

sw_schema *sw_schema_plus(sw_ctx *ctx, const sw_schema *from, const char *name, sw_type type)
{
    sw_schema *schema = from ? sw_schema_pick(ctx->run, from, NULL, from->count) : NULL;
    return schema && sw_schema_add(schema, name, type) == SW_OK ? schema : NULL;
}

sw_schema *sw_schemas_beside(sw_ctx *ctx, const sw_schema *left, const sw_schema *right)
{
    sw_schema *schema = sw_schema_pick(ctx->run, left, NULL, left->count);
    for (int i = 0; schema && i < right->count; i++)
        if (sw_schema_add(schema, right->fields[i].name, right->fields[i].type) != SW_OK)
            return NULL;
    return schema;
}
