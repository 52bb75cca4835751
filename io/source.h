/* One scan's input: its files, partitions and schema. It outlives a restart, and so keeps what the
 * readers have learnt about its types. Use: list, prune (optional), describe, then sw_scan. */
#pragma once

#include "io/file.h"
#include "io/format.h"
#include "io/native/manifest.h"

/* Zeroed, everything is detected. */
typedef struct {
    const char *const *paths; /* Files, directories, globs or "-", ready to open. */
    int path_count;
    const sw_file_format *format; /* NULL takes it from the names. */
    const char *file_column;
    bool missing_ok;

    const sw_schema *given;           /* schema=: fixes the types of the columns that it names. */
    const sw_schema *guessed;         /* From a wire form: inferred earlier, so they still widen. */
    const char *const *names_in_plan; /* Every string that the plan may use as a column name. */
    int name_count;

    /* Text formats. */
    char separator;
    bool no_header;
    bool has_skip_rows;
    int64_t skip_rows;
    const char *const *null_values;
    int null_value_count;
    bool has_null_values;
    bool has_decimal_comma, decimal_comma;
    const char *date_format, *encoding, *rejects;
    bool has_max_rejects;
    int64_t max_rejects;
} sw_scan_options;

typedef struct {
    const char *path;
    uint64_t size; /* 0 for a pipe. */
    int64_t modified_ns;
    uint64_t inode; /* 0 for a pipe, and for a file of a native table. */
    bool is_pipe;
    const sw_value *partition; /* One for each column of partition_schema. */
    const char *alias;         /* For file_column, in place of `path`; or NULL. */
} sw_input_file;

typedef struct sw_table_version {
    const char *path;
    const sw_manifest *manifest; /* Its files stay on disk as long as the source does. */
} sw_table_version;

struct sw_source {
    sw_ctx *ctx;
    sw_heap *heap;
    sw_scan_options options;

    /* Filled by sw_source_list. */
    const sw_file_format *format;
    sw_input_file *files;
    int file_count;
    const char **directories; /* Each one that was listed, for a depfile. */
    int directory_count;
    sw_schema *partition_schema;
    const sw_table_version *tables; /* The native tables that the files are from. */
    int table_count;
    bool has_loose_files;       /* Some files are from none of them. */
    sw_input_file first_listed; /* Gives the schema if all are pruned. */

    const char *row_column; /* Of sw_source_of_files. */

    /* Filled by the format's describe. A reader that returns SW_RESTART has widened file_schema first. */
    sw_schema *file_schema;
    const char *const *header_names; /* For each column of file_schema, as the files spell it; or NULL. */
    bool types_inferred;
    int64_t row_count; /* -1 if unknown. */
    bool row_count_exact;
    const sw_sort_key *sorted_by; /* Over all files together, by columns of file_schema. */
    int sorted_by_count;
    void *format_state;

    /* Set by a text reader with rejects=: the draft (io/publish/draft.h) that holds the rejected rows.
     * The runner publishes it with the output. */
    struct sw_draft *rejects_draft;

    /* Filled by sw_source_describe: the file's columns, the partitions', then file_column. A partition
     * column that the files hold too is theirs, and stands once. Types are those of schema=. */
    sw_schema *schema;
};

/* Finds the files and their partition values, and opens no data file. The options are copied, but
 * what they point to must live as long as the heap. NULL on failure. */
sw_source *sw_source_list(sw_heap *parent, const sw_scan_options *options);

/* Drops the files for which `keep`, given a value for each partition column, is false. If none is left,
 * sw_source_describe still finds a schema. */
void sw_source_prune(sw_source *source, bool (*keep)(void *arg, const sw_value *partition), void *arg);

/* After SW_RESTART, call it again: it then only rebuilds `schema` from the widened file_schema. */
SW_MUST_CHECK sw_status sw_source_describe(sw_source *source);

/* Whether a listed file is gone, or another has its name: a commit replaced the input during the run, so
 * a run that failed is worth starting again with a new listing. */
bool sw_source_was_replaced(const sw_source *source);

/* For a reader: opens one of the files, and fails if it is no longer the one that was listed. */
sw_file *sw_source_open(sw_heap *heap, const sw_input_file *input);

/* A described source of native data files, of which only the paths and sizes are needed. It has the
 * columns of `schema` and then, unless `row_column` is NULL, each row's number among all from 0. */
sw_source *sw_source_of_files(sw_heap *parent, const sw_input_file *files, int count, const sw_schema *schema,
                              const char *row_column);
