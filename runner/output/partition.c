/* Writes a stream as files for each partition. The rows are sorted by partition, so that one file is open
 * at a time however many partitions there are, and each is as large as it can be. */
#include "core/text.h"
#include "exec/map.h"
#include "exec/operators.h"
#include "io/publish/fs.h"
#include "io/stats.h"
#include "runner/output/internal.h"

static const sw_field *partition_field(const sw_write *write, int key)
{
    return &write->schema->fields[write->partition_by[key]];
}

sw_status sw_check_same_partitions(const sw_output *output, sw_ctx *ctx, const sw_schema *keys)
{
    const sw_output_options *options = &output->options;
    bool same = keys->count == options->partition_count;
    sw_buffer names = {.heap = ctx->run};
    for (int key = 0; key < keys->count; key++)
        same = same && strcmp(keys->fields[key].name, options->partition_by[key]) == 0;
    if (same)
        return SW_OK;
    SW_TRY(sw_buffer_printf(&names, "%s", keys->count ? "partitioned by " : "not partitioned"));
    for (int key = 0; key < keys->count; key++)
        SW_TRY(sw_buffer_printf(&names, "%s%s", key ? ", " : "",
                                sw_excerpt(sw_str_of(keys->fields[key].name)).text));
    return sw_fail(ctx, SW_PLAN, "%s is %.*s; make partition_by agree, or use mode = replace", options->path,
                   (int)names.size, names.data);
}

static sw_status bind_owner(sw_write *write, int key, sw_field *field, const char *given)
{
    const sw_str text = {sw_copy_text(write->heap, given, strlen(given)), strlen(given)};
    sw_value *value = SW_NEW(write->heap, sw_value, 1);
    SW_NEED(write->ctx, text.data && value);
    if (field->type.kind == SW_NULL)
        field->type = text.size ? sw_infer_type(text) : SW_TYPE(SW_STR);
    if (!sw_parse_value_in(write->heap, field->type, text, value))
        return sw_fail(
            write->ctx, SW_PLAN,
            "the parameter %s owns a partition, but \"%s\" is not a value of that column's type, %s",
            field->name, sw_excerpt(text).text, sw_type_name(field->type).text);
    write->owned[key] = value;
    write->owned_count++;
    return SW_OK;
}

sw_status sw_write_bind(sw_write *write, const sw_schema *stored, const char *const *partition_by,
                        int partition_count)
{
    sw_ctx *ctx = write->ctx;
    const sw_output_options *options = &write->output->options;
    SW_TRY(sw_respell_columns(write, stored));
    const sw_schema *incoming = write->rows.rows->schema;
    for (int key = 0; key < options->partition_count; key++)
        SW_NEED(ctx, sw_output_column(ctx, incoming, "partition_by", options->partition_by[key]) >= 0);
    sw_schema *schema = sw_match_schema(write, stored, incoming);
    SW_NEED(ctx, schema);
    write->schema = schema;
    write->partition_count = partition_count;
    for (int key = 0; key < partition_count; key++) {
        write->partition_by[key] = sw_schema_find(schema, partition_by[key]);
        sw_field *field = &schema->fields[write->partition_by[key]];
        if (field->type.kind == SW_LIST)
            return sw_fail(ctx, SW_PLAN, "cannot partition by \"%s\", which is a list", field->name);
        if (options->mode == SW_MODE_REPLACE_PARTITIONS && options->owned && options->owned[key])
            SW_TRY(bind_owner(write, key, field, write->rows.owned_values[key]));
    }
    return SW_OK;
}

typedef struct {
    sw_map map;
    const sw_write *write;
} owner_check;

static sw_status fail_outside(const sw_write *write, int key, sw_value value)
{
    const sw_field *field = partition_field(write, key);
    const char *found = sw_value_text(write->heap, field->type, value);
    SW_NEED(write->ctx, found);
    return sw_fail(
        write->ctx, SW_DATA,
        "the result has a row with %s = %s, outside the partition %s = %s that this run owns; filter "
        "such rows out, or use mode = merge to take late rows",
        field->name, sw_excerpt(sw_str_of(found)).text, field->name,
        sw_excerpt(sw_str_of(write->rows.owned_values[key])).text);
}

