/* What the caller and its tasks tell each other, in files of the run's shuffle directory. */
#pragma once

#include "config/job.h"
#include "planner/stages/stages.h"
#include "runner/output/output.h"

/* A task leaves this file if the types of a source turn out other than the order has them. */
#define SW_WIDENED_MARK "widened"

typedef struct {
    const char *path; /* As the caller names it. */
    int64_t size, modified_ns;
} sw_ordered_file;

/* The tasks of one stage. */
typedef struct {
    const char *wire; /* For the directory "/". */
    sw_params path_map;
    sw_settings settings;         /* For spilling and testing. */
    const sw_ordered_file *files; /* Of all sources. */
    int file_count;

    bool is_whole; /* One task binds and runs the plan, and describes its result. */
    sw_cut_options cut;
    int64_t signature;
    int stage;

    /* If `job` has an output, each task writes one of that kind, as PARTS/N/NAME. Its path is the NAME. */
    sw_job job;
    const char *parts;
    bool makes_pieces; /* Of one file. */
} sw_order;

SW_MUST_CHECK sw_status sw_order_write(sw_ctx *ctx, const sw_order *order, const char *path);
SW_MUST_CHECK sw_status sw_order_read(sw_heap *heap, const char *path, sw_order *order);

/* Equal where two processes see the same types, and cut the same stages. */
int64_t sw_cut_signature(const sw_plan *plan, const sw_stages *stages);

/* What a task wrote to its own output. */
SW_MUST_CHECK sw_status sw_tally_write(sw_ctx *ctx, const char *directory, sw_pending tally);
SW_MUST_CHECK sw_status sw_tally_read(sw_heap *heap, const char *directory, sw_pending *tally);

/* The description of a whole plan's result, but for its stream. */
SW_MUST_CHECK sw_status sw_result_write(sw_ctx *ctx, const char *directory, const sw_plan_result *result);
SW_MUST_CHECK sw_status sw_result_read(sw_heap *heap, const char *directory, const sw_schema **schema,
                                       sw_plan_result *result);
