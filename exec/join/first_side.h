/* Picks the side of a hash join that is read first, in the hope that it fits in memory. */
#pragma once

#include "exec/join/plan.h"

/* Neither input has started. Sets *first to SW_LEFT or SW_RIGHT. */
SW_MUST_CHECK sw_status sw_join_first_side(sw_stream *const inputs[2], int *first);
