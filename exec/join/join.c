/* The hash join.
 *
 * The side that looks smaller is partitioned first. If it turns out to fit, the other side streams past
 * it (exec/join/in_memory.c). Otherwise that is partitioned too, and each pair of buckets is joined in
 * cache, building on whichever is smaller. A pair that is too large is joined again on fresh hash bits.
 * If that does not shrink it, one key fills it, and it is joined a chunk of the build side at a time.
 *
 * Rows with a null key can match nothing: each side has a last bucket of its own for them. */
#include "core/drive.h"
#include "exec/bucket_walk.h"
#include "exec/join/first_side.h"
#include "exec/join/in_memory.h"
#include "exec/join/probe.h"

enum { NULL_BUCKETS = 2, SURE_SPLITS = 2 };

typedef struct {
    sw_bucket_walk walk;
    sw_sink sink;
    const sw_hash_join *plan;
    sw_stream *inputs[2];
    int depth, filling_side;
    uint64_t row_counts[2];
    sw_table **kept_rows; /* For each lane, a batch without its null keys. */
} join;

typedef struct {
    sw_bucket_reader *readers[2];
    sw_probe *probe;
    sw_probe_task task;
    int bucket;
    bool probing;

    /* Only for a bucket that is joined in chunks. */
    bool in_chunks, swapped;
    sw_heap *heap;
    sw_table *chunk;
    const sw_batch *carried; /* The build side's batch that did not all fit in the last chunk. */
    size_t carried_from;
    sw_vector *slice;
} join_lane;

static sw_stream *new_join(const sw_hash_join *plan, sw_stream *left, sw_stream *right, int depth);

static sw_status push(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    const join *self = (join *)((char *)sink - offsetof(join, sink));
    const int side = self->filling_side, hashed = self->walk.bucket_count - NULL_BUCKETS;
    uint16_t buckets[SW_BATCH_ROWS];
    uint8_t can_match[SW_BATCH_ROWS];
    bool has_nulls = sw_join_null_keys(self->plan, batch, can_match);
    if (has_nulls && self->plan->lone[side] != SW_LONE_UNMATCHED) {
        uint32_t rows[SW_BATCH_ROWS + 1];
        const size_t count = sw_select(can_match, batch->rows, rows);
        if (count < batch->rows) {
            SW_TRY(sw_table_gather(self->kept_rows[lane], batch, rows, count));
            batch = &self->kept_rows[lane]->batch;
        }
        has_nulls = false;
    }
    sw_hash_to_buckets(batch, self->plan->key_count, self->depth, hashed, buckets);
    for (size_t i = 0; has_nulls && i < batch->rows; i++)
        buckets[i] = can_match[i] ? buckets[i] : (uint16_t)(hashed + side);
    return sw_partitioner_add(self->walk.partitioners[side], lane, morsel, batch, buckets);
}

static int bucket_count_for(const join *self, int build_side, size_t memory)
{
    const sw_ctx *ctx = self->walk.stream.ctx;
    if (!self->plan->key_count)
        return 1;
    const int for_build = sw_walk_bucket_count(&self->walk, build_side, self->inputs[build_side], memory);
    /* A side that will be loaded whole has no use for many. Otherwise the probe side's buckets are the
     * morsels. */
    if (for_build <= ctx->lanes)
        return for_build;
    const int for_probe = sw_walk_bucket_count(&self->walk, !build_side, self->inputs[!build_side], memory);
    return SW_MAX(for_build, SW_MIN(for_probe, 2 * for_build));
}

static sw_status partition_side(join *self, int side)
{
    sw_bucket_walk *walk = &self->walk;
    sw_ctx *ctx = walk->stream.ctx;
    const sw_schema *schema = self->plan->sides[side];
    sw_driver driver;
    SW_TRY(sw_driver_start(&driver, ctx, self->inputs[side], SIZE_MAX));
    if (!walk->bucket_count)
        walk->bucket_count =
            NULL_BUCKETS + (driver.input ? bucket_count_for(self, side, driver.sink_memory / 2) : 1);
    self->filling_side = side;
    walk->partitioners[side] =
        sw_partitioner_new(walk->stream.heap, schema, walk->bucket_count, driver.sink_memory, false);
    sw_heap *heap = sw_heap_new(walk->stream.heap);
    self->kept_rows = SW_NEW(heap, sw_table *, ctx->lanes);
    SW_NEED(ctx, walk->partitioners[side] && self->kept_rows);
    for (int lane = 0; lane < ctx->lanes; lane++) {
        self->kept_rows[lane] = sw_table_new(heap, schema);
        SW_NEED(ctx, self->kept_rows[lane]);
    }
    SW_TRY(sw_driver_run(&driver, &self->sink, INT64_MAX));
    sw_heap_free(heap);
    SW_TRY(sw_partitioner_seal(walk->partitioners[side], SIZE_MAX));
    self->row_counts[side] = sw_partitioner_measure(walk->partitioners[side]).rows;
    return SW_OK;
}

