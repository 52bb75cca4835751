/* Goes up the plan, and ends a stage wherever a node needs its rows spread in another way.
 *
 * Order holds throughout: parts are runs of their stage's rows, and a bucket is read from the senders in
 * turn. So the rows that meet in a bucket have the order that they had in the whole. */
#include "planner/exprs.h"
#include "planner/stages/stage.h"

static const double PART_BYTES_MIN = 256.0 * SW_KIB; /* Less is not worth a task. */
static const double PART_BYTES_MAX = 4096.0 * SW_MIB;
static const double BROADCAST_BYTES_MAX = 32.0 * SW_MIB;
static const double GUESSED_ROW_BYTES = 100;

enum { SAMPLE_ROWS_PER_BUCKET = 512, SAMPLE_ROWS_MIN = 16, SAMPLE_FILES_MAX = 64, PARTS_MAX = 1 << 20 };

/* The top of a stage that is still growing. Its node is NULL after a failure. */
typedef struct {
    sw_node *node;
    double bytes;   /* A guess from the sizes of the files. */
    bool is_scan;   /* Row-wise steps over sources or kept rows, which any task can do again. */
    bool has_inlet; /* Its parts are fixed. */
    const char *why_one;
} branch;

static const branch FAILED = {0};

static int parts_for(const sw_stages *cut, double bytes)
{
    const double slots = cut->options.slots;
    const double wanted = cut->ctx->settings.force_spill ? slots : bytes / PART_BYTES_MIN;
    const double waves = (double)(int64_t)(bytes / PART_BYTES_MAX / slots) + 1;
    return (int)SW_CLAMP(SW_MIN(wanted, waves * slots), 1, PARTS_MAX);
}

static int buckets_for(const sw_stages *cut, double bytes)
{
    return SW_MIN(parts_for(cut, bytes), cut->options.most_buckets);
}

static sw_cut_stage *end_stage(sw_stages *cut, branch from, int bucket_count)
{
    sw_cut_stage *stage = from.node ? SW_NEW(cut->heap, sw_cut_stage, 1) : NULL;
    if (!stage)
        return NULL;
    *stage =
        (sw_cut_stage){.number = sw_stages_count(cut),
                       .root = from.node,
                       .schema = from.node->schema,
                       .why_one = from.why_one,
                       .route = {.bucket_count = bucket_count, .ordered = !from.node->order.unspecified}};
    return sw_buffer_append(&cut->list, &stage, sizeof stage) == SW_OK ? stage : NULL;
}

static branch read_stage(sw_stages *cut, const sw_cut_stage *from, const sw_schema *schema, bool keeps_parts,
                         double bytes)
{
    sw_inlet *inlet = from ? SW_NEW(cut->heap, sw_inlet, 1) : NULL;
    const char *verb = from && from->grouping ? "and merge " : "";
    const char *label = inlet ? sw_format(cut->heap, "%sstage %d", verb, from->number + 1) : NULL;
    sw_node *node = label ? sw_node_new(cut->heap, SW_NODE_EXTERNAL, schema, NULL, 0) : NULL;
    if (!node)
        return FAILED;
    *inlet = (sw_inlet){{label, schema, inlet, .open = sw_inlet_open}, cut, from, keeps_parts, 0};
    node->external = &inlet->external;
    node->order.unspecified = from->root->order.unspecified;
    node->parts = keeps_parts ? from->root->parts : from->route.bucket_count;
    return (branch){node, bytes, .is_scan = !from->grouping, .has_inlet = true};
}

static branch receive(sw_stages *cut, const sw_cut_stage *from, double bytes)
{
    return from ? read_stage(cut, from, from->schema, false, bytes) : FAILED;
}

/* The same rows in the same parts, from files. */
static branch keep(sw_stages *cut, branch rows)
{
    const sw_cut_stage *stage = end_stage(cut, rows, 1);
    return stage ? read_stage(cut, stage, stage->schema, true, rows.bytes) : FAILED;
}

/* Gives `node` that input, and so its parts. */
static branch put_over(sw_node *node, branch input)
{
    if (!node || !input.node)
        return FAILED;
    node->inputs[0] = input.node;
    node->parts = input.node->parts;
    input.node = node;
    input.is_scan &= node->kind == SW_NODE_FILTER || node->kind == SW_NODE_PROJECT;
    return input;
}

