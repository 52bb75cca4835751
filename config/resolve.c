/* Turns the texts of a config into a job. */
#include <strings.h>

#include "config/config.h"
#include "config/units.h"
#include "core/text.h"
#include "io/format.h"

typedef struct {
    const sw_config *config;
    sw_heap *heap;
    sw_ctx *ctx;
    sw_job *job;
} resolver;

/* Puts the place where the entry was written before the recorded mistake. */
static sw_status add_place(const resolver *self, const sw_setting *setting, const sw_config_entry *entry)
{
    sw_ctx *ctx = self->ctx;
    if (sw_ctx_status(ctx) != SW_PLAN)
        return sw_ctx_status(ctx);
    sw_ctx_clear_error(ctx);
    if (!setting || entry->origin == SW_FROM_FILE)
        return sw_fail(ctx, SW_PLAN, "%s:%d: %s: %s", self->config->file, entry->line,
                       setting ? setting->key : entry->name, ctx->message);
    if (entry->origin == SW_FROM_FLAG)
        return sw_fail(ctx, SW_USAGE, "--%s: %s", setting->flag, ctx->message);
    return sw_fail(ctx, SW_PLAN, "%s: %s", setting->environment, ctx->message);
}

/* A parameter in the file may use those above it, and any from outside the file. */
static sw_status resolve_params(const resolver *self, const sw_param *extra)
{
    const sw_config *config = self->config;
    sw_param *items = SW_NEW(self->heap, sw_param, config->param_count + 2);
    SW_NEED(self->ctx, items);
    int count = 0;
    items[count++] = (sw_param){"today", config->today};
    for (int i = 0; i < config->param_count; i++)
        if (config->params[i].origin != SW_FROM_FILE)
            items[count++] = (sw_param){config->params[i].name, config->params[i].text};
    if (extra)
        items[count++] = *extra;

    const sw_params outside = {items + 1, count - 1};
    for (int i = 0; i < config->param_count; i++) {
        const sw_config_entry *entry = &config->params[i];
        if (sw_param_value(outside, entry->name))
            continue;
        const char *value = sw_substitute(self->heap, entry->text, (sw_params){items, count});
        if (!value)
            return add_place(self, NULL, entry);
        items[count++] = (sw_param){entry->name, value};
    }
    self->job->params = (sw_params){items, count};
    return SW_OK;
}

/* A backfill's value, and what was given from outside the file or follows the date. */
static sw_status find_run_params(const resolver *self, const sw_param *extra)
{
    const sw_config *config = self->config;
    const char **names = SW_NEW(self->heap, const char *, config->param_count + 1);
    SW_NEED(self->ctx, names);
    int count = 0;
    if (extra)
        self->job->over = names[count++] = extra->name;
    for (int i = 0; i < config->param_count; i++) {
        const sw_config_entry *param = &config->params[i];
        const bool varies = param->origin != SW_FROM_FILE || strstr(param->text, "${today");
        if (varies && strcmp(param->name, "today") != 0)
            names[count++] = param->name;
    }
    self->job->run_params = (sw_names){names, count};
    return SW_OK;
}

static bool is_mentioned(const sw_config *config, const char *name)
{
    for (int i = 0; i < sw_setting_count; i++)
        if (config->settings[i].text && strstr(config->settings[i].text, name))
            return true;
    for (const sw_config_entry *param = config->params; param < config->params + config->param_count; param++)
        if (param->origin == SW_FROM_FILE && (strcmp(param->name, name) == 0 || strstr(param->text, name)))
            return true;
    return false;
}

static sw_status find_stray_params(const resolver *self)
{
    const sw_config *config = self->config;
    const sw_params params = self->job->params;
    sw_param *strays = SW_NEW(self->heap, sw_param, params.count);
    SW_NEED(self->ctx, strays);
    int count = 0;
    for (int i = 0; i < params.count; i++) {
        sw_suggestion near = {.wanted = params.items[i].name};
        if (strcmp(near.wanted, "today") == 0 || is_mentioned(config, near.wanted))
            continue;
        for (int declared = 0; declared < config->param_count; declared++)
            if (config->params[declared].origin == SW_FROM_FILE)
                sw_suggest(&near, config->params[declared].name);
        strays[count++] = (sw_param){near.wanted, near.best};
    }
    self->job->stray_params = (sw_params){strays, count};
    return SW_OK;
}

