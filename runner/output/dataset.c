/* A partitioned Parquet or text dataset as an output.
 *
 * The rows are written as a tree in a draft beside the dataset. If they replace one directory of it, that
 * directory is exchanged. Otherwise the files that stay are linked into the tree, and the whole dataset is
 * exchanged. A dataset without rows holds one file with every column and no rows. */
#include "runner/output/dataset.h"

#include <stdio.h>

#include "exec/operators.h"
#include "io/publish/fs.h"
#include "io/publish/layout.h"

static const uint64_t FILE_BYTES = 1024 * SW_MIB;

static char *file_name(sw_heap *heap, const sw_output *output, uint64_t index)
{
    static const char *const endings[] = {"", ".gz", ".zst"};
    const bool is_text = output->options.format != &sw_parquet_format;
    return sw_format(heap, "part-%05llu.%s%s", (unsigned long long)index, output->options.format->name,
                     is_text ? endings[output->compression] : "");
}

/* *keys is NULL if the commit starts from nothing. */
static sw_status read_keys(const sw_output *output, sw_heap *heap, const sw_schema **keys)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    *keys = NULL;
    if (output->options.mode == SW_MODE_REPLACE)
        return SW_OK;
    SW_TRY(sw_dataset_keys(heap, output->target, keys));
    if (*keys)
        return sw_check_same_partitions(output, ctx, *keys);
    bool vacant = false;
    SW_TRY(sw_is_vacant(ctx, output->target, &vacant));
    return vacant ? SW_OK
                  : sw_fail(ctx, SW_PLAN, "%s is not a partitioned dataset; remove it, or use mode = replace",
                            output->options.path);
}

static sw_status prepare_dataset(sw_output *output)
{
    const sw_schema *keys = NULL;
    return read_keys(output, output->heap, &keys);
}

/* A partition column may widen only if its values keep their text, and so their directories. */
static sw_status check_key_types(sw_write *write, const sw_schema *stored, const sw_schema *keys, bool *same)
{
    *same = stored;
    for (int key = 0; stored && key < keys->count; key++) {
        const sw_type old = stored->fields[key].type, type = keys->fields[key].type;
        if (sw_type_equal(old, type))
            continue;
        *same = false;
        if (old.kind != SW_NULL && (old.kind != SW_INT || type.kind != SW_INT || type.bits <= old.bits))
            return sw_fail(write->ctx, SW_PLAN,
                           "the partition column \"%s\" is %s in %s, and %s in the result; cast it",
                           keys->fields[key].name, sw_type_name(old).text, write->output->options.path,
                           sw_type_name(type).text);
    }
    return SW_OK;
}

static sw_status bind_to_dataset(sw_write *write, sw_dataset_draft *staged)
{
    sw_output *output = write->output;
    const sw_schema *keys = NULL, *stored = NULL;
    pthread_mutex_lock(&output->mutex);
    sw_status status = read_keys(output, write->heap, &keys);
    if (status == SW_OK && keys)
        status = sw_dataset_schema(write, keys, &stored);
    pthread_mutex_unlock(&output->mutex);
    SW_TRY(status);
    SW_TRY(sw_write_bind(write, stored, output->options.partition_by, output->options.partition_count));
    if (write->partition_count == write->schema->count)
        return sw_fail(
            write->ctx, SW_PLAN,
            "partition_by names every column, which leaves none for the files; add a column, or write a "
            "native table (.swt)");
    staged->keys = sw_schema_pick(write->heap, write->schema, write->partition_by, write->partition_count);
    SW_NEED(write->ctx, staged->keys);
    bool same = false;
    return check_key_types(write, keys, staged->keys, &same);
}

/* Also tries an exchange, so that a filesystem without one is refused before any work. */
static sw_status open_draft(sw_write *write)
{
    sw_ctx *ctx = write->ctx;
    write->draft = sw_draft_new_directory(write->heap, write->output->directory);
    SW_NEED(ctx, write->draft);
    write->tree = sw_path_join(write->heap, write->draft->path, "tree");
    const char *other = sw_path_join(write->heap, write->draft->path, "other");
    SW_TRY(sw_make_directory(ctx, write->tree, 0777));
    SW_TRY(sw_make_directory(ctx, other, 0777));
    return sw_exchange(ctx, other, write->tree);
}

static sw_status note_partition(sw_dataset_draft *staged, sw_str partition, const char *directory)
{
    /* A large partition has several files, and NaNs of different bits share a directory. */
    if (sw_path_kind_of(directory) == SW_PATH_DIRECTORY) {
        staged->index++;
        return SW_OK;
    }
    SW_TRY(sw_make_directories(staged->write->ctx, directory, false));
    staged->partition_count++;
    staged->index = 0;
    SW_TRY(sw_buffer_append(&staged->partitions, partition.data, partition.size));
    return sw_buffer_append(&staged->partitions, "\n", 1);
}

