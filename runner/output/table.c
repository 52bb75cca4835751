/* A native table as an output.
 *
 * Rows are written as data files in a draft. A commit works out the next manifest, moves the files that it
 * names into the table, syncs them, and renames the manifest over the old one. The first commit instead
 * completes the table in the draft and renames that. Drafts lie in the table's data directory, so that its
 * own modification time moves only with the manifest. */
#include <sys/stat.h>

#include "exec/operators.h"
#include "io/native/pin.h"
#include "io/publish/fs.h"
#include "io/stats.h"
#include "runner/output/edit.h"

/* Bounds what a merge writes again for one changed row. */
static const uint64_t FILE_BYTES = 64 * SW_MIB;

/* *stored is NULL if there is no table, or if it is damaged and `tolerant`. */
static sw_status read_table(const sw_output *output, sw_heap *heap, bool tolerant, sw_manifest **stored)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    *stored = NULL;
    if (!sw_is_native_table(output->target))
        return SW_OK;
    *stored = sw_manifest_read(heap, output->target);
    if (!*stored && tolerant && sw_ctx_status(ctx) == SW_DATA)
        sw_ctx_clear_error(ctx);
    else
        SW_NEED(ctx, *stored);
    return SW_OK;
}

/* The table as a commit finds it, if the output's mode can start from there. */
static sw_status read_base(const sw_output *output, sw_heap *heap, sw_manifest **stored)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    const bool replaces = output->options.mode == SW_MODE_REPLACE;
    bool vacant = true;
    SW_TRY(read_table(output, heap, replaces, stored));
    if (!*stored && !replaces)
        SW_TRY(sw_is_vacant(ctx, output->target, &vacant));
    /* Another thread's first commit may have landed between the two looks. */
    if (!vacant)
        SW_TRY(read_table(output, heap, false, stored));
    if (vacant || *stored)
        return SW_OK;
    return sw_fail(ctx, SW_PLAN, "%s is not a native table; remove it, or use mode = replace",
                   output->options.path);
}

static sw_status prepare_table(sw_output *output)
{
    sw_ctx *ctx = sw_heap_ctx(output->heap);
    sw_heap *heap = sw_heap_new(output->heap);
    const char *data = heap ? sw_path_join(heap, output->target, SW_TABLE_DATA) : NULL;
    SW_NEED(ctx, data);
    sw_manifest *stored = NULL;
    SW_TRY(read_base(output, heap, &stored));
    if (stored) {
        sw_remove_dead_drafts(ctx, data);
        SW_TRY(sw_table_retire_files(ctx, output->target, stored, false));
    }
    sw_heap_free(heap);
    return SW_OK;
}

/* An append or a merge that names no partitions takes the table's. */
static sw_status bind_to_table(sw_write *write, const sw_manifest *stored)
{
    const sw_output_options *options = &write->output->options;
    if (!stored || options->mode == SW_MODE_REPLACE)
        return sw_write_bind(write, NULL, options->partition_by, options->partition_count);
    sw_schema *keys =
        sw_schema_pick(write->heap, stored->schema, stored->partition_by, stored->partition_count);
    SW_NEED(write->ctx, keys);
    if (options->partition_count)
        SW_TRY(sw_check_same_partitions(write->output, write->ctx, keys));
    const char *names[SW_PARTITION_COLUMNS_MAX];
    for (int key = 0; key < keys->count; key++)
        names[key] = keys->fields[key].name;
    return sw_write_bind(write, stored->schema, names, keys->count);
}

/* The rows that keep_last will drop must go while their order is known. */
static sw_stream *keep_the_last(sw_write *write, sw_stream *rows)
{
    const int64_t kept = write->output->options.keep_last;
    return write->partition_count && kept ? sw_slice(rows, -kept, kept) : rows;
}

