#include <sys/stat.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/console.h"
#include "cmd/preview.h"
#include "cmd/progress.h"
#include "cmd/relay.h"
#include "runner/summary.h"

void say_closing_line(const char *what, const sw_report *report)
{
    say("%s in %s; peak memory %s, spilled %s", what, time_text(report->seconds).text,
        size_text(sw_peak_resident_bytes()).text, size_text(report->spilled_bytes).text);
}

static void say_outcome(const char *path, const sw_report *report)
{
    char what[SW_MESSAGE_BYTES];
    const short_text rows = count_text(report->rows);
    if (path && strcmp(path, "-") != 0)
        snprintf(what, sizeof what, "wrote %s row%s (%s) to %s", rows.text, plural(report->rows),
                 size_text(report->bytes).text, path);
    else
        snprintf(what, sizeof what, "%s row%s", rows.text, plural(report->rows));

    if (report->outcome == SW_SKIPPED_LOCKED)
        say("skipped: another run is writing %s", path);
    else if (report->outcome == SW_SKIPPED_UNCHANGED)
        say("skipped: %s is up to date", path);
    else
        say_closing_line(what, report);
}

static bool goes_to_terminal(const char *path)
{
    struct stat named, terminal;
    if (!path || !isatty(STDOUT_FILENO))
        return false;
    return strcmp(path, "-") == 0 || strcmp(path, "/dev/tty") == 0 ||
           (stat(path, &named) == 0 && fstat(STDOUT_FILENO, &terminal) == 0 && S_ISCHR(named.st_mode) &&
            named.st_rdev == terminal.st_rdev);
}

sw_status run_command(sw_ctx *ctx, const invocation *call)
{
    sw_job job = call->job;
    relay escaper = {0};
    progress bar = {0};
    if (goes_to_terminal(job.output.path)) {
        job.output.path = "-";
        SW_TRY(relay_start(&escaper, ctx));
    } else {
        progress_start(&bar, ctx, false);
    }

    preview rows = {0};
    sw_report report;
    const sw_status status = sw_run(ctx, &job, NULL, &(sw_receiver){preview_open, &rows}, &report);
    progress_stop(&bar);
    relay_stop(&escaper);
    SW_TRY(status);

    if (!job.output.path) {
        preview_print(&rows);
        SW_TRY(flush_results(ctx));
    }
    if (!call->flags[FLAG_QUIET])
        say_outcome(job.output.path, &report);
    return SW_OK;
}
