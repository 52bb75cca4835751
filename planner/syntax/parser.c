/* Parses plan text by recursive descent, with Python's precedence. A function that gives NULL has recorded
 * the error, and left its place in parser->blame. */
#include <stdarg.h>
#include <stdio.h>

#include "core/text.h"
#include "planner/syntax/advice.h"
#include "planner/syntax/lexer.h"

typedef struct {
    sw_ctx *ctx;
    sw_heap *heap;
    sw_script *script;
    sw_lexer lexer;
    sw_token token;
    uint32_t blame;
    int nesting;
    sw_schema *variables; /* Their names, each with a term in `values`. */
    sw_buffer values;
    sw_buffer items, keywords; /* Stacks, for the brackets that are open. */
} parser;

enum { COMPARISON = 1, OR, AND, SUM, PRODUCT };

typedef struct {
    const char *sign, *function;
    int precedence;
} infix;

static const infix INFIXES[] = {
    {"==", "eq", COMPARISON}, {"!=", "ne", COMPARISON},    {"<", "lt", COMPARISON}, {"<=", "le", COMPARISON},
    {">", "gt", COMPARISON},  {">=", "ge", COMPARISON},    {"|", "or_", OR},        {"&", "and_", AND},
    {"+", "add", SUM},        {"-", "sub", SUM},           {"*", "mul", PRODUCT},   {"/", "div", PRODUCT},
    {"%", "mod", PRODUCT},    {"//", "floordiv", PRODUCT},
};

static const sw_term *parse_expression(parser *p, int least_precedence);

