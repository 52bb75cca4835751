/* A job's [checks], tested on the rows as they pass to the output. */
#pragma once

#include "config/job.h"
#include "core/stream.h"

typedef struct sw_checks sw_checks;

/* Binds the checks to the result's columns, for one attempt. NULL on failure. */
sw_checks *sw_checks_new(sw_heap *heap, const sw_job_checks *wanted, const sw_schema *schema,
                         sw_params params);

/* Gives the same rows, and looks at them. With `show_progress` it adds them to ctx->progress.rows. */
sw_stream *sw_checks_watch(sw_checks *checks, sw_stream *rows, bool show_progress);

/* Once the stream has ended. A check that does not hold is SW_DATA, with the first offending rows. */
SW_MUST_CHECK sw_status sw_checks_finish(sw_checks *checks);

void sw_checks_count(sw_checks *checks, uint64_t rows); /* Adds rows that other processes have checked. */
uint64_t sw_checks_rows(const sw_checks *checks);       /* How many have passed by. */
