/* Turns a format's reader into the scan that a plan asks for. The reader gets what it can use of the
 * predicate: to skip by statistics, and to filter before it decodes the other columns. The scan then casts
 * to the types of schema=, adds the partition and file columns, and applies the rest of the predicate. */
#include "core/cast.h"
#include "core/text.h"
#include "core/word_map.h"
#include "exec/eval.h"
#include "exec/operators.h"
#include "exec/scan_cutoff.h"

/* One column of the batches that the scan works on. */
typedef struct {
    enum { FROM_FILE, FROM_PARTITION, FROM_PATH } origin;
    int index;     /* In the file's or the partition's schema. */
    sw_cast *cast; /* NULL unless its type differs from the file's. */
} scan_column;

typedef struct {
    sw_evaluator *early, *late;
    sw_vector *working, *output;
    sw_column *made, *gathered; /* Behind `working` and `output`. */
    sw_stats *stats;
    uint32_t *kept;
    int filled_file; /* Whose values the partition and file columns hold. */
    size_t filled_rows;
    sw_batch batch;
} scan_lane;

typedef struct {
    sw_stream stream;
    sw_source *source;
    sw_scan_spec spec;
    sw_scan_request request;
    sw_stream *reader; /* NULL if there are no files. */

    sw_schema *working; /* The early columns, the file's others, and then those that the scan adds. */
    scan_column *columns;
    int *outputs; /* Into `working`. */
    const sw_expr *early, *late;
    int cutoff_column; /* -1 for none. */
    scan_lane *lanes;
} scan;

/* ---- Planning ---- */

static scan_column trace_column(const sw_source *source, const char *name)
{
    const int in_file = sw_schema_find(source->file_schema, name);
    if (in_file >= 0)
        return (scan_column){FROM_FILE, in_file, NULL};
    const int in_partition = sw_schema_find(source->partition_schema, name);
    return (scan_column){in_partition >= 0 ? FROM_PARTITION : FROM_PATH, in_partition, NULL};
}

static bool is_read_as_is(const sw_source *source, const char *name)
{
    const int in_file = sw_schema_find(source->file_schema, name);
    const sw_field *field = &source->schema->fields[sw_schema_find(source->schema, name)];
    return in_file >= 0 && sw_type_equal(source->file_schema->fields[in_file].type, field->type);
}

typedef struct {
    sw_word_map seen; /* Expressions share parts, which must be visited once. */
    sw_buffer list;
} expr_parts;

static sw_status collect_parts(expr_parts *parts, const sw_expr *expr)
{
    if (expr->kind == SW_EXPR_LITERAL || sw_word_map_get(&parts->seen, (uintptr_t)expr))
        return SW_OK;
    SW_TRY(sw_word_map_put(&parts->seen, (uintptr_t)expr, expr));
    SW_TRY(sw_buffer_append(&parts->list, &expr, sizeof(const sw_expr *)));
    for (int i = 0; i < expr->arg_count; i++)
        SW_TRY(collect_parts(parts, expr->args[i]));
    return SW_OK;
}

/* For each column of the source: how soon the scan needs it. */
typedef enum { UNUSED, USED_LATE, USED_EARLY } column_use;

static void mark_use(const scan *self, uint8_t *uses, const char *name, column_use use)
{
    uint8_t *mark = &uses[sw_schema_find(self->source->schema, name)];
    *mark = SW_MAX(*mark, use);
}

static sw_status place_condition(scan *self, uint8_t *uses, const sw_expr *condition)
{
    sw_ctx *ctx = self->stream.ctx;
    sw_heap *scratch = sw_heap_new(self->stream.heap);
    SW_NEED(ctx, scratch);
    expr_parts found = {{.heap = scratch}, {.heap = scratch}};
    SW_TRY(collect_parts(&found, condition));
    const sw_expr **parts = (const sw_expr **)found.list.data;
    bool early = self->source->format->filters, reads_columns = false;
    for (size_t i = 0; i < found.seen.count; i++) {
        const bool is_column = parts[i]->kind == SW_EXPR_COLUMN;
        reads_columns |= is_column;
        /* What can fail must not see rows that a condition before it would have dropped. */
        if ((is_column && !is_read_as_is(self->source, parts[i]->column)) ||
            (parts[i]->can_fail && self->late))
            early = false;
    }
    early &= reads_columns;
    for (size_t i = 0; i < found.seen.count; i++)
        if (parts[i]->kind == SW_EXPR_COLUMN)
            mark_use(self, uses, parts[i]->column, early ? USED_EARLY : USED_LATE);
    sw_heap_free(scratch);
    const sw_expr **side = early ? &self->early : &self->late;
    *side = *side ? SW_CALL(self->stream.heap, "and_", *side, condition) : condition;
    SW_NEED(ctx, *side);
    return SW_OK;
}

