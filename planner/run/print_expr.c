/* Writes typed expressions much as plan text has them. */
#include "core/text.h"
#include "planner/run/run.h"

enum { SHOWN_BYTES = 1000 }; /* Of one expression. With shared parts, its whole text could be endless. */

typedef struct {
    sw_buffer *out;
    size_t end;
} printing;

static sw_status put(const printing *p, const char *text)
{
    return p->out->size < p->end ? sw_buffer_append(p->out, text, strlen(text)) : SW_OK;
}

sw_status sw_print_name(const char *name, sw_buffer *out)
{
    static const char PLAIN[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_#.";
    if (*name && !name[strspn(name, PLAIN)] && (*name < '0' || *name > '9'))
        return sw_buffer_append(out, name, strlen(name));
    return sw_buffer_printf(out, "`%s`", sw_excerpt(sw_str_of(name)).text);
}

static sw_status print_literal(const printing *p, const sw_expr *expr)
{
    if (expr->value.is_null || expr->type.kind == SW_BOOL)
        return put(p, expr->value.is_null ? "None" : expr->value.i ? "True" : "False");
    if (expr->type.kind == SW_STR)
        return sw_buffer_printf(p->out, "\"%s\"", sw_excerpt(expr->value.s).text);
    const char *text = sw_value_text(p->out->heap, expr->type, expr->value);
    SW_NEED(sw_heap_ctx(p->out->heap), text);
    return put(p, sw_excerpt(sw_str_of(text)).text);
}

static sw_status print(const printing *p, const sw_expr *expr);

static sw_status print_args(const printing *p, const sw_expr *expr, const char *open, const char *joint,
                            const char *close)
{
    SW_TRY(put(p, open));
    for (int i = 0; i < expr->arg_count && p->out->size < p->end; i++) {
        SW_TRY(put(p, i ? joint : ""));
        SW_TRY(print(p, expr->args[i]));
    }
    return put(p, close);
}

static sw_status print(const printing *p, const sw_expr *expr)
{
    switch (expr->kind) {
    case SW_EXPR_COLUMN: return sw_print_name(expr->column, p->out);
    case SW_EXPR_LITERAL: return print_literal(p, expr);
    case SW_EXPR_ITEMS: return print_args(p, expr, "[", ", ", "]");
    default: break;
    }
    const char *symbol = expr->function->symbol;
    if (!symbol || expr->arg_count != 2) {
        SW_TRY(put(p, symbol ? symbol : expr->function->doc.name));
        return print_args(p, expr, "(", ", ", ")");
    }
    char joint[8] = " ";
    memcpy(mempcpy(joint + 1, symbol, strnlen(symbol, sizeof joint - 3)), " ", 2);
    return print_args(p, expr, "(", joint, ")");
}

sw_status sw_print_expr(const sw_expr *expr, sw_buffer *out)
{
    const printing p = {out, out->size + SHOWN_BYTES};
    SW_TRY(print(&p, expr));
    return out->size < p.end ? SW_OK : sw_buffer_append(out, "...", 3);
}
