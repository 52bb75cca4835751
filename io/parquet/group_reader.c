#include "io/parquet/group_reader.h"

#include "core/text.h"
#include "io/parquet/bounds.h"
#include "io/parquet/column.h"
#include "io/parquet/page_needs.h"
#include "io/scratch.h"

enum { WATCHED_COLUMNS_MAX = 16 };
static const size_t QUEUE_BYTES_MIN = 512, QUEUE_BYTES_MAX = 256 * SW_KIB;
static const size_t PROBED_BYTES_MIN = 16 * SW_KIB, READ_AHEAD_MAX = 8 * SW_MIB; /* Of a column chunk. */
static const size_t PRELOAD_BYTES_MIN = 256 * SW_KIB, CODEC_BYTES = 256 * SW_KIB;

typedef struct {
    pq_column column;
    pq_leaf *kept; /* In kept_heap; the next group's leaf reuses its buffers. */
    int index;     /* In the layout; -1 if the file lacks it. */
    size_t page_bytes;
    bool is_staged;
} slot;

/* A column whose pages' statistics are followed. */
typedef struct {
    pq_page_watch watch;
    sw_stats of_chunk;
    int64_t page_number;
    bool has_page_stats;
} watcher;

struct pq_group_reader {
    pq_scan *scan;
    sw_ctx *ctx;
    sw_heap *heap, *file_heap, *group_heap, *kept_heap;
    int lane, column_count;
    pq_workspace *work;
    pq_window metadata; /* Holds the group's bounds while it is read. */
    pq_layout *layout;
    pq_group group;
    const pq_file *file;
    pq_position at;
    int64_t end_row;
    bool gave_rows; /* From the last group that it opened. */

    slot *slots;
    sw_stats *stats;
    watcher *watchers;
    int watcher_count;
    size_t queue_budget;
    sw_file *stage;

    sw_vector *vectors;
    sw_column *early; /* The rows that pass, of the columns that the filter sees. */
    sw_batch batch;
};

static int early_count(const sw_scan_request *request)
{
    return request->filter ? request->early_count : 0;
}

size_t sw_pq_group_reader_memory(const pq_scan *scan)
{
    const size_t columns = (size_t)scan->schema->count;
    const size_t column = sizeof(slot) + sizeof(sw_stats) + sizeof(sw_vector) + (size_t)6 * SW_SLACK;
    const size_t file_column = 2 * sizeof(pq_chunk) + sizeof(pq_node) + 256;
    return sizeof(pq_workspace) + CODEC_BYTES + columns * column +
           (size_t)scan->source->file_schema->count * file_column +
           scan->batch_rows * sw_schema_row_width(scan->schema) * (scan->request->filter ? 2 : 1);
}

size_t sw_pq_least_page_memory(const pq_scan *scan)
{
    return (size_t)scan->schema->count * QUEUE_BYTES_MIN;
}

pq_group_reader *sw_pq_group_reader_new(sw_heap *parent, pq_scan *scan, int lane)
{
    const int count = scan->schema->count, early = early_count(scan->request);
    sw_heap *heap = sw_heap_new(parent);
    pq_group_reader *reader = SW_NEW(heap, pq_group_reader, 1);
    if (!reader)
        return NULL;
    *reader = (pq_group_reader){.scan = scan,
                                .ctx = sw_heap_ctx(heap),
                                .heap = heap,
                                .lane = lane,
                                .column_count = count,
                                .work = sw_pq_workspace_new(heap),
                                .metadata = {.bytes = {.heap = heap}},
                                .group = {.space = {.heap = heap}},
                                .slots = SW_NEW(heap, slot, count),
                                .stats = SW_NEW(heap, sw_stats, scan->request->may_match ? count : 0),
                                .vectors = SW_NEW(heap, sw_vector, count),
                                .early = SW_NEW(heap, sw_column, early)};
    if (!reader->work || !reader->slots || !reader->stats || !reader->vectors || !reader->early)
        return NULL;
    for (int i = 0; i < early; i++)
        sw_column_init(&reader->early[i], heap, sw_storage_of(scan->schema->fields[i].type));
    const size_t share = scan->page_memory / 2 / (size_t)SW_MAX(count, 1);
    reader->queue_budget = SW_CLAMP(share, QUEUE_BYTES_MIN, QUEUE_BYTES_MAX);
    reader->work->text_budget = SW_MAX(reader->queue_budget, 4 * SW_KIB);
    return reader;
}

static void close_group(pq_group_reader *reader)
{
    sw_heap_free(reader->group_heap);
    reader->group_heap = NULL;
    reader->watcher_count = 0;
    reader->stage = NULL;
}

