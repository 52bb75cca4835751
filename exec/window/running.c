/* The window functions that need one other row, or a running count or total. */
#include "core/cast.h"
#include "exec/aggregate/functions.h"
#include "exec/window/calls.h"

static bool starts_partition(const sw_window_rows *rows, size_t i)
{
    return rows->partitions[i] == rows->first + (int64_t)i;
}

static const sw_vector *values_of(const sw_window_call *call, const sw_window_rows *rows)
{
    return &rows->batch->columns[call->value];
}

/* ---- row_number and rank ---- */

static sw_status number_rows(sw_window_call *call, const sw_window_rows *rows)
{
    int64_t *numbers = sw_window_results(call, rows, false).ints;
    for (size_t i = 0; i < rows->batch->rows; i++)
        numbers[i] = rows->first + (int64_t)i - rows->partitions[i] + 1;
    return SW_OK;
}

typedef struct {
    sw_window_call call;
    sw_run_starts *ties;
    int64_t after_nulls; /* The row after the latest null, which has no rank and takes none. */
} rank_call;

static sw_status rank_rows(sw_window_call *call, const sw_window_rows *rows)
{
    rank_call *rank = (rank_call *)call;
    if (!rank->ties)
        rank->ties = sw_run_starts_new(call->heap, call->schema, call->key_count);
    SW_NEED(sw_heap_ctx(call->heap), rank->ties);
    SW_TRY(sw_run_starts_mark(rank->ties, rows->batch, rows->first));
    const uint8_t *valid =
        call->options->has_order ? rows->batch->columns[call->partition_count].valid : NULL;
    const sw_column ranks = sw_window_results(call, rows, valid);
    for (size_t i = 0; i < rows->batch->rows; i++) {
        if (valid && !valid[i]) {
            ranks.valid[i] = 0;
            rank->after_nulls = rows->first + (int64_t)i + 1;
        }
        ranks.ints[i] = rank->ties->firsts[i] - SW_MAX(rows->partitions[i], rank->after_nulls) + 1;
    }
    return SW_OK;
}

/* ---- cum_sum ---- */

typedef struct {
    sw_window_call call;
    sw_value total;
} sum_call;

static void sum_floats(sum_call *sum, const sw_window_rows *rows, sw_vector x, double *totals)
{
    double total = sum->total.f;
    for (size_t i = 0; i < rows->batch->rows; i++) {
        total = starts_partition(rows, i) ? 0 : total;
        total += sw_is_valid(&x, i) ? x.floats[i] : 0;
        totals[i] = total;
    }
    sum->total.f = total;
}

static bool sum_ints(sum_call *sum, const sw_window_rows *rows, sw_vector x, int64_t *totals)
{
    int64_t total = sum->total.i;
    bool overflows = false;
    for (size_t i = 0; i < rows->batch->rows; i++) {
        total &= (int64_t)starts_partition(rows, i) - 1;
        overflows |= __builtin_add_overflow(total, sw_is_valid(&x, i) ? x.ints[i] : 0, &total);
        totals[i] = total;
    }
    sum->total.i = total;
    return !overflows;
}

static bool sum_wides(sum_call *sum, const sw_window_rows *rows, sw_vector x, sw_wide *totals)
{
    sw_wide least = 0, most = 0;
    sw_type_range(sum->call.call.expr->type, &least, &most);
    sw_wide total = sum->total.w;
    bool overflows = false;
    for (size_t i = 0; i < rows->batch->rows; i++) {
        total = starts_partition(rows, i) ? 0 : total;
        if (sw_is_valid(&x, i))
            overflows |= __builtin_add_overflow(total, x.storage == SW_INTS ? x.ints[i] : x.wides[i], &total);
        overflows |= total < least || total > most;
        totals[i] = total;
    }
    sum->total.w = total;
    return !overflows;
}

static sw_status sum_rows(sw_window_call *call, const sw_window_rows *rows)
{
    sum_call *sum = (sum_call *)call;
    const sw_vector x = *values_of(call, rows);
    const sw_column totals = sw_window_results(call, rows, x.valid);
    if (x.valid)
        memcpy(totals.valid, x.valid, rows->batch->rows);
    bool fits = true;
    switch (totals.storage) {
    case SW_FLOATS: sum_floats(sum, rows, x, totals.floats); break;
    case SW_INTS: fits = sum_ints(sum, rows, x, totals.ints); break;
    default: fits = sum_wides(sum, rows, x, totals.wides);
    }
    return fits ? SW_OK : sw_fail_overflow(sw_heap_ctx(call->heap), call->call.name, call->call.expr);
}

/* ---- forward_fill ---- */

typedef struct {
    sw_window_call call;
    sw_column latest; /* The result in the previous step's last row. */
} fill_call;

