/* The aggregate functions: their type rules, and how merged states become results. */
#include "exec/aggregate/functions.h"

#include <math.h>

#include "core/cast.h"

/* ---- Type rules ---- */

static sw_status refuse(sw_heap *heap, const sw_expr *call, int arg, const char *wanted)
{
    return sw_fail(sw_heap_ctx(heap), SW_PLAN, "%s needs %s, not %s; cast it first", call->function->doc.name,
                   wanted, sw_type_name(call->args[arg]->type).text);
}

static sw_status cast_arg(sw_heap *heap, sw_expr *call, int arg, sw_type type)
{
    call->args[arg] = sw_expr_cast(heap, call->args[arg], type);
    SW_NEED(sw_heap_ctx(heap), call->args[arg]);
    return SW_OK;
}

static bool can_be_summed(sw_type type)
{
    return type.kind <= SW_DECIMAL;
}

static sw_status bind_count(sw_heap *heap, sw_expr *call)
{
    (void)heap;
    call->type = SW_INT64;
    return SW_OK;
}

static sw_status bind_same(sw_heap *heap, sw_expr *call)
{
    (void)heap;
    call->type = call->args[0]->type;
    return SW_OK;
}

static sw_status bind_extreme(sw_heap *heap, sw_expr *call)
{
    return call->args[0]->type.kind == SW_LIST ? refuse(heap, call, 0, "values that have an order")
                                               : bind_same(heap, call);
}

sw_status sw_bind_sum(sw_heap *heap, sw_expr *call)
{
    const sw_type type = call->args[0]->type;
    call->can_fail = type.kind != SW_FLOAT;
    switch (type.kind) {
    case SW_NULL:
    case SW_BOOL: call->type = SW_INT64; return cast_arg(heap, call, 0, SW_INT64);
    case SW_INT: call->type = sw_storage_of(type) == SW_WIDES ? type : SW_INT64; return SW_OK;
    case SW_FLOAT: call->type = SW_FLOAT64; return SW_OK;
    case SW_DECIMAL: call->type = SW_DECIMAL_TYPE(SW_DECIMAL_DIGITS, type.scale); return SW_OK;
    case SW_DURATION: call->type = type; return SW_OK;
    default: return refuse(heap, call, 0, "numbers or durations");
    }
}

static sw_status float_arg(sw_heap *heap, sw_expr *call, int arg)
{
    return can_be_summed(call->args[arg]->type) ? cast_arg(heap, call, arg, SW_FLOAT64)
                                                : refuse(heap, call, arg, "numbers");
}

sw_status sw_bind_float(sw_heap *heap, sw_expr *call)
{
    call->type = SW_FLOAT64;
    return float_arg(heap, call, 0);
}

static sw_status bind_corr(sw_heap *heap, sw_expr *call)
{
    SW_TRY(sw_bind_float(heap, call));
    return float_arg(heap, call, 1);
}

/* For results that lie between values: a float for numbers, and a timestamp for dates. */
static sw_status bind_between(sw_heap *heap, sw_expr *call)
{
    if (call->args[0]->type.kind == SW_DATE)
        SW_TRY(cast_arg(heap, call, 0, SW_TEMPORAL_TYPE(SW_TIMESTAMP, SW_MICROS)));
    return sw_has_unit(call->args[0]->type.kind) ? bind_same(heap, call) : sw_bind_float(heap, call);
}

static sw_status bind_mean(sw_heap *heap, sw_expr *call)
{
    const sw_kind kind = call->args[0]->type.kind;
    call->type = SW_FLOAT64;
    return kind == SW_INT || kind == SW_DECIMAL ? SW_OK : bind_between(heap, call);
}

static sw_status bind_fraction(sw_heap *heap, sw_expr *call, double fraction)
{
    double *binding = SW_NEW(heap, double, 1);
    SW_NEED(sw_heap_ctx(heap), binding);
    *binding = fraction;
    call->binding = binding;
    return bind_between(heap, call);
}

static sw_status bind_median(sw_heap *heap, sw_expr *call)
{
    return bind_fraction(heap, call, 0.5);
}