static bool are_all(const sw_vector *values, size_t rows, sw_value wanted)
{
    const sw_stats stats = sw_stats_of(values, rows, NULL);
    return stats.no_nulls && values->storage != SW_FLOATS && stats.has_min && stats.has_max &&
           sw_value_compare(values->storage, stats.min, wanted) == 0 &&
           sw_value_compare(values->storage, stats.max, wanted) == 0;
}

static sw_status check_owned(sw_map *map, sw_map_lane *lane, const sw_batch *batch)
{
    (void)lane;
    const sw_write *write = ((owner_check *)map)->write;
    for (int key = 0; key < write->partition_count; key++) {
        const sw_vector *values = &batch->columns[write->partition_by[key]];
        if (!write->owned[key] || are_all(values, batch->rows, *write->owned[key]))
            continue;
        for (size_t row = 0; row < batch->rows; row++)
            if (sw_value_compare(values->storage, sw_vector_get(values, row), *write->owned[key]) != 0)
                return fail_outside(write, key, sw_vector_get(values, row));
    }
    return SW_OK;
}

static sw_stream *refuse_rows_outside(const sw_write *write, sw_stream *rows)
{
    owner_check *check = sw_map_new(rows, sizeof *check, write->schema, check_owned);
    if (check)
        check->write = write;
    return (sw_stream *)check;
}

static bool is_partition_column(const sw_write *write, int column)
{
    for (int key = 0; key < write->partition_count; key++)
        if (write->partition_by[key] == column)
            return true;
    return false;
}

/* Whether the rows of each partition come together as they are. */
static bool arrive_grouped(const sw_write *write, const sw_sort_key *order, int order_count)
{
    int grouped = write->owned_count;
    for (int i = 0; i < order_count && is_partition_column(write, order[i].column); i++)
        for (int key = 0; key < write->partition_count; key++)
            grouped += write->partition_by[key] == order[i].column && !write->owned[key];
    return grouped == write->partition_count;
}

/* The two zeros sort as equal but are different partitions, so floats are sorted by their bits. Sets *bits
 * to the schema that shows them so, or to NULL if no partition column is a float. */
static sw_status floats_as_bits(const sw_write *write, sw_schema **bits)
{
    *bits = NULL;
    for (int key = 0; key < write->partition_count; key++) {
        if (partition_field(write, key)->type.kind != SW_FLOAT)
            continue;
        if (!*bits)
            *bits = sw_schema_pick(write->heap, write->schema, NULL, write->schema->count);
        SW_NEED(write->ctx, *bits);
        (*bits)->fields[write->partition_by[key]].type = SW_INT64;
    }
    return SW_OK;
}

/* Sorts the rows by partition unless they are grouped, and notes the order that they then have. */
static sw_stream *group_by_partition(sw_write *write, sw_stream *rows, const sw_schema *incoming)
{
    const int count = write->partition_count, given_count = write->rows.sorted_by_count;
    sw_sort_key *order = rows ? SW_NEW(write->heap, sw_sort_key, count + given_count) : NULL;
    sw_schema *bits = NULL;
    if (!order || floats_as_bits(write, &bits) != SW_OK)
        return NULL;
    for (int key = 0; key < count; key++)
        order[key].column = write->partition_by[key];
    if (bits)
        return sw_reinterpret(sw_sort(sw_reinterpret(rows, bits), order, count), write->schema);
    sw_sort_key *given = order + count;
    for (int i = 0; i < given_count; i++) {
        const sw_sort_key *key = &write->rows.sorted_by[i];
        given[i] =
            (sw_sort_key){sw_schema_find(write->schema, incoming->fields[key->column].name), key->descending};
    }
    if (arrive_grouped(write, given, given_count)) {
        write->sorted_by = given;
        write->sorted_by_count = given_count;
        return rows;
    }
    write->sorted_by = order;
    write->sorted_by_count = count;
    for (int i = 0; i < given_count; i++)
        if (!is_partition_column(write, given[i].column))
            order[write->sorted_by_count++] = given[i];
    return sw_sort(rows, order, count);
}

