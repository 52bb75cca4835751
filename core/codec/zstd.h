/* zstd contexts whose memory comes from a heap, and goes with it. NULL on failure. A call on one that
 * fails with ZSTD_error_memory_allocation has recorded SW_NO_MEMORY. */
#pragma once

#include <zstd.h>

#include "core/buffer.h"

ZSTD_CCtx *sw_zstd_compressor(sw_heap *heap);
ZSTD_DCtx *sw_zstd_decompressor(sw_heap *heap);

/* Appends one frame. */
SW_MUST_CHECK sw_status sw_zstd_append(ZSTD_CCtx *compressor, int level, sw_str plain, sw_buffer *out);
