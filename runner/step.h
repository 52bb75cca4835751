/* The parts of one run, which sw_run and a backfill put together:
 * load, lock (unless the output is shared), list the inputs, execute, close. */
#pragma once

#include "planner/planner.h"
#include "runner/checks.h"
#include "runner/depfile.h"
#include "runner/output/output.h"
#include "runner/runner.h"

typedef struct sw_step {
    /* Set by the caller. */
    sw_ctx *ctx;
    const sw_job *job;
    double started;
    const sw_receiver *receiver;
    sw_output *output;                     /* A lock that the caller holds; or NULL. */
    sw_depfile *depfile;                   /* One that the caller publishes; or NULL. */
    sw_status (*before_commit)(void *arg); /* May be NULL. */
    void *arg;
    struct sw_cluster *cluster; /* A link that the caller holds; or NULL. */
    sw_params path_map;
    /* In place of binding the plan and the checks, and opening the plan. May be NULL. */
    sw_status (*open)(struct sw_step *step, sw_plan_result *result);

    sw_heap *heap;
    sw_output_options options;
    bool holds_lock;
    const sw_script *script;
    sw_plan *plan;
    sw_inputs inputs;
    sw_commit_record record;
    sw_report report;
    bool was_widened; /* By a task on a cluster. */

    /* These last for one attempt. */
    sw_checks *checks;
    const sw_expr *delete_when;
    sw_output_parts *parts;
} sw_step;

/* A job's output as the output layer takes it, checked, with its defaults filled in. */
SW_MUST_CHECK sw_status sw_output_options_of(sw_heap *heap, const sw_job *job, sw_output_options *options);

/* Checks the job and reads its plan, unless `script` is given. */
SW_MUST_CHECK sw_status sw_step_load(sw_step *step, const sw_script *script);

/* Sets the outcome to SW_SKIPPED_LOCKED if another run has the lock and the job says to skip. */
SW_MUST_CHECK sw_status sw_step_lock(sw_step *step);

/* Finds the input files, and makes the commit record. Called again, it looks afresh. */
SW_MUST_CHECK sw_status sw_step_list_inputs(sw_step *step);
SW_MUST_CHECK sw_status sw_step_is_current(sw_step *step, bool *current);

SW_MUST_CHECK sw_status sw_step_bind(sw_step *step); /* The plan, and then the checks. */
SW_MUST_CHECK sw_status sw_step_bind_checks(sw_step *step, const sw_schema *schema);
SW_MUST_CHECK sw_status sw_step_execute(sw_step *step);
SW_MUST_CHECK sw_status sw_step_write_depfile(sw_step *step); /* Executing does this too. */

/* Finishes the report, writes it to `summary` unless that is NULL, and frees all. Gives the final status. */
SW_MUST_CHECK sw_status sw_step_close(sw_step *step, sw_status status, const char *summary);
