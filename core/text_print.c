/* Prints numbers, dates and times. */
#include <math.h>

#include "core/calendar.h"
#include "core/digits.h"
#include "core/double.h"
#include "core/text.h"
#include "core/zone.h"

SW_INLINE char *print_word(char *to, const char *word)
{
    return mempcpy(to, word, strlen(word));
}

SW_INLINE uint64_t magnitude(int64_t value)
{
    return value < 0 ? -(uint64_t)value : (uint64_t)value;
}

SW_INLINE char *print_int(char *to, int64_t value)
{
    *to = '-';
    return sw_write_digits(to + (value < 0), magnitude(value));
}

char *sw_print_int(char *to, int64_t value)
{
    return print_int(to, value);
}

static char *print_any_float(char *to, double value, bool as_float32)
{
    if (isnan(value))
        return print_word(to, "NaN");
    if (isinf(value))
        return print_word(to, value < 0 ? "-inf" : "inf");
    const bool with_exponent = value != 0 && (fabs(value) < 1e-4 || fabs(value) >= 1e16);
    char *end = sw_double_to_chars(to, value, as_float32, with_exponent);
    return with_exponent || memchr(to, '.', (size_t)(end - to)) ? end : print_word(end, ".0");
}

/* Prints `size` if `places` decimals give it back, or gives NULL. It has at most 15 digits then, and no two
 * such numbers share a double, so this is the shortest form. */
SW_INLINE char *print_short_float(char *to, double size, int places)
{
    const uint64_t scale = places == 8 ? 100000000 : 100;
    const uint64_t scaled = sw_round_small(size * (double)scale);
    if ((double)(int64_t)scaled / (double)scale != size)
        return NULL;
    to = sw_write_digits(to, scaled / scale);
    const uint64_t fraction = sw_split_digits(scaled % scale * (100000000 / scale));
    *to = '.';
    sw_store64(to + 1, fraction | SW_ZERO_DIGITS);
    return to + 9 - __builtin_clzll(fraction | 1) / 8;
}

/* Of the integers that, over 10^places, read back as `size`, the nearest of those with the most trailing
 * zeros. With `places` for 17 digits or one more, there are under 100 of them. Gives 0 for the rare cases
 * that it leaves to the library. */
SW_INLINE uint64_t shortest_digits(sw_binary_fraction size, int places)
{
    const int shift = size.shift - places + 1;
    if (shift < 1 || size.significand == SW_LEADING_BIT)
        return 0;
    const uint64_t half_step = sw_power_of_five(places);
    const sw_uwide exact = (sw_uwide)(2 * size.significand) * half_step;
    const uint64_t below = (uint64_t)((exact - half_step) >> (shift & 63)),
                   last = (uint64_t)((exact + half_step) >> (shift & 63));
    const uint64_t doubled = (uint64_t)(exact >> ((shift - 1) & 63));
    const bool may_tie = !((uint64_t)exact & ((UINT64_C(1) << (shift - 1)) - 1));
    const uint64_t hundreds = last / 100 * 100, tens = (doubled + 10) / 20 * 10, ones = (doubled + 1) / 2;
    const uint64_t nearest = ((tens > below) & (tens <= last)) ? tens : ones;
    return may_tie ? 0 : hundreds > below ? hundreds : nearest;
}

/* For a size from 10^-4 up to 10^15. May give NULL. */
static char *print_long_float(char *to, double size)
{
    const uint64_t word = 100000000;
    const sw_binary_fraction binary = sw_as_fraction(size);
    const int places = 16 - ((52 - binary.shift) * 1233 >> 12), early = SW_MAX(places - 16, 0);
    const uint64_t digits = shortest_digits(binary, places), whole = (uint64_t)(int64_t)size;
    const uint64_t fraction =
        (digits - whole * sw_powers_of_ten[SW_MIN(places, 19)]) * sw_powers_of_ten[16 - places + early];
    const uint64_t high = sw_split_digits(fraction / word % word), low = sw_split_digits(fraction % word);
    if (!digits || !(high | low))
        return NULL;
    to = sw_write_digits(to, whole);
    *to++ = '.';
    sw_store64(to, (sw_split_digits(fraction / word / word) | SW_ZERO_DIGITS) >> 8 >> (56 - 8 * early));
    sw_store64(to + early, high | SW_ZERO_DIGITS);
    sw_store64(to + early + 8, low | SW_ZERO_DIGITS);
    return to + early + (low ? 16 : 8) - __builtin_clzll(low ? low : high) / 8;
}

