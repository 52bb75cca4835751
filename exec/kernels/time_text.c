/* strptime and strftime, on core/time_format.h. */
#include "core/text.h"
#include "core/time_format.h"
#include "exec/kernels/bind.h"
#include "exec/kernels/clock.h"

typedef struct {
    const char *format;
    sw_time_format_traits traits;
    sw_clock clock;
    bool strict;
} format_rule;

static sw_status start_rule(sw_heap *heap, const sw_expr *call, bool for_reading, format_rule **made)
{
    sw_value format;
    SW_TRY(sw_bind_option(heap, call, 1, "format", SW_STR, &format));
    format_rule *rule = *made = SW_NEW(heap, format_rule, 1);
    SW_NEED(sw_heap_ctx(heap), rule);
    rule->format = format.s.data;
    rule->traits = sw_time_format_check(rule->format, for_reading);
    if (!rule->traits.unknown)
        return SW_OK;
    return sw_fail(
        sw_heap_ctx(heap), SW_PLAN,
        "%s: cannot use the format from \"%s\" on; it takes %%Y %%y %%m %%b %%B %%d %%e %%j %%a %%A %%H %%I "
        "%%p %%M %%S %%f %%.f %%s %%z %%F %%T %%R and %%%%",
        call->function->doc.name, sw_excerpt(sw_str_of(rule->traits.unknown)).text);
}

/* NULL, or why the text is no such value. */
static const char *parse(const format_rule *rule, sw_str text, sw_zone_span *recent, int64_t *value)
{
    const sw_clock *clock = &rule->clock;
    sw_moment moment;
    if (!sw_time_format_read(rule->format, text, &moment))
        return "the text is not a date or time in that format; strict=False makes such values null";
    if (clock->type.kind == SW_DATE) {
        *value = moment.days;
        return moment.days == (int32_t)moment.days ? NULL : "overflow: the date is out of range";
    }
    const int64_t unit = SW_SECOND_NANOS / clock->second.divisor;
    int64_t seconds = moment.days * SW_DAY_SECONDS + moment.nanos / SW_SECOND_NANOS;
    if (clock->type.kind == SW_TIME) {
        seconds = moment.nanos / SW_SECOND_NANOS;
    } else if (clock->zone && !rule->traits.has_offset && !rule->traits.has_epoch) {
        const sw_zone_instants instants = sw_zone_resolve(clock->zone, seconds, recent);
        seconds = instants.earliest + instants.skipped;
    } else if (clock->type.zone) {
        seconds -= moment.offset;
    }
    const sw_wide units = (sw_wide)seconds * clock->second.divisor + moment.nanos % SW_SECOND_NANOS / unit;
    *value = (int64_t)units;
    if (moment.nanos % unit)
        return "the text has more digits than the type holds; pass type=\"timestamp(ns)\"";
    return units == *value ? NULL : "overflow: the time is outside the range of its type";
}

static sw_status run_strptime(sw_run *run)
{
    const format_rule *rule = run->data;
    sw_zone_span recent = {0};
    for (size_t i = 0; i < run->rows; i++) {
        run->out->ints[i] = 0;
        const char *fault =
            sw_run_wants(run, i) ? parse(rule, run->in[0].strs[i], &recent, &run->out->ints[i]) : NULL;
        if (fault && rule->strict)
            sw_run_reject(run, i, fault);
        else if (fault)
            sw_run_null(run, i);
    }
    return SW_OK;
}

static sw_status find_parsed_type(sw_heap *heap, const sw_expr *call, sw_time_format_traits traits,
                                  sw_type *type)
{
    *type =
        SW_TEMPORAL_TYPE(traits.has_date ? SW_TIMESTAMP : SW_TIME, traits.has_nanos ? SW_NANOS : SW_MICROS);
    if (!traits.has_time && !traits.has_offset)
        *type = SW_TYPE(SW_DATE);
    if (!sw_is_none(call->args[2])) {
        sw_value name;
        bool known;
        SW_TRY(sw_bind_option(heap, call, 2, "type", SW_STR, &name));
        SW_TRY(sw_type_parse(heap, name.s.data, type, &known));
        if (!known || type->kind < SW_DATE || type->kind > SW_TIMESTAMP)
            return sw_bind_mismatch(heap, call, 2, "\"date\", \"time\" or \"timestamp\" for `type`");
    }
    if (traits.has_offset && type->kind == SW_TIMESTAMP && !type->zone)
        type->zone = "UTC";
    return SW_OK;
}

