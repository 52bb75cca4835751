/* Comparisons are exact, also between types that no one type holds. NaN equals NaN and is largest. */
#include "exec/kernels/compare.h"

#include <math.h>

#include "core/calendar.h"
#include "exec/kernels/bind.h"

typedef struct {
    unsigned orders;
    bool is_mixed;      /* The operands differ in type. */
    sw_wide factors[2]; /* Then these bring two that are stored as integers to one scale. */
} comparison;

SW_INLINE unsigned order_of_sign(int sign)
{
    return sign < 0 ? SW_LESS : sign > 0 ? SW_GREATER : SW_EQUAL;
}

SW_INLINE unsigned mirrored(unsigned orders)
{
    return (orders & SW_EQUAL) | (orders & SW_LESS ? SW_GREATER : 0) | (orders & SW_GREATER ? SW_LESS : 0);
}

/* ---- Operands of one type ---- */

SW_INLINE bool strs_less(sw_str a, sw_str b)
{
    const uint64_t a_start = __builtin_bswap64(sw_load_prefix(a.data, a.size));
    const uint64_t b_start = __builtin_bswap64(sw_load_prefix(b.data, b.size));
    return a_start != b_start ? a_start < b_start : sw_str_compare(a, b) < 0;
}

SW_VECTORIZED static void find_less(const sw_vector a, const sw_vector b, size_t rows, uint8_t flip,
                                    uint8_t *restrict out)
{
    for (size_t i = 0; a.storage == SW_BOOLS && i < rows; i++)
        out[i] = flip ^ (a.bools[i] < b.bools[i]);
    for (size_t i = 0; a.storage == SW_INTS && i < rows; i++)
        out[i] = flip ^ (a.ints[i] < b.ints[i]);
    for (size_t i = 0; a.storage == SW_FLOATS && i < rows; i++)
        out[i] = flip ^ (!(a.floats[i] >= b.floats[i]) & (a.floats[i] == a.floats[i]));
    for (size_t i = 0; a.storage == SW_WIDES && i < rows; i++)
        out[i] = flip ^ (a.wides[i] < b.wides[i]);
    for (size_t i = 0; a.storage == SW_STRS && i < rows; i++)
        out[i] = flip ^ strs_less(a.strs[i], b.strs[i]);
}

SW_VECTORIZED static void find_equal(const sw_vector a, const sw_vector b, size_t rows, uint8_t flip,
                                     uint8_t *restrict out)
{
    for (size_t i = 0; a.storage == SW_BOOLS && i < rows; i++)
        out[i] = flip ^ (a.bools[i] == b.bools[i]);
    for (size_t i = 0; a.storage == SW_INTS && i < rows; i++)
        out[i] = flip ^ (a.ints[i] == b.ints[i]);
    for (size_t i = 0; a.storage == SW_FLOATS && i < rows; i++) {
        const double x = a.floats[i], y = b.floats[i];
        out[i] = flip ^ ((x == y) | ((x != x) & (y != y)));
    }
    for (size_t i = 0; a.storage == SW_WIDES && i < rows; i++)
        out[i] = flip ^ (a.wides[i] == b.wides[i]);
    for (size_t i = 0; a.storage == SW_STRS && i < rows; i++)
        out[i] = flip ^ sw_str_equal_padded(a.strs[i], b.strs[i]);
}

void sw_compare_vectors(unsigned orders, const sw_vector *left, const sw_vector *right, size_t rows,
                        uint8_t *out)
{
    /* A set of two orders is the opposite of the third. */
    const bool flip = orders & (orders - 1);
    const unsigned single = flip ? orders ^ (SW_LESS | SW_EQUAL | SW_GREATER) : orders;
    if (single == SW_EQUAL)
        find_equal(*left, *right, rows, flip, out);
    else
        find_less(single == SW_LESS ? *left : *right, single == SW_LESS ? *right : *left, rows, flip, out);
}

/* ---- Operands of two types ---- */

static unsigned order_with_float(sw_wide whole, double number)
{
    if (!(fabs(number) < 0x1p100))
        return number < 0 ? SW_GREATER : SW_LESS;
    const sw_wide part = (sw_wide)number;
    return whole != part ? order_of_sign(whole < part ? -1 : 1)
                         : order_of_sign((trunc(number) > number) - (trunc(number) < number));
}

/* A product that would overflow is beyond every stored value, so any large number stands in for it. */
static sw_wide scaled(sw_wide value, sw_wide factor)
{
    const sw_wide most = (sw_wide)(~(sw_uwide)0 >> 1);
    if (factor == 1 || (value == (int64_t)value && factor <= INT64_MAX))
        return value * factor;
    return value > most / factor ? most : value < -(most / factor) ? -most : value * factor;
}

static unsigned mixed_order(const comparison *rule, sw_storage left, sw_value a, sw_storage right, sw_value b)
{
    const sw_wide x = left == SW_WIDES ? a.w : a.i, y = right == SW_WIDES ? b.w : b.i;
    if (right == SW_FLOATS)
        return order_with_float(x, b.f);
    if (left == SW_FLOATS)
        return mirrored(order_with_float(y, a.f));
    const sw_wide first = scaled(x, rule->factors[0]), second = scaled(y, rule->factors[1]);
    return order_of_sign((first > second) - (first < second));
}

