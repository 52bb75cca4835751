/* Aggregates that need different methods run as separate passes over the input, each giving a row for
 * every group, and one more hash aggregation brings those rows together. */
#include "exec/aggregate/functions.h"
#include "exec/aggregate/sorted.h"
#include "exec/aggregate/states.h"
#include "exec/expr_list.h"
#include "exec/map.h"
#include "exec/sequence.h"

typedef struct {
    sw_sequence sequence;
    sw_stream *input;                 /* The keys, and then the arguments, all with names of their own. */
    sw_named_expr *keys, *aggregates; /* Over those names. */
    int key_count, aggregate_count;
    int *pass_of; /* For each aggregate. */
    int pass_count;
} group_stream;

static sw_stream *by_states(sw_stream *input, const sw_named_expr *keys, int key_count,
                            const sw_named_expr *aggregates, int count)
{
    const sw_state_plan *plan = input ? sw_plan_states(input->ctx, keys, key_count, aggregates, count) : NULL;
    if (!plan)
        return NULL;
    return sw_from_states(plan,
                          sw_combine(sw_to_states(plan, input), key_count, plan->folds, plan->fold_count));
}

/* `pairs` has the keys and one value. */
static sw_stream *count_distinct(sw_stream *pairs, const sw_named_expr *keys, int key_count,
                                 const sw_named_expr *aggregates, int count)
{
    sw_named_expr *counts = pairs ? SW_COPY(pairs->ctx->run, aggregates, count) : NULL;
    if (!counts)
        return NULL;
    for (int i = 0; i < count; i++) {
        counts[i].expr = SW_CALL(pairs->ctx->run, "count", aggregates[i].expr->args[0]);
        if (!counts[i].expr)
            return NULL;
    }
    return by_states(sw_combine(pairs, key_count + 1, NULL, 0), keys, key_count, counts, count);
}

static sw_aggregate_method method_of(const sw_named_expr *aggregate)
{
    return sw_aggregate_of(aggregate->expr)->method;
}

/* The columns that a pass reads. With several passes, the input can be opened again. */
static sw_stream *read_for(const group_stream *group, sw_heap *scratch, const sw_named_expr *aggregates,
                           int count)
{
    sw_stream *input = group->input;
    int *columns = sw_column_range(scratch, 0, input->schema->count);
    bool *taken = SW_NEW(scratch, bool, input->schema->count);
    if (!columns || !taken)
        return NULL;
    int width = group->key_count;
    for (int i = 0; i < count; i++) {
        for (int arg = 0; arg < aggregates[i].expr->arg_count; arg++) {
            const int column = sw_schema_find(input->schema, aggregates[i].expr->args[arg]->column);
            if (!taken[column])
                columns[width++] = column;
            taken[column] = true;
        }
    }
    return group->pass_count > 1 ? input->again(input, columns, width) : sw_pick(input, columns, width);
}

/* Gives the keys, and then the aggregates of this pass. */
static sw_stream *run_pass(const group_stream *group, int pass)
{
    sw_heap *scratch = sw_heap_new(group->sequence.stream.heap);
    sw_named_expr *own = SW_NEW(scratch, sw_named_expr, group->aggregate_count);
    if (!own)
        return NULL;
    int count = 0;
    for (int i = 0; i < group->aggregate_count; i++)
        if (group->pass_of[i] == pass)
            own[count++] = group->aggregates[i];
    sw_stream *rows = read_for(group, scratch, own, count);
    switch (method_of(own)) {
    case SW_BY_STATES: rows = by_states(rows, group->keys, group->key_count, own, count); break;
    case SW_BY_DISTINCT: rows = count_distinct(rows, group->keys, group->key_count, own, count); break;
    case SW_BY_RANK: rows = sw_group_quantiles(rows, group->key_count, own, count); break;
    default: rows = sw_group_lists(rows, group->key_count, own, count);
    }
    sw_heap_free(scratch);
    return rows;
}

typedef struct {
    sw_map map;
    const group_stream *group;
    int pass;
} padding_map;

/* Spreads one pass's results over all the columns, with nulls for those of other passes. */
static sw_status pad(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    const padding_map *padding = (padding_map *)map;
    const group_stream *group = padding->group;
    for (int i = 0; i < group->key_count; i++)
        lane->out->vectors[i].storage = lane->out->columns[i].storage;
    const sw_vector *own = batch->columns + group->key_count;
    for (int i = 0; i < group->aggregate_count; i++) {
        if (group->pass_of[i] == padding->pass)
            lane->out->vectors[group->key_count + i] = *own++;
        else
            SW_TRY(sw_map_fill(lane, group->key_count + i, (sw_value){.is_null = true}));
    }
    return SW_OK;
}

