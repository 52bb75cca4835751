/* Whatever part of a transfer the ring did not make is made by a plain call in sw_ring_finish. That one
 * path serves short transfers, errors, a request that ended with its thread, and having no ring at all. */
#include "io/ring.h"

#include <errno.h>
#include <liburing.h>
#include <pthread.h>

enum { RING_DEPTH = 128 };

struct sw_ring {
    sw_ctx *ctx;
    pthread_mutex_t lock;
    struct io_uring uring;
    bool has_uring;
    int in_flight;
};

static void close_ring(void *arg)
{
    sw_ring *ring = arg;
    io_uring_queue_exit(&ring->uring);
}

sw_ring *sw_ring_new(sw_heap *heap)
{
    sw_ring *ring = SW_NEW(heap, sw_ring, 1);
    if (!ring)
        return NULL;
    ring->ctx = sw_heap_ctx(heap);
    ring->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    ring->has_uring = !ring->ctx->settings.no_uring && io_uring_queue_init(RING_DEPTH, &ring->uring, 0) == 0;
    return !ring->has_uring || sw_heap_defer(heap, close_ring, ring) == SW_OK ? ring : NULL;
}

/* The kernel takes a ring apart on a thread of its own, and only there lets go of its registered files. */
void sw_close_in_background(sw_file *file)
{
    struct io_uring holder;
    const bool has_holder = !file->ctx->settings.no_uring && io_uring_queue_init(1, &holder, 0) == 0;
    if (has_holder)
        (void)io_uring_register_files(&holder, &file->fd, 1);
    sw_file_close(file);
    if (has_holder)
        io_uring_queue_exit(&holder);
}

/* Takes in at least one completion, unless a signal comes first. */
static void reap(sw_ring *ring)
{
    if (!io_uring_cq_ready(&ring->uring))
        io_uring_submit_and_wait(&ring->uring, 1);
    struct io_uring_cqe *events[RING_DEPTH];
    const unsigned count = io_uring_peek_batch_cqe(&ring->uring, events, RING_DEPTH);
    const bool backwards = count > 1 && sw_intercept(ring->ctx, (sw_seam_call){.kind = SW_CALL_REAP});
    for (unsigned i = 0; i < count; i++) {
        struct io_uring_cqe *event = events[backwards ? count - 1 - i : i];
        sw_transfer *transfer = io_uring_cqe_get_data(event);
        transfer->done = (size_t)SW_MAX(event->res, 0);
        transfer->in_flight = false;
    }
    io_uring_cq_advance(&ring->uring, count);
    ring->in_flight -= (int)count;
}

sw_status sw_ring_queue(sw_ring *ring, sw_transfer *transfer)
{
    sw_file *file = transfer->file;
    transfer->done = 0;
    if (!ring->has_uring)
        return SW_OK;
    size_t size = transfer->size;
    const sw_call_kind kind = transfer->writing ? SW_CALL_WRITE : SW_CALL_READ;
    const int error =
        sw_intercept(ring->ctx, (sw_seam_call){.kind = kind, .path = file->path, .size = &size});
    if (error && error != EINTR && error != EAGAIN)
        return sw_fail_errno(ring->ctx, error, transfer->writing ? "write" : "read", file->path);
    size = sw_round_up(size, file->alignment);

    pthread_mutex_lock(&ring->lock);
    while (ring->in_flight == RING_DEPTH)
        reap(ring);
    struct io_uring_sqe *request = io_uring_get_sqe(&ring->uring);
    if (transfer->writing)
        io_uring_prep_write(request, file->fd, transfer->bytes, (unsigned)size, transfer->offset);
    else
        io_uring_prep_read(request, file->fd, transfer->bytes, (unsigned)size, transfer->offset);
    io_uring_sqe_set_data(request, transfer);
    transfer->in_flight = true;
    ring->in_flight++;
    pthread_mutex_unlock(&ring->lock);
    return SW_OK;
}

void sw_ring_submit(sw_ring *ring)
{
    if (!ring->has_uring)
        return;
    /* What the kernel does not take now stays queued, and goes with the next wait. */
    pthread_mutex_lock(&ring->lock);
    io_uring_submit(&ring->uring);
    pthread_mutex_unlock(&ring->lock);
}

void sw_ring_abandon(sw_ring *ring, sw_transfer *transfer)
{
    pthread_mutex_lock(&ring->lock);
    while (transfer->in_flight)
        reap(ring);
    pthread_mutex_unlock(&ring->lock);
}

sw_status sw_ring_finish(sw_ring *ring, sw_transfer *transfer)
{
    sw_ring_abandon(ring, transfer);
    sw_file *file = transfer->file;
    const size_t done = transfer->done / file->alignment * file->alignment, rest = transfer->size - done;
    if (!rest)
        return SW_OK;
    if (transfer->writing)
        return sw_file_write_at(file, transfer->bytes + done, rest, transfer->offset + done);
    return sw_file_read_at(file, transfer->bytes + done, rest, transfer->offset + done);
}
