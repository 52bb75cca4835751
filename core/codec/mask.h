/* Masks: a byte of 0 or 1 for each of up to SW_BATCH_ROWS rows. They are bools, validity and run starts. */
#pragma once

#include "core/codec/bytes.h"
#include "core/limits.h"

/* Elements of an array that holds one for each row of a page, with slack. */
enum { SW_PAGE_ROOM = SW_BATCH_ROWS + SW_SLACK };

size_t sw_mask_ones(const uint8_t *mask, size_t count); /* Of any count. */

/* What sw_encode_mask writes. */
size_t sw_mask_size(size_t count, size_t ones);
char *sw_encode_mask(const uint8_t *mask, size_t count, char *out);
/* Returns the number of ones. `mask` needs slack. */
size_t sw_decode_mask(sw_bytes *in, size_t count, uint8_t *mask);

/* Copies the values of 8 or 16 bytes whose byte is 1, and returns how many. `to` needs slack,
 * and may be `values`. */
size_t sw_compact(const void *values, size_t width, const uint8_t *mask, size_t count, void *to);

/* For each row, the rank among the ones of the last one at or before it; 0 before the first. Gathering
 * by these undoes sw_compact. `mask` and `ranks` need slack. */
void sw_mask_ranks(const uint8_t *mask, size_t count, uint32_t *ranks);
