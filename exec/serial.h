/* The base of operators with one step that must see the rows in order: it carries state from row to row,
 * or reads other streams alongside.
 *
 * A lane buffers its morsel, runs the step over it in its turn, and passes the turn before it gives the
 * rows on. So the work before and after the step runs in parallel.
 * Memory: a share for each lane. A morsel that is larger goes in pieces, and keeps the turn for longer. */
#pragma once

#include "core/stream.h"
#include "core/table.h"

/* A stream read row by row, from the step. */
typedef struct sw_reader {
    sw_cursor cursor;
    const sw_batch *batch; /* NULL at the end. */
    size_t row;            /* The next one, in `batch`. */
    int64_t first;         /* The number of the batch's first row in the stream. */
    struct sw_reader *next;
} sw_reader;

/* Goes to a row of the stream that is not before `batch`. Past the last, `batch` is NULL. */
SW_MUST_CHECK sw_status sw_reader_seek(sw_reader *reader, int64_t row);

/* Fetches the next batch if `row` has reached the end of this one. */
SW_MUST_CHECK static inline sw_status sw_reader_fill(sw_reader *reader)
{
    if (reader->batch && reader->row < reader->batch->rows)
        return SW_OK;
    return sw_reader_seek(reader, reader->first + (int64_t)reader->row);
}

typedef struct sw_serial sw_serial;

typedef struct {
    /* Whether the step appends one row to `out` for each that it takes, to go beside it; rows taken
     * before the first such row are dropped. Otherwise `out` is the whole result. */
    bool attaches;
    /* *taken starts as all the rows. Lower it to keep from adding much more than `step_bytes` to `out`. */
    sw_status (*step)(sw_serial *serial, const sw_batch *rows, sw_table *out, size_t *taken);
    /* After the last row. Only a step that does not attach may add rows. May be NULL. */
    sw_status (*finish)(sw_serial *serial, sw_table *out);
} sw_serial_class;

struct sw_serial {
    sw_stream stream;
    const sw_serial_class *kind;
    int64_t row; /* How many rows the step has taken. */
    size_t step_bytes;
    bool stopped; /* The step sets it to end the stream after the rows that it has taken. */
    /* So many morsels at the start are read one at a time, and no further than the step takes them. */
    int64_t careful_morsels;

    sw_stream *input;
    size_t input_least_memory;
    _Atomic int64_t last_morsel; /* In which the step stopped. */
    sw_reader *readers;
    struct sw_turn *turn;
    struct sw_serial_lane *lanes;
    size_t held_bytes, made_bytes, made_width, batch_rows;
};

/* A zeroed struct of `size` bytes that starts with a serial. `made` is the schema of `out`. */
void *sw_serial_new(sw_stream *input, size_t size, const sw_serial_class *kind, const sw_schema *made);

/* Takes over a stream that is not elastic. NULL on failure. */
sw_reader *sw_serial_read(sw_serial *serial, sw_stream *stream);
