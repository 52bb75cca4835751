#include "exec/expr.h"

#include "core/cast.h"
#include "core/checksum.h"
#include "core/hash.h"
#include "exec/eval.h"

static sw_expr *new_expr(sw_heap *heap, sw_expr_kind kind, sw_type type)
{
    sw_expr *expr = SW_NEW(heap, sw_expr, 1);
    if (expr)
        *expr = (sw_expr){.kind = kind, .type = type};
    return expr;
}

const sw_expr *sw_expr_column(sw_heap *heap, const char *name, sw_type type)
{
    sw_expr *expr = name ? new_expr(heap, SW_EXPR_COLUMN, type) : NULL;
    if (expr)
        expr->column = name;
    return expr;
}

const sw_expr *sw_expr_literal(sw_heap *heap, sw_type type, sw_value value)
{
    sw_expr *expr = new_expr(heap, SW_EXPR_LITERAL, type);
    if (!expr)
        return NULL;
    const sw_storage storage = sw_storage_of(type);
    if (value.is_null || type.kind == SW_NULL) {
        expr->value = (sw_value){.is_null = true, .w = 0};
    } else if (storage == SW_STRS) {
        expr->value.s = (sw_str){sw_copy_text(heap, value.s.data, value.s.size), value.s.size};
        return expr->value.s.data ? expr : NULL;
    } else {
        expr->value.w = storage == SW_WIDES ? value.w : value.i;
    }
    return expr;
}

/* Arguments are folded here, so that a type rule sees -1 or "5".cast("int") as the literal that it is. */
static sw_expr *new_parent(sw_heap *heap, sw_expr_kind kind, const sw_expr *const *args, int count)
{
    sw_expr *expr = new_expr(heap, kind, SW_TYPE(SW_NULL));
    if (!expr || !(expr->args = SW_NEW(heap, const sw_expr *, count + 1)))
        return NULL;
    expr->arg_count = count;
    for (int i = 0; i < count; i++)
        if (!(expr->args[i] = sw_expr_fold(heap, args[i])))
            return NULL;
    return expr;
}

const sw_expr *sw_expr_items(sw_heap *heap, const sw_expr *const *items, int count)
{
    return new_parent(heap, SW_EXPR_ITEMS, items, count);
}

const sw_expr *sw_expr_call(sw_heap *heap, const sw_function *function, const sw_expr *const *args, int count)
{
    if (!function) {
        sw_fail(sw_heap_ctx(heap), SW_BUG,
                "a bug in Spillway: a call of a function that is not in the table");
        return NULL;
    }
    sw_expr *call = new_parent(heap, SW_EXPR_CALL, args, count);
    if (!call)
        return NULL;
    call->function = function;
    return function->bind(heap, call) == SW_OK ? call : NULL;
}

const sw_expr *sw_expr_with_args(sw_heap *heap, const sw_expr *expr, const sw_expr *const *args)
{
    sw_expr *copy = new_parent(heap, expr->kind, args, expr->arg_count);
    if (!copy)
        return NULL;
    const sw_expr **new_args = copy->args;
    *copy = *expr;
    copy->args = new_args;
    return copy;
}

/* Pairs already found equal. Without them, expressions that share parts take exponential time. */
enum { KNOWN_PAIRS = 64 };
typedef struct {
    const sw_expr *a, *b;
} expr_pair;

static bool same_value(sw_type type, sw_value a, sw_value b)
{
    if (a.is_null || b.is_null)
        return a.is_null == b.is_null;
    return type.kind == SW_FLOAT ? a.i == b.i : sw_value_compare(sw_storage_of(type), a, b) == 0;
}

static bool equal(const sw_expr *a, const sw_expr *b, expr_pair *known)
{
    expr_pair *pair = &known[((uintptr_t)a * 0x9e3779b97f4a7c15U >> 32) % KNOWN_PAIRS];
    if (a == b || (pair->a == a && pair->b == b))
        return true;
    if (a->kind != b->kind || a->function != b->function || a->arg_count != b->arg_count ||
        !sw_type_equal(a->type, b->type))
        return false;
    if (a->kind == SW_EXPR_COLUMN)
        return strcmp(a->column, b->column) == 0;
    if (a->kind == SW_EXPR_LITERAL)
        return same_value(a->type, a->value, b->value);
    for (int i = 0; i < a->arg_count; i++)
        if (!equal(a->args[i], b->args[i], known))
            return false;
    *pair = (expr_pair){a, b};
    return true;
}

bool sw_expr_equal(const sw_expr *a, const sw_expr *b)
{
    expr_pair known[KNOWN_PAIRS] = {0};
    return equal(a, b, known);
}

/* `budget` bounds the parts that are looked at. */
static uint64_t hash_parts(const sw_expr *expr, int *budget)
{
    if (expr->kind == SW_EXPR_COLUMN)
        return sw_checksum(expr->column, strlen(expr->column));
    if (expr->kind == SW_EXPR_LITERAL && !expr->value.is_null)
        return sw_storage_of(expr->type) == SW_STRS ? sw_hash_str(expr->value.s, 0)
                                                    : sw_hash_word((uint64_t)expr->value.i);
    uint64_t hash = (uintptr_t)expr->function;
    for (int i = 0; i < expr->arg_count && --*budget >= 0; i++)
        hash = sw_hash_word(hash + hash_parts(expr->args[i], budget));
    return hash;
}

uint64_t sw_expr_hash(const sw_expr *expr)
{
    return hash_parts(expr, &(int){64});
}

static bool has_only_literals(const sw_expr *expr)
{
    for (int i = 0; i < expr->arg_count; i++) {
        const sw_expr *arg = expr->args[i];
        if (arg->kind != SW_EXPR_LITERAL && (arg->kind != SW_EXPR_ITEMS || !has_only_literals(arg)))
            return false;
    }
    return true;
}

const sw_expr *sw_expr_fold(sw_heap *heap, const sw_expr *expr)
{
    if (!expr || expr->kind != SW_EXPR_CALL || expr->function->role != SW_SCALAR || !has_only_literals(expr))
        return expr;
    sw_heap *scratch = sw_heap_new(heap);
    sw_value value;
    bool fails;
    if (!scratch || sw_evaluate_constant(scratch, expr, &value, &fails) != SW_OK)
        expr = NULL;
    else if (!fails)
        expr = sw_expr_literal(heap, expr->type, value);
    sw_heap_free(scratch);
    return expr;
}

bool sw_common_type(sw_type a, sw_type b, sw_type *common)
{
    sw_type wider;
    const bool widens = sw_type_widen(a, b, &wider);
    const sw_type first = a.kind <= b.kind ? a : b, second = a.kind <= b.kind ? b : a;
    if (widens)
        *common = a.zone && a.unit == wider.unit ? a : wider;
    else if ((first.kind == SW_INT && second.kind == SW_FLOAT) ||
             (first.kind == SW_FLOAT && second.kind == SW_DECIMAL))
        *common = SW_FLOAT64;
    else if ((first.kind == SW_INT || first.kind == SW_DECIMAL) && second.kind == SW_DECIMAL)
        *common = SW_DECIMAL_TYPE(SW_DECIMAL_DIGITS, SW_MAX(a.scale, b.scale));
    else if ((first.kind == SW_DATE && second.kind == SW_TIMESTAMP) ||
             (first.kind == SW_STR && second.is_uuid))
        *common = second;
    else
        return false;
    return true;
}
