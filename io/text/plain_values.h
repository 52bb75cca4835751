/* Reads the spellings that programs write, a word at a time. Each function needs slack, and gives false
 * for anything else, which the general reader then takes. */
#pragma once

#include <stdlib.h>

#include "core/calendar.h"
#include "core/digits.h"
#include "core/text.h"

/* Up to 19 digits, with no plus and no leading zero. */
SW_INLINE bool sw_read_plain_int(sw_str text, int64_t *value)
{
    const size_t negative = text.data[0] == '-', size = text.size - negative;
    const char *digits = text.data + negative;
    uint64_t number = 0;
    if (size - 1 >= 19)
        return false;
    const bool is_number = sw_read_digits(digits, size, &number);
    *value = (int64_t)((number ^ -negative) + negative);
    return is_number & (number <= INT64_MAX) & ((digits[0] != '0') | (size == 1));
}

/* The double nearest to digits / 10^places, for up to 19 places. If a double holds the digits, one division
 * is exact enough. Otherwise the remainder, which 64 bits hold, says whether the quotient is a step off. */
SW_INLINE bool sw_divide_digits(uint64_t digits, int places, double *value)
{
    sw_float_bits quotient = {.value = *value = (double)digits / (double)sw_powers_of_ten[places]};
    if (digits <= SW_EXACT_INT_MAX)
        return true;
    const sw_binary_fraction binary = sw_as_fraction(quotient.value);
    const int64_t step = (int64_t)sw_power_of_five(places);
    const int shift = binary.shift - places;
    if (shift < 0 || shift > 63 || binary.significand - SW_LEADING_BIT < 2)
        return false;
    const int64_t remainder = (int64_t)((digits << shift) - binary.significand * (uint64_t)step);
    quotient.bits += (uint64_t)((2 * remainder > step) - (2 * remainder < -step));
    *value = quotient.value;
    return 2 * llabs(remainder) < 3 * step && binary.significand != 2 * SW_LEADING_BIT - 1;
}

SW_INLINE bool sw_read_unsigned_float(sw_str text, char mark, double *value)
{
    const uint64_t first = sw_non_digits(sw_load64(text.data) ^ SW_ZERO_DIGITS);
    const uint64_t second = sw_non_digits(sw_load64(text.data + 8) ^ SW_ZERO_DIGITS) | UINT64_C(1) << 63;
    const size_t leading = (size_t)(first ? __builtin_ctzll(first) : 64 + __builtin_ctzll(second)) / 8;
    const size_t whole_size = SW_MIN(leading, text.size), places = text.size - SW_MIN(text.size, leading + 1);
    uint64_t whole = 0, fraction = 0;
    if (!whole_size || (text.data[0] == '0' && whole_size > 1) ||
        (whole_size < text.size && text.data[whole_size] != mark))
        return false;
    if (places + whole_size - (text.data[0] == '0') <= 19 && sw_read_digits(text.data, whole_size, &whole) &&
        (!places || sw_read_digits(text.data + leading + 1, places, &fraction)) &&
        sw_divide_digits(whole * sw_powers_of_ten[places] + fraction, (int)places, value))
        return true;
    return mark == '.' && sw_parse_float(text, value);
}

SW_INLINE bool sw_read_plain_float(sw_str text, char mark, double *value)
{
    const size_t negative = text.size && text.data[0] == '-';
    double magnitude = 0;
    const bool is_number =
        sw_read_unsigned_float((sw_str){text.data + negative, text.size - negative}, mark, &magnitude);
    const uint64_t bits = sw_load64(&magnitude) | (uint64_t)negative << 63;
    memcpy(value, &bits, sizeof bits);
    return is_number;
}

SW_INLINE bool sw_read_plain_bool(sw_str text, uint8_t *value)
{
    const uint64_t lower = sw_load_prefix(text.data, text.size) | 0x20202020U;
    *value = (text.size == 4) & (lower == 0x65757274U);
    return *value | ((text.size == 5) & ((lower | UINT64_C(0x20) << 32) == 0x65736c6166U));
}

/* Reads 12:34:56, with `mark` for the colons. The three numbers are bytes 0, 3 and 6 of *pairs. */
SW_INLINE bool sw_read_three_pairs(const char *text, char mark, uint64_t *pairs)
{
    const uint64_t marks = 0x0000ff0000ff0000U;
    const uint64_t word = sw_load64(text) ^ (0x3030003030003030U | (uint64_t)mark * 0x0000010000010000U);
    *pairs = word * 10 + (word >> 8);
    return !(sw_non_digits(word) | (word & marks));
}

/* The last date that was read. Rows in time order repeat it. */
typedef struct {
    uint64_t head, tail;
    int64_t days;
} sw_recent_date;

