/* The values of a backfill: NAME=FIRST..LAST of whole numbers, dates or timestamps, or NAME=a,b,c. */
#pragma once

#include "config/config.h"
#include "core/calendar.h"
#include "core/time_format.h"

typedef struct {
    const char *name;
    int count; /* At least 1. */

    sw_names list; /* Empty for a range. */

    int64_t first_number, number_step;
    int digits; /* To which a number is padded with zeros. */

    const char *time_format; /* NULL for numbers. */
    sw_moment first_time;
    sw_interval time_step;
} sw_backfill_values;

/* `over` may use ${today}, and `step` may be NULL. The values live as long as the config. A mistake is
 * SW_USAGE. */
SW_MUST_CHECK sw_status sw_backfill_values_parse(const sw_config *config, const char *over, const char *step,
                                                 sw_backfill_values *values);

/* A value of a range is spelled like the first one. NULL on failure. */
const char *sw_backfill_value(const sw_backfill_values *values, sw_heap *heap, int index);
