/* Builds a query's script from parts, and takes parsed plans into it. */
#include "api/query.h"
#include "planner/syntax/term.h"

static sw_script *script_of(sw_query *query)
{
    if (query && query->plan)
        sw_fail(query->front, SW_USAGE, "a plan cannot grow once it has run; start a new query");
    return sw_query_is_sound(query) ? query->script : NULL;
}

static const sw_part *keep(sw_query *query, sw_part part)
{
    part.query = query;
    return part.term && script_of(query) ? sw_copy(query->front->heap, &part, sizeof part) : NULL;
}

const sw_part *sw_part_new(sw_query *query, const sw_term *term)
{
    return keep(query, (sw_part){.term = term});
}

const sw_term *sw_part_term(sw_query *query, const sw_part *part)
{
    if (query && (!part || part->query != query))
        sw_fail(query->front, SW_USAGE, "a part of the plan %s", part ? "is another query's" : "is NULL");
    return part && sw_query_is_sound(query) ? part->term : NULL;
}

const sw_part *sw_none(sw_query *query)
{
    return sw_part_new(query, sw_term_none(script_of(query)));
}

const sw_part *sw_bool(sw_query *query, bool value)
{
    return sw_part_new(query, sw_term_bool(script_of(query), value));
}

const sw_part *sw_int(sw_query *query, int64_t value)
{
    return sw_part_new(query, sw_term_int(script_of(query), value));
}

const sw_part *sw_int128(sw_query *query, int64_t high, uint64_t low)
{
    return sw_part_new(query, sw_term_int(script_of(query), (sw_wide)((sw_uwide)high << 64 | low)));
}

const sw_part *sw_float(sw_query *query, double value)
{
    return sw_part_new(query, sw_term_float(script_of(query), value));
}

const sw_part *sw_text_sized(sw_query *query, const char *text, size_t size)
{
    if (!SW_GIVEN(query, text))
        return NULL;
    return sw_part_new(query, sw_term_str(script_of(query), (sw_str){text, size}));
}

const sw_part *sw_text(sw_query *query, const char *text)
{
    return SW_GIVEN(query, text) ? sw_text_sized(query, text, strlen(text)) : NULL;
}

const sw_part *sw_named(sw_query *query, const char *keyword, const sw_part *value)
{
    const sw_term *term = sw_part_term(query, value);
    if (!SW_GIVEN(query, keyword))
        return NULL;
    return keep(query, (sw_part){.term = term, .keyword = sw_format(query->front->heap, "%s", keyword)});
}

/* `name` is that of a call. */
static const sw_part *compound(sw_query *query, sw_term_kind kind, const char *name,
                               const sw_part *const *items, size_t count)
{
    if (!script_of(query) || (count && !SW_GIVEN(query, items)))
        return NULL;
    if (count > SW_PLAN_BYTES_MAX || (kind == SW_TERM_DICT && count % 2)) {
        sw_fail(query->front, SW_USAGE, "a %s cannot have %zu items", kind == SW_TERM_DICT ? "dict" : "list",
                count);
        return NULL;
    }
    const sw_term **terms = sw_alloc(query->front->heap, 2 * (count + 1) * sizeof(void *));
    if (!terms)
        return NULL;
    const char **keywords = (const char **)(terms + count);
    for (size_t i = 0; i < count; i++) {
        terms[i] = sw_part_term(query, items[i]);
        keywords[i] = terms[i] ? items[i]->keyword : NULL;
        if (keywords[i] && !name)
            sw_fail(query->front, SW_USAGE, "only a call takes an argument named `%s`", keywords[i]);
    }
    const sw_term *term = name ? sw_term_call(script_of(query), name, terms, keywords, (int)count)
                               : sw_term_compound(script_of(query), kind, terms, (int)count);
    sw_free(terms);
    return sw_part_new(query, term);
}

const sw_part *sw_list(sw_query *query, const sw_part *const *items, size_t count)
{
    return compound(query, SW_TERM_LIST, NULL, items, count);
}

const sw_part *sw_tuple(sw_query *query, const sw_part *const *items, size_t count)
{
    return compound(query, SW_TERM_TUPLE, NULL, items, count);
}

const sw_part *sw_dict(sw_query *query, const sw_part *const *keys_and_values, size_t count)
{
    return compound(query, SW_TERM_DICT, NULL, keys_and_values, count);
}

