#include "io/parquet/column.h"

#include "core/text.h"
#include "io/scratch.h"

static const size_t STAGE_WRITE_BYTES = 128 * SW_KIB;

sw_status sw_pq_make_nanos(sw_heap *heap, sw_type *type)
{
    if (type->kind == SW_LIST) {
        sw_type *item = SW_NEW(heap, sw_type, 1);
        SW_NEED(sw_heap_ctx(heap), item);
        *item = *type->item;
        type->item = item;
        type = item;
    }
    if (type->kind == SW_TIMESTAMP)
        type->unit = SW_NANOS;
    return SW_OK;
}

static sw_status prepare_cast(pq_column *column, sw_heap *heap, sw_type from, sw_type to)
{
    if (sw_type_equal(from, to))
        return SW_OK;
    sw_cast *cast = SW_NEW(heap, sw_cast, 1);
    SW_NEED(column->ctx, cast);
    column->cast = cast;
    sw_column_init(&column->widened, heap, sw_storage_of(to));
    return sw_cast_prepare(heap, from, to, SW_CAST_EXACT, cast);
}

static sw_status open_pages(pq_column *column, sw_heap *heap, const pq_column_request *request, sw_type *type)
{
    const pq_layout *layout = request->layout;
    const pq_node *node = layout->columns[request->index];
    *type = layout->schema->fields[request->index].type;
    if (*request->nanos && layout->leaves[node->first_leaf]->value.physical == PQ_INT96)
        SW_TRY(sw_pq_make_nanos(heap, type));
    if (request->will_stage)
        heap = column->pages_heap = sw_heap_new(heap);
    SW_NEED(column->ctx, heap);
    if (node->shape != PQ_VALUE) {
        column->nested =
            sw_pq_nested_new(heap, request->work, layout, request->index, request->group, request->nanos);
        SW_NEED(column->ctx, column->nested);
        return SW_OK;
    }
    column->leaf = request->leaf ? request->leaf : sw_pq_leaf_new(heap, request->work);
    SW_NEED(column->ctx, column->leaf);
    return sw_pq_leaf_open(column->leaf, node, column->name, &request->group->chunks[node->first_leaf],
                           request->nanos);
}

sw_status sw_pq_column_open(pq_column *column, sw_heap *heap, const pq_column_request *request)
{
    *column = (pq_column){.ctx = sw_heap_ctx(heap),
                          .file = request->work->input.file,
                          .name = request->field.name,
                          .queue_budget = request->queue_budget};
    sw_type type = request->field.type;
    if (request->index >= 0)
        SW_TRY(open_pages(column, heap, request, &type));
    column->queue = (pq_queue){.bytes = {.heap = heap}, .storage = sw_storage_of(type)};
    sw_column_init(&column->taken, heap, column->queue.storage);
    sw_column_init(&column->picked, heap, column->queue.storage);
    return prepare_cast(column, heap, type, request->field.type);
}

static sw_status queue_nested(pq_column *column, size_t held, size_t wanted)
{
    pq_queue *queue = &column->queue;
    for (; held < wanted && (!held || queue->bytes.size < column->queue_budget); held++) {
        sw_value row;
        SW_TRY(sw_pq_nested_next(column->nested, &row));
        const uint8_t valid = !row.is_null;
        SW_TRY(
            sw_pq_queue_put(queue, &(sw_vector){.storage = SW_STRS, .strs = &row.s, .valid = &valid}, 0, 1));
    }
    return SW_OK;
}

static sw_status queue_staged(pq_column *column, size_t least)
{
    sw_buffer *bytes = &column->queue.bytes;
    const size_t room = column->queue_budget - SW_MIN(column->queue_budget, bytes->size);
    const size_t size = SW_MIN(SW_MAX(room, least), column->stage_end - column->stage_at);
    SW_ASSERT(column->ctx, size || !least);
    SW_TRY(sw_buffer_reserve(bytes, size));
    SW_TRY(sw_file_read_at(column->stage, bytes->data + bytes->size, size, column->stage_at));
    bytes->size += size;
    column->stage_at += size;
    return SW_OK;
}

static bool is_queued(const pq_column *column)
{
    return column->nested || column->stage;
}

