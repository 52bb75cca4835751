#include "io/parquet/queue.h"

enum { SIZE_BYTES = sizeof(uint32_t) };
static const uint32_t NULL_SIZE = UINT32_MAX;

SW_INLINE char *put_fixed(sw_vector values, size_t first, size_t count, size_t width, char *to)
{
    for (size_t i = first; i < first + count; i++) {
        const bool is_valid = sw_is_valid(&values, i);
        *to = (char)is_valid;
        memcpy(to + 1, values.bools + i * width, width);
        to += 1 + is_valid * width;
    }
    return to;
}

sw_status sw_pq_queue_put(pq_queue *queue, const sw_vector *values, size_t first, size_t count)
{
    sw_buffer *bytes = &queue->bytes;
    const size_t width = sw_storage_width(queue->storage);
    if (queue->storage != SW_STRS) {
        SW_TRY(sw_buffer_reserve(bytes, count * (1 + width)));
        char *to = bytes->data + bytes->size;
        to = width == 8 ? put_fixed(*values, first, count, 8, to)
                        : put_fixed(*values, first, count, width, to);
        bytes->size = (size_t)(to - bytes->data);
        return SW_OK;
    }
    for (size_t i = first; i < first + count; i++) {
        const sw_str text = sw_is_valid(values, i) ? values->strs[i] : SW_EMPTY_STR;
        SW_TRY(sw_buffer_reserve(bytes, SIZE_BYTES + text.size));
        sw_store32(bytes->data + bytes->size, sw_is_valid(values, i) ? (uint32_t)text.size : NULL_SIZE);
        sw_copy_padded(bytes->data + bytes->size + SIZE_BYTES, text);
        bytes->size += SIZE_BYTES + text.size;
    }
    return SW_OK;
}

void sw_pq_queue_compact(pq_queue *queue)
{
    if (!queue->taken)
        return;
    queue->bytes.size -= queue->taken;
    memmove(queue->bytes.data, queue->bytes.data + queue->taken, queue->bytes.size);
    queue->taken = 0;
}

static size_t text_size(const char *row)
{
    return sw_load32(row) == NULL_SIZE ? 0 : sw_load32(row);
}

size_t sw_pq_queue_rows(const pq_queue *queue, size_t most, size_t *missing)
{
    size_t at = queue->taken, rows = 0;
    const size_t end = queue->bytes.size;
    const size_t width = sw_storage_width(queue->storage), head = queue->storage == SW_STRS ? SIZE_BYTES : 1;
    *missing = 0;
    if (queue->storage != SW_STRS && end - at >= most * (1 + width))
        return most;
    for (; rows < most; rows++) {
        size_t size = head;
        if (end - at >= head)
            size += queue->storage == SW_STRS ? text_size(queue->bytes.data + at)
                                              : (queue->bytes.data[at] != 0) * width;
        if (size > end - at) {
            *missing = size - (end - at);
            break;
        }
        at += size;
    }
    return rows;
}

SW_INLINE const char *take_fixed(const char *from, size_t count, size_t width, uint8_t *valid,
                                 uint8_t *values)
{
    for (size_t i = 0; i < count; i++) {
        if (*from) {
            valid[i] = 1;
            memcpy(values + i * width, from + 1, width);
            from += 1 + width;
        } else {
            valid[i] = 0;
            memset(values + i * width, 0, width);
            from++;
        }
    }
    return from;
}

sw_status sw_pq_queue_take(pq_queue *queue, size_t count, sw_column *to)
{
    SW_TRY(sw_column_start(to, count));
    const char *from = queue->bytes.data + queue->taken;
    if (queue->storage == SW_STRS) {
        for (size_t i = 0; i < count; from += SIZE_BYTES + to->strs[i++].size) {
            to->valid[i] = sw_load32(from) != NULL_SIZE;
            to->strs[i] = (sw_str){from + SIZE_BYTES, text_size(from)};
        }
    } else if (sw_storage_width(queue->storage) == 8) {
        from = take_fixed(from, count, 8, to->valid, to->bools);
    } else {
        from = take_fixed(from, count, sw_storage_width(queue->storage), to->valid, to->bools);
    }
    to->has_nulls = memchr(to->valid, 0, count);
    queue->taken = (size_t)(from - queue->bytes.data);
    return SW_OK;
}
