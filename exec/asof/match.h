/* The two ways to find each left row's match while both sides stream by in order. */
#pragma once

#include "exec/operators.h"
#include "exec/runs.h"
#include "exec/serial.h"

/* The right side has the `by` keys, the `on` key and then its payload. The output has the left side's
 * columns and then that payload. */
typedef struct {
    const int *left_by;
    int by_count, left_on;
    sw_asof_strategy strategy;
    int64_t tolerance;
} sw_asof_keys;

/* Both sides are sorted by their `by` keys, which lead on the left too. It verifies the order of `on`
 * within each group. */
sw_stream *sw_asof_merge(sw_stream *left, sw_stream *right, const sw_asof_keys *keys);

/* Backward only, for a right side that is known to be ascending on an int key as a whole. If the left side
 * is not, or the groups outgrow `memory`, the stream ends early and sets *stopped_at to its row count. */
sw_stream *sw_asof_latest(sw_stream *left, sw_stream *right, const sw_asof_keys *keys, size_t memory,
                          int64_t *stopped_at);

/* Checks the order of one side's `on` key, batch after batch. */
typedef struct {
    sw_ctx *ctx;
    const char *side;
    sw_field field;
    sw_runs *groups;
    sw_runs *previous; /* The latest `on` key. */
} sw_asof_order;

/* The groups are by the first `by_count` columns of `schema`. */
SW_MUST_CHECK sw_status sw_asof_order_init(sw_asof_order *order, sw_heap *heap, const char *side,
                                           const sw_schema *schema, int by_count, int on);

/* Fails on a null key. Gives the first row whose key falls within its group, or rows->rows. Afterwards
 * order->groups has the starts of the groups. */
SW_MUST_CHECK sw_status sw_asof_find_fall(sw_asof_order *order, const sw_batch *rows, int on, size_t *fall);

/* The same, and fails if there is such a row. */
SW_MUST_CHECK sw_status sw_asof_require_order(sw_asof_order *order, const sw_batch *rows, int on);

/* Goes on after the first `count` of the rows that were checked. */
SW_MUST_CHECK sw_status sw_asof_order_advance(sw_asof_order *order, const sw_batch *rows, int on,
                                              size_t count);
