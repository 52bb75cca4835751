/* Reads native files as a stream. A morsel is a group, and a batch is a page or a part of one.
 *
 * Memory, for each lane: a decoded page, and one chunk and the dictionary of each column that it reads. */
#include "core/cast.h"
#include "io/native/block_reader.h"
#include "io/native/native.h"
#include "io/stats.h"

static const size_t COLUMN_MEMORY = 128 * SW_KIB;
static const size_t LANE_MEMORY_MAX = 3 * SW_MIB; /* Follows from the writer's sizes of group and page. */

typedef struct {
    sw_cast cast;
    sw_column space;
} widening;

typedef struct {
    enum { STORED, ABSENT, ROW_NUMBER } origin;
    sw_block_reader reader; /* Its `space` serves every origin. */
    widening *widens;       /* If the file has a narrower type. */
} lane_column;

typedef struct {
    sw_heap *heap, *file_heap, *column_heap;
    int file_index;
    bool file_is_cold;
    sw_chunk_source source;
    const sw_schema *schema; /* That the columns are set up for. */
    size_t fresh_bytes;      /* Of column_heap, before anything was read. */
    lane_column *columns;
    int *wanted_as; /* For each column of the file: its place in the request, or -1. */
    sw_stats *stats;
    sw_vector *vectors, *slice;
    sw_column *passed; /* The rows of the early columns that pass the filter. */

    sw_buffer directory;
    sw_native_group group;
    size_t next_page;
    uint64_t next_row;
    sw_batch page, batch;
    size_t given; /* Rows of `page`. */
} reader_lane;

typedef struct {
    sw_stream stream;
    sw_source *source;
    const sw_scan_request *request;
    uint64_t first_group, end_group;
    size_t batch_rows;
    bool started;
    reader_lane *lanes;
} reader;

/* ---- Starting a group ---- */

static sw_status set_up_column(const reader *self, reader_lane *own, int index)
{
    const sw_field *wanted = &self->stream.schema->fields[index];
    const char *row_column = self->source->row_column;
    lane_column *column = &own->columns[index];
    const bool counts_rows = row_column && wanted->name == row_column;
    const int stored = counts_rows ? -1 : sw_schema_find(own->schema, wanted->name);
    column->origin = counts_rows ? ROW_NUMBER : stored < 0 ? ABSENT : STORED;
    const sw_field *field = stored < 0 ? wanted : &own->schema->fields[stored];
    sw_block_reader_init(&column->reader, own->column_heap, field);
    if (stored < 0)
        return SW_OK;
    own->wanted_as[stored] = index;
    if (sw_type_equal(field->type, wanted->type))
        return SW_OK;
    column->widens = SW_NEW(own->column_heap, widening, 1);
    SW_NEED(self->stream.ctx, column->widens);
    sw_column_init(&column->widens->space, own->column_heap, sw_storage_of(wanted->type));
    return sw_cast_prepare(own->column_heap, field->type, wanted->type, SW_CAST_EXACT, &column->widens->cast);
}

static sw_status set_up_columns(const reader *self, reader_lane *own, const sw_schema *schema)
{
    /* Buffers keep their largest size, which adds up when the long strings move between columns. */
    if (schema == own->schema && sw_heap_bytes(own->column_heap) - own->fresh_bytes <= 2 * LANE_MEMORY_MAX)
        return SW_OK;
    const int count = self->request->column_count;
    sw_heap_free(own->column_heap);
    sw_heap *heap = own->column_heap = sw_heap_new(own->heap);
    own->schema = schema;
    own->columns = SW_NEW(heap, lane_column, count);
    own->wanted_as = SW_NEW(heap, int, schema->count);
    SW_NEED(self->stream.ctx, own->columns && own->wanted_as);
    memset(own->wanted_as, -1, (size_t)schema->count * sizeof *own->wanted_as);
    for (int i = 0; i < count; i++)
        SW_TRY(set_up_column(self, own, i));
    own->fresh_bytes = sw_heap_bytes(heap);
    return SW_OK;
}

static sw_status open_file_of(const reader *self, reader_lane *own, uint64_t group)
{
    const sw_native_file *files = sw_native_files(self->source);
    int index = own->file_index;
    while (group >= files[index + 1].first_group)
        index++;
    if (own->file_heap && index == own->file_index)
        return SW_OK;
    sw_heap_free(own->file_heap);
    own->file_heap = sw_heap_new(own->heap);
    own->file_index = index;
    own->file_is_cold = false;
    SW_NEED(self->stream.ctx, own->file_heap);
    sw_native_summary summary;
    SW_TRY(sw_native_open(own->file_heap, &self->source->files[index], &own->source.file, &summary,
                          &own->directory));
    if (summary.checksum != files[index].summary.checksum)
        return sw_fail(self->stream.ctx, SW_DATA, "%s changed while it was read; run the job again",
                       own->source.file->path);
    return SW_OK;
}

