/* Queries: their settings, errors, progress and runs. */
#include "api/query.h"

#include "config/machine.h"
#include "core/version.h"
#include "runner/cluster/cluster.h"

/* Address space for the largest plan. A common one touches a few pages of it. */
static const size_t PLAN_MEMORY = 128 * SW_MIB;

_Static_assert((int)SPILLWAY_USAGE == (int)SW_USAGE && (int)SPILLWAY_PLAN == (int)SW_PLAN &&
                   (int)SPILLWAY_CANCELLED == (int)SW_CANCELLED,
               "a code is a status");

const char *sw_version(void)
{
    return SW_VERSION;
}

sw_query *sw_query_new(void)
{
    sw_ctx *front = sw_ctx_new(&(sw_settings){.memory = PLAN_MEMORY, .threads = 1});
    sw_query *query = front ? SW_NEW(front->heap, sw_query, 1) : NULL;
    if (query) {
        *query = (sw_query){.front = front,
                            .config = sw_config_new(front->heap),
                            .script = sw_script_new(front->heap, NULL),
                            .lock = PTHREAD_MUTEX_INITIALIZER};
        if (query->config && query->script && sw_config_read_environment(query->config) == SW_OK)
            return query;
    }
    sw_ctx_free(front);
    return NULL;
}

void sw_query_free(sw_query *query)
{
    if (query)
        sw_ctx_free(query->front);
}

sw_code sw_query_code(const sw_query *query)
{
    if (!query)
        return SPILLWAY_IO;
    const sw_status status = query->front->status;
    return status == SW_NO_MEMORY ? SPILLWAY_DATA : (sw_code)status;
}

const char *sw_query_message(const sw_query *query)
{
    if (!query)
        return "the system refuses the memory for a query";
    return sw_query_is_sound(query) ? "" : query->front->message;
}

bool sw_query_given(sw_query *query, const void *argument, const char *function, const char *name)
{
    if (query && !argument)
        sw_fail(query->front, SW_USAGE, "%s: `%s` is NULL", function, name);
    return sw_query_is_sound(query);
}

static sw_status set(sw_query *query, const char *name, const char *value)
{
    sw_suggestion near = {.wanted = name};
    for (const sw_setting *each = sw_setting_table; each < sw_setting_table + sw_setting_count; each++) {
        if (!each->flag)
            continue;
        if (strcmp(each->flag, name) == 0)
            return sw_config_set(query->config, each,
                                 (sw_config_entry){.text = value, .origin = SW_FROM_FLAG});
        sw_suggest(&near, each->flag);
    }
    if (near.best)
        return sw_fail(query->front, SW_USAGE, "there is no setting \"%s\"; did you mean \"%s\"?", name,
                       near.best);
    return sw_fail(query->front, SW_USAGE, "there is no setting \"%s\"; see `spillway help run`", name);
}

sw_code sw_query_set(sw_query *query, const char *name, const char *value)
{
    if (SW_GIVEN(query, name) && SW_GIVEN(query, value) && set(query, name, value) == SW_OK)
        return SPILLWAY_OK;
    return sw_query_code(query);
}

sw_code sw_query_set_param(sw_query *query, const char *name, const char *value)
{
    if (!SW_GIVEN(query, name) || !SW_GIVEN(query, value))
        return sw_query_code(query);
    const sw_config_entry entry = {.name = name, .text = value, .origin = SW_FROM_FLAG};
    const sw_status status = sw_is_param_name(name)
                                 ? sw_config_set_param(query->config, entry)
                                 : sw_fail(query->front, SW_USAGE, "\"%s\" cannot name a parameter", name);
    return status == SW_OK ? SPILLWAY_OK : sw_query_code(query);
}

sw_code sw_query_read_job(sw_query *query, const char *path)
{
    const char *kept = SW_GIVEN(query, path) ? sw_format(query->front->heap, "%s", path) : NULL;
    if (kept && query->config->file)
        sw_fail(query->front, SW_USAGE, "a query can read only one job file");
    else if (kept && sw_config_read_file(query->config, kept) == SW_OK)
        return SPILLWAY_OK;
    return sw_query_code(query);
}

void sw_query_on_note(sw_query *query, void (*note)(void *user, const char *text), void *user)
{
    if (query) {
        query->note = note;
        query->note_user = user;
    }
}

static sw_query_state state_of(const sw_ctx *ctx)
{
    const sw_progress *now = &ctx->progress;
    sw_query_state state = {now->stage, now->stages,    now->done,         now->total,
                            now->rows,  now->rows_read, now->spilled_bytes};
    state.stages = SW_MAX(state.stages, state.stage);
    state.total = SW_MAX(state.total, state.done);
    return state;
}

void sw_query_progress(sw_query *query, sw_query_state *state)
{
    if (!query || !state)
        return;
    pthread_mutex_lock(&query->lock);
    *state = query->running ? state_of(query->running) : query->last_state;
    pthread_mutex_unlock(&query->lock);
}

