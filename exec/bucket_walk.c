#include "exec/bucket_walk.h"

static const size_t LANE_MEMORY_MIN = 1536 * SW_KIB;
static const size_t READ_AHEAD_MAX = 12 * SW_MIB;
/* Beyond this a bucket is better split than worked outside the cache, by one lane. */
static const size_t WORK_BYTES_MAX = 192 * SW_MIB;

typedef struct sw_walk_lane {
    void *state;
    int bucket;
} walk_lane;

static int partitioner_count(const sw_bucket_walk *walk)
{
    return walk->partitioners[1] ? 2 : 1;
}

static bool is_empty(const sw_bucket_walk *walk, int bucket)
{
    for (int i = 0; i < partitioner_count(walk); i++)
        if (sw_bucket_measure(walk->partitioners[i], bucket).rows)
            return false;
    return true;
}

static void drop(sw_bucket_walk *walk, int bucket)
{
    for (int i = 0; i < partitioner_count(walk); i++)
        sw_bucket_drop(walk->partitioners[i], bucket);
}

static size_t held_bytes(const sw_bucket_walk *walk)
{
    size_t bytes = 0;
    for (int i = 0; i < partitioner_count(walk); i++)
        bytes += sw_partitioner_bytes(walk->partitioners[i]);
    return bytes;
}

static sw_status keep_at_most(sw_bucket_walk *walk, size_t bytes)
{
    for (int i = partitioner_count(walk) - 1; i >= 0; i--) {
        const size_t others = held_bytes(walk) - sw_partitioner_bytes(walk->partitioners[i]);
        SW_TRY(sw_partitioner_seal(walk->partitioners[i], bytes - SW_MIN(bytes, others)));
    }
    return SW_OK;
}

/* Sets what each lane may use, and leaves the rest of `memory` to the pages that are kept. */
static sw_status share_memory(sw_bucket_walk *walk, size_t memory)
{
    sw_ctx *ctx = walk->stream.ctx;
    const size_t lanes = (size_t)ctx->lanes;
    SW_TRY(keep_at_most(walk, SIZE_MAX));
    size_t fixed = 2 * sw_batch_memory(ctx, walk->stream.schema) / lanes, lists = 0;
    for (int i = 0; i < partitioner_count(walk); i++) {
        fixed += sw_bucket_reader_memory(walk->partitioners[i]);
        lists +=
            sw_partitioner_bytes(walk->partitioners[i]) - sw_partitioner_kept_bytes(walk->partitioners[i]);
    }
    const size_t for_lane = (memory - SW_MIN(memory, lists)) / lanes;
    const size_t flexible = SW_MAX(for_lane - SW_MIN(for_lane, fixed), LANE_MEMORY_MIN);
    walk->lane_memory = SW_MIN(flexible / 8 * 7, WORK_BYTES_MAX);

    size_t largest = 0, largest_stored = 0;
    for (int bucket = walk->next_bucket; bucket < walk->bucket_count; bucket++) {
        const uint64_t bytes = walk->ops->work_bytes(walk, bucket);
        largest = SW_MAX(largest, SW_MIN(bytes, walk->lane_memory));
        for (int i = 0; i < partitioner_count(walk); i++)
            largest_stored =
                SW_MAX(largest_stored, sw_bucket_measure(walk->partitioners[i], bucket).stored_bytes);
    }
    const size_t readers = (size_t)partitioner_count(walk);
    walk->read_ahead =
        SW_MIN(SW_MIN(2 * largest_stored + SW_MIB, READ_AHEAD_MAX), (flexible - largest) / readers);
    const size_t working = lanes * (fixed + largest + readers * walk->read_ahead);
    return keep_at_most(walk, memory - SW_MIN(memory, working));
}

static sw_status start_lanes(sw_bucket_walk *walk)
{
    sw_ctx *ctx = walk->stream.ctx;
    walk->lanes = SW_NEW(walk->round, walk_lane, ctx->lanes);
    SW_NEED(ctx, walk->lanes);
    for (int lane = 0; lane < SW_MIN(ctx->lanes, walk->morsel_count); lane++) {
        sw_heap *heap = sw_heap_new(walk->round);
        sw_bucket_reader *readers[SW_WALK_PARTITIONERS] = {0};
        for (int i = 0; i < partitioner_count(walk); i++) {
            readers[i] = sw_bucket_reader_new(heap, walk->partitioners[i], walk->read_ahead);
            SW_NEED(ctx, readers[i]);
        }
        walk->lanes[lane].state = walk->ops->new_lane(walk, heap, readers);
        SW_NEED(ctx, walk->lanes[lane].state);
    }
    return SW_OK;
}

