#include "io/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { POLL_MILLIS = 50 }; /* How often a wait on a pipe looks for a cancel. */

sw_status sw_fail_errno(sw_ctx *ctx, int error, const char *verb, const char *path)
{
    return sw_fail(ctx, SW_IO, "cannot %s %s: %s", verb, path, strerror(error));
}

static int64_t modified_ns(const struct stat *status)
{
    return status->st_mtim.tv_sec * (int64_t)1000000000 + status->st_mtim.tv_nsec;
}

void sw_file_close(sw_file *file)
{
    if (!file || file->fd < 0)
        return;
    if (!file->borrowed)
        close(file->fd);
    file->ctx->scratch_bytes -= file->charged;
    file->fd = -1;
}

static void release_file(void *file)
{
    sw_file_close(file);
}

/* Gives an errno, or 0. */
static int open_descriptor(sw_file *file, int flags)
{
    const int injected = sw_intercept(file->ctx, (sw_seam_call){.kind = SW_CALL_OPEN, .path = file->path});
    if (injected)
        return injected;
    /* Without O_NONBLOCK, opening a FIFO waits for its other end, and no cancel can stop that. */
    while ((file->fd = open(file->path, flags | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0600)) < 0) {
        const int error = errno;
        struct stat status;
        const bool no_reader = error == ENXIO && stat(file->path, &status) == 0 && S_ISFIFO(status.st_mode);
        if ((error != EINTR && !no_reader) || sw_check(file->ctx) != SW_OK)
            return error;
        poll(NULL, 0, POLL_MILLIS / 5);
    }
    return 0;
}

sw_file *sw_file_open(sw_heap *heap, const char *path, int flags)
{
    sw_file *file = path ? SW_NEW(heap, sw_file, 1) : NULL;
    if (!file)
        return NULL;
    sw_ctx *ctx = sw_heap_ctx(heap);
    const bool reading = (flags & O_ACCMODE) == O_RDONLY;
    *file = (sw_file){.ctx = ctx, .fd = -1, .alignment = 1, .borrowed = strcmp(path, "-") == 0};
    int error = 0;
    if (file->borrowed) {
        file->fd = reading ? STDIN_FILENO : STDOUT_FILENO;
        file->path = reading ? "standard input" : "standard output";
    } else {
        file->path = sw_copy_text(heap, path, strlen(path));
        if (!file->path || sw_heap_defer(heap, release_file, file) != SW_OK)
            return NULL;
        error = open_descriptor(file, flags);
    }
    struct stat status;
    if (error || fstat(file->fd, &status) != 0) {
        error = error ? error : errno;
        const bool missing = reading && (error == ENOENT || error == ENOTDIR);
        sw_fail(ctx, missing ? SW_NO_INPUT : SW_IO, "cannot open %s: %s", file->path, strerror(error));
        return NULL;
    }
    /* A redirected standard stream may start anywhere in its file, or append to it. */
    file->seekable = S_ISREG(status.st_mode) && !file->borrowed;
    file->may_block = !S_ISREG(status.st_mode);
    file->size = file->seekable ? (uint64_t)status.st_size : 0;
    file->modified_ns = modified_ns(&status);
    return file;
}

