#include "planner/bind/slips.h"

#include "planner/bind/sources.h"

/* The term, or the first item of a list, that is a string with the name of a column. */
static const sw_term *bare_name_in(const sw_term *term, const sw_schema *schema)
{
    for (int i = 0; sw_term_is_sequence(term) && i < term->count; i++)
        if (term->items[i]->kind == SW_TERM_STR && bare_name_in(term->items[i], schema))
            return term->items[i];
    return term->kind == SW_TERM_STR && sw_schema_find(schema, term->text.data) >= 0 ? term : NULL;
}

static bool reads_columns(const sw_term *call)
{
    for (int i = 0; i < call->count; i++)
        if (call->items[i]->traits)
            return true;
    return false;
}

static void remark_on_none(const sw_call *call)
{
    const sw_term *term = call->term;
    const bool is_eq = strcmp(term->callee->name, "eq") == 0, is_ne = strcmp(term->callee->name, "ne") == 0;
    for (int i = 0; (is_eq || is_ne) && i < term->count; i++)
        if (term->items[i]->kind == SW_TERM_NONE)
            sw_note(call->binder->ctx, "%s None is null for every row; to test for nulls, write .%s()",
                    is_eq ? "==" : "!=", is_eq ? "is_null" : "is_not_null");
}

sw_status sw_refuse_slips(const sw_call *call, const sw_schema *schema)
{
    const sw_term *term = call->term;
    remark_on_none(call);
    if (!term->count || !schema || sw_term_keyword(term, 0) || reads_columns(term))
        return SW_OK;
    const sw_term *name = bare_name_in(term->items[0], schema);
    if (!name)
        return SW_OK;
    const sw_excerpt_text shown = sw_excerpt(name->text);
    return SW_MISTAKE(
        call->binder, name,
        "a string is a literal here, so this reads no column; write col(\"%s\") for the column, "
        "or lit(\"%s\") for the text",
        shown.text, shown.text);
}

static const char *why_text(sw_binder *binder, const sw_expr *arg)
{
    if (!binder->sources || arg->kind != SW_EXPR_COLUMN || arg->type.kind != SW_STR)
        return NULL;
    const sw_buffer *listed = &binder->sources->listed;
    const char *reason = NULL;
    for (size_t i = 0; !reason && i < listed->size / sizeof(sw_source *); i++) {
        const sw_source *source = ((sw_source **)listed->data)[i];
        if (source->schema && source->format && source->format->why_text)
            reason = source->format->why_text(source, arg->column);
    }
    return reason;
}

sw_status sw_explain_text_arguments(sw_binder *binder, sw_exprs args)
{
    sw_ctx *ctx = binder->ctx;
    if (ctx->status != SW_PLAN)
        return sw_ctx_status(ctx);
    char message[SW_MESSAGE_BYTES];
    memcpy(message, ctx->message, sizeof message);
    sw_ctx_clear_error(ctx);
    const char *reason = NULL;
    for (int i = 0; !reason && i < args.count; i++)
        reason = why_text(binder, args.items[i]);
    return reason ? sw_fail(ctx, SW_PLAN, "%s (%s)", message, reason) : sw_fail(ctx, SW_PLAN, "%s", message);
}
