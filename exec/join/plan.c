#include "exec/join/plan.h"

#include "core/rank.h"
#include "exec/map.h"

typedef struct {
    sw_map map;
    const int *columns;
    int key_count;
} side_map;

/* Picks a side's columns. Its float keys are rewritten so that equal values have equal bits. */
static sw_status pick_side(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    const side_map *self = (side_map *)map;
    sw_table *picked = lane->out;
    for (int i = 0; i < picked->column_count; i++) {
        sw_vector *vector = &picked->vectors[i];
        *vector = batch->columns[self->columns[i]];
        if (i >= self->key_count || vector->storage != SW_FLOATS)
            continue;
        SW_TRY(sw_column_start(&picked->columns[i], batch->rows));
        for (size_t row = 0; row < batch->rows; row++)
            picked->columns[i].ints[row] = sw_float_rank(vector->ints[row]);
        vector->ints = picked->columns[i].ints;
    }
    return SW_OK;
}

static sw_stream *new_side(sw_stream *input, const int *columns, int count, int key_count)
{
    const sw_schema *schema = sw_schema_pick(input->ctx->run, input->schema, columns, count);
    side_map *self = sw_map_new(input, sizeof *self, schema, pick_side);
    if (!self)
        return NULL;
    self->columns = columns;
    self->key_count = key_count;
    return &self->map.stream;
}

/* The columns that a side carries, as they are found. */
typedef struct {
    const sw_schema *input;
    int *columns, count;
    int *place_after; /* For each input column, its place plus one; 0 if it has none yet. */
} carried;

static int carry(carried *side, int column)
{
    if (column < 0)
        return -1;
    if (!side->place_after[column]) {
        side->columns[side->count++] = column;
        side->place_after[column] = side->count;
    }
    return side->place_after[column] - 1;
}

static sw_status lay_out(sw_ctx *ctx, carried sides[2], const sw_join_column *columns, int count,
                         sw_join_layout *layout)
{
    sw_schema *schema = sw_schema_new(ctx->run);
    *layout = (sw_join_layout){schema, sw_new(ctx->run, (size_t)count * sizeof *layout->from)};
    SW_NEED(ctx, schema && layout->from);
    for (int i = 0; i < count; i++) {
        const sw_join_column column = columns[i];
        layout->from[i][SW_LEFT] = carry(&sides[SW_LEFT], column.left);
        layout->from[i][SW_RIGHT] = carry(&sides[SW_RIGHT], column.right);
        const sw_field *field = column.left >= 0 ? &sides[SW_LEFT].input->fields[column.left]
                                                 : &sides[SW_RIGHT].input->fields[column.right];
        SW_TRY(sw_schema_add(schema, column.name, field->type));
    }
    return SW_OK;
}

static sw_status carry_keys(sw_ctx *ctx, const sw_schema *input, const int *keys, int key_count,
                            carried *side)
{
    *side = (carried){input, SW_NEW(ctx->run, int, key_count + input->count), key_count,
                      SW_NEW(ctx->run, int, input->count)};
    SW_NEED(ctx, side->columns && side->place_after);
    for (int i = 0; i < key_count; i++) {
        side->columns[i] = keys[i];
        if (sw_storage_of(input->fields[keys[i]].type) != SW_FLOATS)
            side->place_after[keys[i]] = i + 1;
    }
    return SW_OK;
}

const sw_hash_join *sw_hash_join_new(sw_stream *inputs[2], const sw_join_spec *spec)
{
    sw_ctx *ctx = inputs[SW_LEFT]->ctx;
    const sw_join_kind kind = spec->kind;
    sw_hash_join *plan = SW_NEW(ctx->run, sw_hash_join, 1);
    if (!plan)
        return NULL;
    *plan = (sw_hash_join){.key_count = spec->key_count,
                           .nulls_match = spec->nulls_match,
                           .gives_pairs = kind != SW_JOIN_SEMI && kind != SW_JOIN_ANTI,
                           .where = spec->where};
    if (kind != SW_JOIN_INNER && kind != SW_JOIN_RIGHT)
        plan->lone[SW_LEFT] = kind == SW_JOIN_SEMI ? SW_LONE_MATCHED : SW_LONE_UNMATCHED;
    if (kind == SW_JOIN_RIGHT || kind == SW_JOIN_FULL)
        plan->lone[SW_RIGHT] = SW_LONE_UNMATCHED;

    carried sides[2];
    if (carry_keys(ctx, inputs[SW_LEFT]->schema, spec->left_keys, spec->key_count, &sides[SW_LEFT]) !=
            SW_OK ||
        carry_keys(ctx, inputs[SW_RIGHT]->schema, spec->right_keys, spec->key_count, &sides[SW_RIGHT]) !=
            SW_OK ||
        lay_out(ctx, sides, spec->columns, spec->column_count, &plan->output) != SW_OK ||
        lay_out(ctx, sides, spec->where_columns, spec->where ? spec->where_column_count : 0, &plan->tested) !=
            SW_OK)
        return NULL;
    for (int side = SW_LEFT; side <= SW_RIGHT; side++) {
        inputs[side] = new_side(inputs[side], sides[side].columns, sides[side].count, spec->key_count);
        if (!inputs[side])
            return NULL;
        plan->sides[side] = inputs[side]->schema;
    }
    return plan;
}

bool sw_join_null_keys(const sw_hash_join *plan, const sw_batch *rows, uint8_t *can_match)
{
    bool any = false;
    for (int key = 0; key < plan->key_count && !plan->nulls_match; key++) {
        const uint8_t *valid = rows->columns[key].valid;
        if (!valid)
            continue;
        for (size_t i = 0; i < rows->rows; i++)
            can_match[i] = valid[i] & (any ? can_match[i] : 1);
        any = true;
    }
    return any;
}
