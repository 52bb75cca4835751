#include "exec/kernels/bind.h"

#include "core/text.h"

bool sw_cast_can_fail(const sw_expr *arg, const sw_cast *cast)
{
    sw_value unused;
    if (sw_cast_is_lossless(cast->from, cast->to) || cast->method == SW_CAST_PRINT ||
        (cast->method == SW_CAST_TO_FLOAT && cast->to.bits == 64))
        return false;
    return arg->kind != SW_EXPR_LITERAL || !sw_cast_value(cast, arg->value, &unused);
}

sw_status sw_bind_operand(sw_heap *heap, sw_expr *call, int arg, sw_type type)
{
    if (call->args[arg]->kind == SW_EXPR_ITEMS)
        return sw_bind_mismatch(heap, call, arg, "a column or a value");
    sw_binding *binding = (sw_binding *)call->binding;
    sw_operand *operand = &binding->operands[binding->operand_count++];
    operand->arg = arg;
    SW_TRY(sw_cast_prepare(heap, call->args[arg]->type, type, SW_CAST_ROUNDING, &operand->cast));
    call->can_fail |= sw_cast_can_fail(call->args[arg], &operand->cast);
    return SW_OK;
}

sw_status sw_bind(sw_heap *heap, sw_expr *call, const sw_kernel *kernel, const void *data, sw_type result,
                  const sw_type *types, int count)
{
    sw_binding *binding = SW_NEW(heap, sw_binding, 1);
    sw_operand *operands = SW_NEW(heap, sw_operand, call->arg_count);
    SW_NEED(sw_heap_ctx(heap), binding && operands);
    *binding = (sw_binding){.kernel = kernel, .data = data, .operands = operands};
    call->binding = binding;
    call->type = result;
    call->can_fail = kernel->can_fail;
    for (int arg = 0; arg < count; arg++)
        SW_TRY(sw_bind_operand(heap, call, arg, types[arg]));
    return SW_OK;
}

sw_status sw_bind_alike(sw_heap *heap, sw_expr *call, const sw_kernel *kernel, const void *data,
                        sw_type result, sw_type type, int count)
{
    SW_TRY(sw_bind(heap, call, kernel, data, result, NULL, 0));
    for (int arg = 0; arg < count; arg++)
        SW_TRY(sw_bind_operand(heap, call, arg, type));
    return SW_OK;
}

sw_status sw_bind_texts(sw_heap *heap, sw_expr *call, const sw_kernel *kernel, const void *data,
                        sw_type result, int count)
{
    for (int arg = 0; arg < count; arg++)
        SW_TRY(sw_bind_expect(heap, call, arg, SW_STR));
    return sw_bind_alike(heap, call, kernel, data, result, SW_TYPE(SW_STR), count);
}

sw_status sw_bind_as(sw_heap *heap, sw_expr *call, const sw_expr *other)
{
    SW_NEED(sw_heap_ctx(heap), other);
    *call = *other;
    return SW_OK;
}

void *sw_bind_keep(sw_heap *heap, const void *data, size_t size)
{
    void *copy = sw_new(heap, size);
    return copy ? memcpy(copy, data, size) : NULL;
}

/* Such as `column "qty" (int)`. NULL on failure. */
static const char *describe(sw_heap *heap, const sw_expr *expr)
{
    const sw_type_text type = sw_type_name(expr->type);
    const char *text;
    switch (expr->kind) {
    case SW_EXPR_COLUMN:
        return sw_format(heap, "column \"%s\" (%s)", sw_excerpt(sw_str_of(expr->column)).text, type.text);
    case SW_EXPR_LITERAL:
        if (expr->value.is_null)
            return "None";
        text = sw_value_text(heap, expr->type, expr->value);
        return text ? sw_format(heap, expr->type.kind == SW_STR ? "\"%s\" (%s)" : "%s (%s)",
                                sw_excerpt(sw_str_of(text)).text, type.text)
                    : NULL;
    case SW_EXPR_ITEMS: return "a list of values";
    default: return sw_format(heap, "the result of %s (%s)", expr->function->doc.name, type.text);
    }
}

