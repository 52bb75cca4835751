/* Quantiles and lists, from rows sorted by their keys.
 *
 * A quantile's place is known only at the end of its group, so a second reader trails behind over the same
 * sorted rows and picks the values up. It holds nothing, however large the group. A list is one value, and
 * has to fit in memory. */
#include "exec/aggregate/sorted.h"

#include <math.h>

#include "core/list.h"
#include "exec/map.h"
#include "exec/runs.h"
#include "exec/sequence.h"
#include "exec/serial.h"

typedef struct grouper grouper;

struct grouper {
    sw_serial serial;
    sw_runs *runs;
    int key_count, count;
    /* Adds rows [first, end) to the open group, and with `closes` writes its results to row out->rows. */
    sw_status (*add)(grouper *groups, const sw_batch *rows, size_t first, size_t end, bool closes,
                     sw_table *out);
};

/* The keys of `count` groups, whose results are written next. */
static sw_status append_keys(const grouper *groups, const sw_batch *from, const uint32_t *rows, size_t count,
                             sw_table *out)
{
    SW_TRY(sw_table_reserve(out, out->rows + count));
    for (int i = 0; i < groups->key_count; i++)
        SW_TRY(
            sw_column_append(&out->columns[i], out->rows, &from->columns[i], rows, count, &out->used_bytes));
    out->used_bytes += count * (size_t)groups->count * sizeof(sw_str);
    return SW_OK;
}

static sw_status close_earlier_group(sw_serial *serial, sw_table *out)
{
    grouper *groups = (grouper *)serial;
    if (!groups->runs->last->rows)
        return SW_OK;
    SW_TRY(append_keys(groups, &groups->runs->last->batch, NULL, 1, out));
    SW_TRY(groups->add(groups, NULL, 0, 0, true, out));
    out->rows++;
    return SW_OK;
}

static sw_status walk_groups(sw_serial *serial, const sw_batch *rows, sw_table *out, size_t *taken)
{
    grouper *groups = (grouper *)serial;
    sw_runs_mark(groups->runs, rows);
    if (groups->runs->starts[0])
        SW_TRY(close_earlier_group(serial, out));
    uint32_t lasts[SW_BATCH_ROWS + SW_SLACK];
    const size_t count = sw_select(groups->runs->starts + 1, *taken - 1, lasts);
    SW_TRY(append_keys(groups, rows, lasts, count, out));
    size_t first = 0;
    for (size_t i = 0; i < count; i++, out->rows++) {
        SW_TRY(groups->add(groups, rows, first, lasts[i] + 1, true, out));
        first = lasts[i] + 1;
    }
    SW_TRY(groups->add(groups, rows, first, *taken, false, out));
    return sw_runs_remember(groups->runs, rows, *taken - 1);
}

static sw_schema *result_schema(const sw_stream *input, int key_count, const sw_named_expr *aggregates,
                                int count)
{
    sw_schema *schema = input ? sw_schema_pick(input->ctx->run, input->schema, NULL, key_count) : NULL;
    for (int i = 0; schema && i < count; i++)
        if (sw_schema_add(schema, aggregates[i].name, aggregates[i].expr->type) != SW_OK)
            return NULL;
    return schema;
}

static void *grouper_new(sw_stream *sorted, size_t size, const sw_schema *schema, int key_count)
{
    static const sw_serial_class kind = {.step = walk_groups, .finish = close_earlier_group};
    grouper *groups = sw_serial_new(sorted, size, &kind, schema);
    if (!groups)
        return NULL;
    groups->key_count = key_count;
    groups->count = schema->count - key_count;
    groups->runs = sw_runs_new(groups->serial.stream.heap, schema, key_count);
    return groups->runs ? groups : NULL;
}

static sw_stream *sort_by_leading(sw_stream *input, int count)
{
    const sw_sort_key *keys = input ? sw_leading_keys(input->heap, count, 0) : NULL;
    return !keys ? NULL : count ? sw_sort(input, keys, count) : input;
}

/* ---- Quantiles ---- */

typedef struct {
    double fraction;
    int column;
} quantile;

typedef union {
    int64_t i;
    double f;
} number;

typedef struct {
    grouper groups;
    const quantile *quantiles; /* By rising fraction, so that the reader never goes back more than a row. */
    sw_reader *values;
    int64_t start, end; /* The open group's rows that are not null. Nulls sort first. */
    int64_t latest;     /* The last row that was fetched. */
    number fetched[2];  /* By the parity of the row. */
} quantile_grouper;

static sw_status fetch(quantile_grouper *state, int64_t row, number *value)
{
    if (row > state->latest) {
        sw_reader *values = state->values;
        SW_TRY(sw_reader_seek(values, row));
        SW_ASSERT(state->groups.serial.stream.ctx, values->batch);
        state->fetched[row % 2].i = values->batch->columns[0].ints[values->row];
        state->latest = row;
    }
    *value = state->fetched[row % 2];
    return SW_OK;
}

static number interpolate(sw_storage storage, number low, number high, double weight)
{
    if (storage == SW_INTS)
        return (number){.i = (int64_t)(low.i + (sw_wide)((long double)((sw_wide)high.i - low.i) * weight))};
    const double gap = high.f - low.f;
    return (number){.f = isfinite(gap) ? low.f + gap * weight : low.f * (1 - weight) + high.f * weight};
}