static sw_status open_draft(sw_write *write, sw_staged_files *staged, bool in_table)
{
    sw_ctx *ctx = write->ctx;
    sw_heap *heap = write->heap;
    const sw_output *output = write->output;
    const char *place = in_table ? sw_path_join(heap, output->target, SW_TABLE_DATA) : output->directory;
    const char *manifest = sw_path_join(heap, output->target, SW_TABLE_MANIFEST);
    write->draft = sw_draft_new_directory(heap, place);
    SW_NEED(ctx, write->draft && manifest);
    struct stat status;
    staged->file_mode =
        in_table && stat(manifest, &status) == 0 ? status.st_mode & 0777 : write->draft->file_mode;
    write->tree = sw_path_join(heap, write->draft->path, "tree");
    SW_TRY(sw_make_directory(ctx, write->tree, 0777));
    return sw_make_directory(ctx, sw_path_join(heap, write->tree, SW_TABLE_DATA), 0777);
}

static sw_status write_table(sw_write *write)
{
    const sw_output_options *options = &write->output->options;
    sw_manifest *stored = NULL;
    SW_TRY(read_base(write->output, write->heap, &stored));
    SW_TRY(bind_to_table(write, stored));
    SW_TRY(sw_merge_check(write));
    sw_staged_files *staged = write->state = SW_NEW(write->heap, sw_staged_files, 1);
    sw_stats *bounds = SW_NEW(write->heap, sw_stats, write->schema->count);
    SW_NEED(write->ctx, staged && bounds);
    for (int column = 0; column < write->schema->count; column++)
        bounds[column] = SW_STATS_OF_NOTHING;
    *staged = (sw_staged_files){.write = write, .files = {.heap = write->heap}, .bounds = bounds};
    SW_TRY(open_draft(write, staged, stored));
    sw_partition_target target = {.split = sw_stage_split(staged, FILE_BYTES), .adopt = sw_stage_table};
    if (options->mode == SW_MODE_MERGE)
        target.reduce = sw_merge_reduce;
    else if (options->has_keep_last)
        target.reduce = keep_the_last;
    return sw_write_partitions(write, &target);
}

static sw_status write_manifest(const sw_table_edit *edit, const char *path)
{
    sw_heap *heap = sw_heap_new(edit->write->heap);
    sw_file *file = sw_create_file(heap, path, edit->staged->file_mode);
    SW_NEED(edit->write->ctx, file);
    sw_buffer bytes = {.heap = heap};
    SW_TRY(sw_manifest_encode(&edit->next, &bytes));
    SW_TRY(sw_file_write(file, bytes.data, bytes.size));
    sw_heap_free(heap);
    return SW_OK;
}

static sw_status publish_new_table(sw_table_edit *edit)
{
    sw_write *write = edit->write;
    SW_TRY(sw_table_retire_files(write->ctx, write->tree, &edit->next, true));
    SW_TRY(sw_create_empty_file(write->ctx, sw_path_join(write->heap, write->tree, SW_TABLE_READERS),
                                edit->staged->file_mode));
    return sw_publish_tree(write, write->tree, write->output->target);
}

/* Moves the new files into the table, and syncs them and the manifest's draft. */
static sw_status move_files_in(sw_table_edit *edit, const char *manifest)
{
    sw_ctx *ctx = edit->write->ctx;
    sw_heap *heap = edit->write->heap;
    const char *table = edit->write->output->target;
    const sw_table_file *files = edit->next.files, *end = files + edit->next.file_count;
    int count = 0;
    for (const sw_table_file *file = files; file < end; file++)
        count += file->number >= edit->first_staged;
    const bool one_by_one = count <= SW_SINGLE_SYNCS_MAX;
    for (const sw_table_file *file = files; file < end; file++) {
        if (file->number < edit->first_staged)
            continue;
        const char *placed = sw_table_file_path(heap, table, file->number);
        SW_TRY(sw_rename(ctx, sw_edit_file_path(edit, heap, file), placed));
        if (one_by_one)
            SW_TRY(sw_sync_path(ctx, placed));
    }
    if (!one_by_one)
        return sw_sync_filesystem(ctx, manifest);
    SW_TRY(sw_sync_path(ctx, manifest));
    return count ? sw_sync_path(ctx, sw_path_join(heap, table, SW_TABLE_DATA)) : SW_OK;
}

