/* A morsel is a run of pages in one file. Memory: a page and a batch for each lane, and the pages' places. */
#include <fcntl.h>

#include "core/checksum.h"
#include "spill/chunk.h"
#include "spill/page.h"
#include "spill/shuffle.h"

static const size_t MORSEL_BYTES = 4 * SW_MIB, USUAL_PAGE_BYTES = 256 * SW_KIB;

typedef struct {
    uint64_t file_size;
    int file;
    size_t first_page, end_page;
} page_run;

/* Shared by a stream and its second passes. */
typedef struct {
    const sw_schema *schema;
    const char *prefix;
    sw_buffer runs, pages;
    int64_t rows;
} bucket_index;

typedef struct {
    sw_heap *morsel; /* Holds the file. */
    sw_file *file;
    page_run left;
    sw_page *page;
    size_t offset;
    void *decompressor;
    sw_table *table, *picked;
} reading_lane;

typedef struct {
    sw_stream stream;
    const bucket_index *index;
    const int *columns;
    size_t batch_rows;
    bool started;
    reading_lane *lanes;
} shuffle_stream;

static sw_status fail_damaged(const sw_file *file)
{
    return sw_fail(file->ctx, SW_IO, "the shuffle file %s is damaged or was replaced; run the job again",
                   file->path);
}

static sw_status index_file(bucket_index *index, sw_file *file, int number, sw_shuffle_source source)
{
    sw_shuffle_entry entry;
    const uint64_t from_end = (uint64_t)(source.bucket_count - source.bucket) * sizeof entry;
    if (file->size < from_end)
        return fail_damaged(file);
    SW_TRY(sw_file_read_at(file, &entry, sizeof entry, file->size - from_end));
    if (entry.checksum != sw_checksum(&entry, offsetof(sw_shuffle_entry, checksum)))
        return fail_damaged(file);
    sw_buffer *pages = &index->pages;
    const size_t first = pages->size / sizeof(sw_shuffle_page), end = first + entry.page_count;
    const size_t list_size = entry.page_count * sizeof(sw_shuffle_page);
    SW_TRY(sw_buffer_reserve(pages, list_size));
    SW_TRY(sw_file_read_at(file, pages->data + pages->size, list_size, entry.list_offset));
    if (entry.list_checksum != sw_checksum(pages->data + pages->size, list_size))
        return fail_damaged(file);
    pages->size += list_size;
    index->rows += (int64_t)entry.rows;

    const uint64_t page_rows = entry.rows / SW_MAX(entry.page_count, 1);
    page_run run = {file->size, number, first, first};
    for (uint64_t bytes = 0; run.end_page < end;) {
        bytes += ((const sw_shuffle_page *)pages->data)[run.end_page++].size;
        const uint64_t rows = page_rows * (run.end_page - run.first_page);
        if (run.end_page < end && bytes < MORSEL_BYTES && rows + page_rows <= SW_MORSEL_ROWS)
            continue;
        SW_TRY(sw_buffer_append(&index->runs, &run, sizeof run));
        run.first_page = run.end_page;
        bytes = 0;
    }
    return SW_OK;
}

static sw_file *open_file(sw_heap *heap, const char *prefix, int number)
{
    const char *path = heap ? sw_shuffle_path(heap, prefix, number) : NULL;
    return path ? sw_file_open(heap, path, O_RDONLY) : NULL;
}

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    (void)memory;
    shuffle_stream *self = (shuffle_stream *)stream;
    *more = !self->started;
    self->started = true;
    return SW_OK;
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    const shuffle_stream *self = (shuffle_stream *)stream;
    reading_lane *own = &self->lanes[lane];
    *found = (size_t)morsel < self->index->runs.size / sizeof(page_run);
    if (!*found)
        return SW_OK;
    own->left = ((const page_run *)self->index->runs.data)[morsel];
    own->morsel = sw_heap_new(stream->heap);
    own->file = open_file(own->morsel, self->index->prefix, own->left.file);
    SW_NEED(stream->ctx, own->file);
    return own->file->size == own->left.file_size ? SW_OK : fail_damaged(own->file);
}