static sw_status bind_quantile(sw_heap *heap, sw_expr *call)
{
    const sw_expr *q = call->args[1];
    double fraction = -1;
    if (q->kind == SW_EXPR_LITERAL && !q->value.is_null && q->type.kind == SW_FLOAT)
        fraction = q->value.f;
    else if (q->kind == SW_EXPR_LITERAL && !q->value.is_null && sw_type_equal(q->type, SW_INT64))
        fraction = (double)q->value.i;
    if (!(fraction >= 0 && fraction <= 1))
        return sw_fail(sw_heap_ctx(heap), SW_PLAN, "quantile needs a number from 0 to 1, such as 0.95");
    return bind_fraction(heap, call, fraction);
}

static sw_status bind_logic(sw_heap *heap, sw_expr *call)
{
    call->type = SW_TYPE(SW_BOOL);
    return call->args[0]->type.kind <= SW_BOOL ? SW_OK : refuse(heap, call, 0, "bools");
}

static sw_status bind_implode(sw_heap *heap, sw_expr *call)
{
    if (call->args[0]->type.kind == SW_LIST)
        return sw_fail(sw_heap_ctx(heap), SW_PLAN, "implode cannot make a list of lists; explode it first");
    call->type = (sw_type){.kind = SW_LIST, .item = &call->args[0]->type};
    call->can_fail = true;
    return SW_OK;
}

/* ---- Results ---- */

sw_status sw_fail_overflow(sw_ctx *ctx, const char *name, const sw_expr *call)
{
    const sw_expr *value = call->args[0];
    return sw_fail(ctx, SW_DATA,
                   "overflow: the %s of \"%s\" does not fit in %s; cast the values to float first",
                   call->function->doc.name,
                   value->kind == SW_EXPR_COLUMN && value->column[0] != '#' ? value->column : name,
                   sw_type_name(call->type).text);
}

/* The scratch column, with the nulls of the first state. */
static sw_status give_space(const sw_finishing *groups, sw_vector *result)
{
    *result = sw_column_view(groups->space);
    result->valid = groups->states[0]->valid;
    return SW_OK;
}

static sw_status finish_state(const sw_finishing *groups, sw_vector *result)
{
    *result = *groups->states[0];
    return SW_OK;
}

static sw_status finish_after_position(const sw_finishing *groups, sw_vector *result)
{
    *result = groups->states[0][1];
    return SW_OK;
}

static sw_status finish_sum(const sw_finishing *groups, sw_vector *result)
{
    const sw_vector *sums = groups->states[0];
    if (sums->storage == SW_FLOATS)
        return finish_state(groups, result);
    sw_wide least = 0, most = 0;
    sw_type_range(groups->call->type, &least, &most);
    bool overflows = false;
    for (size_t i = 0; i < groups->rows; i++)
        overflows |= (sums->wides[i] < least || sums->wides[i] > most) && sw_is_valid(sums, i);
    if (overflows)
        return sw_fail_overflow(groups->ctx, groups->name, groups->call);
    if (groups->space->storage == SW_WIDES)
        return finish_state(groups, result);
    for (size_t i = 0; i < groups->rows; i++)
        groups->space->ints[i] = (int64_t)sums->wides[i];
    return give_space(groups, result);
}

SW_VECTORIZED static void divide(const double *sums, const int64_t *counts, size_t rows, double *restrict to)
{
    for (size_t i = 0; i < rows; i++)
        to[i] = sums[i] / (double)counts[i];
}

/* The conversion from 128 bits is a call, and few sums need it. */
static double wide_to_float(sw_wide value)
{
    return value == (int64_t)value ? (double)(int64_t)value : (double)value;
}

