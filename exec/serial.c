#include "exec/serial.h"

#include "core/turn.h"
#include "exec/map.h"

/* Holds a large morsel of wide rows; more would not be used. */
static const size_t BUFFER_BYTES_MAX = 32 * SW_MIB;

typedef struct sw_serial_lane {
    int64_t morsel;
    const sw_batch *incoming; /* With rows from `copied` on still to buffer. */
    size_t copied;
    bool input_ended, passed;

    sw_table *held, *made;
    size_t stepped; /* Rows of `held` that the step has taken. */
    size_t beside,
        given; /* The row of `held` that goes with the first of `made`, and rows of `made` given. */
    sw_vector *vectors;
    sw_batch batch;
} serial_lane;

sw_status sw_reader_seek(sw_reader *reader, int64_t row)
{
    while (!reader->cursor.ended && (!reader->batch || row >= reader->first + (int64_t)reader->batch->rows)) {
        reader->first += reader->batch ? (int64_t)reader->batch->rows : 0;
        SW_TRY(sw_cursor_next(&reader->cursor, &reader->batch));
    }
    reader->row = reader->batch ? (size_t)(row - reader->first) : 0;
    return SW_OK;
}

static sw_status fill(sw_serial *serial, serial_lane *lane, int number)
{
    sw_table *held = lane->held;
    sw_table_clear(held);
    lane->stepped = 0;
    /* A row counts for a byte more, so that rows without columns fill it too. */
    while (!lane->input_ended && held->used_bytes + held->rows < serial->held_bytes) {
        if (!lane->incoming || lane->copied == lane->incoming->rows) {
            SW_TRY(serial->input->ops->next(serial->input, number, &lane->incoming));
            lane->copied = 0;
            lane->input_ended = !lane->incoming;
            continue;
        }
        const size_t count = sw_rows_within(lane->incoming, lane->copied, serial->step_bytes, NULL);
        const sw_batch rest = sw_batch_slice(lane->incoming, lane->copied, count, lane->vectors);
        SW_TRY(sw_table_append(held, &rest, NULL, count));
        lane->copied += count;
        if (lane->morsel < serial->careful_morsels)
            break;
    }
    return SW_OK;
}

static sw_status take_turn(sw_serial *serial, serial_lane *lane)
{
    SW_TRY(sw_turn_wait(serial->turn, lane->morsel));
    sw_table *held = lane->held;
    while (lane->stepped < held->rows && !serial->stopped && lane->made->used_bytes < serial->made_bytes) {
        size_t taken = SW_MIN(serial->batch_rows, held->rows - lane->stepped);
        SW_TRY(sw_check(serial->stream.ctx));
        SW_TRY(serial->kind->step(serial, sw_table_view(held, lane->stepped, taken), lane->made, &taken));
        lane->stepped += taken;
        serial->row += (int64_t)taken;
    }
    lane->beside = lane->stepped - lane->made->rows;
    if (serial->stopped) {
        serial->last_morsel = SW_MIN(serial->last_morsel, lane->morsel);
        lane->stepped = held->rows;
        /* Otherwise a later morsel may be open, and waiting upstream for this one to be read to its end. */
        lane->input_ended |= lane->morsel < serial->careful_morsels;
    }
    lane->passed = lane->input_ended && lane->stepped == held->rows;
    if (lane->passed)
        sw_turn_pass(serial->turn, lane->morsel);
    return SW_OK;
}

static const sw_batch *give(const sw_serial *serial, serial_lane *lane)
{
    const size_t rows = SW_MIN(serial->batch_rows, lane->made->rows - lane->given);
    const int width = serial->stream.schema->count - lane->made->column_count;
    if (width)
        sw_batch_slice(sw_table_view(lane->held, lane->beside + lane->given, rows), 0, rows, lane->vectors);
    sw_batch_slice(sw_table_view(lane->made, lane->given, rows), 0, rows, lane->vectors + width);
    lane->given += rows;
    lane->batch = (sw_batch){lane->vectors, serial->stream.schema->count, rows};
    return &lane->batch;
}

static sw_status serial_next(sw_stream *stream, int number, const sw_batch **batch)
{
    sw_serial *serial = (sw_serial *)stream;
    serial_lane *lane = &serial->lanes[number];
    while (lane->given == lane->made->rows) {
        sw_table_clear(lane->made);
        lane->given = 0;
        if (lane->passed) {
            *batch = NULL;
            return SW_OK;
        }
        SW_TRY(sw_check(stream->ctx));
        if (lane->stepped == lane->held->rows)
            SW_TRY(fill(serial, lane, number));
        SW_TRY(take_turn(serial, lane));
    }
    *batch = give(serial, lane);
    return SW_OK;
}

