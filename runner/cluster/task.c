/* One task, on a worker. It binds the order's plan for itself, and checks that it sees what the caller saw.
 */
#include <fcntl.h>

#include "exec/shuffle/shuffle.h"
#include "io/publish/fs.h"
#include "io/write/pieces.h"
#include "runner/cluster/cluster.h"
#include "runner/cluster/order.h"
#include "runner/step.h"
#include "spill/shuffle.h"

typedef struct {
    sw_step step;
    sw_order order;
    const char *directory;
    int part;
    int tried_lanes; /* Of the last attempt. */
    sw_plan_result result;
    sw_job_output piece;
    sw_file *piece_file;
} task;

static sw_status fail_other_files(sw_ctx *ctx, const char *path)
{
    return sw_fail(
        ctx, SW_DATA,
        "it does not see %s as the caller did; the input changed during the run, or is not on shared "
        "storage (see path_map)",
        path);
}

static sw_status match_files(const task *self)
{
    const sw_ordered_file *next = self->order.files, *end = next + self->order.file_count;
    const sw_source *source = NULL;
    for (int i = 0; (source = sw_plan_source(self->step.plan, i)); i++) {
        for (sw_input_file *file = source->files; file < source->files + source->file_count; file++, next++) {
            if (next == end)
                return fail_other_files(self->step.ctx, file->path);
            if (next->size != (int64_t)file->size || next->modified_ns != file->modified_ns)
                return fail_other_files(self->step.ctx, next->path);
            file->alias = next->path;
        }
    }
    return next == end ? SW_OK : fail_other_files(self->step.ctx, next->path);
}

/* What this task has learnt of the types, the others have not. */
static sw_status report_widening(const task *self)
{
    sw_ctx *ctx = self->step.ctx;
    const char *mark = sw_path_join(ctx->run, self->directory, SW_WIDENED_MARK);
    const char *attempt = sw_attempt_path(ctx->run, mark);
    SW_TRY(sw_create_empty_file(ctx, attempt, 0600));
    SW_TRY(sw_attempt_publish(ctx, attempt, mark));
    return sw_fail(ctx, SW_DATA, "the types of an input were widened; give its scan a schema=");
}

static sw_status cut_plan(task *self, sw_stages **stages)
{
    sw_ctx *ctx = self->step.ctx;
    SW_TRY(match_files(self));
    /* Only a lack of memory starts again with fewer lanes. */
    if (self->tried_lanes == ctx->lanes)
        return report_widening(self);
    self->tried_lanes = ctx->lanes;
    SW_TRY(sw_plan_bind(self->step.plan));
    SW_NEED(ctx, *stages = sw_plan_cut(self->step.plan, &self->order.cut));
    return sw_cut_signature(self->step.plan, *stages) == self->order.signature ? SW_OK
                                                                               : report_widening(self);
}

static sw_status attempt_stage(void *arg)
{
    task *self = arg;
    sw_stages *stages = NULL;
    SW_TRY(cut_plan(self, &stages));
    return sw_stages_run(stages, self->directory, self->order.stage, self->part);
}

static sw_status attempt_whole(void *arg)
{
    const task *self = arg;
    sw_ctx *ctx = self->step.ctx;
    sw_plan_result result;
    SW_TRY(match_files(self));
    SW_TRY(sw_plan_bind(self->step.plan));
    SW_TRY(sw_plan_open(self->step.plan, &result));
    const char *prefix = sw_stage_prefix(ctx->run, self->directory, 0);
    sw_plan_result described = result;
    described.stream = &(sw_stream){.schema = result.stream->schema};
    const sw_route route = {.bucket_count = 1, .ordered = result.ordered};
    SW_TRY(sw_send(ctx, result.stream, &route, sw_shuffle_path(ctx->run, prefix, 0)));
    return sw_result_write(ctx, self->directory, &described);
}

static sw_status open_last_stage(sw_step *step, sw_plan_result *result)
{
    task *self = (task *)step;
    sw_stages *stages = NULL;
    SW_TRY(cut_plan(self, &stages));
    SW_TRY(sw_stages_describe(stages, result));
    self->result = *result;
    SW_NEED(step->ctx, result->stream = sw_stages_open(stages, self->directory, self->part));
    return sw_step_bind_checks(step, result->stream->schema);
}