static sw_status refuse(const resolver *self, const char *text, const char *expected)
{
    return sw_fail(self->ctx, SW_PLAN, "\"%s\" is not %s", sw_excerpt(sw_str_of(text)).text, expected);
}

static sw_status resolve_path(const resolver *self, sw_config_origin origin, const char *text,
                              const char **path)
{
    const char *slash = origin == SW_FROM_FILE ? strrchr(self->config->file, '/') : NULL;
    const bool stays = !slash || text[0] == '/' || strcmp(text, "-") == 0 || strstr(text, "://");
    const int directory_size = stays ? 0 : (int)(slash + 1 - self->config->file);
    *path = sw_format(self->heap, "%.*s%s", directory_size, stays ? "" : self->config->file, text);
    SW_NEED(self->ctx, *path);
    return SW_OK;
}

static sw_status resolve_paths(const resolver *self, sw_config_origin origin, const char *text,
                               sw_names *list)
{
    SW_TRY(sw_split_list(self->heap, text, list));
    const char **paths = SW_NEW(self->heap, const char *, list->count);
    SW_NEED(self->ctx, paths);
    for (int i = 0; i < list->count; i++)
        SW_TRY(resolve_path(self, origin, list->items[i], &paths[i]));
    list->items = paths;
    return SW_OK;
}

static sw_status resolve_amount(const resolver *self, const sw_setting *setting, const char *text,
                                sw_amount *amount)
{
    amount->is_set = true;
    if (!sw_parse_int(sw_str_of(text), &amount->value) || amount->value < (int64_t)setting->least)
        return refuse(self, text, setting->least ? "a whole number from 1 up" : "a whole number from 0 up");
    return SW_OK;
}

static sw_status resolve_size(const resolver *self, const sw_setting *setting, const char *text, size_t *size)
{
    if (!sw_parse_size(text, size) || *size == 0)
        return refuse(self, text, "a size; write it like 512MiB or 2GiB");
    if (*size < setting->least)
        return sw_fail(self->ctx, SW_PLAN, "%s is too little; the least is %zuMiB", text,
                       (size_t)setting->least / SW_MIB);
    return SW_OK;
}

static sw_status resolve_choice(const resolver *self, const sw_setting *setting, const char *text,
                                int *choice)
{
    *choice = setting->first_choice;
    for (const char *name = setting->argument; *name; ++*choice) {
        const size_t size = strcspn(name, "|");
        if (strlen(text) == size && strncasecmp(text, name, size) == 0)
            return SW_OK;
        name += size + (name[size] == '|');
    }
    return sw_fail(self->ctx, SW_PLAN, "\"%s\" is not one of %s", sw_excerpt(sw_str_of(text)).text,
                   setting->argument);
}

/* Appends one ${name} that stands outside quotes. Only a number may, since any other value could change the
 * structure of the condition. */
static sw_status append_number(const resolver *self, sw_str reference, sw_buffer *out)
{
    const char *written = sw_copy_text(self->heap, reference.data, reference.size);
    const char *value = written ? sw_substitute(self->heap, written, self->job->params) : NULL;
    SW_NEED(self->ctx, value);
    const sw_kind kind = sw_infer_type(sw_str_of(value)).kind;
    if (kind != SW_INT && kind != SW_FLOAT)
        return sw_fail(self->ctx, SW_PLAN, "%s is not a number; put it in quotes, or use param(name, type)",
                       written);
    return sw_buffer_printf(out, "(%s)", value);
}

