/* Lets lanes do one step of their morsels in morsel order: read a pipe, carry a running total, place
 * bytes in a file. Every morsel that is begun must be passed, also one that is empty or not found. */
#pragma once

#include "core/ctx.h"

typedef struct sw_turn sw_turn;

sw_turn *sw_turn_new(sw_heap *heap);
void sw_turn_reset(sw_turn *turn); /* For a new round. */

/* Waits until all earlier morsels are passed. Fails if the query does meanwhile. */
SW_MUST_CHECK sw_status sw_turn_wait(sw_turn *turn, int64_t morsel);
bool sw_turn_has_come(sw_turn *turn, int64_t morsel);

/* Never waits: a morsel that has no use for its turn may pass ahead of earlier ones. */
void sw_turn_pass(sw_turn *turn, int64_t morsel);
