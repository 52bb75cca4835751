/* Reads the arguments of frame methods. */
#include "planner/bind/expression.h"

static const char *kind_in_words(sw_kind kind)
{
    return kind == SW_STR ? "a string" : kind == SW_INT ? "a whole number" : "True or False";
}

const sw_expr *sw_constant_of(sw_binder *binder, const sw_term *term, sw_kind kind, const char *what)
{
    const bool may_fit =
        term->kind < SW_TERM_LIST || (term->callee && !term->traits && !sw_term_is_frame(term));
    const sw_expr *value = what && may_fit ? sw_bind_constant(binder, term) : NULL;
    if (!what || (may_fit && !value))
        return NULL;
    if (!value || value->type.kind != kind || value->value.is_null)
        return SW_REFUSE(binder, term, "%s must be %s", what, kind_in_words(kind));
    if (kind == SW_INT && sw_storage_of(value->type) != SW_INTS)
        return SW_REFUSE(binder, term, "%s is too large", what);
    return value;
}

const char *sw_text_of(sw_binder *binder, const sw_term *term, const char *what)
{
    if (what && term->kind == SW_TERM_STR && !memchr(term->text.data, 0, term->text.size))
        return sw_fill_in(binder, term);
    const sw_expr *value = sw_constant_of(binder, term, SW_STR, what);
    if (value && memchr(value->value.s.data, 0, value->value.s.size))
        return SW_REFUSE(binder, term, "%s cannot hold a NUL character", what);
    return value ? value->value.s.data : NULL;
}

static const char *label_of(const sw_call *call, const char *parameter)
{
    return sw_format(call->heap, "`%s` of %s", parameter, call->name);
}

sw_status sw_get_int(const sw_call *call, const char *parameter, int64_t least, int64_t *value)
{
    const sw_expr *constant =
        sw_constant_of(call->binder, sw_arg(call, parameter), SW_INT, label_of(call, parameter));
    SW_NEED(call->binder->ctx, constant);
    *value = constant->value.i;
    if (*value < least)
        return SW_MISTAKE(call->binder, sw_arg(call, parameter), "`%s` of %s must be at least %lld, not %lld",
                          parameter, call->name, (long long)least, (long long)*value);
    return SW_OK;
}

sw_status sw_get_bool(const sw_call *call, const char *parameter, bool *value)
{
    const sw_expr *constant =
        sw_constant_of(call->binder, sw_arg(call, parameter), SW_BOOL, label_of(call, parameter));
    SW_NEED(call->binder->ctx, constant);
    *value = constant->value.i;
    return SW_OK;
}

const char *sw_get_text(const sw_call *call, const char *parameter)
{
    return sw_text_of(call->binder, sw_arg(call, parameter), label_of(call, parameter));
}

sw_status sw_get_choice(const sw_call *call, const char *parameter, const char *const *choices, int *choice)
{
    const char *text = sw_get_text(call, parameter), *all = "";
    for (*choice = 0; text && all && choices[*choice]; ++*choice) {
        if (strcmp(choices[*choice], text) == 0)
            return SW_OK;
        const char *joint = !*choice ? "" : choices[*choice + 1] ? ", " : " or ";
        all = sw_format(call->heap, "%s%s\"%s\"", all, joint, choices[*choice]);
    }
    SW_NEED(call->binder->ctx, text && all);
    return SW_MISTAKE(call->binder, sw_arg(call, parameter), "`%s` of %s must be %s, not \"%s\"", parameter,
                      call->name, all, SW_SHOWN(text));
}

sw_status sw_get_dict(const sw_call *call, const char *parameter, sw_terms *items)
{
    const sw_term *term = sw_arg(call, parameter);
    *items = term->kind == SW_TERM_DICT ? (sw_terms){term->items, term->count} : (sw_terms){0};
    if (term->kind != SW_TERM_DICT && term->kind != SW_TERM_NONE)
        return SW_MISTAKE(call->binder, term, "`%s` of %s must be a dict, like {\"name\": ...}", parameter,
                          call->name);
    return SW_OK;
}

const sw_field *sw_field_of(sw_binder *binder, const sw_term *term, const sw_schema *schema)
{
    if (sw_term_calls(term, "col") && term->count == 1)
        term = term->items[0];
    return sw_find_field(binder, term, schema, sw_text_of(binder, term, "the name of a column"));
}

sw_status sw_get_columns(const sw_call *call, const char *parameter, const sw_schema *schema, sw_names *names)
{
    const sw_terms terms = sw_arg_items(call, parameter);
    const char **items = SW_NEW(call->heap, const char *, terms.count);
    bool *taken = SW_NEW(call->heap, bool, schema->count);
    *names = (sw_names){items, 0};
    SW_NEED(call->binder->ctx, items && taken);
    for (int i = 0; i < terms.count; i++) {
        const sw_field *field = sw_field_of(call->binder, terms.items[i], schema);
        SW_NEED(call->binder->ctx, field);
        if (!taken[field - schema->fields])
            items[names->count++] = field->name;
        taken[field - schema->fields] = true;
    }
    return SW_OK;
}

sw_status sw_type_of(sw_binder *binder, const sw_term *term, sw_type *type)
{
    const char *name = sw_text_of(binder, term, "a type");
    bool known = false;
    SW_NEED(binder->ctx, name);
    SW_TRY(sw_type_parse(binder->heap, name, type, &known));
    if (known)
        return SW_OK;
    return SW_MISTAKE(binder, term,
                      "unknown type \"%s\"; use bool, int, float, decimal(9,2), str, binary, date, time, "
                      "timestamp, duration or list(int)",
                      SW_SHOWN(name));
}
