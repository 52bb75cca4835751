#include "planner/planner.h"

#include "planner/bind/sources.h"
#include "planner/methods/methods.h"
#include "planner/rewrite/rewrite.h"
#include "planner/run/run.h"
#include "planner/stages/stage.h"
#include "planner/syntax/wire.h"

struct sw_plan {
    sw_ctx *ctx;
    sw_heap *heap;
    const sw_script *script;
    sw_params params;
    sw_sources sources;

    /* Of the latest binding. They live in ctx->run. */
    sw_heap *bound;
    sw_graph graph;
    sw_row_order order;
};

sw_plan *sw_plan_new(sw_heap *parent, const sw_script *script, sw_params params)
{
    sw_heap *heap = script ? sw_heap_new(parent) : NULL;
    sw_plan *plan = SW_NEW(heap, sw_plan, 1);
    if (!plan)
        return NULL;
    *plan = (sw_plan){.ctx = sw_heap_ctx(heap), .heap = heap, .script = script, .params = params};
    plan->sources = (sw_sources){.binder = sw_binder_start(heap, script, params, &plan->sources),
                                 .by_term.heap = heap,
                                 .listed.heap = heap,
                                 .uses.heap = heap};
    return plan;
}

void sw_plan_free(sw_plan *plan)
{
    if (plan)
        sw_heap_free(plan->heap);
}

static sw_status list_sources(sw_plan *plan)
{
    const sw_terms all = sw_script_compounds(plan->script);
    for (int i = 0; i < all.count; i++)
        if (sw_term_is_scan(all.items[i]))
            SW_NEED(plan->ctx, sw_source_of(&plan->sources.binder, all.items[i]));
    return SW_OK;
}

sw_source *sw_plan_source(const sw_plan *plan, int index)
{
    const sw_buffer *listed = &plan->sources.listed;
    return (size_t)index < listed->size / sizeof(sw_source *) ? ((sw_source **)listed->data)[index] : NULL;
}

static sw_node *bind_external(sw_binder *binder, const sw_term *term)
{
    const sw_external *external = term->callee->external;
    sw_node *input = term->count ? sw_frame_of(binder, term->items[0]) : NULL;
    const sw_schema *given = external->schema ? external->schema : input ? input->schema : NULL;
    sw_schema *schema = given ? sw_schema_new(binder->heap) : NULL;
    for (int i = 0; schema && i < given->count; i++)
        if (sw_add_output(schema, given->fields[i].name, given->fields[i].type) != SW_OK)
            return NULL;
    sw_node *node = sw_node_new(binder->heap, SW_NODE_EXTERNAL, schema, &input, term->count);
    if (node) {
        node->external = external;
        node->order.sorted_by.count = 0;
    }
    return node;
}

static sw_status bind_frame(sw_binder *binder, const sw_term *term)
{
    const sw_method *method = term->callee->method;
    sw_call call;
    if (method)
        SW_TRY(sw_call_match(binder, term, &call));
    if (method && !method->frame) {
        /* Each agg on these groups reads their frame. */
        sw_node *input = sw_receiver(&call);
        SW_NEED(binder->ctx, input);
        input->frozen |= term->uses > 1;
        return SW_OK;
    }
    sw_node *node = method ? method->frame(&call) : bind_external(binder, term);
    if (!node || binder->ctx->status != SW_OK)
        return sw_locate(binder, term);
    node->frozen |= term->uses > 1;
    return sw_word_map_put(&binder->frames, term->id, node);
}

/* A frame in a list that is used twice has more readers than its own count says. */
static void freeze_items(sw_binder *binder, const sw_term *list)
{
    for (int i = 0; i < list->count; i++) {
        sw_node *node = sw_word_map_get(&binder->frames, list->items[i]->id);
        if (node)
            node->frozen = true;
    }
}

/* Frames are bound in the order in which they were written, so the first mistake is the one reported. */
static sw_status bind_script(sw_binder *binder, sw_node **root)
{
    const sw_terms all = sw_script_compounds(binder->script);
    SW_TRY(sw_sources_survey(binder->sources));
    for (int i = 0; i < all.count; i++) {
        const sw_term *term = all.items[i];
        SW_TRY(sw_check(binder->ctx));
        if (sw_term_is_frame(term))
            SW_TRY(bind_frame(binder, term));
        else if (term->callee && term->count && sw_term_is_frame(term->items[0]))
            SW_NEED(binder->ctx, sw_frame_of(binder, term));
        else if (term->uses > 1)
            freeze_items(binder, term);
    }
    SW_NEED(binder->ctx, *root = sw_frame_of(binder, binder->script->result));
    return SW_OK;
}

/* Running out of memory blames a row, unless the plan has taken it all before it has read any. */
static sw_status blame_plan(const sw_plan *plan, sw_status status)
{
    sw_ctx *ctx = plan->ctx;
    if (status != SW_NO_MEMORY || ctx->progress.stage || sw_memory_free(ctx) > sw_memory_total(ctx) / 16)
        return status;
    return sw_blame_plan_size(ctx);
}

static sw_status bind_plan(sw_plan *plan)
{
    plan->bound = sw_heap_new(plan->ctx->run);
    SW_NEED(plan->ctx, plan->bound);
    sw_binder binder = sw_binder_start(plan->bound, plan->script, plan->params, &plan->sources);
    sw_node *root = NULL;
    SW_TRY(bind_script(&binder, &root));
    plan->order = root->order;
    return sw_graph_of(plan->bound, sw_optimize(plan->bound, root), &plan->graph);
}

sw_status sw_plan_bind(sw_plan *plan)
{
    return blame_plan(plan, bind_plan(plan));
}

