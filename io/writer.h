/* The sink that writes a stream to files in any format. Lanes encode groups of rows in parallel, and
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

typedef struct {
    sw_file *file;
    uint64_t rows, bytes;
    /* One for each column, valid during the call; NULL unless the format is native. Bounds on strings
     * are shortened, maybe within a character. */
    const sw_stats *stats;
} sw_written_file;

/* Where a split writer's files come from. The calls are made on any lane, one at a time, and one file is
 * closed before the next is opened. */
typedef struct {
    /* The last columns of each batch, after those of the options' schema. They are not written. Rows with
     * equal keys (floats by bit pattern) come together. With no keys there is at most one series of files. */
    int key_count;
    uint64_t file_bytes; /* A file that has reached this size gets no more groups; 0 is no limit. */
    /* `key` is valid during the call. */
    sw_status (*open)(void *arg, const sw_value *key, sw_file **file);
    sw_status (*close)(void *arg, const sw_written_file *written); /* The file is complete. */
    void *arg;
    bool is_temporary; /* The files are soon read and removed, so they need not reach the disk. */
} sw_split;

sw_split sw_one_file(sw_file *file);

/* Writes each run of equal keys to a file of its own; no rows make no file. Keys need `keep_order`. */
sw_writer *sw_split_writer_new(sw_heap *heap, const sw_file_format *format, const sw_write_options *options,
                               const sw_split *split, bool keep_order);
