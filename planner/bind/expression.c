#include "planner/bind/expression.h"

#include "planner/bind/slips.h"
#include "planner/methods/methods.h"

sw_scope sw_scalar_scope(sw_binder *binder, const sw_schema *schema)
{
    sw_scope scope = {.binder = binder, .kind = SW_SCOPE_SCALAR, .schema = schema};
    scope.aggregates.heap = scope.windows.heap = scope.spans.heap = scope.done.heap = binder->heap;
    scope.aggregates_by_hash.heap = scope.windows_by_hash.heap = binder->heap;
    return scope;
}

sw_scope sw_scope_start(sw_binder *binder, sw_scope_kind kind, sw_node *input)
{
    sw_scope scope = sw_scalar_scope(binder, input->schema);
    scope.kind = kind;
    scope.input = input;
    return scope;
}

sw_position sw_scope_top(sw_scope *scope)
{
    return (sw_position){.scope = scope, .span = &scope->groups, .per_group = scope->kind == SW_SCOPE_GROUPS};
}

const sw_expr *sw_apply(sw_binder *binder, const char *name, sw_exprs args)
{
    const sw_function *function = sw_function_named(name);
    const sw_signature *signature = sw_signature_of(binder, &function->doc);
    const int count = signature ? SW_MAX(signature->count, args.count) : 0;
    const sw_expr **all = signature ? SW_NEW(binder->heap, const sw_expr *, count) : NULL;
    for (int i = 0; all && i < count; i++) {
        if (i >= args.count && !signature->defaults[i])
            sw_fail(binder->ctx, SW_PLAN, "%s needs `%s`, so it cannot be used here", name,
                    signature->names[i]);
        else
            all[i] = i < args.count ? args.items[i] : sw_bind_literal(binder, signature->defaults[i]);
    }
    return all ? sw_expr_call(binder->heap, function, all, count) : NULL;
}

/* Adds what a part says of the whole. */
static void inherit(sw_bound *whole, const sw_bound *part)
{
    whole->needs_alias |= part->needs_alias || (whole->has_aggregate && part->has_aggregate);
    whole->has_aggregate |= part->has_aggregate;
    whole->level = SW_MAX(whole->level, part->level);
    whole->name = whole->name ? whole->name : part->name;
}

sw_status sw_bind_column_name(const sw_position *at, const sw_term *name, sw_bound *bound)
{
    sw_binder *binder = at->scope->binder;
    const sw_field *field = sw_field_of(binder, name, at->scope->schema);
    SW_NEED(binder->ctx, field);
    if (at->per_group)
        return SW_MISTAKE(binder, name,
                          "column \"%s\" is outside any aggregate; use one such as .sum() or .first(), "
                          "or group by it",
                          SW_SHOWN(field->name));
    *bound = (sw_bound){.expr = sw_expr_field(binder->heap, field), .name = field->name};
    SW_NEED(binder->ctx, bound->expr);
    return SW_OK;
}

static sw_status bind_name_or_term(const sw_position *at, const sw_term *term, sw_bound *bound)
{
    return term->kind == SW_TERM_STR ? sw_bind_column_name(at, term, bound) : sw_bind_term(at, term, bound);
}

static sw_status bind_items(const sw_position *at, const sw_term *term, sw_bound *bound)
{
    sw_binder *binder = at->scope->binder;
    const sw_expr **items = SW_NEW(binder->heap, const sw_expr *, term->count);
    SW_NEED(binder->ctx, items);
    for (int i = 0; i < term->count; i++) {
        sw_bound item;
        SW_TRY(sw_bind_term(at, term->items[i], &item));
        items[i] = item.expr;
        inherit(bound, &item);
    }
    bound->expr = sw_expr_items(binder->heap, items, term->count);
    return SW_OK;
}

static __attribute__((noinline)) sw_status bind_open_param(sw_binder *binder, const sw_term *term,
                                                           sw_bound *bound)
{
    sw_call param;
    sw_type type;
    SW_TRY(sw_forgive(binder));
    SW_TRY(sw_call_match(binder, term, &param));
    SW_TRY(sw_type_of(binder, sw_arg(&param, "type"), &type));
    *bound = (sw_bound){.expr = sw_expr_literal(binder->heap, type, (sw_value){.is_null = true})};
    return SW_OK;
}

static sw_status bind_argument(const sw_position *at, const sw_call *call, int position, sw_bound *bound)
{
    const sw_function *function = call->term->callee->function;
    const int named = call->signature->count;
    const sw_term *term = position < named ? call->args[position] : call->rest.items[position - named];
    if (function->role == SW_WINDOW && position < named &&
        strcmp(call->signature->names[position], "by") == 0)
        return bind_name_or_term(at, term, bound);
    const sw_status status = sw_bind_term(at, term, bound);
    /* While compiling, a parameter may have its type but no value. Only an operator is sure to need none. */
    const bool stays_open = status != SW_OK && call->binder->leave_params_open && call->binder->lacks_param &&
                            function->symbol && sw_term_calls(term, "param");
    return stays_open ? bind_open_param(call->binder, term, bound) : status;
}

