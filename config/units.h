/* The small syntaxes of a setting's value. */
#pragma once

#include "config/job.h"
#include "core/str.h"

sw_str sw_trim_spaces(sw_str text);

/* The text inside one pair of quotes that spans all of it; otherwise the text itself. */
sw_str sw_unquote(sw_str text);

/* The closing quote of the string that starts at `at`; `at` itself if none starts there. */
const char *sw_skip_quoted(const char *at);

/* 512MiB, 1.5G, 200 GB or plain bytes. A unit that ends in B without an i is a power of 1,000. */
bool sw_parse_size(const char *text, size_t *bytes);

/* 90s, 1h30m or plain seconds. */
bool sw_parse_seconds(const char *text, double *seconds);

/* Items between commas. One in quotes may hold commas. Empty items are dropped. */
SW_MUST_CHECK sw_status sw_split_list(sw_heap *heap, const char *text, sw_names *list);