/* The path of a partition's next file. NULL on failure. */
static const char *next_file(sw_dataset_draft *staged, sw_heap *heap, const char *partition)
{
    const sw_write *write = staged->write;
    const char *directory = sw_path_join(heap, write->tree, partition);
    if (!directory || note_partition(staged, sw_str_of(partition), directory) != SW_OK)
        return NULL;
    for (;; staged->index++) {
        const char *name = file_name(heap, write->output, staged->index);
        const char *path = sw_path_join(heap, directory, name);
        if (path && sw_path_kind_of(path) != SW_PATH_ABSENT)
            continue;
        snprintf(staged->last_file, sizeof staged->last_file, "%s/%s", partition, path ? name : "");
        return path;
    }
}

static sw_status open_part(void *arg, const sw_value *key, sw_file **file)
{
    sw_dataset_draft *staged = arg;
    sw_write *write = staged->write;
    sw_heap *heap = staged->open = sw_heap_new(write->draft->heap);
    SW_NEED(write->ctx, heap);
    sw_buffer partition = {.heap = heap};
    SW_TRY(sw_partition_path(staged->keys, key, write->partition_count, &partition));
    *file = sw_create_file(heap, next_file(staged, heap, partition.data), write->draft->file_mode);
    SW_NEED(write->ctx, *file);
    return SW_OK;
}

typedef struct {
    sw_write *write;
    const char *root, *below; /* The second is NULL at the root. */
    int depth;
} adoption;

static sw_status adopt_directory(void *arg, const char *name, bool is_directory)
{
    const adoption *above = arg;
    sw_write *write = above->write;
    if (!is_directory || !strchr(name, '='))
        return SW_OK;
    sw_heap *heap = sw_heap_new(write->heap);
    SW_NEED(write->ctx, heap);
    adoption here = {write, above->root, above->below ? sw_path_join(heap, above->below, name) : name,
                     above->depth + 1};
    const char *directory = sw_path_join(heap, here.root, here.below);
    SW_NEED(write->ctx, directory);
    if (here.depth < write->partition_count)
        SW_TRY(sw_each_entry(write->ctx, directory, adopt_directory, &here));
    for (uint64_t index = 0; here.depth == write->partition_count; index++) {
        const char *file = sw_path_join(heap, directory, file_name(heap, write->output, index));
        SW_NEED(write->ctx, file);
        if (sw_path_kind_of(file) == SW_PATH_ABSENT)
            break;
        SW_TRY(sw_rename(write->ctx, file, next_file(write->state, heap, here.below)));
    }
    sw_heap_free(heap);
    return SW_OK;
}

static sw_status adopt_dataset(sw_write *write, const char *part)
{
    return sw_each_entry(write->ctx, part, adopt_directory, &(adoption){.write = write, .root = part});
}

static sw_status close_part(void *arg, const sw_written_file *written)
{
    (void)written;
    sw_heap_free(((sw_dataset_draft *)arg)->open);
    return SW_OK;
}

static sw_status write_dataset(sw_write *write)
{
    sw_dataset_draft *staged = write->state = SW_NEW(write->heap, sw_dataset_draft, 1);
    SW_NEED(write->ctx, staged);
    staged->write = write;
    staged->partitions.heap = write->heap;
    SW_TRY(sw_buffer_reserve(&staged->partitions, 1));
    SW_TRY(bind_to_dataset(write, staged));
    SW_TRY(open_draft(write));
    const sw_partition_target target = {
        .split = {.file_bytes = FILE_BYTES, .open = open_part, .close = close_part, .arg = staged},
        .omit_partitions = true,
        .adopt = adopt_dataset,
    };
    return sw_write_partitions(write, &target);
}

static sw_status write_empty_file(sw_write *write)
{
    const sw_output *output = write->output;
    const char *path = sw_path_join(write->heap, write->tree, file_name(write->heap, output, 0));
    sw_file *file = sw_create_file(write->draft->heap, path, write->draft->file_mode);
    const sw_write_options options = {.schema = write->schema, .compression = output->compression};
    sw_writer *writer = sw_writer_new(write->heap, output->options.format, &options, file, true);
    const sw_table *no_rows = sw_table_new(write->heap, write->schema);
    SW_NEED(write->ctx, writer && no_rows);
    return sw_drive(write->ctx, sw_values(write->ctx, write->schema, no_rows), &writer->sink);
}

static sw_status write_marker(sw_write *write, const sw_schema *keys)
{
    sw_heap *heap = write->heap;
    const char *marker = sw_path_join(heap, write->tree, SW_DATASET_MARKER);
    SW_TRY(sw_make_directory(write->ctx, marker, 0777));
    for (int key = 0; key < keys->count; key++) {
        const char *path = sw_path_join(heap, marker, sw_dataset_key_name(heap, keys, key));
        SW_TRY(sw_create_empty_file(write->ctx, path, write->draft->file_mode));
    }
    return SW_OK;
}

static sw_status publish_whole(sw_write *write, bool keeps_others)
{
    sw_dataset_draft *staged = write->state;
    size_t kept_files = 0;
    if (keeps_others)
        SW_TRY(sw_dataset_link_others(write, &kept_files));
    if (!staged->partition_count && !kept_files)
        SW_TRY(write_empty_file(write));
    SW_TRY(write_marker(write, staged->keys));
    return sw_publish_tree(write, write->tree, write->output->target);
}

