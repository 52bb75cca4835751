#include "io/text/evidence.h"

#include "core/digits.h"
#include "core/text.h"
#include "io/text/spelling.h"

enum {
    NUMBERS = SW_AS_POINT | SW_AS_COMMA,
    ORDERS = SW_AS_DAY_FIRST | SW_AS_MONTH_FIRST,
    DATES = ORDERS | SW_AS_FORMAT,
    ALL = 0xff,
};

enum {
    HAS_VALUE = 1 << 0,
    HAS_NULL_WORD = 1 << 1,
    HAS_CODE = 1 << 2,       /* A number that only text keeps whole: 00501, or one past int64. */
    HAS_LARGE_INT = 1 << 3,  /* One that a float would round. */
    HAS_ODD_INT = 1 << 4,    /* +4912345 or 10.200.100.123, which are numbers only among fractions. */
    HAS_LONE_COMMA = 1 << 5, /* 1,234 */
    HAS_LONE_DOT = 1 << 6,   /* 1.234 */
    HAS_TIME = 1 << 7,
    HAS_NANOS = 1 << 8,
    HAS_FAR_TIME = 1 << 9, /* One that nanoseconds do not reach. */
    HAS_OFFSET = 1 << 10,
    LACKS_OFFSET = 1 << 11,
    HAS_TWO_ORDERS = 1 << 12,
    HAS_SHORT_YEAR = 1 << 13,
};

static sw_evidence allowing(unsigned notations, unsigned fractional, unsigned signs)
{
    return (sw_evidence){(uint8_t)~notations, (uint8_t)fractional, (uint16_t)(signs | HAS_VALUE)};
}

static unsigned allowed(sw_evidence evidence)
{
    return ALL & ~evidence.ruled_out;
}

bool sw_is_listed_null(const sw_scan_options *options, sw_str text)
{
    for (int i = 0; i < options->null_value_count; i++)
        if (sw_str_equal(text, sw_str_of(options->null_values[i])))
            return true;
    return false;
}

bool sw_is_null_word(const sw_text_rules *rules, sw_str text)
{
    static const char *const words[] = {"NA", "N/A", "NULL", "n/a", "null", "#N/A", "\\N"};
    text = sw_trim(text);
    if (!text.size)
        return true;
    if (rules->options->has_null_values)
        return sw_is_listed_null(rules->options, text);
    for (size_t i = 0; i < SW_COUNT(words); i++)
        if (text.data[0] == words[i][0] && sw_str_equal(text, sw_str_of(words[i])))
            return true;
    return false;
}

static unsigned signs_of_integer(const sw_plain_number *number)
{
    int64_t value = 0;
    if (!sw_parse_int((sw_str){number->text, number->size}, &value))
        return HAS_CODE;
    const unsigned large = value > SW_EXACT_INT_MAX || value < -SW_EXACT_INT_MAX ? HAS_LARGE_INT : 0;
    const bool is_odd = number->text[0] == '+' || number->group_mark == '.' || number->group_mark == ' ';
    return large | (is_odd ? HAS_ODD_INT : 0);
}

static sw_evidence number_evidence(sw_str text, sw_notation notation)
{
    sw_plain_number number;
    double real = 0;
    if (!sw_spell_out_number(text, notation == SW_AS_POINT ? '.' : ',', &number))
        return allowing(0, 0, 0);
    const unsigned padded = number.has_zero_pad ? HAS_CODE : 0;
    if (number.is_whole)
        return allowing(notation, 0, padded | signs_of_integer(&number));
    return allowing(sw_parse_float((sw_str){number.text, number.size}, &real) ? notation : 0, notation,
                    padded);
}

static sw_evidence evidence_as_number(const sw_text_rules *rules, sw_str text, sw_origin origin)
{
    const sw_scan_options *options = rules->options;
    /* The only floats that end in a letter are NaN and the infinities. */
    if (text.size <= strlen("-Infinity") && text.data[text.size - 1] >= 'A' &&
        sw_infer_type(text).kind == SW_FLOAT)
        return allowing(NUMBERS, NUMBERS, 0);
    if (origin != SW_IN_CSV)
        return number_evidence(text, SW_AS_POINT);
    if (options->has_decimal_comma) {
        sw_evidence stated = number_evidence(text, options->decimal_comma ? SW_AS_COMMA : SW_AS_POINT);
        if (memchr(text.data, '.', text.size))
            stated.signs &= ~HAS_ODD_INT;
        return stated;
    }
    const sw_evidence point = number_evidence(text, SW_AS_POINT), comma = number_evidence(text, SW_AS_COMMA);
    if (!allowed(point) || !allowed(comma))
        return allowed(point) ? point : comma;
    const unsigned fractional = point.fractional | comma.fractional;
    if (fractional == SW_AS_POINT || fractional == SW_AS_COMMA)
        return allowing(NUMBERS, fractional, fractional == SW_AS_POINT ? HAS_LONE_DOT : HAS_LONE_COMMA);
    return allowing(NUMBERS, fractional, point.signs);
}

