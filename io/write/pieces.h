/* One Parquet or text file from several processes. Each encodes a piece, and one joins them without decoding.
 *
 *     groups | for each: its offset, the size of its index, and the index | the size of that list
 */
#pragma once

#include "io/writer.h"

/* As sw_writer_new, but no rows leave the file empty. */
sw_writer *sw_piece_writer_new(sw_heap *heap, const sw_file_format *format, const sw_write_options *options,
                               sw_file *file, bool keep_order);

/* Writes a whole file from the pieces at those paths, and gives its size. */
SW_MUST_CHECK sw_status sw_join_pieces(sw_heap *heap, const sw_file_format *format,
                                       const sw_write_options *options, sw_file *file,
                                       const char *const *paths, int count, uint64_t *bytes);
