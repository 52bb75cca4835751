/* Values that are known while binding. */
#include "core/cast.h"
#include "core/list.h"
#include "planner/bind/expression.h"

const char *sw_fill_in(sw_binder *binder, const sw_term *string)
{
    const char *text = sw_substitute(binder->heap, string->text.data, binder->params);
    if (!text) {
        binder->lacks_param = sw_text_lacks_param(string->text.data, binder->params);
        sw_add_place(binder, string);
    }
    return text;
}

static const sw_expr *bind_string(sw_binder *binder, const sw_term *term)
{
    const char *filled =
        memchr(term->text.data, 0, term->text.size) ? term->text.data : sw_fill_in(binder, term);
    if (!filled)
        return NULL;
    const sw_str text = filled == term->text.data ? term->text : sw_str_of(filled);
    if (!sw_is_utf8(text))
        return SW_REFUSE(binder, term, "\"%s\" is not UTF-8 text", sw_excerpt(text).text);
    return sw_expr_literal(binder->heap, SW_TYPE(SW_STR), (sw_value){.s = text});
}

static const sw_expr *bind_integer(sw_binder *binder, const sw_term *term)
{
    const sw_wide value = term->integer, ten_to_19 = 10000000000000000000U;
    if (value == (int64_t)value)
        return sw_expr_literal(binder->heap, SW_INT64, (sw_value){.i = (int64_t)value});
    if (value >= ten_to_19 * ten_to_19 || value <= -ten_to_19 * ten_to_19)
        return SW_REFUSE(binder, term, "this whole number has more than 38 digits; write it as a float");
    const sw_type unsigned_64 = {.kind = SW_INT, .bits = 64, .is_unsigned = true};
    const sw_type type = value == (uint64_t)value ? unsigned_64 : SW_DECIMAL_TYPE(SW_DECIMAL_DIGITS, 0);
    return sw_expr_literal(binder->heap, type, (sw_value){.w = value});
}

const sw_expr *sw_bind_literal(sw_binder *binder, const sw_term *term)
{
    switch (term->kind) {
    case SW_TERM_BOOL: return sw_expr_bool(binder->heap, term->integer);
    case SW_TERM_INT: return bind_integer(binder, term);
    case SW_TERM_FLOAT: return sw_expr_literal(binder->heap, SW_FLOAT64, (sw_value){.f = term->real});
    case SW_TERM_STR: return bind_string(binder, term);
    default: return sw_expr_literal(binder->heap, SW_TYPE(SW_NULL), (sw_value){.is_null = true});
    }
}

const sw_expr *sw_bind_constant(sw_binder *binder, const sw_term *term)
{
    static const sw_schema NO_COLUMNS;
    if (term->traits || term->kind == SW_TERM_DICT)
        return SW_REFUSE(binder, term, "expected a constant, not %s", term->traits ? "a column" : "a dict");
    sw_scope scope = sw_scalar_scope(binder, &NO_COLUMNS);
    const sw_position top = sw_scope_top(&scope);
    sw_bound bound;
    const sw_expr *value = sw_bind_term(&top, term, &bound) == SW_OK ? sw_as_value(binder, bound.expr) : NULL;
    sw_word_map_release(&scope.done);
    if (!value)
        sw_add_place(binder, term);
    if (value && value->kind != SW_EXPR_LITERAL)
        return SW_REFUSE(binder, term, "this constant overflows, or does not fit its type");
    return value;
}

bool sw_shared_type(sw_type a, sw_type b, sw_type *shared)
{
    return sw_type_widen(a, b, shared) ||
           (sw_is_number(a) && sw_is_number(b) && sw_common_type(a, b, shared));
}

