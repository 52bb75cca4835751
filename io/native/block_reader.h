/* Reads the pages of one column of one group, in rising order. It touches only the chunks that hold the
 * pages that are asked for. */
#pragma once

#include "core/codec/zstd.h"
#include "io/native/layout.h"

/* What the columns of one lane share. */
typedef struct {
    sw_file *file;
    ZSTD_DCtx *decompressor; /* Made on first use, on the heap of `stored`. */
    sw_buffer stored;
} sw_chunk_source;

typedef struct {
    const sw_field *field; /* As the file has it. */
    sw_native_block block; /* What is left of it. */
    size_t entry_count;    /* Of its dictionary, whose pages come first. */
    size_t next_page;      /* The one that `pages` starts with. */
    size_t chunk_end;      /* The first that `pages` does not hold. */
    sw_bytes pages;
    sw_buffer chunk;
    sw_column space;
    struct sw_loaded_dictionary *dictionary;
} sw_block_reader;

void sw_block_reader_init(sw_block_reader *reader, sw_heap *heap, const sw_field *field);

/* Starts on a block, and gives its statistics, which borrow from the group's directory. */
sw_stats sw_block_reader_start(sw_block_reader *reader, sw_native_block block);

/* Decodes the `number`th page. The caller sets `rows` and the picks of `page`. */
SW_MUST_CHECK sw_status sw_block_read(sw_block_reader *reader, sw_chunk_source *source, size_t number,
                                      sw_page page, sw_vector *out);
