/* The stream of a Parquet scan. It cuts the files into morsels, which depend on the files alone: a row
 * group, a part of a large one, or several small ones, which may span files. */
#include "io/parquet/group_reader.h"

/* Small inputs are still cut into about this many morsels, to keep the lanes busy. */
enum { MORSELS_WANTED = 32 };

typedef struct {
    pq_group_reader *reader;
    pq_position next, end; /* The rest of its morsel, after the rows that the reader has. */
    bool outlasts_others;  /* Its morsel is in a last wave that leaves lanes without one. */
} lane_state;

typedef struct {
    sw_stream stream;
    pq_scan scan;
    const pq_catalog *catalog;
    const pq_position *edges; /* Morsel i runs from edge i to edge i + 1. */
    int64_t morsel_count;
    size_t largest_column; /* The pages of one column, which staging needs at once. */
    bool has_run;
    lane_state *lanes;
} parquet_stream;

static bool is_before(pq_position a, pq_position b)
{
    return a.file != b.file ? a.file < b.file : a.group != b.group ? a.group < b.group : a.row < b.row;
}

/* Moves past the ends of groups and files. */
static pq_position normalize(const parquet_stream *self, pq_position at)
{
    while (at.file < self->scan.source->file_count) {
        const pq_file *file = &self->catalog->files[at.file];
        if (at.group == file->group_count)
            at = (pq_position){.file = at.file + 1};
        else if (at.row == file->groups[at.group].rows)
            at = (pq_position){.file = at.file, .group = at.group + 1};
        else
            break;
    }
    return at;
}

static sw_status cut_morsels(parquet_stream *self, sw_buffer *edges)
{
    const sw_source *source = self->scan.source;
    const int64_t enough = SW_CLAMP(source->row_count / MORSELS_WANTED, SW_BATCH_ROWS, SW_MORSEL_ROWS);
    int64_t gathered = 0;
    pq_position at = normalize(self, (pq_position){0});
    for (; at.file < source->file_count; at = normalize(self, at)) {
        const pq_file *file = &self->catalog->files[at.file];
        const int64_t left = file->groups[at.group].rows - at.row;
        const int64_t rows = file->morsel_rows && left > file->morsel_rows * 3 / 2 ? file->morsel_rows : left;
        if (!gathered || gathered >= enough || rows >= enough) {
            SW_TRY(sw_buffer_append(edges, &at, sizeof at));
            gathered = 0;
        }
        gathered += rows;
        at.row += rows;
    }
    return sw_buffer_append(edges, &at, sizeof at);
}

static sw_status plan_morsels(parquet_stream *self)
{
    sw_buffer edges = {.heap = self->stream.heap};
    SW_TRY(cut_morsels(self, &edges));
    const sw_scan_request *request = self->scan.request;
    const int64_t all = (int64_t)(edges.size / sizeof(pq_position)) - 1,
                  parts = SW_MAX(request->part_count, 1);
    const int64_t part = request->part_count ? request->part : 0, first = all * part / parts;
    self->edges = (const pq_position *)edges.data + first;
    self->morsel_count = all * (part + 1) / parts - first;
    self->stream.row_estimate = self->scan.source->row_count / parts;
    return SW_OK;
}

static size_t busy_lanes(const parquet_stream *self)
{
    return (size_t)SW_CLAMP(self->morsel_count, 1, self->stream.ctx->lanes);
}

/* Asks for room for every page, unless that would starve the rest of the plan. */
static void plan_memory(parquet_stream *self)
{
    const sw_scan_request *request = self->scan.request;
    size_t pages = 0, stored = 0;
    for (int i = 0; i < request->column_count; i++) {
        const pq_column_facts *facts = &self->catalog->columns[request->columns[i]];
        pages += facts->page_bytes + 2 * SW_KIB;
        stored = SW_MAX(stored, facts->stored_bytes);
        self->largest_column = SW_MAX(self->largest_column, facts->page_bytes + facts->stored_bytes);
    }
    const size_t lanes = busy_lanes(self), pool = sw_memory_total(self->stream.ctx);
    const size_t wanted = lanes * (pages + stored + (pages + stored) / 8);
    const size_t staged = lanes * (sw_pq_least_page_memory(&self->scan) + SW_MIB / 2) + self->largest_column;
    const size_t for_pages = wanted <= pool * 2 / 5 ? wanted : SW_CLAMP(staged, pool / 4, pool * 7 / 8);
    self->stream.least_memory = lanes * sw_pq_group_reader_memory(&self->scan) + for_pages;
    self->scan.page_memory = for_pages == wanted ? wanted / lanes : 0;
}

