#include "core/calendar.h"

int64_t sw_add_months(int64_t days, int64_t months)
{
    const sw_civil from = sw_civil_from_days(days);
    const int64_t total = from.year * 12 + (from.month - 1) + months;
    const int64_t year = sw_floor_div(total, 12);
    const int month = (int)sw_floor_mod(total, 12) + 1;
    return sw_days_from_civil(year, month, SW_MIN(from.day, sw_days_in_month(year, month)));
}

static const struct {
    const char *name;
    sw_interval size;
} interval_units[] = {
    {"ns", {.nanos = 1}},
    {"us", {.nanos = 1000}},
    {"ms", {.nanos = 1000000}},
    {"s", {.nanos = SW_SECOND_NANOS}},
    {"m", {.nanos = 60 * SW_SECOND_NANOS}},
    {"h", {.nanos = 3600 * SW_SECOND_NANOS}},
    {"d", {.days = 1}},
    {"w", {.days = 7, .in_weeks = true}},
    {"mo", {.months = 1}},
    {"q", {.months = 3}},
    {"y", {.months = 12}},
};

static bool add_times(int64_t *total, int64_t count, int64_t size)
{
    int64_t product;
    return !__builtin_mul_overflow(count, size, &product) && !__builtin_add_overflow(*total, product, total);
}

static bool add_part(sw_interval *interval, int64_t count, sw_str unit)
{
    for (size_t i = 0; i < SW_COUNT(interval_units); i++) {
        if (!sw_str_equal(unit, sw_str_of(interval_units[i].name)))
            continue;
        const sw_interval size = interval_units[i].size;
        interval->in_weeks &= size.in_weeks;
        return add_times(&interval->months, count, size.months) &&
               add_times(&interval->days, count, size.days) && add_times(&interval->nanos, count, size.nanos);
    }
    return false;
}

bool sw_interval_parse(sw_str text, sw_interval *interval)
{
    const char *at = text.data, *end = at + text.size;
    const int sign = at < end && *at == '-' ? -1 : 1;
    at += at < end && (*at == '-' || *at == '+');
    *interval = (sw_interval){.in_weeks = true};
    do {
        const char *digits = at;
        int64_t count = 0;
        for (; at < end && *at >= '0' && *at <= '9'; at++) {
            if (!add_times(&count, count, 9) || !add_times(&count, *at - '0', 1))
                return false;
        }
        const char *unit = at;
        while (at < end && *at >= 'a' && *at <= 'z')
            at++;
        if (unit == digits || !add_part(interval, sign * count, (sw_str){unit, (size_t)(at - unit)}))
            return false;
    } while (at < end);
    return interval->months == (int32_t)interval->months && interval->days == (int32_t)interval->days;
}

bool sw_interval_length(sw_interval interval, int64_t units_per_second, int64_t *length)
{
    const int64_t unit_nanos = SW_SECOND_NANOS / units_per_second;
    *length = interval.nanos / unit_nanos;
    return interval.months == 0 && interval.nanos % unit_nanos == 0 &&
           add_times(length, interval.days, SW_DAY_SECONDS * units_per_second);
}