sw_status sw_pq_group_reader_rest(pq_group_reader *reader)
{
    close_group(reader);
    if (reader->file)
        SW_TRY(sw_file_check_unchanged(reader->metadata.file));
    sw_heap_free(reader->file_heap);
    reader->file_heap = NULL;
    reader->file = NULL;
    return SW_OK;
}

static sw_status open_file(pq_group_reader *reader, int index)
{
    const pq_scan *scan = reader->scan;
    const pq_file *known = &((const pq_catalog *)scan->source->format_state)->files[index];
    if (reader->file == known)
        return SW_OK;
    SW_TRY(sw_pq_group_reader_rest(reader));
    SW_NEED(reader->ctx, reader->file_heap = sw_heap_new(reader->heap));
    sw_file *file = sw_source_open(reader->file_heap, &scan->source->files[index]);
    SW_NEED(reader->ctx, file);
    reader->file = known;
    reader->work->pages_end = known->footer.start;
    sw_pq_window_aim(&reader->work->input, file);
    sw_pq_window_aim(&reader->metadata, file);
    /* One read serves all of a small footer. */
    const size_t footer_size = file->size - known->footer.start;
    if (footer_size <= 32 * SW_KIB)
        SW_NEED(reader->ctx, sw_pq_fetch(&reader->metadata, known->footer.start, footer_size, 0));
    SW_TRY(sw_pq_load_layout(reader->heap, &reader->metadata, &known->footer, &reader->layout));
    for (int i = 0; i < reader->column_count; i++)
        reader->slots[i].index = sw_schema_find(reader->layout->schema, scan->schema->fields[i].name);
    return SW_OK;
}

/* ---- Statistics ---- */

static const pq_node *node_of(const pq_group_reader *reader, int column)
{
    const int index = reader->slots[column].index;
    return index < 0 ? NULL : reader->layout->columns[index];
}

static pq_bounds_reading bounds_reading(const pq_group_reader *reader, int column)
{
    return (pq_bounds_reading){node_of(reader, column), reader->scan->schema->fields[column].type,
                               reader->file->footer.has_column_orders};
}

static bool may_match(const pq_group_reader *reader)
{
    const sw_scan_request *request = reader->scan->request;
    return !request->may_match || request->may_match(request->arg, reader->lane, reader->stats);
}

static sw_status read_group_stats(pq_group_reader *reader)
{
    for (int i = 0; reader->scan->request->may_match && i < reader->column_count; i++) {
        const pq_bounds_reading reading = bounds_reading(reader, i);
        reader->stats[i] = (sw_stats){.all_nulls = !reading.leaf, .no_nans = !reading.leaf};
        if (reading.leaf && reading.leaf->shape == PQ_VALUE)
            SW_TRY(sw_pq_stats(reader->group_heap, &reading,
                               &reader->group.chunks[reading.leaf->first_leaf].bounds, reader->group.rows,
                               &reader->stats[i]));
    }
    return SW_OK;
}

static sw_status start_watching(pq_group_reader *reader)
{
    const sw_scan_request *request = reader->scan->request;
    if (!request->may_match)
        return SW_OK;
    const int count =
        SW_MIN(request->filter ? request->early_count : request->column_count, WATCHED_COLUMNS_MAX);
    SW_NEED(reader->ctx, reader->watchers = SW_NEW(reader->group_heap, watcher, count));
    reader->watcher_count = count;
    for (int i = 0; i < count; i++) {
        watcher *w = &reader->watchers[i];
        *w = (watcher){
            .watch.reading = bounds_reading(reader, i), .of_chunk = reader->stats[i], .page_number = -1};
        w->watch.bytes.heap = w->watch.pages.heap = reader->group_heap;
        if (w->watch.reading.leaf)
            w->watch.index = reader->group.chunks[w->watch.reading.leaf->first_leaf].page_index;
    }
    return SW_OK;
}

/* How many of the next rows the statistics of their pages rule out. */
static sw_status count_hopeless(pq_group_reader *reader, int64_t *rows)
{
    bool has_news = false;
    int64_t span = reader->end_row - reader->at.row;
    for (int i = 0; i < reader->watcher_count; i++) {
        watcher *w = &reader->watchers[i];
        pq_leaf *leaf = reader->slots[i].column.leaf;
        if (!leaf)
            continue;
        SW_TRY(sw_pq_leaf_turn_page(leaf));
        if (w->page_number != leaf->page_number) {
            w->page_number = leaf->page_number;
            reader->stats[i] = w->of_chunk;
            SW_TRY(sw_pq_page_stats(&w->watch, leaf, &reader->stats[i], &w->has_page_stats));
            has_news |= w->has_page_stats;
        }
        if (w->has_page_stats)
            span = SW_MIN(span, (int64_t)leaf->left);
    }
    *rows = has_news && !may_match(reader) ? span : 0;
    return SW_OK;
}