static unsigned signs_of_time(const sw_spelled_time *time)
{
    const sw_type nanos = {.kind = SW_TIMESTAMP, .unit = SW_NANOS, .zone = "UTC"};
    int64_t value = 0;
    return (time->has_time ? HAS_TIME : 0) | (time->nanos % 1000 ? HAS_NANOS : 0) |
           (time->has_offset ? HAS_OFFSET : LACKS_OFFSET) |
           (sw_spelled_time_value(time, nanos, &value) ? 0 : HAS_FAR_TIME);
}

static sw_evidence evidence_as_date(const sw_text_rules *rules, sw_str text)
{
    sw_spelled_date date;
    /* One mistyped date must not overturn the order that date_format states. */
    if (!sw_spell_out_date(text, &date) || (rules->options->date_format && date.orders_differ))
        return allowing(0, 0, 0);
    const unsigned signs = signs_of_time(date.day_first ? &date.as_day_first : &date.as_month_first) |
                           (date.orders_differ ? HAS_TWO_ORDERS : 0) |
                           (date.has_short_year ? HAS_SHORT_YEAR : 0);
    return allowing((date.day_first ? SW_AS_DAY_FIRST : 0) | (date.month_first ? SW_AS_MONTH_FIRST : 0), 0,
                    signs);
}

static sw_evidence evidence_without_format(const sw_text_rules *rules, sw_str text, sw_origin origin)
{
    bool truth = false;
    if (origin != SW_JSON_STRING) {
        if (sw_parse_bool(text, &truth))
            return allowing(SW_AS_BOOL, 0, 0);
        const sw_evidence number = evidence_as_number(rules, text, origin);
        if (allowed(number))
            return number;
    }
    return evidence_as_date(rules, text);
}

sw_evidence sw_evidence_of(const sw_text_rules *rules, sw_str text, sw_origin origin)
{
    text = sw_trim(text);
    if (!text.size && origin != SW_IN_CSV)
        return allowing(0, 0, 0);
    if (sw_is_null_word(rules, text))
        return (sw_evidence){.ruled_out = SW_AS_LIST, .signs = HAS_NULL_WORD};
    sw_evidence evidence = evidence_without_format(rules, text, origin);
    sw_spelled_time time;
    const char *format = rules->options->date_format;
    if (format && sw_spell_out_by_format(text, format, rules->date_format, &time)) {
        evidence.ruled_out &= ~SW_AS_FORMAT;
        evidence.signs |= signs_of_time(&time);
    }
    return evidence;
}

static unsigned notations_of(const sw_type *type)
{
    switch (type->kind) {
    case SW_BOOL: return SW_AS_BOOL;
    case SW_INT:
    case SW_FLOAT:
    case SW_DECIMAL: return NUMBERS;
    case SW_DATE:
    case SW_TIMESTAMP: return DATES;
    case SW_LIST: return SW_AS_LIST;
    default: return 0;
    }
}

bool sw_evidence_of_type(sw_type type, sw_evidence *evidence)
{
    const unsigned time = type.kind != SW_TIMESTAMP ? 0 : HAS_TIME | (type.unit == SW_NANOS ? HAS_NANOS : 0);
    const unsigned offset = notations_of(&type) != DATES ? 0 : type.zone ? HAS_OFFSET : LACKS_OFFSET;
    *evidence = (sw_evidence){0};
    if (type.kind != SW_NULL)
        *evidence = allowing(notations_of(&type), type.kind == SW_FLOAT ? NUMBERS : 0, time | offset);
    if (type.kind == SW_TIMESTAMP)
        return type.unit >= SW_MICROS && (!type.zone || strcmp(type.zone, "UTC") == 0);
    if (type.kind == SW_INT || type.kind == SW_FLOAT)
        return type.bits == 64 && !type.is_unsigned;
    return type.kind == SW_NULL || type.kind == SW_STR || (notations_of(&type) && type.kind != SW_DECIMAL);
}

sw_evidence sw_evidence_merge(sw_evidence column, sw_evidence value, const sw_type *given)
{
    const sw_evidence both = {column.ruled_out | value.ruled_out, column.fractional | value.fractional,
                              column.signs | value.signs};
    return given && !(allowed(both) & notations_of(given)) ? column : both;
}

bool sw_evidence_has_value(sw_evidence evidence)
{
    return evidence.signs & HAS_VALUE;
}

bool sw_evidence_is_final(sw_evidence evidence, const sw_type *given)
{
    return !(allowed(evidence) & (given ? notations_of(given) : ALL));
}

sw_notation sw_evidence_order(const sw_text_rules *rules, sw_evidence evidence)
{
    const unsigned left = allowed(evidence) & ORDERS;
    return left == ORDERS || rules->options->date_format ? SW_AS_TEXT : (sw_notation)left;
}

sw_notation sw_evidence_proves(const sw_text_rules *rules, sw_evidence evidence)
{
    const unsigned left = allowed(evidence) & evidence.fractional;
    if ((allowed(evidence) & NUMBERS) == NUMBERS || evidence.signs & HAS_CODE)
        return SW_AS_TEXT;
    return left == SW_AS_COMMA && rules->commas_separate ? SW_AS_TEXT : (sw_notation)left;
}

