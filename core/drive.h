/* sw_drive in steps, for an operator that looks at its first rows before it settles on a method. */
#pragma once

#include "core/stream.h"

typedef struct {
    sw_ctx *ctx;
    sw_stream *input; /* NULL once it has ended. */
    size_t input_memory, sink_memory;
    int64_t round_start; /* The sink's number for the round's first morsel. */
    int64_t next_morsel; /* Within the round. */
} sw_driver;

/* Splits the free memory, and prepares the input's first round. */
SW_MUST_CHECK sw_status sw_driver_start(sw_driver *driver, sw_ctx *ctx, sw_stream *input, size_t sink_wants);

/* The same when the caller has settled what the input may hold. */
SW_MUST_CHECK sw_status sw_driver_start_within(sw_driver *driver, sw_stream *input, size_t input_memory);

/* Pushes at most `waves` morsels on each lane; INT64_MAX runs to the end. It calls only the sink's push
 * and end_morsel, so another sink may take the next step. */
SW_MUST_CHECK sw_status sw_driver_run(sw_driver *driver, sw_sink *sink, int64_t waves);

/* What operators may plan with while no lane runs: the free memory, less a margin for the strings of
 * batches under way. It is rounded, so that the length of a path does not change a plan. */
size_t sw_memory_spare(const sw_ctx *ctx);
