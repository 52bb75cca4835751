/* Values as text, against the C library and against each other. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/double.h"
#include "core/hash.h"
#include "core/text.h"
#include "io/text/plain_values.h"
#include "io/text/short_values.h"

#include <cmocka.h>
#include <utf8proc.h>

enum { TRIALS = 100000 };

static uint64_t draw(uint64_t *seed)
{
    return sw_hash_word(++*seed);
}

static void assert_round_trip(sw_type type, const char *text, const char *printed)
{
    sw_value value;
    char space[SW_PRINT_BYTES + 1];
    assert_true(sw_parse_value(type, sw_str_of(text), &value));
    *sw_print_scalar(&(sw_printer){.type = type}, value, space) = '\0';
    assert_string_equal(space, printed ? printed : text);
}

static void assert_refused(sw_type type, const char *text)
{
    sw_value value;
    if (sw_parse_value(type, sw_str_of(text), &value))
        fail_msg("%s was read as %s", text, sw_type_name(type).text);
}

static void numbers_keep_their_limits(void **state)
{
    (void)state;
    const sw_type uint64 = {.kind = SW_INT, .bits = 64, .is_unsigned = true},
                  int8 = {.kind = SW_INT, .bits = 8};
    assert_round_trip(SW_INT64, "-9223372036854775808", NULL);
    assert_round_trip(SW_INT64, " +007 ", "7");
    assert_round_trip(uint64, "18446744073709551615", NULL);
    assert_round_trip(int8, "-128", NULL);
    assert_refused(SW_INT64, "9223372036854775808");
    assert_refused(SW_INT64, "-");
    assert_refused(uint64, "-1");
    assert_refused(int8, "128");
    assert_round_trip(SW_DECIMAL_TYPE(38, 38), "-0.99999999999999999999999999999999999999", NULL);
    assert_round_trip(SW_DECIMAL_TYPE(38, 0), "10000000000000000000000000000000000000", NULL);
    assert_round_trip(SW_DECIMAL_TYPE(5, 2), "-.05000", "-0.05");
    assert_round_trip(SW_DECIMAL_TYPE(5, 2), "1.5e2", "150.00");
    assert_refused(SW_DECIMAL_TYPE(5, 2), "0.005");
    assert_refused(SW_DECIMAL_TYPE(5, 2), "1000");
    assert_refused(SW_DECIMAL_TYPE(5, 2), ".");
    assert_round_trip(SW_FLOAT64, "2", "2.0");
    assert_round_trip(SW_FLOAT64, "-0", "-0.0");
    assert_round_trip(SW_FLOAT64, "1e15", "1000000000000000.0");
    assert_round_trip(SW_FLOAT64, "1e16", "1e+16");
    assert_round_trip(SW_FLOAT64, "0.00001", "1e-05");
    assert_round_trip(SW_FLOAT64, "-Infinity", "-inf");
    assert_round_trip((sw_type){.kind = SW_FLOAT, .bits = 32}, "0.1", NULL);
    assert_refused(SW_FLOAT64, "1e999");
    assert_refused(SW_FLOAT64, "1e");
    assert_refused(SW_FLOAT64, "+-1");
}

static void times_keep_their_digits(void **state)
{
    (void)state;
    const sw_type micros = SW_TEMPORAL_TYPE(SW_TIMESTAMP, SW_MICROS),
                  nanos = SW_TEMPORAL_TYPE(SW_TIMESTAMP, SW_NANOS);
    const sw_type utc = {.kind = SW_TIMESTAMP, .unit = SW_MICROS, .zone = "UTC"};
    assert_round_trip(SW_TYPE(SW_DATE), "0001-01-01", NULL);
    assert_round_trip(micros, "9999-12-31 23:59:59.999999", "9999-12-31T23:59:59.999999");
    assert_round_trip(micros, "1969-12-31T23:59:59.5", "1969-12-31T23:59:59.500");
    assert_round_trip(micros, "2026-01-02", "2026-01-02T00:00:00");
    assert_round_trip(micros, "2026-01-02 12:05 am", "2026-01-02T00:05:00");
    assert_round_trip(nanos, "1677-09-21T00:12:43.145224192", NULL);
    assert_round_trip(utc, "2026-01-02T00:30:00+0545", "2026-01-01T18:45:00+00:00");
    assert_round_trip(SW_TEMPORAL_TYPE(SW_TIME, SW_MICROS), "9:30", "09:30:00");
    assert_round_trip(SW_TEMPORAL_TYPE(SW_DURATION, SW_NANOS), "-1d2h3m4s5ms6us7ns", NULL);
    assert_refused(SW_TYPE(SW_DATE), "2026-02-29");
    assert_refused(SW_TYPE(SW_DATE), "2026-01-02T00:00:01");
    assert_refused(micros, "2026-01-02T00:00:00.0000001");
    assert_refused(micros, "2026-01-02T00:00:00Z");
    assert_refused(nanos, "2300-01-01");
}

static void inference_loses_nothing(void **state)
{
    (void)state;
    static const char *const expected[][2] = {
        {"TRUE", "bool"},
        {"-12", "int"},
        {"00501", "str"},
        {"+4912345", "str"},
        {"9223372036854775808", "str"},
        {"1E5", "float"},
        {"NaN", "float"},
        {"Nan", "str"},
        {"01.5", "str"},
        {"2026-01-02", "date"},
        {"2026-01-02 09:30", "timestamp"},
        {"2026-01-02T09:30:00.0000001Z", "timestamp(ns, UTC)"},
    };
    for (size_t i = 0; i < SW_COUNT(expected); i++)
        assert_string_equal(sw_type_name(sw_infer_type(sw_str_of(expected[i][0]))).text, expected[i][1]);
}

static double draw_float(uint64_t *seed)
{
    const uint64_t bits = draw(seed) >> draw(seed) % 64;
    if (draw(seed) % 2)
        return (double)bits / pow(10, (double)(draw(seed) % 22));
    /* Near a power of two, or with few bits. */
    return ldexp(draw(seed) % 2 ? (double)bits : 0x1p53 + (double)(draw(seed) % 9) - 4,
                 -(int)(draw(seed) % 70));
}

