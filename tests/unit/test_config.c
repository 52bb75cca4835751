/* Units, and the limits of a container and of make. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "config/machine.h"
#include "config/units.h"

static size_t size_of(const char *text)
{
    size_t bytes = 0;
    return sw_parse_size(text, &bytes) ? bytes : SIZE_MAX;
}

static void sizes(void **state)
{
    (void)state;
    assert_int_equal(size_of("4096"), 4096);
    assert_int_equal(size_of("512MiB"), 512 * SW_MIB);
    assert_int_equal(size_of("512 m"), 512 * SW_MIB);
    assert_int_equal(size_of("1.5Gi"), 1536 * SW_MIB);
    assert_int_equal(size_of("2GB"), 2000000000);
    const char *const wrong[] = {"", "MiB", "-1G", "1e3", "1.2.3M", "5 MiBs", "5X", "99999PiB"};
    for (size_t i = 0; i < SW_COUNT(wrong); i++)
        assert_int_equal(size_of(wrong[i]), SIZE_MAX);
}

static void put(const char *directory, const char *name, const char *text)
{
    char path[128];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    mkdir(directory, 0700);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void the_tightest_parent_group_counts(void **state)
{
    (void)state;
    put("two", "self", "0::/slice/job\n");
    put("two/slice", "memory.max", "1000\n");
    put("two/slice", "cpu.max", "max 100000\n");
    put("two/slice/job", "memory.max", "max\n");
    put("two/slice/job", "memory.high", "2000\n");
    put("two/slice/job", "cpu.max", "150000 100000\n");
    const sw_cgroup_limits limits = sw_cgroup_limits_at("two/self", "two");
    assert_true(limits.memory == 1000 && limits.cpus == 1.5);
}

static void a_container_sees_its_group_at_the_top(void **state)
{
    (void)state;
    put("one", "self", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/\n");
    put("one/memory", "memory.limit_in_bytes", "3000\n");
    put("one/cpu", "cpu.cfs_quota_us", "-1\n");
    put("one/cpu", "cpu.cfs_period_us", "100000\n");
    const sw_cgroup_limits limits = sw_cgroup_limits_at("one/self", "one");
    assert_true(limits.memory == 3000 && isinf(limits.cpus));
    assert_true(isinf(sw_cgroup_limits_at("absent", "one").memory));
}

static int jobs_under(const char *flags)
{
    setenv("MAKEFLAGS", flags, 1);
    return sw_make_jobs(99);
}

static sw_settings settings_under(const char *flags)
{
    setenv("MAKEFLAGS", flags, 1);
    sw_ctx *ctx = sw_ctx_new(&(sw_settings){.memory = SW_MEMORY_MIN});
    sw_settings settings;
    assert_int_equal(sw_settings_for(ctx->heap, &(sw_job_resources){0}, &settings), SW_OK);
    sw_ctx_free(ctx);
    return settings;
}

static void make_divides_the_defaults(void **state)
{
    (void)state;
    assert_int_equal(jobs_under("ks"), 1);
    assert_int_equal(jobs_under("s -j4 --jobserver-auth=3,4"), 4);
    assert_int_equal(jobs_under(" -j -- 8=x"), 99);
    assert_int_equal(jobs_under("s -- ARGS=a\\ -j4"), 1);

    const sw_settings alone = settings_under(""), shared = settings_under("-j2");
    assert_int_equal(shared.memory / SW_MIB, alone.memory / SW_MIB / 2);
    assert_int_equal(shared.threads, SW_MAX(alone.threads / 2, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes),
        cmocka_unit_test(the_tightest_parent_group_counts),
        cmocka_unit_test(a_container_sees_its_group_at_the_top),
        cmocka_unit_test(make_divides_the_defaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
