#include <jansson.h>
#include <malloc.h>

#include "core/text.h"
#include "planner/syntax/wire.h"

typedef struct {
    sw_ctx *ctx;
    sw_heap *heap; /* Scratch. */
    sw_script *script;
    const sw_term **steps;
    size_t step_count; /* Read so far. */
} reader;

static const sw_term *read_value(reader *r, const json_t *value, int nesting);

static void *damaged(const reader *r, const char *what)
{
    sw_fail(r->ctx, SW_PLAN, "step %zu of the wire form is damaged: %s; compile the plan again",
            r->step_count, what);
    return NULL;
}

static sw_str text_of(const json_t *string)
{
    return (sw_str){json_string_value(string), json_string_length(string)};
}

/* With room for `extra` more. */
static const sw_term **read_items(reader *r, const json_t *array, size_t extra, int nesting)
{
    if (!json_is_array(array))
        return damaged(r, "expected an array");
    const sw_term **items = SW_NEW(r->heap, const sw_term *, json_array_size(array) + extra);
    for (size_t i = 0; items && i < json_array_size(array); i++)
        if (!(items[i] = read_value(r, json_array_get(array, i), nesting + 1)))
            return NULL;
    return items;
}

static const sw_term *read_compound(reader *r, sw_term_kind kind, const json_t *array, int nesting)
{
    const int count = (int)json_array_size(array);
    if (kind == SW_TERM_DICT && count % 2)
        return damaged(r, "a key has no value");
    const sw_term **items = read_items(r, array, 0, nesting);
    return items ? sw_term_compound(r->script, kind, items, count) : NULL;
}

/* What JSON has no form for is an object with one member. */
static const sw_term *read_tagged(reader *r, const json_t *object, int nesting)
{
    const json_t *member = json_object_get(object, "step");
    if (json_is_integer(member) && (uint64_t)json_integer_value(member) < r->step_count)
        return r->steps[json_integer_value(member)];
    if ((member = json_object_get(object, "tuple")))
        return read_compound(r, SW_TERM_TUPLE, member, nesting);
    if ((member = json_object_get(object, "dict")))
        return read_compound(r, SW_TERM_DICT, member, nesting);
    sw_value number;
    member = json_object_get(object, "float");
    if (json_is_string(member) && sw_parse_float(text_of(member), &number.f))
        return sw_term_float(r->script, number.f);
    member = json_object_get(object, "int");
    if (json_is_string(member) &&
        sw_parse_value(SW_DECIMAL_TYPE(SW_DECIMAL_DIGITS, 0), text_of(member), &number))
        return sw_term_int(r->script, number.w);
    return damaged(r, "an argument is neither a value nor an earlier step");
}

static const sw_term *read_value(reader *r, const json_t *value, int nesting)
{
    if (!value || nesting > SW_PLAN_DEPTH_MAX)
        return damaged(r, value ? "it is nested too deep" : "a value is missing");
    switch (json_typeof(value)) {
    case JSON_NULL: return sw_term_none(r->script);
    case JSON_TRUE:
    case JSON_FALSE: return sw_term_bool(r->script, json_is_true(value));
    case JSON_INTEGER: return sw_term_int(r->script, json_integer_value(value));
    case JSON_REAL: return sw_term_float(r->script, json_real_value(value));
    case JSON_STRING: return sw_term_str(r->script, text_of(value));
    case JSON_ARRAY: return read_compound(r, SW_TERM_LIST, value, nesting);
    default: return read_tagged(r, value, nesting);
    }
}

static const sw_schema *read_schema(reader *r, json_t *object)
{
    sw_heap *heap = r->script->heap;
    sw_schema *schema = json_is_object(object) ? sw_schema_new(heap) : damaged(r, "its schema is no object");
    for (void *at = json_object_iter(object); schema && at; at = json_object_iter_next(object, at)) {
        const char *name = json_object_iter_key(at),
                   *type_name = json_string_value(json_object_iter_value(at));
        sw_type type;
        bool known = false;
        if (type_name && sw_type_parse(heap, type_name, &type, &known) != SW_OK)
            return NULL;
        if (!known)
            return damaged(r, "its schema has an unknown type");
        if (sw_schema_add(schema, sw_copy_text(heap, name, strlen(name)), type) != SW_OK)
            return NULL;
    }
    return schema;
}

