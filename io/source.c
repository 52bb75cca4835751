#include "io/source.h"

#include <fcntl.h>
#include <stdlib.h>

#include "core/cast.h"
#include "core/text.h"
#include "io/dataset/listing.h"

enum { LISTING_TRIES = 20 };

static sw_source *new_source(sw_heap *parent)
{
    sw_heap *heap = sw_heap_new(parent);
    sw_source *source = SW_NEW(heap, sw_source, 1);
    if (source)
        *source = (sw_source){.ctx = sw_heap_ctx(heap), .heap = heap, .row_count = -1};
    return source;
}

/* ---- Listing ---- */

static const sw_file_format *format_of(const sw_listed_file *listed)
{
    return listed->table >= 0 ? &sw_native_format : sw_format_of_path(listed->file.path, NULL);
}

static sw_status choose_format(sw_source *source, const sw_listed_file *files, size_t count)
{
    const sw_scan_options *options = &source->options;
    source->format = options->format ? options->format : source->table_count ? &sw_native_format : NULL;
    if (source->table_count && source->format != &sw_native_format)
        return sw_fail(source->ctx, SW_PLAN, "%s is a native table, not %s; read it with scan or scan_native",
                       source->tables[0].path, source->format->name);
    const char *example = source->table_count ? source->tables[0].path : NULL;
    for (size_t i = 0; !options->format && i < count; i++) {
        const sw_file_format *format = format_of(&files[i]);
        if (!source->format && format) {
            source->format = format;
            example = files[i].file.path;
        } else if (format && format != source->format) {
            return sw_fail(source->ctx, SW_PLAN,
                           "one scan reads one format, but %s is %s and %s is %s; choose the files with a "
                           "pattern such as *.csv",
                           example, source->format->name, files[i].file.path, format->name);
        }
    }
    for (int i = 0; !source->format && i < options->path_count; i++)
        source->format = sw_format_of_path(options->paths[i], NULL);
    if (!source->format && (!count || strcmp(files[0].file.path, "-") == 0))
        source->format = &sw_csv_format;
    if (!source->format)
        return sw_fail(
            source->ctx, SW_PLAN,
            "cannot tell the format of %s from its name; use scan_csv, scan_jsonl, scan_parquet or "
            "scan_native",
            files[0].file.path);
    return SW_OK;
}

/* A directory of data may hold a README too. Returns how many files stay. */
static size_t drop_strays(const sw_source *source, sw_listed_file *files, size_t count)
{
    bool any_fits = source->table_count;
    for (size_t i = 0; i < count; i++)
        any_fits |= format_of(&files[i]) == source->format;
    size_t kept = 0;
    const char *stray = NULL;
    for (size_t i = 0; i < count; i++) {
        if (!any_fits || files[i].by_name || format_of(&files[i]) == source->format)
            files[kept++] = files[i];
        else if (!stray)
            stray = files[i].file.path;
    }
    if (stray)
        sw_note(source->ctx, "left out %zu file%s not named as %s, such as %s", count - kept,
                count - kept == 1 ? "" : "s", source->format->name, stray);
    return kept;
}

/* A table's files keep the order of its manifest. */
static int compare_listed(const void *left, const void *right, void *arg)
{
    const sw_source *source = arg;
    const sw_listed_file *a = left, *b = right;
    const int order = strcmp(a->table < 0 ? a->file.path : source->tables[a->table].path,
                             b->table < 0 ? b->file.path : source->tables[b->table].path);
    return order ? order : (a->order > b->order) - (a->order < b->order);
}

