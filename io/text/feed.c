#include "io/text/feed.h"

#include "core/turn.h"

static const size_t CHUNK_BYTES_MIN = 128 * SW_KIB, CHUNK_BYTES_MAX = 4 * SW_MIB;
static const size_t CHUNK_ROWS = SW_MORSEL_ROWS / 2;
static const size_t OPENING_BYTES = 4 * SW_KIB; /* Opening a file takes as long as parsing this much. */

/* The part of a plain file's rows that end within [from, to). */
typedef struct {
    uint64_t from, to;
} byte_range;

/* A large file. The lane that has its last chunk closes it. */
typedef struct {
    sw_text_input *input; /* NULL if none is open. */
    int file;
    bool is_plain, has_begun;
    byte_range range;
    uint64_t offset; /* Of the next chunk, if it is plain. */
} shared_file;

typedef struct {
    sw_text_chunk chunk;

    /* Of a chunk of a shared file. */
    shared_file claimed; /* As it was before this chunk. */
    bool closes;
    sw_text_block block;
    bool has_block;

    /* Of a run of small files. */
    int next_file, end_file;
    sw_text_input *input; /* Of next_file. */
    sw_text_cutter cutter;
} feed_lane;

struct sw_text_feed {
    sw_ctx *ctx;
    sw_heap *heap;
    const sw_text_catalog *catalog;
    size_t chunk_bytes;
    byte_range share; /* Of all files, laid end to end. */
    feed_lane *lanes;

    sw_turn *claiming;
    int next_file;
    uint64_t next_start; /* Of next_file, among all. */
    shared_file shared;

    sw_turn *cutting;
    sw_text_cutter cutter;
};

static bool is_small(const sw_text_feed *feed, const sw_text_file *file)
{
    return !file->pipe && sw_text_bytes(file) < feed->chunk_bytes &&
           file->input_kib * SW_KIB <= SW_MAX(feed->chunk_bytes, SW_MIB);
}

/* Each file has a byte of its own in the whole, even an empty one or a pipe. */
static uint64_t span_of(const sw_text_file *file)
{
    return file->size + 1;
}

/* Whether next_file starts within this stream's share, which then reads all of it unless it is plain. */
static bool starts_in_share(const sw_text_feed *feed)
{
    return feed->next_start >= feed->share.from && feed->next_start < feed->share.to;
}

static bool ends_in_share(const sw_text_feed *feed)
{
    return feed->next_start + span_of(&feed->catalog->files[feed->next_file]) <= feed->share.to;
}

static void pass_file(sw_text_feed *feed)
{
    feed->next_start += span_of(&feed->catalog->files[feed->next_file++]);
}

static bool is_wanted(const sw_text_feed *feed)
{
    const sw_text_file *file = &feed->catalog->files[feed->next_file];
    if (!file->layout || !sw_catalog_is_plain(feed->catalog, feed->next_file))
        return file->layout && starts_in_share(feed);
    return feed->next_start < feed->share.to && feed->next_start + span_of(file) > feed->share.from;
}

static bool is_for_one_lane(const sw_text_feed *feed)
{
    return is_small(feed, &feed->catalog->files[feed->next_file]) && starts_in_share(feed) &&
           (ends_in_share(feed) || !sw_catalog_is_plain(feed->catalog, feed->next_file));
}

static sw_status spend_pipe(sw_text_feed *feed, const sw_text_file *file)
{
    if (!file->pipe || file->pipe->has_ended)
        return SW_OK;
    if (file->pipe->is_spent)
        return sw_fail(feed->ctx, SW_PLAN,
                       "the plan reads %s twice, which a pipe does not allow; save it to a file first",
                       file->name);
    file->pipe->is_spent = true;
    feed->ctx->cannot_restart = true;
    return SW_OK;
}

static sw_status open_shared(sw_text_feed *feed)
{
    const sw_text_file *file = &feed->catalog->files[feed->next_file];
    SW_TRY(spend_pipe(feed, file));
    const uint64_t first_row = file->layout->preamble.size;
    const uint64_t from = feed->share.from - SW_MIN(feed->share.from, feed->next_start);
    feed->shared = (shared_file){
        .input = sw_catalog_open(feed->catalog, feed->heap, feed->next_file, true),
        .file = feed->next_file,
        .is_plain = sw_catalog_is_plain(feed->catalog, feed->next_file),
        .range = {SW_MAX(from, first_row),
                  SW_MAX(SW_MIN(feed->share.to - feed->next_start, span_of(file)), first_row)},
        .offset = first_row,
    };
    SW_NEED(feed->ctx, feed->shared.input);
    pass_file(feed);
    return SW_OK;
}

