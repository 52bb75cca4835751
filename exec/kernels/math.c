/* Functions of one number, and pow. */
#include <math.h>
#include <stdlib.h>

#include "exec/kernels/arithmetic.h"
#include "exec/kernels/bind.h"

typedef enum { NEGATE, ABSOLUTE, FLOOR, CEILING, ROUND, SQUARE_ROOT, EXPONENTIAL, LOGARITHM } math_function;

typedef struct {
    math_function function;
    int decimals;      /* Of round. */
    double factor;     /* Ten to the size of `decimals`; or the base of a logarithm, 0 for e. */
    sw_wide step;      /* Stored integers round to multiples of this. */
    sw_wide low, high; /* Of the result's type. */
} math_rule;

/* Unlike round(), this vectorizes. */
SW_INLINE double round_half_away(double value)
{
    return trunc(value + copysign(SW_JUST_UNDER_HALF, value));
}

static double logarithm(double value, double base)
{
    return base == 0    ? log(value)
           : base == 10 ? log10(value)
           : base == 2  ? log2(value)
                        : log(value) / log(base);
}

SW_VECTORIZED static void compute_floats(const math_rule rule, const double *in, size_t rows,
                                         double *restrict out)
{
    const math_function function = rule.function;
    for (size_t i = 0; function == NEGATE && i < rows; i++)
        out[i] = sw_one_nan(-in[i]);
    for (size_t i = 0; function == ABSOLUTE && i < rows; i++)
        out[i] = fabs(in[i]);
    for (size_t i = 0; function == FLOOR && i < rows; i++)
        out[i] = floor(in[i]);
    for (size_t i = 0; function == CEILING && i < rows; i++)
        out[i] = ceil(in[i]);
    for (size_t i = 0; function == ROUND && rule.decimals >= 0 && i < rows; i++) {
        const double scaled = in[i] * rule.factor;
        out[i] = fabs(scaled) < 0x1p52 ? round_half_away(scaled) / rule.factor : in[i];
    }
    for (size_t i = 0; function == ROUND && rule.decimals < 0 && i < rows; i++)
        out[i] = round_half_away(in[i] / rule.factor) * rule.factor;
    for (size_t i = 0; function == SQUARE_ROOT && i < rows; i++)
        out[i] = sw_one_nan(sqrt(in[i]));
    for (size_t i = 0; function == EXPONENTIAL && i < rows; i++)
        out[i] = exp(in[i]);
    for (size_t i = 0; function == LOGARITHM && i < rows; i++)
        out[i] = sw_one_nan(logarithm(in[i], rule.factor));
}

static sw_status run_floats(sw_run *run)
{
    compute_floats(*(const math_rule *)run->data, run->in[0].floats, run->rows, run->out->floats);
    return SW_OK;
}

/* Returns whether all fit. */
SW_VECTORIZED static bool change_signs(const int64_t *in, size_t rows, bool all, int64_t *restrict out)
{
    int64_t signs = 0;
    for (size_t i = 0; i < rows; i++) {
        out[i] = all || in[i] < 0 ? (int64_t)(-(uint64_t)in[i]) : in[i];
        signs |= in[i] & out[i];
    }
    return signs >= 0;
}

static sw_wide compute_integer(const math_rule *rule, sw_wide value)
{
    if (rule->function <= ABSOLUTE)
        return rule->function == NEGATE || value < 0 ? -value : value;
    if (rule->function == ROUND)
        return sw_divide_rounding(value, rule->step) * rule->step;
    const sw_wide cut = sw_divide_wide(value, rule->step) * rule->step;
    return cut + rule->step * (rule->function == FLOOR ? -(cut > value) : cut < value);
}

static sw_status run_integers(sw_run *run)
{
    const math_rule *rule = run->data;
    const sw_vector *in = run->in;
    const bool stays_narrow = in->storage == SW_INTS && run->out->storage == SW_INTS;
    if (stays_narrow && rule->function <= ABSOLUTE &&
        change_signs(in->ints, run->rows, rule->function == NEGATE, run->out->ints))
        return SW_OK;
    for (size_t i = 0; i < run->rows; i++) {
        const sw_wide value = !sw_run_wants(run, i)     ? 0
                              : in->storage == SW_WIDES ? in->wides[i]
                                                        : in->ints[i];
        const sw_wide result = compute_integer(rule, value);
        if (run->out->storage == SW_WIDES)
            run->out->wides[i] = result;
        else
            run->out->ints[i] = (int64_t)result;
        if (result < rule->low || result > rule->high)
            sw_run_reject(run, i, sw_overflow_reason(run->call->type));
    }
    return SW_OK;
}

static sw_status bind_rule(sw_heap *heap, sw_expr *call, math_rule rule)
{
    static const sw_kernel on_floats = {.run = run_floats}, on_integers = {run_integers, .can_fail = true};
    rule.function = *(const math_function *)call->function->kernel;
    sw_type type = call->args[0]->type, result = type;
    if (type.kind != SW_DURATION || rule.function > ABSOLUTE)
        SW_TRY(sw_bind_expect_number(heap, call, 0));
    if (type.kind == SW_FLOAT || rule.function > ROUND)
        type = result = SW_FLOAT64;
    else if (type.kind == SW_NULL || (type.kind == SW_INT && type.bits < 64))
        type = result = SW_INT64;
    else if (type.is_unsigned && rule.function == NEGATE)
        result = SW_INT64;
    rule.step = sw_ten_to(SW_MIN(type.scale - rule.decimals, SW_DECIMAL_DIGITS));
    /* 9.9 rounds to 10.0. */
    if (type.kind == SW_DECIMAL && rule.function > ABSOLUTE && rule.step > 1)
        result.precision = SW_MIN(type.precision + 1, SW_DECIMAL_DIGITS);
    if (result.kind != SW_FLOAT)
        sw_type_range(result, &rule.low, &rule.high);
    const math_rule *kept = sw_bind_keep(heap, &rule, sizeof rule);
    SW_NEED(sw_heap_ctx(heap), kept);
    return SW_BIND(heap, call, result.kind == SW_FLOAT ? &on_floats : &on_integers, kept, result, type);
}

