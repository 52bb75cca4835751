#include "io/parquet/chunk_writer.h"

#include <isa-l/crc.h>

#include "core/codec/dictionary.h"
#include "core/list.h"
#include "io/parquet/thrift.h"
#include "io/stats.h"

enum { PAGE_ENTRIES = 16 * 1024, BOUND_BYTES_MAX = 64 };
/* The definition levels of a list's entries. */
enum { NULL_LIST, EMPTY_LIST, NULL_ITEM, LIST_ITEM };
static const size_t DICTIONARY_TEXT_MAX = 4 * SW_MIB;

typedef struct finished_page {
    struct finished_page *next;
    size_t size;
    char bytes[];
} finished_page;

struct pq_chunk_writer {
    sw_ctx *ctx;
    sw_heap *heap;
    pq_page_writer *page;
    const pq_output_column *column;
    pq_plan plan;
    size_t page_bytes;
    pq_chunk_summary summary;
    finished_page *pages, **last_link;

    /* The page to come. */
    size_t entries, value_count, value_bytes;
    sw_buffer definitions; /* Of a flat column, a byte for each entry once one is null. */
    sw_buffer repetitions;
    sw_buffer codes;
    pq_texts texts;   /* Of a BYTE_ARRAY column. */
    sw_column values; /* Of any other. */
    sw_column items;  /* Of lists, on their way to the page. */

    sw_dictionary_builder *dictionary; /* NULL once values go outside it. */
    bool has_coded;

    sw_stats stats;
    sw_buffer min_text, max_text;
};

pq_chunk_writer *sw_pq_chunk_writer_new(sw_heap *heap, pq_page_writer *page, const pq_output_column *column,
                                        pq_plan plan, size_t page_bytes)
{
    pq_chunk_writer *chunk = SW_NEW(heap, pq_chunk_writer, 1);
    if (!chunk)
        return NULL;
    const sw_storage storage = sw_storage_of(column->of.type);
    const bool compresses = plan.dictionary_limit || plan.effort != PQ_STORE;
    *chunk = (pq_chunk_writer){
        .ctx = sw_heap_ctx(heap),
        .heap = heap,
        .page = page,
        .column = column,
        .plan = plan,
        .page_bytes = page_bytes,
        .summary = {.codec = compresses ? PQ_ZSTD : PQ_UNCOMPRESSED, .encodings = 1U << PQ_RLE},
        .last_link = &chunk->pages,
        .texts = sw_pq_texts(heap, plan.encoding),
        .stats = SW_STATS_OF_NOTHING};
    chunk->definitions.heap = chunk->repetitions.heap = chunk->codes.heap = heap;
    chunk->min_text.heap = chunk->max_text.heap = heap;
    sw_column_init(&chunk->values, heap, storage);
    sw_column_init(&chunk->items, heap, storage);
    if (!plan.dictionary_limit)
        return chunk;
    chunk->dictionary = sw_dictionary_builder_new(heap, storage);
    return chunk->dictionary ? chunk : NULL;
}

/* ---- Statistics ---- */

/* One byte more than is written is kept, which shows that a bound was cut. */
static sw_status keep_text(sw_buffer *space, sw_str *text)
{
    if (text->data == space->data)
        return SW_OK;
    space->size = 0;
    SW_TRY(sw_buffer_append(space, text->data, SW_MIN(text->size, BOUND_BYTES_MAX + 1)));
    *text = (sw_str){space->data, space->size};
    return SW_OK;
}

static sw_status note_values(pq_chunk_writer *chunk, const sw_vector *values, size_t count)
{
    if (!count)
        return SW_OK;
    sw_stats *stats = &chunk->stats;
    if (values->storage != SW_STRS) {
        const sw_stats more = sw_stats_of(values, count, NULL);
        sw_stats_merge(stats, &more, values->storage);
        return SW_OK;
    }
    if (!stats->has_min)
        stats->min.s = stats->max.s = values->strs[0];
    stats->has_min = stats->has_max = true;
    sw_pq_widen_bounds(values->strs, count, &stats->min.s, &stats->max.s);
    SW_TRY(keep_text(&chunk->min_text, &chunk->stats.min.s));
    return keep_text(&chunk->max_text, &chunk->stats.max.s);
}

