/* Where a run's result goes: a single file, a native table, or a Parquet or text dataset.
 *
 *   sw_output_lock         before any input is opened
 *   sw_output_is_current   to skip a run
 *   sw_output_write        the rows, as drafts; after a restart, again
 *   sw_output_commit       once the checks have passed
 *   sw_output_close        after the run's sources are freed
 *
 * Threads may share an sw_output, each with a context of its own. Commits take turns. */
#pragma once

#include "config/job.h"
#include "exec/expr.h"
#include "io/format.h"

/* What it points to must outlive the output. */
typedef struct {
    const char *path;             /* "-" is standard output. */
    const sw_file_format *format; /* NULL takes it from the name; CSV for "-" and devices. */
    sw_write_mode mode;
    sw_lock_policy lock;

    const char *const *partition_by;
    int partition_count;
    const bool *owned; /* For each of those, whether a parameter has its name. May be NULL. */

    const char *const *key; /* For a merge. */
    int key_count;
    const char *order_by; /* A column, or NULL. */
    bool has_delete_when;

    bool has_keep_last;
    int64_t keep_last;
    bool extend_schema;
    bool has_depfile; /* Make may watch the output's directory, so the output must end up the newer. */
} sw_output_options;

/* A fingerprint starts with a hash of all that the result depends on. The rest is its origin: a hash of where
 * the job is and what it scans, which tells apart two jobs with one key. */
enum { SW_FINGERPRINT_ORIGIN_AT = 12, SW_FINGERPRINT_BYTES = 16 };

/* What a commit remembers of its run. */
typedef struct {
    const char *key;     /* Such as "orders.ini day=2026-01-02". */
    const char *run_key; /* Of a backfill's value: its key as a run of its own. May be NULL. */
    uint8_t fingerprint[SW_FINGERPRINT_BYTES];
    /* A backfill's value. It replaces the rows that the same key appended earlier, and may not replace
     * the rows of another key that this sw_output has seen. */
    bool is_backfill;
} sw_commit_record;

/* Files that are written and not yet published. They go with ctx->run, which is how they are abandoned. */
typedef struct {
    uint64_t rows;  /* All incoming rows. */
    uint64_t bytes; /* Written for them. */
} sw_pending;

/* Rows that other processes can write. An output that takes them as they are calls `write`, and does not
 * read the stream. Each part is then an output of the same kind in `directory`; or, if that is NULL, a piece
 * of one file (io/write/pieces.h). */
typedef struct sw_output_parts {
    sw_status (*write)(struct sw_output_parts *parts, const char *directory);
    const char **paths; /* The rest is set by `write`. */
    int count;
    sw_pending total;
} sw_output_parts;

/* What it points to must last until the commit. */
typedef struct {
    sw_stream *rows; /* Taken over. */
    bool keep_order; /* False if the order of the rows is unspecified. */
    const sw_sort_key *sorted_by;
    int sorted_by_count;
    const char *const *owned_values; /* For each owned partition column, its parameter's text. */
    const sw_expr *delete_when;      /* Over the columns of `rows`; or NULL. */
    sw_output_parts *parts;          /* The same rows; or NULL. */
} sw_output_rows;

typedef struct sw_output sw_output;

/* Refuses options that do not fit together (SW_PLAN), and fills in `format` and `mode`. It changes nothing
 * on disk, so a dry run may call it. */
SW_MUST_CHECK sw_status sw_output_check_options(sw_ctx *ctx, sw_output_options *options);

/* Checks the options, takes the lock, and removes what dead runs left. The wait ends with a cancel or the
 * deadline of the heap's context. *output is NULL if the lock is held and the policy is to skip. The
 * output keeps about 100 bytes for each commit record in the heap, which must not be ctx->run. */
SW_MUST_CHECK sw_status sw_output_lock(sw_heap *heap, const sw_output_options *options, sw_output **output);

bool sw_output_is_in_place(const sw_output *output); /* Standard output, a device or a FIFO. */

/* Whether the record's key was last committed with this fingerprint, and its output still stands. */
SW_MUST_CHECK sw_status sw_output_is_current(sw_output *output, sw_ctx *ctx, const sw_commit_record *record,
                                             bool *current);

/* These two ask about the records that sw_output_is_current has loaded. */
bool sw_output_has_other_origin(sw_output *output, const sw_commit_record *record);
/* Whether the commit with the fingerprint of `other` is newer than the record's. */
bool sw_output_was_overtaken(sw_output *output, const sw_commit_record *record,
                             const sw_commit_record *other);

/* Runs the stream to its end, and counts its rows in ctx->progress.rows. A pipe or device gets them at
 * once, and sets ctx->cannot_restart. */
SW_MUST_CHECK sw_status sw_output_write(sw_output *output, sw_ctx *ctx, const sw_output_rows *rows,
                                        sw_pending **pending);

/* Publishes and syncs. A merge, keep_last and compaction do their work here, in the context that wrote, so
 * free other streams first. `record` may be NULL. */
SW_MUST_CHECK sw_status sw_output_commit(sw_pending *pending, const sw_commit_record *record);

/* Releases the lock, as freeing the heap also does. If there was a commit, it may first move the output's
 * modification time to now: call it after the last write to the output's directory. NULL is ignored. */
void sw_output_close(sw_output *output);

/* Tests every checksum of a native table. Damage is SW_DATA. */
typedef struct {
    uint64_t files, rows, bytes;
} sw_table_totals;

SW_MUST_CHECK sw_status sw_table_verify(sw_ctx *ctx, const char *path, sw_table_totals *totals);
