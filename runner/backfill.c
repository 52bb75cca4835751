/* Workers take the values in order. Each has a context of its own, with an equal share of the memory and
 * the threads. A value has its turn once all earlier ones have finished: it waits for that to commit, and
 * also to start if it may read what they write. */
#include "runner/backfill.h"

#include <stdio.h>

#include "core/thread.h"
#include "io/publish/fs.h"
#include "runner/backfill_layout.h"
#include "runner/cluster/cluster.h"
#include "runner/fingerprint.h"
#include "runner/side_thread.h"
#include "runner/step.h"
#include "runner/summary.h"

enum {
    WATCH_MILLIS = 20,
    RECORD_BYTES = 200, /* What the shared output keeps for each value, with room to grow. */
    FAILURES_LISTED = 20,
};

typedef struct backfill backfill;

typedef struct {
    backfill *all;
    sw_ctx *ctx;
    pthread_t thread;
    int index; /* Of its current value. */
    sw_heap *heap;
    sw_job job;
    sw_step step;
} worker;

struct backfill {
    sw_ctx *ctx;
    sw_heap *heap;
    const sw_backfill_options *options;
    sw_backfill_layout layout;
    sw_output *output; /* NULL if each value has its own. */
    sw_depfile *depfile;
    sw_cluster *cluster; /* NULL if the values run here. */
    worker *workers;
    int worker_count;
    sw_side_thread watcher;

    atomic_int next_value;
    atomic_bool stopping;
    pthread_mutex_t lock;
    pthread_cond_t turn_moved;
    int turn;

    /* These belong to the value whose turn it is. */
    sw_backfill_report *report;
    sw_commit_record last_record;
    bool any_changed;
    sw_status first_failure;
    char failures[SW_MESSAGE_BYTES / 2];
};

static void wait_for_turn(const worker *self)
{
    backfill *all = self->all;
    pthread_mutex_lock(&all->lock);
    while (all->turn != self->index)
        pthread_cond_wait(&all->turn_moved, &all->lock);
    pthread_mutex_unlock(&all->lock);
}

static void pass_turn(backfill *all)
{
    pthread_mutex_lock(&all->lock);
    all->turn++;
    pthread_cond_broadcast(&all->turn_moved);
    pthread_mutex_unlock(&all->lock);
}

/* The wait does not count against the value's timeout. */
static sw_status take_turn(void *arg)
{
    const worker *self = arg;
    const double started = sw_seconds();
    wait_for_turn(self);
    if (self->ctx->deadline > 0)
        self->ctx->deadline += sw_seconds() - started;
    if (self->all->stopping || self->all->ctx->cancelled)
        self->ctx->cancelled = true;
    return sw_check(self->ctx);
}

static sw_status list_inputs(worker *self)
{
    sw_step *step = &self->step;
    const sw_status status = sw_step_list_inputs(step);
    if (status != SW_OK && status != SW_NO_INPUT)
        return status;
    bool follows_others = false;
    SW_TRY(sw_plan_may_read(self->heap, step->plan, self->all->layout.output_prefix, &follows_others));
    if (self->all->worker_count == 1 || (status == SW_OK && !follows_others))
        return status;
    /* An earlier value may be about to write what is listed here, or what is missing. */
    sw_ctx_clear_error(self->ctx);
    SW_TRY(take_turn(self));
    return sw_step_list_inputs(step);
}

/* Whether a value that is merged again could undo what later values did. */
static bool merges_in_order(const sw_output_options *options)
{
    return options->mode == SW_MODE_MERGE && (!options->order_by || options->has_delete_when);
}

static sw_status check_rows_are_own(const worker *self)
{
    const sw_step *step = &self->step;
    if (!step->output || step->options.mode != SW_MODE_APPEND || self->all->options->force ||
        !sw_output_has_other_origin(step->output, &step->record))
        return SW_OK;
    return sw_fail(self->ctx, SW_PLAN,
                   "%s has rows for \"%s\" from a job in another place or with other input paths; --force "
                   "replaces them, and a job file with another name keeps both",
                   step->options.path, step->record.key);
}

