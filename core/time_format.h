/* Reads and writes dates and times by a format such as "%d/%m/%Y %H:%M", in English, whatever the locale.
 *
 *   %Y %y year      %m month   %b %B its name   %d %e day   %j day of the year   %a %A weekday's name
 *   %H %I hour      %p AM/PM   %M minute        %S second   %s seconds since 1970
 *   %f fraction: 6 digits are written, up to 9 read    %3f %6f %9f that many    %.f with its point, if any
 *   %z +0200        %:z +02:00      %F is %Y-%m-%d      %T is %H:%M:%S      %R is %H:%M      %% is %
 *   Only written: %u %w weekday's number, %G %V ISO year and week.    %-d and the like do not pad. */
#pragma once

#include "core/str.h"

/* A time on a wall clock, which is `offset` seconds ahead of UTC. */
typedef struct {
    int64_t days;  /* Since 1970-01-01. */
    int64_t nanos; /* Since midnight. */
    int32_t offset;
} sw_moment;

/* What a format holds. */
typedef struct {
    const char *unknown; /* Points at the first % that cannot be used; NULL if the format is sound. */
    bool has_date, has_time, has_offset, has_nanos, has_epoch;
    int64_t finest_nanos; /* Times of one day within one such step are written alike. */
    size_t most_bytes;    /* That sw_time_format_write gives. */
} sw_time_format_traits;

sw_time_format_traits sw_time_format_check(const char *format, bool for_reading);

/* These take a sound format. False unless all of the text is a real date and time in that format; parts
 * that the format lacks are those of 1970-01-01T00:00:00. */
bool sw_time_format_read(const char *format, sw_str text, sw_moment *moment);
char *sw_time_format_write(const char *format, sw_moment moment, char *out); /* Returns the end; no NUL. */
