#include "io/write/target.h"

#include "io/scratch.h"

sw_status sw_target_open(sw_write_target *target, const sw_buffer *key)
{
    sw_heap *heap = target->file_heap = sw_heap_new(target->heap);
    sw_value *values = SW_NEW(heap, sw_value, target->split.key_count);
    SW_NEED(sw_heap_ctx(target->heap), values);
    target->key = target->footer = (sw_buffer){.heap = heap};
    target->rows = target->parked_bytes = 0;
    target->parked = NULL;
    SW_TRY(sw_split_key_copy(&target->key, key));
    sw_split_key_unpack(key, target->split.key_count, values);
    target->output = (sw_appender){.heap = heap,
                                   .memory = target->write_memory,
                                   .bytes_before = target->total_bytes,
                                   .likely_size = target->output.size + target->output.size / 8,
                                   .is_temporary = target->split.is_temporary};
    SW_TRY(target->split.open(target->split.arg, values, &target->output.file));

    sw_buffer header = {.heap = heap};
    if (target->encoder->ops->header)
        SW_TRY(target->encoder->ops->header(target->encoder, &header));
    SW_TRY(sw_append(&target->output, header.data, header.size));
    sw_buffer_release(&header);
    return SW_OK;
}

static bool file_takes(const sw_write_target *target, const sw_buffer *key)
{
    const uint64_t limit = target->split.file_bytes;
    return target->file_heap && sw_split_key_equal(&target->key, key) &&
           (!limit || target->output.size < limit);
}

static sw_status park_footer(sw_write_target *target)
{
    sw_ctx *ctx = sw_heap_ctx(target->heap);
    if (!target->parked) {
        target->parked = sw_scratch_open(target->file_heap, 0, false);
        SW_NEED(ctx, target->parked);
    }
    SW_TRY(sw_scratch_append(target->parked, &target->footer, &target->parked_bytes));
    target->footer.size = 0;
    return SW_OK;
}

static sw_status append_rest(sw_write_target *target)
{
    sw_buffer part = {.heap = target->file_heap};
    do {
        part.size = 0;
        SW_TRY(target->encoder->ops->rest(target->encoder, &part));
        if (part.size)
            SW_TRY(sw_append(&target->output, part.data, part.size));
    } while (part.size);
    sw_buffer_release(&part);
    return SW_OK;
}

sw_status sw_target_add(sw_write_target *target, const sw_buffer *key, const sw_buffer *group,
                        const sw_buffer *index, uint64_t rows)
{
    sw_encoder *encoder = target->encoder;
    if (!file_takes(target, key)) {
        SW_TRY(sw_target_close(target));
        SW_TRY(sw_target_open(target, key));
    }
    target->rows += rows;
    if (encoder->ops->placed) {
        /* A buffer of its own, since a format may take the part's size from it. */
        sw_buffer part = {.heap = target->file_heap};
        const sw_str index_bytes = index->size ? (sw_str){index->data, index->size} : SW_EMPTY_STR;
        SW_TRY(encoder->ops->placed(encoder, index_bytes, target->output.size, &part));
        SW_TRY(sw_buffer_append(&target->footer, part.data, part.size));
        sw_buffer_release(&part);
        if (target->footer.size > target->footer_memory)
            SW_TRY(park_footer(target));
    }
    SW_TRY(sw_append(&target->output, group->data, group->size));
    return encoder->ops->rest ? append_rest(target) : SW_OK;
}

static sw_status append_parked(sw_write_target *target)
{
    const size_t step = 128 * SW_KIB;
    char *bytes = sw_alloc(target->file_heap, step);
    SW_NEED(sw_heap_ctx(target->heap), bytes);
    for (uint64_t done = 0; done < target->parked_bytes; done += step) {
        const size_t size = SW_MIN(step, target->parked_bytes - done);
        SW_TRY(sw_check(sw_heap_ctx(target->heap)));
        SW_TRY(sw_file_read_at(target->parked, bytes, size, done));
        SW_TRY(sw_append(&target->output, bytes, size));
    }
    return SW_OK;
}

static sw_status append_footer(sw_write_target *target)
{
    sw_buffer before = {.heap = target->file_heap}, after = before;
    const uint64_t parts_size = target->parked_bytes + target->footer.size;
    SW_TRY(target->encoder->ops->footer(target->encoder, parts_size, &before, &after));
    SW_TRY(sw_append(&target->output, before.data, before.size));
    if (target->parked)
        SW_TRY(append_parked(target));
    SW_TRY(sw_append(&target->output, target->footer.data, target->footer.size));
    return sw_append(&target->output, after.data, after.size);
}

sw_status sw_target_close(sw_write_target *target)
{
    if (!target->file_heap)
        return SW_OK;
    const sw_encoder_class *ops = target->encoder->ops;
    if (ops->footer)
        SW_TRY(append_footer(target));
    SW_TRY(sw_appender_finish(&target->output));
    target->total_rows += target->rows;
    target->total_bytes += target->output.size;
    const sw_written_file written = {target->output.file, target->rows, target->output.size,
                                     ops->file_stats ? ops->file_stats(target->encoder) : NULL};
    if (target->split.close)
        SW_TRY(target->split.close(target->split.arg, &written));
    sw_heap_free(target->file_heap);
    target->file_heap = NULL;
    return SW_OK;
}