/* One that is not short with 8 places. */
static char *print_other_float(char *to, double value)
{
    const double size = fabs(value);
    char *digits = to + !!signbit(value), *end = NULL;
    *to = '-';
    if (size == 0 || (size >= 1e7 && size < 1e13))
        end = print_short_float(digits, size, 2);
    if (!end && size >= 1e-4 && size < 1e15)
        end = print_long_float(digits, size);
    return end ? end : print_any_float(to, value, false);
}

char *sw_print_float(char *to, double value)
{
    const double size = fabs(value);
    *to = '-';
    char *end = size >= 1e-4 && size < 1e7 ? print_short_float(to + (value < 0), size, 8) : NULL;
    return end ? end : print_other_float(to, value);
}

static char *print_decimal(char *to, sw_wide value, int scale)
{
    const uint64_t piece = sw_powers_of_ten[16];
    const sw_uwide size = value < 0 ? -(sw_uwide)value : (sw_uwide)value;
    /* Zeros come first, for a number with fewer digits than its scale. */
    char space[2 * SW_PRINT_BYTES], *first = space + SW_PRINT_BYTES, *end = first;
    memset(space, '0', SW_PRINT_BYTES);
    if (size <= UINT64_MAX) {
        end = sw_write_digits(first, (uint64_t)size);
    } else {
        const uint64_t pieces[] = {(uint64_t)(size / piece / piece), (uint64_t)(size / piece % piece),
                                   (uint64_t)(size % piece)};
        for (size_t i = 0; i < SW_COUNT(pieces); i++)
            end = sw_write_8_digits(sw_write_8_digits(end, pieces[i] / 100000000), pieces[i] % 100000000);
        while (*first == '0')
            first++;
    }
    const char *point = end - scale, *start = SW_MIN(first, point - 1);
    *to = '-';
    to = mempcpy(to + (value < 0), start, (size_t)(point - start));
    *to = '.';
    return scale ? mempcpy(to + 1, point, (size_t)scale) : to;
}

SW_INLINE char *print_narrow_decimal(char *to, int64_t value, int scale)
{
    if (!scale)
        return print_int(to, value);
    if (scale > 8)
        return print_decimal(to, value, scale);
    const uint64_t size = magnitude(value), unit = sw_powers_of_ten[scale];
    *to = '-';
    to = sw_write_digits(to + (value < 0), size / unit);
    *to = '.';
    sw_write_8_digits(to + 1, size % unit * sw_powers_of_ten[8 - scale]);
    return to + 1 + scale;
}

SW_INLINE char *print_bool(char *to, bool value)
{
    sw_store64(to, value ? sw_load64("true   ") : sw_load64("false  "));
    return to + 5 - value;
}

/* Prints 123456 as 12:34:56, with `mark` for the colons. */
SW_INLINE char *print_three_pairs(char *to, uint32_t first, uint32_t second, uint32_t third, char mark)
{
    const uint64_t pairs = first | (uint64_t)second << 24 | (uint64_t)third << 48;
    const uint64_t tens = (pairs * 103) >> 10 & 0x000f00000f00000fU;
    const uint64_t marks = 0x3030003030003030U | (uint64_t)mark * 0x0000010000010000U;
    sw_store64(to, tens | (pairs - tens * 10) << 8 | marks);
    return to + 8;
}

