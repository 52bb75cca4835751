/* Writes one step on each line, so that two wire forms compare well. */
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "core/text.h"
#include "io/file.h"
#include "planner/syntax/wire.h"

typedef struct {
    sw_ctx *ctx;
    sw_heap *heap; /* Scratch. */
    const sw_script *script;
    const sw_word_map *sources;
    int *step_of; /* By id, plus one. */
    sw_buffer *out;
} writer;

static sw_status put(writer *w, const char *text)
{
    return sw_buffer_append(w->out, text, strlen(text));
}

static sw_status put_string(writer *w, sw_str text)
{
    if (!sw_is_utf8(text))
        return sw_fail(w->ctx, SW_PLAN, "\"%s\" is not UTF-8, so it has no wire form", sw_excerpt(text).text);
    return sw_print_json_string(text, w->out);
}

static sw_status put_key(writer *w, bool is_first, const char *key)
{
    SW_TRY(put(w, is_first ? "" : ", "));
    SW_TRY(put_string(w, sw_str_of(key)));
    return put(w, ": ");
}

static sw_status put_number(writer *w, const sw_term *term)
{
    const bool is_int = term->kind == SW_TERM_INT;
    const char *text =
        is_int ? sw_value_text(w->heap, SW_DECIMAL_TYPE(SW_DECIMAL_DIGITS, 0), (sw_value){.w = term->integer})
               : sw_value_text(w->heap, SW_FLOAT64, (sw_value){.f = term->real});
    SW_NEED(w->ctx, text);
    if (is_int ? term->integer == (int64_t)term->integer : isfinite(term->real))
        return put(w, text);
    return sw_buffer_printf(w->out, "{\"%s\": \"%s\"}", is_int ? "int" : "float", text);
}

static sw_status put_value(writer *w, const sw_term *term);

/* All but those with a keyword. */
static sw_status put_items(writer *w, const sw_term *term)
{
    SW_TRY(put(w, "["));
    for (int i = 0, written = 0; i < term->count; i++) {
        if (term->callee && sw_term_keyword(term, i))
            continue;
        SW_TRY(put(w, written++ ? ", " : ""));
        SW_TRY(put_value(w, term->items[i]));
    }
    return put(w, "]");
}

static sw_status put_value(writer *w, const sw_term *term)
{
    if (w->step_of[term->id])
        return sw_buffer_printf(w->out, "{\"step\": %d}", w->step_of[term->id] - 1);
    switch (term->kind) {
    case SW_TERM_NONE: return put(w, "null");
    case SW_TERM_BOOL: return put(w, term->integer ? "true" : "false");
    case SW_TERM_INT:
    case SW_TERM_FLOAT: return put_number(w, term);
    case SW_TERM_STR: return put_string(w, term->text);
    case SW_TERM_LIST: return put_items(w, term);
    default: break;
    }
    SW_TRY(put(w, term->kind == SW_TERM_TUPLE ? "{\"tuple\": " : "{\"dict\": "));
    SW_TRY(put_items(w, term));
    return put(w, "}");
}

static sw_status put_schema(writer *w, const sw_source *source)
{
    const sw_schema *schema = source->file_schema;
    SW_TRY(put(w, ", \"schema\": {"));
    for (int i = 0; i < schema->count; i++) {
        SW_TRY(put_key(w, i == 0, schema->fields[i].name));
        SW_TRY(put_string(w, sw_str_of(sw_type_name(schema->fields[i].type).text)));
    }
    return sw_buffer_printf(w->out, "}, \"inferred\": %s", source->types_inferred ? "true" : "false");
}

static sw_status put_call(writer *w, const sw_term *call)
{
    SW_TRY(put_key(w, true, "call"));
    SW_TRY(put_string(w, sw_str_of(call->callee->name)));
    SW_TRY(put_key(w, false, "args"));
    SW_TRY(put_items(w, call));
    int options = 0;
    for (int i = 0; i < call->count; i++) {
        if (!sw_term_keyword(call, i))
            continue;
        SW_TRY(put(w, options ? "" : ", \"options\": {"));
        SW_TRY(put_key(w, options++ == 0, sw_term_keyword(call, i)));
        SW_TRY(put_value(w, call->items[i]));
    }
    SW_TRY(put(w, options ? "}" : ""));
    const sw_source *source = sw_word_map_get(w->sources, call->id);
    if (source)
        SW_TRY(put_schema(w, source));
    const int line = sw_script_line(w->script, call->place);
    return line ? sw_buffer_printf(w->out, ", \"line\": %d", line) : SW_OK;
}

