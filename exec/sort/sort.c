/* The external sort: a sample sort.
 *
 * The first rows are spooled, and a sample of them cuts the key's range into buckets. All rows then go
 * to their buckets, in input order, and each bucket is sorted in cache. A bucket that came out too large,
 * as when the first rows were not like the rest, is sorted in the same way from a sample of all its rows.
 *
 * Memory: the partitioner's share, and then one bucket for each lane. */
#include "exec/bucket_walk.h"
#include "exec/operators.h"
#include "exec/sort/order.h"
#include "exec/sort/splitters.h"
#include "spill/spool.h"

enum { HEAD_ROWS = 96 * 1024, HEAD_WAVES_MAX = 32 };

typedef struct {
    sw_bucket_walk walk;
    sw_sink sink;
    sw_key_list keys;
    sw_stream *input;
    sw_splitters *splitters;
    int64_t first_morsel; /* Added to the numbers of those that come in. */
} sort;

typedef struct {
    sw_bucket_reader *reader;
    const sw_batch *rows;
    const uint32_t *order;
    size_t emitted, batch_rows;
    sw_buffer scratch;
    sw_table *output;
} sort_lane;

static sort *new_sort(sw_stream *input, sw_key_list keys);

static sw_status push(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    const sort *self = (sort *)((char *)sink - offsetof(sort, sink));
    uint16_t buckets[SW_BATCH_ROWS];
    sw_splitters_route(self->splitters, batch, buckets);
    return sw_partitioner_add(self->walk.partitioners[0], lane, self->first_morsel + morsel, batch, buckets);
}

static sw_status make_buckets(sort *self, sw_partitioner *sampled, int bucket, int64_t rows, size_t memory)
{
    sw_bucket_walk *walk = &self->walk;
    const sw_stream *stream = &walk->stream;
    const int wanted = sw_bucket_count_like(sampled, bucket, rows, memory);
    self->splitters =
        sw_splitters_new(stream->heap, sampled, bucket, stream->schema, self->keys, wanted, memory / 2);
    SW_NEED(stream->ctx, self->splitters);
    walk->bucket_count = sw_splitters_bucket_count(self->splitters);
    walk->partitioners[0] =
        sw_partitioner_new(stream->heap, stream->schema, walk->bucket_count, memory, true);
    SW_NEED(stream->ctx, walk->partitioners[0]);
    return SW_OK;
}

static sw_status fill_from_parent(sort *self)
{
    sw_driver driver;
    const int64_t rows = self->input->row_estimate;
    SW_TRY(sw_driver_start(&driver, self->walk.stream.ctx, self->input, SIZE_MAX));
    SW_TRY(make_buckets(self, self->walk.parent->partitioners[0], self->walk.parent->nested_bucket, rows,
                        driver.sink_memory));
    return sw_driver_run(&driver, &self->sink, INT64_MAX);
}

/* Lanes wait for each other at every look, so looks get rarer while few rows come. */
static sw_status spool_head(sw_driver *driver, sw_spool_sink *head)
{
    for (int64_t looks = 0; driver->input; looks++) {
        const sw_bucket_size size = sw_bucket_measure(head->spool, 0);
        if (size.rows >= HEAD_ROWS || size.stored_bytes >= driver->sink_memory)
            break;
        SW_TRY(sw_driver_run(driver, &head->sink, SW_CLAMP(looks * looks / 2, 1, HEAD_WAVES_MAX)));
    }
    return SW_OK;
}

static sw_status fill(sw_bucket_walk *walk, size_t memory)
{
    (void)memory;
    sort *self = (sort *)walk;
    sw_ctx *ctx = walk->stream.ctx;
    if (walk->parent)
        return fill_from_parent(self);

    sw_driver driver;
    SW_TRY(sw_driver_start(&driver, ctx, self->input, SIZE_MAX));
    const size_t share = driver.sink_memory;
    sw_spool_sink head = sw_spool_sink_new(walk->stream.heap, walk->stream.schema, share / 2);
    SW_NEED(ctx, head.spool);
    SW_TRY(spool_head(&driver, &head));
    SW_TRY(sw_partitioner_seal(head.spool, driver.input ? share / 8 : SIZE_MAX));
    const int64_t head_rows = (int64_t)sw_bucket_measure(head.spool, 0).rows;
    if (!driver.input && (!head_rows || (head_rows <= SW_MORSEL_ROWS && !ctx->settings.force_spill))) {
        walk->partitioners[0] = head.spool;
        walk->bucket_count = 1;
        return SW_OK;
    }

    SW_TRY(sw_partitioner_seal(head.spool, share / 8));
    const int64_t estimate = driver.input ? driver.input->row_estimate : head_rows;
    sw_stream *again = sw_bucket_stream(head.spool, 0);
    SW_NEED(ctx, again);
    const size_t for_head = SW_MIN(sw_partitioner_bytes(head.spool) + again->least_memory, share / 2);
    SW_TRY(make_buckets(self, head.spool, 0, estimate < head_rows ? -1 : estimate, share - for_head));
    sw_driver replay;
    SW_TRY(sw_driver_start_within(&replay, again, again->least_memory));
    SW_TRY(sw_driver_run(&replay, &self->sink, INT64_MAX));
    sw_partitioner_free(head.spool);
    self->first_morsel = replay.round_start;
    return sw_driver_run(&driver, &self->sink, INT64_MAX);
}

