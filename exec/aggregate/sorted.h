/* Aggregates that need each group's rows together. The input has `key_count` keys and then the arguments;
 * the output has the keys and then the aggregates, with floats among the keys seen as ints. */
#pragma once

#include "exec/operators.h"

/* All of the one column after the keys. */
sw_stream *sw_group_quantiles(sw_stream *input, int key_count, const sw_named_expr *aggregates, int count);

sw_stream *sw_group_lists(sw_stream *input, int key_count, const sw_named_expr *aggregates, int count);
