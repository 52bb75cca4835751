/* Picks each row's bucket, for the partitioner. Memory: the partitioner's share. */
#include "core/drive.h"
#include "core/hash.h"
#include "core/rank.h"
#include "exec/eval.h"
#include "exec/map.h"
#include "exec/shuffle/shuffle.h"
#include "exec/sort/splitters.h"
#include "spill/shuffle.h"

enum {
    HASH_DEPTH = 1 << 20, /* No operator goes so deep, so a bucket's rows spread out again in its task. */
    RANGES_PER_BUCKET = 2,
    WAVES_BETWEEN_LOOKS = 4,
    GUESSED_ROWS = 1 << 20,
};

static const size_t ROUND_BYTES_MIN = 8 * SW_MIB, ROUND_BYTES_PER_BUCKET = 2 * SW_MIB;

typedef struct {
    sw_evaluator *evaluator;
    sw_table *keys;
} hashing_lane;

typedef struct {
    sw_sink sink;
    sw_ctx *ctx;
    const sw_route *route;
    const sw_schema *schema;
    sw_partitioner *partitioner;
    hashing_lane *lanes;
    sw_splitters *splitters;
} sender;

/* Floats that any operator takes as equal go to one bucket. */
static sw_status hash_rows(const sender *self, hashing_lane *lane, const sw_batch *rows, uint16_t *buckets)
{
    sw_table *keys = lane->keys;
    for (size_t first = 0; first < rows->rows; first += keys->batch.rows) {
        const sw_batch *values = NULL;
        SW_TRY(sw_evaluate_some(lane->evaluator, rows, first, &values));
        keys->batch.rows = values->rows;
        for (int key = 0; key < keys->column_count; key++) {
            sw_vector *vector = &keys->vectors[key];
            *vector = values->columns[key];
            if (vector->storage != SW_FLOATS)
                continue;
            SW_TRY(sw_column_start(&keys->columns[key], values->rows));
            for (size_t row = 0; row < values->rows; row++)
                keys->columns[key].ints[row] = sw_float_rank(vector->ints[row]);
            vector->ints = keys->columns[key].ints;
        }
        sw_hash_to_buckets(&keys->batch, keys->column_count, HASH_DEPTH, self->route->bucket_count,
                           buckets + first);
    }
    return SW_OK;
}

static void range_rows(const sender *self, const sw_batch *rows, uint16_t *buckets)
{
    const uint32_t ranges = (uint32_t)sw_splitters_bucket_count(self->splitters);
    const uint32_t scale = ((uint32_t)self->route->bucket_count << 16) / ranges;
    const int count = self->route->ranged_count;
    sw_vector keys[count];
    for (int key = 0; key < count; key++)
        keys[key] = rows->columns[self->route->ranged[key].column];
    sw_splitters_route(self->splitters, &(sw_batch){keys, count, rows->rows}, buckets);
    for (size_t row = 0; row < rows->rows; row++)
        buckets[row] = (uint16_t)(buckets[row] * scale >> 16);
}

static sw_status push(sw_sink *sink, int lane, int64_t morsel, const sw_batch *rows)
{
    const sender *self = (sender *)sink;
    uint16_t buckets[SW_BATCH_ROWS];
    if (self->lanes)
        SW_TRY(hash_rows(self, &self->lanes[lane], rows, buckets));
    else if (self->splitters)
        range_rows(self, rows, buckets);
    else if (self->route->parts_per_bucket)
        for (size_t row = 0; row < rows->rows; row++)
            buckets[row] = (uint16_t)((int)rows->columns[rows->column_count - 2].ints[row] /
                                      self->route->parts_per_bucket);
    else
        return sw_partitioner_add(self->partitioner, lane, morsel, rows, NULL);
    return sw_partitioner_add(self->partitioner, lane, morsel, rows, buckets);
}

/* Empties the partitioner before it would spill, or once each bucket has enough for one good read. */
static sw_status send_some(sender *self, sw_driver *driver, sw_shuffle_writer *writer)
{
    const sw_route *route = self->route;
    const size_t memory = driver->sink_memory;
    const size_t good = SW_MAX((size_t)route->bucket_count * ROUND_BYTES_PER_BUCKET, ROUND_BYTES_MIN);
    self->partitioner =
        sw_partitioner_new(self->ctx->run, self->schema, route->bucket_count, memory, route->ordered);
    SW_NEED(self->ctx, self->partitioner);
    while (driver->input && sw_partitioner_measure(self->partitioner).stored_bytes < SW_MIN(good, memory / 4))
        SW_TRY(sw_driver_run(driver, &self->sink, WAVES_BETWEEN_LOOKS));
    SW_TRY(sw_partitioner_seal(self->partitioner, memory));
    SW_TRY(sw_shuffle_append(writer, self->partitioner));
    sw_partitioner_free(self->partitioner);
    return SW_OK;
}

