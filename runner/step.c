#include "runner/step.h"

#include "io/publish/draft.h"
#include "planner/stages/stages.h"
#include "runner/cluster/spread.h"
#include "runner/fingerprint.h"
#include "runner/summary.h"

enum { RELISTINGS_MAX = 20 };

sw_status sw_output_options_of(sw_heap *heap, const sw_job *job, sw_output_options *options)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    const sw_job_output *output = &job->output;
    bool *owned = SW_NEW(heap, bool, output->partition_by.count);
    SW_NEED(ctx, owned);
    for (int i = 0; i < output->partition_by.count; i++)
        owned[i] = sw_param_value(job->params, output->partition_by.items[i]);

    *options = (sw_output_options){
        .path = output->path,
        .format = output->format ? sw_format_named(output->format) : NULL,
        .mode = output->mode,
        .lock = job->lock,
        .partition_by = output->partition_by.items,
        .partition_count = output->partition_by.count,
        .owned = owned,
        .key = output->key.items,
        .key_count = output->key.count,
        .order_by = output->order_by,
        .has_delete_when = output->delete_when.text,
        .has_keep_last = output->keep_last.is_set,
        .keep_last = output->keep_last.value,
        .extend_schema = output->extend_schema,
        .has_depfile = job->depfile,
    };
    return sw_output_check_options(ctx, options);
}

/* Options about an output that is not named are a slip, and a run that writes nothing must not pass. */
static sw_status check_paths(sw_ctx *ctx, const sw_job *job)
{
    const sw_job_output *output = &job->output;
    const bool about_output = output->mode || output->partition_by.count || output->key.count ||
                              output->keep_last.is_set || output->format || job->depfile || job->if_changed;
    if (!output->path && about_output)
        return sw_fail(
            ctx, job->job_file ? SW_PLAN : SW_USAGE,
            "the job has settings for an output, but no output; give -o PATH, or `path` under [output]");

    const char *const paths[] = {job->summary, job->depfile, output->path, job->plan_path, job->job_file};
    for (size_t i = 0; i < SW_COUNT(paths); i++)
        for (size_t earlier = 0; paths[i] && earlier < i; earlier++)
            if (paths[earlier] && strcmp(paths[earlier], paths[i]) == 0 && strcmp(paths[i], "-") != 0)
                return sw_fail(ctx, SW_PLAN,
                               "the job would write over %s, which it also uses for something else",
                               paths[i]);
    return SW_OK;
}

/* After a mistyped name, the job would run with that parameter's default, such as the wrong day. */
static sw_status check_stray_params(const sw_step *step)
{
    const sw_params strays = step->job->stray_params;
    for (int i = 0; i < strays.count; i++) {
        const char *name = strays.items[i].name, *nearest = strays.items[i].value;
        if (sw_script_uses_param(step->script, name))
            continue;
        if (nearest)
            return sw_fail(step->ctx, SW_USAGE, "the job has no parameter \"%s\"; did you mean \"%s\"?", name,
                           nearest);
        if (!step->record.is_backfill)
            sw_note(step->ctx, "the job does not use the parameter \"%s\"", name);
    }
    return SW_OK;
}

sw_status sw_step_load(sw_step *step, const sw_script *script)
{
    const sw_job *job = step->job;
    step->heap = sw_heap_new(step->ctx->heap);
    SW_NEED(step->ctx, step->heap);
    SW_TRY(check_paths(step->ctx, job));
    if (job->output.path)
        SW_TRY(sw_output_options_of(step->heap, job, &step->options));

    if (!script && job->plan_text)
        script = sw_script_read(step->heap, sw_str_of(job->plan_text), "-e", NULL);
    else if (!script && job->plan_path)
        script = sw_script_load(step->heap, job->plan_path);
    else if (!script)
        return sw_fail(step->ctx, SW_USAGE, "the job names no plan");
    SW_NEED(step->ctx, script);
    step->script = script;
    SW_TRY(check_stray_params(step));
    step->plan = sw_plan_new(step->heap, script, job->params);
    SW_NEED(step->ctx, step->plan);
    return SW_OK;
}

