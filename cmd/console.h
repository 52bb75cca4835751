/* All that the program says. Whatever may hold a user's text is made safe for a terminal first. */
#pragma once

#include <stdio.h>

#include "core/ctx.h"
#include "core/str.h"

/* The first character of a text that is not empty, as it may be shown. */
typedef struct {
    char text[12]; /* Itself, or an escape for a control character or an invalid byte. */
    size_t taken;  /* Bytes of the input. */
    int width;     /* Columns on a terminal. */
} shown_char;

shown_char show_char(sw_str text);

/* Writes text with its line ends and tabs, and with all other control characters escaped. */
void put_text(FILE *to, sw_str text);

/* The same on one line: line ends and tabs are escaped too. Gives the width. `to` may be NULL. */
int put_name(FILE *to, const char *name);

/* Writes one line to standard error, over the progress bar if there is one. */
void say(const char *format, ...) SW_PRINTF(1, 2);

/* Fails if standard output could not be written. */
SW_MUST_CHECK sw_status flush_results(sw_ctx *ctx);

int terminal_width(int fd); /* 0 if it is no terminal. */

/* Use these as size_text(n).text, within one expression. */
typedef struct {
    char text[32];
} short_text;

short_text size_text(uint64_t bytes);  /* 1.5 MiB */
short_text count_text(uint64_t count); /* 1,500 */
short_text time_text(double seconds);  /* 0.25 s, 3 min 20 s */

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
