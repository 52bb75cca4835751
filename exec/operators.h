/* The operators. Each takes streams and gives a stream, by the rules in core/stream.h. Arrays are
 * copied; names, expressions, schemas and tables are borrowed, and live as long as ctx->run. */
#pragma once

#include "core/stream.h"
#include "core/table.h"
#include "exec/expr.h"
#include "io/source.h"

typedef struct {
    const char *name;
    const sw_expr *expr;
} sw_named_expr;

/* ---- Sources ---- */

/* Rows that a later operator has no use for, as it learns while running: those that sort strictly after
 * `bound` on this column. A scan may drop them. Each lane has its own bound, so that runs repeat. */
typedef struct {
    const char *column;
    bool descending;
    struct sw_lane_cutoff {
        bool known;
        sw_value bound;
    } * lanes; /* ctx->lanes of them, zeroed. */
} sw_cutoff;

typedef struct {
    const int *columns; /* Into source->schema. */
    int column_count;
    const sw_expr *predicate; /* Applied exactly; may use other columns of the source; may be NULL. */
    const sw_cutoff *cutoff;  /* May be NULL. */
    int part, part_count;     /* As in sw_scan_request. */
} sw_scan_spec;

sw_stream *sw_scan(sw_source *source, const sw_scan_spec *spec);
sw_stream *sw_values(sw_ctx *ctx, const sw_schema *schema, const sw_table *table);

/* ---- Streaming: they keep the order of their rows ---- */

sw_stream *sw_filter(sw_stream *input, const sw_expr *predicate);
sw_stream *sw_project(sw_stream *input, const sw_named_expr *columns, int count);
sw_stream *sw_pick(sw_stream *input, const int *columns, int count);
sw_stream *sw_slice(sw_stream *input, int64_t offset,
                    int64_t length);                       /* A negative offset is from the end. */
sw_stream *sw_concat(sw_stream *const *inputs, int count); /* With equal types. */
sw_stream *sw_zip(sw_stream *left, sw_stream *right);      /* hstack */
sw_stream *sw_explode(sw_stream *input, const int *columns, int count);

/* Adds an int column that rises with the order of the rows, with gaps. It costs no waiting. */
sw_stream *sw_with_position(sw_stream *input, const char *name);

/* Runs `input` once, when the first of the `count` copies needs it, and gives its rows to each. */
SW_MUST_CHECK sw_status sw_share(sw_ctx *ctx, sw_stream *input, int count, sw_stream **copies);

/* ---- Sorting ---- */

/* Stable. */
sw_stream *sw_sort(sw_stream *input, const sw_sort_key *keys, int key_count);

/* The first `limit` rows of that sort. `cutoff` is on the first key, shared with a scan, or NULL. */
sw_stream *sw_top_k(sw_stream *input, const sw_sort_key *keys, int key_count, int64_t limit,
                    sw_cutoff *cutoff);

/* ---- Grouping ---- */

/* How the states of two rows merge, and how many columns a state takes. Null is the empty state. */
typedef enum {
    SW_FOLD_SUM,       /* 1: floats; wides, checked; ints, unchecked, for counts. */
    SW_FOLD_MIN,       /* 1 */
    SW_FOLD_MAX,       /* 1 */
    SW_FOLD_FIRST,     /* 2: an int position, never null, and the value, null or not, at the lowest. */
    SW_FOLD_LAST,      /* 2: the same at the highest. */
    SW_FOLD_MOMENTS,   /* 3 floats, never null: count, mean, sum of squared deviations. */
    SW_FOLD_COMOMENTS, /* 6 floats, never null: count, means of x and y, and sums for xx, yy and xy. */
} sw_fold;

/* The spilling hash aggregation. The input has `key_count` keys and then the state of each fold; so has
 * the output, with one row for each key, and none for no input. Combining a result again merges it. */
sw_stream *sw_combine(sw_stream *input, int key_count, const sw_fold *folds, int fold_count);

/* Keys are scalar expressions, and each aggregate is one call of an aggregate function on scalar
 * expressions. Gives the keys and then the aggregates. Without keys it gives exactly one row. */
sw_stream *sw_group_by(sw_stream *input, const sw_named_expr *keys, int key_count,
                       const sw_named_expr *aggregates, int aggregate_count);

/* One row for each key, in input order. */
sw_stream *sw_unique(sw_stream *input, const int *keys, int key_count, bool keep_last);

/* Appends a column for each call of a window or aggregate function, whose arguments are scalar
 * expressions. Keeps the order of the rows. */
typedef struct {
    const int *partition_by;
    int partition_count;
    const sw_sort_key *order_by;
    int order_count;
    const sw_named_expr *calls;
    int call_count;
} sw_window_spec;

sw_stream *sw_window(sw_stream *input, const sw_window_spec *spec);

/* Drops some of the rows that are not among the first `places` of their partition by the window's order. */
sw_stream *sw_drop_outranked(sw_stream *input, const sw_window_spec *window, int places);

/* ---- Joins ---- */

typedef enum {
    SW_JOIN_INNER,
    SW_JOIN_LEFT,
    SW_JOIN_RIGHT,
    SW_JOIN_FULL,
    SW_JOIN_SEMI,
    SW_JOIN_ANTI
} sw_join_kind;

/* One output column, from either side; -1 for none. With both, the left one where the row has a left
 * side, and otherwise the right one. */
typedef struct {
    const char *name;
    int left, right;
} sw_join_column;

typedef struct {
    sw_join_kind kind;
    const int *left_keys, *right_keys; /* Pairs of one storage and scale. None makes a cross join. */
    int key_count;
    bool nulls_match;
    const sw_join_column *columns;
    int column_count;
    const sw_expr *where; /* A condition on each matching pair, over `where_columns`; or NULL. */
    const sw_join_column *where_columns;
    int where_column_count;
} sw_join_spec;

sw_stream *sw_join(sw_stream *left, sw_stream *right, const sw_join_spec *spec);

typedef enum { SW_ASOF_BACKWARD, SW_ASOF_FORWARD, SW_ASOF_NEAREST } sw_asof_strategy;

typedef struct {
    int left_on, right_on;         /* Of one type. */
    const int *left_by, *right_by; /* Pairs of one storage and scale. */
    int by_count;
    sw_asof_strategy strategy;
    int64_t tolerance;    /* In the key's units; -1 for none. */
    bool right_ascending; /* Known to be, as a whole, on `right_on`, and with no null there. */
    const sw_join_column *columns;
    int column_count;
} sw_asof_spec;

sw_stream *sw_join_asof(sw_stream *left, sw_stream *right, const sw_asof_spec *spec);
