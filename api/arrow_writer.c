#include "api/arrow_writer.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "api/arrow_layout.h"
#include "api/data.h"
#include "core/half.h"
#include "core/list.h"

enum { ALIGNMENT = 64 };
static const size_t MAPPED_MIN = 8 * SW_MIB, SLAB_MAX = 64 * SW_MIB;

/* Memory for one or more pieces. It goes when the last of them does. */
typedef struct {
    _Alignas(ALIGNMENT) atomic_size_t references;
    size_t size, used;
    bool is_mapped;
} slab;

typedef struct column {
    sw_arrow_layout layout;
    size_t rows;
    sw_buffer valid;  /* A byte for each row; empty until a batch has a mask. */
    sw_buffer values; /* Bools are bytes. For text and lists, where each row ends. */
    sw_buffer text;
    struct column *items;
    sw_column unpacked; /* Some items of its lists. */
} column;

struct sw_arrow_writer {
    sw_ctx *ctx;
    column *columns;
    int column_count;
    size_t rows, taken_bytes;
    bool for_keeps;
    slab *slab;
};

static void slab_release(slab *self)
{
    if (!self || --self->references)
        return;
    if (self->is_mapped)
        munmap(self, self->size);
    else
        free(self);
}

static slab *slab_new(size_t size)
{
    const bool is_mapped = size >= MAPPED_MIN;
    size = sw_round_up(size, ALIGNMENT);
    slab *self = is_mapped ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                           : aligned_alloc(ALIGNMENT, size);
    if (!self || self == MAP_FAILED)
        return NULL;
    *self = (slab){.references = 1, .size = size, .used = sizeof *self, .is_mapped = is_mapped};
    return self;
}

/* One call in place of a fault for each page. Huge pages would do that too, but finding fresh ones can take
 * longer than the whole query. */
static void slab_populate(slab *self, size_t size)
{
    const size_t within_page = self->used % (size_t)getpagesize();
    if (self->is_mapped)
        madvise((char *)self + self->used - within_page, within_page + size, MADV_POPULATE_WRITE);
}

static void release_writer(void *arg)
{
    slab_release(((sw_arrow_writer *)arg)->slab);
}

static bool start_column(sw_heap *heap, column *self, sw_type type)
{
    *self = (column){
        .layout = sw_arrow_layout_for(type), .valid.heap = heap, .values.heap = heap, .text.heap = heap};
    if (type.kind != SW_LIST)
        return true;
    sw_column_init(&self->unpacked, heap, sw_storage_of(*type.item));
    self->items = SW_NEW(heap, column, 1);
    return self->items && start_column(heap, self->items, *type.item);
}

sw_arrow_writer *sw_arrow_writer_new(sw_heap *heap, const sw_schema *schema, bool for_keeps)
{
    sw_arrow_writer *writer = SW_NEW(heap, sw_arrow_writer, 1);
    column *columns = SW_NEW(heap, column, schema->count);
    if (!writer || !columns)
        return NULL;
    *writer = (sw_arrow_writer){
        .ctx = sw_heap_ctx(heap), .columns = columns, .column_count = schema->count, .for_keeps = for_keeps};
    for (int i = 0; i < schema->count; i++)
        if (!start_column(heap, &columns[i], schema->fields[i].type))
            return NULL;
    return sw_heap_defer(heap, release_writer, writer) == SW_OK ? writer : NULL;
}

size_t sw_arrow_writer_rows(const sw_arrow_writer *writer)
{
    return writer->rows;
}