/* `budget` ends the splitting of a predicate whose shared parts would unfold to very many conditions. */
static sw_status split_predicate(scan *self, uint8_t *uses, const sw_expr *predicate, int *budget)
{
    if (predicate->kind != SW_EXPR_CALL || strcmp(predicate->function->doc.name, "and_") != 0 ||
        --*budget < 0)
        return place_condition(self, uses, predicate);
    for (int i = 0; i < predicate->arg_count; i++)
        SW_TRY(split_predicate(self, uses, predicate->args[i], budget));
    return SW_OK;
}

static sw_status add_working_columns(scan *self, const uint8_t *uses, column_use use, bool from_file)
{
    const sw_source *source = self->source;
    for (int i = 0; i < source->schema->count; i++) {
        const sw_field *field = &source->schema->fields[i];
        if (uses[i] != use)
            continue;
        scan_column column = trace_column(source, field->name);
        if ((column.origin == FROM_FILE) != from_file)
            continue;
        if (from_file && !is_read_as_is(source, field->name)) {
            column.cast = SW_NEW(self->stream.heap, sw_cast, 1);
            SW_NEED(source->ctx, column.cast);
            const sw_type stored = source->file_schema->fields[column.index].type;
            SW_TRY(sw_cast_prepare(self->stream.heap, stored, field->type, SW_CAST_EXACT, column.cast));
        }
        self->columns[self->working->count] = column;
        SW_TRY(sw_schema_add(self->working, field->name, field->type));
    }
    return SW_OK;
}

static sw_status plan_columns(scan *self)
{
    sw_heap *heap = self->stream.heap;
    const sw_scan_spec *spec = &self->spec;
    const sw_schema *all = self->source->schema;
    uint8_t *uses = SW_NEW(heap, uint8_t, all->count);
    self->working = sw_schema_new(heap);
    self->outputs = SW_NEW(heap, int, spec->column_count);
    self->columns = SW_NEW(heap, scan_column, all->count);
    SW_NEED(self->stream.ctx, uses && self->working && self->outputs && self->columns);

    for (int i = 0; i < spec->column_count; i++)
        mark_use(self, uses, self->stream.schema->fields[i].name, USED_LATE);
    int budget = 64;
    if (spec->predicate)
        SW_TRY(split_predicate(self, uses, spec->predicate, &budget));
    const bool cuts_off =
        spec->cutoff && self->source->format->filters && is_read_as_is(self->source, spec->cutoff->column);
    if (cuts_off)
        mark_use(self, uses, spec->cutoff->column, USED_EARLY);

    SW_TRY(add_working_columns(self, uses, USED_EARLY, true));
    self->request.early_count = self->working->count;
    SW_TRY(add_working_columns(self, uses, USED_LATE, true));
    self->request.column_count = self->working->count;
    SW_TRY(add_working_columns(self, uses, USED_LATE, false));
    for (int i = 0; i < spec->column_count; i++)
        self->outputs[i] = sw_schema_find(self->working, self->stream.schema->fields[i].name);
    self->cutoff_column = cuts_off ? sw_schema_find(self->working, spec->cutoff->column) : -1;
    return SW_OK;
}

/* ---- What the reader calls ---- */

static bool may_match(void *arg, int lane, const sw_stats *stats)
{
    const scan *self = arg;
    const int cut = self->cutoff_column;
    if (cut >= 0) {
        const sw_storage storage = sw_storage_of(self->working->fields[cut].type);
        if (sw_cutoff_drops_all(self->spec.cutoff, lane, storage, &stats[cut]))
            return false;
    }
    if (!self->spec.predicate)
        return true;
    sw_stats *known = self->lanes[lane].stats;
    for (int i = 0; i < self->request.column_count; i++)
        if (!self->columns[i].cast)
            known[i] = stats[i];
    return sw_may_match(self->spec.predicate, self->working, known);
}

static sw_status filter_early(void *arg, int lane, const sw_batch *early, const uint32_t **rows,
                              size_t *count)
{
    const scan *self = arg;
    scan_lane *own = &self->lanes[lane];
    self->stream.ctx->progress.rows_read += early->rows;
    *rows = NULL;
    *count = early->rows;
    if (own->early)
        SW_TRY(sw_evaluate_filter(own->early, early, rows, count));
    if (self->cutoff_column >= 0) {
        const sw_vector *keys = &early->columns[self->cutoff_column];
        *count = sw_cutoff_select(self->spec.cutoff, lane, keys, early->rows, *rows, *count, own->kept);
        *rows = own->kept;
    }
    return SW_OK;
}

