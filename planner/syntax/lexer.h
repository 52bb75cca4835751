/* Splits plan text into tokens. */
#pragma once

#include "planner/syntax/term.h"

typedef enum {
    SW_TOKEN_END,
    SW_TOKEN_NEWLINE, /* Or a semicolon. */
    SW_TOKEN_NAME,
    SW_TOKEN_LITERAL,
    SW_TOKEN_SIGN,
} sw_token_kind;

typedef struct {
    sw_token_kind kind;
    sw_str text;
    uint32_t place;
    const sw_term *literal;
} sw_token;

/* Starts as {.script = script, .scratch.heap = heap}. The script's text has a NUL after it. */
typedef struct {
    sw_script *script;
    sw_buffer scratch;
    size_t at;
    int open_brackets;
} sw_lexer;

/* A mistake is worded without a place, which is left in token->place. */
SW_MUST_CHECK sw_status sw_lex(sw_lexer *lexer, sw_token *token);
