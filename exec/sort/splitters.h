/* Cuts the range of a sort key into buckets of about equal size, from a sample. A key that fills a
 * bucket by itself gets one of its own. */
#pragma once

#include "exec/sort/words.h"
#include "spill/partitioner.h"

typedef struct sw_splitters sw_splitters;

/* Samples one bucket of a sealed partitioner, which has rows, within `memory`. Makes at most
 * `bucket_count` buckets, but at least three, so that every bucket of unequal keys lacks some row. */
sw_splitters *sw_splitters_new(sw_heap *heap, sw_partitioner *from, int bucket, const sw_schema *schema,
                               sw_key_list keys, int bucket_count, size_t memory);

int sw_splitters_bucket_count(const sw_splitters *splitters);
bool sw_splitters_keys_equal(const sw_splitters *splitters, int bucket);

/* Safe from several lanes. */
void sw_splitters_route(const sw_splitters *splitters, const sw_batch *rows, uint16_t *buckets);
