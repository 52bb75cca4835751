/* What binding a script needs: its state, mistakes with places, and the arguments of calls.
 * A function here that gives NULL has recorded the error. */
#pragma once

#include "core/params.h"
#include "core/text.h"
#include "core/word_map.h"
#include "planner/exprs.h"
#include "planner/node.h"
#include "planner/syntax/term.h"

typedef struct {
    sw_ctx *ctx;
    sw_heap *heap; /* For all that it makes. */
    const sw_script *script;
    sw_params params;
    struct sw_sources *sources; /* NULL for a lone expression. */

    bool leave_params_open; /* Compiling: an operand that is an unset param() stands as a null. */
    bool lacks_param;       /* The error is that one is not set. */
    bool located;           /* The error has its place. */

    sw_word_map frames;     /* Nodes, by the id of their term. */
    sw_word_map signatures; /* By the address of their text. */
    /* What its file calls a column that has taken the plan's spelling, by the address of that spelling, until
     * the plan names the column. */
    sw_word_map headers;
    int hidden_count;
} sw_binder;

sw_binder sw_binder_start(sw_heap *heap, const sw_script *script, sw_params params,
                          struct sw_sources *sources);

/* Gives the recorded error that place, unless it has one or is no fault of the plan. */
void sw_add_place(sw_binder *binder, const sw_term *term);
void sw_record_mistake(sw_binder *binder, const sw_term *term, const char *format, ...) SW_PRINTF(3, 4);

static inline sw_status sw_locate(sw_binder *binder, const sw_term *term)
{
    sw_add_place(binder, term);
    return sw_ctx_status(binder->ctx);
}

/* These record a mistake at a term, and give the status or NULL. */
#define SW_MISTAKE(binder, term, ...) \
    (sw_record_mistake(binder, term, __VA_ARGS__), sw_ctx_status((binder)->ctx))
#define SW_REFUSE(binder, term, ...) (sw_record_mistake(binder, term, __VA_ARGS__), NULL)

/* Forgets a mistake that was made while looking ahead. Any other error stands. */
SW_MUST_CHECK sw_status sw_forgive(sw_binder *binder);

/* A name in a message. */
#define SW_SHOWN(name) (sw_excerpt(sw_str_of(name)).text)

/* The column of that name; a mistake at `term`, with a suggestion, if there is none. */
const sw_field *sw_find_field(sw_binder *binder, const sw_term *term, const sw_schema *schema,
                              const char *name);

/* A name for a column that a method needs only within itself. */
const char *sw_hidden_name(sw_binder *binder, const sw_schema *beside);

/* Refuses a call that depends on the order of the input's rows, if a sort has been discarded. */
SW_MUST_CHECK sw_status sw_need_order(sw_binder *binder, const sw_term *call, const sw_node *input);
/* The order after a call that mixes up the rows of an input. */
sw_row_order sw_discard_order(sw_row_order order, const sw_term *call);

sw_node *sw_frame_of(sw_binder *binder, const sw_term *term);
bool sw_term_is_frame(const sw_term *term);

/* ---- Arguments ---- */

enum { SW_PARAMETERS_MAX = 16 };

typedef struct {
    const char *names[SW_PARAMETERS_MAX];
    const sw_term *defaults[SW_PARAMETERS_MAX];
    int count; /* Without the rest. */
    const char *rest;
} sw_signature;

const sw_signature *sw_signature_of(sw_binder *binder, const sw_function_doc *doc);

typedef struct {
    sw_binder *binder;
    sw_heap *heap;
    const sw_term *term;
    const char *name;
    const sw_signature *signature;
    const sw_term **args; /* One for each parameter, with defaults filled in. */
    sw_terms rest;        /* With the items of a list in place of the list. */
    const char **rest_keywords;
} sw_call;

/* Matches the arguments of a term to its signature. It refuses an unknown name. */
SW_MUST_CHECK sw_status sw_call_match(sw_binder *binder, const sw_term *term, sw_call *call);

const sw_term *sw_arg(const sw_call *call, const char *parameter);
bool sw_has_arg(const sw_call *call, const char *parameter); /* It takes one, and that is not None. */
sw_terms sw_arg_alone(const sw_call *call, const char *parameter);
/* The items of a list, none for None, and otherwise the argument alone. */
sw_terms sw_arg_items(const sw_call *call, const char *parameter);

/* These take any constant expression, and word their mistakes with `what`. */
const sw_expr *sw_constant_of(sw_binder *binder, const sw_term *term, sw_kind kind, const char *what);
const char *sw_text_of(sw_binder *binder, const sw_term *term, const char *what);

SW_MUST_CHECK sw_status sw_get_int(const sw_call *call, const char *parameter, int64_t least, int64_t *value);
SW_MUST_CHECK sw_status sw_get_bool(const sw_call *call, const char *parameter, bool *value);
const char *sw_get_text(const sw_call *call, const char *parameter);
/* `choices` ends with NULL. */
SW_MUST_CHECK sw_status sw_get_choice(const sw_call *call, const char *parameter, const char *const *choices,
                                      int *choice);
/* Keys and values in turn; none for None. */
SW_MUST_CHECK sw_status sw_get_dict(const sw_call *call, const char *parameter, sw_terms *items);

/* A string or a col(), which names a column of `schema`. */
const sw_field *sw_field_of(sw_binder *binder, const sw_term *term, const sw_schema *schema);
/* One such or a list of them, without repeats. */
SW_MUST_CHECK sw_status sw_get_columns(const sw_call *call, const char *parameter, const sw_schema *schema,
                                       sw_names *names);
SW_MUST_CHECK sw_status sw_type_of(sw_binder *binder, const sw_term *term, sw_type *type);
