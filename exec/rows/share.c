/* One input for several readers. Unless it can be opened again, the first reader spools it, and the last
 * one to reach the end frees the spool. */
#include "exec/operators.h"
#include "exec/sequence.h"
#include "spill/spool.h"

typedef struct {
    sw_stream *input;
    sw_partitioner *spool;
    int readers_left;
} shared_rows;

typedef struct {
    sw_sequence sequence;
    shared_rows *shared;
} share_stream;

static sw_status open_copy(sw_sequence *sequence, sw_stream **part)
{
    sw_ctx *ctx = sequence->stream.ctx;
    shared_rows *shared = ((share_stream *)sequence)->shared;
    if (sequence->parts) {
        if (!--shared->readers_left)
            sw_partitioner_free(shared->spool);
        return SW_OK;
    }
    if (!shared->spool) {
        /* It outlasts this reader's grant, and other shares may be alive too. */
        shared->spool = sw_spool(ctx->run, shared->input, sequence->memory / 4);
        SW_NEED(ctx, shared->spool);
    }
    sequence->held = sw_partitioner_bytes(shared->spool);
    *part = sw_bucket_stream(shared->spool, 0);
    return SW_OK;
}

sw_status sw_share(sw_ctx *ctx, sw_stream *input, int count, sw_stream **copies)
{
    SW_NEED(ctx, input);
    if (input->again) {
        for (int i = 0; i < count; i++) {
            copies[i] = sw_again(input);
            SW_NEED(ctx, copies[i]);
        }
        return SW_OK;
    }
    shared_rows *shared = SW_NEW(ctx->run, shared_rows, 1);
    SW_NEED(ctx, shared);
    *shared = (shared_rows){.input = input, .readers_left = count};
    for (int i = 0; i < count; i++) {
        share_stream *copy = sw_sequence_new(ctx, sizeof *copy, input->schema, open_copy, 2);
        SW_NEED(ctx, copy);
        copy->shared = shared;
        copies[i] = &copy->sequence.stream;
        copies[i]->row_estimate = input->row_estimate;
        copies[i]->least_memory = sw_batch_memory(ctx, input->schema);
    }
    return SW_OK;
}
