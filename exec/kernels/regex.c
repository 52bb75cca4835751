#include "exec/kernels/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdlib.h>

#include "core/text.h"
#include "exec/kernels/bind.h"

/* A match that outgrows the machine code's small stack is interpreted, with at most this much memory. */
enum { BACKTRACK_KIB = 2048 };

/* Bounds the time of one match, so that a pattern that backtracks without end is an error. */
enum { MATCH_STEPS_MAX = 50 * 1000 * 1000 };

typedef struct {
    pcre2_code *code;
    bool is_compiled;
    uint32_t group; /* Of str_extract. */
    sw_str replacement;
    uint32_t replace_options;
} regex;

/* One lane's. The heap frees it. */
typedef struct {
    pcre2_match_data *data;
    pcre2_match_context *context;
} matcher;

static void *allocate(size_t size, void *heap)
{
    return sw_alloc(heap, size);
}

static void release(void *block, void *heap)
{
    sw_free_hook(heap, block);
}

static void free_code(void *code)
{
    pcre2_code_free(code);
}

static matcher *new_matcher(sw_heap *heap, const regex *pattern)
{
    matcher *made = SW_NEW(heap, matcher, 1);
    pcre2_general_context *memory = made ? pcre2_general_context_create(allocate, release, heap) : NULL;
    if (!memory || !(made->data = pcre2_match_data_create_from_pattern(pattern->code, memory)) ||
        !(made->context = pcre2_match_context_create(memory)))
        return NULL;
    pcre2_set_heap_limit(made->context, BACKTRACK_KIB);
    pcre2_set_match_limit(made->context, MATCH_STEPS_MAX);
    return made;
}

static sw_status start_matching(sw_run *run, const matcher **own)
{
    if (!*run->state)
        *run->state = new_matcher(run->heap, run->data);
    SW_NEED(sw_heap_ctx(run->heap), *own = *run->state);
    return SW_OK;
}

static sw_status give_up(sw_run *run, size_t row, int code)
{
    if (code == PCRE2_ERROR_NOMEMORY)
        return sw_ctx_status(sw_heap_ctx(run->heap));
    sw_run_reject(run, row,
                  "the regular expression backtracks too much on this text; avoid a repeated group "
                  "such as (a|b)*, or write it as (?:a|b)*+");
    return sw_check(sw_heap_ctx(run->heap));
}

static sw_status match(sw_run *run, const matcher *own, size_t row, bool *found)
{
    *found = false;
    if (!sw_run_wants(run, row))
        return SW_OK;
    const regex *pattern = run->data;
    const sw_str text = run->in[0].strs[row];
    int code = PCRE2_ERROR_JIT_STACKLIMIT;
    if (pattern->is_compiled)
        code =
            pcre2_jit_match(pattern->code, (PCRE2_SPTR)text.data, text.size, 0, 0, own->data, own->context);
    if (code == PCRE2_ERROR_JIT_STACKLIMIT)
        code = pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.size, 0,
                           PCRE2_NO_JIT | PCRE2_NO_UTF_CHECK, own->data, own->context);
    *found = code >= 0;
    if (code < PCRE2_ERROR_NOMATCH)
        return give_up(run, row, code);
    return text.size > 1024 ? sw_check(sw_heap_ctx(run->heap)) : SW_OK;
}

static sw_status run_contains(sw_run *run)
{
    const matcher *own;
    SW_TRY(start_matching(run, &own));
    for (size_t i = 0; i < run->rows; i++) {
        bool found;
        SW_TRY(match(run, own, i, &found));
        run->out->bools[i] = found;
    }
    return SW_OK;
}

static sw_status run_extract(sw_run *run)
{
    const matcher *own;
    SW_TRY(start_matching(run, &own));
    const PCRE2_SIZE *span =
        pcre2_get_ovector_pointer(own->data) + 2 * (size_t)((const regex *)run->data)->group;
    for (size_t i = 0; i < run->rows; i++) {
        bool found;
        SW_TRY(match(run, own, i, &found));
        found = found && span[0] != PCRE2_UNSET && span[0] <= span[1];
        run->out->strs[i] =
            found ? (sw_str){run->in[0].strs[i].data + span[0], span[1] - span[0]} : SW_EMPTY_STR;
        if (!found)
            sw_run_null(run, i);
    }
    return SW_OK;
}

/* Leaves the new text in `out`. *code is PCRE2's, and negative if that could not be done. */
static sw_status substitute(const regex *pattern, const matcher *own, sw_str text, sw_buffer *out, int *code)
{
    uint32_t options = pattern->replace_options;
    for (PCRE2_SIZE size = SW_MAX(out->capacity, 2 * text.size + 1);;) {
        const PCRE2_SIZE room = size;
        SW_NEED(sw_heap_ctx(out->heap), sw_buffer_scratch(out, room));
        *code = pcre2_substitute(pattern->code, (PCRE2_SPTR)text.data, text.size, 0, options, own->data,
                                 own->context, (PCRE2_SPTR)pattern->replacement.data,
                                 pattern->replacement.size, (PCRE2_UCHAR *)out->data, &size);
        if (*code == PCRE2_ERROR_JIT_STACKLIMIT) {
            options |= PCRE2_NO_JIT;
            size = room;
        } else if (*code != PCRE2_ERROR_NOMEMORY || size == PCRE2_UNSET || size <= room) {
            out->size = *code < 0 ? 0 : size;
            return SW_OK;
        }
    }
}