static sw_status bind_plain(sw_heap *heap, sw_expr *call)
{
    return bind_rule(heap, call, (math_rule){0});
}

static sw_status bind_round(sw_heap *heap, sw_expr *call)
{
    sw_value option;
    SW_TRY(sw_bind_option(heap, call, 1, "decimals", SW_INT, &option));
    const int decimals = (int)SW_CLAMP(option.w, -308, 308);
    return bind_rule(heap, call, (math_rule){.decimals = decimals, .factor = pow(10, abs(decimals))});
}

static sw_status bind_log(sw_heap *heap, sw_expr *call)
{
    if (sw_is_none(call->args[1]))
        return bind_plain(heap, call);
    SW_TRY(sw_bind_expect_number(heap, call, 1));
    const sw_expr *base = sw_expr_cast(heap, call->args[1], SW_FLOAT64);
    SW_NEED(sw_heap_ctx(heap), base);
    if (!sw_is_constant(base) || !(base->value.f > 0) || base->value.f == 1)
        return sw_bind_mismatch(heap, call, 1, "a positive number other than 1 for `base`");
    return bind_rule(heap, call, (math_rule){.factor = base->value.f});
}

static sw_status raise_floats(sw_run *run)
{
    const double *base = run->in[0].floats, *exponent = run->in[1].floats;
    for (size_t i = 0; i < run->rows; i++)
        run->out->floats[i] = sw_one_nan(exponent[i] == 2 ? base[i] * base[i] : pow(base[i], exponent[i]));
    return SW_OK;
}

static bool raise_int(int64_t base, int64_t exponent, int64_t *result)
{
    for (*result = 1; exponent > 0; exponent >>= 1) {
        if (exponent & 1 && __builtin_mul_overflow(*result, base, result))
            return false;
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return false;
    }
    return true;
}

static sw_status raise_ints(sw_run *run)
{
    for (size_t i = 0; i < run->rows; i++)
        if (!raise_int(run->in[0].ints[i], run->in[1].ints[i], &run->out->ints[i]))
            sw_run_reject(run, i, sw_overflow_reason(SW_INT64));
    return SW_OK;
}

static sw_status bind_pow(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel on_floats = {.run = raise_floats}, on_ints = {raise_ints, .can_fail = true};
    const sw_expr *base = call->args[0], *exponent = call->args[1];
    SW_TRY(sw_bind_expect_number(heap, call, 0));
    SW_TRY(sw_bind_expect_number(heap, call, 1));
    const bool is_whole = base->type.kind == SW_INT && exponent->type.kind == SW_INT &&
                          sw_is_constant(exponent) && exponent->value.w >= 0;
    const sw_type type = is_whole ? SW_INT64 : SW_FLOAT64;
    return SW_BIND(heap, call, is_whole ? &on_ints : &on_floats, NULL, type, type, type);
}

const sw_function sw_math_functions[] = {
    {{"neg", "x", "The number or duration with the other sign.", SW_EXAMPLE("2, -3", "-col(\"x\")"),
      "x\n-2\n3\n"},
     .symbol = "-",
     .bind = bind_plain,
     .kernel = &(const math_function){NEGATE}},
    {{"abs", "x", "The number or duration without its sign.", SW_EXAMPLE("2, -3", "col(\"x\").abs()"),
      "x\n2\n3\n"},
     .bind = bind_plain,
     .kernel = &(const math_function){ABSOLUTE}},
    {{"round", "x, decimals=0", "Rounds to that many digits after the point, halves away from zero.",
      SW_EXAMPLE("0.25, -0.25", "col(\"x\").round(1)"), "x\n0.3\n-0.3\n"},
     .bind = bind_round,
     .kernel = &(const math_function){ROUND}},
    {{"floor", "x", "Rounds down to a whole number.", SW_EXAMPLE("1.5, -1.5", "col(\"x\").floor()"),
      "x\n1.0\n-2.0\n"},
     .bind = bind_plain,
     .kernel = &(const math_function){FLOOR}},
    {{"ceil", "x", "Rounds up to a whole number.", SW_EXAMPLE("1.5, -1.5", "col(\"x\").ceil()"),
      "x\n2.0\n-1.0\n"},
     .bind = bind_plain,
     .kernel = &(const math_function){CEILING}},
    {{"sqrt", "x", "The square root; NaN below zero.", SW_EXAMPLE("9", "col(\"x\").sqrt()"), "x\n3.0\n"},
     .bind = bind_plain,
     .kernel = &(const math_function){SQUARE_ROOT}},
    {{"exp", "x", "e to this power.", SW_EXAMPLE("0", "col(\"x\").exp()"), "x\n1.0\n"},
     .bind = bind_plain,
     .kernel = &(const math_function){EXPONENTIAL}},
    {{"log", "x, base=None", "The logarithm, natural unless a base is given; NaN below zero.",
      SW_EXAMPLE("1000", "col(\"x\").log(10)"), "x\n3.0\n"},
     .bind = bind_log,
     .kernel = &(const math_function){LOGARITHM}},
    {{"pow", "x, exponent",
      "The power: an int for an int and a literal whole exponent from 0 up, otherwise a float.",
      SW_EXAMPLE("3", "col(\"x\").pow(2)"), "x\n9\n"},
     .bind = bind_pow},
    {.doc.name = NULL},
};
