#include "io/text/json.h"

#include <utf8proc.h>

#include "core/bytes.h"
#include "core/digits.h"

/* -1 if these are not four hex digits. */
static int read_hex(const char *at)
{
    int code = 0;
    for (int i = 0; i < 4; i++) {
        const int letter = (at[i] | 0x20) - 'a';
        if (!sw_is_digit(at[i]) && (letter < 0 || letter > 5))
            return -1;
        code = code * 16 + (sw_is_digit(at[i]) ? at[i] - '0' : letter + 10);
    }
    return code;
}

/* Half of a surrogate pair is no character, and so is malformed. */
SW_INLINE const char *read_escape(const char *at, int *code)
{
    switch (at[1]) {
    case '"':
    case '\\':
    case '/': *code = (uint8_t)at[1]; return at + 2;
    case 'b': *code = '\b'; return at + 2;
    case 'f': *code = '\f'; return at + 2;
    case 'n': *code = '\n'; return at + 2;
    case 'r': *code = '\r'; return at + 2;
    case 't': *code = '\t'; return at + 2;
    case 'u': *code = read_hex(at + 2); break;
    default: return NULL;
    }
    if (*code < 0xd800 || *code > 0xdfff)
        return *code < 0 ? NULL : at + 6;
    const int low = at[6] == '\\' && at[7] == 'u' ? read_hex(at + 8) : -1;
    if (*code >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
        return NULL;
    *code = 0x10000 + (*code - 0xd800) * 0x400 + (low - 0xdc00);
    return at + 12;
}

const char *sw_json_skip_string(const char *at, char newline, bool *has_escapes)
{
    for (at++; at;) {
        const sw_bytes bytes = sw_load_bytes(at);
        const size_t before = sw_first_passed((bytes == '"') | (bytes == '\\') | (bytes == (uint8_t)newline));
        at += before;
        if (before == sizeof bytes)
            continue;
        if (*at == '"')
            return at + 1;
        *has_escapes = true;
        at = *at == '\\' ? read_escape(at, &(int){0}) : NULL;
    }
    return NULL;
}

size_t sw_json_unescape(sw_str escaped, char *to)
{
    const char *start = to;
    for (const char *at = escaped.data; at && sw_copy_until(&to, &at, escaped.data + escaped.size, '\\');) {
        int code = 0;
        at = read_escape(at, &code);
        *to = (char)code;
        to += code < 0x80 ? 1 : utf8proc_encode_char(code, (utf8proc_uint8_t *)to);
    }
    return (size_t)(to - start);
}

sw_status sw_json_string_text(sw_str token, sw_arena *arena, sw_str *text)
{
    *text = (sw_str){token.data + 1, token.size - 2};
    const size_t before = sw_first_passed(sw_load_bytes(text->data) == '\\');
    if (before >= text->size || (before == 16 && !memchr(text->data + 16, '\\', text->size - 16)))
        return SW_OK;
    char *copy = sw_arena_take(arena, text->size);
    SW_NEED(sw_heap_ctx(arena->heap), copy);
    *text = (sw_str){copy, sw_json_unescape(*text, copy)};
    return SW_OK;
}

static const char *skip_digits(const char *at)
{
    if (!sw_is_digit(*at))
        return NULL;
    while (sw_is_digit(*at))
        at++;
    return at;
}

static const char *skip_word(const char *at, const char *word)
{
    return strncmp(at, word, strlen(word)) == 0 ? at + strlen(word) : NULL;
}

static const char *skip_number(const char *at)
{
    at += *at == '-';
    if (*at == 'I')
        return skip_word(at, "Infinity");
    at = *at == '0' ? at + 1 : skip_digits(at);
    if (at && *at == '.')
        at = skip_digits(at + 1);
    if (at && (*at | 0x20) == 'e')
        at = skip_digits(at + 1 + (at[1] == '+' || at[1] == '-'));
    return at;
}

static const char *skip_value(const char *at, char newline, int depth);

static const char *skip_key(const char *at, char newline)
{
    at = *at == '"' ? skip_value(at, newline, 0) : NULL;
    at = at ? sw_json_skip_spaces(at, newline) : NULL;
    return at && *at == ':' ? sw_json_skip_spaces(at + 1, newline) : NULL;
}

static const char *skip_container(const char *at, char newline, int depth)
{
    const char closer = *at == '[' ? ']' : '}';
    if (depth >= SW_NESTING_MAX)
        return NULL;
    at = sw_json_skip_spaces(at + 1, newline);
    for (bool more = *at != closer; more;) {
        at = closer == '}' ? skip_key(at, newline) : at;
        at = at ? skip_value(at, newline, depth + 1) : NULL;
        if (!at)
            return NULL;
        at = sw_json_skip_spaces(at, newline);
        more = *at == ',';
        if (more)
            at = sw_json_skip_spaces(at + 1, newline);
    }
    return *at == closer ? at + 1 : NULL;
}

static const char *skip_value(const char *at, char newline, int depth)
{
    bool has_escapes = false;
    switch (*at) {
    case '"': return sw_json_skip_string(at, newline, &has_escapes);
    case '[':
    case '{': return skip_container(at, newline, depth);
    case 't': return skip_word(at, "true");
    case 'f': return skip_word(at, "false");
    case 'n': return skip_word(at, "null");
    case 'N': return skip_word(at, "NaN");
    default: return skip_number(at);
    }
}

const char *sw_json_skip_value(const char *at, char newline)
{
    return skip_value(at, newline, 0);
}

static const char *skip_checked(const char *at)
{
    const sw_bytes bytes = sw_load_bytes(at);
    const size_t size = sw_first_passed((bytes == ',') | (bytes == ']') | (bytes <= ' '));
    return *at != '"' && *at <= '9' && size < sizeof bytes ? at + size : skip_value(at, '\0', 0);
}

bool sw_json_next_item(const char **at, sw_str *item)
{
    /* Where CR ends lines, a checked array may hold an LF, but no NUL. */
    const char *start = **at == ']' ? *at : sw_json_skip_spaces(*at + 1, '\0');
    const char *end = *start == ']' ? NULL : skip_checked(start);
    if (!end)
        return false;
    *item = (sw_str){start, (size_t)(end - start)};
    *at = sw_json_skip_spaces(end, '\0');
    return true;
}
