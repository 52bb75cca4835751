/* Walks over a stored dataset: for its schema, for stamps, and to link what a commit keeps. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "io/publish/fs.h"
#include "io/publish/layout.h"
#include "io/source.h"
#include "runner/output/dataset.h"

static bool is_hidden(const char *name)
{
    return name[0] == '_' || name[0] == '.';
}

typedef struct data_walk {
    sw_ctx *ctx;
    void (*visit)(struct data_walk *walk); /* For each data file, which `path` then names. */
    char path[PATH_MAX];
    size_t root_size; /* Of the dataset's own part of the path. */
    uint64_t stamp;
    int64_t newest_ns;
    char newest[PATH_MAX];
} data_walk;

static sw_status walk_entry(void *arg, const char *name, bool is_directory)
{
    data_walk *walk = arg;
    const size_t size = strlen(walk->path), room = sizeof walk->path - size;
    if (!is_hidden(name) && (size_t)snprintf(walk->path + size, room, "/%s", name) < room) {
        if (is_directory)
            sw_try_each_entry(walk->ctx, walk->path, walk_entry, walk);
        else
            walk->visit(walk);
    }
    walk->path[size] = '\0';
    return SW_OK;
}

/* A sum, since directories list their entries in any order. */
static void add_stamp(data_walk *walk)
{
    const char *below = walk->path + walk->root_size;
    walk->stamp += XXH3_64bits_withSeed(below, strlen(below), sw_file_stamp(walk->path));
}

uint64_t sw_dataset_stamp(sw_output *output, sw_ctx *ctx, sw_str partitions)
{
    data_walk walk = {.ctx = ctx, .visit = add_stamp, .root_size = strlen(output->target)};
    walk.stamp = sw_path_kind_of(output->target) == SW_PATH_DIRECTORY;
    const char *end = partitions.data + partitions.size;
    for (const char *line = partitions.data, *stop; (stop = memchr(line, '\n', (size_t)(end - line)));
         line = stop + 1)
        if (snprintf(walk.path, sizeof walk.path, "%s/%.*s", output->target, (int)(stop - line), line) <
            PATH_MAX)
            sw_try_each_entry(ctx, walk.path, walk_entry, &walk);
    return walk.stamp;
}

static void note_if_newest(data_walk *walk)
{
    struct stat status;
    if (stat(walk->path, &status) != 0 || !S_ISREG(status.st_mode))
        return;
    const int64_t modified = status.st_mtim.tv_sec * (int64_t)1000000000 + status.st_mtim.tv_nsec;
    if (*walk->newest && modified <= walk->newest_ns)
        return;
    walk->newest_ns = modified;
    snprintf(walk->newest, sizeof walk->newest, "%s", walk->path + walk->root_size + 1);
}

/* Each commit writes the dataset's columns or more, so its newest file has them all. *columns is NULL if
 * there is none, or if it is damaged: the run that would replace it must not be held up. */
static sw_status describe_newest(sw_write *write, const sw_schema **columns)
{
    sw_ctx *ctx = write->ctx;
    sw_output *output = write->output;
    *columns = NULL;
    if (!*output->newest_file) {
        data_walk walk = {.ctx = ctx, .visit = note_if_newest, .root_size = strlen(output->target)};
        snprintf(walk.path, sizeof walk.path, "%s", output->target);
        sw_try_each_entry(ctx, walk.path, walk_entry, &walk);
        memcpy(output->newest_file, walk.newest, sizeof walk.newest);
    }
    if (!*output->newest_file)
        return SW_OK;
    const char **path = SW_NEW(write->heap, const char *, 1);
    SW_NEED(ctx, path && (*path = sw_path_join(write->heap, output->target, output->newest_file)));
    const sw_scan_options options = {.paths = path, .path_count = 1, .format = output->options.format};
    sw_source *source = sw_source_list(write->heap, &options);
    const sw_status status = source ? sw_source_describe(source) : sw_ctx_status(ctx);
    if (status == SW_DATA || status == SW_NO_INPUT) {
        sw_ctx_clear_error(ctx);
        return SW_OK;
    }
    SW_NEED(ctx, source && status == SW_OK);
    *columns = source->file_schema->count ? source->file_schema : NULL;
    return SW_OK;
}

