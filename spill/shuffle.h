/* A partitioner's buckets in a named file, for other processes to read. It lasts for one run.
 *
 *     pages | the sw_shuffle_page of each, bucket by bucket | an sw_shuffle_entry for each bucket
 */
#pragma once

#include "spill/partitioner.h"

typedef struct {
    uint64_t offset, size;
} sw_shuffle_page;

typedef struct {
    uint64_t rows, list_offset, page_count;
    uint64_t list_checksum, checksum; /* The second is of the fields before it. */
} sw_shuffle_entry;

typedef struct sw_shuffle_writer sw_shuffle_writer;

/* It writes under a name of its own. NULL on failure. */
sw_shuffle_writer *sw_shuffle_writer_new(sw_heap *parent, const char *path, int bucket_count, bool ordered);
/* Empties a sealed partitioner into the file. In each bucket, its rows follow those so far. */
SW_MUST_CHECK sw_status sw_shuffle_append(sw_shuffle_writer *writer, sw_partitioner *partitioner);
/* Renames the file to `path`, unless another attempt was there first. */
SW_MUST_CHECK sw_status sw_shuffle_publish(sw_shuffle_writer *writer);

typedef struct {
    const char *prefix; /* A file's name is this and its number. */
    int first_file, file_count;
    int bucket, bucket_count;
} sw_shuffle_source;

/* One bucket of each file in turn. Its row_estimate is exact. NULL on failure. */
sw_stream *sw_shuffle_read(sw_ctx *ctx, const sw_schema *schema, sw_shuffle_source source);

char *sw_shuffle_path(sw_heap *heap, const char *prefix, int number);
/* A name beside `path` that no other attempt has. */
char *sw_attempt_path(sw_heap *heap, const char *path);
/* Renames an attempt's file or directory to `path`; the first one stays. */
SW_MUST_CHECK sw_status sw_attempt_publish(sw_ctx *ctx, const char *attempt, const char *path);
