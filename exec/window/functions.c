/* The window functions' rows of the function table, and their type rules. */
#include "exec/aggregate/functions.h"
#include "core/calendar.h"
#include "core/text.h"
#include "exec/window/calls.h"

/* No stream has so many rows, and sums of such counts cannot overflow. */
static const int64_t OFFSET_MAX = INT64_MAX / 4;

/* An argument that was left out. An expression that folds to null has a type, and is a value. */
static bool is_none(const sw_expr *arg)
{
    return arg->kind == SW_EXPR_LITERAL && arg->type.kind == SW_NULL;
}

static bool is_literal(const sw_expr *arg, sw_kind kind)
{
    return arg->kind == SW_EXPR_LITERAL && !arg->value.is_null && arg->type.kind == kind &&
           sw_storage_of(arg->type) != SW_WIDES;
}

static sw_status refuse(sw_heap *heap, const sw_expr *call, const char *wanted)
{
    return sw_fail(sw_heap_ctx(heap), SW_PLAN, "%s needs %s", call->function->doc.name, wanted);
}

static sw_status set_options(sw_heap *heap, sw_expr *call, sw_window_options options)
{
    sw_window_options *binding = SW_NEW(heap, sw_window_options, 1);
    SW_NEED(sw_heap_ctx(heap), binding);
    *binding = options;
    call->binding = binding;
    return SW_OK;
}

static sw_status bind_cum_sum(sw_heap *heap, sw_expr *call)
{
    SW_TRY(sw_bind_sum(heap, call));
    return set_options(heap, call, (sw_window_options){.has_value = true});
}

static sw_status bind_forward_fill(sw_heap *heap, sw_expr *call)
{
    call->type = call->args[0]->type;
    return set_options(heap, call, (sw_window_options){.has_value = true});
}

static sw_status bind_shift(sw_heap *heap, sw_expr *call)
{
    if (!is_literal(call->args[1], SW_INT))
        return refuse(heap, call, "a whole number of rows, such as 1 or -1");
    call->type = call->args[0]->type;
    const int64_t offset = SW_CLAMP(call->args[1]->value.i, -OFFSET_MAX, OFFSET_MAX);
    return set_options(heap, call, (sw_window_options){.has_value = true, .offset = offset});
}

static sw_status bind_diff(sw_heap *heap, sw_expr *call)
{
    SW_TRY(bind_shift(heap, call));
    const sw_expr *difference = SW_CALL(heap, "sub", call->args[0], call->args[0]);
    SW_NEED(sw_heap_ctx(heap), difference);
    call->type = difference->type;
    call->can_fail = difference->can_fail;
    return SW_OK;
}

static sw_status bind_row_number(sw_heap *heap, sw_expr *call)
{
    call->type = SW_INT64;
    return set_options(heap, call, (sw_window_options){0});
}

static sw_status bind_rank(sw_heap *heap, sw_expr *call)
{
    if (!is_literal(call->args[1], SW_BOOL))
        return refuse(heap, call, "True or False for descending");
    const bool has_values = !is_none(call->args[0]), descending = call->args[1]->value.i;
    if (descending && !has_values)
        return refuse(heap, call,
                      "values to rank in descending order, as in col(\"n\").rank(descending=True)");
    if (call->args[0]->type.kind == SW_LIST)
        return refuse(heap, call, "values that have an order, not lists");
    call->type = SW_INT64;
    return set_options(heap, call, (sw_window_options){.has_order = has_values, .descending = descending});
}

/* A span along dates counts whole days, and one along times is a fixed number of their units. */
static sw_status bind_duration(sw_heap *heap, const sw_expr *call, sw_window_options *options)
{
    const sw_expr *size = call->args[1];
    const sw_type by = call->args[2]->type;
    sw_interval interval;
    if (!is_literal(size, SW_STR) || !sw_interval_parse(size->value.s, &interval))
        return refuse(heap, call, "a duration for a window along dates or times; " SW_INTERVAL_HINT);
    if (interval.months <= 0 && interval.days <= 0 && interval.nanos <= 0)
        return refuse(heap, call, "a window that is longer than zero");
    if (by.kind == SW_DATE) {
        const int64_t day = SW_DAY_SECONDS * SW_SECOND_NANOS;
        options->months = interval.months;
        options->span = interval.days + interval.nanos / day + (interval.nanos % day > 0);
    } else if (!sw_interval_length(interval, sw_units_per_second(by.unit), &options->span)) {
        return sw_fail(
            sw_heap_ctx(heap), SW_PLAN,
            "%s is not a fixed whole number of the units of %s; write it in days, such as \"30d\", or "
            "cast `by` to date",
            sw_excerpt(size->value.s).text, sw_type_name(by).text);
    }
    return SW_OK;
}

