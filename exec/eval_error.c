#include "exec/eval_error.h"

#include "core/text.h"
#include "exec/kernels/kernel.h"

static sw_status show_value(sw_buffer *out, sw_type type, sw_value value)
{
    if (value.is_null)
        return sw_buffer_printf(out, "None");
    if (type.kind == SW_STR || (type.kind == SW_BINARY && !type.is_uuid))
        return sw_buffer_printf(out, "\"%s\"", sw_excerpt(value.s).text);
    const char *text = sw_value_text(out->heap, type, value);
    SW_NEED(sw_heap_ctx(out->heap), text);
    return sw_buffer_printf(out, "%s", sw_excerpt(sw_str_of(text)).text);
}

static sw_status show_arg(sw_buffer *out, const sw_expr *call, int arg, const sw_vector *operands)
{
    const sw_binding *binding = call->binding;
    for (int i = 0; i < binding->operand_count; i++)
        if (binding->operands[i].arg == arg)
            return show_value(out, binding->operands[i].cast.to, sw_vector_get(&operands[i], 0));
    if (call->args[arg]->kind != SW_EXPR_LITERAL)
        return sw_buffer_printf(out, "...");
    return show_value(out, call->args[arg]->type, call->args[arg]->value);
}

static sw_status show_call(sw_buffer *out, const sw_expr *call, const sw_vector *operands)
{
    if (call->function->symbol && call->arg_count == 2) {
        SW_TRY(show_arg(out, call, 0, operands));
        SW_TRY(sw_buffer_printf(out, " %s ", call->function->symbol));
        return show_arg(out, call, 1, operands);
    }
    SW_TRY(sw_buffer_printf(out, "%s(", call->function->doc.name));
    for (int arg = 0; arg < call->arg_count; arg++) {
        /* Flags would only clutter the message. */
        if (arg && call->args[arg]->kind == SW_EXPR_LITERAL && call->args[arg]->type.kind <= SW_BOOL)
            continue;
        SW_TRY(sw_buffer_printf(out, "%s", arg ? ", " : ""));
        SW_TRY(show_arg(out, call, arg, operands));
    }
    return sw_buffer_printf(out, ")");
}

static const char *first_column(const sw_expr *expr)
{
    for (int arg = 0; arg < expr->arg_count; arg++)
        if (expr->args[arg]->kind != SW_EXPR_LITERAL)
            return first_column(expr->args[arg]);
    return expr->column;
}

sw_status sw_eval_error(sw_heap *heap, const sw_expr *call, const sw_vector *operands, const char *reason)
{
    sw_buffer text = {.heap = heap};
    SW_TRY(show_call(&text, call, operands));
    const char *column = first_column(call);
    if (column)
        SW_TRY(sw_buffer_printf(&text, ", from column \"%s\"", sw_excerpt(sw_str_of(column)).text));
    return sw_fail(sw_heap_ctx(heap), SW_DATA, "%s: %s", text.data, reason);
}