static sw_status decide(worker *self, bool *needed)
{
    const backfill *all = self->all;
    sw_step *step = &self->step;
    const bool reads_output = step->inputs.reads_output;
    if (reads_output) {
        SW_TRY(take_turn(self));
        /* So a change reaches every later value, also if the backfill is killed in between. */
        if (self->index > 0)
            sw_chain_fingerprint(&step->record, &all->last_record);
    }
    bool current = false;
    SW_TRY(sw_step_is_current(step, &current));
    *needed = !current || all->options->force || (reads_output && all->any_changed);
    if (!*needed && self->index > 0 && merges_in_order(&step->options)) {
        SW_TRY(take_turn(self));
        *needed = (all->output && all->any_changed) ||
                  sw_output_was_overtaken(step->output, &step->record, &all->last_record);
    }
    return *needed ? check_rows_are_own(self) : SW_OK;
}

/* Taking a lock makes the output's parent directories, which a dry run must not. */
static bool needs_lock(const backfill *all, const sw_job *job)
{
    return !all->options->dry_run || sw_path_kind_of(job->output.path) != SW_PATH_ABSENT;
}

static sw_status run_value(worker *self)
{
    const backfill *all = self->all;
    sw_step *step = &self->step;
    self->heap = sw_heap_new(self->ctx->heap);
    SW_NEED(self->ctx, self->heap);
    SW_TRY(sw_backfill_job(self->heap, all->options, self->index, &self->job));
    SW_TRY(sw_step_load(step, NULL));
    if (!step->output && needs_lock(all, &self->job))
        SW_TRY(sw_step_lock(step));
    if (step->report.outcome == SW_SKIPPED_LOCKED)
        return SW_OK;

    bool needed = true;
    const sw_status listed = list_inputs(self);
    /* In a dry run, what is missing may be what an earlier value would have written. */
    if (listed == SW_NO_INPUT && all->options->dry_run && !all->output && all->any_changed)
        sw_note(self->ctx, "%s", self->ctx->message);
    else
        SW_TRY(listed == SW_OK ? decide(self, &needed) : listed);

    step->report.outcome = !needed ? SW_SKIPPED_UNCHANGED : all->options->dry_run ? SW_WOULD_RUN : SW_RAN;
    if (all->options->dry_run)
        return SW_OK;
    return needed ? sw_step_execute(step) : sw_step_write_depfile(step);
}

static void record_failure(backfill *all, const char *value, sw_status status)
{
    const size_t used = strlen(all->failures);
    if (all->report->failed++ == 0)
        all->first_failure = status;
    if (all->report->failed <= FAILURES_LISTED + 1)
        snprintf(all->failures + used, sizeof all->failures - used, "%s%s", used ? ", " : "",
                 all->report->failed <= FAILURES_LISTED ? value : "...");
    all->stopping = !all->options->keep_going;
}

/* In the value's turn. */
static void account(worker *self, sw_status status)
{
    backfill *all = self->all;
    const sw_backfill_options *options = all->options;
    const sw_report *report = &self->step.report;
    sw_backfill_report *sum = all->report;
    const bool skipped = report->outcome == SW_SKIPPED_UNCHANGED || report->outcome == SW_SKIPPED_LOCKED;
    const char *value = sw_param_value(self->job.params, options->values.name);
    value = value ? value : "?";

    sum->total.spilled_bytes += report->spilled_bytes;
    all->any_changed |= status == SW_OK && !skipped;
    all->last_record = status == SW_OK ? self->step.record : (sw_commit_record){0};
    if (status == SW_OK) {
        sum->total.rows += report->rows;
        sum->total.bytes += report->bytes;
        ++*(skipped ? &sum->skipped : &sum->ran);
    } else if (status == SW_CANCELLED || all->stopping) {
        all->stopping = true;
        return;
    } else {
        record_failure(all, value, status);
    }
    all->ctx->progress.done++;
    all->ctx->progress.rows = sum->total.rows;
    all->ctx->progress.spilled_bytes = sum->total.spilled_bytes;
    if (options->on_value)
        options->on_value(options->user, value, report, status == SW_OK ? NULL : self->ctx->message);
}

