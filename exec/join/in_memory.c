#include "exec/join/in_memory.h"

#include "core/drive.h"
#include "exec/join/probe.h"

/* One lane builds the table, and probing it misses the cache, so beyond this partitioning is faster. */
enum { BUILD_ROWS_MAX = 2 * 1024 * 1024 };

typedef struct {
    sw_stream stream;
    const sw_hash_join *plan;
    sw_stream *input; /* NULL in the last round, which gives the build side's lone rows. */
    sw_probe_task task;
    size_t held_bytes;
    sw_probe **probes;
} in_memory_join;

static uint64_t table_bytes(const sw_hash_join *plan, int side, sw_bucket_size size)
{
    return size.rows * sw_schema_row_width(plan->sides[side]) + size.text_bytes + size.text_bytes / 8 +
           sw_join_table_bytes(plan, size.rows, size.text_bytes);
}

size_t sw_join_may_hold(const sw_stream *probe, size_t available)
{
    /* Each join in a chain holds something, and the last must still have room to work. */
    const size_t floor = probe->elastic ? sw_memory_total(probe->ctx) / 5 * 2 : 0;
    return available - SW_MIN(available, floor);
}

bool sw_join_fits_in_memory(const sw_hash_join *plan, sw_bucket_size build, const sw_stream *probe,
                            size_t memory)
{
    const sw_ctx *ctx = probe->ctx;
    const int build_side = probe->schema == plan->sides[SW_LEFT] ? SW_RIGHT : SW_LEFT;
    const uint64_t table = table_bytes(plan, build_side, build);
    const size_t left = memory - SW_MIN(memory, probe->least_memory + sw_probe_memory(ctx, plan));
    /* A blocking operator on the probe side has its own work to do, in what the table leaves. */
    return !ctx->settings.force_spill && build.rows <= BUILD_ROWS_MAX &&
           table <= (probe->elastic ? left / 2 : left) &&
           table + sw_probe_memory(ctx, plan) <= sw_join_may_hold(probe, sw_memory_spare(ctx));
}

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    in_memory_join *self = (in_memory_join *)stream;
    *more = false;
    if (!self->input)
        return SW_OK;
    const size_t own = self->held_bytes + sw_probe_memory(stream->ctx, self->plan);
    SW_TRY(self->input->ops->next_round(self->input, memory - SW_MIN(memory, own), more));
    if (!*more) {
        sw_stream_close(self->input);
        self->input = NULL;
        *more = self->plan->lone[self->task.build_side];
    }
    return SW_OK;
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    const in_memory_join *self = (in_memory_join *)stream;
    if (self->input)
        return self->input->ops->begin(self->input, lane, morsel, found);
    const size_t first = (size_t)morsel * SW_MORSEL_ROWS, rows = self->task.table->rows.rows;
    *found = first < rows;
    if (*found)
        sw_probe_leftovers(self->probes[lane], self->task, first, SW_MIN(first + SW_MORSEL_ROWS, rows));
    return SW_OK;
}

static sw_status next(sw_stream *stream, int lane, const sw_batch **batch)
{
    const in_memory_join *self = (in_memory_join *)stream;
    for (;;) {
        SW_TRY(sw_probe_next(self->probes[lane], batch));
        if (*batch || !self->input)
            return SW_OK;
        const sw_batch *rows;
        SW_TRY(self->input->ops->next(self->input, lane, &rows));
        if (!rows)
            return SW_OK;
        sw_probe_rows(self->probes[lane], self->task, rows);
    }
}

static sw_status load(in_memory_join *self, sw_partitioner *build, int bucket_count)
{
    sw_ctx *ctx = self->stream.ctx;
    sw_table *rows = sw_table_new(self->stream.heap, self->plan->sides[self->task.build_side]);
    sw_bucket_reader *reader = sw_bucket_reader_new(self->stream.heap, build, 256 * SW_KIB);
    SW_NEED(ctx, rows && reader);
    SW_TRY(sw_table_reserve(rows, sw_partitioner_measure(build).rows));
    for (int bucket = 0; bucket < bucket_count; bucket++) {
        SW_TRY(sw_bucket_open(reader, bucket, -1));
        for (const sw_batch *batch;;) {
            SW_TRY(sw_bucket_next(reader, &batch));
            if (!batch)
                break;
            SW_TRY(sw_table_append(rows, batch, NULL, batch->rows));
        }
        sw_bucket_drop(build, bucket);
    }
    sw_bucket_reader_free(reader);
    sw_partitioner_free(build);
    return sw_join_table_build(self->task.table, self->plan, sw_table_view(rows, 0, rows->rows));
}

sw_stream *sw_join_in_memory(const sw_hash_join *plan, sw_partitioner *build, int bucket_count,
                             int build_side, sw_stream *probe)
{
    static const sw_stream_class ops = {next_round, begin, next};
    sw_ctx *ctx = probe->ctx;
    in_memory_join *self = sw_stream_new(ctx, &ops, sizeof *self, plan->output.schema);
    if (!self)
        return NULL;
    sw_heap *heap = self->stream.heap;
    self->plan = plan;
    self->input = probe;
    self->task = (sw_probe_task){.table = sw_join_table_new(heap, plan),
                                 .build_side = build_side,
                                 .shared = true,
                                 .pairs = plan->gives_pairs,
                                 .lone_probe = true};
    self->probes = SW_NEW(heap, sw_probe *, ctx->lanes);
    if (!self->task.table || !self->probes || load(self, build, bucket_count) != SW_OK)
        return NULL;
    self->held_bytes = sw_heap_bytes(heap);
    for (int lane = 0; lane < ctx->lanes; lane++)
        if (!(self->probes[lane] = sw_probe_new(heap, plan)))
            return NULL;
    sw_stream_follow(&self->stream, probe);
    return &self->stream;
}