static sw_status check_visible(sw_ctx *ctx, const char *path, const char *draft, const char *what)
{
    const char *directory = sw_path_parent(ctx->run, draft);
    SW_NEED(ctx, directory);
    if (sw_path_kind_of(path) != SW_PATH_ABSENT)
        return SW_OK;
    return sw_fail(
        ctx, SW_IO,
        "it cannot see %s, %s; that must be on storage that all hosts share, under one user and one "
        "name (see path_map)",
        what, directory);
}

static sw_sink *open_piece(void *user, sw_ctx *ctx, const sw_schema *schema)
{
    task *self = user;
    sw_write_options options = {schema, self->result.sorted_by, self->result.sorted_by_count,
                                SW_UNCOMPRESSED};
    sw_format_of_path(self->piece.path, &options.compression);
    sw_file *file = self->piece_file = sw_file_open(ctx->run, self->piece.path, O_WRONLY | O_CREAT | O_TRUNC);
    sw_writer *writer = sw_piece_writer_new(ctx->run, sw_format_named(self->piece.format), &options, file,
                                            self->result.ordered);
    return writer ? &writer->sink : NULL;
}

/* An output of its own, or a piece of a file, which the caller then takes over. */
static sw_status write_part(task *self, const sw_script *script, const char *finished)
{
    sw_step *step = &self->step;
    sw_ctx *ctx = step->ctx;
    sw_job_output *output = &self->order.job.output;
    const char *parts = self->order.parts;
    SW_TRY(check_visible(ctx, parts, sw_path_parent(ctx->heap, parts), "the directory of the output"));
    const char *attempt = sw_attempt_path(ctx->heap, finished);
    SW_TRY(sw_make_directory(ctx, attempt, 0777));
    SW_NEED(ctx, output->path = sw_path_join(ctx->heap, attempt, output->path));
    if (self->order.makes_pieces) {
        self->piece = *output;
        *output = (sw_job_output){0};
    }
    SW_TRY(sw_step_load(step, script));
    if (output->path)
        SW_TRY(sw_step_lock(step));
    SW_TRY(sw_step_list_inputs(step));
    SW_TRY(sw_step_execute(step));
    sw_file_close(self->piece_file);
    SW_TRY(sw_tally_write(ctx, attempt, (sw_pending){step->report.rows, step->report.bytes}));
    return sw_attempt_publish(ctx, attempt, finished);
}

static sw_status run_task(task *self, const char *path)
{
    sw_step *step = &self->step;
    sw_ctx *ctx = step->ctx;
    sw_order *order = &self->order;
    self->directory = sw_path_parent(ctx->heap, path);
    SW_TRY(check_visible(ctx, path, self->directory, "the shuffle directory"));
    order->settings = ctx->settings;
    SW_TRY(sw_order_read(ctx->heap, path, order));
    if (!order->settings.spill_dir_count) {
        order->settings.spill_dirs = ctx->settings.spill_dirs;
        order->settings.spill_dir_count = ctx->settings.spill_dir_count;
    }
    ctx->settings = order->settings;
    step->path_map = order->path_map;
    const char *finished =
        order->parts ? sw_format(ctx->heap, "%s/%d", order->parts, self->part)
                     : sw_shuffle_path(ctx->heap, sw_stage_prefix(ctx->heap, self->directory, order->stage),
                                       self->part);
    SW_NEED(ctx, finished);
    /* An earlier attempt died before the scheduler heard from it. */
    if (sw_path_kind_of(finished) != SW_PATH_ABSENT && !order->is_whole)
        return SW_OK;
    const sw_script *script = sw_script_read(ctx->heap, sw_str_of(order->wire), "the task", "/");
    SW_NEED(ctx, script);
    if (order->parts)
        return write_part(self, script, finished);
    SW_TRY(sw_step_load(step, script));
    SW_TRY(sw_step_list_inputs(step));
    return sw_retry(ctx, order->is_whole ? attempt_whole : attempt_stage, self);
}

sw_status sw_run_task(sw_ctx *ctx, const char *order, int part)
{
    task self = {.step = {.ctx = ctx, .job = &self.order.job, .open = open_last_stage}, .part = part};
    self.step.receiver = &(sw_receiver){open_piece, &self};
    return sw_step_close(&self.step, run_task(&self, order), NULL);
}
