/* Exact conversions between text and floats, from the C++ library. Others use core/text.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The whole text, with no plus sign. False also if the number is beyond the range of a double. */
bool sw_double_from_chars(const char *text, size_t size, double *value);

/* The shortest digits that read back as this finite value, in at most 32 bytes. */
char *sw_double_to_chars(char *to, double value, bool as_float32, bool with_exponent);

#ifdef __cplusplus
}
#endif
