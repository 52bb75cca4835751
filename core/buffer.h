/* Growable bytes, and an arena for strings that must not move. Neither is thread-safe. */
#pragma once

#include "core/ctx.h"
#include "core/str.h"

/* Starts as {.heap = heap}. Growing moves `data`. */
typedef struct {
    sw_heap *heap;
    char *data;
    size_t size, capacity;
} sw_buffer;

SW_MUST_CHECK sw_status sw_buffer_grow(sw_buffer *buffer, size_t extra);

/* Makes room for `extra` bytes after `size`. */
SW_MUST_CHECK static inline sw_status sw_buffer_reserve(sw_buffer *buffer, size_t extra)
{
    return buffer->data && extra <= buffer->capacity - buffer->size ? SW_OK : sw_buffer_grow(buffer, extra);
}

/* For scratch space: `size` bytes of undefined content, or NULL. Sets the buffer's size to 0. */
void *sw_buffer_scratch(sw_buffer *buffer, size_t size);

SW_MUST_CHECK sw_status sw_buffer_append(sw_buffer *buffer, const void *bytes, size_t size);
SW_MUST_CHECK sw_status sw_buffer_printf(sw_buffer *buffer, const char *format, ...) SW_PRINTF(2, 3);
void sw_buffer_release(sw_buffer *buffer); /* It stays usable. */

/* Starts as {.heap = heap}. */
typedef struct {
    sw_heap *heap;
    char *next, *end;
    struct sw_arena_chunk *first, *current;
    size_t bytes; /* Of all chunks. */
} sw_arena;

char *sw_arena_refill(sw_arena *arena, size_t size);

/* `size` unaligned bytes, or NULL. SW_SLACK bytes after the newest piece may be overwritten. */
static inline char *sw_arena_take(sw_arena *arena, size_t size)
{
    if (SW_UNLIKELY(size >= (size_t)(arena->end - arena->next)))
        return sw_arena_refill(arena, size);
    arena->next += size;
    return arena->next - size;
}

void sw_arena_clear(sw_arena *arena); /* Keeps its ordinary chunks for reuse. */
void sw_arena_release(sw_arena *arena);
