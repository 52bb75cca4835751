/* Each lane has an open chunk and an open page for each bucket. A row's text goes straight into the
 * page; its other values wait in the stage until the chunk is full, and are then packed after the text.
 *
 * A lane's share is spent on the stage, the open pages and the writes in flight. What is left keeps full
 * pages, of the lowest buckets first, since those are read first. Every choice depends on the lane's own
 * rows alone. */
#include "core/hash.h"
#include "spill/chunk.h"
#include "spill/strand.h"

enum {
    BUCKETS_MAX = 2048,
    SPLIT_BUCKETS_MIN = 4,
    CHUNK_ROWS_MIN = 4,
    USUAL_STRING_BYTES = 24,
    LONG_STRING_BYTES = 256,
    SPARE_BUCKETS_MAX = 64,
    INDEX_BYTES_PER_ROW = 16
};

static const size_t PAGE_BYTES_MIN = 32 * SW_KIB; /* Smaller writes are slow on most disks. */
static const size_t PAGE_BYTES_GOOD = 128 * SW_KIB;
static const size_t PAGE_BYTES_MAX = 256 * SW_KIB;
static const size_t STAGE_BYTES_MAX = 3 * SW_MIB; /* It should stay in cache. */
static const size_t BUCKET_BYTES_MAX = 64 * SW_MIB;
static const size_t IN_FLIGHT_MAX = 8 * SW_MIB;

/* Small, because the row loop touches one for each row. */
typedef struct {
    char *text;         /* Where the next row's text goes. */
    uint32_t text_room; /* Leaves space for a full chunk's columns. */
    uint32_t rows_left; /* 0 also while no chunk is open. */
} open_chunk;

typedef struct {
    sw_heap *work; /* Owns the stage, the lists of open chunks and pages, and the writer. Goes at the seal. */
    sw_stage *stage;
    open_chunk *chunks;
    sw_page **pages;
    sw_page_writer *writer;
    size_t page_bytes; /* Of open and kept pages. */
    uint64_t spilled_bytes;
    int highest_kept; /* No bucket above this has a full page in memory. */
    int64_t morsel;
    uint64_t rows;
} lane_state;

struct sw_partitioner {
    sw_strand_set set;
    int bucket_count;
    bool ordered, may_compress, sealed;
    size_t chunk_bound, in_flight, page_budget;
    lane_state **lanes;
};

static int bucket_count_for(const sw_ctx *ctx, const sw_schema *schema, int64_t row_estimate, size_t row_text,
                            size_t memory)
{
    if (ctx->settings.force_spill && row_estimate < SW_MORSEL_ROWS)
        return SPLIT_BUCKETS_MIN;
    const size_t row_bytes = sw_schema_row_width(schema) + row_text + INDEX_BYTES_PER_ROW;
    const size_t lane_memory = memory / (size_t)ctx->lanes, for_pages = lane_memory / 8 * 5;
    const size_t least_page = SW_MAX(PAGE_BYTES_MIN, 4 * sw_chunk_bound(schema, CHUNK_ROWS_MIN));
    const double rows = row_estimate < 0 ? 16e6 : (double)row_estimate;

    /* Pages shrink below a good size only to save a second pass over the rows. */
    const double for_cache = SW_MIN(rows / SW_MORSEL_ROWS, (double)for_pages / (double)PAGE_BYTES_GOOD);
    const double for_one_pass =
        rows * (double)row_bytes / (double)SW_CLAMP(lane_memory / 5, 1, BUCKET_BYTES_MAX);
    const double most = (double)SW_CLAMP(for_pages / least_page, SPLIT_BUCKETS_MIN, BUCKETS_MAX);
    const double count = SW_MIN(SW_MAX(SW_MIN(for_cache, 512), for_one_pass), most);
    return count <= 1 ? 1 : (int)SW_MIN(sw_round_up((size_t)count + 1, (size_t)ctx->lanes), (size_t)most);
}

