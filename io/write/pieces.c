/* Both halves run the format's own encoder, with some of its steps replaced. */
#include "io/write/pieces.h"

#include <fcntl.h>

#include "io/write/target.h"

static const size_t COPY_BYTES = 256 * SW_KIB, FOOTER_MEMORY = SW_MIB, WRITE_MEMORY = 4 * SW_MIB;

typedef struct {
    uint64_t offset, index_size;
} group_record;

typedef struct {
    sw_write_options options;
    const sw_file_format *format;
} piece_options;

typedef struct {
    sw_encoder_class ops;
    const sw_encoder_class *own;
} piece_class;

static sw_status record_group(sw_encoder *encoder, sw_str index, uint64_t offset, sw_buffer *record)
{
    const sw_encoder_class *own = ((const piece_class *)encoder->ops)->own;
    /* `rest` goes by the group that was placed last. */
    if (own->placed)
        SW_TRY(own->placed(encoder, index, offset, record));
    record->size = 0;
    SW_TRY(sw_buffer_append(record, &(group_record){offset, index.size}, sizeof(group_record)));
    return sw_buffer_append(record, index.data, index.size);
}

static sw_status end_piece(sw_encoder *encoder, uint64_t records_size, sw_buffer *before, sw_buffer *after)
{
    (void)encoder, (void)before;
    return sw_buffer_append(after, &records_size, sizeof records_size);
}

static sw_encoder *new_piece_encoder(sw_heap *heap, const sw_write_options *options)
{
    sw_encoder *encoder = ((const piece_options *)options)->format->new_encoder(heap, options);
    piece_class *piece = encoder ? SW_NEW(heap, piece_class, 1) : NULL;
    if (!piece)
        return NULL;
    *piece = (piece_class){*encoder->ops, encoder->ops};
    piece->ops.header = NULL;
    piece->ops.placed = record_group;
    piece->ops.footer = end_piece;
    encoder->ops = &piece->ops;
    return encoder;
}

sw_writer *sw_piece_writer_new(sw_heap *heap, const sw_file_format *format, const sw_write_options *options,
                               sw_file *file, bool keep_order)
{
    static const sw_file_format piece = {.name = "piece", .new_encoder = new_piece_encoder};
    const piece_options *both = sw_copy(heap, &(piece_options){*options, format}, sizeof *both);
    sw_split split = sw_one_file(file);
    split.is_temporary = true;
    return both && file ? sw_split_writer_new(heap, &piece, &both->options, &split, keep_order) : NULL;
}

static sw_status copy_bytes(sw_write_target *target, sw_file *piece, uint64_t at, uint64_t end, char *space)
{
    for (size_t size; at < end; at += size) {
        size = SW_MIN(end - at, COPY_BYTES);
        SW_TRY(sw_check(piece->ctx));
        SW_TRY(sw_file_read_at(piece, space, size, at));
        SW_TRY(sw_append(&target->output, space, size));
    }
    return SW_OK;
}

static sw_status append_piece(sw_write_target *target, sw_heap *heap, const char *path)
{
    sw_ctx *ctx = sw_heap_ctx(target->heap);
    sw_file *piece = heap ? sw_file_open(heap, path, O_RDONLY) : NULL;
    char *space = piece ? sw_alloc(heap, COPY_BYTES) : NULL;
    SW_NEED(ctx, space);
    uint64_t records_size = 0, copied = 0;
    if (!piece->size)
        return SW_OK;
    SW_ASSERT(ctx, piece->size >= sizeof records_size);
    const uint64_t records_end = piece->size - sizeof records_size;
    SW_TRY(sw_file_read_at(piece, &records_size, sizeof records_size, records_end));
    SW_ASSERT(ctx, records_size <= records_end);
    const sw_buffer nothing = {.heap = heap};
    sw_buffer index = nothing;
    group_record group;
    for (uint64_t at = records_end - records_size; at < records_end; at += sizeof group + index.size) {
        SW_TRY(sw_file_read_at(piece, &group, sizeof group, at));
        SW_NEED(ctx, sw_buffer_scratch(&index, group.index_size));
        index.size = group.index_size;
        SW_TRY(sw_file_read_at(piece, index.data, index.size, at + sizeof group));
        SW_TRY(copy_bytes(target, piece, copied, group.offset, space));
        copied = group.offset;
        SW_TRY(sw_target_add(target, &nothing, &nothing, &index, 0));
    }
    return copy_bytes(target, piece, copied, records_end - records_size, space);
}

sw_status sw_join_pieces(sw_heap *heap, const sw_file_format *format, const sw_write_options *options,
                         sw_file *file, const char *const *paths, int count, uint64_t *bytes)
{
    sw_encoder *encoder = format->new_encoder(heap, options);
    sw_encoder_class *ops = encoder ? sw_copy(heap, encoder->ops, sizeof *ops) : NULL;
    sw_write_target *target = ops ? SW_NEW(heap, sw_write_target, 1) : NULL;
    SW_NEED(file->ctx, target);
    ops->rest = NULL; /* The pieces hold all of each group. */
    encoder->ops = ops;
    *target = (sw_write_target){.heap = heap,
                                .encoder = encoder,
                                .split = sw_one_file(file),
                                .footer_memory = FOOTER_MEMORY,
                                .write_memory = WRITE_MEMORY};
    SW_TRY(sw_target_open(target, &(sw_buffer){.heap = heap}));
    for (int i = 0; i < count; i++) {
        sw_heap *scratch = sw_heap_new(heap);
        SW_TRY(append_piece(target, scratch, paths[i]));
        sw_heap_free(scratch);
    }
    SW_TRY(sw_target_close(target));
    *bytes = target->total_bytes;
    return SW_OK;
}
