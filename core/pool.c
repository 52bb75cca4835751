/* Free blocks merge with their neighbours and wait in bins by size. The mapping is no larger than the
 * limit, so resident memory cannot pass it.
 *
 * Whether a request succeeds must depend on the bytes in use, not on how lanes happened to interleave.
 * So when enough is free but scattered, the block is mapped outside, and as many free pages inside are
 * retired (handed back to the system). */
#include "core/pool.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

void sw_block_link(sw_block **list, sw_block *block)
{
    block->prev = NULL;
    block->next = *list;
    if (*list)
        (*list)->prev = block;
    *list = block;
}

void sw_block_unlink(sw_block **list, sw_block *block)
{
    *(block->prev ? &block->prev->next : list) = block->next;
    if (block->next)
        block->next->prev = block->prev;
}

#ifdef SW_SANITIZED

/* The sanitizers must see each block on its own. */

static bool open_region(sw_pool *pool)
{
    (void)pool;
    return true;
}

static sw_block *find_block(sw_pool *pool, size_t size)
{
    (void)pool;
    sw_block *block = aligned_alloc(sizeof(sw_block), size);
    if (block)
        *block = (sw_block){.size = size};
    return block;
}

static void return_block(sw_pool *pool, sw_block *block)
{
    (void)pool;
    free(block);
}

#else

/* Four bins for each power of two. */
static int bin_of(size_t size)
{
    const int width = sw_bit_width(size);
    return (width - 1) * 4 + (int)(size >> (width - 3) & 3);
}

static sw_block *block_after(const sw_pool *pool, sw_block *block)
{
    char *end = (char *)block + block->size;
    return end < pool->start + pool->size ? (sw_block *)end : NULL;
}

static void enter_bin(sw_pool *pool, sw_block *block)
{
    const int bin = bin_of(block->size);
    sw_block *after = block_after(pool, block);
    if (after)
        after->size_before = block->size;
    block->is_free = true;
    sw_block_link(&pool->bins[bin], block);
    pool->filled_bins[bin / 64] |= (uint64_t)1 << bin % 64;
}

static void leave_bin(sw_pool *pool, sw_block *block)
{
    const int bin = bin_of(block->size);
    block->is_free = false;
    sw_block_unlink(&pool->bins[bin], block);
    if (!pool->bins[bin])
        pool->filled_bins[bin / 64] &= ~((uint64_t)1 << bin % 64);
}

static bool open_region(sw_pool *pool)
{
    const size_t huge_page = 2 * SW_MIB;
    pool->mapping = mmap(NULL, pool->size + huge_page, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pool->mapping == MAP_FAILED)
        return false;
    const uintptr_t address = (uintptr_t)pool->mapping;
    pool->start = pool->mapping + (sw_round_up(address, huge_page) - address);
    /* Where huge pages are always on, one must not reach past the end. */
    madvise(pool->mapping, pool->size + huge_page, MADV_NOHUGEPAGE);
    /* A small query then touches little. */
    madvise(pool->start + huge_page, pool->size - huge_page, MADV_HUGEPAGE);
    *(sw_block *)pool->start = (sw_block){.size = pool->size};
    enter_bin(pool, (sw_block *)pool->start);
    return true;
}

static sw_block *cut(sw_pool *pool, sw_block *block, size_t size)
{
    leave_bin(pool, block);
    if (block->size > size) {
        sw_block *rest = (sw_block *)((char *)block + size);
        *rest = (sw_block){.size = block->size - size, .size_before = size};
        block->size = size;
        enter_bin(pool, rest);
    }
    return block;
}

static void merge_free(sw_pool *pool, sw_block *block)
{
    sw_block *after = block_after(pool, block);
    if (after && after->is_free) {
        leave_bin(pool, after);
        block->size += after->size;
    }
    sw_block *before = (sw_block *)((char *)block - block->size_before);
    if (block->size_before && before->is_free) {
        leave_bin(pool, before);
        before->size += block->size;
        block = before;
    }
    enter_bin(pool, block);
}

/* The whole pages after a block's header. */
static size_t inner_pages(sw_block *block, char **first)
{
    const size_t page = (size_t)getpagesize();
    const uintptr_t address = (uintptr_t)block;
    const uintptr_t from = sw_round_up(address + sizeof *block, page);
    const uintptr_t to = (address + block->size) / page * page;
    *first = (char *)block + (from - address);
    return to > from ? to - from : 0;
}