static sw_status bind_span(sw_heap *heap, sw_expr *call)
{
    const sw_expr *size = call->args[1], *by = call->args[2], *least = call->args[3];
    sw_window_options options = {
        .has_value = true, .has_order = !is_none(by), .order_arg = 2, .least_values = 1};
    if (by->type.kind >= SW_DATE && by->type.kind <= SW_DURATION) {
        SW_TRY(bind_duration(heap, call, &options));
    } else if (options.has_order && (by->type.kind != SW_INT || sw_storage_of(by->type) != SW_INTS)) {
        return refuse(heap, call, "dates, times or ints for `by`, as in by=col(\"ts\")");
    } else if (!is_literal(size, SW_INT) || size->value.i < 1) {
        return refuse(heap, call, "a window of 1 or more rows, or a duration together with by=col(\"ts\")");
    } else {
        options.span = size->value.i;
        options.least_values = options.has_order ? 1 : options.span;
    }
    if (!is_none(least)) {
        if (!is_literal(least, SW_INT) || least->value.i < 1)
            return refuse(heap, call, "1 or more for min_samples");
        options.least_values = least->value.i;
    }
    return set_options(heap, call, options);
}

static sw_status bind_rolling_sum(sw_heap *heap, sw_expr *call)
{
    SW_TRY(sw_bind_sum(heap, call));
    return bind_span(heap, call);
}

static sw_status bind_rolling_float(sw_heap *heap, sw_expr *call)
{
    SW_TRY(sw_bind_float(heap, call));
    return bind_span(heap, call);
}

#define ON_ROWS(call) "frame({\"n\": [1, 3, 5, None, 3]}).with_columns(" call ".alias(\"r\"))"
#define ROLLING "x, window_size, by=None, min_samples=None"

const sw_function sw_window_functions[] = {
    {{"cum_sum", "x", "The running total. A null stays null, and adds nothing.",
      ON_ROWS("col(\"n\").cum_sum()"), "n,r\n1,1\n3,4\n5,9\n,\n3,12\n"},
     SW_WINDOW,
     .needs_order = true,
     .bind = bind_cum_sum,
     .kernel = &sw_cum_sum_kernel},
    {{"shift", "x, n=1", "The value n rows before, or after if n is negative.", ON_ROWS("col(\"n\").shift()"),
      "n,r\n1,\n3,1\n5,3\n,5\n3,\n"},
     SW_WINDOW,
     .needs_order = true,
     .bind = bind_shift,
     .kernel = &sw_shift_kernel},
    {{"diff", "x, n=1", "The value minus the one n rows before.", ON_ROWS("col(\"n\").diff()"),
      "n,r\n1,\n3,2\n5,2\n,\n3,\n"},
     SW_WINDOW,
     .needs_order = true,
     .bind = bind_diff,
     .kernel = &sw_diff_kernel},
    {{"rank", "x=None, descending=False",
      "The value's place from 1; ties get the lowest, and a null none. Without x, the place by order_by.",
      ON_ROWS("col(\"n\").rank()"), "n,r\n1,1\n3,2\n5,4\n,\n3,2\n"},
     SW_WINDOW,
     .bind = bind_rank,
     .kernel = &sw_rank_kernel},
    {{"row_number", "x=None", "The row's number, from 1.", ON_ROWS("row_number()"),
      "n,r\n1,1\n3,2\n5,3\n,4\n3,5\n"},
     SW_WINDOW,
     .needs_order = true,
     .bind = bind_row_number,
     .kernel = &sw_row_number_kernel},
    {{"forward_fill", "x", "The latest value that is not null.", ON_ROWS("col(\"n\").forward_fill()"),
      "n,r\n1,1\n3,3\n5,5\n,5\n3,3\n"},
     SW_WINDOW,
     .needs_order = true,
     .bind = bind_forward_fill,
     .kernel = &sw_forward_fill_kernel},
    {{"rolling_sum", ROLLING,
      "The sum of the last window_size rows, or of the rows less than that duration back along `by`. Null "
      "with "
      "fewer than min_samples values: by default window_size, or 1 with `by`.",
      ON_ROWS("col(\"n\").rolling_sum(2)"), "n,r\n1,\n3,4\n5,8\n,\n3,\n"},
     SW_WINDOW,
     .needs_order = true,
     .bind = bind_rolling_sum,
     .kernel = &sw_rolling_sum_kernel},
    {{"rolling_mean", ROLLING, "The mean over the same window as rolling_sum.",
      ON_ROWS("col(\"n\").rolling_mean(2, min_samples=1)"), "n,r\n1,1.0\n3,2.0\n5,4.0\n,5.0\n3,3.0\n"},
     SW_WINDOW,
     .needs_order = true,
     .bind = bind_rolling_float,
     .kernel = &sw_rolling_mean_kernel},
    {{"rolling_std", ROLLING, "The sample standard deviation over the same window as rolling_sum.",
      ON_ROWS("col(\"n\").rolling_std(3)"), "n,r\n1,\n3,\n5,2.0\n,\n3,\n"},
     SW_WINDOW,
     .needs_order = true,
     .bind = bind_rolling_float,
     .kernel = &sw_rolling_std_kernel},
    {.bind = NULL},
};
