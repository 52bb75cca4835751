/* A script is a plan before it has types: a graph of calls by name, with literal arguments. Plan text, the
 * wire form and the language bindings all make one. A finished script never changes, so any number of
 * queries may bind it at once. It must outlive them. */
#pragma once

#include "core/stream.h"
#include "core/table.h"
#include "exec/expr.h"

typedef struct sw_script sw_script;
typedef struct sw_term sw_term;

/* Reads plan text or the wire form. `name` is for places in messages. Relative paths in the plan start
 * from `directory`, or from the working directory if that is NULL. NULL on failure. */
sw_script *sw_script_read(sw_heap *heap, sw_str text, const char *name, const char *directory);

/* The same from a file, with paths relative to it. */
sw_script *sw_script_load(sw_heap *heap, const char *path);

/* Rewords a lack of memory that no row has caused. */
sw_status sw_blame_plan_size(sw_ctx *ctx);

/* Changes with the calls and their arguments, but not with layout, comments or names of variables. */
uint64_t sw_script_fingerprint(const sw_script *script);

/* Whether it holds ${name} or param("name"). */
bool sw_script_uses_param(const sw_script *script, const char *name);

/* ---- Building one call by call ----
 * These copy what they are given. They return NULL, with the error recorded, for lack of memory, past a
 * limit, or if an argument is NULL. Every other mistake waits until the script is bound. */

sw_script *sw_script_new(sw_heap *heap, const char *directory);

const sw_term *sw_term_none(sw_script *script);
const sw_term *sw_term_bool(sw_script *script, bool value);
const sw_term *sw_term_int(sw_script *script, sw_wide value);
const sw_term *sw_term_float(sw_script *script, double value);
const sw_term *sw_term_str(sw_script *script, sw_str value); /* ${name} in it is filled in; $${ is ${. */

/* A method's receiver is its first argument. `keywords` is NULL, or has NULL for each positional one. */
const sw_term *sw_term_call(sw_script *script, const char *name, const sw_term *const *args,
                            const char *const *keywords, int count);

/* Rows that the caller supplies. A script that uses them has no wire form. The pointers are borrowed. */
typedef struct sw_external {
    const char *label;       /* For explain and messages. */
    const sw_schema *schema; /* Of what it gives. For a step, NULL means that of its input. */
    void *user;

    /* For a source. Called once in each attempt, however often the plan uses the frame. */
    sw_stream *(*open)(void *user, sw_ctx *ctx);

    /* For a step. Appends the rows that it makes of one batch to `out`. Batches come in order, on the
     * thread that runs the query. One comes again while *unfinished, which starts as NULL, is set. */
    sw_status (*step)(void *user, const sw_schema *schema, const sw_batch *rows, sw_table *out,
                      void **unfinished);
} sw_external;

const sw_term *sw_term_source(sw_script *script, const sw_external *source);
const sw_term *sw_term_step(sw_script *script, const sw_term *input, const sw_external *step);

/* Names the result. A NULL term passes its failure on. */
SW_MUST_CHECK sw_status sw_script_finish(sw_script *script, const sw_term *result);

/* ---- All that can be called, in the order of the reference page ---- */

typedef struct {
    const sw_function_doc *doc;
    /* "Sources", "Values", "Frame methods", "Expressions", "Aggregates" or "Windows". */
    const char *section;
    const char *symbol; /* The operator that stands for it; or NULL. */
} sw_callable;

bool sw_callable_at(int index, sw_callable *callable); /* False past the end. */

/* Appends the whole table: as the reference page, or as a JSON array. */
SW_MUST_CHECK sw_status sw_reference_markdown(sw_buffer *out);
SW_MUST_CHECK sw_status sw_reference_json(sw_buffer *out);
