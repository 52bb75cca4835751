/* The shuffle directory is a draft, so it goes with the attempt, or after a kill with the next run. */
#include "runner/cluster/spread.h"

#include "exec/sequence.h"
#include "io/publish/draft.h"
#include "io/publish/fs.h"
#include "runner/cluster/cluster.h"
#include "runner/cluster/order.h"
#include "spill/shuffle.h"

static const size_t BUCKET_MEMORY = 256 * SW_KIB; /* For each lane of a sender. */
enum { BUCKETS_MAX = 4096 };

typedef struct {
    sw_output_parts parts;
    sw_step *step;
    sw_ctx *ctx;
    sw_order order;
    sw_task_batch tasks;
    sw_stages *stages; /* NULL if the plan runs whole. */
    const char *directory;
} spread;

typedef struct {
    sw_sequence sequence;
    spread *run;
} result_stream;

/* A plan's directory reaches the workers with its links followed, so both spellings are mapped. */
static sw_status read_path_map(spread *self)
{
    sw_heap *heap = self->ctx->run;
    const sw_names given = self->step->job->cluster.path_map;
    sw_param *pairs = SW_NEW(heap, sw_param, 2 * given.count);
    SW_NEED(self->ctx, pairs);
    self->order.path_map = (sw_params){pairs, 2 * given.count};
    for (int i = 0; i < given.count; i++) {
        const char *text = given.items[i], *sign = strstr(text, "=/");
        if (*text != '/' || !sign)
            return sw_fail(self->ctx, SW_PLAN, "path_map: write \"%s\" as /path/here=/path/on/workers", text);
        const char *here = sw_path_trim(heap, sw_copy_text(heap, text, (size_t)(sign - text)));
        const char *there = sw_path_trim(heap, sign + 1), *real = here ? sw_real_path(heap, here) : NULL;
        SW_NEED(self->ctx, there && real);
        *pairs++ = (sw_param){here[1] ? here : "", there[1] ? there : ""};
        *pairs++ = (sw_param){real[1] ? real : "", there[1] ? there : ""};
    }
    return SW_OK;
}

static const char *workers_path(const spread *self, const char *path)
{
    return path ? sw_map_path(self->ctx->run, self->order.path_map, sw_real_path(self->ctx->run, path))
                : NULL;
}

/* The other modes, and a check for repeats, need all rows in one place. */
static bool can_write_parts(const sw_step *step)
{
    const sw_output_options *options = &step->options;
    return step->job->output.path && options->mode != SW_MODE_MERGE && !options->has_keep_last &&
           !step->job->checks.unique.count;
}

static sw_status choose_cut(spread *self)
{
    sw_step *step = self->step;
    const sw_job *job = step->job;
    if (!step->cluster)
        SW_TRY(sw_cluster_connect(step->heap, job->cluster.scheduler, &step->cluster));
    const size_t memory = job->resources.memory ? job->resources.memory : step->cluster->slot_memory;
    self->tasks.memory = SW_MAX(memory, SW_MEMORY_MIN);
    self->tasks.threads = (int)SW_CLAMP(job->resources.threads.value, 1, SW_LANES_MAX);
    const size_t buckets = self->tasks.memory / (size_t)self->tasks.threads / BUCKET_MEMORY;
    const sw_output_options *options = &step->options;
    const char **grouped_by = SW_NEW(self->ctx->run, const char *, options->partition_count);
    SW_NEED(self->ctx, grouped_by);
    sw_cut_options *cut = &self->order.cut;
    *cut = (sw_cut_options){step->cluster->slots, (int)SW_CLAMP(buckets, 1, BUCKETS_MAX), grouped_by, 0};
    for (int key = 0; can_write_parts(step) && key < options->partition_count; key++)
        if (options->mode != SW_MODE_REPLACE_PARTITIONS || !options->owned[key])
            grouped_by[cut->grouped_count++] = options->partition_by[key];
    return SW_OK;
}

static const char *why_whole(const sw_step *step)
{
    if (step->was_widened)
        return "the types of an input changed after its first rows";
    return step->cluster->slots ? sw_plan_why_whole(step->plan) : "it was sent to that worker";
}

