/* A date and time of day as a text spells them, before a type is chosen. */
#pragma once

#include "core/type.h"

typedef struct {
    int64_t days;
    int64_t nanos;  /* Since midnight. */
    int32_t offset; /* Seconds ahead of UTC. */
    bool has_time, has_offset;
} sw_spelled_time;

/* 2026-01-02, alone or with T or a space and a time. */
bool sw_parse_iso_time(sw_str text, sw_spelled_time *moment);

/* 9:30, 09:30:00.5 or 9:30 PM, then perhaps Z, UTC or an offset. Leaves `days` alone. */
bool sw_parse_clock(sw_str text, sw_spelled_time *moment);

/* As a value of a date, time or timestamp type. False if some of it would be lost. */
bool sw_spelled_time_value(const sw_spelled_time *moment, sw_type type, int64_t *value);
