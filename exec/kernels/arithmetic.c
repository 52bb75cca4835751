/* The type rules of + - * / // %. */
#include "exec/kernels/arithmetic.h"

#include <math.h>

#include "core/calendar.h"
#include "exec/kernels/bind.h"
#include "exec/kernels/concat.h"

static const sw_type UINT64_TYPE = {.kind = SW_INT, .bits = 64, .is_unsigned = true};

static sw_operation operation_of(const sw_expr *call)
{
    return *(const sw_operation *)call->function->kernel;
}

static sw_status bind_loop(sw_heap *heap, sw_expr *call, sw_type result, sw_type left, sw_type right)
{
    sw_arithmetic *rule = SW_NEW(heap, sw_arithmetic, 1);
    SW_NEED(sw_heap_ctx(heap), rule);
    rule->operation = operation_of(call);
    if (result.kind == SW_FLOAT)
        return SW_BIND(heap, call, &sw_float_arithmetic, rule, result, SW_FLOAT64, SW_FLOAT64);
    sw_type_range(result, &rule->low, &rule->high);
    const sw_kernel *kernel = sw_storage_of(left) == SW_WIDES ? &sw_wide_arithmetic : &sw_int_arithmetic;
    return SW_BIND(heap, call, kernel, rule, result, left, right);
}

static bool is_natural(const sw_expr *arg)
{
    return arg->type.is_unsigned || arg->type.kind != SW_INT || (sw_is_constant(arg) && arg->value.i >= 0);
}

static sw_status bind_ints(sw_heap *heap, sw_expr *call)
{
    const sw_expr *a = call->args[0], *b = call->args[1];
    const sw_type wide = SW_DECIMAL_TYPE(SW_DECIMAL_DIGITS, 0);
    if (sw_storage_of(a->type) == SW_WIDES || sw_storage_of(b->type) == SW_WIDES)
        return bind_loop(heap, call, is_natural(a) && is_natural(b) ? UINT64_TYPE : SW_INT64, wide, wide);
    SW_TRY(bind_loop(heap, call, SW_INT64, SW_INT64, SW_INT64));
    const bool divides_safely =
        operation_of(call) == SW_FLOOR_DIVIDE && sw_is_constant(b) && b->value.i != -1;
    call->can_fail = operation_of(call) != SW_MODULO && !divides_safely;
    return SW_OK;
}

/* A literal counts only its own digits, so that `price * 2` stays within 64 bits. */
static int digits_before_point(const sw_expr *arg)
{
    if (arg->type.kind == SW_DECIMAL)
        return arg->type.precision - arg->type.scale;
    sw_wide low, high;
    sw_type_range(arg->type, &low, &high);
    if (sw_is_constant(arg))
        high = arg->value.w < 0 ? -arg->value.w : arg->value.w;
    int digits = 1;
    while (high /= 10)
        digits++;
    return digits;
}

static sw_type decimal_type(int before_point, int scale)
{
    return SW_DECIMAL_TYPE((uint8_t)SW_CLAMP(before_point + scale, 1, SW_DECIMAL_DIGITS), (uint8_t)scale);
}

static sw_status bind_decimals(sw_heap *heap, sw_expr *call)
{
    const sw_operation operation = operation_of(call);
    const int a_digits = digits_before_point(call->args[0]), b_digits = digits_before_point(call->args[1]);
    const int a_scale = call->args[0]->type.scale, b_scale = call->args[1]->type.scale;
    if (operation == SW_MULTIPLY) {
        if (a_scale + b_scale > SW_DECIMAL_DIGITS)
            return sw_fail(
                sw_heap_ctx(heap), SW_PLAN,
                "the product would have %d digits after the point, and a decimal holds %d; cast one "
                "side to a smaller scale or to float",
                a_scale + b_scale, SW_DECIMAL_DIGITS);
        const sw_type result = decimal_type(a_digits + b_digits, a_scale + b_scale);
        return bind_loop(heap, call, result, SW_DECIMAL_TYPE(result.precision, (uint8_t)a_scale),
                         SW_DECIMAL_TYPE(result.precision, (uint8_t)b_scale));
    }
    const int scale = SW_MAX(a_scale, b_scale);
    const sw_type common = decimal_type(SW_MAX(a_digits, b_digits) + (operation != SW_MODULO), scale);
    const sw_type result = operation == SW_FLOOR_DIVIDE ? SW_DECIMAL_TYPE(common.precision, 0) : common;
    return bind_loop(heap, call, result, common, common);
}

