/* The lock of an output, and the steps that all kinds of output share. */
#include "io/native/manifest.h"
#include "io/publish/claim.h"
#include "io/publish/fs.h"
#include "io/publish/layout.h"
#include "runner/output/internal.h"

sw_status sw_is_vacant(sw_ctx *ctx, const char *path, bool *vacant)
{
    const sw_path_kind kind = sw_path_kind_of(path);
    size_t entries = kind != SW_PATH_ABSENT;
    if (kind == SW_PATH_DIRECTORY)
        SW_TRY(sw_count_entries(ctx, path, &entries));
    *vacant = !entries;
    return SW_OK;
}

sw_status sw_output_check_replaceable(const sw_output *output, sw_ctx *ctx)
{
    if (sw_path_kind_of(output->target) != SW_PATH_DIRECTORY || sw_is_native_table(output->target))
        return SW_OK;
    const sw_schema *keys = NULL;
    bool vacant = false;
    SW_TRY(sw_dataset_keys(ctx->run, output->target, &keys));
    if (!keys)
        SW_TRY(sw_is_vacant(ctx, output->target, &vacant));
    if (keys || vacant)
        return SW_OK;
    return sw_fail(ctx, SW_PLAN,
                   "%s is a directory that Spillway did not write, so it is left alone; remove it, or choose "
                   "another output",
                   output->options.path);
}

sw_status sw_publish_tree(sw_write *write, const char *tree, const char *target)
{
    sw_ctx *ctx = write->ctx;
    const char *parent = sw_path_parent(write->heap, target);
    SW_NEED(ctx, tree && parent);
    bool vacant = false;
    SW_TRY(sw_is_vacant(ctx, target, &vacant));
    SW_TRY(sw_copy_permissions(ctx, target, tree));
    SW_TRY(sw_sync_tree(ctx, tree));
    SW_TRY(sw_check(ctx));
    SW_TRY((vacant ? sw_rename : sw_exchange)(ctx, tree, target));
    write->output->committed = true;
    return sw_sync_path(ctx, parent);
}

sw_ledger_entry sw_entry_for(const sw_commit_record *record, uint64_t stamp)
{
    sw_ledger_entry entry = {.owner = sw_ledger_owner(record->key), .stamp = stamp, .seen = true};
    memcpy(entry.fingerprint, record->fingerprint, sizeof entry.fingerprint);
    return entry;
}

sw_status sw_fail_rival_values(sw_write *write, const sw_commit_record *record)
{
    return sw_fail(write->ctx, SW_PLAN,
                   "%s would replace rows that another value of this backfill wrote to %s; partition by the "
                   "parameter, put it in the output's path, or use mode = append or merge",
                   record->key, write->output->options.path);
}

/* The name's lock covers a target that does not exist yet. A table that does may also be mounted
 * elsewhere under another name, so it has a second lock inside. */
static sw_status take_locks(sw_output *output, bool *taken)
{
    sw_heap *heap = output->heap;
    const bool wait = output->options.lock == SW_LOCK_WAIT;
    SW_TRY(sw_lock(heap, output->directory, sw_path_name(output->target), wait, taken));
    const char *data = sw_path_join(heap, output->target, SW_TABLE_DATA);
    SW_NEED(sw_heap_ctx(heap), data);
    if (*taken && sw_is_native_table(output->target) && sw_path_kind_of(data) == SW_PATH_DIRECTORY)
        return sw_lock(heap, data, SW_TABLE_MANIFEST, wait, taken);
    return SW_OK;
}

static sw_status open_output(sw_output *output, bool *taken)
{
    sw_heap *heap = output->heap;
    sw_ctx *ctx = sw_heap_ctx(heap);
    const sw_output_options *options = &output->options;
    SW_TRY(sw_output_check_options(ctx, &output->options));
    output->ops = options->format == &sw_native_format ? &sw_table_output
                  : options->partition_count           ? &sw_dataset_output
                                                       : &sw_file_output;
    const char *named = sw_path_trim(heap, options->path);
    SW_NEED(ctx, named);
    sw_format_of_path(named, &output->compression);
    *taken = output->in_place = strcmp(named, "-") == 0 || sw_path_kind_of(named) == SW_PATH_SPECIAL;
    output->target = output->in_place ? named : sw_path_resolve(heap, named);
    if (output->in_place)
        return SW_OK;

    output->directory = sw_path_parent(heap, output->target);
    SW_TRY(sw_make_directories(ctx, output->directory, true));
    const char *sidecar = sw_format(heap, "%s/.%s.commits", output->directory, sw_path_name(output->target));
    SW_NEED(ctx, sidecar);
    output->ledger = (sw_ledger){{.heap = heap}, output->target, sidecar};
    SW_TRY(take_locks(output, taken));
    if (!*taken && options->lock == SW_LOCK_FAIL)
        return sw_fail(ctx, SW_BUSY, "%s is locked: another run is writing it; try later, or set lock = wait",
                       options->path);
    if (!*taken)
        return SW_OK;
    sw_remove_dead_drafts(ctx, output->directory);
    SW_TRY(sw_output_check_replaceable(output, ctx));
    /* Only a table that exists commits without a rename onto its own name. */
    if (sw_is_mount_point(output->target) &&
        (output->ops != &sw_table_output || !sw_is_native_table(output->target)))
        return sw_fail(
            ctx, SW_IO,
            "%s is a mount point, which cannot be replaced in one step; mount the directory above it",
            options->path);
    return output->ops->prepare ? output->ops->prepare(output) : SW_OK;
}