static void *extend(sw_buffer *buffer, size_t size)
{
    if (sw_buffer_reserve(buffer, size) != SW_OK)
        return NULL;
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

static sw_status add_validity(column *self, const uint8_t *valid, size_t rows)
{
    if (!valid && !self->valid.size)
        return SW_OK;
    const size_t unmasked = self->rows - self->valid.size + (valid ? 0 : rows);
    char *ones = extend(&self->valid, unmasked);
    SW_NEED(sw_heap_ctx(self->valid.heap), ones);
    memset(ones, 1, unmasked);
    return valid ? sw_buffer_append(&self->valid, valid, rows) : SW_OK;
}

SW_VECTORIZED static void resize_ints(const int64_t *restrict from, size_t rows, size_t width,
                                      void *restrict to)
{
    for (size_t i = 0; width == 1 && i < rows; i++)
        ((int8_t *)to)[i] = (int8_t)from[i];
    for (size_t i = 0; width == 2 && i < rows; i++)
        ((int16_t *)to)[i] = (int16_t)from[i];
    for (size_t i = 0; width == 4 && i < rows; i++)
        ((int32_t *)to)[i] = (int32_t)from[i];
    for (size_t i = 0; width == 16 && i < rows; i++)
        ((sw_wide *)to)[i] = from[i];
}

static void narrow_floats(const double *restrict from, size_t rows, size_t width, void *restrict to)
{
    for (size_t i = 0; width == 2 && i < rows; i++)
        ((uint16_t *)to)[i] = sw_half_from_double(from[i]);
    for (size_t i = 0; width == 4 && i < rows; i++)
        ((float *)to)[i] = (float)from[i];
}

static void put_fixed(const sw_vector *from, size_t rows, size_t width, char *to)
{
    if (from->storage == SW_STRS) {
        memset(to, 0, rows * width);
        for (size_t i = 0; i < rows; i++)
            memcpy(to + i * width, from->strs[i].data, SW_MIN(from->strs[i].size, width));
    } else if (sw_storage_width(from->storage) == width) {
        memcpy(to, from->values, rows * width);
    } else if (from->storage == SW_INTS) {
        resize_ints(from->ints, rows, width, to);
    } else if (from->storage == SW_FLOATS) {
        narrow_floats(from->floats, rows, width, to);
    } else {
        for (size_t i = 0; i < rows; i++)
            sw_store64(to + i * width, (uint64_t)from->wides[i]);
    }
}

static sw_status put_texts(column *self, const sw_vector *from, size_t rows, int32_t *restrict ends)
{
    SW_TRY(sw_buffer_reserve(&self->text, sw_vector_text_bytes(from, rows)));
    char *start = self->text.data, *end = start + self->text.size;
    const sw_str *strs = from->strs;
    const uint8_t *valid = from->valid;
    for (size_t i = 0; i < rows; i++) {
        const size_t keep = valid ? -(size_t)valid[i] : SIZE_MAX;
        end = sw_copy_padded(end, (sw_str){strs[i].data, strs[i].size & keep});
        ends[i] = (int32_t)(end - start);
    }
    self->text.size = (size_t)(end - start);
    return SW_OK;
}

static sw_status add_vector(column *self, const sw_vector *from, size_t rows);

static sw_status flush_items(column *self, size_t *count)
{
    const sw_vector items = sw_column_view(&self->unpacked);
    SW_TRY(add_vector(self->items, &items, *count));
    *count = 0;
    return sw_column_start(&self->unpacked, SW_BATCH_ROWS);
}

static sw_status put_lists(column *self, const sw_vector *from, size_t rows, int32_t *ends)
{
    size_t count = 0;
    SW_TRY(sw_column_start(&self->unpacked, SW_BATCH_ROWS));
    for (size_t i = 0; i < rows; i++) {
        const sw_str list = sw_is_valid(from, i) ? from->strs[i] : SW_EMPTY_STR;
        sw_list_reader reader = sw_list_read(list, self->unpacked.storage);
        for (sw_value item; sw_list_next(&reader, &item);) {
            sw_column_set(&self->unpacked, count++, 1, item);
            if (count == SW_BATCH_ROWS)
                SW_TRY(flush_items(self, &count));
        }
        ends[i] = (int32_t)(self->items->rows + count);
    }
    return flush_items(self, &count);
}

static sw_status add_vector(column *self, const sw_vector *from, size_t rows)
{
    const sw_arrow_shape shape = self->layout.shape;
    const size_t width = SW_MAX(self->layout.width, 1);
    SW_TRY(add_validity(self, from->valid, rows));
    self->rows += rows;
    void *to = extend(&self->values, rows * width);
    SW_NEED(sw_heap_ctx(self->values.heap), to);
    if (shape == SW_ARROW_TEXT || shape == SW_ARROW_LIST)
        return (shape == SW_ARROW_TEXT ? put_texts : put_lists)(self, from, rows, to);
    put_fixed(from, rows, width, to);
    return SW_OK;
}

sw_status sw_arrow_writer_add(sw_arrow_writer *writer, const sw_batch *batch)
{
    for (int i = 0; i < writer->column_count; i++)
        SW_TRY(add_vector(&writer->columns[i], &batch->columns[i], batch->rows));
    writer->rows += batch->rows;
    return SW_OK;
}

/* An array, with all that it points to but its buffers. */
typedef struct {
    struct ArrowArray array, *child;
    const void *buffers[3];
} node;

/* At least what placing the column takes. */
static size_t room_for(const column *self)
{
    const size_t own = sizeof(node) + self->rows / 8 + self->values.size + self->text.size + 6 * ALIGNMENT;
    return own + (self->items ? room_for(self->items) : 0);
}

static void *cut(slab *from, size_t size)
{
    char *piece = (char *)from + from->used;
    from->used += sw_round_up(size, ALIGNMENT);
    return piece;
}

/* Packs bytes of 0 and 1 into bits, and counts the ones. */
SW_VECTORIZED static size_t pack_bits(const char *bytes, size_t count, uint8_t *restrict bits)
{
    size_t ones = 0;
    for (size_t i = 0; i < count; i += 8) {
        const uint64_t eight = sw_load_prefix(bytes + i, count - i) & 0x0101010101010101;
        bits[i / 8] = (uint8_t)(eight * 0x0102040810204080 >> 56);
        ones += eight * 0x0101010101010101 >> 56;
    }
    return ones;
}

/* Copies a buffer, after so many zeros. */
static const void *place_bytes(slab *into, size_t zeros, const sw_buffer *from)
{
    char *to = memset(cut(into, zeros + from->size), 0, zeros);
    if (from->size)
        memcpy(to + zeros, from->data, from->size);
    return to;
}

static struct ArrowArray *place_column(slab *into, column *self)
{
    const sw_arrow_shape shape = self->layout.shape;
    node *made = cut(into, sizeof *made);
    *made = (node){.array = {.length = (int64_t)self->rows, .n_buffers = 2, .buffers = made->buffers}};
    struct ArrowArray *array = &made->array;
    if (shape == SW_ARROW_NULLS) {
        array->n_buffers = 0;
        array->null_count = array->length;
    } else if (self->valid.size) {
        uint8_t *bits = cut(into, self->rows / 8 + 1);
        array->null_count = (int64_t)(self->rows - pack_bits(self->valid.data, self->rows, bits));
        made->buffers[0] = array->null_count ? bits : NULL;
    }

    if (shape == SW_ARROW_BITS) {
        uint8_t *bits = cut(into, self->rows / 8 + 1);
        pack_bits(self->values.data, self->rows, bits);
        made->buffers[1] = bits;
    } else if (shape != SW_ARROW_NULLS) {
        const bool has_offsets = shape == SW_ARROW_TEXT || shape == SW_ARROW_LIST;
        made->buffers[1] = place_bytes(into, has_offsets ? sizeof(int32_t) : 0, &self->values);
    }
    if (shape == SW_ARROW_TEXT)
        made->buffers[array->n_buffers++] = place_bytes(into, 0, &self->text);
    if (self->items) {
        made->child = place_column(into, self->items);
        array->children = &made->child;
        array->n_children = 1;
    }
    self->rows = self->valid.size = self->values.size = self->text.size = 0;
    return array;
}

static void release_piece(struct ArrowArray *array)
{
    slab_release(array->private_data);
    array->release = NULL;
}

sw_status sw_arrow_writer_take(sw_arrow_writer *writer, struct ArrowArray *out)
{
    static const void *const NO_BUFFERS[1];
    const size_t pointers = (size_t)writer->column_count * sizeof(struct ArrowArray *);
    size_t size = pointers + ALIGNMENT;
    for (int i = 0; i < writer->column_count; i++)
        size += room_for(&writer->columns[i]);
    if (!writer->slab || size > writer->slab->size - writer->slab->used) {
        slab_release(writer->slab);
        const size_t ahead = writer->for_keeps ? SW_MIN(4 * writer->taken_bytes, SLAB_MAX) : 0;
        writer->slab = slab_new(sizeof(slab) + SW_MAX(size, ahead));
        if (!writer->slab)
            return sw_fail_for_rows(writer->ctx);
    }
    slab_populate(writer->slab, size);
    writer->taken_bytes += size;
    writer->slab->references++;
    *out = (struct ArrowArray){.length = (int64_t)writer->rows,
                               .n_buffers = 1,
                               .buffers = (const void **)NO_BUFFERS,
                               .n_children = writer->column_count,
                               .children = cut(writer->slab, pointers),
                               .release = release_piece,
                               .private_data = writer->slab};
    for (int i = 0; i < writer->column_count; i++)
        out->children[i] = place_column(writer->slab, &writer->columns[i]);
    writer->rows = 0;
    return SW_OK;
}
