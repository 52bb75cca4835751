/* Tools for the type rules of scalar functions. */
#pragma once

#include "exec/kernels/kernel.h"

static inline bool sw_is_temporal(sw_type type)
{
    return type.kind >= SW_DATE && type.kind <= SW_DURATION;
}

static inline bool sw_is_none(const sw_expr *expr)
{
    return expr->kind == SW_EXPR_LITERAL && expr->value.is_null;
}

static inline bool sw_is_constant(const sw_expr *expr)
{
    return expr->kind == SW_EXPR_LITERAL && !expr->value.is_null;
}

/* Sets the call's kernel and type. Its first `count` arguments become operands of those types. */
SW_MUST_CHECK sw_status sw_bind(sw_heap *heap, sw_expr *call, const sw_kernel *kernel, const void *data,
                                sw_type result, const sw_type *types, int count);
#define SW_BIND(heap, call, kernel, data, result, ...)                  \
    sw_bind(heap, call, kernel, data, result, (sw_type[]){__VA_ARGS__}, \
            (int)SW_COUNT(((sw_type[]){__VA_ARGS__})))

/* The same, with the first `count` arguments all of one type. */
SW_MUST_CHECK sw_status sw_bind_alike(sw_heap *heap, sw_expr *call, const sw_kernel *kernel, const void *data,
                                      sw_type result, sw_type type, int count);

/* The same, for arguments that must be strings. */
SW_MUST_CHECK sw_status sw_bind_texts(sw_heap *heap, sw_expr *call, const sw_kernel *kernel, const void *data,
                                      sw_type result, int count);

bool sw_cast_can_fail(const sw_expr *arg, const sw_cast *cast);

/* Makes a further argument an operand. */
SW_MUST_CHECK sw_status sw_bind_operand(sw_heap *heap, sw_expr *call, int arg, sw_type type);

/* Makes the call into another expression, which may be NULL after a failure. */
SW_MUST_CHECK sw_status sw_bind_as(sw_heap *heap, sw_expr *call, const sw_expr *other);

/* A copy that lives as long as the heap, for a binding's data; NULL on failure. */
void *sw_bind_keep(sw_heap *heap, const void *data, size_t size);

/* Fails with "NAME needs WANTED, but column "x" is TYPE". */
sw_status sw_bind_mismatch(sw_heap *heap, const sw_expr *call, int arg, const char *wanted);
/* Fails with "NAME cannot combine TYPE with TYPE". */
sw_status sw_bind_clash(sw_heap *heap, const sw_expr *call, const sw_expr *a, const sw_expr *b);

/* Fails unless the argument is of that kind, or has no type. */
SW_MUST_CHECK sw_status sw_bind_expect(sw_heap *heap, const sw_expr *call, int arg, sw_kind kind);
SW_MUST_CHECK sw_status sw_bind_expect_number(sw_heap *heap, const sw_expr *call, int arg);

/* The value of an argument that must be a literal of that kind. */
SW_MUST_CHECK sw_status sw_bind_option(sw_heap *heap, const sw_expr *call, int arg, const char *name,
                                       sw_kind kind, sw_value *value);

/* Puts the items of lists among the arguments in their place. */
SW_MUST_CHECK sw_status sw_bind_flatten(sw_heap *heap, sw_expr *call);

/* Gives a literal the type of the values that it meets, where it means the same in that type: 0 beside a
 * decimal, "2026-01-02" beside a date. Leaves anything else. Fails for text that is no date or time. */
SW_MUST_CHECK sw_status sw_bind_adapt(sw_heap *heap, const sw_expr **expr, sw_type other);

/* The type of a choice between these values. Adapts the literals among them. */
SW_MUST_CHECK sw_status sw_bind_unify(sw_heap *heap, const sw_expr *call, const sw_expr **values, int count,
                                      sw_type *type);

/* The example in a row of the function table: an expression on a column "x" with these values. */
#define SW_EXAMPLE(values, expression) "frame({\"x\": [" values "]}).select(" expression ")"
