/* The as-of join. It first reads the right side's key to see whether that is ascending as a whole, since a
 * match cannot be given while a later right row might still be a better one.
 *
 * If it is, both sides stream: merged if there are no groups, and for a backward join past a table of each
 * group's latest row. In every other case, and for the rows that are left if that table gives up, both sides
 * are sorted by group and merged, and the matches are sorted back into place. */
#include "exec/asof/match.h"
#include "exec/map.h"
#include "exec/window/broadcast.h"

typedef struct {
    sw_sequence sequence;
    sw_stream *left, *right; /* The right one has the `by` keys, the `on` key and the payload. */
    sw_asof_keys keys;
    bool right_ascending;
    int64_t resume_at; /* The first left row that is still to be given; -1 if none is. */
    int *columns;      /* Among the left side's and the payload. */
} asof_stream;

typedef struct {
    sw_serial serial;
    sw_asof_order order;
    bool *ascending; /* NULL if the join fails without that. */
} order_check;

static sw_status check_rows(sw_serial *serial, const sw_batch *rows, sw_table *out, size_t *taken)
{
    (void)out;
    order_check *check = (order_check *)serial;
    size_t fall = *taken;
    SW_TRY(check->ascending ? sw_asof_find_fall(&check->order, rows, 0, &fall)
                            : sw_asof_require_order(&check->order, rows, 0));
    serial->stopped = fall < *taken;
    if (check->ascending)
        *check->ascending = !serial->stopped;
    return sw_asof_order_advance(&check->order, rows, 0, *taken);
}

static sw_status check_right(asof_stream *asof)
{
    static const sw_serial_class kind = {.step = check_rows};
    static const sw_sink_class takes_no_rows = {0};
    sw_ctx *ctx = asof->sequence.stream.ctx;
    sw_stream *key = sw_again_range(asof->right, asof->keys.by_count, 1);
    order_check *check = sw_serial_new(key, sizeof *check, &kind, sw_schema_new(ctx->run));
    SW_NEED(ctx, check);
    SW_TRY(sw_asof_order_init(&check->order, check->serial.stream.heap, "right", key->schema, 0, 0));
    asof->right_ascending = true;
    check->ascending = asof->keys.by_count ? &asof->right_ascending : NULL;
    return sw_drive(ctx, &check->serial.stream, &(sw_sink){.ops = &takes_no_rows});
}

static bool can_keep_latest(const asof_stream *asof)
{
    const sw_field *fields = asof->right->schema->fields;
    /* It would hold few such rows, and starting over then takes more memory than sorting from the start. */
    if (sw_batch_memory(asof->right->ctx, asof->right->schema) > sw_memory_total(asof->right->ctx) / 16)
        return false;
    /* The table tells floats apart by their bits, and a join does not. */
    for (int i = 0; i < asof->keys.by_count; i++)
        if (fields[i].type.kind == SW_FLOAT)
            return false;
    return asof->keys.strategy == SW_ASOF_BACKWARD &&
           sw_storage_of(fields[asof->keys.by_count].type) == SW_INTS;
}

static sw_status join_streaming(asof_stream *asof, sw_stream **joined)
{
    sw_sequence *sequence = &asof->sequence;
    const bool grouped = asof->keys.by_count;
    if (grouped && !can_keep_latest(asof))
        return SW_OK;
    if (!sw_fit_together(asof->left, asof->right))
        SW_TRY(sw_sequence_spool(sequence, &asof->right));
    SW_TRY(sw_sequence_keep(sequence, &asof->right));
    if (!asof->right_ascending)
        SW_TRY(check_right(asof));
    if (!asof->right_ascending)
        return SW_OK;
    asof->resume_at = -1;
    if (!sw_fit_together(asof->left, asof->right))
        SW_TRY(sw_sequence_spool(sequence, &asof->left));
    if (grouped) {
        SW_TRY(sw_sequence_keep(sequence, &asof->left));
        *joined = sw_asof_latest(sw_again(asof->left), sw_again(asof->right), &asof->keys,
                                 sequence->memory / 3, &asof->resume_at);
    } else {
        *joined = sw_asof_merge(asof->left, asof->right, &asof->keys);
    }
    SW_NEED(sequence->stream.ctx, *joined);
    return SW_OK;
}

