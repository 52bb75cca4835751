#include "core/zone_rule.h"

#include "core/calendar.h"

static bool take(const char **at, char wanted)
{
    const bool found = **at == wanted;
    *at += found;
    return found;
}

static bool take_number(const char **at, int low, int high, int *number)
{
    const char *start = *at;
    for (*number = 0; **at >= '0' && **at <= '9' && *number <= high; ++*at)
        *number = *number * 10 + (**at - '0');
    return *at > start && *number >= low && *number <= high;
}

static bool take_name(const char **at)
{
    if (take(at, '<')) {
        *at += strcspn(*at, ">\n");
        return take(at, '>');
    }
    const size_t size = strcspn(*at, "+-,0123456789\n");
    *at += size;
    return size > 0;
}

static bool take_time(const char **at, int32_t *time)
{
    const bool negative = !take(at, '+') && take(at, '-');
    int hours, minutes = 0, seconds = 0;
    if (!take_number(at, 0, 167, &hours) || (take(at, ':') && !take_number(at, 0, 59, &minutes)) ||
        (take(at, ':') && !take_number(at, 0, 59, &seconds)))
        return false;
    *time = (negative ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
    return true;
}

/* POSIX counts westward. */
static bool take_offset(const char **at, int32_t *offset)
{
    if (!take_time(at, offset))
        return false;
    *offset = -*offset;
    return true;
}

static bool take_day(const char **at, sw_zone_change *change)
{
    change->form = take(at, 'M') ? 'M' : take(at, 'J') ? 'J' : 'N';
    if (change->form != 'M')
        return take_number(at, change->form == 'J', 365, &change->day);
    return take_number(at, 1, 12, &change->month) && take(at, '.') && take_number(at, 1, 5, &change->week) &&
           take(at, '.') && take_number(at, 0, 6, &change->day);
}

static bool take_change(const char **at, sw_zone_change *change)
{
    change->time = 2 * 3600;
    return take(at, ',') && take_day(at, change) && (!take(at, '/') || take_time(at, &change->time));
}

bool sw_zone_rule_parse(const char *text, sw_zone_rule *rule)
{
    *rule = (sw_zone_rule){0};
    if (!take_name(&text) || !take_offset(&text, &rule->standard))
        return false;
    rule->has_daylight = take_name(&text);
    rule->daylight = rule->standard + 3600;
    if (rule->has_daylight && ((*text != ',' && !take_offset(&text, &rule->daylight)) ||
                               !take_change(&text, &rule->start) || !take_change(&text, &rule->end)))
        return false;
    return *text == '\n' || *text == '\0';
}

static int64_t day_of_change(const sw_zone_change *change, int64_t year)
{
    if (change->form == 'N')
        return sw_days_from_civil(year, 1, 1) + change->day;
    if (change->form == 'J')
        return change->day < 60 ? sw_days_from_civil(year, 1, 1) + change->day - 1
                                : sw_days_from_civil(year, 3, 1) + change->day - 60;
    const int64_t first = sw_days_from_civil(year, change->month, 1);
    const int day = (change->day - sw_weekday(first) + 7) % 7 + 7 * (change->week - 1);
    return first + (day < sw_days_in_month(year, change->month) ? day : day - 7);
}

static void narrow_span(sw_zone_span *span, int64_t instant, int64_t change, int32_t offset_after)
{
    if (change > instant) {
        span->until = SW_MIN(span->until, change);
    } else if (change >= span->from) {
        span->from = change;
        span->offset = offset_after;
    }
}

sw_zone_span sw_zone_rule_span_at(const sw_zone_rule *rule, int64_t instant)
{
    sw_zone_span span = {INT64_MIN, INT64_MAX, rule->standard};
    if (!rule->has_daylight)
        return span;
    /* Keeps the arithmetic in range for times billions of years away. */
    instant = SW_CLAMP(instant, INT64_MIN / 2, INT64_MAX / 2);
    const int64_t year = sw_civil_from_days(sw_floor_div(instant, SW_DAY_SECONDS)).year;
    for (int64_t near = year - 1; near <= year + 1; near++) {
        const int64_t start = day_of_change(&rule->start, near) * SW_DAY_SECONDS + rule->start.time;
        const int64_t end = day_of_change(&rule->end, near) * SW_DAY_SECONDS + rule->end.time;
        narrow_span(&span, instant, start - rule->standard, rule->daylight);
        narrow_span(&span, instant, end - rule->daylight, rule->standard);
    }
    return span;
}
