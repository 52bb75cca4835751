#include "io/parquet/layout.h"

#include <xxhash.h>

#include "core/text.h"
#include "io/parquet/arrow_schema.h"
#include "io/parquet/element.h"

typedef struct {
    pq_layout *layout;
    const sw_file *file;
    uint64_t offset; /* For messages. */
    thrift_reader in;
    size_t elements_left;
    int depth;
} builder;

typedef struct {
    int definition, repetition;
} levels;

static sw_status build(builder *b, const pq_element *element, levels outer, pq_node **made);

static sw_status take_element(builder *b, pq_element *element)
{
    b->offset = sw_thrift_offset(&b->in);
    *element = sw_pq_parse_element(&b->in);
    if (b->in.failed || !b->elements_left--)
        return sw_pq_damaged(b->file, NULL, b->offset, "the schema cannot be read");
    if (!sw_is_utf8(element->name) || memchr(element->name.data, 0, element->name.size))
        return sw_pq_damaged(b->file, NULL, b->offset, "a column's name is not UTF-8 text");
    return SW_OK;
}

static sw_status build_value(builder *b, const pq_element *element, pq_node *node)
{
    if (!sw_pq_element_type(element, &node->value.type))
        return sw_pq_damaged(b->file, node->name, b->offset, "its logical type does not suit its storage");
    node->shape = PQ_VALUE;
    node->is_ordered = node->value.type.kind != SW_BINARY ||
                       (element->logical == PQ_LOGICAL_NONE && element->converted == PQ_CONVERTED_NONE);
    node->value.physical = (pq_physical)element->physical;
    node->value.width = sw_pq_element_width(element);
    b->layout->leaves[b->layout->leaf_count++] = node;
    b->layout->has_repetition |= node->repetition > 0;
    return SW_OK;
}

/* `first` is the first of the `count` children if it has been taken already. */
static sw_status build_children(builder *b, int count, const pq_element *first, levels outer, pq_node *node)
{
    pq_node **link = &node->children;
    for (int i = 0; i < count; i++) {
        pq_element child;
        if (i == 0 && first)
            child = *first;
        else
            SW_TRY(take_element(b, &child));
        SW_TRY(build(b, &child, outer, link));
        if (*link)
            link = &(*link)->next;
    }
    return SW_OK;
}

/* Makes `node` a list, and gives the levels of its items. */
static levels start_list(pq_node *node)
{
    node->shape = PQ_LIST;
    node->repetition++;
    return (levels){node->definition + 1, node->repetition};
}

/* A list whose item is the repeated field itself. */
static sw_status build_bare_list(builder *b, const pq_element *repeated, pq_node *node)
{
    pq_element item = *repeated;
    item.repetition = PQ_REQUIRED;
    return build(b, &item, start_list(node), &node->children);
}

/* In lists of the old kind, the repeated field is the item, and does not wrap it. */
static bool wraps_item(const builder *b, const pq_element *repeated, const char *list)
{
    const sw_str name = repeated->name;
    const size_t size = strlen(list);
    const bool is_tuple = name.size > size && memcmp(name.data, list, size) == 0 &&
                          sw_str_equal((sw_str){name.data + size, name.size - size}, sw_str_of("_tuple"));
    thrift_reader ahead = b->in;
    return repeated->child_count == 1 && !is_tuple && !sw_str_equal(name, sw_str_of("array")) &&
           sw_pq_parse_element(&ahead).repetition != PQ_REPEATED;
}

static sw_status build_group(builder *b, const pq_element *element, pq_node *node)
{
    const levels own = {node->definition, node->repetition};
    const bool is_map = element->logical == PQ_LOGICAL_MAP;
    node->shape = PQ_STRUCT;
    if (element->child_count != 1 || (!is_map && element->logical != PQ_LOGICAL_LIST))
        return build_children(b, element->child_count, NULL, own, node);
    pq_element inner;
    SW_TRY(take_element(b, &inner));
    if (inner.repetition != PQ_REPEATED)
        return build_children(b, 1, &inner, own, node);
    const bool wraps =
        is_map ? inner.child_count == 1 || inner.child_count == 2 : wraps_item(b, &inner, node->name);
    if (!wraps)
        return build_bare_list(b, &inner, node);
    SW_TRY(build_children(b, inner.child_count, NULL, start_list(node), node));
    if (node->children && node->children->next)
        node->shape = PQ_MAP;
    return SW_OK;
}

/* *made is NULL for a group with no values in it. */
static sw_status build(builder *b, const pq_element *element, levels outer, pq_node **made)
{
    sw_ctx *ctx = b->file->ctx;
    if (++b->depth > SW_NESTING_MAX)
        return sw_fail(ctx, SW_DATA, "%s: columns are nested more than %d deep", b->file->path,
                       SW_NESTING_MAX);
    pq_node *node = SW_NEW(b->layout->heap, pq_node, 1);
    SW_NEED(ctx, node);
    node->name = sw_copy_text(b->layout->heap, element->name.data, element->name.size);
    SW_NEED(ctx, node->name);
    node->definition = outer.definition + (element->repetition == PQ_OPTIONAL);
    node->repetition = outer.repetition;
    node->first_leaf = b->layout->leaf_count;
    if (element->repetition == PQ_REPEATED)
        SW_TRY(build_bare_list(b, element, node));
    else if (element->physical >= 0)
        SW_TRY(build_value(b, element, node));
    else
        SW_TRY(build_group(b, element, node));
    node->leaf_count = b->layout->leaf_count - node->first_leaf;
    *made = node->leaf_count ? node : NULL;
    b->depth--;
    return SW_OK;
}

