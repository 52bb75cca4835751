/* Decimal digits, eight at a time in a word: the inner steps of parsing and printing numbers. */
#pragma once

#include "core/str.h"

#define SW_ZERO_DIGITS UINT64_C(0x3030303030303030)
#define SW_EXACT_INT_MAX (INT64_C(1) << 53) /* A double holds every integer up to this. */

extern const uint64_t sw_powers_of_ten[20];

/* Up to the 27th. */
SW_INLINE uint64_t sw_power_of_five(int exponent)
{
    const int half = exponent / 2;
    return (sw_powers_of_ten[half] >> half) * (sw_powers_of_ten[exponent - half] >> (exponent - half));
}

typedef union {
    uint64_t bits;
    double value;
} sw_float_bits;

/* A positive, normal double is significand / 2^shift. */
typedef struct {
    uint64_t significand;
    int shift;
} sw_binary_fraction;

#define SW_LEADING_BIT (UINT64_C(1) << 52) /* Of a significand. */

SW_INLINE sw_binary_fraction sw_as_fraction(double value)
{
    const uint64_t bits = (sw_float_bits){.value = value}.bits;
    return (sw_binary_fraction){bits % SW_LEADING_BIT + SW_LEADING_BIT, 1075 - (int)(bits >> 52)};
}

/* Conversions for numbers below 2^52, above which doubles are one apart. Unlike casts, these two have vector
 * instructions on every CPU. */
SW_INLINE double sw_small_to_double(uint64_t number)
{
    return (sw_float_bits){.bits = number | (sw_float_bits){.value = 0x1p52}.bits}.value - 0x1p52;
}

SW_INLINE uint64_t sw_round_small(double number)
{
    return (sw_float_bits){.value = number + 0x1p52}.bits - (sw_float_bits){.value = 0x1p52}.bits;
}

SW_INLINE bool sw_is_digit(char c)
{
    return (unsigned char)(c - '0') <= 9;
}

/* `word` is eight bytes of text xor SW_ZERO_DIGITS. Gives the top bit of each byte that was no digit. */
SW_INLINE uint64_t sw_non_digits(uint64_t word)
{
    return (((word & 0x7f7f7f7f7f7f7f7fU) + 0x7676767676767676U) | word) & 0x8080808080808080U;
}

/* The number whose digits are the bytes of `word`, the most significant lowest. */
SW_INLINE uint64_t sw_join_digits(uint64_t word)
{
    word = (word * (10 << 8 | 1)) >> 8 & 0x00ff00ff00ff00ffU;
    word = (word * (100 << 16 | 1)) >> 16 & 0x0000ffff0000ffffU;
    return (word * (UINT64_C(10000) << 32 | 1)) >> 32;
}

/* The reverse, for a number below 10^8. */
SW_INLINE uint64_t sw_split_digits(uint64_t number)
{
    const uint64_t high = number * 109951163 >> 40;
    const uint64_t fours = high | (number - high * 10000) << 32;
    const uint64_t hundreds = (fours * 10486) >> 20 & 0x0000007f0000007fU;
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = (twos * 103) >> 10 & 0x000f000f000f000fU;
    return tens | (twos - tens * 10) << 8;
}

/* Reads 1 to 19 digits. Needs slack. */
SW_INLINE bool sw_read_digits(const char *text, size_t size, uint64_t *number)
{
    const size_t leading = (size - 1) % 8 + 1;
    uint64_t word = (sw_load64(text) ^ SW_ZERO_DIGITS) << (64 - 8 * leading);
    uint64_t wrong = sw_non_digits(word), sum = sw_join_digits(word);
    if (size > 16) {
        word = sw_load64(text + size - 16) ^ SW_ZERO_DIGITS;
        wrong |= sw_non_digits(word);
        sum = sum * 100000000 + sw_join_digits(word);
    }
    if (size > 8) {
        word = sw_load64(text + size - 8) ^ SW_ZERO_DIGITS;
        wrong |= sw_non_digits(word);
        sum = sum * 100000000 + sw_join_digits(word);
    }
    *number = sum;
    return !wrong;
}

/* These write whole words, so up to 7 bytes after the end that they return. */

SW_INLINE char *sw_write_8_digits(char *to, uint64_t number)
{
    sw_store64(to, sw_split_digits(number) | SW_ZERO_DIGITS);
    return to + 8;
}

SW_INLINE char *sw_write_up_to_8_digits(char *to, uint64_t number)
{
    const uint64_t digits = sw_split_digits(number);
    const int zeros = __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    sw_store64(to, (digits | SW_ZERO_DIGITS) >> 8 * zeros);
    return to + 8 - zeros;
}

SW_INLINE char *sw_write_digits(char *to, uint64_t number)
{
    const uint64_t word = 100000000;
    if (number < word)
        return sw_write_up_to_8_digits(to, number);
    const uint64_t high = number / word;
    if (high < word)
        to = sw_write_up_to_8_digits(to, high);
    else
        to = sw_write_8_digits(sw_write_up_to_8_digits(to, high / word), high % word);
    return sw_write_8_digits(to, number - high * word);
}
