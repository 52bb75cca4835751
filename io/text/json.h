/* Finds the ends of JSON values and checks their syntax. The text lies within a line, whose end stops every
 * scan, and has slack after that. Each function gives the byte after the value, or NULL if it is malformed.
 */
#pragma once

#include "core/buffer.h"

static inline const char *sw_json_skip_spaces(const char *at, char newline)
{
    while (*at != newline && (*at == ' ' || *at == '\t' || *at == '\r'))
        at++;
    return at;
}

/* `at` is the opening quote. */
const char *sw_json_skip_string(const char *at, char newline, bool *has_escapes);

/* Any value. NaN and Infinity count as numbers. */
const char *sw_json_skip_value(const char *at, char newline);

/* The text of a checked string, given without its quotes. `to` has room for as many bytes, and slack. */
size_t sw_json_unescape(sw_str escaped, char *to);
/* The same for a string with its quotes. It copies into the arena only if there is an escape. */
SW_MUST_CHECK sw_status sw_json_string_text(sw_str token, sw_arena *arena, sw_str *text);

/* Walks a checked array: start with *at on its bracket. False at its end. */
bool sw_json_next_item(const char **at, sw_str *item);