/* ---- Running ---- */

static sw_status cast_column(const scan *self, int lane, int column, const sw_batch *read)
{
    scan_lane *own = &self->lanes[lane];
    const sw_cast *cast = self->columns[column].cast;
    const sw_vector *from = &read->columns[column];
    uint32_t misfit = SW_NO_ROW;
    SW_TRY(sw_cast_vector(cast, from, read->rows, &own->made[column], &own->working[column], &misfit));
    if (misfit == SW_NO_ROW)
        return SW_OK;
    const char *value = sw_value_text(self->stream.heap, cast->from, sw_vector_get(from, misfit));
    SW_NEED(self->stream.ctx, value);
    return sw_fail(self->stream.ctx, SW_DATA,
                   "%s: column \"%s\" holds %s, which is not exactly a value of type %s; change its type in "
                   "schema=, or cast it in the plan",
                   self->source->files[self->request.file_of_lane[lane]].path,
                   self->working->fields[column].name, sw_excerpt(sw_str_of(value)).text,
                   sw_type_name(cast->to).text);
}

static sw_status fill_added_columns(const scan *self, scan_lane *own, int file_index, size_t rows)
{
    if (file_index == own->filled_file && rows <= own->filled_rows)
        return SW_OK;
    for (int i = self->request.column_count; i < self->working->count; i++) {
        const sw_input_file *file = &self->source->files[file_index];
        const scan_column *column = &self->columns[i];
        const sw_value path = {.s = sw_str_of(file->alias ? file->alias : file->path)};
        SW_TRY(sw_column_fill(&own->made[i],
                              column->origin == FROM_PATH ? path : file->partition[column->index], rows));
        own->working[i] = sw_column_view(&own->made[i]);
    }
    own->filled_file = file_index;
    own->filled_rows = rows;
    return SW_OK;
}

/* Leaves the rows that pass, maybe none, in the lane's batch. */
static sw_status finish_batch(const scan *self, int lane, const sw_batch *read)
{
    scan_lane *own = &self->lanes[lane];
    for (int i = 0; i < self->request.column_count; i++) {
        own->working[i] = read->columns[i];
        if (self->columns[i].cast)
            SW_TRY(cast_column(self, lane, i, read));
    }
    SW_TRY(fill_added_columns(self, own, self->request.file_of_lane[lane], read->rows));
    const uint32_t *rows = NULL;
    size_t count = read->rows;
    if (own->late)
        SW_TRY(sw_evaluate_filter(own->late, &(sw_batch){own->working, self->working->count, count}, &rows,
                                  &count));
    for (int i = 0; count && i < self->spec.column_count; i++) {
        own->output[i] = own->working[self->outputs[i]];
        if (count < read->rows)
            SW_TRY(sw_gather(&own->output[i], rows, count, &own->gathered[i], &own->output[i]));
    }
    own->batch = (sw_batch){own->output, self->spec.column_count, count};
    return SW_OK;
}

static sw_status next(sw_stream *stream, int lane, const sw_batch **batch)
{
    scan *self = (scan *)stream;
    for (;;) {
        SW_TRY(self->reader->ops->next(self->reader, lane, batch));
        if (!*batch)
            return SW_OK;
        if (!self->request.filter)
            stream->ctx->progress.rows_read += (*batch)->rows;
        SW_TRY(finish_batch(self, lane, *batch));
        *batch = &self->lanes[lane].batch;
        if ((*batch)->rows)
            return SW_OK;
        SW_TRY(sw_check(stream->ctx));
    }
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    sw_stream *reader = ((scan *)stream)->reader;
    return reader->ops->begin(reader, lane, morsel, found);
}

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    sw_stream *reader = ((scan *)stream)->reader;
    *more = false;
    if (!reader)
        return SW_OK;
    const size_t own_memory = stream->least_memory - SW_MIN(stream->least_memory, reader->least_memory);
    return reader->ops->next_round(reader, memory - SW_MIN(own_memory, memory / 2), more);
}

static const sw_stream_class SCAN = {next_round, begin, next};

/* ---- Opening ---- */

static sw_column *new_columns(sw_heap *heap, const sw_schema *schema)
{
    sw_column *columns = SW_NEW(heap, sw_column, schema->count);
    for (int i = 0; columns && i < schema->count; i++)
        sw_column_init(&columns[i], heap, sw_storage_of(schema->fields[i].type));
    return columns;
}

