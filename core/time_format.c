#include "core/time_format.h"

#include <strings.h>

#include "core/calendar.h"
#include "core/digits.h"

static const char *const MONTHS[] = {"January", "February", "March",     "April",   "May",      "June",
                                     "July",    "August",   "September", "October", "November", "December"};
static const char *const WEEKDAYS[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                       "Friday", "Saturday", "Sunday"};
static const char *const HALF_DAYS[] = {"AM", "PM"};

enum { FIELD_BYTES_MAX = 32 };

typedef struct {
    char letter;
    char flag;  /* One of - . : or 0. */
    int digits; /* Of a fraction; 0 if not given. */
} directive;

/* `at` is after the %. Gives the rest of the format. */
SW_INLINE const char *take_directive(const char *at, directive *found)
{
    *found = (directive){0};
    if (*at == '-' || *at == '.' || *at == ':')
        found->flag = *at++;
    if (*at == '3' || *at == '6' || *at == '9')
        found->digits = *at++ - '0';
    found->letter = *at;
    return at + (*at != '\0');
}

SW_INLINE const char *expansion_of(char letter)
{
    return letter == 'F' ? "%Y-%m-%d" : letter == 'T' ? "%H:%M:%S" : letter == 'R' ? "%H:%M" : NULL;
}

static bool is_one_of(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

static bool is_usable(directive found, bool for_reading)
{
    if (((found.digits || found.flag == '.') && found.letter != 'f') ||
        (found.flag == ':' && found.letter != 'z'))
        return false;
    return is_one_of(found.letter, "YymbBdejaAHIpMSsfzFTR%") ||
           (!for_reading && is_one_of(found.letter, "uwGV"));
}

static int64_t step_of(char letter)
{
    const int64_t seconds = is_one_of(letter, "SsT")   ? 1
                            : is_one_of(letter, "MR")  ? 60
                            : is_one_of(letter, "HIp") ? 3600
                                                       : SW_DAY_SECONDS;
    return letter == 'f' ? 1 : seconds * SW_SECOND_NANOS;
}

sw_time_format_traits sw_time_format_check(const char *format, bool for_reading)
{
    sw_time_format_traits traits = {.finest_nanos = SW_DAY_SECONDS * SW_SECOND_NANOS,
                                    .most_bytes = strlen(format)};
    for (const char *at = format; (at = strchr(at, '%'));) {
        const char *start = at;
        directive found;
        at = take_directive(at + 1, &found);
        if (!is_usable(found, for_reading))
            return (sw_time_format_traits){.unknown = start};
        traits.has_date |= is_one_of(found.letter, "YymbBdejaAsFuwGV");
        traits.has_time |= is_one_of(found.letter, "HIpMSsfTR");
        traits.has_offset |= found.letter == 'z';
        traits.has_epoch |= found.letter == 's';
        traits.has_nanos |= found.digits == 9;
        traits.finest_nanos = SW_MIN(traits.finest_nanos, step_of(found.letter));
        traits.most_bytes += FIELD_BYTES_MAX;
    }
    return traits;
}

/* ---- Reading ---- */

typedef struct {
    const char *at, *end;
    int64_t year, month, day, day_of_year, weekday; /* The last two are 0 if not given. */
    int64_t hour, minute, second, nanos, half_day;  /* half_day is 1 for AM and 2 for PM. */
    int64_t offset, epoch;
    bool has_epoch;
} reader;

SW_INLINE bool take_char(reader *self, char wanted)
{
    const bool found = self->at < self->end && *self->at == wanted;
    self->at += found;
    return found;
}

SW_INLINE bool take_number(reader *self, int least_digits, int most_digits, int64_t *number)
{
    const char *start = self->at, *at = start;
    int64_t sum = 0;
    for (; at < self->end && at - start < most_digits && sw_is_digit(*at); at++)
        sum = sum * 10 + (*at - '0');
    self->at = at;
    *number = sum;
    return at - start >= least_digits;
}

/* The whole name or its first three letters, in any case. Counts from 1. */
static bool take_name(reader *self, const char *const *names, int count, int64_t *number)
{
    const size_t left = (size_t)(self->end - self->at);
    for (*number = 1; *number <= count; ++*number) {
        const char *name = names[*number - 1];
        const size_t size = strlen(name), short_size = SW_MIN(size, 3);
        if (left < short_size || strncasecmp(self->at, name, short_size) != 0)
            continue;
        self->at += left >= size && strncasecmp(self->at, name, size) == 0 ? size : short_size;
        return true;
    }
    return false;
}

static bool take_fraction(reader *self, directive found)
{
    if (found.flag == '.' && !take_char(self, '.'))
        return true;
    const char *start = self->at;
    if (!take_number(self, found.digits ? found.digits : 1, found.digits ? found.digits : 9, &self->nanos))
        return false;
    self->nanos *= (int64_t)sw_powers_of_ten[9 - (self->at - start)];
    return true;
}

static bool take_offset(reader *self)
{
    if (take_char(self, 'Z'))
        return true;
    const bool west = take_char(self, '-');
    int64_t hours, minutes = 0;
    if ((!west && !take_char(self, '+')) || !take_number(self, 2, 2, &hours))
        return false;
    const bool has_minutes = take_char(self, ':') || (self->at < self->end && sw_is_digit(*self->at));
    if (has_minutes && !take_number(self, 2, 2, &minutes))
        return false;
    self->offset = (west ? -1 : 1) * (hours * 3600 + minutes * 60);
    return hours < 24 && minutes < 60;
}

static bool take_epoch(reader *self)
{
    const bool negative = take_char(self, '-');
    self->has_epoch = take_number(self, 1, 18, &self->epoch);
    self->epoch *= negative ? -1 : 1;
    return self->has_epoch;
}

static bool take_short_year(reader *self)
{
    const bool found = take_number(self, 2, 2, &self->year);
    self->year += self->year < 69 ? 2000 : 1900; /* As POSIX has it. */
    return found;
}

static bool take_format(reader *self, const char *format);

static bool take_field(reader *self, directive found)
{
    switch (found.letter) {
    case 'Y': return take_number(self, 4, 4, &self->year);
    case 'y': return take_short_year(self);
    case 'm': return take_number(self, 1, 2, &self->month);
    case 'b':
    case 'B': return take_name(self, MONTHS, SW_COUNT(MONTHS), &self->month);
    case 'e': take_char(self, ' '); return take_number(self, 1, 2, &self->day);
    case 'd': return take_number(self, 1, 2, &self->day);
    case 'j': return take_number(self, 1, 3, &self->day_of_year) && self->day_of_year;
    case 'a':
    case 'A': return take_name(self, WEEKDAYS, SW_COUNT(WEEKDAYS), &self->weekday);
    case 'I': return take_number(self, 1, 2, &self->hour) && self->hour && self->hour <= 12;
    case 'H': return take_number(self, 1, 2, &self->hour);
    case 'p': return take_name(self, HALF_DAYS, SW_COUNT(HALF_DAYS), &self->half_day);
    case 'M': return take_number(self, 1, 2, &self->minute);
    case 'S': return take_number(self, 1, 2, &self->second);
    case 's': return take_epoch(self);
    case 'f': return take_fraction(self, found);
    case 'z': return take_offset(self);
    case '%': return take_char(self, '%');
    default: return take_format(self, expansion_of(found.letter));
    }
}

static bool take_format(reader *self, const char *format)
{
    for (bool matches = true; matches;) {
        directive found;
        if (!*format)
            return true;
        if (*format == '%') {
            format = take_directive(format + 1, &found);
            matches = take_field(self, found);
        } else {
            matches = take_char(self, *format++);
        }
    }
    return false;
}

static bool find_day(const reader *self, int64_t *days)
{
    if (self->day_of_year) {
        *days = sw_days_from_civil(self->year, 1, 1) + self->day_of_year - 1;
        return *days < sw_days_from_civil(self->year + 1, 1, 1);
    }
    *days = sw_days_from_civil(self->year, (int)self->month, (int)self->day);
    return sw_civil_is_valid(self->year, (int)self->month, (int)self->day);
}

bool sw_time_format_read(const char *format, sw_str text, sw_moment *moment)
{
    reader self = {text.data, text.data + text.size, .year = 1970, .month = 1, .day = 1};
    if (!take_format(&self, format) || self.at != self.end || !find_day(&self, &moment->days))
        return false;
    /* With %H, an hour past 12 already is in the afternoon. */
    if (self.half_day && self.hour <= 12)
        self.hour = self.hour % 12 + (self.half_day == 2 ? 12 : 0);
    int64_t seconds = self.hour * 3600 + self.minute * 60 + self.second;
    if (self.has_epoch) {
        moment->days = sw_floor_div(self.epoch + self.offset, SW_DAY_SECONDS);
        seconds = sw_floor_mod(self.epoch + self.offset, SW_DAY_SECONDS);
    }
    moment->nanos = seconds * SW_SECOND_NANOS + self.nanos;
    moment->offset = (int32_t)self.offset;
    return self.hour < 24 && self.minute < 60 && self.second < 60 &&
           (!self.weekday || self.weekday == sw_weekday(moment->days));
}

/* ---- Writing ---- */

typedef struct {
    sw_moment moment;
    sw_civil date;
    int seconds; /* Since midnight. */
} fields;

static char *put_number(char *out, int64_t number, int width)
{
    if (width == 2 && number >= 0 && number < 100) {
        *out++ = (char)('0' + number / 10);
        *out++ = (char)('0' + number % 10);
        return out;
    }
    if (number < 0)
        *out++ = '-';
    const uint64_t size = number < 0 ? -(uint64_t)number : (uint64_t)number;
    for (; width > 1 && size < sw_powers_of_ten[width - 1]; width--)
        *out++ = '0';
    return sw_write_digits(out, size);
}

static char *put_name(char *out, const char *name, bool whole)
{
    return mempcpy(out, name, whole ? strlen(name) : 3);
}

static char *put_fraction(char *out, int64_t nanos, directive found)
{
    int digits = found.digits ? found.digits : 6;
    if (found.flag == '.') {
        if (!found.digits && !nanos)
            return out;
        *out++ = '.';
        digits = found.digits ? found.digits : nanos % 1000 ? 9 : nanos % 1000000 ? 6 : 3;
    }
    return put_number(out, nanos / (int64_t)sw_powers_of_ten[9 - digits], digits);
}

static char *put_offset(char *out, int32_t offset, bool colon)
{
    *out++ = offset < 0 ? '-' : '+';
    const int32_t minutes = (offset < 0 ? -offset : offset) / 60;
    out = put_number(out, minutes / 60, 2);
    if (colon)
        *out++ = ':';
    return put_number(out, minutes % 60, 2);
}

/* A week belongs to the year of its Thursday. */
static char *put_iso_week(char *out, int64_t days, char letter, int width)
{
    const int64_t thursday = days - sw_weekday(days) + 4, year = sw_civil_from_days(thursday).year;
    return letter == 'G' ? put_number(out, year, 2 * width)
                         : put_number(out, (thursday - sw_days_from_civil(year, 1, 1)) / 7 + 1, width);
}

static char *put_format(char *out, const char *format, const fields *time);

static char *put_field(char *out, directive found, const fields *time)
{
    const int width = found.flag == '-' ? 0 : 2, hour = time->seconds / 3600;
    const int64_t days = time->moment.days;
    switch (found.letter) {
    case 'Y': return put_number(out, time->date.year, 2 * width);
    case 'y': return put_number(out, sw_floor_mod(time->date.year, 100), width);
    case 'm': return put_number(out, time->date.month, width);
    case 'b':
    case 'B': return put_name(out, MONTHS[time->date.month - 1], found.letter == 'B');
    case 'd': return put_number(out, time->date.day, width);
    case 'e': *out = ' '; return put_number(out + (width && time->date.day < 10), time->date.day, 0);
    case 'j': return put_number(out, days - sw_days_from_civil(time->date.year, 1, 1) + 1, width ? 3 : 0);
    case 'a':
    case 'A': return put_name(out, WEEKDAYS[sw_weekday(days) - 1], found.letter == 'A');
    case 'u': return put_number(out, sw_weekday(days), 0);
    case 'w': return put_number(out, sw_weekday(days) % 7, 0);
    case 'G':
    case 'V': return put_iso_week(out, days, found.letter, width);
    case 'H': return put_number(out, hour, width);
    case 'I': return put_number(out, (hour + 11) % 12 + 1, width);
    case 'p': return put_name(out, HALF_DAYS[hour >= 12], true);
    case 'M': return put_number(out, time->seconds / 60 % 60, width);
    case 'S': return put_number(out, time->seconds % 60, width);
    case 's':
        return put_number(out,
                          (int64_t)((sw_wide)days * SW_DAY_SECONDS + time->seconds - time->moment.offset), 0);
    case 'f': return put_fraction(out, time->moment.nanos % SW_SECOND_NANOS, found);
    case 'z': return put_offset(out, time->moment.offset, found.flag == ':');
    case '%': *out = '%'; return out + 1;
    default: return put_format(out, expansion_of(found.letter), time);
    }
}

static char *put_format(char *out, const char *format, const fields *time)
{
    while (*format) {
        directive found;
        if (*format == '%') {
            format = take_directive(format + 1, &found);
            out = put_field(out, found, time);
        } else {
            *out++ = *format++;
        }
    }
    return out;
}

char *sw_time_format_write(const char *format, sw_moment moment, char *out)
{
    const fields time = {moment, sw_civil_from_days(moment.days), (int)(moment.nanos / SW_SECOND_NANOS)};
    return put_format(out, format, &time);
}
