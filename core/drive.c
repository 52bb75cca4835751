/* Runs the morsels of a round on the lanes. */
#include "core/drive.h"

size_t sw_memory_spare(const sw_ctx *ctx)
{
    const size_t total = sw_memory_total(ctx), free = sw_memory_free(ctx);
    const size_t margin = SW_MIN(total / 8, total / 32 + (size_t)ctx->lanes * 2 * SW_MIB);
    const size_t unit = (size_t)1 << sw_bit_width(total / 64);
    const size_t used = sw_round_up(total - free + margin, unit);
    return SW_MAX(total - SW_MIN(total, used), free / 2 / SW_MIB * SW_MIB);
}

static sw_status start_round(sw_driver *driver)
{
    bool more = false;
    SW_TRY(sw_check(driver->ctx));
    SW_TRY(driver->input->ops->next_round(driver->input, driver->input_memory, &more));
    if (!more) {
        sw_stream_close(driver->input);
        driver->input = NULL;
    }
    return SW_OK;
}

sw_status sw_driver_start_within(sw_driver *driver, sw_stream *input, size_t input_memory)
{
    *driver = (sw_driver){.ctx = input->ctx, .input = input, .input_memory = input_memory};
    return start_round(driver);
}

sw_status sw_driver_start(sw_driver *driver, sw_ctx *ctx, sw_stream *input, size_t sink_wants)
{
    SW_NEED(ctx, input);
    const size_t spare = sw_memory_spare(ctx);
    const size_t beyond_least = spare - SW_MIN(spare, input->least_memory);
    const size_t floor = spare / 8;
    const size_t share = SW_MIN(sink_wants, SW_MAX(input->elastic ? beyond_least / 2 : beyond_least, floor));
    SW_TRY(sw_driver_start_within(driver, input, spare - share));
    driver->sink_memory = share;
    ctx->progress.stage++;
    return SW_OK;
}

typedef struct {
    sw_driver *driver;
    sw_sink *sink;
    int64_t stop;
    _Atomic int64_t first_missing;
} stretch;

static sw_status end_morsel(sw_sink *sink, int lane, int64_t morsel)
{
    return sink->ops->end_morsel ? sink->ops->end_morsel(sink, lane, morsel) : SW_OK;
}

static sw_status run_lane(void *arg, int lane)
{
    stretch *run = arg;
    const sw_driver *driver = run->driver;
    sw_stream *input = driver->input;
    for (int64_t morsel = driver->next_morsel + lane; morsel < run->stop; morsel += driver->ctx->lanes) {
        bool found = false;
        SW_TRY(sw_check(driver->ctx));
        SW_TRY(input->ops->begin(input, lane, morsel, &found));
        if (!found) {
            int64_t first = run->first_missing;
            while (morsel < first && !atomic_compare_exchange_weak(&run->first_missing, &first, morsel)) {
            }
            break;
        }
        for (;;) {
            const sw_batch *batch = NULL;
            SW_TRY(input->ops->next(input, lane, &batch));
            if (!batch)
                break;
            SW_TRY(run->sink->ops->push(run->sink, lane, driver->round_start + morsel, batch));
            SW_TRY(sw_check(driver->ctx));
        }
        SW_TRY(end_morsel(run->sink, lane, driver->round_start + morsel));
    }
    return SW_OK;
}

sw_status sw_driver_run(sw_driver *driver, sw_sink *sink, int64_t waves)
{
    const int lanes = driver->ctx->lanes;
    while (driver->input) {
        const int64_t stop = waves == INT64_MAX ? INT64_MAX : driver->next_morsel + waves * lanes;
        stretch run = {driver, sink, stop, INT64_MAX};
        SW_TRY(sw_parallel(driver->ctx, run_lane, &run));
        int64_t count = run.first_missing;
        if (count == INT64_MAX) {
            driver->next_morsel = stop;
            return SW_OK;
        }
        /* Empty morsels fill the last wave, so that the next round starts on lane 0. */
        for (; count % lanes; count++)
            SW_TRY(end_morsel(sink, (int)(count % lanes), driver->round_start + count));
        driver->round_start += count;
        driver->next_morsel = 0;
        SW_TRY(start_round(driver));
        if (waves != INT64_MAX)
            break;
    }
    return SW_OK;
}

sw_status sw_drive(sw_ctx *ctx, sw_stream *input, sw_sink *sink)
{
    sw_driver driver;
    SW_TRY(sw_driver_start(&driver, ctx, input, sink->wanted_memory));
    if (sink->ops->start)
        SW_TRY(sink->ops->start(sink, driver.sink_memory));
    SW_TRY(sw_driver_run(&driver, sink, INT64_MAX));
    return sink->ops->finish ? sink->ops->finish(sink) : SW_OK;
}

typedef struct {
    sw_sink sink;
    _Atomic int64_t rows;
} row_counter;

static sw_status count_batch(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    (void)lane, (void)morsel;
    ((row_counter *)sink)->rows += (int64_t)batch->rows;
    return SW_OK;
}

sw_status sw_count_rows(sw_ctx *ctx, sw_stream *input, int64_t *rows)
{
    static const sw_sink_class ops = {.push = count_batch};
    row_counter counter = {.sink.ops = &ops};
    const sw_status status = sw_drive(ctx, input, &counter.sink);
    *rows = counter.rows;
    return status;
}
