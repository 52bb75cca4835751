/* One row for each key, in input order. A first pass sends only keys and positions through the hash
 * aggregation, and a second passes over the whole rows and keeps the winners.
 * Memory: a bit for each row. Where that does not fit, the winners are sorted and read alongside. */
#include "exec/map.h"
#include "exec/operators.h"
#include "exec/rows/beside.h"
#include "exec/sequence.h"
#include "exec/serial.h"
#include "spill/partitioner.h"

typedef struct {
    sw_sequence sequence;
    sw_stream *input;
    const int *keys;
    int key_count;
    sw_fold fold;

    sw_buffer *sizes; /* For each lane, a morsel_size for each of its morsels. */
    int64_t morsels;
    uint64_t *starts; /* Each morsel's first bit, and then the end. */
    _Atomic uint64_t *winners;
} unique_stream;

typedef struct {
    sw_map map;
    unique_stream *unique;
} unique_map;

static int64_t morsel_of(int64_t position)
{
    return position >> SW_POSITION_ROW_BITS;
}

static uint64_t row_of(int64_t position)
{
    return (uint64_t)position & (((uint64_t)1 << SW_POSITION_ROW_BITS) - 1);
}

/* ---- The first pass ---- */

typedef struct {
    int64_t morsel;
    uint64_t rows;
} morsel_size;

static sw_status note_rows(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    const unique_stream *unique = ((unique_map *)map)->unique;
    sw_buffer *sizes = &unique->sizes[lane->number];
    const morsel_size now = {morsel_of(lane->position), row_of(lane->position) + batch->rows};
    if (row_of(lane->position))
        sizes->size -= sizeof now;
    SW_TRY(sw_buffer_append(sizes, &now, sizeof now));
    return sw_map_positions(lane, batch->column_count);
}

/* Gives each morsel its first bit. Call it once the first pass has read its input. */
static sw_status lay_out_bits(unique_stream *unique)
{
    sw_stream *stream = &unique->sequence.stream;
    for (int lane = 0; lane < stream->ctx->lanes; lane++) {
        const sw_buffer *sizes = &unique->sizes[lane];
        if (sizes->size)
            unique->morsels =
                SW_MAX(unique->morsels, ((morsel_size *)(sizes->data + sizes->size))[-1].morsel + 1);
    }
    uint64_t *starts = unique->starts = SW_NEW(stream->heap, uint64_t, unique->morsels + 1);
    SW_NEED(stream->ctx, starts);
    for (int lane = 0; lane < stream->ctx->lanes; lane++) {
        sw_buffer *sizes = &unique->sizes[lane];
        for (size_t i = 0; i < sizes->size / sizeof(morsel_size); i++) {
            const morsel_size size = ((morsel_size *)sizes->data)[i];
            starts[size.morsel + 1] = size.rows;
        }
        sw_buffer_release(sizes);
    }
    for (int64_t morsel = 0; morsel < unique->morsels; morsel++)
        starts[morsel + 1] += starts[morsel];
    return SW_OK;
}

typedef struct {
    sw_sink sink;
    unique_stream *unique;
    sw_partitioner *spool; /* In place of the bitmap. */
} winner_sink;

static sw_status start_winners(sw_sink *sink, size_t memory)
{
    winner_sink *winners = (winner_sink *)sink;
    unique_stream *unique = winners->unique;
    sw_stream *stream = &unique->sequence.stream;
    SW_TRY(lay_out_bits(unique));
    const size_t words = unique->starts[unique->morsels] / 64 + 1;
    const size_t bytes = words * sizeof(uint64_t);
    if (bytes <= SW_MIN(memory, unique->sequence.memory / 3) && !stream->ctx->settings.force_spill) {
        unique->sequence.held += bytes;
        unique->winners = SW_NEW(stream->heap, _Atomic uint64_t, words);
        SW_NEED(stream->ctx, unique->winners);
    } else {
        const sw_schema *schema = sw_schema_plus(stream->ctx, sw_schema_new(stream->heap), "", SW_INT64);
        SW_NEED(stream->ctx, schema);
        winners->spool = sw_partitioner_new(stream->heap, schema, 1, memory, false);
        SW_NEED(stream->ctx, winners->spool);
    }
    return SW_OK;
}

static sw_status push_winners(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    const winner_sink *winners = (winner_sink *)sink;
    const unique_stream *unique = winners->unique;
    const sw_batch positions = {&batch->columns[unique->key_count], 1, batch->rows};
    if (winners->spool)
        return sw_partitioner_add(winners->spool, lane, morsel, &positions, NULL);
    uint64_t bits[SW_BATCH_ROWS];
    for (size_t i = 0; i < batch->rows; i++) {
        const int64_t position = positions.columns->ints[i];
        bits[i] = unique->starts[morsel_of(position)] + row_of(position);
    }
    enum { AHEAD = 16 };
    for (size_t i = 0; i < batch->rows; i++) {
        __builtin_prefetch((const void *)&unique->winners[bits[SW_MIN(i + AHEAD, batch->rows - 1)] / 64], 1);
        atomic_fetch_or_explicit(&unique->winners[bits[i] / 64], (uint64_t)1 << bits[i] % 64,
                                 memory_order_relaxed);
    }
    return SW_OK;
}

/* ---- The second pass ---- */

