/* Reads a native table's files within a commit, and writes some of them anew.
 *
 * Memory: a bit for each row of the file at hand. A file with more than file_rows_max rows is taken in
 * windows of that many, each of which becomes a file. */
#include <errno.h>
#include <sys/stat.h>

#include "core/table.h"
#include "exec/map.h"
#include "exec/operators.h"
#include "io/publish/fs.h"
#include "io/stats.h"
#include "runner/output/edit.h"

static const sw_value *copy_partition(const sw_write *write, const sw_value *partition)
{
    sw_value *copy = SW_NEW(write->heap, sw_value, write->partition_count);
    for (int key = 0; copy && key < write->partition_count; key++) {
        copy[key] = partition[key];
        if (sw_storage_of(write->schema->fields[write->partition_by[key]].type) != SW_STRS)
            continue;
        const sw_str text = partition[key].is_null ? SW_EMPTY_STR : partition[key].s;
        copy[key].s = (sw_str){sw_copy_text(write->heap, text.data, text.size), text.size};
        if (!copy[key].s.data)
            return NULL;
    }
    return copy;
}

static sw_status open_staged(sw_staged_files *staged, const sw_value *partition, sw_file **file)
{
    sw_write *write = staged->write;
    const sw_table_file entry = {.number = staged->count++, .partition = partition};
    staged->open = sw_heap_new(write->draft->heap);
    SW_NEED(write->ctx, staged->open && partition);
    *file = sw_create_file(staged->open, sw_table_file_path(staged->open, write->tree, entry.number),
                           staged->file_mode);
    SW_NEED(write->ctx, *file);
    return sw_buffer_append(&staged->files, &entry, sizeof entry);
}

static sw_table_file *close_staged(sw_staged_files *staged, uint64_t rows, uint64_t bytes)
{
    sw_table_file *entry = (sw_table_file *)(staged->files.data + staged->files.size) - 1;
    entry->rows = rows;
    entry->bytes = bytes;
    sw_heap_free(staged->open);
    staged->open = NULL;
    return entry;
}

static sw_status open_incoming(void *arg, const sw_value *partition, sw_file **file)
{
    sw_staged_files *staged = arg;
    return open_staged(staged, copy_partition(staged->write, partition), file);
}

static sw_status close_incoming(void *arg, const sw_written_file *written)
{
    sw_staged_files *staged = arg;
    const sw_schema *schema = staged->write->schema;
    for (int column = 0; column < schema->count; column++)
        if (sw_storage_of(schema->fields[column].type) == SW_INTS)
            sw_stats_merge(&staged->bounds[column], &written->stats[column], SW_INTS);
    close_staged(staged, written->rows, written->bytes);
    return SW_OK;
}

sw_split sw_stage_split(sw_staged_files *staged, uint64_t file_bytes)
{
    return (sw_split){
        .file_bytes = file_bytes, .open = open_incoming, .close = close_incoming, .arg = staged};
}

sw_status sw_stage_table(sw_write *write, const char *table)
{
    sw_staged_files *staged = write->state;
    sw_heap *heap = sw_heap_new(write->heap);
    const sw_manifest *part = heap ? sw_manifest_read(heap, table) : NULL;
    SW_NEED(write->ctx, part);
    for (const sw_table_file *file = part->files; file < part->files + part->file_count; file++) {
        const sw_table_file entry = {.number = staged->count++,
                                     .rows = file->rows,
                                     .bytes = file->bytes,
                                     .partition = copy_partition(write, file->partition)};
        const char *path = sw_table_file_path(heap, write->tree, entry.number);
        SW_NEED(write->ctx, entry.partition);
        SW_TRY(sw_rename(write->ctx, sw_table_file_path(heap, table, file->number), path));
        if (chmod(path, staged->file_mode) != 0)
            return sw_fail_errno(write->ctx, errno, "write", path);
        SW_TRY(sw_buffer_append(&staged->files, &entry, sizeof entry));
    }
    sw_heap_free(heap);
    return SW_OK;
}

const char *sw_edit_file_path(const sw_table_edit *edit, sw_heap *heap, const sw_table_file *file)
{
    if (file->number < edit->first_staged)
        return sw_table_file_path(heap, edit->write->output->target, file->number);
    return sw_table_file_path(heap, edit->write->tree, file->number - edit->first_staged);
}

static const char *unused_name(sw_heap *heap, const sw_schema *schema, const char *name)
{
    while (name && sw_schema_find(schema, name) >= 0)
        name = sw_format(heap, "%s_", name);
    return name;
}

