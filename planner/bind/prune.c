/* Prunes partitions before any file is opened, so before the other columns are known. It works on terms:
 * the parts of a condition that bind to the partition columns alone are kept, and the others count as true.
 */
#include "exec/eval.h"
#include "planner/bind/predicates.h"
#include "planner/bind/sources.h"

typedef struct {
    sw_binder binder;
    sw_scope scope;
    const sw_sources *sources;
    const sw_expr *always; /* The literal True. */
    sw_map weakened;       /* By the id of a term. */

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
    const sw_expr *weak = sw_map_get(&p->weakened, term->id);
    const bool is_and = sw_term_calls(term, "and_");
    if (weak)
        return weak;
    if ((is_and || sw_term_calls(term, "or_")) && term->count == 2) {
        const sw_expr *first = weaken(p, term->items[0]), *second = first ? weaken(p, term->items[1]) : NULL;
        weak = is_and ? both(p, first, second) : either(p, first, second);
    } else {
        weak = or_always(p, sw_bind_predicate(&p->scope, term));
    }
    return weak && sw_map_put(&p->weakened, term->id, weak) == SW_OK ? weak : NULL;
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

static const sw_expr *needed_by(pruning *p, const sw_term *term)
{
    sw_call call;
    if (sw_call_match(&p->binder, term, &call) != SW_OK)
        return NULL;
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
    const sw_filter_use *first = sw_map_get(&p->sources->filters, frame->id);
    uint32_t filters = 0;
    for (const sw_filter_use *use = first; use; use = use->next)
        filters++;
    if (!first || filters < frame->uses)
        return p->always;
    const sw_expr **each = SW_NEW(p->binder.heap, const sw_expr *, filters);
    int count = 0;
    for (const sw_filter_use *use = first; each && use; use = use->next, count++) {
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
