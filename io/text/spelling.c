#include "io/text/spelling.h"

#include <strings.h>

#include "core/calendar.h"
#include "core/digits.h"
#include "core/text.h"

static size_t count_digits(const char *at, const char *end)
{
    const char *start = at;
    while (at < end && sw_is_digit(*at))
        at++;
    return (size_t)(at - start);
}

/* The size of a mark between groups of digits, or 0. */
static size_t group_mark_size(const char *at, const char *end, char decimal_mark)
{
    static const char *const marks[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"};
    for (size_t i = 0; at < end && *at != decimal_mark && i < SW_COUNT(marks); i++) {
        const size_t size = strlen(marks[i]);
        if (*at == marks[i][0] && (size_t)(end - at) >= size && memcmp(at, marks[i], size) == 0)
            return size;
    }
    return 0;
}

/* Copies the groups of three after the first one. Returns where they end, or NULL. */
static const char *copy_groups(const char *at, const char *end, char mark, sw_plain_number *number)
{
    for (size_t size; (size = group_mark_size(at, end, mark)); at += size + 3) {
        if (count_digits(at + size, end) != 3 || (number->group_mark && number->group_mark != at[size - 1]))
            return NULL;
        number->group_mark = at[size - 1];
        memcpy(number->text + number->size, at + size, 3);
        number->size += 3;
    }
    return at;
}

bool sw_spell_out_number(sw_str text, char mark, sw_plain_number *number)
{
    static const char unicode_minus[] = "\u2212";
    const char *at = text.data, *end = at + text.size;
    if (!text.size || text.size > SW_NUMBER_BYTES)
        return false;
    number->size = 0;
    number->group_mark = 0;
    if (*at == '-' || *at == '+') {
        number->text[number->size++] = *at++;
    } else if (text.size > strlen(unicode_minus) && memcmp(at, unicode_minus, strlen(unicode_minus)) == 0) {
        number->text[number->size++] = '-';
        at += strlen(unicode_minus);
    }
    const size_t leading = count_digits(at, end);
    const bool may_have_groups = leading >= 1 && leading <= 3 && *at != '0';
    number->has_zero_pad = leading > 1 && *at == '0';
    memcpy(number->text + number->size, at, leading);
    number->size += leading;
    at = may_have_groups ? copy_groups(at + leading, end, mark, number) : at + leading;
    if (!at)
        return false;
    number->is_whole = at == end;
    char *tail = memcpy(number->text + number->size, at, (size_t)(end - at));
    number->size += (size_t)(end - at);
    size_t fraction = 0;
    if (at < end && *at == mark) {
        *tail = '.';
        fraction = count_digits(at + 1, end);
        at += 1 + fraction;
    }
    return leading + fraction > 0 && (at == end || (*at | 0x20) == 'e');
}

/* A number, or the name of a month, with what follows it. */
typedef struct {
    int value;
    size_t digits; /* 0 for a name. */
    char mark;
} date_part;

static int month_named(sw_str name)
{
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    for (int month = 0; month < 12; month++) {
        const bool is_short = name.size == 3 || (name.size == 4 && month == 8);
        if ((is_short || name.size == strlen(months[month])) &&
            strncasecmp(name.data, months[month], name.size) == 0)
            return month + 1;
    }
    return 0;
}

static bool take_part(const char **next, const char *end, date_part *part)
{
    const char *at = *next;
    *part = (date_part){.digits = count_digits(at, end)};
    if (part->digits > 4)
        return false;
    for (size_t i = 0; i < part->digits; i++)
        part->value = part->value * 10 + *at++ - '0';
    if (!part->digits) {
        while (at < end && (*at | 0x20) >= 'a' && (*at | 0x20) <= 'z')
            at++;
        part->value = month_named((sw_str){*next, (size_t)(at - *next)});
    }
    part->mark = at < end ? *at++ : 0;
    if ((part->mark == ',' || part->mark == '.') && at < end && *at == ' ')
        at++;
    *next = at;
    return part->digits || part->value;
}

static bool set_date(sw_spelled_time *time, int year, date_part month, date_part day)
{
    if (month.digits > 2 || day.digits < 1 || day.digits > 2 ||
        !sw_civil_is_valid(year, month.value, day.value))
        return false;
    time->days = sw_days_from_civil(year, month.value, day.value);
    return true;
}

/* Fills in the days. */
static void order_parts(const date_part parts[3], sw_spelled_date *date)
{
    const bool has_name = !parts[0].digits || !parts[1].digits;
    const char mark = parts[0].mark;
    if (!mark || !parts[1].mark || !strchr(has_name ? " -/.," : "-/.", mark) ||
        (has_name ? !strchr(" -/.,", parts[1].mark) : parts[1].mark != mark))
        return;
    /* With dots or dashes, 10.11.12 is as likely a version or a code. */
    date->has_short_year = parts[0].digits < 4 && parts[2].digits == 2 && (has_name || mark == '/');
    const int year = parts[2].value + (date->has_short_year ? 2000 : 0);
    if (parts[0].digits == 4) {
        date->day_first = date->month_first =
            set_date(&date->as_day_first, parts[0].value, parts[1], parts[2]);
    } else if (parts[2].digits != 4 && !date->has_short_year) {
        return;
    } else if (has_name) {
        const int month = parts[0].digits ? 1 : 0;
        date->day_first = date->month_first =
            set_date(&date->as_day_first, year, parts[month], parts[1 - month]);
    } else {
        date->day_first = set_date(&date->as_day_first, year, parts[1], parts[0]);
        /* Wherever dots are used, the day comes first. */
        date->month_first = mark != '.' && set_date(&date->as_month_first, year, parts[0], parts[1]);
        date->orders_differ = parts[0].value != parts[1].value;
        return;
    }
    date->as_month_first.days = date->as_day_first.days;
}

bool sw_spell_out_date(sw_str text, sw_spelled_date *date)
{
    const char *at = text.data, *end = at + text.size;
    date_part parts[3];
    for (int i = 0; i < 3; i++)
        if (!take_part(&at, end, &parts[i]))
            return false;
    sw_spelled_time time = {0};
    const char mark = parts[2].mark;
    if (mark ? !strchr(" T,", mark) || !sw_parse_clock(sw_trim((sw_str){at, (size_t)(end - at)}), &time)
             : !sw_is_digit(end[-1]))
        return false;
    *date = (sw_spelled_date){.as_day_first = time, .as_month_first = time};
    order_parts(parts, date);
    return date->day_first || date->month_first;
}

bool sw_spell_out_by_format(sw_str text, const char *format, sw_time_format_traits traits,
                            sw_spelled_time *time)
{
    sw_moment moment;
    if (!sw_time_format_read(format, text, &moment))
        return false;
    *time = (sw_spelled_time){moment.days, moment.nanos, moment.offset, traits.has_time, traits.has_offset};
    return true;
}
