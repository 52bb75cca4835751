#include "cmd/progress.h"

#include <stdarg.h>
#include <unistd.h>

#include "cmd/console.h"
#include "runner/summary.h"

enum {
    BAR_CELLS = 10,
    BAR_DELAY_MILLIS = 300,
    BAR_MILLIS = 100,
    LOG_MILLIS = 10 * 1000,
    LOG_MILLIS_MAX = 300 * 1000
};

typedef struct {
    char text[256];
    size_t size;
} line;

SW_PRINTF(2, 3) static void add(line *to, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(to->text + to->size, sizeof to->text - to->size, format, args);
    va_end(args);
    to->size = strlen(to->text);
}

static line describe(const progress *self, bool with_bar)
{
    const sw_progress *now = &self->ctx->progress;
    const uint64_t total = now->total, done = now->done, spilled = now->spilled_bytes;
    const int started = now->stage, stage = SW_MAX(started, 1), stages = now->stages;
    const double seconds = sw_seconds() - self->started;
    const double share = total ? SW_MIN((double)done / (double)total, 1) : 0;

    line out = {.size = 0};
    if (with_bar && total)
        add(&out, "[%-*.*s] ", BAR_CELLS, (int)(share * BAR_CELLS), "##########");
    if (self->counts_values) {
        add(&out, "%s of %s values", count_text(done).text, count_text(total).text);
    } else {
        add(&out, "stage %d/%d, read %s", stage, SW_MAX(stage, stages), size_text(done).text);
        if (share < 1)
            add(&out, " at %s/s", size_text((uint64_t)((double)done / seconds)).text);
    }
    if (share > 0.01 && share < 1)
        add(&out, ", %s left", time_text(1 + seconds * (1 - share) / share).text);
    else
        add(&out, ", %s rows out", count_text(now->rows).text);
    add(&out, ", memory %s", size_text(sw_peak_resident_bytes()).text);
    if (spilled)
        add(&out, ", spilled %s", size_text(spilled).text);
    return out;
}

static void *draw_bar(void *arg)
{
    progress *self = arg;
    bool drawn = false;
    for (; sw_side_thread_rest(&self->side, drawn ? BAR_MILLIS : BAR_DELAY_MILLIS); drawn = true) {
        fprintf(stderr, "\r%.*s\033[K", terminal_width(STDERR_FILENO) - 1, describe(self, true).text);
        fflush(stderr);
    }
    if (drawn)
        fputs("\r\033[K", stderr);
    fflush(stderr);
    return NULL;
}

/* The lines thin out, so that a long job does not fill its log. */
static void *write_log(void *arg)
{
    progress *self = arg;
    for (long millis = LOG_MILLIS; sw_side_thread_rest(&self->side, millis);
         millis = SW_MIN(2 * millis, LOG_MILLIS_MAX))
        say("%s", describe(self, false).text);
    return NULL;
}

void progress_start(progress *self, const sw_ctx *ctx, bool counts_values)
{
    *self = (progress){.ctx = ctx, .counts_values = counts_values, .started = sw_seconds()};
    if (ctx->settings.note)
        sw_side_thread_start(&self->side, terminal_width(STDERR_FILENO) ? draw_bar : write_log, self);
}

void progress_stop(progress *self)
{
    sw_side_thread_stop(&self->side);
}