int sw_bucket_count(const sw_ctx *ctx, const sw_schema *schema, int64_t row_estimate, size_t memory)
{
    const size_t strings = sw_schema_string_count(schema);
    const int usual = bucket_count_for(ctx, schema, row_estimate, USUAL_STRING_BYTES * strings, memory);
    /* The strings may be long. A few more buckets cost little, and then save a second pass. */
    const int if_long = bucket_count_for(ctx, schema, row_estimate, LONG_STRING_BYTES * strings, memory);
    return SW_MAX(usual, SW_MIN(if_long, SPARE_BUCKETS_MAX));
}

int sw_bucket_count_like(const sw_partitioner *partitioner, int bucket, int64_t rows, size_t memory)
{
    const sw_bucket_size size = sw_bucket_measure(partitioner, bucket);
    const size_t row_text = size.text_bytes / SW_MAX(size.rows, 1);
    const int count = bucket_count_for(partitioner->set.ctx, partitioner->set.schema, rows, row_text, memory);
    return SW_MAX(count, SPLIT_BUCKETS_MIN);
}

static void plan_memory(sw_partitioner *partitioner, size_t lane_memory)
{
    const sw_schema *schema = partitioner->set.schema;
    const sw_settings *settings = &partitioner->set.ctx->settings;
    const size_t buckets = (size_t)partitioner->bucket_count, slot_bytes = sw_stage_slot_bytes(schema) + 1;
    const size_t page = SW_CLAMP(lane_memory / 8 * 5 / buckets, 2 * (size_t)SW_DISK_BLOCK, PAGE_BYTES_MAX);
    size_t rows = SW_MIN(lane_memory / 8, STAGE_BYTES_MAX) / buckets / slot_bytes;
    rows = SW_MIN(rows, page / 8 / slot_bytes);
    rows = SW_CLAMP(rows / 8 * 8, CHUNK_ROWS_MIN, SW_MIN(sw_batch_rows(partitioner->set.ctx, schema), 512));
    partitioner->set.chunk_rows = rows;
    partitioner->chunk_bound = sw_chunk_bound(schema, rows);
    partitioner->set.page_size =
        sw_round_up(SW_MAX(page - SW_DISK_BLOCK, 2 * partitioner->chunk_bound), SW_DISK_BLOCK);
    partitioner->in_flight = SW_MIN(lane_memory / 8, IN_FLIGHT_MAX);

    const size_t compressor = sw_page_compressor_bytes();
    partitioner->may_compress =
        settings->spill_compression == SW_SPILL_ZSTD ||
        (settings->spill_compression == SW_SPILL_AUTO && lane_memory > 8 * compressor);
    const size_t spent = buckets * (rows * slot_bytes + sizeof(sw_strand) + SW_KIB) + partitioner->in_flight +
                         (partitioner->may_compress ? compressor : 0);
    partitioner->page_budget = settings->force_spill ? 0 : lane_memory - SW_MIN(lane_memory, spent);
}

static sw_strand *strand_of(const sw_partitioner *partitioner, int bucket, int lane)
{
    return &partitioner->set.strands[bucket * partitioner->set.ctx->lanes + lane];
}

/* Runs after the lanes' writers have gone, so no write is in flight to an extent that it gives back. */
static void drop_all(void *arg)
{
    sw_partitioner *partitioner = arg;
    for (int bucket = 0; bucket < partitioner->bucket_count; bucket++)
        sw_bucket_drop(partitioner, bucket);
}

