/* Files, through the seam. Each call finishes short transfers, retries on EINTR, and words its error. */
#pragma once

#include "core/buffer.h"

enum { SW_DISK_BLOCK = 4096 };

typedef struct {
    sw_ctx *ctx;
    int fd;           /* -1 once closed. */
    const char *path; /* For messages. */
    bool seekable;    /* A regular file. */
    bool may_block;   /* A pipe or a device. */
    bool borrowed;    /* The descriptor is not ours to close. */
    uint64_t size;    /* When it was opened. */
    int64_t modified_ns;
    size_t alignment; /* Of transfers: 1, or SW_DISK_BLOCK with O_DIRECT. */
    uint64_t charged; /* Its part of ctx->scratch_bytes. */
} sw_file;

/* The heap closes the file. Flags are open(2)'s, plus O_CLOEXEC; a created file is private to its user.
 * Reading a file that does not exist gives SW_NO_INPUT, and any other failure SW_IO. "-" is standard
 * input or output. Opening a FIFO for reading does not block. NULL on failure. */
sw_file *sw_file_open(sw_heap *heap, const char *path, int flags);
/* A file without a name in `directory`, which no kill can leave behind. With `direct`, it bypasses the
 * page cache where the file system can. */
sw_file *sw_file_open_unnamed(sw_heap *heap, const char *directory, bool direct);
void sw_file_close(sw_file *file); /* Early; NULL is ignored. */

/* Reads exactly `size` bytes; a file that ends sooner is SW_DATA. Safe from several lanes. */
SW_MUST_CHECK sw_status sw_file_read_at(sw_file *file, void *to, size_t size, uint64_t offset);
/* Reads on from the last read, and fills `to` unless the file ends. A cancel stops the wait. */
SW_MUST_CHECK sw_status sw_file_read(sw_file *file, void *to, size_t size, size_t *got);
/* The same, but gives what has come so far: at least a byte, or none at the end. */
SW_MUST_CHECK sw_status sw_file_read_some(sw_file *file, void *to, size_t size, size_t *got);
/* Whether that byte can be read without waiting for the disk. */
bool sw_file_is_cached(const sw_file *file, uint64_t offset);
/* Has the system start to fetch those bytes, so that the disk works while the lane does. */
void sw_file_read_ahead(const sw_file *file, uint64_t offset, uint64_t size);
/* Fails with SW_DATA if the file's size or time is not what it was when opened. */
SW_MUST_CHECK sw_status sw_file_check_unchanged(sw_file *file);

/* Safe from several lanes. Starts the write-back at once, so that the final sync has little to do. */
SW_MUST_CHECK sw_status sw_file_write_at(sw_file *file, const void *from, size_t size, uint64_t offset);
/* Writes on from the last write, to a pipe too. A closed pipe gives SW_CANCELLED. */
SW_MUST_CHECK sw_status sw_file_write(sw_file *file, const void *from, size_t size);
SW_MUST_CHECK sw_status sw_file_sync(sw_file *file);

/* Appends a whole small file and a NUL that `size` does not count. Over `max_size` is `too_large`. */
SW_MUST_CHECK sw_status sw_file_slurp(const char *path, size_t max_size, sw_status too_large, sw_buffer *out);

/* Records "cannot VERB PATH: reason" as SW_IO. */
sw_status sw_fail_errno(sw_ctx *ctx, int error, const char *verb, const char *path);
