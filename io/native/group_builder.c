/* Pages of all columns go to one buffer as they are made. At the group's end they are sorted into a block
 * for each column, cut into chunks.
 *
 * Memory: the encoded group, its dictionaries, and one page of rows that came in small batches. */
#include "io/native/group_builder.h"

#include "core/checksum.h"
#include "core/codec/dictionary.h"
#include "core/table.h"
#include "io/native/choice.h"
#include "io/stats.h"

/* A page of all columns, decoded. It does not rise with the memory, so any limit can read any table. */
static const size_t PAGE_BYTES = 1024 * SW_KIB;
/* A reader takes a chunk at a time: small enough to stay in cache, large enough to be worth a call. */
static const size_t CHUNK_BYTES = 16 * SW_KIB;
static const size_t ZSTD_CHUNK_BYTES = 192 * SW_KIB;
enum {
    ENTRY_OVERHEAD = 32,        /* Bytes that a dictionary entry counts for, beside its text. */
    LONGEST_CHOICE_GROUPS = 32, /* Choices last twice as long each time that they are confirmed. */
};

typedef struct {
    sw_stats stats;
    sw_text_bounds *bounds; /* For strings. */
    sw_dictionary_builder *dictionary;
    bool dictionary_is_full;
} column_state;

typedef struct {
    sw_column_choice *columns;
    int lifetime, groups_left;
    double row_bytes; /* In the first group that they were used for; 0 before it. */
} choices;

struct sw_group_builder {
    sw_heap *heap;
    const sw_schema *schema;
    size_t page_rows;
    column_state *columns;
    choices running, one_off, *chosen;
    ZSTD_CCtx *compressor;
    sw_table *pending;
    sw_vector *slice;

    size_t rows, dictionary_bytes;
    sw_buffer pages;
    sw_buffer page_ends;  /* A uint32_t for each column of each page, after a 0. */
    sw_buffer row_counts; /* A varint for each page. */
    size_t page_count;
    sw_buffer entries, plain, details; /* Scratch space of the flush. */
};

sw_group_builder *sw_group_builder_new(sw_heap *parent, const sw_schema *schema)
{
    sw_heap *heap = sw_heap_new(parent);
    sw_group_builder *self = SW_NEW(heap, sw_group_builder, 1);
    if (!self)
        return NULL;
    self->heap = self->pages.heap = self->page_ends.heap = self->row_counts.heap = heap;
    self->entries.heap = self->plain.heap = self->details.heap = heap;
    self->schema = schema;
    self->page_rows = SW_CLAMP(PAGE_BYTES / (sw_schema_row_width(schema) + 1) / 8 * 8, 8, SW_BATCH_ROWS);
    self->chosen = &self->running;
    self->columns = SW_NEW(heap, column_state, schema->count);
    self->running.columns = SW_NEW(heap, sw_column_choice, schema->count);
    self->one_off.columns = SW_NEW(heap, sw_column_choice, schema->count);
    self->slice = SW_NEW(heap, sw_vector, schema->count);
    self->compressor = sw_zstd_compressor(heap);
    if (!self->columns || !self->running.columns || !self->one_off.columns || !self->slice ||
        !self->compressor)
        return NULL;
    for (int i = 0; i < schema->count; i++)
        if (sw_storage_of(schema->fields[i].type) == SW_STRS &&
            !(self->columns[i].bounds = SW_NEW(heap, sw_text_bounds, 1)))
            return NULL;
    return self;
}

/* ---- Adding pages ---- */

static sw_status choose_again(sw_group_builder *self, const sw_batch *sample, size_t group_rows)
{
    choices *chosen = self->chosen;
    const size_t size = (size_t)self->schema->count * sizeof *chosen->columns;
    void *before = sw_buffer_scratch(&self->plain, size);
    SW_NEED(sw_heap_ctx(self->heap), before);
    memcpy(before, chosen->columns, size);
    SW_TRY(sw_choose_encodings(self->heap, self->compressor, sample, group_rows, chosen->columns));
    bool confirmed = sample->rows >= self->page_rows / 4;
    for (int i = 0; i < self->schema->count; i++)
        confirmed &= ((const sw_column_choice *)before)[i].zstd == chosen->columns[i].zstd;
    chosen->lifetime = confirmed ? SW_CLAMP(2 * chosen->lifetime, 4, LONGEST_CHOICE_GROUPS) : 1;
    chosen->groups_left = chosen->lifetime;
    chosen->row_bytes = 0;
    return SW_OK;
}

