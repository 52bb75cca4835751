/* Makes a native file of the groups that the lanes' builders give. */
#include "core/checksum.h"
#include "io/native/group_builder.h"
#include "io/native/native.h"
#include "io/stats.h"

/* Encoded. It does not rise with the memory, so any limit can read any table. */
static const size_t GROUP_BYTES = 2304 * SW_KIB;

typedef struct {
    char min[SW_BOUND_BYTES], max[SW_BOUND_BYTES];
    bool unbounded; /* A group had values, but no upper bound on them. */
} bound_space;

typedef struct {
    sw_encoder encoder;
    sw_heap *heap;
    sw_write_options options;
    sw_group_builder **builders; /* Each lane makes its own when it first needs it. */

    uint64_t rows, groups; /* Of the file so far. */
    sw_stats *stats;
    bound_space *bounds;
} native_encoder;

static sw_group_builder *builder_of(sw_encoder *encoder, int lane)
{
    native_encoder *self = (native_encoder *)encoder;
    if (!self->builders[lane])
        self->builders[lane] = sw_group_builder_new(self->heap, self->options.schema);
    return self->builders[lane];
}

static sw_status add(sw_encoder *encoder, int lane, const sw_batch *rows, size_t *first, bool *full)
{
    sw_group_builder *builder = builder_of(encoder, lane);
    SW_NEED(sw_heap_ctx(((native_encoder *)encoder)->heap), builder);
    return sw_group_add(builder, encoder, rows, first, full);
}

static sw_status flush(sw_encoder *encoder, int lane, sw_buffer *out, sw_buffer *index)
{
    return sw_group_flush(builder_of(encoder, lane), encoder, out, index);
}

static sw_status encode(sw_encoder *encoder, int lane, const sw_batch *rows, sw_buffer *out, sw_buffer *index)
{
    sw_group_builder *builder = builder_of(encoder, lane);
    SW_NEED(sw_heap_ctx(out->heap), builder);
    return sw_group_encode(builder, rows, out, index);
}

static sw_status header(sw_encoder *encoder, sw_buffer *out)
{
    native_encoder *self = (native_encoder *)encoder;
    self->rows = self->groups = 0;
    for (int i = 0; i < self->options.schema->count; i++) {
        self->stats[i] = SW_STATS_OF_NOTHING;
        self->bounds[i].unbounded = false;
    }
    return sw_buffer_append(out, &SW_NATIVE_MARK, sizeof SW_NATIVE_MARK);
}

static void add_to_file_stats(sw_stats *stats, bound_space *space, sw_bytes details, sw_storage storage)
{
    const sw_stats group = sw_native_get_stats(&details, storage);
    sw_stats_merge(stats, &group, storage);
    if (storage != SW_STRS)
        return;
    space->unbounded |= group.has_min && !group.has_max;
    stats->has_max &= !space->unbounded;
    if (stats->has_min)
        stats->min.s.data = memmove(space->min, stats->min.s.data, stats->min.s.size);
    if (stats->has_max)
        stats->max.s.data = memmove(space->max, stats->max.s.data, stats->max.s.size);
}

static sw_status placed(sw_encoder *encoder, sw_str index, uint64_t offset, sw_buffer *footer_part)
{
    native_encoder *self = (native_encoder *)encoder;
    sw_native_group group = {.blocks = sw_bytes_of(index), .next_block = offset};
    sw_native_entry *entry = &group.entry;
    memcpy(entry, sw_get_bytes(&group.blocks, sizeof *entry).data, sizeof *entry);
    entry->offset = offset;
    entry->first_row = self->rows;
    entry->checksum = sw_checksum(entry, offsetof(sw_native_entry, checksum)) + self->groups++;
    for (uint64_t pages = sw_get_varint(&group.blocks); pages; pages--)
        self->rows += sw_get_varint(&group.blocks);
    const sw_schema *schema = self->options.schema;
    for (int i = 0; i < schema->count; i++)
        add_to_file_stats(&self->stats[i], &self->bounds[i], sw_native_next_block(&group).details,
                          sw_storage_of(schema->fields[i].type));
    return sw_buffer_append(footer_part, entry, sizeof *entry);
}

static sw_status footer(sw_encoder *encoder, uint64_t parts_size, sw_buffer *before, sw_buffer *after)
{
    (void)parts_size;
    (void)before;
    const native_encoder *self = (native_encoder *)encoder;
    const size_t start = after->size;
    SW_TRY(sw_native_put_description(&self->options, after));
    const sw_native_trailer trailer = {self->rows, self->groups, after->size - start, 0, SW_NATIVE_MARK};
    const size_t covered = trailer.description_size + offsetof(sw_native_trailer, checksum);
    SW_TRY(sw_buffer_append(after, &trailer, sizeof trailer));
    sw_store64(after->data + start + covered, sw_checksum(after->data + start, covered));
    return SW_OK;
}

static const sw_stats *file_stats(sw_encoder *encoder)
{
    return ((native_encoder *)encoder)->stats;
}

static const sw_encoder_class NATIVE_ENCODER = {
    .header = header,
    .encode = encode,
    .placed = placed,
    .footer = footer,
    .add = add,
    .flush = flush,
    .file_stats = file_stats,
};

sw_encoder *sw_native_new_encoder(sw_heap *heap, const sw_write_options *options)
{
    const int count = options->schema->count;
    native_encoder *self = SW_NEW(heap, native_encoder, 1);
    if (!self)
        return NULL;
    const size_t lane_memory = 1536 * SW_KIB + (size_t)count * 512;
    self->encoder = (sw_encoder){&NATIVE_ENCODER, SW_MORSEL_ROWS, lane_memory, GROUP_BYTES};
    self->heap = heap;
    self->options = *options;
    self->builders = SW_NEW(heap, sw_group_builder *, sw_heap_ctx(heap)->lanes);
    self->stats = SW_NEW(heap, sw_stats, count);
    self->bounds = SW_NEW(heap, bound_space, count);
    return self->builders && self->stats && self->bounds ? &self->encoder : NULL;
}

const sw_file_format sw_native_format = {
    .name = "native",
    .filters = true,
    .describe = sw_native_describe,
    .read = sw_native_read,
    .new_encoder = sw_native_new_encoder,
};
