/* Runs a job once for each value of a parameter. Each value commits alone, in the order of the values. */
#pragma once

#include "config/config.h"
#include "config/range.h"
#include "runner/runner.h"

typedef struct {
    const sw_config *config;
    sw_backfill_values values;
    int jobs; /* 0 is one, or one for each slot of a cluster. Fewer run if the memory is too small. */
    bool force, keep_going, dry_run;

    /* Called for each value that was tried, in order and one at a time. `error` is NULL if all went well. */
    void (*on_value)(void *user, const char *value, const sw_report *report, const char *error);
    void *user;
} sw_backfill_options;

typedef struct {
    sw_report total;
    int ran, skipped, failed;
} sw_backfill_report;

/* `ctx` holds the lock, sets the limits for all values together, and may be cancelled. Its progress counts
 * values. Its timeout is for each value. The status is that of the first value that failed. */
SW_MUST_CHECK sw_status sw_backfill(sw_ctx *ctx, const sw_backfill_options *options,
                                    sw_backfill_report *report);
