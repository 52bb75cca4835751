/* Matches the arguments of a call to the signature in its row of the function table. */
#include "planner/methods/methods.h"
#include "planner/syntax/advice.h"

/* A default is a literal of plan text. Its term has no uses, which tells it from those of the script. */
static const sw_term *parse_default(sw_binder *binder, sw_str text)
{
    sw_script *script = sw_script_new(binder->heap, NULL);
    if (!script || sw_script_parse(script, text, "the function table", 1) != SW_OK)
        return NULL;
    ((sw_term *)script->result)->uses = 0;
    return script->result;
}

/* Up to the next comma outside quotes. */
static size_t parameter_size(const char *text)
{
    size_t size = 0;
    for (bool quoted = false; text[size] && (quoted || text[size] != ','); size++)
        quoted ^= text[size] == '"';
    return size;
}

static sw_status parse_signature(sw_binder *binder, const char *text, sw_signature *signature)
{
    for (size_t size = 0; *(text += strspn(text, ", ")); text += size) {
        size = parameter_size(text);
        const size_t name_size = SW_MIN(size, strcspn(text, "="));
        const char *name = sw_copy_text(binder->heap, text, name_size);
        SW_NEED(binder->ctx, name);
        if (*name == '*') {
            signature->rest = name + 1;
            continue;
        }
        SW_ASSERT(binder->ctx, signature->count < SW_PARAMETERS_MAX && !signature->rest);
        const sw_term **fallback = &signature->defaults[signature->count];
        signature->names[signature->count++] = name;
        if (name_size < size) {
            *fallback = parse_default(binder, (sw_str){text + name_size + 1, size - name_size - 1});
            SW_NEED(binder->ctx, *fallback);
        }
    }
    return SW_OK;
}

const sw_signature *sw_signature_of(sw_binder *binder, const sw_function_doc *doc)
{
    sw_signature *signature = sw_word_map_get(&binder->signatures, (uintptr_t)doc->signature);
    if (signature)
        return signature;
    signature = SW_NEW(binder->heap, sw_signature, 1);
    if (!signature || parse_signature(binder, doc->signature, signature) != SW_OK)
        return NULL;
    return sw_word_map_put(&binder->signatures, (uintptr_t)doc->signature, signature) == SW_OK ? signature
                                                                                               : NULL;
}

static sw_status refuse_name(sw_binder *binder, const sw_term *term)
{
    const char *name = term->callee->name;
    sw_suggestion near = {.wanted = name};
    sw_callable known;
    for (int i = 0; sw_callable_at(i, &known); i++)
        sw_suggest(&near, known.doc->name);
    const char *advice = sw_advice_for_function(name);
    if (advice)
        return SW_MISTAKE(binder, term, "unknown function `%s`; %s", name, advice);
    if (near.best)
        return SW_MISTAKE(binder, term, "unknown function `%s`; did you mean `%s`?", SW_SHOWN(name),
                          near.best);
    return SW_MISTAKE(binder, term, "unknown function `%s`; `spillway functions` lists all", SW_SHOWN(name));
}

static int position_of(const sw_signature *signature, const char *name)
{
    for (int i = 0; i < signature->count; i++)
        if (strcmp(signature->names[i], name) == 0)
            return i;
    return -1;
}

static sw_status refuse_keyword(const sw_call *call, const sw_function_doc *doc, const sw_term *term,
                                const char *keyword)
{
    const char *advice = sw_advice_for_keyword(call->name, keyword);
    if (advice)
        return SW_MISTAKE(call->binder, term, "%s has no argument `%s`; %s", call->name, keyword, advice);
    sw_suggestion near = {.wanted = keyword};
    for (int i = 0; i < call->signature->count; i++)
        sw_suggest(&near, call->signature->names[i]);
    if (near.best)
        return SW_MISTAKE(call->binder, term, "%s has no argument `%s`; did you mean `%s`?", call->name,
                          SW_SHOWN(keyword), near.best);
    return SW_MISTAKE(call->binder, term, "%s has no argument `%s`; it is %s(%s)", call->name,
                      SW_SHOWN(keyword), call->name, doc->signature);
}

static sw_status refuse_surplus(const sw_call *call, const sw_function_doc *doc, const sw_term *term)
{
    const char *advice = sw_term_calls(call->term, "filter")         ? "; join conditions with &"
                         : position_of(call->signature, "cols") >= 0 ? "; list columns as [\"a\", \"b\"]"
                                                                     : "";
    return SW_MISTAKE(call->binder, term, "too many arguments for %s(%s)%s", call->name, doc->signature,
                      advice);
}

