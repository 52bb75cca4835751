/* The inside of a script. */
#pragma once

#include "planner/script.h"

typedef enum {
    SW_TERM_NONE,
    SW_TERM_BOOL,
    SW_TERM_INT,
    SW_TERM_FLOAT,
    SW_TERM_STR,
    SW_TERM_LIST, /* From here on, a term has items. */
    SW_TERM_TUPLE,
    SW_TERM_DICT, /* Keys and values in turn. */
    SW_TERM_CALL,
} sw_term_kind;

/* What an expression holds, which its text alone tells. */
enum {
    SW_HAS_ROWS = 1,      /* A column outside any aggregate, or a window. */
    SW_HAS_AGGREGATE = 2, /* Outside any over(). */
    SW_HAS_WINDOW = 4,
};

typedef struct {
    const char *name;
    const char *const *keywords; /* NULL if all arguments are positional. */
    /* At most one of these is set; none for an unknown name. */
    const struct sw_method *method;
    const sw_function *function;
    const sw_external *external;
    const sw_schema *compiled_schema; /* Of a scan in a wire form. */
    bool types_inferred;
} sw_callee;

struct sw_term {
    union {
        sw_wide integer; /* A bool too. */
        double real;
        sw_str text; /* With a NUL after it. */
        struct {
            const sw_term **items;
            int count;
        };
    };
    sw_callee *callee;
    uint32_t id;    /* From 1, and greater than those of its items. */
    uint32_t place; /* An offset into the script's text; without a text, a line or 0. */
    uint32_t uses;  /* By the terms that lead to the result, and as the result. */
    uint16_t depth;
    uint8_t kind, traits;
};

struct sw_script {
    sw_heap *heap;
    const char *directory; /* NULL is the working directory. */
    int real_steps;        /* So many names at the end of `directory` are no links, and need not exist. */
    const char *name;      /* Of its plan text; NULL if it had none. */
    sw_str text;           /* `data` is NULL unless it was parsed from it. */
    int first_line;
    sw_buffer line_ends; /* The offset of each, as a uint32_t. */
    uint32_t place;      /* For the terms made next. */

    uint32_t term_count;
    sw_buffer compounds; /* The terms that have items, by rising id. Finishing drops the unused ones. */
    const sw_term *result;
    uint64_t fingerprint;
};

typedef struct {
    const sw_term *const *items;
    int count;
} sw_terms;

static inline sw_terms sw_script_compounds(const sw_script *script)
{
    return (sw_terms){(const sw_term *const *)script->compounds.data,
                      (int)(script->compounds.size / sizeof(sw_term *))};
}

static inline bool sw_term_is_sequence(const sw_term *term)
{
    return term->kind == SW_TERM_LIST || term->kind == SW_TERM_TUPLE;
}

static inline bool sw_term_calls(const sw_term *term, const char *name)
{
    return term->kind == SW_TERM_CALL && strcmp(term->callee->name, name) == 0;
}

static inline const char *sw_term_keyword(const sw_term *call, int argument)
{
    return call->callee->keywords ? call->callee->keywords[argument] : NULL;
}

bool sw_term_is_scan(const sw_term *term);

const sw_term *sw_term_compound(sw_script *script, sw_term_kind kind, const sw_term *const *items, int count);

/* Keeps a copy of the text that starts on `line` of the file `name`, for places. */
SW_MUST_CHECK sw_status sw_script_set_text(sw_script *script, sw_str text, const char *name, int line);

/* Adds the place, the line and a caret to the error that is recorded in `ctx`. */
sw_status sw_script_locate(const sw_script *script, uint32_t place, sw_ctx *ctx);
int sw_script_line(const sw_script *script, uint32_t place);

/* Parses plan text that starts on `line` of the file `name`, and finishes the script. */
SW_MUST_CHECK sw_status sw_script_parse(sw_script *script, sw_str text, const char *name, int line);