static void *SW_PRINTF(3, 4) refuse(parser *p, uint32_t place, const char *format, ...)
{
    char message[SW_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    p->blame = place;
    sw_fail(p->ctx, SW_PLAN, "%s", message);
    return NULL;
}

static bool advance(parser *p)
{
    const sw_status status = sw_lex(&p->lexer, &p->token);
    p->blame = p->token.place;
    return status == SW_OK;
}

static bool is(const sw_token *token, const char *text)
{
    return sw_str_equal(token->text, sw_str_of(text));
}

static void *unexpected(parser *p, const char *wanted)
{
    const char *advice = sw_advice_for_word(p->token.text);
    if (!p->token.text.size)
        return refuse(p, p->token.place, "expected %s, but the %s ends here", wanted,
                      p->token.kind == SW_TOKEN_END ? "plan" : "line");
    return refuse(p, p->token.place, "expected %s, but found `%s`%s%s", wanted,
                  sw_excerpt(p->token.text).text, advice ? "; " : "", advice ? advice : "");
}

/* Whether the token is a name with a single = after it. */
static bool starts_assignment(const parser *p)
{
    const char *after = p->script->text.data + p->lexer.at;
    after += strspn(after, " \t");
    return p->token.kind == SW_TOKEN_NAME && after[0] == '=' && after[1] != '=';
}

static const char *token_name(parser *p, const sw_token *token)
{
    return sw_copy_text(p->heap, token->text.data, token->text.size);
}

/* Takes `name =`. */
static const char *take_target(parser *p)
{
    const char *name = token_name(p, &p->token);
    for (int token = 0; name && token < 2; token++)
        name = advance(p) ? name : NULL;
    return name;
}

static const sw_term *make_call(parser *p, uint32_t place, const char *name, const sw_term *const *args,
                                const char *const *keywords, int count)
{
    if (p->ctx->status != SW_OK)
        return NULL;
    p->blame = p->script->place = place;
    return sw_term_call(p->script, name, args, keywords, count);
}

static bool push(parser *p, const sw_term *item, const char *keyword)
{
    return item && sw_buffer_append(&p->items, &item, sizeof item) == SW_OK &&
           sw_buffer_append(&p->keywords, &keyword, sizeof keyword) == SW_OK;
}

/* Takes back all that was pushed since the stacks had `base` bytes. It is valid until the next push. */
static sw_terms pop(parser *p, size_t base)
{
    const size_t count = (p->items.size - base) / sizeof(sw_term *);
    p->items.size = p->keywords.size = base;
    return (sw_terms){(const sw_term *const *)(p->items.data + base), (int)count};
}

static bool parse_item(parser *p, sw_term_kind kind)
{
    const char *keyword = NULL;
    if (kind == SW_TERM_CALL && starts_assignment(p) && !(keyword = take_target(p)))
        return false;
    if (!push(p, parse_expression(p, COMPARISON), keyword))
        return false;
    if (kind != SW_TERM_DICT)
        return true;
    if (!is(&p->token, ":"))
        return unexpected(p, "`:` and a value");
    return advance(p) && push(p, parse_expression(p, COMPARISON), NULL);
}

/* From an opening bracket to just after the closing one. */
static bool parse_items(parser *p, sw_term_kind kind, bool *had_comma)
{
    const char *closer = kind == SW_TERM_LIST ? "]" : kind == SW_TERM_DICT ? "}" : ")";
    const uint32_t opened = p->token.place;
    if (!advance(p))
        return false;
    while (!is(&p->token, closer)) {
        if (p->token.kind == SW_TOKEN_END)
            return refuse(p, opened, "this bracket is never closed");
        if (!parse_item(p, kind))
            return false;
        if (is(&p->token, ",")) {
            *had_comma = true;
            if (!advance(p))
                return false;
        } else if (!is(&p->token, closer) && p->token.kind != SW_TOKEN_END) {
            return unexpected(p, sw_format(p->heap, "`,` or `%s`", closer));
        }
    }
    return advance(p);
}

static const sw_term *parse_brackets(parser *p, sw_term_kind kind)
{
    const size_t base = p->items.size;
    const uint32_t place = p->token.place;
    bool had_comma = false;
    if (!parse_items(p, kind, &had_comma))
        return NULL;
    const sw_terms all = pop(p, base);
    if (kind == SW_TERM_TUPLE && all.count == 1 && !had_comma)
        return all.items[0];
    p->blame = p->script->place = place;
    return sw_term_compound(p->script, kind, all.items, all.count);
}

/* The token is the opening bracket. `receiver` may be NULL. */
static const sw_term *parse_call(parser *p, const sw_token *name, const sw_term *receiver)
{
    const size_t base = p->items.size;
    const char *callee = token_name(p, name);
    bool had_comma = false;
    if (!callee || (receiver && !push(p, receiver, NULL)) || !parse_items(p, SW_TERM_CALL, &had_comma))
        return NULL;
    const sw_terms args = pop(p, base);
    return make_call(p, name->place, callee, args.items, (const char *const *)(p->keywords.data + base),
                     args.count);
}

/* The token is the dot. */
static const sw_term *parse_method(parser *p, const sw_term *receiver)
{
    if (!advance(p))
        return NULL;
    const sw_token name = p->token;
    if (name.kind != SW_TOKEN_NAME)
        return unexpected(p, "the name of a method");
    if (!advance(p))
        return NULL;
    if (is(&p->token, "("))
        return parse_call(p, &name, receiver);
    if (is(&name, "str") || is(&name, "dt") || is(&name, "list"))
        return refuse(p, name.place, "methods have no namespaces; write .str_contains(\"a\") or .year()");
    return unexpected(p, "`(` after the name of a method");
}

static const sw_term *unknown_name(parser *p, const sw_token *token, const char *name)
{
    sw_suggestion near = {.wanted = name};
    for (int i = 0; i < p->variables->count; i++)
        sw_suggest(&near, p->variables->fields[i].name);
    const sw_excerpt_text shown = sw_excerpt(token->text);
    const char *advice = sw_advice_for_word(token->text);
    if (advice)
        return refuse(p, token->place, "unknown name `%s`; %s", shown.text, advice);
    if (is(token, "f") && p->token.literal && p->token.literal->kind == SW_TERM_STR)
        return refuse(p, token->place,
                      "a plan has no f-strings; write \"in/${day}.csv\", and pass -p day=VALUE");
    if (near.best)
        return refuse(p, token->place, "unknown name `%s`; did you mean `%s`?", shown.text, near.best);
    return refuse(p, token->place,
                  "unknown name `%s`; set it above with %s = ..., or write col(\"%s\") for a column",
                  shown.text, shown.text, shown.text);
}

static const sw_term *parse_name(parser *p)
{
    const sw_token token = p->token;
    if (!advance(p))
        return NULL;
    p->script->place = token.place;
    if (is(&token, "None"))
        return sw_term_none(p->script);
    if (is(&token, "True") || is(&token, "False"))
        return sw_term_bool(p->script, is(&token, "True"));
    if (is(&p->token, "(") && !sw_advice_for_word(token.text))
        return parse_call(p, &token, NULL);
    const char *name = token_name(p, &token);
    if (!name)
        return NULL;
    const int variable = sw_schema_find(p->variables, name);
    if (variable >= 0)
        return ((const sw_term **)p->values.data)[variable];
    /* So that text copied from Python works. */
    if (is(&token, "sw") && is(&p->token, "."))
        return parse_method(p, NULL);
    return unknown_name(p, &token, name);
}

static const sw_term *parse_atom(parser *p)
{
    const sw_term *literal = p->token.literal;
    if (literal)
        return advance(p) ? literal : NULL;
    if (p->token.kind == SW_TOKEN_NAME)
        return parse_name(p);
    if (is(&p->token, "("))
        return parse_brackets(p, SW_TERM_TUPLE);
    if (is(&p->token, "["))
        return parse_brackets(p, SW_TERM_LIST);
    return is(&p->token, "{") ? parse_brackets(p, SW_TERM_DICT) : unexpected(p, "a value");
}

static const sw_term *parse_unary(parser *p);

static const sw_term *parse_power(parser *p)
{
    const sw_term *value = parse_atom(p);
    while (value && is(&p->token, "."))
        value = parse_method(p, value);
    if (!value || !is(&p->token, "**"))
        return value;
    const uint32_t place = p->token.place;
    const sw_term *args[] = {value, advance(p) ? parse_unary(p) : NULL};
    return make_call(p, place, "pow", args, NULL, 2);
}

static const sw_term *parse_prefixed(parser *p)
{
    const sw_token sign = p->token;
    const sw_term *value = advance(p) ? parse_unary(p) : NULL;
    if (!value || is(&sign, "+"))
        return value;
    p->script->place = sign.place;
    if (is(&sign, "-") && value->kind == SW_TERM_INT)
        return sw_term_int(p->script, -value->integer);
    if (is(&sign, "-") && value->kind == SW_TERM_FLOAT)
        return sw_term_float(p->script, -value->real);
    return make_call(p, sign.place, is(&sign, "-") ? "neg" : "not_", &value, NULL, 1);
}

static const sw_term *parse_unary(parser *p)
{
    if (p->nesting == SW_NESTING_MAX)
        return refuse(p, p->token.place, "the plan is nested too deep: more than %d levels; name some parts",
                      SW_NESTING_MAX);
    p->nesting++;
    const bool prefixed = is(&p->token, "-") || is(&p->token, "+") || is(&p->token, "~");
    const sw_term *value = prefixed ? parse_prefixed(p) : parse_power(p);
    p->nesting--;
    return value;
}

static const infix *infix_of(const sw_token *token)
{
    for (size_t i = 0; token->kind == SW_TOKEN_SIGN && i < SW_COUNT(INFIXES); i++)
        if (is(token, INFIXES[i].sign))
            return &INFIXES[i];
    return NULL;
}

static const sw_term *parse_expression(parser *p, int least_precedence)
{
    const sw_term *left = parse_unary(p);
    bool compared = false;
    for (const infix *op; left && (op = infix_of(&p->token)) && op->precedence >= least_precedence;) {
        const uint32_t place = p->token.place;
        if (compared)
            return refuse(p, place,
                          "comparisons cannot be chained; put each in parentheses: (a > 1) & (b < 2)");
        compared = op->precedence == COMPARISON;
        const sw_term *args[] = {left, advance(p) ? parse_expression(p, op->precedence + 1) : NULL};
        left = make_call(p, place, op->function, args, NULL, 2);
    }
    return left;
}

static sw_status assign(parser *p, const char *name, const sw_term *value)
{
    const int variable = sw_schema_find(p->variables, name);
    if (variable >= 0) {
        ((const sw_term **)p->values.data)[variable] = value;
        return SW_OK;
    }
    SW_TRY(sw_schema_add(p->variables, name, SW_TYPE(SW_NULL)));
    return sw_buffer_append(&p->values, &value, sizeof value);
}

static const sw_term *parse_statements(parser *p)
{
    const sw_term *result = NULL;
    while (advance(p)) {
        if (p->token.kind == SW_TOKEN_NEWLINE)
            continue;
        if (p->token.kind == SW_TOKEN_END)
            break;
        const char *target = NULL;
        if (starts_assignment(p) && !(target = take_target(p)))
            return NULL;
        const sw_term *value = parse_expression(p, COMPARISON);
        if (!value || (target && assign(p, target, value) != SW_OK))
            return NULL;
        result = target ? result : value;
        if (p->token.kind == SW_TOKEN_END)
            break;
        if (p->token.kind != SW_TOKEN_NEWLINE)
            return unexpected(p, "the end of the line");
    }
    if (p->ctx->status != SW_OK)
        return NULL;
    return result ? result : refuse(p, p->token.place, "the plan has no result; end it with an expression");
}

static const sw_term *parse_text(parser *p)
{
    const sw_str text = p->script->text;
    const size_t valid = SW_MIN(sw_utf8_valid_size(text), strlen(text.data));
    if (valid < text.size)
        return refuse(p, (uint32_t)valid, "the plan is not UTF-8 text; save it as UTF-8");
    p->variables = sw_schema_new(p->heap);
    if (!p->variables || !sw_buffer_scratch(&p->items, 1) || !sw_buffer_scratch(&p->keywords, 1))
        return NULL;
    return parse_statements(p);
}

sw_status sw_script_parse(sw_script *script, sw_str text, const char *name, int line)
{
    sw_ctx *ctx = sw_heap_ctx(script->heap);
    sw_heap *heap = sw_heap_new(script->heap);
    SW_NEED(ctx, heap);
    SW_TRY(sw_script_set_text(script, text, name, line));
    parser p = {
        .ctx = ctx, .heap = heap, .script = script, .lexer = {.script = script, .scratch.heap = heap}};
    p.values.heap = p.items.heap = p.keywords.heap = heap;
    const sw_term *result = parse_text(&p);
    sw_heap_free(heap);
    if (ctx->status == SW_PLAN)
        return sw_script_locate(script, p.blame, ctx);
    return sw_script_finish(script, result);
}
