/* A page is a run of whole chunks, in memory or on its way to or from disk. On disk it is checksummed,
 * perhaps compressed, and padded to whole blocks. */
#pragma once

#include "spill/space.h"

enum { SW_PAGE_HEADER = 16, SW_PAGE_BLOCKS_MAX = UINT16_MAX };

typedef struct sw_page {
    struct sw_page *next; /* In whatever queue holds it. */
    char *bytes;          /* Aligned for direct I/O. The chunks start at SW_PAGE_HEADER. */
    size_t size, capacity;
    sw_transfer transfer;
} sw_page;

sw_page *sw_page_new(sw_heap *heap, size_t capacity); /* Free it with sw_free. */
size_t sw_page_footprint(size_t capacity);

typedef struct {
    sw_page *first, *last;
    size_t bytes;
} sw_page_queue;

void sw_page_enqueue(sw_page_queue *queue, sw_page *page);
sw_page *sw_page_dequeue(sw_page_queue *queue); /* NULL if it is empty. */
/* Frees all its pages, once the ring, if there is one, has let go of them. */
void sw_page_queue_free(sw_page_queue *queue, sw_ring *ring);

/* One lane's writes. It holds at most `memory` of pages in flight. */
typedef struct sw_page_writer sw_page_writer;

sw_page_writer *sw_page_writer_new(sw_heap *heap, sw_spill_space *space, size_t memory, bool may_compress);
size_t sw_page_compressor_bytes(void);

/* Puts a page in its stored form, and gives the number of blocks that it takes. */
uint32_t sw_page_pack(sw_page_writer *writer, sw_page *page);
/* Starts to write a packed page to that place, and frees it afterwards. */
SW_MUST_CHECK sw_status sw_page_write(sw_page_writer *writer, sw_page *page, sw_extent place);
SW_MUST_CHECK sw_status sw_page_writer_drain(sw_page_writer *writer);

/* Checks a page that was read, and replaces it by its plain form if it was compressed. *decompressor is
 * made on first use, and goes with the heap. */
SW_MUST_CHECK sw_status sw_page_unpack(sw_heap *heap, sw_page **page, void **decompressor);
