/* The manifest of a native table: one version's schema, data files and commit records.
 *
 *   TABLE/manifest    replaced by a rename at each commit
 *   TABLE/readers     empty; readers hold locks on it (io/native/pin.h)
 *   TABLE/data/N.swb  immutable data files, whose numbers are never used again
 *
 * A data file holds the partition columns too. It may lack columns that were added after it, or have
 * narrower types. docs/native-format.md has the layout. */
#pragma once

#include <inttypes.h>

#include "core/buffer.h"
#include "core/type.h"

#define SW_TABLE_MANIFEST "manifest"
#define SW_TABLE_READERS "readers"
#define SW_TABLE_DATA "data"
#define SW_TABLE_FILE_ENDING ".swb"
#define SW_TABLE_FILE_PATH "%s/" SW_TABLE_DATA "/%08" PRIu64 SW_TABLE_FILE_ENDING

/* Neighbouring rows of a file that were committed under one key. */
typedef struct {
    uint64_t rows;
    uint64_t owner; /* Of the commit's record; 0 for none. */
} sw_table_span;

typedef struct {
    uint64_t number;
    uint64_t rows, bytes;
    const sw_value *partition; /* One for each of partition_by. */
    const sw_table_span *spans;
    int span_count;
} sw_table_file;

typedef struct {
    uint64_t owner; /* A hash of the record's key; never 0. */
    uint8_t fingerprint[16];
} sw_table_record;

typedef struct {
    sw_heap *heap;
    uint64_t version;     /* Rises with each commit. */
    uint64_t next_number; /* For a new file. */
    const sw_schema *schema;
    const int *partition_by; /* Columns of the schema, as are the next two. */
    int partition_count;
    const sw_sort_key *sorted_by; /* Over all files together. */
    int sorted_by_count;
    const int *unique_by; /* No two rows are equal in all of these. */
    int unique_count;
    sw_table_file *files; /* In the order of the rows. */
    int file_count;
    sw_table_record *records; /* Oldest first. */
    int record_count;
} sw_manifest;

/* Whether the path is a directory that Spillway made as a native table, whole or not. */
bool sw_is_native_table(const char *path);

/* The current version, whose files stay on disk until the heap is freed. It holds no descriptor.
 * NULL on failure; damage is SW_DATA. */
sw_manifest *sw_manifest_open(sw_heap *heap, const char *table);

/* The same without keeping the files: for the holder of the table's lock. */
sw_manifest *sw_manifest_read(sw_heap *heap, const char *table);

SW_MUST_CHECK sw_status sw_manifest_encode(const sw_manifest *manifest, sw_buffer *out);

uint64_t sw_manifest_rows(const sw_manifest *manifest);

/* "TABLE/data/N.swb". NULL on failure. */
char *sw_table_file_path(sw_heap *heap, const char *table, uint64_t number);