sw_status sw_step_lock(sw_step *step)
{
    SW_TRY(sw_output_lock(step->heap, &step->options, &step->output));
    step->holds_lock = step->output;
    if (!step->output)
        step->report.outcome = SW_SKIPPED_LOCKED;
    return SW_OK;
}

sw_status sw_step_list_inputs(sw_step *step)
{
    if (step->inputs.heap) {
        sw_heap_free(step->inputs.heap);
        sw_plan_free(step->plan);
        step->plan = sw_plan_new(step->heap, step->script, step->job->params);
    }
    step->inputs = (sw_inputs){.heap = sw_heap_new(step->heap)};
    SW_NEED(step->ctx, step->plan && step->inputs.heap);
    sw_plan_map_paths(step->plan, step->path_map);
    SW_TRY(sw_plan_list_sources(step->plan));
    if (!step->output)
        return SW_OK;
    SW_TRY(sw_inputs_gather(&step->inputs, step->plan, step->job->output.path));
    return sw_make_commit_record(step->heap, step->job, step->script, step->plan, &step->inputs,
                                 &step->record);
}

sw_status sw_step_is_current(sw_step *step, bool *current)
{
    *current = false;
    if (!step->output || step->inputs.has_pipe)
        return SW_OK;
    return sw_output_is_current(step->output, step->ctx, &step->record, current);
}

sw_status sw_step_bind(sw_step *step)
{
    SW_TRY(sw_plan_bind(step->plan));
    return sw_step_bind_checks(step, sw_plan_schema(step->plan));
}

sw_status sw_step_bind_checks(sw_step *step, const sw_schema *schema)
{
    sw_ctx *ctx = step->ctx;
    const sw_job *job = step->job;
    step->checks = sw_checks_new(ctx->run, &job->checks, schema, job->params);
    SW_NEED(ctx, step->checks);

    const sw_condition *condition = &job->output.delete_when;
    if (!condition->text)
        return SW_OK;
    step->delete_when =
        sw_bind_condition(ctx->run, condition->text, condition->file, condition->line, schema, job->params);
    SW_NEED(ctx, step->delete_when);
    return SW_OK;
}

sw_status sw_step_write_depfile(sw_step *step)
{
    if (step->depfile)
        return sw_depfile_add(step->depfile, step->ctx, step->job, &step->inputs);
    if (!step->job->depfile)
        return SW_OK;
    sw_depfile *depfile = sw_depfile_new(step->ctx->run, step->job->depfile);
    SW_NEED(step->ctx, depfile);
    SW_TRY(sw_depfile_add(depfile, step->ctx, step->job, &step->inputs));
    return sw_depfile_publish(depfile);
}

static sw_status send_to_receiver(sw_step *step, sw_stream *rows)
{
    sw_ctx *ctx = step->ctx;
    SW_ASSERT(ctx, step->receiver);
    sw_sink *sink = step->receiver->open(step->receiver->user, ctx, rows->schema);
    SW_NEED(ctx, sink);
    SW_TRY(sw_drive(ctx, rows, sink));
    return sw_checks_finish(step->checks);
}

static sw_status send_to_output(sw_step *step, const sw_plan_result *result)
{
    sw_ctx *ctx = step->ctx;
    const sw_names *partition_by = &step->job->output.partition_by;
    const char **owned_values = SW_NEW(ctx->run, const char *, partition_by->count);
    sw_output_rows *rows = SW_NEW(ctx->run, sw_output_rows, 1);
    SW_NEED(ctx, owned_values && rows);
    for (int i = 0; i < partition_by->count; i++)
        owned_values[i] = sw_param_value(step->job->params, partition_by->items[i]);
    *rows = (sw_output_rows){.rows = result->stream,
                             .keep_order = result->ordered,
                             .sorted_by = result->sorted_by,
                             .sorted_by_count = result->sorted_by_count,
                             .owned_values = owned_values,
                             .delete_when = step->delete_when,
                             .parts = step->parts};

    sw_pending *pending = NULL;
    SW_TRY(sw_output_write(step->output, ctx, rows, &pending));
    SW_TRY(sw_checks_finish(step->checks));
    step->report.bytes = pending->bytes;
    /* Before the commit: Make must never see a new output with the old list of inputs. */
    SW_TRY(sw_step_write_depfile(step));
    if (step->before_commit)
        SW_TRY(step->before_commit(step->arg));
    SW_TRY(sw_check(ctx));
    return sw_output_commit(pending,
                            step->inputs.has_pipe && !step->record.is_backfill ? NULL : &step->record);
}