static sw_status read_on(sw_text_feed *feed, sw_text_input *input, sw_text_chunk *chunk, size_t size)
{
    const uint64_t before = input->file_bytes;
    SW_TRY(sw_chunk_start(chunk, size));
    SW_TRY(sw_text_input_read(input, chunk->data, size, &chunk->size));
    chunk->is_last = chunk->size < size;
    chunk->damage = chunk->is_last ? input->damage : NULL;
    feed->ctx->progress.done += input->file ? input->file_bytes - before : chunk->size;
    return SW_OK;
}

static sw_status claim_chunk(sw_text_feed *feed, feed_lane *lane)
{
    shared_file *shared = &feed->shared;
    lane->claimed = *shared;
    shared->has_begun = true;
    if (shared->is_plain) {
        /* What lies before the range is cut too, for its quotes and its lines. */
        const uint64_t stop = shared->offset < shared->range.from ? shared->range.from : shared->range.to;
        const uint64_t size = shared->input->file->size,
                       end = SW_MIN(stop, shared->offset + feed->chunk_bytes);
        SW_TRY(sw_chunk_start(&lane->chunk, feed->chunk_bytes));
        lane->chunk.size = SW_MIN(end, size) - shared->offset;
        lane->chunk.is_last = end > size;
        lane->closes = end == shared->range.to;
        shared->offset = end;
    } else {
        SW_TRY(read_on(feed, shared->input, &lane->chunk, feed->chunk_bytes));
        lane->closes = lane->chunk.is_last;
    }
    if (lane->closes)
        shared->input = NULL;
    return SW_OK;
}

static sw_status claim(sw_text_feed *feed, feed_lane *lane)
{
    const int file_count = feed->catalog->source->file_count;
    if (feed->shared.input)
        return claim_chunk(feed, lane);
    while (feed->next_file < file_count && !is_wanted(feed))
        pass_file(feed);
    if (feed->next_file < file_count && !is_for_one_lane(feed)) {
        SW_TRY(open_shared(feed));
        return claim_chunk(feed, lane);
    }
    lane->next_file = feed->next_file;
    for (uint64_t bytes = 0;
         bytes < feed->chunk_bytes && feed->next_file < file_count && is_for_one_lane(feed); pass_file(feed))
        bytes += sw_text_bytes(&feed->catalog->files[feed->next_file]) + OPENING_BYTES;
    lane->end_file = feed->next_file;
    return SW_OK;
}

static sw_status close_input(sw_text_input *input)
{
    if (input->file)
        SW_TRY(sw_file_check_unchanged(input->file));
    sw_heap_free(input->heap);
    return SW_OK;
}

static void start_cutter(sw_text_cutter *cutter, const sw_text_layout *layout)
{
    sw_cutter_start(cutter, layout->dialect, layout->field_count == 1, layout->first_line);
}

static sw_status cut_shared(sw_text_feed *feed, feed_lane *lane, int64_t morsel)
{
    const shared_file *claimed = &lane->claimed;
    const sw_text_layout *layout = feed->catalog->files[claimed->file].layout;
    const bool is_before_range = claimed->is_plain && claimed->offset < claimed->range.from;
    if (claimed->is_plain) {
        sw_file *file = claimed->input->file;
        SW_TRY(sw_file_read_at(file, lane->chunk.data, lane->chunk.size, claimed->offset));
        const uint64_t upcoming = claimed->offset + (uint64_t)feed->ctx->lanes * feed->chunk_bytes;
        if (upcoming < claimed->range.to && !sw_file_is_cached(file, upcoming + feed->chunk_bytes - 1))
            sw_file_read_ahead(file, upcoming, feed->chunk_bytes);
        feed->ctx->progress.done += is_before_range ? 0 : lane->chunk.size;
    }
    sw_chunk_skim(&lane->chunk, layout->dialect);
    SW_TRY(sw_turn_wait(feed->cutting, morsel));
    if (!claimed->has_begun)
        start_cutter(&feed->cutter, layout);
    SW_TRY(sw_cut(&feed->cutter, &lane->chunk, &lane->block));
    if (lane->block.damage)
        SW_NEED(feed->ctx, lane->block.damage = sw_format(feed->heap, "%s", lane->block.damage));
    lane->has_block = !is_before_range || lane->block.damage;
    if (!claimed->has_begun && !is_before_range && claimed->input->file)
        feed->ctx->progress.done += layout->preamble.size * claimed->is_plain;
    return lane->closes ? close_input(claimed->input) : SW_OK;
}

sw_status sw_text_feed_begin(sw_text_feed *feed, int number, int64_t morsel, bool *found)
{
    feed_lane *lane = &feed->lanes[number];
    lane->claimed.input = NULL;
    lane->next_file = lane->end_file = 0;
    SW_TRY(sw_turn_wait(feed->claiming, morsel));
    SW_TRY(claim(feed, lane));
    sw_turn_pass(feed->claiming, morsel);
    if (lane->claimed.input)
        SW_TRY(cut_shared(feed, lane, morsel));
    sw_turn_pass(feed->cutting, morsel);
    *found = lane->claimed.input || lane->next_file < lane->end_file;
    return SW_OK;
}

