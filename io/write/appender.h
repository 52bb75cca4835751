/* Appends bytes to an output. Its start goes through the page cache, where the next job will find it. The
 * rest goes straight to the disk, which costs far less CPU and crowds nothing out. */
#pragma once

#include "io/file.h"

typedef struct {
    sw_heap *heap;
    sw_file *file;
    size_t memory;         /* For writes under way. */
    uint64_t bytes_before; /* In the earlier files of the same output. */
    uint64_t likely_size;  /* 0 if there is no guess. */
    bool is_temporary;
    uint64_t size;
    bool tried_direct;
    struct sw_direct_writes *direct;
} sw_appender;

SW_MUST_CHECK sw_status sw_append(sw_appender *appender, const char *bytes, size_t size);

/* Afterwards the file has all bytes, and is as it was opened. */
SW_MUST_CHECK sw_status sw_appender_finish(sw_appender *appender);
