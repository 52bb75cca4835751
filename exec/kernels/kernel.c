#include "exec/kernels/kernel.h"

SW_VECTORIZED static void and_into(uint8_t *restrict to, const uint8_t *restrict from, size_t rows)
{
    for (size_t i = 0; i < rows; i++)
        to[i] &= from[i];
}

void sw_run_keep_valid(sw_run *run, const uint8_t *valid)
{
    if (!valid)
        return;
    if (run->out->has_nulls)
        and_into(run->out->valid, valid, run->rows);
    else
        memcpy(run->out->valid, valid, run->rows);
    run->out->has_nulls = true;
}

void sw_run_reject(sw_run *run, size_t row, const char *reason)
{
    if (!sw_run_wants(run, row))
        return;
    if (!run->reason)
        memset(run->rejected, 0, run->rows);
    run->reason = reason;
    run->rejected[row] = 1;
    sw_run_null(run, row);
}

char *sw_run_more_text(sw_run *run, size_t size)
{
    sw_ctx *ctx = sw_heap_ctx(run->heap);
    if (size > SW_ROW_BYTES_MAX) {
        run->status = sw_fail(ctx, SW_DATA, "%s makes a value larger than a row may be (%zu MiB)",
                              run->call->function->doc.name, SW_ROW_BYTES_MAX / SW_MIB);
        return NULL;
    }
    char *text = sw_arena_take(&run->out->text, size);
    if (text && run->out->text.bytes <= run->text_limit)
        return text;
    run->status = text ? SW_TOO_MUCH_TEXT : sw_ctx_status(ctx);
    return NULL;
}

sw_status sw_run_copy_text(sw_run *run, size_t row, sw_str text)
{
    char *copy = sw_run_text(run, row, text.size);
    if (!copy)
        return run->status;
    if (text.size)
        memcpy(copy, text.data, text.size);
    return SW_OK;
}