sw_stream *sw_edit_scan(const sw_table_edit *edit, sw_heap *heap, const sw_schema *schema,
                        const sw_table_file *files, int file_count, const int *columns, int column_count,
                        const sw_expr *predicate)
{
    sw_input_file *inputs = SW_NEW(heap, sw_input_file, file_count);
    const char *row_column = unused_name(heap, schema, "row");
    if (!inputs || !columns || !row_column)
        return NULL;
    for (int i = 0; i < file_count; i++) {
        inputs[i] = (sw_input_file){.path = sw_edit_file_path(edit, heap, &files[i]), .size = files[i].bytes};
        if (!inputs[i].path)
            return NULL;
    }
    sw_source *source = sw_source_of_files(heap, inputs, file_count, schema, row_column);
    if (!source)
        return NULL;
    return sw_scan(source,
                   &(sw_scan_spec){.columns = columns, .column_count = column_count, .predicate = predicate});
}

/* Writes a stream as one file, which has the partition of `model` and these spans. */
static sw_status write_one(sw_table_edit *edit, sw_heap *heap, sw_stream *rows, const sw_table_file *model,
                           const sw_buffer *spans, sw_table_file *written)
{
    sw_ctx *ctx = edit->write->ctx;
    sw_file *file = NULL;
    SW_NEED(ctx, rows);
    SW_TRY(open_staged(edit->staged, model->partition, &file));
    const sw_write_options options = {.schema = edit->next.schema};
    sw_writer *writer = sw_writer_new(heap, &sw_native_format, &options, file, true);
    SW_NEED(ctx, writer);
    SW_TRY(sw_drive(ctx, rows, &writer->sink));
    *written = *close_staged(edit->staged, writer->rows, writer->bytes);
    written->number += edit->first_staged;
    written->span_count = (int)(spans->size / sizeof(sw_table_span));
    written->spans = SW_COPY(edit->write->heap, (const sw_table_span *)spans->data, written->span_count);
    SW_NEED(ctx, written->spans);
    uint64_t expected = 0;
    for (int span = 0; span < written->span_count; span++)
        expected += written->spans[span].rows;
    if (expected != written->rows)
        return sw_fail(ctx, SW_DATA, "%s is damaged: its files do not hold the rows that its manifest counts",
                       edit->write->output->options.path);
    return SW_OK;
}

static sw_status add_span(sw_buffer *spans, sw_table_span span)
{
    sw_table_span *last = spans->size ? (sw_table_span *)(spans->data + spans->size) - 1 : NULL;
    if (last && last->owner == span.owner)
        last->rows += span.rows;
    else if (span.rows)
        return sw_buffer_append(spans, &span, sizeof span);
    return SW_OK;
}

sw_status sw_edit_join_files(sw_table_edit *edit, const sw_table_file *files, int count,
                             sw_table_file *joined)
{
    const sw_schema *schema = edit->next.schema;
    sw_heap *heap = sw_heap_new(edit->write->ctx->run);
    SW_NEED(edit->write->ctx, heap);
    sw_buffer spans = {.heap = heap};
    for (const sw_table_file *file = files; file < files + count; file++)
        for (int span = 0; span < file->span_count; span++)
            SW_TRY(add_span(&spans, file->spans[span]));
    const int *columns = sw_column_range(heap, 0, schema->count);
    sw_stream *rows = sw_edit_scan(edit, heap, schema, files, count, columns, schema->count, NULL);
    SW_TRY(write_one(edit, heap, rows, files, &spans, joined));
    sw_heap_free(heap);
    return SW_OK;
}

/* Some rows of one file, and which of them go. */
typedef struct {
    uint64_t first, count; /* Within the file. */
    uint64_t *dropped;     /* A bit for each. */
} window;

static bool is_dropped(const window *rows, uint64_t row)
{
    return rows->dropped[row / 64] >> row % 64 & 1;
}

typedef struct {
    sw_map map;
    window rows;
} dropper;

static sw_status drop_from_batch(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    const window *rows = &((dropper *)map)->rows;
    const int64_t *numbers = batch->columns[batch->column_count - 1].ints;
    uint32_t kept[SW_BATCH_ROWS + 1];
    size_t count = 0;
    for (size_t i = 0; i < batch->rows; i++) {
        const uint64_t row = (uint64_t)numbers[i] - rows->first;
        kept[count] = (uint32_t)i;
        count += row < rows->count && !is_dropped(rows, row);
    }
    if (count && count < batch->rows)
        return sw_table_gather(lane->out, batch, kept, count);
    lane->out->batch.rows = count;
    return SW_OK;
}

