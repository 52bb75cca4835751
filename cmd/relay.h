/* While a result is written to a terminal, standard output is a pipe, and a thread passes on what comes
 * through it with its control characters escaped. */
#pragma once

#include <stdio.h>

#include "core/ctx.h"
#include "runner/side_thread.h"

typedef struct {
    FILE *terminal;
    int pipe;
    sw_side_thread side;
} relay;

SW_MUST_CHECK sw_status relay_start(relay *self, sw_ctx *ctx);
void relay_stop(relay *self); /* A zeroed one is ignored. */