static sw_status finish_mean(const sw_finishing *groups, sw_vector *result)
{
    const sw_vector *sums = groups->states[0];
    const int64_t *counts = groups->states[1]->ints;
    sw_column *space = groups->space;
    if (sums->storage == SW_FLOATS) {
        divide(sums->floats, counts, groups->rows, space->floats);
    } else if (space->storage == SW_FLOATS) {
        const double scale = (double)sw_ten_to(groups->call->args[0]->type.scale);
        for (size_t i = 0; i < groups->rows; i++)
            space->floats[i] = wide_to_float(sums->wides[i]) / ((double)counts[i] * scale);
    } else {
        for (size_t i = 0; i < groups->rows; i++)
            space->ints[i] = counts[i] ? (int64_t)(sums->wides[i] / counts[i]) : 0;
    }
    return give_space(groups, result);
}

static sw_status finish_var(const sw_finishing *groups, sw_vector *result)
{
    const double *counts = groups->states[0][0].floats, *squares = groups->states[0][2].floats;
    sw_column *space = groups->space;
    for (size_t i = 0; i < groups->rows; i++) {
        space->floats[i] = squares[i] / (counts[i] - 1);
        space->valid[i] = counts[i] > 1;
    }
    space->has_nulls = true;
    *result = sw_column_view(space);
    return SW_OK;
}

static sw_status finish_std(const sw_finishing *groups, sw_vector *result)
{
    SW_TRY(finish_var(groups, result));
    for (size_t i = 0; i < groups->rows; i++)
        groups->space->floats[i] = sqrt(groups->space->floats[i]);
    return SW_OK;
}

static sw_status finish_corr(const sw_finishing *groups, sw_vector *result)
{
    const sw_vector *state = groups->states[0];
    const double *counts = state[0].floats, *xx = state[3].floats, *yy = state[4].floats,
                 *xy = state[5].floats;
    sw_column *space = groups->space;
    for (size_t i = 0; i < groups->rows; i++) {
        const double product = xx[i] * yy[i];
        const double ratio = xy[i] / (isnormal(product) ? sqrt(product) : sqrt(xx[i]) * sqrt(yy[i]));
        space->floats[i] = isnan(ratio) ? NAN : SW_CLAMP(ratio, -1, 1);
        space->valid[i] = counts[i] > 0;
    }
    space->has_nulls = true;
    *result = sw_column_view(space);
    return SW_OK;
}

static sw_status finish_logic(const sw_finishing *groups, sw_vector *result)
{
    const sw_vector *state = groups->states[0];
    const uint8_t of_nothing = (uint8_t)sw_aggregate_of(groups->call)->empty_result;
    for (size_t i = 0; i < groups->rows; i++)
        groups->space->bools[i] = sw_is_valid(state, i) ? state->bools[i] : of_nothing;
    *result = sw_column_view(groups->space);
    return SW_OK;
}

/* ---- The table ---- */

#define KERNEL(...)                                       \
    .role = SW_AGGREGATE, .kernel = &(const sw_aggregate) \
    {                                                     \
        __VA_ARGS__                                       \
    }
#define ON_NUMBERS(call) "frame({\"n\": [4, None, 1, 4, 7]}).select(" call ")"
#define ON_BOOLS(call) "frame({\"ok\": [True, None, False]}).select(" call ")"