static sw_status surviving_spans(const sw_table_file *file, const window *rows, sw_buffer *spans)
{
    uint64_t start = 0;
    for (const sw_table_span *span = file->spans; span < file->spans + file->span_count; span++) {
        const uint64_t end = SW_MIN(start + span->rows, rows->first + rows->count);
        uint64_t kept = 0;
        for (uint64_t row = SW_MAX(start, rows->first); row < end; row++)
            kept += !is_dropped(rows, row - rows->first);
        SW_TRY(add_span(spans, (sw_table_span){kept, span->owner}));
        start += span->rows;
    }
    return SW_OK;
}

static sw_status rewrite_window(sw_table_edit *edit, sw_heap *heap, const sw_table_file *file,
                                const window *rows, sw_buffer *files)
{
    const sw_schema *schema = edit->next.schema;
    sw_buffer spans = {.heap = heap};
    SW_TRY(surviving_spans(file, rows, &spans));
    if (!spans.size)
        return SW_OK;
    const int *columns = sw_column_range(heap, 0, schema->count + 1);
    sw_stream *numbered = sw_edit_scan(edit, heap, schema, file, 1, columns, schema->count + 1, NULL);
    dropper *survivors = sw_map_new(numbered, sizeof *survivors, schema, drop_from_batch);
    SW_NEED(edit->write->ctx, survivors);
    survivors->rows = *rows;
    sw_table_file written;
    SW_TRY(write_one(edit, heap, &survivors->map.stream, file, &spans, &written));
    return sw_buffer_append(files, &written, sizeof written);
}

typedef struct {
    sw_row_ranges next;
    void *arg;
    uint64_t first, end; /* What is left of the current range. */
} range_cursor;

/* Moves past all rows before `end`. If `rows` is not NULL, marks them there; it starts at row `start`. */
static sw_status consume(range_cursor *ranges, uint64_t start, uint64_t end, window *rows)
{
    while (ranges->first < end) {
        const uint64_t stop = SW_MIN(ranges->end, end);
        for (uint64_t row = ranges->first - start; rows && row < stop - start; row++)
            rows->dropped[row / 64] |= (uint64_t)1 << row % 64;
        ranges->first = stop;
        if (stop == ranges->end)
            SW_TRY(ranges->next(ranges->arg, &ranges->first, &ranges->end));
    }
    return SW_OK;
}

static sw_status drop_from_file(sw_table_edit *edit, const sw_table_file *file, uint64_t start,
                                range_cursor *ranges, sw_buffer *files)
{
    sw_ctx *ctx = edit->write->ctx;
    const uint64_t end = start + file->rows;
    if (ranges->first >= end)
        return sw_buffer_append(files, file, sizeof *file);
    if (ranges->first == start && ranges->end >= end)
        return consume(ranges, start, end, NULL);
    for (uint64_t first = 0; first < file->rows; first += edit->file_rows_max) {
        sw_heap *heap = sw_heap_new(ctx->run);
        window rows = {first, SW_MIN(edit->file_rows_max, file->rows - first), NULL};
        rows.dropped = SW_NEW(heap, uint64_t, rows.count / 64 + 1);
        SW_NEED(ctx, rows.dropped);
        SW_TRY(consume(ranges, start + first, start + first + rows.count, &rows));
        SW_TRY(rewrite_window(edit, heap, file, &rows, files));
        sw_heap_free(heap);
    }
    return SW_OK;
}

sw_status sw_edit_drop_rows(sw_table_edit *edit, sw_row_ranges ranges, void *arg)
{
    sw_manifest *next = &edit->next;
    range_cursor cursor = {ranges, arg, 0, 0};
    SW_TRY(ranges(arg, &cursor.first, &cursor.end));
    if (cursor.first == UINT64_MAX)
        return SW_OK;
    sw_buffer files = {.heap = edit->write->heap};
    SW_TRY(sw_buffer_reserve(&files, (size_t)next->file_count * sizeof *next->files));
    const int stored_count = edit->stored_count;
    uint64_t start = 0;
    for (int file = 0; file < next->file_count; file++) {
        SW_TRY(drop_from_file(edit, &next->files[file], start, &cursor, &files));
        start += next->files[file].rows;
        if (file < stored_count)
            edit->stored_count = (int)(files.size / sizeof *next->files);
    }
    next->files = (sw_table_file *)files.data;
    next->file_count = (int)(files.size / sizeof *next->files);
    return SW_OK;
}
