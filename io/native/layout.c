#include "io/native/layout.h"

#include "core/checksum.h"
#include "core/text.h"

_Static_assert(sizeof(sw_native_entry) == 40 && sizeof(sw_native_trailer) == 40, "stored without padding");

static const size_t DESCRIPTION_BYTES_MAX = 64 * SW_MIB;

sw_status sw_native_fail(const sw_file *file, uint64_t offset, const char *part)
{
    return sw_fail(file->ctx, SW_DATA, "%s: %s at byte %llu is damaged; restore the table or write it again",
                   file->path, part, (unsigned long long)offset);
}

/* ---- Chunks and statistics ---- */

char *sw_native_put_chunk(char *out, sw_native_chunk chunk)
{
    out = sw_put_varint(sw_put_varint(out, chunk.pages), chunk.stored_size);
    out = sw_put_varint(out, chunk.plain_size);
    return mempcpy(out, &chunk.checksum, sizeof chunk.checksum);
}

sw_native_chunk sw_native_get_chunk(sw_bytes *in)
{
    sw_native_chunk chunk;
    chunk.pages = sw_get_count(in, SW_NATIVE_GROUP_ROWS_MAX);
    chunk.stored_size = sw_get_count(in, UINT32_MAX);
    chunk.plain_size = sw_get_count(in, UINT32_MAX);
    chunk.checksum = sw_get_word(in);
    sw_bytes_require(in, chunk.pages && chunk.stored_size);
    return chunk;
}

sw_status sw_native_read_chunk(sw_file *file, const sw_native_block *block, sw_native_chunk chunk,
                               sw_buffer *to)
{
    if (block->details.damaged || chunk.stored_size > block->size)
        return sw_native_fail(file, block->offset, "the index of the block");
    SW_NEED(file->ctx, sw_buffer_scratch(to, chunk.stored_size));
    SW_TRY(sw_file_read_at(file, to->data, chunk.stored_size, block->offset));
    to->size = chunk.stored_size;
    if (!sw_checksum_holds(sw_checksum(to->data, to->size), chunk.checksum))
        return sw_native_fail(file, block->offset, "the checksum differs: the block");
    return SW_OK;
}

enum { HAS_MIN = 1, HAS_MAX = 2, NO_NULLS = 4, ALL_NULLS = 8, NO_NANS = 16 };

static char *put_bound(char *out, sw_value bound, sw_storage storage)
{
    switch (storage) {
    case SW_STRS: return sw_put_sized(out, bound.s);
    case SW_WIDES:
    case SW_FLOATS: return mempcpy(out, &bound.w, sw_storage_width(storage));
    default: return sw_put_signed(out, bound.i);
    }
}

static sw_value get_bound(sw_bytes *in, sw_storage storage)
{
    sw_value bound = {.w = 0};
    const size_t width = sw_storage_width(storage);
    if (storage == SW_STRS)
        bound.s = sw_get_bytes(in, sw_get_count(in, SW_BOUND_BYTES));
    else if (storage == SW_WIDES || storage == SW_FLOATS)
        memcpy(&bound.w, sw_get_bytes(in, width).data, width);
    else
        bound.i = sw_get_signed(in);
    return bound;
}

char *sw_native_put_stats(char *out, const sw_stats *stats, sw_storage storage)
{
    *out++ = (char)(stats->has_min * HAS_MIN | stats->has_max * HAS_MAX | stats->no_nulls * NO_NULLS |
                    stats->all_nulls * ALL_NULLS | stats->no_nans * NO_NANS);
    if (stats->has_min)
        out = put_bound(out, stats->min, storage);
    return stats->has_max ? put_bound(out, stats->max, storage) : out;
}

sw_stats sw_native_get_stats(sw_bytes *in, sw_storage storage)
{
    const uint8_t flags = sw_get_byte(in);
    sw_stats stats = {.has_min = flags & HAS_MIN,
                      .has_max = flags & HAS_MAX,
                      .no_nulls = flags & NO_NULLS,
                      .all_nulls = flags & ALL_NULLS,
                      .no_nans = flags & NO_NANS};
    if (stats.has_min)
        stats.min = get_bound(in, storage);
    if (stats.has_max)
        stats.max = get_bound(in, storage);
    return stats;
}