sw_partitioner *sw_partitioner_new(sw_heap *parent, const sw_schema *schema, int bucket_count, size_t memory,
                                   bool ordered)
{
    sw_heap *heap = sw_heap_new(parent);
    sw_partitioner *partitioner = SW_NEW(heap, sw_partitioner, 1);
    if (!partitioner || !schema)
        return NULL;
    sw_ctx *ctx = sw_heap_ctx(heap);
    sw_strand *strands = SW_NEW(heap, sw_strand, bucket_count * ctx->lanes);
    *partitioner = (sw_partitioner){.set = {.heap = heap,
                                            .ctx = ctx,
                                            .space = sw_spill_space_of(ctx),
                                            .schema = schema,
                                            .strands = strands},
                                    .bucket_count = bucket_count,
                                    .ordered = ordered,
                                    .lanes = SW_NEW(heap, lane_state *, ctx->lanes)};
    if (!strands || !partitioner->set.space || !partitioner->lanes)
        return NULL;
    for (int i = 0; i < bucket_count * ctx->lanes; i++)
        sw_strand_init(&strands[i], heap);
    for (int lane = 0; lane < ctx->lanes; lane++) {
        lane_state *state = partitioner->lanes[lane] = sw_alloc(heap, sizeof *state);
        if (!state)
            return NULL;
        *state = (lane_state){.highest_kept = -1};
    }
    partitioner->set.has_strings = sw_schema_string_count(schema) > 0;
    plan_memory(partitioner, memory / (size_t)ctx->lanes);
    return sw_heap_defer(heap, drop_all, partitioner) == SW_OK ? partitioner : NULL;
}

void sw_partitioner_free(sw_partitioner *partitioner)
{
    if (partitioner)
        sw_heap_free(partitioner->set.heap);
}

const sw_strand_set *sw_partitioner_strands(const sw_partitioner *partitioner)
{
    return &partitioner->set;
}

static sw_status spill_down_to(sw_partitioner *partitioner, int lane, size_t budget)
{
    lane_state *state = partitioner->lanes[lane];
    /* Once most pages are on disk, keeping the rest saves little, and leaves the pool full of holes. */
    const uint64_t excess = state->spilled_bytes / 2 - SW_MIN(state->spilled_bytes / 2, budget);
    budget -= SW_MIN(budget, excess);
    while (state->page_bytes > budget && state->highest_kept >= 0) {
        sw_strand *strand = strand_of(partitioner, state->highest_kept, lane);
        if (strand->spilled_count == strand->page_count) {
            state->highest_kept--;
            continue;
        }
        if (!state->writer)
            state->writer = sw_page_writer_new(state->work, partitioner->set.space, partitioner->in_flight,
                                               partitioner->may_compress);
        SW_NEED(partitioner->set.ctx, state->writer);
        size_t freed;
        SW_TRY(sw_check(partitioner->set.ctx));
        SW_TRY(sw_strand_spill(strand, partitioner->set.space, state->writer, &freed));
        state->page_bytes -= freed;
        state->spilled_bytes += freed;
    }
    return SW_OK;
}

static sw_status close_page(sw_partitioner *partitioner, int lane, int bucket)
{
    lane_state *state = partitioner->lanes[lane];
    sw_page *page = state->pages[bucket];
    if (!page)
        return SW_OK;
    state->pages[bucket] = NULL;
    state->highest_kept = SW_MAX(state->highest_kept, bucket);
    return sw_strand_add(strand_of(partitioner, bucket, lane), page);
}

static void close_chunk(sw_partitioner *partitioner, int lane, int bucket)
{
    lane_state *state = partitioner->lanes[lane];
    open_chunk *chunk = &state->chunks[bucket];
    if (!chunk->text)
        return;
    sw_page *page = state->pages[bucket];
    char *start = page->bytes + page->size;
    const size_t rows = partitioner->set.chunk_rows - chunk->rows_left;
    const size_t text_bytes = (size_t)(chunk->text - start) - sizeof(sw_chunk_header);
    sw_store32(start + offsetof(sw_chunk_header, rows), (uint32_t)rows);
    sw_store32(start + offsetof(sw_chunk_header, text_bytes), (uint32_t)text_bytes);
    const size_t first_slot = (size_t)bucket * partitioner->set.chunk_rows;
    sw_strand *strand = strand_of(partitioner, bucket, lane);
    page->size = (size_t)(sw_stage_encode(state->stage, first_slot, rows, &strand->affix_bytes, chunk->text) -
                          page->bytes);
    *chunk = (open_chunk){0};
    strand->rows += rows;
    strand->text_bytes += text_bytes;
}

