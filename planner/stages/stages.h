/* A bound plan, cut at its shuffles for a cluster. Each stage runs as parts, after all earlier stages, and
 * its rows are those of its parts in order. Every process cuts the same plan in the same way, so a task is
 * only a stage and a part. It lives as long as ctx->run. */
#pragma once

#include "planner/planner.h"

typedef struct sw_stages sw_stages;

typedef struct {
    int slots;        /* Tasks that the cluster runs at once. */
    int most_buckets; /* That a task has memory for. */
    /* Rows that agree on these columns end in one part, and keep only their order among themselves. */
    const char *const *grouped_by;
    int grouped_count;
} sw_cut_options;

/* Why only the caller can run a plan whose sources are listed; or NULL. */
const char *sw_plan_why_local(const sw_plan *plan);
/* Why it cannot be bound without being run, and so must go to one worker as it is; or NULL. */
const char *sw_plan_why_whole(const sw_plan *plan);

/* The plan cannot be opened afterwards. NULL on failure. */
sw_stages *sw_plan_cut(sw_plan *plan, const sw_cut_options *options);

int sw_stages_count(const sw_stages *stages);
int sw_stages_parts(const sw_stages *stages, int stage);
SW_MUST_CHECK sw_status sw_stages_explain(const sw_stages *stages, sw_buffer *out);

const sw_schema *sw_stages_schema(const sw_stages *stages);
/* What is known of the result. Its `stream` is NULL. */
SW_MUST_CHECK sw_status sw_stages_describe(const sw_stages *stages, sw_plan_result *result);

/* What the names of a stage's files in a run's shuffle directory start with. */
char *sw_stage_prefix(sw_heap *heap, const char *directory, int stage);

/* One of these may be called once. The first runs a task into its shuffle file; the second gives the rows
 * of a part of the last stage. */
SW_MUST_CHECK sw_status sw_stages_run(sw_stages *stages, const char *directory, int stage, int part);
sw_stream *sw_stages_open(sw_stages *stages, const char *directory, int part);
