#include "planner/node.h"

#include "core/text.h"
#include "core/word_map.h"

const char *const sw_join_kinds[] = {"inner", "left", "right", "full", "semi", "anti", NULL};
const char *const sw_asof_strategies[] = {"backward", "forward", "nearest", NULL};

sw_node *sw_node_new(sw_heap *heap, sw_node_kind kind, const sw_schema *schema, sw_node *const *inputs,
                     int count)
{
    sw_node *node = schema ? sw_new(heap, sizeof *node + (size_t)count * sizeof *inputs) : NULL;
    if (!node)
        return NULL;
    *node = (sw_node){.kind = kind, .schema = schema, .inputs = (sw_node **)(node + 1), .input_count = count};
    for (int i = 0; i < count; i++)
        if (!(node->inputs[i] = inputs[i]))
            return NULL;
    if (count)
        node->order = inputs[0]->order;
    return node;
}

sw_node *sw_node_copy(sw_heap *heap, const sw_node *node)
{
    sw_node *copy = sw_node_new(heap, node->kind, node->schema, node->inputs, node->input_count);
    if (copy) {
        sw_node **inputs = copy->inputs;
        *copy = *node;
        copy->inputs = inputs;
    }
    return copy;
}

sw_status sw_add_output(sw_schema *schema, const char *name, sw_type type)
{
    sw_ctx *ctx = sw_heap_ctx(schema->heap);
    SW_NEED(ctx, name);
    if (schema->count == SW_COLUMNS_MAX)
        return sw_fail(ctx, SW_PLAN, "a frame may have at most %d columns; select fewer", SW_COLUMNS_MAX);
    if (sw_schema_find(schema, name) >= 0)
        return sw_fail(ctx, SW_PLAN,
                       "two columns are named \"%s\"; give one another name with alias or rename",
                       sw_excerpt(sw_str_of(name)).text);
    return sw_schema_add(schema, name, type);
}

sw_status sw_add_outputs(sw_schema *schema, sw_named_exprs columns)
{
    for (int i = 0; i < columns.count; i++) {
        SW_NEED(sw_heap_ctx(schema->heap), columns.items[i].expr);
        SW_TRY(sw_add_output(schema, columns.items[i].name, columns.items[i].expr->type));
    }
    return SW_OK;
}

bool sw_same_names(const sw_schema *a, const sw_schema *b)
{
    for (int i = 0; a != b && i < a->count && a->count == b->count; i++)
        if (strcmp(a->fields[i].name, b->fields[i].name) != 0)
            return false;
    return a->count == b->count;
}

const sw_field *sw_field_named(const sw_schema *schema, const char *name)
{
    const int column = sw_schema_find(schema, name);
    return column < 0 ? NULL : &schema->fields[column];
}

sw_schema *sw_schema_copy(sw_heap *heap, const sw_schema *schema)
{
    return sw_schema_pick(heap, schema, NULL, schema->count);
}

sw_status sw_names_of(sw_heap *heap, const sw_schema *schema, sw_names *names)
{
    const char **items = SW_NEW(heap, const char *, schema->count);
    *names = (sw_names){items, schema->count};
    SW_NEED(sw_heap_ctx(heap), items);
    for (int i = 0; i < schema->count; i++)
        items[i] = schema->fields[i].name;
    return SW_OK;
}

sw_table *sw_one_column_table(sw_heap *heap, sw_type type)
{
    sw_schema *schema = sw_schema_new(heap);
    return schema && sw_schema_add(schema, "value", type) == SW_OK ? sw_table_new(heap, schema) : NULL;
}

bool sw_node_is_repeatable(const sw_node *leaf)
{
    if (leaf->kind != SW_NODE_SCAN)
        return leaf->kind == SW_NODE_VALUES || leaf->kind == SW_NODE_STORED;
    const sw_source *source = leaf->scan.source;
    for (int i = 0; i < source->file_count; i++)
        if (source->files[i].is_pipe)
            return false;
    return !source->options.rejects;
}

sw_node *sw_node_values(sw_heap *heap, const sw_schema *schema, const sw_table *table)
{
    sw_node *node = table ? sw_node_new(heap, SW_NODE_VALUES, schema, NULL, 0) : NULL;
    if (node) {
        node->values.schema = schema;
        node->values.table = table;
    }
    return node;
}

/* One that keeps the columns of its input. */
static sw_node *over(sw_heap *heap, sw_node_kind kind, sw_node *input)
{
    return input ? sw_node_new(heap, kind, input->schema, &input, 1) : NULL;
}

sw_node *sw_node_filter(sw_heap *heap, sw_node *input, const sw_expr *predicate)
{
    sw_node *node = predicate ? over(heap, SW_NODE_FILTER, input) : NULL;
    if (node)
        node->predicate = predicate;
    return node;
}