static sw_status start_blocks(const reader *self, reader_lane *own)
{
    int left = 0;
    for (int i = 0; i < self->request->column_count; i++) {
        left += own->columns[i].origin == STORED;
        if (own->stats)
            own->stats[i] = (sw_stats){.all_nulls = own->columns[i].origin == ABSENT};
    }
    for (int stored = 0; left && stored < own->schema->count; stored++) {
        const sw_native_block block = sw_native_next_block(&own->group);
        const int index = own->wanted_as[stored];
        if (index < 0)
            continue;
        lane_column *column = &own->columns[index];
        const sw_stats stats = sw_block_reader_start(&column->reader, block);
        if (own->group.blocks.damaged || column->reader.block.details.damaged)
            return sw_native_fail(own->source.file, own->group.entry.offset, "the directory of the group");
        if (own->stats)
            own->stats[index] = column->widens ? sw_stats_cast(&column->widens->cast, stats) : stats;
        left--;
    }
    return SW_OK;
}

/* Asks for the whole of the lane's next group if the scan reads most of one, and otherwise for just this
 * group's blocks and the next directory. */
static sw_status read_ahead(const reader *self, reader_lane *own, const sw_native_file *file, uint64_t number)
{
    const sw_native_entry *entry = &own->group.entry;
    const uint64_t upcoming = number + (uint64_t)self->stream.ctx->lanes;
    sw_native_entry ahead = {0};
    if (upcoming < file->summary.groups)
        SW_TRY(sw_native_read_entry(own->source.file, &file->summary, upcoming, &ahead));
    uint64_t wanted = 0;
    for (int i = 0; i < self->request->column_count; i++)
        wanted += own->columns[i].reader.block.size;
    if (2 * wanted > entry->blocks_size) {
        sw_file_read_ahead(own->source.file, ahead.offset,
                           (uint64_t)ahead.blocks_size + ahead.directory_size);
        return SW_OK;
    }
    for (int i = 0; i < self->request->column_count; i++)
        sw_file_read_ahead(own->source.file, own->columns[i].reader.block.offset,
                           own->columns[i].reader.block.size);
    sw_file_read_ahead(own->source.file, ahead.offset + ahead.blocks_size, ahead.directory_size);
    return SW_OK;
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    const reader *self = (reader *)stream;
    const sw_scan_request *request = self->request;
    reader_lane *own = &self->lanes[lane];
    const uint64_t group = self->first_group + (uint64_t)morsel;
    *found = group < self->end_group;
    if (!*found)
        return SW_OK;
    SW_TRY(open_file_of(self, own, group));
    const sw_native_file *file = &sw_native_files(self->source)[own->file_index];
    if (request->file_of_lane)
        request->file_of_lane[lane] = own->file_index;
    SW_TRY(set_up_columns(self, own, file->schema));
    SW_TRY(sw_native_read_group(own->source.file, &file->summary, group - file->first_group, &own->directory,
                                &own->group));
    SW_TRY(start_blocks(self, own));
    const bool skips = request->may_match && !request->may_match(request->arg, lane, own->stats);
    own->file_is_cold =
        own->file_is_cold ||
        (!skips &&
         !sw_file_is_cached(own->source.file, own->group.entry.offset + own->group.entry.blocks_size / 2));
    if (own->file_is_cold && !skips)
        SW_TRY(read_ahead(self, own, file, group - file->first_group));
    own->next_page = skips ? own->group.pages : 0;
    own->next_row = file->first_row + own->group.entry.first_row;
    own->page.rows = own->given = 0;
    stream->ctx->progress.done += (uint64_t)own->group.entry.blocks_size + own->group.entry.directory_size;
    return SW_OK;
}

/* ---- Reading pages ---- */

static sw_status read_column(reader_lane *own, int index, sw_page page)
{
    lane_column *column = &own->columns[index];
    sw_column *space = &column->reader.space;
    sw_vector *out = &own->vectors[index];
    if (column->origin == STORED) {
        sw_vector stored;
        SW_TRY(sw_block_read(&column->reader, &own->source, own->next_page, page,
                             column->widens ? &stored : out));
        widening *widens = column->widens;
        return widens ? sw_cast_vector(&widens->cast, &stored, page.pick_count, &widens->space, out, NULL)
                      : SW_OK;
    }
    SW_TRY(sw_column_fill(space, (sw_value){.is_null = column->origin == ABSENT, .w = 0}, page.pick_count));
    for (size_t i = 0; column->origin == ROW_NUMBER && i < page.pick_count; i++)
        space->ints[i] = (int64_t)(own->next_row + (page.picks ? page.picks[i] : i));
    *out = sw_column_view(space);
    return SW_OK;
}

