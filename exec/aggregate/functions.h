/* How each aggregate function is computed: the `kernel` of its row in the function table. */
#pragma once

#include "exec/expr.h"

typedef enum {
    SW_BY_STATES,   /* Hash aggregation of states that merge. */
    SW_BY_DISTINCT, /* Hash aggregation of keys and value, and then a count. */
    SW_BY_RANK,     /* A sort by keys and value. */
    SW_BY_LISTING,  /* A sort by keys. */
} sw_aggregate_method;

typedef enum {
    SW_STATE_NONE,
    SW_STATE_ROWS,
    SW_STATE_COUNT,
    SW_STATE_SUM,
    SW_STATE_MIN,
    SW_STATE_MAX,
    SW_STATE_FIRST,
    SW_STATE_LAST,
    SW_STATE_MOMENTS,
    SW_STATE_COMOMENTS,
} sw_state_kind;

enum { SW_STATES_PER_CALL = 2 };

/* The merged states of a batch of groups, and room for their results. */
typedef struct {
    sw_ctx *ctx;
    const char *name;
    const sw_expr *call;
    const sw_vector *states[SW_STATES_PER_CALL]; /* The first column of each. */
    size_t rows;
    sw_column *space; /* Started. */
} sw_finishing;

typedef struct {
    sw_aggregate_method method;
    sw_state_kind states[SW_STATES_PER_CALL];
    sw_status (*finish)(const sw_finishing *groups, sw_vector *result);
    bool has_empty_result; /* Otherwise no rows give null. */
    int64_t empty_result;
} sw_aggregate;

static inline const sw_aggregate *sw_aggregate_of(const sw_expr *call)
{
    return call->function->kernel;
}

/* ---- Shared with the window functions ---- */

/* Type rules for a first argument that is summed exactly, or read as a float. */
SW_MUST_CHECK sw_status sw_bind_sum(sw_heap *heap, sw_expr *call);
SW_MUST_CHECK sw_status sw_bind_float(sw_heap *heap, sw_expr *call);

sw_status sw_fail_overflow(sw_ctx *ctx, const char *name, const sw_expr *call);
