#include "runner/fingerprint.h"

#include <stdlib.h>
#include <xxhash.h>

#include "io/publish/fs.h"

/* Each piece is hashed with the digest of all before it, so pieces cannot run together. */
static void add_bytes(XXH128_hash_t *digest, const void *bytes, size_t size)
{
    const XXH128_hash_t pair[2] = {*digest, XXH3_128bits(bytes, size)};
    *digest = XXH3_128bits(pair, sizeof pair);
}

static void add_number(XXH128_hash_t *digest, int64_t number)
{
    add_bytes(digest, &number, sizeof number);
}

static void add_text(XXH128_hash_t *digest, const char *text)
{
    add_bytes(digest, text ? text : "", text ? strlen(text) : 0);
}

static void add_names(XXH128_hash_t *digest, sw_names names)
{
    add_number(digest, names.count);
    for (int i = 0; i < names.count; i++)
        add_text(digest, names.items[i]);
}

static void add_amount(XXH128_hash_t *digest, sw_amount amount)
{
    add_number(digest, amount.is_set ? amount.value : -1);
}

static void add_way_of_writing(XXH128_hash_t *digest, const sw_job_output *output)
{
    add_text(digest, output->format);
    add_number(digest, output->mode);
    add_names(digest, output->partition_by);
    add_names(digest, output->key);
    add_text(digest, output->order_by);
    add_amount(digest, output->keep_last);
}

uint64_t sw_hash_output_settings(const sw_job_output *output)
{
    XXH128_hash_t digest = {0};
    add_text(&digest, output->path);
    add_way_of_writing(&digest, output);
    return digest.low64;
}

static void add_checks(XXH128_hash_t *digest, const sw_job_checks *checks)
{
    add_amount(digest, checks->min_rows);
    add_names(digest, checks->not_null);
    add_names(digest, checks->unique);
    add_text(digest, checks->require.text);
}

/* A path is taken from the plan's directory, so that the working directory does not matter. */
static void add_path(XXH128_hash_t *digest, const char *path, const char *plan_path)
{
    const char *slash = plan_path ? strrchr(plan_path, '/') : NULL;
    const size_t directory_size = slash ? (size_t)(slash + 1 - plan_path) : 0;
    const bool in_directory = slash && strncmp(path, plan_path, directory_size) == 0;
    add_text(digest, path + (in_directory ? directory_size : 0));
}

static void add_inputs(XXH128_hash_t *digest, const sw_inputs *inputs, const char *plan_path)
{
    for (int i = 0; i < inputs->file_count; i++) {
        const sw_input_file *file = inputs->files[i];
        add_path(digest, file->path, plan_path);
        add_number(digest, (int64_t)file->size);
        add_number(digest, file->modified_ns);
    }
}

static bool mentions(const sw_condition *condition, const char *name)
{
    return condition->text && strstr(condition->text, name);
}

/* `today` is always there, and would otherwise make every run new each day. */
static bool counts(const sw_job *job, const sw_script *script, const char *name)
{
    return strcmp(name, "today") != 0 || sw_script_uses_param(script, name) ||
           mentions(&job->checks.require, name) || mentions(&job->output.delete_when, name);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The job's parameters in order of name, without repeats. `items` is NULL on failure. */
static sw_names sorted_params(sw_heap *heap, const sw_job *job)
{
    const char **names = SW_NEW(heap, const char *, job->params.count);
    int count = 0;
    for (int i = 0; names && i < job->params.count; i++)
        if (!sw_names_hold((sw_names){names, count}, job->params.items[i].name))
            names[count++] = job->params.items[i].name;
    if (names)
        qsort(names, (size_t)count, sizeof *names, by_name);
    return (sw_names){names, count};
}

/* The file that stands for the job; NULL for a plan given as text. */
static const char *file_of(const sw_job *job)
{
    return job->job_file ? job->job_file : job->plan_path;
}

/* The key starts with the job's name, since several jobs may append to one table. NULL on failure. */
static const char *make_key(sw_heap *heap, const sw_job *job, sw_names params, sw_names telling)
{
    const char *key = file_of(job) ? sw_path_name(file_of(job)) : "";
    for (int i = 0; key && i < params.count; i++) {
        const char *name = params.items[i];
        if (sw_names_hold(telling, name) || sw_names_hold(job->output.partition_by, name))
            key = sw_format(heap, "%s%s%s=%s", key, *key ? " " : "", name, sw_param_value(job->params, name));
    }
    return key;
}

static sw_status set_keys(sw_heap *heap, const sw_job *job, sw_names params, sw_commit_record *record)
{
    const char *run_key = make_key(heap, job, params, job->run_params);
    record->key = job->over ? make_key(heap, job, params, (sw_names){&job->over, 1}) : run_key;
    SW_NEED(sw_heap_ctx(heap), run_key && record->key);
    record->run_key = strcmp(run_key, record->key) == 0 ? NULL : run_key;
    return SW_OK;
}

static sw_status set_origin(sw_heap *heap, const sw_job *job, const sw_plan *plan, sw_commit_record *record)
{
    XXH128_hash_t digest = {0};
    const char *place = file_of(job) ? sw_real_path(heap, file_of(job)) : "";
    SW_NEED(sw_heap_ctx(heap), place);
    add_text(&digest, place);
    const sw_source *source = NULL;
    for (int i = 0; (source = sw_plan_source(plan, i)); i++)
        for (int path = 0; path < source->options.path_count; path++)
            add_path(&digest, source->options.paths[path], job->plan_path);
    memcpy(record->fingerprint + SW_FINGERPRINT_ORIGIN_AT, &digest,
           SW_FINGERPRINT_BYTES - SW_FINGERPRINT_ORIGIN_AT);
    return SW_OK;
}

sw_status sw_make_commit_record(sw_heap *heap, const sw_job *job, const sw_script *script,
                                const sw_plan *plan, const sw_inputs *inputs, sw_commit_record *record)
{
    XXH128_hash_t digest = {.low64 = sw_script_fingerprint(script)};
    const sw_names params = sorted_params(heap, job);
    SW_NEED(sw_heap_ctx(heap), params.items);
    for (int i = 0; i < params.count; i++) {
        if (counts(job, script, params.items[i])) {
            add_text(&digest, params.items[i]);
            add_text(&digest, sw_param_value(job->params, params.items[i]));
        }
    }
    add_way_of_writing(&digest, &job->output);
    add_text(&digest, job->output.delete_when.text);
    add_checks(&digest, &job->checks);
    add_inputs(&digest, inputs, job->plan_path);
    memcpy(record->fingerprint, &digest, SW_FINGERPRINT_ORIGIN_AT);
    SW_TRY(set_origin(heap, job, plan, record));
    return set_keys(heap, job, params, record);
}

void sw_chain_fingerprint(sw_commit_record *record, const sw_commit_record *earlier)
{
    XXH128_hash_t digest = {0};
    add_bytes(&digest, record->fingerprint, SW_FINGERPRINT_ORIGIN_AT);
    add_bytes(&digest, earlier->fingerprint, SW_FINGERPRINT_ORIGIN_AT);
    memcpy(record->fingerprint, &digest, SW_FINGERPRINT_ORIGIN_AT);
}