static void close_chunks(sw_partitioner *partitioner, int lane)
{
    for (int bucket = 0; bucket < partitioner->bucket_count; bucket++)
        close_chunk(partitioner, lane, bucket);
}

static sw_status open_page(sw_partitioner *partitioner, int lane, int bucket, size_t needed)
{
    sw_ctx *ctx = partitioner->set.ctx;
    lane_state *state = partitioner->lanes[lane];
    SW_TRY(close_page(partitioner, lane, bucket));
    /* A bucket's first pages are small, so that a small input touches little memory. Where full ones are
     * not much larger, that would only leave holes in the pool. */
    const size_t full = partitioner->set.page_size;
    const size_t first = full < PAGE_BYTES_GOOD ? full : 2 * partitioner->chunk_bound;
    const size_t grown = SW_MIN(first + 2 * strand_of(partitioner, bucket, lane)->bytes, full);
    const size_t capacity = sw_round_up(SW_MAX(SW_PAGE_HEADER + needed, grown), SW_DISK_BLOCK);
    if (capacity > (size_t)SW_PAGE_BLOCKS_MAX * SW_DISK_BLOCK)
        return sw_fail(ctx, SW_DATA, "a row of %zu MiB is larger than a row may be (%zu MiB)",
                       needed / SW_MIB, SW_ROW_BYTES_MAX / SW_MIB);
    state->page_bytes += sw_page_footprint(capacity);
    SW_TRY(spill_down_to(partitioner, lane, partitioner->page_budget));
    state->pages[bucket] = sw_page_new(partitioner->set.heap, capacity);
    SW_NEED(ctx, state->pages[bucket]);
    return SW_OK;
}

/* Closes the bucket's chunk, and opens one that can take a row with so much text. */
static sw_status renew_chunk(sw_partitioner *partitioner, int lane, int bucket, size_t text_bytes)
{
    lane_state *state = partitioner->lanes[lane];
    close_chunk(partitioner, lane, bucket);
    const size_t needed = partitioner->chunk_bound + text_bytes;
    sw_page *page = state->pages[bucket];
    if (!page || page->capacity - page->size < needed) {
        SW_TRY(open_page(partitioner, lane, bucket, needed));
        page = state->pages[bucket];
    }
    sw_store64(page->bytes + page->size + offsetof(sw_chunk_header, morsel), (uint64_t)state->morsel);
    state->chunks[bucket] = (open_chunk){page->bytes + page->size + sizeof(sw_chunk_header),
                                         (uint32_t)(page->capacity - page->size - partitioner->chunk_bound),
                                         (uint32_t)partitioner->set.chunk_rows};
    return sw_strand_mark_chunk(strand_of(partitioner, bucket, lane), state->morsel, page->size);
}

typedef struct {
    uint32_t slots[SW_BATCH_ROWS];
    char *texts[SW_BATCH_ROWS];
} placement;

/* Finds room for rows, up to the first that its chunk cannot take. */
SW_INLINE size_t place_rows(open_chunk *restrict chunks, uint32_t chunk_rows,
                            const uint16_t *restrict buckets, const size_t *restrict text_bytes, size_t row,
                            size_t end, placement *restrict places)
{
    for (; row < end; row++) {
        open_chunk *chunk = &chunks[buckets[row]];
        if (SW_UNLIKELY(!chunk->rows_left || (text_bytes && text_bytes[row] > chunk->text_room)))
            break;
        places->slots[row] = (buckets[row] + 1) * chunk_rows - chunk->rows_left--;
        if (text_bytes) {
            places->texts[row] = chunk->text;
            chunk->text += text_bytes[row];
            chunk->text_room -= (uint32_t)text_bytes[row];
        }
    }
    return row;
}

