/* The fields of dates and times, and their zones. */
#include "exec/kernels/clock.h"

#include "core/text.h"
#include "exec/kernels/bind.h"

sw_status sw_clock_of(sw_heap *heap, sw_type type, sw_clock *clock)
{
    const int64_t second = sw_units_per_second(type.unit);
    *clock = (sw_clock){type, .second = sw_divider_of(second),
                        .day = sw_divider_of(type.kind == SW_DATE ? 1 : SW_DAY_SECONDS * second)};
    return sw_zone_load(heap, type.zone, &clock->zone);
}

sw_status sw_bind_clock(sw_heap *heap, const sw_expr *call, bool takes_time, sw_clock *clock)
{
    const sw_type type = call->args[0]->type;
    if (type.kind == SW_DATE || type.kind == SW_TIMESTAMP || (takes_time && type.kind == SW_TIME))
        return sw_clock_of(heap, type, clock);
    if (type.kind == SW_NULL)
        return sw_clock_of(heap, SW_TEMPORAL_TYPE(SW_TIMESTAMP, SW_MICROS), clock);
    if (type.kind == SW_STR)
        return sw_bind_mismatch(heap, call, 0, "a date or timestamp (strptime or cast makes one from text)");
    return sw_bind_mismatch(heap, call, 0, takes_time ? "a date, time or timestamp" : "a date or timestamp");
}

sw_status sw_bind_interval(sw_heap *heap, const sw_expr *call, int arg, sw_interval *interval)
{
    const sw_expr *given = call->args[arg];
    *interval = (sw_interval){0};
    if (sw_is_constant(given) && given->type.kind == SW_DURATION &&
        !__builtin_mul_overflow(given->value.i, SW_SECOND_NANOS / sw_units_per_second(given->type.unit),
                                &interval->nanos))
        return SW_OK;
    if (!sw_is_constant(given) || given->type.kind != SW_STR)
        return sw_bind_mismatch(heap, call, arg, "a duration such as \"1h30m\"");
    if (sw_interval_parse(given->value.s, interval))
        return SW_OK;
    return sw_fail(sw_heap_ctx(heap), SW_PLAN, "%s: \"%s\" is not a duration; " SW_INTERVAL_HINT,
                   call->function->doc.name, sw_excerpt(given->value.s).text);
}

typedef enum { YEAR, MONTH, DAY, WEEKDAY, HOUR, MINUTE, SECOND } field;

/* Gives each value's day on the wall clock, or its second of that day. */
SW_VECTORIZED static void split_values(const sw_clock clock, bool wants_seconds, const int64_t *values,
                                       size_t rows, int64_t *restrict out)
{
    sw_zone_span recent = {0};
    for (size_t i = 0; clock.zone && i < rows; i++) {
        const sw_wall_time wall =
            sw_clock_split(&clock, values[i], sw_clock_lead(&clock, values[i], &recent));
        out[i] = wants_seconds ? sw_divide(clock.second, wall.units) : wall.days;
    }
    for (size_t i = 0; !clock.zone && wants_seconds && i < rows; i++)
        out[i] = sw_divide(clock.second, sw_remainder(clock.day, values[i]));
    for (size_t i = 0; !clock.zone && !wants_seconds && i < rows; i++)
        out[i] = sw_divide(clock.day, values[i]);
}

SW_INLINE int64_t part_of(sw_civil date, field wanted)
{
    return wanted == YEAR ? date.year : wanted == MONTH ? date.month : date.day;
}

SW_VECTORIZED static void days_to_field(field wanted, int64_t *values, size_t rows)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < rows; i++)
        bits |= (uint64_t)values[i] + SW_EPOCH_FROM_ERA_START;
    if (sw_bit_width(bits) > 30) {
        for (size_t i = 0; i < rows; i++)
            values[i] =
                wanted == WEEKDAY ? sw_weekday(values[i]) : part_of(sw_civil_from_days(values[i]), wanted);
        return;
    }
    for (size_t i = 0; i < rows; i++) {
        const uint32_t days = (uint32_t)values[i] + SW_EPOCH_FROM_ERA_START;
        /* Eras start on a Wednesday. */
        values[i] = wanted == WEEKDAY ? (days + 2) % 7 + 1 : part_of(sw_civil_from_era_start(days), wanted);
    }
}