static sw_status cut_plan(spread *self)
{
    SW_TRY(choose_cut(self));
    self->order.is_whole = why_whole(self->step);
    if (self->order.is_whole)
        return SW_OK;
    SW_TRY(sw_step_bind(self->step));
    SW_NEED(self->ctx, self->stages = sw_plan_cut(self->step->plan, &self->order.cut));
    return SW_OK;
}

static sw_status list_files(spread *self)
{
    sw_buffer files = {.heap = self->ctx->run};
    const sw_source *source = NULL;
    for (int i = 0; (source = sw_plan_source(self->step->plan, i)); i++) {
        for (const sw_input_file *file = source->files; file < source->files + source->file_count; file++) {
            const sw_ordered_file listed = {file->path, (int64_t)file->size, file->modified_ns};
            SW_TRY(sw_buffer_append(&files, &listed, sizeof listed));
            self->order.file_count++;
        }
    }
    self->order.files = (const sw_ordered_file *)files.data;
    return SW_OK;
}

static sw_status pass_settings(spread *self)
{
    sw_settings *settings = &self->order.settings;
    *settings = self->ctx->settings;
    settings->spill_max_bytes = self->step->job->resources.spill_max_bytes;
    const char **directories = SW_NEW(self->ctx->run, const char *, settings->spill_dir_count);
    SW_NEED(self->ctx, directories);
    for (int i = 0; i < settings->spill_dir_count; i++)
        SW_NEED(self->ctx, directories[i] = workers_path(self, settings->spill_dirs[i]));
    settings->spill_dirs = directories;
    return SW_OK;
}

static sw_status prepare_order(spread *self)
{
    sw_ctx *ctx = self->ctx;
    const sw_step *step = self->step;
    sw_buffer wire = {.heap = ctx->run};
    SW_TRY(sw_plan_write_wire(step->plan, "/", &wire));
    SW_TRY(sw_buffer_append(&wire, "", 1));
    self->order.wire = wire.data;
    self->order.job.params = step->job->params;
    self->order.signature = self->stages ? sw_cut_signature(step->plan, self->stages) : 0;
    SW_TRY(read_path_map(self));
    SW_TRY(pass_settings(self));
    SW_TRY(list_files(self));

    const char *place = step->job->cluster.shuffle_dir;
    if (!place)
        place = step->output && !sw_output_is_in_place(step->output)
                    ? sw_path_parent(ctx->run, step->options.path)
                    : ".";
    const sw_draft *draft = sw_draft_new_directory(ctx->run, place);
    SW_NEED(ctx, draft);
    self->directory = draft->path;
    return SW_OK;
}

static int last_stage(const spread *self)
{
    return self->stages ? sw_stages_count(self->stages) - 1 : 0;
}

static sw_status run_stage(spread *self, int stage)
{
    sw_ctx *ctx = self->ctx;
    const char *path = sw_format(ctx->run, "%s/%d.order", self->directory, stage + 1);
    const char *mark = sw_path_join(ctx->run, self->directory, SW_WIDENED_MARK);
    self->order.stage = stage;
    self->tasks.order = workers_path(self, path);
    self->tasks.parts = self->stages ? sw_stages_parts(self->stages, stage) : 1;
    SW_NEED(ctx, self->tasks.order && mark);
    SW_TRY(sw_order_write(ctx, &self->order, path));
    /* The bar counts these stages, and not the caller's own pipelines. */
    ctx->progress.stage = stage + 1;
    ctx->progress.stages = last_stage(self) + 1;
    const sw_status status = sw_cluster_run(self->step->cluster, ctx, self->tasks);
    if (status != SW_DATA || sw_path_kind_of(mark) == SW_PATH_ABSENT)
        return status;
    sw_ctx_clear_error(ctx);
    sw_note(ctx,
            "the types of an input changed after its first rows; starting again on one worker. A schema= "
            "for its scan keeps the job spread");
    self->step->was_widened = true;
    return sw_fail(ctx, SW_RESTART, "the types of an input were widened");
}

static sw_stream *read_result(const spread *self, const sw_schema *schema)
{
    const char *prefix = sw_stage_prefix(self->ctx->run, self->directory, last_stage(self));
    const sw_shuffle_source source = {prefix, 0, self->tasks.parts, 0, 1};
    return prefix ? sw_shuffle_read(self->ctx, schema, source) : NULL;
}

