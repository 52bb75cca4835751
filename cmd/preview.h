/* The first and last rows of a result, as a table for people to read. */
#pragma once

#include "core/stream.h"
#include "core/text.h"

/* Starts zeroed. */
typedef struct {
    sw_sink sink;
    sw_heap *heap;
    int all_columns;
    int column_count; /* Those that are kept. */
    struct preview_column *columns;
    int lane_count;
    struct preview_lane *lanes;
} preview;

/* The `open` of an sw_receiver whose user is a preview. */
sw_sink *preview_open(void *user, sw_ctx *ctx, const sw_schema *schema);

void preview_print(preview *self);
