/* Copies pages as they are. Only where lanes must be merged into input order does it go chunk by chunk.
 * Memory: a page for each lane, and the place of each page written. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>

#include "core/checksum.h"
#include "io/publish/fs.h"
#include "spill/chunk.h"
#include "spill/shuffle.h"
#include "spill/strand.h"

typedef struct {
    const sw_strand *strand;
    uint32_t next_page;
    sw_page *page, *loaded; /* The second is set if the first came from disk. */
    size_t offset;
} strand_cursor;

typedef struct {
    sw_buffer pages;
    uint64_t rows;
} written_bucket;

struct sw_shuffle_writer {
    sw_heap *heap;
    const char *path;
    sw_file *file;
    uint64_t offset;
    bool ordered;
    written_bucket *buckets;
    int bucket_count;
    sw_page_writer *packer;
    void *decompressor;
    strand_cursor *cursors;

    /* While it appends. */
    const sw_strand_set *set;
    int bucket;
    sw_page *merged;
    sw_table *scratch;
};

/* cursor->page is NULL past the last. */
static sw_status turn_page(sw_shuffle_writer *self, strand_cursor *cursor)
{
    const sw_strand *strand = cursor->strand;
    const uint32_t number = cursor->next_page;
    sw_free(cursor->loaded);
    *cursor = (strand_cursor){.strand = strand, .next_page = number + 1, .offset = SW_PAGE_HEADER};
    if (number >= strand->spilled_count) {
        cursor->page = number < strand->page_count ? sw_strand_kept_page(strand, number) : NULL;
        return SW_OK;
    }
    const sw_extent place = sw_strand_spilled_page(strand, number);
    const size_t size = (size_t)place.blocks * SW_DISK_BLOCK;
    sw_file *file = sw_extent_file(self->set->space, place);
    SW_NEED(self->set->ctx, cursor->loaded = sw_page_new(self->heap, size));
    cursor->loaded->transfer = (sw_transfer){.file = file, .size = size, .offset = place.offset};
    SW_TRY(sw_file_read_at(file, cursor->loaded->bytes, size, place.offset));
    SW_TRY(sw_page_unpack(self->heap, &cursor->loaded, &self->decompressor));
    cursor->page = cursor->loaded;
    return SW_OK;
}

static sw_status put_page(sw_shuffle_writer *self, sw_page *page)
{
    SW_TRY(sw_check(self->set->ctx));
    sw_page_pack(self->packer, page);
    const sw_shuffle_page place = {self->offset, page->size};
    self->offset += page->size;
    SW_TRY(sw_buffer_append(&self->buckets[self->bucket].pages, &place, sizeof place));
    return sw_file_write(self->file, page->bytes, page->size);
}

static sw_status flush_merged(sw_shuffle_writer *self)
{
    sw_page *page = self->merged;
    self->merged = NULL;
    const sw_status status = page ? put_page(self, page) : SW_OK;
    sw_free(page);
    return status;
}

static sw_status put_chunks(sw_shuffle_writer *self, const char *chunks, size_t size)
{
    if (self->merged && self->merged->size + size > self->merged->capacity)
        SW_TRY(flush_merged(self));
    const size_t capacity = sw_round_up(SW_MAX(SW_PAGE_HEADER + size, self->set->page_size), SW_DISK_BLOCK);
    if (!self->merged)
        SW_NEED(self->set->ctx, self->merged = sw_page_new(self->heap, capacity));
    memcpy(self->merged->bytes + self->merged->size, chunks, size);
    self->merged->size += size;
    return SW_OK;
}

static int64_t next_morsel(const strand_cursor *cursor)
{
    return (int64_t)sw_load64(cursor->page->bytes + cursor->offset + offsetof(sw_chunk_header, morsel));
}

static sw_status merge_strands(sw_shuffle_writer *self)
{
    for (;;) {
        strand_cursor *first = NULL;
        for (strand_cursor *cursor = self->cursors; cursor < self->cursors + self->set->ctx->lanes; cursor++)
            if (cursor->page && (!first || next_morsel(cursor) < next_morsel(first)))
                first = cursor;
        if (!first)
            return flush_merged(self);
        /* Only decoding a chunk finds its end. */
        const char *chunk = first->page->bytes + first->offset;
        sw_table_clear(self->scratch);
        const char *end = sw_chunk_decode(chunk, self->scratch);
        SW_NEED(sw_heap_ctx(self->scratch->heap), end);
        const size_t size = (size_t)(end - chunk);
        SW_TRY(put_chunks(self, chunk, size));
        first->offset += size;
        if (first->offset >= first->page->size)
            SW_TRY(turn_page(self, first));
    }
}

