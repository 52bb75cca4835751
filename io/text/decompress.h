/* Expands gzip members or zstd frames, one after the other, as their bytes arrive. */
#pragma once

#include "io/format.h"

enum { SW_MAGIC_BYTES = 4 };

typedef struct sw_decompressor sw_decompressor;

/* By the first SW_MAGIC_BYTES of a file. */
sw_text_compression sw_compression_of(sw_str start);

sw_decompressor *sw_decompressor_new(sw_heap *heap, sw_text_compression kind); /* NULL on failure. */

/* Takes from `packed` and writes to `to`. If it does neither, it needs more bytes. Sets *damage to the
 * reason if the data cannot be expanded. */
SW_MUST_CHECK sw_status sw_decompress(sw_decompressor *self, sw_str *packed, char *to, size_t size,
                                      size_t *got, const char **damage);

/* Whether the data may end here. */
bool sw_decompressor_is_done(const sw_decompressor *self);