static void share_memory(parquet_stream *self, size_t memory)
{
    const size_t lanes = busy_lanes(self);
    size_t pages = memory - SW_MIN(memory, lanes * sw_pq_group_reader_memory(&self->scan));
    const bool may_stage = !self->scan.page_memory || pages / lanes < self->scan.page_memory;
    if (may_stage && self->largest_column > pages / lanes)
        pages -= SW_MIN(pages, self->largest_column);
    self->scan.page_memory = SW_MAX(pages / lanes, sw_pq_least_page_memory(&self->scan));
}

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    parquet_stream *self = (parquet_stream *)stream;
    *more = !self->has_run && self->morsel_count;
    self->has_run = true;
    if (*more)
        share_memory(self, memory);
    for (int i = 0; !*more && i < stream->ctx->lanes; i++)
        if (self->lanes[i].reader)
            SW_TRY(sw_pq_group_reader_rest(self->lanes[i].reader));
    return SW_OK;
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    parquet_stream *self = (parquet_stream *)stream;
    lane_state *state = &self->lanes[lane];
    *found = morsel < self->morsel_count;
    if (!*found)
        return state->reader ? sw_pq_group_reader_rest(state->reader) : SW_OK;
    if (!state->reader)
        SW_NEED(stream->ctx, state->reader = sw_pq_group_reader_new(stream->heap, &self->scan, lane));
    state->outlasts_others = morsel - lane + stream->ctx->lanes > self->morsel_count;
    state->next = self->edges[morsel];
    state->end = self->edges[morsel + 1];
    return SW_OK;
}

static sw_status start_piece(parquet_stream *self, int lane)
{
    lane_state *state = &self->lanes[lane];
    const pq_position start = state->next;
    const pq_file *file = &self->catalog->files[start.file];
    const bool ends_within = start.file == state->end.file && start.group == state->end.group;
    const int64_t end_row = ends_within ? state->end.row : file->groups[start.group].rows;
    state->next = normalize(self, (pq_position){start.file, start.group, end_row});
    if (self->scan.request->file_of_lane)
        self->scan.request->file_of_lane[lane] = start.file;
    const sw_wide size = self->scan.source->files[start.file].size;
    self->stream.ctx->progress.done += (uint64_t)(size * (end_row - start.row) / file->rows);
    SW_TRY(sw_pq_group_reader_seek(state->reader, start, end_row));
    return state->outlasts_others ? sw_pq_group_reader_preload(state->reader) : SW_OK;
}

static sw_status next(sw_stream *stream, int lane, const sw_batch **batch)
{
    parquet_stream *self = (parquet_stream *)stream;
    lane_state *state = &self->lanes[lane];
    for (;;) {
        SW_TRY(sw_pq_group_reader_next(state->reader, batch));
        if (*batch || !is_before(state->next, state->end))
            return SW_OK;
        SW_TRY(sw_check(stream->ctx));
        SW_TRY(start_piece(self, lane));
    }
}

static const sw_stream_class PARQUET_STREAM = {.next_round = next_round, .begin = begin, .next = next};

sw_stream *sw_pq_read(sw_source *source, const sw_scan_request *request)
{
    sw_ctx *ctx = source->ctx;
    const sw_schema *schema =
        sw_schema_pick(ctx->run, source->file_schema, request->columns, request->column_count);
    parquet_stream *self = sw_stream_new(ctx, &PARQUET_STREAM, sizeof *self, schema);
    if (!self)
        return NULL;
    self->scan = (pq_scan){.source = source,
                           .request = request,
                           .schema = schema,
                           .batch_rows = sw_batch_rows(ctx, schema),
                           .staging_lock = PTHREAD_MUTEX_INITIALIZER};
    self->catalog = source->format_state;
    self->lanes = SW_NEW(self->stream.heap, lane_state, ctx->lanes);
    if (!self->lanes || plan_morsels(self) != SW_OK)
        return NULL;
    plan_memory(self);
    return &self->stream;
}
