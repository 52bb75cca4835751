/* Works out from statistics what values an expression can take. Every answer errs toward "anything". */
#include <math.h>

#include "exec/eval.h"
#include "exec/kernels/compare.h"
#include "exec/kernels/lookup.h"

/* Expressions that share parts can be far larger as trees. Past this many nodes, anything may match. */
enum { NODES_MAX = 100000 };

/* The bounds of a condition say whether it can be false and true. A bound is NaN only for a literal. */
typedef struct {
    bool can_be_null, can_have_value;
    bool has_min, has_max;
    sw_value min, max;
    bool can_be_nan; /* Beside the values within the bounds. */
} range;

static const range ANYTHING = {true, true, .can_be_nan = true};

typedef struct {
    const sw_schema *schema;
    const sw_stats *stats;
    int nodes_left;
} analysis;

static range truth(bool can_be_false, bool can_be_true, bool can_be_null)
{
    return (range){can_be_null,          can_be_false || can_be_true, true, true,
                   {.i = !can_be_false}, {.i = can_be_true},          false};
}

static bool can_be(range condition, bool value)
{
    if (!condition.can_have_value)
        return false;
    return value ? !condition.has_max || condition.max.i : !condition.has_min || !condition.min.i;
}

static range range_of_column(const analysis *self, const sw_expr *column)
{
    const int index = sw_schema_find(self->schema, column->column);
    if (index < 0 || !sw_type_equal(self->schema->fields[index].type, column->type))
        return ANYTHING;
    const sw_stats *stats = &self->stats[index];
    const bool is_float = column->type.kind == SW_FLOAT, has_order = column->type.kind != SW_LIST;
    return (range){.can_be_null = !stats->no_nulls || stats->all_nulls,
                   .can_have_value = !stats->all_nulls,
                   .has_min = has_order && stats->has_min && !(is_float && isnan(stats->min.f)),
                   .has_max = has_order && stats->has_max && !(is_float && isnan(stats->max.f)),
                   .min = stats->min,
                   .max = stats->max,
                   .can_be_nan = is_float && !stats->no_nans};
}

static range after_cast(range before, const sw_cast *cast)
{
    if (cast->method == SW_CAST_SAME || !before.can_have_value)
        return before;
    const bool keeps_order = cast->method == SW_CAST_SCALE || cast->method == SW_CAST_TO_FLOAT ||
                             cast->method == SW_CAST_FROM_FLOAT || cast->method == SW_CAST_NARROW_FLOAT;
    if (!keeps_order)
        return ANYTHING;
    range after = before;
    after.has_min = before.has_min && sw_cast_value(cast, before.min, &after.min);
    after.has_max = before.has_max && sw_cast_value(cast, before.max, &after.max);
    after.can_be_null |= !after.has_min || !after.has_max || before.can_be_nan;
    after.can_be_nan &= cast->to.kind == SW_FLOAT;
    return after;
}

static range range_of(analysis *self, const sw_expr *expr);

static range range_of_operand(analysis *self, const sw_expr *call, int index)
{
    const sw_operand *operand = &((const sw_binding *)call->binding)->operands[index];
    range result = after_cast(range_of(self, call->args[operand->arg]), &operand->cast);
    result.can_be_nan &= operand->cast.to.kind == SW_FLOAT;
    return result;
}

static unsigned possible_orders(const sw_expr *call, const range *a, const range *b)
{
    const unsigned lowest = a->has_min && b->has_max ? sw_comparison_order(call, a->min, b->max) : SW_LESS;
    const unsigned highest =
        a->has_max && b->has_min ? sw_comparison_order(call, a->max, b->min) : SW_GREATER;
    return (lowest & SW_LESS) | (highest & SW_GREATER) |
           (lowest != SW_GREATER && highest != SW_LESS ? SW_EQUAL : 0);
}

static range range_of_comparison(analysis *self, const sw_expr *call, unsigned wanted)
{
    const range a = range_of_operand(self, call, 0), b = range_of_operand(self, call, 1);
    if (!a.can_have_value || !b.can_have_value)
        return truth(false, false, true);
    const range nan = {.has_min = true, .has_max = true, .min.f = NAN, .max.f = NAN};
    const unsigned orders =
        possible_orders(call, &a, &b) | (a.can_be_nan ? possible_orders(call, &nan, &b) : 0) |
        (b.can_be_nan ? possible_orders(call, &a, &nan) : 0) | (a.can_be_nan && b.can_be_nan ? SW_EQUAL : 0);
    return truth(orders & ~wanted, orders & wanted, a.can_be_null || b.can_be_null);
}

