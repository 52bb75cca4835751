/* Looks into typed expressions, and rebuilds them. Each walk visits a shared part once. */
#pragma once

#include "exec/expr.h"

typedef struct {
    const sw_expr *const *items;
    int count;
} sw_exprs;

/* What an expression reads, and whether it is safe on rows that the plan would not have shown it. */
typedef struct {
    sw_exprs columns; /* May repeat a name. */
    int call_count;
    bool can_fail;
} sw_expr_summary;

SW_MUST_CHECK sw_status sw_expr_summarize(sw_heap *heap, const sw_expr *expr, sw_expr_summary *summary);

/* Sets the byte of each column of `schema` that it reads. `expr` may be NULL. */
SW_MUST_CHECK sw_status sw_expr_mark_columns(sw_heap *heap, const sw_expr *expr, const sw_schema *schema,
                                             uint8_t *marks);

/* With what `replace` gives in the place of each column. NULL on failure. */
typedef const sw_expr *sw_column_replacer(sw_heap *heap, const void *arg, const sw_expr *column);
const sw_expr *sw_expr_replace(sw_heap *heap, const sw_expr *expr, sw_column_replacer *replace,
                               const void *arg);

/* With each column under the name that `rename` gives it. NULL on failure. */
const sw_expr *sw_expr_rename(sw_heap *heap, const sw_expr *expr,
                              const char *(*rename)(const void *arg, const char *name), const void *arg);

/* Joins conditions with "and_" or "or_" in a balanced tree. None gives True or False. NULL on failure. */
const sw_expr *sw_expr_join(sw_heap *heap, const char *function, sw_exprs conditions);

const sw_expr *sw_expr_bool(sw_heap *heap, bool value);
const sw_expr *sw_expr_text(sw_heap *heap, const char *text);
const sw_expr *sw_expr_field(sw_heap *heap, const sw_field *field);

static inline bool sw_expr_calls(const sw_expr *expr, const char *name)
{
    return expr->kind == SW_EXPR_CALL && strcmp(expr->function->doc.name, name) == 0;
}

static inline bool sw_expr_is_true(const sw_expr *expr)
{
    return expr->kind == SW_EXPR_LITERAL && !expr->value.is_null && expr->value.i;
}
