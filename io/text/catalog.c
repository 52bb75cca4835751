/* Describing a scan reads the header of every file, a megabyte of rows from the first ones, and a few rows
 * from each of the others. It goes on only for a column that those leave undecided. */
#include "io/text/catalog.h"

#include <poll.h>

static const size_t SAMPLE_BYTES = 1 * SW_MIB;
static const size_t EMPTY_COLUMN_BYTES = 8 * SW_MIB; /* How far to look for a column's first value. */
static const size_t GLANCE_BYTES = 2 * SW_KIB;       /* Of each file, once the sample is taken. */
static const size_t HEAD_BYTES = 32 * SW_KIB;
static const size_t SURVEY_CHUNK_BYTES = 128 * SW_KIB;
static const int PIPE_PATIENCE_MILLIS = 250;

typedef struct {
    sw_text_catalog *catalog;
    sw_text_columns *columns;
    sw_heap *heap;
    sw_text_parser *parser;
    sw_buffer head;
    sw_text_chunk chunk;
    sw_text_cutter cutter;
    sw_text_tile tile;
    uint64_t bytes; /* Of the rows seen. */
    int64_t rows;
    size_t longest_row;
    bool has_skipped;
} surveyor;

/* How much of the text is read. */
typedef enum { A_SAMPLE, UNTIL_DECIDED, EVERYTHING } extent;

static surveyor *new_surveyor(sw_text_catalog *catalog, sw_text_columns *columns)
{
    sw_heap *heap = columns ? sw_heap_new(catalog->source->heap) : NULL;
    surveyor *self = SW_NEW(heap, surveyor, 1);
    if (!self)
        return NULL;
    self->catalog = catalog;
    self->columns = columns;
    self->heap = self->head.heap = self->chunk.space.heap = self->chunk.joined.heap = heap;
    self->cutter.unfinished.heap = self->tile.reasons.heap = heap;
    self->parser = catalog->syntax->new_parser(heap, columns, NULL, 0);
    return self->parser ? self : NULL;
}

static bool is_undecided(const surveyor *self)
{
    sw_text_columns_decide(self->columns);
    for (int i = 0; i < self->columns->names->count; i++) {
        const sw_text_column *column = &self->columns->at[i];
        const sw_doubt doubt = column->reading.doubt;
        if (doubt == SW_ONLY_NULL_WORDS || doubt == SW_DOUBTFUL_ORDER || doubt == SW_DOUBTFUL_MARK)
            return true;
        if (column->reading.type.kind == SW_NULL && !column->children && self->bytes < EMPTY_COLUMN_BYTES)
            return true;
    }
    return false;
}

static bool wants_more(const surveyor *self, extent how_far)
{
    if (how_far == A_SAMPLE)
        return self->bytes < SAMPLE_BYTES;
    return how_far == EVERYTHING || is_undecided(self);
}

/* Damage is left for the stream to report, in its place among the bad rows. */
static sw_status observe_file(surveyor *self, const sw_text_file *file, sw_text_input *input, extent how_far)
{
    sw_text_chunk *chunk = &self->chunk;
    const sw_text_layout *layout = self->tile.layout = file->layout;
    self->tile.path = file->name;
    sw_cutter_start(&self->cutter, layout->dialect, layout->field_count == 1, layout->first_line);
    for (size_t size = wants_more(self, how_far) ? SURVEY_CHUNK_BYTES : GLANCE_BYTES;;) {
        sw_text_block block;
        SW_TRY(sw_check(sw_heap_ctx(self->heap)));
        SW_TRY(sw_chunk_start(chunk, size));
        SW_TRY(sw_text_input_read(input, chunk->data, size, &chunk->size));
        const bool has_ended = chunk->size < size;
        chunk->is_last = has_ended && (!file->pipe || file->pipe->has_ended);
        chunk->damage = has_ended ? input->damage : NULL;
        sw_chunk_skim(chunk, layout->dialect);
        SW_TRY(sw_cut(&self->cutter, chunk, &block));
        sw_tile_start_block(&self->tile, &block);
        SW_TRY(self->catalog->syntax->observe(self->parser, &self->tile, self->columns, &self->rows));
        self->bytes += block.text.size;
        self->longest_row = SW_MAX(self->longest_row, self->cutter.unfinished.size);
        if (has_ended || block.damage || (block.text.size && !wants_more(self, how_far))) {
            self->has_skipped |= !chunk->is_last || block.damage;
            return SW_OK;
        }
        size = SW_CLAMP(self->cutter.unfinished.size / 2, size, 16 * SW_MIB);
    }
}

