/* Numbers and dates as people and spreadsheets write them. */
#pragma once

#include "core/spelled_time.h"
#include "core/time_format.h"

enum { SW_NUMBER_BYTES = 400 }; /* A double's largest value, written in full, has 309 digits. */

typedef struct {
    char text[SW_NUMBER_BYTES]; /* With a point, and no marks between its groups. */
    size_t size;
    bool is_whole;     /* It has no fraction or exponent. */
    char group_mark;   /* The last byte of what stood between its groups, or 0. */
    bool has_zero_pad; /* As in 00501. */
} sw_plain_number;

/* Reads digits that may be in groups, with `mark` before the fraction. The exponent is not checked. */
bool sw_spell_out_number(sw_str text, char mark, sw_plain_number *number);

typedef struct {
    bool day_first, month_first; /* Which orders make a real date of it. Both, if it has just one order. */
    bool orders_differ;
    bool has_short_year;
    sw_spelled_time as_day_first, as_month_first;
} sw_spelled_date;

/* ISO 8601, 2026/1/31, 31.01.2026, 1/31/2026, 31-Jan-2026 or January 31, 2026; then perhaps a time. */
bool sw_spell_out_date(sw_str text, sw_spelled_date *date);

/* By a date_format, whose traits these are. */
bool sw_spell_out_by_format(sw_str text, const char *format, sw_time_format_traits traits,
                            sw_spelled_time *time);
