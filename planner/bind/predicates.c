/* Here None and NaN are one missing value, which ==, != and `in` can test and the others never match. */
#include "planner/bind/predicates.h"

#include <math.h>

typedef enum { EQ, NE, LT, LE, GT, GE, IN, OPERATOR_COUNT } predicate_operator;

static const struct {
    const char *sign, *function;
} OPERATORS[] = {{"==", "eq"}, {"!=", "ne"}, {"<", "lt"},    {"<=", "le"},
                 {">", "gt"},  {">=", "ge"}, {"in", "is_in"}};

#define SHAPE "predicates are a list of lists of tests, none of them empty, like [[(\"a\", \"==\", 5)]]"

static bool is_missing(const sw_expr *value)
{
    return value->value.is_null || (value->type.kind == SW_FLOAT && isnan(value->value.f));
}

static const sw_expr *test_missing(sw_heap *heap, const sw_expr *column)
{
    const sw_expr *is_null = SW_CALL(heap, "is_null", column);
    return column && column->type.kind == SW_FLOAT
               ? SW_CALL(heap, "or_", is_null, SW_CALL(heap, "is_nan", column))
               : is_null;
}

static const sw_expr *bind_value(sw_binder *binder, const sw_field *field, const sw_term *term)
{
    const sw_expr *value = sw_bind_constant(binder, term);
    if (!value || is_missing(value))
        return value;
    const sw_kind kind = field->type.kind, written = value->type.kind;
    /* Decimals and bytes have no literals of their own. */
    const bool stands_in = kind == SW_DECIMAL ? written == SW_INT || written == SW_FLOAT
                                              : kind == SW_BINARY && written == SW_STR;
    if (kind == written || kind == SW_NULL || stands_in)
        return value;
    const bool from_param = term->kind == SW_TERM_STR && strstr(term->text.data, "${");
    const char *advice = from_param                              ? "; use param(\"name\", \"type\")"
                         : kind == SW_FLOAT && written == SW_INT ? "; write it with a point, as in 5.0"
                         : kind == SW_DATE                       ? "; write it like date(2026, 1, 2)"
                         : kind == SW_TIMESTAMP ? "; write it like datetime(2026, 1, 2, 9, 30)"
                                                : "; cast it, or use filter";
    return SW_REFUSE(binder, term, "a predicate on \"%s\" needs a value of its type, %s, but this is %s%s",
                     SW_SHOWN(field->name), sw_type_name(field->type).text, sw_type_name(value->type).text,
                     advice);
}

const sw_expr *sw_bind_one_of(sw_binder *binder, const sw_field *field, sw_terms values)
{
    sw_heap *heap = binder->heap;
    const sw_expr **present = SW_NEW(heap, const sw_expr *, values.count),
                  *column = sw_expr_field(heap, field);
    int count = 0;
    for (int i = 0; i < values.count; i++) {
        if (!present || !(present[count] = bind_value(binder, field, values.items[i])))
            return NULL;
        count += !is_missing(present[count]);
    }
    const sw_expr *tests[2];
    int test_count = 0;
    if (count)
        tests[test_count++] = SW_APPLY(binder, "is_in", column, sw_expr_items(heap, present, count));
    if (count < values.count)
        tests[test_count++] = test_missing(heap, column);
    return sw_expr_join(heap, "or_", (sw_exprs){tests, test_count});
}

bool sw_are_plain_values(sw_terms terms)
{
    return terms.count && !terms.items[0]->traits;
}

static const sw_expr *compare(sw_binder *binder, const sw_field *field, predicate_operator op,
                              const sw_term *term)
{
    sw_heap *heap = binder->heap;
    const sw_expr *value = bind_value(binder, field, term), *column = sw_expr_field(heap, field);
    if (!value)
        return NULL;
    if (is_missing(value) && op > NE)
        return SW_REFUSE(binder, term, "`%s` never matches a missing value; test for one with == or !=",
                         OPERATORS[op].sign);
    if (is_missing(value))
        return op == EQ ? test_missing(heap, column) : SW_CALL(heap, "not_", test_missing(heap, column));
    const sw_expr *test = SW_CALL(heap, OPERATORS[op].function, column, value);
    if (op == NE)
        return SW_CALL(heap, "or_", test, SW_CALL(heap, "is_null", column));
    if (op >= GT && field->type.kind == SW_FLOAT)
        return SW_CALL(heap, "and_", test, SW_CALL(heap, "not_", SW_CALL(heap, "is_nan", column)));
    return test;
}

static const sw_expr *bind_test(sw_binder *binder, const sw_term *test, const sw_schema *schema, bool partly)
{
    if (!sw_term_is_sequence(test) || test->count != 3)
        return SW_REFUSE(binder, test, SHAPE);
    const char *name = sw_text_of(binder, test->items[0], "the name of a column");
    if (name && partly && sw_schema_find(schema, name) < 0)
        return sw_expr_bool(binder->heap, true);
    const sw_field *field = sw_find_field(binder, test->items[0], schema, name);
    const char *sign = field ? sw_text_of(binder, test->items[1], "an operator") : NULL;
    if (!sign)
        return NULL;
    predicate_operator op = EQ;
    while (op < OPERATOR_COUNT && strcmp(OPERATORS[op].sign, sign) != 0)
        op++;
    if (op == OPERATOR_COUNT)
        return SW_REFUSE(binder, test->items[1], "unknown operator \"%s\"; use == != < <= > >= or in",
                         SW_SHOWN(sign));
    const sw_term *value = test->items[2];
    if (op != IN)
        return compare(binder, field, op, value);
    if (!sw_term_is_sequence(value))
        return SW_REFUSE(binder, value, "`in` needs a list of values");
    return sw_bind_one_of(binder, field, (sw_terms){value->items, value->count});
}

static const sw_expr *bind_list(sw_binder *binder, const sw_term *list, const sw_schema *schema, bool partly,
                                bool is_outer)
{
    if (!sw_term_is_sequence(list) || !list->count)
        return SW_REFUSE(binder, list, SHAPE);
    const sw_expr **parts = SW_NEW(binder->heap, const sw_expr *, list->count);
    for (int i = 0; parts && i < list->count; i++) {
        parts[i] = is_outer ? bind_list(binder, list->items[i], schema, partly, false)
                            : bind_test(binder, list->items[i], schema, partly);
        if (!parts[i]) {
            sw_add_place(binder, list->items[i]);
            return NULL;
        }
    }
    return parts ? sw_expr_join(binder->heap, is_outer ? "or_" : "and_", (sw_exprs){parts, list->count})
                 : NULL;
}

const sw_expr *sw_bind_predicates(sw_binder *binder, const sw_term *term, const sw_schema *schema,
                                  bool partly)
{
    return bind_list(binder, term, schema, partly, true);
}
