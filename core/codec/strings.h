/* Encodes 1 to SW_BATCH_ROWS strings: the start and end that all share, then what lies between, packed
 * if its alphabet is small, then the sizes. */
#pragma once

#include "core/buffer.h"
#include "core/codec/numbers.h"

enum { SW_BOUND_BYTES = 48 };

/* Short, loose bounds on strings. Zeroed, they cover none. */
typedef struct {
    bool any;
    bool high_is_cut; /* Strings that start with `high` are covered too. */
    uint8_t low_size, high_size;
    char low[SW_BOUND_BYTES], high[SW_BOUND_BYTES];
} sw_text_bounds;

void sw_text_bounds_merge(sw_text_bounds *into, const sw_text_bounds *other);

/* Appends the strings, and widens `bounds` to cover them. `bytewise` is as for numbers. */
SW_MUST_CHECK sw_status sw_encode_strs(const sw_str *values, size_t count, bool bytewise,
                                       sw_text_bounds *bounds, sw_buffer *out);

/* Decodes `picked` of the `count` strings: those in `rows`, or all if that is NULL. They point into the
 * input or the arena. Clears *is_ascii unless they are. */
SW_MUST_CHECK sw_status sw_decode_strs(sw_bytes *in, size_t count, const uint32_t *rows, size_t picked,
                                       sw_arena *text, sw_str *values, bool *is_ascii);