static sw_status observe_files(surveyor *self, extent how_far)
{
    const sw_text_catalog *catalog = self->catalog;
    self->bytes = self->rows = 0;
    self->has_skipped = false;
    for (int i = 0; i < catalog->source->file_count; i++) {
        if (!catalog->files[i].layout)
            continue;
        if (!wants_more(self, how_far)) {
            self->has_skipped = true;
            break;
        }
        sw_text_input *input = sw_catalog_open(catalog, self->heap, i, false);
        SW_NEED(sw_heap_ctx(self->heap), input);
        SW_TRY(observe_file(self, &catalog->files[i], input, how_far));
        sw_heap_free(input->heap);
    }
    return SW_OK;
}

static size_t pipe_start_size(const sw_ctx *ctx)
{
    return SW_CLAMP(sw_memory_total(ctx) / 16, SAMPLE_BYTES, 4 * SW_MIB);
}

static bool is_waiting(const sw_text_pipe *pipe)
{
    return pipe && !pipe->has_ended && pipe->start.size < pipe_start_size(sw_heap_ctx(pipe->start.heap));
}

/* Whole lines that are not blank. */
static bool has_two_lines(const sw_buffer *text)
{
    int count = 0;
    for (size_t at = 1; at < text->size && count < 2; at++)
        count += (text->data[at] == '\n' || text->data[at] == '\r') && (uint8_t)text->data[at - 1] >= ' ';
    return count == 2;
}

/* Unless `patient`, it stops when a pipe that has given a row falls silent. */
static sw_status fill_pipe_start(sw_text_pipe *pipe, bool patient)
{
    sw_buffer *start = &pipe->start;
    const size_t size = pipe_start_size(sw_heap_ctx(start->heap));
    while (is_waiting(pipe)) {
        struct pollfd watched = {.fd = pipe->input->file->fd, .events = POLLIN};
        if (!patient && has_two_lines(start) && poll(&watched, 1, PIPE_PATIENCE_MILLIS) == 0)
            break;
        size_t got = 0;
        SW_TRY(sw_buffer_reserve(start, SW_MIN(size - start->size, 64 * SW_KIB)));
        SW_TRY(sw_text_input_read_some(pipe->input, start->data + start->size,
                                       SW_MIN(size, start->capacity) - start->size, &got));
        start->size += got;
        pipe->has_ended = !got;
    }
    return SW_OK;
}

static sw_text_input *replay_pipe(const sw_text_pipe *pipe, sw_heap *heap, bool to_the_end)
{
    const sw_str start = {pipe->start.data, pipe->start.size};
    sw_text_input *input =
        sw_text_input_replay(heap, start, to_the_end && !pipe->has_ended ? pipe->input : NULL);
    if (input && pipe->has_ended)
        input->damage = pipe->input->damage;
    return input;
}

static sw_text_input *open_first(surveyor *self, const sw_input_file *listed, sw_text_file *file)
{
    sw_source *source = self->catalog->source;
    sw_text_compression named = SW_UNCOMPRESSED;
    sw_format_of_path(listed->path, &named);
    sw_text_input *input = sw_text_input_open(listed->is_pipe ? source->heap : self->heap, listed, named,
                                              true, source->options.encoding);
    if (!input)
        return NULL;
    *file = (sw_text_file){.name = input->file->borrowed ? input->file->path : listed->path,
                           .size = input->file->size,

                           .compression = input->compression};
    if (!listed->is_pipe)
        return input;
    if (!(file->pipe = SW_NEW(source->heap, sw_text_pipe, 1)))
        return NULL;
    *file->pipe = (sw_text_pipe){.input = input, .start.heap = source->heap};
    return fill_pipe_start(file->pipe, false) == SW_OK ? replay_pipe(file->pipe, self->heap, false) : NULL;
}

