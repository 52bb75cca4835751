/* The spilling hash aggregation.
 *
 * Each lane merges rows in a table of its own, and empties it into the partitioner when it is full. If
 * nearly every row is a new group the table saves nothing, and rows go straight to the partitioner for a
 * while. Then each bucket is merged in cache; one that is too large is combined again, on fresh hash bits.
 *
 * Memory: two fifths of the share for the lanes' tables, and the rest for the partitioner. */
#include "core/drive.h"
#include "exec/aggregate/groups.h"
#include "exec/bucket_walk.h"

enum {
    TRIAL_GROUPS = 32 * 1024, /* By now the repeats tell roughly how many groups there are. */
    GROUPS_MAX = 1536 * 1024, /* A larger table is slower than partitioning. */
    BYPASS_FACTOR = 64,       /* Rows that skip the table for each that was tried in vain. */
    BUCKETS_MIN = 8,          /* Once a table has overflowed, a low estimate is wrong. */
    DEPTH_MAX = 12,
};

typedef struct {
    sw_groups *groups;
    uint64_t rows;        /* Since the table was last empty. */
    uint64_t bypass_rows; /* Still to skip it. */
    bool tried, partitioned;
    sw_vector *slice;
} input_lane;

typedef struct {
    sw_bucket_walk walk;
    sw_sink sink;
    sw_stream *input;
    int key_count, fold_count, depth;
    sw_fold *folds;
    input_lane **lanes;
    size_t table_bytes;
} combine;

typedef struct {
    sw_bucket_reader *reader;
    sw_groups *groups;
    size_t emitted, batch_rows;
} output_lane;

static sw_stream *new_combine(sw_stream *input, int key_count, const sw_fold *folds, int fold_count,
                              int depth);

static sw_status partition(combine *self, int lane, const sw_batch *rows)
{
    self->lanes[lane]->partitioned = true;
    return sw_partitioner_add_hashed(self->walk.partitioners[0], lane, 0, rows, self->key_count, self->depth);
}

static sw_status empty_table(void *arg, int lane)
{
    combine *self = arg;
    input_lane *state = self->lanes[lane];
    const sw_batch *rows;
    for (size_t first = 0; (rows = sw_groups_view(state->groups, first, SW_BATCH_ROWS)); first += rows->rows)
        SW_TRY(partition(self, lane, rows));
    state->rows = 0;
    state->tried = false;
    return SW_OK;
}

/* If r of n rows are repeats, they were drawn from about n * n / 2r - n / 3 groups. */
static bool outgrows_table(const combine *self, const input_lane *state)
{
    const double rows = (double)state->rows, groups = (double)state->groups->count;
    const double fitting = groups * (double)self->table_bytes / (double)sw_groups_used_bytes(state->groups);
    return rows * rows / 2 > (rows - groups) * (SW_MIN(fitting, GROUPS_MAX) + rows / 3);
}

static sw_status merge_rows(combine *self, int lane, const sw_batch *rows)
{
    input_lane *state = self->lanes[lane];
    sw_groups *groups = state->groups;
    SW_TRY(sw_groups_add(groups, rows));
    state->rows += rows->rows;
    bool full = groups->count > GROUPS_MAX || sw_groups_used_bytes(groups) > self->table_bytes ||
                self->walk.stream.ctx->settings.force_spill;
    if (!state->tried && groups->count >= TRIAL_GROUPS) {
        state->tried = true;
        full |= outgrows_table(self, state);
    }
    if (!full)
        return SW_OK;
    if (state->rows < groups->count + groups->count / 2)
        state->bypass_rows = state->rows * BYPASS_FACTOR;
    const size_t count = groups->count;
    SW_TRY(empty_table(self, lane));
    return sw_groups_reset(groups, SW_MIN(count, TRIAL_GROUPS));
}

static sw_status push(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    (void)morsel;
    combine *self = (combine *)((char *)sink - offsetof(combine, sink));
    input_lane *state = self->lanes[lane];
    if (state->bypass_rows) {
        state->bypass_rows -= SW_MIN(state->bypass_rows, batch->rows);
        return partition(self, lane, batch);
    }
    for (size_t first = 0, count; first < batch->rows; first += count) {
        count = sw_rows_within(batch, first, self->table_bytes / 4, NULL);
        const sw_batch rows = sw_batch_slice(batch, first, count, state->slice);
        SW_TRY(merge_rows(self, lane, &rows));
    }
    return SW_OK;
}

static sw_status new_partitioner(combine *self, int bucket_count, size_t memory)
{
    sw_bucket_walk *walk = &self->walk;
    sw_partitioner_free(walk->partitioners[0]);
    walk->bucket_count = self->key_count ? bucket_count : 1;
    walk->partitioners[0] =
        sw_partitioner_new(walk->stream.heap, walk->stream.schema, walk->bucket_count, memory, false);
    SW_NEED(walk->stream.ctx, walk->partitioners[0]);
    return SW_OK;
}

static sw_status start_lanes(combine *self, sw_heap *heap)
{
    const sw_stream *stream = &self->walk.stream;
    self->lanes = SW_NEW(heap, input_lane *, stream->ctx->lanes);
    SW_NEED(stream->ctx, self->lanes);
    for (int lane = 0; lane < stream->ctx->lanes; lane++) {
        input_lane *state = self->lanes[lane] = sw_alloc(heap, sizeof *state);
        SW_NEED(stream->ctx, state);
        *state = (input_lane){
            .groups = sw_groups_new(heap, stream->schema, self->key_count, self->folds, self->fold_count),
            .slice = SW_NEW(heap, sw_vector, stream->schema->count)};
        SW_NEED(stream->ctx, state->groups && state->slice);
    }
    return SW_OK;
}

