/* The output half of an operator that partitions its input. Each bucket that fits in a lane's memory is
 * a morsel. One that does not is handed to a nested stream, mostly the same operator again, whose rounds
 * take its place. */
#pragma once

#include "spill/partitioner.h"

typedef struct sw_bucket_walk sw_bucket_walk;

enum { SW_WALK_PARTITIONERS = 2 };

typedef struct {
    /* Consumes the input, and sets `partitioners` and `bucket_count`. The walk seals them. */
    sw_status (*fill)(sw_bucket_walk *walk, size_t memory);
    /* What a lane needs to work the bucket, besides its readers' read-ahead and batch. */
    uint64_t (*work_bytes)(sw_bucket_walk *walk, int bucket);
    /* The stream for a bucket that needs too much; the buckets stay until it has ended. If splitting
     * cannot help, it leaves *nested NULL, and the bucket becomes a morsel all the same. */
    sw_status (*split)(sw_bucket_walk *walk, int bucket, sw_stream **nested);

    /* Makes one lane's state for a round, on a heap that goes with the round. */
    void *(*new_lane)(sw_bucket_walk *walk, sw_heap *heap, sw_bucket_reader *const *readers);
    sw_status (*begin)(sw_bucket_walk *walk, void *lane, int bucket, int upcoming);
    sw_status (*next)(sw_bucket_walk *walk, void *lane, const sw_batch **batch);
} sw_bucket_walk_class;

/* The first member of the operator's struct. */
struct sw_bucket_walk {
    sw_stream stream;
    const sw_bucket_walk_class *ops;
    sw_partitioner *partitioners[SW_WALK_PARTITIONERS]; /* The second may be NULL. */
    int bucket_count;
    size_t lane_memory; /* What work_bytes may be. */

    /* If `fill` sets this, the walk gives that stream's rows, and needs no buckets. */
    sw_stream *nested;

    /* For a nested walk, the one whose `nested_bucket` is its input. `split` sets it. */
    const sw_bucket_walk *parent;

    bool filled;
    int next_bucket, nested_bucket;
    size_t read_ahead;
    sw_heap *round;
    int *morsel_buckets, morsel_count;
    struct sw_walk_lane *lanes;
};

/* An elastic stream in a zeroed struct of `size` bytes. */
void *sw_bucket_walk_new(sw_ctx *ctx, const sw_bucket_walk_class *ops, size_t size, const sw_schema *schema);

/* How many buckets the rows of `input` want, in the walk's partitioner number `index`. */
int sw_walk_bucket_count(const sw_bucket_walk *walk, int index, const sw_stream *input, size_t memory);
