/* Aggregates as windows: each row gets the results of its group. */
#pragma once

#include "exec/sequence.h"

/* `rows` has `again`, and `groups` has its columns `keys` and then the results. Runs `groups`, and gives
 * `beside`, which has as many rows as `rows` and starts with their columns, with the results appended.
 * Only from the sequence's step. NULL on failure. */
sw_stream *sw_broadcast(sw_sequence *sequence, sw_stream *rows, const int *keys, int key_count,
                        sw_stream *groups, sw_stream *beside);

/* Appends `results` to `beside`. They have a position first, and come in any order. */
sw_stream *sw_zip_by_position(sw_sequence *sequence, sw_stream *beside, sw_stream *results);
