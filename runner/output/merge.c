/* A merge is an append, after which all rows but one of each key are dropped.
 *
 * The losers are found from the key columns alone. A table that is known to have unique keys contributes
 * only the rows that an incoming key matches. Memory: that of the operators, which all spill. */
#include "exec/map.h"
#include "exec/operators.h"
#include "runner/output/edit.h"
#include "spill/spool.h"

/* A candidate has the key columns, then these. Those that the merge has no use for are constant. */
enum { ROW, ORDER, DOOMED, EXTRA_COLUMNS };

sw_status sw_merge_check(sw_write *write)
{
    sw_ctx *ctx = write->ctx;
    const sw_output_options *options = &write->output->options;
    const sw_schema *incoming = write->rows.rows->schema;
    for (int key = 0; key < options->key_count; key++)
        SW_NEED(ctx, sw_output_column(ctx, incoming, "key", options->key[key]) >= 0);
    if (options->order_by)
        SW_NEED(ctx, sw_output_column(ctx, incoming, "order_by", options->order_by) >= 0);
    return SW_OK;
}

static int *key_columns(sw_write *write, const sw_schema *schema)
{
    const sw_output_options *options = &write->output->options;
    int *columns = SW_NEW(write->heap, int, options->key_count);
    for (int key = 0; columns && key < options->key_count; key++)
        columns[key] = sw_schema_find(schema, options->key[key]);
    return columns;
}

static bool is_subset(const int *part, int part_count, const int *whole, int whole_count)
{
    int found = 0;
    for (int i = 0; i < part_count; i++)
        for (int j = 0; j < whole_count; j++)
            found += part[i] == whole[j];
    return found == part_count;
}

/* The greatest row of each key by the column `order` (-1 for none); of equals, the last. */
static sw_stream *winners_of(sw_stream *rows, const int *keys, int key_count, int order)
{
    if (order >= 0)
        rows = sw_sort(rows, &(sw_sort_key){.column = order}, 1);
    return keys ? sw_unique(rows, keys, key_count, true) : NULL;
}

sw_stream *sw_merge_reduce(sw_write *write, sw_stream *rows)
{
    const sw_output_options *options = &write->output->options;
    const int *keys = key_columns(write, write->schema);
    if (keys && is_subset(write->partition_by, write->partition_count, keys, options->key_count))
        return rows;
    if (options->order_by)
        write->rows.sorted_by_count = 0;
    const int order = options->order_by ? sw_schema_find(write->schema, options->order_by) : -1;
    return winners_of(rows, keys, options->key_count, order);
}

typedef struct {
    sw_table_edit *edit;
    sw_ctx *ctx;
    sw_heap *heap;
    const sw_schema *schema;
    const int *keys;
    int key_count;
    bool *is_read; /* For each column of the table. */
} merger;

static const sw_expr *read_column(merger *self, int column)
{
    self->is_read[column] = true;
    return sw_expr_column(self->heap, self->schema->fields[column].name, self->schema->fields[column].type);
}

/* The same expression over the table's types, which may be wider than those that it was bound to. */
static const sw_expr *rebind(merger *self, const sw_expr *expr)
{
    if (expr->kind == SW_EXPR_COLUMN)
        return read_column(self, sw_schema_find_alike(self->schema, expr->column));
    const sw_expr **args = SW_NEW(self->heap, const sw_expr *, expr->arg_count);
    bool changed = false;
    for (int i = 0; args && i < expr->arg_count; i++) {
        args[i] = rebind(self, expr->args[i]);
        if (!args[i])
            return NULL;
        changed |=
            !sw_expr_equal(args[i], expr->args[i]) || !sw_type_equal(args[i]->type, expr->args[i]->type);
    }
    if (!args || !changed)
        return args ? expr : NULL;
    if (expr->kind == SW_EXPR_ITEMS)
        return sw_expr_items(self->heap, args, expr->arg_count);
    return sw_expr_call(self->heap, expr->function, args, expr->arg_count);
}

static const sw_expr *literal(merger *self, sw_type type, int64_t value)
{
    return sw_expr_literal(self->heap, type, (sw_value){.i = value});
}

