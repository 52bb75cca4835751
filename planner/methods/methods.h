/* The planner's rows of the function table: sources, values and frame methods. */
#pragma once

#include "planner/bind/expression.h"

/* One that has neither function, such as group_by, is read by the call that follows it. */
typedef struct sw_method {
    sw_function_doc doc;
    sw_node *(*frame)(const sw_call *call); /* NULL on failure. */
    sw_status (*value)(const sw_position *at, const sw_call *call, sw_bound *bound);
} sw_method;

const sw_method *sw_method_named(const char *name); /* NULL if unknown. */

/* The parts of the table, each ending with a zeroed row. */
extern const sw_method sw_source_methods[], sw_value_methods[], sw_column_methods[], sw_row_methods[],
    sw_group_methods[], sw_join_methods[], sw_stack_methods[], sw_reshape_methods[], sw_summary_methods[];

/* The frame that a method is called on. */
static inline sw_node *sw_receiver(const sw_call *call)
{
    return sw_frame_of(call->binder, call->args[0]);
}

static inline sw_column_terms sw_rest_columns(const sw_call *call)
{
    return (sw_column_terms){call->rest, call->rest_keywords, true};
}

/* ---- Steps that several methods take. Each passes a NULL input on. ---- */

sw_node *sw_bind_concat(const sw_call *call);
sw_node *sw_beside(const sw_call *call, sw_node *left, sw_node *right);
sw_node *sw_filter_rows(sw_binder *binder, sw_node *input, const sw_term *condition);
sw_node *sw_unique_rows(const sw_call *call, sw_node *input, sw_names keys, bool keep_last);
sw_node *sw_select_columns(const sw_call *call, sw_node *input, sw_column_terms columns);
sw_node *sw_group_and_aggregate(const sw_call *call, sw_node *input, sw_column_terms keys,
                                sw_column_terms columns);

/* Casts each column that `types` names. */
sw_node *sw_cast_columns(sw_heap *heap, sw_node *input, const sw_schema *types);

/* A frame of constants, with a list of terms for each column. A column of `schema` whose type is SW_NULL
 * gets the type of its values. */
sw_node *sw_constant_frame(sw_binder *binder, sw_schema *schema, const sw_terms *columns);
/* One with a single column of text. */
sw_node *sw_text_frame(sw_heap *heap, const char *name, sw_names values);
