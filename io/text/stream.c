/* The rows of text files as a stream. Each lane turns its blocks into batches, a tile at a time; strings stay
 * in the block. A lane that meets a bad row first waits for all earlier morsels to end, so the earliest one
 * is reported, and rejects are written in order. */
#include "core/turn.h"
#include "io/text/convert.h"
#include "io/text/feed.h"
#include "io/text/rejects.h"

/* A lane holds this much of its rejects before it waits to write them. */
static const size_t HELD_REJECT_BYTES = 64 * SW_KIB;

typedef struct {
    int64_t morsel;
    sw_text_parser *parser;
    sw_text_tile tile;
    sw_column *columns;
    sw_vector *vectors;
    sw_batch batch;
    sw_buffer items;
    sw_reject_list rejects;
} text_lane;

typedef struct {
    sw_stream stream;
    sw_text_catalog *catalog;
    const sw_text_columns *columns;
    const sw_scan_request *request;
    sw_schema *converted; /* The stream's columns, then those that are only checked. */
    int *wanted;          /* The same, as numbers in `columns`. */
    sw_text_converter *converters;
    size_t batch_rows;
    bool has_started;
    sw_text_feed *feed;
    text_lane **lanes;
    sw_turn *ending;
    sw_rejects rejects;
    _Atomic int64_t rows;
} text_stream;

static sw_status widen(text_stream *self, const char *path, int64_t line, const char *reason)
{
    sw_ctx *ctx = self->stream.ctx;
    if (!ctx->cannot_restart && sw_catalog_can_repeat(self->catalog))
        SW_TRY(sw_catalog_survey(self->catalog));
    if (ctx->cannot_restart || !sw_catalog_can_repeat(self->catalog))
        return sw_fail(ctx, SW_DATA,
                       "%s:%lld: %s; a run that reads or writes a pipe cannot start again with wider types, "
                       "so give the type in schema=",
                       path, (long long)line, reason);
    sw_note(ctx, "%s:%lld: %s; starting again with wider types, which schema= would avoid", path,
            (long long)line, reason);
    return sw_fail(ctx, SW_RESTART, "the types of %s were widened", path);
}

static sw_status write_rejects(text_stream *self, text_lane *lane)
{
    SW_TRY(sw_turn_wait(self->ending, lane->morsel));
    return lane->rejects.count ? sw_rejects_write(&self->rejects, &lane->rejects) : SW_OK;
}

static sw_status settle_flaw(text_stream *self, text_lane *lane, size_t row)
{
    sw_text_tile *tile = &lane->tile;
    const int64_t line = sw_tile_line(tile, row);
    const bool disproves = tile->disproves[row] && !self->columns->is_complete;
    if (self->rejects.draft && (!disproves || !sw_catalog_can_repeat(self->catalog))) {
        SW_TRY(sw_reject(&lane->rejects, tile->path, line, tile->flaws[row], sw_tile_row(tile, row)));
        return lane->rejects.text.size < HELD_REJECT_BYTES ? SW_OK : write_rejects(self, lane);
    }
    SW_TRY(write_rejects(self, lane));
    if (disproves)
        return widen(self, tile->path, line, tile->flaws[row]);
    return sw_fail(self->stream.ctx, SW_DATA, "%s:%lld: %s (rejects= sets such rows aside)", tile->path,
                   (long long)line, tile->flaws[row]);
}

/* The tile's rows are the batch's last, and are not yet counted in it. */
static void drop_flawed_rows(text_lane *lane)
{
    const sw_text_tile *tile = &lane->tile;
    for (sw_column *column = lane->columns; column < lane->columns + lane->batch.column_count; column++) {
        const size_t width = sw_storage_width(column->storage);
        uint8_t *values = column->bools + lane->batch.rows * width, *valid = column->valid + lane->batch.rows;
        for (size_t row = 0, kept = 0; row < tile->rows; row++) {
            memmove(values + kept * width, values + row * width, width);
            valid[kept] = valid[row];
            kept += !tile->flaws[row];
        }
    }
}

static sw_status add_tile(text_stream *self, text_lane *lane)
{
    const sw_text_syntax *syntax = self->catalog->syntax;
    sw_text_tile *tile = &lane->tile;
    const size_t first = lane->batch.rows;
    sw_tile_clear(tile);
    SW_TRY(syntax->split(lane->parser, tile, SW_MIN(SW_TILE_ROWS, self->batch_rows - first)));
    for (int place = 0; place < self->converted->count; place++) {
        sw_column *column = &lane->columns[place];
        sw_str scratch[SW_TILE_ROWS], *texts = column->storage == SW_STRS ? column->strs + first : scratch;
        SW_TRY(syntax->fields(lane->parser, tile, place, &column->text, texts, column->valid + first));
        SW_TRY(sw_convert_texts(&self->converters[place], tile, texts, column, first, &lane->items));
    }
    if (tile->flaw_count) {
        for (size_t row = 0; row < tile->rows; row++)
            if (tile->flaws[row])
                SW_TRY(settle_flaw(self, lane, row));
        drop_flawed_rows(lane);
    }
    lane->batch.rows += tile->rows - tile->flaw_count;
    return SW_OK;
}