static sw_status write_quantile(quantile_grouper *state, quantile wanted, sw_table *out)
{
    sw_column *column = &out->columns[wanted.column];
    sw_value result = {.is_null = state->start == state->end};
    if (!result.is_null) {
        const double place = wanted.fraction * (double)(state->end - state->start - 1);
        const int64_t below = (int64_t)place;
        number low = {0}, high = {0};
        SW_TRY(fetch(state, state->start + below, &low));
        if (place > (double)below) {
            SW_TRY(fetch(state, state->start + below + 1, &high));
            low = interpolate(column->storage, low, high, place - (double)below);
        }
        result.i = low.i;
    }
    sw_column_set(column, out->rows, 1, result);
    return SW_OK;
}

static sw_status add_to_quantiles(grouper *groups, const sw_batch *rows, size_t first, size_t end,
                                  bool closes, sw_table *out)
{
    quantile_grouper *state = (quantile_grouper *)groups;
    state->end += (int64_t)(end - first);
    for (size_t i = first; i < end && !sw_is_valid(&rows->columns[groups->key_count], i); i++)
        state->start++;
    if (!closes)
        return SW_OK;
    for (int i = 0; i < groups->count; i++)
        SW_TRY(write_quantile(state, state->quantiles[i], out));
    state->start = state->end;
    return SW_OK;
}

typedef struct {
    sw_sequence sequence;
    sw_stream *sorted;
    int key_count;
    quantile *quantiles;
} quantile_stream;

static sw_status pick_quantiles(sw_sequence *sequence, sw_stream **part)
{
    quantile_stream *stream = (quantile_stream *)sequence;
    SW_TRY(sw_sequence_keep(sequence, &stream->sorted));
    quantile_grouper *state =
        grouper_new(sw_again(stream->sorted), sizeof *state, sequence->stream.schema, stream->key_count);
    SW_NEED(sequence->stream.ctx, state);
    state->groups.add = add_to_quantiles;
    state->quantiles = stream->quantiles;
    state->latest = -1;
    state->values =
        sw_serial_read(&state->groups.serial, sw_again_range(stream->sorted, stream->key_count, 1));
    SW_NEED(sequence->stream.ctx, state->values);
    *part = &state->groups.serial.stream;
    return SW_OK;
}

sw_stream *sw_group_quantiles(sw_stream *input, int key_count, const sw_named_expr *aggregates, int count)
{
    sw_stream *sorted = sort_by_leading(sw_floats_as_bits(input, key_count), key_count + 1);
    const sw_schema *schema = result_schema(sorted, key_count, aggregates, count);
    quantile_stream *stream =
        schema ? sw_sequence_new(sorted->ctx, sizeof *stream, schema, pick_quantiles, 1) : NULL;
    quantile *quantiles = stream ? SW_NEW(stream->sequence.stream.heap, quantile, count) : NULL;
    if (!quantiles)
        return NULL;
    for (int i = 0; i < count; i++) {
        const quantile added = {*(const double *)aggregates[i].expr->binding, key_count + i};
        int at = i;
        for (; at && quantiles[at - 1].fraction > added.fraction; at--)
            quantiles[at] = quantiles[at - 1];
        quantiles[at] = added;
    }
    sw_sequence_adopt(&stream->sequence, sorted);
    stream->sorted = sorted;
    stream->key_count = key_count;
    stream->quantiles = quantiles;
    return &stream->sequence.stream;
}

/* ---- Lists ---- */

typedef struct {
    grouper groups;
    int *columns;   /* Each aggregate's argument. */
    sw_table *open; /* Rows of a group that began in an earlier batch. */
    sw_vector *vectors;
} list_grouper;

static sw_status add_to_lists(grouper *groups, const sw_batch *rows, size_t first, size_t end, bool closes,
                              sw_table *out)
{
    list_grouper *state = (list_grouper *)groups;
    sw_batch items = {0};
    if (rows) {
        const sw_batch values = {rows->columns + groups->key_count, state->open->column_count, rows->rows};
        items = sw_batch_slice(&values, first, end - first, state->vectors);
    }
    if (!closes || state->open->rows) {
        if (items.rows)
            SW_TRY(sw_table_append(state->open, &items, NULL, items.rows));
        items = *sw_table_view(state->open, 0, state->open->rows);
    }
    if (!closes)
        return SW_OK;
    for (int i = 0; i < groups->count; i++) {
        sw_column *lists = &out->columns[groups->key_count + i];
        SW_TRY(sw_list_pack(&items.columns[state->columns[i]], 0, items.rows, &lists->text,
                            &lists->strs[out->rows]));
        out->used_bytes += lists->strs[out->rows].size;
    }
    if (state->open->rows)
        sw_table_clear(state->open);
    return SW_OK;
}

sw_stream *sw_group_lists(sw_stream *input, int key_count, const sw_named_expr *aggregates, int count)
{
    sw_stream *sorted = sort_by_leading(sw_floats_as_bits(input, key_count), key_count);
    list_grouper *state =
        grouper_new(sorted, sizeof *state, result_schema(sorted, key_count, aggregates, count), key_count);
    if (!state)
        return NULL;
    sw_heap *heap = state->groups.serial.stream.heap;
    const int width = sorted->schema->count - key_count;
    const int *values = sw_column_range(heap, key_count, width);
    const sw_schema *schema = values ? sw_schema_pick(heap, sorted->schema, values, width) : NULL;
    state->groups.add = add_to_lists;
    state->columns = SW_NEW(heap, int, count);
    state->vectors = SW_NEW(heap, sw_vector, width);
    state->open = sw_table_new(heap, schema);
    if (!state->columns || !state->vectors || !state->open)
        return NULL;
    for (int i = 0; i < count; i++)
        state->columns[i] = sw_schema_find(schema, aggregates[i].expr->args[0]->column);
    return &state->groups.serial.stream;
}
