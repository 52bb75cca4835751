/* One bucket as a stream. Its morsels are runs of the morsels that filled it, cut at the strands' marks. */
#include "spill/strand.h"

static const size_t READ_AHEAD_MIN = 256 * SW_KIB, READ_AHEAD_MAX = 4 * SW_MIB;
static const size_t RESTORED_BYTES = 192 * SW_KIB; /* A batch's strings that get their affixes back. */
static const double MORSEL_BYTES = 4e6;

typedef struct {
    sw_stream stream;
    sw_partitioner *partitioner;
    int bucket;
    sw_buffer edges; /* Morsel i is the filling morsels from edges[i] up to edges[i + 1]. */
    sw_bucket_reader **readers;
    const int *columns; /* Those that it gives; NULL for all. */
    sw_table **picked;  /* For each lane, if there are `columns`. */
} bucket_stream;

static sw_status cut_morsels(bucket_stream *self)
{
    const int lanes = self->stream.ctx->lanes;
    const sw_strand *strands = &sw_partitioner_strands(self->partitioner)->strands[self->bucket * lanes];
    const sw_bucket_size size = sw_bucket_measure(self->partitioner, self->bucket);
    const double rows_in_bytes = MORSEL_BYTES * (double)size.rows / ((double)size.stored_bytes + 1);
    const double wanted_rows = SW_MIN(rows_in_bytes, SW_MORSEL_ROWS * 0.75);
    int shift = 0;
    for (int lane = 0; lane < lanes; lane++)
        shift = SW_MAX(shift, strands[lane].mark_shift);

    uint64_t rows_cut = 0;
    SW_TRY(sw_buffer_append(&self->edges, &(int64_t){0}, sizeof(int64_t)));
    for (int64_t edge = 0; rows_cut < size.rows;) {
        uint64_t rows_before = 0;
        int64_t next = INT64_MAX;
        for (int lane = 0; lane < lanes; lane++) {
            const sw_strand_mark mark = sw_strand_seek(&strands[lane], edge);
            rows_before += mark.rows_before;
            next = SW_MIN(next, mark.morsel);
        }
        if ((double)(rows_before - rows_cut) > wanted_rows || next == INT64_MAX) {
            SW_TRY(sw_buffer_append(&self->edges, &edge, sizeof edge));
            rows_cut = rows_before;
        }
        if (next != INT64_MAX)
            edge = ((next >> shift) + 1) << shift;
    }
    return SW_OK;
}

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    bucket_stream *self = (bucket_stream *)stream;
    const int lanes = stream->ctx->lanes;
    *more = !self->edges.size;
    if (!*more) {
        for (int lane = 0; lane < lanes; lane++)
            sw_bucket_reader_free(self->readers[lane]);
        return SW_OK;
    }
    const size_t read_ahead = SW_CLAMP(memory / (size_t)lanes / 4, READ_AHEAD_MIN, READ_AHEAD_MAX);
    for (int lane = 0; lane < lanes; lane++) {
        self->readers[lane] = sw_bucket_reader_new(stream->heap, self->partitioner, read_ahead);
        SW_NEED(stream->ctx, self->readers[lane]);
    }
    return cut_morsels(self);
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    bucket_stream *self = (bucket_stream *)stream;
    const int64_t *edges = (const int64_t *)self->edges.data;
    *found = (size_t)morsel + 1 < self->edges.size / sizeof *edges;
    return *found ? sw_bucket_open_range(self->readers[lane], self->bucket, edges[morsel], edges[morsel + 1])
                  : SW_OK;
}

static sw_status next(sw_stream *stream, int lane, const sw_batch **batch)
{
    const bucket_stream *self = (bucket_stream *)stream;
    SW_TRY(sw_bucket_next(self->readers[lane], batch));
    if (*batch && self->columns) {
        sw_table *picked = self->picked[lane];
        for (int i = 0; i < picked->column_count; i++)
            picked->vectors[i] = (*batch)->columns[self->columns[i]];
        picked->batch.rows = (*batch)->rows;
        *batch = &picked->batch;
    }
    return SW_OK;
}

static sw_stream *again(sw_stream *stream, const int *columns, int count)
{
    const bucket_stream *self = (bucket_stream *)stream;
    bucket_stream *copy = (bucket_stream *)sw_bucket_stream(self->partitioner, self->bucket);
    if (!copy)
        return NULL;
    sw_ctx *ctx = stream->ctx;
    int *own = SW_NEW(copy->stream.heap, int, count);
    copy->stream.schema = sw_schema_pick(ctx->run, stream->schema, columns, count);
    copy->picked = SW_NEW(copy->stream.heap, sw_table *, ctx->lanes);
    if (!own || !copy->picked)
        return NULL;
    for (int i = 0; i < count; i++)
        own[i] = self->columns ? self->columns[columns[i]] : columns[i];
    copy->columns = own;
    for (int lane = 0; lane < ctx->lanes; lane++) {
        copy->picked[lane] = sw_table_new(copy->stream.heap, copy->stream.schema);
        if (!copy->picked[lane])
            return NULL;
    }
    return &copy->stream;
}

size_t sw_bucket_reader_memory(const sw_partitioner *partitioner)
{
    const sw_strand_set *set = sw_partitioner_strands(partitioner);
    const size_t lanes = (size_t)set->ctx->lanes;
    return sw_batch_memory(set->ctx, set->schema) / lanes + (lanes + 1) * set->page_size +
           (set->has_strings ? RESTORED_BYTES : 0);
}

sw_stream *sw_bucket_stream(sw_partitioner *partitioner, int bucket)
{
    static const sw_stream_class ops = {next_round, begin, next};
    if (!partitioner)
        return NULL;
    const sw_strand_set *set = sw_partitioner_strands(partitioner);
    sw_ctx *ctx = set->ctx;
    bucket_stream *self = sw_stream_new(ctx, &ops, sizeof *self, set->schema);
    if (!self)
        return NULL;
    self->partitioner = partitioner;
    self->bucket = bucket;
    self->stream.again = again;
    self->edges.heap = self->stream.heap;
    self->readers = SW_NEW(self->stream.heap, sw_bucket_reader *, ctx->lanes);
    self->stream.row_estimate = (int64_t)sw_bucket_measure(partitioner, bucket).rows;
    const size_t read_ahead =
        SW_CLAMP(sw_memory_total(ctx) / (size_t)ctx->lanes / 32, READ_AHEAD_MIN, READ_AHEAD_MAX);
    self->stream.least_memory = (size_t)ctx->lanes * (sw_bucket_reader_memory(partitioner) + read_ahead);
    return self->readers ? &self->stream : NULL;
}
