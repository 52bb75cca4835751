/* Thins the input of a window whose reader keeps only each partition's first few rows. Each lane notes
 * the best words of the first order key (exec/sort/words.h) for as many partitions as its memory holds,
 * and drops a row once enough are strictly better. What is left is sorted and numbered as usual. */
#include "exec/key_table.h"
#include "exec/map.h"
#include "exec/operators.h"
#include "exec/sort/words.h"

typedef struct {
    sw_key_table *partitions;
    sw_buffer best; /* For each partition, `places` words in rising order. */
    sw_vector *keys;
} thinning_lane;

typedef struct {
    sw_map map;
    const int *partition_by;
    int partition_count;
    sw_sort_key order_by;
    size_t places, lane_memory;
    thinning_lane *lanes;
} thinning;

static sw_status number_partitions(const thinning *self, thinning_lane *own, const sw_batch *batch,
                                   uint32_t *ids)
{
    for (int i = 0; i < self->partition_count; i++)
        own->keys[i] = batch->columns[self->partition_by[i]];
    const sw_batch keys = {own->keys, self->partition_count, batch->rows};
    const size_t used = sw_key_table_bytes(own->partitions) + own->best.capacity;
    /* Half is left for the buffers to grow into. */
    const size_t room = self->lane_memory / 2 - SW_MIN(used, self->lane_memory / 2);
    if (sw_rows_within(&keys, 0, room, NULL) < keys.rows || !room) {
        sw_key_table_find(own->partitions, &keys, ids);
        return SW_OK;
    }
    SW_TRY(sw_key_table_add(own->partitions, &keys, ids));
    const size_t size = sw_key_table_keys(own->partitions)->rows * self->places * sizeof(int64_t);
    SW_TRY(sw_buffer_reserve(&own->best, size - own->best.size));
    for (; own->best.size < size; own->best.size += sizeof(int64_t))
        sw_store64(own->best.data + own->best.size, INT64_MAX);
    return SW_OK;
}

static void first_words(const thinning *self, const sw_batch *batch, const uint32_t *all_rows, int64_t *words)
{
    sw_key_words(batch, (sw_key_list){&self->order_by, 1}, (sw_key_depth){.past_nulls = true}, all_rows,
                 batch->rows, words);
    const uint8_t *valid = batch->columns[self->order_by.column].valid;
    for (size_t i = 0; valid && i < batch->rows; i++)
        words[i] = valid[i] ? words[i] : self->order_by.descending ? INT64_MAX : INT64_MIN;
}

static sw_status thin(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    const thinning *self = (thinning *)map;
    thinning_lane *own = &self->lanes[lane->number];
    uint32_t ids[SW_BATCH_ROWS], rows[SW_BATCH_ROWS];
    int64_t words[SW_BATCH_ROWS];
    for (uint32_t i = 0; i < SW_BATCH_ROWS; i++)
        rows[i] = i;
    SW_TRY(number_partitions(self, own, batch, ids));
    first_words(self, batch, rows, words);

    int64_t *all_best = (int64_t *)own->best.data;
    const size_t places = self->places;
    size_t count = 0;
    for (uint32_t i = 0; i < batch->rows; i++) {
        rows[count] = i;
        count += ids[i] == SW_NO_ROW || words[i] <= all_best[(ids[i] + 1) * places - 1];
    }
    for (size_t i = 0; i < count; i++) {
        if (ids[rows[i]] == SW_NO_ROW)
            continue;
        int64_t *best = all_best + ids[rows[i]] * places, word = words[rows[i]];
        for (size_t place = 0; place < places; place++) {
            const int64_t held = best[place];
            best[place] = SW_MIN(held, word);
            word = SW_MAX(held, word);
        }
    }
    return count == batch->rows ? SW_OK : sw_table_gather(lane->out, batch, rows, count);
}

sw_stream *sw_drop_outranked(sw_stream *input, const sw_window_spec *window, int places)
{
    thinning *self = input ? sw_map_new(input, sizeof *self, input->schema, thin) : NULL;
    if (!self)
        return NULL;
    sw_stream *stream = &self->map.stream;
    sw_ctx *ctx = stream->ctx;
    const sw_schema *keys =
        sw_schema_pick(stream->heap, stream->schema, window->partition_by, window->partition_count);
    self->partition_by = SW_COPY(stream->heap, window->partition_by, window->partition_count);
    self->partition_count = window->partition_count;
    self->order_by = window->order_by[0];
    self->places = (size_t)places;
    self->lane_memory = SW_MIN(sw_memory_total(ctx) / 4 / (size_t)ctx->lanes, 64 * SW_MIB);
    self->map.own_memory += self->lane_memory * (size_t)ctx->lanes;
    stream->least_memory += self->lane_memory * (size_t)ctx->lanes;
    self->lanes = SW_NEW(stream->heap, thinning_lane, ctx->lanes);
    for (int lane = 0; self->lanes && lane < ctx->lanes; lane++)
        self->lanes[lane] = (thinning_lane){.partitions = sw_key_table_new(stream->heap, keys),
                                            .best = {.heap = stream->heap},
                                            .keys = SW_NEW(stream->heap, sw_vector, window->partition_count)};
    return ctx->status == SW_OK ? stream : NULL;
}
