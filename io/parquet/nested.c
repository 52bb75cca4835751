/* A node's first leaf speaks for it: its definition level says whether the node is null or empty, and
 * its repetition level whether the list goes on. A null or empty node has one entry in each leaf. */
#include "io/parquet/nested.h"

#include "core/list.h"
#include "core/text.h"

typedef struct {
    pq_leaf *leaf;
    sw_printer printer;
    sw_vector values;
    size_t at, count;
    uint32_t definitions[PQ_NESTED_STEP + 16], repetitions[PQ_NESTED_STEP + 16];
} cursor;

struct pq_nested {
    sw_ctx *ctx;
    const pq_node *node;
    cursor *cursors;
    int64_t rows_left;
    sw_buffer json, key;
    sw_column items; /* Of a list that is longer than what its cursor holds. */
    sw_arena list;
};

pq_nested *sw_pq_nested_new(sw_heap *heap, pq_workspace *work, const pq_layout *layout, int column,
                            const pq_group *group, atomic_bool *nanos)
{
    const pq_node *node = layout->columns[column];
    pq_nested *nested = SW_NEW(heap, pq_nested, 1);
    cursor *cursors = SW_NEW(heap, cursor, node->leaf_count);
    if (!nested || !cursors)
        return NULL;
    *nested =
        (pq_nested){.ctx = sw_heap_ctx(heap), .node = node, .cursors = cursors, .rows_left = group->rows};
    nested->json.heap = nested->key.heap = nested->list.heap = heap;
    for (int i = 0; i < node->leaf_count; i++) {
        const int index = node->first_leaf + i;
        pq_leaf *leaf = sw_pq_leaf_new(heap, work);
        const char *name = layout->schema->fields[column].name;
        if (!leaf ||
            sw_pq_leaf_open(leaf, layout->leaves[index], name, &group->chunks[index], nanos) != SW_OK)
            return NULL;
        leaf->definitions = cursors[i].definitions;
        leaf->repetitions = cursors[i].repetitions;
        cursors[i].leaf = leaf;
        if (!sw_pq_is_plain_list(node) && sw_printer_init(&cursors[i].printer, heap, leaf->decoder.of.type))
            return NULL;
    }
    sw_column_init(&nested->items, heap, cursors[0].leaf->out.storage);
    return nested;
}

static cursor *first_cursor(const pq_nested *nested, const pq_node *node)
{
    return &nested->cursors[node->first_leaf - nested->node->first_leaf];
}

static bool has_ended(const cursor *c)
{
    return c->at == c->count && sw_pq_leaf_has_ended(c->leaf);
}

static sw_status refill(const pq_nested *nested, cursor *c)
{
    SW_TRY(sw_check(nested->ctx));
    c->at = 0;
    c->count = PQ_NESTED_STEP;
    SW_TRY(sw_pq_leaf_ready(c->leaf, &c->count));
    return sw_pq_leaf_read(c->leaf, c->count, NULL, 0, &c->values);
}

SW_INLINE sw_status need_entry(const pq_nested *nested, cursor *c)
{
    return c->at < c->count ? SW_OK : refill(nested, c);
}

static sw_status levels_disagree(const cursor *c)
{
    return sw_pq_leaf_damaged(c->leaf, "its levels do not make whole rows");
}

/* Whether the next entry is another item of the list. */
static sw_status goes_on(const pq_nested *nested, const pq_node *list, bool *more)
{
    cursor *c = first_cursor(nested, list);
    *more = false;
    if (has_ended(c))
        return SW_OK;
    SW_TRY(need_entry(nested, c));
    *more = c->repetitions[c->at] == (uint32_t)list->repetition;
    return SW_OK;
}

static sw_status pass_entry(const pq_nested *nested, const pq_node *node)
{
    for (cursor *c = first_cursor(nested, node), *end = c + node->leaf_count; c < end; c++) {
        SW_TRY(need_entry(nested, c));
        c->at++;
    }
    return SW_OK;
}

static sw_status check_row_size(const pq_nested *nested, size_t size)
{
    const pq_leaf *leaf = nested->cursors[0].leaf;
    if (size <= SW_ROW_BYTES_MAX)
        return SW_OK;
    return sw_fail(nested->ctx, SW_DATA, "%s: a value in column \"%s\" is larger than a row may be (%zu MiB)",
                   leaf->work->input.file->path, sw_excerpt(sw_str_of(leaf->name)).text,
                   SW_ROW_BYTES_MAX / SW_MIB);
}