SW_INLINE char *print_date(char *to, int64_t days)
{
    /* Told that the day is near, the compiler uses cheaper divisions. */
    const uint64_t from_start = (uint64_t)days + SW_EPOCH_FROM_ERA_START;
    const sw_civil civil =
        from_start >> 22 ? sw_civil_from_days(days)
                         : sw_civil_from_days((int64_t)(from_start % (1 << 22)) - SW_EPOCH_FROM_ERA_START);
    const uint64_t year = magnitude(civil.year);
    if (SW_UNLIKELY(civil.year < 0 || civil.year > 9999)) {
        *to++ = civil.year < 0 ? '-' : '+';
        to = year > 9999 ? sw_write_digits(to, year / 10000) : to;
    }
    const uint32_t century = (uint32_t)(year / 100 % 100);
    to[0] = (char)('0' + century / 10);
    to[1] = (char)('0' + century % 10);
    return print_three_pairs(to + 2, (uint32_t)(year % 100), (uint32_t)civil.month, (uint32_t)civil.day, '-');
}

char *sw_print_date(char *to, int64_t days)
{
    return print_date(to, days);
}

/* A fraction has 3, 6 or 9 digits. */
SW_INLINE char *print_clock(char *to, uint32_t second, uint32_t nanos)
{
    to = print_three_pairs(to, second / 3600, second / 60 % 60, second % 60, ':');
    if (!nanos)
        return to;
    to[0] = '.';
    to[1] = (char)('0' + nanos / 100000000);
    sw_write_8_digits(to + 2, nanos % 100000000);
    return to + (nanos % 1000 ? 10 : nanos % 1000000 ? 7 : 4);
}

static char *print_offset(char *to, int32_t offset)
{
    *to = offset < 0 ? '-' : '+';
    return print_clock(to + 1, (uint32_t)magnitude(offset), 0) - (offset % 60 ? 0 : 3);
}

/* What neighbouring timestamps mostly share. */
typedef struct {
    sw_zone_span span;
    int64_t day;
    char date[32];
    size_t date_size;
} recent_day;

SW_INLINE char *print_timestamp(const sw_printer *printer, int64_t value, int64_t per_second,
                                recent_day *recent, char *to)
{
    const int64_t instant = sw_floor_div(value, per_second);
    const int32_t offset = printer->zone ? sw_zone_offset(printer->zone, instant, &recent->span) : 0;
    const int64_t local = (int64_t)((uint64_t)instant + (uint64_t)offset);
    const int64_t day = sw_floor_div(local, SW_DAY_SECONDS);
    if (day == recent->day) {
        memcpy(to, recent->date, sizeof recent->date);
    } else {
        recent->day = day;
        recent->date_size = (size_t)(print_date(to, day) - to);
        print_date(recent->date, day);
    }
    to += recent->date_size;
    *to = 'T';
    to = print_clock(to + 1, (uint32_t)sw_floor_mod(local, SW_DAY_SECONDS),
                     (uint32_t)(sw_floor_mod(value, per_second) * (SW_SECOND_NANOS / per_second)));
    return printer->type.zone ? print_offset(to, offset) : to;
}

static char *print_duration(char *to, int64_t value, int64_t per_second)
{
    static const char *const names[] = {"d", "h", "m", "s", "ms", "us", "ns"};
    const uint64_t seconds = magnitude(value) / (uint64_t)per_second;
    const uint64_t nanos = magnitude(value) % (uint64_t)per_second * (uint64_t)(SW_SECOND_NANOS / per_second);
    const uint64_t parts[] = {seconds / SW_DAY_SECONDS, seconds / 3600 % 24, seconds / 60 % 60, seconds % 60,
                              nanos / 1000000,          nanos / 1000 % 1000, nanos % 1000};
    if (value <= 0)
        to = print_word(to, value ? "-" : "0s");
    for (size_t i = 0; i < SW_COUNT(parts); i++)
        if (parts[i])
            to = print_word(sw_write_digits(to, parts[i]), names[i]);
    return to;
}

/* A time outside the day can only come from a file. It prints as the span that it is. */
static char *print_time(char *to, int64_t value, int64_t per_second)
{
    if (value < 0 || value / per_second > SW_DAY_SECONDS)
        return print_duration(to, value, per_second);
    return print_clock(to, (uint32_t)(value / per_second),
                       (uint32_t)(value % per_second * (SW_SECOND_NANOS / per_second)));
}