static sw_status join_by_group(asof_stream *asof, sw_stream **joined)
{
    sw_sequence *sequence = &asof->sequence;
    sw_heap *heap = sequence->stream.heap;
    const int by_count = asof->keys.by_count, payload = asof->right->schema->count - by_count - 1;
    const sw_sort_key *by = sw_leading_keys(heap, by_count, 0);
    int *left_columns = SW_NEW(heap, int, by_count + 1);
    sw_asof_keys keys = asof->keys;
    keys.left_by = sw_column_range(heap, 0, by_count);
    keys.left_on = by_count;
    SW_NEED(sequence->stream.ctx, by && left_columns && keys.left_by);
    memcpy(left_columns, asof->keys.left_by, sizeof *left_columns * (size_t)by_count);
    left_columns[by_count] = asof->keys.left_on;

    sw_stream *right = sw_sort(asof->right, by, by_count);
    SW_TRY(sw_sequence_keep(sequence, &right));
    SW_TRY(sw_sequence_keep(sequence, &asof->left));
    sw_stream *left = sw_with_position(asof->left->again(asof->left, left_columns, by_count + 1), "");
    sw_stream *matches = sw_asof_merge(sw_sort(left, by, by_count), right, &keys);
    *joined =
        sw_zip_by_position(sequence, sw_again(asof->left), sw_pick_range(matches, by_count + 1, 1 + payload));
    *joined = sw_slice(*joined, asof->resume_at, INT64_MAX);
    asof->resume_at = -1;
    SW_NEED(sequence->stream.ctx, *joined);
    return SW_OK;
}

static sw_status next_part(sw_sequence *sequence, sw_stream **part)
{
    asof_stream *asof = (asof_stream *)sequence;
    const sw_schema *schema = sequence->stream.schema;
    sw_stream *joined = NULL;
    if (!sequence->parts)
        SW_TRY(join_streaming(asof, &joined));
    if (!joined && asof->resume_at >= 0)
        SW_TRY(join_by_group(asof, &joined));
    *part = sw_pick(joined, asof->columns, schema->count);
    if (*part)
        (*part)->schema = schema;
    return SW_OK;
}

sw_stream *sw_join_asof(sw_stream *left, sw_stream *right, const sw_asof_spec *spec)
{
    if (!left || !right)
        return NULL;
    sw_ctx *ctx = left->ctx;
    sw_schema *schema = sw_schema_new(ctx->run);
    asof_stream *asof = sw_sequence_new(ctx, sizeof *asof, schema, next_part, 2);
    if (!asof)
        return NULL;
    sw_stream *stream = &asof->sequence.stream;
    int *right_columns = SW_NEW(stream->heap, int, spec->by_count + 1 + spec->column_count);
    asof->columns = SW_NEW(stream->heap, int, spec->column_count);
    asof->keys = (sw_asof_keys){SW_COPY(stream->heap, spec->left_by, spec->by_count), spec->by_count,
                                spec->left_on, spec->strategy, spec->tolerance};
    if (!right_columns || !asof->columns || !asof->keys.left_by)
        return NULL;
    int width = 0;
    for (; width < spec->by_count; width++)
        right_columns[width] = spec->right_by[width];
    right_columns[width++] = spec->right_on;
    for (int i = 0, payload = 0; i < spec->column_count; i++) {
        const sw_join_column column = spec->columns[i];
        const bool from_left = column.left >= 0;
        asof->columns[i] = from_left ? column.left : left->schema->count + payload++;
        if (!from_left)
            right_columns[width++] = column.right;
        const sw_field *field =
            from_left ? &left->schema->fields[column.left] : &right->schema->fields[column.right];
        if (sw_schema_add(schema, column.name, field->type) != SW_OK)
            return NULL;
    }
    asof->left = left;
    asof->right = sw_pick(right, right_columns, width);
    asof->right_ascending = spec->right_ascending;
    if (!asof->right)
        return NULL;
    sw_sequence_adopt(&asof->sequence, asof->right);
    sw_sequence_adopt(&asof->sequence, left);
    stream->row_estimate = left->row_estimate;
    return stream;
}
