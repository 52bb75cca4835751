#include "runner/runner.h"

#include "runner/cluster/spread.h"
#include "runner/step.h"

/* Each restart widens some source for good, so only a bug gets this far. */
enum { ATTEMPTS_MAX = 10000 };

sw_status sw_final_status(sw_ctx *ctx, sw_status status)
{
    if (status != SW_NO_MEMORY && status != SW_RESTART)
        return status;
    sw_ctx_clear_error(ctx);
    if (status == SW_NO_MEMORY)
        return sw_fail(ctx, SW_DATA, "%s", ctx->message);
    return sw_fail(ctx, SW_DATA, "%s; the run cannot start again, so give the scan a schema=", ctx->message);
}

sw_status sw_retry(sw_ctx *ctx, sw_status (*attempt)(void *arg), void *arg)
{
    for (int attempts = 1;; attempts++) {
        const sw_status status = attempt(arg);
        const bool curable = status == SW_RESTART || (status == SW_NO_MEMORY && ctx->lanes > 1);
        if (!curable || ctx->cannot_restart)
            return sw_final_status(ctx, status);
        SW_TRY(sw_ctx_reset(ctx));
        SW_ASSERT(ctx, attempts < ATTEMPTS_MAX);
        if (status == SW_NO_MEMORY) {
            sw_note(ctx, "some rows are too large for %d threads in this memory; starting again on one",
                    ctx->lanes);
            ctx->lanes = 1;
        }
    }
}

static sw_status run_step(sw_step *step, const sw_script *script)
{
    const sw_job *job = step->job;
    SW_TRY(sw_step_load(step, script));
    if (job->output.path) {
        SW_TRY(sw_step_lock(step));
        if (step->report.outcome == SW_SKIPPED_LOCKED)
            return SW_OK;
    }
    SW_TRY(sw_step_list_inputs(step));

    bool current = false;
    if (job->if_changed)
        SW_TRY(sw_step_is_current(step, &current));
    if (current)
        step->report.outcome = SW_SKIPPED_UNCHANGED;
    return current ? sw_step_write_depfile(step) : sw_step_execute(step);
}

sw_status sw_run(sw_ctx *ctx, const sw_job *job, const sw_script *script, const sw_receiver *receiver,
                 sw_report *report)
{
    sw_step step = {.ctx = ctx, .job = job, .receiver = receiver, .started = sw_seconds()};
    const sw_status status = sw_step_close(&step, run_step(&step, script), job->summary);
    *report = step.report;
    return status;
}

typedef struct {
    sw_step step;
    bool analyze;
    const char *directory;
    sw_buffer *out;
    size_t out_start;
} description;

static sw_status attempt_explain(void *arg)
{
    description *self = arg;
    self->out->size = self->out_start;
    if (self->step.job->cluster.scheduler && !self->analyze)
        return sw_spread_explain(&self->step, self->out);
    SW_TRY(sw_step_bind(&self->step));
    return (self->analyze ? sw_plan_analyze : sw_plan_explain)(self->step.plan, self->out);
}

static sw_status attempt_compile(void *arg)
{
    description *self = arg;
    self->out->size = self->out_start;
    return sw_plan_compile(self->step.plan, self->directory, self->out);
}

static sw_status describe(description *self, const sw_script *script, sw_status (*attempt)(void *))
{
    self->out_start = self->out->size;
    sw_status status = sw_step_load(&self->step, script);
    if (status == SW_OK)
        status = sw_retry(self->step.ctx, attempt, self);
    return sw_step_close(&self->step, status, NULL);
}

sw_status sw_explain(sw_ctx *ctx, const sw_job *job, const sw_script *script, bool analyze, sw_buffer *out)
{
    /* A plan can be explained without the output that the rest of its job needs. */
    sw_job bare = *job;
    bare.depfile = NULL;
    description self = {.step = {.ctx = ctx, .job = &bare}, .analyze = analyze, .out = out};
    return describe(&self, script, attempt_explain);
}

sw_status sw_compile(sw_ctx *ctx, const sw_job *job, const sw_script *script, const char *directory,
                     sw_buffer *out)
{
    const sw_job bare = {.plan_path = job->plan_path, .plan_text = job->plan_text, .params = job->params};
    description self = {.step = {.ctx = ctx, .job = &bare}, .directory = directory, .out = out};
    return describe(&self, script, attempt_compile);
}