static void floats_print_and_read_as_the_library_does(void **state)
{
    (void)state;
    for (uint64_t seed = 0, trial = 0; trial < TRIALS; trial++) {
        const double value = draw_float(&seed);
        char text[2 * SW_PRINT_BYTES] = {0}, expected[SW_PRINT_BYTES] = {0};
        *sw_print_float(text, value) = '\0';
        char *end = sw_double_to_chars(expected, value, false, strchr(text, 'e'));
        stpcpy(end, strpbrk(expected, ".e") ? "" : ".0");
        assert_string_equal(text, expected);
        if (trial % 2)
            snprintf(text, SW_PRINT_BYTES, "%.*f", (int)(draw(&seed) % 21), value);
        double read = 0;
        if (sw_read_plain_float(sw_str_of(text), '.', &read))
            assert_true(read == strtod(text, NULL));
        else
            assert_true(value >= 1e14 || strchr(text, 'e'));
    }
}

static void vectors_print_as_single_values_do(void **state)
{
    (void)state;
    enum { ROWS = 100 };
    for (uint64_t seed = 0, trial = 0; trial < TRIALS / ROWS; trial++) {
        const sw_printer printer = {.type = trial % 2 ? SW_FLOAT64 : SW_INT64};
        int64_t ints[ROWS];
        double floats[ROWS];
        for (int row = 0; row < ROWS; row++) {
            const int64_t step = (int64_t)sw_powers_of_ten[draw(&seed) % 10];
            ints[row] = ((int64_t)draw(&seed) >> draw(&seed) % 64) / step / 2 * step - row % 2;
            floats[row] = (double)ints[row] / (row ? pow(10, (double)(draw(&seed) % 14)) : -0.0);
        }
        const sw_vector values = {.storage = sw_storage_of(printer.type),
                                  .values = trial % 2 ? (void *)floats : ints};
        char space[ROWS * SW_PRINT_BYTES], single[SW_PRINT_BYTES];
        sw_str texts[ROWS];
        sw_print_scalars(&printer, &values, ROWS, space, texts);
        for (int row = 0; row < ROWS; row++) {
            const char *end = sw_print_scalar(&printer, sw_vector_get(&values, row), single);
            assert_true(sw_str_equal(texts[row], (sw_str){single, (size_t)(end - single)}));
        }
    }
    for (uint64_t number = 9999; number < 100000000; number += 10000)
        for (uint64_t next = number; next <= number + 1 && next < 100000000; next++)
            assert_int_equal(sw_join_digits(sw_split_digits(next)), next);
}

/* Spoils one byte of some texts. */
static sw_str mutate(char *text, size_t size, uint64_t *seed)
{
    static const char bytes[] = "0019.,-+e:TZ /\xb0";
    if (draw(seed) % 2)
        text[draw(seed) % size] = bytes[draw(seed) % (sizeof bytes - 1)];
    return (sw_str){text, draw(seed) % 8 ? size : draw(seed) % size};
}

#define ONE_TEXT(text) (&(sw_short_texts){&(text), (uint8_t[]){1}, 1, (uint32_t[SW_SLACK]){0}})