static const char *name_of(sw_heap *heap, const sw_expr *call)
{
    return call->function->symbol ? sw_format(heap, "\"%s\"", call->function->symbol)
                                  : call->function->doc.name;
}

sw_status sw_bind_mismatch(sw_heap *heap, const sw_expr *call, int arg, const char *wanted)
{
    const char *name = name_of(heap, call), *found = describe(heap, call->args[arg]);
    SW_NEED(sw_heap_ctx(heap), name && found && wanted);
    return sw_fail(sw_heap_ctx(heap), SW_PLAN, "%s needs %s, but got %s", name, wanted, found);
}

sw_status sw_bind_clash(sw_heap *heap, const sw_expr *call, const sw_expr *a, const sw_expr *b)
{
    const char *name = name_of(heap, call), *first = describe(heap, a), *second = describe(heap, b);
    SW_NEED(sw_heap_ctx(heap), name && first && second);
    const bool has_text =
        (sw_is_constant(a) && a->type.kind == SW_STR) || (sw_is_constant(b) && b->type.kind == SW_STR);
    return sw_fail(sw_heap_ctx(heap), SW_PLAN, "type mismatch: %s cannot combine %s with %s; %s", name, first,
                   second,
                   has_text ? "a string here is text, so write col(...) for a column, or cast one side"
                            : "cast one of them");
}

sw_status sw_bind_expect(sw_heap *heap, const sw_expr *call, int arg, sw_kind kind)
{
    const sw_kind found = call->args[arg]->type.kind;
    if (found == kind || found == SW_NULL)
        return SW_OK;
    return sw_bind_mismatch(heap, call, arg, sw_type_name(kind == SW_INT ? SW_INT64 : SW_TYPE(kind)).text);
}

sw_status sw_bind_expect_number(sw_heap *heap, const sw_expr *call, int arg)
{
    const sw_type type = call->args[arg]->type;
    return sw_is_number(type) || type.kind == SW_NULL ? SW_OK : sw_bind_mismatch(heap, call, arg, "a number");
}

sw_status sw_bind_option(sw_heap *heap, const sw_expr *call, int arg, const char *name, sw_kind kind,
                         sw_value *value)
{
    *value = call->args[arg]->value;
    if (sw_is_constant(call->args[arg]) && call->args[arg]->type.kind == kind)
        return SW_OK;
    const char *wanted = kind == SW_BOOL ? "True or False" : kind == SW_INT ? "a whole number" : "a string";
    return sw_bind_mismatch(heap, call, arg, sw_format(heap, "%s for `%s`", wanted, name));
}

sw_status sw_bind_flatten(sw_heap *heap, sw_expr *call)
{
    int count = 0;
    for (int i = 0; i < call->arg_count; i++)
        count += call->args[i]->kind == SW_EXPR_ITEMS ? call->args[i]->arg_count : 1;
    if (!count)
        return sw_fail(sw_heap_ctx(heap), SW_PLAN, "%s needs at least one value", call->function->doc.name);
    const sw_expr **flat = SW_NEW(heap, const sw_expr *, count), **next = flat;
    SW_NEED(sw_heap_ctx(heap), flat);
    for (int i = 0; i < call->arg_count; i++) {
        const sw_expr *arg = call->args[i];
        if (arg->kind != SW_EXPR_ITEMS)
            *next++ = arg;
        for (int item = 0; arg->kind == SW_EXPR_ITEMS && item < arg->arg_count; item++)
            *next++ = arg->args[item];
    }
    call->args = flat;
    call->arg_count = count;
    return SW_OK;
}

/* Sets *fits, and replaces the literal if it does. */
static sw_status try_cast(sw_heap *heap, const sw_expr **literal, sw_type type, sw_cast_mode mode, bool *fits)
{
    sw_cast cast;
    sw_value value;
    SW_TRY(sw_cast_prepare(heap, (*literal)->type, type, mode, &cast));
    *fits = sw_cast_value(&cast, (*literal)->value, &value);
    const sw_expr *converted = *fits ? sw_expr_literal(heap, type, value) : *literal;
    SW_NEED(sw_heap_ctx(heap), converted);
    *literal = converted;
    return SW_OK;
}