static sw_status read_small(sw_text_feed *feed, feed_lane *lane, sw_text_block *block)
{
    const sw_text_layout *layout = feed->catalog->files[lane->next_file].layout;
    if (!lane->input) {
        SW_NEED(feed->ctx, lane->input = sw_catalog_open(feed->catalog, feed->heap, lane->next_file, true));
        feed->ctx->progress.done += lane->input->file_bytes;
        start_cutter(&lane->cutter, layout);
    }
    SW_TRY(read_on(feed, lane->input, &lane->chunk, feed->chunk_bytes));
    sw_chunk_skim(&lane->chunk, layout->dialect);
    SW_TRY(sw_cut(&lane->cutter, &lane->chunk, block));
    if (!lane->chunk.is_last)
        return SW_OK;
    SW_TRY(close_input(lane->input));
    lane->input = NULL;
    lane->next_file++;
    return SW_OK;
}

sw_status sw_text_feed_next(sw_text_feed *feed, int number, sw_text_block *block, int *file)
{
    feed_lane *lane = &feed->lanes[number];
    *file = -1;
    if (lane->has_block) {
        lane->has_block = false;
        *block = lane->block;
        *file = lane->claimed.file;
        return SW_OK;
    }
    while (lane->next_file < lane->end_file && !feed->catalog->files[lane->next_file].layout)
        lane->next_file++;
    if (lane->next_file == lane->end_file)
        return SW_OK;
    *file = lane->next_file;
    return read_small(feed, lane, block);
}

static size_t choose_chunk_bytes(const sw_ctx *ctx, const sw_text_catalog *catalog)
{
    uint64_t total = 0;
    for (int i = 0; i < catalog->source->file_count; i++)
        total += catalog->files[i].pipe ? UINT32_MAX : sw_text_bytes(&catalog->files[i]) + OPENING_BYTES;
    const size_t lanes = (size_t)ctx->lanes;
    const size_t affordable = SW_MIN(sw_memory_total(ctx) / lanes / 24, CHUNK_BYTES_MAX);
    const size_t wanted = SW_MIN(SW_MAX(catalog->row_bytes * CHUNK_ROWS, SW_MIB / 2), total / lanes / 8);
    return sw_round_up(SW_MAX(SW_MIN(affordable, wanted), CHUNK_BYTES_MIN), 4 * SW_KIB);
}

static size_t needed_bytes(const sw_text_feed *feed)
{
    const sw_text_catalog *catalog = feed->catalog;
    size_t small_input = 0, shared_input = 0;
    for (int i = 0; i < catalog->source->file_count; i++) {
        size_t *largest = is_small(feed, &catalog->files[i]) ? &small_input : &shared_input;
        *largest = SW_MAX(*largest, catalog->files[i].input_kib * SW_KIB);
    }
    /* A long row is joined to its last chunk in a buffer of its own. */
    const size_t joined =
        catalog->longest_row > 4 * SW_KIB ? 2 * catalog->longest_row + feed->chunk_bytes : 0;
    /* The JSON parser keeps two bits for each byte. */
    const size_t marks = catalog->syntax->is_json ? SW_MAX(feed->chunk_bytes, joined) / 4 : 0;
    return (size_t)feed->ctx->lanes * (feed->chunk_bytes + joined + marks + small_input + 16 * SW_KIB) +
           joined + shared_input;
}

sw_text_feed *sw_text_feed_new(sw_heap *heap, const sw_text_catalog *catalog, const sw_scan_request *request,
                               size_t *bytes)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    sw_text_feed *feed = SW_NEW(heap, sw_text_feed, 1);
    if (!feed)
        return NULL;
    *feed = (sw_text_feed){.ctx = ctx,
                           .heap = heap,
                           .catalog = catalog,
                           .chunk_bytes = choose_chunk_bytes(ctx, catalog),
                           .lanes = SW_NEW(heap, feed_lane, ctx->lanes),
                           .claiming = sw_turn_new(heap),
                           .cutting = sw_turn_new(heap),
                           .cutter.unfinished.heap = heap};
    if (!feed->lanes || !feed->claiming || !feed->cutting)
        return NULL;
    for (feed_lane *lane = feed->lanes; lane < feed->lanes + ctx->lanes; lane++)
        lane->chunk.space.heap = lane->chunk.joined.heap = lane->cutter.unfinished.heap = heap;
    sw_uwide total = 0;
    for (int i = 0; i < catalog->source->file_count; i++)
        total += span_of(&catalog->files[i]);
    const unsigned parts = (unsigned)SW_MAX(request->part_count, 1),
                   part = parts > 1 ? (unsigned)request->part : 0;
    feed->share = (byte_range){(uint64_t)(total * part / parts), (uint64_t)(total * (part + 1) / parts)};
    *bytes = needed_bytes(feed);
    return feed;
}
