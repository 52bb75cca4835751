/* Calls that are valid as written, but cannot be what was meant; and causes that a type error does not show.
 */
#pragma once

#include "planner/bind/binder.h"

/* Refuses a function that reads no column, yet is given the name of one as a bare string, as in
 * coalesce("a", "b"). Remarks on a comparison with None. */
SW_MUST_CHECK sw_status sw_refuse_slips(const sw_call *call, const sw_schema *schema);

/* Adds to the recorded mistake why a column among the arguments was read as text, if its file says. */
sw_status sw_explain_text_arguments(sw_binder *binder, sw_exprs args);
