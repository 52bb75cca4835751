/* Runs work on the lanes. Threads last for one call, so an idle query has none. */
#pragma once

#include "core/ctx.h"

/* Runs `work` once on each lane, and waits for all. Call it only while no lane runs. */
SW_MUST_CHECK sw_status sw_parallel(sw_ctx *ctx, sw_status (*work)(void *arg, int lane), void *arg);

/* Runs `work` on each of `count` items, and waits for all. The caller's lane takes them, and so does any
 * other that has nothing to do. So timing picks the lane, and must not change what an item comes to.
 * A helper costs a thread's start: call it only for work of some tenths of a millisecond or more. */
SW_MUST_CHECK sw_status sw_share_work(sw_ctx *ctx, int lane, size_t count,
                                      sw_status (*work)(void *arg, int lane, size_t item), void *arg);