/* ---- Memory ---- */

/* Sets each slot's page_bytes, and gives the largest stored page and the sum of all. */
static sw_status size_pages(pq_group_reader *reader, bool exactly, size_t *stored, size_t *total)
{
    *stored = *total = 0;
    for (int i = 0; i < reader->column_count; i++) {
        const pq_node *node = node_of(reader, i);
        size_t bytes = node && node->shape != PQ_VALUE ? reader->queue_budget : 0;
        for (int leaf = 0; node && leaf < node->leaf_count; leaf++) {
            const pq_chunk *chunk = &reader->group.chunks[node->first_leaf + leaf];
            pq_page_needs needs = sw_pq_guess_needs(chunk);
            if (exactly && needs.held > 8 * SW_KIB)
                SW_TRY(sw_pq_measure_needs(&reader->work->input, reader->work->pages_end, chunk, SIZE_MAX,
                                           &needs));
            bytes += needs.held + sizeof(pq_leaf) +
                     (node->shape == PQ_VALUE ? 8 * SW_SLACK : PQ_NESTED_LEAF_BYTES);
            *stored = SW_MAX(*stored, needs.stored);
        }
        reader->slots[i].page_bytes = bytes;
        reader->slots[i].is_staged = false;
        *total += bytes;
    }
    *total += *stored;
    return SW_OK;
}

static sw_status drop_kept_leaves(pq_group_reader *reader)
{
    sw_heap_free(reader->kept_heap);
    for (int i = 0; i < reader->column_count; i++)
        reader->slots[i].kept = NULL;
    SW_NEED(reader->ctx, reader->kept_heap = sw_heap_new(reader->heap));
    return SW_OK;
}

/* Keeps as many columns out of the scratch file as fit, the small ones first. */
static sw_status choose_staged(pq_group_reader *reader)
{
    const size_t budget = reader->scan->page_memory, queue = reader->queue_budget;
    const bool is_forced = reader->ctx->settings.force_spill;
    size_t stored, total;
    SW_TRY(size_pages(reader, false, &stored, &total));
    if (!reader->kept_heap || sw_heap_bytes(reader->kept_heap) + total > budget)
        SW_TRY(drop_kept_leaves(reader));
    if (total > budget)
        SW_TRY(size_pages(reader, true, &stored, &total));
    if (total <= budget && !is_forced)
        return SW_OK;
    size_t room =
        is_forced
            ? 0
            : budget - SW_MIN(budget, (size_t)reader->column_count * queue + SW_MIN(stored, budget / 4));
    for (int i = 0; i < reader->column_count; i++)
        reader->slots[i].is_staged = reader->slots[i].page_bytes > (is_forced ? 0 : queue);
    for (size_t most = 2 * queue; room && most / 2 < budget; most *= 2) {
        for (slot *s = reader->slots; s < reader->slots + reader->column_count; s++) {
            if (s->is_staged && s->page_bytes <= most && s->page_bytes - queue <= room) {
                s->is_staged = false;
                room -= s->page_bytes - queue;
            }
        }
    }
    return SW_OK;
}

static sw_status open_column(pq_group_reader *reader, int column)
{
    const pq_scan *scan = reader->scan;
    pq_catalog *catalog = scan->source->format_state;
    slot *s = &reader->slots[column];
    const pq_node *node = node_of(reader, column);
    if (!s->kept && !s->is_staged && node && node->shape == PQ_VALUE)
        SW_NEED(reader->ctx, s->kept = sw_pq_leaf_new(reader->kept_heap, reader->work));
    const pq_column_request request = {.work = reader->work,
                                       .leaf = s->is_staged ? NULL : s->kept,
                                       .layout = reader->layout,
                                       .group = &reader->group,
                                       .index = s->index,
                                       .field = scan->schema->fields[column],
                                       .nanos = &catalog->columns[scan->request->columns[column]].nanos,
                                       .queue_budget = reader->queue_budget,
                                       .will_stage = s->is_staged};
    SW_TRY(sw_pq_column_open(&s->column, reader->group_heap, &request));
    return sw_pq_column_pass(&s->column, (uint64_t)reader->at.row);
}