/* Gives an errno, or 0. */
static int open_unnamed(sw_file *file, const char *directory)
{
    const int injected = sw_intercept(file->ctx, (sw_seam_call){.kind = SW_CALL_OPEN, .path = file->path});
    if (injected)
        return injected;
    file->fd = open(directory, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (file->fd < 0 && errno == EOPNOTSUPP) {
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%s/.spillway-XXXXXX", directory);
        file->fd = mkostemp(name, O_CLOEXEC);
        if (file->fd >= 0)
            unlink(name);
    }
    return file->fd < 0 ? errno : 0;
}

sw_file *sw_file_open_unnamed(sw_heap *heap, const char *directory, bool direct)
{
    sw_file *file = SW_NEW(heap, sw_file, 1);
    const char *path = sw_format(heap, "a spill file in %s", directory);
    if (!file || !path)
        return NULL;
    *file = (sw_file){.ctx = sw_heap_ctx(heap), .fd = -1, .path = path, .seekable = true, .alignment = 1};
    if (sw_heap_defer(heap, release_file, file) != SW_OK)
        return NULL;
    const int error = open_unnamed(file, directory);
    if (error) {
        sw_fail_errno(file->ctx, error, "create", path);
        return NULL;
    }
    if (direct && fcntl(file->fd, F_SETFL, O_DIRECT) == 0)
        file->alignment = SW_DISK_BLOCK;
    return file;
}

static sw_status await(sw_file *file, short event)
{
    struct pollfd watched = {.fd = file->fd, .events = event};
    do
        SW_TRY(sw_check(file->ctx));
    while (poll(&watched, 1, POLL_MILLIS) <= 0);
    return SW_OK;
}

static const int64_t AT_CURSOR = -1;

/* One transfer of at least a byte, unless a read is at the end of the file. */
static sw_status transfer(sw_file *file, sw_call_kind kind, char *bytes, size_t size, int64_t offset,
                          size_t *moved)
{
    const bool reading = kind == SW_CALL_READ;
    for (;;) {
        if (file->may_block)
            SW_TRY(await(file, reading ? POLLIN : POLLOUT));
        int error = sw_intercept(file->ctx, (sw_seam_call){.kind = kind, .path = file->path, .size = &size});
        if (!error) {
            const struct iovec piece = {bytes, sw_round_up(size, file->alignment)};
            const ssize_t result = (reading ? preadv2 : pwritev2)(file->fd, &piece, 1, offset, 0);
            if (result >= 0) {
                *moved = (size_t)result;
                return SW_OK;
            }
            error = errno;
        }
        if (error == EPIPE)
            return sw_fail(file->ctx, SW_CANCELLED, "%s was closed by its reader", file->path);
        if (error != EINTR && error != EAGAIN)
            return sw_fail_errno(file->ctx, error, reading ? "read" : "write", file->path);
        SW_TRY(sw_check(file->ctx));
    }
}

sw_status sw_file_read_at(sw_file *file, void *to, size_t size, uint64_t offset)
{
    for (size_t done = 0, moved = 0; done < size; done += moved) {
        if (offset <= INT64_MAX - size)
            SW_TRY(transfer(file, SW_CALL_READ, (char *)to + done, size - done, (int64_t)(offset + done),
                            &moved));
        if (!moved)
            return sw_fail(file->ctx, SW_DATA,
                           "%s: the file ends before byte %llu; it is cut short or damaged", file->path,
                           (unsigned long long)offset + size);
    }
    return SW_OK;
}

sw_status sw_file_read_some(sw_file *file, void *to, size_t size, size_t *got)
{
    return transfer(file, SW_CALL_READ, to, size, AT_CURSOR, got);
}

sw_status sw_file_read(sw_file *file, void *to, size_t size, size_t *got)
{
    *got = 0;
    for (size_t moved = 1; moved && *got < size; *got += moved)
        SW_TRY(sw_file_read_some(file, (char *)to + *got, size - *got, &moved));
    return SW_OK;
}

bool sw_file_is_cached(const sw_file *file, uint64_t offset)
{
    char byte;
    return preadv2(file->fd, &(struct iovec){&byte, 1}, 1, (off_t)offset, RWF_NOWAIT) >= 0 || errno != EAGAIN;
}

void sw_file_read_ahead(const sw_file *file, uint64_t offset, uint64_t size)
{
    /* The kernel cuts longer advice down to its read-ahead size. */
    const uint64_t step = 128 * SW_KIB;
    size = SW_MIN(size, file->size - SW_MIN(file->size, offset));
    for (uint64_t done = 0; done < size; done += step)
        (void)posix_fadvise(file->fd, (off_t)(offset + done), (off_t)SW_MIN(step, size - done),
                            POSIX_FADV_WILLNEED);
}

sw_status sw_file_check_unchanged(sw_file *file)
{
    struct stat status;
    if (!file->seekable)
        return SW_OK;
    if (fstat(file->fd, &status) != 0)
        return sw_fail_errno(file->ctx, errno, "examine", file->path);
    if ((uint64_t)status.st_size != file->size || modified_ns(&status) != file->modified_ns)
        return sw_fail(file->ctx, SW_DATA,
                       "%s changed while it was read; run the job again once it is complete", file->path);
    return SW_OK;
}

sw_status sw_file_write_at(sw_file *file, const void *from, size_t size, uint64_t offset)
{
    for (size_t done = 0, moved = 0; done < size; done += moved)
        SW_TRY(transfer(file, SW_CALL_WRITE, (char *)from + done, size - done, (int64_t)(offset + done),
                        &moved));
    /* Whole stretches only: a page that is written again would wait for its write-back. */
    const uint64_t stretch = 2 * SW_MIB;
    const uint64_t first = offset / stretch * stretch, end = (offset + size) / stretch * stretch;
    if (end > first && file->alignment == 1)
        sync_file_range(file->fd, (off_t)first, (off_t)(end - first), SYNC_FILE_RANGE_WRITE);
    return SW_OK;
}

sw_status sw_file_write(sw_file *file, const void *from, size_t size)
{
    /* Standard output blocks and is not ours to change. A pipe that polls as ready takes this much. */
    const size_t most = file->may_block && file->borrowed ? PIPE_BUF : SIZE_MAX;
    for (size_t done = 0, moved = 0; done < size; done += moved)
        SW_TRY(
            transfer(file, SW_CALL_WRITE, (char *)from + done, SW_MIN(size - done, most), AT_CURSOR, &moved));
    return SW_OK;
}

sw_status sw_file_sync(sw_file *file)
{
    int error = sw_intercept(file->ctx, (sw_seam_call){.kind = SW_CALL_SYNC, .path = file->path});
    if (!error && fsync(file->fd) != 0)
        error = errno;
    return error ? sw_fail_errno(file->ctx, error, "sync", file->path) : SW_OK;
}

static sw_status read_rest(sw_file *file, size_t max_size, sw_status too_large, sw_buffer *out)
{
    const size_t start = out->size;
    for (size_t got = 1; got; out->size += got) {
        if (SW_MAX(file->size, out->size - start) > max_size)
            return sw_fail(file->ctx, too_large, "%s is larger than the limit of %zu KiB", file->path,
                           max_size / SW_KIB);
        SW_TRY(sw_buffer_reserve(out, out->size == start ? file->size + 4 * SW_KIB : 2));
        SW_TRY(sw_file_read_some(file, out->data + out->size, out->capacity - out->size - 1, &got));
    }
    out->data[out->size] = '\0';
    return SW_OK;
}

sw_status sw_file_slurp(const char *path, size_t max_size, sw_status too_large, sw_buffer *out)
{
    sw_heap *heap = sw_heap_new(out->heap);
    sw_file *file = sw_file_open(heap, path, O_RDONLY);
    const sw_status status =
        file ? read_rest(file, max_size, too_large, out) : sw_ctx_status(sw_heap_ctx(out->heap));
    sw_heap_free(heap);
    return status;
}
