/* Builds the terms of a script. */
#include <xxhash.h>

#include "core/params.h"
#include "io/file.h"
#include "planner/methods/methods.h"
#include "planner/syntax/wire.h"

sw_script *sw_script_new(sw_heap *heap, const char *directory)
{
    sw_script *script = SW_NEW(heap, sw_script, 1);
    if (!script)
        return NULL;
    script->heap = script->compounds.heap = heap;
    if (!directory || !*directory || strcmp(directory, ".") == 0)
        return script;
    script->directory = sw_copy_text(heap, directory, strlen(directory));
    return script->directory ? script : NULL;
}

static sw_term *add_term(sw_script *script, sw_term_kind kind, sw_term value)
{
    if (!script)
        return NULL;
    sw_term *term = SW_NEW(script->heap, sw_term, 1);
    if (term) {
        *term = value;
        term->kind = (uint8_t)kind;
        term->id = ++script->term_count;
        term->place = script->place;
    }
    return term;
}

const sw_term *sw_term_none(sw_script *script)
{
    return add_term(script, SW_TERM_NONE, (sw_term){.integer = 0});
}

const sw_term *sw_term_bool(sw_script *script, bool value)
{
    return add_term(script, SW_TERM_BOOL, (sw_term){.integer = value});
}

const sw_term *sw_term_int(sw_script *script, sw_wide value)
{
    return add_term(script, SW_TERM_INT, (sw_term){.integer = value});
}

const sw_term *sw_term_float(sw_script *script, double value)
{
    return add_term(script, SW_TERM_FLOAT, (sw_term){.real = value});
}

const sw_term *sw_term_str(sw_script *script, sw_str value)
{
    const char *copy = script ? sw_copy_text(script->heap, value.data, value.size) : NULL;
    return copy ? add_term(script, SW_TERM_STR, (sw_term){.text = {copy, value.size}}) : NULL;
}

static sw_term *add_compound(sw_script *script, sw_term_kind kind, const sw_term *const *items, int count)
{
    if (!script)
        return NULL;
    sw_term whole = {.items = SW_NEW(script->heap, const sw_term *, count), .count = count};
    if (!whole.items)
        return NULL;
    for (int i = 0; i < count; i++) {
        if (!items[i])
            return NULL;
        whole.items[i] = items[i];
        whole.depth = SW_MAX(whole.depth, items[i]->depth);
        whole.traits |= items[i]->traits;
    }
    if (++whole.depth > SW_PLAN_DEPTH_MAX) {
        sw_fail(sw_heap_ctx(script->heap), SW_PLAN,
                "the plan is nested too deep: more than %d calls are chained; split the job in two",
                SW_PLAN_DEPTH_MAX);
        return NULL;
    }
    sw_term *term = add_term(script, kind, whole);
    return term && sw_buffer_append(&script->compounds, &term, sizeof term) == SW_OK ? term : NULL;
}

const sw_term *sw_term_compound(sw_script *script, sw_term_kind kind, const sw_term *const *items, int count)
{
    return add_compound(script, kind, items, count);
}

static sw_term *add_call(sw_script *script, const char *name, const sw_term *const *args, int count)
{
    sw_term *term = add_compound(script, SW_TERM_CALL, args, count);
    if (!term || !(term->callee = SW_NEW(script->heap, sw_callee, 1)))
        return NULL;
    term->callee->name = sw_copy_text(script->heap, name, strlen(name));
    return term->callee->name ? term : NULL;
}

static uint8_t traits_of_call(const sw_term *term)
{
    const sw_function *function = term->callee->function;
    if (sw_term_calls(term, "col"))
        return SW_HAS_ROWS;
    if (sw_term_calls(term, "over") || (function && function->role == SW_WINDOW))
        return SW_HAS_ROWS | SW_HAS_WINDOW;
    return function && function->role == SW_AGGREGATE ? SW_HAS_AGGREGATE : term->traits;
}

const sw_term *sw_term_call(sw_script *script, const char *name, const sw_term *const *args,
                            const char *const *keywords, int count)
{
    sw_term *term = add_call(script, name, args, count);
    if (!term)
        return NULL;
    term->callee->method = sw_method_named(name);
    term->callee->function = term->callee->method ? NULL : sw_function_named(name);
    term->traits = traits_of_call(term);
    const char **copies = NULL;
    for (int i = 0; keywords && i < count; i++) {
        if (!keywords[i])
            continue;
        copies = copies ? copies : SW_NEW(script->heap, const char *, count);
        if (!copies || !(copies[i] = sw_copy_text(script->heap, keywords[i], strlen(keywords[i]))))
            return NULL;
    }
    term->callee->keywords = copies;
    return term;
}

static const sw_term *add_external(sw_script *script, const sw_term *const *inputs, int count,
                                   const sw_external *external)
{
    sw_term *term = add_call(script, external->label, inputs, count);
    sw_external *copy = term ? SW_NEW(script->heap, sw_external, 1) : NULL;
    if (!copy)
        return NULL;
    *copy = *external;
    term->callee->external = copy;
    return term;
}

const sw_term *sw_term_source(sw_script *script, const sw_external *source)
{
    return add_external(script, NULL, 0, source);
}

