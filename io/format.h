/* What a file format provides: a reader of many files as one stream, and an encoder of one file. */
#pragma once

#include "core/stream.h"

typedef struct sw_source sw_source;
typedef struct sw_file_format sw_file_format;

/* ---- Reading ---- */

/* What is known of one column in a partition, file, row group, page or block. Zeroed, nothing is. */
typedef struct {
    bool has_min, has_max; /* Bounds on the values that are neither null nor NaN; they may be loose. */
    sw_value min, max;     /* In the type that the scan gives the column. */
    bool no_nulls, all_nulls, no_nans;
} sw_stats;

typedef struct {
    const int *columns; /* Into source->file_schema. The stream has these, in this order. */
    int column_count;

    /* If not NULL, says whether rows with these statistics, one for each of `columns`, can pass.
     * Call it from any lane. Its answer may tighten as the run goes on. */
    bool (*may_match)(void *arg, int lane, const sw_stats *stats);

    /* If not NULL, and only for a format that has `filters`: the reader decodes the first
     * `early_count` columns of a batch, asks which rows pass, and gives only those, decoding as little
     * as it can of the other columns. *rows rises, and is valid until the lane's next call. */
    sw_status (*filter)(void *arg, int lane, const sw_batch *early, const uint32_t **rows, size_t *count);
    int early_count;
    void *arg;

    /* For each lane, the reader sets the index of the file that its current batch comes from. */
    int *file_of_lane;

    /* One share of the input, for a cluster: of the reader's units of work, in order, only the
     * `part`th of `part_count` even runs. 0 for `part_count` reads all. */
    int part, part_count;
} sw_scan_request;

/* ---- Writing ---- */

typedef enum { SW_UNCOMPRESSED, SW_GZIP, SW_ZSTD } sw_text_compression;

typedef struct {
    const sw_schema *schema;
    const sw_sort_key *sorted_by; /* Known to hold for the rows, for formats that can record it. */
    int sorted_by_count;
    sw_text_compression compression;
} sw_write_options;

typedef struct sw_encoder sw_encoder;

/* A file is a header, groups of rows and a footer. Each call appends to `out`. One encoder may write
 * several files, one after the other. */
typedef struct {
    sw_status (*header)(sw_encoder *encoder, sw_buffer *out);
    /* Encodes one group, of any number of rows from 1 up, on any lane, before its place is known. What
     * the footer must say of it goes to `index`. Timing may choose the lane, so the bytes must not depend
     * on what that lane encoded before. */
    sw_status (*encode)(sw_encoder *encoder, int lane, const sw_batch *rows, sw_buffer *out,
                        sw_buffer *index);
    /* Called for each group in file order, one at a time, with its index and its offset. Turns them into
     * the group's part of the footer, which the writer keeps. May be NULL. */
    sw_status (*placed)(sw_encoder *encoder, sw_str index, uint64_t offset, sw_buffer *footer_part);
    /* The file ends with `before`, the parts in order (`parts_size` bytes), and `after`. May be NULL. */
    sw_status (*footer)(sw_encoder *encoder, uint64_t parts_size, sw_buffer *before, sw_buffer *after);

    /* For a format that can encode a group batch by batch, which saves gathering it; otherwise NULL.
     * `add` takes rows from *first on, moves *first past them, and sets *full when the group must end. */
    sw_status (*add)(sw_encoder *encoder, int lane, const sw_batch *rows, size_t *first, bool *full);
    sw_status (*flush)(sw_encoder *encoder, int lane, sw_buffer *out, sw_buffer *index);
    /* For a group too large for memory: called after `placed`, it gives the bytes that follow the group's
     * `out`, a part at a time, and nothing at their end. May be NULL. */
    sw_status (*rest)(sw_encoder *encoder, sw_buffer *out);
    /* Of each column, over the groups placed since the header. May be NULL. */
    const sw_stats *(*file_stats)(sw_encoder *encoder);
} sw_encoder_class;

struct sw_encoder {
    const sw_encoder_class *ops;
    size_t group_rows;  /* The best size of a group. 0 takes batches as they come, without a copy. */
    size_t lane_memory; /* What one lane needs beyond twice the bytes of its group. */
    size_t group_bytes; /* The most that a group should take; 0 is any. The writer lowers it to fit. */
};

struct sw_file_format {
    const char *name; /* "csv", "tsv", "jsonl", "parquet", "native". */
    bool filters;

    /* Reads what it must of source->files, and fills in the part of the source marked for it. */
    sw_status (*describe)(sw_source *source);
    /* The rows of all files in order, as source->file_schema has them: a column that a file lacks is
     * null, and a narrower type is widened. The request outlives the stream. The reader sets
     * least_memory, adds to ctx->progress.done, and holds a few descriptors for each lane at most. */
    sw_stream *(*read)(sw_source *source, const sw_scan_request *request);

    sw_encoder *(*new_encoder)(sw_heap *heap, const sw_write_options *options);

    /* For a format whose later rows may bring new columns, when a plan names one that describe did not see:
     * reads all rows, and may replace file_schema as for SW_RESTART. Otherwise NULL. */
    sw_status (*find_late_columns)(sw_source *source, bool *found);
    /* For a format that infers types: what made that column text, if it nearly is not; or NULL. May be NULL.
     */
    const char *(*why_text)(const sw_source *source, const char *column);
};

extern const sw_file_format sw_csv_format, sw_tsv_format, sw_jsonl_format, sw_parquet_format,
    sw_native_format;

/* By name, or by the ending of a path, in any letter case; NULL if unknown. `compression` may be NULL. */
const sw_file_format *sw_format_named(const char *name);
const sw_file_format *sw_format_of_path(const char *path, sw_text_compression *compression);
