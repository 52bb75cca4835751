/* The names in a Parquet or text dataset that Spillway writes: ROOT/day=2026-01-02/part-00000.parquet.
 * Names and values are percent-encoded, and a null is __HIVE_DEFAULT_PARTITION__.
 *
 * ROOT/_spillway has an empty file for each partition column, whose name holds the column's place, name
 * and type. They are empty because some engines take any other file in a dataset for data. */
#pragma once

#include "core/buffer.h"
#include "core/type.h"

#define SW_DATASET_MARKER "_spillway"
#define SW_NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

/* Appends "a=1/b=x" and a NUL that `size` does not count, for the first `count` keys. */
SW_MUST_CHECK sw_status sw_partition_path(const sw_schema *keys, const sw_value *values, int count,
                                          sw_buffer *out);

/* The value that the text after the "=" stands for. Clears *known if it is no value of that type. */
SW_MUST_CHECK sw_status sw_partition_value(sw_heap *heap, sw_type type, sw_str text, sw_value *value,
                                           bool *known);

/* Decodes %XX, and adds a NUL. Its data is NULL on failure. */
sw_str sw_percent_decode(sw_heap *heap, sw_str text);

/* The partition columns of the dataset at `root`, outermost first; NULL if Spillway did not write it. */
SW_MUST_CHECK sw_status sw_dataset_keys(sw_heap *heap, const char *root, const sw_schema **keys);

/* The name of the marker's file for one key. NULL on failure. */
char *sw_dataset_key_name(sw_heap *heap, const sw_schema *keys, int key);
