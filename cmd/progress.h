/* A thread that shows how far a query is: a bar on a terminal, and now and then a plain line in a log. */
#pragma once

#include "core/ctx.h"
#include "runner/side_thread.h"

typedef struct {
    const sw_ctx *ctx;
    bool counts_values; /* The context is a backfill's, whose progress is in values and not in bytes. */
    double started;
    sw_side_thread side;
} progress;

/* It shows nothing for a quiet context, which is one that takes no notes. */
void progress_start(progress *self, const sw_ctx *ctx, bool counts_values);
void progress_stop(progress *self);