static void join_parts(sw_node *node)
{
    node->parts = 1;
    for (int i = 0; i < node->input_count; i++)
        join_parts(node->inputs[i]);
}

/* All rows in one part. A mere scan needs no stage for that. */
static branch gather(sw_stages *cut, branch rows, const char *why)
{
    if (!rows.node || rows.node->parts == 1)
        return rows;
    if (rows.is_scan && !rows.has_inlet)
        join_parts(rows.node);
    else
        rows = receive(cut, end_stage(cut, rows, 1), rows.bytes);
    rows.why_one = why;
    return rows;
}

static sw_exprs columns_named(const sw_stages *cut, const sw_schema *schema, sw_names names)
{
    const sw_expr **exprs = SW_NEW(cut->heap, const sw_expr *, names.count);
    for (int i = 0; exprs && i < names.count; i++)
        exprs[i] = sw_expr_field(cut->heap, sw_field_named(schema, names.items[i]));
    return (sw_exprs){exprs, names.count};
}

static sw_cut_stage *end_hashed(sw_stages *cut, branch rows, sw_exprs keys, int bucket_count)
{
    sw_cut_stage *stage = cut->ctx->status == SW_OK ? end_stage(cut, rows, bucket_count) : NULL;
    if (stage) {
        stage->route.hashed = keys.items;
        stage->route.hashed_count = keys.count;
    }
    return stage;
}

static branch spread_by_range(sw_stages *cut, branch rows, sw_order_keys keys)
{
    const int buckets = buckets_for(cut, rows.bytes);
    if (rows.node->parts == 1 && (buckets == 1 || rows.why_one))
        return rows;
    rows = rows.is_scan ? rows : keep(cut, rows);
    sw_cut_stage *sample = end_stage(cut, rows, 1);
    const char **names = SW_NEW(cut->heap, const char *, keys.count);
    sw_sort_key *ranged = SW_NEW(cut->heap, sw_sort_key, keys.count);
    sw_schema *schema = sw_schema_new(cut->heap);
    if (!sample || !names || !ranged || !schema)
        return FAILED;
    for (int i = 0; i < keys.count; i++) {
        names[i] = keys.items[i].name;
        ranged[i] = (sw_sort_key){sw_schema_find(rows.node->schema, names[i]), keys.items[i].descending};
        if (sw_schema_add(schema, names[i], rows.node->schema->fields[ranged[i].column].type) != SW_OK)
            return FAILED;
    }
    sample->schema = schema;
    sample->sampled = (sw_names){names, keys.count};
    sample->sample_rows = SW_MAX(SAMPLE_ROWS_PER_BUCKET * buckets / rows.node->parts, SAMPLE_ROWS_MIN);
    if (rows.node->parts > SAMPLE_FILES_MAX)
        sample = end_stage(cut, receive(cut, sample, 0), 1);
    sw_cut_stage *stage = sample ? end_stage(cut, rows, buckets) : NULL;
    if (stage) {
        stage->sample = sample;
        stage->route.ranged = ranged;
        stage->route.ranged_count = keys.count;
    }
    return receive(cut, stage, rows.bytes);
}

/* Each part does `first` to its rows, and then one does `node` to what they leave. */
static branch cut_in_two(sw_stages *cut, sw_node *node, sw_node *first, branch input, int64_t rows)
{
    const double bytes = SW_MIN(input.bytes, (double)rows * GUESSED_ROW_BYTES);
    if (input.node->parts > 1)
        input = receive(cut, end_stage(cut, put_over(first, input), 1), bytes);
    input.bytes = bytes;
    return put_over(node, input);
}

static branch cut_sort(sw_stages *cut, sw_node *node, branch input)
{
    if (node->sort.limit < 0)
        return put_over(node, spread_by_range(cut, input, node->sort.keys));
    if (input.node->parts == 1)
        return cut_in_two(cut, node, NULL, input, node->sort.limit);
    /* A scan's cutoff follows the node itself, so that stays below. */
    sw_node *last = sw_node_copy(cut->heap, node);
    node->schema = input.node->schema;
    return cut_in_two(cut, last, node, input, node->sort.limit);
}

