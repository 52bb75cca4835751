/* Each `case` is a field's number in parquet.thrift. */
#include "io/parquet/metadata.h"

static const size_t FOOTER_STEP = 128 * SW_KIB;
/* Far above any real count or size, and low enough that their sums cannot overflow. */
static const int64_t COUNT_MAX = (int64_t)1 << 46;

pq_bounds sw_pq_parse_bounds(thrift_reader *in)
{
    pq_bounds bounds = PQ_NO_BOUNDS;
    sw_str old_min = {0}, old_max = {0};
    for (thrift_field field = {0}; sw_thrift_next(in, &field);) {
        switch (field.id) {
        case 1: old_max = sw_thrift_binary(in, field.type); break;
        case 2: old_min = sw_thrift_binary(in, field.type); break;
        case 3: bounds.nulls = sw_thrift_int(in, field.type); break;
        case 5: bounds.max = sw_thrift_binary(in, field.type); break;
        case 6: bounds.min = sw_thrift_binary(in, field.type); break;
        case 9: bounds.nans = sw_thrift_int(in, field.type); break;
        default: sw_thrift_skip(in, field.type);
        }
    }
    if (!bounds.min.data && !bounds.max.data) {
        bounds.min = old_min;
        bounds.max = old_max;
        bounds.signed_order = true;
    }
    return bounds;
}

static bool lists_dictionary(thrift_reader *in, int type)
{
    bool found = false;
    int item_type;
    for (size_t count = sw_thrift_list(in, type, &item_type); count && !in->failed; count--) {
        const int64_t encoding = sw_thrift_int(in, item_type);
        found |= encoding == PQ_PLAIN_DICTIONARY || encoding == PQ_DICTIONARY;
    }
    return found;
}

static void parse_chunk_metadata(thrift_reader *in, int type, pq_chunk *chunk)
{
    int64_t data = 0, dictionary = 0;
    for (thrift_field field = sw_thrift_struct(in, type); sw_thrift_next(in, &field);) {
        switch (field.id) {
        case 1: chunk->physical = (int)sw_thrift_size(in, field.type, PQ_FIXED_BYTES); break;
        case 2: chunk->has_dictionary = lists_dictionary(in, field.type); break;
        case 4: chunk->codec = (int)sw_thrift_size(in, field.type, INT32_MAX); break;
        case 5: chunk->entries = sw_thrift_size(in, field.type, COUNT_MAX); break;
        case 6: chunk->plain_size = (size_t)sw_thrift_size(in, field.type, COUNT_MAX); break;
        case 7: chunk->pages.size = (size_t)sw_thrift_size(in, field.type, COUNT_MAX); break;
        case 9: data = sw_thrift_size(in, field.type, COUNT_MAX); break;
        case 11: dictionary = sw_thrift_int(in, field.type); break;
        case 12:
            sw_thrift_struct(in, field.type);
            chunk->bounds = sw_pq_parse_bounds(in);
            break;
        default: sw_thrift_skip(in, field.type);
        }
    }
    chunk->pages.offset = (uint64_t)(dictionary > 0 && dictionary < data ? dictionary : data);
}

static pq_chunk parse_chunk(thrift_reader *in)
{
    pq_chunk chunk = {.physical = -1, .bounds = PQ_NO_BOUNDS};
    for (thrift_field field = {0}; sw_thrift_next(in, &field);) {
        switch (field.id) {
        case 1: chunk.is_foreign |= sw_thrift_binary(in, field.type).size > 0; break;
        case 3: parse_chunk_metadata(in, field.type, &chunk); break;
        case 6: chunk.page_index.offset = (uint64_t)sw_thrift_size(in, field.type, COUNT_MAX); break;
        case 7: chunk.page_index.size = (size_t)sw_thrift_size(in, field.type, INT32_MAX); break;
        default: chunk.is_foreign |= field.id == 8; sw_thrift_skip(in, field.type);
        }
    }
    return chunk;
}

static void parse_sort_keys(thrift_reader *in, int type, pq_group *group)
{
    for (size_t count = sw_thrift_structs(in, type); count && !in->failed; count--) {
        pq_sort_key key = {0};
        for (thrift_field field = {0}; sw_thrift_next(in, &field);) {
            switch (field.id) {
            case 1: key.leaf = (int)sw_thrift_int(in, field.type); break;
            case 2: key.descending = sw_thrift_bool(in, field.type); break;
            case 3: key.nulls_first = sw_thrift_bool(in, field.type); break;
            default: sw_thrift_skip(in, field.type);
            }
        }
        if (group->sorted_by_count < PQ_SORT_KEYS_MAX)
            group->sorted_by[group->sorted_by_count++] = key;
    }
}

