/* Encodes row groups. A narrow table is encoded as its batches come, while they are in cache: the first
 * rows of a group are held to plan it, and after that a lane holds little but finished pages.
 * A wide one goes through a transposer and is encoded a column at a time, so that a lane has working memory
 * for only one. What of such a group does not fit in memory waits in the transposer's file. */
#include "io/parquet/encoder.h"

#include <pthread.h>

#include "core/lanes.h"
#include "core/table.h"
#include "io/parquet/element.h"
#include "io/parquet/footer_writer.h"
#include "io/parquet/transposer.h"
#include "io/scratch.h"

enum { GROUP_ROWS = 4 * SW_MORSEL_ROWS, USUAL_GROUP_ROWS = 2 * SW_MORSEL_ROWS, SHARED_COLUMNS_MAX = 64 };
static const size_t PAGE_BYTES_MIN = 16 * SW_KIB, PAGE_BYTES_MAX = 640 * SW_KIB;
/* What each column must have of a lane's share of the pool to be encoded as its batches come. */
static const size_t STREAMED_COLUMN_BYTES = SW_MIB;

static const uint64_t WIDE_GROUP_BYTES = 1024 * SW_MIB;

/* The end of a group that waits in a file. Every index starts with one. */
typedef struct {
    sw_heap *heap; /* Owns the file; NULL if there is none. */
    sw_file *file;
    uint64_t at, end;
} overflow;

typedef struct {
    pq_page_writer page;
    pq_plan *plans;
    sw_vector *slice;

    /* The group that is being added to. */
    sw_heap *heap;
    sw_table *head; /* Its first rows, until there are enough for a plan. */
    pq_chunk_writer **chunks;
    pq_transposer *transposer;
    int64_t rows;
} lane_state;

typedef struct {
    sw_encoder encoder;
    sw_ctx *ctx;
    sw_heap *heap;
    int count;
    const pq_output_column *columns;
    pq_footer_writer footer;
    lane_state *lanes;
    overflow placed; /* Of the group that is being written. */
} parquet_encoder;

static sw_status header(sw_encoder *encoder, sw_buffer *out)
{
    parquet_encoder *self = (parquet_encoder *)encoder;
    self->footer.rows = 0;
    self->footer.group_count = 0;
    return sw_buffer_append(out, PQ_MAGIC, PQ_MAGIC_BYTES);
}

static sw_status placed(sw_encoder *encoder, sw_str index, uint64_t offset, sw_buffer *footer_part)
{
    parquet_encoder *self = (parquet_encoder *)encoder;
    memcpy(&self->placed, index.data, sizeof(overflow));
    const sw_str summaries = {index.data + sizeof(overflow), index.size - sizeof(overflow)};
    return sw_pq_put_group(&self->footer, summaries, offset, footer_part);
}

static sw_status rest(sw_encoder *encoder, sw_buffer *out)
{
    overflow *left = &((parquet_encoder *)encoder)->placed;
    const size_t size = SW_MIN(left->end - left->at, 256 * SW_KIB);
    if (!size) {
        sw_heap_free(left->heap);
        left->heap = NULL;
        return SW_OK;
    }
    SW_TRY(sw_check(left->file->ctx));
    SW_TRY(sw_buffer_reserve(out, size));
    SW_TRY(sw_file_read_at(left->file, out->data + out->size, size, left->at));
    out->size += size;
    left->at += size;
    return SW_OK;
}

static sw_status start_index(sw_buffer *index, int64_t rows)
{
    SW_TRY(sw_buffer_append(index, &(overflow){0}, sizeof(overflow)));
    return sw_buffer_append(index, &rows, sizeof rows);
}

static sw_status footer(sw_encoder *encoder, uint64_t parts_size, sw_buffer *before, sw_buffer *after)
{
    return sw_pq_put_footer(&((parquet_encoder *)encoder)->footer, parts_size, before, after);
}

/* Pages of all open columns together take a third of a group's memory at most. */
static size_t page_bytes(const parquet_encoder *self, int open_columns)
{
    const size_t share = self->encoder.group_bytes / 3 / (size_t)SW_MAX(open_columns, 1);
    return SW_CLAMP(share, PAGE_BYTES_MIN, PAGE_BYTES_MAX);
}

