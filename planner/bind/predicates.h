/* Conditions that are written as plain values: predicates= on a scan, and the partitions of fn_select. */
#pragma once

#include "planner/bind/expression.h"

/* An OR of ANDs of (column, operator, value). With `partly`, a test of a column that `schema` lacks is
 * taken as true. NULL on failure. */
const sw_expr *sw_bind_predicates(sw_binder *binder, const sw_term *term, const sw_schema *schema,
                                  bool partly);

/* Whether these are values of a column, not conditions. */
bool sw_are_plain_values(sw_terms terms);
/* That the column has one of the values. NULL on failure. */
const sw_expr *sw_bind_one_of(sw_binder *binder, const sw_field *field, sw_terms values);
