/* The calendar, time formats and zones, each against libc. */
#include <stdlib.h>
#include <time.h>

#include "core/calendar.h"
#include "core/time_format.h"
#include "core/zone.h"
#include "exec/kernels/divider.h"
#include "tests/unit/support.h"

static const int64_t YEAR_SECONDS = 31556952;

static int64_t random_between(uint64_t *state, int64_t low, int64_t high)
{
    return low + (int64_t)(next_random(state) % (uint64_t)(high - low));
}

static void days_agree_with_gmtime(void **unused)
{
    (void)unused;
    uint64_t state = 1;
    for (int64_t i = 0; i < 400000; i++) {
        const int64_t days = i % 2 ? i / 2 - 100000 : random_between(&state, -2000000000, 2000000000);
        struct tm expected;
        assert_non_null(gmtime_r(&(time_t){days * SW_DAY_SECONDS}, &expected));
        const sw_civil date = sw_civil_from_days(days);
        assert_int_equal(date.year, expected.tm_year + 1900);
        assert_int_equal(date.month, expected.tm_mon + 1);
        assert_int_equal(date.day, expected.tm_mday);
        assert_int_equal(sw_weekday(days) % 7, expected.tm_wday);
        assert_int_equal(sw_days_from_civil(date.year, date.month, date.day), days);
        assert_int_equal(date.day == sw_days_in_month(date.year, date.month),
                         sw_civil_from_days(days + 1).day == 1);
    }
}

static void months_end_early(void **unused)
{
    (void)unused;
    assert_int_equal(sw_add_months(sw_days_from_civil(2024, 1, 31), 1), sw_days_from_civil(2024, 2, 29));
    assert_int_equal(sw_add_months(sw_days_from_civil(2024, 2, 29), -12), sw_days_from_civil(2023, 2, 28));
    assert_int_equal(sw_add_months(sw_days_from_civil(1, 1, 15), -13), sw_days_from_civil(-1, 12, 15));
}

static void intervals_parse(void **unused)
{
    (void)unused;
    sw_interval interval;
    assert_true(sw_interval_parse(sw_str_of("-1y2mo1w1d1h30m5ms"), &interval));
    assert_int_equal(interval.months, -14);
    assert_int_equal(interval.days, -8);
    assert_int_equal(interval.nanos, -5400005000000);
    assert_false(interval.in_weeks);
    const char *const wrong[] = {
        "", "-", "5", "h", "1 h", "1.5h", "1h-2m", "1x", "99999999999999999999s", "3000000h"};
    for (size_t i = 0; i < SW_COUNT(wrong); i++)
        assert_false(sw_interval_parse(sw_str_of(wrong[i]), &interval));
}

static void formats_agree_with_strftime_and_read_back(void **unused)
{
    (void)unused;
    const char *const formats[] = {
        "%F %T",          "%a, %d %b %Y %I:%M:%S %p %z", "%A %-d %B %Y, %R:%S", "%Y%j%H%M%S", "%e/%-m/%Y%%%T",
        "%G-W%V-%u %w %y"};
    uint64_t state = 2;
    for (size_t i = 0; i < 30000; i++) {
        const char *format = formats[i % SW_COUNT(formats)];
        const time_t seconds = random_between(&state, -900 * YEAR_SECONDS, 8000 * YEAR_SECONDS);
        const sw_moment moment = {sw_floor_div(seconds, SW_DAY_SECONDS),
                                  sw_floor_mod(seconds, SW_DAY_SECONDS) * SW_SECOND_NANOS, 0};
        char expected[512], found[512];
        assert_true(strftime(expected, sizeof expected, format, gmtime_r(&seconds, &(struct tm){0})));
        *sw_time_format_write(format, moment, found) = '\0';
        assert_string_equal(found, expected);
        sw_moment back;
        if (sw_time_format_check(format, true).unknown)
            continue;
        assert_true(sw_time_format_read(format, sw_str_of(found), &back));
        assert_int_equal(back.days, moment.days);
        assert_int_equal(back.nanos, moment.nanos);
    }
}