static branch cut_slice(sw_stages *cut, sw_node *node, branch input)
{
    const int64_t offset = node->slice.offset, length = node->slice.length;
    const int64_t rows = offset < 0 ? -SW_MAX(offset, -INT64_MAX) : offset + length;
    if (rows == INT64_MAX ||
        (offset >= 0 && input.is_scan && input.node->kind == SW_NODE_SCAN && !input.node->scan.predicate))
        input = gather(cut, input, "a slice counts rows from the start");
    return input.node ? cut_in_two(cut, node, sw_node_slice(cut->heap, input.node, SW_MIN(offset, 0), rows),
                                   input, rows)
                      : FAILED;
}

static branch cut_aggregate(sw_stages *cut, sw_node *node, branch input)
{
    const sw_named_exprs keys = node->aggregate.keys, calls = node->aggregate.calls;
    const double bytes = keys.count ? input.bytes : 0;
    sw_grouping *grouping = SW_NEW(cut->heap, sw_grouping, 1);
    const sw_expr **hashed = SW_NEW(cut->heap, const sw_expr *, keys.count);
    if (!grouping || !hashed)
        return FAILED;
    *grouping = (sw_grouping){keys.items, calls.items, keys.count, calls.count, input.node->schema};
    const bool merges = sw_grouping_merges(*grouping) && keys.count + calls.count > 0;
    if (input.node->parts == 1 || (!merges && !keys.count)) {
        input = put_over(node, gather(cut, input, "an aggregate without keys needs all its values"));
        input.bytes = bytes;
        return input;
    }
    for (int i = 0; i < keys.count; i++)
        hashed[i] = merges ? sw_expr_column(cut->heap, keys.items[i].name, keys.items[i].expr->type)
                           : keys.items[i].expr;
    sw_cut_stage *stage =
        end_hashed(cut, input, (sw_exprs){hashed, keys.count}, keys.count ? buckets_for(cut, bytes) : 1);
    if (!stage || !merges)
        return put_over(node, receive(cut, stage, bytes));
    stage->grouping = grouping;
    stage->schema = sw_partial_schema(cut->ctx, *grouping);
    stage->route.ordered = false;
    const branch merged = stage->schema ? read_stage(cut, stage, node->schema, false, bytes) : FAILED;
    if (merged.node)
        merged.node->order = node->order;
    return merged;
}

/* `schema`, and the two columns of sw_tag under names that neither it nor `other` has. */
static sw_schema *with_tags(const sw_stages *cut, const sw_schema *schema, const sw_schema *other,
                            sw_named_exprs made)
{
    static const char *const names[] = {"#part", "#position"};
    sw_schema *tagged = sw_schema_copy(cut->heap, schema);
    for (size_t tag = 0; tagged && tag < SW_COUNT(names); tag++) {
        const char *name = names[tag];
        for (bool taken = true; name && taken;) {
            name = sw_format(cut->heap, "#%s", name);
            taken = name && (sw_field_named(schema, name) || sw_field_named(other, name));
            for (int i = 0; name && i < made.count; i++)
                taken |= strcmp(made.items[i].name, name) == 0;
        }
        if (!name || sw_schema_add(tagged, name, SW_INT64) != SW_OK)
            return NULL;
    }
    return tagged;
}

/* For a node that works on the rows of each key, and keeps their order: they go to their key's part with a
 * note of their place, and come back to it. */
static branch cut_keyed(sw_stages *cut, sw_node *node, branch input, sw_names keys, sw_named_exprs made)
{
    const int parts = input.node->parts;
    const sw_schema *wanted = node->schema, *given = input.node->schema;
    if (parts == 1 || !keys.count)
        return put_over(node, gather(cut, input, "a window without keys spans all rows"));
    sw_cut_stage *out =
        end_hashed(cut, input, columns_named(cut, given, keys), buckets_for(cut, input.bytes));
    if (!out || node->order.unspecified)
        return put_over(node, receive(cut, out, input.bytes));

    out->tags = true;
    out->schema = with_tags(cut, given, wanted, made);
    node->schema = with_tags(cut, wanted, given, made);
    sw_order_key *place = SW_NEW(cut->heap, sw_order_key, 2);
    if (!out->schema || !node->schema || !place)
        return FAILED;
    const int buckets = SW_MIN(parts, cut->options.most_buckets);
    sw_cut_stage *back = end_stage(cut, put_over(node, receive(cut, out, input.bytes)), buckets);
    if (!back)
        return FAILED;
    back->route.parts_per_bucket = (parts + buckets - 1) / buckets;
    back->route.ordered = false;
    place[0].name = node->schema->fields[wanted->count].name;
    place[1].name = node->schema->fields[wanted->count + 1].name;
    branch rows = receive(cut, back, input.bytes);
    rows = put_over(sw_node_sort(cut->heap, rows.node, (sw_order_keys){place, 2}), rows);
    if (rows.node)
        rows.node->schema = wanted;
    return rows;
}