/* own->page is NULL at the morsel's end. */
static sw_status turn_page(const shuffle_stream *self, reading_lane *own)
{
    sw_free(own->page);
    own->page = NULL;
    own->offset = SW_PAGE_HEADER;
    if (own->left.first_page == own->left.end_page) {
        sw_heap_free(own->morsel);
        own->morsel = NULL;
        return SW_OK;
    }
    const sw_shuffle_page place = ((const sw_shuffle_page *)self->index->pages.data)[own->left.first_page++];
    SW_NEED(self->stream.ctx, own->page = sw_page_new(self->stream.heap, place.size));
    own->page->transfer = (sw_transfer){.file = own->file, .size = place.size, .offset = place.offset};
    SW_TRY(sw_file_read_at(own->file, own->page->bytes, place.size, place.offset));
    return sw_page_unpack(self->stream.heap, &own->page, &own->decompressor);
}

static sw_status next(sw_stream *stream, int lane, const sw_batch **batch)
{
    const shuffle_stream *self = (shuffle_stream *)stream;
    reading_lane *own = &self->lanes[lane];
    *batch = NULL;
    while (!own->page || own->offset >= own->page->size) {
        SW_TRY(turn_page(self, own));
        if (!own->page)
            return SW_OK;
    }
    sw_table *table = own->table;
    sw_table_clear(table);
    while (own->offset < own->page->size) {
        const char *chunk = own->page->bytes + own->offset;
        const size_t rows = sw_load32(chunk + offsetof(sw_chunk_header, rows));
        if (table->rows && table->rows + rows > self->batch_rows)
            break;
        if (!table->rows)
            SW_TRY(sw_table_reserve(table, SW_MAX(rows, self->batch_rows)));
        const char *end = sw_chunk_decode(chunk, table);
        SW_NEED(stream->ctx, end);
        own->offset += (size_t)(end - chunk);
    }
    const sw_batch *all = sw_table_view(table, 0, table->rows);
    for (int i = 0; i < stream->schema->count; i++)
        own->picked->vectors[i] = all->columns[self->columns[i]];
    own->picked->batch.rows = all->rows;
    *batch = &own->picked->batch;
    return SW_OK;
}

static sw_stream *again(sw_stream *stream, const int *columns, int count);

/* Gives the columns `picked` among `of`, which are columns of the files. NULL stands for all, in order. */
static sw_stream *new_stream(sw_ctx *ctx, const bucket_index *index, const int *of, const int *picked,
                             int count)
{
    static const sw_stream_class ops = {next_round, begin, next};
    int *columns = SW_NEW(ctx->run, int, count);
    if (!columns)
        return NULL;
    for (int i = 0; i < count; i++)
        columns[i] = of ? of[picked[i]] : i;
    shuffle_stream *self =
        sw_stream_new(ctx, &ops, sizeof *self, sw_schema_pick(ctx->run, index->schema, columns, count));
    if (!self || !(self->lanes = SW_NEW(self->stream.heap, reading_lane, ctx->lanes)))
        return NULL;
    for (reading_lane *own = self->lanes; own < self->lanes + ctx->lanes; own++) {
        own->table = sw_table_new(self->stream.heap, index->schema);
        own->picked = sw_table_new(self->stream.heap, self->stream.schema);
        if (!own->table || !own->picked)
            return NULL;
    }
    self->index = index;
    self->columns = columns;
    self->batch_rows = sw_batch_rows(ctx, index->schema);
    self->stream.again = again;
    self->stream.row_estimate = index->rows;
    self->stream.least_memory =
        sw_batch_memory(ctx, index->schema) + (size_t)ctx->lanes * 3 * USUAL_PAGE_BYTES;
    return &self->stream;
}

static sw_stream *again(sw_stream *stream, const int *columns, int count)
{
    const shuffle_stream *self = (shuffle_stream *)stream;
    return new_stream(stream->ctx, self->index, self->columns, columns, count);
}

sw_stream *sw_shuffle_read(sw_ctx *ctx, const sw_schema *schema, sw_shuffle_source source)
{
    bucket_index *index = schema ? SW_NEW(ctx->run, bucket_index, 1) : NULL;
    if (!index)
        return NULL;
    *index = (bucket_index){schema, source.prefix, {.heap = ctx->run}, {.heap = ctx->run}, 0};
    for (int number = source.first_file; number < source.first_file + source.file_count; number++) {
        sw_heap *heap = sw_heap_new(ctx->run);
        sw_file *file = open_file(heap, source.prefix, number);
        if (!file || sw_check(ctx) != SW_OK || index_file(index, file, number, source) != SW_OK)
            return NULL;
        sw_heap_free(heap);
    }
    return new_stream(ctx, index, NULL, NULL, schema->count);
}
