/* Prunes partitions before any file is opened, so before the other columns are known. It works on terms:
 * the parts of a condition that bind to the partition columns alone are kept, and the others count as true.
 * A filter counts through each method that passes those columns on, and treats each row on its own.
 */
#include "exec/eval.h"
#include "planner/bind/predicates.h"
#include "planner/bind/sources.h"

typedef struct {
    sw_binder binder;
    sw_scope scope;
    const sw_sources *sources;
    const sw_expr *always; /* The literal True. */
    sw_word_map weakened;  /* By the id of a term. */

    sw_table *row;
    sw_evaluator *evaluator;
} pruning;

static const sw_expr *both(pruning *p, const sw_expr *a, const sw_expr *b)
{
    return a == p->always ? b : b == p->always ? a : SW_CALL(p->binder.heap, "and_", a, b);
}

static const sw_expr *either(pruning *p, const sw_expr *a, const sw_expr *b)
{
    return a && b && (a == p->always || b == p->always) ? p->always : SW_CALL(p->binder.heap, "or_", a, b);
}

static const sw_expr *or_always(pruning *p, const sw_expr *test)
{
    return test ? test : sw_forgive(&p->binder) == SW_OK ? p->always : NULL;
}

/* A condition on the partition columns that is true wherever `term` is. */
static const sw_expr *weaken(pruning *p, const sw_term *term)
{
    const sw_expr *weak = sw_word_map_get(&p->weakened, term->id);
    const bool is_and = sw_term_calls(term, "and_");
    if (weak)
        return weak;
    if ((is_and || sw_term_calls(term, "or_")) && term->count == 2) {
        const sw_expr *first = weaken(p, term->items[0]), *second = first ? weaken(p, term->items[1]) : NULL;
        weak = is_and ? both(p, first, second) : either(p, first, second);
    } else {
        weak = or_always(p, sw_bind_predicate(&p->scope, term));
    }
    return weak && sw_word_map_put(&p->weakened, term->id, weak) == SW_OK ? weak : NULL;
}

/* Adds conditions in turn. False at one that looks at other rows: dropping any would change its answer. */
static bool add_conditions(pruning *p, sw_terms conditions, const sw_expr **needed)
{
    for (int i = 0; *needed && i < conditions.count; i++) {
        if (conditions.items[i]->traits & (SW_HAS_AGGREGATE | SW_HAS_WINDOW))
            return false;
        *needed = both(p, *needed, weaken(p, conditions.items[i]));
    }
    return *needed;
}

static const sw_expr *needed_of(pruning *p, const sw_term *frame);

static bool spells(pruning *p, const sw_term *term, const char *name)
{
    const char *text = term->kind == SW_TERM_STR ? sw_fill_in(&p->binder, term) : NULL;
    return text && strcmp(text, name) == 0;
}

/* The string that names the column of an expression; NULL if that takes binding to tell. */
static const sw_term *naming_string(const sw_term *term)
{
    while (term->callee && term->count && !term->callee->keywords) {
        if (sw_term_calls(term, "col") || sw_term_calls(term, "alias")) {
            const sw_term *name = term->items[term->count - 1];
            return name->kind == SW_TERM_STR ? name : NULL;
        }
        if (!term->callee->function || !term->items[0]->traits)
            return NULL;
        term = term->items[0];
    }
    return term->kind == SW_TERM_STR ? term : NULL;
}

/* For select, which keeps only what it names, and with_columns, which keeps what it does not. */
static bool projection_keeps(pruning *p, const sw_call *call, const char *name)
{
    bool kept = sw_term_calls(call->term, "with_columns");
    for (int i = 0; i < call->rest.count; i++) {
        const sw_term *item = call->rest.items[i], *naming = naming_string(item);
        const char *keyword = call->rest_keywords[i];
        if (keyword ? strcmp(keyword, name) == 0 : !naming)
            return false;
        if (keyword || !spells(p, naming, name))
            continue;
        if (item != naming && !sw_term_calls(item, "col"))
            return false;
        kept = true;
    }
    return kept;
}

/* For drop and rename. A name that is computed may be any. */
static bool may_mention(pruning *p, const sw_term *names, const char *name)
{
    if (names->kind < SW_TERM_LIST || names->callee)
        return names->kind != SW_TERM_STR || spells(p, names, name);
    for (int i = 0; i < names->count; i++)
        if (names->items[i]->kind != SW_TERM_STR || spells(p, names->items[i], name))
            return true;
    return false;
}

/* Whether each row of the result has that column from one row of the receiver, and needs no other of them. */
static bool passes_on(pruning *p, const sw_call *call, const char *name)
{
    static const char *const PASSING_ALL[] = {"sort",       "xasc",       "xdesc",     "xreorder",
                                              "drop_nulls", "inner_join", "left_join", "semi_join",
                                              "anti_join",  "cross_join", "join_asof"};
    const sw_term *term = call->term;
    for (int i = 0; i < term->count; i++)
        if (!sw_term_is_frame(term->items[i]) && term->items[i]->traits & (SW_HAS_AGGREGATE | SW_HAS_WINDOW))
            return false;
    if (sw_term_calls(term, "select") || sw_term_calls(term, "with_columns"))
        return projection_keeps(p, call, name);
    if (sw_term_calls(term, "drop") || sw_term_calls(term, "rename"))
        return !may_mention(p, call->args[1], name);
    for (size_t i = 0; i < SW_COUNT(PASSING_ALL); i++)
        if (sw_term_calls(term, PASSING_ALL[i]))
            return true;
    return false;
}

