/* The loops of + - * / // %, for each storage. exec/kernels/arithmetic.c picks among them. */
#pragma once

#include "exec/kernels/kernel.h"

typedef enum { SW_ADD, SW_SUBTRACT, SW_MULTIPLY, SW_DIVIDE, SW_FLOOR_DIVIDE, SW_MODULO } sw_operation;

/* The data of these kernels. */
typedef struct {
    sw_operation operation;
    sw_wide low, high; /* Of the result's type. */
} sw_arithmetic;

/* Both operands have that storage. From wides the result may be ints. */
extern const sw_kernel sw_int_arithmetic, sw_wide_arithmetic, sw_float_arithmetic;

/* The reason for rejecting a result that its type cannot hold. */
const char *sw_overflow_reason(sw_type type);

/* Processors differ in the sign of the NaN that they make, and floats group by their bits. */
SW_INLINE double sw_one_nan(double value)
{
    return value == value ? value : __builtin_nan("");
}
