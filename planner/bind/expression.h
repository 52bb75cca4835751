/* Binds the terms of expressions to the columns of a frame.
 *
 * What comes out is always row-wise. Each aggregate and window is set aside in the scope, and a hidden
 * column stands in its place. The method then asks the scope for the nodes that make those columns. */
#pragma once

#include "planner/bind/binder.h"

typedef enum {
    SW_SCOPE_SCALAR, /* Neither aggregates nor windows. */
    SW_SCOPE_ROWS,   /* A value for each row: an aggregate is a window over the whole frame. */
    SW_SCOPE_GROUPS, /* A value for each group: every column is inside an aggregate. */
} sw_scope_kind;

/* The rows that a window spans. */
typedef struct {
    sw_exprs keys, order_by;
    const bool *descending;
    int level; /* Of its keys. */
} sw_span;

typedef struct {
    sw_binder *binder;
    sw_scope_kind kind;
    const sw_schema *schema;
    sw_node *input;       /* NULL in a scalar scope. */
    sw_span groups;       /* The span of a window without over(). */
    sw_buffer aggregates; /* sw_named_expr */
    sw_buffer windows;
    sw_buffer spans; /* Pointers to those of over(), each once. */
    sw_word_map done;
    sw_word_map aggregates_by_hash, windows_by_hash;
} sw_scope;

sw_scope sw_scope_start(sw_binder *binder, sw_scope_kind kind, sw_node *input);
sw_scope sw_scalar_scope(sw_binder *binder, const sw_schema *schema);

/* Ends a scope, and gives its input with a column for each of its windows. */
sw_node *sw_scope_finish(sw_scope *scope);

typedef struct {
    const sw_expr *expr;
    const char *name; /* Its alias, or else the name of its first column. */
    int level;        /* A window's is above that of each window that it reads; 0 for none. */
    bool needs_alias, has_aggregate;
} sw_bound;

/* Where in an expression a term stands. */
typedef struct {
    sw_scope *scope;
    const sw_span *span;
    const sw_term *over;      /* The nearest one around it; or NULL. */
    const sw_term *aggregate; /* One around it, within `over`; or NULL. */
    bool per_group;           /* Outside the aggregates of a scope of groups. */
} sw_position;

sw_position sw_scope_top(sw_scope *scope);

SW_MUST_CHECK sw_status sw_bind_term(const sw_position *at, const sw_term *term, sw_bound *bound);
SW_MUST_CHECK sw_status sw_bind_column_name(const sw_position *at, const sw_term *name, sw_bound *bound);

const sw_expr *sw_bind_predicate(sw_scope *scope, const sw_term *term);

/* How a list of terms becomes columns. */
typedef struct {
    sw_terms terms;
    const char *const *aliases; /* NULL, or a name or NULL for each term. */
    bool strings_are_names;
} sw_column_terms;

/* The columns have distinct names. */
SW_MUST_CHECK sw_status sw_bind_columns(sw_scope *scope, sw_column_terms from, sw_named_exprs *columns);

/* Keys to sort or partition by: names or expressions. Raises *level to that of their windows. */
SW_MUST_CHECK sw_status sw_bind_keys(const sw_position *at, sw_terms terms, sw_exprs *keys, int *level);

/* One flag for all `count` keys, or a list with one for each. */
const bool *sw_get_descending(const sw_call *call, int count);

/* Gives each key a column of *node, adding hidden ones for those that are no plain column. */
SW_MUST_CHECK sw_status sw_key_columns(sw_binder *binder, sw_node **node, sw_exprs keys, sw_names *names);
SW_MUST_CHECK sw_status sw_order_columns(sw_binder *binder, sw_node **node, sw_exprs keys,
                                         const bool *descending, sw_order_keys *order);

/* Sets the call in `bound` aside as a window, and puts the column that stands for it in its place. */
SW_MUST_CHECK sw_status sw_add_window(const sw_position *at, sw_bound *bound);
SW_MUST_CHECK sw_status sw_bind_over(const sw_position *at, const sw_call *call, sw_bound *bound);

/* ---- Constants ---- */

/* A literal; a list gives one of a list type. */
const sw_expr *sw_bind_constant(sw_binder *binder, const sw_term *term);
const sw_expr *sw_bind_literal(sw_binder *binder, const sw_term *term); /* Of a term without items. */
const char *sw_fill_in(sw_binder *binder, const sw_term *string);

/* Itself, unless it is a list of literals: then one literal of a list type. */
const sw_expr *sw_as_value(sw_binder *binder, const sw_expr *expr);
/* The type of a column that holds values of both types. False if there is none. */
bool sw_shared_type(sw_type a, sw_type b, sw_type *shared);
/* A literal as another type; a mistake without a place if it does not fit. */
const sw_expr *sw_convert_literal(sw_binder *binder, const sw_expr *literal, sw_type type);

/* Calls a function of the table on its first arguments, with the defaults of the others. */
const sw_expr *sw_apply(sw_binder *binder, const char *name, sw_exprs args);
#define SW_APPLY(binder, name, ...)                            \
    sw_apply(binder, name,                                     \
             (sw_exprs){(const sw_expr *const[]){__VA_ARGS__}, \
                        (int)SW_COUNT(((const sw_expr *const[]){__VA_ARGS__}))})