/* What the users of the call's result need, in the partition columns that it passes on. */
static const sw_expr *needed_through(pruning *p, const sw_call *call)
{
    sw_heap *heap = p->binder.heap;
    const sw_schema *columns = p->scope.schema;
    sw_schema *passed = sw_schema_new(heap);
    for (int i = 0; passed && i < columns->count; i++)
        if (passes_on(p, call, columns->fields[i].name) &&
            sw_schema_add(passed, columns->fields[i].name, columns->fields[i].type) != SW_OK)
            return NULL;
    if (!passed || p->binder.ctx->status != SW_OK || !passed->count)
        return or_always(p, NULL);
    if (passed->count == columns->count)
        return needed_of(p, call->term);
    pruning *narrower = SW_NEW(heap, pruning, 1);
    if (!narrower)
        return NULL;
    *narrower =
        (pruning){.binder = p->binder, .sources = p->sources, .always = p->always, .weakened.heap = heap};
    narrower->scope = sw_scalar_scope(&narrower->binder, passed);
    return needed_of(narrower, call->term);
}

static const sw_expr *needed_by(pruning *p, const sw_term *term)
{
    sw_call call;
    if (sw_call_match(&p->binder, term, &call) != SW_OK)
        return NULL;
    if (!sw_term_calls(term, "filter") && !sw_term_calls(term, "fn_select"))
        return needed_through(p, &call);
    const sw_expr *needed = p->always;
    if (sw_term_calls(term, "filter"))
        return add_conditions(p, sw_arg_alone(&call, "predicate"), &needed)
                   ? both(p, needed, needed_of(p, term))
                   : needed;
    const sw_terms partitions = sw_arg_items(&call, "partitions");
    if (sw_are_plain_values(partitions))
        needed = or_always(p, sw_bind_one_of(&p->binder, &p->scope.schema->fields[0], partitions));
    else if (!add_conditions(p, partitions, &needed))
        return needed;
    add_conditions(p, sw_arg_items(&call, "where"), &needed);
    return needed;
}

/* The partitions that any user of a frame can see. */
static const sw_expr *needed_of(pruning *p, const sw_term *frame)
{
    const sw_frame_use *first = sw_word_map_get(&p->sources->uses, frame->id);
    uint32_t calls = 0;
    for (const sw_frame_use *use = first; use; use = use->next)
        calls++;
    if (!first || calls < frame->uses)
        return p->always;
    const sw_expr **each = SW_NEW(p->binder.heap, const sw_expr *, calls);
    int count = 0;
    for (const sw_frame_use *use = first; each && use; use = use->next, count++) {
        each[count] = needed_by(p, use->call);
        if (!each[count] || each[count] == p->always)
            return each[count];
    }
    return each ? sw_expr_join(p->binder.heap, "or_", (sw_exprs){each, count}) : NULL;
}

static bool keeps(void *arg, const sw_value *partition)
{
    pruning *p = arg;
    const uint32_t *rows = NULL;
    size_t count = 0;
    sw_table_clear(p->row);
    if (p->binder.ctx->status != SW_OK || sw_table_append_values(p->row, partition) != SW_OK)
        return true;
    if (sw_evaluate_filter(p->evaluator, sw_table_view(p->row, 0, 1), &rows, &count) == SW_OK)
        return count;
    /* The run reports it, if a row gets that far. */
    if (p->binder.ctx->status == SW_DATA)
        sw_ctx_clear_error(p->binder.ctx);
    return true;
}

static sw_status prune(pruning *p, const sw_call *scan, sw_source *source)
{
    sw_binder *binder = &p->binder;
    const sw_schema *schema = source->partition_schema;
    p->scope = sw_scalar_scope(binder, schema);
    p->always = sw_expr_bool(binder->heap, true);
    const sw_expr *needed = p->always ? needed_of(p, scan->term) : NULL;
    if (needed && sw_has_arg(scan, "predicates"))
        needed = both(p, needed,
                      or_always(p, sw_bind_predicates(binder, sw_arg(scan, "predicates"), schema, true)));
    SW_NEED(binder->ctx, needed);
    if (needed == p->always)
        return SW_OK;
    p->row = sw_table_new(binder->heap, schema);
    p->evaluator = sw_evaluator_new(binder->heap, schema, &needed, 1);
    SW_NEED(binder->ctx, p->row && p->evaluator);
    sw_source_prune(source, keeps, p);
    return binder->ctx->status;
}

sw_status sw_prune_partitions(sw_sources *sources, const sw_call *scan, sw_source *source)
{
    if (!source->partition_schema || !source->partition_schema->count)
        return SW_OK;
    sw_heap *heap = sw_heap_new(sources->binder.heap);
    SW_NEED(source->ctx, heap);
    pruning p = {.binder = sw_binder_start(heap, sources->binder.script, sources->binder.params, NULL),
                 .sources = sources,
                 .weakened.heap = heap};
    const sw_status status = prune(&p, scan, source);
    sw_heap_free(heap);
    return status;
}
