/* Finds the ends of JSON values and checks their syntax. The text lies within a line, whose end stops every
 * scan, and has slack after that. Each function gives the byte after the value, or NULL if it is malformed.
 */
#pragma once

#include "core/buffer.h"
#include "io/text/match.h"

static inline const char *sw_json_skip_spaces(const char *at, char newline)
{
    while (*at != newline && (*at == ' ' || *at == '\t' || *at == '\r'))
        at++;
    return at;
}

/* `at` is a backslash. */
const char *sw_json_skip_escape(const char *at);

/* `at` is the opening quote. */
SW_INLINE const char *sw_json_skip_string(sw_matcher match, const char *at, char newline, bool *has_escapes)
{
    for (at++; at;) {
        const uint64_t stops =
            match(at, SW_EQUAL, '"') | match(at, SW_EQUAL, '\\') | match(at, SW_EQUAL, newline);
        if (SW_UNLIKELY(!stops)) {
            at += 64;
            continue;
        }
        at += __builtin_ctzll(stops);
        if (SW_LIKELY(*at == '"'))
            return at + 1;
        *has_escapes = true;
        at = *at == '\\' ? sw_json_skip_escape(at) : NULL;
    }
    return NULL;
}

/* Any value. NaN and Infinity count as numbers. */
const char *sw_json_skip_value(const char *at, char newline);

/* The text of a checked string, given without its quotes. `to` has room for as many bytes. */
size_t sw_json_unescape(sw_str escaped, char *to);
/* The same for a string with its quotes. It copies into the arena only if there is an escape. */
SW_MUST_CHECK sw_status sw_json_string_text(sw_str token, sw_arena *arena, sw_str *text);

/* Walks a checked array: start with *at on its bracket. False at its end. */
bool sw_json_next_item(const char **at, sw_str *item);
