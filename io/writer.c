/* Cuts each lane's rows into groups, encodes them, and hands them to the queue (io/write/queue.h).
 * Rows that are too few for a group go there loose, to be merged with their neighbours in the output.
 *
 * Memory, for each lane: the rows of one group, their encoded form, and the groups that wait their turn. */
#include "io/writer.h"

#include "io/write/queue.h"

enum {
    GROUPS_IN_MEMORY = 5, /* What a lane's share must hold: the above, and one merger of loose rows. */
    GUESSED_TEXT_BYTES = 32,
    SHARED_PARTS_MAX = 8,
};
static const size_t WRITE_MEMORY = 12 * SW_MIB;
static const size_t LEAST_GROUP_BYTES = 64 * SW_KIB;
static const size_t TEXT_GROUP_BYTES = 512 * SW_KIB; /* Is written while it is still in cache. */
static const size_t TEXT_LANE_MEMORY = 20 * SW_MIB;  /* Holds two morsels of usual rows as text. */

typedef struct {
    sw_table *gathered;   /* Rows that the encoder has not seen. */
    sw_piece *open;       /* The group that the encoder is adding to. */
    bool skips_gathering; /* Its morsels have been large, and the format can add batches. */
    uint64_t morsel_rows, morsel_groups;
    sw_buffer key, other_key;
    sw_vector *slice;
} writer_lane;

typedef struct {
    sw_writer public;
    sw_ctx *ctx;
    sw_heap *work_heap;
    const sw_schema *schema;
    sw_encoder *encoder;
    bool keep_order, is_split;
    size_t few_rows, few_bytes; /* Under both, rows stay loose. */
    size_t shared_parts;        /* How many parts of a batch may be encoded at once. */
    sw_write_target target;
    sw_write_queue *queue;
    writer_lane *lanes;
} writer;

static sw_status open_group(writer *self, writer_lane *own)
{
    if (!own->open)
        own->open = sw_piece_new(self->work_heap, &own->key);
    SW_NEED(self->ctx, own->open);
    return SW_OK;
}

static sw_status hand_over(writer *self, int lane)
{
    writer_lane *own = &self->lanes[lane];
    sw_piece *piece = own->open;
    own->open = NULL;
    own->morsel_groups++;
    return sw_write_queue_take(self->queue, lane, piece);
}

static sw_status end_open_group(writer *self, int lane)
{
    sw_piece *piece = self->lanes[lane].open;
    if (self->encoder->ops->flush)
        SW_TRY(self->encoder->ops->flush(self->encoder, lane, &piece->bytes, &piece->index));
    return hand_over(self, lane);
}

static bool are_few(const writer *self, const sw_table *rows)
{
    return rows->rows < self->few_rows && rows->used_bytes < self->few_bytes;
}

static sw_status end_group(writer *self, int lane)
{
    writer_lane *own = &self->lanes[lane];
    sw_table *gathered = own->gathered;
    if (own->open)
        return end_open_group(self, lane);
    if (!gathered || !gathered->rows)
        return SW_OK;
    SW_TRY(open_group(self, own));
    sw_piece *piece = own->open;
    piece->rows = gathered->rows;
    if (are_few(self, gathered)) {
        sw_heap_adopt(piece->heap, gathered->heap);
        piece->loose = gathered;
        own->gathered = NULL;
    } else {
        const sw_batch *rows = sw_table_view(gathered, 0, gathered->rows);
        SW_TRY(self->encoder->ops->encode(self->encoder, lane, rows, &piece->bytes, &piece->index));
        sw_table_clear(gathered);
        /* Columns keep their largest size, which adds up when the long strings move between them. */
        if (sw_heap_bytes(gathered->heap) > 2 * self->encoder->group_bytes) {
            sw_heap_free(gathered->heap);
            own->gathered = NULL;
        }
    }
    return hand_over(self, lane);
}

/* Some rows of a batch, which a format without groups encodes as parts that idle lanes may take. */
typedef struct {
    writer *self;
    int lane;
    const sw_batch *rows;
    size_t count, handed;
    size_t edges[SHARED_PARTS_MAX + 1];
    sw_piece *pieces[SHARED_PARTS_MAX];
    atomic_bool is_encoded[SHARED_PARTS_MAX];
} batch_parts;