/* Builds each pass only when its time has come, since there may be hundreds. */
typedef struct {
    sw_sequence sequence;
    const group_stream *group;
} pass_sequence;

static sw_status next_pass(sw_sequence *sequence, sw_stream **part)
{
    const group_stream *group = ((pass_sequence *)sequence)->group;
    padding_map *padding =
        sw_map_new(run_pass(group, sequence->parts), sizeof *padding, sequence->stream.schema, pad);
    SW_NEED(sequence->stream.ctx, padding);
    padding->group = group;
    padding->pass = sequence->parts;
    *part = &padding->map.stream;
    return SW_OK;
}

typedef struct {
    sw_sink sink;
    const group_stream *group;
    sw_table *row;
    int pass;
} row_sink;

static sw_status fill_row(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    (void)lane, (void)morsel;
    const row_sink *self = (row_sink *)sink;
    const sw_vector *own = batch->columns;
    for (int i = 0; i < self->group->aggregate_count; i++)
        if (self->group->pass_of[i] == self->pass)
            SW_TRY(sw_column_append(&self->row->columns[i], 0, own++, NULL, 1, &self->row->used_bytes));
    return SW_OK;
}

/* Without keys there is one row. It starts as the results of no rows, and each pass writes its own. */
static sw_status make_one_row(const group_stream *group, sw_stream **part)
{
    static const sw_sink_class ops = {.push = fill_row};
    const sw_stream *stream = &group->sequence.stream;
    row_sink sink = {{.ops = &ops}, group, sw_table_new(stream->heap, stream->schema), 0};
    sw_value *values = SW_NEW(stream->heap, sw_value, group->aggregate_count);
    SW_NEED(stream->ctx, sink.row && values);
    for (int i = 0; i < group->aggregate_count; i++) {
        const sw_aggregate *aggregate = sw_aggregate_of(group->aggregates[i].expr);
        values[i] = (sw_value){.is_null = !aggregate->has_empty_result, .i = aggregate->empty_result};
        if (aggregate->method == SW_BY_LISTING)
            values[i].s = (sw_str){sw_zeros, sizeof(uint32_t)};
    }
    SW_TRY(sw_table_append_values(sink.row, values));
    for (; sink.pass < group->pass_count; sink.pass++)
        SW_TRY(sw_drive(stream->ctx, run_pass(group, sink.pass), &sink.sink));
    *part = sw_values(stream->ctx, stream->schema, sink.row);
    return SW_OK;
}

static sw_status run_passes(sw_sequence *sequence, sw_stream **part)
{
    group_stream *group = (group_stream *)sequence;
    sw_stream *stream = &sequence->stream;
    if (group->pass_count > 1)
        SW_TRY(sw_sequence_keep(sequence, &group->input));
    if (!group->key_count)
        return make_one_row(group, part);
    if (group->pass_count == 1) {
        *part = sw_reinterpret(run_pass(group, 0), stream->schema);
        return SW_OK;
    }
    pass_sequence *passes =
        sw_sequence_new(stream->ctx, sizeof *passes, stream->schema, next_pass, group->pass_count);
    sw_fold *folds = SW_NEW(stream->heap, sw_fold, group->aggregate_count);
    SW_NEED(stream->ctx, passes && folds);
    passes->group = group;
    passes->sequence.stream.row_estimate = group->input->row_estimate;
    passes->sequence.stream.least_memory = SW_MIN(group->input->least_memory, sequence->memory / 2);
    /* Each column has at most one value in a group. */
    for (int i = 0; i < group->aggregate_count; i++)
        folds[i] = SW_FOLD_MAX;
    *part = sw_combine(&passes->sequence.stream, group->key_count, folds, group->aggregate_count);
    return SW_OK;
}

static bool share_a_pass(const sw_named_expr *a, const sw_named_expr *b)
{
    const sw_aggregate_method method = method_of(a);
    if (method != method_of(b))
        return false;
    return method == SW_BY_STATES || method == SW_BY_LISTING ||
           sw_expr_equal(a->expr->args[0], b->expr->args[0]);
}

static bool all_merge(const sw_named_expr *aggregates, int count)
{
    bool merge = true;
    for (int i = 0; i < count; i++)
        merge &= method_of(&aggregates[i]) == SW_BY_STATES;
    return merge;
}