SW_INLINE void fill_gaps(const sw_window_rows *rows, size_t width, uint8_t *values, uint8_t *valid)
{
    for (size_t i = 1; i < rows->batch->rows; i++) {
        const size_t from = i - (!valid[i] & !starts_partition(rows, i));
        memmove(values + i * width, values + from * width, width);
        valid[i] = valid[from];
    }
}

static sw_status fill_rows(sw_window_call *call, const sw_window_rows *rows)
{
    sw_column *latest = &((fill_call *)call)->latest, *column = &rows->out->columns[call->result];
    const sw_vector *x = values_of(call, rows);
    const size_t at = rows->out->rows, width = sw_storage_width(x->storage);
    size_t *bytes = &rows->out->used_bytes, done = 0;
    if (!sw_is_valid(x, 0) && !starts_partition(rows, 0)) {
        const sw_vector carried = sw_column_view(latest);
        SW_TRY(sw_column_append(column, at, &carried, NULL, ++done, bytes));
    }
    const sw_vector rest = sw_vector_from(x, done);
    SW_TRY(sw_column_append(column, at + done, &rest, NULL, rows->batch->rows - done, bytes));
    if (x->valid) {
        sw_column_admit_nulls(column, at + rows->batch->rows);
        uint8_t *values = column->bools + at * width;
        switch (width) {
        case 1: fill_gaps(rows, 1, values, column->valid + at); break;
        case 8: fill_gaps(rows, 8, values, column->valid + at); break;
        default: fill_gaps(rows, 16, values, column->valid + at);
        }
    }
    if (!latest->heap)
        sw_column_init(latest, call->heap, x->storage);
    SW_TRY(sw_column_start(latest, 1));
    const sw_vector results = sw_column_view(column);
    const uint32_t last = (uint32_t)(at + rows->batch->rows - 1);
    return sw_column_append(latest, 0, &results, &last, 1, &(size_t){0});
}

/* ---- shift ---- */

static void shift_needs(const sw_window_options *options, bool *trails, bool *scouts)
{
    *scouts = options->offset < 0;
    *trails = !*scouts;
}

/* The reader's values from its row on. */
static sw_vector far_values(const sw_window_call *call, const sw_reader *reader)
{
    return sw_vector_from(&reader->batch->columns[call->trail ? 0 : call->partition_count], reader->row);
}

/* Takes rows whose sources all lie in one batch of the reader, or all outside the stream. */
static sw_status shift_limit(sw_window_call *call, int64_t first, size_t bytes, size_t *taken)
{
    const int64_t source = first - call->options->offset;
    if (source < 0) {
        *taken = SW_MIN(*taken, (size_t)-source);
        return SW_OK;
    }
    SW_TRY(call->trail ? sw_reader_seek(call->trail, source) : sw_scout_seek(&call->scout, source));
    const sw_reader *reader = call->trail ? call->trail : call->scout.reader;
    if (reader->batch) {
        const sw_vector values = far_values(call, reader);
        *taken = sw_rows_within(&(sw_batch){&values, 1, SW_MIN(*taken, reader->batch->rows - reader->row)}, 0,
                                bytes, NULL);
    }
    return SW_OK;
}

static sw_status shift_rows(sw_window_call *call, const sw_window_rows *rows)
{
    const sw_reader *reader = call->trail ? call->trail : call->scout.reader;
    sw_column *column = &rows->out->columns[call->result];
    const size_t at = rows->out->rows, count = rows->batch->rows;
    const int64_t first = rows->first, source = first - call->options->offset;
    if (!reader->batch) {
        sw_column_set(column, at, count, (sw_value){.is_null = true});
        return SW_OK;
    }
    const sw_vector values = far_values(call, reader);
    SW_TRY(sw_column_append(column, at, &values, NULL, count, &rows->out->used_bytes));
    if (!call->partition_count)
        return SW_OK;
    sw_column_admit_nulls(column, at + count);
    uint8_t *restrict valid = column->valid + at;
    const int64_t *partitions = rows->partitions;
    if (call->trail) {
        for (size_t i = 0; i < count; i++)
            valid[i] &= source + (int64_t)i >= partitions[i];
    } else {
        const int64_t *far_partitions = call->scout.partitions->firsts + reader->row;
        for (size_t i = 0; i < count; i++)
            valid[i] &= far_partitions[i] == partitions[i];
    }
    return SW_OK;
}

const sw_window_kernel sw_row_number_kernel = {.size = sizeof(sw_window_call), .run = number_rows};
const sw_window_kernel sw_rank_kernel = {.size = sizeof(rank_call), .run = rank_rows};
const sw_window_kernel sw_cum_sum_kernel = {.size = sizeof(sum_call), .run = sum_rows};
const sw_window_kernel sw_forward_fill_kernel = {.size = sizeof(fill_call), .run = fill_rows};
const sw_window_kernel sw_shift_kernel = {sizeof(sw_window_call), shift_needs, shift_limit, shift_rows,
                                          false};
const sw_window_kernel sw_diff_kernel = {sizeof(sw_window_call), shift_needs, shift_limit, shift_rows, true};
