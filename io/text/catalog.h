/* All that is known of a scan's text files. It is the source's format_state, and so outlives a restart. */
#pragma once

#include <pthread.h>

#include "io/text/input.h"
#include "io/text/syntax.h"

/* A pipe is read once, so its first megabytes are kept. One that ends within them is as good as a file. */
typedef struct {
    sw_text_input *input;
    sw_buffer start;
    bool has_ended;
    bool is_spent; /* A stream has read on from it. */
} sw_text_pipe;

typedef struct {
    const char *name;             /* For messages. */
    const sw_text_layout *layout; /* NULL if it is empty. */
    sw_text_pipe *pipe;
    uint64_t size;

    sw_text_compression compression;
    uint32_t input_kib; /* The memory that reading it takes. */
} sw_text_file;

/* An estimate, if it is compressed. */
static inline uint64_t sw_text_bytes(const sw_text_file *file)
{
    const uint64_t typical_expansion = 4;
    return file->size * (file->compression == SW_UNCOMPRESSED ? 1 : typical_expansion);
}

typedef struct {
    sw_source *source;
    const sw_text_syntax *syntax;
    sw_text_file *files;
    sw_text_columns *columns;
    pthread_mutex_t survey_lock;

    /* From the rows that were sampled. */
    size_t row_bytes, longest_row;
} sw_text_catalog;

/* Opens a file at its first row. Fails if it is no longer the file that was described. Of a pipe, it gives
 * only what was kept, unless `to_the_end`. NULL on failure. */
sw_text_input *sw_catalog_open(const sw_text_catalog *catalog, sw_heap *heap, int file, bool to_the_end);

/* Whether a file's bytes are its text, so that they can be read in any order. */
bool sw_catalog_is_plain(const sw_text_catalog *catalog, int file);
/* Whether all the input can be read again. */
bool sw_catalog_can_repeat(const sw_text_catalog *catalog);

/* Completes the sample of pipes that were slow to start. Sets *has_changed if that changes the schema. */
SW_MUST_CHECK sw_status sw_catalog_await_pipes(sw_text_catalog *catalog, bool *has_changed);

/* Reads every row for its types alone, and replaces source->file_schema. Safe while other lanes read. */
SW_MUST_CHECK sw_status sw_catalog_survey(sw_text_catalog *catalog);
