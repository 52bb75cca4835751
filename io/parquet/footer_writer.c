/* The numbers of fields are those in parquet.thrift. */
#include "io/parquet/footer_writer.h"

#include "io/parquet/arrow_schema.h"
#include "io/parquet/element.h"

enum { FORMAT_VERSION = 2, ROW_GROUPS_FIELD = 4 };

static void put_statistics(thrift_writer *out, const pq_output_column *column, const pq_chunk_summary *chunk,
                           const char *bounds)
{
    sw_thrift_begin(out, 12);
    if (chunk->nulls >= 0)
        sw_thrift_put_int(out, 3, THRIFT_I64, chunk->nulls);
    if (chunk->has_bounds) {
        sw_thrift_put_binary(out, 5, (sw_str){bounds + chunk->min_size, chunk->max_size});
        sw_thrift_put_binary(out, 6, (sw_str){bounds, chunk->min_size});
        sw_thrift_put_bool(out, 7, chunk->bounds_are_exact);
        sw_thrift_put_bool(out, 8, chunk->bounds_are_exact);
    }
    if (column->of.type.kind == SW_FLOAT && chunk->no_nans)
        sw_thrift_put_int(out, 9, THRIFT_I64, 0);
    sw_thrift_end(out);
}

static void put_chunk(thrift_writer *out, const pq_output_column *column, const pq_chunk_summary *chunk,
                      const char *bounds, uint64_t offset)
{
    sw_thrift_begin(out, 0);
    sw_thrift_put_int(out, 2, THRIFT_I64, 0);
    sw_thrift_begin(out, 3);
    sw_thrift_put_int(out, 1, THRIFT_I32, column->of.physical);
    sw_thrift_put_list(out, 2, THRIFT_I32, (size_t)__builtin_popcount(chunk->encodings));
    for (int encoding = 0; encoding <= PQ_SPLIT; encoding++)
        if (chunk->encodings >> encoding & 1)
            sw_thrift_put_int(out, 0, THRIFT_I32, encoding);
    sw_thrift_put_list(out, 3, THRIFT_BINARY, column->is_list ? 3 : 1);
    sw_thrift_put_binary(out, 0, sw_str_of(column->name));
    if (column->is_list) {
        sw_thrift_put_binary(out, 0, sw_str_of("list"));
        sw_thrift_put_binary(out, 0, sw_str_of("element"));
    }
    sw_thrift_put_int(out, 4, THRIFT_I32, chunk->codec);
    sw_thrift_put_int(out, 5, THRIFT_I64, chunk->entries);
    sw_thrift_put_int(out, 6, THRIFT_I64, (int64_t)chunk->plain_size);
    sw_thrift_put_int(out, 7, THRIFT_I64, (int64_t)chunk->size);
    sw_thrift_put_int(out, 9, THRIFT_I64, (int64_t)(offset + chunk->dictionary_size));
    if (chunk->dictionary_size)
        sw_thrift_put_int(out, 11, THRIFT_I64, (int64_t)offset);
    put_statistics(out, column, chunk, bounds);
    sw_thrift_end(out);
    sw_thrift_end(out);
}

static void put_sorting_columns(thrift_writer *out, const sw_write_options *options)
{
    int count = 0;
    while (count < options->sorted_by_count &&
           options->schema->fields[options->sorted_by[count].column].type.kind != SW_LIST)
        count++;
    if (count)
        sw_thrift_put_list(out, 4, THRIFT_STRUCT, (size_t)count);
    for (int i = 0; i < count; i++) {
        const sw_sort_key key = options->sorted_by[i];
        sw_thrift_begin(out, 0);
        sw_thrift_put_int(out, 1, THRIFT_I32, key.column);
        sw_thrift_put_bool(out, 2, key.descending);
        sw_thrift_put_bool(out, 3, !key.descending);
        sw_thrift_end(out);
    }
}

