/* The memory of one query: a single mapping, cut into blocks. Only heaps use it, under its lock. */
#pragma once

#include <pthread.h>

#include "core/base.h"

enum { SW_POOL_BINS = 256 };

/* Stands in front of each block. */
typedef struct sw_block {
    _Alignas(64) size_t size;     /* With this header. */
    size_t size_before;           /* Of the neighbour below; 0 for the first. */
    struct sw_block *prev, *next; /* In its owner's list, or in a bin while it is free. */
    struct sw_heap *owner;
    bool is_free, is_last;
    bool starts_annex; /* It is the first of a mapping outside the pool's own. */
} sw_block;

typedef struct sw_pool {
    pthread_mutex_t lock;
    char *mapping, *start;
    size_t size, used, peak;
    size_t reached; /* Huge pages below this offset are no longer timed. */
    int page_advice;
    sw_block *bins[SW_POOL_BINS];
    uint64_t filled_bins[SW_POOL_BINS / 64];
    sw_block *retired;
    size_t retired_bytes, annex_bytes;
} sw_pool;

bool sw_pool_open(sw_pool *pool, size_t size);
void sw_pool_close(sw_pool *pool);

/* `size` counts the header and is a multiple of 64. NULL if the pool has less than that free. */
sw_block *sw_pool_take(sw_pool *pool, size_t size);
void sw_pool_give(sw_pool *pool, sw_block *block);

void sw_block_link(sw_block **list, sw_block *block);
void sw_block_unlink(sw_block **list, sw_block *block);

/* The heap from which all others of a context descend. */
struct sw_ctx;
struct sw_heap *sw_heap_new_root(struct sw_ctx *ctx);