SW_VECTORIZED static void seconds_to_field(field wanted, int64_t *values, size_t rows)
{
    for (size_t i = 0; i < rows; i++) {
        const uint32_t seconds = (uint32_t)values[i];
        values[i] = wanted == HOUR ? seconds / 3600 : wanted == MINUTE ? seconds / 60 % 60 : seconds % 60;
    }
}

static sw_status run_field(sw_run *run)
{
    const field wanted = *(const field *)run->call->function->kernel;
    split_values(*(const sw_clock *)run->data, wanted >= HOUR, run->in[0].ints, run->rows, run->out->ints);
    if (wanted >= HOUR)
        seconds_to_field(wanted, run->out->ints, run->rows);
    else
        days_to_field(wanted, run->out->ints, run->rows);
    return SW_OK;
}

static bool bound_year(const void *data, sw_value value, sw_value *result)
{
    const sw_clock *clock = data;
    *result = (sw_value){.i = sw_civil_from_days(sw_divide(clock->day, value.i)).year};
    return !clock->zone;
}

static sw_status bind_field(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_field}, year_kernel = {run_field, .bound = bound_year};
    const field wanted = *(const field *)call->function->kernel;
    sw_clock *clock = SW_NEW(heap, sw_clock, 1);
    SW_NEED(sw_heap_ctx(heap), clock);
    SW_TRY(sw_bind_clock(heap, call, wanted >= HOUR, clock));
    return SW_BIND(heap, call, wanted == YEAR ? &year_kernel : &kernel, clock, SW_INT64, clock->type);
}

static sw_status run_relabel(sw_run *run)
{
    memcpy(run->out->ints, run->in[0].ints, run->rows * sizeof(int64_t));
    return SW_OK;
}

static sw_status bind_convert_time_zone(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_relabel};
    sw_value name;
    sw_clock clock;
    SW_TRY(sw_bind_expect(heap, call, 0, SW_TIMESTAMP));
    SW_TRY(sw_bind_option(heap, call, 1, "zone", SW_STR, &name));
    SW_TRY(sw_bind_clock(heap, call, false, &clock));
    SW_TRY(sw_zone_load(heap, name.s.data, &clock.zone));
    sw_type result = clock.type;
    result.zone = name.s.data;
    return SW_BIND(heap, call, &kernel, NULL, result, clock.type);
}

#define ON_A_MOMENT(expression) SW_EXAMPLE("datetime(2026, 1, 2, 9, 30, 15)", "col(\"x\")." expression)

const sw_function sw_clock_functions[] = {
    {{"year", "x", "The year. This and the other fields are those in the column's zone.",
      ON_A_MOMENT("year()"), "x\n2026\n"},
     .bind = bind_field,
     .kernel = &(const field){YEAR}},
    {{"month", "x", "The month, from 1.", ON_A_MOMENT("month()"), "x\n1\n"},
     .bind = bind_field,
     .kernel = &(const field){MONTH}},
    {{"day", "x", "The day of the month, from 1.", ON_A_MOMENT("day()"), "x\n2\n"},
     .bind = bind_field,
     .kernel = &(const field){DAY}},
    {{"weekday", "x", "The day of the week: Monday is 1, Sunday 7.", ON_A_MOMENT("weekday()"), "x\n5\n"},
     .bind = bind_field,
     .kernel = &(const field){WEEKDAY}},
    {{"hour", "x", "The hour, from 0 to 23.", ON_A_MOMENT("hour()"), "x\n9\n"},
     .bind = bind_field,
     .kernel = &(const field){HOUR}},
    {{"minute", "x", "The minute of the hour.", ON_A_MOMENT("minute()"), "x\n30\n"},
     .bind = bind_field,
     .kernel = &(const field){MINUTE}},
    {{"second", "x", "The whole second of the minute.", ON_A_MOMENT("second()"), "x\n15\n"},
     .bind = bind_field,
     .kernel = &(const field){SECOND}},
    {{"convert_time_zone", "x, zone",
      "The same instant in another zone. A timestamp with no zone counts as UTC.",
      ON_A_MOMENT("convert_time_zone(\"Europe/Oslo\")"), "x\n2026-01-02T10:30:15+01:00\n"},
     .bind = bind_convert_time_zone},
    {.doc.name = NULL},
};
