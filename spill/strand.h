/* A strand is one lane's part of one bucket: its pages in order, the earlier ones on disk and the later
 * ones in memory. A spilled page costs two bytes here, since pages lie end to end in growing extents. */
#pragma once

#include "spill/affixes.h"
#include "spill/page.h"
#include "spill/partitioner.h"

typedef struct {
    uint32_t page, offset;
} sw_strand_place;

/* Where the chunks of a group of morsels start. A group is all with the same `morsel >> mark_shift`. */
typedef struct {
    int64_t morsel;
    uint64_t rows_before;
    sw_strand_place place;
} sw_strand_mark;

typedef struct {
    uint64_t rows, text_bytes, bytes; /* The last two as stored. */
    sw_affix_bytes affix_bytes;
    uint32_t page_count, spilled_count;
    sw_buffer kept; /* Pointers to the pages in memory, after `kept_gone` that have been spilled. */
    size_t kept_gone;
    sw_buffer extents, page_blocks;
    uint32_t spilled_blocks, free_blocks; /* The free ones are those of the last extent. */
    sw_buffer marks;
    int mark_shift;
} sw_strand;

void sw_strand_init(sw_strand *strand, sw_heap *heap);
void sw_strand_release(sw_strand *strand, sw_spill_space *space); /* It is empty afterwards. */

/* Notes that a chunk of this morsel starts at `offset` in the page that will be added next. */
SW_MUST_CHECK sw_status sw_strand_mark_chunk(sw_strand *strand, int64_t morsel, size_t offset);
SW_MUST_CHECK sw_status sw_strand_add(sw_strand *strand, sw_page *page);

/* Spills its oldest page in memory, which it must have, and says how much memory that frees. */
SW_MUST_CHECK sw_status sw_strand_spill(sw_strand *strand, sw_spill_space *space, sw_page_writer *writer,
                                        size_t *freed);

sw_page *sw_strand_kept_page(const sw_strand *strand, uint32_t page);
sw_extent sw_strand_spilled_page(const sw_strand *strand, uint32_t page);

/* The first mark at or after a morsel that starts a group; past the last, one for the strand's end. */
sw_strand_mark sw_strand_seek(const sw_strand *strand, int64_t morsel);

/* What the files of spill/ share of a partitioner. */
typedef struct {
    sw_heap *heap; /* Lasts as long as the partitioner. */
    sw_ctx *ctx;
    sw_spill_space *space;
    const sw_schema *schema;
    bool has_strings;
    size_t chunk_rows, page_size;
    sw_strand *strands; /* ctx->lanes of them for each bucket. */
} sw_strand_set;

const sw_strand_set *sw_partitioner_strands(const sw_partitioner *partitioner);

/* Starts a reader on the rows of morsels [first, end), both of which start groups in every strand. */
SW_MUST_CHECK sw_status sw_bucket_open_range(sw_bucket_reader *reader, int bucket, int64_t first,
                                             int64_t end);
