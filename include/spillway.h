/* The C API of Spillway. Build with `pkg-config --cflags --libs spillway`.
 *
 * A query holds one plan, its settings and its first error:
 *
 *     sw_query *q = sw_query_new();
 *     const sw_part *rows = SW_INVOKE(q, "scan", sw_text(q, "events.csv"));
 *     rows = SW_INVOKE(q, "sort", rows, sw_text(q, "ts"), sw_named(q, "descending", sw_bool(q, true)));
 *     sw_query_set(q, "memory", "256MiB");
 *     if (sw_query_write(q, rows, "events.parquet") != SPILLWAY_OK)
 *         fprintf(stderr, "%s\n", sw_query_message(q));
 *     sw_query_free(q);
 *
 * Errors are sticky: after the first, every call on that query fails with it, so only the last call needs a
 * check. A mistake in the plan, such as an unknown column, is reported when it runs or is explained.
 *
 * Queries share nothing, and any number may run at once. One query belongs to one thread at a time, but for
 * sw_query_cancel and sw_query_progress. The deepest plans need 2 MiB of that thread's stack. The library
 * never prints, exits, or installs a signal handler. Arguments are copied, unless a comment says otherwise.
 */
#ifndef SPILLWAY_H
#define SPILLWAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The structs of the Arrow C data and stream interfaces, which Apache Arrow specifies ---- */

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

#pragma GCC visibility push(default)

/* These are the program's exit codes too. */
typedef enum {
    SPILLWAY_OK = 0,
    SPILLWAY_USAGE = 64,    /* A wrong argument or setting. */
    SPILLWAY_DATA = 65,     /* Bad data, a row too large, a failed check or callback. */
    SPILLWAY_NO_INPUT = 66, /* An input is missing. */
    SPILLWAY_BUG = 70,
    SPILLWAY_IO = 74,
    SPILLWAY_BUSY = 75, /* The output is locked, or time ran out. */
    SPILLWAY_PLAN = 78, /* A mistake in the plan or the job file. */
    SPILLWAY_CANCELLED = 128,
} sw_code;

typedef struct sw_query sw_query;
typedef struct sw_part sw_part; /* Of a plan: a literal, an expression or a frame. Its query owns it. */
typedef struct sw_data sw_data; /* Rows in memory. They never change, and any thread may use them. */

const char *sw_version(void);

/* ---- Queries ---- */

/* NULL for lack of memory. Every call takes that as a query that has failed. */
sw_query *sw_query_new(void);
void sw_query_free(sw_query *query);

sw_code sw_query_code(const sw_query *query);
const char *sw_query_message(const sw_query *query); /* Empty while there is no error. */

/* Any flag of `spillway run` that a job file has too, without its dashes: "memory", "threads", "mode",
 * "partition-by", "unique". As there, it beats the environment, which beats the job file. The memory limit
 * covers what this query allocates, apart from the rows that it hands out. */
sw_code sw_query_set(sw_query *query, const char *name, const char *value);
sw_code sw_query_set_param(sw_query *query, const char *name, const char *value);
sw_code sw_query_read_job(sw_query *query, const char *path);

/* Remarks for the user, such as on a widened type. `note` may be called on any thread. */
void sw_query_on_note(sw_query *query, void (*note)(void *user, const char *text), void *user);

typedef struct {
    int64_t stage, stages; /* Pipelines started, and an estimate of how many will be. */
    uint64_t done, total;  /* Bytes of input. */
    uint64_t rows;         /* Of the result. */
    uint64_t rows_read, spilled_bytes;
} sw_query_state;

/* Both are safe from any thread, before, during and after a run. A run stops at its next block. */
void sw_query_progress(sw_query *query, sw_query_state *state);
void sw_query_cancel(sw_query *query);

/* ---- Plans. Each of these gives NULL once the query has failed. ---- */

const sw_part *sw_none(sw_query *query);
const sw_part *sw_bool(sw_query *query, bool value);
const sw_part *sw_int(sw_query *query, int64_t value);
const sw_part *sw_int128(sw_query *query, int64_t high, uint64_t low);
const sw_part *sw_float(sw_query *query, double value);
const sw_part *sw_text(sw_query *query, const char *text); /* ${name} is a parameter, and $${ is ${. */
const sw_part *sw_text_sized(sw_query *query, const char *text, size_t size);
const sw_part *sw_list(sw_query *query, const sw_part *const *items, size_t count);
const sw_part *sw_tuple(sw_query *query, const sw_part *const *items, size_t count);
const sw_part *sw_dict(sw_query *query, const sw_part *const *keys_and_values, size_t count);