/* `settling` is false for "&" and true for "|". */
static range range_of_connective(analysis *self, const sw_expr *call, bool settling)
{
    const range a = range_of_operand(self, call, 0), b = range_of_operand(self, call, 1);
    const bool settles = can_be(a, settling) || can_be(b, settling);
    const bool other = can_be(a, !settling) && can_be(b, !settling);
    return truth(settling ? other : settles, settling ? settles : other, a.can_be_null || b.can_be_null);
}

static range range_of_is_in(const sw_expr *call, range x)
{
    const sw_value nan = {.f = NAN};
    const bool overlaps = sw_is_in_overlaps(call, x.has_min ? &x.min : NULL, x.has_max ? &x.max : NULL);
    const bool finds_nan = x.can_be_nan && sw_is_in_overlaps(call, &nan, &nan);
    const bool is_single = x.has_min && x.has_max && !x.can_be_nan &&
                           sw_value_compare(sw_storage_of(call->args[0]->type), x.min, x.max) == 0;
    return truth(!(is_single && overlaps), overlaps || finds_nan, x.can_be_null);
}

static range range_of_prefix_test(const sw_expr *call, range x)
{
    const sw_expr *literal = call->args[1];
    if (literal->kind != SW_EXPR_LITERAL || literal->value.is_null)
        return ANYTHING;
    const sw_str prefix = literal->value.s;
    const bool above =
        x.has_min && sw_str_compare((sw_str){x.min.s.data, SW_MIN(x.min.s.size, prefix.size)}, prefix) > 0;
    const bool below = x.has_max && sw_str_compare(x.max.s, prefix) < 0;
    return truth(true, !above && !below, x.can_be_null);
}

/* For a function that never falls as its one operand rises. */
static range range_of_rising(const sw_expr *call, range x)
{
    const sw_binding *binding = call->binding;
    x.has_min = x.has_min && binding->kernel->bound(binding->data, x.min, &x.min);
    x.has_max = x.has_max && binding->kernel->bound(binding->data, x.max, &x.max);
    return x;
}

static bool is_call_of(const sw_expr *call, const char *name)
{
    return strcmp(call->function->doc.name, name) == 0;
}

static range range_of_call(analysis *self, const sw_expr *call)
{
    const sw_binding *binding = call->binding;
    if (sw_comparison_orders(call))
        return range_of_comparison(self, call, sw_comparison_orders(call));
    if (is_call_of(call, "and_") || is_call_of(call, "or_"))
        return range_of_connective(self, call, is_call_of(call, "or_"));
    const range x = range_of_operand(self, call, 0);
    if (is_call_of(call, "is_null"))
        return truth(x.can_have_value, x.can_be_null, false);
    if (is_call_of(call, "is_not_null"))
        return truth(x.can_be_null, x.can_have_value, false);
    if (is_call_of(call, "fill_null") && call->type.kind == SW_BOOL) {
        const range fill = x.can_be_null ? range_of_operand(self, call, 1) : truth(false, false, false);
        return truth(can_be(x, false) || can_be(fill, false), can_be(x, true) || can_be(fill, true),
                     fill.can_be_null);
    }
    if (!x.can_have_value && !binding->kernel->sees_nulls)
        return (range){.can_be_null = true};
    if (is_call_of(call, "not_"))
        return truth(can_be(x, true), can_be(x, false), x.can_be_null);
    if (is_call_of(call, "is_nan"))
        return truth(true, x.can_be_nan || (x.has_max && isnan(x.max.f)), x.can_be_null);
    if (is_call_of(call, "is_in"))
        return range_of_is_in(call, x);
    if (is_call_of(call, "str_starts_with"))
        return range_of_prefix_test(call, x);
    if (is_call_of(call, "cast"))
        return after_cast(x, binding->data);
    return binding->kernel->bound ? range_of_rising(call, x) : ANYTHING;
}

static range range_of(analysis *self, const sw_expr *expr)
{
    if (expr->kind == SW_EXPR_COLUMN)
        return range_of_column(self, expr);
    if (expr->kind == SW_EXPR_LITERAL)
        return (range){expr->value.is_null, !expr->value.is_null, true, true,
                       expr->value,         expr->value,          false};
    if (expr->kind != SW_EXPR_CALL || expr->function->role != SW_SCALAR || self->nodes_left <= 0)
        return ANYTHING;
    self->nodes_left--;
    return range_of_call(self, expr);
}

bool sw_may_match(const sw_expr *predicate, const sw_schema *schema, const sw_stats *stats)
{
    analysis self = {schema, stats, NODES_MAX};
    return can_be(range_of(&self, predicate), true);
}