sw_status sw_dataset_schema(sw_write *write, const sw_schema *keys, const sw_schema **schema)
{
    const sw_schema *columns = NULL;
    SW_TRY(describe_newest(write, &columns));
    const bool has_types = columns && write->output->options.format == &sw_parquet_format;
    if (!columns) {
        SW_TRY(sw_respell_columns(write, NULL));
        columns = write->rows.rows->schema;
    }
    sw_schema *all = sw_schema_new(write->heap);
    SW_NEED(write->ctx, all);
    for (const sw_field *field = columns->fields; field < columns->fields + columns->count; field++)
        if (sw_schema_find(keys, field->name) < 0)
            SW_TRY(sw_schema_add(all, field->name, has_types ? field->type : SW_TYPE(SW_NULL)));
    for (int key = 0; key < keys->count; key++)
        SW_TRY(sw_schema_add(all, keys->fields[key].name, keys->fields[key].type));
    *schema = all;
    return SW_OK;
}

typedef struct {
    sw_write *write;
    const char *owned[SW_PARTITION_COLUMNS_MAX]; /* The name of the owned directory at each depth, or NULL. */
    int decisive_depth; /* Where a directory is either replaced whole or kept whole. */
    size_t data_files;
} linker;

/* One directory of the stored dataset, and its counterpart in the draft. */
typedef struct {
    linker *all;
    const char *from, *to;
    int depth;
    bool may_be_replaced; /* It agrees with the owned values so far. */
    bool is_data;         /* No part of its path is hidden. */
    bool lost_some;       /* Something in or below it is replaced. */
} link_level;

static bool is_replaced(const link_level *level)
{
    if (!level->may_be_replaced || level->depth != level->all->decisive_depth + 1)
        return false;
    return level->all->write->owned_count || sw_path_kind_of(level->to) != SW_PATH_ABSENT;
}

static sw_status link_entry(void *arg, const char *name, bool is_directory);

static sw_status link_directory(link_level *level)
{
    sw_ctx *ctx = level->all->write->ctx;
    if (is_replaced(level)) {
        level->lost_some = true;
    } else {
        const bool is_new = sw_path_kind_of(level->to) == SW_PATH_ABSENT;
        if (is_new)
            SW_TRY(sw_make_directory(ctx, level->to, 0777));
        SW_TRY(sw_each_entry(ctx, level->from, link_entry, level));
        struct stat status;
        if (level->lost_some)
            sw_try_remove(ctx, level->to); /* If that has left it empty. */
        else if (is_new && stat(level->from, &status) == 0)
            utimensat(AT_FDCWD, level->to, (struct timespec[]){status.st_atim, status.st_mtim}, 0);
    }
    return sw_copy_permissions(ctx, level->from, level->to);
}

static sw_status link_entry(void *arg, const char *name, bool is_directory)
{
    link_level *parent = arg;
    sw_write *write = parent->all->write;
    /* The marker is written anew, and so is the file that stands for no rows, if there are none. */
    if (!parent->depth && (strcmp(name, SW_DATASET_MARKER) == 0 || strncmp(name, "part-00000.", 11) == 0))
        return SW_OK;
    SW_TRY(sw_check(write->ctx));
    sw_heap *heap = sw_heap_new(write->heap);
    SW_NEED(write->ctx, heap);
    const char *owned = parent->depth < write->partition_count ? parent->all->owned[parent->depth] : NULL;
    link_level level = {
        .all = parent->all,
        .from = sw_path_join(heap, parent->from, name),
        .to = sw_path_join(heap, parent->to, name),
        .depth = parent->depth + 1,
        .may_be_replaced =
            parent->may_be_replaced && !is_hidden(name) && (!owned || strcmp(name, owned) == 0),
        .is_data = parent->is_data && !is_hidden(name),
    };
    SW_NEED(write->ctx, level.from && level.to);
    SW_TRY(is_directory ? link_directory(&level) : sw_link(write->ctx, level.from, level.to));
    parent->all->data_files += !is_directory && level.is_data;
    parent->lost_some |= level.lost_some;
    sw_heap_free(heap);
    return SW_OK;
}

sw_status sw_dataset_link_others(sw_write *write, size_t *data_files)
{
    const sw_dataset_draft *staged = write->state;
    linker all = {.write = write, .decisive_depth = write->partition_count - 1};
    for (int key = 0; key < write->partition_count; key++) {
        if (!write->owned[key])
            continue;
        const sw_schema *one = sw_schema_pick(write->heap, staged->keys, &key, 1);
        SW_NEED(write->ctx, one);
        sw_buffer name = {.heap = write->heap};
        SW_TRY(sw_partition_path(one, write->owned[key], 1, &name));
        all.owned[key] = name.data;
        all.decisive_depth = key;
    }
    link_level root = {&all, write->output->target, write->tree, .may_be_replaced = true, .is_data = true};
    SW_TRY(sw_each_entry(write->ctx, root.from, link_entry, &root));
    *data_files = all.data_files;
    return SW_OK;
}
