/* The sources of a plan. They are listed and pruned once, and outlive each attempt to run it. */
#pragma once

#include "planner/bind/binder.h"

typedef struct sw_sources {
    sw_binder binder;    /* Its heap lasts as long as they do. */
    sw_word_map by_term; /* sw_source, by the id of its scan. */
    sw_buffer listed;    /* The same, in order. */
    sw_params path_map;

    /* Learnt from the script by sw_sources_survey. */
    bool surveyed;
    sw_schema *column_names;  /* That it reads before it makes a column of that name. */
    sw_names names_in_plan;   /* The same. */
    sw_schema *defined_names; /* That it gives to columns. */
    sw_word_map uses;         /* sw_frame_use, by the id of the frame's term. */
} sw_sources;

/* One of the methods that are called on a frame. */
typedef struct sw_frame_use {
    const sw_term *call;
    const struct sw_frame_use *next;
} sw_frame_use;

/* Listed and pruned, but perhaps not described. NULL on failure. */
sw_source *sw_source_of(sw_binder *binder, const sw_term *scan);

/* Gives SW_RESTART if a source has columns that its first rows did not show. `sources` may be NULL. */
SW_MUST_CHECK sw_status sw_look_for_late_columns(sw_sources *sources);

SW_MUST_CHECK sw_status sw_sources_survey(sw_sources *sources);
bool sw_sources_know_name(const sw_sources *sources, const char *name); /* `sources` may be NULL. */

/* Drops the partitions in which no row can pass predicates= and the filters that follow the scan. */
SW_MUST_CHECK sw_status sw_prune_partitions(sw_sources *sources, const sw_call *scan, sw_source *source);
