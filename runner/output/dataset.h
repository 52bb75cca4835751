/* What dataset.c, which writes and commits, needs to know of the dataset that is there. */
#pragma once

#include "runner/output/internal.h"

/* The tree in a write's draft. */
typedef struct {
    sw_write *write;
    const sw_schema *keys;
    sw_buffer partitions; /* The directory of each, and a line end. */
    size_t partition_count;
    uint64_t index; /* Of the last file, within its partition. */
    sw_heap *open;  /* Holds the file that is being written. */
    char last_file[PATH_MAX];
} sw_dataset_draft;

/* The columns of the stored dataset. Where it does not say, as text does not of types, those of the
 * incoming rows stand in. Call it under the output's mutex. */
SW_MUST_CHECK sw_status sw_dataset_schema(sw_write *write, const sw_schema *keys, const sw_schema **schema);

/* Links all that the commit does not replace into the write's tree, and counts the data files among it. */
SW_MUST_CHECK sw_status sw_dataset_link_others(sw_write *write, size_t *data_files);

/* A hash of the data files in and below those directories, each of which is followed by a line end. */
uint64_t sw_dataset_stamp(sw_output *output, sw_ctx *ctx, sw_str partitions);