static sw_status bind_numbers(sw_heap *heap, sw_expr *call)
{
    const sw_kind a = call->args[0]->type.kind, b = call->args[1]->type.kind;
    if (a == SW_FLOAT || b == SW_FLOAT || operation_of(call) == SW_DIVIDE)
        return bind_loop(heap, call, SW_FLOAT64, SW_FLOAT64, SW_FLOAT64);
    return a == SW_DECIMAL || b == SW_DECIMAL ? bind_decimals(heap, call) : bind_ints(heap, call);
}

static sw_status clash(sw_heap *heap, const sw_expr *call)
{
    return sw_bind_clash(heap, call, call->args[0], call->args[1]);
}

/* A date, a timestamp or a duration, plus or minus a duration; or a date and a number of days. */
static sw_status bind_shift(sw_heap *heap, sw_expr *call, int moved)
{
    const sw_expr **amount = &call->args[!moved];
    sw_type result = call->args[moved]->type, step = (*amount)->type;
    if (step.kind == SW_NULL)
        step = result.kind == SW_DATE ? SW_INT64 : SW_TEMPORAL_TYPE(SW_DURATION, result.unit);
    if (result.kind == SW_DATE && step.kind == SW_DURATION && sw_is_constant(*amount)) {
        const int64_t day = SW_DAY_SECONDS * sw_units_per_second(step.unit);
        if ((*amount)->value.i % day == 0) {
            *amount = sw_expr_literal(heap, step = SW_INT64, (sw_value){.i = (*amount)->value.i / day});
            SW_NEED(sw_heap_ctx(heap), *amount);
        }
    }
    if (result.kind == SW_DATE && step.kind == SW_INT) {
        step = SW_INT64;
    } else if (result.kind == SW_DATE && step.kind == SW_DURATION) {
        step.unit = SW_MAX(step.unit, SW_MICROS);
        result = SW_TEMPORAL_TYPE(SW_TIMESTAMP, step.unit);
    } else if (step.kind == SW_DURATION && result.kind != SW_TIME) {
        SW_TRY(sw_bind_adapt(heap, amount, SW_TEMPORAL_TYPE(SW_DURATION, result.unit)));
        result.unit = step.unit = SW_MAX(result.unit, (*amount)->type.unit);
    } else {
        return clash(heap, call);
    }
    return bind_loop(heap, call, result, moved ? step : result, moved ? result : step);
}

static sw_status divide_durations(sw_run *run)
{
    for (size_t i = 0; i < run->rows; i++)
        run->out->floats[i] = sw_one_nan((double)run->in[0].ints[i] / (double)run->in[1].ints[i]);
    return SW_OK;
}

/* Two values of one kind, whose difference or remainder is a duration, and whose quotient is a number. */
static sw_status bind_pair(sw_heap *heap, sw_expr *call)
{
    sw_type common;
    SW_TRY(sw_bind_unify(heap, call, call->args, 2, &common));
    if (common.kind == SW_DATE)
        common = SW_TEMPORAL_TYPE(SW_TIMESTAMP, SW_MICROS);
    if (operation_of(call) == SW_DIVIDE) {
        static const sw_kernel ratio = {.run = divide_durations};
        return SW_BIND(heap, call, &ratio, NULL, SW_FLOAT64, common, common);
    }
    const bool counts = operation_of(call) == SW_FLOOR_DIVIDE;
    return bind_loop(heap, call, counts ? SW_INT64 : SW_TEMPORAL_TYPE(SW_DURATION, common.unit), common,
                     common);
}

static sw_status scale_durations(sw_run *run)
{
    const int scaled = run->in[0].storage == SW_FLOATS;
    const bool multiplies = operation_of(run->call) == SW_MULTIPLY;
    for (size_t i = 0; i < run->rows; i++) {
        const long double length = run->in[scaled].ints[i], factor = run->in[!scaled].floats[i];
        const long double result = roundl(multiplies ? length * factor : length / factor);
        const bool fits = fabsl(result) < 0x1p63L;
        run->out->ints[i] = fits ? (int64_t)result : 0;
        if (!multiplies && factor == 0)
            sw_run_null(run, i);
        else if (!fits)
            sw_run_reject(run, i, sw_overflow_reason(run->call->type));
    }
    return SW_OK;
}