/* False if it does not fit. */
static bool cast_literal(sw_heap *heap, const sw_cast *cast, sw_value from, sw_value *to)
{
    sw_column input, space;
    sw_column_init(&input, heap, sw_storage_of(cast->from));
    sw_column_init(&space, heap, sw_storage_of(cast->to));
    if (input.storage != SW_STRS && space.storage != SW_STRS)
        return sw_cast_value(cast, from, to);
    if (sw_column_fill(&input, from, 1) != SW_OK)
        return false;
    const sw_vector one = sw_column_view(&input);
    sw_vector converted;
    uint32_t misfit = 0;
    if (sw_cast_vector(cast, &one, 1, &space, &converted, &misfit) != SW_OK || misfit != SW_NO_ROW)
        return false;
    *to = sw_vector_get(&converted, 0);
    return true;
}

const sw_expr *sw_convert_literal(sw_binder *binder, const sw_expr *literal, sw_type type)
{
    if (!literal || sw_type_equal(literal->type, type))
        return literal;
    if (literal->value.is_null)
        return sw_expr_literal(binder->heap, type, literal->value);
    /* A float literal is only the nearest to what was written. */
    const bool rounds = type.kind == SW_FLOAT ? literal->type.kind != SW_INT
                                              : type.kind == SW_DECIMAL && literal->type.kind == SW_FLOAT;
    sw_cast cast;
    sw_value value = {0};
    if (sw_cast_prepare(binder->heap, literal->type, type, rounds ? SW_CAST_ROUNDING : SW_CAST_EXACT,
                        &cast) != SW_OK)
        return NULL;
    if (cast_literal(binder->heap, &cast, literal->value, &value))
        return sw_expr_literal(binder->heap, type, value);
    const char *text = sw_value_text(binder->heap, literal->type, literal->value);
    if (text)
        sw_fail(binder->ctx, SW_PLAN, "%s does not fit the type %s", SW_SHOWN(text), sw_type_name(type).text);
    return NULL;
}

static sw_status item_type(sw_binder *binder, const sw_expr *list, sw_type *type)
{
    *type = SW_TYPE(SW_NULL);
    for (int i = 0; i < list->arg_count; i++) {
        const sw_expr *item = list->args[i];
        if (item->kind != SW_EXPR_LITERAL || item->type.kind == SW_LIST)
            return sw_fail(binder->ctx, SW_PLAN, "a list as a value may hold only constants, and no lists");
        const sw_type so_far = *type;
        if (!sw_shared_type(so_far, item->type, type))
            return sw_fail(binder->ctx, SW_PLAN, "this list mixes %s and %s; give its items one type",
                           sw_type_name(so_far).text, sw_type_name(item->type).text);
    }
    return SW_OK;
}

static sw_status pack_items(sw_binder *binder, const sw_expr *list, sw_type type, sw_heap *scratch,
                            sw_str *packed)
{
    sw_table *items = sw_one_column_table(scratch, type);
    SW_NEED(binder->ctx, items);
    for (int i = 0; i < list->arg_count; i++) {
        const sw_expr *item = sw_convert_literal(binder, list->args[i], type);
        SW_NEED(binder->ctx, item);
        SW_TRY(sw_table_append_values(items, &item->value));
    }
    sw_arena arena = {.heap = scratch};
    return sw_list_pack(sw_table_view(items, 0, items->rows)->columns, 0, items->rows, &arena, packed);
}

const sw_expr *sw_as_value(sw_binder *binder, const sw_expr *expr)
{
    if (!expr || expr->kind != SW_EXPR_ITEMS)
        return expr;
    sw_type *item = SW_NEW(binder->heap, sw_type, 1);
    sw_heap *scratch = sw_heap_new(binder->heap);
    sw_value list = {.s = SW_EMPTY_STR};
    if (!item || item_type(binder, expr, item) != SW_OK ||
        pack_items(binder, expr, *item, scratch, &list.s) != SW_OK)
        return NULL;
    const sw_expr *literal = sw_expr_literal(binder->heap, (sw_type){.kind = SW_LIST, .item = item}, list);
    sw_heap_free(scratch);
    return literal;
}
