/* Several streams, one after another. Each is closed as soon as it ends. */
#include "exec/map.h"
#include "exec/operators.h"
#include "exec/sequence.h"

typedef struct {
    sw_sequence sequence;
    sw_stream **inputs;
} concat_stream;

static sw_status next_input(sw_sequence *sequence, sw_stream **part)
{
    *part = ((concat_stream *)sequence)->inputs[sequence->parts];
    return SW_OK;
}

static sw_stream *concat_again(sw_stream *stream, const int *columns, int count)
{
    const concat_stream *concat = (concat_stream *)stream;
    sw_stream **copies = SW_NEW(stream->heap, sw_stream *, concat->sequence.part_count);
    if (!copies)
        return NULL;
    for (int i = 0; i < concat->sequence.part_count; i++)
        copies[i] = concat->inputs[i]->again(concat->inputs[i], columns, count);
    return sw_concat(copies, concat->sequence.part_count);
}

sw_stream *sw_concat(sw_stream *const *inputs, int count)
{
    for (int i = 0; i < count; i++)
        if (!inputs[i])
            return NULL;
    if (count == 1)
        return inputs[0];
    concat_stream *concat =
        sw_sequence_new(inputs[0]->ctx, sizeof *concat, inputs[0]->schema, next_input, count);
    if (!concat)
        return NULL;
    sw_stream *stream = &concat->sequence.stream;
    stream->elastic = false;
    stream->again = concat_again;
    int64_t rows = 0;
    for (int i = 0; i < count; i++) {
        sw_sequence_adopt(&concat->sequence, inputs[i]);
        stream->elastic |= inputs[i]->elastic;
        if (!inputs[i]->again)
            stream->again = NULL;
        if (rows < 0 || inputs[i]->row_estimate < 0 ||
            __builtin_add_overflow(rows, inputs[i]->row_estimate, &rows))
            rows = -1;
    }
    stream->row_estimate = rows;
    concat->inputs = SW_COPY(stream->heap, inputs, count);
    return concat->inputs ? stream : NULL;
}