static void restore_retired(sw_pool *pool)
{
    for (sw_block *block = pool->retired, *next; block; block = next) {
        next = block->next;
        char *first;
        const size_t bytes = inner_pages(block, &first);
        if (pool->retired_bytes - bytes < pool->outside_bytes)
            continue;
        madvise(first, bytes, MADV_HUGEPAGE);
        pool->retired_bytes -= bytes;
        sw_block_unlink(&pool->retired, block);
        merge_free(pool, block);
    }
}

static bool retire_enough(sw_pool *pool)
{
    const size_t page = (size_t)getpagesize();
    /* The smallest first, since they are the least use. */
    for (int bin = bin_of(4 * page); bin < SW_POOL_BINS; bin++) {
        while (pool->bins[bin] && pool->retired_bytes < pool->outside_bytes) {
            const size_t wanted = pool->outside_bytes - pool->retired_bytes + 2 * page;
            sw_block *block = cut(pool, pool->bins[bin], SW_MIN(wanted, pool->bins[bin]->size));
            char *first;
            const size_t bytes = inner_pages(block, &first);
            madvise(first, bytes, MADV_NOHUGEPAGE);
            madvise(first, bytes, MADV_DONTNEED);
            pool->retired_bytes += bytes;
            sw_block_link(&pool->retired, block);
        }
    }
    return pool->retired_bytes >= pool->outside_bytes;
}

static sw_block *map_outside(sw_pool *pool, size_t size)
{
    const size_t bytes = sw_round_up(size, (size_t)getpagesize());
    pool->outside_bytes += bytes;
    sw_block *block = MAP_FAILED;
    if (retire_enough(pool))
        block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) {
        pool->outside_bytes -= bytes;
        return NULL;
    }
    madvise(block, bytes, MADV_HUGEPAGE);
    *block = (sw_block){.size = size, .is_outside = true};
    return block;
}

static sw_block *find_inside(sw_pool *pool, size_t size)
{
    const int own_bin = bin_of(size);
    int tries = 16; /* Blocks in its own bin may be too small, and the search must stay short. */
    for (sw_block *block = pool->bins[own_bin]; block && tries--; block = block->next)
        if (block->size >= size)
            return cut(pool, block, size);
    for (int bin = own_bin + 1; bin < SW_POOL_BINS; bin = (bin / 64 + 1) * 64) {
        const uint64_t larger = pool->filled_bins[bin / 64] >> bin % 64;
        if (larger)
            return cut(pool, pool->bins[bin + __builtin_ctzll(larger)], size);
    }
    return NULL;
}

static sw_block *find_block(sw_pool *pool, size_t size)
{
    sw_block *block = find_inside(pool, size);
    /* Pages stay retired for a while, as an outside block is often followed by another. */
    if (!block && pool->retired_bytes > pool->outside_bytes + 2 * size + pool->size / 64) {
        restore_retired(pool);
        block = find_inside(pool, size);
    }
    return block ? block : map_outside(pool, size);
}

static void return_block(sw_pool *pool, sw_block *block)
{
    if (!block->is_outside) {
        merge_free(pool, block);
        return;
    }
    const size_t bytes = sw_round_up(block->size, (size_t)getpagesize());
    munmap(block, bytes);
    pool->outside_bytes -= bytes;
}

#endif

bool sw_pool_open(sw_pool *pool, size_t size)
{
    *pool = (sw_pool){.lock = PTHREAD_MUTEX_INITIALIZER, .size = size / (64 * SW_KIB) * (64 * SW_KIB)};
    return open_region(pool);
}

void sw_pool_close(sw_pool *pool)
{
    if (pool->mapping)
        munmap(pool->mapping, pool->size + 2 * SW_MIB);
}

sw_block *sw_pool_take(sw_pool *pool, size_t size)
{
    sw_block *block = size <= pool->size - pool->used ? find_block(pool, size) : NULL;
    if (block) {
        pool->used += size;
        pool->peak = SW_MAX(pool->peak, pool->used);
    }
    return block;
}

void sw_pool_give(sw_pool *pool, sw_block *block)
{
    pool->used -= block->size;
    return_block(pool, block);
}