sw_status sw_printer_init(sw_printer *printer, sw_heap *heap, sw_type type)
{
    *printer = (sw_printer){.type = type};
    return sw_zone_load(heap, type.kind == SW_LIST ? type.item->zone : type.zone, &printer->zone);
}

char *sw_print_scalar(const sw_printer *printer, sw_value value, char *to)
{
    const sw_type *type = &printer->type;
    switch (type->kind) {
    case SW_BOOL: return print_bool(to, value.i);
    case SW_INT:
    case SW_DECIMAL:
        return sw_storage_of(*type) == SW_WIDES ? print_decimal(to, value.w, type->scale)
                                                : print_narrow_decimal(to, value.i, type->scale);
    case SW_FLOAT: return type->bits == 64 ? sw_print_float(to, value.f) : print_any_float(to, value.f, true);
    case SW_DATE: return sw_print_date(to, value.i);
    case SW_TIME: return print_time(to, value.i, sw_units_per_second(type->unit));
    case SW_TIMESTAMP:
        return print_timestamp(printer, value.i, sw_units_per_second(type->unit),
                               &(recent_day){.day = INT64_MIN}, to);
    case SW_DURATION: return print_duration(to, value.i, sw_units_per_second(type->unit));
    default: return to;
    }
}

/* A number fits in half the usual room. Its scratch may reach the next one's, which is written later. */
enum { STRETCH_ROWS = 64, NUMBER_BYTES = SW_PRINT_BYTES / 2 };

/* Numbers as 16 digits each. Loops without a branch fill it, a vector at a time. */
typedef struct {
    uint64_t high[STRETCH_ROWS], low[STRETCH_ROWS];
    uint64_t is_long[STRETCH_ROWS]; /* Not zero if the number has to be printed alone. */
} digit_words;

/* For a number below 2^52. The estimate of the quotient is right, or one too large. */
SW_INLINE void split_16_digits(uint64_t number, digit_words *to, size_t row)
{
    const uint64_t estimate = sw_round_small(sw_small_to_double(number) * 1e-8);
    const uint64_t rest = number - estimate * 100000000, borrow = rest >> 63;
    to->high[row] = sw_split_digits(estimate - borrow);
    to->low[row] = sw_split_digits(rest + (-borrow & 100000000));
}

SW_INLINE void print_ints(const int64_t *restrict values, size_t rows, char *space, sw_str *texts)
{
    digit_words digits;
    for (size_t row = 0; row < rows; row++) {
        digits.is_long[row] = magnitude(values[row]) >> 52;
        split_16_digits(magnitude(values[row]), &digits, row);
    }
    for (size_t row = 0; row < rows; row++, space += NUMBER_BYTES) {
        const uint64_t high = digits.high[row], low = digits.low[row];
        const int zeros = __builtin_ctzll(high ? high : low | UINT64_C(1) << 56) / 8;
        char *start = space + (high ? 8 : 16) + zeros, *end = space + 24;
        sw_store64(space + 8, high | SW_ZERO_DIGITS);
        sw_store64(space + 16, low | SW_ZERO_DIGITS);
        start[-1] = '-';
        start -= values[row] < 0;
        if (SW_UNLIKELY(digits.is_long[row]))
            end = print_int(start = space, values[row]);
        texts[row] = (sw_str){start, (size_t)(end - start)};
    }
}

/* As print_short_float with 8 places. */
SW_INLINE void print_floats(const double *restrict values, size_t rows, char *space, sw_str *texts)
{
    digit_words digits;
    for (size_t row = 0; row < rows; row++) {
        const double size = fabs(values[row]);
        const uint64_t scaled = sw_round_small(size * 1e8);
        digits.is_long[row] =
            (sw_small_to_double(scaled) / 1e8 != size) | (scaled - 10000 >= 1000000000000000 - 10000);
        split_16_digits(scaled, &digits, row);
    }
    for (size_t row = 0; row < rows; row++, space += NUMBER_BYTES) {
        const uint64_t whole = digits.high[row], fraction = digits.low[row];
        char *start = space + 8 + __builtin_ctzll(whole | UINT64_C(1) << 56) / 8;
        char *end = space + 25 - __builtin_clzll(fraction | 1) / 8;
        sw_store64(space + 8, whole | SW_ZERO_DIGITS);
        space[16] = '.';
        sw_store64(space + 17, fraction | SW_ZERO_DIGITS);
        start[-1] = '-';
        start -= values[row] < 0;
        if (SW_UNLIKELY(digits.is_long[row]))
            end = print_other_float(start = space, values[row]);
        texts[row] = (sw_str){start, (size_t)(end - start)};
    }
}

