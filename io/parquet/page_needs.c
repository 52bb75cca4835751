#include "io/parquet/page_needs.h"

#include "io/parquet/page_stream.h"

pq_page_needs sw_pq_guess_needs(const pq_chunk *chunk)
{
    const size_t entries = chunk->has_dictionary ? SW_MIN((size_t)chunk->entries, chunk->plain_size / 4) : 0;
    const size_t entry_size = chunk->physical >= PQ_BYTE_ARRAY ? sizeof(sw_str) : sizeof(int64_t);
    return (pq_page_needs){.held = chunk->plain_size + SW_MIN(entries * entry_size, 2 * chunk->plain_size),
                           .stored = chunk->codec == PQ_UNCOMPRESSED ? 0 : chunk->pages.size,
                           .page_entries = (size_t)chunk->entries};
}

sw_status sw_pq_measure_needs(pq_window *window, uint64_t pages_end, const pq_chunk *chunk, size_t pages,
                              pq_page_needs *needs)
{
    *needs = (pq_page_needs){0};
    size_t dictionary = 0, stream = 0;
    uint64_t offset = chunk->pages.offset;
    for (int64_t left = chunk->is_foreign ? 0 : chunk->entries; left > 0 && pages; pages--) {
        pq_page page;
        SW_TRY(sw_check(window->file->ctx));
        SW_TRY(sw_pq_read_page_header(window, NULL, offset, pages_end, 256, &page));
        offset = page.body.offset + page.body.size;
        size_t stream_bytes;
        SW_TRY(sw_pq_page_stream_bytes(window, chunk->codec, chunk->physical, &page, &stream_bytes));
        stream = SW_MAX(stream, stream_bytes);
        if (chunk->codec != PQ_UNCOMPRESSED && !stream_bytes)
            needs->stored = SW_MAX(needs->stored, page.body.size);
        if (sw_pq_is_data(&page)) {
            left -= (int64_t)page.entries;
            needs->held = SW_MAX(needs->held, stream_bytes ? 0 : page.plain_size);
            needs->page_entries = SW_MAX(needs->page_entries, page.entries);
        } else if (page.kind == PQ_DICTIONARY_PAGE) {
            const bool has_text = chunk->physical >= PQ_BYTE_ARRAY;
            dictionary = has_text ? page.plain_size + page.entries * sizeof(sw_str) : page.entries * 8;
        }
    }
    needs->held += dictionary + stream;
    return SW_OK;
}