static sw_status start_lane(sw_partitioner *partitioner, lane_state *state)
{
    state->work = sw_heap_new(partitioner->set.heap);
    state->chunks = SW_NEW(state->work, open_chunk, partitioner->bucket_count + 8);
    state->pages = SW_NEW(state->work, sw_page *, partitioner->bucket_count);
    state->stage = sw_stage_new(state->work, partitioner->set.schema, (size_t)partitioner->bucket_count,
                                partitioner->set.chunk_rows);
    SW_NEED(partitioner->set.ctx, state->chunks && state->pages && state->stage);
    return SW_OK;
}

sw_status sw_partitioner_add(sw_partitioner *partitioner, int lane, int64_t morsel, const sw_batch *rows,
                             const uint16_t *buckets)
{
    static const uint16_t first_bucket[SW_BATCH_ROWS];
    sw_ctx *ctx = partitioner->set.ctx;
    lane_state *state = partitioner->lanes[lane];
    SW_ASSERT(ctx, rows->rows <= SW_BATCH_ROWS && !partitioner->sealed);
    if (!state->work)
        SW_TRY(start_lane(partitioner, state));
    if (!partitioner->ordered)
        morsel = (int64_t)(state->rows / SW_MORSEL_ROWS) * ctx->lanes + lane;
    else if (morsel != state->morsel)
        close_chunks(partitioner, lane);
    state->morsel = morsel;
    state->rows += rows->rows;
    buckets = buckets ? buckets : first_bucket;

    const size_t *text_bytes;
    SW_TRY(sw_stage_take(state->stage, rows, &text_bytes));
    const uint32_t chunk_rows = (uint32_t)partitioner->set.chunk_rows;
    placement places;
    for (size_t row = 0, staged = 0;;) {
        row = text_bytes
                  ? place_rows(state->chunks, chunk_rows, buckets, text_bytes, row, rows->rows, &places)
                  : place_rows(state->chunks, chunk_rows, buckets, NULL, row, rows->rows, &places);
        if (row == rows->rows || state->chunks[buckets[row]].text) {
            sw_stage_put(state->stage, staged, row, places.slots, places.texts);
            staged = row;
        }
        if (row == rows->rows)
            return SW_OK;
        const int bucket = buckets[row];
        SW_TRY(renew_chunk(partitioner, lane, bucket, text_bytes ? text_bytes[row] : 0));
        /* A row that is longer than a page gets one to itself, which must not stay open. */
        if (text_bytes && state->pages[bucket]->capacity > partitioner->set.page_size) {
            row = place_rows(state->chunks, chunk_rows, buckets, text_bytes, row, row + 1, &places);
            sw_stage_put(state->stage, staged, row, places.slots, places.texts);
            staged = row;
            close_chunk(partitioner, lane, bucket);
            SW_TRY(close_page(partitioner, lane, bucket));
        }
    }
}

SW_VECTORIZED static void pick_buckets(const uint64_t *restrict hashes, size_t rows, uint32_t count,
                                       uint16_t *restrict buckets)
{
    for (size_t i = 0; i < rows; i++)
        buckets[i] = (uint16_t)((hashes[i] >> 32) * count >> 32);
}

void sw_hash_to_buckets(const sw_batch *rows, int key_count, int depth, int bucket_count, uint16_t *buckets)
{
    uint64_t hashes[SW_BATCH_ROWS];
    /* Seed 0 is the key table's. */
    sw_hash_rows(rows->columns, key_count, rows->rows, (uint64_t)depth + 1, hashes);
    pick_buckets(hashes, rows->rows, (uint32_t)bucket_count, buckets);
}

sw_status sw_partitioner_add_hashed(sw_partitioner *partitioner, int lane, int64_t morsel,
                                    const sw_batch *rows, int key_count, int depth)
{
    uint16_t buckets[SW_BATCH_ROWS];
    if (partitioner->bucket_count == 1)
        return sw_partitioner_add(partitioner, lane, morsel, rows, NULL);
    sw_hash_to_buckets(rows, key_count, depth, partitioner->bucket_count, buckets);
    return sw_partitioner_add(partitioner, lane, morsel, rows, buckets);
}