static sw_status make_room_for_rest(sw_call *call)
{
    int64_t most = 0;
    for (int i = 0; i < call->term->count; i++)
        most += sw_term_is_sequence(call->term->items[i]) ? call->term->items[i]->count + 1 : 1;
    if (most > (int64_t)SW_PLAN_BYTES_MAX)
        return SW_MISTAKE(call->binder, call->term, "too many arguments for %s", call->name);
    call->rest.items = SW_NEW(call->heap, const sw_term *, most);
    call->rest_keywords = SW_NEW(call->heap, const char *, most);
    SW_NEED(call->binder->ctx, call->rest.items && call->rest_keywords);
    return SW_OK;
}

static void add_to_rest(sw_call *call, const sw_term *term, const char *keyword)
{
    const sw_terms items =
        sw_term_is_sequence(term) && !keyword ? (sw_terms){term->items, term->count} : (sw_terms){&term, 1};
    for (int i = 0; i < items.count; i++) {
        call->rest_keywords[call->rest.count] = keyword;
        ((const sw_term **)call->rest.items)[call->rest.count++] = items.items[i];
    }
}

static sw_status place_arguments(sw_call *call, const sw_function_doc *doc)
{
    const sw_signature *signature = call->signature;
    if (signature->rest)
        SW_TRY(make_room_for_rest(call));
    /* In select and its kin, `name=expression` is an alias. Polars' option would silently become a key. */
    const bool takes_aliases = signature->rest && sw_term_is_frame(call->term);
    for (int i = 0, next = 0; i < call->term->count; i++) {
        const sw_term *term = call->term->items[i];
        const char *keyword = sw_term_keyword(call->term, i);
        const int at = keyword ? position_of(signature, keyword) : next++;
        const bool is_named = at >= 0 && at < signature->count;
        if (is_named && !call->args[at])
            call->args[at] = term;
        else if (keyword ? takes_aliases && strcmp(keyword, "maintain_order") != 0
                         : signature->rest && !is_named)
            add_to_rest(call, term, keyword);
        else if (is_named)
            return SW_MISTAKE(call->binder, term, "%s is given `%s` twice", call->name, signature->names[at]);
        else if (keyword)
            return refuse_keyword(call, doc, term, keyword);
        else
            return refuse_surplus(call, doc, term);
    }
    return SW_OK;
}

sw_status sw_call_match(sw_binder *binder, const sw_term *term, sw_call *call)
{
    const sw_callee *callee = term->callee;
    *call = (sw_call){.binder = binder, .heap = binder->heap, .term = term, .name = callee->name};
    if (!callee->method && !callee->function)
        return refuse_name(binder, term);
    const sw_function_doc *doc = callee->method ? &callee->method->doc : &callee->function->doc;
    const sw_signature *signature = call->signature = sw_signature_of(binder, doc);
    SW_NEED(binder->ctx, signature);
    call->args = SW_NEW(binder->heap, const sw_term *, signature->count);
    SW_NEED(binder->ctx, call->args);
    SW_TRY(place_arguments(call, doc));
    for (int i = 0; i < signature->count; i++) {
        call->args[i] = call->args[i] ? call->args[i] : signature->defaults[i];
        if (!call->args[i])
            return SW_MISTAKE(binder, term, "%s needs `%s`; it is %s(%s)", call->name, signature->names[i],
                              call->name, doc->signature);
    }
    return SW_OK;
}

sw_terms sw_arg_alone(const sw_call *call, const char *parameter)
{
    return (sw_terms){&call->args[position_of(call->signature, parameter)], 1};
}

const sw_term *sw_arg(const sw_call *call, const char *parameter)
{
    return sw_arg_alone(call, parameter).items[0];
}

bool sw_has_arg(const sw_call *call, const char *parameter)
{
    return position_of(call->signature, parameter) >= 0 && sw_arg(call, parameter)->kind != SW_TERM_NONE;
}

sw_terms sw_arg_items(const sw_call *call, const char *parameter)
{
    const sw_term *term = sw_arg(call, parameter);
    if (sw_term_is_sequence(term))
        return (sw_terms){term->items, term->count};
    return term->kind == SW_TERM_NONE ? (sw_terms){0} : sw_arg_alone(call, parameter);
}