static sw_status parse_chunks(thrift_reader *in, int type, pq_group *group)
{
    for (size_t count = sw_thrift_structs(in, type); count && !in->failed; count--) {
        const pq_chunk chunk = parse_chunk(in);
        SW_TRY(sw_buffer_append(&group->space, &chunk, sizeof chunk));
    }
    return SW_OK;
}

static sw_status parse_group(thrift_reader *in, const sw_file *file, pq_group *group)
{
    group->rows = 0;
    group->sorted_by_count = 0;
    group->space.size = 0;
    for (thrift_field field = {0}; sw_thrift_next(in, &field);) {
        switch (field.id) {
        case 1: SW_TRY(parse_chunks(in, field.type, group)); break;
        case 3: group->rows = sw_thrift_size(in, field.type, COUNT_MAX); break;
        case 4: parse_sort_keys(in, field.type, group); break;
        default: sw_thrift_skip(in, field.type);
        }
    }
    group->chunks = (const pq_chunk *)group->space.data;
    group->chunk_count = group->space.size / sizeof(pq_chunk);
    if (in->failed)
        return sw_pq_damaged(file, NULL, sw_thrift_offset(in), "a row group in the footer cannot be read");
    bool counts_agree = group->chunk_count || !group->rows;
    for (size_t i = 0; i < group->chunk_count; i++)
        counts_agree &= group->chunks[i].is_foreign || group->chunks[i].entries >= group->rows;
    if (!counts_agree)
        return sw_pq_damaged(file, NULL, sw_thrift_offset(in), "a row group has more rows than values");
    return SW_OK;
}

sw_status sw_pq_read_group(pq_window *window, pq_group_place place, pq_group *group)
{
    const char *bytes = sw_pq_fetch(window, place.metadata.offset, place.metadata.size, 16 * SW_KIB);
    SW_NEED(window->file->ctx, bytes);
    thrift_reader in = sw_thrift_in_memory((sw_str){bytes, place.metadata.size}, place.metadata.offset);
    SW_TRY(parse_group(&in, window->file, group));
    if (group->rows != place.rows)
        return sw_pq_damaged(window->file, NULL, place.metadata.offset, "the footer changed as it was read");
    return SW_OK;
}

static pq_span skip_over(thrift_reader *in, int type)
{
    const uint64_t start = sw_thrift_offset(in);
    sw_thrift_skip(in, type);
    return (pq_span){start, sw_thrift_offset(in) - start};
}

static void find_arrow_schema(thrift_reader *in, int type, pq_footer *footer)
{
    for (size_t count = sw_thrift_structs(in, type); count && !in->failed; count--) {
        bool is_wanted = false;
        for (thrift_field field = {0}; sw_thrift_next(in, &field);) {
            if (field.id == 1) {
                is_wanted = sw_str_equal(sw_thrift_binary(in, field.type), sw_str_of(PQ_ARROW_KEY));
            } else if (field.id == 2 && is_wanted) {
                const size_t size = sw_thrift_binary(in, field.type).size;
                footer->arrow_schema = (pq_span){sw_thrift_offset(in) - size, size};
            } else {
                sw_thrift_skip(in, field.type);
            }
        }
    }
}

static sw_status locate_footer(pq_window *window, uint64_t *start)
{
    const sw_file *file = window->file;
    const size_t size = SW_MIN(file->size, 32 * SW_KIB);
    const char *tail = sw_pq_fetch(window, file->size - size, size, 0);
    SW_NEED(file->ctx, tail);
    const char *magic = size < PQ_MAGIC_BYTES + PQ_TAIL_BYTES ? sw_zeros : tail + size - PQ_MAGIC_BYTES;
    if (memcmp(magic, "PARE", PQ_MAGIC_BYTES) == 0)
        return sw_fail(file->ctx, SW_DATA, "%s: the file is encrypted; decrypt it first", file->path);
    if (memcmp(magic, PQ_MAGIC, PQ_MAGIC_BYTES) != 0)
        return sw_fail(file->ctx, SW_DATA,
                       "%s: there is no Parquet footer at byte %zu, where the file ends; it is truncated, "
                       "still being written, or not Parquet",
                       file->path, (size_t)file->size);
    const uint64_t end = file->size - PQ_TAIL_BYTES, length = sw_load32(tail + size - PQ_TAIL_BYTES);
    if (length > end - PQ_MAGIC_BYTES)
        return sw_pq_damaged(file, NULL, end, "the footer is longer than the file");
    *start = end - length;
    return SW_OK;
}

