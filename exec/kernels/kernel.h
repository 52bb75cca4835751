/* What a scalar kernel is given, and what it gives back.
 *
 * A kernel never fails for one bad value: it rejects the row and goes on. The evaluator raises the
 * error only if that row's value reaches a result, so a branch that a row does not take raises none. */
#pragma once

#include "core/cast.h"
#include "exec/expr.h"

/* From a kernel whose strings outgrow their share. The evaluator tries again with fewer rows. */
#define SW_TOO_MUCH_TEXT SW_RESTART

/* One call of a kernel on some rows. */
typedef struct {
    const sw_expr *call;
    const void *data;    /* What its type rule prepared. */
    const sw_vector *in; /* The operands. A literal fills a vector too. */
    int in_count;
    size_t rows;
    sw_column *out; /* Started. Unless the kernel sees nulls, it is null already where any operand is. */

    sw_heap *heap;
    void **state;       /* The kernel's own for this call and lane; NULL at first. */
    sw_buffer *scratch; /* Shared by all kernels. */
    size_t text_limit;
    sw_status status; /* Why sw_run_text gave NULL. */

    uint8_t *rejected; /* Counts only once `reason` is set. */
    const char *reason;
} sw_run;

typedef struct {
    sw_status (*run)(sw_run *run);
    /* Whether the result in this row depends on this operand. NULL if it always does. */
    bool (*needs)(const sw_run *run, int operand, size_t row);
    /* For statistics: the result for one value, if results never fall as values rise. May be NULL. */
    bool (*bound)(const void *data, sw_value value, sw_value *result);
    bool sees_nulls;
    bool builds_text; /* In out->text. Other kernels that give strings borrow them from their operands. */
    bool can_fail;
} sw_kernel;

/* An argument, and the cast that makes an operand of it. */
typedef struct {
    int arg;
    sw_cast cast;
} sw_operand;

/* The `binding` of a scalar call. Arguments that are not operands are options, which `data` holds. */
typedef struct {
    const sw_kernel *kernel;
    const void *data;
    sw_operand *operands;
    int operand_count;
} sw_binding;

static inline bool sw_run_wants(const sw_run *run, size_t row)
{
    return !run->out->has_nulls || run->out->valid[row];
}

static inline void sw_run_null(sw_run *run, size_t row)
{
    if (!run->out->has_nulls)
        sw_column_admit_nulls(run->out, run->rows);
    run->out->valid[row] = 0;
}

/* Makes the row null wherever `valid`, which may be NULL, has a 0. */
void sw_run_keep_valid(sw_run *run, const uint8_t *valid);

/* Does nothing to a row that is null. `reason` is a constant, such as "overflow". */
void sw_run_reject(sw_run *run, size_t row, const char *reason);

char *sw_run_more_text(sw_run *run, size_t size);

/* Room for the string of one row, with slack; or NULL, and then the kernel returns run->status. */
static inline char *sw_run_text(sw_run *run, size_t row, size_t size)
{
    sw_arena *arena = &run->out->text;
    char *text =
        size < (size_t)(arena->end - arena->next) ? sw_arena_take(arena, size) : sw_run_more_text(run, size);
    run->out->strs[row] = (sw_str){text, size};
    return text;
}

/* The same, with a copy of bytes that need no slack. */
SW_MUST_CHECK sw_status sw_run_copy_text(sw_run *run, size_t row, sw_str text);

/* The parts of the function table, each ending with a zeroed row. */
extern const sw_function sw_arithmetic_functions[], sw_comparison_functions[], sw_logic_functions[],
    sw_choice_functions[], sw_cast_functions[], sw_lookup_functions[], sw_hash_functions[],
    sw_math_functions[], sw_string_functions[], sw_search_functions[], sw_concat_functions[],
    sw_list_functions[], sw_time_text_functions[], sw_clock_functions[], sw_interval_functions[];
