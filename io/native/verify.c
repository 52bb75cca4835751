#include "io/native/verify.h"

#include <fcntl.h>

#include "io/native/layout.h"

typedef struct {
    sw_file *file;
    sw_native_summary summary;
    const sw_schema *schema;
    sw_buffer directory, chunk;
    uint64_t offset, rows; /* Reached so far. Parts must join up, so that every byte is checked. */
} verifier;

static sw_status verify_block(verifier *self, sw_native_block block, sw_storage storage)
{
    sw_native_get_stats(&block.details, storage);
    sw_get_varint(&block.details);
    while (block.size) {
        const sw_native_chunk chunk = sw_native_get_chunk(&block.details);
        SW_TRY(sw_native_read_chunk(self->file, &block, chunk, &self->chunk));
        block.offset += chunk.stored_size;
        block.size -= chunk.stored_size;
    }
    return SW_OK;
}

static sw_status verify_group(verifier *self, uint64_t number)
{
    sw_native_group group;
    SW_TRY(sw_check(self->file->ctx));
    SW_TRY(sw_native_read_group(self->file, &self->summary, number, &self->directory, &group));
    for (int i = 0; i < self->schema->count; i++)
        SW_TRY(verify_block(self, sw_native_next_block(&group), sw_storage_of(self->schema->fields[i].type)));
    if (group.blocks.damaged || group.entry.offset != self->offset || group.entry.first_row != self->rows ||
        group.next_block != self->offset + group.entry.blocks_size)
        return sw_native_fail(self->file, self->offset, "the group");
    self->offset = group.next_block + group.entry.directory_size;
    self->rows += group.rows;
    return SW_OK;
}

static sw_status verify(sw_heap *heap, sw_file *file, uint64_t *rows)
{
    verifier self = {
        .file = file, .directory.heap = heap, .chunk.heap = heap, .offset = sizeof(sw_native_mark)};
    sw_write_options description;
    SW_TRY(sw_native_read_summary(file, &self.summary, &self.chunk));
    SW_TRY(sw_native_get_description(heap, file, (sw_str){self.chunk.data, self.chunk.size}, &description));
    self.schema = description.schema;
    for (uint64_t number = 0; number < self.summary.groups; number++)
        SW_TRY(verify_group(&self, number));
    if (self.offset != self.summary.entries_offset || self.rows != self.summary.rows)
        return sw_native_fail(file, self.summary.entries_offset, "the list of groups");
    *rows = self.rows;
    return SW_OK;
}

sw_status sw_native_verify(sw_ctx *ctx, const char *path, uint64_t *rows)
{
    sw_heap *heap = sw_heap_new(ctx->run);
    sw_file *file = sw_file_open(heap, path, O_RDONLY);
    const sw_status status = file ? verify(heap, file, rows) : sw_ctx_status(ctx);
    sw_heap_free(heap);
    return status;
}
