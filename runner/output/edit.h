/* The next version of a native table, while a commit works it out. */
#pragma once

#include "io/native/manifest.h"
#include "runner/output/internal.h"

/* The data files in a write's draft. They are numbered from 0, since another commit may come first. */
typedef struct {
    sw_write *write;
    unsigned file_mode;
    sw_buffer files;  /* Of sw_table_file. */
    uint64_t count;   /* Of all that were written. */
    sw_heap *open;    /* Holds the file that is being written. */
    sw_stats *bounds; /* For each column of the incoming rows; kept only where it is stored as ints. */
} sw_staged_files;

typedef struct {
    sw_write *write;
    sw_staged_files *staged;
    sw_manifest next;
    uint64_t first_staged;  /* A file's number in `next` is this plus its number in the draft. */
    int stored_count;       /* The first files of `next` were in the table before; later ones came in. */
    uint64_t file_rows_max; /* Of a file that the commit writes. */
    const sw_value *owned[SW_PARTITION_COLUMNS_MAX]; /* The write's, in the types of `next`. */
} sw_table_edit;

/* ---- modes.c ---- */

/* Works out edit->next from the table as it is, which is NULL if there is none. */
SW_MUST_CHECK sw_status sw_edit_apply(sw_table_edit *edit, const sw_manifest *stored,
                                      const sw_commit_record *record);

/* ---- rewrite.c ---- */

/* The callbacks that make a split writer add to `staged->files`. */
sw_split sw_stage_split(sw_staged_files *staged, uint64_t file_bytes);

SW_MUST_CHECK sw_status sw_stage_table(sw_write *write, const char *table); /* Takes all its files. */

const char *sw_edit_file_path(const sw_table_edit *edit, sw_heap *heap, const sw_table_file *file);

/* Those columns of the files, which are read under `schema`. A column one past its last is each row's number
 * among all the files. `predicate` may be NULL. What the scan needs besides lives in `heap`. */
sw_stream *sw_edit_scan(const sw_table_edit *edit, sw_heap *heap, const sw_schema *schema,
                        const sw_table_file *files, int file_count, const int *columns, int column_count,
                        const sw_expr *predicate);

/* Gives, in rising order, the ranges of rows that must go, by their numbers in the whole table. After the
 * last it sets *first to UINT64_MAX. */
typedef sw_status (*sw_row_ranges)(void *arg, uint64_t *first, uint64_t *end);

/* Takes those rows out of edit->next, and writes anew only the files that hold both kinds. */
SW_MUST_CHECK sw_status sw_edit_drop_rows(sw_table_edit *edit, sw_row_ranges ranges, void *arg);

/* Writes files of one partition as one. */
SW_MUST_CHECK sw_status sw_edit_join_files(sw_table_edit *edit, const sw_table_file *files, int count,
                                           sw_table_file *joined);

/* ---- compact.c ---- */

/* The places of the table's files, in a stable order by partition. NULL on failure. */
int *sw_files_by_partition(sw_heap *heap, const sw_manifest *table);

/* Where the partition that starts at places[first] ends. */
int sw_partition_end(const sw_manifest *table, const int *places, int first);

/* Joins small files in the partitions that the commit wrote to. */
SW_MUST_CHECK sw_status sw_edit_compact(sw_table_edit *edit);

/* ---- merge.c ---- */

/* Refuses a key or an order_by that the incoming rows lack. */
SW_MUST_CHECK sw_status sw_merge_check(sw_write *write);

/* Settles duplicates among incoming rows, if sorting them by partition would lose their order. */
sw_stream *sw_merge_reduce(sw_write *write, sw_stream *rows);

/* Keeps one row of each key. `stored` is the table before the commit, or NULL. */
SW_MUST_CHECK sw_status sw_edit_merge(sw_table_edit *edit, const sw_manifest *stored);