static sw_status bind_strptime(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_strptime};
    format_rule *rule;
    sw_type type;
    sw_value strict;
    SW_TRY(start_rule(heap, call, true, &rule));
    if (!rule->traits.has_date && !rule->traits.has_time)
        return sw_bind_mismatch(heap, call, 1, "a format such as \"%d/%m/%Y %H:%M\"");
    SW_TRY(find_parsed_type(heap, call, rule->traits, &type));
    SW_TRY(sw_bind_option(heap, call, 3, "strict", SW_BOOL, &strict));
    SW_TRY(sw_clock_of(heap, type, &rule->clock));
    /* An inferred column may hold 20260102 as an int. */
    if (call->args[0]->type.kind != SW_INT)
        SW_TRY(sw_bind_expect(heap, call, 0, SW_STR));
    SW_TRY(SW_BIND(heap, call, &kernel, rule, type, SW_TYPE(SW_STR)));
    call->can_fail = rule->strict = strict.i;
    return SW_OK;
}

static sw_status run_strftime(sw_run *run)
{
    const format_rule *rule = run->data;
    const sw_clock *clock = &rule->clock;
    const int64_t unit = SW_SECOND_NANOS / clock->second.divisor;
    char *text = sw_buffer_scratch(run->scratch, rule->traits.most_bytes);
    SW_NEED(sw_heap_ctx(run->heap), text);
    const sw_divider step = sw_divider_of(rule->traits.finest_nanos);
    sw_zone_span recent = {0};
    sw_moment last = {0};
    for (size_t i = 0; i < run->rows; i++) {
        const int64_t value = sw_run_wants(run, i) ? run->in[0].ints[i] : 0;
        const sw_wall_time wall = sw_clock_split(clock, value, sw_clock_lead(clock, value, &recent));
        const sw_moment moment = {wall.days, sw_divide(step, wall.units * unit) * step.divisor,
                                  recent.offset};
        /* Rows mostly come in order of time, so neighbours often have one text. */
        if (i && moment.days == last.days && moment.nanos == last.nanos && moment.offset == last.offset) {
            run->out->strs[i] = run->out->strs[i - 1];
            continue;
        }
        last = moment;
        const char *end = sw_time_format_write(rule->format, moment, text);
        SW_TRY(sw_run_copy_text(run, i, (sw_str){text, (size_t)(end - text)}));
    }
    return SW_OK;
}

static sw_status bind_strftime(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_strftime, .builds_text = true};
    format_rule *rule;
    SW_TRY(start_rule(heap, call, false, &rule));
    SW_TRY(sw_bind_clock(heap, call, !rule->traits.has_date, &rule->clock));
    return SW_BIND(heap, call, &kernel, rule, SW_TYPE(SW_STR), rule->clock.type);
}

const sw_function sw_time_text_functions[] = {
    {{"strptime", "x, format, type=None, strict=True",
      "Reads a date, time or timestamp, whichever the % format holds. Other text is an error, or null with "
      "strict=False.",
      SW_EXAMPLE("\"02/01/2026\"", "col(\"x\").strptime(\"%d/%m/%Y\")"), "x\n2026-01-02\n"},
     .bind = bind_strptime},
    {{"strftime", "x, format", "Writes a date, time or timestamp by a % format, in English.",
      SW_EXAMPLE("date(2026, 1, 2)", "col(\"x\").strftime(\"%a %-d %b %Y\")"), "x\nFri 2 Jan 2026\n"},
     .bind = bind_strftime},
    {.doc.name = NULL},
};