const sw_function sw_aggregate_functions[] = {
    {{"sum", "x", "The total, or null if there are no values. Exact for ints and decimals.",
      ON_NUMBERS("col(\"n\").sum()"), "n\n16\n"},
     .bind = sw_bind_sum,
     KERNEL(.states = {SW_STATE_SUM}, .finish = finish_sum)},
    {{"count", "x", "The number of values that are not null.", ON_NUMBERS("col(\"n\").count()"), "n\n4\n"},
     .bind = bind_count,
     KERNEL(.states = {SW_STATE_COUNT}, .finish = finish_state, .has_empty_result = true)},
    {{"len", "x=None", "The number of rows.", ON_NUMBERS("len().alias(\"rows\")"), "rows\n5\n"},
     .bind = bind_count,
     KERNEL(.states = {SW_STATE_ROWS}, .finish = finish_state, .has_empty_result = true)},
    {{"mean", "x", "The average of numbers, times or durations.", ON_NUMBERS("col(\"n\").mean()"),
      "n\n4.0\n"},
     .bind = bind_mean,
     KERNEL(.states = {SW_STATE_SUM, SW_STATE_COUNT}, .finish = finish_mean)},
    {{"min", "x", "The smallest value that is not null.", ON_NUMBERS("col(\"n\").min()"), "n\n1\n"},
     .bind = bind_extreme,
     KERNEL(.states = {SW_STATE_MIN}, .finish = finish_state)},
    {{"max", "x", "The largest value. NaN is larger than any number.", ON_NUMBERS("col(\"n\").max()"),
      "n\n7\n"},
     .bind = bind_extreme,
     KERNEL(.states = {SW_STATE_MAX}, .finish = finish_state)},
    {{"first", "x", "The value in the first row, even a null.", ON_NUMBERS("col(\"n\").first()"), "n\n4\n"},
     .bind = bind_same,
     .needs_order = true,
     KERNEL(.states = {SW_STATE_FIRST}, .finish = finish_after_position)},
    {{"last", "x", "The value in the last row, even a null.", ON_NUMBERS("col(\"n\").last()"), "n\n7\n"},
     .bind = bind_same,
     .needs_order = true,
     KERNEL(.states = {SW_STATE_LAST}, .finish = finish_after_position)},
    {{"n_unique", "x", "The exact number of distinct values that are not null.",
      ON_NUMBERS("col(\"n\").n_unique()"), "n\n3\n"},
     .bind = bind_count,
     KERNEL(.method = SW_BY_DISTINCT, .has_empty_result = true)},
    {{"std", "x", "The sample standard deviation; null for fewer than two values.",
      "frame({\"n\": [1, 3, 5]}).select(col(\"n\").std())", "n\n2.0\n"},
     .bind = sw_bind_float,
     KERNEL(.states = {SW_STATE_MOMENTS}, .finish = finish_std)},
    {{"var", "x", "The sample variance; null for fewer than two values.",
      "frame({\"n\": [1, 3, 5]}).select(col(\"n\").var())", "n\n4.0\n"},
     .bind = sw_bind_float,
     KERNEL(.states = {SW_STATE_MOMENTS}, .finish = finish_var)},
    {{"median", "x", "The exact middle value, or the mean of the middle two.",
      ON_NUMBERS("col(\"n\").median()"), "n\n4.0\n"},
     .bind = bind_median,
     KERNEL(.method = SW_BY_RANK)},
    {{"quantile", "x, quantile", "The exact quantile, from 0 to 1, interpolated linearly.",
      ON_NUMBERS("col(\"n\").quantile(0.25)"), "n\n3.25\n"},
     .bind = bind_quantile,
     KERNEL(.method = SW_BY_RANK)},
    {{"corr", "x, y", "Pearson's correlation, over the rows that have both values.",
      "frame({\"x\": [1, 2, 3], \"y\": [6, 4, 2]}).select(corr(col(\"x\"), col(\"y\")).alias(\"r\"))",
      "r\n-1.0\n"},
     .bind = bind_corr,
     KERNEL(.states = {SW_STATE_COMOMENTS}, .finish = finish_corr)},
    {{"any", "x", "Whether some value is true.", ON_BOOLS("col(\"ok\").any()"), "ok\ntrue\n"},
     .bind = bind_logic,
     KERNEL(.states = {SW_STATE_MAX}, .finish = finish_logic, .has_empty_result = true)},
    {{"all", "x", "Whether no value is false.", ON_BOOLS("col(\"ok\").all()"), "ok\nfalse\n"},
     .bind = bind_logic,
     KERNEL(.states = {SW_STATE_MIN}, .finish = finish_logic, .has_empty_result = true,
            .empty_result = true)},
    {{"implode", "x", "All values as one list, in input order.",
      "frame({\"n\": [4, None]}).select(col(\"n\").implode())", "n\n\"[4,null]\"\n"},
     .bind = bind_implode,
     .needs_order = true,
     KERNEL(.method = SW_BY_LISTING, .has_empty_result = true)},
    {.bind = NULL},
};
