/* Finds the files that a scan's paths stand for. */
#pragma once

#include "io/source.h"

typedef struct {
    sw_input_file file;
    int table;            /* In the listing's tables; -1 if it is not a table's. */
    size_t searched_from; /* Where the part of its path starts that was found by a search. */
    bool by_name;         /* A path or pattern named it; it did not just lie in a directory. */
    size_t order;         /* In which it was found. */
} sw_listed_file;

typedef struct {
    const char *path;
    uint64_t inode; /* When it was entered. */
} sw_listed_directory;

typedef struct {
    sw_heap *heap;                        /* For the paths and manifests. */
    sw_buffer files, directories, tables; /* Of sw_listed_file, sw_listed_directory and sw_table_version. */
} sw_listing;

/* Adds what a file name, directory, glob or "-" stands for. SW_NO_INPUT if that is nothing. */
SW_MUST_CHECK sw_status sw_listing_add(sw_listing *listing, const char *path, bool missing_ok);

/* Whether a commit exchanged a directory while it was being listed. */
bool sw_listing_is_torn(const sw_listing *listing);

bool sw_has_inode(const char *path, uint64_t inode);

/* Fills in source->partition_schema and each file's partition, from `key=value` directories. */
SW_MUST_CHECK sw_status sw_find_partitions(sw_source *source, sw_listed_file *files, size_t count);
