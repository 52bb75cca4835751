/* A partitioner's buckets in a named file, for other processes to read. It lasts for one run.
 *
 *     pages, bucket by bucket | the blocks of each page, a uint32_t | an sw_shuffle_entry for each bucket
 */
#pragma once

#include "spill/partitioner.h"

typedef struct {
    uint64_t offset, rows; /* Of its first page, and in all its pages. */
    uint64_t sizes_offset, page_count;
    uint64_t checksum; /* Of the fields above. */
} sw_shuffle_entry;

/* Empties a sealed partitioner into a new file, and renames that to `path` unless another attempt was
 * there first. */
SW_MUST_CHECK sw_status sw_shuffle_write(sw_partitioner *partitioner, int bucket_count, bool ordered,
                                         const char *path);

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
