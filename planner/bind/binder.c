/* Mistakes and their places. */
#include "planner/bind/binder.h"

#include <stdarg.h>
#include <stdio.h>

#include "planner/bind/sources.h"
#include "planner/methods/methods.h"

enum { LISTED_COLUMNS = 12 };

sw_binder sw_binder_start(sw_heap *heap, const sw_script *script, sw_params params, sw_sources *sources)
{
    return (sw_binder){.ctx = sw_heap_ctx(heap),
                       .heap = heap,
                       .script = script,
                       .params = params,
                       .sources = sources,
                       .frames.heap = heap,
                       .signatures.heap = heap,
                       .headers.heap = heap};
}

void sw_add_place(sw_binder *binder, const sw_term *term)
{
    const sw_status status = sw_ctx_status(binder->ctx);
    const bool is_default = !term->uses;
    if (binder->located || is_default || (status != SW_PLAN && status != SW_NO_INPUT))
        return;
    binder->located = true;
    sw_script_locate(binder->script, term->place, binder->ctx);
}

void sw_record_mistake(sw_binder *binder, const sw_term *term, const char *format, ...)
{
    char message[SW_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    sw_fail(binder->ctx, SW_PLAN, "%s", message);
    sw_add_place(binder, term);
}

sw_status sw_forgive(sw_binder *binder)
{
    if (binder->ctx->status != SW_PLAN)
        return binder->ctx->status;
    sw_ctx_clear_error(binder->ctx);
    binder->located = binder->lacks_param = false;
    return SW_OK;
}

static const char *list_columns(sw_heap *heap, const sw_schema *schema)
{
    const char *list = schema->count ? "the columns are" : "there are no columns here";
    for (int i = 0; list && i < SW_MIN(schema->count, LISTED_COLUMNS); i++)
        list = sw_format(heap, "%s%s \"%s\"", list, i ? "," : "", SW_SHOWN(schema->fields[i].name));
    const int more = schema->count - LISTED_COLUMNS;
    return list && more > 0 ? sw_format(heap, "%s and %d more", list, more) : list;
}

const sw_field *sw_find_field(sw_binder *binder, const sw_term *term, const sw_schema *schema,
                              const char *name)
{
    if (!name)
        return NULL;
    const sw_field *field = sw_field_named(schema, name);
    if (field && sw_word_map_get(&binder->headers, (uintptr_t)field->name))
        return sw_word_map_put(&binder->headers, (uintptr_t)field->name, NULL) == SW_OK ? field : NULL;
    if (field)
        return field;
    if (sw_look_for_late_columns(binder->sources) != SW_OK)
        return NULL;
    sw_suggestion near = {.wanted = name};
    for (int i = 0; i < schema->count; i++)
        sw_suggest(&near, schema->fields[i].name);
    if (near.best)
        return SW_REFUSE(binder, term, "unknown column \"%s\"; did you mean \"%s\"?", SW_SHOWN(name),
                         SW_SHOWN(near.best));
    const char *list = list_columns(binder->heap, schema);
    return list ? SW_REFUSE(binder, term, "unknown column \"%s\"; %s", SW_SHOWN(name), list) : NULL;
}

const char *sw_hidden_name(sw_binder *binder, const sw_schema *beside)
{
    for (;;) {
        const char *name = sw_format(binder->heap, "#%d", ++binder->hidden_count);
        if (!name || (sw_schema_find(beside, name) < 0 && !sw_sources_know_name(binder->sources, name)))
            return name;
    }
}

sw_status sw_need_order(sw_binder *binder, const sw_term *call, const sw_node *input)
{
    const sw_term *culprit = input->order.discarded_by;
    if (!culprit)
        return SW_OK;
    const char *name = sw_term_calls(culprit, "agg") ? "group_by" : culprit->callee->name;
    const int line = sw_script_line(binder->script, culprit->place);
    const char *where = line ? sw_format(binder->heap, " on line %d", line) : "";
    SW_NEED(binder->ctx, where);
    return SW_MISTAKE(binder, call,
                      "%s depends on the order of the rows, but the %s%s discards the sort before it; "
                      "sort after the %s",
                      call->callee->name, name, where, name);
}

sw_row_order sw_discard_order(sw_row_order order, const sw_term *call)
{
    return (sw_row_order){.unspecified = true,
                          .discarded_by = order.from_sort || order.discarded_by ? call : NULL};
}

bool sw_term_is_frame(const sw_term *term)
{
    return term->callee && (term->callee->external || (term->callee->method && !term->callee->method->value));
}

sw_node *sw_frame_of(sw_binder *binder, const sw_term *term)
{
    sw_node *node = term->callee ? sw_word_map_get(&binder->frames, term->id) : NULL;
    if (node)
        return node;
    if (sw_term_is_frame(term))
        return SW_REFUSE(binder, term, "%s must be followed by .agg(...)", term->callee->name);
    sw_call call;
    if (term->callee && sw_call_match(binder, term, &call) != SW_OK)
        return NULL;
    if (term->callee && term->count && sw_term_calls(term->items[0], "group_by"))
        return SW_REFUSE(binder, term,
                         "group_by must be followed by .agg(...), as in .agg([len(), col(\"n\").sum()])");
    if (term->callee && term->count && sw_term_is_frame(term->items[0]))
        return SW_REFUSE(binder, term,
                         "%s works on an expression, not on a frame; write .select(col(\"name\").%s())",
                         term->callee->name, term->callee->name);
    if (term->traits & SW_HAS_ROWS)
        return SW_REFUSE(
            binder, term,
            "expected a frame here, not an expression; filter, sort and unique work on frames, and "
            "if_else(test, x, None) hides values from an aggregate");
    return SW_REFUSE(binder, term,
                     "expected a frame here, such as scan(\"data.csv\") or frame({\"a\": [1, 2]})");
}
