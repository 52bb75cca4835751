/* The first rows of a sort. Each lane keeps a buffer of candidates; when that fills, it is cut back to the
 * limit, and its worst row becomes a bound that later rows must beat. What is left in the buffers is sorted.
 * Memory: a fixed share for each lane. Candidates with too much text for it go on to the sort early. */
#include "exec/sort/top_k.h"

#include "exec/map.h"
#include "exec/operators.h"
#include "exec/sort/order.h"

enum { RARE_CANDIDATES = 16 }; /* In a batch. */

typedef struct {
    sw_table *kept, *spare;
    sw_table *bound; /* One row, once the limit has been reached. */
    sw_table *picked;
    sw_buffer scratch;
    const sw_batch *batch; /* Of the input, with rows from `next_row` on still to take. */
    size_t next_row, row_count;
    size_t given; /* Of `kept`, while `giving`. */
    bool giving;
    uint32_t rows[SW_BATCH_ROWS + SW_SLACK];
    uint8_t mask[SW_BATCH_ROWS + SW_SLACK];
} top_lane;

typedef struct {
    sw_stream stream;
    sw_stream *input; /* NULL in the last round, which empties the buffers. */
    const sw_sort_key *keys;
    int key_count;
    size_t limit, buffer_bytes, batch_rows;
    sw_cutoff *cutoff;
    top_lane *lanes;
} top_stream;

static size_t most_buffer_bytes(const sw_ctx *ctx)
{
    return sw_memory_total(ctx) / (size_t)ctx->lanes / 16;
}

/* Twice the limit, with a guess at the text. */
static size_t buffer_row_bytes(const sw_schema *schema)
{
    return 2 * (2 * sw_schema_row_width(schema) + SW_ORDER_ROW_BYTES);
}

bool sw_top_k_fits(const sw_stream *input, int64_t limit)
{
    if (input->ctx->settings.force_spill && limit > 2)
        return false;
    return (size_t)limit <= most_buffer_bytes(input->ctx) / buffer_row_bytes(input->schema);
}

/* Marks the rows that do not sort after the bound on one key. It may mark more. */
SW_VECTORIZED static void mark_within(const sw_vector *key, size_t rows, sw_value bound, bool descending,
                                      uint8_t *restrict mask)
{
    if (bound.is_null) {
        memset(mask, descending, rows);
    } else if (key->storage == SW_INTS) {
        const int64_t *ints = key->ints, flip = -(int64_t)descending, most = bound.i ^ flip;
        for (size_t i = 0; i < rows; i++)
            mask[i] = (ints[i] ^ flip) <= most;
    } else if (key->storage == SW_FLOATS) {
        const double *floats = key->floats, sign = descending ? -1 : 1, most = bound.f * sign;
        for (size_t i = 0; i < rows; i++)
            mask[i] = !(floats[i] * sign > most);
    } else if (key->storage == SW_STRS) {
        const uint64_t flip = -(uint64_t)descending;
        const uint64_t most = __builtin_bswap64(sw_load_prefix(bound.s.data, bound.s.size)) ^ flip;
        for (size_t i = 0; i < rows; i++)
            mask[i] =
                (__builtin_bswap64(sw_load_prefix(key->strs[i].data, key->strs[i].size)) ^ flip) <= most;
    } else if (key->storage == SW_WIDES) {
        for (size_t i = 0; i < rows; i++)
            mask[i] = descending ? key->wides[i] >= bound.w : key->wides[i] <= bound.w;
    } else {
        memset(mask, 1, rows);
    }
    const uint8_t *valid = key->valid;
    const uint8_t null_passes = !descending || bound.is_null;
    for (size_t i = 0; valid && i < rows; i++)
        mask[i] = valid[i] ? mask[i] : null_passes;
}

/* Keeps the best of a batch's candidates, so that input in the worst order is not all copied. */
static sw_status cut_candidates(const top_stream *top, top_lane *lane)
{
    const sw_batch *candidates = lane->batch;
    if (lane->row_count < candidates->rows) {
        SW_TRY(sw_table_gather(lane->picked, candidates, lane->rows, lane->row_count));
        candidates = &lane->picked->batch;
    }
    const uint32_t *order = NULL;
    SW_TRY(sw_order_rows(candidates, top->keys, top->key_count, &lane->scratch, &order));
    memset(lane->mask, 0, lane->batch->rows);
    for (size_t i = 0; i < top->limit; i++)
        lane->mask[lane->rows[order[i]]] = 1;
    lane->row_count = sw_select(lane->mask, lane->batch->rows, lane->rows);
    return SW_OK;
}

