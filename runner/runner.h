/* Runs one job in a context. The program, the C API and the Python package all come in here.
 * A failure leaves its message in the context, and is never SW_RESTART or SW_NO_MEMORY. */
#pragma once

#include "config/job.h"
#include "planner/script.h"

typedef enum {
    SW_RAN,
    SW_SKIPPED_UNCHANGED,
    SW_SKIPPED_LOCKED,
    SW_WOULD_RUN, /* In a dry run. */
} sw_outcome;

typedef struct {
    sw_outcome outcome;
    uint64_t rows, bytes; /* Of the result, and written for it. */
    uint64_t spilled_bytes;
    double seconds;
} sw_report;

/* Takes the rows of a job that has no output path. */
typedef struct {
    /* Called once in each attempt, so a later call disowns the rows so far; a sink that cannot forget its
     * rows sets ctx->cannot_restart. Make it on ctx->run. NULL on failure. */
    sw_sink *(*open)(void *user, sw_ctx *ctx, const sw_schema *schema);
    void *user;
} sw_receiver;

/* In each of these, a NULL `script` stands for the plan that the job names. */

/* Locks, runs, checks and commits. The report is filled in after a failure too. */
SW_MUST_CHECK sw_status sw_run(sw_ctx *ctx, const sw_job *job, const sw_script *script,
                               const sw_receiver *receiver, sw_report *report);

/* Appends the optimized plan. With `analyze` it runs the plan, but writes nothing. */
SW_MUST_CHECK sw_status sw_explain(sw_ctx *ctx, const sw_job *job, const sw_script *script, bool analyze,
                                   sw_buffer *out);

/* Appends the wire form, for a file in `directory`; NULL is the working directory. */
SW_MUST_CHECK sw_status sw_compile(sw_ctx *ctx, const sw_job *job, const sw_script *script,
                                   const char *directory, sw_buffer *out);

/* Calls `attempt` again after a source has widened its types, and on one lane after memory ran out. */
SW_MUST_CHECK sw_status sw_retry(sw_ctx *ctx, sw_status (*attempt)(void *arg), void *arg);

/* The status that users see for a failure in this context. */
sw_status sw_final_status(sw_ctx *ctx, sw_status status);