static sw_status read_list(pq_nested *nested, sw_str *list)
{
    cursor *c = nested->cursors;
    sw_arena_clear(&nested->list);
    if (c->definitions[c->at] == (uint32_t)nested->node->definition)
        return sw_list_pack(&c->values, c->at++, 0, &nested->list, list);
    SW_TRY(sw_column_start(&nested->items, 0));
    size_t held = 0, bytes = 0;
    for (bool more = true; more;) {
        const size_t first = c->at;
        for (c->at++; c->at < c->count && c->repetitions[c->at];)
            c->at++;
        if (!held && c->at < c->count)
            return sw_list_pack(&c->values, first, c->at - first, &nested->list, list);
        const sw_vector part = sw_vector_from(&c->values, first);
        SW_TRY(sw_column_append(&nested->items, held, &part, NULL, c->at - first, &bytes));
        SW_TRY(check_row_size(nested, bytes));
        held += c->at - first;
        SW_TRY(goes_on(nested, nested->node, &more));
    }
    const sw_vector items = sw_column_view(&nested->items);
    return sw_list_pack(&items, 0, held, &nested->list, list);
}

static sw_status put_text(pq_nested *nested, const char *text)
{
    return sw_buffer_append(&nested->json, text, strlen(text));
}

static sw_status print_node(pq_nested *nested, const pq_node *node);

/* JSON's keys are strings, so any other key is given as its JSON text. */
static sw_status print_key(pq_nested *nested, const pq_node *key)
{
    sw_buffer *json = &nested->json;
    const size_t start = json->size;
    SW_TRY(print_node(nested, key));
    if (json->data[start] != '"') {
        nested->key.size = 0;
        SW_TRY(sw_buffer_append(&nested->key, json->data + start, json->size - start));
        json->size = start;
        SW_TRY(sw_print_json_string((sw_str){nested->key.data, nested->key.size}, json));
    }
    return put_text(nested, ":");
}

static sw_status print_items(pq_nested *nested, const pq_node *node, bool has_items)
{
    const bool is_map = node->shape == PQ_MAP;
    SW_TRY(put_text(nested, is_map ? "{" : "["));
    if (!has_items)
        SW_TRY(pass_entry(nested, node));
    for (bool more = has_items; more;) {
        if (is_map)
            SW_TRY(print_key(nested, node->children));
        SW_TRY(print_node(nested, is_map ? node->children->next : node->children));
        SW_TRY(check_row_size(nested, nested->json.size));
        SW_TRY(goes_on(nested, node, &more));
        if (more)
            SW_TRY(put_text(nested, ","));
    }
    return put_text(nested, is_map ? "}" : "]");
}

static sw_status print_fields(pq_nested *nested, const pq_node *node)
{
    for (const pq_node *field = node->children; field; field = field->next) {
        SW_TRY(put_text(nested, field == node->children ? "{" : ","));
        SW_TRY(sw_print_json_string(sw_str_of(field->name), &nested->json));
        SW_TRY(put_text(nested, ":"));
        SW_TRY(print_node(nested, field));
    }
    return put_text(nested, "}");
}

static sw_status print_node(pq_nested *nested, const pq_node *node)
{
    cursor *c = first_cursor(nested, node);
    SW_TRY(need_entry(nested, c));
    const int definition = (int)c->definitions[c->at];
    if (definition < node->definition) {
        SW_TRY(pass_entry(nested, node));
        return put_text(nested, "null");
    }
    switch (node->shape) {
    case PQ_VALUE: return sw_print_json(&c->printer, sw_vector_get(&c->values, c->at++), &nested->json);
    case PQ_STRUCT: return print_fields(nested, node);
    default: return print_items(nested, node, definition > node->definition);
    }
}

sw_status sw_pq_nested_next(pq_nested *nested, sw_value *row)
{
    const pq_node *node = nested->node;
    cursor *first = nested->cursors, *end = first + node->leaf_count;
    for (cursor *c = first; c < end; c++) {
        SW_TRY(need_entry(nested, c));
        if (c->repetitions[c->at])
            return levels_disagree(c);
    }
    *row = (sw_value){.is_null = (int)first->definitions[first->at] < node->definition, .s = SW_EMPTY_STR};
    if (row->is_null) {
        SW_TRY(pass_entry(nested, node));
    } else if (sw_pq_is_plain_list(node)) {
        SW_TRY(read_list(nested, &row->s));
    } else {
        nested->json.size = 0;
        SW_TRY(print_node(nested, node));
        row->s = (sw_str){nested->json.data, nested->json.size};
    }
    if (!--nested->rows_left)
        for (const cursor *c = first; c < end; c++)
            if (!has_ended(c))
                return levels_disagree(c);
    return SW_OK;
}
