/* The file that a writer is filling: its header, the places of its groups, and its footer.
 * One thread at a time may use it. */
#pragma once

#include "io/write/key.h"
#include "io/writer.h"

typedef struct {
    sw_heap *heap;
    sw_encoder *encoder;
    sw_split split;
    size_t footer_memory; /* More of the footer than this waits in a temporary file. */
    uint64_t total_rows, total_bytes;

    sw_heap *file_heap; /* NULL while no file is open. */
    sw_file *file;
    sw_buffer key, footer;
    uint64_t rows, bytes;
    sw_file *parked;
    uint64_t parked_bytes;
} sw_write_target;

SW_MUST_CHECK sw_status sw_target_open(sw_write_target *target, const sw_buffer *key);

/* Whether a group with this key goes into the file that is open. */
bool sw_target_takes(const sw_write_target *target, const sw_buffer *key);

/* Gives a group its offset. Where the file cannot seek it also writes the group, and sets *written. */
SW_MUST_CHECK sw_status sw_target_place(sw_write_target *target, const sw_buffer *group,
                                        const sw_buffer *index, uint64_t rows, uint64_t *offset,
                                        bool *written);

/* Ends the open file, if any. All of its groups must have been written. */
SW_MUST_CHECK sw_status sw_target_close(sw_write_target *target);
