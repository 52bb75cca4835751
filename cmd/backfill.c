#include "runner/backfill.h"

#include "cmd/command.h"
#include "cmd/console.h"
#include "cmd/progress.h"
#include "core/text.h"

typedef struct {
    const char *name;
    bool quiet, dry_run;
} listener;

static void on_value(void *user, const char *value, const sw_report *report, const char *error)
{
    const listener *self = user;
    if (error) {
        say("error: %s=%s: %s", self->name, value, error);
    } else if (self->dry_run) {
        printf("%s %s=", report->outcome == SW_WOULD_RUN ? "run " : "skip", self->name);
        put_name(stdout, value);
        putchar('\n');
    } else if (!self->quiet && report->outcome == SW_SKIPPED_LOCKED) {
        say("%s=%s: skipped, since another run is writing its output", self->name, value);
    } else if (!self->quiet && report->outcome == SW_RAN) {
        say("%s=%s: %s row%s in %s", self->name, value, count_text(report->rows).text, plural(report->rows),
            time_text(report->seconds).text);
    }
}

static void say_outcome(const invocation *call, const sw_backfill_report *report)
{
    char what[256];
    snprintf(what, sizeof what, "ran %d value%s, skipped %d, and wrote %s row%s", report->ran,
             plural((uint64_t)report->ran), report->skipped, count_text(report->total.rows).text,
             plural(report->total.rows));
    if (report->total.outcome == SW_SKIPPED_LOCKED)
        say("skipped: another run is writing %s", call->job.output.path);
    else if (call->flags[FLAG_DRY_RUN])
        say("would run %d value%s, and skip %d", report->ran, plural((uint64_t)report->ran), report->skipped);
    else
        say_closing_line(what, &report->total);
}

sw_status backfill_command(sw_ctx *ctx, const invocation *call)
{
    const char *const *flags = call->flags;
    int64_t jobs = 0;
    if (flags[FLAG_JOBS] && (!sw_parse_int(sw_str_of(flags[FLAG_JOBS]), &jobs) || jobs < 1))
        return sw_fail(ctx, SW_USAGE, "--jobs: \"%s\" is not a whole number from 1 up", flags[FLAG_JOBS]);

    listener user = {call->values.name, flags[FLAG_QUIET], flags[FLAG_DRY_RUN]};
    const sw_backfill_options options = {.config = call->config,
                                         .values = call->values,
                                         .jobs = (int)SW_MIN(jobs, SW_LANES_MAX),
                                         .force = flags[FLAG_FORCE],
                                         .keep_going = flags[FLAG_KEEP_GOING],
                                         .dry_run = flags[FLAG_DRY_RUN],
                                         .on_value = on_value,
                                         .user = &user};
    sw_backfill_report report;
    progress bar = {0};
    if (!options.dry_run)
        progress_start(&bar, ctx, true);
    const sw_status status = sw_backfill(ctx, &options, &report);
    progress_stop(&bar);
    SW_TRY(status);
    SW_TRY(flush_results(ctx));
    if (!user.quiet)
        say_outcome(call, &report);
    return SW_OK;
}
