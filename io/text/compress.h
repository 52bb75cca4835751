/* Compresses a run of text as one gzip member or zstd frame. Those may follow each other in a file. */
#pragma once

#include "io/format.h"

/* What a compressor holds at most, for text up to a megabyte or so. */
#define SW_COMPRESSOR_BYTES (1 * SW_MIB)

/* Starts as {.heap, .kind}. */
typedef struct {
    sw_heap *heap;
    sw_text_compression kind;
    void *state;
} sw_text_compressor;

SW_MUST_CHECK sw_status sw_text_compress(sw_text_compressor *compressor, sw_str text, sw_buffer *out);