/* A duration times or over a number, rounded to its unit. */
static sw_status bind_scaling(sw_heap *heap, sw_expr *call, int scaled)
{
    static const sw_kernel by_float = {scale_durations, .can_fail = true};
    const sw_type type = call->args[scaled]->type;
    const sw_kind factor = call->args[!scaled]->type.kind;
    if (factor <= SW_INT && operation_of(call) != SW_DIVIDE)
        return bind_loop(heap, call, type, scaled ? SW_INT64 : type, scaled ? type : SW_INT64);
    if (factor > SW_DECIMAL || operation_of(call) == SW_FLOOR_DIVIDE)
        return clash(heap, call);
    return SW_BIND(heap, call, &by_float, NULL, type, scaled ? SW_FLOAT64 : type, scaled ? type : SW_FLOAT64);
}

static sw_status bind_temporal(sw_heap *heap, sw_expr *call)
{
    const sw_type a = call->args[0]->type, b = call->args[1]->type;
    const bool a_is_span = a.kind == SW_DURATION, b_is_span = b.kind == SW_DURATION;
    switch (operation_of(call)) {
    case SW_ADD: return bind_shift(heap, call, !sw_is_temporal(a) || (a_is_span && sw_is_temporal(b)));
    case SW_SUBTRACT:
        if (sw_is_temporal(a) && (b_is_span || b.kind == SW_INT))
            return bind_shift(heap, call, 0);
        return bind_pair(heap, call);
    case SW_MULTIPLY: return a_is_span != b_is_span ? bind_scaling(heap, call, b_is_span) : clash(heap, call);
    default:
        if (b_is_span && (a_is_span || a.kind == SW_NULL))
            return bind_pair(heap, call);
        return a_is_span && operation_of(call) != SW_MODULO ? bind_scaling(heap, call, 0) : clash(heap, call);
    }
}

static sw_status bind_arithmetic(sw_heap *heap, sw_expr *call)
{
    const sw_type a = call->args[0]->type, b = call->args[1]->type;
    if (a.kind <= SW_DECIMAL && b.kind <= SW_DECIMAL)
        return bind_numbers(heap, call);
    if (sw_is_temporal(a) || sw_is_temporal(b))
        return bind_temporal(heap, call);
    if (operation_of(call) != SW_ADD || (a.kind != SW_STR && a.kind != SW_NULL) ||
        (b.kind != SW_STR && b.kind != SW_NULL))
        return clash(heap, call);
    return sw_bind_joined(heap, call, 2, SW_EMPTY_STR);
}

const sw_function sw_arithmetic_functions[] = {
    {{"add", "x, y", "The sum of numbers; also joins strings, and moves a date or timestamp by a duration.",
      SW_EXAMPLE("1, None", "col(\"x\") + 2"), "x\n3\n\n"},
     .symbol = "+",
     .bind = bind_arithmetic,
     .kernel = &(const sw_operation){SW_ADD}},
    {{"sub", "x, y", "The difference; between dates, times or timestamps it is a duration.",
      SW_EXAMPLE("5", "col(\"x\") - 7"), "x\n-2\n"},
     .symbol = "-",
     .bind = bind_arithmetic,
     .kernel = &(const sw_operation){SW_SUBTRACT}},
    {{"mul", "x, y", "The product. The scales of decimals add up.", SW_EXAMPLE("3", "col(\"x\") * 1.5"),
      "x\n4.5\n"},
     .symbol = "*",
     .bind = bind_arithmetic,
     .kernel = &(const sw_operation){SW_MULTIPLY}},
    {{"div", "x, y", "The quotient as a float, also of ints, of decimals and of two durations.",
      SW_EXAMPLE("7", "col(\"x\") / 2"), "x\n3.5\n"},
     .symbol = "/",
     .bind = bind_arithmetic,
     .kernel = &(const sw_operation){SW_DIVIDE}},
    {{"floordiv", "x, y", "The quotient rounded down; null for an int or decimal divisor of zero.",
      SW_EXAMPLE("7, -7", "col(\"x\") // 2"), "x\n3\n-4\n"},
     .symbol = "//",
     .bind = bind_arithmetic,
     .kernel = &(const sw_operation){SW_FLOOR_DIVIDE}},
    {{"mod", "x, y", "The remainder, with the divisor's sign; null for an int or decimal divisor of zero.",
      SW_EXAMPLE("7, -7", "col(\"x\") % 3"), "x\n1\n2\n"},
     .symbol = "%",
     .bind = bind_arithmetic,
     .kernel = &(const sw_operation){SW_MODULO}},
    {.doc.name = NULL},
};