static void add_null_rows(const text_stream *self, text_lane *lane)
{
    const size_t first = lane->batch.rows,
                 rows = SW_MIN((size_t)lane->tile.block.null_rows, self->batch_rows - first);
    for (int place = 0; place < lane->batch.column_count; place++) {
        sw_column *column = &lane->columns[place];
        column->has_nulls = true;
        sw_column_set(column, first, rows, (sw_value){.is_null = true, .w = 0});
    }
    lane->tile.block.null_rows -= (int64_t)rows;
    lane->batch.rows += rows;
}

static bool has_rows(const sw_text_tile *tile)
{
    return tile->next < tile->block.text.size;
}

static sw_status fill_batch(text_stream *self, text_lane *lane)
{
    for (int place = 0; place < self->converted->count; place++)
        SW_TRY(sw_column_start(&lane->columns[place], self->batch_rows));
    if (lane->tile.block.null_rows)
        add_null_rows(self, lane);
    while (has_rows(&lane->tile) && lane->batch.rows < self->batch_rows)
        SW_TRY(add_tile(self, lane));
    for (int place = 0; place < lane->batch.column_count; place++) {
        sw_column *column = &lane->columns[place];
        column->has_nulls = memchr(column->valid, 0, lane->batch.rows);
        lane->vectors[place] = sw_column_view(column);
    }
    self->rows += (int64_t)lane->batch.rows;
    return SW_OK;
}

static sw_status start_block(text_stream *self, int number, bool *found)
{
    text_lane *lane = self->lanes[number];
    sw_text_tile *tile = &lane->tile;
    if (tile->block.damage) {
        SW_TRY(write_rejects(self, lane));
        return sw_fail(self->stream.ctx, SW_DATA, "%s:%lld: %s", tile->path,
                       (long long)tile->block.damaged_line, tile->block.damage);
    }
    sw_text_block block;
    int file = -1;
    SW_TRY(sw_check(self->stream.ctx));
    SW_TRY(sw_text_feed_next(self->feed, number, &block, &file));
    if (!(*found = file >= 0))
        return SW_OK;
    sw_tile_start_block(tile, &block);
    tile->path = self->catalog->files[file].name;
    tile->layout = self->catalog->files[file].layout;
    if (self->request->file_of_lane)
        self->request->file_of_lane[number] = file;
    return SW_OK;
}

static sw_status next(sw_stream *stream, int number, const sw_batch **batch)
{
    text_stream *self = (text_stream *)stream;
    text_lane *lane = self->lanes[number];
    bool found = true;
    for (lane->batch.rows = 0; found && !lane->batch.rows;)
        SW_TRY(has_rows(&lane->tile) ? fill_batch(self, lane) : start_block(self, number, &found));
    *batch = found ? &lane->batch : NULL;
    if (found)
        return SW_OK;
    if (lane->rejects.count)
        SW_TRY(write_rejects(self, lane));
    sw_turn_pass(self->ending, lane->morsel);
    return SW_OK;
}

static text_lane *new_lane(const text_stream *self)
{
    sw_heap *heap = self->stream.heap;
    const sw_schema *schema = self->converted;
    text_lane *lane = SW_NEW(heap, text_lane, 1);
    if (!lane)
        return NULL;
    lane->parser = self->catalog->syntax->new_parser(heap, self->columns, self->wanted, schema->count);
    lane->columns = SW_NEW(heap, sw_column, schema->count);
    lane->vectors = SW_NEW(heap, sw_vector, schema->count);
    if (!lane->parser || !lane->columns || !lane->vectors)
        return NULL;
    lane->tile.reasons.heap = lane->items.heap = lane->rejects.text.heap = heap;
    lane->batch = (sw_batch){lane->vectors, self->stream.schema->count, 0};
    for (int place = 0; place < schema->count; place++)
        sw_column_init(&lane->columns[place], heap, sw_storage_of(schema->fields[place].type));
    return lane;
}

