/* Reads values from text, and infers their types. */
#include <math.h>
#include <strings.h>
#include <uuid/uuid.h>

#include "core/calendar.h"
#include "core/digits.h"
#include "core/double.h"
#include "core/spelled_time.h"
#include "core/text.h"

const uint64_t sw_powers_of_ten[20] = {
    1U,
    10U,
    100U,
    1000U,
    10000U,
    100000U,
    1000000U,
    10000000U,
    100000000U,
    1000000000U,
    10000000000U,
    100000000000U,
    1000000000000U,
    10000000000000U,
    100000000000000U,
    1000000000000000U,
    10000000000000000U,
    100000000000000000U,
    1000000000000000000U,
    10000000000000000000U,
};

sw_str sw_trim(sw_str text)
{
    while (text.size && (text.data[0] == ' ' || text.data[0] == '\t'))
        text = (sw_str){text.data + 1, text.size - 1};
    while (text.size && (text.data[text.size - 1] == ' ' || text.data[text.size - 1] == '\t'))
        text.size--;
    return text;
}

/* Drops a sign, and says whether it was a minus. */
static bool take_sign(sw_str *text)
{
    if (!text->size || (text->data[0] != '-' && text->data[0] != '+'))
        return false;
    *text = (sw_str){text->data + 1, text->size - 1};
    return text->data[-1] == '-';
}

bool sw_parse_bool(sw_str text, bool *value)
{
    *value = text.size == 4;
    return (text.size == 4 || text.size == 5) &&
           strncasecmp(text.data, *value ? "true" : "false", text.size) == 0;
}

/* Digits alone, whose number has at most 38. */
static bool parse_digits(sw_str text, sw_wide *number)
{
    const sw_wide full = (sw_wide)sw_powers_of_ten[19] * sw_powers_of_ten[18];
    *number = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!sw_is_digit(text.data[i]) || *number >= full)
            return false;
        *number = *number * 10 + (text.data[i] - '0');
    }
    return text.size > 0;
}

static bool parse_wide(sw_str text, sw_wide *number)
{
    const bool negative = take_sign(&text);
    if (!parse_digits(text, number))
        return false;
    *number = negative ? -*number : *number;
    return true;
}

bool sw_parse_int(sw_str text, int64_t *value)
{
    sw_wide number = 0;
    const bool parsed = parse_wide(text, &number);
    *value = (int64_t)number;
    return parsed && number == *value;
}

bool sw_parse_float(sw_str text, double *value)
{
    const bool negative = take_sign(&text);
    /* The library would take a second sign, and nan(anything). */
    if (!text.size || text.data[0] == '-' || text.data[text.size - 1] == ')' ||
        !sw_double_from_chars(text.data, text.size, value))
        return false;
    *value = negative && !isnan(*value) ? -*value : *value;
    return true;
}

static bool parse_sized_int(sw_type type, sw_str text, sw_wide *number)
{
    const sw_wide end = (sw_wide)1 << (type.bits - !type.is_unsigned);
    return parse_wide(text, number) && *number < end && *number >= (type.is_unsigned ? 0 : -end);
}

static bool parse_sized_float(sw_type type, sw_str text, double *value)
{
    if (!sw_parse_float(text, value))
        return false;
    if (type.bits == 64 || !isfinite(*value))
        return true;
    if (type.bits == 32) {
        *value = (float)*value;
        return isfinite(*value);
    }
    /* A 16-bit float has 11 significant bits, and none below 2^-24. */
    const double step = ldexp(1, SW_MAX(*value != 0 ? ilogb(*value) : 0, -14) - 10);
    *value = nearbyint(*value / step) * step;
    return fabs(*value) <= 65504;
}

/* Splits off "e-5". */
static bool take_exponent(sw_str *text, int64_t *exponent)
{
    *exponent = 0;
    for (size_t at = 0; at < text->size; at++) {
        if ((text->data[at] | 0x20) != 'e')
            continue;
        const sw_str digits = {text->data + at + 1, text->size - at - 1};
        text->size = at;
        return sw_parse_int(digits, exponent) && *exponent > -1000 && *exponent < 1000;
    }
    return true;
}

static bool parse_decimal(sw_type type, sw_str text, sw_wide *number)
{
    const bool negative = take_sign(&text);
    int64_t exponent = 0;
    if (!take_exponent(&text, &exponent))
        return false;
    const char *point = memchr(text.data, '.', text.size);
    /* How many more digits belong to the scaled number. Those after them must be zeros. */
    int64_t wanted = (point ? point - text.data : (int64_t)text.size) + exponent + type.scale;
    int significant = 0;
    *number = 0;
    for (size_t at = 0; at < text.size || wanted > 0; at++) {
        if (at < text.size && text.data + at == point)
            continue;
        const char digit = at < text.size ? text.data[at] : '0';
        if (wanted-- <= 0 ? digit != '0' : !sw_is_digit(digit))
            return false;
        if (wanted < 0)
            continue;
        significant += significant || digit != '0';
        if (significant > type.precision)
            return false;
        *number = *number * 10 + (digit - '0');
    }
    *number = negative ? -*number : *number;
    return text.size > (point != NULL);
}

