/* Reads a bucket by merging its strands, chunk by chunk, in morsel order.
 * Memory: the pages read ahead, the current page of each strand, and one batch. */
#include "spill/chunk.h"
#include "spill/strand.h"

typedef struct {
    const sw_strand *strand;
    sw_strand_place at, end;
    uint32_t step;          /* From one page to the next; over 1 for a sample. */
    uint32_t next_fetch;    /* The first page that has not been asked for. */
    sw_page_queue fetching; /* Pages from `at` on, asked for and not yet checked. */
    const sw_page *page;    /* The one that `at` is in, or NULL. */
    sw_page *owned;         /* The same, if it came from disk. */
} strand_cursor;

struct sw_bucket_reader {
    sw_heap *heap;
    sw_ctx *ctx;
    sw_partitioner *partitioner;
    const sw_strand_set *set;
    size_t memory, fetching_bytes, batch_rows;
    sw_ring *ring;
    void *decompressor;
    strand_cursor *current, *upcoming;
    int upcoming_bucket;
    sw_page_queue spent; /* Read to their end, but the last batch's strings lie in them. */
    sw_table *table;
    bool loaded; /* The table has held a whole bucket. */
};

static bool is_spilled(const strand_cursor *cursor, uint32_t page)
{
    return page < cursor->strand->spilled_count;
}

static bool before_end(const strand_cursor *cursor, sw_strand_place place)
{
    return place.page < cursor->end.page ||
           (place.page == cursor->end.page && place.offset < cursor->end.offset);
}

static void stop_cursors(sw_bucket_reader *reader, strand_cursor *cursors)
{
    for (strand_cursor *cursor = cursors; cursor < cursors + reader->ctx->lanes; cursor++) {
        reader->fetching_bytes -= cursor->fetching.bytes;
        sw_page_queue_free(&cursor->fetching, reader->ring);
        sw_free(cursor->owned);
        *cursor = (strand_cursor){0};
    }
}

static void stop_reading(void *arg)
{
    sw_bucket_reader *reader = arg;
    stop_cursors(reader, reader->current);
    stop_cursors(reader, reader->upcoming);
    reader->upcoming_bucket = -1;
}

sw_bucket_reader *sw_bucket_reader_new(sw_heap *parent, sw_partitioner *partitioner, size_t memory)
{
    sw_heap *heap = partitioner ? sw_heap_new(parent) : NULL;
    sw_bucket_reader *reader = SW_NEW(heap, sw_bucket_reader, 1);
    if (!reader)
        return NULL;
    const sw_strand_set *set = sw_partitioner_strands(partitioner);
    *reader = (sw_bucket_reader){.heap = heap,
                                 .ctx = set->ctx,
                                 .set = set,
                                 .partitioner = partitioner,
                                 .memory = memory,
                                 .batch_rows = sw_batch_rows(set->ctx, set->schema),
                                 .current = SW_NEW(heap, strand_cursor, set->ctx->lanes),
                                 .upcoming = SW_NEW(heap, strand_cursor, set->ctx->lanes),
                                 .upcoming_bucket = -1,
                                 .table = sw_table_new(heap, set->schema)};
    const bool made = reader->current && reader->upcoming && reader->table;
    return made && sw_heap_defer(heap, stop_reading, reader) == SW_OK ? reader : NULL;
}

void sw_bucket_reader_free(sw_bucket_reader *reader)
{
    if (reader)
        sw_heap_free(reader->heap);
}

static bool can_fetch(const strand_cursor *cursor)
{
    return before_end(cursor, (sw_strand_place){cursor->next_fetch, SW_PAGE_HEADER}) &&
           is_spilled(cursor, cursor->next_fetch);
}

