#include "core/spelled_time.h"

#include <strings.h>

#include "core/calendar.h"
#include "core/digits.h"

/* Each `take` consumes the start of `rest` if that matches. */

static bool take(sw_str *rest, const char *word)
{
    const size_t size = strlen(word);
    if (rest->size < size || strncasecmp(rest->data, word, size) != 0)
        return false;
    *rest = (sw_str){rest->data + size, rest->size - size};
    return true;
}

static bool take_byte(sw_str *rest, char byte)
{
    if (!rest->size || rest->data[0] != byte)
        return false;
    *rest = (sw_str){rest->data + 1, rest->size - 1};
    return true;
}

static bool take_number(sw_str *rest, size_t least_digits, size_t most_digits, int largest, int *number)
{
    size_t size = 0;
    for (*number = 0; size < SW_MIN(most_digits, rest->size) && sw_is_digit(rest->data[size]); size++)
        *number = *number * 10 + rest->data[size] - '0';
    *rest = (sw_str){rest->data + size, rest->size - size};
    return size >= least_digits && *number <= largest;
}

static bool take_fraction(sw_str *rest, int *nanos)
{
    const size_t before = rest->size;
    if (!take_number(rest, 1, 9, 999999999, nanos))
        return false;
    *nanos *= (int)sw_powers_of_ten[9 - (before - rest->size)];
    while (take_byte(rest, '0')) {
    }
    return true;
}

static bool parse_offset(sw_str rest, int32_t *offset)
{
    *offset = 0;
    if (take(&rest, "Z") || take(&rest, "UTC") || take(&rest, "GMT"))
        return !rest.size;
    const bool behind = take_byte(&rest, '-');
    if (!behind && !take_byte(&rest, '+'))
        return false;
    int hours = 0, minutes = 0, seconds = 0;
    if (!take_number(&rest, 2, 2, 23, &hours))
        return false;
    if ((take_byte(&rest, ':') || rest.size) && !take_number(&rest, 2, 2, 59, &minutes))
        return false;
    if (take_byte(&rest, ':') && !take_number(&rest, 2, 2, 59, &seconds))
        return false;
    *offset = (behind ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
    return !rest.size;
}

bool sw_parse_clock(sw_str text, sw_spelled_time *moment)
{
    int hour = 0, minute = 0, second = 0, nanos = 0;
    if (!take_number(&text, 1, 2, 23, &hour) || !take_byte(&text, ':') ||
        !take_number(&text, 2, 2, 59, &minute))
        return false;
    if (take_byte(&text, ':')) {
        if (!take_number(&text, 2, 2, 59, &second))
            return false;
        if ((take_byte(&text, '.') || take_byte(&text, ',')) && !take_fraction(&text, &nanos))
            return false;
    }
    (void)(take_byte(&text, ' ') || take(&text, "\u202f"));
    const bool afternoon = take(&text, "PM");
    if (afternoon || take(&text, "AM")) {
        if (hour < 1 || hour > 12)
            return false;
        hour = hour % 12 + 12 * afternoon;
        take_byte(&text, ' ');
    }
    moment->nanos = (hour * 3600 + minute * 60 + second) * SW_SECOND_NANOS + nanos;
    moment->has_time = true;
    moment->has_offset = text.size > 0;
    moment->offset = 0;
    return !text.size || parse_offset(text, &moment->offset);
}

bool sw_parse_iso_time(sw_str text, sw_spelled_time *moment)
{
    int year = 0, month = 0, day = 0;
    if (!take_number(&text, 4, 4, 9999, &year) || !take_byte(&text, '-') ||
        !take_number(&text, 2, 2, 12, &month) || !take_byte(&text, '-') ||
        !take_number(&text, 2, 2, 31, &day) || !sw_civil_is_valid(year, month, day))
        return false;
    *moment = (sw_spelled_time){.days = sw_days_from_civil(year, month, day)};
    if (!text.size)
        return true;
    return (take_byte(&text, 'T') || take_byte(&text, ' ')) && sw_parse_clock(text, moment);
}

bool sw_spelled_time_value(const sw_spelled_time *moment, sw_type type, int64_t *value)
{
    if (moment->has_offset && !type.zone)
        return false;
    if (type.kind == SW_DATE) {
        *value = moment->days;
        return !moment->nanos;
    }
    const int64_t per_second = sw_units_per_second(type.unit), unit_nanos = SW_SECOND_NANOS / per_second;
    const sw_wide units =
        (sw_wide)(moment->days * SW_DAY_SECONDS - moment->offset) * per_second + moment->nanos / unit_nanos;
    *value = (int64_t)units;
    return moment->nanos % unit_nanos == 0 && units == *value;
}
