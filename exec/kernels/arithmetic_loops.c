/* The vector loops on ints wrap around, and only say whether any row may have overflowed. Then the rows
 * go through the exact arithmetic on wides, which also tells a real overflow from a value under a null. */
#include <math.h>

#include "exec/kernels/arithmetic.h"
#include "exec/kernels/divider.h"

const char *sw_overflow_reason(sw_type type)
{
    switch (type.kind) {
    case SW_INT: return "integer overflow; cast to float or to decimal(38,0) first";
    case SW_DECIMAL: return "decimal overflow past 38 digits; cast to float or to a smaller scale first";
    default: return "overflow: the result is outside the range of its type";
    }
}

SW_INLINE bool multiply_wides(sw_wide a, sw_wide b, sw_wide *product)
{
    if (SW_LIKELY(a == (int64_t)a && b == (int64_t)b)) {
        *product = (sw_wide)(int64_t)a * (int64_t)b;
        return true;
    }
    sw_uwide size;
    const bool overflows =
        __builtin_mul_overflow(a < 0 ? -(sw_uwide)a : (sw_uwide)a, b < 0 ? -(sw_uwide)b : (sw_uwide)b, &size);
    *product = (sw_wide)((a < 0) != (b < 0) ? -size : size);
    return !overflows && (sw_wide)size >= 0;
}

/* The divisor is not 0. */
SW_INLINE sw_wide divide_wides(sw_operation operation, sw_wide a, sw_wide b)
{
    sw_wide quotient;
    if (b == -1) {
        quotient = (sw_wide)(-(sw_uwide)a);
    } else {
        quotient = a == (int64_t)a && b == (int64_t)b ? (int64_t)a / (int64_t)b : a / b;
    }
    const sw_wide rest = (sw_wide)((sw_uwide)a - (sw_uwide)quotient * (sw_uwide)b);
    const bool adjusts = rest != 0 && (rest < 0) != (b < 0);
    return operation == SW_MODULO ? rest + (adjusts ? b : 0) : quotient - adjusts;
}

SW_INLINE void compute_exactly(sw_run *run, sw_operation operation, bool from_wides)
{
    const sw_arithmetic rule = *(const sw_arithmetic *)run->data;
    const sw_vector left = run->in[0], right = run->in[1];
    const sw_column out = *run->out;
    for (size_t i = 0, rows = run->rows; i < rows; i++) {
        const sw_wide a = from_wides ? left.wides[i] : left.ints[i];
        const sw_wide b = from_wides ? right.wides[i] : right.ints[i];
        sw_wide result = 0;
        bool fits = true;
        if (operation == SW_ADD)
            fits = !__builtin_add_overflow(a, b, &result);
        else if (operation == SW_SUBTRACT)
            fits = !__builtin_sub_overflow(a, b, &result);
        else if (operation == SW_MULTIPLY)
            fits = multiply_wides(a, b, &result);
        else if (b)
            result = divide_wides(operation, a, b);
        else
            sw_run_null(run, i);
        if (out.storage == SW_WIDES)
            out.wides[i] = result;
        else
            out.ints[i] = (int64_t)result;
        if (SW_UNLIKELY(!fits || result < rule.low || result > rule.high))
            sw_run_reject(run, i, sw_overflow_reason(run->call->type));
    }
}

static sw_status run_wides(sw_run *run)
{
    const sw_operation operation = ((const sw_arithmetic *)run->data)->operation;
    switch (operation) {
    case SW_ADD: compute_exactly(run, SW_ADD, true); break;
    case SW_SUBTRACT: compute_exactly(run, SW_SUBTRACT, true); break;
    case SW_MULTIPLY: compute_exactly(run, SW_MULTIPLY, true); break;
    default: compute_exactly(run, operation, true);
    }
    return SW_OK;
}

SW_INLINE uint64_t magnitude_bits(int64_t value)
{
    return (uint64_t)(value ^ value >> 63);
}

