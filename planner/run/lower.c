/* Makes an operator of each node, and numbers the columns that the node names. */
#include "exec/reshape.h"
#include "planner/exprs.h"
#include "planner/run/run.h"
#include "planner/script.h"
#include "spill/partitioner.h"

typedef struct {
    sw_stream **copies; /* One for each reader. */
    int taken;
    sw_cutoff *cutoff; /* Of a top-k, made by the scan that follows it. */
} outlet;

typedef struct {
    sw_ctx *ctx;
    sw_heap *heap;
    outlet *outlets;
} lowering;

static int *columns_named(const lowering *l, const sw_schema *schema, sw_names names)
{
    int *columns = SW_NEW(l->heap, int, names.count);
    for (int i = 0; columns && i < names.count; i++)
        columns[i] = sw_schema_find(schema, names.items[i]);
    return columns;
}

static int *columns_like(const lowering *l, const sw_schema *schema, const sw_schema *wanted)
{
    int *columns = SW_NEW(l->heap, int, wanted->count);
    for (int i = 0; columns && i < wanted->count; i++)
        columns[i] = sw_schema_find(schema, wanted->fields[i].name);
    return columns;
}

static sw_sort_key *keys_named(const lowering *l, const sw_schema *schema, sw_order_keys keys)
{
    sw_sort_key *numbered = SW_NEW(l->heap, sw_sort_key, keys.count);
    for (int i = 0; numbered && i < keys.count; i++)
        numbered[i] = (sw_sort_key){sw_schema_find(schema, keys.items[i].name), keys.items[i].descending};
    return numbered;
}

/* The stream with exactly the columns that `schema` names. */
static sw_stream *conform(const lowering *l, sw_stream *stream, const sw_schema *schema)
{
    if (!stream || sw_same_names(stream->schema, schema))
        return stream;
    const int *columns = columns_like(l, stream->schema, schema);
    return columns ? sw_pick(stream, columns, schema->count) : NULL;
}

static sw_stream *take(const lowering *l, const sw_node *node, int side)
{
    outlet *from = &l->outlets[node->inputs[side]->index];
    return from->copies[from->taken++];
}

static sw_stream *lower_scan(const lowering *l, const sw_node *node)
{
    sw_source *source = node->scan.source;
    sw_scan_spec spec = {.columns = columns_like(l, source->schema, node->schema),
                         .column_count = node->schema->count,
                         .predicate = node->scan.predicate,
                         .part = node->scan.part,
                         .part_count = node->parts > 1 ? node->parts : 0};
    const sw_node *sort = node->scan.top_k;
    if (sort) {
        sw_cutoff *cutoff = SW_NEW(l->heap, sw_cutoff, 1);
        if (!cutoff || !(cutoff->lanes = SW_NEW(l->heap, struct sw_lane_cutoff, l->ctx->lanes)))
            return NULL;
        cutoff->column = node->scan.cutoff_column;
        cutoff->descending = sort->sort.keys.items[0].descending;
        spec.cutoff = l->outlets[sort->index].cutoff = cutoff;
    }
    return spec.columns ? sw_scan(source, &spec) : NULL;
}

static sw_stream *lower_project(const lowering *l, const sw_node *node, sw_stream *input)
{
    const sw_schema *schema = node->schema;
    bool only_passes = true;
    for (int i = 0; i < schema->count; i++)
        only_passes &= !node->project.exprs[i];
    if (only_passes)
        return input;
    sw_named_expr *columns = sw_alloc(l->heap, (size_t)schema->count * sizeof *columns);
    for (int i = 0; columns && i < schema->count; i++) {
        const sw_expr *expr = node->project.exprs[i];
        columns[i] =
            (sw_named_expr){schema->fields[i].name, expr ? expr : sw_expr_field(l->heap, &schema->fields[i])};
    }
    sw_stream *stream = l->ctx->status == SW_OK ? sw_project(input, columns, schema->count) : NULL;
    sw_free(columns);
    return stream;
}

static sw_stream *lower_concat(const lowering *l, const sw_node *node)
{
    sw_stream **inputs = SW_NEW(l->heap, sw_stream *, node->input_count);
    for (int i = 0; inputs && i < node->input_count; i++)
        inputs[i] = conform(l, take(l, node, i), node->schema);
    return inputs ? sw_concat(inputs, node->input_count) : NULL;
}

