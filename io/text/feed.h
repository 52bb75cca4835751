/* Deals the text of a scan's files out to the lanes, as blocks of whole rows.
 *
 * A morsel is a run of small files, which its lane reads alone, or one chunk of a large file. Lanes take two
 * short turns for each: one to claim it, and one to cut a chunk at its last row. Between them a plain file is
 * read in parallel. Compressed data and pipes are read in the first turn, while other lanes parse. */
#pragma once

#include "io/text/catalog.h"

typedef struct sw_text_feed sw_text_feed;

/* NULL on failure. Sets *bytes to the memory that it needs. */
sw_text_feed *sw_text_feed_new(sw_heap *heap, const sw_text_catalog *catalog, const sw_scan_request *request,
                               size_t *bytes);

SW_MUST_CHECK sw_status sw_text_feed_begin(sw_text_feed *feed, int lane, int64_t morsel, bool *found);

/* The morsel's next block, valid until the lane's next call. *file is -1 at the morsel's end. */
SW_MUST_CHECK sw_status sw_text_feed_next(sw_text_feed *feed, int lane, sw_text_block *block, int *file);