static sw_status fetch(sw_bucket_reader *reader, strand_cursor *cursor)
{
    const sw_extent place = sw_strand_spilled_page(cursor->strand, cursor->next_fetch);
    const size_t size = (size_t)place.blocks * SW_DISK_BLOCK;
    if (!reader->ring)
        reader->ring = sw_spill_ring(reader->set->space);
    /* Blocks of one size replace each other in the pool. */
    const size_t usual = reader->set->page_size, capacity = size > usual / 2 ? SW_MAX(size, usual) : size;
    sw_page *page = reader->ring ? sw_page_new(reader->heap, capacity) : NULL;
    SW_NEED(reader->ctx, page);
    page->transfer = (sw_transfer){.file = sw_extent_file(reader->set->space, place),
                                   .bytes = page->bytes,
                                   .size = size,
                                   .offset = place.offset};
    sw_page_enqueue(&cursor->fetching, page);
    reader->fetching_bytes += sw_page_footprint(capacity);
    cursor->next_fetch += cursor->step;
    return sw_ring_queue(reader->ring, &page->transfer);
}

/* The strand with the least read ahead, among those with more to read. */
static strand_cursor *neediest(const sw_bucket_reader *reader, strand_cursor *cursors)
{
    strand_cursor *best = NULL;
    for (strand_cursor *cursor = cursors; cursor < cursors + reader->ctx->lanes; cursor++)
        if (can_fetch(cursor) && (!best || cursor->fetching.bytes < best->fetching.bytes))
            best = cursor;
    return best;
}

static sw_status read_ahead(sw_bucket_reader *reader)
{
    /* Waiting until there is room for several pages saves system calls. */
    if (reader->fetching_bytes + SW_MIN(reader->memory / 4, SW_MIB) > reader->memory)
        return SW_OK;
    const size_t before = reader->fetching_bytes;
    for (;;) {
        strand_cursor *cursor = neediest(reader, reader->current);
        cursor = cursor ? cursor : neediest(reader, reader->upcoming);
        if (!cursor)
            break;
        const size_t size =
            (size_t)sw_strand_spilled_page(cursor->strand, cursor->next_fetch).blocks * SW_DISK_BLOCK;
        if (reader->fetching_bytes + size > reader->memory)
            break;
        SW_TRY(fetch(reader, cursor));
    }
    if (reader->fetching_bytes > before)
        sw_ring_submit(reader->ring);
    return SW_OK;
}

static sw_status enter_page(sw_bucket_reader *reader, strand_cursor *cursor)
{
    if (!is_spilled(cursor, cursor->at.page)) {
        cursor->page = sw_strand_kept_page(cursor->strand, cursor->at.page);
        return SW_OK;
    }
    if (!cursor->fetching.first)
        SW_TRY(fetch(reader, cursor));
    cursor->owned = sw_page_dequeue(&cursor->fetching);
    reader->fetching_bytes -= sw_page_footprint(cursor->owned->capacity);
    SW_TRY(sw_ring_finish(reader->ring, &cursor->owned->transfer));
    SW_TRY(read_ahead(reader));
    SW_TRY(sw_page_unpack(reader->heap, &cursor->owned, &reader->decompressor));
    cursor->page = cursor->owned;
    return SW_OK;
}

static sw_chunk_header next_header(const strand_cursor *cursor)
{
    sw_chunk_header header;
    memcpy(&header, cursor->page->bytes + cursor->at.offset, sizeof header);
    return header;
}

/* The strand whose next chunk comes first; NULL at the end. */
static sw_status earliest(sw_bucket_reader *reader, strand_cursor **first)
{
    *first = NULL;
    for (strand_cursor *cursor = reader->current; cursor < reader->current + reader->ctx->lanes; cursor++) {
        if (!before_end(cursor, cursor->at))
            continue;
        if (!cursor->page)
            SW_TRY(enter_page(reader, cursor));
        if (!*first || next_header(cursor).morsel < next_header(*first).morsel)
            *first = cursor;
    }
    return SW_OK;
}

static sw_status decode_chunk(sw_bucket_reader *reader, strand_cursor *cursor)
{
    const sw_page *page = cursor->page;
    const char *end = sw_chunk_decode(page->bytes + cursor->at.offset, reader->table);
    SW_NEED(reader->ctx, end);
    cursor->at.offset = (uint32_t)(end - page->bytes);
    if (cursor->at.offset < page->size)
        return SW_OK;
    if (cursor->owned && reader->set->has_strings)
        sw_page_enqueue(&reader->spent, cursor->owned);
    else
        sw_free(cursor->owned);
    cursor->page = cursor->owned = NULL;
    cursor->at = (sw_strand_place){cursor->at.page + cursor->step, SW_PAGE_HEADER};
    return SW_OK;
}