/* Returns whether all results surely fit in 64 bits. */
SW_VECTORIZED static bool compute_ints(sw_operation operation, const int64_t *a, const int64_t *b,
                                       size_t rows, int64_t *restrict out)
{
    int64_t signs = 0;
    uint64_t a_bits = 0, b_bits = 0;
    switch (operation) {
    case SW_ADD:
        for (size_t i = 0; i < rows; i++) {
            out[i] = (int64_t)((uint64_t)a[i] + (uint64_t)b[i]);
            signs |= (a[i] ^ out[i]) & (b[i] ^ out[i]);
        }
        return signs >= 0;
    case SW_SUBTRACT:
        for (size_t i = 0; i < rows; i++) {
            out[i] = (int64_t)((uint64_t)a[i] - (uint64_t)b[i]);
            signs |= (a[i] ^ b[i]) & (a[i] ^ out[i]);
        }
        return signs >= 0;
    case SW_MULTIPLY:
        for (size_t i = 0; i < rows; i++) {
            out[i] = (int64_t)((uint64_t)a[i] * (uint64_t)b[i]);
            a_bits |= magnitude_bits(a[i]);
            b_bits |= magnitude_bits(b[i]);
        }
        return sw_bit_width(a_bits) + sw_bit_width(b_bits) <= 62;
    default: return false;
    }
}

SW_VECTORIZED static void divide_by_one_value(sw_operation operation, const int64_t *values, size_t rows,
                                              sw_divider by, int64_t *restrict out)
{
    for (size_t i = 0; operation == SW_FLOOR_DIVIDE && i < rows; i++)
        out[i] = sw_divide(by, values[i]);
    for (size_t i = 0; operation == SW_MODULO && i < rows; i++)
        out[i] = sw_remainder(by, values[i]);
}

static sw_status run_ints(sw_run *run)
{
    const sw_operation operation = ((const sw_arithmetic *)run->data)->operation;
    const int64_t *a = run->in[0].ints, *b = run->in[1].ints;
    const bool divides = operation == SW_FLOOR_DIVIDE || operation == SW_MODULO;
    if (divides && run->call->args[1]->kind == SW_EXPR_LITERAL && run->rows && b[0] > 0)
        divide_by_one_value(operation, a, run->rows, sw_divider_of(b[0]), run->out->ints);
    else if (run->call->type.kind == SW_DATE || !compute_ints(operation, a, b, run->rows, run->out->ints))
        compute_exactly(run, operation, false);
    return SW_OK;
}

/* As Python has it: the remainder takes the divisor's sign, and the quotient agrees with it. */
static double divide_floats(sw_operation operation, double a, double b)
{
    const double rest = fmod(a, b);
    const bool adjusts = rest != 0 && (rest < 0) != (b < 0);
    if (operation == SW_MODULO)
        return rest == 0 ? copysign(0, b) : rest + (adjusts ? b : 0);
    if (isnan(rest))
        return floor(a / b);
    const double quotient = round((a - rest) / b) - adjusts;
    return quotient == 0 ? copysign(0, a / b) : quotient;
}

SW_VECTORIZED static void compute_floats(sw_operation operation, const double *a, const double *b,
                                         size_t rows, double *restrict out)
{
    for (size_t i = 0; operation == SW_ADD && i < rows; i++)
        out[i] = sw_one_nan(a[i] + b[i]);
    for (size_t i = 0; operation == SW_SUBTRACT && i < rows; i++)
        out[i] = sw_one_nan(a[i] - b[i]);
    for (size_t i = 0; operation == SW_MULTIPLY && i < rows; i++)
        out[i] = sw_one_nan(a[i] * b[i]);
    for (size_t i = 0; operation == SW_DIVIDE && i < rows; i++)
        out[i] = sw_one_nan(a[i] / b[i]);
    for (size_t i = 0; operation > SW_DIVIDE && i < rows; i++)
        out[i] = sw_one_nan(divide_floats(operation, a[i], b[i]));
}

static sw_status run_floats(sw_run *run)
{
    const sw_arithmetic *rule = run->data;
    compute_floats(rule->operation, run->in[0].floats, run->in[1].floats, run->rows, run->out->floats);
    return SW_OK;
}

const sw_kernel sw_int_arithmetic = {run_ints, .can_fail = true};
const sw_kernel sw_wide_arithmetic = {run_wides, .can_fail = true};
const sw_kernel sw_float_arithmetic = {run_floats, .can_fail = false};
