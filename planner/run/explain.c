/* Writes a plan as a tree, with each operator above its inputs. */
#include <inttypes.h>

#include "core/text.h"
#include "planner/run/run.h"
#include "planner/script.h"

enum { DEEPEST_INDENT = 40 };

typedef struct {
    sw_buffer *out;
    const sw_analysis *analysis;
    int *labels; /* Of the shared nodes that have been shown. */
    int label_count;
} explaining;

static sw_status put(sw_buffer *out, const char *text)
{
    return sw_buffer_append(out, text, strlen(text));
}

/* Opens a list, or goes on with it. */
static sw_status put_item(sw_buffer *out, const char *title, int position, const char *name)
{
    SW_TRY(position ? put(out, ", ") : sw_buffer_printf(out, "%s [", title));
    return sw_print_name(name, out);
}

static sw_status close_list(sw_buffer *out, int count)
{
    return put(out, count ? "]" : "");
}

static sw_status put_names(sw_buffer *out, const char *title, sw_names names)
{
    for (int i = 0; i < names.count; i++)
        SW_TRY(put_item(out, title, i, names.items[i]));
    return close_list(out, names.count);
}

static sw_status put_keys(sw_buffer *out, const char *title, sw_order_keys keys)
{
    for (int i = 0; i < keys.count; i++) {
        SW_TRY(put_item(out, title, i, keys.items[i].name));
        SW_TRY(put(out, keys.items[i].descending ? " descending" : ""));
    }
    return close_list(out, keys.count);
}

static sw_status put_condition(sw_buffer *out, const char *title, const sw_expr *expr)
{
    SW_TRY(put(out, expr ? title : ""));
    return expr ? sw_print_expr(expr, out) : SW_OK;
}

static sw_status put_exprs(sw_buffer *out, const char *title, sw_named_exprs exprs)
{
    for (int i = 0; i < exprs.count; i++) {
        const sw_expr *expr = exprs.items[i].expr;
        SW_TRY(put_item(out, title, i, exprs.items[i].name));
        if (expr->kind != SW_EXPR_COLUMN || strcmp(expr->column, exprs.items[i].name) != 0)
            SW_TRY(put_condition(out, " = ", expr));
    }
    return close_list(out, exprs.count);
}

static sw_status put_columns(sw_buffer *out, const char *title, const sw_node *node)
{
    for (int i = 0; i < node->schema->count; i++) {
        SW_TRY(put_item(out, title, i, node->schema->fields[i].name));
        if (node->kind == SW_NODE_PROJECT)
            SW_TRY(put_condition(out, " = ", node->project.exprs[i]));
    }
    return node->schema->count ? put(out, "]") : sw_buffer_printf(out, "%s []", title);
}

static sw_status put_scan(sw_buffer *out, const sw_node *node)
{
    const sw_source *source = node->scan.source;
    SW_TRY(sw_buffer_printf(out, "SCAN %s \"%s\"%s (%d file%s)", source->format ? source->format->name : "",
                            sw_excerpt(sw_str_of(source->options.paths[0])).text,
                            source->options.path_count > 1 ? ", ..." : "", source->file_count,
                            source->file_count == 1 ? "" : "s"));
    SW_TRY(put_columns(out, " columns", node));
    SW_TRY(put_condition(out, " predicate ", node->scan.predicate));
    return put_names(out, " cutoff", (sw_names){&node->scan.cutoff_column, node->scan.top_k != NULL});
}

static sw_status put_join(sw_buffer *out, const sw_node *node)
{
    const sw_join_plan *join = &node->join;
    const bool is_cross = join->kind == SW_JOIN_INNER && !join->left_keys.count;
    if (node->kind == SW_NODE_ASOF)
        SW_TRY(sw_buffer_printf(out, "ASOF JOIN %s", sw_asof_strategies[join->strategy]));
    else
        SW_TRY(sw_buffer_printf(out, "JOIN %s", is_cross ? "cross" : sw_join_kinds[join->kind]));
    SW_TRY(put_names(out, " on", join->left_keys));
    SW_TRY(put_names(out, " =", join->right_keys));
    if (join->tolerance >= 0)
        SW_TRY(sw_buffer_printf(out, " tolerance %" PRId64, join->tolerance));
    return put_condition(out, " where ", join->where);
}

static sw_status put_slice(sw_buffer *out, int64_t offset, int64_t length)
{
    if (!offset)
        return sw_buffer_printf(out, "LIMIT %" PRId64, length);
    SW_TRY(sw_buffer_printf(out, "SLICE offset %" PRId64, offset));
    return length == INT64_MAX - SW_MAX(offset, 0) ? SW_OK
                                                   : sw_buffer_printf(out, " length %" PRId64, length);
}