static sw_status bind_function_call(const sw_position *inside, const sw_call *call, sw_bound *bound)
{
    const int count = call->signature->count + call->rest.count;
    const sw_expr **args = SW_NEW(call->heap, const sw_expr *, count);
    SW_NEED(call->binder->ctx, args);
    SW_TRY(sw_refuse_slips(call, inside->scope->schema));
    for (int i = 0; i < count; i++) {
        sw_bound arg;
        SW_TRY(bind_argument(inside, call, i, &arg));
        args[i] = arg.expr;
        inherit(bound, &arg);
    }
    bound->expr = sw_expr_call(call->heap, call->term->callee->function, args, count);
    return bound->expr ? SW_OK : sw_explain_text_arguments(call->binder, (sw_exprs){args, count});
}

/* Sets an aggregate aside, unless an equal one is, and gives the column that stands for it. */
static sw_status add_aggregate(sw_scope *scope, sw_bound *bound)
{
    sw_binder *binder = scope->binder;
    const sw_named_expr *known = (const sw_named_expr *)scope->aggregates.data;
    sw_named_expr call = {NULL, bound->expr};
    uint64_t hash = sw_expr_hash(call.expr);
    for (int i; !call.name && (i = sw_word_map_next(&scope->aggregates_by_hash, &hash)) >= 0;)
        if (sw_expr_equal(known[i].expr, call.expr))
            call.name = known[i].name;
    if (!call.name) {
        call.name = sw_hidden_name(binder, scope->schema);
        SW_NEED(binder->ctx, call.name);
        SW_TRY(sw_word_map_list(&scope->aggregates_by_hash, hash, (int)scope->aggregates_by_hash.count));
        SW_TRY(sw_buffer_append(&scope->aggregates, &call, sizeof call));
    }
    bound->expr = sw_expr_column(binder->heap, call.name, call.expr->type);
    bound->has_aggregate = true;
    bound->needs_alias = sw_expr_calls(call.expr, "corr");
    return SW_OK;
}

static sw_status check_position(const sw_position *at, const sw_call *call, sw_function_role role)
{
    if (at->scope->kind == SW_SCOPE_SCALAR)
        return SW_MISTAKE(call->binder, call->term,
                          "%s works on many rows, but this takes one at a time; "
                          "compute it first, in with_columns",
                          call->name);
    if (role == SW_AGGREGATE && at->aggregate)
        return SW_MISTAKE(call->binder, call->term,
                          "aggregates cannot be nested: %s is inside %s; "
                          "compute it first, with .over(keys)",
                          call->name, at->aggregate->callee->name);
    if (role == SW_WINDOW && at->per_group)
        return SW_MISTAKE(call->binder, call->term,
                          "%s gives a value for each row, outside any aggregate; "
                          "use it in with_columns, with .over(keys)",
                          call->name);
    return SW_OK;
}

static sw_status bind_function(const sw_position *at, const sw_call *call, sw_bound *bound)
{
    const sw_function *function = call->term->callee->function;
    if (function->role == SW_SCALAR) {
        SW_TRY(bind_function_call(at, call, bound));
        bound->expr = sw_expr_fold(call->heap, bound->expr);
        bound->needs_alias |= bound->has_aggregate && function->symbol;
        return SW_OK;
    }
    SW_TRY(check_position(at, call, function->role));
    sw_position inside = *at;
    inside.per_group = false;
    inside.aggregate = function->role == SW_AGGREGATE ? call->term : at->aggregate;
    SW_TRY(bind_function_call(&inside, call, bound));
    if (function->needs_order && !at->span->order_by.count)
        SW_TRY(sw_need_order(call->binder, call->term, at->scope->input));
    bound->name = bound->name ? bound->name : call->name;
    return at->per_group ? add_aggregate(at->scope, bound) : sw_add_window(at, bound);
}

static sw_status bind_call(const sw_position *at, const sw_term *term, sw_bound *bound)
{
    sw_binder *binder = at->scope->binder;
    if (sw_term_is_frame(term))
        return SW_MISTAKE(binder, term,
                          "expected an expression, but %s gives a frame; join it to use its columns",
                          term->callee->name);
    sw_call call;
    SW_TRY(sw_call_match(binder, term, &call));
    if (sw_term_calls(term, "over"))
        SW_TRY(check_position(at, &call, SW_WINDOW));
    return term->callee->method ? term->callee->method->value(at, &call, bound)
                                : bind_function(at, &call, bound);
}