/* ---- The description ---- */

static sw_status append_varint(sw_buffer *out, uint64_t value)
{
    char bytes[SW_VARINT_BYTES];
    return sw_buffer_append(out, bytes, (size_t)(sw_put_varint(bytes, value) - bytes));
}

static sw_status append_text(sw_buffer *out, const char *text)
{
    SW_TRY(append_varint(out, strlen(text)));
    return sw_buffer_append(out, text, strlen(text));
}

sw_status sw_native_put_description(const sw_write_options *options, sw_buffer *out)
{
    const sw_schema *schema = options->schema;
    SW_TRY(append_varint(out, (uint64_t)schema->count));
    for (int i = 0; i < schema->count; i++) {
        SW_TRY(append_text(out, schema->fields[i].name));
        SW_TRY(append_text(out, sw_type_name(schema->fields[i].type).text));
    }
    SW_TRY(append_varint(out, (uint64_t)options->sorted_by_count));
    for (int i = 0; i < options->sorted_by_count; i++)
        SW_TRY(append_varint(out,
                             2 * (uint64_t)options->sorted_by[i].column + options->sorted_by[i].descending));
    return SW_OK;
}

static sw_status get_field(sw_bytes *in, sw_schema *schema)
{
    const sw_str name = sw_get_sized(in), type_name = sw_get_sized(in);
    const char *name_text = sw_copy_text(schema->heap, name.data, name.size);
    const char *type_text = sw_copy_text(schema->heap, type_name.data, type_name.size);
    SW_NEED(sw_heap_ctx(schema->heap), name_text && type_text);
    sw_type type = SW_TYPE(SW_NULL);
    bool known = false;
    SW_TRY(sw_type_parse(schema->heap, type_text, &type, &known));
    sw_bytes_require(in, known && sw_is_utf8(name) && sw_schema_find(schema, name_text) < 0);
    return sw_schema_add(schema, name_text, type);
}

sw_status sw_native_get_description(sw_heap *heap, const sw_file *file, sw_str bytes,
                                    sw_write_options *description)
{
    sw_bytes in = sw_bytes_of(bytes);
    sw_schema *schema = sw_schema_new(heap);
    SW_NEED(file->ctx, schema);
    const size_t column_count = sw_get_count(&in, SW_COLUMNS_MAX);
    for (size_t i = 0; i < column_count && !in.damaged; i++)
        SW_TRY(get_field(&in, schema));
    const size_t key_count = sw_get_count(&in, SW_COLUMNS_MAX);
    sw_sort_key *keys = SW_NEW(heap, sw_sort_key, key_count);
    SW_NEED(file->ctx, keys);
    for (size_t i = 0; i < key_count; i++) {
        const uint64_t key = sw_get_varint(&in);
        sw_bytes_require(&in, key / 2 < column_count);
        keys[i] = (sw_sort_key){(int)(key / 2), key % 2};
    }
    *description = (sw_write_options){.schema = schema, .sorted_by = keys, .sorted_by_count = (int)key_count};
    return in.damaged
               ? sw_native_fail(file, file->size - sizeof(sw_native_trailer) - bytes.size, "the schema")
               : SW_OK;
}

/* ---- The ends of a file, and its groups ---- */

static sw_status check_marks(sw_file *file, sw_native_trailer *trailer)
{
    const sw_native_mark ours = SW_NATIVE_MARK;
    sw_native_mark first = {0};
    if (file->size >= sizeof first + sizeof *trailer) {
        SW_TRY(sw_file_read_at(file, &first, sizeof first, 0));
        SW_TRY(sw_file_read_at(file, trailer, sizeof *trailer, file->size - sizeof *trailer));
    }
    if (memcmp(first.magic, ours.magic, sizeof ours.magic) != 0)
        return sw_fail(file->ctx, SW_DATA, "%s is not a file of a native table, or its start is damaged",
                       file->path);
    if (memcmp(&first, &trailer->mark, sizeof first) != 0)
        return sw_fail(file->ctx, SW_DATA, "%s is cut short or damaged; restore the table or write it again",
                       file->path);
    if (first.version != ours.version)
        return sw_fail(file->ctx, SW_DATA,
                       "%s has format version %u, and this Spillway reads version %u; upgrade it", file->path,
                       first.version, ours.version);
    return SW_OK;
}

