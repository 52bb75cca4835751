/* Expressions as a list of steps. Equal parts are one step, and a step's buffer is reused once nothing
 * needs its values, so a chain of any length takes a few buffers. */
#pragma once

#include "exec/kernels/kernel.h"

typedef enum {
    SW_STEP_COLUMN,
    SW_STEP_LITERAL,
    SW_STEP_CALL,
    SW_STEP_NARROW, /* In a filter, drops the rows where its operand is not true. */
} sw_step_kind;

typedef struct {
    sw_step_kind kind;
    const sw_expr *expr;
    int column;
    int *operands; /* Earlier steps. */
    int operand_count;
    int slot;          /* Its buffer; -1 for none. */
    int coded_operand; /* The only one that is not a literal, if it may come with a dictionary; or -1. */
} sw_step;

typedef struct {
    sw_step *steps;
    int step_count;
    int *results; /* A step for each expression. */
    sw_storage *slots;
    int slot_count;
    int text_slot_count; /* Those in which some step builds strings. */
    int coded_step_count;
    int most_operands;
} sw_program;

SW_MUST_CHECK sw_status sw_program_compile(sw_heap *heap, const sw_schema *input, const sw_expr *const *exprs,
                                           int count, sw_program *program);

static inline const sw_kernel *sw_step_kernel(const sw_step *step)
{
    return ((const sw_binding *)step->expr->binding)->kernel;
}