static void plain_numbers_agree_with_the_general_readers(void **state)
{
    (void)state;
    int accepted = 0, short_ones = 0;
    for (uint64_t seed = 0, trial = 0; trial < TRIALS; trial++) {
        char space[2 * SW_PRINT_BYTES] = {0};
        const int64_t number = (int64_t)draw(&seed) >> draw(&seed) % 64;
        const char *end = trial % 2
                              ? sw_print_int(space, number)
                              : sw_print_float(space, (double)number / pow(10, (double)(draw(&seed) % 9)));
        const sw_str text = mutate(space, (size_t)(end - space), &seed);
        int64_t whole[2] = {0};
        double real[2] = {0};
        if (sw_read_plain_int(text, &whole[0])) {
            assert_true(sw_parse_int(text, &whole[1]) && whole[0] == whole[1]);
            assert_true(sw_infer_type(text).kind == SW_INT || !whole[0]);
        }
        if (sw_read_plain_float(text, '.', &real[0])) {
            assert_true(sw_parse_float(text, &real[1]));
            assert_memory_equal(&real[0], &real[1], sizeof real[0]);
            assert_true(sw_infer_type(text).kind != SW_STR || real[0] == 0);
            accepted++;
        }
        if (!sw_read_short_ints(ONE_TEXT(text), &whole[0])) {
            assert_true(sw_read_plain_int(text, &whole[1]) && whole[0] == whole[1]);
            short_ones++;
        }
        if (!sw_read_short_floats(ONE_TEXT(text), '.', &real[0])) {
            assert_true(sw_read_plain_float(text, '.', &real[1]));
            assert_memory_equal(&real[0], &real[1], sizeof real[0]);
            short_ones++;
        }
    }
    assert_true(accepted > TRIALS / 2 && short_ones > TRIALS / 2);
}

static void plain_timestamps_agree_with_the_general_reader(void **state)
{
    (void)state;
    int accepted = 0, short_ones = 0;
    sw_recent_date recent = SW_NO_RECENT_DATE;
    for (uint64_t seed = 0, trial = 0; trial < TRIALS; trial++) {
        const sw_printer printer = {.type = {.kind = SW_TIMESTAMP,
                                             .unit = trial % 2 ? SW_NANOS : SW_MICROS,
                                             .zone = trial % 3 ? NULL : "UTC"}};
        char space[2 * SW_PRINT_BYTES] = {0};
        const int64_t step = (int64_t)sw_powers_of_ten[draw(&seed) % 10];
        sw_value value = {.i = ((int64_t)draw(&seed) >> (trial % 2 ? 0 : 8)) / step * step};
        const sw_str text = mutate(space, (size_t)(sw_print_scalar(&printer, value, space) - space), &seed);
        int64_t read = 0;
        const sw_str date = {text.data, SW_MIN(text.size, 10)};
        if (!sw_read_short_dates(ONE_TEXT(date), &read))
            assert_true(sw_parse_value(SW_TYPE(SW_DATE), date, &value) && read == value.i);
        if (!sw_read_short_timestamps(ONE_TEXT(text), false, &read)) {
            assert_true(sw_parse_value(SW_TEMPORAL_TYPE(SW_TIMESTAMP, SW_MICROS), text, &value) &&
                        read == value.i);
            short_ones++;
        }
        if (!sw_read_plain_timestamp(text, trial % 2 ? 9 : 6, printer.type.zone, &recent, &read))
            continue;
        assert_true(sw_parse_value(printer.type, text, &value));
        assert_int_equal(read, value.i);
        accepted++;
    }
    assert_true(accepted > TRIALS / 3 && short_ones > TRIALS / 5);
}

static void utf8_agrees_with_utf8proc(void **state)
{
    (void)state;
    for (uint64_t seed = 0, trial = 0; trial < TRIALS / 20; trial++) {
        uint8_t text[1024];
        size_t size = 0, valid = 0;
        for (const size_t wanted = 1 + draw(&seed) % 1000; size < wanted;) {
            const int32_t code = (int32_t)(draw(&seed) % (draw(&seed) % 50 < trial % 10 ? 0x110000 : 0x80));
            size += (size_t)utf8proc_encode_char(code, text + size);
        }
        text[draw(&seed) % size] = (uint8_t)draw(&seed);
        int32_t code = 0;
        for (utf8proc_ssize_t step;
             valid < size &&
             (step = utf8proc_iterate(text + valid, (utf8proc_ssize_t)(size - valid), &code)) > 0;)
            valid += (size_t)step;
        assert_int_equal(sw_utf8_valid_size((sw_str){(const char *)text, size}), valid);
    }
    assert_string_equal(sw_excerpt(sw_str_of("é\x1b[2J\xff\xc2\x9b")).text, "é\\x1b[2J\\xff\\xc2\\x9b");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_keep_their_limits),
        cmocka_unit_test(times_keep_their_digits),
        cmocka_unit_test(inference_loses_nothing),
        cmocka_unit_test(floats_print_and_read_as_the_library_does),
        cmocka_unit_test(vectors_print_as_single_values_do),
        cmocka_unit_test(plain_numbers_agree_with_the_general_readers),
        cmocka_unit_test(plain_timestamps_agree_with_the_general_reader),
        cmocka_unit_test(utf8_agrees_with_utf8proc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