static sw_status start_group(sw_group_builder *self, const sw_batch *first_page, size_t group_rows)
{
    if (self->chosen->groups_left <= 0)
        SW_TRY(choose_again(self, first_page, group_rows));
    for (int i = 0; i < self->schema->count; i++) {
        column_state *column = &self->columns[i];
        *column = (column_state){.stats = SW_STATS_OF_NOTHING, .bounds = column->bounds};
        if (column->bounds)
            column->bounds->any = false;
        if (self->chosen->columns[i].dictionary) {
            column->dictionary = sw_dictionary_builder_new(self->heap, first_page->columns[i].storage);
            SW_NEED(sw_heap_ctx(self->heap), column->dictionary);
        }
    }
    self->pages.size = self->page_ends.size = self->row_counts.size = 0;
    return sw_buffer_append(&self->page_ends, &(uint32_t){0}, sizeof(uint32_t));
}

static size_t dictionary_bytes(const sw_dictionary_builder *dictionary)
{
    return sw_dictionary_count(dictionary) * ENTRY_OVERHEAD + sw_dictionary_text_bytes(dictionary);
}

static sw_status find_codes(sw_group_builder *self, int index, const sw_vector *vector, size_t rows,
                            uint32_t *codes)
{
    column_state *column = &self->columns[index];
    self->dictionary_bytes -= dictionary_bytes(column->dictionary);
    SW_TRY(sw_dictionary_add(column->dictionary, vector, rows, codes));
    self->dictionary_bytes += dictionary_bytes(column->dictionary);
    /* The sample misled: new values keep coming. */
    const size_t count = sw_dictionary_count(column->dictionary);
    if (count > SW_NATIVE_ENTRIES_MAX || count > SW_NATIVE_ENTRIES_MAX / 4 + (self->rows + rows) / 3) {
        column->dictionary_is_full = true;
        self->chosen->columns[index].dictionary = false;
        self->chosen->columns[index].outgrew = true;
    }
    return SW_OK;
}

static void add_to_stats(column_state *column, const sw_vector *vector, size_t rows)
{
    if (vector->storage != SW_STRS) {
        const sw_stats stats = sw_stats_of(vector, rows, NULL);
        sw_stats_merge(&column->stats, &stats, vector->storage);
        return;
    }
    const size_t present = vector->valid ? sw_mask_ones(vector->valid, rows) : rows;
    column->stats.no_nulls &= present == rows;
    column->stats.all_nulls &= !present;
}

static sw_status add_page(sw_group_builder *self, const sw_encoder *limits, const sw_batch *page)
{
    if (!self->page_count)
        SW_TRY(start_group(self, page, limits->group_rows));
    for (int i = 0; i < self->schema->count; i++) {
        column_state *column = &self->columns[i];
        const sw_vector *vector = &page->columns[i];
        uint32_t codes[SW_BATCH_ROWS];
        sw_page_options options = {.bytewise = self->chosen->columns[i].zstd, .bounds = column->bounds};
        if (column->dictionary && !column->dictionary_is_full) {
            SW_TRY(find_codes(self, i, vector, page->rows, codes));
            options.codes = codes;
        }
        add_to_stats(column, vector, page->rows);
        SW_TRY(sw_encode_page(vector, page->rows, options, &self->pages));
        SW_TRY(sw_buffer_append(&self->page_ends, &(uint32_t){(uint32_t)self->pages.size}, sizeof(uint32_t)));
    }
    SW_TRY(sw_buffer_reserve(&self->row_counts, SW_VARINT_BYTES));
    char *counts = self->row_counts.data;
    self->row_counts.size = (size_t)(sw_put_varint(counts + self->row_counts.size, page->rows) - counts);
    self->page_count++;
    self->rows += page->rows;
    return SW_OK;
}

static sw_status add_pending(sw_group_builder *self, const sw_encoder *limits)
{
    sw_table *pending = self->pending;
    if (!pending || !pending->rows)
        return SW_OK;
    SW_TRY(add_page(self, limits, sw_table_view(pending, 0, pending->rows)));
    sw_table_clear(pending);
    /* Columns keep their largest size, which adds up when the long strings move between them. */
    if (sw_heap_bytes(pending->heap) > 2 * PAGE_BYTES) {
        sw_heap_free(pending->heap);
        self->pending = NULL;
    }
    return SW_OK;
}

/* The rows from `first` on that one page takes, and their size. */
static sw_batch next_page(sw_group_builder *self, const sw_batch *rows, size_t first, size_t *bytes)
{
    sw_batch page = sw_batch_slice(rows, first, SW_MIN(rows->rows - first, self->page_rows), self->slice);
    *bytes = 0;
    page.rows = sw_rows_within(&page, 0, PAGE_BYTES, bytes);
    return page;
}