/* Reads more and more of the file's start, until that shows where its rows begin. */
static sw_status read_head(surveyor *self, sw_text_file *file, sw_text_input *input,
                           const sw_text_layout *previous)
{
    sw_ctx *ctx = sw_heap_ctx(self->heap);
    sw_buffer *text = &self->head;
    text->size = 0;
    for (size_t size = previous ? previous->preamble.size + GLANCE_BYTES : HEAD_BYTES;;
         size = SW_MAX(2 * size, HEAD_BYTES)) {
        size_t got = 0;
        SW_TRY(sw_buffer_reserve(text, size - text->size));
        SW_TRY(sw_text_input_read(input, text->data + text->size, size - text->size, &got));
        text->size += got;
        const bool has_ended = text->size < size;
        const sw_text_head head = {.path = file->name,
                                   .text = {text->data, text->size},
                                   .is_whole =
                                       has_ended && !input->damage && (!file->pipe || file->pipe->has_ended),
                                   .can_grow = !has_ended && 2 * size <= sw_text_row_limit(ctx),
                                   .format = self->catalog->source->format,
                                   .previous = previous};
        SW_TRY(self->catalog->syntax->find_layout(self->columns, &head, &file->layout));
        if (file->layout || head.is_whole)
            return SW_OK;
        if (has_ended && input->damage)
            return sw_fail(ctx, SW_DATA, "%s:1: %s", file->name, input->damage);
        if (!head.can_grow)
            return sw_fail(ctx, SW_DATA,
                           "%s:1: no row ends within the first %zu KiB; look for a quote that is never "
                           "closed, or raise memory",
                           file->name, text->size / SW_KIB);
    }
}

static sw_status examine_file(surveyor *self, int number, const sw_text_layout **previous)
{
    sw_ctx *ctx = sw_heap_ctx(self->heap);
    sw_text_file *file = &self->catalog->files[number];
    sw_text_input *input = open_first(self, &self->catalog->source->files[number], file);
    SW_NEED(ctx, input);
    SW_TRY(read_head(self, file, input, *previous));
    file->input_kib = (uint32_t)(sw_heap_bytes(input->heap) / SW_KIB);
    if (file->layout) {
        const size_t skipped = file->layout->preamble.size;
        sw_text_input *rows = sw_text_input_replay(
            input->heap, (sw_str){self->head.data + skipped, self->head.size - skipped}, input);
        SW_NEED(ctx, rows);
        SW_TRY(observe_file(self, file, rows, A_SAMPLE));
        *previous = file->layout;
    }
    sw_heap_free(input->heap);
    return SW_OK;
}

bool sw_catalog_can_repeat(const sw_text_catalog *catalog)
{
    for (int i = 0; i < catalog->source->file_count; i++)
        if (catalog->files[i].pipe && !catalog->files[i].pipe->has_ended)
            return false;
    return true;
}

bool sw_catalog_is_plain(const sw_text_catalog *catalog, int file)
{
    const sw_text_file *known = &catalog->files[file];
    return !known->pipe && known->compression == SW_UNCOMPRESSED && !catalog->source->options.encoding;
}

static bool has_waiting_pipe(const sw_text_catalog *catalog)
{
    for (int i = 0; i < catalog->source->file_count; i++)
        if (is_waiting(catalog->files[i].pipe))
            return true;
    return false;
}

static sw_status publish(surveyor *self)
{
    sw_text_catalog *catalog = self->catalog;
    /* Where the run cannot start again, only text can take whatever may come. */
    const bool no_nulls = !sw_catalog_can_repeat(catalog) && !has_waiting_pipe(catalog);
    SW_TRY(sw_text_columns_publish(self->columns, no_nulls, &catalog->source->file_schema));
    const int count = catalog->source->file_schema->count;
    const char **header_names = SW_NEW(catalog->source->heap, const char *, count);
    SW_NEED(catalog->source->ctx, header_names);
    for (int i = 0; i < count; i++)
        header_names[i] = self->columns->names->fields[self->columns->published[i]].name;
    catalog->source->header_names = header_names;
    catalog->columns = self->columns;
    catalog->longest_row = SW_MAX(catalog->longest_row, self->longest_row);
    sw_heap_free(self->heap);
    return SW_OK;
}

static void estimate_rows(const surveyor *self)
{
    sw_text_catalog *catalog = self->catalog;
    sw_source *source = catalog->source;
    uint64_t bytes = 0;
    for (int i = 0; i < source->file_count; i++)
        bytes += sw_text_bytes(&catalog->files[i]);
    catalog->row_bytes = SW_MAX(1, self->bytes / (uint64_t)SW_MAX(self->rows, 1));
    source->row_count =
        self->has_skipped ? SW_MAX((int64_t)(bytes / catalog->row_bytes), self->rows) : self->rows;
    if (!sw_catalog_can_repeat(catalog))
        source->row_count = -1;
}

/* Otherwise the plan would only report an unknown column. */
static sw_status explain_no_columns(const sw_text_catalog *catalog)
{
    const sw_source *source = catalog->source;
    if (catalog->columns->first_flaw)
        return sw_fail(source->ctx, SW_DATA, "%s", catalog->columns->first_flaw);
    if (source->row_count || (catalog->syntax->is_json && !source->options.name_count))
        return SW_OK;
    return sw_fail(source->ctx, SW_DATA,
                   "%s is empty, and so names no columns; give schema= to read it as no rows",
                   catalog->files[0].name);
}