/* The expressions of a candidate, but for ROW. */
static sw_named_expr *candidate_columns(merger *self)
{
    const sw_write *write = self->edit->write;
    const char *order_by = write->output->options.order_by;
    sw_named_expr *columns = SW_NEW(self->heap, sw_named_expr, self->key_count + EXTRA_COLUMNS);
    if (!columns)
        return NULL;
    for (int key = 0; key < self->key_count; key++)
        columns[key] =
            (sw_named_expr){sw_format(self->heap, "key%d", key), read_column(self, self->keys[key])};
    const sw_expr *no = literal(self, SW_TYPE(SW_BOOL), false);
    sw_named_expr *extra = columns + self->key_count;
    extra[ROW] = (sw_named_expr){"row", no};
    extra[ORDER] =
        (sw_named_expr){"order", order_by ? read_column(self, sw_schema_find(self->schema, order_by)) : no};
    extra[DOOMED] = (sw_named_expr){"doomed", no};
    if (write->rows.delete_when)
        extra[DOOMED].expr = SW_CALL(self->heap, "fill_null", rebind(self, write->rows.delete_when), no);
    for (int i = 0; i < self->key_count + EXTRA_COLUMNS; i++)
        if (!columns[i].name || !columns[i].expr)
            return NULL;
    return columns;
}

/* The candidates in files [first, end) of the table. */
static sw_stream *scan_candidates(merger *self, int first, int end, const sw_expr *predicate)
{
    const sw_manifest *table = &self->edit->next;
    const int width = self->schema->count;
    sw_named_expr *columns = candidate_columns(self);
    int *read = SW_NEW(self->heap, int, width + 1);
    if (!columns || !read)
        return NULL;
    int count = 0;
    for (int column = 0; column <= width; column++)
        if (column == width || self->is_read[column])
            read[count++] = column;
    sw_stream *rows = sw_edit_scan(self->edit, self->heap, self->schema, table->files + first, end - first,
                                   read, count, predicate);
    if (!rows)
        return NULL;
    const uint64_t rows_before = sw_manifest_rows(&(sw_manifest){.files = table->files, .file_count = first});
    const sw_expr *row = sw_expr_column(self->heap, rows->schema->fields[count - 1].name, SW_INT64);
    row = SW_CALL(self->heap, "add", row, literal(self, SW_INT64, (int64_t)rows_before));
    columns[self->key_count + ROW].expr = row;
    return row ? sw_project(rows, columns, self->key_count + EXTRA_COLUMNS) : NULL;
}

/* What a stored row must satisfy to match an incoming key. It lets the scan pass over whole blocks. */
static const sw_expr *within_incoming_keys(merger *self)
{
    const sw_schema *incoming = self->edit->write->schema;
    const sw_expr *all = literal(self, SW_TYPE(SW_BOOL), true);
    for (int key = 0; key < self->key_count; key++) {
        const sw_field *field = &self->schema->fields[self->keys[key]];
        const int column = sw_schema_find(incoming, field->name);
        const sw_stats *bounds = &self->edit->staged->bounds[column];
        if (!sw_type_equal(field->type, incoming->fields[column].type) || !bounds->no_nulls ||
            !bounds->has_min || !bounds->has_max)
            continue;
        const sw_expr *value = read_column(self, self->keys[key]);
        const sw_expr *above = SW_CALL(self->heap, "ge", value, literal(self, field->type, bounds->min.i));
        const sw_expr *below = SW_CALL(self->heap, "le", value, literal(self, field->type, bounds->max.i));
        all = SW_CALL(self->heap, "and_", all, SW_CALL(self->heap, "and_", above, below));
    }
    return sw_expr_fold(self->heap, all);
}

/* The left rows that have, or lack, a match in the leading `key_count` columns of both sides. */
static sw_stream *filter_by(merger *self, sw_join_kind kind, sw_stream *left, sw_stream *right, int key_count)
{
    const int *keys = sw_column_range(self->heap, 0, key_count);
    sw_join_column *columns = left ? SW_NEW(self->heap, sw_join_column, left->schema->count) : NULL;
    if (!keys || !columns)
        return NULL;
    for (int i = 0; i < left->schema->count; i++)
        columns[i] = (sw_join_column){left->schema->fields[i].name, i, -1};
    const sw_join_spec spec = {.kind = kind,
                               .left_keys = keys,
                               .right_keys = keys,
                               .key_count = key_count,
                               .nulls_match = true,
                               .columns = columns,
                               .column_count = left->schema->count};
    return sw_join(left, right, &spec);
}

