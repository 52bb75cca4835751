/* Groups that fit in memory are looked up as the rows pass. Otherwise the rows' keys are joined to them, and
 * the results sorted back into place. */
#include "exec/window/broadcast.h"

#include "exec/key_table.h"
#include "exec/map.h"
#include "exec/operators.h"
#include "spill/spool.h"

sw_stream *sw_zip_by_position(sw_sequence *sequence, sw_stream *beside, sw_stream *results)
{
    if (!results)
        return NULL;
    const int width = results->schema->count - 1;
    results = sw_pick_range(sw_sort(results, &(sw_sort_key){0, false}, 1), 1, width);
    return sw_sequence_keep(sequence, &results) == SW_OK ? sw_zip(beside, results) : NULL;
}

typedef struct {
    sw_map map;
    const int *keys;
    int key_count;
    sw_key_table *table; /* NULL without keys. */
    sw_table *results;
    uint32_t *result_of_key;
    sw_vector *key_vectors; /* For each lane. */
} lookup_map;

static sw_status look_up(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    const lookup_map *lookup = (lookup_map *)map;
    uint32_t rows[SW_BATCH_ROWS] = {0};
    if (lookup->table) {
        sw_vector *keys = lookup->key_vectors + lane->number * lookup->key_count;
        for (int i = 0; i < lookup->key_count; i++)
            keys[i] = batch->columns[lookup->keys[i]];
        sw_key_table_find(lookup->table, &(sw_batch){keys, lookup->key_count, batch->rows}, rows);
        for (size_t i = 0; i < batch->rows; i++) {
            SW_ASSERT(map->stream.ctx, rows[i] != SW_NO_ROW);
            rows[i] = lookup->result_of_key[rows[i]];
        }
    }
    for (int i = 0, column = batch->column_count; i < lookup->results->column_count; i++, column++)
        SW_TRY(sw_gather(&lookup->results->vectors[i], rows, batch->rows, &lane->out->columns[column],
                         &lane->out->vectors[column]));
    return SW_OK;
}

static sw_status load_groups(lookup_map *lookup, sw_stream *groups, size_t count)
{
    sw_table *results = lookup->results;
    SW_TRY(sw_table_reserve(results, count));
    if (lookup->table)
        SW_TRY(sw_key_table_reset(lookup->table, count));
    for (sw_cursor cursor = {.stream = groups, .memory = groups->least_memory};;) {
        const sw_batch *batch = NULL;
        SW_TRY(sw_cursor_next(&cursor, &batch));
        if (!batch)
            break;
        uint32_t ids[SW_BATCH_ROWS] = {0};
        if (lookup->table)
            SW_TRY(sw_key_table_add(lookup->table, batch, ids));
        for (size_t i = 0; i < batch->rows; i++)
            lookup->result_of_key[ids[i]] = (uint32_t)(results->rows + i);
        const sw_batch values = {batch->columns + lookup->key_count, results->column_count, batch->rows};
        SW_TRY(sw_table_append(results, &values, NULL, batch->rows));
    }
    sw_stream_close(groups);
    sw_table_view(results, 0, results->rows);
    return SW_OK;
}

static sw_stream *by_lookup(const int *keys, int key_count, sw_stream *groups, size_t count,
                            sw_stream *beside)
{
    sw_ctx *ctx = groups->ctx;
    const int width = groups->schema->count - key_count;
    const int *columns = sw_column_range(ctx->run, key_count, width);
    const sw_schema *added = columns ? sw_schema_pick(ctx->run, groups->schema, columns, width) : NULL;
    lookup_map *lookup =
        added ? sw_map_new(beside, sizeof *lookup, sw_schemas_beside(ctx, beside->schema, added), look_up)
              : NULL;
    sw_heap *heap = lookup ? sw_heap_new(lookup->map.stream.heap) : NULL;
    const sw_schema *key_schema = heap ? sw_schema_pick(heap, groups->schema, NULL, key_count) : NULL;
    if (!key_schema)
        return NULL;
    lookup->keys = keys;
    lookup->key_count = key_count;
    lookup->table = key_count ? sw_key_table_new(heap, key_schema) : NULL;
    lookup->results = sw_table_new(heap, added);
    lookup->result_of_key = SW_NEW(heap, uint32_t, count);
    lookup->key_vectors = SW_NEW(heap, sw_vector, ctx->lanes * key_count);
    if (ctx->status != SW_OK || load_groups(lookup, groups, count) != SW_OK)
        return NULL;
    lookup->map.own_memory += sw_heap_bytes(heap);
    lookup->map.stream.least_memory += sw_heap_bytes(heap);
    return &lookup->map.stream;
}

/* Gives each row's position and results. */
static sw_stream *by_join(sw_stream *keys, sw_stream *groups)
{
    if (!keys)
        return NULL;
    const int key_count = keys->schema->count, width = groups->schema->count - key_count;
    const int *leading = sw_column_range(keys->heap, 0, key_count);
    sw_join_column *columns = SW_NEW(keys->heap, sw_join_column, 1 + width);
    if (!leading || !columns)
        return NULL;
    columns[0] = (sw_join_column){"", key_count, -1};
    for (int i = 0; i < width; i++)
        columns[1 + i] = (sw_join_column){groups->schema->fields[key_count + i].name, -1, key_count + i};
    const sw_join_spec spec = {.kind = SW_JOIN_INNER,
                               .left_keys = leading,
                               .right_keys = leading,
                               .key_count = key_count,
                               .nulls_match = true,
                               .columns = columns,
                               .column_count = 1 + width};
    return sw_join(sw_with_position(sw_floats_as_bits(keys, key_count), ""),
                   sw_floats_as_bits(groups, key_count), &spec);
}

sw_stream *sw_broadcast(sw_sequence *sequence, sw_stream *rows, const int *keys, int key_count,
                        sw_stream *groups, sw_stream *beside)
{
    enum { KEY_TABLE_ROW_BYTES = 40 };
    const size_t room = (sequence->memory - SW_MIN(sequence->held, sequence->memory)) / 3;
    sw_partitioner *spool = groups && beside ? sw_spool(sequence->stream.heap, groups, room / 4) : NULL;
    groups = spool ? sw_bucket_stream(spool, 0) : NULL;
    if (!groups)
        return NULL;
    const sw_bucket_size size = sw_bucket_measure(spool, 0);
    const bool fits = size.load_bytes + size.rows * KEY_TABLE_ROW_BYTES <= room && size.rows < SW_NO_ROW;
    if (!key_count || (fits && !rows->ctx->settings.force_spill))
        beside = by_lookup(keys, key_count, groups, size.rows, beside);
    else
        beside = sw_zip_by_position(sequence, beside, by_join(rows->again(rows, keys, key_count), groups));
    if (beside)
        sw_partitioner_free(spool);
    return beside;
}