static void check_instant(const sw_zone *zone, int64_t instant)
{
    struct tm expected;
    assert_non_null(localtime_r(&(time_t){instant}, &expected));
    sw_zone_span span = sw_zone_span_at(zone, instant);
    assert_int_equal(span.offset, expected.tm_gmtoff);
    assert_true(span.from <= instant && instant < span.until);
    const sw_zone_instants back = sw_zone_resolve(zone, instant + span.offset, &span);
    assert_false(back.is_skipped);
    assert_true(back.earliest == instant || back.latest == instant);
}

static void check_change(const sw_zone *zone, sw_zone_span before)
{
    check_instant(zone, before.until - 1);
    check_instant(zone, before.until);
    const int32_t jump = sw_zone_span_at(zone, before.until).offset - before.offset;
    const sw_zone_instants found =
        sw_zone_resolve(zone, before.until + before.offset + jump / 2, &(sw_zone_span){0});
    assert_int_equal(found.is_skipped, jump > 0);
    assert_int_equal(found.latest - found.earliest, SW_MAX(-jump, 0));
    assert_int_equal(found.earliest + found.skipped, before.until + jump / 2);
}

static void zones_agree_with_localtime(void **unused)
{
    (void)unused;
    const char *const names[] = {
        "America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "America/Nuuk",      "Asia/Jerusalem",
        "Asia/Kathmandu",   "Pacific/Apia",  "America/Santiago",    "Africa/Casablanca", "Etc/GMT+5"};
    sw_ctx *ctx = new_test_ctx((sw_settings){0});
    uint64_t state = 3;
    for (size_t i = 0; i < SW_COUNT(names); i++) {
        const sw_zone *zone;
        assert_ok(ctx, sw_zone_load(ctx->heap, names[i], &zone));
        assert_int_equal(setenv("TZ", names[i], 1), 0);
        tzset();
        for (int round = 0; round < 4000; round++) {
            const int64_t instant =
                random_between(&state, -150 * YEAR_SECONDS, (round % 4 ? 100 : 8000) * YEAR_SECONDS);
            check_instant(zone, instant);
            if (sw_zone_span_at(zone, instant).until != INT64_MAX)
                check_change(zone, sw_zone_span_at(zone, instant));
        }
    }
    sw_ctx_free(ctx);
}

static void zone_names_are_checked(void **unused)
{
    (void)unused;
    sw_ctx *ctx = new_test_ctx((sw_settings){0});
    const sw_zone *zone;
    assert_ok(ctx, sw_zone_load(ctx->heap, "-03:30", &zone));
    assert_int_equal(sw_zone_span_at(zone, 0).offset, -12600);
    const char *const wrong[] = {"", "Europe", "Europe/Nowhere", "../zoneinfo/UTC", "+25:00", "leapseconds"};
    for (size_t i = 0; i < SW_COUNT(wrong); i++) {
        assert_int_equal(sw_zone_load(ctx->heap, wrong[i], &zone), SW_PLAN);
        sw_ctx_clear_error(ctx);
    }
    sw_ctx_free(ctx);
}

static void dividers_floor(void **unused)
{
    (void)unused;
    uint64_t state = 4;
    for (int i = 0; i < 200000; i++) {
        const int64_t drawn = (int64_t)(next_random(&state) >> (1 + i % 63)), divisor = SW_MAX(drawn, 1);
        const int64_t any = (int64_t)next_random(&state) >> i % 61, multiple = any / divisor * divisor;
        const int64_t values[] = {any, multiple, multiple - (multiple > INT64_MIN), INT64_MIN, INT64_MAX};
        for (size_t at = 0; at < SW_COUNT(values); at++) {
            assert_int_equal(sw_divide(sw_divider_of(divisor), values[at]),
                             sw_floor_div(values[at], divisor));
            assert_int_equal(sw_remainder(sw_divider_of(divisor), values[at]),
                             sw_floor_mod(values[at], divisor));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(days_agree_with_gmtime),
        cmocka_unit_test(months_end_early),
        cmocka_unit_test(intervals_parse),
        cmocka_unit_test(formats_agree_with_strftime_and_read_back),
        cmocka_unit_test(zones_agree_with_localtime),
        cmocka_unit_test(zone_names_are_checked),
        cmocka_unit_test(dividers_floor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