/* Makes long bounds short and loose, and leaves text valid UTF-8. False if no short upper bound is found. */
static bool shorten_bounds(pq_chunk_writer *chunk)
{
    sw_str *min = &chunk->stats.min.s, *max = &chunk->stats.max.s;
    const bool is_text = chunk->column->of.type.kind == SW_STR;
    if (min->size <= BOUND_BYTES_MAX && max->size <= BOUND_BYTES_MAX)
        return true;
    chunk->summary.bounds_are_exact = false;
    if (min->size > BOUND_BYTES_MAX)
        for (min->size = BOUND_BYTES_MAX; is_text && (min->data[min->size] & 0xc0) == 0x80;)
            min->size--;
    if (max->size > BOUND_BYTES_MAX) {
        uint8_t *bytes = (uint8_t *)chunk->max_text.data;
        for (max->size = BOUND_BYTES_MAX; max->size && bytes[max->size - 1] >= (is_text ? 0x7f : 0xff);)
            max->size--;
        if (!max->size)
            return false;
        bytes[max->size - 1]++;
    }
    return chunk->column->of.physical == PQ_BYTE_ARRAY;
}

static sw_status put_bound(pq_chunk_writer *chunk, sw_value bound, size_t *size)
{
    sw_buffer *plain = &chunk->page->plain;
    const size_t start = plain->size;
    const sw_vector vector = {.storage = chunk->values.storage, .values = &bound.w};
    if (vector.storage == SW_STRS)
        SW_TRY(sw_buffer_append(plain, bound.s.data, bound.s.size));
    else
        SW_TRY(sw_pq_page_put_values(chunk->page, &chunk->column->of, PQ_PLAIN, &vector, 1));
    *size = plain->size - start;
    return SW_OK;
}

static sw_status put_summary(pq_chunk_writer *chunk, sw_buffer *index)
{
    pq_chunk_summary *summary = &chunk->summary;
    sw_stats *stats = &chunk->stats;
    summary->no_nans = stats->no_nans;
    summary->bounds_are_exact = true;
    /* Some readers sort NaN last, and would skip it by an upper bound that leaves it out. */
    summary->has_bounds =
        stats->has_min && stats->no_nans && (chunk->values.storage != SW_STRS || shorten_bounds(chunk));
    if (chunk->column->is_list)
        summary->nulls = -1;
    sw_pq_page_start(chunk->page);
    if (summary->has_bounds) {
        if (chunk->values.storage == SW_FLOATS) {
            stats->min.f = stats->min.f == 0 ? -0.0 : stats->min.f;
            stats->max.f = stats->max.f == 0 ? 0.0 : stats->max.f;
        }
        SW_TRY(put_bound(chunk, stats->min, &summary->min_size));
        SW_TRY(put_bound(chunk, stats->max, &summary->max_size));
    }
    SW_TRY(sw_buffer_append(index, summary, sizeof *summary));
    return sw_buffer_append(index, chunk->page->plain.data, chunk->page->plain.size);
}

/* ---- Pages ---- */

static sw_status put_header(sw_buffer *to, int kind, int encoding, size_t entries, size_t plain_size,
                            sw_str body)
{
    thrift_writer out = {.out = to};
    sw_thrift_put_int(&out, 1, THRIFT_I32, kind);
    sw_thrift_put_int(&out, 2, THRIFT_I32, (int64_t)plain_size);
    sw_thrift_put_int(&out, 3, THRIFT_I32, (int64_t)body.size);
    sw_thrift_put_int(&out, 4, THRIFT_I32,
                      (int32_t)crc32_gzip_refl(0, (const uint8_t *)body.data, body.size));
    sw_thrift_begin(&out, kind == PQ_DATA_PAGE ? 5 : 7);
    sw_thrift_put_int(&out, 1, THRIFT_I32, (int64_t)entries);
    sw_thrift_put_int(&out, 2, THRIFT_I32, encoding);
    if (kind == PQ_DATA_PAGE) {
        sw_thrift_put_int(&out, 3, THRIFT_I32, PQ_RLE);
        sw_thrift_put_int(&out, 4, THRIFT_I32, PQ_RLE);
    }
    sw_thrift_end(&out);
    sw_thrift_end(&out);
    return out.status;
}

