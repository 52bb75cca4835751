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
static void add_inputs(XXH128_hash_t *digest, const sw_inputs *inputs, const char *plan_path)
{
    const char *slash = plan_path ? strrchr(plan_path, '/') : NULL;
    const size_t directory_size = slash ? (size_t)(slash + 1 - plan_path) : 0;
    for (int i = 0; i < inputs->file_count; i++) {
        const sw_input_file *file = inputs->files[i];
        const bool in_directory = slash && strncmp(file->path, plan_path, directory_size) == 0;
        add_text(digest, file->path + (in_directory ? directory_size : 0));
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

static bool is_listed(sw_names names, const char *name)
{
    for (int i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return true;
    return false;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The key starts with the job file's name, since several jobs may append to one table. */
static sw_status add_params(XXH128_hash_t *digest, const sw_job *job, const sw_script *script, sw_buffer *key)
{
    const char **names = SW_NEW(key->heap, const char *, job->params.count);
    SW_NEED(sw_heap_ctx(key->heap), names);
    for (int i = 0; i < job->params.count; i++)
        names[i] = job->params.items[i].name;
    qsort(names, (size_t)job->params.count, sizeof *names, by_name);

    SW_TRY(sw_buffer_printf(key, "%s", job->job_file ? sw_path_name(job->job_file) : ""));
    for (int i = 0; i < job->params.count; i++) {
        if (i > 0 && strcmp(names[i], names[i - 1]) == 0)
            continue;
        const char *value = sw_param_value(job->params, names[i]);
        if (is_listed(job->run_params, names[i]) || is_listed(job->output.partition_by, names[i]))
            SW_TRY(sw_buffer_printf(key, "%s%s=%s", key->size ? " " : "", names[i], value));
        if (counts(job, script, names[i])) {
            add_text(digest, names[i]);
            add_text(digest, value);
        }
    }
    return sw_buffer_append(key, "", 1);
}

sw_status sw_make_commit_record(sw_heap *heap, const sw_job *job, const sw_script *script,
                                const sw_inputs *inputs, sw_commit_record *record)
{
    XXH128_hash_t digest = {.low64 = sw_script_fingerprint(script)};
    sw_buffer key = {.heap = heap};
    SW_TRY(add_params(&digest, job, script, &key));
    add_way_of_writing(&digest, &job->output);
    add_text(&digest, job->output.delete_when.text);
    add_checks(&digest, &job->checks);
    add_inputs(&digest, inputs, job->plan_path);

    _Static_assert(sizeof digest == sizeof record->fingerprint, "a fingerprint is one digest");
    record->key = key.data;
    memcpy(record->fingerprint, &digest, sizeof digest);
    return SW_OK;
}

void sw_chain_fingerprint(sw_commit_record *record, const sw_commit_record *earlier)
{
    XXH128_hash_t digest;
    memcpy(&digest, record->fingerprint, sizeof digest);
    add_bytes(&digest, earlier->fingerprint, sizeof earlier->fingerprint);
    memcpy(record->fingerprint, &digest, sizeof digest);
}