static void start_value(worker *self, int lanes)
{
    const backfill *all = self->all;
    sw_ctx *ctx = self->ctx;
    const double timeout = ctx->settings.timeout_seconds;
    sw_ctx_clear_error(ctx);
    ctx->lanes = lanes;
    ctx->cannot_restart = false;
    ctx->progress.spilled_bytes = 0;
    ctx->deadline = timeout > 0 ? sw_seconds() + timeout : 0;

    self->job = (sw_job){0};
    self->step = (sw_step){.ctx = ctx,
                           .job = &self->job,
                           .started = sw_seconds(),
                           .output = all->output,
                           .depfile = all->depfile,
                           .cluster = all->cluster,
                           .before_commit = take_turn,
                           .arg = self,
                           .record.is_backfill = true};
}

static void *work(void *arg)
{
    worker *self = arg;
    backfill *all = self->all;
    const int lanes = self->ctx->lanes;
    while (!all->stopping && !all->ctx->cancelled &&
           (self->index = all->next_value++) < all->options->values.count) {
        start_value(self, lanes);
        sw_status status = run_value(self);
        const bool own_summary = !all->layout.shares_summary && !all->options->dry_run;
        status = sw_step_close(&self->step, status, own_summary ? self->job.summary : NULL);
        wait_for_turn(self);
        account(self, status);
        pass_turn(all);
        sw_heap_free(self->heap);
    }
    return NULL;
}

/* A cancel may come from a signal handler, which can reach only the one context that it knows. */
static void *pass_on_cancel(void *arg)
{
    backfill *all = arg;
    while (sw_side_thread_rest(&all->watcher, WATCH_MILLIS))
        for (int i = 0; (all->ctx->cancelled || all->stopping) && i < all->worker_count; i++)
            all->workers[i].ctx->cancelled = true;
    return NULL;
}

static void free_ctx(void *ctx)
{
    sw_ctx_free(ctx);
}

static sw_status make_workers(backfill *all)
{
    const sw_backfill_options *options = all->options;
    sw_settings settings = all->ctx->settings;
    /* Up to a MiB fits in the reserve for code and stacks. Beyond that, pages may be huge ones. */
    const size_t held = sw_memory_peak(all->ctx) + (size_t)options->values.count * RECORD_BYTES;
    settings.memory -= held < SW_MIB ? 0 : SW_MIN(sw_round_up(held, 2 * SW_MIB), settings.memory / 2);

    /* Two values that wait for each other's lock and turn would never end. */
    const int jobs = options->jobs ? options->jobs : all->cluster ? all->cluster->slots : 1;
    const int wanted =
        all->layout.outputs_overlap || options->dry_run ? 1 : SW_MIN(jobs, options->values.count);
    const int count =
        (int)SW_CLAMP(settings.memory / SW_MEMORY_MIN, 1, (size_t)SW_CLAMP(wanted, 1, SW_LANES_MAX));
    if (count < wanted)
        sw_note(all->ctx, "the memory limit has room for %d of the %d jobs", count, wanted);
    settings.memory /= (size_t)count;
    settings.threads = SW_MAX(1, settings.threads / count);
    settings.spill_max_bytes = (settings.spill_max_bytes + (uint64_t)count - 1) / (uint64_t)count;

    all->workers = SW_NEW(all->heap, worker, count);
    SW_NEED(all->ctx, all->workers);
    for (; all->worker_count < count; all->worker_count++) {
        sw_ctx *ctx = sw_ctx_new(&settings);
        if (!ctx)
            return sw_fail(all->ctx, SW_IO, "the system refuses the address space; lower memory");
        SW_TRY(sw_heap_defer(all->heap, free_ctx, ctx));
        all->workers[all->worker_count] = (worker){.all = all, .ctx = ctx};
    }
    return SW_OK;
}