/* The text may be finer than the other side: a time of day beside a date, or more digits. */
static sw_status adapt_text(sw_heap *heap, const sw_expr **literal, sw_type other)
{
    sw_type type = other;
    bool fits;
    SW_TRY(try_cast(heap, literal, type, SW_CAST_EXACT, &fits));
    type.kind = other.kind == SW_DATE ? SW_TIMESTAMP : other.kind;
    for (type.unit = SW_MICROS; !fits && type.unit <= SW_NANOS; type.unit++)
        SW_TRY(try_cast(heap, literal, type, SW_CAST_EXACT, &fits));
    if (fits)
        return SW_OK;
    const char *example = other.kind == SW_DATE       ? "2026-01-02"
                          : other.kind == SW_TIME     ? "09:30:00"
                          : other.kind == SW_DURATION ? "1h30m"
                          : other.zone                ? "2026-01-02T09:30:00+01:00"
                                                      : "2026-01-02T09:30:00";
    return sw_fail(sw_heap_ctx(heap), SW_PLAN, "\"%s\" is not a %s; write it like \"%s\"",
                   sw_excerpt((*literal)->value.s).text, sw_type_name(other).text, example);
}

static sw_status adapt_to_uuid(sw_heap *heap, const sw_expr **literal)
{
    sw_value value;
    if (!sw_parse_value_in(heap, SW_UUID, (*literal)->value.s, &value))
        return sw_fail(sw_heap_ctx(heap), SW_PLAN,
                       "\"%s\" is not a uuid; write it like \"01234567-89ab-cdef-0123-456789abcdef\"",
                       sw_excerpt((*literal)->value.s).text);
    SW_NEED(sw_heap_ctx(heap), *literal = sw_expr_literal(heap, SW_UUID, value));
    return SW_OK;
}

sw_status sw_bind_adapt(sw_heap *heap, const sw_expr **expr, sw_type other)
{
    sw_type type = (*expr)->type;
    bool fits;
    if (!sw_is_constant(*expr) || sw_type_equal(type, other))
        return SW_OK;
    if (type.kind == SW_STR && sw_is_temporal(other))
        return adapt_text(heap, expr, other);
    if (type.kind == SW_STR && other.is_uuid)
        return adapt_to_uuid(heap, expr);
    if (type.kind == SW_FLOAT && other.kind == SW_FLOAT)
        return try_cast(heap, expr, other, SW_CAST_ROUNDING, &fits);
    if ((type.kind == SW_DATE || type.kind == SW_TIMESTAMP) && !type.zone && other.zone) {
        type = (sw_type){.kind = SW_TIMESTAMP, .unit = SW_MAX(type.unit, other.unit), .zone = other.zone};
        SW_TRY(try_cast(heap, expr, type, SW_CAST_ROUNDING, &fits));
        type = (*expr)->type;
    }
    const bool related = (type.kind == other.kind && type.kind != SW_LIST) ||
                         (type.kind == SW_INT && sw_is_number(other)) ||
                         (type.kind == SW_FLOAT && other.kind == SW_DECIMAL) ||
                         (type.kind == SW_DATE && other.kind == SW_TIMESTAMP);
    return related ? try_cast(heap, expr, other, SW_CAST_EXACT, &fits) : SW_OK;
}

static sw_status widen_to(sw_heap *heap, const sw_expr *call, const sw_expr *value, const sw_expr **first,
                          sw_type *type)
{
    if (type->kind == SW_NULL)
        *first = value;
    return sw_common_type(*type, value->type, type) ? SW_OK : sw_bind_clash(heap, call, *first, value);
}

sw_status sw_bind_unify(sw_heap *heap, const sw_expr *call, const sw_expr **values, int count, sw_type *type)
{
    const sw_expr *first = values[0];
    *type = SW_TYPE(SW_NULL);
    for (int i = 0; i < count; i++)
        if (!sw_is_constant(values[i]))
            SW_TRY(widen_to(heap, call, values[i], &first, type));
    const sw_type of_columns = *type;
    for (int i = 0; i < count; i++) {
        SW_TRY(sw_bind_adapt(heap, &values[i], of_columns));
        SW_TRY(widen_to(heap, call, values[i], &first, type));
    }
    return SW_OK;
}