static sw_status assign_passes(group_stream *group)
{
    /* Where the input is read several times anyway, no pass needs to be very wide. */
    enum { AGGREGATES_PER_PASS = 256 };
    const int count = group->aggregate_count;
    const int most = all_merge(group->aggregates, count) ? count : AGGREGATES_PER_PASS;
    struct {
        int first, size;
    } *passes = sw_new(group->sequence.stream.heap, sizeof *passes * (size_t)count);
    SW_NEED(group->sequence.stream.ctx, passes);
    for (int i = 0; i < count; i++) {
        int pass = 0;
        while (pass < group->pass_count &&
               (passes[pass].size == most ||
                !share_a_pass(&group->aggregates[passes[pass].first], &group->aggregates[i])))
            pass++;
        if (pass == group->pass_count)
            passes[group->pass_count++].first = i;
        passes[pass].size++;
        group->pass_of[i] = pass;
    }
    return SW_OK;
}

/* Names an input after its column or by its number, and gives the expression that reads it. */
static const sw_expr *refer_to(sw_heap *heap, sw_named_expr *inputs, int number)
{
    const sw_expr *expr = inputs[number].expr;
    const bool is_plain = expr->kind == SW_EXPR_COLUMN && expr->column[0] != '#';
    inputs[number].name = is_plain ? expr->column : sw_format(heap, "#%d", number);
    return inputs[number].name ? sw_expr_column(heap, inputs[number].name, inputs[number].expr->type) : NULL;
}

/* Evaluates keys and arguments first, so that no more than those is kept for the passes. */
static sw_status narrow_input(group_stream *group, sw_stream *input)
{
    sw_heap *heap = input->ctx->run;
    sw_named_expr *inputs = SW_NEW(heap, sw_named_expr, group->key_count + 2 * group->aggregate_count);
    SW_NEED(input->ctx, inputs);
    int count = group->key_count;
    sw_expr_finder finder = {.index.heap = heap, .first = count};
    for (int i = 0; i < group->key_count; i++) {
        inputs[i] = group->keys[i];
        group->keys[i].expr = refer_to(heap, inputs, i);
        group->keys[i].name = inputs[i].name;
    }
    for (int i = 0; i < group->aggregate_count; i++) {
        sw_expr *call = SW_COPY(heap, group->aggregates[i].expr, 1);
        SW_NEED(input->ctx, call);
        call->args = SW_COPY(heap, call->args, call->arg_count);
        SW_NEED(input->ctx, call->args);
        const sw_state_kind first = sw_aggregate_of(call)->states[0];
        const int values = first == SW_STATE_ROWS ? 0 : first == SW_STATE_COMOMENTS ? 2 : 1;
        call->arg_count = values;
        for (int arg = 0, number; arg < values; arg++) {
            SW_TRY(sw_find_or_add_expr(&finder, inputs, &count, call->args[arg], &number));
            call->args[arg] = refer_to(heap, inputs, number);
        }
        group->aggregates[i].expr = call;
    }
    sw_word_map_release(&finder.index);
    SW_TRY(sw_check(input->ctx));
    group->input = sw_project(input, inputs, count);
    SW_NEED(input->ctx, group->input);
    sw_sequence_adopt(&group->sequence, group->input);
    return SW_OK;
}

static sw_stream *by_passes(sw_stream *input, const sw_named_expr *keys, int key_count,
                            const sw_named_expr *aggregates, int count)
{
    sw_schema *schema = sw_schema_new(input->ctx->run);
    for (int i = 0; schema && i < key_count + count; i++) {
        const sw_named_expr *column = i < key_count ? &keys[i] : &aggregates[i - key_count];
        if (sw_schema_add(schema, column->name, column->expr->type) != SW_OK)
            return NULL;
    }
    group_stream *group = sw_sequence_new(input->ctx, sizeof *group, schema, run_passes, 1);
    if (!group)
        return NULL;
    sw_stream *stream = &group->sequence.stream;
    group->keys = SW_COPY(stream->heap, keys, key_count);
    group->key_count = key_count;
    group->aggregates = SW_COPY(stream->heap, aggregates, count);
    group->aggregate_count = count;
    group->pass_of = SW_NEW(stream->heap, int, count);
    if (!group->keys || !group->aggregates || !group->pass_of)
        return NULL;
    if (assign_passes(group) != SW_OK || narrow_input(group, input) != SW_OK)
        return NULL;
    if (!key_count)
        stream->row_estimate = 1;
    return stream;
}

sw_stream *sw_group_by(sw_stream *input, const sw_named_expr *keys, int key_count,
                       const sw_named_expr *aggregates, int aggregate_count)
{
    if (!input)
        return NULL;
    if (key_count && all_merge(aggregates, aggregate_count))
        return by_states(input, keys, key_count, aggregates, aggregate_count);
    return by_passes(input, keys, key_count, aggregates, aggregate_count);
}
