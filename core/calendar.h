/* The proleptic Gregorian calendar, with a year 0, and spans of time written as "1h30m". */
#pragma once

#include "core/str.h"

#define SW_DAY_SECONDS INT64_C(86400)
#define SW_SECOND_NANOS INT64_C(1000000000)

/* Conversions are exact for days within plus or minus this, which every timestamp is. */
#define SW_DAYS_MAX (INT64_C(1) << 47)

typedef struct {
    int64_t year;
    int month, day; /* From 1. */
} sw_civil;

/* The divisor is positive. */
SW_INLINE int64_t sw_floor_div(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

SW_INLINE int64_t sw_floor_mod(int64_t value, int64_t divisor)
{
    return value % divisor + (value % divisor < 0 ? divisor : 0);
}

/* Both conversions count in 400-year eras of years that start in March, which puts the leap day last. */
enum { SW_ERA_DAYS = 146097, SW_EPOCH_FROM_ERA_START = 719468 };

/* Days since 1970-01-01. */
SW_INLINE int64_t sw_days_from_civil(int64_t year, int month, int day)
{
    year -= month <= 2;
    const int64_t era = sw_floor_div(year, 400);
    const uint32_t year_of_era = (uint32_t)(year - era * 400);
    const uint32_t day_of_year = (153 * (uint32_t)(month > 2 ? month - 3 : month + 9) + 2) / 5 + day - 1;
    const uint32_t day_of_era = year_of_era * 365 + year_of_era / 4 - year_of_era / 100 + day_of_year;
    return era * SW_ERA_DAYS + day_of_era - SW_EPOCH_FROM_ERA_START;
}

/* For under 2^30 days since 1 March of the year 0. It takes only 32 bits, so it vectorizes. */
SW_INLINE sw_civil sw_civil_from_era_start(uint32_t days)
{
    const uint32_t quarter_days = 4 * days + 3;
    const uint32_t century = quarter_days / SW_ERA_DAYS;
    const uint32_t in_century = quarter_days % SW_ERA_DAYS | 3;
    const uint32_t day_of_year = in_century % 1461 / 4;
    const uint32_t from_march = (5 * day_of_year + 2) / 153;
    const bool next_year = from_march >= 10;
    return (sw_civil){.year = century * 100 + in_century / 1461 + next_year,
                      .month = (int)(next_year ? from_march - 9 : from_march + 3),
                      .day = (int)(day_of_year - (153 * from_march + 2) / 5 + 1)};
}

SW_INLINE sw_civil sw_civil_from_days(int64_t days)
{
    days = (int64_t)((uint64_t)days + SW_EPOCH_FROM_ERA_START);
    sw_civil date = sw_civil_from_era_start((uint32_t)sw_floor_mod(days, SW_ERA_DAYS));
    date.year += sw_floor_div(days, SW_ERA_DAYS) * 400;
    return date;
}

SW_INLINE int sw_days_in_month(int64_t year, int month)
{
    if (month == 2)
        return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
    return 30 + ((month + month / 8) & 1);
}

SW_INLINE bool sw_civil_is_valid(int64_t year, int month, int day)
{
    return month >= 1 && month <= 12 && day >= 1 && day <= sw_days_in_month(year, month);
}

/* Monday is 1. */
SW_INLINE int sw_weekday(int64_t days)
{
    return (int)(sw_floor_mod(days, 7) + 3) % 7 + 1;
}

/* A day that the new month lacks becomes its last. */
int64_t sw_add_months(int64_t days, int64_t months);

/* Months and days vary in length, so they are kept apart. All parts have one sign. */
typedef struct {
    int64_t months, days, nanos;
    bool in_weeks; /* Its days were written as weeks alone, which start on Monday. */
} sw_interval;

/* Reads an optional sign, then whole numbers with the units ns us ms s m h d w mo q y. False if the
 * text is not that, or is too large: months and days stay within 32 bits. */
bool sw_interval_parse(sw_str text, sw_interval *interval);

/* Its length in 1/`units_per_second` s, a day being 24 hours. False if it has months, is not a whole
 * number of those units, or overflows. */
bool sw_interval_length(sw_interval interval, int64_t units_per_second, int64_t *length);

/* For messages about text that sw_interval_parse refuses. */
#define SW_INTERVAL_HINT \
    "write it like \"500ms\", \"5s\", \"1m\", \"1h30m\", \"1d\", \"1w\", \"1mo\" or \"1y\""
