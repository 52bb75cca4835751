/* In the file, each column's part of a slab follows its 32-bit size, and a slab ends with one more such
 * word. So one read fetches a part, and says how long the next one is. */
#include "io/parquet/transposer.h"

#include "core/lanes.h"
#include "io/scratch.h"

enum { SIZE_BYTES = sizeof(uint32_t), STRIP_VALUES = 32 * 1024 };
static const size_t WRITE_BYTES = 128 * SW_KIB;

typedef struct {
    uint64_t offset;
    size_t size;
} part;

pq_transposer *sw_pq_transposer_new(sw_heap *heap, const sw_schema *schema, size_t slab_limit)
{
    pq_transposer *self = SW_NEW(heap, pq_transposer, 1);
    pq_queue *slab = SW_NEW(heap, pq_queue, schema->count);
    size_t *column_bytes = SW_NEW(heap, size_t, schema->count);
    if (!self || !slab || !column_bytes)
        return NULL;
    for (int i = 0; i < schema->count; i++)
        slab[i] = (pq_queue){.bytes = {.heap = heap}, .storage = sw_storage_of(schema->fields[i].type)};
    *self = (pq_transposer){.heap = heap,
                            .schema = schema,
                            .slab_limit = slab_limit,
                            .slab = slab,
                            .column_bytes = column_bytes,
                            .cursors = {.heap = heap}};
    return self;
}

static sw_status write_out(pq_transposer *self, sw_buffer *pending)
{
    SW_TRY(sw_scratch_append(self->file, pending, &self->file_size));
    pending->size = 0;
    return SW_OK;
}

static sw_status store_slab(pq_transposer *self)
{
    if (!self->file) {
        SW_NEED(sw_heap_ctx(self->heap), self->file_heap = sw_heap_new(self->heap));
        SW_NEED(sw_heap_ctx(self->heap), self->file = sw_scratch_open(self->file_heap, 0, false));
    }
    const int count = self->schema->count;
    SW_TRY(
        sw_buffer_append(&self->cursors, &(part){self->file_size, self->slab[0].bytes.size}, sizeof(part)));
    sw_buffer pending = {.heap = self->heap};
    for (int i = 0; i < count; i++) {
        sw_buffer *bytes = &self->slab[i].bytes;
        const uint32_t next_size = i + 1 < count ? (uint32_t)self->slab[i + 1].bytes.size : 0;
        SW_TRY(sw_buffer_append(&pending, bytes->data, bytes->size));
        SW_TRY(sw_buffer_append(&pending, &next_size, SIZE_BYTES));
        if (pending.size >= WRITE_BYTES || i + 1 == count)
            SW_TRY(write_out(self, &pending));
        /* The next slab's long strings may be in other columns. */
        if (bytes->capacity > 4 * self->slab_limit / (size_t)count)
            sw_buffer_release(bytes);
        bytes->size = 0;
    }
    sw_buffer_release(&pending);
    return SW_OK;
}

typedef struct {
    pq_transposer *self;
    const sw_batch *rows;
    size_t strip_columns;
} addition;

static sw_status add_strip(void *arg, int lane, size_t strip)
{
    (void)lane;
    const addition *task = arg;
    const size_t first = strip * task->strip_columns;
    for (size_t i = first; i < SW_MIN(first + task->strip_columns, (size_t)task->rows->column_count); i++) {
        pq_queue *queue = &task->self->slab[i];
        const size_t before = queue->bytes.size;
        SW_TRY(sw_pq_queue_put(queue, &task->rows->columns[i], 0, task->rows->rows));
        task->self->column_bytes[i] += queue->bytes.size - before;
    }
    return SW_OK;
}

sw_status sw_pq_transposer_add(pq_transposer *self, int lane, const sw_batch *rows)
{
    if (self->slab_bytes >= self->slab_limit)
        SW_TRY(store_slab(self));
    addition task = {self, rows, STRIP_VALUES / rows->rows + 1};
    const size_t strips = ((size_t)rows->column_count - 1) / task.strip_columns + 1;
    SW_TRY(sw_share_work(sw_heap_ctx(self->heap), lane, strips, add_strip, &task));
    self->rows += rows->rows;
    self->slab_bytes = 0;
    for (int i = 0; i < rows->column_count; i++) {
        const size_t vector = self->rows * (1 + sw_storage_width(self->slab[i].storage));
        self->slab_bytes += self->slab[i].bytes.size;
        self->largest_column = SW_MAX(self->largest_column, self->column_bytes[i] + vector);
    }
    return SW_OK;
}

sw_status sw_pq_transposer_take(pq_transposer *self, int column, sw_heap *heap, sw_vector *values)
{
    pq_queue all = {.bytes = {.heap = heap}, .storage = self->slab[column].storage};
    SW_TRY(sw_buffer_reserve(&all.bytes, self->column_bytes[column] + SIZE_BYTES));
    part *cursors = (part *)self->cursors.data;
    for (size_t i = 0; i < self->cursors.size / sizeof *cursors; i++) {
        const size_t size = cursors[i].size;
        char *to = all.bytes.data + all.bytes.size;
        SW_ASSERT(self->file->ctx, size <= self->column_bytes[column] - all.bytes.size);
        SW_TRY(sw_file_read_at(self->file, to, size + SIZE_BYTES, cursors[i].offset));
        all.bytes.size += size;
        cursors[i] = (part){cursors[i].offset + size + SIZE_BYTES, sw_load32(to + size)};
    }
    sw_buffer *last = &self->slab[column].bytes;
    SW_TRY(sw_buffer_append(&all.bytes, last->data, last->size));
    sw_buffer_release(last);
    sw_column space;
    sw_column_init(&space, heap, all.storage);
    SW_TRY(sw_pq_queue_take(&all, self->rows, &space));
    *values = sw_column_view(&space);
    return SW_OK;
}
