#include "io/write/appender.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "io/ring.h"

enum { BUFFERS_MIN = 4, BUFFERS_MAX = 12 };
static const size_t CACHED_BYTES = 16 * SW_MIB;
static const size_t ALLOCATION_STEP = 96 * SW_MIB;

typedef struct sw_direct_writes {
    sw_ring *ring;
    sw_transfer transfers[BUFFERS_MAX]; /* A size of 0 marks one that is idle. */
    size_t count, current;
    size_t capacity, filled; /* Of the current buffer. */
    uint64_t allocated;
} direct_writes;

/* The files of one output share the allowance, but a small file is never worth a ring. */
static uint64_t cached_bytes(const sw_appender *self)
{
    const sw_ctx *ctx = self->file->ctx;
    if (ctx->settings.force_spill)
        return SW_DISK_BLOCK;
    return sw_round_up(CACHED_BYTES > self->bytes_before ? CACHED_BYTES - self->bytes_before : 1, SW_MIB);
}

static bool set_direct(sw_file *file, bool on)
{
    const int flags = fcntl(file->fd, F_GETFL);
    if (flags < 0 || fcntl(file->fd, F_SETFL, on ? flags | O_DIRECT : flags & ~O_DIRECT) != 0)
        return false;
    file->alignment = on ? SW_DISK_BLOCK : 1;
    return true;
}

static void abandon_writes(void *arg)
{
    direct_writes *direct = arg;
    for (size_t i = 0; i < direct->count; i++)
        sw_ring_abandon(direct->ring, &direct->transfers[i]);
}

static sw_status start_direct(sw_appender *self)
{
    sw_ctx *ctx = self->file->ctx;
    self->tried_direct = true;
    if (!set_direct(self->file, true))
        return SW_OK;
    const size_t count = SW_CLAMP(self->memory / (512 * SW_KIB), BUFFERS_MIN, BUFFERS_MAX);
    const size_t capacity = sw_round_up(SW_CLAMP(self->memory / count, 64 * SW_KIB, SW_MIB), SW_DISK_BLOCK);
    direct_writes *direct = SW_NEW(self->heap, direct_writes, 1);
    char *space = sw_alloc(self->heap, count * capacity + SW_DISK_BLOCK);
    sw_ring *ring = sw_ring_new(self->heap);
    SW_NEED(ctx, direct && space && ring);
    space += sw_round_up((uintptr_t)space, SW_DISK_BLOCK) - (uintptr_t)space;
    *direct = (direct_writes){.ring = ring, .count = count, .capacity = capacity, .allocated = self->size};
    for (size_t i = 0; i < count; i++)
        direct->transfers[i] =
            (sw_transfer){.file = self->file, .bytes = space + i * capacity, .writing = true};
    self->direct = direct;
    return sw_heap_defer(self->heap, abandon_writes, direct);
}

static sw_status await_write(direct_writes *direct, sw_transfer *transfer)
{
    if (transfer->size)
        SW_TRY(sw_ring_finish(direct->ring, transfer));
    transfer->size = 0;
    return SW_OK;
}

/* A write inside allocated space needs no kernel worker. Each call waits for the writes under way. If there
 * is no room for so much, the write itself may still fit, and otherwise reports it. */
static void allocate_ahead(sw_appender *self)
{
    direct_writes *direct = self->direct;
    if (self->size <= direct->allocated)
        return;
    const uint64_t step = SW_MIN(SW_MAX(self->size, self->likely_size), ALLOCATION_STEP);
    (void)fallocate(self->file->fd, 0, (off_t)direct->allocated, (off_t)step);
    direct->allocated += step;
}

static sw_status write_buffer(sw_appender *self)
{
    direct_writes *direct = self->direct;
    sw_transfer *transfer = &direct->transfers[direct->current];
    transfer->size = direct->filled;
    transfer->offset = self->size - direct->filled;
    allocate_ahead(self);
    SW_TRY(sw_ring_queue(direct->ring, transfer));
    sw_ring_submit(direct->ring);
    direct->current = (direct->current + 1) % direct->count;
    direct->filled = 0;
    return SW_OK;
}

static sw_status append_direct(sw_appender *self, const char *bytes, size_t size)
{
    direct_writes *direct = self->direct;
    for (size_t step; size; bytes += step, size -= step) {
        sw_transfer *transfer = &direct->transfers[direct->current];
        SW_TRY(await_write(direct, transfer));
        step = SW_MIN(size, direct->capacity - direct->filled);
        memcpy(transfer->bytes + direct->filled, bytes, step);
        direct->filled += step;
        self->size += step;
        if (direct->filled == direct->capacity)
            SW_TRY(write_buffer(self));
    }
    return SW_OK;
}

static sw_status append_cached(sw_appender *self, const char *bytes, size_t size)
{
    self->size += size;
    if (self->is_temporary)
        return sw_file_write(self->file, bytes, size);
    if (!self->file->seekable) {
        self->file->ctx->cannot_restart = true;
        return sw_file_write(self->file, bytes, size);
    }
    SW_TRY(sw_file_write_at(self->file, bytes, size, self->size - size));
    /* The disk starts now, which leaves little for the last sync. That one reports any failure. */
    const uint64_t from = (self->size - size) / SW_MIB * SW_MIB, to = self->size / SW_MIB * SW_MIB;
    if (from < to)
        (void)sync_file_range(self->file->fd, (off_t)from, (off_t)(to - from), SYNC_FILE_RANGE_WRITE);
    return SW_OK;
}

sw_status sw_append(sw_appender *self, const char *bytes, size_t size)
{
    if (!size)
        return SW_OK;
    const uint64_t room = cached_bytes(self) - self->size;
    if (self->file->seekable && !self->is_temporary && !self->tried_direct && size > room) {
        SW_TRY(append_cached(self, bytes, room));
        SW_TRY(start_direct(self));
        bytes += room;
        size -= room;
    }
    return self->direct ? append_direct(self, bytes, size) : append_cached(self, bytes, size);
}

sw_status sw_appender_finish(sw_appender *self)
{
    direct_writes *direct = self->direct;
    sw_file *file = self->file;
    if (!direct)
        return SW_OK;
    for (size_t i = 0; i < direct->count; i++)
        SW_TRY(await_write(direct, &direct->transfers[i]));
    if (!set_direct(file, false) || ftruncate(file->fd, (off_t)self->size) != 0)
        return sw_fail_errno(file->ctx, errno, "write", file->path);
    const char *rest = direct->transfers[direct->current].bytes;
    return sw_file_write_at(file, rest, direct->filled, self->size - direct->filled);
}