static uint64_t work_bytes(sw_bucket_walk *walk, int bucket)
{
    const sw_bucket_size size = sw_bucket_measure(walk->partitioners[0], bucket);
    return size.load_bytes + size.rows * (SW_ORDER_ROW_BYTES + SW_ORDER_ROW_BYTES / 8);
}

static sw_status split(sw_bucket_walk *walk, int bucket, sw_stream **nested)
{
    const sort *self = (sort *)walk;
    if (sw_bucket_measure(walk->partitioners[0], bucket).rows == 1)
        return SW_OK;
    *nested = sw_bucket_stream(walk->partitioners[0], bucket);
    if (!self->splitters || !sw_splitters_keys_equal(self->splitters, bucket)) {
        sort *inner = new_sort(*nested, self->keys);
        SW_NEED(walk->stream.ctx, inner);
        inner->walk.parent = walk;
        *nested = &inner->walk.stream;
    }
    SW_NEED(walk->stream.ctx, *nested);
    return SW_OK;
}

static void *new_lane(sw_bucket_walk *walk, sw_heap *heap, sw_bucket_reader *const *readers)
{
    sort_lane *lane = SW_NEW(heap, sort_lane, 1);
    sw_table *output = sw_table_new(heap, walk->stream.schema);
    if (!lane || !output)
        return NULL;
    *lane = (sort_lane){.reader = readers[0],
                        .batch_rows = sw_batch_rows(walk->stream.ctx, walk->stream.schema),
                        .scratch = {.heap = heap},
                        .output = output};
    return lane;
}

static sw_status begin(sw_bucket_walk *walk, void *state, int bucket, int upcoming)
{
    const sort *self = (sort *)walk;
    sort_lane *lane = state;
    lane->emitted = 0;
    SW_TRY(sw_bucket_load(lane->reader, bucket, upcoming, &lane->rows));
    return sw_order_rows(lane->rows, self->keys.keys, self->keys.count, &lane->scratch, &lane->order);
}

static sw_status next(sw_bucket_walk *walk, void *state, const sw_batch **batch)
{
    (void)walk;
    sort_lane *lane = state;
    const size_t first = lane->emitted, count = SW_MIN(lane->rows->rows - first, lane->batch_rows);
    lane->emitted += count;
    *batch = count ? &lane->output->batch : NULL;
    return sw_table_gather(lane->output, lane->rows, lane->order + first, count);
}

static sort *new_sort(sw_stream *input, sw_key_list keys)
{
    static const sw_bucket_walk_class ops = {fill, work_bytes, split, new_lane, begin, next};
    static const sw_sink_class sink_ops = {.push = push};
    sort *self = input ? sw_bucket_walk_new(input->ctx, &ops, sizeof *self, input->schema) : NULL;
    if (!self)
        return NULL;
    sw_heap *heap = self->walk.stream.heap;
    sw_heap_adopt(heap, input->heap);
    self->walk.stream.row_estimate = input->row_estimate;
    self->sink.ops = &sink_ops;
    self->input = input;
    self->keys = (sw_key_list){sw_copy(heap, keys.keys, (size_t)keys.count * sizeof *keys.keys), keys.count};
    return self->keys.keys ? self : NULL;
}

sw_stream *sw_sort(sw_stream *input, const sw_sort_key *keys, int key_count)
{
    if (!key_count)
        return input;
    sort *self = new_sort(input, (sw_key_list){keys, key_count});
    return self ? &self->walk.stream : NULL;
}
