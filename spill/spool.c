#include "spill/spool.h"

static sw_status push(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    return sw_partitioner_add(((sw_spool_sink *)sink)->spool, lane, morsel, batch, NULL);
}

sw_spool_sink sw_spool_sink_new(sw_heap *parent, const sw_schema *schema, size_t memory)
{
    static const sw_sink_class ops = {.push = push};
    return (sw_spool_sink){{&ops, memory}, sw_partitioner_new(parent, schema, 1, memory, true)};
}

sw_partitioner *sw_spool(sw_heap *parent, sw_stream *input, size_t keep)
{
    if (!parent || !input)
        return NULL;
    sw_ctx *ctx = input->ctx;
    const sw_schema *schema = input->schema;
    const size_t for_writing = (size_t)ctx->lanes * 16 * SW_MIB;
    sw_driver driver;
    if (sw_driver_start(&driver, ctx, input, SW_MAX(keep, keep + for_writing)) != SW_OK)
        return NULL;
    sw_spool_sink sink = sw_spool_sink_new(parent, schema, driver.sink_memory);
    const bool filled = sink.spool && sw_driver_run(&driver, &sink.sink, INT64_MAX) == SW_OK;
    return filled && sw_partitioner_seal(sink.spool, keep) == SW_OK ? sink.spool : NULL;
}