/* Stored rows come first, so that an incoming row wins a tie. */
static sw_stream *all_candidates(merger *self, bool stored_are_unique)
{
    const int stored = self->edit->stored_count, all = self->edit->next.file_count;
    if (!stored_are_unique || !stored)
        return scan_candidates(self, 0, all, NULL);
    const sw_expr *within = within_incoming_keys(self);
    if (!within)
        return NULL;
    sw_stream *keys = sw_pick_range(scan_candidates(self, stored, all, NULL), 0, self->key_count);
    sw_stream *near = scan_candidates(self, 0, stored, within->kind == SW_EXPR_LITERAL ? NULL : within);
    sw_stream *parts[] = {filter_by(self, SW_JOIN_SEMI, near, keys, self->key_count),
                          scan_candidates(self, stored, all, NULL)};
    return sw_concat(parts, 2);
}

/* The numbers of the rows that go, in rising order. */
static sw_stream *losing_rows(merger *self, bool stored_are_unique)
{
    const int extra = self->key_count;
    sw_stream *copies[2];
    sw_stream *candidates = all_candidates(self, stored_are_unique);
    if (!candidates || sw_share(self->ctx, candidates, 2, copies) != SW_OK)
        return NULL;
    const int order = self->edit->write->output->options.order_by ? extra + ORDER : -1;
    sw_stream *winners = winners_of(copies[0], sw_column_range(self->heap, 0, extra), self->key_count, order);
    const sw_expr *stays =
        SW_CALL(self->heap, "not_", sw_expr_column(self->heap, "doomed", SW_TYPE(SW_BOOL)));
    if (!stays)
        return NULL;
    sw_stream *survivors = sw_pick_range(sw_filter(winners, stays), extra + ROW, 1);
    sw_stream *losers = filter_by(self, SW_JOIN_ANTI, sw_pick_range(copies[1], extra + ROW, 1), survivors, 1);
    return sw_sort(losers, &(sw_sort_key){0}, 1);
}

typedef struct {
    sw_bucket_reader *reader;
    const sw_batch *batch;
    size_t next;
} loser_reader;

static sw_status next_loser(void *arg, uint64_t *first, uint64_t *end)
{
    loser_reader *losers = arg;
    if (!losers->batch || losers->next == losers->batch->rows) {
        SW_TRY(sw_bucket_next(losers->reader, &losers->batch));
        losers->next = 0;
    }
    *first = losers->batch ? (uint64_t)losers->batch->columns[0].ints[losers->next++] : UINT64_MAX;
    *end = *first + 1;
    return SW_OK;
}

static sw_status drop_losers(merger *self, bool stored_are_unique)
{
    sw_ctx *ctx = self->ctx;
    sw_stream *rows = losing_rows(self, stored_are_unique);
    sw_partitioner *spool = rows ? sw_spool(self->heap, rows, sw_memory_total(ctx) / 16) : NULL;
    loser_reader losers = {.reader = spool ? sw_bucket_reader_new(self->heap, spool, SW_MIB) : NULL};
    SW_NEED(ctx, losers.reader);
    SW_TRY(sw_bucket_open(losers.reader, 0, -1));
    SW_TRY(sw_edit_drop_rows(self->edit, next_loser, &losers));
    sw_bucket_reader_free(losers.reader);
    sw_partitioner_free(spool);
    return SW_OK;
}

sw_status sw_edit_merge(sw_table_edit *edit, const sw_manifest *stored)
{
    sw_write *write = edit->write;
    const sw_schema *schema = edit->next.schema;
    merger self = {edit,
                   write->ctx,
                   write->heap,
                   schema,
                   key_columns(write, schema),
                   write->output->options.key_count,
                   SW_NEW(write->heap, bool, schema->count)};
    SW_NEED(write->ctx, self.keys && self.is_read);
    /* Stored columns keep their places when a schema is extended. */
    const bool stored_are_unique =
        !edit->stored_count || (stored->unique_count && is_subset(stored->unique_by, stored->unique_count,
                                                                  self.keys, self.key_count));
    if (!stored_are_unique || edit->next.file_count > edit->stored_count)
        SW_TRY(drop_losers(&self, stored_are_unique));
    edit->next.unique_by = self.keys;
    edit->next.unique_count = self.key_count;
    return SW_OK;
}