static sw_status add_column(pq_chunk_writer *chunk, const sw_vector *values, size_t rows, size_t step_bytes)
{
    for (size_t first = 0, step; first < rows; first += step) {
        const sw_vector part = sw_vector_from(values, first);
        step = SW_MIN(rows - first, SW_BATCH_ROWS);
        if (part.storage == SW_STRS)
            step = sw_rows_within(&(sw_batch){&part, 1, step}, 0, step_bytes, NULL);
        SW_TRY(sw_pq_chunk_add(chunk, &part, step));
    }
    return SW_OK;
}

/* One long value must not keep its room for the rest of the run. */
static void trim_page(pq_page_writer *page)
{
    if (page->plain.capacity > 2 * PAGE_BYTES_MAX) {
        sw_buffer_release(&page->plain);
        sw_buffer_release(&page->packed);
    }
}

/* Plans the columns from `first` on, which `rows` has, by the rows in its middle. */
static sw_status plan_whole(parquet_encoder *self, lane_state *own, int first, const sw_batch *rows)
{
    const size_t middle = (rows->rows - SW_MIN(rows->rows, PQ_SAMPLE_ROWS)) / 2;
    const sw_batch sample = sw_batch_slice(rows, middle, rows->rows - middle, own->slice);
    return sw_pq_plan(&own->page, self->columns + first, &sample, rows->rows, own->plans + first);
}

static sw_status encode_column(parquet_encoder *self, lane_state *own, int column, const sw_vector *values,
                               size_t rows, sw_buffer *out, sw_buffer *index)
{
    size_t size;
    const size_t bytes = page_bytes(self, 1);
    sw_heap *heap = sw_heap_new(self->heap);
    pq_chunk_writer *chunk =
        sw_pq_chunk_writer_new(heap, &own->page, &self->columns[column], own->plans[column], bytes);
    SW_NEED(self->ctx, chunk);
    SW_TRY(add_column(chunk, values, rows, bytes));
    SW_TRY(sw_pq_chunk_seal(chunk, &size));
    SW_TRY(sw_pq_chunk_emit(chunk, out, index));
    sw_heap_free(heap);
    trim_page(&own->page);
    return sw_check(self->ctx);
}

static sw_status encode(sw_encoder *encoder, int lane, const sw_batch *rows, sw_buffer *out, sw_buffer *index)
{
    parquet_encoder *self = (parquet_encoder *)encoder;
    lane_state *own = &self->lanes[lane];
    SW_TRY(plan_whole(self, own, 0, rows));
    SW_TRY(start_index(index, (int64_t)rows->rows));
    for (int i = 0; i < self->count; i++)
        SW_TRY(encode_column(self, own, i, &rows->columns[i], rows->rows, out, index));
    return SW_OK;
}

static void forget_group(lane_state *own)
{
    *own = (lane_state){.page = own->page, .plans = own->plans, .slice = own->slice};
}

/* ---- Narrow tables ---- */

static sw_status add_rows(parquet_encoder *self, lane_state *own, const sw_batch *rows)
{
    for (int i = 0; i < self->count; i++)
        SW_TRY(add_column(own->chunks[i], &rows->columns[i], rows->rows, PAGE_BYTES_MAX));
    own->rows += (int64_t)rows->rows;
    return SW_OK;
}

static sw_status start_chunks(parquet_encoder *self, lane_state *own, const sw_batch *sample)
{
    /* Where order is kept, a group ends with its morsel. */
    SW_TRY(sw_pq_plan(&own->page, self->columns, sample, USUAL_GROUP_ROWS * 3 / 4, own->plans));
    SW_NEED(self->ctx, own->chunks = SW_NEW(own->heap, pq_chunk_writer *, self->count));
    const size_t bytes = page_bytes(self, self->count / 2);
    for (int i = 0; i < self->count; i++) {
        own->chunks[i] =
            sw_pq_chunk_writer_new(own->heap, &own->page, &self->columns[i], own->plans[i], bytes);
        SW_NEED(self->ctx, own->chunks[i]);
    }
    return SW_OK;
}

static sw_status add_to_head(parquet_encoder *self, lane_state *own, const sw_batch *rows)
{
    if (!own->head)
        SW_NEED(self->ctx, own->head = sw_table_new(own->heap, self->footer.options.schema));
    SW_TRY(sw_table_append(own->head, rows, NULL, rows->rows));
    if (own->head->rows < PQ_SAMPLE_ROWS && own->head->used_bytes < self->encoder.group_bytes / 4)
        return SW_OK;
    const sw_batch *head = sw_table_view(own->head, 0, own->head->rows);
    SW_TRY(start_chunks(self, own, head));
    SW_TRY(add_rows(self, own, head));
    sw_heap_free(own->head->heap);
    own->head = NULL;
    return SW_OK;
}

