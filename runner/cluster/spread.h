/* The caller's side of a step that runs on a cluster. */
#pragma once

#include "runner/step.h"

/* In place of binding and opening the plan: runs all stages but the last. That one runs when the result's
 * stream is read, or when the output has its `parts` written. */
SW_MUST_CHECK sw_status sw_spread_open(sw_step *step, sw_plan_result *result);

SW_MUST_CHECK sw_status sw_spread_explain(sw_step *step, sw_buffer *out);
