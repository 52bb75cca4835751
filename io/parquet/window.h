/* A buffer that holds one stretch of a file, so that small neighbouring reads share a system call. */
#pragma once

#include "io/file.h"

/* Starts as {.bytes = {.heap = heap}}. */
typedef struct {
    sw_file *file;
    sw_buffer bytes;
    uint64_t start;
} pq_window;

static inline void sw_pq_window_aim(pq_window *window, sw_file *file)
{
    window->file = file;
    window->bytes.size = 0;
}

static inline bool sw_pq_window_holds(const pq_window *window, uint64_t offset, size_t size)
{
    const size_t held = window->bytes.size;
    return held && offset >= window->start && size <= held && offset - window->start <= held - size;
}

/* Those bytes, valid until the next fetch, or NULL. If it must read, it takes up to `ahead` more. */
const char *sw_pq_fetch(pq_window *window, uint64_t offset, size_t size, size_t ahead);

/* Records that the file is damaged at `offset`. `column` may be NULL. */
sw_status sw_pq_damaged(const sw_file *file, const char *column, uint64_t offset, const char *fault);

/* Refuses `size` bytes of `what` if they could never fit in the pool. */
SW_MUST_CHECK sw_status sw_pq_check_fits(const sw_file *file, uint64_t offset, const char *what, size_t size);