#define SW_NO_RECENT_DATE ((sw_recent_date){sw_load64("1970-01-"), sw_load64("70-01-01"), 0})

/* The first 10 bytes, into recent->days. */
SW_INLINE bool sw_read_plain_date(const char *text, sw_recent_date *recent)
{
    const uint64_t head = sw_load64(text), tail = sw_load64(text + 2);
    if (!((head ^ recent->head) | (tail ^ recent->tail)))
        return true;
    uint64_t pairs = 0;
    if (!sw_read_three_pairs(text + 2, '-', &pairs) || !sw_is_digit(text[0]) || !sw_is_digit(text[1]))
        return false;
    const int year = (text[0] - '0') * 1000 + (text[1] - '0') * 100 + (uint8_t)pairs;
    const int month = (uint8_t)(pairs >> 24), day = (uint8_t)(pairs >> 48);
    if ((unsigned)month - 1 >= 12 || ((unsigned)day - 1 >= 28 && !sw_civil_is_valid(year, month, day)))
        return false;
    *recent = (sw_recent_date){head, tail, sw_days_from_civil(year, month, day)};
    return true;
}

/* 31.01.2026 or 1/31/2026, at the text's start. Gives its size, or 0. */
SW_INLINE size_t sw_read_ordered_date(sw_str text, bool day_first, int64_t *days)
{
    const size_t first_size = 1 + sw_is_digit(text.data[1]);
    const char *second = text.data + first_size + 1, mark = second[-1];
    const size_t second_size = 1 + sw_is_digit(second[1]), size = first_size + second_size + 6;
    uint64_t parts[2], year = 0;
    const bool has_digits = (int)sw_read_digits(text.data, first_size, &parts[0]) &
                            sw_read_digits(second, second_size, &parts[1]) &
                            sw_read_digits(second + second_size + 1, 4, &year);
    const bool has_marks =
        (second[second_size] == mark) & ((mark == '/') | (mark == '-') | ((mark == '.') & day_first));
    const int month = (int)parts[day_first], day = (int)parts[!day_first];
    if (!has_digits || !has_marks || size > text.size || !sw_civil_is_valid((int64_t)year, month, day))
        return 0;
    *days = sw_days_from_civil((int64_t)year, month, day);
    return size;
}

/* Splits Z, +02 or +02:00 off a text of at least 19 bytes. */
SW_INLINE bool sw_take_plain_offset(sw_str *text, int64_t *offset)
{
    const char *end = text->data + text->size;
    const size_t size = end[-1] == 'Z' ? 1 : end[-3] == ':' ? 6 : 3;
    const char *at = end - size;
    text->size -= size;
    *offset = 0;
    if (size == 1)
        return true;
    const char *minutes = size == 6 ? at + 4 : "00";
    if ((*at != '+' && *at != '-') || !sw_is_digit(at[1]) || !sw_is_digit(at[2]) ||
        (unsigned char)(minutes[0] - '0') > 5 || !sw_is_digit(minutes[1]))
        return false;
    const int64_t seconds =
        (at[1] - '0') * 36000 + (at[2] - '0') * 3600 + (minutes[0] - '0') * 600 + (minutes[1] - '0') * 60;
    *offset = *at == '-' ? -seconds : seconds;
    return seconds < SW_DAY_SECONDS;
}

/* To the second or finer, in units of `places` decimals. It has an offset exactly if `has_offset`. */
SW_INLINE bool sw_read_plain_timestamp(sw_str text, size_t places, bool has_offset, sw_recent_date *recent,
                                       int64_t *value)
{
    int64_t offset = 0;
    uint64_t pairs = 0, fraction = 0;
    if (text.size < 19 || (has_offset && !sw_take_plain_offset(&text, &offset)) ||
        !sw_read_plain_date(text.data, recent))
        return false;
    bool is_sound =
        sw_read_three_pairs(text.data + 11, ':', &pairs) & ((text.data[10] == 'T') | (text.data[10] == ' '));
    const int64_t hour = (uint8_t)pairs, minute = (uint8_t)(pairs >> 24), second = (uint8_t)(pairs >> 48);
    is_sound &= (hour < 24) & (minute < 60) & (second < 60);
    if (text.size != 19) {
        const size_t digits = text.size - 20;
        if (digits - 1 >= places)
            return false;
        is_sound &= sw_read_digits(text.data + 20, digits, &fraction) & (text.data[19] == '.');
        fraction *= sw_powers_of_ten[places - digits];
    }
    const int64_t seconds = recent->days * SW_DAY_SECONDS + hour * 3600 + minute * 60 + second - offset;
    return !__builtin_mul_overflow(seconds, (int64_t)sw_powers_of_ten[places], value) &&
           !__builtin_add_overflow(*value, (int64_t)fraction, value) && is_sound;
}