/* The last piece stays open. */
static sw_status hand_over_encoded(batch_parts *parts)
{
    while (parts->handed + 1 < parts->count && parts->is_encoded[parts->handed]) {
        SW_TRY(hand_over(parts->self, parts->lane));
        parts->self->lanes[parts->lane].open = parts->pieces[++parts->handed];
    }
    return SW_OK;
}

static sw_status encode_part(void *arg, int lane, size_t part)
{
    batch_parts *parts = arg;
    sw_encoder *encoder = parts->self->encoder;
    sw_piece *piece = parts->pieces[part];
    const size_t first = parts->edges[part], count = parts->edges[part + 1] - first;
    sw_vector *space = parts->self->lanes[lane].slice + parts->rows->column_count;
    const sw_batch rows = sw_batch_slice(parts->rows, first, count, space);
    piece->rows += count;
    SW_TRY(encoder->ops->encode(encoder, lane, &rows, &piece->bytes, &piece->index));
    parts->is_encoded[part] = true;
    return lane == parts->lane ? hand_over_encoded(parts) : SW_OK;
}

/* For a format without groups. Rows may share long strings, so a batch may be far larger as text. */
static sw_status encode_batch(writer *self, int lane, const sw_batch *rows)
{
    writer_lane *own = &self->lanes[lane];
    const size_t limit = self->encoder->group_bytes;
    for (size_t first = 0; first < rows->rows;) {
        SW_TRY(open_group(self, own));
        batch_parts parts = {.self = self, .lane = lane, .rows = rows, .edges = {first}};
        sw_piece *last = own->open;
        for (;;) {
            first += sw_rows_within(rows, first, limit, NULL);
            parts.pieces[parts.count] = last;
            parts.edges[++parts.count] = first;
            if (parts.count == self->shared_parts || first == rows->rows)
                break;
            SW_NEED(self->ctx, last = sw_piece_new(self->work_heap, &own->key));
        }
        const size_t before = last->bytes.size;
        SW_TRY(sw_share_work(self->ctx, lane, parts.count, encode_part, &parts));
        SW_TRY(hand_over_encoded(&parts));
        /* Large batches go alone, which spares the buffer from being copied as it grows. */
        if (last->bytes.size >= limit || last->bytes.size - before >= limit / 8)
            SW_TRY(hand_over(self, lane));
    }
    return SW_OK;
}

static sw_status add_batch(writer *self, int lane, const sw_batch *rows)
{
    writer_lane *own = &self->lanes[lane];
    for (size_t first = 0; first < rows->rows;) {
        const size_t before = first;
        bool full = false;
        SW_TRY(open_group(self, own));
        SW_TRY(self->encoder->ops->add(self->encoder, lane, rows, &first, &full));
        own->open->rows += first - before;
        if (full)
            SW_TRY(end_open_group(self, lane));
    }
    return SW_OK;
}

static sw_status stop_gathering(writer *self, int lane)
{
    writer_lane *own = &self->lanes[lane];
    own->skips_gathering = true;
    SW_TRY(add_batch(self, lane, sw_table_view(own->gathered, 0, own->gathered->rows)));
    sw_heap_free(own->gathered->heap);
    own->gathered = NULL;
    return SW_OK;
}

static sw_status gather_batch(writer *self, int lane, const sw_batch *rows)
{
    writer_lane *own = &self->lanes[lane];
    const sw_encoder *encoder = self->encoder;
    for (size_t first = 0, count; first < rows->rows; first += count) {
        sw_batch part = sw_batch_slice(rows, first, rows->rows - first, own->slice + rows->column_count);
        if (encoder->ops->add && own->skips_gathering)
            return add_batch(self, lane, &part);
        if (!own->gathered)
            own->gathered = sw_table_new(self->work_heap, self->schema);
        SW_NEED(self->ctx, own->gathered);
        sw_table *table = own->gathered;
        part.rows = SW_MIN(part.rows, encoder->group_rows - table->rows);
        count = sw_rows_within(&part, 0, encoder->group_bytes - table->used_bytes, NULL);
        SW_TRY(sw_table_append(table, &part, NULL, count));
        const bool full = count < part.rows || table->rows >= encoder->group_rows ||
                          table->used_bytes >= encoder->group_bytes;
        if (encoder->ops->add && (full || !are_few(self, table)))
            SW_TRY(stop_gathering(self, lane));
        else if (full)
            SW_TRY(end_group(self, lane));
    }
    return SW_OK;
}