static sw_status add(sw_encoder *encoder, int lane, const sw_batch *rows, size_t *first, bool *full)
{
    parquet_encoder *self = (parquet_encoder *)encoder;
    lane_state *own = &self->lanes[lane];
    if (!own->heap)
        SW_NEED(self->ctx, own->heap = sw_heap_new(self->heap));
    sw_batch part = sw_batch_slice(rows, *first, SW_MIN(rows->rows - *first, SW_BATCH_ROWS), own->slice);
    part.rows = sw_rows_within(&part, 0, encoder->group_bytes / 4, NULL);
    *first += part.rows;
    if (!own->chunks && !own->head && part.rows == PQ_SAMPLE_ROWS)
        SW_TRY(start_chunks(self, own, &part));
    SW_TRY(own->chunks ? add_rows(self, own, &part) : add_to_head(self, own, &part));
    /* The finished pages are about half of what is held. */
    *full = own->rows >= GROUP_ROWS || sw_heap_bytes(own->heap) >= encoder->group_bytes * 3 / 2;
    return SW_OK;
}

static sw_status emit_chunks(parquet_encoder *self, lane_state *own, sw_buffer *out, sw_buffer *index)
{
    size_t total = 0, size;
    for (int i = 0; i < self->count; i++) {
        SW_TRY(sw_pq_chunk_seal(own->chunks[i], &size));
        total += size;
    }
    trim_page(&own->page);
    SW_TRY(sw_buffer_reserve(out, total));
    SW_TRY(start_index(index, own->rows));
    for (int i = 0; i < self->count; i++)
        SW_TRY(sw_pq_chunk_emit(own->chunks[i], out, index));
    return SW_OK;
}

static sw_status flush(sw_encoder *encoder, int lane, sw_buffer *out, sw_buffer *index)
{
    parquet_encoder *self = (parquet_encoder *)encoder;
    lane_state *own = &self->lanes[lane];
    if (own->head)
        SW_TRY(encode(encoder, lane, sw_table_view(own->head, 0, own->head->rows), out, index));
    else
        SW_TRY(emit_chunks(self, own, out, index));
    sw_heap_free(own->heap);
    forget_group(own);
    return SW_OK;
}

/* ---- Wide tables ---- */

static sw_status add_wide(sw_encoder *encoder, int lane, const sw_batch *rows, size_t *first, bool *full)
{
    parquet_encoder *self = (parquet_encoder *)encoder;
    lane_state *own = &self->lanes[lane];
    if (!own->transposer)
        own->transposer =
            sw_pq_transposer_new(sw_heap_new(self->heap), self->footer.options.schema, encoder->group_bytes);
    pq_transposer *held = own->transposer;
    SW_NEED(self->ctx, held);
    sw_batch part = sw_batch_slice(rows, *first, rows->rows - *first, own->slice);
    part.rows = sw_rows_within(&part, 0, encoder->group_bytes / 2, NULL);
    *first += part.rows;
    SW_TRY(sw_pq_transposer_add(held, lane, &part));
    *full = held->rows >= USUAL_GROUP_ROWS || held->largest_column >= encoder->group_bytes ||
            held->file_size >= WIDE_GROUP_BYTES;
    return SW_OK;
}

/* A run of a wide group's columns, which idle lanes may help to encode. */
typedef struct {
    parquet_encoder *self;
    pq_transposer *held;
    sw_heap *heap;
    pthread_mutex_t lock; /* The transposer gives its columns in order. */
    int first, next;
    struct {
        sw_buffer bytes, index;
    } chunks[SHARED_COLUMNS_MAX];
} column_run;

static sw_status encode_next_column(void *arg, int lane, size_t item)
{
    (void)item;
    column_run *run = arg;
    parquet_encoder *self = run->self;
    lane_state *own = &self->lanes[lane];
    sw_heap *heap = sw_heap_new(run->heap);
    SW_NEED(self->ctx, heap);
    sw_vector values;
    pthread_mutex_lock(&run->lock);
    const int column = run->next++;
    const sw_status status = self->ctx->status ?: sw_pq_transposer_take(run->held, column, heap, &values);
    pthread_mutex_unlock(&run->lock);
    SW_TRY(status);
    SW_TRY(plan_whole(self, own, column, &(sw_batch){&values, 1, run->held->rows}));
    sw_buffer *bytes = &run->chunks[column - run->first].bytes,
              *index = &run->chunks[column - run->first].index;
    *bytes = *index = (sw_buffer){.heap = run->heap};
    SW_TRY(encode_column(self, own, column, &values, run->held->rows, bytes, index));
    sw_heap_free(heap);
    return SW_OK;
}

