/* truncate and offset_by. Days, weeks and months go by the wall clock of the column's zone. */
#include "exec/kernels/arithmetic.h"
#include "exec/kernels/bind.h"
#include "exec/kernels/clock.h"

/* 1970-01-05, the first Monday. */
enum { FIRST_MONDAY = 4 };

typedef struct {
    sw_clock clock;
    sw_interval interval;
    sw_divider step; /* Of truncate: in months, in days, or else in stored units. */
    int64_t units;   /* Of offset_by: what is not months or days, in stored units. */
    sw_wide low, high;
} interval_rule;

static bool fit(const interval_rule *rule, sw_wide value, int64_t *result)
{
    *result = (int64_t)value;
    return value >= rule->low && value <= rule->high;
}

/* ---- truncate ---- */

/* The result for the values in [from, until) on the wall clock. Neighbouring rows mostly share one. */
typedef struct {
    int64_t from_day, until_day;
    sw_wide start;
    sw_zone_span span;
} period;

static void find_period(const interval_rule *rule, int64_t day, period *found)
{
    const sw_clock *clock = &rule->clock;
    if (rule->interval.months) {
        const sw_civil date = sw_civil_from_days(day);
        const int64_t month = date.year * 12 + date.month - 1,
                      first = month - sw_remainder(rule->step, month);
        found->from_day = sw_days_from_civil(sw_floor_div(first, 12), (int)sw_floor_mod(first, 12) + 1, 1);
        found->until_day = day - date.day + 1 + sw_days_in_month(date.year, date.month);
    } else {
        found->from_day = day - sw_remainder(rule->step, day - (rule->interval.in_weeks ? FIRST_MONDAY : 0));
        found->until_day = found->from_day + rule->step.divisor;
    }
    found->start = (sw_wide)found->from_day * clock->day.divisor;
    if (clock->zone && found->start > INT64_MIN) {
        const int64_t wall = found->from_day * SW_DAY_SECONDS;
        found->start =
            (sw_wide)sw_zone_resolve(clock->zone, wall, &found->span).earliest * clock->second.divisor;
    }
}

/* Where the clocks changed since the step began, it starts at the last time that they showed its start. */
static sw_wide start_of_step(const interval_rule *rule, int64_t value, sw_zone_span *recent)
{
    const sw_clock *clock = &rule->clock;
    const int64_t lead = sw_clock_lead(clock, value, recent), second = clock->second.divisor;
    int64_t wall;
    if (__builtin_add_overflow(value, lead, &wall))
        return rule->high + 1;
    const sw_wide start = (sw_wide)value - sw_remainder(rule->step, wall);
    if (!clock->zone || start + lead < INT64_MIN || start >= (sw_wide)recent->from * second)
        return start;
    wall = (int64_t)(start + lead);
    const sw_zone_instants instants = sw_zone_resolve(clock->zone, sw_divide(clock->second, wall), recent);
    const int64_t fraction = instants.is_skipped ? 0 : sw_remainder(clock->second, wall);
    const sw_wide latest = (sw_wide)instants.latest * second + fraction;
    return latest <= value ? latest : (sw_wide)instants.earliest * second + fraction;
}

SW_INLINE bool truncate_one(const interval_rule *rule, int64_t value, period *recent, int64_t *result)
{
    const sw_clock *clock = &rule->clock;
    if (!rule->interval.months && !rule->interval.days)
        return fit(rule, start_of_step(rule, value, &recent->span), result);
    const int64_t day = sw_clock_split(clock, value, sw_clock_lead(clock, value, &recent->span)).days;
    if (day < recent->from_day || day >= recent->until_day)
        find_period(rule, day, recent);
    return fit(rule, recent->start, result);
}

/* Returns whether none wrapped around. */
SW_VECTORIZED static bool truncate_evenly(const int64_t *values, size_t rows, sw_divider step,
                                          int64_t *restrict out)
{
    int64_t signs = 0;
    for (size_t i = 0; i < rows; i++) {
        out[i] = (int64_t)((uint64_t)sw_divide(step, values[i]) * (uint64_t)step.divisor);
        signs |= values[i] ^ out[i];
    }
    return signs >= 0;
}

static sw_status run_truncate(sw_run *run)
{
    const interval_rule rule = *(const interval_rule *)run->data;
    const int64_t *values = run->in[0].ints;
    const bool is_even = !rule.interval.months && !rule.interval.days && !rule.clock.zone;
    if (is_even && rule.clock.type.kind != SW_DATE &&
        truncate_evenly(values, run->rows, rule.step, run->out->ints))
        return SW_OK;
    period recent = {0};
    for (size_t i = 0; i < run->rows; i++)
        if (!truncate_one(&rule, sw_run_wants(run, i) ? values[i] : 0, &recent, &run->out->ints[i]))
            sw_run_reject(run, i, sw_overflow_reason(rule.clock.type));
    return SW_OK;
}

static bool bound_truncate(const void *data, sw_value value, sw_value *result)
{
    const interval_rule *rule = data;
    return !rule->clock.zone && truncate_one(rule, value.i, &(period){0}, &result->i);
}

