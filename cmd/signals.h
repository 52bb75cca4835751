/* Turns signals into a cancel, so that a run stops at its next block and cleans up. */
#pragma once

#include "core/ctx.h"

void handle_signals(void);

/* The context that a signal cancels from now on; NULL for none. */
void cancel_on_signal(sw_ctx *ctx);

int caught_signal(void); /* 0 if there was none. */