static sw_status prepare_hashing(sender *self)
{
    sw_heap *heap = self->ctx->run;
    const sw_route *route = self->route;
    sw_schema *keys = sw_schema_new(heap);
    self->lanes = SW_NEW(heap, hashing_lane, self->ctx->lanes);
    SW_NEED(self->ctx, keys && self->lanes);
    for (int key = 0; key < route->hashed_count; key++)
        SW_TRY(sw_schema_add(keys, "", route->hashed[key]->type));
    for (hashing_lane *lane = self->lanes; lane < self->lanes + self->ctx->lanes; lane++) {
        lane->evaluator = sw_evaluator_new(heap, self->schema, route->hashed, route->hashed_count);
        lane->keys = sw_table_new(heap, keys);
        SW_NEED(self->ctx, lane->evaluator && lane->keys);
    }
    return SW_OK;
}

/* Every sender must come to the same splitters, so nothing here may depend on the lanes or on what is free.
 */
static sw_status prepare_ranges(sender *self)
{
    sw_ctx *ctx = self->ctx;
    const sw_route *route = self->route;
    const size_t memory = ctx->settings.memory / 4, lane_memory = 2 * SW_MIB;
    if (!route->sample->row_estimate)
        return SW_OK;
    sw_sort_key *keys = sw_leading_keys(ctx->run, route->ranged_count, 0);
    SW_NEED(ctx, keys);
    for (int key = 0; key < route->ranged_count; key++)
        keys[key].descending = route->ranged[key].descending;
    sw_cursor cursor = {.stream = route->sample, .memory = memory};
    sw_partitioner *spool =
        sw_partitioner_new(ctx->run, cursor.stream->schema, 1, lane_memory * (size_t)ctx->lanes, false);
    SW_NEED(ctx, spool);
    for (const sw_batch *rows = NULL; sw_cursor_next(&cursor, &rows) == SW_OK && rows;)
        SW_TRY(sw_partitioner_add(spool, 0, 0, rows, NULL));
    SW_TRY(sw_check(ctx));
    SW_TRY(sw_partitioner_seal(spool, SIZE_MAX));
    self->splitters =
        sw_splitters_new(ctx->run, spool, 0, route->sample->schema, (sw_key_list){keys, route->ranged_count},
                         RANGES_PER_BUCKET * route->bucket_count, memory);
    SW_NEED(ctx, self->splitters);
    sw_partitioner_free(spool);
    sw_stream_close(cursor.stream);
    return SW_OK;
}

sw_status sw_send(sw_ctx *ctx, sw_stream *rows, const sw_route *route, const char *path)
{
    static const sw_sink_class ops = {.push = push};
    SW_NEED(ctx, rows && path);
    sender self = {.sink = {&ops, SIZE_MAX}, .ctx = ctx, .route = route, .schema = rows->schema};
    if (route->bucket_count > 1 && route->hashed_count)
        SW_TRY(prepare_hashing(&self));
    if (route->bucket_count > 1 && route->ranged_count)
        SW_TRY(prepare_ranges(&self));
    sw_shuffle_writer *writer = sw_shuffle_writer_new(ctx->run, path, route->bucket_count, route->ordered);
    SW_NEED(ctx, writer);
    sw_driver driver;
    SW_TRY(sw_driver_start(&driver, ctx, rows, SIZE_MAX));
    while (driver.input)
        SW_TRY(send_some(&self, &driver, writer));
    return sw_shuffle_publish(writer);
}

typedef struct {
    sw_map map;
    uint64_t gap;
} sampler;

/* One row of each gap, at a place that does not fall in step with the data. */
static sw_status keep_some(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    const uint64_t gap = ((sampler *)map)->gap, first = (uint64_t)lane->position, end = first + batch->rows;
    uint32_t rows[SW_BATCH_ROWS];
    size_t count = 0;
    for (uint64_t start = first / gap * gap; start < end; start += gap) {
        const uint64_t position = start + sw_hash_word(start) % gap;
        if (position >= first && position < end)
            rows[count++] = (uint32_t)(position - first);
    }
    return sw_table_gather(lane->out, batch, rows, count);
}

sw_stream *sw_sample(sw_stream *rows, const int *columns, int column_count, int count)
{
    if (!rows)
        return NULL;
    rows = rows->again ? rows->again(rows, columns, column_count) : sw_pick(rows, columns, column_count);
    sampler *self = rows ? sw_map_new(rows, sizeof *self, rows->schema, keep_some) : NULL;
    if (self)
        self->gap =
            (uint64_t)(rows->row_estimate < 0 ? GUESSED_ROWS : rows->row_estimate) / (uint64_t)count + 1;
    return (sw_stream *)self;
}

typedef struct {
    sw_map map;
    int part;
} tagger;

static sw_status add_tags(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    SW_TRY(sw_map_fill(lane, batch->column_count, (sw_value){.i = ((tagger *)map)->part}));
    return sw_map_positions(lane, batch->column_count + 1);
}

sw_stream *sw_tag(sw_stream *rows, const sw_schema *schema, int part)
{
    tagger *self = sw_map_new(rows, sizeof *self, schema, add_tags);
    if (self)
        self->part = part;
    return (sw_stream *)self;
}