static const sw_term *read_call(reader *r, const char *name, const json_t *step)
{
    json_t *args = json_object_get(step, "args"), *options = json_object_get(step, "options");
    if (options && !json_is_object(options))
        return damaged(r, "its options are no object");
    size_t count = json_array_size(args);
    const sw_term **items = read_items(r, args, json_object_size(options), 0);
    const char **keywords = SW_NEW(r->heap, const char *, count + json_object_size(options));
    if (!items || !keywords)
        return NULL;
    for (void *at = json_object_iter(options); at; at = json_object_iter_next(options, at)) {
        keywords[count] = json_object_iter_key(at);
        items[count++] = read_value(r, json_object_iter_value(at), 1);
    }
    const sw_term *call = sw_term_call(r->script, name, items, keywords, (int)count);
    json_t *schema = json_object_get(step, "schema");
    if (!call || !schema)
        return call;
    call->callee->types_inferred = json_is_true(json_object_get(step, "inferred"));
    call->callee->compiled_schema = read_schema(r, schema);
    return call->callee->compiled_schema ? call : NULL;
}

static sw_status read_header(reader *r, const json_t *root, const char *name)
{
    sw_script *script = r->script;
    const json_t *version = json_object_get(root, "version");
    if (!json_is_integer(version))
        return sw_fail(r->ctx, SW_PLAN,
                       "this is JSON without a \"version\"; write a wire form with spillway compile");
    if (json_integer_value(version) != SW_WIRE_VERSION)
        return sw_fail(
            r->ctx, SW_PLAN,
            "the wire form has version %lld, and this Spillway reads version %d; compile the plan again",
            (long long)json_integer_value(version), SW_WIRE_VERSION);
    const json_t *source = json_object_get(root, "source");
    if (json_is_string(source))
        script->name = sw_format(script->heap, "%s, from %s", name, sw_excerpt(text_of(source)).text);
    SW_NEED(r->ctx, script->name);
    const char *base = json_string_value(json_object_get(root, "directory"));
    if (!base || strcmp(base, ".") == 0)
        return SW_OK;
    for (const char *step = base; *step; step += strcspn(step, "/"), step += strspn(step, "/"))
        script->real_steps = *step == '.' || *step == '/' ? 0 : script->real_steps + 1;
    const bool joins = script->directory && *base != '/';
    const char *joint = joins && strcmp(script->directory, "/") != 0 ? "/" : "";
    script->directory = sw_format(script->heap, "%s%s%s", joins ? script->directory : "", joint, base);
    SW_NEED(r->ctx, script->directory);
    return SW_OK;
}

static sw_status read_steps(reader *r, const json_t *steps)
{
    r->steps = SW_NEW(r->heap, const sw_term *, json_array_size(steps));
    SW_NEED(r->ctx, r->steps && (json_array_size(steps) || damaged(r, "there are no steps")));
    const sw_term *last = NULL;
    for (; r->step_count < json_array_size(steps); r->steps[r->step_count++] = last) {
        const json_t *step = json_array_get(steps, r->step_count);
        const char *name = json_string_value(json_object_get(step, "call"));
        r->script->place =
            (uint32_t)SW_CLAMP(json_integer_value(json_object_get(step, "line")), 0, INT32_MAX);
        last = name ? read_call(r, name, step) : read_value(r, json_object_get(step, "value"), 0);
        SW_NEED(r->ctx, last);
    }
    return sw_script_finish(r->script, last);
}

/* More than jansson takes for a text, going by the sizes of its objects, arrays, keys and values. */
static size_t parsed_size(sw_str text)
{
    size_t bytes = text.size;
    for (size_t i = 0; i < text.size; i++) {
        const char c = text.data[i];
        bytes += c == '{' ? 320 : c == '[' ? 208 : c == ':' ? 112 : c == ',' ? 96 : 0;
    }
    return bytes;
}

sw_status sw_wire_read(sw_script *script, sw_str text, const char *name)
{
    reader r = {.ctx = sw_heap_ctx(script->heap), .heap = sw_heap_new(script->heap), .script = script};
    script->name = sw_copy_text(script->heap, name, strlen(name));
    SW_NEED(r.ctx, r.heap && script->name);
    /* jansson's allocator is global, so it stays malloc. The pool sets as much aside, untouched. */
    SW_NEED(r.ctx, sw_alloc(r.heap, parsed_size(text)));
    json_error_t error;
    json_t *root = json_loadb(text.data, text.size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (!root)
        return sw_fail(r.ctx, SW_PLAN, "%s:%d: the wire form is not valid JSON: %s", name, error.line,
                       sw_excerpt(sw_str_of(error.text)).text);
    sw_status status = read_header(&r, root, name);
    if (status == SW_OK)
        status = read_steps(&r, json_object_get(root, "steps"));
    json_decref(root);
    malloc_trim(0);
    sw_heap_free(r.heap);
    return status == SW_PLAN ? sw_script_locate(script, 0, r.ctx) : status;
}
