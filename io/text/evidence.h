/* Infers how a column of text is to be read. Each value rules out the notations that cannot read it, and
 * the evidence of a column is what all its values leave. It does not depend on their order. */
#pragma once

#include "core/time_format.h"
#include "io/source.h"

typedef enum {
    SW_AS_TEXT = 0,
    SW_AS_BOOL = 1,
    SW_AS_POINT = 2,  /* 1,234.5 */
    SW_AS_COMMA = 4,  /* 1.234,5 */
    SW_AS_FORMAT = 8, /* By date_format. */
    SW_AS_DAY_FIRST = 16,
    SW_AS_MONTH_FIRST = 32,
    SW_AS_LIST = 64,
} sw_notation;

/* Where a value's text is from. */
typedef enum { SW_IN_CSV, SW_JSON_STRING, SW_JSON_BARE } sw_origin;

/* Zeroed, there is none. */
typedef struct {
    uint8_t ruled_out;  /* Notations. */
    uint8_t fractional; /* The notations in which a value is no integer. */
    uint16_t signs;     /* What else was seen. */
} sw_evidence;

/* What holds for all columns of a scan. */
typedef struct {
    const sw_scan_options *options;
    sw_time_format_traits date_format;
    bool commas_separate;
    uint8_t proven; /* The number notations that some column needs. */
} sw_text_rules;

typedef enum {
    SW_NO_DOUBT,
    SW_ONLY_NULL_WORDS, /* So far it is text, but only NA and the like. */
    SW_DOUBTFUL_ORDER,  /* 03/04/2026 */
    SW_DOUBTFUL_YEAR,   /* 3/4/26 */
    SW_DOUBTFUL_MARK,   /* 1,234 */
    SW_QUOTED_COMMAS,   /* "2,5" where commas separate: left as text. */
} sw_doubt;

typedef struct {
    sw_type type;
    sw_notation notation;
    sw_doubt doubt;
} sw_reading;

/* Whether a text stands for null in a column that is not text. */
bool sw_is_null_word(const sw_text_rules *rules, sw_str text);
/* Whether null_values has it. */
bool sw_is_listed_null(const sw_scan_options *options, sw_str text);

sw_evidence sw_evidence_of(const sw_text_rules *rules, sw_str text, sw_origin origin);
/* What gives this type; false if inference never does. */
bool sw_evidence_of_type(sw_type type, sw_evidence *evidence);

/* Where the type is `given`, a value that does not go with it and the rest is an error, and no evidence. */
sw_evidence sw_evidence_merge(sw_evidence column, sw_evidence value, const sw_type *given);

static inline bool sw_evidence_equal(sw_evidence a, sw_evidence b)
{
    return a.ruled_out == b.ruled_out && a.fractional == b.fractional && a.signs == b.signs;
}

bool sw_evidence_has_value(sw_evidence evidence);
/* Whether no further value can change the reading. */
bool sw_evidence_is_final(sw_evidence evidence, const sw_type *given);
/* The order that values have proven for dates such as 1/2/2026, or 0. */
sw_notation sw_evidence_order(const sw_text_rules *rules, sw_evidence evidence);
/* The one number notation that the evidence proves, or 0. */
sw_notation sw_evidence_proves(const sw_text_rules *rules, sw_evidence evidence);

/* `given` may be NULL. A list's type lacks its item. */
sw_reading sw_decide(const sw_text_rules *rules, sw_evidence evidence, const sw_type *given);