const sw_term *sw_term_step(sw_script *script, const sw_term *input, const sw_external *step)
{
    return add_external(script, &input, 1, step);
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text ? text : "", text ? strlen(text) : 0, hash);
}

/* `hashes` holds those of its items. */
static uint64_t hash_term(const sw_term *term, const uint64_t *hashes)
{
    switch (term->kind) {
    case SW_TERM_FLOAT: return XXH3_64bits_withSeed(&term->real, sizeof term->real, term->kind);
    case SW_TERM_STR: return XXH3_64bits_withSeed(term->text.data, term->text.size, term->kind);
    case SW_TERM_NONE:
    case SW_TERM_BOOL:
    case SW_TERM_INT: return XXH3_64bits_withSeed(&term->integer, sizeof term->integer, term->kind);
    default: break;
    }
    uint64_t hash = mix_text(term->kind, term->callee ? term->callee->name : NULL);
    for (int i = 0; i < term->count; i++) {
        const sw_term *item = term->items[i];
        const uint64_t part = item->kind >= SW_TERM_LIST ? hashes[item->id] : hash_term(item, hashes);
        hash = mix_text(XXH3_64bits_withSeed(&part, sizeof part, hash),
                        term->callee ? sw_term_keyword(term, i) : NULL);
    }
    return hash;
}

sw_status sw_script_finish(sw_script *script, const sw_term *result)
{
    sw_ctx *ctx = sw_heap_ctx(script->heap);
    SW_NEED(ctx, result);
    SW_ASSERT(ctx, !script->result);
    script->result = result;
    ((sw_term *)result)->uses++;
    const sw_terms all = sw_script_compounds(script);
    for (int i = all.count - 1; i >= 0; i--)
        for (int item = 0; all.items[i]->uses && item < all.items[i]->count; item++)
            ((sw_term *)all.items[i]->items[item])->uses++;

    uint64_t *hashes = sw_alloc(script->heap, (script->term_count + 1) * sizeof *hashes);
    SW_NEED(ctx, hashes);
    size_t used = 0;
    for (int i = 0; i < all.count; i++) {
        const sw_term *term = all.items[i];
        if (term->uses) {
            ((const sw_term **)script->compounds.data)[used++] = term;
            hashes[term->id] = hash_term(term, hashes);
        }
    }
    script->compounds.size = used * sizeof(sw_term *);
    script->fingerprint = hash_term(result, hashes);
    sw_free(hashes);
    return SW_OK;
}

uint64_t sw_script_fingerprint(const sw_script *script)
{
    return script->fingerprint;
}

bool sw_script_uses_param(const sw_script *script, const char *name)
{
    const sw_terms all = sw_script_compounds(script);
    for (int i = 0; i < all.count; i++) {
        for (int item = 0; item < all.items[i]->count; item++) {
            const sw_term *term = all.items[i]->items[item];
            if (term->kind != SW_TERM_STR)
                continue;
            if (sw_text_uses_param(term->text.data, name) ||
                (sw_term_calls(all.items[i], "param") && strcmp(term->text.data, name) == 0))
                return true;
        }
    }
    return false;
}

sw_status sw_blame_plan_size(sw_ctx *ctx)
{
    sw_ctx_clear_error(ctx);
    return sw_fail(ctx, SW_PLAN,
                   "the plan itself does not fit in the memory limit of %zu MiB; raise memory, or use fewer "
                   "steps: one scan can take a list of files",
                   ctx->settings.memory / SW_MIB);
}

sw_script *sw_script_read(sw_heap *heap, sw_str text, const char *name, const char *directory)
{
    sw_script *script = sw_script_new(heap, directory);
    if (!script)
        return NULL;
    if (text.size > SW_PLAN_BYTES_MAX) {
        sw_fail(sw_heap_ctx(heap), SW_PLAN, "%s: a plan may have at most %zu MiB; keep data in files", name,
                SW_PLAN_BYTES_MAX / SW_MIB);
        return NULL;
    }
    static const char BYTE_ORDER_MARK[] = "\xef\xbb\xbf";
    if (text.size >= 3 && memcmp(text.data, BYTE_ORDER_MARK, 3) == 0)
        text = (sw_str){text.data + 3, text.size - 3};
    size_t first = 0;
    while (first < text.size && text.data[first] && strchr(" \t\r\n", text.data[first]))
        first++;
    const bool is_wire = first < text.size && text.data[first] == '{';
    const sw_status status =
        is_wire ? sw_wire_read(script, text, name) : sw_script_parse(script, text, name, 1);
    if (status == SW_NO_MEMORY)
        sw_blame_plan_size(sw_heap_ctx(heap));
    return status == SW_OK ? script : NULL;
}

sw_script *sw_script_load(sw_heap *heap, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *directory = slash ? sw_copy_text(heap, path, (size_t)SW_MAX(slash - path, 1)) : ".";
    sw_buffer text = {.heap = heap};
    if (!directory || sw_file_slurp(path, SW_PLAN_BYTES_MAX, SW_PLAN, &text) != SW_OK)
        return NULL;
    sw_script *script = sw_script_read(heap, (sw_str){text.data, text.size}, path, directory);
    sw_buffer_release(&text);
    return script;
}
