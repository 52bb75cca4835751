/* Writes a file's footer, in parts. */
#pragma once

#include "io/format.h"
#include "io/parquet/chunk_writer.h"

/* Starts with `options` and `columns`. */
typedef struct {
    sw_write_options options;
    const pq_output_column *columns;
    int64_t rows;
    size_t group_count;
} pq_footer_writer;

/* `index` has the group's rows as an int64_t, and then each chunk's summary. */
SW_MUST_CHECK sw_status sw_pq_put_group(pq_footer_writer *footer, sw_str index, uint64_t offset,
                                        sw_buffer *part);

/* What stands before the groups' parts, and what ends the file after them. */
SW_MUST_CHECK sw_status sw_pq_put_footer(const pq_footer_writer *footer, uint64_t parts_size,
                                         sw_buffer *before, sw_buffer *after);