static sw_status serial_begin(sw_stream *stream, int number, int64_t morsel, bool *found)
{
    sw_serial *serial = (sw_serial *)stream;
    serial_lane *lane = &serial->lanes[number];
    if (!serial->input) {
        *found = morsel == 0;
        lane->passed = true;
        return SW_OK;
    }
    lane->morsel = morsel;
    lane->input_ended = lane->passed = false;
    /* Only the morsels that are sure to have had their turn count, so that the end does not depend on timing.
     */
    const int64_t waited_for = SW_MIN(morsel, serial->careful_morsels);
    SW_TRY(sw_turn_wait(serial->turn, waited_for));
    *found = serial->last_morsel >= SW_MAX(waited_for, morsel - stream->ctx->lanes + 1);
    if (*found)
        SW_TRY(serial->input->ops->begin(serial->input, number, morsel, found));
    if (!*found)
        sw_turn_pass(serial->turn, morsel);
    return SW_OK;
}

/* What a lane's tables take to hold so much, with their room to grow, in all lanes. */
static size_t buffer_memory(const sw_ctx *ctx, size_t bytes)
{
    return 2 * bytes * (size_t)ctx->lanes;
}

/* Splits what is granted beyond everyone's least, and gives the input's part. */
static size_t share_memory(sw_serial *serial, size_t memory)
{
    const sw_ctx *ctx = serial->stream.ctx;
    const size_t spare = memory - SW_MIN(memory, serial->stream.least_memory);
    const size_t for_buffers = serial->input->elastic ? spare / 3 : spare / 4 * 3;
    const bool overlaps = ctx->lanes > 1 && !ctx->settings.force_spill;
    const size_t extra = overlaps ? SW_MIN(for_buffers / buffer_memory(ctx, 1), BUFFER_BYTES_MAX) : 0;
    const size_t held_width = sw_schema_row_width(serial->input->schema) + 1;
    const size_t for_held = extra / (held_width + serial->made_width) * held_width;
    serial->held_bytes = serial->step_bytes + for_held;
    serial->made_bytes = serial->step_bytes + extra - for_held;
    size_t left = spare - buffer_memory(ctx, extra);
    for (sw_reader *reader = serial->readers; reader; reader = reader->next) {
        reader->cursor.memory = reader->cursor.stream->least_memory + left / 4;
        left -= left / 4;
    }
    return SW_MIN(memory, serial->input_least_memory + left);
}

static sw_status serial_next_round(sw_stream *stream, size_t memory, bool *more)
{
    sw_serial *serial = (sw_serial *)stream;
    *more = false;
    if (!serial->input || serial->stopped)
        return SW_OK;
    sw_turn_reset(serial->turn);
    SW_TRY(serial->input->ops->next_round(serial->input, share_memory(serial, memory), more));
    if (*more)
        return SW_OK;
    sw_stream_close(serial->input);
    serial->input = NULL;
    if (serial->kind->finish)
        SW_TRY(serial->kind->finish(serial, serial->lanes[0].made));
    *more = serial->lanes[0].made->rows;
    return SW_OK;
}

void *sw_serial_new(sw_stream *input, size_t size, const sw_serial_class *kind, const sw_schema *made)
{
    static const sw_stream_class ops = {serial_next_round, serial_begin, serial_next};
    if (!input || !made)
        return NULL;
    sw_ctx *ctx = input->ctx;
    const sw_schema *schema = kind->attaches ? sw_schemas_beside(ctx, input->schema, made) : made;
    sw_serial *serial = sw_stream_new(ctx, &ops, size, schema);
    if (!serial)
        return NULL;
    sw_heap *heap = serial->stream.heap;
    sw_stream_follow(&serial->stream, input);
    serial->kind = kind;
    serial->input = input;
    serial->input_least_memory = input->least_memory;
    serial->last_morsel = INT64_MAX;
    serial->step_bytes = 128 * SW_KIB;
    serial->batch_rows = sw_batch_rows(ctx, schema);
    serial->stream.least_memory += buffer_memory(ctx, 2 * serial->step_bytes);
    serial->made_width = sw_schema_row_width(made);
    serial->turn = sw_turn_new(heap);
    serial->lanes = SW_NEW(heap, serial_lane, ctx->lanes);
    if (!serial->turn || !serial->lanes)
        return NULL;
    for (serial_lane *lane = serial->lanes; lane < serial->lanes + ctx->lanes; lane++) {
        lane->held = sw_table_new(heap, input->schema);
        lane->made = sw_table_new(heap, made);
        lane->vectors = SW_NEW(heap, sw_vector, input->schema->count + made->count);
        if (!lane->held || !lane->made || !lane->vectors)
            return NULL;
    }
    return serial;
}

sw_reader *sw_serial_read(sw_serial *serial, sw_stream *stream)
{
    sw_reader *reader = serial && stream ? SW_NEW(serial->stream.heap, sw_reader, 1) : NULL;
    if (!reader)
        return NULL;
    sw_heap_adopt(serial->stream.heap, stream->heap);
    serial->stream.least_memory += stream->least_memory;
    reader->cursor.stream = stream;
    reader->next = serial->readers;
    return serial->readers = reader;
}
