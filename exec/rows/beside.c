#include "exec/rows/beside.h"

#include "exec/map.h"
#include "exec/sequence.h"

enum { SIDES = 2 };

typedef struct {
    const sw_batch *sides[SIDES];
    size_t given[SIDES];
    sw_batch batch;
    sw_vector vectors[];
} beside_lane;

typedef struct {
    sw_stream stream;
    sw_stream *sides[SIDES];
    size_t left_least_memory;
    beside_lane **lanes;
} beside_stream;

sw_status sw_fail_changed(sw_ctx *ctx)
{
    return sw_fail(ctx, SW_DATA,
                   "an input gave other rows when it was read again; keep it unchanged during a run");
}

static sw_status beside_next_round(sw_stream *stream, size_t memory, bool *more)
{
    const beside_stream *self = (beside_stream *)stream;
    const size_t spare = memory - SW_MIN(memory, stream->least_memory);
    const size_t for_left = SW_MIN(memory, self->left_least_memory + spare / 3);
    bool right_has_more = false;
    SW_TRY(self->sides[0]->ops->next_round(self->sides[0], for_left, more));
    SW_TRY(self->sides[1]->ops->next_round(self->sides[1], memory - for_left, &right_has_more));
    return *more == right_has_more ? SW_OK : sw_fail_changed(stream->ctx);
}

static sw_status beside_begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    const beside_stream *self = (beside_stream *)stream;
    bool right_found = false;
    SW_TRY(self->sides[0]->ops->begin(self->sides[0], lane, morsel, found));
    SW_TRY(self->sides[1]->ops->begin(self->sides[1], lane, morsel, &right_found));
    return *found == right_found ? SW_OK : sw_fail_changed(stream->ctx);
}

static sw_status beside_next(sw_stream *stream, int number, const sw_batch **batch)
{
    const beside_stream *self = (beside_stream *)stream;
    beside_lane *lane = self->lanes[number];
    size_t rows = SW_BATCH_ROWS;
    for (int side = 0; side < SIDES; side++) {
        if (!lane->sides[side] || lane->given[side] == lane->sides[side]->rows) {
            SW_TRY(self->sides[side]->ops->next(self->sides[side], number, &lane->sides[side]));
            lane->given[side] = 0;
        }
        if (lane->sides[side])
            rows = SW_MIN(rows, lane->sides[side]->rows - lane->given[side]);
    }
    *batch = NULL;
    if (!lane->sides[0] || !lane->sides[1])
        return lane->sides[0] || lane->sides[1] ? sw_fail_changed(stream->ctx) : SW_OK;
    sw_vector *vectors = lane->vectors;
    for (int side = 0; side < SIDES; side++) {
        vectors += sw_batch_slice(lane->sides[side], lane->given[side], rows, vectors).column_count;
        lane->given[side] += rows;
    }
    lane->batch = (sw_batch){lane->vectors, stream->schema->count, rows};
    *batch = &lane->batch;
    return SW_OK;
}

sw_stream *sw_side_by_side(sw_stream *left, sw_stream *right)
{
    static const sw_stream_class ops = {beside_next_round, beside_begin, beside_next};
    sw_stream *opened = left && right ? sw_again(left) : NULL;
    if (!opened)
        return NULL;
    sw_ctx *ctx = left->ctx;
    const sw_schema *schema = sw_schemas_beside(ctx, left->schema, right->schema);
    beside_stream *self = sw_stream_new(ctx, &ops, sizeof *self, schema);
    if (!self)
        return NULL;
    sw_heap *heap = self->stream.heap;
    sw_heap_adopt(heap, left->heap);
    sw_stream_follow(&self->stream, self->sides[0] = opened);
    sw_stream_follow(&self->stream, self->sides[1] = right);
    self->left_least_memory = opened->least_memory;
    self->lanes = SW_NEW(heap, beside_lane *, ctx->lanes);
    for (int lane = 0; self->lanes && lane < ctx->lanes; lane++)
        self->lanes[lane] = sw_new(heap, sizeof(beside_lane) + (size_t)schema->count * sizeof(sw_vector));
    return ctx->status == SW_OK ? &self->stream : NULL;
}
