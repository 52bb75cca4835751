#include "io/parquet/convert.h"

#include <math.h>

#include "core/half.h"

static const int64_t JULIAN_DAY_OF_1970 = 2440588, MICROS_PER_DAY = 86400000000;

bool sw_pq_is_stored_plainly(const pq_value_type *of)
{
    return of->physical == PQ_DOUBLE || (of->physical == PQ_INT64 && sw_storage_of(of->type) == SW_INTS);
}

SW_VECTORIZED static void from_int32(const char *restrict plain, size_t count, bool is_unsigned,
                                     int64_t *restrict values)
{
    const int64_t mask = is_unsigned ? (int64_t)UINT32_MAX : -1;
    for (size_t i = 0; i < count; i++)
        values[i] = (int32_t)sw_load32(plain + 4 * i) & mask;
}

SW_VECTORIZED static void from_float(const char *restrict plain, size_t count, double *restrict values)
{
    for (size_t i = 0; i < count; i++) {
        float value;
        memcpy(&value, plain + 4 * i, sizeof value);
        values[i] = value;
    }
}

static void to_wides(const pq_value_type *of, const char *plain, size_t count, sw_wide *values)
{
    for (size_t i = 0; i < count; i++) {
        if (of->width == 4)
            values[i] = (int32_t)sw_load32(plain + 4 * i);
        else if (of->type.is_unsigned)
            values[i] = sw_load64(plain + 8 * i);
        else
            values[i] = (int64_t)sw_load64(plain + 8 * i);
    }
}

static pq_conversion from_int96(const char *plain, size_t count, sw_unit unit, int64_t *values)
{
    pq_conversion result = PQ_EXACT;
    for (size_t i = 0; i < count; i++, plain += 12) {
        const int64_t nanos = (int64_t)sw_load64(plain);
        const int64_t days = (int32_t)sw_load32(plain + 8) - JULIAN_DAY_OF_1970;
        if (unit == SW_NANOS) {
            if (__builtin_add_overflow((sw_wide)days * MICROS_PER_DAY * 1000, nanos, &values[i]))
                return PQ_MISFIT;
            continue;
        }
        /* Spark lets this sum wrap around as it writes, and so must a reader. */
        values[i] = (int64_t)((uint64_t)days * (uint64_t)MICROS_PER_DAY + (uint64_t)(nanos / 1000));
        if (nanos % 1000)
            result = PQ_FINER;
    }
    return result;
}

/* Needs slack after the bytes. */
SW_INLINE bool from_big_endian(sw_str bytes, sw_wide *value)
{
    for (; bytes.size > sizeof *value; bytes.data++, bytes.size--)
        if ((int8_t)bytes.data[0] != (int8_t)bytes.data[1] >> 7)
            return false;
    const sw_uwide high = __builtin_bswap64(sw_load64(bytes.data));
    const sw_wide all = (sw_wide)(high << 64 | __builtin_bswap64(sw_load64(bytes.data + 8)));
    *value = bytes.size ? all >> (128 - 8 * bytes.size) : 0;
    return true;
}

/* Each value is in `strs`, or else has `width` bytes of `plain`. */
SW_INLINE pq_conversion from_decimals(sw_type type, const sw_str *strs, const char *plain, size_t width,
                                      size_t count, void *values)
{
    const bool is_wide = sw_storage_of(type) == SW_WIDES;
    sw_wide limit = 1;
    for (int i = 0; i < type.precision; i++)
        limit *= 10;
    for (size_t i = 0; i < count; i++) {
        sw_wide value;
        if (!from_big_endian(strs ? strs[i] : (sw_str){plain + i * width, width}, &value) || value >= limit ||
            value <= -limit)
            return PQ_MISFIT;
        if (is_wide)
            ((sw_wide *)values)[i] = value;
        else
            ((int64_t *)values)[i] = (int64_t)value;
    }
    return PQ_EXACT;
}

pq_conversion sw_pq_from_decimal_bytes(sw_type type, const sw_str *bytes, size_t count, void *values)
{
    return from_decimals(type, bytes, NULL, 0, count, values);
}

static pq_conversion from_fixed_bytes(const pq_value_type *of, const char *plain, size_t count, void *values)
{
    if (of->type.kind == SW_DECIMAL)
        return from_decimals(of->type, NULL, plain, of->width, count, values);
    for (size_t i = 0; i < count; i++, plain += of->width) {
        if (of->type.kind == SW_FLOAT)
            ((double *)values)[i] = sw_half_to_double((uint16_t)sw_load32(plain));
        else
            ((sw_str *)values)[i] = (sw_str){plain, of->width};
    }
    return PQ_EXACT;
}

SW_VECTORIZED static bool all_within(const int64_t *values, size_t count, int64_t least, int64_t most)
{
    int64_t outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= (values[i] < least) | (values[i] > most);
    return !outside;
}

static pq_conversion check_narrow(sw_type type, const int64_t *values, size_t count)
{
    if (type.kind != SW_INT || type.bits >= 32)
        return PQ_EXACT;
    const int64_t span = (int64_t)1 << type.bits, least = type.is_unsigned ? 0 : -span / 2;
    return all_within(values, count, least, least + span - 1) ? PQ_EXACT : PQ_MISFIT;
}

pq_conversion sw_pq_from_plain(const pq_value_type *of, const char *plain, size_t count, void *values)
{
    if (sw_pq_is_stored_plainly(of)) {
        memcpy(values, plain, count * 8);
    } else if (of->physical == PQ_FIXED_BYTES) {
        return from_fixed_bytes(of, plain, count, values);
    } else if (of->physical == PQ_INT96) {
        return from_int96(plain, count, of->type.unit, values);
    } else if (of->physical == PQ_FLOAT) {
        from_float(plain, count, values);
    } else if (sw_storage_of(of->type) == SW_WIDES) {
        to_wides(of, plain, count, values);
    } else {
        from_int32(plain, count, of->type.is_unsigned, values);
        return check_narrow(of->type, values, count);
    }
    return PQ_EXACT;
}

SW_VECTORIZED static void to_int32(const int64_t *restrict values, size_t count, char *restrict to)
{
    for (size_t i = 0; i < count; i++)
        sw_store32(to + 4 * i, (uint32_t)values[i]);
}

SW_VECTORIZED static void to_float(const double *restrict values, size_t count, char *restrict to)
{
    for (size_t i = 0; i < count; i++) {
        const float value = (float)values[i];
        memcpy(to + 4 * i, &value, sizeof value);
    }
}

static void to_fixed_bytes(const pq_value_type *of, const void *values, size_t count, char *to)
{
    for (size_t i = 0; i < count; i++, to += of->width) {
        if (of->type.kind == SW_DECIMAL) {
            const sw_uwide top = ((const sw_uwide *)values)[i] << (128 - 8 * of->width);
            sw_store64(to, __builtin_bswap64((uint64_t)(top >> 64)));
            sw_store64(to + 8, __builtin_bswap64((uint64_t)top));
        } else if (of->type.kind == SW_FLOAT) {
            sw_store32(to, sw_half_from_double(((const double *)values)[i]));
        } else {
            sw_copy_padded(to, ((const sw_str *)values)[i]);
        }
    }
}

char *sw_pq_to_plain(const pq_value_type *of, const void *values, size_t count, char *to)
{
    switch (of->physical) {
    case PQ_INT32: to_int32(values, count, to); break;
    case PQ_FLOAT: to_float(values, count, to); break;
    case PQ_FIXED_BYTES: to_fixed_bytes(of, values, count, to); break;
    default: memcpy(to, values, count * of->width);
    }
    return to + count * of->width;
}