static sw_stream *lower_sort(const lowering *l, const sw_node *node, sw_stream *input)
{
    const sw_sort_key *keys = keys_named(l, input->schema, node->sort.keys);
    if (!keys)
        return NULL;
    if (node->sort.limit < 0)
        return sw_sort(input, keys, node->sort.keys.count);
    return sw_top_k(input, keys, node->sort.keys.count, node->sort.limit, l->outlets[node->index].cutoff);
}

static sw_stream *lower_window(const lowering *l, const sw_node *node, sw_stream *input)
{
    const sw_window_spec spec = {
        .partition_by = columns_named(l, input->schema, node->window.partition_by),
        .partition_count = node->window.partition_by.count,
        .order_by = keys_named(l, input->schema, node->window.order_by),
        .order_count = node->window.order_by.count,
        .calls = node->window.calls.items,
        .call_count = node->window.calls.count,
    };
    if (!spec.partition_by || !spec.order_by)
        return NULL;
    if (node->window.places)
        input = sw_drop_outranked(input, &spec, node->window.places);
    return spec.call_count ? sw_window(input, &spec) : input;
}

static sw_join_column join_column(const sw_join_plan *join, int column, const sw_stream *left,
                                  const sw_stream *right)
{
    const sw_pair_column from = join->pair_columns[column];
    return (sw_join_column){join->pair_schema->fields[column].name,
                            from.left ? sw_schema_find(left->schema, from.left) : -1,
                            from.right ? sw_schema_find(right->schema, from.right) : -1};
}

static sw_status lower_where(const lowering *l, const sw_join_plan *join, const sw_stream *left,
                             const sw_stream *right, sw_join_spec *spec)
{
    const int most = join->where ? join->pair_schema->count : 0;
    uint8_t *used = SW_NEW(l->heap, uint8_t, most);
    sw_join_column *columns = SW_NEW(l->heap, sw_join_column, most);
    SW_NEED(l->ctx, used && columns);
    SW_TRY(sw_expr_mark_columns(l->heap, join->where, join->pair_schema, used));
    for (int i = 0; i < most; i++)
        if (used[i])
            columns[spec->where_column_count++] = join_column(join, i, left, right);
    spec->where = join->where;
    spec->where_columns = columns;
    return SW_OK;
}

static sw_stream *lower_join(const lowering *l, const sw_node *node, sw_stream *left, sw_stream *right)
{
    const sw_join_plan *join = &node->join;
    const int count = node->schema->count, keys = join->left_keys.count;
    sw_join_column *columns = SW_NEW(l->heap, sw_join_column, count);
    const int *left_keys = columns_named(l, left->schema, join->left_keys);
    const int *right_keys = columns_named(l, right->schema, join->right_keys);
    if (!columns || !left_keys || !right_keys)
        return NULL;
    for (int i = 0; i < count; i++)
        columns[i] =
            join_column(join, sw_schema_find(join->pair_schema, node->schema->fields[i].name), left, right);
    if (node->kind == SW_NODE_ASOF)
        return sw_join_asof(left, right,
                            &(sw_asof_spec){.left_on = left_keys[keys - 1],
                                            .right_on = right_keys[keys - 1],
                                            .left_by = left_keys,
                                            .right_by = right_keys,
                                            .by_count = keys - 1,
                                            .strategy = join->strategy,
                                            .tolerance = join->tolerance,
                                            .columns = columns,
                                            .column_count = count});
    sw_join_spec spec = {.kind = join->kind,
                         .left_keys = left_keys,
                         .right_keys = right_keys,
                         .key_count = keys,
                         .columns = columns,
                         .column_count = count};
    return lower_where(l, join, left, right, &spec) == SW_OK ? sw_join(left, right, &spec) : NULL;
}

static sw_stream *lower_unpivot(const lowering *l, const sw_node *node, sw_stream *input)
{
    const int *index = columns_named(l, input->schema, node->unpivot.index);
    const int *on = columns_named(l, input->schema, node->unpivot.on);
    return index && on ? sw_unpivot(input, node->unpivot.schema, index, on, node->unpivot.labels) : NULL;
}