/* Keeps months or days in the interval only where steps of one length from 1970 would be wrong. */
static bool choose_step(interval_rule *rule)
{
    sw_interval *every = &rule->interval;
    const sw_type type = rule->clock.type;
    const int64_t day_nanos = SW_DAY_SECONDS * SW_SECOND_NANOS;
    if (every->months) {
        rule->step = sw_divider_of(every->months);
        return !every->days && !every->nanos && type.kind != SW_TIME;
    }
    if (!every->nanos && (rule->clock.zone || every->in_weeks) && type.kind != SW_TIME) {
        rule->step = sw_divider_of(every->days);
        return true;
    }
    const sw_wide nanos = (sw_wide)every->days * day_nanos + every->nanos;
    const int64_t unit = day_nanos / rule->clock.day.divisor;
    every->days = 0;
    rule->step = sw_divider_of((int64_t)SW_CLAMP(nanos / unit, 1, INT64_MAX));
    return nanos % unit == 0 || unit % nanos == 0;
}

static sw_status start_rule(sw_heap *heap, sw_expr *call, bool takes_time, interval_rule **made)
{
    interval_rule *rule = *made = SW_NEW(heap, interval_rule, 1);
    SW_NEED(sw_heap_ctx(heap), rule);
    SW_TRY(sw_bind_clock(heap, call, takes_time, &rule->clock));
    sw_type_range(rule->clock.type, &rule->low, &rule->high);
    return sw_bind_interval(heap, call, 1, &rule->interval);
}

static sw_status bind_truncate(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_truncate, .bound = bound_truncate, .can_fail = true};
    interval_rule *rule;
    SW_TRY(start_rule(heap, call, true, &rule));
    const sw_interval every = rule->interval;
    if (every.months <= 0 && every.days <= 0 && every.nanos <= 0)
        return sw_bind_mismatch(heap, call, 1, "a duration above zero");
    if (!choose_step(rule))
        return sw_bind_mismatch(heap, call, 1,
                                every.months ? "months and years alone, on a date or timestamp"
                                             : "a duration that is a whole number of the column's units");
    return SW_BIND(heap, call, &kernel, rule, rule->clock.type, rule->clock.type);
}

/* ---- offset_by ---- */

/* A time that clocks skip moves on by the length of the jump. One that they repeat keeps its offset if it
 * can. */
SW_INLINE bool offset_one(const interval_rule *rule, int64_t value, sw_zone_span recent[2], int64_t *result)
{
    const sw_clock *clock = &rule->clock;
    if (!rule->interval.months && !rule->interval.days)
        return fit(rule, (sw_wide)value + rule->units, result);
    const int64_t lead = sw_clock_lead(clock, value, &recent[0]), second = clock->second.divisor;
    sw_wall_time wall = sw_clock_split(clock, value, lead);
    wall.days = (rule->interval.months ? sw_add_months(wall.days, rule->interval.months) : wall.days) +
                rule->interval.days;
    sw_wide moved = (sw_wide)wall.days * clock->day.divisor + wall.units;
    if (clock->zone && moved == (int64_t)moved) {
        const int64_t seconds = sw_divide(clock->second, (int64_t)moved);
        const sw_zone_instants instants = sw_zone_resolve(clock->zone, seconds, &recent[1]);
        const bool keeps_offset = !instants.is_skipped && (seconds - instants.latest) * second == lead;
        moved += ((keeps_offset ? instants.latest : instants.earliest + instants.skipped) - seconds) * second;
    }
    return fit(rule, moved + rule->units, result);
}

static sw_status run_offset(sw_run *run)
{
    const interval_rule rule = *(const interval_rule *)run->data;
    sw_zone_span recent[2] = {0};
    for (size_t i = 0; i < run->rows; i++)
        if (!offset_one(&rule, sw_run_wants(run, i) ? run->in[0].ints[i] : 0, recent, &run->out->ints[i]))
            sw_run_reject(run, i, sw_overflow_reason(rule.clock.type));
    return SW_OK;
}

static sw_status bind_offset(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_offset, .can_fail = true};
    if (call->args[1]->type.kind == SW_DURATION && sw_is_temporal(call->args[0]->type))
        return sw_bind_as(heap, call, SW_CALL(heap, "add", call->args[0], call->args[1]));
    interval_rule *rule;
    SW_TRY(start_rule(heap, call, false, &rule));
    sw_type type = rule->clock.type;
    const int64_t nanos = rule->interval.nanos;
    if (type.kind == SW_DATE && nanos)
        type = SW_TEMPORAL_TYPE(SW_TIMESTAMP, SW_MICROS);
    while (nanos % (SW_SECOND_NANOS / sw_units_per_second(type.unit)))
        type.unit++;
    rule->units = nanos / (SW_SECOND_NANOS / sw_units_per_second(type.unit));
    SW_TRY(sw_clock_of(heap, type, &rule->clock));
    sw_type_range(type, &rule->low, &rule->high);
    return SW_BIND(heap, call, &kernel, rule, type, type);
}

const sw_function sw_interval_functions[] = {
    {{"truncate", "x, every",
      "Rounds a date, time or timestamp down, on the clock of its zone. Weeks start on Monday.",
      SW_EXAMPLE("datetime(2026, 1, 2, 9, 47)", "col(\"x\").truncate(\"15m\")"), "x\n2026-01-02T09:45:00\n"},
     .bind = bind_truncate},
    {{"offset_by", "x, by",
      "Moves a date or timestamp. Days and months keep the time of day; a day that the month lacks becomes "
      "its last.",
      SW_EXAMPLE("date(2026, 1, 31)", "col(\"x\").offset_by(\"1mo\")"), "x\n2026-02-28\n"},
     .bind = bind_offset},
    {.doc.name = NULL},
};
