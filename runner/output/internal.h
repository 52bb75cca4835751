/* What the parts of runner/output/ share. */
#pragma once

#include <limits.h>
#include <pthread.h>

#include "io/publish/draft.h"
#include "io/writer.h"
#include "runner/output/ledger.h"
#include "runner/output/output.h"

typedef struct sw_write sw_write;

/* One kind of output. `write` runs on many threads at once, and the others on one at a time. All but
 * `write` and `commit` may be NULL. */
typedef struct {
    /* Once, under the new lock: refuses a target that it may not change, and tidies up. */
    sw_status (*prepare)(sw_output *output);
    sw_status (*write)(sw_write *write);
    sw_status (*commit)(sw_write *write, const sw_commit_record *record);
    /* In place of sw_ledger_load. */
    sw_status (*load_ledger)(sw_output *output, sw_ctx *ctx);
    /* What the entry's stamp would be if it were made now. */
    uint64_t (*stamp)(sw_output *output, sw_ctx *ctx, sw_str partitions);
    /* Last, if there was a commit. */
    void (*close)(sw_output *output);
} sw_output_class;

extern const sw_output_class sw_file_output, sw_table_output, sw_dataset_output;

struct sw_output {
    const sw_output_class *ops;
    sw_heap *heap; /* Holds the lock. */
    sw_output_options options;
    sw_text_compression compression;
    bool in_place;                  /* Standard output, a device or a FIFO. */
    const char *target, *directory; /* With links followed; and its parent. */

    pthread_mutex_t mutex; /* Guards what follows, and the target. */
    sw_ledger ledger;
    bool committed;
    char newest_file[PATH_MAX]; /* Of a dataset, relative to it; empty if not known. */
};

struct sw_write {
    sw_pending pending;
    sw_output *output;
    sw_ctx *ctx;
    sw_heap *heap;
    sw_output_rows rows;
    sw_draft *draft;

    /* The rest is for tables and datasets. */
    const char *tree;        /* In the draft, laid out as the output is. */
    const sw_schema *schema; /* Of the rows as they are written, partition columns included. */
    int partition_by[SW_PARTITION_COLUMNS_MAX];
    int partition_count;
    const sw_value *owned[SW_PARTITION_COLUMNS_MAX]; /* NULL where no parameter owns the column. */
    int owned_count;
    const sw_sort_key *sorted_by; /* Of the rows as they are written. */
    int sorted_by_count;
    _Atomic uint64_t incoming_rows;
    void *state; /* Of the class. */
};

/* ---- output.c ---- */

/* Fails unless the target is absent, a file, or a directory that is empty or that Spillway wrote. */
SW_MUST_CHECK sw_status sw_output_check_replaceable(const sw_output *output, sw_ctx *ctx);

/* Whether nothing, or an empty directory, stands at the path. */
SW_MUST_CHECK sw_status sw_is_vacant(sw_ctx *ctx, const char *path, bool *vacant);

/* Loads the ledger, if that is still to do. */
SW_MUST_CHECK sw_status sw_output_need_ledger(sw_output *output, sw_ctx *ctx);

/* Syncs a directory in a draft, and puts it in the place of whatever is at `target`, which then goes with
 * the draft. */
SW_MUST_CHECK sw_status sw_publish_tree(sw_write *write, const char *tree, const char *target);

/* The ledger's entry for a commit of this run. */
sw_ledger_entry sw_entry_for(const sw_commit_record *record, uint64_t stamp);

/* Refuses a backfill's value that would replace the rows of another. */
sw_status sw_fail_rival_values(sw_write *write, const sw_commit_record *record);

/* ---- match.c ---- */

/* Gives the incoming columns the spelling of the output and its settings, where only letter case or
 * surrounding spaces differ. `stored` may be NULL. */
SW_MUST_CHECK sw_status sw_respell_columns(sw_write *write, const sw_schema *stored);

/* The schema that the output has once it takes these rows. `stored` is NULL for a new output. */
sw_schema *sw_match_schema(sw_write *write, const sw_schema *stored, const sw_schema *incoming);

/* The rows under `schema`: by name, cast exactly, and null where they lack a column. If `count` is not
 * NULL, it adds their number there. */
sw_stream *sw_conform(sw_stream *rows, const sw_schema *schema, const char *shown, _Atomic uint64_t *count);

/* The column that a setting names; -1, with the error recorded, if there is none. */
int sw_output_column(sw_ctx *ctx, const sw_schema *schema, const char *setting, const char *name);

/* ---- partition.c ---- */

/* Sets the write's schema, partition columns and owned values. */
SW_MUST_CHECK sw_status sw_write_bind(sw_write *write, const sw_schema *stored,
                                      const char *const *partition_by, int partition_count);

typedef struct {
    sw_split split;       /* Its key_count is filled in. */
    bool omit_partitions; /* The files lack the partition columns. */
    /* May thin out the conformed rows before they are sorted by partition. May be NULL. */
    sw_stream *(*reduce)(sw_write *write, sw_stream *rows);
    /* Moves the files of an output that holds a part of the rows into the draft. */
    sw_status (*adopt)(sw_write *write, const char *part);
} sw_partition_target;

/* Writes the rows as a series of files for each partition, and fills in `pending`. */
SW_MUST_CHECK sw_status sw_write_partitions(sw_write *write, const sw_partition_target *target);

/* Fails unless partition_by names the columns that the output is partitioned by. */
SW_MUST_CHECK sw_status sw_check_same_partitions(const sw_output *output, sw_ctx *ctx, const sw_schema *keys);
