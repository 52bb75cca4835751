/* Parameters, and ${name} in the text of plans and job files. */
#pragma once

#include "core/ctx.h"

typedef struct {
    const char *name, *value;
} sw_param;

typedef struct {
    const sw_param *items; /* Of two with one name, the later counts. */
    int count;
} sw_params;

const char *sw_param_value(sw_params params, const char *name); /* NULL if it is not set. */

/* Fails with SW_PLAN, worded without a place, to say that `name` is not set. */
sw_status sw_fail_unset_param(sw_ctx *ctx, sw_params params, const char *name);

/* Fills in each ${name}, ${name-7d}, ${name+1mo:%Y/%m} and ${name:%Y%m%d}. A shift or a format needs a
 * date or a timestamp. $${ stands for ${. Values are not searched again. Gives `text` itself if there is
 * nothing to fill in. NULL on failure: SW_PLAN, worded without a place. */
const char *sw_substitute(sw_heap *heap, const char *text, sw_params params);

/* Whether filling in the text would read that parameter. */
bool sw_text_uses_param(const char *text, const char *name);
/* Whether it would read one that is not set. */
bool sw_text_lacks_param(const char *text, sw_params params);