static sw_status run_workers(backfill *all)
{
    const int error = sw_side_thread_start(&all->watcher, pass_on_cancel, all);
    if (error)
        return sw_fail_errno(all->ctx, error, "start", "a thread");
    int started = 1;
    while (started < all->worker_count &&
           sw_thread_start(&all->workers[started].thread, SW_PLANNING_STACK_BYTES, work,
                           &all->workers[started]) == 0)
        started++;
    work(&all->workers[0]);
    for (int i = 1; i < started; i++)
        pthread_join(all->workers[i].thread, NULL);
    sw_side_thread_stop(&all->watcher);
    return SW_OK;
}

static sw_status verdict(backfill *all)
{
    const sw_backfill_report *report = all->report;
    const sw_backfill_values *values = &all->options->values;
    const int left = values->count - report->ran - report->skipped - report->failed;
    if (report->failed && !all->ctx->cancelled) {
        sw_ctx_clear_error(all->ctx);
        if (left)
            return sw_fail(
                all->ctx, all->first_failure,
                "the backfill stopped at %s=%s, with %d more to go; --keep-going goes on past failures",
                values->name, all->failures, left);
        return sw_fail(all->ctx, all->first_failure, "%d of %d values failed: %s=%s", report->failed,
                       values->count, values->name, all->failures);
    }
    if (left || report->failed)
        return sw_fail(all->ctx, SW_CANCELLED, "the backfill was cancelled");
    if (!report->ran)
        all->report->total.outcome = SW_SKIPPED_UNCHANGED;
    return all->depfile ? sw_depfile_publish(all->depfile) : SW_OK;
}

static sw_status run_all(backfill *all)
{
    sw_ctx *ctx = all->ctx;
    const sw_backfill_layout *layout = &all->layout;
    all->heap = sw_heap_new(ctx->heap);
    SW_NEED(ctx, all->heap);
    SW_TRY(sw_backfill_lay_out(all->heap, all->options, &all->layout));
    if (layout->shares_output && needs_lock(all, &layout->first)) {
        sw_output_options *output = SW_NEW(all->heap, sw_output_options, 1);
        SW_NEED(ctx, output);
        SW_TRY(sw_output_options_of(all->heap, &layout->first, output));
        SW_TRY(sw_output_lock(all->heap, output, &all->output));
        if (!all->output) {
            all->report->total.outcome = SW_SKIPPED_LOCKED;
            return SW_OK;
        }
    }
    ctx->deadline = 0;
    ctx->progress.total = (uint64_t)all->options->values.count;
    if (layout->shares_depfile && !all->options->dry_run) {
        all->depfile = sw_depfile_new(all->heap, layout->first.depfile);
        SW_NEED(ctx, all->depfile);
    }
    if (layout->first.cluster.scheduler && !all->options->dry_run)
        SW_TRY(sw_cluster_connect(all->heap, layout->first.cluster.scheduler, &all->cluster));
    SW_TRY(make_workers(all));
    SW_TRY(run_workers(all));
    return verdict(all);
}

sw_status sw_backfill(sw_ctx *ctx, const sw_backfill_options *options, sw_backfill_report *report)
{
    const double started = sw_seconds();
    *report = (sw_backfill_report){0};
    backfill all = {.ctx = ctx,
                    .options = options,
                    .report = report,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .turn_moved = PTHREAD_COND_INITIALIZER};
    sw_status status = sw_final_status(ctx, run_all(&all));
    report->total.seconds = sw_seconds() - started;
    if (all.layout.shares_summary && all.layout.first.summary && !options->dry_run)
        status = sw_write_summary(ctx, all.layout.first.summary, status, &report->total);
    sw_output_close(all.output);
    sw_heap_free(all.heap);
    return status;
}
