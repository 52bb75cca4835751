/* Words the error of a row that a kernel rejected. */
#pragma once

#include "exec/expr.h"

/* Shows the call with the values in the first row of its operands, and records SW_DATA. */
sw_status sw_eval_error(sw_heap *heap, const sw_expr *call, const sw_vector *operands, const char *reason);
