/* One row for each item of a list. It can stop within a list, so a long one costs no memory. */
#include "core/list.h"
#include "exec/map.h"
#include "exec/operators.h"

typedef struct {
    const sw_batch *batch;
    size_t next_row;
    size_t left; /* Rows still to make from the one before `next_row`. */
    sw_list_reader *readers;
    sw_table *out;
    uint32_t rows[SW_BATCH_ROWS];
} explode_lane;

typedef struct {
    sw_stream stream;
    sw_stream *input;
    const int *lists;
    int list_count;
    bool *is_list; /* For each column. */
    size_t batch_rows;
    explode_lane *lanes;
} explode_stream;

static sw_status open_row(const explode_stream *explode, explode_lane *lane)
{
    const size_t row = lane->next_row++;
    for (int i = 0; i < explode->list_count; i++) {
        const int column = explode->lists[i];
        const sw_vector *lists = &lane->batch->columns[column];
        lane->readers[i] = sw_list_read(sw_is_valid(lists, row) ? lists->strs[row] : SW_EMPTY_STR,
                                        lane->out->columns[column].storage);
        if (lane->readers[i].left != lane->readers[0].left)
            return sw_fail(
                explode->stream.ctx, SW_DATA,
                "explode needs lists of one length in each row, but \"%s\" has %zu items where \"%s\" "
                "has %zu; explode them one at a time",
                explode->stream.schema->fields[column].name, lane->readers[i].left,
                explode->stream.schema->fields[explode->lists[0]].name, lane->readers[0].left);
    }
    lane->left = SW_MAX(lane->readers[0].left, 1);
    return SW_OK;
}

static void unpack(sw_list_reader *reader, sw_column *items, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) {
        sw_value item = {.is_null = true};
        sw_list_next(reader, &item);
        sw_column_set(items, i, 1, item);
    }
}

static sw_status make_batch(const explode_stream *explode, explode_lane *lane)
{
    sw_table *out = lane->out;
    for (int i = 0; i < explode->list_count; i++)
        SW_TRY(sw_column_start(&out->columns[explode->lists[i]], explode->batch_rows));
    size_t made = 0;
    while (made < explode->batch_rows && (lane->left || lane->next_row < lane->batch->rows)) {
        if (!lane->left)
            SW_TRY(open_row(explode, lane));
        const size_t count = SW_MIN(lane->left, explode->batch_rows - made);
        for (int i = 0; i < explode->list_count; i++)
            unpack(&lane->readers[i], &out->columns[explode->lists[i]], made, count);
        for (size_t i = 0; i < count; i++)
            lane->rows[made++] = (uint32_t)lane->next_row - 1;
        lane->left -= count;
    }
    for (int i = 0; i < out->column_count; i++) {
        if (explode->is_list[i])
            out->vectors[i] = sw_column_view(&out->columns[i]);
        else
            SW_TRY(sw_gather(&lane->batch->columns[i], lane->rows, made, &out->columns[i], &out->vectors[i]));
    }
    out->batch.rows = made;
    return SW_OK;
}

static sw_status explode_next(sw_stream *stream, int number, const sw_batch **batch)
{
    explode_stream *explode = (explode_stream *)stream;
    explode_lane *lane = &explode->lanes[number];
    if (!lane->batch || (!lane->left && lane->next_row == lane->batch->rows)) {
        SW_TRY(explode->input->ops->next(explode->input, number, &lane->batch));
        lane->next_row = 0;
    }
    *batch = lane->batch ? &lane->out->batch : NULL;
    return lane->batch ? make_batch(explode, lane) : SW_OK;
}

static sw_status explode_begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    sw_stream *input = ((explode_stream *)stream)->input;
    return input->ops->begin(input, lane, morsel, found);
}

static sw_status explode_next_round(sw_stream *stream, size_t memory, bool *more)
{
    sw_stream *input = ((explode_stream *)stream)->input;
    return input->ops->next_round(
        input, memory - SW_MIN(sw_batch_memory(stream->ctx, stream->schema), memory / 2), more);
}

/* Columns that are not lists, or are named twice, stay as they are. */
static int find_lists(sw_schema *schema, const int *columns, int count, int *lists, bool *is_list)
{
    int found = 0;
    for (int i = 0; i < count; i++) {
        sw_type *type = &schema->fields[columns[i]].type;
        if (type->kind == SW_LIST) {
            *type = *type->item;
            lists[found++] = columns[i];
            is_list[columns[i]] = true;
        }
    }
    return found;
}

sw_stream *sw_explode(sw_stream *input, const int *columns, int count)
{
    static const sw_stream_class ops = {explode_next_round, explode_begin, explode_next};
    if (!input)
        return NULL;
    sw_ctx *ctx = input->ctx;
    sw_schema *schema = sw_schema_pick(ctx->run, input->schema, NULL, input->schema->count);
    int *lists = SW_NEW(ctx->run, int, count);
    bool *is_list = SW_NEW(ctx->run, bool, input->schema->count);
    if (!schema || !lists || !is_list)
        return NULL;
    const int list_count = find_lists(schema, columns, count, lists, is_list);
    if (!list_count)
        return input;
    explode_stream *explode = sw_stream_new(ctx, &ops, sizeof *explode, schema);
    if (!explode)
        return NULL;
    sw_heap *heap = explode->stream.heap;
    sw_stream_follow(&explode->stream, input);
    explode->stream.least_memory += sw_batch_memory(ctx, schema);
    explode->stream.row_estimate = -1;
    explode->input = input;
    explode->lists = lists;
    explode->list_count = list_count;
    explode->is_list = is_list;
    explode->batch_rows = sw_batch_rows(ctx, schema);
    explode->lanes = SW_NEW(heap, explode_lane, ctx->lanes);
    for (int lane = 0; explode->lanes && lane < ctx->lanes; lane++) {
        explode->lanes[lane].readers = SW_NEW(heap, sw_list_reader, list_count);
        explode->lanes[lane].out = sw_table_new(heap, schema);
    }
    return ctx->status == SW_OK ? &explode->stream : NULL;
}