sw_status sw_output_lock(sw_heap *heap, const sw_output_options *options, sw_output **output)
{
    *output = NULL;
    sw_heap *own = sw_heap_new(heap);
    sw_output *made = SW_NEW(own, sw_output, 1);
    SW_NEED(sw_heap_ctx(heap), made);
    *made = (sw_output){.heap = own, .options = *options, .mutex = PTHREAD_MUTEX_INITIALIZER};
    bool taken = false;
    const sw_status status = open_output(made, &taken);
    if (status == SW_OK && taken)
        *output = made;
    else
        sw_heap_free(own);
    return status;
}

bool sw_output_is_in_place(const sw_output *output)
{
    return output->in_place;
}

sw_status sw_output_need_ledger(sw_output *output, sw_ctx *ctx)
{
    if (sw_ledger_is_loaded(&output->ledger))
        return SW_OK;
    return output->ops->load_ledger ? output->ops->load_ledger(output, ctx)
                                    : sw_ledger_load(&output->ledger, ctx);
}

/* The newest entry with that fingerprint, of any origin, or NULL. */
static const sw_ledger_entry *entry_with(const sw_ledger *ledger, const uint8_t *fingerprint)
{
    const sw_ledger_entry *found = NULL;
    for (const sw_ledger_entry *entry = NULL; (entry = sw_ledger_next(ledger, entry));)
        found = memcmp(entry->fingerprint, fingerprint, SW_FINGERPRINT_ORIGIN_AT) == 0 ? entry : found;
    return found;
}

/* The newer of the entries under the record's two keys, or NULL. */
static sw_ledger_entry *entry_of(const sw_ledger *ledger, const sw_commit_record *record)
{
    sw_ledger_entry *own = sw_ledger_find(ledger, sw_ledger_owner(record->key));
    sw_ledger_entry *run = record->run_key ? sw_ledger_find(ledger, sw_ledger_owner(record->run_key)) : NULL;
    return !own || (run && run > own) ? run : own;
}

bool sw_output_has_other_origin(sw_output *output, const sw_commit_record *record)
{
    const size_t at = SW_FINGERPRINT_ORIGIN_AT;
    pthread_mutex_lock(&output->mutex);
    const sw_ledger_entry *entry = entry_of(&output->ledger, record);
    const bool differs =
        entry && memcmp(entry->fingerprint + at, record->fingerprint + at, SW_FINGERPRINT_BYTES - at) != 0;
    pthread_mutex_unlock(&output->mutex);
    return differs;
}

bool sw_output_was_overtaken(sw_output *output, const sw_commit_record *record, const sw_commit_record *other)
{
    pthread_mutex_lock(&output->mutex);
    const sw_ledger_entry *own = entry_of(&output->ledger, record);
    const sw_ledger_entry *others = entry_with(&output->ledger, other->fingerprint);
    const bool overtaken = own && others && others > own;
    pthread_mutex_unlock(&output->mutex);
    return overtaken;
}

static sw_status look_up(sw_output *output, sw_ctx *ctx, const sw_commit_record *record, bool *current)
{
    SW_TRY(sw_output_need_ledger(output, ctx));
    sw_ledger_entry *entry = entry_of(&output->ledger, record);
    if (!entry || memcmp(entry->fingerprint, record->fingerprint, SW_FINGERPRINT_ORIGIN_AT) != 0)
        return SW_OK;
    *current =
        !output->ops->stamp || output->ops->stamp(output, ctx, sw_ledger_partitions(entry)) == entry->stamp;
    entry->seen = *current;
    return SW_OK;
}

sw_status sw_output_is_current(sw_output *output, sw_ctx *ctx, const sw_commit_record *record, bool *current)
{
    *current = false;
    if (output->in_place)
        return SW_OK;
    pthread_mutex_lock(&output->mutex);
    const sw_status status = look_up(output, ctx, record, current);
    pthread_mutex_unlock(&output->mutex);
    return status;
}

sw_status sw_output_write(sw_output *output, sw_ctx *ctx, const sw_output_rows *rows, sw_pending **pending)
{
    *pending = NULL;
    sw_heap *heap = rows->rows ? sw_heap_new(ctx->run) : NULL;
    sw_write *write = SW_NEW(heap, sw_write, 1);
    SW_NEED(ctx, write);
    *write = (sw_write){.output = output, .ctx = ctx, .heap = heap, .rows = *rows};
    SW_TRY(sw_blame_target(ctx, output->ops->write(write), output->options.path));
    ctx->progress.rows = write->pending.rows;
    *pending = &write->pending;
    return SW_OK;
}

sw_status sw_output_commit(sw_pending *pending, const sw_commit_record *record)
{
    sw_write *write = (sw_write *)pending;
    sw_output *output = write->output;
    sw_progress *progress = &write->ctx->progress;
    if (output->in_place)
        return SW_OK;
    /* What a commit reads and writes again is neither the job's input nor its result. */
    const uint64_t rows_read = progress->rows_read;
    pthread_mutex_lock(&output->mutex);
    sw_status status = sw_check(write->ctx);
    if (status == SW_OK)
        status = sw_output_check_replaceable(output, write->ctx);
    if (status == SW_OK)
        status = output->ops->commit(write, record);
    sw_heap_free(write->draft->heap);
    pthread_mutex_unlock(&output->mutex);
    progress->rows = pending->rows;
    progress->rows_read = rows_read;
    return sw_blame_target(write->ctx, status, output->options.path);
}

void sw_output_close(sw_output *output)
{
    if (!output)
        return;
    if (output->committed) {
        /* A reader that has just listed a file would take a new time for a change. */
        if (output->ops != &sw_file_output || output->options.has_depfile)
            sw_touch(output->target);
        if (output->ops->close)
            output->ops->close(output);
    }
    sw_heap_free(output->heap);
}
