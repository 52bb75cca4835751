#include "spill/space.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "io/scratch.h"

enum { RINGS_MAX = 8 }; /* Each is a descriptor. */

typedef struct {
    uint64_t offset, size;
} gap;

typedef struct {
    sw_file *file;
    uint64_t size;
    sw_buffer gaps; /* In order, and never adjacent. */
    size_t extents_out;
} disk;

struct sw_spill_space {
    sw_ctx *ctx;
    pthread_mutex_t lock;
    disk *disks;
    int disk_count, next_disk;
    sw_ring *rings[RINGS_MAX];
    int next_ring;
};

sw_spill_space *sw_spill_space_of(sw_ctx *ctx)
{
    sw_spill_space *space = __atomic_load_n(&ctx->spill, __ATOMIC_ACQUIRE);
    if (space)
        return space;
    const int disk_count = SW_MAX(ctx->settings.spill_dir_count, 1);
    sw_spill_space *made = SW_NEW(ctx->run, sw_spill_space, 1);
    disk *disks = SW_NEW(ctx->run, disk, disk_count);
    if (!made || !disks)
        return NULL;
    *made = (sw_spill_space){
        .ctx = ctx, .lock = PTHREAD_MUTEX_INITIALIZER, .disks = disks, .disk_count = disk_count};
    const bool first =
        __atomic_compare_exchange_n(&ctx->spill, &space, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
    return first ? made : space;
}

/* `on->gaps` has room for one more. */
static void add_gap(disk *on, gap freed)
{
    gap *gaps = (gap *)on->gaps.data;
    const size_t count = on->gaps.size / sizeof *gaps;
    size_t from = 0;
    for (size_t above = count; from < above;) {
        const size_t middle = (from + above) / 2;
        if (gaps[middle].offset < freed.offset)
            from = middle + 1;
        else
            above = middle;
    }
    size_t to = from; /* The gaps in [from, to) merge with it. */
    if (to < count && gaps[to].offset == freed.offset + freed.size)
        freed.size += gaps[to++].size;
    if (from && gaps[from - 1].offset + gaps[from - 1].size == freed.offset) {
        from--;
        freed = (gap){gaps[from].offset, gaps[from].size + freed.size};
    }
    memmove(gaps + from + 1, gaps + to, (count - to) * sizeof *gaps);
    gaps[from] = freed;
    on->gaps.size = (from + 1 + count - to) * sizeof *gaps;
}

static bool take_gap(disk *on, uint64_t size, uint64_t *offset)
{
    gap *end = (gap *)(on->gaps.data + on->gaps.size);
    for (gap *found = (gap *)on->gaps.data; found < end; found++) {
        if (found->size < size)
            continue;
        *offset = found->offset;
        *found = (gap){found->offset + size, found->size - size};
        if (!found->size) {
            memmove(found, found + 1, (size_t)(end - found - 1) * sizeof *found);
            on->gaps.size -= sizeof *found;
        }
        return true;
    }
    return false;
}

/* Gives an errno, or 0. A direct write inside allocated space needs no kernel worker. */
static int allocate(const disk *on, uint64_t size)
{
    while (fallocate(on->file->fd, 0, (off_t)on->size, (off_t)size) != 0)
        if (errno != EINTR)
            return errno == EOPNOTSUPP ? 0 : errno;
    return 0;
}

static sw_status extend(sw_spill_space *space, disk *on, uint64_t needed)
{
    const uint64_t allowed = sw_scratch_room(space->ctx);
    if (needed > allowed)
        return sw_scratch_charge(on->file, needed);
    const uint64_t ahead = SW_CLAMP(on->size, SW_MIB, 128 * SW_MIB);
    uint64_t size = SW_MAX(needed, SW_MIN(ahead, allowed / 2 / (uint64_t)space->disk_count));
    size = size / SW_DISK_BLOCK * SW_DISK_BLOCK;
    if (allocate(on, size)) {
        size = needed;
        const int error = allocate(on, size);
        if (error)
            return sw_fail(space->ctx, SW_IO, "cannot extend %s: %s; free some space or set --spill-dir",
                           on->file->path, strerror(error));
    }
    add_gap(on, (gap){on->size, size});
    on->size += size;
    return sw_scratch_charge(on->file, size);
}

static sw_status take_locked(sw_spill_space *space, uint32_t blocks, sw_extent *extent)
{
    const int index = space->next_disk;
    disk *on = &space->disks[index];
    space->next_disk = (index + 1) % space->disk_count;
    if (!on->file)
        *on =
            (disk){.file = sw_scratch_open(space->ctx->run, index, true), .gaps = {.heap = space->ctx->run}};
    SW_NEED(space->ctx, on->file);
    /* Extents separate the gaps, so with this much room giving one back never allocates. */
    SW_TRY(sw_buffer_reserve(&on->gaps, (on->extents_out + 3) * sizeof(gap) - on->gaps.size));
    *extent = (sw_extent){.blocks = blocks, .disk = (uint32_t)index};
    while (!take_gap(on, (uint64_t)blocks * SW_DISK_BLOCK, &extent->offset))
        SW_TRY(extend(space, on, (uint64_t)blocks * SW_DISK_BLOCK));
    on->extents_out++;
    return SW_OK;
}

sw_status sw_extent_take(sw_spill_space *space, uint32_t blocks, sw_extent *extent)
{
    pthread_mutex_lock(&space->lock);
    const sw_status status = take_locked(space, blocks, extent);
    pthread_mutex_unlock(&space->lock);
    return status;
}

void sw_extent_give(sw_spill_space *space, sw_extent extent)
{
    disk *on = &space->disks[extent.disk];
    pthread_mutex_lock(&space->lock);
    /* After a failed growth there may be no list, but then the query has failed too. */
    if (on->gaps.data)
        add_gap(on, (gap){extent.offset, (uint64_t)extent.blocks * SW_DISK_BLOCK});
    on->extents_out--;
    pthread_mutex_unlock(&space->lock);
}

sw_file *sw_extent_file(const sw_spill_space *space, sw_extent extent)
{
    return space->disks[extent.disk].file;
}

sw_ring *sw_spill_ring(sw_spill_space *space)
{
    pthread_mutex_lock(&space->lock);
    sw_ring **slot = &space->rings[space->next_ring];
    space->next_ring = (space->next_ring + 1) % SW_MIN(space->ctx->lanes, RINGS_MAX);
    if (!*slot)
        *slot = sw_ring_new(space->ctx->run);
    sw_ring *ring = *slot;
    pthread_mutex_unlock(&space->lock);
    return ring;
}
