#include "spill/strand.h"

enum { EXTENT_PAGES_MAX = 256 }; /* Finding a page adds up the sizes of those before it in its extent. */

typedef struct {
    sw_extent room;
    uint32_t first_page;
} filled_extent;

void sw_strand_init(sw_strand *strand, sw_heap *heap)
{
    const sw_buffer empty = {.heap = heap};
    *strand = (sw_strand){.kept = empty, .extents = empty, .page_blocks = empty, .marks = empty};
}

void sw_strand_release(sw_strand *strand, sw_spill_space *space)
{
    for (uint32_t page = strand->spilled_count; page < strand->page_count; page++)
        sw_free(sw_strand_kept_page(strand, page));
    const filled_extent *extents = (const filled_extent *)strand->extents.data;
    for (size_t i = 0; i < strand->extents.size / sizeof *extents; i++)
        sw_extent_give(space, extents[i].room);
    sw_buffer_release(&strand->kept);
    sw_buffer_release(&strand->extents);
    sw_buffer_release(&strand->page_blocks);
    sw_buffer_release(&strand->marks);
    sw_strand_init(strand, strand->kept.heap);
}

static size_t mark_count(const sw_strand *strand)
{
    return strand->marks.size / sizeof(sw_strand_mark);
}

static void merge_groups(sw_strand *strand)
{
    sw_strand_mark *marks = (sw_strand_mark *)strand->marks.data;
    const int shift = ++strand->mark_shift;
    size_t left = 1;
    for (size_t i = 1; i < mark_count(strand); i++)
        if (marks[i].morsel >> shift != marks[left - 1].morsel >> shift)
            marks[left++] = marks[i];
    strand->marks.size = left * sizeof *marks;
}

sw_status sw_strand_mark_chunk(sw_strand *strand, int64_t morsel, size_t offset)
{
    const sw_strand_mark *marks = (const sw_strand_mark *)strand->marks.data;
    const size_t count = mark_count(strand);
    if (count && marks[count - 1].morsel >> strand->mark_shift == morsel >> strand->mark_shift)
        return SW_OK;
    const sw_strand_mark mark = {morsel, strand->rows, {strand->page_count, (uint32_t)offset}};
    SW_TRY(sw_buffer_append(&strand->marks, &mark, sizeof mark));
    /* Marks need only be close enough to cut morsels of a good size. */
    while (mark_count(strand) > 4 + SW_MIN(strand->bytes / (512 * SW_KIB) + strand->rows / 16384, 4096))
        merge_groups(strand);
    return SW_OK;
}

sw_strand_mark sw_strand_seek(const sw_strand *strand, int64_t morsel)
{
    const sw_strand_mark *marks = (const sw_strand_mark *)strand->marks.data;
    size_t low = 0;
    for (size_t high = mark_count(strand); low < high;) {
        const size_t middle = (low + high) / 2;
        if (marks[middle].morsel < morsel)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < mark_count(strand))
        return marks[low];
    return (sw_strand_mark){INT64_MAX, strand->rows, {strand->page_count, SW_PAGE_HEADER}};
}

sw_status sw_strand_add(sw_strand *strand, sw_page *page)
{
    SW_TRY(sw_buffer_append(&strand->kept, &page, sizeof page));
    strand->page_count++;
    strand->bytes += page->size;
    return SW_OK;
}

sw_page *sw_strand_kept_page(const sw_strand *strand, uint32_t page)
{
    return ((sw_page **)strand->kept.data)[strand->kept_gone + page - strand->spilled_count];
}

static sw_status place_page(sw_strand *strand, sw_spill_space *space, uint32_t blocks, sw_extent *place)
{
    SW_TRY(sw_buffer_reserve(&strand->page_blocks, sizeof(uint16_t)));
    if (blocks > strand->free_blocks) {
        /* An extent is a small part of what came before, so little is wasted at the end. */
        const uint32_t pages = SW_CLAMP(strand->spilled_blocks / 8 / blocks, 1, EXTENT_PAGES_MAX);
        filled_extent extent = {.first_page = strand->spilled_count};
        SW_TRY(sw_buffer_reserve(&strand->extents, sizeof extent));
        SW_TRY(sw_extent_take(space, pages * blocks, &extent.room));
        SW_TRY(sw_buffer_append(&strand->extents, &extent, sizeof extent));
        strand->free_blocks = extent.room.blocks;
    }
    *place = ((const filled_extent *)(strand->extents.data + strand->extents.size))[-1].room;
    place->offset += (uint64_t)(place->blocks - strand->free_blocks) * SW_DISK_BLOCK;
    place->blocks = blocks;
    strand->free_blocks -= blocks;
    strand->spilled_blocks = SW_MIN(strand->spilled_blocks + blocks, UINT32_MAX / 2);
    return sw_buffer_append(&strand->page_blocks, &(uint16_t){(uint16_t)blocks}, sizeof(uint16_t));
}

sw_status sw_strand_spill(sw_strand *strand, sw_spill_space *space, sw_page_writer *writer, size_t *freed)
{
    sw_page *page = sw_strand_kept_page(strand, strand->spilled_count);
    sw_extent place;
    *freed = sw_page_footprint(page->capacity);
    SW_TRY(place_page(strand, space, sw_page_pack(writer, page), &place));
    strand->kept_gone++;
    if (++strand->spilled_count == strand->page_count)
        strand->kept.size = strand->kept_gone = 0;
    return sw_page_write(writer, page, place);
}

sw_extent sw_strand_spilled_page(const sw_strand *strand, uint32_t page)
{
    const filled_extent *extents = (const filled_extent *)strand->extents.data;
    const uint16_t *blocks = (const uint16_t *)strand->page_blocks.data;
    size_t low = 0;
    for (size_t high = strand->extents.size / sizeof *extents; low + 1 < high;) {
        const size_t middle = (low + high) / 2;
        if (extents[middle].first_page <= page)
            low = middle;
        else
            high = middle;
    }
    sw_extent place = extents[low].room;
    for (uint32_t before = extents[low].first_page; before < page; before++)
        place.offset += (uint64_t)blocks[before] * SW_DISK_BLOCK;
    place.blocks = blocks[page];
    return place;
}