/* Calls anything that `spillway functions` lists. A method's receiver is its first argument. */
const sw_part *sw_invoke(sw_query *query, const char *name, const sw_part *const *args, size_t count);
const sw_part *sw_named(sw_query *query, const char *keyword, const sw_part *value); /* keyword=value */

/* Stands for the last two arguments of sw_list, sw_tuple, sw_dict or sw_invoke. For C, not C++. */
#define SW_PARTS(...) \
    (const sw_part *[]){__VA_ARGS__}, sizeof((const sw_part *[]){__VA_ARGS__}) / sizeof(const sw_part *)
#define SW_INVOKE(query, name, ...) sw_invoke(query, name, SW_PARTS(__VA_ARGS__))

/* The result of plan text or of a wire form. Its paths start from `directory`; NULL is the working one. */
const sw_part *sw_parse(sw_query *query, const char *text, size_t size, const char *directory);
const sw_part *sw_parse_file(sw_query *query, const char *path);

/* A frame of rows in memory. The query keeps a reference to them. */
const sw_part *sw_from_data(sw_query *query, sw_data *data);

/* A frame that is read once, batch by batch, on the thread that runs the query. It takes the stream over,
 * even if it fails. Strings, and numbers of 64 bits, are used where they lie. */
const sw_part *sw_from_stream(sw_query *query, struct ArrowArrayStream *stream);

/* A frame of what `map` makes of each batch, in order, on the thread that runs the query. `rows` is lent.
 * `map` gives up a reference to its result, or returns NULL to fail the query. The result has the columns of
 * `like`, or those of the input if that is NULL. A run that widens a type starts again from the first batch.
 */
const sw_part *sw_map_batches(sw_query *query, const sw_part *input, sw_data *like,
                              sw_data *(*map)(void *user, sw_data *rows), void *user);

/* ---- Running. All calls on one query take the same plan; NULL is the plan of its job file. ---- */

/* Writes all or nothing. A NULL path is the job file's output. */
sw_code sw_query_write(sw_query *query, const sw_part *plan, const char *path);

/* The whole result, which outlives the query. NULL on failure. */
sw_data *sw_query_collect(sw_query *query, const sw_part *plan);

/* Lends the result to `visit` piece by piece: in order, at least once, one call at a time, on any thread. It
 * returns false to cancel. */
sw_code sw_query_visit(sw_query *query, const sw_part *plan, bool (*visit)(void *user, sw_data *rows),
                       void *user);

/* Runs the query on a thread of its own, as fast as the stream is read, and returns when the first rows are
 * ready. Releasing the stream stops the run. Do that before any other use of the query but progress and
 * cancel. Its batches outlive both. */
sw_code sw_query_stream(sw_query *query, const sw_part *plan, struct ArrowArrayStream *out);

/* For the workers of a cluster: runs one part of the stage that the file `order` describes. */
sw_code sw_query_task(sw_query *query, const char *order, int part);

/* These give text that the query owns, or NULL on failure. */
const char *sw_query_explain(sw_query *query, const sw_part *plan, bool analyze);
/* The wire form, for a file in `directory`; NULL is the working one. */
const char *sw_query_serialize(sw_query *query, const sw_part *plan, const char *directory);
const char *sw_query_functions(sw_query *query); /* As `spillway functions --json`. */

/* ---- Rows in memory ---- */

/* Takes a stream over, even if it fails, and keeps its batches without a copy. NULL on failure. */
sw_data *sw_data_import(sw_query *query, struct ArrowArrayStream *stream);
/* A stream that shares the rows, and may outlive `data`. False for lack of memory. */
bool sw_data_export(sw_data *data, struct ArrowArrayStream *out);

sw_data *sw_data_retain(sw_data *data);
void sw_data_release(sw_data *data); /* NULL is ignored. */

/* As a plan sees them: the fields of a struct are columns named parent.child. */
int64_t sw_data_rows(const sw_data *data);
int sw_data_columns(const sw_data *data);
const char *sw_data_name(const sw_data *data, int column); /* Both are NULL past the last column. */
const char *sw_data_type(const sw_data *data, int column);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