/* The absolute path, with a slash at its end. The directory need not exist yet. */
static const char *resolve(writer *w, const char *directory)
{
    char real[PATH_MAX];
    if (realpath(directory && *directory ? directory : ".", real))
        return sw_format(w->heap, "%s%s", real, real[1] ? "/" : "");
    if (errno != ENOENT || !directory || !*directory) {
        sw_fail_errno(w->ctx, errno, "find", directory ? directory : ".");
        return NULL;
    }
    const char *slash = strrchr(directory, '/'), *last = slash ? slash + 1 : directory;
    const char *above = slash ? sw_copy_text(w->heap, directory, (size_t)SW_MAX(slash - directory, 1)) : "";
    const char *parent = above ? resolve(w, above) : NULL;
    return !parent || !*last || strcmp(last, ".") == 0 ? parent : sw_format(w->heap, "%s%s/", parent, last);
}

/* The way from `directory` to the one that the script's paths start from. */
static sw_status put_directory(writer *w, const char *directory)
{
    const char *from = resolve(w, directory), *to = resolve(w, w->script->directory);
    SW_NEED(w->ctx, from && to);
    size_t common = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        common = from[i] == '/' ? i + 1 : common;
    sw_buffer way = {.heap = w->heap};
    for (const char *at = from + common; *at; at++)
        if (*at == '/')
            SW_TRY(sw_buffer_append(&way, "../", 3));
    SW_TRY(sw_buffer_append(&way, to + common, strlen(to + common)));
    SW_TRY(put_key(w, false, "directory"));
    return put_string(w, way.size ? (sw_str){way.data, way.size - 1} : sw_str_of("."));
}

static sw_status put_script(writer *w, const char *directory)
{
    const sw_script *script = w->script;
    SW_TRY(sw_buffer_printf(w->out, "{\"version\": %d", SW_WIRE_VERSION));
    if (script->name) {
        const char *slash = strrchr(script->name, '/');
        SW_TRY(put_key(w, false, "source"));
        SW_TRY(put_string(w, sw_str_of(sw_excerpt(sw_str_of(slash ? slash + 1 : script->name)).text)));
    }
    SW_TRY(put_directory(w, directory));
    SW_TRY(put(w, ", \"steps\": ["));
    const sw_terms all = sw_script_compounds(script);
    for (int i = 0, steps = 0; i < all.count; i++) {
        const sw_term *term = all.items[i];
        if (!term->callee && term->uses == 1)
            continue;
        SW_TRY(put(w, steps ? ",\n{" : "\n{"));
        SW_TRY(put(w, term->callee ? "" : "\"value\": "));
        SW_TRY(term->callee ? put_call(w, term) : put_value(w, term));
        SW_TRY(put(w, "}"));
        w->step_of[term->id] = ++steps;
    }
    return put(w, "\n]}\n");
}

sw_status sw_wire_check(const sw_script *script, sw_ctx *ctx)
{
    const sw_terms all = sw_script_compounds(script);
    for (int i = 0; i < all.count; i++)
        if (all.items[i]->callee && all.items[i]->callee->external)
            return sw_fail(ctx, SW_PLAN, "a plan over %s cannot be serialized; scan a file instead",
                           all.items[i]->callee->name);
    return SW_OK;
}

sw_status sw_wire_write(const sw_script *script, const sw_word_map *sources, const char *directory,
                        sw_buffer *out)
{
    writer w = {sw_heap_ctx(out->heap), sw_heap_new(out->heap), script, sources, NULL, out};
    w.step_of = SW_NEW(w.heap, int, script->term_count + 1);
    SW_NEED(w.ctx, w.step_of);
    const size_t start = out->size;
    const sw_status status = put_script(&w, directory);
    sw_heap_free(w.heap);
    if (status == SW_OK && out->size - start > SW_PLAN_BYTES_MAX)
        return sw_fail(w.ctx, SW_PLAN, "the wire form would pass the limit of %zu MiB; run the plan as text",
                       SW_PLAN_BYTES_MAX / SW_MIB);
    return status;
}
