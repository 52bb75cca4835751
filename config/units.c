#include "config/units.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "core/calendar.h"
#include "core/text.h"

/* Text that is copied from a web page has no-break spaces. */
static bool is_space(const char *bytes, size_t size)
{
    return size == 1 ? isspace((unsigned char)*bytes) : memcmp(bytes, "\u00a0", size) == 0;
}

static size_t space_at_start(sw_str text)
{
    for (size_t size = 1; size <= SW_MIN(text.size, 2); size++)
        if (is_space(text.data, size))
            return size;
    return 0;
}

static size_t space_at_end(sw_str text)
{
    for (size_t size = 1; size <= SW_MIN(text.size, 2); size++)
        if (is_space(text.data + text.size - size, size))
            return size;
    return 0;
}

sw_str sw_trim_spaces(sw_str text)
{
    for (size_t size; (size = space_at_start(text));)
        text = (sw_str){text.data + size, text.size - size};
    for (size_t size; (size = space_at_end(text));)
        text.size -= size;
    return text;
}

const char *sw_skip_quoted(const char *at)
{
    if (*at != '"' && *at != '\'')
        return at;
    for (const char *next = at + 1; *next; next++) {
        if (*next == *at)
            return next;
        if (*next == '\\' && next[1])
            next++;
    }
    return at;
}

sw_str sw_unquote(sw_str text)
{
    if (text.size >= 2 && sw_skip_quoted(text.data) == text.data + text.size - 1)
        return (sw_str){text.data + 1, text.size - 2};
    return text;
}

/* 0 if the unit is unknown. */
static double unit_bytes(const char *unit)
{
    static const char prefixes[] = "kmgtp";
    if (!*unit || strcasecmp(unit, "b") == 0)
        return 1;
    const char *prefix = strchr(prefixes, tolower((unsigned char)*unit++));
    const bool binary = !*unit || strcasecmp(unit, "i") == 0 || strcasecmp(unit, "ib") == 0;
    if (!prefix || (!binary && strcasecmp(unit, "b") != 0))
        return 0;
    double bytes = 1;
    for (const char *step = prefixes; step <= prefix; step++)
        bytes *= binary ? 1024 : 1000;
    return bytes;
}

bool sw_parse_size(const char *text, size_t *bytes)
{
    const size_t digits = strspn(text, "0123456789.");
    const double unit = unit_bytes(text + digits + strspn(text + digits, " "));
    double number = 0;
    if (unit == 0 || !sw_parse_float((sw_str){text, digits}, &number) || number * unit >= 0x1p62)
        return false;
    *bytes = (size_t)(number * unit);
    return true;
}

bool sw_parse_seconds(const char *text, double *seconds)
{
    sw_interval interval;
    int64_t nanos = 0;
    if (sw_parse_float(sw_str_of(text), seconds))
        return isfinite(*seconds) && *seconds >= 0;
    if (!sw_interval_parse(sw_str_of(text), &interval) ||
        !sw_interval_length(interval, SW_SECOND_NANOS, &nanos))
        return false;
    *seconds = (double)nanos / SW_SECOND_NANOS;
    return nanos >= 0;
}

sw_status sw_split_list(sw_heap *heap, const char *text, sw_names *list)
{
    size_t most = 1;
    for (const char *at = text; *at; at++)
        most += *at == ',';
    const char **items = SW_NEW(heap, const char *, most);
    SW_NEED(sw_heap_ctx(heap), items);

    int count = 0;
    for (const char *start = text, *end = text; *end; start = end + 1) {
        end = strchrnul(sw_skip_quoted(start + strspn(start, " \t")), ',');
        const sw_str item = sw_unquote(sw_trim_spaces((sw_str){start, (size_t)(end - start)}));
        if (!item.size)
            continue;
        items[count] = sw_copy_text(heap, item.data, item.size);
        SW_NEED(sw_heap_ctx(heap), items[count++]);
    }
    *list = (sw_names){items, count};
    return SW_OK;
}