static sw_status stage_column(pq_group_reader *reader, slot *s, uint64_t *end)
{
    if (!reader->stage)
        SW_NEED(reader->ctx, reader->stage = sw_scratch_open(reader->group_heap, 0, false));
    const bool is_large = s->page_bytes > reader->scan->page_memory / 2;
    if (is_large)
        pthread_mutex_lock(&reader->scan->staging_lock);
    const sw_status status =
        sw_pq_column_stage(&s->column, reader->end_row - reader->at.row, reader->stage, end);
    if (is_large) {
        sw_buffer_release(&reader->work->input.bytes);
        pthread_mutex_unlock(&reader->scan->staging_lock);
    }
    return status;
}

/* Fetches the group that this lane is likely to read next, unless it is in memory. Where the last group gave
 * no rows, most are probably skipped. */
static sw_status read_ahead(pq_group_reader *reader)
{
    const size_t upcoming = reader->at.group + (size_t)reader->ctx->lanes;
    if (!reader->gave_rows || upcoming >= reader->file->group_count)
        return SW_OK;
    const pq_group_place place = reader->file->groups[upcoming];
    const sw_file *file = reader->metadata.file;
    SW_TRY(sw_pq_read_group(&reader->metadata, place, &reader->group));
    SW_TRY(sw_pq_check_group(reader->layout, &reader->group, file, place));
    bool is_cold = false;
    for (int i = 0; i < reader->column_count; i++) {
        const pq_node *node = node_of(reader, i);
        for (int leaf = 0; node && leaf < node->leaf_count; leaf++) {
            const pq_span pages = reader->group.chunks[node->first_leaf + leaf].pages;
            is_cold = is_cold || (pages.size >= PROBED_BYTES_MIN &&
                                  !sw_file_is_cached(file, pages.offset + pages.size / 2));
            if (is_cold)
                sw_file_read_ahead(file, pages.offset, SW_MIN(pages.size, READ_AHEAD_MAX));
        }
    }
    return SW_OK;
}

static sw_status open_group(pq_group_reader *reader)
{
    const pq_group_place place = reader->file->groups[reader->at.group];
    SW_TRY(read_ahead(reader));
    reader->gave_rows = false;
    SW_TRY(sw_pq_read_group(&reader->metadata, place, &reader->group));
    SW_TRY(sw_pq_check_group(reader->layout, &reader->group, reader->metadata.file, place));
    SW_NEED(reader->ctx, reader->group_heap = sw_heap_new(reader->heap));
    SW_TRY(read_group_stats(reader));
    if (!may_match(reader)) {
        close_group(reader);
        reader->at.row = reader->end_row;
        return SW_OK;
    }
    SW_TRY(choose_staged(reader));
    uint64_t stage_end = 0;
    for (int i = 0; i < reader->column_count; i++) {
        SW_TRY(open_column(reader, i));
        if (reader->slots[i].is_staged)
            SW_TRY(stage_column(reader, &reader->slots[i], &stage_end));
    }
    return start_watching(reader);
}

/* ---- Rows ---- */

static sw_status pass_rows(pq_group_reader *reader, int first_column, int64_t rows)
{
    for (int i = first_column; i < reader->column_count; i++)
        SW_TRY(sw_pq_column_pass(&reader->slots[i].column, (uint64_t)rows));
    reader->at.row += rows;
    return SW_OK;
}

sw_status sw_pq_group_reader_seek(pq_group_reader *reader, pq_position start, int64_t end_row)
{
    const pq_position at = reader->at;
    reader->end_row = end_row;
    /* Going on in the same group keeps its dictionaries, and the place among its pages. */
    if (reader->group_heap && !reader->stage && at.file == start.file && at.group == start.group &&
        at.row <= start.row)
        return pass_rows(reader, 0, start.row - at.row);
    close_group(reader);
    reader->at = start;
    SW_TRY(open_file(reader, start.file));
    return open_group(reader);
}

static int sure_column_count(const pq_group_reader *reader)
{
    return reader->scan->request->filter ? reader->scan->request->early_count : reader->column_count;
}

typedef struct {
    pq_group_reader *reader;
    sw_heap *heap;
    pq_workspace **of_lane;
} preloading;

static sw_status preload_column(void *arg, int lane, size_t column)
{
    const preloading *task = arg;
    const pq_group_reader *reader = task->reader;
    pq_leaf *leaf = reader->slots[column].column.leaf;
    pq_workspace **work = &task->of_lane[lane];
    if (!leaf)
        return SW_OK;
    if (!*work) {
        SW_NEED(reader->ctx, *work = sw_pq_workspace_new(sw_heap_new(task->heap)));
        (*work)->pages_end = reader->work->pages_end;
        sw_pq_window_aim(&(*work)->input, reader->work->input.file);
    }
    return sw_pq_leaf_preload(leaf, *work);
}

