/* Three-valued logic, and the tests for null and NaN. */
#include "exec/kernels/bind.h"

/* The value that settles the result whatever the other side is: false for "&", true for "|". */
static uint8_t settling_value(const sw_run *run)
{
    return *(const uint8_t *)run->call->function->kernel;
}

SW_VECTORIZED static void combine(const uint8_t *a, const uint8_t *b, size_t rows, uint8_t settling,
                                  uint8_t *restrict out)
{
    for (size_t i = 0; i < rows; i++)
        out[i] = (a[i] & b[i]) | (settling & (a[i] | b[i]));
}

SW_VECTORIZED static void combine_validity(const sw_vector a, const sw_vector b, size_t rows,
                                           uint8_t settling, uint8_t *restrict valid)
{
    for (size_t i = 0; i < rows; i++) {
        const uint8_t a_settles = a.valid[i] & (a.bools[i] == settling);
        const uint8_t b_settles = b.valid[i] & (b.bools[i] == settling);
        valid[i] = (a.valid[i] & b.valid[i]) | a_settles | b_settles;
    }
}

static sw_status run_connective(sw_run *run)
{
    sw_vector a = run->in[0], b = run->in[1];
    combine(a.bools, b.bools, run->rows, settling_value(run), run->out->bools);
    if (!a.valid && !b.valid)
        return SW_OK;
    uint8_t *all_valid = sw_buffer_scratch(run->scratch, run->rows);
    SW_NEED(sw_heap_ctx(run->heap), all_valid);
    memset(all_valid, 1, run->rows);
    a.valid = a.valid ? a.valid : all_valid;
    b.valid = b.valid ? b.valid : all_valid;
    combine_validity(a, b, run->rows, settling_value(run), run->out->valid);
    run->out->has_nulls = true;
    return SW_OK;
}

/* As in Python, the left side guards the right. */
static bool connective_needs(const sw_run *run, int operand, size_t row)
{
    return operand == 0 || !sw_is_valid(&run->in[0], row) || run->in[0].bools[row] != settling_value(run);
}

static sw_status expect_conditions(sw_heap *heap, const sw_expr *call)
{
    for (int arg = 0; arg < call->arg_count; arg++)
        if (call->args[arg]->type.kind > SW_BOOL)
            return sw_bind_mismatch(heap, call, arg,
                                    "conditions, each in brackets as in (col(\"a\") > 1) & (col(\"b\") < 2)");
    return SW_OK;
}

static sw_status bind_connective(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_connective, connective_needs, .sees_nulls = true};
    SW_TRY(expect_conditions(heap, call));
    return sw_bind_alike(heap, call, &kernel, NULL, SW_TYPE(SW_BOOL), SW_TYPE(SW_BOOL), 2);
}

SW_VECTORIZED static void flip(const uint8_t *values, size_t rows, uint8_t by, uint8_t *restrict out)
{
    for (size_t i = 0; i < rows; i++)
        out[i] = values[i] ^ by;
}

static sw_status run_not(sw_run *run)
{
    flip(run->in[0].bools, run->rows, 1, run->out->bools);
    return SW_OK;
}

static sw_status bind_not(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_not};
    SW_TRY(expect_conditions(heap, call));
    return SW_BIND(heap, call, &kernel, NULL, SW_TYPE(SW_BOOL), SW_TYPE(SW_BOOL));
}

static sw_status run_null_test(sw_run *run)
{
    const uint8_t for_null = *(const uint8_t *)run->call->function->kernel;
    if (run->in[0].valid)
        flip(run->in[0].valid, run->rows, for_null, run->out->bools);
    else
        memset(run->out->bools, !for_null, run->rows);
    return SW_OK;
}

static sw_status bind_null_test(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_null_test, .sees_nulls = true};
    return SW_BIND(heap, call, &kernel, NULL, SW_TYPE(SW_BOOL), call->args[0]->type);
}

SW_VECTORIZED static void find_nans(const double *values, size_t rows, uint8_t *restrict out)
{
    for (size_t i = 0; i < rows; i++)
        out[i] = values[i] != values[i];
}

static sw_status run_is_nan(sw_run *run)
{
    find_nans(run->in[0].floats, run->rows, run->out->bools);
    return SW_OK;
}

static sw_status bind_is_nan(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_is_nan};
    SW_TRY(sw_bind_expect_number(heap, call, 0));
    return SW_BIND(heap, call, &kernel, NULL, SW_TYPE(SW_BOOL), SW_FLOAT64);
}

const sw_function sw_logic_functions[] = {
    {{"and_", "x, y", "False if either is false; otherwise null if either is null.",
      SW_EXAMPLE("True, False", "(col(\"x\") & None).is_null()"), "x\ntrue\nfalse\n"},
     .symbol = "&",
     .bind = bind_connective,
     .kernel = &(const uint8_t){false}},
    {{"or_", "x, y", "True if either is true; otherwise null if either is null.",
      SW_EXAMPLE("1, 5", "(col(\"x\") < 0) | (col(\"x\") > 3)"), "x\nfalse\ntrue\n"},
     .symbol = "|",
     .bind = bind_connective,
     .kernel = &(const uint8_t){true}},
    {{"not_", "x", "The opposite; null stays null.", SW_EXAMPLE("True, False", "~col(\"x\")"),
      "x\nfalse\ntrue\n"},
     .symbol = "~",
     .bind = bind_not},
    {{"is_null", "x", "Whether the value is null. NaN is not.", SW_EXAMPLE("1, None", "col(\"x\").is_null()"),
      "x\nfalse\ntrue\n"},
     .bind = bind_null_test,
     .kernel = &(const uint8_t){true}},
    {{"is_not_null", "x", "Whether there is a value.", SW_EXAMPLE("1, None", "col(\"x\").is_not_null()"),
      "x\ntrue\nfalse\n"},
     .bind = bind_null_test,
     .kernel = &(const uint8_t){false}},
    {{"is_nan", "x", "Whether the number is NaN; null stays null.",
      SW_EXAMPLE("0, 1", "(col(\"x\") / 0).is_nan()"), "x\ntrue\nfalse\n"},
     .bind = bind_is_nan},
    {.doc.name = NULL},
};
