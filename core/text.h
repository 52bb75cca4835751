/* Values as text: parsing, printing and inference, for text files, casts, parameters and messages.
 * Nothing here needs slack after its input, or depends on the locale. */
#pragma once

#include "core/vector.h"

/* ---- Parsing. Each takes the whole text, with no spaces around it, or gives false. ---- */

bool sw_parse_bool(sw_str text, bool *value);    /* true or false, in any letter case. */
bool sw_parse_int(sw_str text, int64_t *value);  /* A sign and leading zeros are allowed. */
bool sw_parse_float(sw_str text, double *value); /* The nearest double; also inf and nan. */

sw_str sw_trim(sw_str text); /* Drops spaces and tabs from both ends. */

/* Any type but a list. False if the text is no such value, or if the type would lose some of it (a
 * float is the nearest). Spaces around anything but str and binary are ignored; those two borrow the
 * text. Temporal values are ISO 8601, with T or a space; a date reads as its midnight. A timestamp
 * with an offset needs a type with a zone, and one without is read as UTC. A duration is as printed. */
bool sw_parse_value(sw_type type, sw_str text, sw_value *value);
/* That cannot read a uuid, which needs room for its 16 bytes. These can. */
bool sw_parse_uuid(sw_str text, char *bytes);
bool sw_parse_value_in(sw_heap *heap, sw_type type, sw_str text, sw_value *value);

/* The type that holds the text without loss: bool, int, float, date, timestamp (in UTC if it has an
 * offset) or str, which `00501` and an integer past int64 are. An empty text gives SW_NULL. */
sw_type sw_infer_type(sw_str text);

/* The inferred type of a column that holds both; str if no other does. */
sw_type sw_widen_inferred(sw_type a, sw_type b);

/* ---- Printing. Each writes at most SW_PRINT_BYTES, scratch included, and returns the end. ---- */

enum { SW_PRINT_BYTES = 64 };

char *sw_print_int(char *to, int64_t value);
char *sw_print_float(char *to, double value); /* The shortest form that reads back: 2.0, 0.1, 1e+20, NaN. */
char *sw_print_date(char *to, int64_t days);

/* Prints the values of one type. It is only read once it is made, so lanes may share it. */
typedef struct {
    sw_type type;
    const struct sw_zone *zone; /* Of the type, or of its items. */
} sw_printer;

SW_MUST_CHECK sw_status sw_printer_init(sw_printer *printer, sw_heap *heap, sw_type type);

/* A value that is not null, and whose storage is not SW_STRS. */
char *sw_print_scalar(const sw_printer *printer, sw_value value, char *to);

/* The same for each row, into `texts`; a null gives any text. `space` has SW_PRINT_BYTES for each row. */
void sw_print_scalars(const sw_printer *printer, const sw_vector *values, size_t rows, char *space,
                      sw_str *texts);

/* Appends any value, unquoted: a null as nothing, a list as JSON, binary with \xFF escapes. */
SW_MUST_CHECK sw_status sw_print_value(const sw_printer *printer, sw_value value, sw_buffer *out);
/* Appends any value as JSON. */
SW_MUST_CHECK sw_status sw_print_json(const sw_printer *printer, sw_value value, sw_buffer *out);

/* One value, for a message or a name: as sw_print_value, but a null is "null". NULL on failure. */
char *sw_value_text(sw_heap *heap, sw_type type, sw_value value);

/* ---- Strings ---- */

/* Appends the text in quotes, with JSON's escapes. */
SW_MUST_CHECK sw_status sw_print_json_string(sw_str text, sw_buffer *out);

/* The size of the longest start of the text that is valid UTF-8. */
size_t sw_utf8_valid_size(sw_str text);

static inline bool sw_is_utf8(sw_str text)
{
    return sw_utf8_valid_size(text) == text.size;
}

/* The start of any bytes, safe in a message: control characters and invalid UTF-8 are escaped, and
 * a long text ends in "...". Use it as sw_excerpt(text).text, within one expression. */
typedef struct {
    char text[96];
} sw_excerpt_text;
sw_excerpt_text sw_excerpt(sw_str text);