/* The planner fills in the parameters inside strings. */
static sw_status resolve_condition(const resolver *self, const sw_setting *setting,
                                   const sw_config_entry *entry, sw_condition *condition)
{
    sw_buffer text = {.heap = self->heap};
    for (const char *at = entry->text, *last = NULL; *at; at = last + 1) {
        last = at[0] == '$' && at[1] == '{' ? strchr(at, '}') : NULL;
        if (last) {
            SW_TRY(append_number(self, (sw_str){at, (size_t)(last + 1 - at)}, &text));
        } else {
            last = sw_skip_quoted(at);
            SW_TRY(sw_buffer_append(&text, at, (size_t)(last + 1 - at)));
        }
    }
    SW_TRY(sw_buffer_append(&text, "", 1));
    const bool in_file = entry->origin == SW_FROM_FILE;
    const char *file = in_file ? self->config->file : sw_format(self->heap, "--%s", setting->flag);
    SW_NEED(self->ctx, file);
    *condition = (sw_condition){text.data, file, in_file ? entry->line : 1};
    return SW_OK;
}

static sw_status resolve_setting(const resolver *self, const sw_setting *setting,
                                 const sw_config_entry *entry)
{
    void *field = (char *)self->job + setting->offset;
    if (setting->kind == SW_SETTING_CONDITION)
        return resolve_condition(self, setting, entry, field);

    const char *text = sw_substitute(self->heap, entry->text, self->job->params);
    SW_NEED(self->ctx, text);
    switch (setting->kind) {
    case SW_SETTING_PATH:
        return *text ? resolve_path(self, entry->origin, text, field) : refuse(self, text, "a path");
    case SW_SETTING_PATHS: return resolve_paths(self, entry->origin, text, field);
    case SW_SETTING_NAMES: return sw_split_list(self->heap, text, field);
    case SW_SETTING_AMOUNT: return resolve_amount(self, setting, text, field);
    case SW_SETTING_SIZE: return resolve_size(self, setting, text, field);
    case SW_SETTING_CHOICE: return resolve_choice(self, setting, text, field);
    case SW_SETTING_FORMAT:
        *(const char **)field = text;
        return sw_format_named(text) ? SW_OK : refuse(self, text, "one of csv|tsv|jsonl|parquet|native");
    case SW_SETTING_DURATION:
        return sw_parse_seconds(text, field) ? SW_OK
                                             : refuse(self, text, "a duration; write it like 90s or 1h30m");
    default: *(const char **)field = text; return SW_OK;
    }
}

sw_status sw_config_resolve(const sw_config *config, sw_heap *heap, const sw_param *extra, sw_job *job)
{
    *job =
        (sw_job){.job_file = config->file, .plan_text = config->plan_text, .if_changed = config->if_changed};
    const resolver self = {config, heap, sw_heap_ctx(heap), job};
    SW_TRY(resolve_params(&self, extra));
    SW_TRY(find_run_params(&self, extra));
    SW_TRY(find_stray_params(&self));

    for (int i = 0; i < sw_setting_count; i++) {
        const sw_setting *setting = &sw_setting_table[i];
        const sw_config_entry *entry = &config->settings[i];
        /* An empty value asks for the default. An empty path in a flag is more likely an unset variable. */
        const bool needs_value = entry->origin == SW_FROM_FLAG && setting->kind == SW_SETTING_PATH;
        if (entry->origin == SW_UNSET || (!*entry->text && !needs_value))
            continue;
        if (resolve_setting(&self, setting, entry) != SW_OK)
            return add_place(&self, setting, entry);
    }

    if (config->plan_path || config->plan_text)
        job->plan_path = config->plan_path;
    else if (!job->plan_path && config->file)
        return sw_fail(self.ctx, SW_PLAN, "%s:1: the job names no plan; add `plan = FILE` under [job]",
                       config->file);
    return SW_OK;
}

const char *sw_config_summary_path(const sw_config *config)
{
    const sw_setting *setting = sw_setting_named("job", "summary");
    const sw_config_entry *entry = &config->settings[setting - sw_setting_table];
    sw_job job = {0};
    const resolver self = {config, config->heap, sw_heap_ctx(config->heap), &job};
    const sw_status status = self.ctx->status;
    char message[SW_MESSAGE_BYTES];
    memcpy(message, self.ctx->message, sizeof message);
    if (entry->origin == SW_UNSET || resolve_params(&self, NULL) != SW_OK ||
        resolve_setting(&self, setting, entry) != SW_OK)
        job.summary = NULL;
    sw_ctx_clear_error(self.ctx);
    sw_fail(self.ctx, status, "%s", message);
    return job.summary;
}
