/* Joins strings, for concat_str and for "+". */
#pragma once

#include "exec/expr.h"

/* Binds the call to join its first `count` arguments as text. The separator has slack. */
SW_MUST_CHECK sw_status sw_bind_joined(sw_heap *heap, sw_expr *call, int count, sw_str separator);