/* Stores what the page writer holds. A dictionary goes before all else. */
static sw_status finish_page(pq_chunk_writer *chunk, int kind, int encoding, size_t entries, pq_effort effort)
{
    pq_page_writer *page = chunk->page;
    const bool is_packed = chunk->summary.codec == PQ_ZSTD;
    if (is_packed)
        SW_TRY(sw_pq_page_compress(page, effort));
    const sw_buffer *body = is_packed ? &page->packed : &page->plain;
    sw_buffer *header = &page->numbers;
    header->size = 0;
    SW_TRY(put_header(header, kind, encoding, entries, page->plain.size, (sw_str){body->data, body->size}));
    finished_page *done = sw_alloc(chunk->heap, sizeof *done + header->size + body->size);
    SW_NEED(chunk->ctx, done);
    finished_page **link = kind == PQ_DATA_PAGE ? chunk->last_link : &chunk->pages;
    *done = (finished_page){*link, header->size + body->size};
    memcpy(mempcpy(done->bytes, header->data, header->size), body->data, body->size);
    *link = done;
    if (!done->next)
        chunk->last_link = &done->next;
    chunk->summary.encodings |= 1U << encoding;
    chunk->summary.size += done->size;
    chunk->summary.plain_size += header->size + page->plain.size;
    if (kind == PQ_DICTIONARY_PAGE)
        chunk->summary.dictionary_size = done->size;
    return SW_OK;
}

static sw_status put_values(pq_chunk_writer *chunk)
{
    const sw_vector values = sw_column_view(&chunk->values);
    if (chunk->column->of.physical == PQ_BYTE_ARRAY)
        SW_TRY(sw_pq_page_put_texts(chunk->page, &chunk->texts));
    else
        SW_TRY(sw_pq_page_put_values(chunk->page, &chunk->column->of, chunk->plan.encoding, &values,
                                     chunk->value_count));
    sw_pq_texts_clear(&chunk->texts);
    sw_arena_clear(&chunk->values.text);
    return SW_OK;
}

static sw_status end_page(pq_chunk_writer *chunk)
{
    pq_page_writer *page = chunk->page;
    if (!chunk->entries)
        return SW_OK;
    sw_pq_page_start(page);
    if (chunk->column->is_list)
        SW_TRY(sw_pq_page_put_levels(page, chunk->repetitions.data, chunk->entries, 1));
    SW_TRY(sw_pq_page_put_levels(page, chunk->definitions.size ? chunk->definitions.data : NULL,
                                 chunk->entries, chunk->column->is_list ? 2 : 1));
    if (chunk->dictionary && chunk->has_coded) {
        SW_TRY(sw_pq_page_put_codes(page, (const uint32_t *)chunk->codes.data, chunk->value_count,
                                    sw_dictionary_count(chunk->dictionary)));
        SW_TRY(finish_page(chunk, PQ_DATA_PAGE, PQ_DICTIONARY, chunk->entries, chunk->plan.code_effort));
    } else {
        const int encoding = chunk->value_count ? chunk->plan.encoding : PQ_PLAIN;
        SW_TRY(put_values(chunk));
        SW_TRY(finish_page(chunk, PQ_DATA_PAGE, encoding, chunk->entries, chunk->plan.effort));
    }
    chunk->summary.entries += (int64_t)chunk->entries;
    chunk->summary.nulls += (int64_t)(chunk->entries - chunk->value_count);
    chunk->entries = chunk->value_count = chunk->value_bytes = 0;
    chunk->definitions.size = chunk->repetitions.size = chunk->codes.size = 0;
    return SW_OK;
}

