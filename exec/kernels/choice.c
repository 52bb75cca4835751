/* Functions that pick one of their operands in each row. */
#include "exec/kernels/bind.h"
#include "exec/kernels/compare.h"

SW_INLINE void blend_words(const uint8_t *restrict takes, const uint64_t *restrict from, size_t rows,
                           size_t words, uint64_t *restrict to)
{
    for (size_t i = 0; i < rows; i++) {
        const uint64_t mask = -(uint64_t)takes[i];
        for (size_t word = i * words; word < (i + 1) * words; word++)
            to[word] = (from[word] & mask) | (to[word] & ~mask);
    }
}

SW_VECTORIZED static void blend(const uint8_t *restrict takes, const void *from, size_t rows, size_t width,
                                void *to)
{
    if (width == 8) {
        blend_words(takes, from, rows, 1, to);
    } else if (width == 16) {
        blend_words(takes, from, rows, 2, to);
    } else {
        const uint8_t *restrict bytes = from;
        uint8_t *restrict out = to;
        for (size_t i = 0; i < rows; i++)
            out[i] = (bytes[i] & takes[i]) | (out[i] & (takes[i] ^ 1));
    }
}

static void start_with(sw_run *run, const sw_vector *from)
{
    memcpy(run->out->values, from->values, run->rows * sw_storage_width(from->storage));
    sw_run_keep_valid(run, from->valid);
}

/* Replaces the result, null or not, in the rows where `takes` is 1. */
static void replace_with(sw_run *run, const uint8_t *takes, const sw_vector *from)
{
    blend(takes, from->values, run->rows, sw_storage_width(from->storage), run->out->values);
    if (from->valid)
        sw_column_admit_nulls(run->out, run->rows);
    if (run->out->has_nulls)
        blend(takes, from->valid ? from->valid : takes, run->rows, 1, run->out->valid);
}

/* Whether `a` is 1 and `b`, after `flip`, is too. NULL stands for all ones, but only in `a`. */
SW_VECTORIZED static void both(const uint8_t *a, const uint8_t *b, uint8_t flip, size_t rows, uint8_t *out)
{
    for (size_t i = 0; a && i < rows; i++)
        out[i] = a[i] & (b[i] ^ flip);
    for (size_t i = 0; !a && i < rows; i++)
        out[i] = b[i] ^ flip;
}

static sw_status run_if_else(sw_run *run)
{
    uint8_t *takes = sw_buffer_scratch(run->scratch, run->rows);
    SW_NEED(sw_heap_ctx(run->heap), takes);
    both(run->in[0].valid, run->in[0].bools, 0, run->rows, takes);
    start_with(run, &run->in[2]);
    replace_with(run, takes, &run->in[1]);
    return SW_OK;
}

static bool if_else_needs(const sw_run *run, int operand, size_t row)
{
    return operand == 0 || operand == (sw_is_valid(&run->in[0], row) && run->in[0].bools[row] ? 1 : 2);
}

static sw_status bind_if_else(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_if_else, if_else_needs, .sees_nulls = true};
    sw_type type;
    SW_TRY(sw_bind_expect(heap, call, 0, SW_BOOL));
    SW_TRY(sw_bind_unify(heap, call, call->args + 1, 2, &type));
    return SW_BIND(heap, call, &kernel, NULL, type, SW_TYPE(SW_BOOL), type, type);
}

static sw_status run_coalesce(sw_run *run)
{
    uint8_t *takes = sw_buffer_scratch(run->scratch, run->rows);
    SW_NEED(sw_heap_ctx(run->heap), takes);
    start_with(run, &run->in[0]);
    for (int i = 1; i < run->in_count && run->out->has_nulls; i++) {
        both(NULL, run->out->valid, 1, run->rows, takes);
        run->out->has_nulls = run->in[i].valid;
        replace_with(run, takes, &run->in[i]);
    }
    return SW_OK;
}

static bool coalesce_needs(const sw_run *run, int operand, size_t row)
{
    for (int i = 0; i < operand; i++)
        if (sw_is_valid(&run->in[i], row))
            return false;
    return true;
}

static sw_status bind_all_alike(sw_heap *heap, sw_expr *call, const sw_kernel *kernel)
{
    sw_type type;
    SW_TRY(sw_bind_unify(heap, call, call->args, call->arg_count, &type));
    return sw_bind_alike(heap, call, kernel, NULL, type, type, call->arg_count);
}

static sw_status bind_fill_null(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_coalesce, coalesce_needs, .sees_nulls = true};
    return bind_all_alike(heap, call, &kernel);
}

static sw_status bind_coalesce(sw_heap *heap, sw_expr *call)
{
    SW_TRY(sw_bind_flatten(heap, call));
    return bind_fill_null(heap, call);
}

static sw_status run_extreme(sw_run *run)
{
    const unsigned keeps = *(const unsigned *)run->call->function->kernel;
    uint8_t *takes = sw_buffer_scratch(run->scratch, run->rows);
    SW_NEED(sw_heap_ctx(run->heap), takes);
    start_with(run, &run->in[0]);
    for (const sw_vector *next = run->in + 1; next < run->in + run->in_count; next++) {
        const sw_vector best = sw_column_view(run->out);
        sw_compare_vectors(keeps, &best, next, run->rows, takes);
        both(best.valid, takes, 0, run->rows, takes);
        both(next->valid, takes, 1, run->rows, takes);
        replace_with(run, takes, next);
    }
    return SW_OK;
}

static sw_status bind_extreme(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_extreme, .sees_nulls = true};
    SW_TRY(sw_bind_flatten(heap, call));
    for (int arg = 0; arg < call->arg_count; arg++)
        if (call->args[arg]->type.kind == SW_LIST)
            return sw_bind_mismatch(heap, call, arg, "values that have an order");
    return bind_all_alike(heap, call, &kernel);
}

const sw_function sw_choice_functions[] = {
    {{"if_else", "condition, then, otherwise",
      "`then` where the condition is true, and `otherwise` where it is false or null. Only the chosen one "
      "can fail.",
      SW_EXAMPLE("1, 5", "if_else(col(\"x\") > 3, \"high\", \"low\").alias(\"y\")"), "y\nlow\nhigh\n"},
     .bind = bind_if_else},
    {{"fill_null", "x, value", "The value in place of each null.",
      SW_EXAMPLE("1, None", "col(\"x\").fill_null(0)"), "x\n1\n0\n"},
     .bind = bind_fill_null},
    {{"coalesce", "*values", "The first of the values that is not null.",
      SW_EXAMPLE("1, None", "coalesce(col(\"x\"), None, 9)"), "x\n1\n9\n"},
     .bind = bind_coalesce},
    {{"min_horizontal", "*values", "The least of the values in each row, skipping nulls.",
      SW_EXAMPLE("1, 5, None", "min_horizontal(col(\"x\"), 3)"), "x\n1\n3\n3\n"},
     .bind = bind_extreme,
     .kernel = &(const unsigned){SW_LESS | SW_EQUAL}},
    {{"max_horizontal", "*values", "The greatest of the values in each row, skipping nulls.",
      SW_EXAMPLE("1, 5, None", "max_horizontal(col(\"x\"), 3)"), "x\n3\n5\n3\n"},
     .bind = bind_extreme,
     .kernel = &(const unsigned){SW_GREATER | SW_EQUAL}},
    {.doc.name = NULL},
};