static sw_status visit_groups(thrift_reader *in, int type, pq_group *group, pq_group_visitor visit, void *arg)
{
    const sw_file *file = in->window->file;
    for (size_t count = sw_thrift_structs(in, type); count; count--) {
        const uint64_t start = sw_thrift_offset(in);
        SW_TRY(parse_group(in, file, group));
        SW_TRY(visit(arg, group, (pq_group_place){{start, sw_thrift_offset(in) - start}, group->rows}));
    }
    return SW_OK;
}

static bool starts_with(sw_str text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

sw_status sw_pq_read_footer(pq_window *window, pq_footer *footer, pq_group *scratch, pq_group_visitor visit,
                            void *arg)
{
    *footer = (pq_footer){0};
    SW_TRY(locate_footer(window, &footer->start));
    const uint64_t end = window->file->size - PQ_TAIL_BYTES;
    thrift_reader in = sw_thrift_in_file(window, footer->start, end, FOOTER_STEP);
    bool has_groups = false;
    for (thrift_field field = {0}; sw_thrift_next(&in, &field);) {
        switch (field.id) {
        case 2: footer->schema = skip_over(&in, field.type); break;
        case 3: footer->rows = sw_thrift_int(&in, field.type); break;
        case 4: SW_TRY(visit_groups(&in, field.type, scratch, visit, arg)); break;
        case 5: find_arrow_schema(&in, field.type, footer); break;
        case 6: footer->is_ours = starts_with(sw_thrift_binary(&in, field.type), PQ_CREATOR); break;
        default: sw_thrift_skip(&in, field.type);
        }
        has_groups |= field.id == 4;
        footer->has_column_orders |= field.id == 7;
    }
    if (in.failed || !footer->schema.size || !has_groups)
        return sw_pq_damaged(window->file, NULL, sw_thrift_offset(&in), "the footer cannot be read");
    return SW_OK;
}

static int read_count(thrift_reader *in, thrift_field field)
{
    return (int)sw_thrift_size(in, field.type, INT32_MAX);
}

/* Also a dictionary page's header, whose first two fields are the same. */
static void parse_data_page(thrift_reader *in, int type, bool is_dictionary, pq_page *page)
{
    for (thrift_field field = sw_thrift_struct(in, type); sw_thrift_next(in, &field);) {
        switch (is_dictionary && field.id > 2 ? 0 : field.id) {
        case 1: page->entries = read_count(in, field); break;
        case 2: page->encoding = read_count(in, field); break;
        case 3: page->definition_encoding = read_count(in, field); break;
        case 4: page->repetition_encoding = read_count(in, field); break;
        case 5: page->statistics = skip_over(in, field.type); break;
        default: sw_thrift_skip(in, field.type);
        }
    }
}

static void parse_data_page_v2(thrift_reader *in, int type, pq_page *page)
{
    for (thrift_field field = sw_thrift_struct(in, type); sw_thrift_next(in, &field);) {
        switch (field.id) {
        case 1: page->entries = read_count(in, field); break;
        case 4: page->encoding = read_count(in, field); break;
        case 5: page->definition_size = read_count(in, field); break;
        case 6: page->repetition_size = read_count(in, field); break;
        case 7: page->is_compressed = sw_thrift_bool(in, field.type); break;
        case 8: page->statistics = skip_over(in, field.type); break;
        default: sw_thrift_skip(in, field.type);
        }
    }
}

sw_status sw_pq_read_page_header(pq_window *window, const char *column, uint64_t offset, uint64_t limit,
                                 size_t ahead, pq_page *page)
{
    *page = (pq_page){.kind = -1, .encoding = -1, .header_offset = offset, .is_compressed = true};
    thrift_reader in = sw_thrift_in_file(window, offset, limit, ahead);
    for (thrift_field field = {0}; sw_thrift_next(&in, &field);) {
        switch (field.id) {
        case 1: page->kind = read_count(&in, field); break;
        case 2: page->plain_size = read_count(&in, field); break;
        case 3: page->body.size = read_count(&in, field); break;
        case 4: page->checksum = (uint32_t)sw_thrift_int(&in, field.type); break;
        case 5:
        case 7: parse_data_page(&in, field.type, field.id == 7, page); break;
        case 8: parse_data_page_v2(&in, field.type, page); break;
        default: sw_thrift_skip(&in, field.type);
        }
        page->has_checksum |= field.id == 4;
    }
    page->body.offset = sw_thrift_offset(&in);
    if (in.failed || page->kind < 0)
        return sw_pq_damaged(window->file, column, offset, "a page header cannot be read");
    if (page->body.size > in.limit - page->body.offset)
        return sw_pq_damaged(window->file, column, offset, "a page runs into the footer");
    if (page->encoding == PQ_PLAIN_DICTIONARY)
        page->encoding = page->kind == PQ_DICTIONARY_PAGE ? PQ_PLAIN : PQ_DICTIONARY;
    return SW_OK;
}
