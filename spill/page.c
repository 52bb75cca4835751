#include "spill/page.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "core/checksum.h"
#include "core/codec/zstd.h"

typedef struct {
    uint64_t checksum;                /* Of all that follows it. */
    uint32_t plain_size, stored_size; /* With this header. They differ if the chunks are compressed. */
} stored_header;

_Static_assert(sizeof(stored_header) == SW_PAGE_HEADER, "the header's size");

static const size_t SUBMIT_BYTES = 512 * SW_KIB; /* Each submission is a system call and wakes the device. */
static const size_t TRIAL_BYTES = 16 * SW_MIB;   /* Written between choices for or against zstd. */
static const double ZSTD_SECONDS_PER_BYTE = 2.5e-9;
static const ZSTD_compressionParameters ZSTD_FAST = {
    .windowLog = 17, .chainLog = 12, .hashLog = 13, .searchLog = 1, .minMatch = 6, .strategy = ZSTD_fast};

struct sw_page_writer {
    sw_heap *heap;
    sw_spill_space *space;
    sw_ring *ring;
    sw_page_queue in_flight;
    size_t memory, unsubmitted;

    ZSTD_CCtx *compressor;
    char *compressed;
    bool compressing;
    unsigned trials;
    double wait_per_byte, saving;
    double waited; /* These three count the current trial. */
    size_t plain_bytes, stored_bytes;
};

enum { COMPRESSED_MAX = 256 * 1024 }; /* A page that does not shrink to this is stored plain. */

size_t sw_page_footprint(size_t capacity)
{
    return capacity + SW_DISK_BLOCK + sizeof(sw_page);
}

sw_page *sw_page_new(sw_heap *heap, size_t capacity)
{
    sw_page *page = sw_alloc(heap, sw_page_footprint(capacity));
    if (!page)
        return NULL;
    char *after = (char *)(page + 1);
    const size_t gap = sw_round_up((uintptr_t)after, SW_DISK_BLOCK) - (uintptr_t)after;
    *page = (sw_page){.bytes = after + gap, .size = SW_PAGE_HEADER, .capacity = capacity};
    return page;
}

void sw_page_enqueue(sw_page_queue *queue, sw_page *page)
{
    page->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = page;
    queue->last = page;
    queue->bytes += sw_page_footprint(page->capacity);
}

sw_page *sw_page_dequeue(sw_page_queue *queue)
{
    sw_page *page = queue->first;
    if (page) {
        queue->first = page->next;
        queue->bytes -= sw_page_footprint(page->capacity);
    }
    return page;
}

void sw_page_queue_free(sw_page_queue *queue, sw_ring *ring)
{
    for (sw_page *page; (page = sw_page_dequeue(queue));) {
        if (ring)
            sw_ring_abandon(ring, &page->transfer);
        sw_free(page);
    }
}

static void abandon_writes(void *arg)
{
    sw_page_writer *writer = arg;
    sw_page_queue_free(&writer->in_flight, writer->ring);
}

size_t sw_page_compressor_bytes(void)
{
    return ZSTD_estimateCCtxSize_usingCParams(ZSTD_FAST) + COMPRESSED_MAX;
}

/* All its memory is taken now, so that what is free later does not depend on the disk's speed. */
static bool add_compressor(sw_page_writer *writer)
{
    const size_t size = sw_page_compressor_bytes();
    writer->compressed = sw_alloc(writer->heap, size);
    if (!writer->compressed)
        return false;
    ZSTD_CCtx *zstd = ZSTD_initStaticCCtx(writer->compressed + COMPRESSED_MAX, size - COMPRESSED_MAX);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, (int)ZSTD_FAST.windowLog);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_chainLog, (int)ZSTD_FAST.chainLog);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, (int)ZSTD_FAST.hashLog);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_minMatch, (int)ZSTD_FAST.minMatch);
    writer->compressor = zstd;
    return true;
}

sw_page_writer *sw_page_writer_new(sw_heap *heap, sw_spill_space *space, size_t memory, bool may_compress)
{
    sw_page_writer *writer = SW_NEW(heap, sw_page_writer, 1);
    sw_ring *ring = writer ? sw_spill_ring(space) : NULL;
    if (!ring)
        return NULL;
    *writer = (sw_page_writer){.heap = heap, .space = space, .ring = ring, .memory = memory, .saving = 0.5};
    writer->compressing = may_compress && sw_heap_ctx(heap)->settings.spill_compression == SW_SPILL_ZSTD;
    if (sw_heap_defer(heap, abandon_writes, writer) != SW_OK || (may_compress && !add_compressor(writer)))
        return NULL;
    return writer;
}

/* zstd pays when it saves more waiting, now and again on reading, than it costs. Only plain writes show
 * how long the disk makes us wait, so now and then it is turned off to look. */