static bool is_absolute(const sw_term *path)
{
    for (int i = 0; sw_term_is_sequence(path) && i < path->count; i++)
        if (!is_absolute(path->items[i]))
            return false;
    return sw_term_is_sequence(path) || (path->kind == SW_TERM_STR && path->text.data[0] == '/');
}

static bool may_have_relative_path(const sw_term *scan)
{
    for (int i = 0; i < scan->count; i++) {
        const char *keyword = sw_term_keyword(scan, i);
        const bool is_path = !keyword || strcmp(keyword, "path") == 0 || strcmp(keyword, "rejects") == 0;
        if (is_path && !is_absolute(scan->items[i]))
            return true;
    }
    return false;
}

/* A script has one directory. NULL for `origin` is the working one. */
static void settle_directory(sw_query *query, const sw_term *call, const sw_script *origin)
{
    if (!sw_term_is_scan(call) || !may_have_relative_path(call))
        return;
    sw_script *script = query->script;
    const char *wanted = origin && origin->directory ? origin->directory : ".";
    const char *settled = script->directory ? script->directory : ".";
    if (query->has_directory && strcmp(wanted, settled) != 0)
        sw_fail(query->front, SW_PLAN,
                "some paths of the plan start from %s and others from %s; make one kind absolute", settled,
                wanted);
    query->has_directory = true;
    script->directory = origin ? origin->directory : NULL;
    script->real_steps = origin ? origin->real_steps : 0;
}

const sw_part *sw_invoke(sw_query *query, const char *name, const sw_part *const *args, size_t count)
{
    const sw_part *call = SW_GIVEN(query, name) ? compound(query, SW_TERM_CALL, name, args, count) : NULL;
    if (call)
        settle_directory(query, call->term, NULL);
    return sw_query_is_sound(query) ? call : NULL;
}

/* `copies` holds those of its items that have items themselves. */
static const sw_term *copy_term(sw_script *script, const sw_term *term, const sw_term *const *copies)
{
    switch (term->kind) {
    case SW_TERM_NONE: return sw_term_none(script);
    case SW_TERM_BOOL: return sw_term_bool(script, term->integer);
    case SW_TERM_INT: return sw_term_int(script, term->integer);
    case SW_TERM_FLOAT: return sw_term_float(script, term->real);
    case SW_TERM_STR: return sw_term_str(script, term->text);
    default: break;
    }
    if (copies[term->id])
        return copies[term->id];
    const sw_term **items = SW_NEW(script->heap, const sw_term *, term->count);
    if (!items)
        return NULL;
    for (int i = 0; i < term->count; i++)
        items[i] = copy_term(script, term->items[i], copies);
    if (!term->callee)
        return sw_term_compound(script, term->kind, items, term->count);
    const sw_term *call = sw_term_call(script, term->callee->name, items, NULL, term->count);
    if (call)
        *call->callee = *term->callee;
    return call;
}

static const sw_part *take_in(sw_query *query, const sw_script *parsed)
{
    const sw_term **copies = parsed ? SW_NEW(parsed->heap, const sw_term *, parsed->term_count + 1) : NULL;
    if (!copies)
        return NULL;
    const sw_terms all = sw_script_compounds(parsed);
    for (int i = 0; i < all.count; i++) {
        const sw_term *term = all.items[i];
        if (!(copies[term->id] = copy_term(query->script, term, copies)))
            return NULL;
        settle_directory(query, term, parsed);
    }
    return keep(query, (sw_part){.term = copy_term(query->script, parsed->result, copies), .whole = parsed});
}

const sw_part *sw_parse(sw_query *query, const char *text, size_t size, const char *directory)
{
    if (!SW_GIVEN(query, text) || !script_of(query))
        return NULL;
    return take_in(query, sw_script_read(query->front->heap, (sw_str){text, size}, "plan", directory));
}

const sw_part *sw_parse_file(sw_query *query, const char *path)
{
    if (!SW_GIVEN(query, path) || !script_of(query))
        return NULL;
    return take_in(query, sw_script_load(query->front->heap, path));
}

sw_status sw_query_script(sw_query *query, const sw_part *plan, const sw_script **script)
{
    const sw_term *result = sw_part_term(query, plan);
    SW_NEED(query->front, result);
    if (query->plan && query->plan != plan)
        return sw_fail(query->front, SW_USAGE, "a query runs one plan; start a new query for another");
    if (!query->plan && !plan->whole)
        SW_TRY(sw_script_finish(query->script, result));
    query->plan = plan;
    *script = plan->whole ? plan->whole : query->script;
    return SW_OK;
}
