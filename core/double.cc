#include "core/double.h"

#include <charconv>

bool sw_double_from_chars(const char *text, size_t size, double *value)
{
    const std::from_chars_result result = std::from_chars(text, text + size, *value);
    return result.ec == std::errc() && result.ptr == text + size;
}

char *sw_double_to_chars(char *to, double value, bool as_float32, bool with_exponent)
{
    const std::chars_format format = with_exponent ? std::chars_format::scientific : std::chars_format::fixed;
    if (as_float32)
        return std::to_chars(to, to + 32, static_cast<float>(value), format).ptr;
    return std::to_chars(to, to + 32, value, format).ptr;
}
