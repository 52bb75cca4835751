/* The parts of sw_native_format. */
#pragma once

#include "io/native/layout.h"
#include "io/source.h"

typedef struct {
    sw_native_summary summary;
    const sw_schema *schema;         /* Files that are alike share one. */
    uint64_t first_group, first_row; /* Among those of all files. */
} sw_native_file;

/* A source's format_state: one for each file, and one more for the totals. */
static inline const sw_native_file *sw_native_files(const sw_source *source)
{
    return source->format_state;
}

sw_status sw_native_describe(sw_source *source);
sw_stream *sw_native_read(sw_source *source, const sw_scan_request *request);
sw_encoder *sw_native_new_encoder(sw_heap *heap, const sw_write_options *options);

/* Opens a file of the source, and checks its ends. `description` gets its bytes. */
SW_MUST_CHECK sw_status sw_native_open(sw_heap *heap, const sw_input_file *input, sw_file **file,
                                       sw_native_summary *summary, sw_buffer *description);
