#include "config/machine.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "config/units.h"

static int usable_cpus(sw_cgroup_limits cgroup)
{
    cpu_set_t allowed;
    const long cpus = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                          : sysconf(_SC_NPROCESSORS_ONLN);
    const double quota = SW_MIN((double)cpus, cgroup.cpus + 0.999);
    return SW_CLAMP((int)quota, 1, SW_LANES_MAX);
}

static size_t default_memory(sw_cgroup_limits cgroup, int make_jobs)
{
    double memory = SW_MIN((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), cgroup.memory);
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0)
        memory = SW_MIN(memory, (double)address_space.rlim_cur);
    const size_t share = (size_t)(memory / 2 / make_jobs) / SW_MIB * SW_MIB;
    return SW_MAX(share, SW_MEMORY_MIN);
}

/* Make has counted this process as one job. Each further thread needs a free slot. */
static sw_status default_threads(sw_heap *heap, int cpus, int make_jobs, int *threads)
{
    int slots = 0;
    SW_TRY(sw_make_take_slots(heap, cpus - 1, &slots));
    *threads = slots >= 0 ? 1 + slots : SW_MAX(1, cpus / make_jobs);
    return SW_OK;
}

static sw_status read_debug_switches(sw_heap *heap, sw_settings *settings)
{
    const char *text = getenv("SPILLWAY_DEBUG");
    sw_names names;
    SW_TRY(sw_split_list(heap, text ? text : "", &names));
    for (int i = 0; i < names.count; i++) {
        if (strcmp(names.items[i], "force-spill") == 0)
            settings->force_spill = true;
        else if (strcmp(names.items[i], "no-uring") == 0)
            settings->no_uring = true;
        else if (strcmp(names.items[i], "no-optimizer") == 0)
            settings->no_optimizer = true;
        else
            return sw_fail(sw_heap_ctx(heap), SW_PLAN,
                           "SPILLWAY_DEBUG: \"%s\" is not one of force-spill|no-uring|no-optimizer",
                           names.items[i]);
    }
    return SW_OK;
}

sw_status sw_settings_for(sw_heap *heap, const sw_job_resources *resources, sw_settings *settings)
{
    *settings = (sw_settings){
        .memory = resources->memory,
        .threads = (int)SW_MIN(resources->threads.value, SW_LANES_MAX),
        .timeout_seconds = resources->timeout_seconds,
        .spill_dirs = resources->spill_dirs.items,
        .spill_dir_count = resources->spill_dirs.count,
        .spill_max_bytes = resources->spill_max_bytes,
        .spill_compression = resources->spill_compression,
    };
    SW_TRY(read_debug_switches(heap, settings));
    if (settings->memory && settings->threads)
        return SW_OK;

    const sw_cgroup_limits cgroup = sw_cgroup_limits_at("/proc/self/cgroup", "/sys/fs/cgroup");
    const int cpus = usable_cpus(cgroup);
    const int make_jobs = sw_make_jobs(cpus);
    if (!settings->memory)
        settings->memory = default_memory(cgroup, make_jobs);
    return settings->threads ? SW_OK : default_threads(heap, cpus, make_jobs, &settings->threads);
}