static void drop_dictionary(pq_chunk_writer *chunk)
{
    sw_dictionary_builder_free(chunk->dictionary);
    sw_buffer_release(&chunk->codes);
    chunk->dictionary = NULL;
}

static sw_status end_dictionary(pq_chunk_writer *chunk)
{
    SW_TRY(end_page(chunk));
    if (chunk->dictionary && chunk->has_coded) {
        const sw_vector entries = sw_dictionary_entries(chunk->dictionary);
        const size_t count = sw_dictionary_count(chunk->dictionary);
        SW_TRY(note_values(chunk, &entries, count));
        sw_pq_page_start(chunk->page);
        SW_TRY(sw_pq_page_put_values(chunk->page, &chunk->column->of, PQ_PLAIN, &entries, count));
        SW_TRY(finish_page(chunk, PQ_DICTIONARY_PAGE, PQ_PLAIN, count, chunk->plan.dictionary_effort));
    }
    drop_dictionary(chunk);
    return SW_OK;
}

/* ---- Rows ---- */

static bool dictionary_is_full(const pq_chunk_writer *chunk)
{
    return sw_dictionary_count(chunk->dictionary) > chunk->plan.dictionary_limit ||
           sw_dictionary_text_bytes(chunk->dictionary) > SW_MIN(DICTIONARY_TEXT_MAX, 8 * chunk->page_bytes);
}

static sw_status add_uncoded(pq_chunk_writer *chunk, const sw_vector *values, const uint32_t *present,
                             size_t count)
{
    sw_vector dense = {.storage = values->storage, .values = values->values};
    if (chunk->column->of.physical != PQ_BYTE_ARRAY) {
        SW_TRY(sw_column_append(&chunk->values, chunk->value_count, &dense, present, count,
                                &chunk->value_bytes));
        dense.values = chunk->values.bools + chunk->value_count * sw_storage_width(dense.storage);
        return note_values(chunk, &dense, count);
    }
    if (present)
        SW_TRY(sw_gather(&dense, present, count, &chunk->values, &dense));
    SW_TRY(sw_pq_texts_add(&chunk->texts, dense.strs, count));
    chunk->value_bytes = chunk->texts.whole_size + (chunk->value_count + count) * sizeof(int64_t);
    return note_values(chunk, &dense, count);
}

/* `present` has the `count` rows that are not null, or is NULL if all are. */
static sw_status add_values(pq_chunk_writer *chunk, const sw_vector *values, size_t rows,
                            const uint32_t *present, size_t count)
{
    if (!count)
        return SW_OK;
    if (chunk->dictionary) {
        SW_TRY(sw_buffer_reserve(&chunk->codes, rows * sizeof(uint32_t)));
        uint32_t all[SW_BATCH_ROWS + 16], *codes = (uint32_t *)chunk->codes.data + chunk->value_count;
        SW_TRY(sw_dictionary_add(chunk->dictionary, values, rows, present ? all : codes));
        if (present)
            sw_gather_values(all, sizeof *all, present, count, codes);
        if (!chunk->has_coded && dictionary_is_full(chunk))
            drop_dictionary(chunk);
    }
    if (chunk->dictionary) {
        chunk->has_coded = true;
        chunk->codes.size += count * sizeof(uint32_t);
        chunk->value_bytes += count * sizeof(uint32_t);
    } else {
        SW_TRY(add_uncoded(chunk, values, present, count));
    }
    chunk->value_count += count;
    return SW_OK;
}

/* Only between rows. */
static sw_status end_page_if_full(pq_chunk_writer *chunk)
{
    if (chunk->dictionary && dictionary_is_full(chunk)) {
        chunk->plan.dictionary_effort = PQ_MATCH; /* It is larger than was planned for. */
        return end_dictionary(chunk);
    }
    const bool is_full =
        chunk->entries + SW_BATCH_ROWS > PAGE_ENTRIES || chunk->value_bytes >= chunk->page_bytes;
    return is_full ? end_page(chunk) : SW_OK;
}

static sw_status append_repeated(sw_buffer *to, int byte, size_t count)
{
    SW_TRY(sw_buffer_reserve(to, count));
    memset(to->data + to->size, byte, count);
    to->size += count;
    return SW_OK;
}

