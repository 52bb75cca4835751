/* The defaults that follow from the machine, the container and a parent make. */
#pragma once

#include "config/job.h"

/* Makes the settings of a query, with a default for each resource that is zero, and with SPILLWAY_DEBUG
 * applied. Job slots that it takes from make go back when `heap` is freed. */
SW_MUST_CHECK sw_status sw_settings_for(sw_heap *heap, const sw_job_resources *resources,
                                        sw_settings *settings);

typedef struct {
    double memory, cpus; /* Infinite where there is no limit. */
} sw_cgroup_limits;

/* The tightest limits of the groups that the file `membership` lists and of their parents, in the
 * hierarchies below `mount`. */
sw_cgroup_limits sw_cgroup_limits_at(const char *membership, const char *mount);

/* The N of a parent `make -jN`: 1 without one, and `unlimited` for a bare -j. */
int sw_make_jobs(int unlimited);

/* Takes up to `wanted` free job slots from a parent make. Gives -1 if its jobserver cannot be reached. */
SW_MUST_CHECK sw_status sw_make_take_slots(sw_heap *heap, int wanted, int *taken);