static sw_status fill(sw_bucket_walk *walk, size_t memory)
{
    (void)memory;
    combine *self = (combine *)walk;
    sw_ctx *ctx = walk->stream.ctx;
    sw_driver driver;
    SW_TRY(sw_driver_start(&driver, ctx, self->input, SIZE_MAX));
    const size_t for_tables = driver.sink_memory / 5 * 2, for_buckets = driver.sink_memory - for_tables;
    self->table_bytes = for_tables / (size_t)ctx->lanes / 8 * 5; /* The rest is room to grow into. */
    sw_heap *heap = sw_heap_new(walk->stream.heap);
    SW_TRY(start_lanes(self, heap));
    const int wanted = driver.input ? sw_walk_bucket_count(walk, 0, driver.input, for_buckets) : 1;
    SW_TRY(new_partitioner(self, SW_MAX(wanted, BUCKETS_MIN), for_buckets));
    SW_TRY(sw_driver_run(&driver, &self->sink, INT64_MAX));

    size_t left = 0;
    bool partitioned = false;
    for (int lane = 0; lane < ctx->lanes; lane++) {
        left += self->lanes[lane]->groups->count;
        partitioned |= self->lanes[lane]->partitioned;
    }
    if (!partitioned && !walk->parent)
        SW_TRY(new_partitioner(self, sw_bucket_count(ctx, walk->stream.schema, (int64_t)left, for_buckets),
                               for_buckets));
    SW_TRY(sw_parallel(ctx, empty_table, self));
    sw_heap_free(heap);
    return SW_OK;
}

static uint64_t work_bytes(sw_bucket_walk *walk, int bucket)
{
    const sw_bucket_size size = sw_bucket_measure(walk->partitioners[0], bucket);
    const uint64_t bytes =
        size.rows * (sw_schema_row_width(walk->stream.schema) + SW_KEY_SLOT_BYTES) + size.text_bytes;
    return bytes + bytes / 4;
}

static sw_status split(sw_bucket_walk *walk, int bucket, sw_stream **nested)
{
    const combine *self = (combine *)walk;
    if (self->depth == DEPTH_MAX ||
        sw_bucket_measure(walk->partitioners[0], bucket).rows <= (uint64_t)walk->stream.ctx->lanes)
        return SW_OK;
    sw_stream *rows = sw_bucket_stream(walk->partitioners[0], bucket);
    *nested = new_combine(rows, self->key_count, self->folds, self->fold_count, self->depth + 1);
    SW_NEED(walk->stream.ctx, *nested);
    ((sw_bucket_walk *)*nested)->parent = walk;
    return SW_OK;
}

static void *new_lane(sw_bucket_walk *walk, sw_heap *heap, sw_bucket_reader *const *readers)
{
    const combine *self = (combine *)walk;
    output_lane *lane = SW_NEW(heap, output_lane, 1);
    sw_groups *groups =
        sw_groups_new(heap, walk->stream.schema, self->key_count, self->folds, self->fold_count);
    if (!lane || !groups)
        return NULL;
    *lane = (output_lane){readers[0], groups, 0, sw_batch_rows(walk->stream.ctx, walk->stream.schema)};
    return lane;
}

static sw_status begin(sw_bucket_walk *walk, void *state, int bucket, int upcoming)
{
    output_lane *lane = state;
    lane->emitted = 0;
    SW_TRY(sw_bucket_open(lane->reader, bucket, upcoming));
    SW_TRY(sw_groups_reset(lane->groups, sw_bucket_measure(walk->partitioners[0], bucket).rows));
    for (;;) {
        const sw_batch *rows;
        SW_TRY(sw_bucket_next(lane->reader, &rows));
        if (!rows)
            return SW_OK;
        SW_TRY(sw_groups_add(lane->groups, rows));
    }
}

static sw_status next(sw_bucket_walk *walk, void *state, const sw_batch **batch)
{
    (void)walk;
    output_lane *lane = state;
    *batch = sw_groups_view(lane->groups, lane->emitted, lane->batch_rows);
    lane->emitted += lane->batch_rows;
    return SW_OK;
}

static sw_stream *new_combine(sw_stream *input, int key_count, const sw_fold *folds, int fold_count,
                              int depth)
{
    static const sw_bucket_walk_class ops = {fill, work_bytes, split, new_lane, begin, next};
    static const sw_sink_class sink_ops = {.push = push};
    combine *self = input ? sw_bucket_walk_new(input->ctx, &ops, sizeof *self, input->schema) : NULL;
    if (!self)
        return NULL;
    sw_stream *stream = &self->walk.stream;
    sw_heap_adopt(stream->heap, input->heap);
    stream->row_estimate = key_count ? input->row_estimate : 1;
    self->sink.ops = &sink_ops;
    self->input = input;
    self->key_count = key_count;
    self->fold_count = fold_count;
    self->depth = depth;
    self->folds = sw_copy(stream->heap, folds, (size_t)fold_count * sizeof *folds);
    return self->folds ? stream : NULL;
}

sw_stream *sw_combine(sw_stream *input, int key_count, const sw_fold *folds, int fold_count)
{
    return new_combine(input, key_count, folds, fold_count, 0);
}
