/* Time zones: the system's TZif files, and fixed offsets. All times here are seconds since 1970. */
#pragma once

#include "core/ctx.h"

/* Immutable, so any lane may use it. NULL stands for UTC, and for the wall clock of no zone. */
typedef struct sw_zone sw_zone;

/* Takes "UTC", "+02:00" or "Europe/Oslo". A NULL name gives NULL. An unknown one is SW_PLAN. It reads
 * a file, so keep the result. */
SW_MUST_CHECK sw_status sw_zone_load(sw_heap *heap, const char *name, const sw_zone **zone);

/* The instants in [from, until) are all `offset` seconds ahead of UTC. Zeroed, it covers none. */
typedef struct {
    int64_t from, until;
    int32_t offset;
} sw_zone_span;

sw_zone_span sw_zone_span_at(const sw_zone *zone, int64_t instant);

/* Neighbouring rows mostly share a span, so the caller keeps the last one in `recent`, at first zeroed. */
static inline int32_t sw_zone_offset(const sw_zone *zone, int64_t instant, sw_zone_span *recent)
{
    if (SW_UNLIKELY(instant < recent->from || instant >= recent->until))
        *recent = sw_zone_span_at(zone, instant);
    return recent->offset;
}

/* The instants at which the zone's clocks show a time. They differ where clocks went back. Where clocks
 * skipped it, both are the moment of the jump, and `skipped` is how far past the jump's start it lies. */
typedef struct {
    int64_t earliest, latest;
    bool is_skipped;
    int32_t skipped;
} sw_zone_instants;

sw_zone_instants sw_zone_resolve(const sw_zone *zone, int64_t wall_clock, sw_zone_span *recent);
