/* Gives each input batch once for each unpivoted column. Only the labels are written; the rest is borrowed.
 */
#include "exec/reshape.h"

typedef struct {
    const sw_batch *input;
    size_t next_column;
    sw_column label;
    sw_vector *vectors;
    sw_batch batch;
} unpivot_lane;

typedef struct {
    sw_stream stream;
    sw_stream *input;
    const int *index, *on;
    const sw_table *labels;
    unpivot_lane *lanes;
} unpivoting;

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    sw_stream *input = ((unpivoting *)stream)->input;
    SW_TRY(input->ops->next_round(input, memory, more));
    stream->least_memory = input->least_memory + sw_batch_memory(stream->ctx, stream->schema);
    stream->elastic = input->elastic;
    return SW_OK;
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    unpivoting *u = (unpivoting *)stream;
    u->lanes[lane].input = NULL;
    return u->input->ops->begin(u->input, lane, morsel, found);
}

static sw_status next(sw_stream *stream, int lane, const sw_batch **batch)
{
    unpivoting *u = (unpivoting *)stream;
    unpivot_lane *own = &u->lanes[lane];
    *batch = NULL;
    if (!own->input || own->next_column == u->labels->rows) {
        SW_TRY(u->input->ops->next(u->input, lane, &own->input));
        own->next_column = 0;
    }
    if (!own->input)
        return SW_OK;
    const int index_count = stream->schema->count - 2;
    const sw_vector labels = sw_column_view(&u->labels->columns[0]);
    SW_TRY(sw_column_fill(&own->label, sw_vector_get(&labels, own->next_column), own->input->rows));
    for (int i = 0; i < index_count; i++)
        own->vectors[i] = own->input->columns[u->index[i]];
    own->vectors[index_count] = sw_column_view(&own->label);
    own->vectors[index_count + 1] = own->input->columns[u->on[own->next_column++]];
    own->batch = (sw_batch){own->vectors, stream->schema->count, own->input->rows};
    *batch = &own->batch;
    return SW_OK;
}

sw_stream *sw_unpivot(sw_stream *input, const sw_schema *schema, const int *index, const int *on,
                      const sw_table *labels)
{
    static const sw_stream_class CLASS = {.next_round = next_round, .begin = begin, .next = next};
    unpivoting *u = input ? sw_stream_new(input->ctx, &CLASS, sizeof *u, schema) : NULL;
    if (!u)
        return NULL;
    sw_stream *stream = &u->stream;
    sw_stream_follow(stream, input);
    stream->least_memory += sw_batch_memory(stream->ctx, schema);
    if (input->row_estimate > 0 &&
        __builtin_mul_overflow(input->row_estimate, labels->rows, &stream->row_estimate))
        stream->row_estimate = -1;
    u->input = input;
    u->index = index;
    u->on = on;
    u->labels = labels;
    u->lanes = SW_NEW(stream->heap, unpivot_lane, stream->ctx->lanes);
    for (int lane = 0; u->lanes && lane < stream->ctx->lanes; lane++) {
        sw_column_init(&u->lanes[lane].label, stream->heap, labels->columns[0].storage);
        if (!(u->lanes[lane].vectors = SW_NEW(stream->heap, sw_vector, schema->count)))
            return NULL;
    }
    return u->lanes ? stream : NULL;
}
