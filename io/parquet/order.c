/* Sorting columns speak of one row group each. An order holds over all rows only if every group claims
 * it, and the bounds of its first column show that each group starts where the one before ended. Our own
 * writer records only an order that holds for the whole file. */
#include "io/parquet/bounds.h"
#include "io/parquet/catalog.h"

typedef struct {
    sw_source *source;
    sw_heap *heap;
    pq_window window;
    pq_layout *layout;
    pq_group group;

    sw_sort_key keys[PQ_SORT_KEYS_MAX];
    int count; /* Of the keys that still hold. */
    bool has_started;
    bool has_edge;
    sw_value edge; /* No row so far comes after it. */
    sw_buffer edge_text;
} order_proof;

/* Gives the key in the source's terms, or a column of -1 if its order is not Spillway's. */
static sw_status read_key(order_proof *proof, const pq_footer *footer, pq_sort_key claim, sw_sort_key *key,
                          sw_stats *stats)
{
    const pq_layout *layout = proof->layout;
    const sw_schema *schema = proof->source->file_schema;
    *key = (sw_sort_key){-1, claim.descending};
    for (int i = 0; i < layout->schema->count; i++) {
        const pq_node *node = layout->columns[i];
        if (node->shape != PQ_VALUE || node->first_leaf != claim.leaf)
            continue;
        const int column = sw_schema_find(schema, layout->schema->fields[i].name);
        if (column < 0)
            return SW_OK;
        const pq_bounds_reading reading = {node, schema->fields[column].type, footer->has_column_orders};
        SW_TRY(sw_pq_stats(proof->heap, &reading, &proof->group.chunks[claim.leaf].bounds, proof->group.rows,
                           stats));
        if ((stats->no_nulls || claim.nulls_first != claim.descending) && (stats->no_nans || footer->is_ours))
            key->column = column;
    }
    return SW_OK;
}

/* The least and the greatest value in the order of sort, where known. */
static bool lowest(const sw_stats *stats, sw_value *value)
{
    *value = stats->no_nulls ? stats->min : (sw_value){.is_null = true};
    return stats->has_min || !stats->no_nulls;
}

static bool highest(const sw_stats *stats, sw_value *value)
{
    *value = stats->all_nulls ? (sw_value){.is_null = true} : stats->max;
    return stats->all_nulls || (stats->has_max && stats->no_nans);
}

static sw_status join_edges(order_proof *proof, const sw_stats *stats, bool is_vouched_for)
{
    const sw_sort_key key = proof->keys[0];
    const sw_storage storage = sw_storage_of(proof->source->file_schema->fields[key.column].type);
    sw_value first;
    if (proof->has_started && !is_vouched_for) {
        const bool is_known = proof->has_edge && (key.descending ? highest : lowest)(stats, &first);
        const int step =
            is_known ? sw_value_compare(storage, first, proof->edge) * (key.descending ? -1 : 1) : -1;
        /* Where the first column ties across the edge, nothing is known of the others. */
        proof->count = step < 0 ? 0 : step == 0 ? 1 : proof->count;
    }
    proof->has_started = true;
    proof->has_edge = (key.descending ? lowest : highest)(stats, &proof->edge);
    if (!proof->has_edge || proof->edge.is_null || storage != SW_STRS)
        return SW_OK;
    proof->edge_text.size = 0;
    SW_TRY(sw_buffer_append(&proof->edge_text, proof->edge.s.data, proof->edge.s.size));
    proof->edge.s.data = proof->edge_text.data;
    return SW_OK;
}

static sw_status add_group(order_proof *proof, const pq_file *file, size_t index)
{
    SW_TRY(sw_pq_read_group(&proof->window, file->groups[index], &proof->group));
    SW_TRY(sw_pq_check_group(proof->layout, &proof->group, proof->window.file, file->groups[index]));
    proof->count = SW_MIN(proof->count, proof->group.sorted_by_count);
    sw_stats first_stats = {0}, stats;
    for (int i = 0; i < proof->count; i++) {
        sw_sort_key key;
        SW_TRY(read_key(proof, &file->footer, proof->group.sorted_by[i], &key, i ? &stats : &first_stats));
        if (!proof->has_started)
            proof->keys[i] = key;
        if (key.column < 0 || key.column != proof->keys[i].column ||
            key.descending != proof->keys[i].descending)
            proof->count = i;
    }
    return proof->count ? join_edges(proof, &first_stats, index && file->footer.is_ours) : SW_OK;
}

static sw_status add_file(order_proof *proof, const pq_file *file, int index)
{
    sw_heap *heap = sw_heap_new(proof->heap);
    SW_NEED(proof->source->ctx, heap);
    sw_pq_window_aim(&proof->window, sw_source_open(heap, &proof->source->files[index]));
    SW_NEED(proof->source->ctx, proof->window.file);
    SW_TRY(sw_pq_load_layout(proof->heap, &proof->window, &file->footer, &proof->layout));
    for (size_t i = 0; i < file->group_count && proof->count; i++)
        SW_TRY(add_group(proof, file, i));
    sw_heap_free(heap);
    return sw_check(proof->source->ctx);
}

sw_status sw_pq_find_order(sw_source *source, sw_heap *scratch)
{
    const pq_catalog *catalog = source->format_state;
    for (int i = 0; i < source->file_count; i++)
        if (!catalog->files[i].claims_order)
            return SW_OK;
    order_proof proof = {.source = source, .heap = scratch, .count = PQ_SORT_KEYS_MAX};
    proof.window.bytes.heap = proof.group.space.heap = proof.edge_text.heap = scratch;
    for (int i = 0; i < source->file_count && proof.count; i++)
        if (catalog->files[i].rows)
            SW_TRY(add_file(&proof, &catalog->files[i], i));
    if (!proof.has_started || !proof.count)
        return SW_OK;
    sw_sort_key *keys = SW_NEW(source->heap, sw_sort_key, proof.count);
    SW_NEED(source->ctx, keys);
    source->sorted_by = memcpy(keys, proof.keys, (size_t)proof.count * sizeof *keys);
    source->sorted_by_count = proof.count;
    return SW_OK;
}
