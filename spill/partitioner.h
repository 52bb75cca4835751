/* Sends rows to numbered buckets that spill, and reads a bucket back. Aggregation, joins, sort, windows
 * and spools all stand on it, and differ only in how a row picks its bucket.
 *
 * Memory: the share that it is given. Each lane packs rows into chunks and appends those to their
 * bucket's pages; full pages stay in memory while the share lasts, and then go to disk. */
#pragma once

#include "core/stream.h"
#include "core/table.h"

typedef struct sw_partitioner sw_partitioner;

/* A number of buckets for an input of about that many rows (-1 if unknown): enough that each is worked
 * in cache, if `memory` has pages for so many. */
int sw_bucket_count(const sw_ctx *ctx, const sw_schema *schema, int64_t row_estimate, size_t memory);
/* The same for `rows` rows like those of one bucket, whose text is known and not guessed. */
int sw_bucket_count_like(const sw_partitioner *partitioner, int bucket, int64_t rows, size_t memory);

/* With `ordered`, a bucket gives its rows back in the order of the input. Without, in some repeatable
 * order, which costs less when morsels are small. */
sw_partitioner *sw_partitioner_new(sw_heap *parent, const sw_schema *schema, int bucket_count, size_t memory,
                                   bool ordered);
void sw_partitioner_free(sw_partitioner *partitioner); /* NULL is ignored. */

/* Call it as a sink's push. `buckets` has a number for each row; NULL sends all to bucket 0. */
SW_MUST_CHECK sw_status sw_partitioner_add(sw_partitioner *partitioner, int lane, int64_t morsel,
                                           const sw_batch *rows, const uint16_t *buckets);

/* Picks buckets by the hash of the first `key_count` columns. Rows of one bucket spread out again under
 * another `depth`. */
SW_MUST_CHECK sw_status sw_partitioner_add_hashed(sw_partitioner *partitioner, int lane, int64_t morsel,
                                                  const sw_batch *rows, int key_count, int depth);

/* The buckets that sw_partitioner_add_hashed picks. */
void sw_hash_to_buckets(const sw_batch *rows, int key_count, int depth, int bucket_count, uint16_t *buckets);

/* Ends the input, or later frees more memory: spills until at most `keep` bytes stay. No lane may run. */
SW_MUST_CHECK sw_status sw_partitioner_seal(sw_partitioner *partitioner, size_t keep);
size_t sw_partitioner_bytes(const sw_partitioner *partitioner);      /* What it holds in memory. */
size_t sw_partitioner_kept_bytes(const sw_partitioner *partitioner); /* The part that a seal can spill. */

typedef struct {
    uint64_t rows;
    uint64_t stored_bytes; /* Encoded. */
    uint64_t text_bytes;   /* Of its strings. */
    uint64_t load_bytes;   /* The memory that sw_bucket_load takes. */
} sw_bucket_size;

sw_bucket_size sw_bucket_measure(const sw_partitioner *partitioner, int bucket);
sw_bucket_size sw_partitioner_measure(const sw_partitioner *partitioner); /* All buckets together. */

/* Frees a bucket's memory and disk space. Lanes may drop different buckets at once. */
void sw_bucket_drop(sw_partitioner *partitioner, int bucket);

/* One lane's reader of a sealed partitioner. A bucket can be read any number of times. */
typedef struct sw_bucket_reader sw_bucket_reader;

/* It reads ahead within `memory`, and takes more only to load a bucket whole, or for one long row. */
sw_bucket_reader *sw_bucket_reader_new(sw_heap *parent, sw_partitioner *partitioner, size_t memory);
void sw_bucket_reader_free(sw_bucket_reader *reader);              /* NULL is ignored. */
size_t sw_bucket_reader_memory(const sw_partitioner *partitioner); /* Besides what it reads ahead. */

/* Starts on a bucket. `upcoming` is the one that it will open next, to be read ahead; or -1. */
SW_MUST_CHECK sw_status sw_bucket_open(sw_bucket_reader *reader, int bucket, int upcoming);
SW_MUST_CHECK sw_status sw_bucket_next(sw_bucket_reader *reader,
                                       const sw_batch **batch); /* NULL at the end. */

/* Stops reading a bucket before its end, so that it may be dropped. */
void sw_bucket_close(sw_bucket_reader *reader);

/* In place of sw_bucket_open: gives only about `pages` of the bucket's pages, evenly spread. Sets *rows to
 * roughly how many rows those hold. */
SW_MUST_CHECK sw_status sw_bucket_open_sample(sw_bucket_reader *reader, int bucket, size_t pages,
                                              uint64_t *rows);

/* In place of open and next: the whole bucket as one batch, valid until the reader's next call. */
SW_MUST_CHECK sw_status sw_bucket_load(sw_bucket_reader *reader, int bucket, int upcoming,
                                       const sw_batch **rows);

/* A bucket as a parallel stream, to split one that is too large. Close it before the partitioner goes. */
sw_stream *sw_bucket_stream(sw_partitioner *partitioner, int bucket);