static bool parse_exact_number(sw_type type, sw_str text, sw_value *value)
{
    sw_wide number = 0;
    if (!(type.kind == SW_INT ? parse_sized_int : parse_decimal)(type, text, &number))
        return false;
    if (sw_storage_of(type) == SW_WIDES)
        value->w = number;
    else
        value->i = (int64_t)number;
    return true;
}

bool sw_parse_value(sw_type type, sw_str text, sw_value *value)
{
    const sw_str bare = sw_trim(text);
    sw_spelled_time moment = {0};
    sw_interval interval;
    bool truth = false;
    *value = (sw_value){.w = 0};
    switch (type.kind) {
    case SW_NULL: value->is_null = true; return !bare.size;
    case SW_BOOL:
        if (!sw_parse_bool(bare, &truth))
            return false;
        value->i = truth;
        return true;
    case SW_INT:
    case SW_DECIMAL: return parse_exact_number(type, bare, value);
    case SW_FLOAT: return parse_sized_float(type, bare, &value->f);
    case SW_STR: value->s = text; return sw_is_utf8(text);
    case SW_BINARY:
        value->s = text;
        return !type.is_uuid && (!type.fixed_size || text.size == type.fixed_size);
    case SW_TIME: return sw_parse_clock(bare, &moment) && sw_spelled_time_value(&moment, type, &value->i);
    case SW_DATE:
    case SW_TIMESTAMP:
        return sw_parse_iso_time(bare, &moment) && sw_spelled_time_value(&moment, type, &value->i);
    case SW_DURATION:
        return sw_interval_parse(bare, &interval) &&
               sw_interval_length(interval, sw_units_per_second(type.unit), &value->i);
    default: return false;
    }
}

bool sw_parse_uuid(sw_str text, char *bytes)
{
    text = sw_trim(text);
    return uuid_parse_range(text.data, text.data + text.size, (unsigned char *)bytes) == 0;
}

bool sw_parse_value_in(sw_heap *heap, sw_type type, sw_str text, sw_value *value)
{
    if (!type.is_uuid)
        return sw_parse_value(type, text, value);
    char *bytes = sw_new(heap, type.fixed_size);
    *value = (sw_value){.s = {bytes, type.fixed_size}};
    return bytes && sw_parse_uuid(text, bytes);
}

static bool is_float_word(sw_str word)
{
    static const char *const words[] = {"NaN", "nan", "NAN", "inf", "Inf", "INF", "Infinity"};
    for (size_t i = 0; i < SW_COUNT(words); i++)
        if (sw_str_equal(word, sw_str_of(words[i])))
            return true;
    return false;
}

static sw_type infer_number(sw_str text)
{
    sw_str digits = text;
    const bool negative = take_sign(&digits);
    if (is_float_word(digits))
        return SW_FLOAT64;
    size_t leading = 0;
    while (leading < digits.size && sw_is_digit(digits.data[leading]))
        leading++;
    if (!digits.size || (leading > 1 && digits.data[0] == '0') || (!leading && digits.data[0] != '.'))
        return SW_TYPE(SW_STR);
    int64_t whole = 0;
    double real = 0;
    if (leading < digits.size)
        return sw_parse_float(text, &real) ? SW_FLOAT64 : SW_TYPE(SW_STR);
    /* An int would lose the plus of a telephone number, and the minus of -0. */
    const bool is_int = text.data[0] != '+' && sw_parse_int(text, &whole) && negative == (whole < 0);
    return is_int ? SW_INT64 : SW_TYPE(SW_STR);
}

sw_type sw_infer_type(sw_str text)
{
    bool truth = false;
    sw_spelled_time moment;
    if (!text.size)
        return SW_TYPE(SW_NULL);
    if (sw_parse_bool(text, &truth))
        return SW_TYPE(SW_BOOL);
    if (!sw_parse_iso_time(text, &moment))
        return infer_number(text);
    if (!moment.has_time)
        return SW_TYPE(SW_DATE);
    sw_type type = SW_TEMPORAL_TYPE(SW_TIMESTAMP, moment.nanos % 1000 ? SW_NANOS : SW_MICROS);
    type.zone = moment.has_offset ? "UTC" : NULL;
    int64_t value = 0;
    return sw_spelled_time_value(&moment, type, &value) ? type : SW_TYPE(SW_STR);
}

sw_type sw_widen_inferred(sw_type a, sw_type b)
{
    sw_type wider;
    if ((a.kind == SW_INT && b.kind == SW_FLOAT) || (a.kind == SW_FLOAT && b.kind == SW_INT))
        return SW_FLOAT64;
    return sw_type_widen(a, b, &wider) ? wider : SW_TYPE(SW_STR);
}