static sw_status has_own_key(writer *self, writer_lane *own, const sw_batch *batch, size_t row, bool *same)
{
    const sw_vector *keys = batch->columns + self->schema->count;
    SW_TRY(sw_split_key_pack(keys, self->target.split.key_count, row, &own->other_key));
    *same = sw_split_key_equal(&own->key, &own->other_key);
    return SW_OK;
}

/* Takes on the key of row `first`, and finds where its rows end. */
static sw_status follow_key(writer *self, int lane, const sw_batch *batch, size_t first, size_t *end)
{
    writer_lane *own = &self->lanes[lane];
    bool same = false;
    SW_TRY(has_own_key(self, own, batch, first, &same));
    if (!same) {
        SW_TRY(end_group(self, lane));
        SW_TRY(sw_split_key_copy(&own->key, &own->other_key));
    }
    for (size_t known = first, probe = *end - 1; probe > known; probe = (known + *end) / 2) {
        SW_TRY(has_own_key(self, own, batch, probe, &same));
        *(same ? &known : end) = probe;
    }
    return SW_OK;
}

static sw_status push(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    (void)morsel;
    writer *self = (writer *)sink;
    writer_lane *own = &self->lanes[lane];
    const sw_batch written = {batch->columns, self->schema->count, batch->rows};
    for (size_t first = 0, end; first < batch->rows; first = end) {
        end = batch->rows;
        if (self->target.split.key_count)
            SW_TRY(follow_key(self, lane, batch, first, &end));
        const sw_batch rows = sw_batch_slice(&written, first, end - first, own->slice);
        SW_TRY(self->encoder->group_rows ? gather_batch(self, lane, &rows) : encode_batch(self, lane, &rows));
    }
    own->morsel_rows += batch->rows;
    self->ctx->progress.rows += batch->rows;
    return SW_OK;
}

static sw_status end_morsel(sw_sink *sink, int lane, int64_t morsel)
{
    (void)morsel;
    writer *self = (writer *)sink;
    writer_lane *own = &self->lanes[lane];
    if (self->keep_order) {
        if (own->morsel_rows < self->few_rows && !own->morsel_groups)
            own->skips_gathering = false;
        SW_TRY(end_group(self, lane));
    }
    own->morsel_rows = own->morsel_groups = 0;
    return sw_write_queue_end_morsel(self->queue, lane, !own->open);
}

static sw_status finish_lane(void *arg, int lane)
{
    writer *self = arg;
    SW_TRY(end_group(self, lane));
    return sw_write_queue_end_morsel(self->queue, lane, true);
}

static sw_status finish(sw_sink *sink)
{
    writer *self = (writer *)sink;
    if (self->keep_order)
        SW_TRY(finish_lane(self, 0));
    else
        SW_TRY(sw_parallel(self->ctx, finish_lane, self));
    SW_TRY(sw_write_queue_drain(self->queue));
    if (!self->is_split && !self->target.file_heap)
        SW_TRY(sw_target_open(&self->target, &self->lanes[0].key));
    SW_TRY(sw_target_close(&self->target));
    self->public.rows = self->target.total_rows;
    self->public.bytes = self->target.total_bytes;
    sw_heap_free(self->work_heap);
    return SW_OK;
}

