/* Checks a whole native table against its checksums and its manifest. */
#include "io/native/verify.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "io/native/manifest.h"
#include "io/publish/fs.h"
#include "runner/output/output.h"

static sw_status verify_file(sw_ctx *ctx, const char *path, const sw_table_file *file)
{
    SW_NEED(ctx, path);
    struct stat status;
    if (stat(path, &status) != 0)
        return sw_fail(ctx, SW_DATA,
                       "%s is missing, and the table's manifest names it; restore it from a copy", path);
    uint64_t rows = 0;
    SW_TRY(sw_native_verify(ctx, path, &rows));
    if (rows == file->rows && (uint64_t)status.st_size == file->bytes)
        return SW_OK;
    return sw_fail(ctx, SW_DATA,
                   "%s is not the file that the table's manifest names, which has %" PRIu64
                   " rows in %" PRIu64 " bytes; restore it from a copy",
                   path, file->rows, file->bytes);
}

sw_status sw_table_verify(sw_ctx *ctx, const char *path, sw_table_totals *totals)
{
    *totals = (sw_table_totals){0};
    if (sw_path_kind_of(path) == SW_PATH_ABSENT)
        return sw_fail(ctx, SW_NO_INPUT, "cannot open %s: there is no such table", path);
    if (!sw_is_native_table(path))
        return sw_fail(ctx, SW_DATA, "%s is not a native table (.swt), and only those can be verified", path);
    sw_heap *heap = sw_heap_new(ctx->run);
    const sw_manifest *manifest = heap ? sw_manifest_open(heap, path) : NULL;
    SW_NEED(ctx, manifest);
    for (const sw_table_file *file = manifest->files; file < manifest->files + manifest->file_count; file++) {
        SW_TRY(verify_file(ctx, sw_table_file_path(heap, path, file->number), file));
        totals->files++;
        totals->rows += file->rows;
        totals->bytes += file->bytes;
    }
    sw_heap_free(heap);
    return SW_OK;
}
