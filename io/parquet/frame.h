/* Writes two kinds of zstd frame (RFC 8878) that need no compressor. Text that draws evenly on a few
 * characters, such as hexadecimal ids, has a Huffman code whose words are all of one length. Coding it is
 * then bit-packing, which is ten times faster than zstd's coder for any code. */
#pragma once

#include "core/codec/alphabet.h"

/* The bytes that a frame for `size` may take. */
size_t sw_pq_frame_bound(size_t size);

/* Stores `plain` up to `packed_from`, and packs the rest, which is empty or has 64 bytes or more, all in
 * `alphabet`. Needs slack on both sides. Returns the end. */
char *sw_pq_put_frame(sw_str plain, size_t packed_from, sw_alphabet alphabet, char *to);