static sw_stream *lower_unary(const lowering *l, const sw_node *node, sw_stream *input)
{
    const int *columns = NULL;
    switch (node->kind) {
    case SW_NODE_FILTER: return sw_filter(input, node->predicate);
    case SW_NODE_PROJECT: return lower_project(l, node, input);
    case SW_NODE_SLICE:
        return sw_slice(conform(l, input, node->schema), node->slice.offset, node->slice.length);
    case SW_NODE_SORT: return lower_sort(l, node, input);
    case SW_NODE_WINDOW: return lower_window(l, node, input);
    case SW_NODE_UNPIVOT: return lower_unpivot(l, node, input);
    case SW_NODE_PIVOT: return sw_pivot(input, node->pivot.schema, node->pivot.labels);
    case SW_NODE_AGGREGATE:
        return sw_group_by(input, node->aggregate.keys.items, node->aggregate.keys.count,
                           node->aggregate.calls.items, node->aggregate.calls.count);
    case SW_NODE_EXPLODE:
        columns = columns_named(l, input->schema, node->exploded);
        return columns ? sw_explode(input, columns, node->exploded.count) : NULL;
    case SW_NODE_UNIQUE:
        columns = columns_named(l, input->schema, node->unique.keys);
        return columns ? sw_unique(input, columns, node->unique.keys.count, node->unique.keep_last) : NULL;
    default:
        return sw_map_in_order(input, node->external->schema ? node->external->schema : input->schema,
                               node->external->step, node->external->user);
    }
}

/* A source that can be opened again need not convert the columns that nothing reads. */
static sw_stream *lower_external(const lowering *l, const sw_node *node)
{
    sw_stream *whole = node->external->open(node->external->user, l->ctx);
    const int count = node->schema->count;
    if (!whole || !whole->again || count == whole->schema->count)
        return whole;
    int *columns = SW_NEW(l->heap, int, count);
    for (int i = 0; columns && i < count; i++)
        columns[i] = sw_schema_find(whole->schema, node->schema->fields[i].name);
    return columns ? whole->again(whole, columns, count) : NULL;
}

static sw_stream *lower_leaf(const lowering *l, const sw_node *node)
{
    switch (node->kind) {
    case SW_NODE_SCAN: return lower_scan(l, node);
    case SW_NODE_VALUES: return sw_values(l->ctx, node->values.schema, node->values.table);
    case SW_NODE_STORED: return sw_bucket_stream(node->stored.spool, 0);
    default: return lower_external(l, node);
    }
}

static sw_stream *lower_node(const lowering *l, const sw_node *node)
{
    if (!node->input_count)
        return lower_leaf(l, node);
    if (node->kind == SW_NODE_CONCAT)
        return lower_concat(l, node);
    sw_stream *first = take(l, node, 0);
    if (node->input_count == 1)
        return lower_unary(l, node, first);
    sw_stream *second = take(l, node, 1);
    return node->kind == SW_NODE_ZIP ? sw_zip(first, second) : lower_join(l, node, first, second);
}

/* Each row-wise step holds a batch. Before a long chain of them takes all memory, its rows go to a spool. */
static bool ends_a_pipeline(const sw_node *node, const sw_stream *stream)
{
    const bool is_row_wise =
        node->kind == SW_NODE_FILTER || node->kind == SW_NODE_PROJECT || node->kind == SW_NODE_EXPLODE;
    return is_row_wise && node->inputs[0]->input_count &&
           stream->least_memory > sw_memory_free(stream->ctx) / 3 * 2;
}

sw_stream *sw_lower(sw_heap *heap, sw_graph graph, sw_analysis *analysis)
{
    const lowering l = {sw_heap_ctx(heap), heap, SW_NEW(heap, outlet, graph.count)};
    sw_stream *stream = NULL;
    for (int i = 0; l.outlets && i < graph.count; i++) {
        const sw_node *node = graph.nodes[i];
        stream = conform(&l, lower_node(&l, node), node->schema);
        stream = analysis ? sw_analysis_watch(analysis, node, stream) : stream;
        sw_stream **copies = l.outlets[i].copies = SW_NEW(heap, sw_stream *, node->readers);
        if (!stream || !copies)
            return NULL;
        copies[0] = stream;
        if (node->readers == 1 && (i == graph.count - 1 || !ends_a_pipeline(node, stream)))
            continue;
        /* The optimizer has repeated what is cheap to. Repeating more could double the work at each fork. */
        stream->again = NULL;
        if (sw_share(l.ctx, stream, node->readers, copies) != SW_OK)
            return NULL;
    }
    return stream;
}
