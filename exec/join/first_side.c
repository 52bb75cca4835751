/* Estimates ignore filters. So where the side that looks smaller is still large, a filter on the other is
 * tried on the first rows of its scan. */
#include "exec/join/first_side.h"

#include "core/drive.h"

enum { LARGE_ROWS = 128 * 1024, TRIAL_ROWS = 32 * 1024, PASSED_ROWS_MIN = 16 };
static const double SAFETY_FACTOR = 3; /* The first rows may be unlike the rest. */

static sw_status count_first_rows(sw_stream *rows, uint64_t read_before, uint64_t *passed)
{
    sw_ctx *ctx = rows->ctx;
    bool found = false;
    SW_TRY(rows->ops->next_round(rows, sw_memory_spare(ctx), &found));
    if (found)
        SW_TRY(rows->ops->begin(rows, 0, 0, &found));
    while (found && ctx->progress.rows_read - read_before < TRIAL_ROWS) {
        const sw_batch *batch = NULL;
        SW_TRY(rows->ops->next(rows, 0, &batch));
        found = batch;
        *passed += batch ? batch->rows : 0;
    }
    return SW_OK;
}

/* Lowers *bytes by the share of rows that its filter drops. If hardly any pass, the rows may be in the order
 * of what it tests, and then the first say nothing of the rest. */
static sw_status allow_for_filter(const sw_stream *side, double *bytes)
{
    sw_stream *scan = side->filtered_scan;
    if (!scan)
        return SW_OK;
    sw_progress *progress = &side->ctx->progress;
    const uint64_t done = progress->done, total = progress->total, read_before = progress->rows_read;
    uint64_t passed = 0;
    sw_stream *trial = scan->again(scan, NULL, 0);
    SW_NEED(side->ctx, trial);
    SW_TRY(count_first_rows(trial, read_before, &passed));
    sw_stream_close(trial);
    if (passed >= PASSED_ROWS_MIN)
        *bytes *= SW_MIN(SAFETY_FACTOR * (double)passed / (double)(progress->rows_read - read_before), 1);
    progress->done = done;
    progress->total = total;
    progress->rows_read = read_before;
    return SW_OK;
}

static int smaller(const double bytes[2])
{
    return bytes[SW_LEFT] * 1.5 < bytes[SW_RIGHT] ? SW_LEFT : SW_RIGHT;
}

sw_status sw_join_first_side(sw_stream *const inputs[2], int *first)
{
    double bytes[2];
    for (int side = SW_LEFT; side <= SW_RIGHT; side++) {
        const int64_t rows = inputs[side]->row_estimate;
        bytes[side] =
            (rows < 0 ? 1e9 : (double)rows) * (double)(sw_schema_row_width(inputs[side]->schema) + 16);
    }
    const int guess = smaller(bytes);
    if (inputs[guess]->row_estimate >= LARGE_ROWS)
        SW_TRY(allow_for_filter(inputs[!guess], &bytes[!guess]));
    if (smaller(bytes) != guess)
        SW_TRY(allow_for_filter(inputs[guess], &bytes[guess]));
    *first = smaller(bytes);
    return SW_OK;
}
