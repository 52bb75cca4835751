/* The file that a writer is filling: its header, its groups, and its footer.
 * One thread at a time may use it. */
#pragma once

#include "io/write/appender.h"
#include "io/write/key.h"
#include "io/writer.h"

typedef struct {
    sw_heap *heap;
    sw_encoder *encoder;
    sw_split split;
    size_t footer_memory; /* More of the footer than this waits in a temporary file. */
    size_t write_memory;
    uint64_t total_rows, total_bytes;

    sw_heap *file_heap; /* NULL while no file is open. */
    sw_appender output;
    sw_buffer key, footer;
    uint64_t rows;
    sw_file *parked;
    uint64_t parked_bytes;
} sw_write_target;

SW_MUST_CHECK sw_status sw_target_open(sw_write_target *target, const sw_buffer *key);

/* Appends a group, to a new file if its key or the size of the open one calls for that. */
SW_MUST_CHECK sw_status sw_target_add(sw_write_target *target, const sw_buffer *key, const sw_buffer *group,
                                      const sw_buffer *index, uint64_t rows);

/* Ends the open file, if any. */
SW_MUST_CHECK sw_status sw_target_close(sw_write_target *target);
