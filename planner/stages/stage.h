/* What the files of planner/stages/ share. */
#pragma once

#include "exec/shuffle/shuffle.h"
#include "planner/node.h"
#include "planner/stages/stages.h"

typedef struct sw_cut_stage {
    int number;
    sw_node *root;           /* Its leaves are sources and inlets. */
    const sw_schema *schema; /* Of what it sends. */
    const char *why_one;     /* If it has one part though its input is large. */

    /* At most one of these is done to the rows of `root`. */
    const sw_grouping *grouping;
    bool tags;
    sw_names sampled;
    int sample_rows;

    sw_route route;
    const struct sw_cut_stage *sample; /* For ranges. */
} sw_cut_stage;

/* The leaf that reads an earlier stage. It is the node's `external`. */
typedef struct {
    sw_external external;
    const sw_stages *stages;
    const sw_cut_stage *from;
    bool keeps_parts; /* Each part reads the file of that part, and not its bucket of every file. */
    int part;         /* Set by the task. */
} sw_inlet;

struct sw_stages {
    sw_ctx *ctx;
    sw_heap *heap;
    sw_cut_options options;
    sw_buffer list; /* Of pointers. */
    sw_row_order order;
    const char *directory; /* Set by the task. */
};

static inline sw_cut_stage *sw_stage_at(const sw_stages *stages, int number)
{
    return ((sw_cut_stage **)stages->list.data)[number];
}

sw_stream *sw_inlet_open(void *inlet, sw_ctx *ctx);

sw_stages *sw_cut_graph(sw_heap *heap, sw_graph graph, sw_row_order order, const sw_cut_options *options);