sw_status sw_text_describe(sw_source *source, const sw_text_syntax *syntax)
{
    sw_text_catalog *catalog = source->format_state = SW_NEW(source->heap, sw_text_catalog, 1);
    SW_NEED(source->ctx, catalog);
    *catalog = (sw_text_catalog){.source = source,
                                 .syntax = syntax,
                                 .files = SW_NEW(source->heap, sw_text_file, source->file_count),
                                 .columns = sw_text_columns_new(source, !syntax->is_json),
                                 .survey_lock = PTHREAD_MUTEX_INITIALIZER};
    surveyor *self = new_surveyor(catalog, catalog->columns);
    SW_NEED(source->ctx, self && catalog->files);
    const sw_text_layout *previous = NULL;
    for (int i = 0; i < source->file_count; i++)
        SW_TRY(examine_file(self, i, &previous));

    estimate_rows(self);
    sw_text_columns_match_given(self->columns);
    if (!sw_catalog_can_repeat(catalog))
        SW_TRY(observe_files(self, has_waiting_pipe(catalog) || source->file_count == 1 ? EVERYTHING
                                                                                        : UNTIL_DECIDED));
    else if (self->has_skipped && is_undecided(self))
        SW_TRY(observe_files(self, UNTIL_DECIDED));
    self->columns->is_complete = !self->has_skipped;
    source->types_inferred = true;
    SW_TRY(publish(self));
    return source->file_schema->count ? SW_OK : explain_no_columns(catalog);
}

static sw_status survey(sw_text_catalog *catalog)
{
    surveyor *self = new_surveyor(catalog, sw_text_columns_copy(catalog->columns));
    SW_NEED(catalog->source->ctx, self);
    SW_TRY(observe_files(self, EVERYTHING));
    self->columns->is_complete = sw_catalog_can_repeat(catalog);
    return publish(self);
}

sw_status sw_catalog_survey(sw_text_catalog *catalog)
{
    pthread_mutex_lock(&catalog->survey_lock);
    const sw_status status = catalog->columns->is_complete ? SW_OK : survey(catalog);
    pthread_mutex_unlock(&catalog->survey_lock);
    return status;
}

static bool read_alike(const sw_text_columns *a, const sw_text_columns *b)
{
    for (int i = 0; i < SW_MIN(a->names->count, b->names->count); i++) {
        const sw_reading x = a->at[i].reading, y = b->at[i].reading;
        if (!sw_type_equal(x.type, y.type) || x.notation != y.notation || x.doubt != y.doubt)
            return false;
    }
    return a->names->count == b->names->count;
}

sw_status sw_catalog_await_pipes(sw_text_catalog *catalog, bool *has_changed)
{
    const sw_text_columns *before = catalog->columns;
    *has_changed = false;
    if (!has_waiting_pipe(catalog))
        return SW_OK;
    for (int i = 0; i < catalog->source->file_count; i++)
        if (catalog->files[i].pipe)
            SW_TRY(fill_pipe_start(catalog->files[i].pipe, true));
    SW_TRY(sw_catalog_survey(catalog));
    *has_changed = !read_alike(before, catalog->columns);
    return SW_OK;
}

sw_text_input *sw_catalog_open(const sw_text_catalog *catalog, sw_heap *heap, int file, bool to_the_end)
{
    const sw_source *source = catalog->source;
    const sw_text_file *known = &catalog->files[file];
    sw_text_input *input = known->pipe ? replay_pipe(known->pipe, heap, to_the_end)
                                       : sw_text_input_open(heap, &source->files[file], known->compression,
                                                            false, source->options.encoding);
    return input && sw_text_input_skip(input, known->layout->preamble.size) == SW_OK ? input : NULL;
}

sw_status sw_text_find_late_columns(sw_source *source, bool *found)
{
    sw_text_catalog *catalog = source->format_state;
    const int before = source->file_schema->count;
    if (catalog && source->file_count) {
        SW_TRY(sw_catalog_await_pipes(catalog, found));
        SW_TRY(sw_catalog_survey(catalog));
    }
    *found = source->file_schema->count > before;
    return SW_OK;
}

const char *sw_text_why_text(const sw_source *source, const char *column)
{
    const sw_text_catalog *catalog = source->format_state;
    const int place = catalog && source->file_count ? sw_schema_find(source->file_schema, column) : -1;
    if (place < 0)
        return NULL;
    const sw_text_columns *columns = catalog->columns;
    return sw_text_column_why_text(source->ctx->run, &columns->at[columns->published[place]], column);
}