/* A row that ties with the bound on every key loses, since it came later. */
static void drop_ties(const top_stream *top, top_lane *lane)
{
    size_t kept = 0;
    for (size_t i = 0; i < lane->row_count; i++) {
        const uint32_t row = lane->rows[i];
        lane->rows[kept] = row;
        kept += sw_compare_rows(lane->batch, row, &lane->bound->batch, 0, top->keys, top->key_count) < 0;
    }
    lane->row_count = kept;
}

static sw_status find_candidates(const top_stream *top, top_lane *lane)
{
    const sw_batch *batch = lane->batch;
    const sw_sort_key first = top->keys[0];
    if (lane->bound->rows)
        mark_within(&batch->columns[first.column], batch->rows,
                    sw_vector_get(&lane->bound->vectors[first.column], 0), first.descending, lane->mask);
    else
        memset(lane->mask, 1, batch->rows);
    lane->next_row = 0;
    lane->row_count = sw_select(lane->mask, batch->rows, lane->rows);
    if (lane->row_count > 4 * top->limit)
        SW_TRY(cut_candidates(top, lane));
    if (lane->bound->rows && lane->row_count < batch->rows)
        drop_ties(top, lane);
    return SW_OK;
}

/* Cuts the buffer back to the limit. Equal rows stay in the order in which they came. */
static sw_status compact(const top_stream *top, top_lane *lane)
{
    sw_table *kept = lane->kept;
    if (kept->rows < top->limit)
        return SW_OK;
    const sw_batch *all = sw_table_view(kept, 0, kept->rows);
    const uint32_t *order = NULL;
    SW_TRY(sw_order_rows(all, top->keys, top->key_count, &lane->scratch, &order));
    sw_table_clear(lane->spare);
    SW_TRY(sw_table_append(lane->spare, all, order, top->limit));
    sw_table_clear(lane->bound);
    SW_TRY(sw_table_append(lane->bound, all, &order[top->limit - 1], 1));
    const sw_batch *bound = sw_table_view(lane->bound, 0, 1);
    lane->kept = lane->spare;
    lane->spare = kept;
    if (top->cutoff)
        top->cutoff->lanes[lane - top->lanes] =
            (struct sw_lane_cutoff){true, sw_vector_get(&bound->columns[top->keys[0].column], 0)};
    return SW_OK;
}

static sw_status take_candidates(const top_stream *top, top_lane *lane)
{
    SW_TRY(sw_table_gather(lane->picked, lane->batch, lane->rows + lane->next_row,
                           lane->row_count - lane->next_row));
    const size_t count = sw_rows_within(&lane->picked->batch, 0, top->buffer_bytes / 4, NULL);
    SW_TRY(sw_table_append(lane->kept, &lane->picked->batch, NULL, count));
    lane->next_row += count;
    /* Once candidates are rare, a fresh bound costs little, and spares the scan from reading their pages. */
    const size_t slack = top->cutoff && count <= RARE_CANDIDATES ? top->limit / 8 + 1 : top->limit;
    if (lane->kept->rows < top->limit + slack && lane->kept->used_bytes < top->buffer_bytes)
        return SW_OK;
    SW_TRY(compact(top, lane));
    lane->giving = lane->kept->used_bytes > top->buffer_bytes / 4 * 3;
    return SW_OK;
}

static const sw_batch *give(const top_stream *top, top_lane *lane)
{
    const size_t first = lane->given, rows = SW_MIN(top->batch_rows, lane->kept->rows - first);
    lane->given += rows;
    if (rows)
        return sw_table_view(lane->kept, first, rows);
    sw_table_clear(lane->kept);
    lane->given = 0;
    lane->giving = false;
    return NULL;
}

