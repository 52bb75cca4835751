/* Decompresses a large page of plain values a stretch at a time. Some writers make one page of a whole
 * column chunk, which may be larger than the memory limit.
 * Memory: the zstd window, and one stretch or one value. */
#pragma once

#include "core/codec/zstd.h"
#include "io/parquet/metadata.h"

/* Starts as {.values = {.heap = heap}}. */
typedef struct {
    ZSTD_DCtx *zstd;
    sw_buffer values;
    pq_window *input;
    const char *column; /* For messages. */
    const pq_page *page;
    size_t stored_done, plain_left;
} pq_page_stream;

/* What a stream of that page would hold, or 0 if it is better read whole. */
SW_MUST_CHECK sw_status sw_pq_page_stream_bytes(pq_window *input, int codec, int physical,
                                                const pq_page *page, size_t *bytes);

/* Leaves the page's `level_kinds` blocks of levels in `levels`, as the page has them. */
SW_MUST_CHECK sw_status sw_pq_page_stream_start(pq_page_stream *stream, pq_window *input, const char *column,
                                                const pq_page *page, int level_kinds, sw_buffer *levels);

/* Extends *rest, the unused bytes of earlier calls, and lowers *count to the whole values in it, which are at
 * least one. A `width` of 0 means that each value starts with its length. */
SW_MUST_CHECK sw_status sw_pq_page_stream_fill(pq_page_stream *stream, size_t width, sw_str *rest,
                                               size_t *count);
