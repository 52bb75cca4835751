#include "io/text/decompress.h"

#include <isa-l/igzip_lib.h>
#define ZSTD_STATIC_LINKING_ONLY
#include <zstd_errors.h>

#include "core/codec/zstd.h"

struct sw_decompressor {
    sw_heap *heap;
    struct inflate_state *gzip;
    ZSTD_DCtx *zstd;
    bool is_between; /* A member has ended, and no other has started. */
};

sw_text_compression sw_compression_of(sw_str start)
{
    if (start.size < SW_MAGIC_BYTES)
        return SW_UNCOMPRESSED;
    const uint32_t magic = sw_load32(start.data);
    if ((magic & 0xffffff) == 0x088b1f)
        return SW_GZIP;
    const bool is_skippable = (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
    return magic == ZSTD_MAGICNUMBER || is_skippable ? SW_ZSTD : SW_UNCOMPRESSED;
}

static void start_member(struct inflate_state *gzip)
{
    isal_inflate_init(gzip);
    gzip->crc_flag = ISAL_GZIP;
}

sw_decompressor *sw_decompressor_new(sw_heap *heap, sw_text_compression kind)
{
    sw_decompressor *self = SW_NEW(heap, sw_decompressor, 1);
    if (!self)
        return NULL;
    self->heap = heap;
    if (kind == SW_GZIP) {
        if (!(self->gzip = sw_alloc(heap, sizeof *self->gzip)))
            return NULL;
        start_member(self->gzip);
        return self;
    }
    if (!(self->zstd = sw_zstd_decompressor(heap)))
        return NULL;
    /* The window may take up to half of the pool. */
    const int window_log = sw_bit_width(sw_memory_total(sw_heap_ctx(heap))) - 2;
    ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, SW_MIN(window_log, ZSTD_WINDOWLOG_MAX));
    return self;
}

static void advance(sw_str *packed, size_t size)
{
    *packed = (sw_str){packed->data + size, packed->size - size};
}

static void expand_gzip(sw_decompressor *self, sw_str *packed, char *to, size_t size, size_t *got,
                        const char **damage)
{
    struct inflate_state *gzip = self->gzip;
    if (self->is_between) {
        /* Zeros may pad a file to the size of a block. */
        while (packed->size && !packed->data[0])
            advance(packed, 1);
        if (!packed->size)
            return;
        start_member(gzip);
    }
    gzip->next_in = (uint8_t *)packed->data;
    gzip->avail_in = (uint32_t)packed->size;
    gzip->next_out = (uint8_t *)to;
    gzip->avail_out = (uint32_t)size;
    const int result = isal_inflate(gzip);
    if (result != ISAL_DECOMP_OK) {
        *damage = result == ISAL_INCORRECT_CHECKSUM ? "the gzip data is damaged: its checksum is wrong"
                                                    : "the data is damaged, or is not gzip";
        return;
    }
    *got = size - gzip->avail_out;
    advance(packed, packed->size - gzip->avail_in);
    self->is_between = gzip->block_state == ISAL_BLOCK_FINISH;
}

static const char *explain_window(sw_heap *heap, sw_str frame)
{
    ZSTD_frameHeader header;
    if (ZSTD_getFrameHeader(&header, frame.data, frame.size) != 0)
        return "its zstd window does not fit in the memory limit; raise memory";
    const size_t mib = ((size_t)1 << sw_bit_width(header.windowSize - 1)) / SW_MIB;
    return sw_format(
        heap, "its zstd window of %zu MiB needs memory = %zuMiB, or else compress it with a smaller window",
        mib, 2 * mib + mib / 4 + 16);
}

static sw_status expand_zstd(sw_decompressor *self, sw_str *packed, char *to, size_t size, size_t *got,
                             const char **damage)
{
    if (self->is_between && !packed->size)
        return SW_OK;
    ZSTD_inBuffer in = {packed->data, packed->size, 0};
    ZSTD_outBuffer out = {to, size, 0};
    const size_t result = ZSTD_decompressStream(self->zstd, &out, &in);
    if (!ZSTD_isError(result)) {
        *got = out.pos;
        advance(packed, in.pos);
        self->is_between = result == 0;
        return SW_OK;
    }
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        *damage = explain_window(self->heap, *packed);
    else if (ZSTD_getErrorCode(result) != ZSTD_error_memory_allocation)
        *damage =
            sw_format(self->heap, "the data is damaged, or is not zstd (%s)", ZSTD_getErrorName(result));
    SW_NEED(sw_heap_ctx(self->heap), *damage);
    return SW_OK;
}

sw_status sw_decompress(sw_decompressor *self, sw_str *packed, char *to, size_t size, size_t *got,
                        const char **damage)
{
    *got = 0;
    if (self->zstd)
        return expand_zstd(self, packed, to, size, got, damage);
    expand_gzip(self, packed, to, size, got, damage);
    return SW_OK;
}

bool sw_decompressor_is_done(const sw_decompressor *self)
{
    return self->is_between;
}