static sw_status put_operator(sw_buffer *out, const sw_node *node)
{
    switch (node->kind) {
    case SW_NODE_SCAN: return put_scan(out, node);
    case SW_NODE_VALUES: return put_columns(out, "FRAME columns", node);
    case SW_NODE_STORED: return put(out, "STORED while planning");
    case SW_NODE_FILTER: return put_condition(out, "FILTER ", node->predicate);
    case SW_NODE_PROJECT: return put_columns(out, "SELECT", node);
    case SW_NODE_SLICE: return put_slice(out, node->slice.offset, node->slice.length);
    case SW_NODE_CONCAT: return put(out, "CONCAT");
    case SW_NODE_ZIP: return put(out, "HSTACK");
    case SW_NODE_EXPLODE: return put_names(out, "EXPLODE", node->exploded);
    case SW_NODE_UNPIVOT: return put_names(out, "UNPIVOT", node->unpivot.on);
    case SW_NODE_PIVOT: return put_columns(out, "PIVOT into", node);
    case SW_NODE_UNIQUE:
        return put_names(out, node->unique.keep_last ? "UNIQUE last of" : "UNIQUE first of",
                         node->unique.keys);
    case SW_NODE_EXTERNAL:
        return sw_buffer_printf(out, "%s %s", node->input_count ? "MAP" : "READ",
                                sw_excerpt(sw_str_of(node->external->label)).text);
    case SW_NODE_SORT:
        SW_TRY(node->sort.limit < 0 ? put(out, "SORT")
                                    : sw_buffer_printf(out, "TOP %" PRId64, node->sort.limit));
        return put_keys(out, " by", node->sort.keys);
    case SW_NODE_AGGREGATE:
        SW_TRY(put(out, "AGGREGATE"));
        SW_TRY(put_exprs(out, "", node->aggregate.calls));
        return put_exprs(out, " by", node->aggregate.keys);
    case SW_NODE_WINDOW:
        SW_TRY(put(out, "WINDOW"));
        SW_TRY(put_exprs(out, "", node->window.calls));
        SW_TRY(put_names(out, " over", node->window.partition_by));
        SW_TRY(put_keys(out, " order by", node->window.order_by));
        return node->window.places ? sw_buffer_printf(out, " first %d", node->window.places) : SW_OK;
    default: return put_join(out, node);
    }
}

static sw_status put_usage(sw_buffer *out, sw_usage usage)
{
    return sw_buffer_printf(out, "  (rows %" PRIu64 ", time %.3f s, memory %.1f MiB, spill %.1f MiB)",
                            usage.rows, usage.seconds, (double)usage.memory / SW_MIB,
                            (double)usage.spilled_bytes / SW_MIB);
}

static sw_status put_graph(explaining *e, sw_graph graph, int depth);

/* The part that ran while planning is a graph of its own, which nothing measured. */
static sw_status put_stored(explaining *e, sw_node *made_by, int depth)
{
    sw_graph graph;
    SW_TRY(sw_graph_of(e->out->heap, made_by, &graph));
    explaining part = {.out = e->out, .label_count = e->label_count};
    SW_TRY(put_graph(&part, graph, depth));
    e->label_count = part.label_count;
    return SW_OK;
}

static sw_status put_node(explaining *e, const sw_node *node, int depth)
{
    int *label = &e->labels[node->index];
    SW_TRY(sw_buffer_printf(e->out, "%*s", 2 * SW_MIN(depth, DEEPEST_INDENT), ""));
    if (*label)
        return sw_buffer_printf(e->out, "SHARED %d, as above\n", *label);
    if (node->readers > 1) {
        *label = ++e->label_count;
        SW_TRY(sw_buffer_printf(e->out, "SHARED %d: ", *label));
    }
    SW_TRY(put_operator(e->out, node));
    if (e->analysis)
        SW_TRY(put_usage(e->out, sw_analysis_usage(e->analysis, node)));
    SW_TRY(put(e->out, "\n"));
    for (int side = 0; side < node->input_count; side++)
        SW_TRY(put_node(e, node->inputs[side], depth + 1));
    return node->kind == SW_NODE_STORED ? put_stored(e, node->stored.made_by, depth + 1) : SW_OK;
}

static sw_status put_graph(explaining *e, sw_graph graph, int depth)
{
    e->labels = SW_NEW(e->out->heap, int, graph.count);
    SW_NEED(sw_heap_ctx(e->out->heap), e->labels);
    return put_node(e, graph.nodes[graph.count - 1], depth);
}

sw_status sw_print_plan(sw_graph graph, const sw_analysis *analysis, sw_buffer *out)
{
    explaining e = {.out = out, .analysis = analysis};
    return put_graph(&e, graph, 0);
}
