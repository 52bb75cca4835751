/* The wire form: a script as JSON. docs/plans.md describes it. */
#pragma once

#include "core/word_map.h"
#include "io/source.h"
#include "planner/syntax/term.h"

enum { SW_WIRE_VERSION = 1 };

/* Fills and finishes an empty script. */
SW_MUST_CHECK sw_status sw_wire_read(sw_script *script, sw_str text, const char *name);

/* Refuses a script that uses a caller's rows or code. */
SW_MUST_CHECK sw_status sw_wire_check(const sw_script *script, sw_ctx *ctx);

/* `sources` has the described sw_source of each scan, by the id of its term. */
SW_MUST_CHECK sw_status sw_wire_write(const sw_script *script, const sw_word_map *sources,
                                      const char *directory, sw_buffer *out);
