/* Turns nodes into streams, and shows them. */
#pragma once

#include "planner/node.h"
#include "planner/planner.h"

typedef struct sw_analysis sw_analysis;

/* `analysis` may be NULL. Gives NULL on failure. */
sw_stream *sw_lower(sw_heap *heap, sw_graph graph, sw_analysis *analysis);

/* Fills in all of a result but its stream. */
SW_MUST_CHECK sw_status sw_describe_order(sw_heap *heap, const sw_schema *schema, sw_row_order order,
                                          sw_plan_result *result);

/* These run a part of a plan while it is being bound, and leave its nodes fit for other readers. The first
 * keeps the rows in a spool, and gives the node that reads them. Both pass a NULL on. */
sw_node *sw_store_now(sw_heap *heap, sw_node *node);
const sw_table *sw_collect_now(sw_heap *heap, sw_node *node);

/* ---- explain ---- */

/* What an operator did itself, without its inputs. */
typedef struct {
    uint64_t rows, spilled_bytes;
    size_t memory;
    double seconds;
} sw_usage;

sw_analysis *sw_analysis_new(sw_heap *heap, sw_graph graph);
/* Measures the stream of a node. It passes a NULL on. */
sw_stream *sw_analysis_watch(sw_analysis *analysis, const sw_node *node, sw_stream *stream);
sw_usage sw_analysis_usage(const sw_analysis *analysis, const sw_node *node);

/* `analysis` may be NULL. */
SW_MUST_CHECK sw_status sw_print_plan(sw_graph graph, const sw_analysis *analysis, sw_buffer *out);
SW_MUST_CHECK sw_status sw_print_expr(const sw_expr *expr, sw_buffer *out);
SW_MUST_CHECK sw_status sw_print_name(const char *name, sw_buffer *out);
