/* Two streams side by side. The right one is read in step with the left, from a spool if it blocks. */
#include "exec/map.h"
#include "exec/operators.h"
#include "exec/rows/beside.h"
#include "exec/sequence.h"
#include "exec/serial.h"

typedef struct {
    sw_serial serial;
    sw_reader *right;
    sw_vector *vectors;
} zip_stream;

static sw_status fail_heights(const sw_serial *serial, const char *shorter)
{
    return sw_fail(
        serial->stream.ctx, SW_DATA,
        "hstack needs frames of equal height, but the %s one ends after %lld rows; use a join to match "
        "rows by a key",
        shorter, (long long)serial->row);
}

static sw_status copy_right(sw_serial *serial, const sw_batch *rows, sw_table *out, size_t *taken)
{
    zip_stream *zip = (zip_stream *)serial;
    sw_reader *right = zip->right;
    SW_TRY(sw_reader_fill(right));
    if (!right->batch)
        return fail_heights(serial, "right");
    const sw_batch rest = sw_batch_slice(right->batch, right->row,
                                         SW_MIN(rows->rows, right->batch->rows - right->row), zip->vectors);
    *taken = sw_rows_within(&rest, 0, serial->step_bytes, NULL);
    right->row += *taken;
    return sw_table_append(out, &rest, NULL, *taken);
}

static sw_status expect_end(sw_serial *serial, sw_table *out)
{
    (void)out;
    sw_reader *right = ((zip_stream *)serial)->right;
    SW_TRY(sw_reader_fill(right));
    return right->batch ? fail_heights(serial, "left") : SW_OK;
}

static sw_stream *zip_in_step(sw_stream *left, sw_stream *right)
{
    static const sw_serial_class kind = {.attaches = true, .step = copy_right, .finish = expect_end};
    zip_stream *zip = right ? sw_serial_new(left, sizeof *zip, &kind, right->schema) : NULL;
    if (!zip)
        return NULL;
    zip->right = sw_serial_read(&zip->serial, right);
    zip->vectors = SW_NEW(zip->serial.stream.heap, sw_vector, right->schema->count);
    return zip->right && zip->vectors ? &zip->serial.stream : NULL;
}

/* The step needs only the left side's row counts, so a side that can be opened again is not buffered. */
static sw_stream *zip_steady(sw_stream *left, sw_stream *right)
{
    if (left && left->again)
        return sw_side_by_side(left, zip_in_step(sw_again_range(left, 0, 0), right));
    return zip_in_step(left, right);
}

typedef struct {
    sw_sequence sequence;
    sw_stream *left, *right;
} blocking_zip;

static sw_status spool_right(sw_sequence *sequence, sw_stream **part)
{
    blocking_zip *zip = (blocking_zip *)sequence;
    SW_TRY(sw_sequence_spool(sequence, &zip->right));
    *part = zip_steady(zip->left, zip->right);
    return SW_OK;
}

sw_stream *sw_zip(sw_stream *left, sw_stream *right)
{
    if (!left || !right || (!right->elastic && sw_fit_together(left, right)))
        return zip_steady(left, right);
    const sw_schema *schema = sw_schemas_beside(left->ctx, left->schema, right->schema);
    blocking_zip *zip = sw_sequence_new(left->ctx, sizeof *zip, schema, spool_right, 1);
    if (!zip)
        return NULL;
    sw_sequence_adopt(&zip->sequence, zip->left = left);
    sw_sequence_adopt(&zip->sequence, zip->right = right);
    return &zip->sequence.stream;
}
