/* What to write in place of the words that people bring from Python, Polars and SQL. Each gives NULL for a
 * word that it does not know. */
#pragma once

#include "core/str.h"

const char *sw_advice_for_word(sw_str word); /* One that the grammar has no place for. */
const char *sw_advice_for_function(const char *name);
const char *sw_advice_for_keyword(const char *function, const char *keyword);