static sw_status begin(sw_stream *stream, int number, int64_t morsel, bool *found)
{
    text_stream *self = (text_stream *)stream;
    SW_TRY(sw_text_feed_begin(self->feed, number, morsel, found));
    if (!*found) {
        sw_turn_pass(self->ending, morsel);
        return SW_OK;
    }
    if (!self->lanes[number])
        SW_NEED(stream->ctx, self->lanes[number] = new_lane(self));
    self->lanes[number]->morsel = morsel;
    return SW_OK;
}

static sw_status start(text_stream *self)
{
    sw_ctx *ctx = self->stream.ctx;
    sw_source *source = self->catalog->source;
    bool has_changed = false;
    SW_TRY(sw_catalog_await_pipes(self->catalog, &has_changed));
    if (has_changed && !ctx->cannot_restart)
        return sw_fail(ctx, SW_RESTART, "more rows of %s have come", self->catalog->files[0].name);
    for (int place = 0; place < self->stream.schema->count; place++)
        SW_TRY(sw_text_column_check(ctx, self->converters[place].column, self->converters[place].name));
    return source->options.rejects ? sw_rejects_start(&self->rejects, source) : SW_OK;
}

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    (void)memory;
    text_stream *self = (text_stream *)stream;
    *more = !self->has_started;
    self->has_started = true;
    if (*more)
        return start(self);
    return self->rejects.draft ? sw_rejects_finish(&self->rejects, self->rows) : SW_OK;
}

static sw_status add_converter(text_stream *self, int published)
{
    const sw_field *field = &self->catalog->source->file_schema->fields[published];
    const sw_type scalar = field->type.item ? *field->type.item : field->type;
    const int place = self->converted->count,
              column = self->wanted[place] = self->columns->published[published];
    sw_text_converter *converter = &self->converters[place];
    *converter = (sw_text_converter){.columns = self->columns,
                                     .column = &self->columns->at[column],
                                     .name = field->name,
                                     .is_json = self->catalog->syntax->is_json,
                                     .item_storage = sw_storage_of(scalar)};
    SW_TRY(sw_zone_load(self->stream.heap, scalar.zone, &converter->zone));
    return sw_schema_add(self->converted, field->name, field->type);
}

static sw_status prepare_converters(text_stream *self)
{
    sw_heap *heap = self->stream.heap;
    const sw_source *source = self->catalog->source;
    const int checkable = source->options.rejects ? source->file_schema->count : 0;
    self->converted = sw_schema_new(heap);
    self->wanted = SW_NEW(heap, int, self->request->column_count + checkable);
    self->converters = SW_NEW(heap, sw_text_converter, self->request->column_count + checkable);
    SW_NEED(source->ctx, self->converted && self->wanted && self->converters);
    for (int place = 0; place < self->request->column_count; place++)
        SW_TRY(add_converter(self, self->request->columns[place]));
    /* Which rows are rejected must not depend on the columns that the plan uses. */
    const bool can_widen = sw_catalog_can_repeat(self->catalog);
    for (int i = 0; i < checkable; i++) {
        const sw_field *field = &source->file_schema->fields[i];
        const bool can_reject = field->type.kind != SW_STR &&
                                (!can_widen || self->columns->at[self->columns->published[i]].given);
        if (can_reject && sw_schema_find(self->converted, field->name) < 0)
            SW_TRY(add_converter(self, i));
    }
    return SW_OK;
}

sw_stream *sw_text_read(sw_source *source, const sw_scan_request *request)
{
    static const sw_stream_class ops = {.next_round = next_round, .begin = begin, .next = next};
    sw_ctx *ctx = source->ctx;
    const int count = request->column_count;
    text_stream *self = sw_stream_new(ctx, &ops, sizeof *self,
                                      sw_schema_pick(ctx->run, source->file_schema, request->columns, count));
    if (!self)
        return NULL;
    sw_stream *stream = &self->stream;
    self->catalog = source->format_state;
    self->columns = self->catalog->columns;
    self->request = request;

    self->lanes = SW_NEW(stream->heap, text_lane *, ctx->lanes);
    self->ending = sw_turn_new(stream->heap);
    self->feed = sw_text_feed_new(stream->heap, self->catalog, request, &stream->least_memory);
    if (!self->lanes || !self->ending || !self->feed || prepare_converters(self) != SW_OK)
        return NULL;
    self->batch_rows = sw_batch_rows(ctx, self->converted);
    const size_t lane_bytes = sizeof(text_lane) +
                              self->catalog->syntax->parser_bytes(self->columns, self->converted->count) +
                              (source->options.rejects ? 2 * HELD_REJECT_BYTES : 0);
    stream->least_memory += sw_batch_memory(ctx, self->converted) + (size_t)ctx->lanes * lane_bytes;
    stream->row_estimate = source->row_count < 0 ? -1 : source->row_count / SW_MAX(request->part_count, 1);
    return stream;
}
