/* Columns, literals and parameters, and the two methods that only annotate an expression. */
#include "core/calendar.h"
#include "planner/methods/methods.h"

enum { SECOND_MICROS = 1000000 };

static sw_status bind_col(const sw_position *at, const sw_call *call, sw_bound *bound)
{
    return sw_bind_column_name(at, sw_arg(call, "name"), bound);
}

static sw_status bind_lit(const sw_position *at, const sw_call *call, sw_bound *bound)
{
    sw_binder *binder = at->scope->binder;
    bound->expr = sw_bind_constant(binder, sw_arg(call, "value"));
    if (!bound->expr || !sw_has_arg(call, "type"))
        return binder->ctx->status;
    sw_type type;
    SW_TRY(sw_type_of(binder, sw_arg(call, "type"), &type));
    bound->expr = sw_convert_literal(binder, bound->expr, type);
    return SW_OK;
}

static sw_status bind_alias(const sw_position *at, const sw_call *call, sw_bound *bound)
{
    SW_TRY(sw_bind_term(at, sw_arg(call, "x"), bound));
    bound->name = sw_get_text(call, "name");
    bound->needs_alias = false;
    return call->binder->ctx->status;
}

static sw_status give(const sw_position *at, sw_type type, sw_value value, sw_bound *bound)
{
    bound->expr = sw_expr_literal(at->scope->binder->heap, type, value);
    return at->scope->binder->ctx->status;
}

static sw_status bind_param(const sw_position *at, const sw_call *call, sw_bound *bound)
{
    sw_binder *binder = call->binder;
    const char *name = sw_get_text(call, "name");
    sw_type type;
    SW_NEED(binder->ctx, name);
    SW_TRY(sw_type_of(binder, sw_arg(call, "type"), &type));
    const char *text = sw_param_value(binder->params, name);
    binder->lacks_param = !text;
    if (!text)
        return sw_fail_unset_param(binder->ctx, binder->params, name);
    const sw_type written = sw_infer_type(sw_str_of(text));
    if (type.kind == SW_TIMESTAMP && !type.zone && written.kind == SW_TIMESTAMP)
        type.zone = written.zone;
    sw_value value = {0};
    if (type.kind == SW_LIST || !sw_is_utf8(sw_str_of(text)) ||
        !sw_parse_value_in(binder->heap, type, sw_str_of(text), &value))
        return SW_MISTAKE(binder, call->term, "the parameter \"%s\" is \"%s\", which is no %s%s",
                          SW_SHOWN(name), SW_SHOWN(text), sw_type_name(type).text,
                          type.kind == SW_DATE ? "; write it like 2026-01-02" : "");
    return give(at, type, value, bound);
}

static sw_status get_days(const sw_call *call, int64_t *days)
{
    int64_t year = 0, month = 0, day = 0;
    SW_TRY(sw_get_int(call, "year", 1, &year));
    SW_TRY(sw_get_int(call, "month", 1, &month));
    SW_TRY(sw_get_int(call, "day", 1, &day));
    if (year > 9999 || month > 12 || day > 31 || !sw_civil_is_valid(year, (int)month, (int)day))
        return SW_MISTAKE(call->binder, call->term, "there is no day %lld in month %lld of the year %lld",
                          (long long)day, (long long)month, (long long)year);
    *days = sw_days_from_civil(year, (int)month, (int)day);
    return SW_OK;
}

static sw_status get_micros(const sw_call *call, int64_t *micros)
{
    static const struct {
        const char *name;
        int64_t count;
    } PARTS[] = {{"hour", 24}, {"minute", 60}, {"second", 60}, {"microsecond", SECOND_MICROS}};
    *micros = 0;
    for (size_t i = 0; i < SW_COUNT(PARTS); i++) {
        int64_t value = 0;
        SW_TRY(sw_get_int(call, PARTS[i].name, 0, &value));
        if (value >= PARTS[i].count)
            return SW_MISTAKE(call->binder, sw_arg(call, PARTS[i].name), "`%s` of %s must be under %lld",
                              PARTS[i].name, call->name, (long long)PARTS[i].count);
        *micros = *micros * PARTS[i].count + value;
    }
    return SW_OK;
}

static sw_status bind_date(const sw_position *at, const sw_call *call, sw_bound *bound)
{
    int64_t days = 0;
    SW_TRY(get_days(call, &days));
    return give(at, SW_TYPE(SW_DATE), (sw_value){.i = days}, bound);
}

static sw_status bind_time(const sw_position *at, const sw_call *call, sw_bound *bound)
{
    int64_t micros = 0;
    SW_TRY(get_micros(call, &micros));
    return give(at, SW_TEMPORAL_TYPE(SW_TIME, SW_MICROS), (sw_value){.i = micros}, bound);
}

