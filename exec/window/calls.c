/* Runs window calls in one pass. A call carries a fixed state from row to row; one that needs other rows
 * reads the stream again at their place, so no partition, offset or span is too large. */
#include "exec/window/calls.h"

#include "exec/map.h"
#include "exec/sequence.h"

sw_run_starts *sw_run_starts_new(sw_heap *heap, const sw_schema *schema, int key_count)
{
    sw_run_starts *starts = SW_NEW(heap, sw_run_starts, 1);
    if (starts)
        starts->runs = sw_runs_new(heap, schema, key_count);
    return starts && starts->runs ? starts : NULL;
}

sw_status sw_run_starts_mark(sw_run_starts *starts, const sw_batch *rows, int64_t first_row)
{
    if (!starts->runs->last->column_count)
        return SW_OK;
    sw_runs_mark(starts->runs, rows);
    const uint8_t *marks = starts->runs->starts;
    int64_t latest = starts->latest;
    for (size_t i = 0, count = rows->rows; i < count; i++) {
        latest = SW_MAX(latest, (first_row + (int64_t)i) & -(int64_t)marks[i]);
        starts->firsts[i] = latest;
    }
    starts->latest = latest;
    return sw_runs_remember(starts->runs, rows, rows->rows - 1);
}

sw_status sw_scout_seek(sw_scout *scout, int64_t row)
{
    sw_reader *reader = scout->reader;
    while (!reader->cursor.ended) {
        const int64_t end = reader->first + (reader->batch ? (int64_t)reader->batch->rows : 0);
        if (row < end)
            break;
        SW_TRY(sw_reader_seek(reader, end));
        if (reader->batch)
            SW_TRY(sw_run_starts_mark(scout->partitions, reader->batch, end));
    }
    reader->row = reader->batch ? (size_t)(row - reader->first) : 0;
    return SW_OK;
}

typedef struct {
    sw_serial serial;
    sw_run_starts *partitions;
    sw_window_call **calls;
    int call_count;
} window_pass;

static sw_status run_calls(sw_serial *serial, const sw_batch *rows, sw_table *out, size_t *taken)
{
    const window_pass *pass = (window_pass *)serial;
    for (int i = 0; i < pass->call_count; i++)
        if (pass->calls[i]->kernel->limit)
            SW_TRY(pass->calls[i]->kernel->limit(pass->calls[i], serial->row, serial->step_bytes, taken));
    const sw_batch batch = {rows->columns, rows->column_count, *taken};
    SW_TRY(sw_run_starts_mark(pass->partitions, &batch, serial->row));
    SW_TRY(sw_table_reserve(out, out->rows + batch.rows));
    const sw_window_rows step = {&batch, serial->row, pass->partitions->firsts, out};
    for (int i = 0; i < pass->call_count; i++)
        SW_TRY(pass->calls[i]->kernel->run(pass->calls[i], &step));
    out->rows += batch.rows;
    return SW_OK;
}

static void find_needs(const sw_expr *call, bool *trails, bool *scouts)
{
    const sw_window_kernel *kernel = call->function->kernel;
    *trails = *scouts = false;
    if (kernel->needs)
        kernel->needs(call->binding, trails, scouts);
}

int sw_window_reader_count(const sw_expr *call)
{
    bool trails, scouts;
    find_needs(call, &trails, &scouts);
    return trails + scouts;
}

static sw_status open_readers(sw_serial *serial, sw_stream *rows, sw_window_call *call)
{
    bool trails, scouts;
    find_needs(call->call.expr, &trails, &scouts);
    const int keys = call->partition_count, own = call->options->has_order ? 2 : 1;
    int *columns = sw_column_range(call->heap, 0, keys + 2);
    SW_NEED(rows->ctx, columns);
    columns[keys] = call->value;
    columns[keys + 1] = keys;
    if (trails) {
        call->trail = sw_serial_read(serial, rows->again(rows, columns + keys, own));
        SW_NEED(rows->ctx, call->trail);
    }
    if (scouts) {
        call->scout.reader = sw_serial_read(serial, rows->again(rows, columns, keys + own));
        call->scout.partitions = sw_run_starts_new(call->heap, rows->schema, keys);
        SW_NEED(rows->ctx, call->scout.reader && call->scout.partitions);
    }
    return SW_OK;
}

static const sw_schema *result_schema(sw_ctx *ctx, const sw_window_layout *layout)
{
    sw_schema *schema = sw_schema_new(ctx->run);
    for (int i = 0; schema && i < layout->call_count; i++) {
        const sw_expr *call = layout->calls[i].expr;
        const bool subtracts = ((const sw_window_kernel *)call->function->kernel)->subtracts;
        if (sw_schema_add(schema, layout->calls[i].name, (subtracts ? call->args[0] : call)->type) != SW_OK)
            return NULL;
    }
    return schema;
}

sw_stream *sw_run_window_calls(sw_stream *rows, const sw_window_layout *layout)
{
    static const sw_serial_class kind = {.attaches = true, .step = run_calls};
    if (!rows)
        return NULL;
    sw_stream *input = layout->reader_count ? sw_again(rows) : rows;
    window_pass *pass = sw_serial_new(input, sizeof *pass, &kind, result_schema(rows->ctx, layout));
    if (!pass)
        return NULL;
    sw_heap *heap = pass->serial.stream.heap;
    pass->partitions = sw_run_starts_new(heap, rows->schema, layout->partition_count);
    pass->calls = SW_NEW(heap, sw_window_call *, layout->call_count);
    pass->call_count = layout->call_count;
    if (!pass->partitions || !pass->calls)
        return NULL;
    for (int i = 0; i < layout->call_count; i++) {
        const sw_expr *expr = layout->calls[i].expr;
        const sw_window_kernel *kernel = expr->function->kernel;
        sw_window_call *call = pass->calls[i] = sw_new(heap, kernel->size);
        if (!call)
            return NULL;
        *call = (sw_window_call){.heap = heap,
                                 .call = layout->calls[i],
                                 .kernel = kernel,
                                 .options = expr->binding,
                                 .schema = rows->schema,
                                 .partition_count = layout->partition_count,
                                 .key_count = layout->key_count,
                                 .value = layout->values[i],
                                 .result = i};
        if (open_readers(&pass->serial, rows, call) != SW_OK)
            return NULL;
    }
    return &pass->serial.stream;
}

sw_column sw_window_results(const sw_window_call *call, const sw_window_rows *rows, bool with_nulls)
{
    sw_table *out = rows->out;
    sw_column *column = &out->columns[call->result];
    const size_t width = sw_storage_width(column->storage);
    if (with_nulls)
        sw_column_admit_nulls(column, out->rows);
    memset(column->valid + out->rows, 1, rows->batch->rows);
    out->used_bytes += rows->batch->rows * (width + 1);
    return (sw_column){.storage = column->storage,
                       .bools = column->bools + out->rows * width,
                       .valid = column->valid + out->rows};
}
