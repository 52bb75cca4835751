#include "config/range.h"

#include <inttypes.h>
#include <stdlib.h>

#include "config/units.h"
#include "core/text.h"

#define DAY_NANOS (SW_DAY_SECONDS * SW_SECOND_NANOS)

/* Each with the stride that it has by default, and the finest that it can show. */
static const struct spelling {
    const char *format;
    sw_interval step;
    int64_t unit_nanos; /* 0 for months. */
} spellings[] = {
    {"%Y-%m", {.months = 1}, 0},
    {"%F", {.days = 1}, DAY_NANOS},
    {"%FT%H", {.nanos = 3600 * SW_SECOND_NANOS}, 3600 * SW_SECOND_NANOS},
    {"%FT%R", {.days = 1}, 60 * SW_SECOND_NANOS},
    {"%F %R", {.days = 1}, 60 * SW_SECOND_NANOS},
    {"%FT%T", {.days = 1}, SW_SECOND_NANOS},
    {"%F %T", {.days = 1}, SW_SECOND_NANOS},
    {"%FT%TZ", {.days = 1}, SW_SECOND_NANOS},
};

static const struct spelling *read_time(const char *text, sw_moment *moment)
{
    for (size_t i = 0; i < SW_COUNT(spellings); i++)
        if (sw_time_format_read(spellings[i].format, sw_str_of(text), moment))
            return &spellings[i];
    return NULL;
}

static sw_wide nanos_of(sw_moment moment)
{
    return (sw_wide)moment.days * DAY_NANOS + moment.nanos;
}

/* Counted from the first, so that a stride of 1mo from January 31 comes back to the 31st. */
static sw_moment time_at(const sw_backfill_values *values, int index)
{
    const sw_interval step = values->time_step;
    const sw_wide nanos = values->first_time.nanos + (sw_wide)step.nanos * index;
    const int64_t days = sw_add_months(values->first_time.days, step.months * index) + step.days * index;
    return (sw_moment){.days = days + (int64_t)(nanos / DAY_NANOS), .nanos = (int64_t)(nanos % DAY_NANOS)};
}

static sw_status set_count(sw_ctx *ctx, sw_backfill_values *values, sw_wide count)
{
    if (count < 1)
        return sw_fail(ctx, SW_USAGE, "--over: the range ends before it starts");
    if (count > SW_BACKFILL_VALUES_MAX)
        return sw_fail(ctx, SW_USAGE, "--over: a backfill may have at most %d values",
                       SW_BACKFILL_VALUES_MAX);
    values->count = (int)count;
    return SW_OK;
}

static bool is_multiple(sw_interval step, int64_t unit_nanos)
{
    return unit_nanos ? step.nanos % unit_nanos == 0 : !step.days && !step.nanos;
}

static sw_status parse_times(sw_ctx *ctx, const char *first, const char *last, const char *step,
                             sw_backfill_values *values)
{
    sw_moment end;
    const struct spelling *spelling = read_time(first, &values->first_time);
    const struct spelling *last_spelling = read_time(last, &end);
    if (!spelling || !last_spelling)
        return sw_fail(
            ctx, SW_USAGE,
            "--over: the ends \"%s\" and \"%s\" must both be whole numbers, or real dates or times such "
            "as 2026-01-31 and 2026-01-31T09:00:00",
            first, last);

    sw_interval *stride = &values->time_step;
    *stride = spelling->step;
    if (step && (!sw_interval_parse(sw_str_of(step), stride) ||
                 (stride->months <= 0 && stride->days <= 0 && stride->nanos <= 0) ||
                 !is_multiple(*stride, SW_SECOND_NANOS)))
        return sw_fail(ctx, SW_USAGE,
                       "--step: \"%s\" is not a stride of whole seconds; write it like 1h, 1d or 1mo", step);

    values->time_format = spelling->format;
    if (!is_multiple(*stride, spelling->unit_nanos))
        values->time_format = is_multiple(*stride, DAY_NANOS) ? "%F" : "%FT%T";

    /* An end that is a month or a day takes in all of it. */
    if (!last_spelling->unit_nanos)
        end.days = sw_add_months(end.days, 1) - 1;
    if (!last_spelling->unit_nanos || last_spelling->unit_nanos == DAY_NANOS)
        end.nanos = DAY_NANOS - 1;
    int count = 0;
    while (count <= SW_BACKFILL_VALUES_MAX && nanos_of(time_at(values, count)) <= nanos_of(end))
        count++;
    return set_count(ctx, values, count);
}