/* Lists the next run of buckets that are morsels, or else makes the next bucket's nested stream. */
static sw_status plan_round(sw_bucket_walk *walk)
{
    walk->round = sw_heap_new(walk->stream.heap);
    walk->morsel_buckets = SW_NEW(walk->round, int, walk->bucket_count);
    SW_NEED(walk->stream.ctx, walk->morsel_buckets);
    for (; walk->next_bucket < walk->bucket_count; walk->next_bucket++) {
        const int bucket = walk->next_bucket;
        if (is_empty(walk, bucket))
            continue;
        if (walk->ops->work_bytes(walk, bucket) > walk->lane_memory) {
            if (walk->morsel_count)
                break;
            SW_TRY(walk->ops->split(walk, bucket, &walk->nested));
        }
        if (walk->nested) {
            sw_heap_adopt(walk->round, walk->nested->heap);
            walk->nested_bucket = walk->next_bucket++;
            return keep_at_most(walk, SW_MIN(held_bytes(walk), sw_memory_total(walk->stream.ctx) / 16) / 2);
        }
        walk->morsel_buckets[walk->morsel_count++] = bucket;
    }
    return start_lanes(walk);
}

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    sw_bucket_walk *walk = (sw_bucket_walk *)stream;
    if (!walk->filled) {
        walk->filled = true;
        SW_TRY(walk->ops->fill(walk, memory));
        if (!walk->nested)
            SW_TRY(share_memory(walk, memory));
    }
    for (;;) {
        if (walk->nested) {
            const size_t held = walk->nested_bucket < 0 ? 0 : SW_MIN(held_bytes(walk), memory / 2);
            SW_TRY(walk->nested->ops->next_round(walk->nested, memory - held, more));
            if (*more || walk->nested_bucket < 0)
                return SW_OK;
        }
        sw_heap_free(walk->round);
        if (walk->nested)
            drop(walk, walk->nested_bucket);
        walk->round = NULL;
        walk->nested = NULL;
        walk->morsel_count = 0;
        SW_TRY(plan_round(walk));
        if (!walk->nested) {
            *more = walk->morsel_count > 0;
            return SW_OK;
        }
    }
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    sw_bucket_walk *walk = (sw_bucket_walk *)stream;
    if (walk->nested)
        return walk->nested->ops->begin(walk->nested, lane, morsel, found);
    *found = morsel < walk->morsel_count;
    if (!*found)
        return SW_OK;
    const int64_t upcoming = morsel + stream->ctx->lanes;
    walk->lanes[lane].bucket = walk->morsel_buckets[morsel];
    return walk->ops->begin(walk, walk->lanes[lane].state, walk->morsel_buckets[morsel],
                            upcoming < walk->morsel_count ? walk->morsel_buckets[upcoming] : -1);
}

static sw_status next(sw_stream *stream, int lane, const sw_batch **batch)
{
    sw_bucket_walk *walk = (sw_bucket_walk *)stream;
    if (walk->nested)
        return walk->nested->ops->next(walk->nested, lane, batch);
    SW_TRY(walk->ops->next(walk, walk->lanes[lane].state, batch));
    if (!*batch)
        drop(walk, walk->lanes[lane].bucket);
    return SW_OK;
}

void *sw_bucket_walk_new(sw_ctx *ctx, const sw_bucket_walk_class *ops, size_t size, const sw_schema *schema)
{
    static const sw_stream_class stream_ops = {next_round, begin, next};
    sw_bucket_walk *walk = sw_stream_new(ctx, &stream_ops, size, schema);
    if (!walk)
        return NULL;
    walk->ops = ops;
    walk->nested_bucket = -1;
    walk->stream.elastic = true;
    walk->stream.least_memory =
        (size_t)ctx->lanes * (LANE_MEMORY_MIN + 256 * SW_KIB) + 3 * sw_batch_memory(ctx, schema);
    return walk;
}

int sw_walk_bucket_count(const sw_bucket_walk *walk, int index, const sw_stream *input, size_t memory)
{
    const sw_bucket_walk *parent = walk->parent;
    if (parent)
        return sw_bucket_count_like(parent->partitioners[index], parent->nested_bucket, input->row_estimate,
                                    memory);
    return sw_bucket_count(input->ctx, input->schema, input->row_estimate, memory);
}