/* Returns whether each became a float exactly. */
SW_VECTORIZED static bool as_floats(const int64_t *values, size_t rows, double *restrict out)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < rows; i++) {
        out[i] = (double)values[i];
        bits |= (uint64_t)(values[i] ^ values[i] >> 63);
    }
    return sw_bit_width(bits) <= 53;
}

static sw_status compare(sw_run *run)
{
    const comparison *rule = run->data;
    sw_vector sides[] = {run->in[0], run->in[1]};
    sw_vector *ints = &sides[sides[0].storage == SW_FLOATS], *other = &sides[sides[0].storage != SW_FLOATS];
    if (rule->is_mixed && ints->storage == SW_INTS && other->storage == SW_FLOATS) {
        double *floats = sw_buffer_scratch(run->scratch, run->rows * sizeof *floats);
        SW_NEED(sw_heap_ctx(run->heap), floats);
        if (as_floats(ints->ints, run->rows, floats))
            *ints = (sw_vector){.storage = SW_FLOATS, .floats = floats};
    }
    if (!rule->is_mixed || (ints->storage == SW_FLOATS && other->storage == SW_FLOATS)) {
        sw_compare_vectors(rule->orders, &sides[0], &sides[1], run->rows, run->out->bools);
        return SW_OK;
    }
    sides[0].valid = sides[1].valid = NULL;
    for (size_t i = 0; i < run->rows; i++) {
        const unsigned order = mixed_order(rule, sides[0].storage, sw_vector_get(&sides[0], i),
                                           sides[1].storage, sw_vector_get(&sides[1], i));
        run->out->bools[i] = (order & rule->orders) != 0;
    }
    return SW_OK;
}

static sw_status compare_with_nulls(sw_run *run)
{
    SW_TRY(compare(run));
    for (size_t i = 0; (run->in[0].valid || run->in[1].valid) && i < run->rows; i++) {
        const bool left = sw_is_valid(&run->in[0], i), right = sw_is_valid(&run->in[1], i);
        run->out->bools[i] = left && right ? run->out->bools[i] : left == right;
    }
    return SW_OK;
}

static const sw_kernel comparing = {.run = compare};
static const sw_kernel comparing_nulls = {compare_with_nulls, .sees_nulls = true};

unsigned sw_comparison_orders(const sw_expr *call)
{
    const sw_binding *binding = call->binding;
    return binding->kernel == &comparing ? ((const comparison *)binding->data)->orders : 0;
}

unsigned sw_comparison_order(const sw_expr *call, sw_value left, sw_value right)
{
    const sw_binding *binding = call->binding;
    const comparison *rule = binding->data;
    const sw_storage a = sw_storage_of(binding->operands[0].cast.to);
    const sw_storage b = sw_storage_of(binding->operands[1].cast.to);
    return rule->is_mixed ? mixed_order(rule, a, left, b, right)
                          : order_of_sign(sw_value_compare(a, left, right));
}

/* ---- Type rules ---- */

/* Of one stored unit, against the other side's. */
static sw_wide unit_size(sw_type type, sw_type other)
{
    if (!sw_is_temporal(type))
        return sw_ten_to(other.scale - type.scale);
    const int64_t finest = sw_units_per_second(SW_MAX(type.unit, other.unit));
    return type.kind == SW_DATE ? SW_DAY_SECONDS * finest : finest / sw_units_per_second(type.unit);
}

static bool is_exact_in(const sw_expr *arg, sw_type common)
{
    const sw_type type = arg->type;
    /* A decimal beside a float counts as its nearest float, so that 0.1 is 0.1. */
    return sw_cast_is_lossless(type, common) || (type.kind == SW_DECIMAL && common.kind == SW_FLOAT) ||
           (type.kind == SW_DATE && common.zone) || type.kind == SW_LIST;
}

/* A whole float literal beside an int becomes one, which spares converting the column. */
static sw_status adapt_sides(sw_heap *heap, sw_expr *call)
{
    for (int side = 0; side < 2; side++) {
        const sw_expr **arg = &call->args[side];
        const sw_type other = call->args[!side]->type;
        if (sw_is_constant(*arg) && (*arg)->type.kind == SW_FLOAT && other.kind == SW_INT &&
            fabs((*arg)->value.f) < 0x1p63 && trunc((*arg)->value.f) == (*arg)->value.f)
            SW_NEED(sw_heap_ctx(heap), *arg = sw_expr_cast(heap, *arg, SW_INT64));
        if (!sw_is_constant(call->args[!side]) || other.kind != SW_FLOAT)
            SW_TRY(sw_bind_adapt(heap, arg, other));
    }
    return SW_OK;
}