/* Eight digits at both ends that are dates are meant as dates: 20260131 is followed by 20260201. */
static bool are_compact_dates(const char *first, const char *last, sw_moment *start, sw_moment *end)
{
    return strlen(first) == 8 && strlen(last) == 8 && (first[0] == '2' || strncmp(first, "19", 2) == 0) &&
           sw_time_format_read("%Y%m%d", sw_str_of(first), start) &&
           sw_time_format_read("%Y%m%d", sw_str_of(last), end);
}

static sw_status parse_range(sw_heap *heap, const char *first, const char *last, const char *step,
                             sw_backfill_values *values)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    sw_moment start, finish;
    int64_t end = 0;
    const bool step_is_number = step && sw_parse_int(sw_str_of(step), &end);
    if (!step_is_number && are_compact_dates(first, last, &start, &finish)) {
        char dates[2][64] = {"", ""};
        sw_time_format_write("%F", start, dates[0]);
        sw_time_format_write("%F", finish, dates[1]);
        SW_TRY(parse_times(ctx, dates[0], dates[1], step, values));
        values->time_format = strcmp(values->time_format, "%F") == 0 ? "%Y%m%d" : values->time_format;
        return SW_OK;
    }
    if (!sw_parse_int(sw_str_of(first), &values->first_number) || !sw_parse_int(sw_str_of(last), &end))
        return parse_times(ctx, first, last, step, values);

    values->digits = first[0] == '0' ? (int)strlen(first) : 0;
    values->number_step = 1;
    if (step && (!sw_parse_int(sw_str_of(step), &values->number_step) || values->number_step < 1))
        return sw_fail(ctx, SW_USAGE, "--step: \"%s\" is not a whole number from 1 up", step);
    const sw_wide span = (sw_wide)end - values->first_number;
    return set_count(ctx, values, span < 0 ? 0 : span / values->number_step + 1);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static sw_status parse_list(sw_heap *heap, const char *text, sw_backfill_values *values)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    SW_TRY(sw_split_list(heap, text, &values->list));
    const size_t count = (size_t)values->list.count;
    if (!count)
        return sw_fail(ctx, SW_USAGE, "--over: %s has no values", values->name);
    const char **sorted = SW_NEW(heap, const char *, count);
    SW_NEED(ctx, sorted);
    memcpy(sorted, values->list.items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_text);
    for (size_t i = 1; i < count; i++)
        if (strcmp(sorted[i - 1], sorted[i]) == 0)
            return sw_fail(ctx, SW_USAGE, "--over: \"%s\" is listed twice", sorted[i]);
    return set_count(ctx, values, count);
}

sw_status sw_backfill_values_parse(const sw_config *config, const char *over, const char *step,
                                   sw_backfill_values *values)
{
    sw_heap *heap = config->heap;
    sw_ctx *ctx = sw_heap_ctx(heap);
    const char *equals = over ? strchr(over, '=') : NULL;
    *values = (sw_backfill_values){.name = equals ? sw_copy_text(heap, over, (size_t)(equals - over)) : ""};
    SW_NEED(ctx, values->name);
    if (!equals || !sw_is_param_name(values->name))
        return sw_fail(ctx, SW_USAGE, "a backfill needs --over NAME=FIRST..LAST or --over NAME=a,b,c");

    const char *text = sw_substitute(heap, equals + 1, (sw_params){&(sw_param){"today", config->today}, 1});
    if (!text && ctx->status == SW_PLAN) {
        sw_ctx_clear_error(ctx);
        return sw_fail(ctx, SW_USAGE, "--over: %s", ctx->message);
    }
    SW_NEED(ctx, text);
    const char *dots = strpbrk(text, ",\"'") ? NULL : strstr(text, "..");
    if (!dots && step)
        return sw_fail(ctx, SW_USAGE, "--step is for a range FIRST..LAST, and --over has a list");
    if (!dots)
        return parse_list(heap, text, values);
    const char *first = sw_copy_text(heap, text, (size_t)(dots - text));
    SW_NEED(ctx, first);
    return parse_range(heap, first, dots + 2, step, values);
}

const char *sw_backfill_value(const sw_backfill_values *values, sw_heap *heap, int index)
{
    if (values->list.count)
        return values->list.items[index];
    if (!values->time_format) {
        const int64_t number = (int64_t)(values->first_number + (sw_wide)values->number_step * index);
        return sw_format(heap, "%0*" PRId64, values->digits, number);
    }
    char text[128];
    const char *end = sw_time_format_write(values->time_format, time_at(values, index), text);
    return sw_copy_text(heap, text, (size_t)(end - text));
}
