#include "io/scratch.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "io/ring.h"

static const uint64_t SLOW_TO_FREE_BYTES = 64 * SW_MIB;

/* A file in a tmpfs is memory, and would defeat the limit. */
static bool is_writable_disk(const char *directory)
{
    struct statfs system;
    return directory && access(directory, W_OK | X_OK) == 0 && statfs(directory, &system) == 0 &&
           system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC;
}

static void close_if_large(void *arg)
{
    sw_file *file = arg;
    if (file->fd >= 0 && file->charged >= SLOW_TO_FREE_BYTES)
        sw_close_in_background(file);
}

sw_file *sw_scratch_open(sw_heap *heap, int disk, bool direct)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    const char *directory = NULL;
    if (ctx->settings.spill_dir_count) {
        directory = ctx->settings.spill_dirs[disk];
        mkdir(directory, 0777); /* If this matters and fails, so does the open. */
    }
    const char *const usual[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", ".", getenv("HOME")};
    for (size_t i = 0; !directory && i < SW_COUNT(usual); i++)
        directory = is_writable_disk(usual[i]) ? usual[i] : NULL;
    if (!directory) {
        sw_fail(ctx, SW_IO, "found no disk to spill to; name a directory with --spill-dir or [spill] dir");
        return NULL;
    }
    sw_file *file = sw_file_open_unnamed(heap, directory, direct);
    return file && sw_heap_defer(heap, close_if_large, file) == SW_OK ? file : NULL;
}

uint64_t sw_scratch_room(const sw_ctx *ctx)
{
    const uint64_t quota = ctx->settings.spill_max_bytes, used = ctx->scratch_bytes;
    return quota ? quota - SW_MIN(quota, used) : UINT64_MAX;
}

sw_status sw_scratch_charge(sw_file *file, uint64_t bytes)
{
    sw_ctx *ctx = file->ctx;
    const uint64_t quota = ctx->settings.spill_max_bytes;
    const uint64_t used = atomic_fetch_add(&ctx->scratch_bytes, bytes) + bytes;
    file->charged += bytes;
    if (quota && used > quota)
        return sw_fail(ctx, SW_IO,
                       "the job needs more than its spill quota of %g MiB; raise --spill-max ([spill] "
                       "max_bytes) or the memory",
                       (double)quota / SW_MIB);
    return SW_OK;
}

sw_status sw_scratch_append(sw_file *file, const sw_buffer *bytes, uint64_t *file_size)
{
    sw_ctx *ctx = file->ctx;
    *file_size += bytes->size;
    SW_TRY(sw_scratch_charge(file, bytes->size));
    ctx->progress.spilled_bytes += bytes->size;
    return sw_file_write(file, bytes->data, bytes->size);
}
