/* Windows. Calls that need the same order form a pass. A pass sorts just its keys and arguments, runs the
 * calls, sorts the results back by position, and lays them beside a second reading of the input. Without
 * keys or an order there is nothing to sort, and the calls run as the rows go by. */
#include "exec/eval.h"
#include "exec/expr_list.h"
#include "exec/map.h"
#include "exec/rows/beside.h"
#include "exec/window/broadcast.h"
#include "exec/window/calls.h"

/* Each reader has buffers of its own. */
enum { READERS_PER_PASS = 4 };

typedef struct {
    sw_sequence sequence;
    sw_stream *input;
    const sw_schema *input_schema;
    sw_window_spec spec;
    sw_named_expr *calls; /* Under names of their own, since the result is put together by name. */
    bool *done;
} window_stream;

typedef struct {
    sw_named_expr *calls;
    int call_count, reader_count;
    sw_named_expr *columns; /* Partition keys, order keys, and then values. */
    int column_count, key_count;
    sw_sort_key *keys;
    int *values;
} window_pass;

static bool is_aggregate(const sw_expr *call)
{
    return call->function->role == SW_AGGREGATE;
}

static const sw_expr *own_order(const sw_expr *call)
{
    const sw_window_options *options = call->binding;
    return !is_aggregate(call) && options->has_order ? call->args[options->order_arg] : NULL;
}

static bool is_descending(const sw_expr *call)
{
    return ((const sw_window_options *)call->binding)->descending;
}

static bool share_a_pass(const sw_expr *a, const sw_expr *b)
{
    if (is_aggregate(a) || is_aggregate(b))
        return is_aggregate(a) && is_aggregate(b);
    if (!own_order(a) || !own_order(b))
        return own_order(a) == own_order(b);
    return sw_expr_equal(own_order(a), own_order(b)) && is_descending(a) == is_descending(b);
}

static sw_named_expr column_of(sw_ctx *ctx, const sw_schema *schema, int column)
{
    const sw_field field = schema->fields[column];
    return (sw_named_expr){field.name, sw_expr_column(ctx->run, field.name, field.type)};
}

static void add_key(window_pass *pass, sw_named_expr key, bool descending)
{
    pass->keys[pass->key_count] = (sw_sort_key){pass->key_count, descending};
    pass->columns[pass->key_count++] = key;
    pass->column_count = pass->key_count;
}

/* Takes the call `first`, and the later ones that can go with it. */
static sw_status plan_pass(window_stream *window, int first, window_pass *pass)
{
    const sw_window_spec *spec = &window->spec;
    sw_stream *stream = &window->sequence.stream;
    const int most_keys = spec->partition_count + spec->order_count + 1;
    *pass = (window_pass){.calls = SW_NEW(stream->heap, sw_named_expr, spec->call_count),
                          .columns = SW_NEW(stream->heap, sw_named_expr, most_keys + spec->call_count),
                          .keys = SW_NEW(stream->heap, sw_sort_key, most_keys),
                          .values = SW_NEW(stream->heap, int, spec->call_count)};
    SW_NEED(stream->ctx, pass->calls && pass->columns && pass->keys && pass->values);
    const sw_expr *leader = window->calls[first].expr;
    for (int i = 0; i < spec->partition_count; i++)
        add_key(pass, column_of(stream->ctx, window->input_schema, spec->partition_by[i]), false);
    if (own_order(leader))
        add_key(pass, (sw_named_expr){"", own_order(leader)}, is_descending(leader));
    for (int i = 0; !own_order(leader) && i < spec->order_count; i++)
        add_key(pass, column_of(stream->ctx, window->input_schema, spec->order_by[i].column),
                spec->order_by[i].descending);
    SW_TRY(sw_check(stream->ctx));
    /* A partition key that is a float is seen as bits, so it cannot double as a value. */
    sw_expr_finder values = {.index.heap = stream->heap, .first = spec->partition_count};
    for (int i = first; i < spec->call_count; i++) {
        const sw_expr *call = window->calls[i].expr;
        const int readers = is_aggregate(call) ? 0 : sw_window_reader_count(call);
        if (window->done[i] || !share_a_pass(leader, call) || pass->reader_count + readers > READERS_PER_PASS)
            continue;
        window->done[i] = true;
        pass->reader_count += readers;
        if (!is_aggregate(call) && ((const sw_window_options *)call->binding)->has_value)
            SW_TRY(sw_find_or_add_expr(&values, pass->columns, &pass->column_count, call->args[0],
                                       &pass->values[pass->call_count]));
        pass->calls[pass->call_count++] = window->calls[i];
    }
    sw_word_map_release(&values.index);
    return SW_OK;
}

