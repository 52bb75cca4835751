/* The optimizer. Each pass changes the nodes of a graph in place, in one sweep. */
#pragma once

#include "planner/exprs.h"
#include "planner/node.h"

/* Gives the new root, which has the same columns, rows and order; NULL on failure. */
sw_node *sw_optimize(sw_heap *heap, sw_node *root);

/* The passes, in their order. What they make goes in `heap`; `scratch` ends with the pass. */
SW_MUST_CHECK sw_status sw_push_filters(sw_heap *heap, sw_heap *scratch, sw_graph graph);
SW_MUST_CHECK sw_status sw_simplify_sorts(sw_heap *heap, sw_heap *scratch, sw_graph graph);
SW_MUST_CHECK sw_status sw_limit_sorts(sw_heap *heap, sw_heap *scratch, sw_graph graph);
SW_MUST_CHECK sw_status sw_limit_windows(sw_heap *heap, sw_heap *scratch, sw_graph graph);
SW_MUST_CHECK sw_status sw_drop_unseen_sorts(sw_heap *heap, sw_heap *scratch, sw_graph graph);
SW_MUST_CHECK sw_status sw_prune_columns(sw_heap *heap, sw_heap *scratch, sw_graph graph);
