#include "io/parquet/window.h"

#include <inttypes.h>

#include "core/text.h"

sw_status sw_pq_damaged(const sw_file *file, const char *column, uint64_t offset, const char *fault)
{
    return sw_fail(file->ctx, SW_DATA,
                   "%s: damaged Parquet at byte %" PRIu64 "%s%s%s: %s; restore the file or write it again",
                   file->path, offset, column ? ", in column \"" : "",
                   sw_excerpt(sw_str_of(column ? column : "")).text, column ? "\"" : "", fault);
}

sw_status sw_pq_check_fits(const sw_file *file, uint64_t offset, const char *what, size_t size)
{
    sw_ctx *ctx = file->ctx;
    const size_t pool = sw_memory_total(ctx);
    if (size <= pool - pool / 8)
        return SW_OK;
    const size_t enough = ctx->settings.memory - pool + size + size / 2;
    return sw_fail(ctx, SW_DATA,
                   "%s: %s at byte %" PRIu64 " takes %zu MiB, which does not fit in the memory limit; it "
                   "needs memory = %zuMiB",
                   file->path, what, offset, size / SW_MIB, enough / SW_MIB + 1);
}

const char *sw_pq_fetch(pq_window *window, uint64_t offset, size_t size, size_t ahead)
{
    if (sw_pq_window_holds(window, offset, size))
        return window->bytes.data + (offset - window->start);
    sw_file *file = window->file;
    if (offset > file->size || size > file->size - offset) {
        sw_pq_damaged(file, NULL, offset, "data runs past the end of the file");
        return NULL;
    }
    if (sw_pq_check_fits(file, offset, "a block", size) != SW_OK)
        return NULL;
    const size_t wanted = SW_MIN(size + ahead, file->size - offset);
    char *bytes = sw_buffer_scratch(&window->bytes, wanted);
    if (!bytes || sw_file_read_at(file, bytes, wanted, offset) != SW_OK)
        return NULL;
    window->start = offset;
    window->bytes.size = wanted;
    return bytes;
}
