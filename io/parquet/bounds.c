#include "io/parquet/bounds.h"

#include <math.h>

#include "core/cast.h"
#include "io/stats.h"

/* A larger page index is left unread, since no memory is set aside for it. */
static const size_t INDEX_BYTES_MAX = 64 * SW_KIB;

static bool order_is_known(const pq_bounds_reading *reading, const pq_bounds *bounds)
{
    const pq_value_type *of = &reading->leaf->value;
    if (of->physical == PQ_INT96 || of->type.kind == SW_NULL)
        return false;
    const bool is_signed_number = of->physical < PQ_BYTE_ARRAY && !of->type.is_unsigned;
    return is_signed_number ||
           (reading->has_column_orders && !bounds->signed_order && reading->leaf->is_ordered);
}

static bool decode_bound(const pq_value_type *of, sw_str bytes, sw_value *value)
{
    *value = (sw_value){.w = 0};
    if (!bytes.data)
        return false;
    if (sw_storage_of(of->type) == SW_STRS) {
        value->s = bytes;
        return true;
    }
    if (of->physical == PQ_BOOLEAN) {
        value->i = bytes.data[0] != 0;
        return bytes.size == 1;
    }
    if (of->physical == PQ_BYTE_ARRAY)
        return bytes.size && sw_pq_from_decimal_bytes(of->type, &bytes, 1, &value->w) == PQ_EXACT;
    return bytes.size == of->width && sw_pq_from_plain(of, bytes.data, 1, &value->w) == PQ_EXACT &&
           (of->type.kind != SW_FLOAT || !isnan(value->f));
}

static sw_status widen_bounds(sw_heap *heap, sw_type from, sw_type to, sw_stats *stats)
{
    if (sw_storage_of(from) == SW_STRS || sw_type_equal(from, to))
        return SW_OK;
    sw_cast cast;
    SW_TRY(sw_cast_prepare(heap, from, to, SW_CAST_EXACT, &cast));
    *stats = sw_stats_cast(&cast, *stats);
    return SW_OK;
}

sw_status sw_pq_stats(sw_heap *heap, const pq_bounds_reading *reading, const pq_bounds *bounds,
                      int64_t entries, sw_stats *stats)
{
    const pq_value_type *of = &reading->leaf->value;
    const bool is_null = of->type.kind == SW_NULL;
    *stats = (sw_stats){.no_nulls = !is_null && (!reading->leaf->definition || !bounds->nulls),
                        .all_nulls = is_null || bounds->nulls == entries,
                        .no_nans = of->type.kind != SW_FLOAT || !bounds->nans};
    if (stats->all_nulls || !order_is_known(reading, bounds))
        return SW_OK;
    stats->has_min = decode_bound(of, bounds->min, &stats->min);
    stats->has_max = decode_bound(of, bounds->max, &stats->max);
    /* A writer that let a NaN into one bound may have spoilt the other too. */
    if (of->type.kind == SW_FLOAT)
        stats->has_min = stats->has_max = stats->has_min && stats->has_max;
    return widen_bounds(heap, of->type, reading->type, stats);
}

static sw_status copy_span(pq_window *window, pq_span span, sw_buffer *to, thrift_reader *in)
{
    const char *bytes = sw_pq_fetch(window, span.offset, span.size, 0);
    SW_NEED(window->file->ctx, bytes);
    to->size = 0;
    SW_TRY(sw_buffer_append(to, bytes, span.size));
    *in = sw_thrift_in_memory((sw_str){to->data, to->size}, span.offset);
    return SW_OK;
}

typedef struct {
    pq_bounds bounds;
    bool is_marked_null;
} indexed_page;

/* `id` is that of a list in ColumnIndex. Some writers mark a page as null when they merely have no bounds
 * for it, so only its count of nulls is believed. */
static void parse_index_item(thrift_reader *in, int id, int type, indexed_page *page)
{
    if (id == 1) {
        page->is_marked_null = sw_thrift_int(in, type) == THRIFT_TRUE;
    } else if (id == 5) {
        page->bounds.nulls = sw_thrift_int(in, type);
    } else {
        const sw_str bound = sw_thrift_binary(in, type);
        if (!page->is_marked_null)
            *(id == 2 ? &page->bounds.min : &page->bounds.max) = bound;
    }
}

static sw_status read_index(pq_page_watch *watch, const pq_leaf *leaf)
{
    thrift_reader in;
    SW_TRY(copy_span(&leaf->work->input, watch->index, &watch->bytes, &in));
    for (thrift_field field = {0}; sw_thrift_next(&in, &field);) {
        if (field.id < 1 || field.id == 4 || field.id > 5) {
            sw_thrift_skip(&in, field.type);
            continue;
        }
        int type;
        const size_t count = sw_thrift_list(&in, field.type, &type);
        for (size_t i = 0; i < count && !in.failed; i++) {
            if (i == watch->pages.size / sizeof(indexed_page))
                SW_TRY(sw_buffer_append(&watch->pages, &(indexed_page){.bounds = PQ_NO_BOUNDS},
                                        sizeof(indexed_page)));
            parse_index_item(&in, field.id, type, (indexed_page *)watch->pages.data + i);
        }
    }
    if (in.failed)
        return sw_pq_damaged(leaf->work->input.file, leaf->name, watch->index.offset,
                             "its page index cannot be read");
    return SW_OK;
}

sw_status sw_pq_page_stats(pq_page_watch *watch, const pq_leaf *leaf, sw_stats *stats, bool *found)
{
    *found = false;
    if (!leaf->page_number && !leaf->entries_after)
        return SW_OK; /* The chunk's statistics say as much. */
    if (!watch->has_read_index && watch->index.size && watch->index.size <= INDEX_BYTES_MAX)
        SW_TRY(read_index(watch, leaf));
    watch->has_read_index = true;
    pq_bounds bounds;
    if ((size_t)leaf->page_number < watch->pages.size / sizeof(indexed_page)) {
        bounds = ((const indexed_page *)watch->pages.data)[leaf->page_number].bounds;
    } else if (!watch->pages.size && leaf->page.statistics.size &&
               leaf->page.statistics.size < INDEX_BYTES_MAX) {
        thrift_reader in;
        SW_TRY(copy_span(&leaf->work->input, leaf->page.statistics, &watch->bytes, &in));
        bounds = sw_pq_parse_bounds(&in);
        if (in.failed)
            return sw_pq_leaf_damaged(leaf, "a page's statistics cannot be read");
    } else {
        return SW_OK;
    }
    *found = true;
    return sw_pq_stats(watch->bytes.heap, &watch->reading, &bounds, (int64_t)leaf->page.entries, stats);
}
