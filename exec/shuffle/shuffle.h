/* The operators at the two ends of a shuffle between processes, by the rules in exec/operators.h. */
#pragma once

#include "exec/operators.h"

/* How a row picks its bucket. With nothing set, there is one bucket. */
typedef struct {
    int bucket_count;
    bool ordered; /* A bucket keeps the order of its rows. */

    const sw_expr *const *hashed; /* Rows that are equal in these meet. */
    int hashed_count;

    const sw_sort_key *ranged; /* Buckets are rising ranges of these keys. */
    int ranged_count;
    sw_stream *sample; /* Of those keys alone; the same for every sender. */

    int parts_per_bucket; /* If set, rows go back by the part that sw_tag noted. */
} sw_route;

/* Runs the stream into one shuffle file (spill/shuffle.h). */
SW_MUST_CHECK sw_status sw_send(sw_ctx *ctx, sw_stream *rows, const sw_route *route, const char *path);

/* About `count` rows, evenly spread, of those columns. */
sw_stream *sw_sample(sw_stream *rows, const int *columns, int column_count, int count);

/* Adds the last two columns of `schema`: the part, and each row's position in it. */
sw_stream *sw_tag(sw_stream *rows, const sw_schema *schema, int part);

/* An aggregation in two halves. Its arrays are borrowed. */
typedef struct {
    const sw_named_expr *keys, *calls;
    int key_count, call_count;
    const sw_schema *input;
} sw_grouping;

bool sw_grouping_merges(sw_grouping grouping);
const sw_schema *sw_partial_schema(sw_ctx *ctx, sw_grouping grouping); /* The keys, and then the states. */
sw_stream *sw_partial_states(sw_stream *rows, sw_grouping grouping, int part);
sw_stream *sw_merge_states(sw_stream *states, sw_grouping grouping); /* Its row_estimate must be exact. */