static int compare_tables(const void *a, const void *b)
{
    return strcmp(((const sw_table_version *)a)->path, ((const sw_table_version *)b)->path);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static sw_status keep_directories(sw_source *source, const sw_buffer *listed)
{
    const size_t count = listed->size / sizeof(sw_listed_directory);
    const char **names = source->directories = SW_NEW(source->heap, const char *, count);
    SW_NEED(source->ctx, names);
    for (size_t i = 0; i < count; i++)
        names[i] = ((const sw_listed_directory *)listed->data)[i].path;
    qsort(names, count, sizeof *names, compare_names);
    for (size_t i = 0; i < count; i++)
        if (!i || strcmp(names[i], names[source->directory_count - 1]) != 0)
            names[source->directory_count++] = names[i];
    return SW_OK;
}

static sw_status find_partitions(sw_source *source, sw_listed_file *files, size_t count)
{
    const sw_manifest *manifest = source->table_count == 1 ? source->tables[0].manifest : NULL;
    if (!manifest || !manifest->partition_count || source->has_loose_files)
        return sw_find_partitions(source, files, count);
    /* Values of other types than the plan will see are of no use for pruning. */
    for (int i = 0; source->options.given && i < manifest->partition_count; i++)
        if (sw_schema_find(source->options.given, manifest->schema->fields[manifest->partition_by[i]].name) >=
            0)
            return sw_find_partitions(source, files, count);
    source->partition_schema =
        sw_schema_pick(source->heap, manifest->schema, manifest->partition_by, manifest->partition_count);
    SW_NEED(source->ctx, source->partition_schema);
    return SW_OK;
}

static sw_status list(sw_source *source, sw_listing *listing)
{
    const sw_scan_options *options = &source->options;
    if (!options->path_count && !options->missing_ok)
        return sw_fail(source->ctx, SW_NO_INPUT, "the list of paths to scan is empty");
    if (options->missing_ok && !options->given)
        return sw_fail(source->ctx, SW_PLAN,
                       "missing_ok=True needs a schema=, which says what columns a missing input has");
    for (int i = 0; i < options->path_count; i++)
        SW_TRY(sw_listing_add(listing, options->paths[i], options->missing_ok));
    SW_TRY(keep_directories(source, &listing->directories));
    SW_NEED(source->ctx, sw_buffer_reserve(&listing->tables, 0) == SW_OK && listing->tables.data);
    source->tables = (const sw_table_version *)listing->tables.data;
    source->table_count = (int)(listing->tables.size / sizeof *source->tables);

    sw_listed_file *files = (sw_listed_file *)listing->files.data;
    size_t count = listing->files.size / sizeof *files;
    if (count)
        qsort_r(files, count, sizeof *files, compare_listed, source);
    /* From here on, a file's `table` says only whether it has one. */
    if (source->table_count)
        qsort(listing->tables.data, (size_t)source->table_count, sizeof *source->tables, compare_tables);
    SW_TRY(choose_format(source, files, count));
    SW_ASSERT(source->ctx, source->format);
    count = drop_strays(source, files, count);
    for (size_t i = 0; i < count; i++)
        source->has_loose_files |= files[i].table < 0;
    SW_TRY(find_partitions(source, files, count));
    source->files = SW_NEW(source->heap, sw_input_file, count);
    SW_NEED(source->ctx, source->files);
    for (size_t i = 0; i < count; i++)
        source->files[source->file_count++] = files[i].file;
    if (count)
        source->first_listed = source->files[0];
    return SW_OK;
}

sw_source *sw_source_list(sw_heap *parent, const sw_scan_options *options)
{
    sw_ctx *ctx = sw_heap_ctx(parent);
    for (int tries = 0; tries < LISTING_TRIES; tries++) {
        sw_source *source = new_source(parent);
        sw_heap *scratch = source ? sw_heap_new(source->heap) : NULL;
        if (!scratch)
            return NULL;
        source->options = *options;
        sw_listing listing = {source->heap, {.heap = scratch}, {.heap = scratch}, {.heap = source->heap}};
        const sw_status status = list(source, &listing);
        const bool is_torn = sw_listing_is_torn(&listing);
        sw_heap_free(scratch);
        if (!is_torn)
            return status == SW_OK ? source : NULL;
        sw_heap_free(source->heap);
        sw_ctx_clear_error(ctx);
    }
    sw_fail(ctx, SW_BUSY,
            "%s was replaced each time that it was listed; run the job again when its writer is done",
            options->paths[0]);
    return NULL;
}

bool sw_source_was_replaced(const sw_source *source)
{
    for (const sw_input_file *file = source->files; file < source->files + source->file_count; file++)
        if (file->inode && !sw_has_inode(file->path, file->inode))
            return true;
    const sw_input_file *first = &source->first_listed;
    return !source->file_count && first->inode && !sw_has_inode(first->path, first->inode);
}

void sw_source_prune(sw_source *source, bool (*keep)(void *arg, const sw_value *partition), void *arg)
{
    /* A format keeps what it has learnt by the number of the file. */
    if (source->format_state)
        return;
    int kept = 0;
    for (int i = 0; i < source->file_count; i++)
        if (keep(arg, source->files[i].partition))
            source->files[kept++] = source->files[i];
    source->file_count = kept;
}

/* ---- Describing ---- */

static sw_status describe_files(sw_source *source)
{
    if (source->file_count || source->table_count)
        return source->format->describe(source);
    if (source->first_listed.path) {
        source->files[source->file_count++] = source->first_listed;
        const sw_status status = source->format->describe(source);
        source->file_count = 0;
        SW_TRY(status);
    } else {
        const sw_schema *given = source->options.given;
        source->file_schema = sw_schema_pick(source->heap, given, NULL, given->count);
        SW_NEED(source->ctx, source->file_schema);
    }
    source->row_count = 0;
    source->row_count_exact = true;
    return SW_OK;
}

static sw_status fail_unknown_column(const sw_source *source, const char *name)
{
    sw_suggestion nearest = {.wanted = name};
    for (int i = 0; i < source->schema->count; i++)
        sw_suggest(&nearest, source->schema->fields[i].name);
    const char *path = source->options.paths[0];
    if (nearest.best)
        return sw_fail(source->ctx, SW_PLAN,
                       "schema= names \"%s\", which %s does not have; did you mean \"%s\"?", name, path,
                       nearest.best);
    return sw_fail(source->ctx, SW_PLAN, "schema= names \"%s\", which %s does not have", name, path);
}

/* A text reader has already parsed with these types; for the other formats the scan casts. */
static sw_status apply_given_types(sw_source *source)
{
    const sw_schema *given = source->options.given;
    for (int i = 0; given && i < given->count; i++) {
        const sw_field *wanted = &given->fields[i];
        const int column = sw_schema_find(source->schema, wanted->name);
        if (column < 0)
            return fail_unknown_column(source, wanted->name);
        sw_type *type = &source->schema->fields[column].type;
        if (sw_type_equal(*type, wanted->type))
            continue;
        if (!sw_cast_exists(*type, wanted->type))
            return sw_fail(source->ctx, SW_PLAN,
                           "column \"%s\" of %s is %s, which cannot be read as the %s that schema= gives",
                           wanted->name, source->options.paths[0], sw_type_name(*type).text,
                           sw_type_name(wanted->type).text);
        if (!sw_cast_is_lossless(*type, wanted->type))
            source->sorted_by_count = 0;
        *type = wanted->type;
    }
    return SW_OK;
}

/* Another attempt must not take half a description for the whole, nor read on in a pipe that this one began.
 */
static sw_status describe_files_or_forget(sw_source *source)
{
    const sw_status status = describe_files(source);
    if (status == SW_OK)
        return SW_OK;
    source->file_schema = NULL;
    for (int i = 0; i < source->file_count; i++)
        source->ctx->cannot_restart |= source->files[i].is_pipe;
    return status;
}

sw_status sw_source_describe(sw_source *source)
{
    if (!source->file_schema)
        SW_TRY(describe_files_or_forget(source));
    sw_schema *schema = sw_schema_pick(source->heap, source->file_schema, NULL, source->file_schema->count);
    SW_NEED(source->ctx, schema);
    source->schema = schema;
    for (int i = 0; i < source->partition_schema->count; i++) {
        const sw_field *key = &source->partition_schema->fields[i];
        if (sw_schema_find(schema, key->name) < 0)
            SW_TRY(sw_schema_add(schema, key->name, key->type));
    }
    SW_TRY(apply_given_types(source));
    const char *file_column = source->options.file_column;
    if (file_column && sw_schema_find(schema, file_column) >= 0)
        return sw_fail(source->ctx, SW_PLAN,
                       "file_column=\"%s\" is already a column of the input; choose another name",
                       file_column);
    for (int i = 0; file_column && i < source->file_count; i++)
        if (!sw_is_utf8(sw_str_of(source->files[i].path)))
            return sw_fail(source->ctx, SW_DATA,
                           "the name of %s is not UTF-8, so file_column cannot hold it; rename the file",
                           source->files[i].path);
    if (file_column)
        SW_TRY(sw_schema_add(schema, file_column, SW_TYPE(SW_STR)));
    if (schema->count > SW_COLUMNS_MAX)
        return sw_fail(source->ctx, SW_DATA, "%s has %d columns, and the limit is %d",
                       source->first_listed.path, schema->count, SW_COLUMNS_MAX);
    return SW_OK;
}

sw_file *sw_source_open(sw_heap *heap, const sw_input_file *input)
{
    sw_file *file = sw_file_open(heap, input->path, O_RDONLY);
    if (!file || input->is_pipe || (file->size == input->size && file->modified_ns == input->modified_ns))
        return file;
    sw_fail(file->ctx, SW_DATA, "%s changed while it was read; run the job again once it is complete",
            file->path);
    return NULL;
}

sw_source *sw_source_of_files(sw_heap *parent, const sw_input_file *files, int count, const sw_schema *schema,
                              const char *row_column)
{
    sw_source *source = new_source(parent);
    if (!source)
        return NULL;
    source->format = &sw_native_format;
    source->row_column = row_column;
    source->files = SW_NEW(source->heap, sw_input_file, count);
    source->file_count = count;
    source->partition_schema = sw_schema_new(source->heap);
    source->schema = source->file_schema = sw_schema_pick(source->heap, schema, NULL, schema->count);
    if (!source->files || !source->partition_schema || !source->schema)
        return NULL;
    for (int i = 0; i < count; i++)
        source->files[i] = files[i];
    if (row_column && sw_schema_add(source->schema, row_column, SW_INT64) != SW_OK)
        return NULL;
    return source->format->describe(source) == SW_OK ? source : NULL;
}