/* Every part of the other side gets all these rows, and the same ones. */
static branch broadcast(sw_stages *cut, branch rows)
{
    return rows.is_scan ? gather(cut, rows, NULL) : receive(cut, end_stage(cut, rows, 1), rows.bytes);
}

static branch put_over_both(sw_node *node, const branch sides[2])
{
    if (!sides[0].node || !sides[1].node)
        return FAILED;
    node->inputs[0] = sides[0].node;
    node->inputs[1] = sides[1].node;
    node->parts = SW_MAX(sides[0].node->parts, sides[1].node->parts);
    const char *why_one = sides[0].why_one ? sides[0].why_one : sides[1].why_one;
    return (branch){node, sides[0].bytes + sides[1].bytes, .why_one = node->parts == 1 ? why_one : NULL};
}

static branch cut_serial(sw_stages *cut, sw_node *node, branch sides[2], const char *why)
{
    for (int side = 0; side < 2; side++)
        sides[side] = gather(cut, sides[side], why);
    return put_over_both(node, sides);
}

static branch cut_join(sw_stages *cut, sw_node *node, branch sides[2])
{
    const sw_join_kind kind = node->join.kind;
    const sw_names keys[2] = {node->join.left_keys, node->join.right_keys};
    /* A side whose rows show without a match cannot be in several parts. */
    const bool can_repeat[2] = {kind == SW_JOIN_INNER || kind == SW_JOIN_RIGHT,
                                kind != SW_JOIN_RIGHT && kind != SW_JOIN_FULL};
    if (sides[0].node->parts == 1 && sides[1].node->parts == 1)
        return put_over_both(node, sides);
    const int small = can_repeat[0] && (!can_repeat[1] || sides[0].bytes < sides[1].bytes) ? 0 : 1;
    const double bytes = sides[small].bytes;
    const bool is_small = bytes <= BROADCAST_BYTES_MAX && 4 * bytes <= sides[!small].bytes;
    if (can_repeat[small] && (is_small || !keys[0].count)) {
        sides[small] = broadcast(cut, sides[small]);
        return put_over_both(node, sides);
    }
    if (!keys[0].count)
        return cut_serial(cut, node, sides, "a full join without keys pairs all rows");
    const int buckets = buckets_for(cut, sides[0].bytes + sides[1].bytes);
    for (int side = 0; side < 2; side++) {
        const branch rows = sides[side];
        sw_cut_stage *stage =
            end_hashed(cut, rows, columns_named(cut, rows.node->schema, keys[side]), buckets);
        if (stage)
            stage->route.ordered = false;
        sides[side] = receive(cut, stage, rows.bytes);
    }
    return put_over_both(node, sides);
}

/* Its parts are those of its inputs, one after another. */
static branch cut_concat(const sw_stages *cut, sw_node *node, const branch *inputs)
{
    branch all = {.node = node, .is_scan = true};
    node->parts = 0;
    for (int i = 0; i < node->input_count; i++) {
        node->inputs[i] = inputs[i].node;
        node->parts += inputs[i].node->parts;
        all.bytes += inputs[i].bytes;
        all.is_scan &= inputs[i].is_scan;
        all.has_inlet |= inputs[i].has_inlet;
    }
    if (node->parts == node->input_count && parts_for(cut, all.bytes) == 1)
        node->parts = 1;
    return all;
}