/* Opens rows again, with just the columns that the pass's first keys and its calls use. */
static sw_stream *read_for(sw_stream *rows, const window_pass *pass, int key_count)
{
    enum { VALUES_PER_CALL = 2 };
    const sw_expr **used =
        SW_NEW(rows->heap, const sw_expr *, key_count + VALUES_PER_CALL * pass->call_count);
    if (!used)
        return NULL;
    int count = 0;
    for (; count < key_count; count++)
        used[count] = pass->columns[count].expr;
    for (int i = 0; i < pass->call_count; i++)
        for (int arg = 0; arg < SW_MIN(pass->calls[i].expr->arg_count, VALUES_PER_CALL); arg++)
            used[count++] = pass->calls[i].expr->args[arg];
    return sw_again_for(rows, used, count);
}

static sw_stream *run_calls(const window_stream *window, const window_pass *pass, sw_stream *rows)
{
    const sw_window_layout layout = {window->spec.partition_count,
                                     pass->key_count,
                                     pass->calls,
                                     pass->values,
                                     pass->call_count,
                                     pass->reader_count};
    return sw_run_window_calls(rows, &layout);
}

static sw_stream *sorted_pass(window_stream *window, const window_pass *pass, sw_stream *beside)
{
    sw_stream *rows =
        sw_project(read_for(window->input, pass, pass->key_count), pass->columns, pass->column_count);
    rows = sw_with_position(sw_floats_as_bits(rows, window->spec.partition_count), "");
    rows = sw_sort(rows, pass->keys, pass->key_count);
    if (pass->reader_count && sw_sequence_keep(&window->sequence, &rows) != SW_OK)
        return NULL;
    sw_stream *results =
        sw_pick_range(run_calls(window, pass, rows), pass->column_count, 1 + pass->call_count);
    return sw_zip_by_position(&window->sequence, beside, results);
}

/* The calls run over a narrow reading of their own, so that the other columns need not wait for them. */
static sw_stream *narrow_pass(window_stream *window, const window_pass *pass, sw_stream *beside)
{
    if (sw_sequence_keep(&window->sequence, &beside) != SW_OK)
        return NULL;
    sw_stream *rows = sw_project(read_for(beside, pass, 0), pass->columns, pass->column_count);
    if (sw_sequence_keep(&window->sequence, &rows) != SW_OK)
        return NULL;
    sw_stream *results = sw_pick_range(run_calls(window, pass, rows), pass->column_count, pass->call_count);
    return sw_side_by_side(beside, results);
}

static sw_stream *streaming_pass(window_stream *window, window_pass *pass, sw_stream *beside)
{
    sw_ctx *ctx = beside->ctx;
    const int width = beside->schema->count, all = width + pass->column_count;
    sw_named_expr *columns = SW_NEW(window->sequence.stream.heap, sw_named_expr, all);
    if (!columns)
        return NULL;
    for (int i = 0; i < all; i++)
        columns[i] = i < width ? column_of(ctx, beside->schema, i) : pass->columns[i - width];
    if (ctx->status != SW_OK)
        return NULL;
    int count = width;
    sw_expr_finder finder = {.index.heap = window->sequence.stream.heap};
    for (int i = 0; i < pass->call_count; i++) {
        const sw_expr *call = pass->calls[i].expr;
        if (((const sw_window_options *)call->binding)->has_value &&
            sw_find_or_add_expr(&finder, columns, &count, call->args[0], &pass->values[i]) != SW_OK)
            return NULL;
    }
    sw_word_map_release(&finder.index);
    sw_stream *rows = sw_project(beside, columns, count);
    int *kept = sw_column_range(window->sequence.stream.heap, 0, width + pass->call_count);
    for (int i = 0; kept && i < pass->call_count; i++)
        kept[width + i] = count + i;
    return kept ? sw_pick(run_calls(window, pass, rows), kept, width + pass->call_count) : NULL;
}

static sw_stream *aggregate_pass(window_stream *window, const window_pass *pass, sw_stream *beside)
{
    const sw_window_spec *spec = &window->spec;
    sw_sort_key *order = SW_COPY(window->sequence.stream.heap, spec->order_by, spec->order_count);
    if (!order)
        return NULL;
    bool sorts = false;
    for (int i = 0; i < pass->call_count; i++)
        sorts |= spec->order_count && pass->calls[i].expr->function->needs_order;
    sw_stream *rows = read_for(window->input, pass, sorts ? pass->key_count : spec->partition_count);
    if (rows && sorts) {
        for (int i = 0; i < spec->order_count; i++)
            order[i].column = sw_schema_find(rows->schema, pass->columns[spec->partition_count + i].name);
        rows = sw_sort(rows, order, spec->order_count);
    }
    sw_stream *groups =
        sw_group_by(rows, pass->columns, spec->partition_count, pass->calls, pass->call_count);
    return sw_broadcast(&window->sequence, window->input, spec->partition_by, spec->partition_count, groups,
                        beside);
}

