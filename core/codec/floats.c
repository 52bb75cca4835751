/* A float is stored as the nearest multiple of a power of ten, and the distance in bit patterns from that
 * to the float. For short decimals the distance is zero; for their sums it is tiny; and for any other
 * value it is still exact. Floats of which too few are near a short decimal go as their bit patterns. */
#include <math.h>

#include "core/codec/numbers.h"

enum { BIT_PATTERNS = 255, SAMPLES = 32 };

static const double POWERS[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12};

/* Adding this rounds a double under 2^51 to an integer and leaves it in the low bits. Unlike a
 * conversion, that is a vector instruction on every CPU. */
static const double ROUNDER = 0x1.8p52;

SW_INLINE uint64_t bits_of(double value)
{
    return sw_load64(&value);
}

SW_INLINE double unscale(int64_t scaled, double power)
{
    const uint64_t bits = (uint64_t)scaled + bits_of(ROUNDER);
    double shifted;
    memcpy(&shifted, &bits, sizeof shifted);
    return (shifted - ROUNDER) / power;
}

/* Returns the union of the distances' bits. */
SW_VECTORIZED static uint64_t scale(const double *restrict values, size_t count, double power,
                                    int64_t *restrict scaled, int64_t *restrict distances)
{
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++) {
        const double product = values[i] * power;
        const double shifted = (fabs(product) < 0x1p51 ? product : 0) + ROUNDER;
        scaled[i] = (int64_t)(bits_of(shifted) - bits_of(ROUNDER));
        const uint64_t distance = bits_of(values[i]) - bits_of(unscale(scaled[i], power));
        distances[i] = (int64_t)distance;
        any |= distance;
    }
    return any;
}

/* The bits that a value takes on average; `is_near` says that more digits cannot help. */
static size_t sample_cost(const double *samples, size_t count, double power, bool *is_near)
{
    int64_t scaled[SAMPLES], distances[SAMPLES], min = INT64_MAX, max = INT64_MIN;
    scale(samples, count, power, scaled, distances);
    size_t inexact = 0;
    int distance_bits = 0;
    for (size_t i = 0; i < count; i++) {
        const uint64_t size = distances[i] < 0 ? -(uint64_t)distances[i] : (uint64_t)distances[i];
        min = SW_MIN(min, scaled[i]);
        max = SW_MAX(max, scaled[i]);
        inexact += size != 0;
        distance_bits = SW_MAX(distance_bits, sw_bit_width(size) + 1);
    }
    *is_near = distance_bits <= 8;
    return (size_t)sw_bit_width((uint64_t)(max - min)) + inexact * (size_t)distance_bits / SW_MAX(count, 1);
}

static int choose_digits(const double *values, size_t count)
{
    double samples[SAMPLES];
    const size_t sample_count = SW_MIN(count, SAMPLES);
    uint64_t differing = 0;
    for (size_t i = 0; i < sample_count; i++) {
        samples[i] = values[i * count / sample_count];
        differing |= bits_of(samples[i]) ^ bits_of(samples[0]);
    }
    /* Bit patterns are the faster form, and what were 32-bit floats end in zeros. */
    size_t best_cost = differing && __builtin_ctzll(differing) >= 29 ? 28 : 46;
    int best = BIT_PATTERNS;
    bool is_near = false;
    for (size_t digits = 0; digits < SW_COUNT(POWERS) && !is_near; digits++) {
        const size_t cost = sample_cost(samples, sample_count, POWERS[digits], &is_near);
        if (cost < best_cost) {
            best_cost = cost;
            best = (int)digits;
        }
    }
    return best;
}

char *sw_encode_floats(const double *values, size_t count, bool bytewise, char *out)
{
    const int digits = choose_digits(values, count);
    *out++ = (char)digits;
    if (digits == BIT_PATTERNS)
        return sw_encode_ints((const int64_t *)values, count, bytewise, out);
    int64_t scaled[SW_BATCH_ROWS], distances[SW_BATCH_ROWS];
    const bool inexact = scale(values, count, POWERS[digits], scaled, distances);
    *out++ = (char)inexact;
    out = sw_encode_ints(scaled, count, bytewise, out);
    return inexact ? sw_encode_ints(distances, count, bytewise, out) : out;
}

SW_VECTORIZED static void unscale_all(int64_t *values, size_t count, double power)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (int64_t)bits_of(unscale(values[i], power));
}

SW_VECTORIZED static void add_distances(int64_t *restrict bits, const int64_t *restrict distances,
                                        size_t count)
{
    for (size_t i = 0; i < count; i++)
        bits[i] = (int64_t)((uint64_t)bits[i] + (uint64_t)distances[i]);
}

void sw_decode_floats(sw_bytes *in, size_t count, double *values)
{
    int64_t *bits = (int64_t *)values;
    const uint8_t digits = sw_get_byte(in);
    const bool inexact = digits != BIT_PATTERNS && sw_get_byte(in);
    sw_decode_ints(in, count, bits);
    if (digits == BIT_PATTERNS || !sw_bytes_require(in, digits < SW_COUNT(POWERS)))
        return;
    unscale_all(bits, count, POWERS[digits]);
    if (!inexact)
        return;
    int64_t distances[SW_PAGE_ROOM];
    sw_decode_ints(in, count, distances);
    if (!in->damaged)
        add_distances(bits, distances, count);
}
