/* The file of rows that could not be read: CSV with the columns file, line, reason and row. */
#pragma once

#include "io/source.h"

typedef struct {
    sw_source *source;
    struct sw_draft *draft;
    int64_t count;
    const char *first; /* Its place and reason, for a message. */
} sw_rejects;

/* Those of one lane, on their way to the file. Starts as {.text.heap}. */
typedef struct {
    sw_buffer text;
    int64_t count;
    const char *first;
} sw_reject_list;

/* Makes the draft, which lives as long as the attempt. */
SW_MUST_CHECK sw_status sw_rejects_start(sw_rejects *rejects, sw_source *source);

SW_MUST_CHECK sw_status sw_reject(sw_reject_list *list, const char *path, int64_t line, const char *reason,
                                  sw_str row);

/* Writes the list and empties it. One lane at a time, in row order. Fails past a given max_rejects. */
SW_MUST_CHECK sw_status sw_rejects_write(sw_rejects *rejects, sw_reject_list *list);

/* Fails past the default limit, which depends on the number of rows that were read. */
SW_MUST_CHECK sw_status sw_rejects_finish(const sw_rejects *rejects, int64_t good_rows);