static void reconsider_compression(sw_page_writer *writer)
{
    if (writer->plain_bytes < TRIAL_BYTES || !writer->compressor ||
        sw_heap_ctx(writer->heap)->settings.spill_compression != SW_SPILL_AUTO)
        return;
    if (writer->compressing) {
        writer->saving = 1 - (double)writer->stored_bytes / (double)writer->plain_bytes;
    } else {
        writer->wait_per_byte = (writer->wait_per_byte + writer->waited / (double)writer->plain_bytes) / 2;
        writer->saving += (0.5 - writer->saving) / 16; /* The data may have changed since it was tried. */
    }
    const bool pays = 2 * writer->wait_per_byte * writer->saving > ZSTD_SECONDS_PER_BYTE;
    writer->compressing = pays && ++writer->trials % 8;
    writer->plain_bytes = writer->stored_bytes = 0;
    writer->waited = 0;
}

uint32_t sw_page_pack(sw_page_writer *writer, sw_page *page)
{
    stored_header header = {.plain_size = (uint32_t)page->size, .stored_size = (uint32_t)page->size};
    char *chunks = page->bytes + SW_PAGE_HEADER;
    const size_t plain = page->size - SW_PAGE_HEADER;
    if (writer->compressing) {
        const size_t room = SW_MIN(plain - 1, COMPRESSED_MAX);
        const size_t size = ZSTD_compress2(writer->compressor, writer->compressed, room, chunks, plain);
        if (!ZSTD_isError(size)) {
            memcpy(chunks, writer->compressed, size);
            header.stored_size = (uint32_t)(SW_PAGE_HEADER + size);
        }
    }
    memcpy(page->bytes, &header, sizeof header);
    sw_store64(page->bytes, sw_checksum(page->bytes + sizeof header.checksum,
                                        header.stored_size - sizeof header.checksum));
    page->size = sw_round_up(header.stored_size, SW_DISK_BLOCK);
    memset(page->bytes + header.stored_size, 0, page->size - header.stored_size);
    writer->plain_bytes += header.plain_size;
    writer->stored_bytes += header.stored_size;
    reconsider_compression(writer);
    return (uint32_t)(page->size / SW_DISK_BLOCK);
}

static sw_status finish_oldest(sw_page_writer *writer)
{
    sw_page *page = sw_page_dequeue(&writer->in_flight);
    const double start = sw_seconds();
    const sw_status status = sw_ring_finish(writer->ring, &page->transfer);
    writer->waited += sw_seconds() - start;
    sw_free(page);
    return status;
}

sw_status sw_page_write(sw_page_writer *writer, sw_page *page, sw_extent place)
{
    page->transfer = (sw_transfer){.file = sw_extent_file(writer->space, place),
                                   .bytes = page->bytes,
                                   .size = page->size,
                                   .offset = place.offset,
                                   .writing = true};
    sw_page_enqueue(&writer->in_flight, page);
    SW_TRY(sw_ring_queue(writer->ring, &page->transfer));
    sw_heap_ctx(writer->heap)->progress.spilled_bytes += page->size;
    writer->unsubmitted += page->size;
    if (writer->unsubmitted >= SW_MIN(SUBMIT_BYTES, writer->memory / 4)) {
        sw_ring_submit(writer->ring);
        writer->unsubmitted = 0;
    }
    while (writer->in_flight.bytes > writer->memory)
        SW_TRY(finish_oldest(writer));
    return SW_OK;
}

sw_status sw_page_writer_drain(sw_page_writer *writer)
{
    while (writer->in_flight.first)
        SW_TRY(finish_oldest(writer));
    return SW_OK;
}

static sw_status fail_damaged(sw_ctx *ctx, const sw_transfer *read)
{
    return sw_fail(ctx, SW_IO, "%s was damaged at byte %llu: its checksum is wrong; check the disk",
                   read->file->path, (unsigned long long)read->offset);
}

static sw_status decompress(sw_heap *heap, sw_page **page, stored_header header, void **decompressor)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    if (!*decompressor)
        *decompressor = sw_zstd_decompressor(heap);
    sw_page *plain = *decompressor ? sw_page_new(heap, header.plain_size) : NULL;
    SW_NEED(ctx, plain);
    const size_t wanted = header.plain_size - SW_PAGE_HEADER;
    if (ZSTD_decompressDCtx(*decompressor, plain->bytes + SW_PAGE_HEADER, wanted,
                            (*page)->bytes + SW_PAGE_HEADER, header.stored_size - SW_PAGE_HEADER) != wanted)
        return fail_damaged(ctx, &(*page)->transfer);
    sw_free(*page);
    *page = plain;
    return SW_OK;
}

sw_status sw_page_unpack(sw_heap *heap, sw_page **page, void **decompressor)
{
    const char *bytes = (*page)->bytes;
    stored_header header;
    memcpy(&header, bytes, sizeof header);
    const size_t skipped = sizeof header.checksum;
    if (header.stored_size < SW_PAGE_HEADER || header.stored_size > (*page)->transfer.size ||
        sw_checksum(bytes + skipped, header.stored_size - skipped) != header.checksum)
        return fail_damaged(sw_heap_ctx(heap), &(*page)->transfer);
    if (header.stored_size != header.plain_size)
        SW_TRY(decompress(heap, page, header, decompressor));
    (*page)->size = header.plain_size;
    return SW_OK;
}
