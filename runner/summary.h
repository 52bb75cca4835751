/* The JSON summary of a run. */
#pragma once

#include "runner/runner.h"

/* Writes it for a run in `ctx` that ended with `status`, and gives the status that stands: the run's
 * failure if it had one, and otherwise that of the writing. */
SW_MUST_CHECK sw_status sw_write_summary(sw_ctx *ctx, const char *path, sw_status status,
                                         const sw_report *report);

/* The most memory that the process has had resident; 0 if the system does not say. */
size_t sw_peak_resident_bytes(void);
