/* The base of operators that turn each batch into at most one, on any lane and without waiting. */
#pragma once

#include "core/stream.h"
#include "core/table.h"

/* A position is a morsel's number, counted through all rounds, above a row's number in that morsel. */
enum { SW_POSITION_ROW_BITS = 36 };

typedef struct {
    int number;
    sw_table *out;    /* Scratch columns, and the vectors of the result. */
    int64_t position; /* Of the batch's first row. */
    int64_t morsels;  /* One past the last morsel that this lane began, counted through all rounds. */
} sw_map_lane;

typedef struct sw_map sw_map;

/* lane->out->batch starts with the input's rows and leading columns. Leaving it no rows drops it. */
typedef sw_status sw_map_step(sw_map *map, sw_map_lane *lane, const sw_batch *batch);

struct sw_map {
    sw_stream stream;
    sw_stream *input;
    sw_map_step *step;
    sw_map_lane **lanes;
    int64_t round_start;
    size_t own_memory; /* Its part of least_memory. */
};

/* A zeroed struct of `size` bytes that starts with a map. */
void *sw_map_new(sw_stream *input, size_t size, const sw_schema *schema, sw_map_step *step);

/* Starts a scratch column of the result with the batch's positions, or with one value. */
SW_MUST_CHECK sw_status sw_map_positions(sw_map_lane *lane, int column);
SW_MUST_CHECK sw_status sw_map_fill(sw_map_lane *lane, int column, sw_value value);

/* The same rows under a schema with as many columns, each of the same width. Floats seen as ints sort
 * and compare by bit pattern. */
sw_stream *sw_reinterpret(sw_stream *input, const sw_schema *schema);

/* The first `count` columns as ints where they are floats. */
sw_stream *sw_floats_as_bits(sw_stream *input, int count);

/* Columns [first, first + count). */
sw_stream *sw_pick_range(sw_stream *input, int first, int count);

/* 0, 1, 2 and so on, plus `first`. NULL on failure. */
int *sw_column_range(sw_heap *heap, int first, int count);

/* Ascending keys on the first `count` columns, with room for `extra` more. NULL on failure. */
sw_sort_key *sw_leading_keys(sw_heap *heap, int count, int extra);

/* The columns of both, or of `from` and one more. NULL on failure. */
sw_schema *sw_schemas_beside(sw_ctx *ctx, const sw_schema *left, const sw_schema *right);
sw_schema *sw_schema_plus(sw_ctx *ctx, const sw_schema *from, const char *name, sw_type type);

/* A copy of an array that lives as long as the heap. NULL on failure. */
#define SW_COPY(heap, items, count) sw_copy(heap, items, sizeof *(items) * (size_t)(count))