static branch cut_leaf(const sw_stages *cut, sw_node *node)
{
    branch leaf = {.node = node, .is_scan = true};
    const sw_source *source = node->kind == SW_NODE_SCAN ? node->scan.source : NULL;
    for (int i = 0; source && i < source->file_count; i++)
        leaf.bytes += (double)source->files[i].size;
    node->parts = source && source->file_count ? parts_for(cut, leaf.bytes) : 1;
    return leaf;
}

static branch cut_node(sw_stages *cut, sw_node *node, branch *inputs)
{
    if (!node->input_count)
        return cut_leaf(cut, node);
    switch (node->kind) {
    case SW_NODE_SLICE: return cut_slice(cut, node, inputs[0]);
    case SW_NODE_SORT: return cut_sort(cut, node, inputs[0]);
    case SW_NODE_AGGREGATE: return cut_aggregate(cut, node, inputs[0]);
    case SW_NODE_UNIQUE: return cut_keyed(cut, node, inputs[0], node->unique.keys, (sw_named_exprs){0});
    case SW_NODE_WINDOW:
        return cut_keyed(cut, node, inputs[0], node->window.partition_by, node->window.calls);
    case SW_NODE_CONCAT: return cut_concat(cut, node, inputs);
    case SW_NODE_JOIN: return cut_join(cut, node, inputs);
    case SW_NODE_ASOF: return cut_serial(cut, node, inputs, "an as-of join walks both sides in order");
    case SW_NODE_ZIP: return cut_serial(cut, node, inputs, "hstack pairs rows by their number");
    case SW_NODE_FILTER:
    case SW_NODE_PROJECT:
    case SW_NODE_EXPLODE:
    case SW_NODE_UNPIVOT: return put_over(node, inputs[0]);
    default: return put_over(node, gather(cut, inputs[0], "a step needs all rows"));
    }
}

/* Each reader of a shared node gets an inlet of its own, so that every stage is a tree. */
static branch take(sw_stages *cut, branch rows, bool is_shared)
{
    if (!is_shared || !rows.node)
        return rows;
    return read_stage(cut, ((const sw_inlet *)rows.node->external)->from, rows.node->schema, true,
                      rows.bytes);
}

static branch group_result(sw_stages *cut, branch rows)
{
    const sw_cut_options *options = &cut->options;
    const sw_order_keys known = cut->order.sorted_by;
    sw_order_key *keys = SW_NEW(cut->heap, sw_order_key, options->grouped_count);
    if (!keys)
        return FAILED;
    int leading = 0;
    for (int i = 0; i < options->grouped_count; i++) {
        keys[i].name = options->grouped_by[i];
        /* The output words the mistake. */
        if (!sw_field_named(rows.node->schema, keys[i].name))
            return rows;
        for (int k = 0; k < SW_MIN(known.count, options->grouped_count); k++)
            leading += strcmp(known.items[k].name, keys[i].name) == 0;
    }
    if (leading == options->grouped_count || rows.node->parts == 1)
        return rows;
    cut->order.sorted_by.count = 0;
    return spread_by_range(cut, rows, (sw_order_keys){keys, options->grouped_count});
}

sw_stages *sw_cut_graph(sw_heap *heap, sw_graph graph, sw_row_order order, const sw_cut_options *options)
{
    sw_stages *cut = SW_NEW(heap, sw_stages, 1);
    branch *made = SW_NEW(heap, branch, graph.count);
    if (!cut || !made)
        return NULL;
    *cut = (sw_stages){sw_heap_ctx(heap), heap, *options, {.heap = heap}, order, NULL};
    for (int at = 0; at < graph.count; at++) {
        sw_node *node = graph.nodes[at];
        branch *inputs = SW_NEW(heap, branch, node->input_count);
        if (!inputs)
            return NULL;
        for (int i = 0; i < node->input_count; i++) {
            inputs[i] = take(cut, made[node->inputs[i]->index], node->inputs[i]->readers > 1);
            if (!inputs[i].node)
                return NULL;
        }
        made[at] = cut_node(cut, node, inputs);
        if (node->readers > 1)
            made[at] = keep(cut, made[at]);
        if (!made[at].node)
            return NULL;
    }
    sw_cut_stage *last = end_stage(cut, group_result(cut, made[graph.count - 1]), 1);
    if (last)
        last->route.ordered = !order.unspecified;
    return last ? cut : NULL;
}
