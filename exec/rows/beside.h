/* Lays two streams side by side without a copy or a wait, because they have the same morsels. */
#pragma once

#include "core/stream.h"

/* `left` has `again`, and `right` was made from another opening of it, row for row. */
sw_stream *sw_side_by_side(sw_stream *left, sw_stream *right);

/* For a second reading that does not agree with the first. */
sw_status sw_fail_changed(sw_ctx *ctx);