/* Decodes chunks while they fit in `rows`, and until the pages behind their strings pass `text_memory`, or
 * the strings that were made whole pass twice that. */
static sw_status decode(sw_bucket_reader *reader, size_t rows, size_t text_memory)
{
    sw_page_queue_free(&reader->spent, NULL);
    sw_table_clear(reader->table);
    SW_TRY(sw_table_reserve(reader->table, rows));
    while (SW_MAX(reader->spent.bytes, reader->table->used_bytes / 2) <= text_memory) {
        strand_cursor *cursor;
        SW_TRY(earliest(reader, &cursor));
        if (!cursor || reader->table->rows + next_header(cursor).rows > rows)
            break;
        SW_TRY(decode_chunk(reader, cursor));
    }
    return SW_OK;
}

static void aim(const sw_bucket_reader *reader, strand_cursor *cursors, int bucket, int64_t first,
                int64_t end)
{
    for (int lane = 0; lane < reader->ctx->lanes; lane++) {
        const sw_strand *strand = &reader->set->strands[bucket * reader->ctx->lanes + lane];
        const sw_strand_place from = sw_strand_seek(strand, first).place,
                              to = sw_strand_seek(strand, end).place;
        cursors[lane] =
            (strand_cursor){.strand = strand, .at = from, .end = to, .step = 1, .next_fetch = from.page};
        if (!before_end(&cursors[lane], from))
            cursors[lane] = (strand_cursor){0};
    }
}

void sw_bucket_close(sw_bucket_reader *reader)
{
    stop_cursors(reader, reader->current);
}

sw_status sw_bucket_open(sw_bucket_reader *reader, int bucket, int upcoming)
{
    sw_bucket_close(reader);
    if (bucket == reader->upcoming_bucket) {
        strand_cursor *stopped = reader->current;
        reader->current = reader->upcoming;
        reader->upcoming = stopped;
    } else {
        stop_cursors(reader, reader->upcoming);
        aim(reader, reader->current, bucket, 0, INT64_MAX);
    }
    reader->upcoming_bucket = upcoming;
    if (upcoming >= 0)
        aim(reader, reader->upcoming, upcoming, 0, INT64_MAX);
    return read_ahead(reader);
}

sw_status sw_bucket_open_range(sw_bucket_reader *reader, int bucket, int64_t first, int64_t end)
{
    stop_reading(reader);
    aim(reader, reader->current, bucket, first, end);
    return read_ahead(reader);
}

sw_status sw_bucket_open_sample(sw_bucket_reader *reader, int bucket, size_t pages, uint64_t *rows)
{
    stop_reading(reader);
    aim(reader, reader->current, bucket, 0, INT64_MAX);
    uint64_t all_pages = 0;
    for (int lane = 0; lane < reader->ctx->lanes; lane++)
        all_pages += reader->current[lane].end.page;
    const uint32_t step = (uint32_t)SW_MAX(all_pages / pages, 1);
    for (int lane = 0; lane < reader->ctx->lanes; lane++)
        reader->current[lane].step = step;
    *rows = sw_bucket_measure(reader->partitioner, bucket).rows / step;
    return read_ahead(reader);
}

sw_status sw_bucket_next(sw_bucket_reader *reader, const sw_batch **batch)
{
    if (reader->loaded) {
        /* Its user counts on no more than a batch from here on. */
        sw_heap_free(reader->table->heap);
        reader->table = sw_table_new(reader->heap, reader->set->schema);
        SW_NEED(reader->ctx, reader->table);
        reader->loaded = false;
    }
    SW_TRY(decode(reader, reader->batch_rows, 64 * SW_KIB));
    *batch = reader->table->rows ? sw_table_view(reader->table, 0, reader->table->rows) : NULL;
    return SW_OK;
}

sw_status sw_bucket_load(sw_bucket_reader *reader, int bucket, int upcoming, const sw_batch **rows)
{
    SW_TRY(sw_bucket_open(reader, bucket, upcoming));
    reader->loaded = true;
    SW_TRY(decode(reader, sw_bucket_measure(reader->partitioner, bucket).rows, SIZE_MAX));
    *rows = sw_table_view(reader->table, 0, reader->table->rows);
    return SW_OK;
}
