/* The one interface of every source and operator, and the one of every consumer.
 *
 * A stream is a series of rounds, a round is a series of morsels numbered from 0, and a morsel is a
 * series of batches. That is also the order of its rows. The morsels of a round run in parallel:
 * morsel i on lane i mod ctx->lanes, each lane in rising order. Morsel edges depend on the data and
 * the settings alone, never on timing, which makes every run repeatable.
 *
 * Between rounds no lane runs. There an operator consumes whole inputs (with sw_drive), and may use
 * all of sw_memory_free() while it does.
 *
 * A constructor takes over its input streams. It returns NULL, with the error recorded, if it fails or
 * if an input is NULL, so constructors nest without checks. */
#pragma once

#include "core/lanes.h"
#include "core/vector.h"

typedef struct sw_stream sw_stream;

typedef struct {
    /* Prepares the next round, or clears *more, after which the stream is not called again. From its
     * return to the round's end, the stream and its inputs hold at most `memory`, which is at least
     * least_memory where the pool allows. */
    sw_status (*next_round)(sw_stream *stream, size_t memory, bool *more);
    /* Starts a morsel, or clears *found if the round has ended before it. */
    sw_status (*begin)(sw_stream *stream, int lane, int64_t morsel, bool *found);
    /* The lane's next batch, valid until its next call; NULL at the morsel's end. A caller reads each
     * morsel that it begins to the end, unless it will begin no later one. */
    sw_status (*next)(sw_stream *stream, int lane, const sw_batch **batch);
} sw_stream_class;

/* The first member of each operator's struct. */
struct sw_stream {
    const sw_stream_class *ops;
    sw_ctx *ctx;
    sw_heap *heap; /* Owns the struct, its memory and its inputs. */
    const sw_schema *schema;
    int64_t row_estimate; /* A rough guess; -1 if there is none. */
    /* The scan that its rows come from, if that has `again` and a predicate, which the estimate ignores.
     * Valid until the first round. */
    sw_stream *filtered_scan;

    /* What all lanes together need while a round runs, inputs included. An elastic stream has a
     * blocking operator in it: it runs faster with more, and its next_round takes what is free. The
     * first next_round may raise least_memory to what the stream holds, and then clear `elastic`. */
    size_t least_memory;
    bool elastic;

    /* Set where a second pass is cheap, as over files or a spool. Opens a new stream of those columns with
     * the same rounds, morsels and rows. It has `again` too. Close it before this one. NULL on failure. */
    sw_stream *(*again)(sw_stream *stream, const int *columns, int count);
};

/* A zeroed struct of `size` bytes that starts with a stream. `schema` must live as long as ctx->run. */
void *sw_stream_new(sw_ctx *ctx, const sw_stream_class *ops, size_t size, const sw_schema *schema);

/* For an operator that reads `input` as it goes: adopts it, and adds its needs and estimate. */
void sw_stream_follow(sw_stream *stream, sw_stream *input);

/* Frees a stream and its inputs early; otherwise they go with ctx->run. NULL is ignored. */
void sw_stream_close(sw_stream *stream);

typedef struct sw_sink sw_sink;

/* A sink sees no rounds: its morsels are numbered straight through, still morsel i on lane i mod
 * ctx->lanes. It gets end_morsel for every number up to the last, empty morsels included. */
typedef struct {
    sw_status (*start)(sw_sink *sink, size_t memory); /* Once, before any rows. May be NULL. */
    sw_status (*push)(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch);
    sw_status (*end_morsel)(sw_sink *sink, int lane, int64_t morsel); /* May be NULL. */
    sw_status (*finish)(sw_sink *sink); /* After the input is closed. May be NULL. */
} sw_sink_class;

struct sw_sink {
    const sw_sink_class *ops;
    size_t wanted_memory; /* The most that it can use; SIZE_MAX for any amount. */
};

/* Runs `input` to its end into the sink, splitting the free memory between them, and closes it.
 * Call it only while no lane runs. A NULL input passes its failure on. */
SW_MUST_CHECK sw_status sw_drive(sw_ctx *ctx, sw_stream *input, sw_sink *sink);

/* Runs `input` to its end, as sw_drive does. */
SW_MUST_CHECK sw_status sw_count_rows(sw_ctx *ctx, sw_stream *input, int64_t *rows);

/* Reads a stream in order from one thread at a time. Inside a lane, the stream must not be elastic.
 * Starts as {.stream = stream, .memory = its grant}. */
typedef struct {
    sw_stream *stream;
    size_t memory;
    int64_t morsel;
    bool in_round, in_morsel, ended;
} sw_cursor;

SW_MUST_CHECK sw_status sw_cursor_next(sw_cursor *cursor, const sw_batch **batch); /* NULL at the end. */