/* The input's columns and the calls in the order in which they were asked for. */
static sw_stream *arrange(const window_stream *window, sw_stream *rows)
{
    sw_ctx *ctx = rows->ctx;
    const sw_schema *schema = window->sequence.stream.schema;
    const int width = window->input_schema->count;
    sw_named_expr *columns = SW_NEW(ctx->run, sw_named_expr, schema->count);
    for (int i = 0; columns && i < schema->count; i++) {
        columns[i] = column_of(ctx, rows->schema,
                               i < width ? i : sw_schema_find(rows->schema, window->calls[i - width].name));
        columns[i].name = schema->fields[i].name;
        const sw_expr *call = i < width ? NULL : window->calls[i - width].expr;
        if (call && !is_aggregate(call) && ((const sw_window_kernel *)call->function->kernel)->subtracts)
            columns[i].expr = SW_CALL(ctx->run, "sub", call->args[0], columns[i].expr);
    }
    return ctx->status == SW_OK ? sw_project(rows, columns, schema->count) : NULL;
}

static bool reads_input_again(const window_stream *window)
{
    bool again = window->spec.partition_count || window->spec.order_count;
    for (int i = 0; i < window->spec.call_count; i++)
        again |= is_aggregate(window->calls[i].expr) || own_order(window->calls[i].expr);
    return again;
}

static sw_status run_passes(sw_sequence *sequence, sw_stream **part)
{
    window_stream *window = (window_stream *)sequence;
    sw_ctx *ctx = sequence->stream.ctx;
    sw_stream *rows = window->input;
    if (reads_input_again(window)) {
        SW_TRY(sw_sequence_keep(sequence, &window->input));
        rows = sw_again(window->input);
        SW_NEED(ctx, rows);
    }
    for (int i = 0; i < window->spec.call_count; i++) {
        if (window->done[i])
            continue;
        /* The passes so far would all be reading at once. */
        if (i && rows->least_memory > sequence->memory / 2)
            SW_TRY(sw_sequence_keep(sequence, &rows));
        window_pass pass;
        SW_TRY(plan_pass(window, i, &pass));
        if (is_aggregate(window->calls[i].expr))
            rows = aggregate_pass(window, &pass, rows);
        else if (pass.key_count)
            rows = sorted_pass(window, &pass, rows);
        else if (pass.reader_count || rows->again)
            rows = narrow_pass(window, &pass, rows);
        else
            rows = streaming_pass(window, &pass, rows);
        SW_NEED(ctx, rows);
    }
    *part = arrange(window, rows);
    return SW_OK;
}

sw_stream *sw_window(sw_stream *input, const sw_window_spec *spec)
{
    sw_ctx *ctx = input ? input->ctx : NULL;
    sw_schema *schema = input ? sw_schema_pick(ctx->run, input->schema, NULL, input->schema->count) : NULL;
    window_stream *window = schema ? sw_sequence_new(ctx, sizeof *window, schema, run_passes, 1) : NULL;
    if (!window)
        return NULL;
    sw_heap *heap = window->sequence.stream.heap;
    sw_sequence_adopt(&window->sequence, input);
    window->input = input;
    window->input_schema = input->schema;
    window->spec = *spec;
    window->spec.partition_by = SW_COPY(heap, spec->partition_by, spec->partition_count);
    window->spec.order_by = SW_COPY(heap, spec->order_by, spec->order_count);
    window->spec.calls = window->calls = SW_COPY(heap, spec->calls, spec->call_count);
    window->done = SW_NEW(heap, bool, spec->call_count);
    for (int i = 0; ctx->status == SW_OK && i < spec->call_count; i++) {
        const char *name = spec->calls[i].name;
        while (name && sw_schema_find(schema, name) >= 0)
            name = sw_format(ctx->run, "%s#%d", name, i);
        window->calls[i].name = name;
        if (sw_schema_add(schema, spec->calls[i].name, spec->calls[i].expr->type) != SW_OK)
            return NULL;
    }
    return ctx->status == SW_OK ? &window->sequence.stream : NULL;
}