static sw_status add_column(builder *b, const char *name, const pq_node *node)
{
    pq_layout *layout = b->layout;
    sw_ctx *ctx = b->file->ctx;
    SW_NEED(ctx, name);
    if (layout->schema->count == SW_COLUMNS_MAX)
        return sw_fail(ctx, SW_DATA, "%s: it has more than %d columns", b->file->path, SW_COLUMNS_MAX);
    if (sw_schema_find(layout->schema, name) >= 0)
        return sw_fail(ctx, SW_DATA, "%s: two columns are named \"%s\"; rename one where the file is written",
                       b->file->path, sw_excerpt(sw_str_of(name)).text);
    sw_type type = node->shape == PQ_VALUE ? node->value.type : SW_TYPE(SW_STR);
    if (sw_pq_is_plain_list(node))
        type = (sw_type){.kind = SW_LIST, .item = &node->children->value.type};
    layout->columns[layout->schema->count] = node;
    return sw_schema_add(layout->schema, name, type);
}

static sw_status add_columns(builder *b, const pq_node *root)
{
    for (const pq_node *node = root->children; node; node = node->next) {
        if (node->shape != PQ_STRUCT) {
            SW_TRY(add_column(b, node->name, node));
            continue;
        }
        for (const pq_node *field = node->children; field; field = field->next)
            SW_TRY(add_column(b, sw_format(b->layout->heap, "%s.%s", node->name, field->name), field));
    }
    return SW_OK;
}

static sw_status build_layout(pq_window *window, const pq_footer *footer, pq_layout *layout)
{
    sw_ctx *ctx = window->file->ctx;
    const char *bytes = sw_pq_fetch(window, footer->schema.offset, footer->schema.size, 0);
    SW_NEED(ctx, bytes);
    builder b = {.layout = layout, .file = window->file};
    b.in = sw_thrift_in_memory((sw_str){bytes, footer->schema.size}, footer->schema.offset);
    b.elements_left = sw_thrift_structs(&b.in, THRIFT_LIST);
    layout->schema = sw_schema_new(layout->heap);
    layout->leaves = SW_NEW(layout->heap, const pq_node *, b.elements_left);
    layout->columns = SW_NEW(layout->heap, const pq_node *, b.elements_left);
    SW_NEED(ctx, layout->schema && layout->leaves && layout->columns);

    pq_element element;
    pq_node root = {.shape = PQ_STRUCT};
    SW_TRY(take_element(&b, &element));
    SW_TRY(build_children(&b, element.child_count, NULL, (levels){0}, &root));
    if (b.elements_left)
        return sw_pq_damaged(b.file, NULL, b.offset, "the schema has columns that belong to no group");
    if (footer->arrow_schema.size) {
        bytes = sw_pq_fetch(window, footer->arrow_schema.offset, footer->arrow_schema.size, 0);
        SW_NEED(ctx, bytes);
        SW_TRY(sw_pq_apply_arrow_schema(layout->heap, (sw_str){bytes, footer->arrow_schema.size}, &root));
    }
    return add_columns(&b, &root);
}

static sw_status hash_span(pq_window *window, pq_span span, uint64_t *hash)
{
    const char *bytes = span.size ? sw_pq_fetch(window, span.offset, span.size, 0) : sw_zeros;
    SW_NEED(window->file->ctx, bytes);
    *hash = XXH3_64bits(bytes, span.size);
    return SW_OK;
}

sw_status sw_pq_load_layout(sw_heap *parent, pq_window *window, const pq_footer *footer, pq_layout **layout)
{
    uint64_t fingerprint[2] = {0};
    SW_TRY(hash_span(window, footer->arrow_schema, &fingerprint[0]));
    SW_TRY(hash_span(window, footer->schema, &fingerprint[1]));
    if (*layout && memcmp((*layout)->fingerprint, fingerprint, sizeof fingerprint) == 0)
        return SW_OK;
    if (*layout)
        sw_heap_free((*layout)->heap);
    sw_heap *heap = sw_heap_new(parent);
    *layout = SW_NEW(heap, pq_layout, 1);
    SW_NEED(window->file->ctx, *layout);
    **layout = (pq_layout){.heap = heap, .fingerprint = {fingerprint[0], fingerprint[1]}};
    return build_layout(window, footer, *layout);
}

sw_status sw_pq_check_group(const pq_layout *layout, const pq_group *group, const sw_file *file,
                            pq_group_place place)
{
    const uint64_t offset = place.metadata.offset;
    if (group->chunk_count != (size_t)layout->leaf_count)
        return sw_pq_damaged(file, NULL, offset, "a row group does not have the columns of the schema");
    for (int i = 0; i < layout->leaf_count; i++) {
        const pq_node *leaf = layout->leaves[i];
        const pq_chunk *chunk = &group->chunks[i];
        if (chunk->is_foreign)
            continue;
        if (chunk->physical != (int)leaf->value.physical ||
            (!leaf->repetition && chunk->entries != group->rows))
            return sw_pq_damaged(file, leaf->name, offset, "its type or length differs from the schema's");
    }
    return SW_OK;
}
