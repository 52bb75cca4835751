/* Evaluates scalar expressions on batches. */
#pragma once

#include "exec/expr.h"
#include "io/format.h"

typedef struct sw_evaluator sw_evaluator;

/* For one lane. Parts that the expressions have in common run once. NULL on failure. */
sw_evaluator *sw_evaluator_new(sw_heap *heap, const sw_schema *input, const sw_expr *const *exprs, int count);

/* A column for each expression, valid until the next call. It may borrow from `input`. */
SW_MUST_CHECK sw_status sw_evaluate(sw_evaluator *evaluator, const sw_batch *input, const sw_batch **result);

/* The same for as many rows from `first` on as sw_evaluator_memory covers: at least one. */
SW_MUST_CHECK sw_status sw_evaluate_some(sw_evaluator *evaluator, const sw_batch *input, size_t first,
                                         const sw_batch **result);

/* What sw_evaluate_some and sw_evaluate_filter hold at most, unless one row needs more. */
size_t sw_evaluator_memory(const sw_evaluator *evaluator);

/* An expression without columns. If it would raise an error, this only sets *fails. */
SW_MUST_CHECK sw_status sw_evaluate_constant(sw_heap *heap, const sw_expr *expr, sw_value *value,
                                             bool *fails);

/* For an evaluator of one predicate: the rows where it is true, rising, valid until the next call. */
SW_MUST_CHECK sw_status sw_evaluate_filter(sw_evaluator *evaluator, const sw_batch *input,
                                           const uint32_t **rows, size_t *count);

/* For a stream that has `again`: a second pass with just the columns that the expressions use. */
sw_stream *sw_again_for(sw_stream *input, const sw_expr *const *exprs, int count);

/* False only if no row within these statistics, one for each column of `schema`, can make the predicate
 * true. A column that the schema lacks can hold anything. Safe from any lane. */
bool sw_may_match(const sw_expr *predicate, const sw_schema *schema, const sw_stats *stats);