static sw_status start(sw_sink *sink, size_t memory)
{
    writer *self = (writer *)sink;
    sw_encoder *encoder = self->encoder;
    self->target.footer_memory = self->ctx->settings.force_spill ? 0 : SW_MIN(memory / 16, SW_MIB);
    self->target.write_memory = SW_MIN(memory / 8, WRITE_MEMORY);
    const size_t shared = 2 * self->target.footer_memory + self->target.write_memory;
    const size_t lane_share = (memory - shared) / (size_t)self->ctx->lanes;
    const size_t room = lane_share - SW_MIN(encoder->lane_memory, lane_share / 2);
    encoder->group_bytes = SW_MIN(SW_MAX(room / GROUPS_IN_MEMORY, LEAST_GROUP_BYTES), encoder->group_bytes);
    /* Merging copies rows under a lock, which a format that needs no gathering has more to lose by. */
    const size_t divisor = encoder->ops->add ? 8 : 2;
    self->few_rows = SW_MIN(encoder->group_rows, SW_MORSEL_ROWS) / divisor;
    self->few_bytes = encoder->group_bytes / 2;
    self->shared_parts = encoder->group_rows
                             ? 1
                             : SW_CLAMP(room / GROUPS_IN_MEMORY / encoder->group_bytes, 1, SHARED_PARTS_MAX);
    const size_t waiting = room - SW_MIN(room, (2 + self->shared_parts) * encoder->group_bytes);
    self->queue = sw_write_queue_new(self->work_heap, &self->target, waiting);
    SW_NEED(self->ctx, self->queue);
    return SW_OK;
}

static const sw_sink_class WRITER = {start, push, end_morsel, finish};

static size_t wanted_memory(const writer *self)
{
    const sw_encoder *encoder = self->encoder;
    const size_t row_bytes =
        sw_schema_row_width(self->schema) + sw_schema_string_count(self->schema) * GUESSED_TEXT_BYTES;
    const size_t group_bytes =
        SW_MIN(SW_MAX(encoder->group_rows * row_bytes, 2 * SW_MIB), encoder->group_bytes);
    const size_t lane = encoder->group_rows ? GROUPS_IN_MEMORY * group_bytes : TEXT_LANE_MEMORY;
    const size_t wanted =
        (size_t)self->ctx->lanes * (lane + encoder->lane_memory) + WRITE_MEMORY + 2 * SW_MIB;
    return SW_MIN(wanted, sw_memory_total(self->ctx) / (encoder->group_rows ? 3 : 6));
}

static writer *new_writer(sw_heap *heap, const sw_file_format *format, const sw_write_options *options,
                          const sw_split *split, bool keep_order)
{
    writer *self = SW_NEW(heap, writer, 1);
    sw_heap *work_heap = sw_heap_new(heap);
    if (!self || !work_heap)
        return NULL;
    sw_ctx *ctx = sw_heap_ctx(heap);
    *self = (writer){.ctx = ctx, .work_heap = work_heap, .schema = options->schema, .keep_order = keep_order};
    self->encoder = format->new_encoder(work_heap, options);
    self->lanes = SW_NEW(work_heap, writer_lane, ctx->lanes);
    if (!self->encoder || !self->lanes)
        return NULL;
    if (!self->encoder->group_bytes)
        self->encoder->group_bytes = self->encoder->group_rows ? 128 * SW_MIB : TEXT_GROUP_BYTES;
    for (writer_lane *own = self->lanes; own < self->lanes + ctx->lanes; own++) {
        own->key.heap = own->other_key.heap = work_heap;
        /* One slice by key, and one of that by size. */
        own->slice = SW_NEW(work_heap, sw_vector, 2 * self->schema->count);
        if (!own->slice)
            return NULL;
    }
    self->target = (sw_write_target){.heap = work_heap, .encoder = self->encoder, .split = *split};
    self->public.sink = (sw_sink){&WRITER, wanted_memory(self)};
    return self;
}

sw_writer *sw_split_writer_new(sw_heap *heap, const sw_file_format *format, const sw_write_options *options,
                               const sw_split *split, bool keep_order)
{
    writer *self = new_writer(heap, format, options, split, keep_order || split->key_count);
    if (self)
        self->is_split = true;
    return (sw_writer *)self;
}

static sw_status give_file(void *arg, const sw_value *key, sw_file **file)
{
    (void)key;
    *file = arg;
    return SW_OK;
}

sw_split sw_one_file(sw_file *file)
{
    return (sw_split){.open = give_file, .arg = file};
}

sw_writer *sw_writer_new(sw_heap *heap, const sw_file_format *format, const sw_write_options *options,
                         sw_file *file, bool keep_order)
{
    const sw_split one_file = sw_one_file(file);
    return file ? (sw_writer *)new_writer(heap, format, options, &one_file, keep_order) : NULL;
}
