/* Reads and writes that run while the caller works, on io_uring. Where that is forbidden, the same calls
 * run on pread and pwrite. Any thread may use a ring. */
#pragma once

#include "io/file.h"

typedef struct sw_ring sw_ring;

/* The transfer and its bytes must stay in place until sw_ring_finish or sw_ring_abandon returns. */
typedef struct {
    sw_file *file;
    char *bytes;
    size_t size;
    uint64_t offset;
    bool writing;

    bool in_flight;
    size_t done;
} sw_transfer;

sw_ring *sw_ring_new(sw_heap *heap);

/* Queues a transfer. It starts with the next sw_ring_submit at the latest. */
SW_MUST_CHECK sw_status sw_ring_queue(sw_ring *ring, sw_transfer *transfer);
void sw_ring_submit(sw_ring *ring);

/* Waits until the whole transfer is made. */
SW_MUST_CHECK sw_status sw_ring_finish(sw_ring *ring, sw_transfer *transfer);

/* Closes an unnamed file without waiting while its blocks are freed, which some filesystems are slow at. */
void sw_close_in_background(sw_file *file);

/* Waits only until the kernel has let go of the transfer. */
void sw_ring_abandon(sw_ring *ring, sw_transfer *transfer);