static sw_status bind_comparison(sw_heap *heap, sw_expr *call, const sw_kernel *kernel, unsigned orders)
{
    SW_TRY(adapt_sides(heap, call));
    const sw_expr *a = call->args[0], *b = call->args[1];
    sw_type common;
    if (!sw_common_type(a->type, b->type, &common))
        return sw_bind_clash(heap, call, a, b);
    if (common.kind == SW_LIST && orders != SW_EQUAL && orders != (SW_LESS | SW_GREATER))
        return sw_bind_mismatch(heap, call, a->type.kind != SW_LIST, "values that have an order");
    comparison *rule = SW_NEW(heap, comparison, 1);
    SW_NEED(sw_heap_ctx(heap), rule);
    rule->orders = orders;
    rule->is_mixed = !is_exact_in(a, common) || !is_exact_in(b, common);
    if (!rule->is_mixed)
        return SW_BIND(heap, call, kernel, rule, SW_TYPE(SW_BOOL), common, common);
    rule->factors[0] = unit_size(a->type, b->type);
    rule->factors[1] = unit_size(b->type, a->type);
    return SW_BIND(heap, call, kernel, rule, SW_TYPE(SW_BOOL), a->type, b->type);
}

static sw_status bind_operator(sw_heap *heap, sw_expr *call)
{
    return bind_comparison(heap, call, &comparing, *(const unsigned *)call->function->kernel);
}

static sw_status bind_eq_missing(sw_heap *heap, sw_expr *call)
{
    return bind_comparison(heap, call, &comparing_nulls, SW_EQUAL);
}

static sw_status bind_is_between(sw_heap *heap, sw_expr *call)
{
    sw_value closed;
    SW_TRY(sw_bind_option(heap, call, 3, "closed", SW_STR, &closed));
    const bool both = strcmp(closed.s.data, "both") == 0;
    const bool left = both || strcmp(closed.s.data, "left") == 0,
               right = both || strcmp(closed.s.data, "right") == 0;
    if (!left && !right && strcmp(closed.s.data, "none") != 0)
        return sw_bind_mismatch(heap, call, 3, "\"both\", \"left\", \"right\" or \"none\" for `closed`");
    const sw_expr *above = SW_CALL(heap, left ? "ge" : "gt", call->args[0], call->args[1]);
    const sw_expr *below = SW_CALL(heap, right ? "le" : "lt", call->args[0], call->args[2]);
    return sw_bind_as(heap, call, SW_CALL(heap, "and_", above, below));
}

const sw_function sw_comparison_functions[] = {
    {{"eq", "x, y", "Whether the values are equal; null if either is. NaN equals NaN.",
      SW_EXAMPLE("1, 2", "col(\"x\") == 2"), "x\nfalse\ntrue\n"},
     .symbol = "==",
     .bind = bind_operator,
     .kernel = &(const unsigned){SW_EQUAL}},
    {{"ne", "x, y", "Whether the values differ; null if either is.", SW_EXAMPLE("1, 2", "col(\"x\") != 2"),
      "x\ntrue\nfalse\n"},
     .symbol = "!=",
     .bind = bind_operator,
     .kernel = &(const unsigned){SW_LESS | SW_GREATER}},
    {{"lt", "x, y", "Whether x is less. NaN is largest, and strings compare by their bytes.",
      SW_EXAMPLE("1, 2", "col(\"x\") < 2"), "x\ntrue\nfalse\n"},
     .symbol = "<",
     .bind = bind_operator,
     .kernel = &(const unsigned){SW_LESS}},
    {{"le", "x, y", "Whether x is less or equal.", SW_EXAMPLE("2, 3", "col(\"x\") <= 2"), "x\ntrue\nfalse\n"},
     .symbol = "<=",
     .bind = bind_operator,
     .kernel = &(const unsigned){SW_LESS | SW_EQUAL}},
    {{"gt", "x, y", "Whether x is greater. A string literal beside a date or timestamp is read as one.",
      SW_EXAMPLE("date(2026, 1, 2)", "col(\"x\") > \"2026-01-01\""), "x\ntrue\n"},
     .symbol = ">",
     .bind = bind_operator,
     .kernel = &(const unsigned){SW_GREATER}},
    {{"ge", "x, y", "Whether x is greater or equal.", SW_EXAMPLE("1, 2", "col(\"x\") >= 2"),
      "x\nfalse\ntrue\n"},
     .symbol = ">=",
     .bind = bind_operator,
     .kernel = &(const unsigned){SW_GREATER | SW_EQUAL}},
    {{"eq_missing", "x, y", "Whether the values are equal, where null equals null; never null.",
      SW_EXAMPLE("1, None", "col(\"x\").eq_missing(None)"), "x\nfalse\ntrue\n"},
     .bind = bind_eq_missing},
    {{"is_between", "x, low, high, closed=\"both\"",
      "Whether x lies in the range. `closed` names the ends that count: both, left, right or none.",
      SW_EXAMPLE("1, 3", "col(\"x\").is_between(2, 3)"), "x\nfalse\ntrue\n"},
     .bind = bind_is_between},
    {.doc.name = NULL},
};