sw_status sw_group_add(sw_group_builder *self, const sw_encoder *limits, const sw_batch *rows, size_t *first,
                       bool *full)
{
    size_t bytes;
    const sw_batch page = next_page(self, rows, *first, &bytes);
    const bool is_large = 2 * page.rows >= self->page_rows || 4 * bytes >= PAGE_BYTES;
    const sw_table *pending = self->pending;
    if (pending &&
        (is_large || pending->rows + page.rows > self->page_rows || 2 * pending->used_bytes > PAGE_BYTES))
        SW_TRY(add_pending(self, limits));
    if (is_large) {
        SW_TRY(add_page(self, limits, &page));
    } else {
        if (!self->pending)
            self->pending = sw_table_new(self->heap, self->schema);
        SW_NEED(sw_heap_ctx(self->heap), self->pending);
        SW_TRY(sw_table_append(self->pending, &page, NULL, page.rows));
    }
    *first += page.rows;
    const size_t group_bytes = self->pages.size + self->page_ends.size + self->dictionary_bytes;
    *full = self->rows >= limits->group_rows || (self->page_count && group_bytes >= limits->group_bytes);
    return SW_OK;
}

/* ---- Ending a group ---- */

typedef struct {
    sw_group_builder *builder;
    sw_buffer *out;
    bool compresses;
    size_t start, pages; /* Of the chunk under way, which lies at the end of `out`, or in builder->plain. */
} block_writer;

static sw_status end_chunk(block_writer *writer)
{
    sw_group_builder *self = writer->builder;
    sw_buffer *out = writer->out;
    sw_native_chunk chunk = {.pages = writer->pages};
    if (!chunk.pages)
        return SW_OK;
    if (writer->compresses) {
        const sw_str plain = {self->plain.data, self->plain.size};
        SW_TRY(sw_zstd_append(self->compressor, SW_NATIVE_ZSTD_LEVEL, plain, out));
        chunk.plain_size = plain.size;
        if (out->size - writer->start > plain.size - plain.size / 16) {
            out->size = writer->start;
            chunk.plain_size = 0;
            SW_TRY(sw_buffer_append(out, plain.data, plain.size));
        }
        self->plain.size = 0;
    }
    chunk.stored_size = out->size - writer->start;
    chunk.checksum = sw_checksum(out->data + writer->start, chunk.stored_size);
    writer->start = out->size;
    writer->pages = 0;
    char bytes[SW_NATIVE_CHUNK_BYTES];
    return sw_buffer_append(&self->details, bytes, (size_t)(sw_native_put_chunk(bytes, chunk) - bytes));
}

static sw_status put_page(block_writer *writer, sw_str page)
{
    sw_buffer *to = writer->compresses ? &writer->builder->plain : writer->out;
    SW_TRY(sw_buffer_reserve(to, SW_VARINT_BYTES + page.size));
    to->size = (size_t)(sw_put_sized(to->data + to->size, page) - to->data);
    writer->pages++;
    const bool is_full =
        writer->compresses ? to->size >= ZSTD_CHUNK_BYTES : to->size - writer->start >= CHUNK_BYTES;
    return is_full ? end_chunk(writer) : SW_OK;
}

static sw_status put_dictionary(block_writer *writer, column_state *column)
{
    sw_buffer *page = &writer->builder->entries;
    const sw_vector all = sw_dictionary_entries(column->dictionary);
    const size_t count = sw_dictionary_count(column->dictionary);
    const sw_page_options options = {.bytewise = writer->compresses, .bounds = column->bounds};
    for (size_t first = 0; first < count; first += SW_BATCH_ROWS) {
        const sw_vector entries = sw_vector_from(&all, first);
        page->size = 0;
        SW_TRY(sw_encode_page(&entries, SW_MIN(count - first, SW_BATCH_ROWS), options, page));
        SW_TRY(put_page(writer, (sw_str){page->data, page->size}));
    }
    return end_chunk(writer);
}

/* A bound that was cut becomes the next string of its length. */
static void set_text_bounds(sw_stats *stats, sw_text_bounds *bounds)
{
    size_t size = bounds->high_size;
    stats->has_min = stats->has_max = bounds->any;
    if (bounds->any && bounds->high_is_cut) {
        while (size && (uint8_t)bounds->high[size - 1] == UINT8_MAX)
            size--;
        stats->has_max = size;
        if (size)
            bounds->high[size - 1] = (char)((uint8_t)bounds->high[size - 1] + 1);
    }
    stats->min.s = (sw_str){bounds->low, bounds->low_size};
    stats->max.s = (sw_str){bounds->high, size};
}