sw_status sw_pq_group_reader_preload(pq_group_reader *reader)
{
    sw_ctx *ctx = reader->ctx;
    const int count = sure_column_count(reader);
    size_t bytes = 0, largest = 0;
    for (int i = 0; reader->group_heap && i < count; i++) {
        bytes += reader->slots[i].page_bytes;
        largest = SW_MAX(largest, reader->slots[i].page_bytes);
    }
    /* Each helper needs room for a stored page and its codec. */
    const size_t helpers = (size_t)(ctx->lanes - 1) * (largest + sizeof(pq_workspace) + CODEC_BYTES);
    if (bytes - largest < PRELOAD_BYTES_MIN || bytes + helpers > reader->scan->page_memory || reader->stage)
        return SW_OK;
    preloading task = {reader, sw_heap_new(reader->heap), NULL};
    SW_NEED(ctx, task.of_lane = SW_NEW(task.heap, pq_workspace *, ctx->lanes));
    task.of_lane[reader->lane] = reader->work;
    SW_TRY(sw_share_work(ctx, reader->lane, (size_t)count, preload_column, &task));
    sw_heap_free(task.heap);
    return SW_OK;
}

/* An INT96 had digits below the microsecond. */
static sw_status restart_with_nanos(pq_group_reader *reader)
{
    sw_source *source = reader->scan->source;
    pq_catalog *catalog = source->format_state;
    const char *path = reader->metadata.file->path;
    if (reader->ctx->cannot_restart)
        return sw_fail(
            reader->ctx, SW_DATA,
            "%s: an INT96 timestamp has nanoseconds, but rows were already sent with microseconds; "
            "write to a file, so that the run can start again",
            path);
    sw_status status = SW_OK;
    pthread_mutex_lock(&catalog->lock);
    for (int i = 0; i < source->file_schema->count && status == SW_OK; i++)
        if (catalog->columns[i].nanos)
            status = sw_pq_make_nanos(source->heap, &source->file_schema->fields[i].type);
    pthread_mutex_unlock(&catalog->lock);
    SW_TRY(status);
    return sw_fail(reader->ctx, SW_RESTART, "%s: INT96 timestamps have nanoseconds", path);
}

static sw_status read_columns(pq_group_reader *reader, int first, int end, size_t rows, const uint32_t *picks,
                              size_t pick_count)
{
    for (int i = first; i < end; i++)
        SW_TRY(sw_pq_column_read(&reader->slots[i].column, rows, picks, pick_count, &reader->vectors[i]));
    return reader->work->found_nanos ? restart_with_nanos(reader) : SW_OK;
}

/* Leaves the rows that pass in reader->batch; there may be none. */
static sw_status read_batch(pq_group_reader *reader)
{
    const sw_scan_request *request = reader->scan->request;
    const int early = early_count(request);
    size_t rows = SW_MIN(reader->scan->batch_rows, (size_t)(reader->end_row - reader->at.row));
    for (int i = 0; i < reader->column_count; i++)
        SW_TRY(sw_pq_column_ready(&reader->slots[i].column, &rows));
    const uint32_t *picks = NULL;
    size_t count = rows;
    if (request->filter) {
        SW_TRY(read_columns(reader, 0, early, rows, NULL, 0));
        SW_TRY(request->filter(request->arg, reader->lane, &(sw_batch){reader->vectors, early, rows}, &picks,
                               &count));
    }
    reader->batch = (sw_batch){reader->vectors, reader->column_count, count};
    if (!count)
        return pass_rows(reader, early, (int64_t)rows);
    reader->at.row += (int64_t)rows;
    picks = count < rows ? picks : NULL;
    for (int i = 0; picks && i < early; i++)
        SW_TRY(sw_gather(&reader->vectors[i], picks, count, &reader->early[i], &reader->vectors[i]));
    return read_columns(reader, early, reader->column_count, rows, picks, count);
}

sw_status sw_pq_group_reader_next(pq_group_reader *reader, const sw_batch **batch)
{
    *batch = NULL;
    while (!*batch && reader->at.row < reader->end_row) {
        int64_t hopeless;
        SW_TRY(sw_check(reader->ctx));
        SW_TRY(count_hopeless(reader, &hopeless));
        SW_TRY(hopeless ? pass_rows(reader, 0, hopeless) : read_batch(reader));
        if (!hopeless && reader->batch.rows)
            *batch = &reader->batch;
    }
    reader->gave_rows |= *batch != NULL;
    return SW_OK;
}