static sw_status open_lane(const scan *self, scan_lane *own, bool makes_columns)
{
    sw_heap *heap = self->stream.heap;
    sw_ctx *ctx = self->stream.ctx;
    own->working = SW_NEW(heap, sw_vector, self->working->count);
    own->output = SW_NEW(heap, sw_vector, self->spec.column_count);
    SW_NEED(ctx, own->working && own->output);
    if (makes_columns) {
        own->made = new_columns(heap, self->working);
        SW_NEED(ctx, own->made);
    }
    if (self->spec.predicate) {
        own->stats = SW_NEW(heap, sw_stats, self->working->count);
        SW_NEED(ctx, own->stats);
    }
    if (self->early) {
        const sw_schema *early = sw_schema_pick(heap, self->working, NULL, self->request.early_count);
        own->early = early ? sw_evaluator_new(heap, early, &self->early, 1) : NULL;
        SW_NEED(ctx, own->early);
    }
    if (self->late) {
        own->late = sw_evaluator_new(heap, self->working, &self->late, 1);
        own->gathered = new_columns(heap, self->stream.schema);
        SW_NEED(ctx, own->late && own->gathered);
    }
    if (self->cutoff_column >= 0) {
        own->kept = sw_alloc(heap, SW_BATCH_ROWS * sizeof *own->kept);
        SW_NEED(ctx, own->kept);
    }
    return SW_OK;
}

static sw_status open_reader(scan *self)
{
    sw_stream *stream = &self->stream;
    sw_scan_request *request = &self->request;
    int *columns = SW_NEW(stream->heap, int, request->column_count);
    request->file_of_lane = SW_NEW(stream->heap, int, stream->ctx->lanes);
    self->lanes = SW_NEW(stream->heap, scan_lane, stream->ctx->lanes);
    SW_NEED(stream->ctx, columns && request->file_of_lane && self->lanes);
    bool makes_columns = self->working->count > request->column_count;
    for (int i = 0; i < request->column_count; i++) {
        columns[i] = self->columns[i].index;
        makes_columns |= self->columns[i].cast != NULL;
    }
    for (int lane = 0; lane < stream->ctx->lanes; lane++)
        SW_TRY(open_lane(self, &self->lanes[lane], makes_columns));
    request->columns = columns;
    request->may_match = self->spec.predicate || self->cutoff_column >= 0 ? may_match : NULL;
    request->filter = request->early_count ? filter_early : NULL;
    request->arg = self;
    request->part = self->spec.part;
    request->part_count = self->spec.part_count;

    self->reader = self->source->format->read(self->source, request);
    SW_NEED(stream->ctx, self->reader);
    sw_stream_follow(stream, self->reader);
    if (self->late || makes_columns)
        stream->least_memory += sw_batch_memory(stream->ctx, self->working);
    if (stream->row_estimate < 0)
        stream->row_estimate = self->source->row_count;
    return SW_OK;
}

static sw_stream *again(sw_stream *stream, const int *columns, int count)
{
    const scan *self = (scan *)stream;
    int *picked = SW_NEW(stream->ctx->run, int, count);
    if (!picked)
        return NULL;
    for (int i = 0; i < count; i++)
        picked[i] = self->spec.columns[columns[i]];
    sw_scan_spec spec = self->spec;
    spec.columns = picked;
    spec.column_count = count;
    return sw_scan(self->source, &spec);
}

sw_stream *sw_scan(sw_source *source, const sw_scan_spec *spec)
{
    sw_ctx *ctx = source->ctx;
    const sw_schema *schema = sw_schema_pick(ctx->run, source->schema, spec->columns, spec->column_count);
    scan *self = sw_stream_new(ctx, &SCAN, sizeof *self, schema);
    int *columns = self ? SW_NEW(self->stream.heap, int, spec->column_count) : NULL;
    if (!columns)
        return NULL;
    for (int i = 0; i < spec->column_count; i++)
        columns[i] = spec->columns ? spec->columns[i] : i;
    self->source = source;
    self->spec = *spec;
    self->spec.columns = columns;
    if (!source->file_count) {
        self->stream.row_estimate = 0;
        return &self->stream;
    }
    if (plan_columns(self) != SW_OK || open_reader(self) != SW_OK)
        return NULL;
    /* The formats that filter are those whose columns are cheap to read a second time. */
    if (source->format->filters && !spec->cutoff && !source->files[0].is_pipe) {
        self->stream.again = again;
        self->stream.filtered_scan = spec->predicate ? &self->stream : NULL;
    }
    for (int i = 0; i < source->file_count; i++)
        ctx->progress.total += source->files[i].size / (uint64_t)SW_MAX(spec->part_count, 1);
    return &self->stream;
}