sw_status sw_native_read_summary(sw_file *file, sw_native_summary *summary, sw_buffer *description)
{
    sw_native_trailer trailer = {0};
    SW_TRY(check_marks(file, &trailer));
    const uint64_t end = file->size - sizeof trailer, room = end - sizeof trailer.mark;
    if (trailer.description_size > SW_MIN(room, DESCRIPTION_BYTES_MAX) ||
        trailer.groups > (room - trailer.description_size) / sizeof(sw_native_entry) ||
        trailer.rows / SW_NATIVE_GROUP_ROWS_MAX > trailer.groups)
        return sw_native_fail(file, end, "the trailer");
    const uint64_t start = end - trailer.description_size;
    const size_t covered = trailer.description_size + offsetof(sw_native_trailer, checksum);
    SW_NEED(file->ctx, sw_buffer_scratch(description, covered));
    SW_TRY(sw_file_read_at(file, description->data, covered, start));
    if (!sw_checksum_holds(sw_checksum(description->data, covered), trailer.checksum))
        return sw_native_fail(file, start, "the checksum differs: the schema");
    description->size = trailer.description_size;
    const uint64_t entries_offset = start - trailer.groups * sizeof(sw_native_entry);
    *summary = (sw_native_summary){trailer.rows, trailer.groups, entries_offset, trailer.checksum};
    return SW_OK;
}

sw_status sw_native_read_entry(sw_file *file, const sw_native_summary *summary, uint64_t number,
                               sw_native_entry *entry)
{
    const uint64_t at = summary->entries_offset + number * sizeof *entry;
    SW_TRY(sw_file_read_at(file, entry, sizeof *entry, at));
    const uint64_t size = (uint64_t)entry->blocks_size + entry->directory_size;
    if (!sw_checksum_holds(sw_checksum(entry, offsetof(sw_native_entry, checksum)) + number,
                           entry->checksum) ||
        entry->offset > summary->entries_offset || size > summary->entries_offset - entry->offset ||
        entry->first_row > summary->rows)
        return sw_native_fail(file, at, "the entry of a group");
    return SW_OK;
}

sw_status sw_native_read_group(sw_file *file, const sw_native_summary *summary, uint64_t number,
                               sw_buffer *directory, sw_native_group *group)
{
    *group = (sw_native_group){0};
    SW_TRY(sw_native_read_entry(file, summary, number, &group->entry));
    const uint64_t at = group->entry.offset + group->entry.blocks_size;
    const size_t size = group->entry.directory_size;
    SW_NEED(file->ctx, sw_buffer_scratch(directory, size));
    SW_TRY(sw_file_read_at(file, directory->data, size, at));
    sw_bytes in = sw_bytes_of((sw_str){directory->data, size});
    sw_bytes_require(&in,
                     sw_checksum_holds(sw_checksum(directory->data, size), group->entry.directory_checksum));
    group->pages = sw_get_count(&in, size);
    group->page_rows = in;
    for (size_t page = 0; page < group->pages; page++) {
        const size_t rows = sw_get_count(&in, SW_BATCH_ROWS);
        sw_bytes_require(&in, rows > 0);
        group->rows += rows;
    }
    group->blocks = in;
    group->next_block = group->entry.offset;
    if (in.damaged || group->rows > summary->rows - group->entry.first_row)
        return sw_native_fail(file, at, "the directory of a group");
    return SW_OK;
}

sw_native_block sw_native_next_block(sw_native_group *group)
{
    sw_native_block block = {.offset = group->next_block};
    block.size = sw_get_count(&group->blocks, group->entry.offset + group->entry.blocks_size - block.offset);
    block.details = sw_bytes_of(sw_get_sized(&group->blocks));
    group->next_block += block.size;
    return block;
}