static sw_status copy_bucket(sw_shuffle_writer *self)
{
    const int lanes = self->set->ctx->lanes;
    for (int lane = 0; lane < lanes; lane++) {
        strand_cursor *cursor = &self->cursors[lane];
        *cursor = (strand_cursor){.strand = &self->set->strands[self->bucket * lanes + lane]};
        SW_TRY(turn_page(self, cursor));
        while (cursor->page && (!self->ordered || lanes == 1)) {
            /* A page that was decompressed has no room for its padding. */
            if (cursor->page->capacity % SW_DISK_BLOCK)
                SW_TRY(put_chunks(self, cursor->page->bytes + SW_PAGE_HEADER,
                                  cursor->page->size - SW_PAGE_HEADER));
            SW_TRY(self->merged ? flush_merged(self) : put_page(self, cursor->page));
            SW_TRY(turn_page(self, cursor));
        }
    }
    return merge_strands(self);
}

sw_status sw_shuffle_append(sw_shuffle_writer *self, sw_partitioner *partitioner)
{
    const sw_strand_set *set = self->set = sw_partitioner_strands(partitioner);
    SW_NEED(set->ctx, self->scratch = sw_table_new(set->heap, set->schema));
    SW_TRY(sw_table_reserve(self->scratch, set->chunk_rows));
    for (self->bucket = 0; self->bucket < self->bucket_count; self->bucket++) {
        self->buckets[self->bucket].rows += sw_bucket_measure(partitioner, self->bucket).rows;
        SW_TRY(copy_bucket(self));
        sw_bucket_drop(partitioner, self->bucket);
    }
    return SW_OK;
}

sw_status sw_shuffle_publish(sw_shuffle_writer *self)
{
    sw_ctx *ctx = sw_heap_ctx(self->heap);
    sw_shuffle_entry *entries = SW_NEW(self->heap, sw_shuffle_entry, self->bucket_count);
    SW_NEED(ctx, entries);
    for (int bucket = 0; bucket < self->bucket_count; bucket++) {
        const sw_buffer *pages = &self->buckets[bucket].pages;
        sw_shuffle_entry *entry = &entries[bucket];
        *entry = (sw_shuffle_entry){self->buckets[bucket].rows, self->offset,
                                    pages->size / sizeof(sw_shuffle_page),
                                    sw_checksum(pages->data, pages->size), 0};
        entry->checksum = sw_checksum(entry, offsetof(sw_shuffle_entry, checksum));
        SW_TRY(sw_file_write(self->file, pages->data, pages->size));
        self->offset += pages->size;
    }
    SW_TRY(sw_file_write(self->file, entries, (size_t)self->bucket_count * sizeof *entries));
    sw_file_close(self->file);
    return sw_attempt_publish(ctx, self->file->path, self->path);
}

sw_shuffle_writer *sw_shuffle_writer_new(sw_heap *parent, const char *path, int bucket_count, bool ordered)
{
    sw_ctx *ctx = sw_heap_ctx(parent);
    sw_heap *heap = sw_heap_new(parent);
    sw_shuffle_writer *self = SW_NEW(heap, sw_shuffle_writer, 1);
    const char *attempt = self ? sw_attempt_path(heap, path) : NULL;
    sw_spill_space *space = sw_spill_space_of(ctx);
    if (!attempt || !space)
        return NULL;
    const bool compresses = ctx->settings.spill_compression == SW_SPILL_ZSTD;
    *self = (sw_shuffle_writer){.heap = heap,
                                .path = path,
                                .file = sw_file_open(heap, attempt, O_WRONLY | O_CREAT | O_EXCL),
                                .ordered = ordered,
                                .buckets = SW_NEW(heap, written_bucket, bucket_count),
                                .bucket_count = bucket_count,
                                .packer = sw_page_writer_new(heap, space, 0, compresses),
                                .cursors = SW_NEW(heap, strand_cursor, ctx->lanes)};
    if (!self->file || !self->buckets || !self->packer || !self->cursors)
        return NULL;
    for (int bucket = 0; bucket < bucket_count; bucket++)
        self->buckets[bucket].pages.heap = heap;
    return self;
}

char *sw_shuffle_path(sw_heap *heap, const char *prefix, int number)
{
    return prefix ? sw_format(heap, "%s%d", prefix, number) : NULL;
}

char *sw_attempt_path(sw_heap *heap, const char *path)
{
    uint64_t number = 0;
    if (path && getrandom(&number, sizeof number, 0) < 0) {
        sw_fail_errno(sw_heap_ctx(heap), errno, "name", path);
        return NULL;
    }
    return path ? sw_format(heap, "%s.%016" PRIx64, path, number) : NULL;
}

sw_status sw_attempt_publish(sw_ctx *ctx, const char *attempt, const char *path)
{
    SW_TRY(sw_check(ctx));
    if (sw_path_kind_of(path) == SW_PATH_ABSENT && sw_rename(ctx, attempt, path) == SW_OK)
        return SW_OK;
    if (sw_path_kind_of(path) == SW_PATH_ABSENT)
        return sw_ctx_status(ctx);
    sw_ctx_clear_error(ctx);
    sw_remove_tree(ctx, attempt);
    return SW_OK;
}