sw_node *sw_node_slice(sw_heap *heap, sw_node *input, int64_t offset, int64_t length)
{
    sw_node *node = over(heap, SW_NODE_SLICE, input);
    if (node) {
        node->slice.offset = offset;
        node->slice.length = offset > 0 ? SW_MIN(length, INT64_MAX - offset) : length;
    }
    return node;
}

sw_node *sw_node_sort(sw_heap *heap, sw_node *input, sw_order_keys keys)
{
    sw_node *node = over(heap, SW_NODE_SORT, input);
    if (node) {
        node->sort.keys = keys;
        node->sort.limit = -1;
        node->order = (sw_row_order){.sorted_by = keys, .from_sort = true};
    }
    return node;
}

sw_node *sw_node_aggregate(sw_heap *heap, sw_node *input, sw_named_exprs keys, sw_named_exprs calls)
{
    sw_schema *schema = input ? sw_schema_new(heap) : NULL;
    if (!schema || sw_add_outputs(schema, keys) != SW_OK || sw_add_outputs(schema, calls) != SW_OK)
        return NULL;
    sw_node *node = sw_node_new(heap, SW_NODE_AGGREGATE, schema, &input, 1);
    if (node) {
        node->aggregate.keys = keys;
        node->aggregate.calls = calls;
        node->order = (sw_row_order){.unspecified = keys.count > 0};
    }
    return node;
}

sw_node *sw_node_concat(sw_heap *heap, sw_node *const *inputs, int count)
{
    sw_node *node = inputs[0] ? sw_node_new(heap, SW_NODE_CONCAT, inputs[0]->schema, inputs, count) : NULL;
    if (!node)
        return NULL;
    node->order = (sw_row_order){0};
    for (int i = 0; i < count; i++) {
        node->order.from_sort |= inputs[i]->order.from_sort;
        if (inputs[i]->order.discarded_by)
            node->order.discarded_by = inputs[i]->order.discarded_by;
    }
    return node;
}

const char *sw_project_origin(const sw_node *project, const char *name)
{
    const int column = sw_schema_find(project->schema, name);
    if (column < 0)
        return NULL;
    const sw_expr *expr = project->project.exprs[column];
    return !expr ? name : expr->kind == SW_EXPR_COLUMN ? expr->column : NULL;
}

/* The name under which a projection gives a column of its input; or NULL. */
static const char *projected_name(const sw_node *project, const char *origin)
{
    const int same = sw_schema_find(project->schema, origin);
    if (same >= 0 && !project->project.exprs[same])
        return origin;
    for (int i = 0; i < project->schema->count; i++) {
        const sw_expr *expr = project->project.exprs[i];
        if (expr && expr->kind == SW_EXPR_COLUMN && strcmp(origin, expr->column) == 0)
            return project->schema->fields[i].name;
    }
    return NULL;
}

static sw_status project_sort_flag(sw_heap *heap, sw_node *project)
{
    const sw_order_keys known = project->inputs[0]->order.sorted_by;
    if (!known.count)
        return SW_OK;
    sw_order_key *keys = SW_NEW(heap, sw_order_key, known.count);
    SW_NEED(sw_heap_ctx(heap), keys);
    int count = 0;
    for (; count < known.count && (keys[count].name = projected_name(project, known.items[count].name));
         count++)
        keys[count].descending = known.items[count].descending;
    project->order.sorted_by = (sw_order_keys){keys, count};
    return SW_OK;
}

static const sw_expr **passing_exprs(sw_heap *heap, int count)
{
    const size_t size = (size_t)count * sizeof(sw_expr *);
    const sw_expr **exprs = sw_alloc(heap, size);
    return exprs ? memset(exprs, 0, size) : NULL;
}

static sw_node *new_projection(sw_heap *heap, sw_node *input, const sw_schema *schema)
{
    sw_node *node = sw_node_new(heap, SW_NODE_PROJECT, schema, &input, 1);
    if (!node || !(node->project.exprs = passing_exprs(heap, schema->count)))
        return NULL;
    node->project.capacity = schema->count;
    return node;
}

static const sw_expr *unless_passed(sw_named_expr column)
{
    const sw_expr *expr = column.expr;
    return expr && expr->kind == SW_EXPR_COLUMN && strcmp(expr->column, column.name) == 0 ? NULL : expr;
}

