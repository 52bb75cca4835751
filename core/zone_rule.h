/* The POSIX rule at the end of a TZif file, such as "CET-1CEST,M3.5.0,M10.5.0/3". */
#pragma once

#include "core/zone.h"

typedef struct {
    char form; /* 'M': month, week and weekday. 'J': a day from 1 that skips 29 February. 'N': from 0. */
    int month, week, day;
    int32_t time; /* Seconds after midnight, on the clock as it was before. */
} sw_zone_change;

typedef struct {
    int32_t standard, daylight; /* Seconds ahead of UTC. */
    bool has_daylight;
    sw_zone_change start, end;
} sw_zone_rule;

/* The text ends with a NUL or a newline. */
bool sw_zone_rule_parse(const char *text, sw_zone_rule *rule);
sw_zone_span sw_zone_rule_span_at(const sw_zone_rule *rule, int64_t instant);