/* Publishes the directory `part`, or the highest one above it that the dataset lacks. */
static sw_status publish_part(sw_write *write, char *part)
{
    sw_heap *heap = write->heap;
    const char *target = write->output->target;
    for (char *slash = strchr(part, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *above = sw_format(heap, "%s/%.*s", target, (int)(slash - part), part);
        SW_NEED(write->ctx, above);
        if (sw_path_kind_of(above) == SW_PATH_ABSENT) {
            *slash = '\0';
            break;
        }
    }
    SW_TRY(sw_publish_tree(write, sw_path_join(heap, write->tree, part), sw_path_join(heap, target, part)));
    sw_touch(target);
    return SW_OK;
}

/* The directory that holds all that the commit replaces and nothing else; *part is NULL if none does. */
static sw_status find_replaced_directory(sw_write *write, char **part)
{
    const sw_dataset_draft *staged = write->state;
    sw_value owned[SW_PARTITION_COLUMNS_MAX];
    int leading = 0;
    for (; leading < write->partition_count && write->owned[leading]; leading++)
        owned[leading] = *write->owned[leading];
    sw_buffer path = {.heap = write->heap};
    *part = NULL;
    if (write->owned_count && leading == write->owned_count) {
        SW_TRY(sw_partition_path(staged->keys, owned, leading, &path));
        *part = path.data;
    } else if (!write->owned_count && staged->partition_count == 1) {
        *part = sw_copy_text(write->heap, staged->partitions.data, staged->partitions.size - 1);
        SW_NEED(write->ctx, *part);
    }
    return SW_OK;
}

static sw_status publish(sw_write *write)
{
    sw_output *output = write->output;
    const sw_dataset_draft *staged = write->state;
    const sw_schema *stored = NULL;
    bool same_keys = false;
    char *part = NULL;
    SW_TRY(read_keys(output, write->heap, &stored));
    SW_TRY(check_key_types(write, stored, staged->keys, &same_keys));
    SW_TRY(find_replaced_directory(write, &part));
    const char *empty_file = sw_path_join(write->heap, output->target, file_name(write->heap, output, 0));
    const char *replaced = sw_path_join(write->heap, output->target, part ? part : "");
    SW_NEED(write->ctx, empty_file && replaced);
    if (!same_keys || sw_path_kind_of(empty_file) != SW_PATH_ABSENT)
        return publish_whole(write, stored);
    if (part && staged->partition_count)
        return publish_part(write, part);
    if (staged->partition_count || (write->owned_count && sw_path_kind_of(replaced) != SW_PATH_ABSENT))
        return publish_whole(write, true);
    output->committed = true;
    sw_touch(output->target);
    return SW_OK;
}

static bool share_a_line(sw_str a, sw_str b)
{
    for (const char *line = a.data, *end; line < a.data + a.size; line = end + 1) {
        end = memchr(line, '\n', (size_t)(a.data + a.size - line));
        if (!end)
            break;
        const size_t size = (size_t)(end + 1 - line);
        for (const char *at = b.data; (at = memmem(at, (size_t)(b.data + b.size - at), line, size)); at++)
            if (at == b.data || at[-1] == '\n')
                return true;
    }
    return false;
}

static sw_status commit_dataset(sw_write *write, const sw_commit_record *record)
{
    sw_ctx *ctx = write->ctx;
    sw_output *output = write->output;
    sw_ledger *ledger = &output->ledger;
    const sw_dataset_draft *staged = write->state;
    const bool is_whole = output->options.mode == SW_MODE_REPLACE;
    const sw_str partitions =
        is_whole ? sw_str_of(".\n") : (sw_str){staged->partitions.data, staged->partitions.size};
    sw_ledger_entry added = record ? sw_entry_for(record, 0) : (sw_ledger_entry){0};
    SW_TRY(sw_output_need_ledger(output, ctx));
    for (const sw_ledger_entry *entry = NULL;
         record && record->is_backfill && (entry = sw_ledger_next(ledger, entry));)
        if (entry->seen && entry->owner != added.owner &&
            share_a_line(partitions, sw_ledger_partitions(entry)))
            return sw_fail_rival_values(write, record);
    if (is_whole)
        SW_TRY(sw_ledger_clear(ledger, ctx));
    sw_ledger_forget(ledger, added.owner);
    SW_TRY(sw_ledger_reserve(ledger, ctx, partitions.size));
    SW_TRY(publish(write));
    memcpy(output->newest_file, staged->last_file, sizeof output->newest_file);
    added.stamp = sw_dataset_stamp(output, ctx, partitions);
    if (record)
        sw_ledger_add(ledger, added, partitions);
    sw_ledger_save(ledger, ctx);
    return SW_OK;
}

const sw_output_class sw_dataset_output = {
    .prepare = prepare_dataset, .write = write_dataset, .commit = commit_dataset, .stamp = sw_dataset_stamp};