sw_status sw_pq_column_ready(pq_column *column, size_t *rows)
{
    if (column->leaf)
        return sw_pq_leaf_ready(column->leaf, rows);
    if (!is_queued(column))
        return SW_OK;
    size_t missing, held = sw_pq_queue_rows(&column->queue, *rows, &missing);
    for (bool has_filled = false; held < *rows && !(held && has_filled); has_filled = true) {
        sw_pq_queue_compact(&column->queue);
        SW_TRY(column->nested ? queue_nested(column, held, *rows) : queue_staged(column, held ? 0 : missing));
        held = sw_pq_queue_rows(&column->queue, *rows, &missing);
    }
    *rows = held;
    return SW_OK;
}

static sw_status read_as_stored(pq_column *column, size_t rows, const uint32_t *picks, size_t pick_count,
                                sw_vector *out)
{
    if (column->leaf)
        return sw_pq_leaf_read(column->leaf, rows, picks, pick_count, out);
    if (is_queued(column))
        SW_TRY(sw_pq_queue_take(&column->queue, rows, &column->taken));
    else
        SW_TRY(sw_column_fill(&column->taken, (sw_value){.is_null = true}, rows));
    *out = sw_column_view(&column->taken);
    return picks && is_queued(column) ? sw_gather(out, picks, pick_count, &column->picked, out) : SW_OK;
}

sw_status sw_pq_column_read(pq_column *column, size_t rows, const uint32_t *picks, size_t pick_count,
                            sw_vector *out)
{
    SW_TRY(read_as_stored(column, rows, picks, pick_count, out));
    const sw_cast *cast = column->cast;
    if (!cast)
        return SW_OK;
    const sw_vector stored = *out;
    uint32_t misfit;
    SW_TRY(sw_cast_vector(cast, &stored, picks ? pick_count : rows, &column->widened, out, &misfit));
    if (misfit == SW_NO_ROW)
        return SW_OK;
    const char *value = sw_value_text(column->widened.heap, cast->from, sw_vector_get(&stored, misfit));
    SW_NEED(column->ctx, value);
    return sw_fail(
        column->ctx, SW_DATA,
        "%s: column \"%s\" holds %s, which does not fit %s, its type in other files; scan them apart",
        column->file->path, sw_excerpt(sw_str_of(column->name)).text, sw_excerpt(sw_str_of(value)).text,
        sw_type_name(cast->to).text);
}

sw_status sw_pq_column_pass(pq_column *column, uint64_t rows)
{
    if (column->leaf)
        return sw_pq_leaf_pass(column->leaf, rows);
    while (rows && is_queued(column)) {
        size_t step = SW_MIN(rows, SW_MAX(column->taken.capacity, 64));
        SW_TRY(sw_pq_column_ready(column, &step));
        SW_TRY(sw_pq_queue_take(&column->queue, step, &column->taken));
        rows -= step;
    }
    return SW_OK;
}

static sw_status write_out(pq_queue *queue, sw_file *stage, uint64_t *end)
{
    SW_TRY(sw_scratch_append(stage, &queue->bytes, end));
    queue->bytes.size = 0;
    return sw_check(stage->ctx);
}

static sw_status stage_vector(pq_queue *queue, const sw_vector *values, size_t rows, sw_file *stage,
                              uint64_t *end)
{
    const sw_batch batch = {values, 1, rows};
    for (size_t first = 0, step, used = 0; first < rows; first += step) {
        step = sw_rows_within(&batch, first, STAGE_WRITE_BYTES, &used);
        SW_TRY(sw_pq_queue_put(queue, values, first, step));
        if (queue->bytes.size >= STAGE_WRITE_BYTES)
            SW_TRY(write_out(queue, stage, end));
    }
    return SW_OK;
}

sw_status sw_pq_column_stage(pq_column *column, int64_t rows, sw_file *stage, uint64_t *end)
{
    pq_queue pending = {.bytes = {.heap = column->pages_heap}, .storage = column->queue.storage};
    column->stage_at = *end;
    while (rows) {
        /* A nested column's vector outlives the staging, so it must stay small. */
        size_t step = (size_t)SW_MIN(rows, column->leaf ? PQ_STEP : 64);
        sw_vector values;
        SW_TRY(sw_pq_column_ready(column, &step));
        SW_TRY(read_as_stored(column, step, NULL, 0, &values));
        SW_TRY(stage_vector(&pending, &values, step, stage, end));
        rows -= (int64_t)step;
    }
    SW_TRY(write_out(&pending, stage, end));
    sw_heap_free(column->pages_heap);
    sw_buffer_release(&column->queue.bytes);
    column->queue.taken = 0;
    column->leaf = NULL;
    column->nested = NULL;
    column->stage = stage;
    column->stage_end = *end;
    return SW_OK;
}
