/* Turns one part of a stage into streams, and shows the stages. */
#include "planner/run/run.h"
#include "planner/stages/stage.h"
#include "spill/shuffle.h"

enum { SLICES = 32, SAMPLED_SLICES = 4, SLICED_ROWS_MIN = 4 << 20 };

int sw_stages_count(const sw_stages *stages)
{
    return (int)(stages->list.size / sizeof(sw_cut_stage *));
}

int sw_stages_parts(const sw_stages *stages, int stage)
{
    return sw_stage_at(stages, stage)->root->parts;
}

char *sw_stage_prefix(sw_heap *heap, const char *directory, int stage)
{
    return sw_format(heap, "%s/%d-", directory, stage + 1);
}

const sw_schema *sw_stages_schema(const sw_stages *stages)
{
    return sw_stage_at(stages, sw_stages_count(stages) - 1)->schema;
}

sw_status sw_stages_describe(const sw_stages *stages, sw_plan_result *result)
{
    return sw_describe_order(stages->heap, sw_stages_schema(stages), stages->order, result);
}

static sw_stream *read_files(const sw_stages *stages, const sw_cut_stage *from, int first, int count,
                             int bucket)
{
    const char *prefix = sw_stage_prefix(stages->heap, stages->directory, from->number);
    const sw_shuffle_source source = {prefix, first, count, bucket, from->route.bucket_count};
    return prefix ? sw_shuffle_read(stages->ctx, from->schema, source) : NULL;
}

sw_stream *sw_inlet_open(void *user, sw_ctx *ctx)
{
    (void)ctx;
    const sw_inlet *inlet = user;
    const sw_cut_stage *from = inlet->from;
    if (inlet->keeps_parts)
        return read_files(inlet->stages, from, inlet->part, 1, 0);
    sw_stream *rows = read_files(inlet->stages, from, 0, from->root->parts, inlet->part);
    return from->grouping ? sw_merge_states(rows, *from->grouping) : rows;
}

/* Makes a stage's tree give one part. A branch with a single part is whole in every task. */
static void aim(sw_node *node, int part)
{
    part = node->parts > 1 ? part : 0;
    if (node->kind == SW_NODE_SCAN)
        node->scan.part = part;
    if (node->kind == SW_NODE_EXTERNAL)
        ((sw_inlet *)node->external->user)->part = part;
    if (node->kind == SW_NODE_CONCAT && node->parts > 1) {
        for (; part >= node->inputs[0]->parts; node->inputs++)
            part -= node->inputs[0]->parts;
        node->input_count = 1;
    }
    for (int i = 0; i < node->input_count; i++)
        aim(node->inputs[i], part);
}

static sw_stream *open_part(sw_stages *stages, const sw_cut_stage *stage, int part)
{
    sw_graph graph;
    aim(stage->root, part);
    if (sw_graph_of(stages->heap, stage->root, &graph) != SW_OK)
        return NULL;
    for (int i = 0; i < graph.count; i++) {
        sw_node *node = graph.nodes[i];
        const sw_node *sort = node->kind == SW_NODE_SCAN ? node->scan.top_k : NULL;
        if (sort && (sort->index >= graph.count || graph.nodes[sort->index] != sort))
            node->scan.top_k = NULL;
    }
    return sw_lower(stages->heap, graph, NULL);
}

sw_stream *sw_stages_open(sw_stages *stages, const char *directory, int part)
{
    stages->directory = directory;
    return open_part(stages, sw_stage_at(stages, sw_stages_count(stages) - 1), part);
}

/* Where every slice of a large part is as good as another, a few of them make the sample. */
static sw_stream *open_for_sample(sw_stages *stages, const sw_cut_stage *stage, int part)
{
    sw_node *leaf = stage->root;
    while (leaf->kind == SW_NODE_PROJECT)
        leaf = leaf->inputs[0];
    const sw_source *source = leaf->kind == SW_NODE_SCAN && !leaf->scan.predicate ? leaf->scan.source : NULL;
    if (!source || !source->format->filters || source->row_count / leaf->parts < SLICED_ROWS_MIN)
        return open_part(stages, stage, part);
    const int parts = leaf->parts * SLICES;
    for (sw_node *node = stage->root; node; node = node == leaf ? NULL : node->inputs[0])
        node->parts = parts;
    sw_stream *slices[SAMPLED_SLICES];
    for (int i = 0; i < SAMPLED_SLICES; i++)
        slices[i] = open_part(stages, stage, part * SLICES + (i + 1) * (SLICES / SAMPLED_SLICES) - 1);
    return sw_concat(slices, SAMPLED_SLICES);
}

static sw_stream *sample(const sw_stages *stages, const sw_cut_stage *stage, sw_stream *rows)
{
    int *columns = SW_NEW(stages->heap, int, stage->sampled.count);
    for (int i = 0; columns && i < stage->sampled.count; i++)
        columns[i] = sw_schema_find(stage->root->schema, stage->sampled.items[i]);
    return columns ? sw_sample(rows, columns, stage->sampled.count, stage->sample_rows) : NULL;
}

sw_status sw_stages_run(sw_stages *stages, const char *directory, int number, int part)
{
    stages->directory = directory;
    const sw_cut_stage *stage = sw_stage_at(stages, number);
    sw_stream *rows = (stage->sampled.count ? open_for_sample : open_part)(stages, stage, part);
    if (stage->grouping)
        rows = sw_partial_states(rows, *stage->grouping, part);
    else if (stage->tags)
        rows = sw_tag(rows, stage->schema, part);
    else if (stage->sampled.count)
        rows = sample(stages, stage, rows);
    sw_route route = stage->route;
    if (stage->sample)
        SW_NEED(stages->ctx,
                route.sample = read_files(stages, stage->sample, 0, stage->sample->root->parts, 0));
    const char *path = sw_shuffle_path(stages->heap, sw_stage_prefix(stages->heap, directory, number), part);
    return sw_send(stages->ctx, rows, &route, path);
}

static const char *what_it_sends(const sw_cut_stage *stage)
{
    if (stage->sampled.count)
        return "a sample of keys";
    if (stage->grouping)
        return stage->route.hashed_count ? "partial aggregates by hash" : "partial aggregates";
    if (stage->route.hashed_count)
        return "rows by hash";
    if (stage->route.ranged_count)
        return "rows by range";
    return stage->route.parts_per_bucket ? "rows back to their places" : "rows";
}

static sw_status explain_stage(const sw_stages *stages, const sw_cut_stage *stage, sw_buffer *out)
{
    const int parts = stage->root->parts, buckets = stage->route.bucket_count;
    SW_TRY(sw_buffer_printf(out, "STAGE %d: ", stage->number + 1));
    if (parts > 1)
        SW_TRY(sw_buffer_printf(out, "%d tasks", parts));
    else
        SW_TRY(sw_buffer_printf(out, "on one worker, because %s",
                                stage->why_one ? stage->why_one : "there is little to do"));
    if (stage->number + 1 < sw_stages_count(stages))
        SW_TRY(sw_buffer_printf(out, "; sends %s, in %d bucket%s", what_it_sends(stage), buckets,
                                buckets == 1 ? "" : "s"));
    SW_TRY(sw_buffer_printf(out, "\n"));
    sw_graph graph;
    SW_TRY(sw_graph_of(stages->heap, stage->root, &graph));
    return sw_print_plan(graph, NULL, out);
}

sw_status sw_stages_explain(const sw_stages *stages, sw_buffer *out)
{
    for (int number = 0; number < sw_stages_count(stages); number++)
        SW_TRY(explain_stage(stages, sw_stage_at(stages, number), out));
    return SW_OK;
}