static sw_status keep_marked(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    const unique_stream *unique = ((unique_map *)map)->unique;
    const int64_t morsel = morsel_of(lane->position);
    if (morsel >= unique->morsels)
        return sw_fail_changed(map->stream.ctx);
    const uint64_t first = unique->starts[morsel] + row_of(lane->position), end = first + batch->rows;
    if (end > unique->starts[morsel + 1])
        return sw_fail_changed(map->stream.ctx);
    uint32_t rows[SW_BATCH_ROWS];
    size_t count = 0;
    for (uint64_t bit = first; bit < end; bit = (bit | 63) + 1) {
        uint64_t word = atomic_load_explicit(&unique->winners[bit / 64], memory_order_relaxed) >> bit % 64;
        if (end - bit < 64)
            word &= ((uint64_t)1 << (end - bit)) - 1;
        for (; word; word &= word - 1)
            rows[count++] = (uint32_t)(bit - first) + (uint32_t)__builtin_ctzll(word);
    }
    return count == batch->rows ? SW_OK : sw_table_gather(lane->out, batch, rows, count);
}

typedef struct {
    sw_serial serial;
    const unique_stream *unique;
    sw_reader *winners;
} winner_filter;

static sw_status keep_listed(sw_serial *serial, const sw_batch *rows, sw_table *out, size_t *taken)
{
    const winner_filter *filter = (winner_filter *)serial;
    sw_reader *winners = filter->winners;
    uint32_t kept[SW_BATCH_ROWS];
    size_t count = 0;
    for (;; winners->row++) {
        SW_TRY(sw_reader_fill(winners));
        if (!winners->batch)
            break;
        const int64_t position = winners->batch->columns->ints[winners->row];
        const uint64_t row =
            filter->unique->starts[morsel_of(position)] + row_of(position) - (uint64_t)serial->row;
        if (row >= *taken)
            break;
        kept[count++] = (uint32_t)row;
    }
    return sw_table_append(out, rows, kept, count);
}

static sw_status filter_by_list(unique_stream *unique, sw_partitioner *spool, sw_stream **part)
{
    static const sw_serial_class kind = {.step = keep_listed};
    sw_stream *stream = &unique->sequence.stream;
    SW_TRY(sw_partitioner_seal(spool, 0));
    sw_stream *sorted = sw_sort(sw_bucket_stream(spool, 0), &(sw_sort_key){0, false}, 1);
    SW_TRY(sw_sequence_keep(&unique->sequence, &sorted));
    sw_partitioner_free(spool);
    winner_filter *filter = sw_serial_new(sw_again(unique->input), sizeof *filter, &kind, stream->schema);
    SW_NEED(stream->ctx, filter);
    filter->unique = unique;
    filter->winners = sw_serial_read(&filter->serial, sorted);
    SW_NEED(stream->ctx, filter->winners);
    *part = &filter->serial.stream;
    return SW_OK;
}

static sw_stream *map_with(unique_stream *unique, sw_stream *input, const sw_schema *schema,
                           sw_map_step *step)
{
    unique_map *map = sw_map_new(input, sizeof *map, schema, step);
    if (map)
        map->unique = unique;
    return (sw_stream *)map;
}

static sw_status run_passes(sw_sequence *sequence, sw_stream **part)
{
    static const sw_sink_class ops = {.start = start_winners, .push = push_winners};
    unique_stream *unique = (unique_stream *)sequence;
    sw_ctx *ctx = sequence->stream.ctx;
    SW_TRY(sw_sequence_keep(sequence, &unique->input));
    sw_stream *keys = unique->input->again(unique->input, unique->keys, unique->key_count);
    SW_NEED(ctx, keys);
    keys = map_with(unique, keys, sw_schema_plus(ctx, keys->schema, "", SW_INT64), note_rows);
    winner_sink winners = {.sink = {&ops, sw_memory_total(ctx) / 4}, .unique = unique};
    SW_TRY(sw_drive(ctx, sw_combine(keys, unique->key_count, &unique->fold, 1), &winners.sink));
    if (winners.spool)
        return filter_by_list(unique, winners.spool, part);
    *part = map_with(unique, sw_again(unique->input), sequence->stream.schema, keep_marked);
    return SW_OK;
}

static bool are_all_columns(const int *keys, int key_count, int width)
{
    int same = 0;
    while (same < key_count && keys[same] == same)
        same++;
    return same == width && key_count == width;
}

sw_stream *sw_unique(sw_stream *input, const int *keys, int key_count, bool keep_last)
{
    if (!input)
        return NULL;
    const sw_fold fold = keep_last ? SW_FOLD_MAX : SW_FOLD_MIN;
    /* The winners are then whole rows already, and sorting them costs less than a spool. */
    if (!input->again && are_all_columns(keys, key_count, input->schema->count)) {
        sw_stream *rows = sw_combine(sw_with_position(input, ""), key_count, &fold, 1);
        return sw_pick_range(sw_sort(rows, &(sw_sort_key){key_count, false}, 1), 0, key_count);
    }
    unique_stream *unique = sw_sequence_new(input->ctx, sizeof *unique, input->schema, run_passes, 1);
    if (!unique)
        return NULL;
    sw_stream *stream = &unique->sequence.stream;
    sw_sequence_adopt(&unique->sequence, input);
    unique->input = input;
    unique->keys = SW_COPY(stream->heap, keys, key_count);
    unique->key_count = key_count;
    unique->fold = fold;
    unique->sizes = SW_NEW(stream->heap, sw_buffer, stream->ctx->lanes);
    for (int lane = 0; unique->sizes && lane < stream->ctx->lanes; lane++)
        unique->sizes[lane].heap = stream->heap;
    return unique->keys && unique->sizes ? stream : NULL;
}
