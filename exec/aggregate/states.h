/* Aggregation by states that merge, in three steps that may run in different processes:
 *
 *     sw_from_states(plan, sw_combine(sw_to_states(plan, rows), plan->key_count, plan->folds,
 * plan->fold_count))
 *
 * The middle step may be repeated on its own results. No rows give no group, even without keys, and the
 * positions behind `first` and `last` are those within the stream that sw_to_states was given. */
#pragma once

#include "exec/operators.h"

typedef struct {
    int key_count;
    sw_fold *folds;
    int fold_count;
    sw_schema *state_schema, *result_schema;

    sw_named_expr *inputs; /* The keys, and then each argument once. */
    int input_count;
    struct sw_state *states; /* One for each fold. */
    struct sw_state_result *results;
} sw_state_plan;

/* For aggregates whose method is SW_BY_STATES. It lives as long as ctx->run. NULL on failure. */
sw_state_plan *sw_plan_states(sw_ctx *ctx, const sw_named_expr *keys, int key_count,
                              const sw_named_expr *aggregates, int aggregate_count);

sw_stream *sw_to_states(const sw_state_plan *plan, sw_stream *input);
sw_stream *sw_from_states(const sw_state_plan *plan, sw_stream *merged);
