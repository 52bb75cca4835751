/* Reads a page's body: checks its checksum and undoes its codec. */
#pragma once

#include "core/codec/zstd.h"
#include "io/parquet/metadata.h"

/* Starts as {.heap = heap}. Each context is made when it is first used. */
typedef struct {
    sw_heap *heap;
    ZSTD_DCtx *zstd;
    struct inflate_state *gzip;
} pq_decompressor;

/* Leaves the page's plain bytes in `to`. `column` is for messages. */
SW_MUST_CHECK sw_status sw_pq_read_page_body(pq_decompressor *codecs, pq_window *window, const char *column,
                                             int codec, const pq_page *page, sw_buffer *to);
