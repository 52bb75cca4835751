/* The sink that writes a stream to a file in any format. Lanes encode groups of rows in parallel, and
 * the groups are placed in morsel order. It neither syncs nor publishes. */
#pragma once

#include "io/file.h"
#include "io/format.h"

typedef struct {
    sw_sink sink;
    uint64_t rows, bytes; /* Written; final after the drive. */
} sw_writer;

/* If `keep_order` is false, rows of different morsels may be mixed, in a repeatable way. */
sw_writer *sw_writer_new(sw_heap *heap, const sw_file_format *format, const sw_write_options *options,
                         sw_file *file, bool keep_order);
