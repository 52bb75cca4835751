/* Receives a query's rows as Arrow. Each lane converts its own morsels, in pieces of bounded size. A visitor
 * gets each piece in its turn. A collection keeps them, and puts them in order at the end. */
#include "api/arrow_layout.h"
#include "api/arrow_writer.h"
#include "api/data.h"
#include "api/query.h"
#include "core/turn.h"

static const size_t PIECE_BYTES_MAX = 4 * SW_MIB, PIECE_BYTES_MIN = 64 * SW_KIB;
enum { PIECES_IN_SHARE = 4 }; /* Buffers grow by doubling. */

typedef struct {
    _Alignas(64) sw_arrow_writer *writer;
    size_t bytes;
    sw_vector *slice;
    sw_data *kept;
    sw_buffer morsels; /* Of each kept piece. */
    size_t merged;
} result_lane;

typedef struct {
    bool (*visit)(void *user, sw_data *rows); /* NULL to collect. */
    void *user;
    bool visited;
    sw_data *result; /* Of the latest attempt. For a visitor, it stays empty. */
} destination;

typedef struct {
    sw_sink sink;
    sw_ctx *ctx;
    destination *to;
    const sw_schema *schema;
    const struct ArrowSchema *described;
    sw_turn *turn;
    result_lane *lanes;
    int lane_count;
    size_t piece_bytes;
} receiver;

static sw_status start(sw_sink *sink, size_t memory)
{
    receiver *self = (receiver *)sink;
    self->piece_bytes =
        SW_CLAMP(memory / PIECES_IN_SHARE / (size_t)self->lane_count, PIECE_BYTES_MIN, PIECE_BYTES_MAX);
    return SW_OK;
}

static sw_status show(sw_ctx *ctx, destination *to, sw_data *rows)
{
    ctx->cannot_restart = to->visited = true;
    if (!to->visit(to->user, rows))
        ctx->cancelled = true;
    return sw_check(ctx);
}

static sw_status hand_on(receiver *self, result_lane *state, int64_t morsel)
{
    if (!sw_arrow_writer_rows(state->writer))
        return SW_OK;
    struct ArrowArray piece;
    state->bytes = 0;
    if (!self->to->visit) {
        SW_TRY(sw_buffer_append(&state->morsels, &morsel, sizeof morsel));
        SW_TRY(sw_arrow_writer_take(state->writer, &piece));
        return sw_data_add(self->ctx, state->kept, &piece);
    }
    SW_TRY(sw_turn_wait(self->turn, morsel));
    sw_data *rows = sw_data_new(self->ctx, self->described, self->schema);
    const bool ready = rows && sw_arrow_writer_take(state->writer, &piece) == SW_OK &&
                       sw_data_add(self->ctx, rows, &piece) == SW_OK;
    const sw_status status = ready ? show(self->ctx, self->to, rows) : sw_ctx_status(self->ctx);
    sw_data_release(rows);
    return status;
}

static sw_status push(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    receiver *self = (receiver *)sink;
    result_lane *state = &self->lanes[lane];
    for (size_t first = 0, rows = 0; first < batch->rows; first += rows) {
        rows = sw_rows_within(batch, first, self->piece_bytes / 2, &state->bytes);
        const sw_batch some = sw_batch_slice(batch, first, rows, state->slice);
        SW_TRY(sw_arrow_writer_add(state->writer, &some));
        if (state->bytes >= self->piece_bytes)
            SW_TRY(hand_on(self, state, morsel));
    }
    return SW_OK;
}

static sw_status end_morsel(sw_sink *sink, int lane, int64_t morsel)
{
    receiver *self = (receiver *)sink;
    SW_TRY(hand_on(self, &self->lanes[lane], morsel));
    sw_turn_pass(self->turn, morsel);
    return SW_OK;
}

static int64_t next_morsel(const result_lane *state)
{
    return state->merged < state->kept->batch_count ? ((const int64_t *)state->morsels.data)[state->merged]
                                                    : INT64_MAX;
}

static sw_status finish(sw_sink *sink)
{
    receiver *self = (receiver *)sink;
    for (;;) {
        result_lane *first = self->lanes;
        for (int lane = 1; lane < self->lane_count; lane++)
            if (next_morsel(&self->lanes[lane]) < next_morsel(first))
                first = &self->lanes[lane];
        if (next_morsel(first) == INT64_MAX)
            return SW_OK;
        SW_TRY(sw_data_add(self->ctx, self->to->result, &first->kept->batches[first->merged++]));
    }
}

static void release_lanes(void *arg)
{
    receiver *self = arg;
    for (int lane = 0; lane < self->lane_count; lane++)
        sw_data_release(self->lanes[lane].kept);
}

static sw_sink *open_receiver(void *user, sw_ctx *ctx, const sw_schema *schema)
{
    static const sw_sink_class CLASS = {start, push, end_morsel, finish};
    receiver *self = SW_NEW(ctx->run, receiver, 1);
    result_lane *lanes = sw_alloc(ctx->run, (size_t)ctx->lanes * sizeof *lanes);
    if (!self || !lanes)
        return NULL;
    *self = (receiver){.sink = {&CLASS, (size_t)ctx->lanes * PIECES_IN_SHARE * PIECE_BYTES_MAX},
                       .ctx = ctx,
                       .to = user,
                       .schema = schema,
                       .described = sw_arrow_schema_for(ctx->run, schema),
                       .turn = sw_turn_new(ctx->run),
                       .lanes = lanes};
    if (!self->described || !self->turn || sw_heap_defer(ctx->run, release_lanes, self) != SW_OK)
        return NULL;
    while (self->lane_count < ctx->lanes) {
        result_lane *state = &lanes[self->lane_count++];
        *state = (result_lane){.writer = sw_arrow_writer_new(ctx->run, schema, !self->to->visit),
                               .slice = SW_NEW(ctx->run, sw_vector, schema->count),
                               .kept = sw_data_new(ctx, self->described, schema),
                               .morsels.heap = ctx->run};
        if (!state->writer || !state->slice || !state->kept)
            return NULL;
    }
    sw_data_release(self->to->result);
    self->to->result = sw_data_new(ctx, self->described, schema);
    return self->to->result ? &self->sink : NULL;
}

static sw_status receive(sw_ctx *ctx, const sw_job *job, const sw_script *script, void *arg)
{
    destination *to = arg;
    if (job->output.path)
        return sw_fail(ctx, SW_USAGE, "the rows go to the caller, so the query can have no output");
    sw_report report;
    SW_TRY(sw_run(ctx, job, script, &(sw_receiver){open_receiver, to}, &report));
    ctx->progress.rows = report.rows;
    return to->visit && !to->visited ? show(ctx, to, to->result) : SW_OK;
}

sw_data *sw_query_collect(sw_query *query, const sw_part *plan)
{
    destination to = {0};
    if (sw_query_perform(query, plan, receive, &to) == SPILLWAY_OK)
        return to.result;
    sw_data_release(to.result);
    return NULL;
}

sw_code sw_query_visit(sw_query *query, const sw_part *plan, bool (*visit)(void *user, sw_data *rows),
                       void *user)
{
    destination to = {.visit = visit, .user = user};
    if (SW_GIVEN(query, visit))
        sw_query_perform(query, plan, receive, &to);
    sw_data_release(to.result);
    return sw_query_code(query);
}