sw_node *sw_node_project(sw_heap *heap, sw_node *input, sw_named_exprs columns)
{
    sw_schema *schema = input && sw_heap_ctx(heap)->status == SW_OK ? sw_schema_new(heap) : NULL;
    for (int i = 0; schema && i < columns.count; i++) {
        const sw_named_expr *column = &columns.items[i];
        const sw_type type = column->expr
                                 ? column->expr->type
                                 : input->schema->fields[sw_schema_find(input->schema, column->name)].type;
        if (sw_add_output(schema, column->name, type) != SW_OK)
            return NULL;
    }
    sw_node *node = new_projection(heap, input, schema);
    for (int i = 0; node && i < columns.count; i++)
        node->project.exprs[i] = unless_passed(columns.items[i]);
    return node && project_sort_flag(heap, node) == SW_OK ? node : NULL;
}

/* A projection owns its schema, so that it can grow. */
static sw_node *pass_columns(sw_heap *heap, sw_node *input, const sw_schema *schema)
{
    return new_projection(heap, input, sw_schema_copy(heap, schema));
}

sw_node *sw_node_pick(sw_heap *heap, sw_node *input, const sw_schema *schema)
{
    if (!input || !schema)
        return NULL;
    if (sw_same_names(input->schema, schema))
        return input;
    sw_node *node = pass_columns(heap, input, schema);
    return node && project_sort_flag(heap, node) == SW_OK ? node : NULL;
}

sw_status sw_project_set_columns(sw_heap *heap, sw_node *project, sw_named_exprs columns)
{
    sw_schema *schema = (sw_schema *)project->schema;
    if (schema->count + columns.count > project->project.capacity) {
        project->project.capacity = schema->count + schema->count / 4 + columns.count;
        const sw_expr **exprs = passing_exprs(heap, project->project.capacity);
        SW_NEED(sw_heap_ctx(heap), exprs);
        memcpy(exprs, project->project.exprs, (size_t)schema->count * sizeof *exprs);
        sw_free(project->project.exprs);
        project->project.exprs = exprs;
    }
    for (int i = 0; i < columns.count; i++) {
        const sw_named_expr column = columns.items[i];
        SW_NEED(sw_heap_ctx(heap), column.name && column.expr);
        int at = sw_schema_find(schema, column.name);
        if (at < 0) {
            at = schema->count;
            SW_TRY(sw_add_output(schema, column.name, column.expr->type));
        }
        schema->fields[at].type = column.expr->type;
        project->project.exprs[at] = unless_passed(column);
    }
    return project_sort_flag(heap, project);
}

sw_node *sw_project_absorb_input(sw_heap *heap, sw_node *project)
{
    sw_node *below = project ? project->inputs[0] : NULL;
    if (!below || below->kind != SW_NODE_PROJECT || below->frozen || sw_heap_ctx(heap)->settings.no_optimizer)
        return project;
    for (int i = 0; i < project->schema->count; i++) {
        const char *name = project->schema->fields[i].name;
        const sw_expr **expr = &project->project.exprs[i];
        const sw_expr *made =
            below->project.exprs[sw_schema_find(below->schema, *expr ? (*expr)->column : name)];
        if (made)
            *expr = unless_passed((sw_named_expr){name, made});
    }
    project->inputs[0] = below->inputs[0];
    sw_free(below->project.exprs);
    sw_free(below->schema->fields);
    return project;
}

sw_node *sw_node_with_columns(sw_heap *heap, sw_node *input, sw_named_exprs columns)
{
    if (!input || !columns.count)
        return input;
    sw_node *node = pass_columns(heap, input, input->schema);
    return node && sw_project_set_columns(heap, node, columns) == SW_OK ? node : NULL;
}

static sw_node *past_removed(sw_node *node)
{
    while (node->kind == SW_NODE_PASS)
        node = node->inputs[0];
    return node;
}

static sw_status visit(sw_node *node, sw_word_map *seen, sw_buffer *nodes)
{
    if (sw_word_map_get(seen, (uintptr_t)node)) {
        node->readers++;
        return SW_OK;
    }
    SW_TRY(sw_word_map_put(seen, (uintptr_t)node, node));
    for (int i = 0; i < node->input_count; i++) {
        node->inputs[i] = past_removed(node->inputs[i]);
        SW_TRY(visit(node->inputs[i], seen, nodes));
    }
    node->readers = 1;
    node->index = (int)(nodes->size / sizeof node);
    return sw_buffer_append(nodes, &node, sizeof node);
}

sw_status sw_graph_of(sw_heap *heap, sw_node *root, sw_graph *graph)
{
    SW_NEED(sw_heap_ctx(heap), root);
    sw_word_map seen = {.heap = heap};
    sw_buffer nodes = {.heap = heap};
    SW_TRY(visit(past_removed(root), &seen, &nodes));
    sw_word_map_release(&seen);
    *graph = (sw_graph){(sw_node **)nodes.data, (int)(nodes.size / sizeof root)};
    return SW_OK;
}
