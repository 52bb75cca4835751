#include "tests/unit/support.h"

#include <math.h>

#include "core/bitpack.h"

enum { MOST = 90, ROOM = MOST + 16 };

static uint64_t read_bit_by_bit(const char *packed, size_t index, int bits)
{
    uint64_t value = 0;
    for (size_t bit = 0, at = index * (size_t)bits; bit < (size_t)bits; bit++, at++)
        value |= (uint64_t)((uint8_t)packed[at / 8] >> at % 8 & 1) << bit;
    return value;
}

static void check_width(int bits, size_t count, uint64_t *seed)
{
    int64_t values[ROOM] = {0}, back[ROOM];
    uint32_t codes[ROOM] = {0}, codes_back[ROOM];
    char packed[8 * ROOM + 1] = {0}, *odd = packed + 1;
    const uint64_t base = next_random(seed);
    for (size_t i = 0; i < count; i++) {
        const uint64_t offset = bits ? next_random(seed) >> (64 - bits) : 0;
        values[i] = (int64_t)(base + offset);
        codes[i] = (uint32_t)offset;
    }
    assert_ptr_equal(sw_pack(values, count, (int64_t)base, bits, odd), odd + sw_packed_size(count, bits));
    sw_unpack(odd, count, (int64_t)base, bits, back);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(read_bit_by_bit(odd, i, bits) + base, values[i]);
        assert_int_equal(back[i], values[i]);
    }
    if (bits > 32)
        return;
    sw_pack32(codes, count, bits, odd);
    sw_unpack32(odd, count, bits, codes_back);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(read_bit_by_bit(odd, i, bits), codes[i]);
        assert_int_equal(codes_back[i], codes[i]);
    }
}

static void every_width_and_tail_round_trips(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int bits = 0; bits <= 64; bits++)
        for (size_t count = 0; count <= MOST; count++)
            check_width(bits, count, &seed);
}

static void bools_round_trip(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (size_t count = 1; count <= MOST; count++) {
        uint8_t values[ROOM], back[ROOM];
        char packed[ROOM];
        for (size_t i = 0; i < count; i++)
            values[i] = next_random(&seed) & 1;
        sw_pack_bools(values, count, packed);
        sw_unpack_bools(packed, count, back);
        assert_memory_equal(values, back, count);
        assert_int_equal(read_bit_by_bit(packed, count - 1, 1), values[count - 1]);
    }
}

static void only_exact_floats_scale(void **state)
{
    (void)state;
    int64_t scaled[6];
    double back[6];
    const double prices[] = {1, 2.5, -0.1, 19.99, 0, 1e6 + 0.125};
    assert_int_equal(sw_scale_floats(prices, 6, 0, scaled), 3);
    assert_int_equal(scaled[3], 19990);
    sw_unscale_floats(scaled, 6, 3, back);
    assert_memory_equal(prices, back, sizeof back);
    const double others[] = {-0.0, NAN, INFINITY, 0.1 + 0.2, 1e300, 5e-324};
    for (int i = 0; i < 6; i++)
        assert_int_equal(sw_scale_floats(&others[i], 1, 0, scaled), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_width_and_tail_round_trips),
        cmocka_unit_test(bools_round_trip),
        cmocka_unit_test(only_exact_floats_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
