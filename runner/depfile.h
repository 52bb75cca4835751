/* Rules for Make that say what an output was made from. */
#pragma once

#include "config/job.h"
#include "runner/inputs.h"

typedef struct sw_depfile sw_depfile;

sw_depfile *sw_depfile_new(sw_heap *heap, const char *path); /* NULL on failure. */

/* Adds the rules of one run. Threads may share a depfile, each with a context of its own. */
SW_MUST_CHECK sw_status sw_depfile_add(sw_depfile *depfile, sw_ctx *ctx, const sw_job *job,
                                       const sw_inputs *inputs);

SW_MUST_CHECK sw_status sw_depfile_publish(sw_depfile *depfile);
