/* The literals of an is_in, as sw_may_match sees them. */
#pragma once

#include "exec/expr.h"

/* Whether a call of is_in lists a value within these bounds, of its operand's type. A NULL bound is none. */
bool sw_is_in_overlaps(const sw_expr *call, const sw_value *min, const sw_value *max);
