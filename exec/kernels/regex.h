/* Regular expressions on PCRE2, compiled to machine code where the system allows it. */
#pragma once

#include "exec/kernels/kernel.h"

/* Each binds a call whose first argument is the text and whose second is a literal pattern. */
SW_MUST_CHECK sw_status sw_bind_regex_contains(sw_heap *heap, sw_expr *call);
SW_MUST_CHECK sw_status sw_bind_regex_extract(sw_heap *heap, sw_expr *call);
SW_MUST_CHECK sw_status sw_bind_regex_replace(sw_heap *heap, sw_expr *call, bool all);