static sw_status fill(sw_bucket_walk *walk, size_t memory)
{
    join *self = (join *)walk;
    sw_ctx *ctx = walk->stream.ctx;
    int first = SW_RIGHT;
    SW_TRY(sw_join_first_side(self->inputs, &first));
    sw_stream *second = self->inputs[!first];
    SW_TRY(partition_side(self, first));
    sw_partitioner *build = walk->partitioners[first];
    if (sw_join_fits_in_memory(self->plan, sw_partitioner_measure(build), second, memory)) {
        walk->nested = sw_join_in_memory(self->plan, build, walk->bucket_count, first, second);
        SW_NEED(ctx, walk->nested);
        walk->partitioners[first] = NULL;
        sw_heap_adopt(walk->stream.heap, walk->nested->heap);
        return SW_OK;
    }
    /* What is kept now is lost to everything that the other side has to do first. */
    const size_t available =
        sw_join_may_hold(second, sw_memory_spare(ctx) + sw_partitioner_kept_bytes(build));
    SW_TRY(sw_partitioner_seal(build, second->elastic ? available / 16 : SW_MIN(available, memory) / 3));
    return partition_side(self, !first);
}

static uint64_t build_bytes(const join *self, int side, int bucket)
{
    const sw_bucket_size size = sw_bucket_measure(self->walk.partitioners[side], bucket);
    return size.load_bytes + sw_join_table_bytes(self->plan, size.rows, size.text_bytes);
}

static int smaller_side(const join *self, int bucket)
{
    return build_bytes(self, SW_LEFT, bucket) < build_bytes(self, SW_RIGHT, bucket) ? SW_LEFT : SW_RIGHT;
}

static uint64_t work_bytes(sw_bucket_walk *walk, int bucket)
{
    const join *self = (join *)walk;
    return build_bytes(self, smaller_side(self, bucket), bucket);
}

static sw_status split(sw_bucket_walk *walk, int bucket, sw_stream **nested)
{
    const join *self = (join *)walk;
    const int side = smaller_side(self, bucket);
    const bool shrank =
        sw_bucket_measure(walk->partitioners[side], bucket).rows < self->row_counts[side] / 4 * 3;
    if (!self->plan->key_count || (self->depth >= SURE_SPLITS && !shrank))
        return SW_OK;
    sw_stream *right = sw_bucket_stream(walk->partitioners[SW_RIGHT], bucket);
    /* A semi or anti join needs each right key once, and then none can be too large. */
    if (!self->plan->gives_pairs && !self->plan->where && !self->depth)
        right = sw_combine(right, self->plan->key_count, NULL, 0);
    *nested =
        new_join(self->plan, sw_bucket_stream(walk->partitioners[SW_LEFT], bucket), right, self->depth + 1);
    SW_NEED(walk->stream.ctx, *nested);
    ((sw_bucket_walk *)*nested)->parent = walk;
    return SW_OK;
}

static void *new_lane(sw_bucket_walk *walk, sw_heap *heap, sw_bucket_reader *const *readers)
{
    const sw_hash_join *plan = ((join *)walk)->plan;
    join_lane *lane = SW_NEW(heap, join_lane, 1);
    if (!lane)
        return NULL;
    *lane = (join_lane){.readers = {readers[SW_LEFT], readers[SW_RIGHT]},
                        .probe = sw_probe_new(heap, plan),
                        .task = {.table = sw_join_table_new(heap, plan)},
                        .heap = heap};
    return lane->probe && lane->task.table ? lane : NULL;
}

/* Builds on the next chunk, if the side has more rows, and starts the other side from its beginning. */
static sw_status build_chunk(const join *self, join_lane *lane)
{
    const int side = lane->task.build_side;
    sw_table *chunk = lane->chunk;
    const size_t budget = self->walk.lane_memory / 2;
    sw_table_clear(chunk);
    while (chunk->used_bytes + sw_join_table_bytes(self->plan, chunk->rows, chunk->used_bytes) < budget) {
        if (!lane->carried || lane->carried_from == lane->carried->rows) {
            SW_TRY(sw_bucket_next(lane->readers[side], &lane->carried));
            lane->carried_from = 0;
        }
        if (!lane->carried)
            break;
        const size_t count = sw_rows_within(lane->carried, lane->carried_from, budget / 8, NULL);
        const sw_batch rows = sw_batch_slice(lane->carried, lane->carried_from, count, lane->slice);
        SW_TRY(sw_table_append(chunk, &rows, NULL, count));
        lane->carried_from += count;
    }
    lane->probing = chunk->rows;
    SW_TRY(sw_join_table_build(lane->task.table, self->plan, sw_table_view(chunk, 0, chunk->rows)));
    return lane->probing ? sw_bucket_open(lane->readers[!side], lane->bucket, -1) : SW_OK;
}

