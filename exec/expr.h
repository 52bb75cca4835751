/* Typed expressions, and the rows of the function table that make them. */
#pragma once

#include "core/vector.h"

typedef struct sw_expr sw_expr;
typedef struct sw_function sw_function;

/* What every row of the function table says of itself, frame methods too. The parser, the wire form,
 * the Python package and the reference page all read it. */
typedef struct {
    const char *name;
    /* As in Python, the receiver first: "x, pattern, regex=False". A last "*name" takes the rest.
     * Defaults are literals of plan text. */
    const char *signature;
    const char *help;    /* One line. */
    const char *example; /* A whole plan on a frame(...). */
    const char *result;  /* What the example gives, as CSV. */
} sw_function_doc;

typedef enum {
    SW_SCALAR,    /* Row by row. */
    SW_AGGREGATE, /* In agg, in a select of aggregates alone, or as a window. */
    SW_WINDOW,
} sw_function_role;

struct sw_function {
    sw_function_doc doc;
    sw_function_role role;
    const char *symbol; /* The operator that stands for it, such as "+"; or NULL. */
    bool needs_order;   /* Its result depends on the order of the rows. */

    /* The type rule. call->args has every argument by position, with defaults filled in and options as
     * literals. It may wrap arguments in casts, and sets `type`, `can_fail` and `binding`. A mistake is
     * SW_PLAN, worded without a place: the planner adds that. */
    sw_status (*bind)(sw_heap *heap, sw_expr *call);
    const void *kernel; /* For the code that runs functions of this role. */
};

typedef enum {
    SW_EXPR_COLUMN,
    SW_EXPR_LITERAL,
    SW_EXPR_ITEMS, /* A list or tuple as an argument; a dict is keys and values in turn. */
    SW_EXPR_CALL,
} sw_expr_kind;

/* Immutable once bound, so expressions may share parts. */
struct sw_expr {
    sw_expr_kind kind;
    sw_type type;
    const char *column; /* By name, so that an expression can move through a plan. */
    sw_value value;     /* A literal; its string has slack and a NUL after it. */
    const sw_function *function;
    const sw_expr **args;
    int arg_count;
    bool can_fail;       /* This call itself can fail on some data, so a rewrite must not show it new rows. */
    const void *binding; /* What bind prepared. It depends on the arguments' types and literals alone. */
};

/* These return NULL, with the error recorded, if they fail or if an argument is NULL. */
const sw_expr *sw_expr_column(sw_heap *heap, const char *name, sw_type type);
const sw_expr *sw_expr_literal(sw_heap *heap, sw_type type, sw_value value); /* Copies a string. */
const sw_expr *sw_expr_items(sw_heap *heap, const sw_expr *const *items, int count);
const sw_expr *sw_expr_call(sw_heap *heap, const sw_function *function, const sw_expr *const *args,
                            int count);
const sw_expr *sw_expr_cast(sw_heap *heap, const sw_expr *value,
                            sw_type type); /* Itself if it has that type. */

/* A call by name with all its arguments: SW_CALL(heap, "div", total, count). */
#define SW_CALL(heap, name, ...)                                                       \
    sw_expr_call(heap, sw_function_named(name), (const sw_expr *const[]){__VA_ARGS__}, \
                 (int)SW_COUNT(((const sw_expr *const[]){__VA_ARGS__})))

/* The same call or list on other arguments of the same types. It is not bound anew, so it means the same. */
const sw_expr *sw_expr_with_args(sw_heap *heap, const sw_expr *expr, const sw_expr *const *args);

bool sw_expr_equal(const sw_expr *a, const sw_expr *b);
uint64_t sw_expr_hash(const sw_expr *expr); /* Alike for equal ones. */

/* A literal in place of a scalar call whose arguments are all literals, unless it fails. The functions
 * above do this to each argument. */
const sw_expr *sw_expr_fold(sw_heap *heap, const sw_expr *expr);

/* The type in which two values are compared, joined or chosen between. False if there is none. */
bool sw_common_type(sw_type a, sw_type b, sw_type *common);

/* The table. Operators are named add sub mul div floordiv mod neg eq ne lt le gt ge and_ or_ not_. */
const sw_function *sw_function_named(const char *name); /* NULL if unknown. */
const sw_function *sw_function_at(int index);           /* NULL past the end. */

/* Its parts, each ending with a zeroed row. */
extern const sw_function sw_aggregate_functions[], sw_window_functions[];