static sw_status bind_datetime(const sw_position *at, const sw_call *call, sw_bound *bound)
{
    int64_t days = 0, micros = 0;
    SW_TRY(get_days(call, &days));
    SW_TRY(get_micros(call, &micros));
    micros += days * SW_DAY_SECONDS * SECOND_MICROS;
    return give(at, SW_TEMPORAL_TYPE(SW_TIMESTAMP, SW_MICROS), (sw_value){.i = micros}, bound);
}

static sw_status bind_duration(const sw_position *at, const sw_call *call, sw_bound *bound)
{
    const char *text = sw_get_text(call, "text");
    SW_NEED(call->binder->ctx, text);
    sw_interval interval;
    if (!sw_interval_parse(sw_str_of(text), &interval))
        return SW_MISTAKE(call->binder, call->args[0], "\"%s\" is no duration; " SW_INTERVAL_HINT,
                          SW_SHOWN(text));
    for (sw_unit unit = SW_MICROS; unit <= SW_NANOS; unit++) {
        sw_value length = {0};
        if (sw_interval_length(interval, sw_units_per_second(unit), &length.i))
            return give(at, SW_TEMPORAL_TYPE(SW_DURATION, unit), length, bound);
    }
    return SW_MISTAKE(call->binder, call->args[0],
                      "\"%s\" is too long or has no fixed length; use .offset_by(\"%s\")", SW_SHOWN(text),
                      SW_SHOWN(text));
}

static sw_status bind_float(const sw_position *at, const sw_call *call, sw_bound *bound)
{
    const char *text = sw_get_text(call, "text");
    SW_NEED(call->binder->ctx, text);
    sw_value value = {0};
    if (!sw_parse_float(sw_str_of(text), &value.f))
        return SW_MISTAKE(call->binder, call->args[0], "\"%s\" is no number", SW_SHOWN(text));
    return give(at, SW_FLOAT64, value, bound);
}

#define ONE_ROW "frame({\"n\": [1]})"

const sw_method sw_value_methods[] = {
    {{"col", "name", "The column of that name.", "frame({\"a\": [1], \"b\": [2]}).select(col(\"b\"))",
      "b\n2\n"},
     .value = bind_col},
    {{"lit", "value, type=None", "A constant, of that type if one is given.",
      ONE_ROW ".select(a=lit(\"n\"), b=lit(\"1.5\", \"decimal(4,2)\"))", "a,b\nn,1.50\n"},
     .value = bind_lit},
    {{"param", "name, type=\"str\"", "The value of a parameter, read as that type.",
      ONE_ROW ".select(later=param(\"today\", \"date\") > date(2000, 1, 1))", "later\ntrue\n"},
     .value = bind_param},
    {{"date", "year, month, day", "A date.", ONE_ROW ".select(d=date(2026, 1, 2))", "d\n2026-01-02\n"},
     .value = bind_date},
    {{"datetime", "year, month, day, hour=0, minute=0, second=0, microsecond=0",
      "A timestamp without a zone.", ONE_ROW ".select(t=datetime(2026, 1, 2, 9, 30))",
      "t\n2026-01-02T09:30:00\n"},
     .value = bind_datetime},
    {{"time", "hour, minute=0, second=0, microsecond=0", "A time of day.", ONE_ROW ".select(t=time(9, 30))",
      "t\n09:30:00\n"},
     .value = bind_time},
    {{"duration", "text", "A fixed length of time, such as \"500ms\", \"1h30m\" or \"1w\".",
      ONE_ROW ".select(t=datetime(2026, 1, 2) + duration(\"1h30m\"))", "t\n2026-01-02T01:30:00\n"},
     .value = bind_duration},
    {{"float", "text", "A float that has no literal: \"nan\", \"inf\" or \"-inf\".",
      ONE_ROW ".select(missing=float(\"nan\").is_nan())", "missing\ntrue\n"},
     .value = bind_float},
    {{"alias", "x, name", "Names the column that an expression makes.",
      ONE_ROW ".select((col(\"n\") + 1).alias(\"next\"))", "next\n2\n"},
     .value = bind_alias},
    {{"over", "x, keys=None, order_by=None, descending=False",
      "Computes the aggregates and windows in `x` within each group of `keys`, and keeps every row in its "
      "place.",
      "frame({\"k\": [1, 2, 1], \"n\": [5, 6, 7]}).with_columns(total=col(\"n\").sum().over(\"k\"))",
      "k,n,total\n1,5,12\n2,6,6\n1,7,12\n"},
     .value = sw_bind_over},
    {.doc.name = NULL},
};
