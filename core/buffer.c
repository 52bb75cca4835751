#include "core/buffer.h"

#include <stdarg.h>
#include <stdio.h>

sw_status sw_buffer_grow(sw_buffer *buffer, size_t extra)
{
    const size_t needed = extra > SIZE_MAX - buffer->size ? SIZE_MAX : buffer->size + extra;
    if (buffer->data && needed <= buffer->capacity)
        return SW_OK;
    /* Scratch space is never copied, so it has less to gain from a margin. */
    const size_t margin = buffer->capacity / (buffer->size ? 2 : 8);
    const size_t capacity = SW_MAX(SW_MAX(needed, buffer->capacity + margin), 64);
    if (!buffer->size)
        sw_buffer_release(buffer);
    char *data = sw_alloc(buffer->heap, capacity);
    SW_NEED(sw_heap_ctx(buffer->heap), data);
    if (buffer->data)
        memcpy(data, buffer->data, buffer->size);
    sw_free(buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
    return SW_OK;
}

void *sw_buffer_scratch(sw_buffer *buffer, size_t size)
{
    buffer->size = 0;
    return sw_buffer_reserve(buffer, size) == SW_OK ? buffer->data : NULL;
}

sw_status sw_buffer_append(sw_buffer *buffer, const void *bytes, size_t size)
{
    SW_TRY(sw_buffer_reserve(buffer, size));
    if (size)
        memcpy(buffer->data + buffer->size, bytes, size);
    buffer->size += size;
    return SW_OK;
}

sw_status sw_buffer_printf(sw_buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    SW_TRY(sw_buffer_reserve(buffer, size + 1));
    va_start(args, format);
    vsnprintf(buffer->data + buffer->size, size + 1, format, args);
    va_end(args);
    buffer->size += size;
    return SW_OK;
}

void sw_buffer_release(sw_buffer *buffer)
{
    sw_free(buffer->data);
    *buffer = (sw_buffer){.heap = buffer->heap};
}

/* Ordinary chunks grow with the arena. A long piece gets a chunk to itself, at the list's front. */
typedef struct sw_arena_chunk {
    struct sw_arena_chunk *next;
    size_t size;
    bool single;
    _Alignas(16) char bytes[];
} chunk;

static chunk *new_chunk(sw_arena *arena, size_t size, bool single, chunk **link)
{
    chunk *made = sw_alloc(arena->heap, SW_MAX(size, sizeof *made + size));
    if (!made)
        return NULL;
    *made = (chunk){.next = *link, .size = size, .single = single};
    *link = made;
    arena->bytes += size;
    return made;
}

static void use_chunk(sw_arena *arena, chunk *next)
{
    arena->current = next;
    arena->next = next ? next->bytes : NULL;
    arena->end = next ? next->bytes + next->size : NULL;
}

char *sw_arena_refill(sw_arena *arena, size_t size)
{
    const size_t chunk_size = SW_CLAMP(arena->bytes / 2, 256, 256 * SW_KIB);
    chunk **link = arena->current ? &arena->current->next : &arena->first;
    while (*link && (*link)->single)
        link = &(*link)->next;
    if (!*link || (*link)->size <= size) {
        if (size > 16 * SW_KIB) {
            chunk *own = new_chunk(arena, size, true, &arena->first);
            return own ? own->bytes : NULL;
        }
        if (!new_chunk(arena, SW_MAX(chunk_size, 2 * size), false, link))
            return NULL;
    }
    use_chunk(arena, *link);
    arena->next += size;
    return arena->next - size;
}

void sw_arena_clear(sw_arena *arena)
{
    while (arena->first && arena->first->single) {
        chunk *gone = arena->first;
        arena->first = gone->next;
        arena->bytes -= gone->size;
        sw_free(gone);
    }
    use_chunk(arena, arena->first);
}

void sw_arena_release(sw_arena *arena)
{
    for (chunk *gone = arena->first, *next; gone; gone = next) {
        next = gone->next;
        sw_free(gone);
    }
    *arena = (sw_arena){.heap = arena->heap};
}
