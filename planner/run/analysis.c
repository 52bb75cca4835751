/* Measures operators by standing between each and its reader. What is measured there includes an
 * operator's inputs, so theirs is taken off. The time of lanes counts as its share of the wall clock. */
#include <pthread.h>

#include "planner/run/run.h"

typedef struct meter {
    struct meter *reader, *first_input,
        *next_input;     /* A shared node is an input of its first reader alone. */
    const sw_heap *heap; /* NULL while it has no stream. */
    _Atomic uint64_t rows, lane_nanos, round_nanos, spilled_bytes;
    size_t memory;
    sw_analysis *analysis;
} meter;

struct sw_analysis {
    sw_ctx *ctx;
    pthread_mutex_t lock; /* For `heap` and `memory` of every meter. */
    meter *meters;
};

typedef struct {
    sw_stream stream;
    sw_stream *inner;
    meter *meter;
} watcher;

sw_analysis *sw_analysis_new(sw_heap *heap, sw_graph graph)
{
    sw_analysis *analysis = SW_NEW(heap, sw_analysis, 1);
    meter *meters = SW_NEW(heap, meter, graph.count);
    if (!analysis || !meters)
        return NULL;
    *analysis = (sw_analysis){sw_heap_ctx(heap), PTHREAD_MUTEX_INITIALIZER, meters};
    for (int i = 0; i < graph.count; i++) {
        meters[i].analysis = analysis;
        for (int side = 0; side < graph.nodes[i]->input_count; side++) {
            meter *input = &meters[graph.nodes[i]->inputs[side]->index];
            if (input->reader)
                continue;
            input->reader = &meters[i];
            input->next_input = meters[i].first_input;
            meters[i].first_input = input;
        }
    }
    return analysis;
}

static void sample(meter *m)
{
    size_t bytes = m && m->heap ? sw_heap_bytes(m->heap) : 0;
    if (!bytes)
        return;
    for (const meter *input = m->first_input; input; input = input->next_input)
        if (input->heap)
            bytes -= SW_MIN(bytes, sw_heap_bytes(input->heap));
    m->memory = SW_MAX(m->memory, bytes);
}

/* A blocking reader is at its largest while it drains this stream. */
static void sample_with_reader(meter *m)
{
    pthread_mutex_lock(&m->analysis->lock);
    sample(m);
    sample(m->reader);
    pthread_mutex_unlock(&m->analysis->lock);
}

static void forget_heap(void *arg)
{
    meter *m = arg;
    pthread_mutex_lock(&m->analysis->lock);
    m->heap = NULL;
    pthread_mutex_unlock(&m->analysis->lock);
}

static uint64_t nanos_since(double start)
{
    return (uint64_t)((sw_seconds() - start) * 1e9);
}

static sw_status next_round(sw_stream *stream, size_t memory, bool *more)
{
    watcher *w = (watcher *)stream;
    const double start = sw_seconds();
    const uint64_t spilled = stream->ctx->progress.spilled_bytes;
    const sw_status status = w->inner->ops->next_round(w->inner, memory, more);
    w->meter->round_nanos += nanos_since(start);
    w->meter->spilled_bytes += stream->ctx->progress.spilled_bytes - spilled;
    stream->least_memory = w->inner->least_memory;
    stream->elastic = w->inner->elastic;
    stream->row_estimate = w->inner->row_estimate;
    sample_with_reader(w->meter);
    return status;
}

static sw_status begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    watcher *w = (watcher *)stream;
    sample_with_reader(w->meter);
    const double start = sw_seconds();
    const sw_status status = w->inner->ops->begin(w->inner, lane, morsel, found);
    w->meter->lane_nanos += nanos_since(start);
    return status;
}

static sw_status next(sw_stream *stream, int lane, const sw_batch **batch)
{
    watcher *w = (watcher *)stream;
    const double start = sw_seconds();
    SW_TRY(w->inner->ops->next(w->inner, lane, batch));
    w->meter->lane_nanos += nanos_since(start);
    w->meter->rows += *batch ? (*batch)->rows : 0;
    return SW_OK;
}

static sw_stream *again(sw_stream *stream, const int *columns, int count);

static sw_stream *watch(meter *m, sw_stream *stream)
{
    static const sw_stream_class CLASS = {.next_round = next_round, .begin = begin, .next = next};
    watcher *w = stream ? sw_stream_new(stream->ctx, &CLASS, sizeof *w, stream->schema) : NULL;
    if (!w)
        return NULL;
    sw_stream_follow(&w->stream, stream);
    w->stream.again = stream->again ? again : NULL;
    w->inner = stream;
    w->meter = m;
    return &w->stream;
}

/* The rows and time of every pass add up. */
static sw_stream *again(sw_stream *stream, const int *columns, int count)
{
    const watcher *w = (watcher *)stream;
    return watch(w->meter, w->inner->again(w->inner, columns, count));
}

sw_stream *sw_analysis_watch(sw_analysis *analysis, const sw_node *node, sw_stream *stream)
{
    meter *m = &analysis->meters[node->index];
    m->heap = stream ? stream->heap : NULL;
    return stream && sw_heap_defer(stream->heap, forget_heap, m) == SW_OK ? watch(m, stream) : NULL;
}

static double seconds_of(const meter *m)
{
    return ((double)m->round_nanos + (double)m->lane_nanos / m->analysis->ctx->lanes) / 1e9;
}

sw_usage sw_analysis_usage(const sw_analysis *analysis, const sw_node *node)
{
    const meter *m = &analysis->meters[node->index];
    sw_usage usage = {m->rows, m->spilled_bytes, m->memory, seconds_of(m)};
    for (const meter *input = m->first_input; input; input = input->next_input) {
        usage.spilled_bytes -= SW_MIN(usage.spilled_bytes, input->spilled_bytes);
        usage.seconds -= SW_MIN(usage.seconds, seconds_of(input));
    }
    return usage;
}
