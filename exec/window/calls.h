/* Window functions over rows that are sorted by partition, and in their order within each. */
#pragma once

#include "exec/operators.h"
#include "exec/runs.h"
#include "exec/serial.h"

/* What a call's options came to: the `binding` of every window call. */
typedef struct {
    bool has_value; /* Whether it reads the values of its first argument. */
    bool has_order; /* Whether argument `order_arg` replaces the window's order. */
    int order_arg;
    bool descending;
    int64_t offset;       /* How many rows back a value comes from. */
    int64_t span, months; /* Of a rolling window: in rows, or along its own order. */
    int64_t least_values;
} sw_window_options;

/* Tells for each row of a batch which row of the stream began its run of equal keys. */
typedef struct {
    sw_runs *runs;
    int64_t firsts[SW_BATCH_ROWS];
    int64_t latest;
} sw_run_starts;

sw_run_starts *sw_run_starts_new(sw_heap *heap, const sw_schema *schema, int key_count);
SW_MUST_CHECK sw_status sw_run_starts_mark(sw_run_starts *starts, const sw_batch *rows, int64_t first_row);

/* Reads the same rows ahead of the step: the partition keys, the value, and the key of its own order, if it
 * has one. */
typedef struct {
    sw_reader *reader;
    sw_run_starts *partitions;
} sw_scout;

SW_MUST_CHECK sw_status sw_scout_seek(sw_scout *scout, int64_t row);

typedef struct sw_window_call sw_window_call;

/* One step's rows. */
typedef struct {
    const sw_batch *batch;
    int64_t first;             /* The number of its first row in the stream. */
    const int64_t *partitions; /* For each row, the first row of its partition. */
    sw_table *out;             /* Has room for a result for each row, from out->rows on. */
} sw_window_rows;

typedef struct {
    size_t size; /* Of its struct, which starts with a sw_window_call. */
    /* Says whether the call reads the rows again behind the step, and ahead of it. May be NULL. */
    void (*needs)(const sw_window_options *options, bool *trails, bool *scouts);
    /* Lowers *taken to as many rows as it can do at once. May be NULL. */
    sw_status (*limit)(sw_window_call *call, int64_t first, size_t bytes, size_t *taken);
    sw_status (*run)(sw_window_call *call, const sw_window_rows *rows);
    bool subtracts; /* Its result is the value minus what `run` gives. */
} sw_window_kernel;

struct sw_window_call {
    sw_heap *heap;
    sw_named_expr call;
    const sw_window_kernel *kernel;
    const sw_window_options *options;
    const sw_schema *schema;        /* Of the rows. */
    int partition_count, key_count; /* Leading columns: partition keys, and with them the order's. */
    int value, result;              /* Its column in the rows, and in `out`. */
    sw_reader *trail;               /* The value, and the key of its own order, if it has one. */
    sw_scout scout;
};

/* The place for a step's results, all marked valid: only its values and validity may be used. */
sw_column sw_window_results(const sw_window_call *call, const sw_window_rows *rows, bool with_nulls);

extern const sw_window_kernel sw_cum_sum_kernel, sw_shift_kernel, sw_diff_kernel, sw_rank_kernel,
    sw_row_number_kernel, sw_forward_fill_kernel, sw_rolling_sum_kernel, sw_rolling_mean_kernel,
    sw_rolling_std_kernel;

/* Where the calls find their columns. */
typedef struct {
    int partition_count, key_count;
    const sw_named_expr *calls;
    const int *values; /* For each call. */
    int call_count, reader_count;
} sw_window_layout;

/* How many more readers of the rows a call needs. */
int sw_window_reader_count(const sw_expr *call);

/* Appends a column for each call. With readers, `rows` is not taken over, but opened again. */
sw_stream *sw_run_window_calls(sw_stream *rows, const sw_window_layout *layout);