/* A term means the same wherever this is the same. */
static uint64_t key_of(const sw_position *at, const sw_term *term)
{
    const uint64_t over = at->over ? at->over->id : 0;
    return (uint64_t)term->id << 33 | over << 2 | (at->aggregate ? 2 : 0) | at->per_group;
}

sw_status sw_bind_term(const sw_position *at, const sw_term *term, sw_bound *bound)
{
    sw_scope *scope = at->scope;
    sw_binder *binder = scope->binder;
    const bool is_shared = term->uses > 1 && term->kind >= SW_TERM_LIST;
    const sw_bound *known = is_shared ? sw_word_map_get(&scope->done, key_of(at, term)) : NULL;
    *bound = known ? *known : (sw_bound){0};
    if (known)
        return SW_OK;
    sw_status status = SW_OK;
    if (term->kind < SW_TERM_LIST)
        bound->expr = sw_bind_literal(binder, term);
    else
        status = term->callee ? bind_call(at, term, bound) : bind_items(at, term, bound);
    if (status != SW_OK || !bound->expr)
        return sw_locate(binder, term);
    if (!is_shared)
        return SW_OK;
    sw_bound *kept = SW_NEW(binder->heap, sw_bound, 1);
    SW_NEED(binder->ctx, kept);
    *kept = *bound;
    return sw_word_map_put(&scope->done, key_of(at, term), kept);
}

const sw_expr *sw_bind_predicate(sw_scope *scope, const sw_term *term)
{
    const sw_position top = sw_scope_top(scope);
    sw_bound bound;
    if (sw_bind_term(&top, term, &bound) != SW_OK)
        return NULL;
    const sw_expr *test = bound.expr;
    if (test->kind == SW_EXPR_ITEMS)
        return SW_REFUSE(scope->binder, term, "expected a condition, not a list; join conditions with &");
    if (test->type.kind == SW_NULL)
        return sw_expr_bool(scope->binder->heap, false);
    if (test->type.kind == SW_BOOL)
        return test;
    return SW_REFUSE(scope->binder, term, "a condition must be a bool, not %s; %s",
                     sw_type_name(test->type).text,
                     term->kind == SW_TERM_STR ? "a string is a literal here, so write col(\"name\")"
                                               : "compare it, as in col(\"n\") > 0");
}

/* A whole column: never a bare list. */
static sw_status bind_output(const sw_position *at, const sw_term *term, bool string_is_name, sw_bound *bound)
{
    sw_binder *binder = at->scope->binder;
    SW_TRY(string_is_name ? bind_name_or_term(at, term, bound) : sw_bind_term(at, term, bound));
    if (term->kind == SW_TERM_DICT)
        return SW_MISTAKE(binder, term, "expected a column, not a dict; name one with .alias(\"name\")");
    bound->expr = sw_as_value(binder, bound->expr);
    return bound->expr ? SW_OK : sw_locate(binder, term);
}

sw_status sw_bind_columns(sw_scope *scope, sw_column_terms from, sw_named_exprs *columns)
{
    sw_binder *binder = scope->binder;
    const sw_position top = sw_scope_top(scope);
    sw_named_expr *items = SW_NEW(binder->heap, sw_named_expr, from.terms.count);
    sw_schema *names = sw_schema_new(binder->heap);
    *columns = (sw_named_exprs){items, from.terms.count};
    SW_NEED(binder->ctx, items && names);
    for (int i = 0; i < from.terms.count; i++) {
        const sw_term *term = from.terms.items[i];
        sw_bound bound;
        SW_TRY(bind_output(&top, term, from.strings_are_names, &bound));
        const char *alias = from.aliases ? from.aliases[i] : NULL;
        if (bound.needs_alias && !alias)
            return SW_MISTAKE(binder, term,
                              "this is no plain aggregate of one column, so it needs a name; "
                              "write (...).alias(\"name\")");
        items[i] = (sw_named_expr){alias ? alias : bound.name ? bound.name : "literal", bound.expr};
        if (sw_add_output(names, items[i].name, bound.expr->type) != SW_OK)
            return sw_locate(binder, term);
    }
    sw_free(names->fields);
    return SW_OK;
}

sw_status sw_bind_keys(const sw_position *at, sw_terms terms, sw_exprs *keys, int *level)
{
    const sw_expr **items = SW_NEW(at->scope->binder->heap, const sw_expr *, terms.count);
    *keys = (sw_exprs){items, terms.count};
    SW_NEED(at->scope->binder->ctx, items);
    for (int i = 0; i < terms.count; i++) {
        sw_bound key;
        SW_TRY(bind_output(at, terms.items[i], true, &key));
        /* sort(param("by")) would otherwise do nothing, silently. */
        if (key.expr->kind == SW_EXPR_LITERAL && key.expr->type.kind == SW_STR)
            SW_TRY(sw_bind_column_name(at, terms.items[i], &key));
        items[i] = key.expr;
        *level = SW_MAX(*level, key.level);
    }
    return SW_OK;
}