static sw_status start_chunks(const join *self, join_lane *lane)
{
    const sw_schema *schema = self->plan->sides[lane->task.build_side];
    if (lane->chunk)
        sw_heap_free(lane->chunk->heap);
    lane->chunk = sw_table_new(lane->heap, schema);
    lane->slice = lane->chunk ? SW_NEW(lane->chunk->heap, sw_vector, schema->count) : NULL;
    SW_NEED(self->walk.stream.ctx, lane->slice);
    lane->carried = NULL;
    SW_TRY(sw_bucket_open(lane->readers[lane->task.build_side], lane->bucket, -1));
    return build_chunk(self, lane);
}

/* No chunk alone can tell that a probe row is lone. So if those are wanted, the sides swap at the end. */
static sw_status next_chunk(const join *self, join_lane *lane)
{
    SW_TRY(build_chunk(self, lane));
    if (lane->probing || lane->swapped || !self->plan->lone[!lane->task.build_side])
        return SW_OK;
    lane->swapped = true;
    lane->task.build_side ^= 1;
    lane->task.pairs = false;
    return start_chunks(self, lane);
}

static sw_status begin(sw_bucket_walk *walk, void *state, int bucket, int upcoming)
{
    const join *self = (join *)walk;
    const sw_hash_join *plan = self->plan;
    join_lane *lane = state;
    const int side = smaller_side(self, bucket);
    lane->bucket = bucket;
    lane->in_chunks = work_bytes(walk, bucket) > walk->lane_memory;
    lane->swapped = false;
    lane->task.build_side = lane->in_chunks && !plan->gives_pairs ? SW_LEFT : side;
    lane->task.pairs = plan->gives_pairs;
    lane->task.lone_probe = !lane->in_chunks;
    if (lane->in_chunks)
        return start_chunks(self, lane);

    const sw_batch *rows;
    SW_TRY(sw_bucket_open(lane->readers[!side], bucket, upcoming));
    SW_TRY(sw_bucket_load(lane->readers[side], bucket, upcoming, &rows));
    lane->probing = rows->rows || plan->lone[!side] == SW_LONE_UNMATCHED;
    return sw_join_table_build(lane->task.table, plan, rows);
}

static sw_status next(sw_bucket_walk *walk, void *state, const sw_batch **batch)
{
    join_lane *lane = state;
    for (;;) {
        SW_TRY(sw_probe_next(lane->probe, batch));
        if (*batch)
            return SW_OK;
        if (!lane->probing && lane->in_chunks)
            SW_TRY(next_chunk((join *)walk, lane));
        if (!lane->probing)
            break;
        const sw_batch *rows;
        SW_TRY(sw_check(walk->stream.ctx));
        SW_TRY(sw_bucket_next(lane->readers[!lane->task.build_side], &rows));
        lane->probing = rows;
        if (rows)
            sw_probe_rows(lane->probe, lane->task, rows);
        else
            sw_probe_leftovers(lane->probe, lane->task, 0, lane->task.table->rows.rows);
    }
    /* A side that was not read to its end has reads under way, of pages that are about to be dropped. */
    sw_bucket_close(lane->readers[!lane->task.build_side]);
    return SW_OK;
}

static sw_stream *new_join(const sw_hash_join *plan, sw_stream *left, sw_stream *right, int depth)
{
    static const sw_bucket_walk_class ops = {fill, work_bytes, split, new_lane, begin, next};
    static const sw_sink_class sink_ops = {.push = push};
    join *self =
        left && right ? sw_bucket_walk_new(left->ctx, &ops, sizeof *self, plan->output.schema) : NULL;
    if (!self)
        return NULL;
    sw_stream *stream = &self->walk.stream;
    sw_heap_adopt(stream->heap, left->heap);
    sw_heap_adopt(stream->heap, right->heap);
    const int64_t a = left->row_estimate, b = plan->gives_pairs ? right->row_estimate : 0;
    const double product = SW_MIN((double)a * (double)b, 1e15);
    stream->row_estimate = a < 0 || b < 0                          ? -1
                           : plan->key_count || !plan->gives_pairs ? SW_MAX(a, b)
                                                                   : (int64_t)product;
    self->sink.ops = &sink_ops;
    self->plan = plan;
    self->inputs[SW_LEFT] = left;
    self->inputs[SW_RIGHT] = right;
    self->depth = depth;
    return stream;
}

sw_stream *sw_join(sw_stream *left, sw_stream *right, const sw_join_spec *spec)
{
    sw_stream *sides[2] = {left, right};
    const sw_hash_join *plan = left && right ? sw_hash_join_new(sides, spec) : NULL;
    return plan ? new_join(plan, sides[SW_LEFT], sides[SW_RIGHT], 0) : NULL;
}
