/* Free blocks merge with their neighbours and wait in bins by size. The mapping is no larger than the
 * limit, so resident memory cannot pass it.
 *
 * Whether a request succeeds must depend on the bytes in use, not on how lanes happened to interleave.
 * So when enough is free but scattered, an annex is mapped, and as many free pages are retired (handed
 * back to the system) for as long as it stands. */
#include "core/pool.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/ctx.h"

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

static void close_region(sw_pool *pool)
{
    (void)pool;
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

static const size_t HUGE_PAGE = 2 * SW_MIB;
/* A small query gains less from huge pages than one slow one would cost it. */
static const size_t SMALL_PAGED_BYTES = 12 * SW_MIB;
/* Ten times what it takes to clear one. */
static const double SLOW_HUGE_PAGE_SECONDS = 1e-3;

/* Four bins for each power of two. */
static int bin_of(size_t size)
{
    const int shift = sw_bit_width(size / 8);
    return shift * 4 + (int)(size >> shift & 3);
}

static sw_block *block_after(sw_block *block)
{
    return block->is_last ? NULL : (sw_block *)((char *)block + block->size);
}

static void enter_bin(sw_pool *pool, sw_block *block)
{
    const int bin = bin_of(block->size);
    sw_block *after = block_after(block);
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
    pool->mapping = mmap(NULL, pool->size + HUGE_PAGE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pool->mapping == MAP_FAILED)
        return false;
    const uintptr_t address = (uintptr_t)pool->mapping;
    pool->start = pool->mapping + (sw_round_up(address, HUGE_PAGE) - address);
    /* Where huge pages are always on, one must not reach past the end. */
    madvise(pool->mapping, pool->size + HUGE_PAGE, MADV_NOHUGEPAGE);
    pool->reached = SW_MIN(SMALL_PAGED_BYTES, pool->size);
    pool->page_advice = MADV_HUGEPAGE;
    madvise(pool->start + pool->reached, pool->size - pool->reached, MADV_HUGEPAGE);
    *(sw_block *)pool->start = (sw_block){.size = pool->size, .is_last = true};
    enter_bin(pool, (sw_block *)pool->start);
    return true;
}

/* Huge pages are dear where the system must compact memory for each, or fetch it back from a hypervisor.
 * The first touch of each new one tells, and then small pages are used instead. */
static void touch_header(sw_pool *pool, sw_block *block)
{
    const size_t offset = (uintptr_t)block - (uintptr_t)pool->start;
    if (offset < pool->reached || offset >= pool->size || pool->page_advice != MADV_HUGEPAGE)
        return;
    pool->reached = sw_round_up(offset + 1, HUGE_PAGE);
    const double start = sw_seconds();
    *(volatile size_t *)&block->size = 0;
    if (sw_seconds() - start < SLOW_HUGE_PAGE_SECONDS)
        return;
    pool->page_advice = MADV_NOHUGEPAGE;
    madvise(pool->start, pool->size, MADV_NOHUGEPAGE);
}

static sw_block *cut(sw_pool *pool, sw_block *block, size_t size)
{
    leave_bin(pool, block);
    if (block->size > size) {
        sw_block *rest = (sw_block *)((char *)block + size);
        touch_header(pool, rest);
        *rest = (sw_block){.size = block->size - size, .size_before = size, .is_last = block->is_last};
        block->is_last = false;
        block->size = size;
        enter_bin(pool, rest);
    }
    return block;
}

static void merge_free(sw_pool *pool, sw_block *block)
{
    sw_block *after = block_after(block);
    if (after && after->is_free) {
        leave_bin(pool, after);
        block->size += after->size;
        block->is_last = after->is_last;
    }
    sw_block *before = (sw_block *)((char *)block - block->size_before);
    if (block->size_before && before->is_free) {
        leave_bin(pool, before);
        before->size += block->size;
        before->is_last = block->is_last;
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
        if (pool->retired_bytes - bytes < pool->annex_bytes)
            continue;
        madvise(first, bytes, pool->page_advice);
        pool->retired_bytes -= bytes;
        sw_block_unlink(&pool->retired, block);
        merge_free(pool, block);
    }
}

static bool retire_enough(sw_pool *pool)
{
    const size_t page = (size_t)getpagesize();
    /* The smallest first, since they are the least use. */
    for (int bin = bin_of(2 * page); bin < SW_POOL_BINS; bin++) {
        while (pool->bins[bin] && pool->retired_bytes < pool->annex_bytes) {
            const size_t wanted = pool->annex_bytes - pool->retired_bytes + 2 * page;
            sw_block *block = cut(pool, pool->bins[bin], SW_MIN(wanted, pool->bins[bin]->size));
            char *first;
            const size_t bytes = inner_pages(block, &first);
            madvise(first, bytes, MADV_NOHUGEPAGE);
            madvise(first, bytes, MADV_DONTNEED);
            pool->retired_bytes += bytes;
            sw_block_link(&pool->retired, block);
        }
    }
    return pool->retired_bytes >= pool->annex_bytes;
}

static bool add_annex(sw_pool *pool, size_t size)
{
    size = sw_round_up(size, (size_t)getpagesize());
    pool->annex_bytes += size;
    sw_block *block = MAP_FAILED;
    if (retire_enough(pool))
        block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) {
        pool->annex_bytes -= size;
        return false;
    }
    madvise(block, size, pool->page_advice);
    *block = (sw_block){.size = size, .is_last = true, .starts_annex = true};
    enter_bin(pool, block);
    return true;
}

static void drop_empty_annexes(sw_pool *pool)
{
    for (int bin = 0; pool->annex_bytes && bin < SW_POOL_BINS; bin++) {
        for (sw_block *block = pool->bins[bin], *next; block; block = next) {
            next = block->next;
            if (!block->starts_annex || !block->is_last)
                continue;
            leave_bin(pool, block);
            pool->annex_bytes -= block->size;
            munmap(block, block->size);
        }
    }
}

static sw_block *find_free(sw_pool *pool, size_t size)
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
    sw_block *block = find_free(pool, size);
    if (block)
        return block;
    drop_empty_annexes(pool);
    restore_retired(pool);
    block = find_free(pool, size);
    /* More requests like this one will follow, so the annex is larger where there are pages to spare. */
    const size_t roomy = SW_MIN((pool->size - pool->used) / 4, 16 * SW_MIB);
    if (!block && (add_annex(pool, SW_MAX(size, roomy)) || add_annex(pool, size)))
        block = find_free(pool, size);
    return block;
}

static void return_block(sw_pool *pool, sw_block *block)
{
    merge_free(pool, block);
}

/* Every block has been given back. */
static void close_region(sw_pool *pool)
{
    while (pool->retired) {
        sw_block *block = pool->retired;
        sw_block_unlink(&pool->retired, block);
        merge_free(pool, block);
    }
    drop_empty_annexes(pool);
    munmap(pool->mapping, pool->size + HUGE_PAGE);
}

#endif

bool sw_pool_open(sw_pool *pool, size_t size)
{
    *pool = (sw_pool){.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
                      .size = size / (64 * SW_KIB) * (64 * SW_KIB)};
    return open_region(pool);
}

void sw_pool_close(sw_pool *pool)
{
    close_region(pool);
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