static sw_status top_next(sw_stream *stream, int lane_number, const sw_batch **batch)
{
    top_stream *top = (top_stream *)stream;
    top_lane *lane = &top->lanes[lane_number];
    for (;;) {
        *batch = lane->giving ? give(top, lane) : NULL;
        if (*batch || !top->input)
            return SW_OK;
        if (lane->next_row < lane->row_count) {
            SW_TRY(take_candidates(top, lane));
            continue;
        }
        SW_TRY(sw_check(stream->ctx));
        SW_TRY(top->input->ops->next(top->input, lane_number, &lane->batch));
        if (!lane->batch)
            return SW_OK;
        SW_TRY(find_candidates(top, lane));
    }
}

static sw_status top_begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    top_stream *top = (top_stream *)stream;
    if (top->input)
        return top->input->ops->begin(top->input, lane, morsel, found);
    *found = top->lanes[lane].giving = morsel < stream->ctx->lanes;
    return SW_OK;
}

/* Two buffers in each lane, and their room to grow. */
static size_t own_memory(const top_stream *top)
{
    return 3 * top->buffer_bytes * (size_t)top->stream.ctx->lanes;
}

static sw_status top_next_round(sw_stream *stream, size_t memory, bool *more)
{
    top_stream *top = (top_stream *)stream;
    *more = top->input;
    if (!top->input)
        return SW_OK;
    bool input_has_more = false;
    SW_TRY(top->input->ops->next_round(top->input, memory - SW_MIN(own_memory(top), memory / 2),
                                       &input_has_more));
    if (!input_has_more) {
        sw_stream_close(top->input);
        top->input = NULL;
    }
    return SW_OK;
}

static bool start_lane(top_lane *lane, sw_heap *heap, const sw_schema *schema)
{
    lane->scratch.heap = heap;
    lane->kept = sw_table_new(heap, schema);
    lane->spare = sw_table_new(heap, schema);
    lane->bound = sw_table_new(heap, schema);
    lane->picked = sw_table_new(heap, schema);
    return lane->kept && lane->spare && lane->bound && lane->picked;
}

/* Rows of `input` in no order, among them the first `limit`. */
static sw_stream *candidates(sw_stream *input, const sw_sort_key *keys, int key_count, size_t limit,
                             sw_cutoff *cutoff)
{
    static const sw_stream_class ops = {top_next_round, top_begin, top_next};
    top_stream *top = input ? sw_stream_new(input->ctx, &ops, sizeof *top, input->schema) : NULL;
    if (!top)
        return NULL;
    sw_stream *stream = &top->stream;
    sw_ctx *ctx = stream->ctx;
    sw_stream_follow(stream, input);
    top->input = input;
    top->keys = SW_COPY(stream->heap, keys, key_count);
    top->key_count = key_count;
    top->limit = limit;
    top->cutoff = cutoff;
    top->batch_rows = sw_batch_rows(ctx, stream->schema);
    top->buffer_bytes =
        SW_MIN(most_buffer_bytes(ctx), 4 * SW_MIB + 2 * limit * buffer_row_bytes(stream->schema));
    stream->least_memory += own_memory(top);
    stream->row_estimate = (int64_t)(2 * limit) * ctx->lanes;
    top->lanes = SW_NEW(stream->heap, top_lane, ctx->lanes);
    if (!top->keys || !top->lanes)
        return NULL;
    for (int lane = 0; lane < ctx->lanes; lane++)
        if (!start_lane(&top->lanes[lane], stream->heap, stream->schema))
            return NULL;
    return stream;
}

sw_stream *sw_top_k(sw_stream *input, const sw_sort_key *keys, int key_count, int64_t limit,
                    sw_cutoff *cutoff)
{
    if (!input || limit <= 0 || !key_count)
        return sw_slice(input, 0, limit);
    if (!sw_top_k_fits(input, limit))
        return sw_slice(sw_sort(input, keys, key_count), 0, limit);
    const int width = input->schema->count;
    sw_sort_key *stable = SW_NEW(input->ctx->run, sw_sort_key, key_count + 1);
    if (!stable)
        return NULL;
    memcpy(stable, keys, sizeof *keys * (size_t)key_count);
    stable[key_count].column = width;
    sw_stream *best = candidates(sw_with_position(input, ""), keys, key_count, (size_t)limit, cutoff);
    return sw_pick_range(sw_slice(sw_sort(best, stable, key_count + 1), 0, limit), 0, width);
}
