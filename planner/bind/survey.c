/* Reads a script ahead of binding it, for what sources must know before they are opened: the names of
 * columns that it uses, and the methods that are called on each frame. Mistakes are left for the binding. */
#include "planner/bind/sources.h"
#include "planner/methods/methods.h"

/* Parameters that take names of columns, alone or in lists and pairs. */
static const char *const NAMING_PARAMETERS[] = {"cols", "exprs", "keys",   "subset", "on",
                                                "by",   "index", "values", "time",   "order_by"};

static sw_status add_name(sw_schema *names, const char *name)
{
    return sw_schema_find(names, name) < 0 ? sw_schema_add(names, name, SW_TYPE(SW_NULL)) : SW_OK;
}

static sw_status note_name(sw_sources *sources, const sw_term *term, bool defines)
{
    if (term->kind != SW_TERM_STR)
        return SW_OK;
    const char *name = sw_fill_in(&sources->binder, term);
    if (!name)
        return sw_forgive(&sources->binder);
    if (defines)
        return add_name(sources->defined_names, name);
    return sw_schema_find(sources->defined_names, name) < 0 ? add_name(sources->column_names, name) : SW_OK;
}

/* Goes down through `depth` levels of lists. */
static sw_status note_names(sw_sources *sources, const sw_term *term, int depth, bool defines)
{
    for (int i = 0; depth && sw_term_is_sequence(term) && i < term->count; i++)
        SW_TRY(note_names(sources, term->items[i], depth - 1, defines));
    return note_name(sources, term, defines);
}

static sw_status note_dict(sw_sources *sources, const sw_term *dict, bool keys_define, bool values_define)
{
    for (int i = 0; dict->kind == SW_TERM_DICT && i < dict->count; i += 2)
        SW_TRY(note_name(sources, dict->items[i], keys_define));
    for (int i = 1; dict->kind == SW_TERM_DICT && values_define && i < dict->count; i += 2)
        SW_TRY(note_name(sources, dict->items[i], true));
    return SW_OK;
}

static sw_status note_predicates(sw_sources *sources, const sw_term *any)
{
    for (int i = 0; sw_term_is_sequence(any) && i < any->count; i++) {
        const sw_term *all = any->items[i];
        for (int j = 0; sw_term_is_sequence(all) && j < all->count; j++)
            if (sw_term_is_sequence(all->items[j]) && all->items[j]->count)
                SW_TRY(note_name(sources, all->items[j]->items[0], false));
    }
    return SW_OK;
}

static bool takes_names(const sw_call *call, const char *parameter)
{
    if (call->term->callee->function)
        return strcmp(parameter, "by") == 0;
    for (size_t i = 0; i < SW_COUNT(NAMING_PARAMETERS); i++)
        if (strcmp(NAMING_PARAMETERS[i], parameter) == 0)
            return true;
    return sw_term_calls(call->term, "col");
}

static sw_status note_argument(sw_sources *sources, const sw_call *call, const char *parameter,
                               const sw_term *term)
{
    if (takes_names(call, parameter))
        return note_names(sources, term, 2, false);
    if (!call->term->callee->method)
        return SW_OK;
    if (sw_term_calls(call->term, "alias") || strcmp(parameter, "names") == 0 ||
        strcmp(parameter, "file_column") == 0)
        return note_names(sources, term, 1, true);
    if (strcmp(parameter, "predicates") == 0)
        return note_predicates(sources, term);
    return note_dict(sources, term, sw_term_calls(call->term, "frame"), strcmp(parameter, "mapping") == 0);
}

static sw_status note_call(sw_sources *sources, const sw_term *term)
{
    sw_call call;
    if (sw_call_match(&sources->binder, term, &call) != SW_OK)
        return sw_forgive(&sources->binder);
    for (int i = 0; i < call.signature->count; i++)
        SW_TRY(note_argument(sources, &call, call.signature->names[i], call.args[i]));
    for (int i = 0; i < call.rest.count; i++)
        SW_TRY(note_argument(sources, &call, call.signature->rest, call.rest.items[i]));
    for (int i = 0; i < call.rest.count; i++)
        if (call.rest_keywords[i])
            SW_TRY(add_name(sources->defined_names, call.rest_keywords[i]));
    if (!sw_term_is_frame(term) || !call.signature->count || !sw_term_is_frame(call.args[0]))
        return SW_OK;
    sw_frame_use *use = SW_NEW(call.heap, sw_frame_use, 1);
    SW_NEED(sources->binder.ctx, use);
    *use = (sw_frame_use){term, sw_word_map_get(&sources->uses, call.args[0]->id)};
    return sw_word_map_put(&sources->uses, call.args[0]->id, use);
}

sw_status sw_sources_survey(sw_sources *sources)
{
    if (sources->surveyed)
        return SW_OK;
    sw_binder *binder = &sources->binder;
    sources->column_names = sw_schema_new(binder->heap);
    sources->defined_names = sw_schema_new(binder->heap);
    SW_NEED(binder->ctx, sources->column_names && sources->defined_names);
    const sw_terms all = sw_script_compounds(binder->script);
    for (int i = 0; i < all.count; i++) {
        const sw_callee *callee = all.items[i]->callee;
        if (callee && (callee->method || (callee->function && callee->function->role == SW_WINDOW)))
            SW_TRY(note_call(sources, all.items[i]));
    }
    sources->surveyed = true;
    return sw_names_of(binder->heap, sources->column_names, &sources->names_in_plan);
}

bool sw_sources_know_name(const sw_sources *sources, const char *name)
{
    return sources && sources->surveyed && sw_schema_find(sources->defined_names, name) >= 0;
}