/* Decodes the early columns, and narrows them and the page to the rows that pass. */
static sw_status filter_page(const reader *self, int lane, sw_page *page)
{
    const sw_scan_request *request = self->request;
    reader_lane *own = &self->lanes[lane];
    for (int i = 0; i < request->early_count; i++)
        SW_TRY(read_column(own, i, *page));
    const sw_batch early = {own->vectors, request->early_count, page->rows};
    SW_TRY(request->filter(request->arg, lane, &early, &page->picks, &page->pick_count));
    if (page->pick_count == page->rows)
        page->picks = NULL;
    for (int i = 0; page->picks && page->pick_count && i < request->early_count; i++)
        SW_TRY(sw_gather(&own->vectors[i], page->picks, page->pick_count, &own->passed[i], &own->vectors[i]));
    return SW_OK;
}

static sw_status read_page(const reader *self, int lane)
{
    const sw_scan_request *request = self->request;
    reader_lane *own = &self->lanes[lane];
    const size_t rows = sw_get_varint(&own->group.page_rows);
    sw_page page = {.rows = rows, .pick_count = rows};
    if (request->filter)
        SW_TRY(filter_page(self, lane, &page));
    for (int i = request->filter ? request->early_count : 0; page.pick_count && i < request->column_count;
         i++)
        SW_TRY(read_column(own, i, page));
    own->page = (sw_batch){own->vectors, request->column_count, page.pick_count};
    own->given = 0;
    own->next_page++;
    own->next_row += rows;
    return SW_OK;
}

static sw_status next(sw_stream *stream, int lane, const sw_batch **batch)
{
    const reader *self = (reader *)stream;
    reader_lane *own = &self->lanes[lane];
    *batch = NULL;
    while (own->given == own->page.rows) {
        if (own->next_page == own->group.pages)
            return SW_OK;
        SW_TRY(read_page(self, lane));
    }
    own->batch = sw_batch_slice(&own->page, own->given, SW_MIN(own->page.rows - own->given, self->batch_rows),
                                own->slice);
    own->given += own->batch.rows;
    *batch = &own->batch;
    return SW_OK;
}

/* ---- Opening ---- */

static sw_status open_lane(const reader *self, reader_lane *own)
{
    const sw_scan_request *request = self->request;
    sw_heap *heap = own->heap = own->directory.heap = own->source.stored.heap =
        sw_heap_new(self->stream.heap);
    own->vectors = SW_NEW(heap, sw_vector, request->column_count);
    own->slice = SW_NEW(heap, sw_vector, request->column_count);
    own->passed = SW_NEW(heap, sw_column, request->early_count);
    own->stats = request->may_match ? SW_NEW(heap, sw_stats, request->column_count) : NULL;
    SW_NEED(self->stream.ctx,
            own->vectors && own->slice && own->passed && (own->stats || !request->may_match));
    for (int i = 0; i < request->early_count; i++)
        sw_column_init(&own->passed[i], heap, sw_storage_of(self->stream.schema->fields[i].type));
    return SW_OK;
}

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    (void)memory;
    reader *self = (reader *)stream;
    *more = !self->started;
    self->started = true;
    for (int lane = 0; *more && lane < stream->ctx->lanes; lane++)
        SW_TRY(open_lane(self, &self->lanes[lane]));
    return SW_OK;
}

static const sw_stream_class READER = {next_round, begin, next};

static size_t least_memory(const sw_ctx *ctx, const sw_schema *schema)
{
    size_t buffers = 0;
    for (int i = 0; i < schema->count; i++)
        buffers += sw_storage_of(schema->fields[i].type) == SW_STRS ? 6 * COLUMN_MEMORY : COLUMN_MEMORY;
    const size_t states =
        (size_t)schema->count * (sizeof(lane_column) + 2 * sizeof(sw_vector) + 6 * (size_t)SW_SLACK);
    return (size_t)ctx->lanes * (SW_MIN(buffers, LANE_MEMORY_MAX) + states);
}

sw_stream *sw_native_read(sw_source *source, const sw_scan_request *request)
{
    sw_ctx *ctx = source->ctx;
    const sw_schema *schema =
        sw_schema_pick(ctx->run, source->file_schema, request->columns, request->column_count);
    reader *self = sw_stream_new(ctx, &READER, sizeof *self, schema);
    if (!self || !(self->lanes = SW_NEW(self->stream.heap, reader_lane, ctx->lanes)))
        return NULL;
    const sw_native_file *total = &sw_native_files(source)[source->file_count];
    const uint64_t parts = (uint64_t)SW_MAX(request->part_count, 1),
                   part = request->part_count ? (uint64_t)request->part : 0;
    self->source = source;
    self->request = request;
    self->first_group = total->first_group * part / parts;
    self->end_group = total->first_group * (part + 1) / parts;
    self->batch_rows = sw_batch_rows(ctx, schema);
    self->stream.row_estimate = (int64_t)(total->first_row / parts);
    self->stream.least_memory = least_memory(ctx, schema);
    return &self->stream;
}
