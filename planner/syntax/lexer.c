#include "planner/syntax/lexer.h"

#include <utf8proc.h>

#include "core/text.h"

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_name_byte(char c)
{
    return is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static bool is_quote(char c)
{
    return c == '"' || c == '\'';
}

static int hex_value(char c)
{
    return is_digit(c) ? c - '0' : (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : -1;
}

static sw_status refuse(const sw_lexer *lexer, const char *message)
{
    return sw_fail(sw_heap_ctx(lexer->script->heap), SW_PLAN, "%s", message);
}

/* Skips spaces and comments. Gives the first line end among them, or NULL. */
static const char *skip_space(const char **text)
{
    const char *line_end = NULL;
    for (const char *at = *text;; *text = at) {
        if (*at == '\n' && !line_end)
            line_end = at;
        if (*at == '#')
            at += strcspn(at, "\n");
        else if (*at && strchr(" \t\r\n\f", *at))
            at++;
        else if (strncmp(at, "\\\n", 2) == 0 || strncmp(at, "\\\r\n", 3) == 0)
            at = strchr(at, '\n') + 1;
        else
            return line_end;
    }
}

static sw_status make_integer(sw_lexer *lexer, sw_str digits, sw_token *token)
{
    if (digits.size > SW_DECIMAL_DIGITS)
        return refuse(lexer, "this whole number has more than 38 digits; write it as a float");
    sw_wide value = 0;
    for (size_t i = 0; i < digits.size; i++)
        value = value * 10 + (digits.data[i] - '0');
    token->literal = sw_term_int(lexer->script, value);
    return SW_OK;
}

static sw_status lex_number(sw_lexer *lexer, const char **text, sw_token *token)
{
    const char *at = *text;
    bool is_whole = true;
    lexer->scratch.size = 0;
    for (; is_name_byte(*at) || *at == '.' || ((*at == '+' || *at == '-') && (at[-1] | 0x20) == 'e'); at++) {
        if (*at == '.' && !is_whole)
            break;
        if (*at == '_' && is_digit(at[1]))
            continue;
        is_whole &= is_digit(*at);
        SW_TRY(sw_buffer_append(&lexer->scratch, at, 1));
    }
    *text = at;
    const sw_str digits = {lexer->scratch.data, lexer->scratch.size};
    if (is_whole && digits.size > 1 && digits.data[0] == '0')
        return refuse(lexer,
                      "a number cannot start with 0; write a date as date(2026, 1, 2), and quote a code");
    if (is_whole)
        return make_integer(lexer, digits, token);
    double value = 0;
    if (!sw_parse_float(digits, &value))
        return refuse(lexer, "this is no number that a float holds; write one like 12, 0.5 or 1e6");
    token->literal = sw_term_float(lexer->script, value);
    return SW_OK;
}

/* *text is just after the backslash. As in Python, an unknown escape keeps its backslash. */
static sw_status lex_escape(sw_lexer *lexer, const char **text)
{
    static const char LETTERS[] = "ntr0abfv\\'\"", BYTES[] = "\n\t\r\0\a\b\f\v\\'\"";
    const char letter = **text;
    const char *known = letter ? strchr(LETTERS, letter) : NULL;
    const int digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    if (!known && !digits && letter != '\n')
        return sw_buffer_append(&lexer->scratch, "\\", 1);
    ++*text;
    if (!digits)
        return known ? sw_buffer_append(&lexer->scratch, &BYTES[known - LETTERS], 1) : SW_OK;
    int64_t code = 0;
    for (int i = 0; i < digits; i++, ++*text) {
        if (hex_value(**text) < 0)
            return refuse(lexer, "an escape in this string lacks digits; write a backslash as \\\\");
        code = code * 16 + hex_value(**text);
    }
    if (code > INT32_MAX || !utf8proc_codepoint_valid((int32_t)code))
        return refuse(lexer, "an escape in this string is no Unicode character");
    uint8_t bytes[4];
    return sw_buffer_append(&lexer->scratch, bytes, (size_t)utf8proc_encode_char((int32_t)code, bytes));
}

static sw_status lex_string(sw_lexer *lexer, const char **text, sw_token *token)
{
    const bool is_raw = **text == 'r';
    const char *quotes = *text + is_raw;
    const size_t quote_count = quotes[1] == quotes[0] && quotes[2] == quotes[0] ? 3 : 1;
    const char *at = quotes + quote_count;
    SW_NEED(sw_heap_ctx(lexer->script->heap), sw_buffer_scratch(&lexer->scratch, 1));
    while (strncmp(at, quotes, quote_count) != 0) {
        if (!*at || (*at == '\n' && quote_count == 1))
            return refuse(lexer, "this string is never closed");
        if (*at == '\\' && !is_raw) {
            at++;
            SW_TRY(lex_escape(lexer, &at));
            continue;
        }
        const size_t size = *at == '\\' && at[1] ? 2 : 1;
        SW_TRY(sw_buffer_append(&lexer->scratch, at, size));
        at += size;
    }
    *text = at + quote_count;
    token->literal = sw_term_str(lexer->script, (sw_str){lexer->scratch.data, lexer->scratch.size});
    return SW_OK;
}

static sw_status lex_sign(sw_lexer *lexer, const char **text)
{
    static const char *const PAIRS[] = {"==", "!=", "<=", ">=", "//", "**"};
    for (size_t i = 0; i < SW_COUNT(PAIRS); i++) {
        if (strncmp(*text, PAIRS[i], 2) == 0) {
            *text += 2;
            return SW_OK;
        }
    }
    const char sign = **text;
    if (strncmp(*text, "${", 2) == 0)
        return refuse(lexer, "${name} works only inside a string; elsewhere write param(\"name\", \"int\")");
    if (sign & 0x80)
        return refuse(lexer,
                      "this character works only inside a string; are the quotes plain ones, like \"?");
    if (!sign || !strchr("()[]{},:.=<>+-*/%&|~;", sign))
        return refuse(lexer, "this character has no meaning in a plan");
    lexer->open_brackets += (strchr("([{", sign) != NULL) - (strchr(")]}", sign) != NULL);
    ++*text;
    return SW_OK;
}

static sw_status lex_token(sw_lexer *lexer, const char **text, sw_token *token)
{
    const char *at = *text;
    token->kind = SW_TOKEN_LITERAL;
    if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
        return lex_number(lexer, text, token);
    if (is_quote(*at) || (*at == 'r' && is_quote(at[1])))
        return lex_string(lexer, text, token);
    if (!is_name_byte(*at)) {
        token->kind = *at == ';' ? SW_TOKEN_NEWLINE : SW_TOKEN_SIGN;
        return lex_sign(lexer, text);
    }
    token->kind = SW_TOKEN_NAME;
    while (is_name_byte(**text))
        ++*text;
    return SW_OK;
}

sw_status sw_lex(sw_lexer *lexer, sw_token *token)
{
    const sw_str text = lexer->script->text;
    const char *previous_end = text.data + lexer->at, *at = previous_end;
    const char *line_end = skip_space(&at);
    const bool ended = at == text.data + text.size, goes_on = *at == '.' && !is_digit(at[1]);
    lexer->at = (size_t)(at - text.data);
    if (ended || (line_end && !goes_on && lexer->open_brackets <= 0)) {
        *token = (sw_token){.kind = ended ? SW_TOKEN_END : SW_TOKEN_NEWLINE,
                            .text = SW_EMPTY_STR,
                            .place = (uint32_t)(previous_end - text.data)};
        return SW_OK;
    }
    *token = (sw_token){.text = {at, 0}, .place = (uint32_t)lexer->at};
    lexer->script->place = token->place;
    SW_TRY(lex_token(lexer, &at, token));
    token->text.size = (size_t)(at - token->text.data);
    lexer->at += token->text.size;
    SW_NEED(sw_heap_ctx(lexer->script->heap), token->kind != SW_TOKEN_LITERAL || token->literal);
    return SW_OK;
}