static sw_status describe_block(sw_group_builder *self, int index, size_t size, sw_buffer *directory)
{
    column_state *column = &self->columns[index];
    if (column->bounds)
        set_text_bounds(&column->stats, column->bounds);
    char head[SW_NATIVE_STATS_BYTES + SW_VARINT_BYTES];
    char *head_end =
        sw_native_put_stats(head, &column->stats, sw_storage_of(self->schema->fields[index].type));
    head_end = sw_put_varint(head_end, column->dictionary ? sw_dictionary_count(column->dictionary) : 0);
    const size_t head_size = (size_t)(head_end - head), details_size = head_size + self->details.size;
    SW_TRY(sw_buffer_reserve(directory, 2 * (size_t)SW_VARINT_BYTES + details_size));
    char *next = sw_put_varint(sw_put_varint(directory->data + directory->size, size), details_size);
    next = mempcpy(mempcpy(next, head, head_size), self->details.data, self->details.size);
    directory->size = (size_t)(next - directory->data);
    return SW_OK;
}

static sw_status put_block(sw_group_builder *self, int index, sw_buffer *out, sw_buffer *directory)
{
    column_state *column = &self->columns[index];
    const size_t start = out->size;
    block_writer writer = {self, out, self->chosen->columns[index].zstd, start, 0};
    self->details.size = self->plain.size = 0;
    if (column->dictionary)
        SW_TRY(put_dictionary(&writer, column));
    const uint32_t *ends = (const uint32_t *)self->page_ends.data + index;
    for (size_t page = 0; page < self->page_count; page++, ends += self->schema->count)
        SW_TRY(put_page(&writer, (sw_str){self->pages.data + ends[0], ends[1] - ends[0]}));
    SW_TRY(end_chunk(&writer));
    SW_TRY(describe_block(self, index, out->size - start, directory));
    sw_dictionary_builder_free(column->dictionary);
    column->dictionary = NULL;
    return SW_OK;
}

/* Rows that change their size have changed their kind. */
static void age_choices(choices *chosen, double row_bytes)
{
    if (chosen->row_bytes == 0)
        chosen->row_bytes = row_bytes;
    const bool drifted = row_bytes > 1.25 * chosen->row_bytes || row_bytes < 0.6 * chosen->row_bytes;
    chosen->groups_left = drifted ? 0 : chosen->groups_left - 1;
}

sw_status sw_group_flush(sw_group_builder *self, const sw_encoder *limits, sw_buffer *out, sw_buffer *index)
{
    SW_TRY(add_pending(self, limits));
    const size_t start = out->size, directory_start = index->size + sizeof(sw_native_entry);
    /* Enough as a rule, so that the blocks are not moved. */
    const size_t overhead = (size_t)self->schema->count * (SW_NATIVE_STATS_BYTES + SW_NATIVE_CHUNK_BYTES);
    SW_TRY(sw_buffer_reserve(out, self->pages.size + self->pages.size / 64 + self->page_ends.size +
                                      self->dictionary_bytes + overhead));
    SW_TRY(sw_buffer_reserve(index, sizeof(sw_native_entry) + SW_VARINT_BYTES));
    index->size = (size_t)(sw_put_varint(index->data + directory_start, self->page_count) - index->data);
    SW_TRY(sw_buffer_append(index, self->row_counts.data, self->row_counts.size));
    for (int i = 0; i < self->schema->count; i++)
        SW_TRY(put_block(self, i, out, index));

    const sw_str directory = {index->data + directory_start, index->size - directory_start};
    const sw_native_entry entry = {.blocks_size = (uint32_t)(out->size - start),
                                   .directory_size = (uint32_t)directory.size,
                                   .directory_checksum = sw_checksum(directory.data, directory.size)};
    memcpy(index->data + directory_start - sizeof entry, &entry, sizeof entry);
    age_choices(self->chosen, (double)entry.blocks_size / (double)self->rows);
    self->rows = self->page_count = self->dictionary_bytes = 0;
    self->pages.size = self->page_ends.size = 0;
    return sw_buffer_append(out, directory.data, directory.size);
}

sw_status sw_group_encode(sw_group_builder *self, const sw_batch *rows, sw_buffer *out, sw_buffer *index)
{
    const sw_encoder limits = {.group_rows = rows->rows};
    self->chosen = &self->one_off;
    self->one_off.groups_left = 0;
    memset(self->one_off.columns, 0, (size_t)self->schema->count * sizeof *self->one_off.columns);
    for (size_t first = 0, bytes; first < rows->rows;) {
        const sw_batch page = next_page(self, rows, first, &bytes);
        SW_TRY(add_page(self, &limits, &page));
        first += page.rows;
    }
    SW_TRY(sw_group_flush(self, &limits, out, index));
    self->chosen = &self->running;
    return SW_OK;
}
