/* Heaps own memory and resources. They form a tree, and freeing one frees all below it, so error
 * paths need no clean-up. All memory comes from the query's pool; malloc is not used.
 *
 * A call that returns NULL has recorded the error. Every call is thread-safe, and takes one lock, so
 * keep them out of row loops. SW_SLACK bytes after a block from sw_alloc may be read and overwritten;
 * after one from sw_new or sw_copy_text they may only be read. */
#pragma once

#include "core/base.h"

typedef struct sw_ctx sw_ctx;
typedef struct sw_heap sw_heap;

sw_heap *sw_heap_new(sw_heap *parent);
void sw_heap_free(sw_heap *heap); /* NULL is ignored. */
void sw_heap_adopt(sw_heap *parent, sw_heap *child);
sw_ctx *sw_heap_ctx(const sw_heap *heap);
size_t sw_heap_bytes(const sw_heap *heap); /* With all heaps below it. */

/* Runs `release` when the heap is freed: after its child heaps go, before its own memory does, last
 * registered first. If it cannot be registered, it runs at once. */
SW_MUST_CHECK sw_status sw_heap_defer(sw_heap *heap, void (*release)(void *), void *arg);

/* Zeroed and aligned to 16. It cannot be freed alone: for structs, names and small arrays. */
void *sw_new(sw_heap *heap, size_t size);
#define SW_NEW(heap, type, count) ((type *)sw_new(heap, sizeof(type) * (size_t)(count)))
void *sw_copy(sw_heap *heap, const void *from, size_t size);
char *sw_copy_text(sw_heap *heap, const char *text, size_t size); /* Adds a NUL. */
char *sw_format(sw_heap *heap, const char *format, ...) SW_PRINTF(2, 3);

/* Not zeroed, aligned to 64, and may be freed early: for buffers. */
void *sw_alloc(sw_heap *heap, size_t size);
void sw_free(void *block); /* NULL is ignored. */

/* The allocator of a library: pass the heap as its opaque pointer, as in ZSTD_customMem. */
void *sw_alloc_hook(void *heap, size_t size);
void sw_free_hook(void *heap, void *block);
