/* The text of a file, from its start to its end: decompressed, and converted to UTF-8. */
#pragma once

#include "io/source.h"

typedef struct sw_text_input sw_text_input;

struct sw_text_input {
    sw_heap *heap; /* Its own: freeing it closes the input. */
    sw_file *file; /* NULL for a replay. */
    sw_text_compression compression;
    uint64_t file_bytes; /* Read so far. */

    /* Why the text ended early, if it did. It is for the caller to report, after the rows before it. */
    const char *damage;

    sw_str head; /* Given first; then comes `rest`, if any. */
    sw_text_input *rest;
    struct sw_decompressor *decompressor;
    sw_str packed; /* Read, and not yet expanded. */
    char *packed_space;
    struct sw_recoder *recoder;
};

/* `compression` is what the name says. With `peek`, a file that its name calls plain may show otherwise by
 * its first bytes. `encoding` may be NULL. NULL on failure. */
sw_text_input *sw_text_input_open(sw_heap *parent, const sw_input_file *listed,
                                  sw_text_compression compression, bool peek, const char *encoding);

/* Gives text that was read earlier, and then what `rest` has left. Both are borrowed. */
sw_text_input *sw_text_input_replay(sw_heap *parent, sw_str head, sw_text_input *rest);

/* Gives at least a byte, or none at the end. */
SW_MUST_CHECK sw_status sw_text_input_read_some(sw_text_input *input, char *to, size_t size, size_t *got);
/* Fills `to`, unless the text ends. */
SW_MUST_CHECK sw_status sw_text_input_read(sw_text_input *input, char *to, size_t size, size_t *got);
SW_MUST_CHECK sw_status sw_text_input_skip(sw_text_input *input, uint64_t size);