sw_status sw_pq_put_group(pq_footer_writer *footer, sw_str index, uint64_t offset, sw_buffer *part)
{
    const int count = footer->options.schema->count;
    const int64_t rows = (int64_t)sw_load64(index.data);
    const char *at = index.data + sizeof rows;
    uint64_t size = 0, plain_size = 0;
    thrift_writer out = {.out = part};
    sw_thrift_put_list(&out, 1, THRIFT_STRUCT, (size_t)count);
    for (int i = 0; i < count; i++) {
        pq_chunk_summary chunk;
        memcpy(&chunk, at, sizeof chunk);
        put_chunk(&out, &footer->columns[i], &chunk, at + sizeof chunk, offset + size);
        at += sizeof chunk + chunk.min_size + chunk.max_size;
        size += chunk.size;
        plain_size += chunk.plain_size;
    }
    sw_thrift_put_int(&out, 2, THRIFT_I64, (int64_t)plain_size);
    sw_thrift_put_int(&out, 3, THRIFT_I64, rows);
    put_sorting_columns(&out, &footer->options);
    sw_thrift_put_int(&out, 5, THRIFT_I64, (int64_t)offset);
    sw_thrift_put_int(&out, 6, THRIFT_I64, (int64_t)size);
    sw_thrift_end(&out);
    footer->rows += rows;
    footer->group_count++;
    return out.status;
}

static void put_group_element(thrift_writer *out, const char *name, int repetition, int logical, int children)
{
    sw_pq_put_element(out, &(pq_element){.name = sw_str_of(name),
                                         .physical = -1,
                                         .repetition = repetition,
                                         .logical = logical,
                                         .child_count = children});
}

static void put_schema(thrift_writer *out, const pq_output_column *columns, int count)
{
    size_t elements = 1;
    for (int i = 0; i < count; i++)
        elements += columns[i].is_list ? 3 : 1;
    sw_thrift_put_list(out, 2, THRIFT_STRUCT, elements);
    put_group_element(out, "schema", PQ_REQUIRED, PQ_LOGICAL_NONE, count);
    for (const pq_output_column *column = columns; column < columns + count; column++) {
        if (column->is_list) {
            put_group_element(out, column->name, PQ_OPTIONAL, PQ_LOGICAL_LIST, 1);
            put_group_element(out, "list", PQ_REPEATED, PQ_LOGICAL_NONE, 1);
        }
        const pq_element element =
            sw_pq_element_for(column->is_list ? "element" : column->name, column->of.type);
        sw_pq_put_element(out, &element);
    }
}

static sw_status put_ending(const sw_schema *schema, sw_buffer *after)
{
    sw_buffer arrow = {.heap = after->heap};
    SW_TRY(sw_pq_write_arrow_schema(schema, &arrow));
    thrift_writer out = {.out = after, .last_id = {ROW_GROUPS_FIELD}};
    if (arrow.size) {
        sw_thrift_put_list(&out, 5, THRIFT_STRUCT, 1);
        sw_thrift_begin(&out, 0);
        sw_thrift_put_binary(&out, 1, sw_str_of(PQ_ARROW_KEY));
        sw_thrift_put_binary(&out, 2, (sw_str){arrow.data, arrow.size});
        sw_thrift_end(&out);
    }
    sw_buffer_release(&arrow);
    sw_thrift_put_binary(&out, 6, sw_str_of(PQ_CREATOR));
    sw_thrift_put_list(&out, 7, THRIFT_STRUCT, (size_t)schema->count);
    for (int i = 0; i < schema->count; i++) {
        sw_thrift_begin(&out, 0);
        sw_thrift_begin(&out, 1); /* The order that the column's type defines. */
        sw_thrift_end(&out);
        sw_thrift_end(&out);
    }
    sw_thrift_end(&out);
    return out.status;
}

sw_status sw_pq_put_footer(const pq_footer_writer *footer, uint64_t parts_size, sw_buffer *before,
                           sw_buffer *after)
{
    const size_t earlier = before->size + after->size;
    thrift_writer out = {.out = before};
    sw_thrift_put_int(&out, 1, THRIFT_I32, FORMAT_VERSION);
    put_schema(&out, footer->columns, footer->options.schema->count);
    sw_thrift_put_int(&out, 3, THRIFT_I64, footer->rows);
    sw_thrift_put_list(&out, ROW_GROUPS_FIELD, THRIFT_STRUCT, footer->group_count);
    SW_TRY(out.status);
    SW_TRY(put_ending(footer->options.schema, after));
    const uint64_t size = before->size + parts_size + after->size - earlier;
    if (size > INT32_MAX)
        return sw_fail(sw_heap_ctx(after->heap), SW_DATA,
                       "the Parquet footer would pass 2 GiB; raise memory, which makes for fewer row groups");
    SW_TRY(sw_buffer_append(after, &size, sizeof(uint32_t)));
    return sw_buffer_append(after, PQ_MAGIC, PQ_MAGIC_BYTES);
}
