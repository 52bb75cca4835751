/* A join whose build side fits in memory: all lanes probe one table as the other side streams by. */
#pragma once

#include "exec/join/plan.h"
#include "spill/partitioner.h"

/* How much of what is available a join may hold while its probe side is prepared. */
size_t sw_join_may_hold(const sw_stream *probe, size_t available);

/* Whether a build side of this size leaves enough of `memory` for the probe side to run. */
bool sw_join_fits_in_memory(const sw_hash_join *plan, sw_bucket_size build, const sw_stream *probe,
                            size_t memory);

/* Loads all the buckets of `build`, and frees it. Only while no lane runs. */
sw_stream *sw_join_in_memory(const sw_hash_join *plan, sw_partitioner *build, int bucket_count,
                             int build_side, sw_stream *probe);