static sw_status run_last_stage(sw_sequence *sequence, sw_stream **part)
{
    spread *self = ((result_stream *)sequence)->run;
    SW_TRY(run_stage(self, last_stage(self)));
    *part = read_result(self, sequence->stream.schema);
    return SW_OK;
}

static sw_status write_parts(sw_output_parts *parts, const char *directory)
{
    spread *self = (spread *)parts;
    const sw_step *step = self->step;
    const sw_job *job = step->job;
    sw_job *own = &self->order.job;
    sw_heap *heap = self->ctx->run;
    const char *named = sw_path_trim(heap, step->options.path);
    SW_NEED(self->ctx, named);
    self->order.makes_pieces = !directory;
    directory = directory ? directory : self->directory;
    own->output =
        (sw_job_output){.path = sw_path_name(named),
                        .format = step->options.format->name,
                        .mode = step->options.mode == SW_MODE_APPEND ? SW_MODE_REPLACE : step->options.mode,
                        .partition_by = job->output.partition_by};
    own->checks = job->checks;
    SW_NEED(self->ctx, self->order.parts = workers_path(self, directory));
    SW_TRY(run_stage(self, last_stage(self)));
    parts->count = self->tasks.parts;
    SW_NEED(self->ctx, parts->paths = SW_NEW(heap, const char *, parts->count));
    for (int part = 0; part < parts->count; part++) {
        const char *place = sw_format(heap, "%s/%d", directory, part);
        SW_NEED(self->ctx, parts->paths[part] = sw_path_join(heap, place, own->output.path));
        sw_pending tally;
        SW_TRY(sw_tally_read(heap, place, &tally));
        parts->total.rows += tally.rows;
        parts->total.bytes += tally.bytes;
    }
    sw_checks_count(step->checks, parts->total.rows);
    return SW_OK;
}

static sw_status open_whole(spread *self, sw_plan_result *result)
{
    const sw_schema *schema = NULL;
    SW_TRY(run_stage(self, 0));
    SW_TRY(sw_result_read(self->ctx->run, self->directory, &schema, result));
    SW_NEED(self->ctx, result->stream = read_result(self, schema));
    return sw_step_bind_checks(self->step, schema);
}

sw_status sw_spread_open(sw_step *step, sw_plan_result *result)
{
    sw_ctx *ctx = step->ctx;
    spread *self = SW_NEW(ctx->run, spread, 1);
    SW_NEED(ctx, self);
    *self = (spread){.parts.write = write_parts, .step = step, .ctx = ctx};
    SW_TRY(cut_plan(self));
    SW_TRY(prepare_order(self));
    if (!self->stages)
        return open_whole(self, result);
    for (int stage = 0; stage < last_stage(self); stage++)
        SW_TRY(run_stage(self, stage));
    if (!can_write_parts(step))
        SW_TRY(run_stage(self, last_stage(self)));
    SW_TRY(sw_stages_describe(self->stages, result));
    const sw_schema *schema = sw_stages_schema(self->stages);
    if (!can_write_parts(step)) {
        SW_NEED(ctx, result->stream = read_result(self, schema));
        return SW_OK;
    }
    result_stream *rows = sw_sequence_new(ctx, sizeof *rows, schema, run_last_stage, 1);
    SW_NEED(ctx, rows);
    rows->run = self;
    rows->sequence.stream.least_memory = sw_memory_total(ctx) / 8;
    result->stream = &rows->sequence.stream;
    step->parts = &self->parts;
    return SW_OK;
}

sw_status sw_spread_explain(sw_step *step, sw_buffer *out)
{
    spread self = {.step = step, .ctx = step->ctx};
    SW_TRY(sw_plan_list_sources(step->plan));
    const char *why_local = sw_plan_why_local(step->plan);
    if (!why_local)
        SW_TRY(cut_plan(&self));
    if (self.stages)
        return sw_stages_explain(self.stages, out);
    SW_TRY(sw_buffer_printf(out, "WHOLE PLAN: %s, because %s\n",
                            why_local ? "in this process" : "on one worker",
                            why_local ? why_local : why_whole(step)));
    SW_TRY(sw_step_bind(step));
    return sw_plan_explain(step->plan, out);
}