/* Picks the columns of the files, and then the partition columns as the writer's keys. */
static sw_stream *arrange(sw_write *write, sw_stream *rows, bool omit_partitions, sw_write_options *options)
{
    const sw_schema *schema = write->schema;
    int *columns = SW_NEW(write->heap, int, schema->count + write->partition_count);
    sw_sort_key *order = SW_NEW(write->heap, sw_sort_key, write->sorted_by_count);
    if (!rows || !columns || !order)
        return NULL;
    int count = 0;
    for (int column = 0; column < schema->count; column++)
        if (!omit_partitions || !is_partition_column(write, column))
            columns[count++] = column;
    options->schema = sw_schema_pick(write->heap, schema, columns, count);
    if (!options->schema)
        return NULL;
    options->sorted_by = order;
    for (const sw_sort_key *key = write->sorted_by; key < write->sorted_by + write->sorted_by_count; key++)
        if (!is_partition_column(write, key->column))
            order[options->sorted_by_count++] = (sw_sort_key){
                sw_schema_find(options->schema, schema->fields[key->column].name), key->descending};
    memcpy(columns + count, write->partition_by, (size_t)write->partition_count * sizeof *columns);
    return write->partition_count ? sw_pick(rows, columns, count + write->partition_count) : rows;
}

static bool takes_parts(const sw_write *write, const sw_schema *incoming)
{
    const sw_schema *schema = write->schema;
    bool same = write->rows.parts && schema->count == incoming->count &&
                write->partition_count == write->output->options.partition_count;
    for (int i = 0; same && i < schema->count; i++)
        same = strcmp(schema->fields[i].name, incoming->fields[i].name) == 0 &&
               sw_type_equal(schema->fields[i].type, incoming->fields[i].type);
    return same;
}

static sw_status adopt_parts(sw_write *write, const sw_partition_target *target)
{
    sw_output_parts *parts = write->rows.parts;
    const char *directory = sw_path_join(write->heap, write->draft->path, "parts");
    SW_TRY(sw_make_directory(write->ctx, directory, 0777));
    SW_TRY(parts->write(parts, directory));
    for (int part = 0; part < parts->count; part++)
        SW_TRY(target->adopt(write, parts->paths[part]));
    write->incoming_rows = parts->total.rows;
    write->pending = parts->total;
    return SW_OK;
}

sw_status sw_write_partitions(sw_write *write, const sw_partition_target *target)
{
    sw_ctx *ctx = write->ctx;
    const sw_output *output = write->output;
    const sw_schema *incoming = write->rows.rows->schema;
    sw_stream *rows =
        sw_conform(write->rows.rows, write->schema, output->options.path, &write->incoming_rows);
    if (write->owned_count)
        rows = refuse_rows_outside(write, rows);
    if (rows && target->reduce)
        rows = target->reduce(write, rows);
    sw_write_options options = {.compression = output->compression};
    rows = arrange(write, group_by_partition(write, rows, incoming), target->omit_partitions, &options);
    SW_NEED(ctx, rows);
    if (!target->reduce && takes_parts(write, incoming))
        return adopt_parts(write, target);

    sw_split split = target->split;
    split.key_count = write->partition_count;
    sw_writer *writer =
        sw_split_writer_new(write->heap, output->options.format, &options, &split, write->rows.keep_order);
    SW_NEED(ctx, writer);
    SW_TRY(sw_drive(ctx, rows, &writer->sink));
    write->pending = (sw_pending){write->incoming_rows, writer->bytes};
    return SW_OK;
}
