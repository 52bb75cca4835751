/* Reads the limits of control groups, of version 1 and 2 alike. A file that cannot be read sets no limit. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "config/machine.h"

/* The positive numbers that a file starts with; infinite for "max", for -1 and where there is none. */
static void read_numbers(const char *directory, const char *name, double numbers[2])
{
    char path[PATH_MAX + 32], words[2][32] = {"", ""};
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    const int count = file ? fscanf(file, "%31s %31s", words[0], words[1]) : 0;
    for (int i = 0; i < 2; i++) {
        const long long number = i < count ? strtoll(words[i], NULL, 10) : 0;
        numbers[i] = number > 0 ? (double)number : INFINITY;
    }
    if (file)
        fclose(file);
}

static double read_number(const char *directory, const char *name)
{
    double numbers[2];
    read_numbers(directory, name, numbers);
    return numbers[0];
}

static void tighten(double *limit, double other)
{
    if (other < *limit)
        *limit = other;
}

static void read_unified(const char *directory, sw_cgroup_limits *limits)
{
    double quota_and_period[2];
    read_numbers(directory, "cpu.max", quota_and_period);
    tighten(&limits->cpus, quota_and_period[0] / quota_and_period[1]);
    tighten(&limits->memory, read_number(directory, "memory.max"));
    tighten(&limits->memory, read_number(directory, "memory.high"));
}

static void read_memory_controller(const char *directory, sw_cgroup_limits *limits)
{
    tighten(&limits->memory, read_number(directory, "memory.limit_in_bytes"));
}

static void read_cpu_controller(const char *directory, sw_cgroup_limits *limits)
{
    tighten(&limits->cpus,
            read_number(directory, "cpu.cfs_quota_us") / read_number(directory, "cpu.cfs_period_us"));
}

/* A container may see only its own group, at the top of the hierarchy; the walk ends there. */
static void walk_up(const char *mount, const char *controller, const char *group,
                    void (*read)(const char *, sw_cgroup_limits *), sw_cgroup_limits *limits)
{
    char directory[PATH_MAX];
    const size_t top = strlen(mount) + strlen(controller);
    snprintf(directory, sizeof directory, "%s%s%s", mount, controller, strcmp(group, "/") ? group : "");
    for (char *end = directory + strlen(directory); end && end >= directory + top;
         end = strrchr(directory, '/')) {
        *end = '\0';
        read(directory, limits);
    }
}

static void read_membership(char *line, const char *mount, sw_cgroup_limits *limits)
{
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    const char *group = strsep(&line, "\n");
    if (!group)
        return;
    if (!*controllers)
        walk_up(mount, "", group, read_unified, limits);
    for (const char *name; (name = strsep(&controllers, ","));) {
        if (strcmp(name, "memory") == 0)
            walk_up(mount, "/memory", group, read_memory_controller, limits);
        else if (strcmp(name, "cpu") == 0)
            walk_up(mount, "/cpu", group, read_cpu_controller, limits);
    }
}

sw_cgroup_limits sw_cgroup_limits_at(const char *membership, const char *mount)
{
    sw_cgroup_limits limits = {INFINITY, INFINITY};
    FILE *file = fopen(membership, "re");
    if (!file)
        return limits;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file))
        read_membership(line, mount, &limits);
    fclose(file);
    return limits;
}