/* Dropping buckets does not keep count. */
static size_t count_kept(const sw_partitioner *partitioner, int lane)
{
    size_t bytes = 0;
    for (int bucket = 0; bucket < partitioner->bucket_count; bucket++) {
        const sw_strand *strand = strand_of(partitioner, bucket, lane);
        for (uint32_t page = strand->spilled_count; page < strand->page_count; page++)
            bytes += sw_page_footprint(sw_strand_kept_page(strand, page)->capacity);
    }
    return bytes;
}

static sw_status seal_lane(void *arg, int lane)
{
    sw_partitioner *partitioner = arg;
    lane_state *state = partitioner->lanes[lane];
    if (state->work) {
        close_chunks(partitioner, lane);
        for (int bucket = 0; bucket < partitioner->bucket_count; bucket++)
            SW_TRY(close_page(partitioner, lane, bucket));
    } else {
        state->work = sw_heap_new(partitioner->set.heap);
        SW_NEED(partitioner->set.ctx, state->work);
    }
    state->page_bytes = count_kept(partitioner, lane);
    SW_TRY(spill_down_to(partitioner, lane, partitioner->page_budget));
    if (state->writer)
        SW_TRY(sw_page_writer_drain(state->writer));
    sw_heap_free(state->work);
    *state = (lane_state){.highest_kept = state->highest_kept};
    return SW_OK;
}

sw_status sw_partitioner_seal(sw_partitioner *partitioner, size_t keep)
{
    sw_ctx *ctx = partitioner->set.ctx;
    partitioner->sealed = true;
    partitioner->page_budget = ctx->settings.force_spill ? 0 : keep / (size_t)ctx->lanes;
    if (sw_partitioner_bytes(partitioner) > SW_MAX(keep, 8 * SW_MIB))
        return sw_parallel(ctx, seal_lane, partitioner);
    for (int lane = 0; lane < ctx->lanes; lane++)
        SW_TRY(seal_lane(partitioner, lane));
    return SW_OK;
}

size_t sw_partitioner_bytes(const sw_partitioner *partitioner)
{
    return sw_heap_bytes(partitioner->set.heap);
}

size_t sw_partitioner_kept_bytes(const sw_partitioner *partitioner)
{
    size_t bytes = 0;
    for (int lane = 0; lane < partitioner->set.ctx->lanes; lane++)
        bytes += count_kept(partitioner, lane);
    return bytes;
}

static sw_bucket_size measure(const sw_partitioner *partitioner, int first, int end)
{
    sw_bucket_size size = {0};
    uint64_t pages = 0, restored = 0;
    for (const sw_strand *strand = strand_of(partitioner, first, 0); strand < strand_of(partitioner, end, 0);
         strand++) {
        size.rows += strand->rows;
        size.stored_bytes += strand->bytes;
        size.text_bytes += strand->text_bytes + strand->affix_bytes.left_out;
        restored += strand->affix_bytes.restored;
        pages += strand->page_count;
    }
    const uint64_t column_bytes = size.rows * sw_schema_row_width(partitioner->set.schema);
    size.load_bytes = column_bytes + restored + (column_bytes + restored) / 8 + SW_MIN(restored / 2, SW_MIB);
    if (partitioner->set.has_strings)
        size.load_bytes += size.stored_bytes + pages * sw_page_footprint(SW_DISK_BLOCK / 2);
    return size;
}

sw_bucket_size sw_bucket_measure(const sw_partitioner *partitioner, int bucket)
{
    return measure(partitioner, bucket, bucket + 1);
}

sw_bucket_size sw_partitioner_measure(const sw_partitioner *partitioner)
{
    return measure(partitioner, 0, partitioner->bucket_count);
}

void sw_bucket_drop(sw_partitioner *partitioner, int bucket)
{
    for (int lane = 0; lane < partitioner->set.ctx->lanes; lane++)
        sw_strand_release(strand_of(partitioner, bucket, lane), partitioner->set.space);
}