void sw_query_cancel(sw_query *query)
{
    if (!query)
        return;
    pthread_mutex_lock(&query->lock);
    query->cancelled = true;
    if (query->running)
        query->running->cancelled = true;
    pthread_mutex_unlock(&query->lock);
}

static void set_running(sw_query *query, sw_ctx *ctx)
{
    pthread_mutex_lock(&query->lock);
    if (ctx)
        ctx->cancelled = query->cancelled;
    else
        query->last_state = state_of(query->running);
    query->running = ctx;
    pthread_mutex_unlock(&query->lock);
}

static sw_status perform(sw_query *query, sw_heap *heap, const sw_part *plan, sw_query_work *work, void *arg)
{
    const sw_script *script = NULL;
    if (plan) {
        SW_TRY(sw_query_script(query, plan, &script));
        query->config->plan_text = ""; /* The job file need not name a plan. */
    }
    sw_job job;
    sw_settings settings;
    SW_TRY(sw_config_resolve(query->config, heap, NULL, &job));
    SW_TRY(sw_settings_for(heap, &job.resources, &settings));
    settings.note = query->note;
    settings.user = query->note_user;
    sw_ctx *ctx = sw_ctx_new(&settings);
    if (!ctx)
        return sw_fail(query->front, SW_IO, "the system refuses %zu MiB of address space; lower `memory`",
                       settings.memory / SW_MIB);

    set_running(query, ctx);
    sw_status status = sw_check(ctx);
    if (status == SW_OK)
        status = sw_final_status(ctx, work(ctx, &job, script, arg));
    if (status != SW_OK)
        sw_fail(query->front, status, "%s", ctx->message);
    set_running(query, NULL);
    sw_ctx_free(ctx);
    return status;
}

sw_code sw_query_perform(sw_query *query, const sw_part *plan, sw_query_work *work, void *arg)
{
    sw_heap *heap = sw_query_is_sound(query) ? sw_heap_new(query->front->heap) : NULL;
    if (heap)
        perform(query, heap, plan, work, arg);
    sw_heap_free(heap);
    return sw_query_code(query);
}

static sw_status write_rows(sw_ctx *ctx, const sw_job *job, const sw_script *script, void *arg)
{
    (void)arg;
    if (!job->output.path)
        return sw_fail(ctx, SW_USAGE, "there is no path to write to");
    sw_report report;
    SW_TRY(sw_run(ctx, job, script, NULL, &report));
    ctx->progress.rows = report.rows;
    return SW_OK;
}

sw_code sw_query_write(sw_query *query, const sw_part *plan, const char *path)
{
    if (path)
        sw_query_set(query, "output", path);
    return sw_query_perform(query, plan, write_rows, NULL);
}

typedef struct {
    const char *order;
    int part;
} task;

static sw_status run_task(sw_ctx *ctx, const sw_job *job, const sw_script *script, void *arg)
{
    (void)job, (void)script;
    const task *self = arg;
    return sw_run_task(ctx, self->order, self->part);
}

sw_code sw_query_task(sw_query *query, const char *order, int part)
{
    if (!SW_GIVEN(query, order))
        return sw_query_code(query);
    query->config->plan_text = "";
    return sw_query_perform(query, NULL, run_task, &(task){order, part});
}

typedef struct {
    sw_buffer text;
    bool analyze;
    const char *directory;
} description;

static sw_status explain(sw_ctx *ctx, const sw_job *job, const sw_script *script, void *arg)
{
    description *self = arg;
    return sw_explain(ctx, job, script, self->analyze, &self->text);
}

static sw_status serialize(sw_ctx *ctx, const sw_job *job, const sw_script *script, void *arg)
{
    description *self = arg;
    return sw_compile(ctx, job, script, self->directory, &self->text);
}

static const char *terminated(sw_buffer *text)
{
    return sw_buffer_append(text, "", 1) == SW_OK ? text->data : NULL;
}

static const char *describe(sw_query *query, const sw_part *plan, sw_query_work *work, description self)
{
    if (!query)
        return NULL;
    self.text.heap = query->front->heap;
    return sw_query_perform(query, plan, work, &self) == SPILLWAY_OK ? terminated(&self.text) : NULL;
}

const char *sw_query_explain(sw_query *query, const sw_part *plan, bool analyze)
{
    return describe(query, plan, explain, (description){.analyze = analyze});
}

const char *sw_query_serialize(sw_query *query, const sw_part *plan, const char *directory)
{
    return describe(query, plan, serialize, (description){.directory = directory});
}

const char *sw_query_functions(sw_query *query)
{
    if (!sw_query_is_sound(query))
        return NULL;
    sw_buffer text = {.heap = query->front->heap};
    return sw_reference_json(&text) == SW_OK ? terminated(&text) : NULL;
}