static sw_status swap_manifest(sw_table_edit *edit, const char *drafted)
{
    sw_write *write = edit->write;
    const char *manifest = sw_path_join(write->heap, write->output->target, SW_TABLE_MANIFEST);
    SW_TRY(sw_copy_permissions(write->ctx, manifest, drafted));
    SW_TRY(move_files_in(edit, drafted));
    SW_TRY(sw_check(write->ctx));
    return sw_rename(write->ctx, drafted, manifest);
}

/* The commit stands whatever happens here, and the next run tries again. */
static void retire_old_files(sw_write *write, const sw_manifest *current)
{
    if (sw_table_retire_files(write->ctx, write->output->target, current, true) != SW_OK)
        sw_ctx_clear_error(write->ctx);
}

static sw_status publish_version(sw_table_edit *edit, const char *drafted)
{
    sw_write *write = edit->write;
    const char *table = write->output->target;
    const sw_status status = swap_manifest(edit, drafted);
    /* NFS may report a failure for a rename that took place. */
    if (status != SW_OK && sw_path_kind_of(drafted) == SW_PATH_FILE)
        for (int file = 0; file < edit->next.file_count; file++)
            if (edit->next.files[file].number >= edit->first_staged)
                sw_table_remove_file(write->ctx, table, edit->next.files[file].number);
    SW_TRY(status);
    write->output->committed = true;
    SW_TRY(sw_sync_path(write->ctx, table));
    retire_old_files(write, &edit->next);
    return SW_OK;
}

static sw_status commit_table(sw_write *write, const sw_commit_record *record)
{
    sw_output *output = write->output;
    sw_manifest *stored = NULL;
    SW_TRY(read_base(output, write->heap, &stored));
    if (record && record->is_backfill)
        SW_TRY(sw_output_need_ledger(output, write->ctx));
    sw_table_edit edit = {.write = write, .staged = write->state};
    SW_TRY(sw_edit_apply(&edit, stored, record));
    const char *drafted = sw_path_join(write->heap, write->tree, SW_TABLE_MANIFEST);
    SW_TRY(write_manifest(&edit, drafted));
    if (record && sw_ledger_is_loaded(&output->ledger))
        SW_TRY(sw_ledger_reserve(&output->ledger, write->ctx, 0));
    SW_TRY(stored ? publish_version(&edit, drafted) : publish_new_table(&edit));
    if (record && sw_ledger_is_loaded(&output->ledger))
        sw_ledger_add(&output->ledger, sw_entry_for(record, 0), SW_EMPTY_STR);
    return SW_OK;
}

/* A record does not stand if a file with its rows is gone or has another size. */
static sw_status copy_records(sw_output *output, sw_heap *heap)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    sw_ledger *ledger = &output->ledger;
    sw_manifest *stored = NULL;
    SW_TRY(read_table(output, heap, true, &stored));
    SW_TRY(sw_ledger_clear(ledger, ctx));
    for (int i = 0; stored && i < stored->record_count; i++) {
        sw_ledger_entry entry = {.owner = stored->records[i].owner};
        memcpy(entry.fingerprint, stored->records[i].fingerprint, sizeof entry.fingerprint);
        SW_TRY(sw_ledger_reserve(ledger, ctx, 0));
        sw_ledger_add(ledger, entry, SW_EMPTY_STR);
    }
    for (int i = 0; stored && i < stored->file_count; i++) {
        const sw_table_file *file = &stored->files[i];
        const char *path = sw_table_file_path(heap, output->target, file->number);
        SW_NEED(ctx, path);
        struct stat status;
        if (stat(path, &status) != 0 || (uint64_t)status.st_size != file->bytes)
            for (int span = 0; span < file->span_count; span++)
                sw_ledger_forget(ledger, file->spans[span].owner);
    }
    return SW_OK;
}

static sw_status load_table_ledger(sw_output *output, sw_ctx *ctx)
{
    sw_heap *heap = sw_heap_new(ctx->run);
    const sw_status status = heap ? copy_records(output, heap) : sw_ctx_status(ctx);
    sw_heap_free(heap);
    if (status != SW_OK)
        sw_buffer_release(&output->ledger.bytes);
    return status;
}

const sw_output_class sw_table_output = {
    .prepare = prepare_table, .write = write_table, .commit = commit_table, .load_ledger = load_table_ledger};
