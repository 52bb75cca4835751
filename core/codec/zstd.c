#define ZSTD_STATIC_LINKING_ONLY /* For the allocator; the shared library exports these calls too. */
#include "core/codec/zstd.h"

ZSTD_CCtx *sw_zstd_compressor(sw_heap *heap)
{
    return ZSTD_createCCtx_advanced((ZSTD_customMem){sw_alloc_hook, sw_free_hook, heap});
}

ZSTD_DCtx *sw_zstd_decompressor(sw_heap *heap)
{
    return ZSTD_createDCtx_advanced((ZSTD_customMem){sw_alloc_hook, sw_free_hook, heap});
}

sw_status sw_zstd_append(ZSTD_CCtx *compressor, int level, sw_str plain, sw_buffer *out)
{
    const size_t bound = ZSTD_compressBound(plain.size);
    SW_TRY(sw_buffer_reserve(out, bound));
    const size_t size =
        ZSTD_compressCCtx(compressor, out->data + out->size, bound, plain.data, plain.size, level);
    /* A lack of memory is already recorded, and stands. */
    SW_ASSERT(sw_heap_ctx(out->heap), !ZSTD_isError(size));
    out->size += size;
    return SW_OK;
}