SW_VECTORIZED static void print_numbers(const sw_vector *values, size_t rows, char *space, sw_str *texts)
{
    for (size_t first = 0; first < rows; first += STRETCH_ROWS) {
        const size_t count = SW_MIN(STRETCH_ROWS, rows - first);
        /* A wide table is printed a few rows of each column at a time, which the processor cannot foresee. */
        __builtin_prefetch(values->ints + first + count + 7);
        __builtin_prefetch(values->ints + first + count + 15);
        if (values->storage == SW_INTS)
            print_ints(values->ints + first, count, space + first * NUMBER_BYTES, texts + first);
        else
            print_floats(values->floats + first, count, space + first * NUMBER_BYTES, texts + first);
    }
}

typedef enum { BOOLS, DECIMALS, DATES, MILLIS, MICROS, NANOS, OTHERS } loop_kind;

/* `kind` is a constant at each call. Rows have slots of one size, so that none waits for the one before. */
SW_INLINE void print_each(loop_kind kind, const sw_printer *printer, const sw_vector *values, size_t rows,
                          char *space, sw_str *texts)
{
    const sw_vector vector = *values;
    recent_day recent = {.day = INT64_MIN};
    for (size_t row = 0; row < rows; row++, space += SW_PRINT_BYTES) {
        char *end = space;
        switch (kind) {

        case BOOLS: end = print_bool(space, vector.bools[row]); break;
        case DECIMALS: end = print_narrow_decimal(space, vector.ints[row], printer->type.scale); break;
        case DATES: end = print_date(space, vector.ints[row]); break;
        case MILLIS: end = print_timestamp(printer, vector.ints[row], 1000, &recent, space); break;
        case MICROS: end = print_timestamp(printer, vector.ints[row], 1000000, &recent, space); break;
        case NANOS: end = print_timestamp(printer, vector.ints[row], 1000000000, &recent, space); break;
        case OTHERS:
            if (sw_is_valid(values, row))
                end = sw_print_scalar(printer, sw_vector_get(values, row), space);
        }
        texts[row] = (sw_str){space, (size_t)(end - space)};
    }
}

SW_VECTORIZED static void print_scalars(const sw_printer *printer, const sw_vector *values, size_t rows,
                                        char *space, sw_str *texts)
{
    const sw_type type = printer->type;
    if (type.kind == SW_BOOL)
        print_each(BOOLS, printer, values, rows, space, texts);
    else if (type.kind == SW_DECIMAL && values->storage == SW_INTS)
        print_each(DECIMALS, printer, values, rows, space, texts);
    else if (type.kind == SW_DATE)
        print_each(DATES, printer, values, rows, space, texts);
    else if (type.kind == SW_TIMESTAMP && type.unit == SW_MILLIS)
        print_each(MILLIS, printer, values, rows, space, texts);
    else if (type.kind == SW_TIMESTAMP && type.unit == SW_MICROS)
        print_each(MICROS, printer, values, rows, space, texts);
    else if (type.kind == SW_TIMESTAMP && type.unit == SW_NANOS)
        print_each(NANOS, printer, values, rows, space, texts);
    else
        print_each(OTHERS, printer, values, rows, space, texts);
}

void sw_print_scalars(const sw_printer *printer, const sw_vector *values, size_t rows, char *space,
                      sw_str *texts)
{
    const sw_type *type = &printer->type;
    if ((type->kind == SW_INT && values->storage == SW_INTS) || (type->kind == SW_FLOAT && type->bits == 64))
        print_numbers(values, rows, space, texts);
    else
        print_scalars(printer, values, rows, space, texts);
}