sw_status sw_plan_list_sources(sw_plan *plan)
{
    const sw_status status = list_sources(plan);
    if (status != SW_PLAN && status != SW_NO_INPUT)
        return blame_plan(plan, status);
    /* Binding meets the same mistake, or an earlier one, which then is the one to report. */
    sw_ctx_clear_error(plan->ctx);
    if (sw_plan_bind(plan) != SW_RESTART)
        return plan->ctx->status;
    sw_ctx_clear_error(plan->ctx);
    return list_sources(plan);
}

const sw_schema *sw_plan_schema(const sw_plan *plan)
{
    return plan->graph.nodes[plan->graph.count - 1]->schema;
}

sw_status sw_describe_order(sw_heap *heap, const sw_schema *schema, sw_row_order order,
                            sw_plan_result *result)
{
    const sw_order_keys known = order.sorted_by;
    sw_sort_key *keys = SW_NEW(heap, sw_sort_key, known.count);
    *result = (sw_plan_result){NULL, !order.unspecified, keys, known.count};
    SW_NEED(sw_heap_ctx(heap), keys);
    for (int i = 0; i < known.count; i++)
        keys[i] = (sw_sort_key){sw_schema_find(schema, known.items[i].name), known.items[i].descending};
    return SW_OK;
}

sw_status sw_plan_open(sw_plan *plan, sw_plan_result *result)
{
    SW_TRY(sw_describe_order(plan->bound, sw_plan_schema(plan), plan->order, result));
    if (!(result->stream = sw_lower(plan->bound, plan->graph, NULL)))
        return blame_plan(plan, sw_ctx_status(plan->ctx));
    /* One pipeline ends in the caller's sink, and one in each operator that takes in all of an input. */
    int stages = plan->ctx->progress.stage + 1;
    for (int i = 0; i < plan->graph.count; i++)
        stages += (plan->graph.nodes[i]->kind >= SW_NODE_SORT) + (plan->graph.nodes[i]->readers > 1);
    plan->ctx->progress.stages = stages;
    return SW_OK;
}

sw_status sw_plan_explain(sw_plan *plan, sw_buffer *out)
{
    return sw_print_plan(plan->graph, NULL, out);
}

static sw_status drop_rows(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    (void)sink, (void)lane, (void)morsel, (void)batch;
    return SW_OK;
}

sw_status sw_plan_analyze(sw_plan *plan, sw_buffer *out)
{
    static const sw_sink_class DROPPING = {.push = drop_rows};
    /* Streams report to it as they go, which may be after `bound` has. */
    sw_analysis *analysis = sw_analysis_new(plan->ctx->run, plan->graph);
    SW_NEED(plan->ctx, analysis);
    SW_TRY(sw_drive(plan->ctx, sw_lower(plan->bound, plan->graph, analysis), &(sw_sink){.ops = &DROPPING}));
    return sw_print_plan(plan->graph, analysis, out);
}

sw_status sw_plan_compile(sw_plan *plan, const char *directory, sw_buffer *out)
{
    SW_TRY(sw_wire_check(plan->script, plan->ctx));
    sw_heap *heap = sw_heap_new(plan->ctx->run);
    SW_NEED(plan->ctx, heap);
    sw_binder binder = sw_binder_start(heap, plan->script, plan->params, &plan->sources);
    binder.leave_params_open = true;
    sw_node *root = NULL;
    const sw_status status = bind_script(&binder, &root);
    SW_TRY(status != SW_OK && binder.lacks_param ? sw_forgive(&binder) : status);
    return sw_plan_write_wire(plan, directory, out);
}

sw_status sw_plan_write_wire(sw_plan *plan, const char *directory, sw_buffer *out)
{
    SW_TRY(list_sources(plan));
    for (int i = 0; sw_plan_source(plan, i); i++)
        if (!sw_plan_source(plan, i)->schema)
            SW_TRY(sw_source_describe(sw_plan_source(plan, i)));
    return sw_wire_write(plan->script, &plan->sources.by_term, directory, out);
}

void sw_plan_map_paths(sw_plan *plan, sw_params map)
{
    plan->sources.path_map = map;
}

const char *sw_plan_why_local(const sw_plan *plan)
{
    const sw_terms all = sw_script_compounds(plan->script);
    for (int i = 0; i < all.count; i++)
        if (all.items[i]->callee && all.items[i]->callee->external)
            return "it uses rows or a function of this process";
    const sw_source *source = NULL;
    for (int i = 0; (source = sw_plan_source(plan, i)); i++) {
        if (source->options.rejects)
            return "its rejects are published with the output";
        for (int file = 0; file < source->file_count; file++)
            if (source->files[file].is_pipe)
                return "it reads a pipe";
    }
    return NULL;
}

const char *sw_plan_why_whole(const sw_plan *plan)
{
    const sw_terms all = sw_script_compounds(plan->script);
    for (int i = 0; i < all.count; i++)
        if (sw_term_calls(all.items[i], "pivot") || sw_term_calls(all.items[i], "transpose"))
            return "the columns of a pivot or a transpose depend on its rows";
    return NULL;
}

sw_stages *sw_plan_cut(sw_plan *plan, const sw_cut_options *options)
{
    return sw_cut_graph(plan->bound, plan->graph, plan->order, options);
}

const sw_expr *sw_bind_condition(sw_heap *heap, const char *text, const char *name, int line,
                                 const sw_schema *schema, sw_params params)
{
    sw_script *script = sw_script_new(heap, NULL);
    if (!script || sw_script_parse(script, sw_str_of(text), name, line) != SW_OK)
        return NULL;
    sw_binder binder = sw_binder_start(heap, script, params, NULL);
    sw_scope scope = sw_scalar_scope(&binder, schema);
    return sw_bind_predicate(&scope, script->result);
}