static sw_reading as_text(sw_doubt doubt)
{
    return (sw_reading){SW_TYPE(SW_STR), SW_AS_TEXT, doubt};
}

static sw_reading choose_mark(const sw_text_rules *rules, sw_evidence evidence)
{
    sw_reading reading = {.notation = allowed(evidence) & SW_AS_POINT ? SW_AS_POINT : SW_AS_COMMA};
    if ((allowed(evidence) & NUMBERS) != NUMBERS || rules->options->has_decimal_comma)
        return reading;
    if (evidence.signs & HAS_LONE_COMMA) {
        if (rules->proven == SW_AS_COMMA)
            reading.notation = SW_AS_COMMA;
        else if (rules->proven != SW_AS_POINT)
            reading.doubt = SW_DOUBTFUL_MARK;
    } else if (evidence.signs & HAS_LONE_DOT && rules->proven & SW_AS_COMMA) {
        reading.doubt = SW_DOUBTFUL_MARK;
    }
    return reading;
}

static sw_reading decide_number(const sw_text_rules *rules, sw_evidence evidence)
{
    sw_reading reading = choose_mark(rules, evidence);
    const bool is_float = evidence.fractional & (reading.doubt ? NUMBERS : reading.notation);
    if (evidence.signs & (HAS_CODE | (is_float ? HAS_LARGE_INT : HAS_ODD_INT)))
        return as_text(SW_NO_DOUBT);
    /* Where commas separate, "1,2" is as likely a pair as a number. */
    if (rules->commas_separate && !rules->options->has_decimal_comma &&
        (reading.doubt || reading.notation == SW_AS_COMMA))
        return as_text(SW_QUOTED_COMMAS);
    reading.type = is_float ? SW_FLOAT64 : SW_INT64;
    return reading;
}

static sw_reading choose_order(sw_evidence evidence)
{
    const unsigned left = allowed(evidence);
    if (left & SW_AS_FORMAT)
        return (sw_reading){.notation = SW_AS_FORMAT};
    sw_reading reading = {.notation = left & SW_AS_DAY_FIRST ? SW_AS_DAY_FIRST : SW_AS_MONTH_FIRST};
    if (evidence.signs & HAS_SHORT_YEAR)
        reading.doubt = SW_DOUBTFUL_YEAR;
    else if ((left & ORDERS) == ORDERS && evidence.signs & HAS_TWO_ORDERS)
        reading.doubt = SW_DOUBTFUL_ORDER;
    return reading;
}

static bool has_both(sw_evidence evidence, unsigned signs)
{
    return (evidence.signs & signs) == signs;
}

static sw_reading decide_date(sw_evidence evidence)
{
    if (has_both(evidence, HAS_OFFSET | LACKS_OFFSET) || has_both(evidence, HAS_NANOS | HAS_FAR_TIME))
        return as_text(SW_NO_DOUBT);
    sw_reading reading = choose_order(evidence);
    reading.type = SW_TYPE(SW_DATE);
    if (evidence.signs & HAS_TIME) {
        reading.type = SW_TEMPORAL_TYPE(SW_TIMESTAMP, evidence.signs & HAS_NANOS ? SW_NANOS : SW_MICROS);
        reading.type.zone = evidence.signs & HAS_OFFSET ? "UTC" : NULL;
    }
    return reading;
}

static sw_reading decide_given(const sw_text_rules *rules, sw_evidence evidence, const sw_type *given)
{
    const unsigned family = notations_of(given);
    if (!rules->options->date_format)
        evidence.ruled_out |= SW_AS_FORMAT;
    if (rules->options->has_decimal_comma && rules->options->decimal_comma && !(evidence.signs & HAS_VALUE))
        evidence.ruled_out |= SW_AS_POINT;
    sw_reading reading = family == NUMBERS ? choose_mark(rules, evidence)
                         : family == DATES ? choose_order(evidence)
                                           : (sw_reading){.notation = (sw_notation)family};
    reading.type = *given;
    return reading;
}

sw_reading sw_decide(const sw_text_rules *rules, sw_evidence evidence, const sw_type *given)
{
    const unsigned left = allowed(evidence);
    if (given)
        return decide_given(rules, evidence, given);
    if (!(evidence.signs & HAS_VALUE))
        return evidence.signs & HAS_NULL_WORD ? as_text(SW_ONLY_NULL_WORDS)
                                              : (sw_reading){.type = SW_TYPE(SW_NULL)};
    if (left & SW_AS_LIST)
        return (sw_reading){.type = SW_TYPE(SW_LIST), .notation = SW_AS_LIST};
    if (left & SW_AS_BOOL)
        return (sw_reading){.type = SW_TYPE(SW_BOOL), .notation = SW_AS_BOOL};
    if (!rules->options->date_format)
        evidence.ruled_out |= SW_AS_FORMAT;
    if (allowed(evidence) & DATES)
        return decide_date(evidence);
    return left & NUMBERS ? decide_number(rules, evidence) : as_text(SW_NO_DOUBT);
}