static sw_status add_flat(pq_chunk_writer *chunk, const sw_vector *values, size_t rows)
{
    uint32_t present[SW_BATCH_ROWS + 16];
    const bool is_null = chunk->column->of.type.kind == SW_NULL;
    const size_t count = is_null ? 0 : values->valid ? sw_select(values->valid, rows, present) : rows;
    sw_buffer *valid = &chunk->definitions;
    if (count < rows || valid->size) {
        SW_TRY(append_repeated(valid, 1, chunk->entries - valid->size));
        SW_TRY(count && count < rows ? sw_buffer_append(valid, values->valid, rows)
                                     : append_repeated(valid, count > 0, rows));
    }
    chunk->entries += rows;
    SW_TRY(add_values(chunk, values, rows, count < rows ? present : NULL, count));
    return end_page_if_full(chunk);
}

static sw_status add_items(pq_chunk_writer *chunk, size_t *held)
{
    const sw_vector items = sw_column_view(&chunk->items);
    const size_t count = *held;
    *held = 0;
    return add_values(chunk, &items, count, NULL, count);
}

/* Leaves up to a batch of items, *held of them, in chunk->items. */
static sw_status add_list(pq_chunk_writer *chunk, sw_value list, size_t *held)
{
    const size_t length = list.is_null ? 0 : sw_list_length(list.s), entries = SW_MAX(length, 1);
    SW_TRY(append_repeated(&chunk->repetitions, 1, entries));
    chunk->repetitions.data[chunk->entries] = 0;
    SW_TRY(sw_buffer_reserve(&chunk->definitions, entries * sizeof(uint32_t)));
    uint32_t *level = (uint32_t *)chunk->definitions.data + chunk->entries;
    chunk->definitions.size += entries * sizeof *level;
    chunk->entries += entries;
    *level = list.is_null ? NULL_LIST : EMPTY_LIST;
    if (!length)
        return SW_OK;
    sw_list_reader reader = sw_list_read(list.s, chunk->items.storage);
    for (sw_value item; sw_list_next(&reader, &item);) {
        const bool is_null = item.is_null || chunk->column->of.type.kind == SW_NULL;
        *level++ = is_null ? NULL_ITEM : LIST_ITEM;
        if (!is_null)
            sw_column_set(&chunk->items, (*held)++, 1, item);
        if (*held == chunk->items.capacity)
            SW_TRY(add_items(chunk, held));
    }
    return SW_OK;
}

static sw_status add_lists(pq_chunk_writer *chunk, const sw_vector *lists, size_t rows)
{
    size_t held = 0;
    SW_TRY(sw_column_start(&chunk->items, SW_BATCH_ROWS));
    for (size_t row = 0; row < rows; row++)
        SW_TRY(add_list(chunk, sw_vector_get(lists, row), &held));
    SW_TRY(add_items(chunk, &held));
    return end_page_if_full(chunk);
}

sw_status sw_pq_chunk_add(pq_chunk_writer *chunk, const sw_vector *values, size_t rows)
{
    return chunk->column->is_list ? add_lists(chunk, values, rows) : add_flat(chunk, values, rows);
}

sw_status sw_pq_chunk_seal(pq_chunk_writer *chunk, size_t *size)
{
    SW_TRY(end_dictionary(chunk));
    sw_free(chunk->values.values);
    sw_arena_release(&chunk->values.text);
    sw_pq_texts_release(&chunk->texts);
    chunk->values.values = NULL;
    *size = chunk->summary.size;
    return SW_OK;
}

sw_status sw_pq_chunk_emit(pq_chunk_writer *chunk, sw_buffer *out, sw_buffer *index)
{
    SW_TRY(sw_buffer_reserve(out, chunk->summary.size));
    for (finished_page *page = chunk->pages, *next; page; page = next) {
        next = page->next;
        SW_TRY(sw_buffer_append(out, page->bytes, page->size));
        sw_free(page);
    }
    chunk->pages = NULL;
    return put_summary(chunk, index);
}
