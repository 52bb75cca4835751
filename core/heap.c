#include "core/heap.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/ctx.h"
#include "core/pool.h"

typedef struct deferred {
    struct deferred *next;
    void (*release)(void *);
    void *arg;
} deferred;

/* Lies in a block of its own, which is linked in the parent's `children`. */
struct sw_heap {
    sw_ctx *ctx;
    sw_heap *parent;
    sw_block *blocks, *children;
    deferred *deferred;
    _Atomic size_t bytes;
    char *small_next, *small_end; /* Where sw_new cuts its pieces. */
    size_t small_chunk;
};

static sw_block *block_of(void *payload)
{
    return (sw_block *)payload - 1;
}

static void charge(sw_heap *heap, size_t added, size_t removed)
{
    for (; heap; heap = heap->parent)
        atomic_store_explicit(&heap->bytes, heap->bytes + added - removed, memory_order_relaxed);
}

/* The caller holds the lock. */
static sw_block *take_block(sw_ctx *ctx, size_t size)
{
    sw_pool *pool = ctx->pool;
    sw_block *block = NULL;
    if (size <= pool->size && !sw_intercept(ctx, (sw_seam_call){.kind = SW_CALL_ALLOC}))
        block = sw_pool_take(pool, sizeof *block + sw_round_up(size, sizeof *block));
    if (!block) {
        const size_t missing = size - SW_MIN(size, pool->size - pool->used);
        sw_fail(ctx, SW_NO_MEMORY,
                "a row, page or compression window does not fit in the memory limit of %zu MiB; it needs "
                "at least %zu MiB",
                ctx->settings.memory / SW_MIB, ctx->settings.memory / SW_MIB + missing / SW_MIB + 1);
    }
    return block;
}

static void *alloc_locked(sw_heap *heap, size_t size)
{
    sw_block *block = take_block(heap->ctx, SW_MAX(size, size + SW_SLACK));
    if (!block)
        return NULL;
    block->owner = heap;
    sw_block_link(&heap->blocks, block);
    charge(heap, block->size, 0);
    return block + 1;
}

static sw_heap *make_heap(sw_ctx *ctx, sw_heap *parent)
{
    pthread_mutex_lock(&ctx->pool->lock);
    sw_block *block = take_block(ctx, sizeof(sw_heap));
    sw_heap *heap = block ? (sw_heap *)(block + 1) : NULL;
    if (heap) {
        *heap = (sw_heap){.ctx = ctx, .parent = parent, .small_chunk = 512};
        if (parent)
            sw_block_link(&parent->children, block);
        charge(heap, block->size, 0);
    }
    pthread_mutex_unlock(&ctx->pool->lock);
    return heap;
}

sw_heap *sw_heap_new_root(sw_ctx *ctx)
{
    return make_heap(ctx, NULL);
}

sw_heap *sw_heap_new(sw_heap *parent)
{
    return parent ? make_heap(parent->ctx, parent) : NULL;
}

static void detach(sw_heap *heap)
{
    if (heap->parent)
        sw_block_unlink(&heap->parent->children, block_of(heap));
    charge(heap->parent, 0, heap->bytes);
}

void sw_heap_free(sw_heap *heap)
{
    if (!heap)
        return;
    while (heap->children || heap->deferred) {
        if (heap->children) {
            sw_heap_free((sw_heap *)(heap->children + 1));
            continue;
        }
        const deferred *first = heap->deferred;
        heap->deferred = first->next;
        first->release(first->arg);
    }
    sw_pool *pool = heap->ctx->pool;
    pthread_mutex_lock(&pool->lock);
    detach(heap);
    for (sw_block *block = heap->blocks, *next; block; block = next) {
        next = block->next;
        sw_pool_give(pool, block);
    }
    sw_pool_give(pool, block_of(heap));
    pthread_mutex_unlock(&pool->lock);
}

void sw_heap_adopt(sw_heap *parent, sw_heap *child)
{
    pthread_mutex_lock(&parent->ctx->pool->lock);
    detach(child);
    child->parent = parent;
    sw_block_link(&parent->children, block_of(child));
    charge(parent, child->bytes, 0);
    pthread_mutex_unlock(&parent->ctx->pool->lock);
}

sw_ctx *sw_heap_ctx(const sw_heap *heap)
{
    return heap->ctx;
}

size_t sw_heap_bytes(const sw_heap *heap)
{
    return atomic_load_explicit(&heap->bytes, memory_order_relaxed);
}

sw_status sw_heap_defer(sw_heap *heap, void (*release)(void *), void *arg)
{
    deferred *entry = SW_NEW(heap, deferred, 1);
    if (!entry) {
        release(arg);
        return sw_ctx_status(heap->ctx);
    }
    pthread_mutex_lock(&heap->ctx->pool->lock);
    *entry = (deferred){heap->deferred, release, arg};
    heap->deferred = entry;
    pthread_mutex_unlock(&heap->ctx->pool->lock);
    return SW_OK;
}

static char *cut_small(sw_heap *heap, size_t size)
{
    if (size > heap->small_chunk)
        return alloc_locked(heap, size);
    size = sw_round_up(size, 16);
    if (!heap->small_next || size > (size_t)(heap->small_end - heap->small_next)) {
        char *chunk = alloc_locked(heap, heap->small_chunk);
        if (!chunk)
            return NULL;
        heap->small_next = chunk;
        heap->small_end = chunk + heap->small_chunk;
        heap->small_chunk = SW_MIN(2 * heap->small_chunk, 4 * SW_KIB);
    }
    heap->small_next += size;
    return heap->small_next - size;
}

void *sw_new(sw_heap *heap, size_t size)
{
    if (!heap)
        return NULL;
    pthread_mutex_lock(&heap->ctx->pool->lock);
    char *piece = cut_small(heap, size);
    pthread_mutex_unlock(&heap->ctx->pool->lock);
    return piece ? memset(piece, 0, size) : NULL;
}

void *sw_copy(sw_heap *heap, const void *from, size_t size)
{
    return sw_copy_text(heap, from, size);
}

char *sw_copy_text(sw_heap *heap, const char *text, size_t size)
{
    char *copy = sw_new(heap, size + 1);
    if (copy && size)
        memcpy(copy, text, size);
    return copy;
}

char *sw_format(sw_heap *heap, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = sw_new(heap, size);
    if (text) {
        va_start(args, format);
        vsnprintf(text, size, format, args);
        va_end(args);
    }
    return text;
}

void *sw_alloc(sw_heap *heap, size_t size)
{
    if (!heap)
        return NULL;
    pthread_mutex_lock(&heap->ctx->pool->lock);
    void *payload = alloc_locked(heap, size);
    pthread_mutex_unlock(&heap->ctx->pool->lock);
    return payload;
}

void sw_free(void *block)
{
    if (!block)
        return;
    sw_block *header = block_of(block);
    sw_heap *heap = header->owner;
    pthread_mutex_lock(&heap->ctx->pool->lock);
    sw_block_unlink(&heap->blocks, header);
    charge(heap, 0, header->size);
    sw_pool_give(heap->ctx->pool, header);
    pthread_mutex_unlock(&heap->ctx->pool->lock);
}

void *sw_alloc_hook(void *heap, size_t size)
{
    return sw_alloc(heap, size);
}

void sw_free_hook(void *heap, void *block)
{
    (void)heap;
    sw_free(block);
}