static sw_status run_replace(sw_run *run)
{
    const matcher *own;
    SW_TRY(start_matching(run, &own));
    for (size_t i = 0; i < run->rows; i++) {
        run->out->strs[i] = SW_EMPTY_STR;
        if (!sw_run_wants(run, i))
            continue;
        int code;
        SW_TRY(substitute(run->data, own, run->in[0].strs[i], run->scratch, &code));
        if (code < 0)
            SW_TRY(give_up(run, i, code));
        else
            SW_TRY(sw_run_copy_text(run, i, (sw_str){run->scratch->data, run->scratch->size}));
    }
    return SW_OK;
}

static sw_status refuse(sw_heap *heap, const sw_expr *call, sw_str text, int code)
{
    PCRE2_UCHAR reason[200];
    pcre2_get_error_message(code, reason, sizeof reason);
    return sw_fail(sw_heap_ctx(heap), SW_PLAN, "%s: \"%s\" is not a regular expression: %s",
                   call->function->doc.name, sw_excerpt(text).text, (const char *)reason);
}

static sw_status compile(sw_heap *heap, const sw_expr *call, regex **made)
{
    sw_value text;
    SW_TRY(sw_bind_option(heap, call, 1, "pattern", SW_STR, &text));
    regex *pattern = *made = SW_NEW(heap, regex, 1);
    pcre2_general_context *memory = pattern ? pcre2_general_context_create(allocate, release, heap) : NULL;
    pcre2_compile_context *context = memory ? pcre2_compile_context_create(memory) : NULL;
    SW_NEED(sw_heap_ctx(heap), context);
    int code;
    PCRE2_SIZE offset;
    const uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C | PCRE2_DOLLAR_ENDONLY;
    pattern->code = pcre2_compile((PCRE2_SPTR)text.s.data, text.s.size, options, &code, &offset, context);
    if (!pattern->code)
        return refuse(heap, call, text.s, code);
    SW_TRY(sw_heap_defer(heap, free_code, pattern->code));
    size_t machine_code = 0;
    if (pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE) == 0)
        pcre2_pattern_info(pattern->code, PCRE2_INFO_JITSIZE, &machine_code);
    pattern->is_compiled = machine_code > 0;
    return sw_heap_ctx(heap)->status;
}

sw_status sw_bind_regex_contains(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_contains};
    regex *pattern;
    SW_TRY(compile(heap, call, &pattern));
    return sw_bind_texts(heap, call, &kernel, pattern, SW_TYPE(SW_BOOL), 1);
}

static uint32_t group_count(const regex *pattern)
{
    uint32_t count = 0;
    pcre2_pattern_info(pattern->code, PCRE2_INFO_CAPTURECOUNT, &count);
    return count;
}

sw_status sw_bind_regex_extract(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_extract};
    regex *pattern;
    sw_value group;
    SW_TRY(compile(heap, call, &pattern));
    SW_TRY(sw_bind_option(heap, call, 2, "group", SW_INT, &group));
    if (group.w < 0 || group.w > group_count(pattern))
        return sw_fail(
            sw_heap_ctx(heap), SW_PLAN,
            "str_extract: the pattern has no group %lld; put brackets around the part to extract, or "
            "pass group=0 for the whole match",
            (long long)group.i);
    pattern->group = (uint32_t)group.i;
    return sw_bind_texts(heap, call, &kernel, pattern, SW_TYPE(SW_STR), 1);
}

/* `at` is after a $. Gives the end of the reference, or NULL if it names no group. */
static const char *skip_reference(const regex *pattern, const char *at)
{
    static const char word[] = "0123456789_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    if (*at == '$')
        return at + 1;
    const bool braced = *at == '{';
    at += braced;
    const size_t digits = strspn(at, "0123456789"), size = digits ? digits : strspn(at, word);
    char name[33] = "";
    if (!size || size >= sizeof name || (braced && at[size] != '}'))
        return NULL;
    memcpy(name, at, size);
    const bool exists = digits ? strtoul(name, NULL, 10) <= group_count(pattern)
                               : pcre2_substring_number_from_name(pattern->code, (PCRE2_SPTR)name) > 0;
    return exists ? at + size + braced : NULL;
}

/* PCRE2 would find the mistake only at the first match. */
static sw_status check_replacement(sw_heap *heap, const regex *pattern)
{
    const char *at = pattern->replacement.data, *end = at + pattern->replacement.size;
    while ((at = memchr(at, '$', (size_t)(end - at))))
        if (!(at = skip_reference(pattern, at + 1)))
            return sw_fail(
                sw_heap_ctx(heap), SW_PLAN,
                "str_replace: a $ in \"%s\" names no group of the pattern; write $1 or $name for a "
                "group, and $$ for a dollar sign",
                sw_excerpt(pattern->replacement).text);
    return SW_OK;
}

sw_status sw_bind_regex_replace(sw_heap *heap, sw_expr *call, bool all)
{
    static const sw_kernel kernel = {run_replace, .builds_text = true};
    regex *pattern;
    sw_value replacement;
    SW_TRY(compile(heap, call, &pattern));
    SW_TRY(sw_bind_option(heap, call, 2, "value", SW_STR, &replacement));
    pattern->replacement = replacement.s;
    pattern->replace_options = PCRE2_NO_UTF_CHECK | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH |
                               PCRE2_SUBSTITUTE_UNSET_EMPTY | (all ? PCRE2_SUBSTITUTE_GLOBAL : 0);
    SW_TRY(check_replacement(heap, pattern));
    return sw_bind_texts(heap, call, &kernel, pattern, SW_TYPE(SW_STR), 1);
}