static sw_status open_result(sw_step *step, sw_plan_result *result)
{
    step->parts = NULL;
    if (step->open)
        return step->open(step, result);
    if (step->job->cluster.scheduler) {
        const char *why_local = sw_plan_why_local(step->plan);
        if (!why_local)
            return sw_spread_open(step, result);
        sw_note(step->ctx, "the plan runs in this process, because %s", why_local);
    }
    SW_TRY(sw_step_bind(step));
    return sw_plan_open(step->plan, result);
}

static sw_status attempt(void *arg)
{
    sw_step *step = arg;
    sw_plan_result result;
    SW_TRY(open_result(step, &result));
    result.stream = sw_checks_watch(step->checks, result.stream, !step->output);
    SW_NEED(step->ctx, result.stream);
    SW_TRY(step->output ? send_to_output(step, &result) : send_to_receiver(step, result.stream));
    step->report.rows = sw_checks_rows(step->checks);
    return SW_OK;
}

static bool failed_by_replaced_input(const sw_step *step, sw_status status)
{
    if ((status != SW_DATA && status != SW_NO_INPUT) || step->ctx->cannot_restart)
        return false;
    const sw_source *source = NULL;
    for (int i = 0; (source = sw_plan_source(step->plan, i)); i++)
        if (sw_source_was_replaced(source))
            return true;
    return false;
}

/* Another job's commit may take away the files of a dataset while they are read. */
static sw_status outlast_commits(sw_step *step)
{
    sw_status status = sw_retry(step->ctx, attempt, step);
    for (int tries = 1; tries < RELISTINGS_MAX && failed_by_replaced_input(step, status); tries++) {
        SW_TRY(sw_ctx_reset(step->ctx));
        sw_note(step->ctx, "an input was replaced during the run; starting again");
        SW_TRY(sw_step_list_inputs(step));
        status = sw_retry(step->ctx, attempt, step);
    }
    return status;
}

sw_status sw_step_execute(sw_step *step)
{
    SW_TRY(outlast_commits(step));
    /* The result is out, so a late signal or timeout must not hold back its rejects. */
    step->ctx->deadline = 0;
    const sw_source *source = NULL;
    for (int i = 0; (source = sw_plan_source(step->plan, i)); i++)
        if (source->rejects_draft)
            SW_TRY(sw_draft_publish(source->rejects_draft));
    return SW_OK;
}

/* Frees the attempt's drafts and spill files, and keeps its error. */
static sw_status end_attempt(sw_ctx *ctx, sw_status status)
{
    char message[SW_MESSAGE_BYTES];
    memcpy(message, ctx->message, sizeof message);
    const sw_status reset = sw_ctx_reset(ctx);
    if (status == SW_OK)
        return reset;
    sw_ctx_clear_error(ctx);
    return sw_fail(ctx, status, "%s", message);
}

sw_status sw_step_close(sw_step *step, sw_status status, const char *summary)
{
    sw_ctx *ctx = step->ctx;
    const sw_progress *progress = &ctx->progress;
    const int stage = progress->stage;
    const uint64_t done = progress->done, total = progress->total;
    const uint64_t rows_read = progress->rows_read, rows = progress->rows;
    status = end_attempt(ctx, sw_final_status(ctx, status));
    /* A caller may still ask how far the query came. */
    ctx->progress.stage = stage;
    ctx->progress.done = done;
    ctx->progress.total = total;
    ctx->progress.rows_read = rows_read;
    ctx->progress.rows = rows;
    sw_plan_free(step->plan);

    step->report.spilled_bytes = progress->spilled_bytes;
    step->report.seconds = sw_seconds() - step->started;
    if (summary)
        status = sw_write_summary(ctx, summary, status, &step->report);
    if (step->holds_lock)
        sw_output_close(step->output);
    sw_heap_free(step->heap);
    return status;
}