static sw_status flush_wide(sw_encoder *encoder, int lane, sw_buffer *out, sw_buffer *index)
{
    parquet_encoder *self = (parquet_encoder *)encoder;
    lane_state *own = &self->lanes[lane];
    pq_transposer *held = own->transposer;
    overflow left = {sw_heap_new(self->heap), held->file, held->file_size, held->file_size};
    SW_NEED(self->ctx, left.heap);
    SW_TRY(start_index(index, (int64_t)held->rows));
    const int most =
        (int)SW_CLAMP(encoder->group_bytes / 2 / (held->largest_column + 1), 1, SHARED_COLUMNS_MAX);
    column_run run = {.self = self, .held = held, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (; run.first < self->count; run.first = run.next) {
        const size_t count = (size_t)SW_MIN(most, self->count - run.first);
        SW_NEED(self->ctx, run.heap = sw_heap_new(held->heap));
        SW_TRY(sw_share_work(self->ctx, lane, count, encode_next_column, &run));
        for (size_t i = 0; i < count; i++) {
            const sw_buffer *chunk = &run.chunks[i].bytes;
            SW_TRY(sw_buffer_append(index, run.chunks[i].index.data, run.chunks[i].index.size));
            SW_TRY(left.file && out->size >= encoder->group_bytes / 2
                       ? sw_scratch_append(left.file, chunk, &left.end)
                       : sw_buffer_append(out, chunk->data, chunk->size));
        }
        sw_heap_free(run.heap);
    }
    if (left.end > left.at)
        sw_heap_adopt(left.heap, held->file_heap);
    memcpy(index->data, &left, sizeof left);
    sw_heap_free(held->heap);
    forget_group(own);
    return SW_OK;
}

static const sw_encoder_class NARROW = {
    .header = header, .encode = encode, .placed = placed, .footer = footer, .add = add, .flush = flush};
static const sw_encoder_class WIDE = {.header = header,
                                      .encode = encode,
                                      .placed = placed,
                                      .footer = footer,
                                      .add = add_wide,
                                      .flush = flush_wide,
                                      .rest = rest};

static const pq_output_column *describe_columns(sw_heap *heap, const sw_schema *schema)
{
    pq_output_column *columns = SW_NEW(heap, pq_output_column, schema->count);
    for (int i = 0; columns && i < schema->count; i++) {
        const sw_field *field = &schema->fields[i];
        const bool is_list = field->type.kind == SW_LIST;
        const sw_type type = is_list ? *field->type.item : field->type;
        const pq_element element = sw_pq_element_for(field->name, type);
        const pq_value_type of = {(pq_physical)element.physical, sw_pq_element_width(&element), type};
        columns[i] = (pq_output_column){field->name, of, is_list};
    }
    return columns;
}

sw_encoder *sw_pq_new_encoder(sw_heap *heap, const sw_write_options *options)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    const int count = options->schema->count;
    if (!count) {
        sw_fail(ctx, SW_PLAN, "a Parquet file needs a column, and the result has none; select one");
        return NULL;
    }
    parquet_encoder *self = SW_NEW(heap, parquet_encoder, 1);
    const pq_output_column *columns = describe_columns(heap, options->schema);
    lane_state *lanes = SW_NEW(heap, lane_state, ctx->lanes);
    if (!self || !columns || !lanes)
        return NULL;
    const bool streams = (size_t)count * STREAMED_COLUMN_BYTES <= sw_memory_total(ctx) / (size_t)ctx->lanes;
    const sw_encoder encoder = {
        .ops = streams ? &NARROW : &WIDE, .group_rows = USUAL_GROUP_ROWS, .lane_memory = 2 * SW_MIB};
    *self = (parquet_encoder){.encoder = encoder,
                              .ctx = ctx,
                              .heap = heap,
                              .count = count,
                              .columns = columns,
                              .footer = {.options = *options, .columns = columns},
                              .lanes = lanes};
    for (lane_state *own = lanes; own < lanes + ctx->lanes; own++) {
        own->page.plain.heap = own->page.packed.heap = own->page.numbers.heap = heap;
        own->plans = SW_NEW(heap, pq_plan, count);
        own->slice = SW_NEW(heap, sw_vector, count);
        if (!own->plans || !own->slice)
            return NULL;
    }
    return &self->encoder;
}
