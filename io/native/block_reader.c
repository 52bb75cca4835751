#include "io/native/block_reader.h"

#include "core/list.h"
#include "core/text.h"

typedef struct sw_loaded_dictionary {
    sw_page_dictionary view;
    sw_column entries;
} loaded_dictionary;

void sw_block_reader_init(sw_block_reader *reader, sw_heap *heap, const sw_field *field)
{
    *reader = (sw_block_reader){.field = field, .chunk.heap = heap};
    sw_column_init(&reader->space, heap, sw_storage_of(field->type));
}

sw_stats sw_block_reader_start(sw_block_reader *reader, sw_native_block block)
{
    const sw_stats stats = sw_native_get_stats(&block.details, reader->space.storage);
    const size_t most_entries = reader->space.storage == SW_BOOLS ? 0 : SW_NATIVE_GROUP_ROWS_MAX;
    reader->entry_count = sw_get_count(&block.details, most_entries);
    reader->block = block;
    reader->next_page = reader->chunk_end = 0;
    return stats;
}

static sw_status fail(const sw_block_reader *reader, const sw_chunk_source *source)
{
    return sw_fail(source->file->ctx, SW_DATA,
                   "%s: column \"%s\" is damaged near byte %llu; restore the table or write it again",
                   source->file->path, reader->field->name, (unsigned long long)reader->block.offset);
}

static sw_status load_chunk(sw_block_reader *reader, sw_chunk_source *source, sw_native_chunk chunk)
{
    sw_ctx *ctx = source->file->ctx;
    SW_TRY(sw_native_read_chunk(source->file, &reader->block, chunk,
                                chunk.plain_size ? &source->stored : &reader->chunk));
    if (chunk.plain_size) {
        const sw_buffer *stored = &source->stored;
        if (ZSTD_getFrameContentSize(stored->data, stored->size) != chunk.plain_size)
            return fail(reader, source);
        if (!source->decompressor)
            source->decompressor = sw_zstd_decompressor(stored->heap);
        SW_NEED(ctx, source->decompressor && sw_buffer_scratch(&reader->chunk, chunk.plain_size));
        if (ZSTD_decompressDCtx(source->decompressor, reader->chunk.data, chunk.plain_size, stored->data,
                                stored->size) != chunk.plain_size)
            return fail(reader, source);
        reader->chunk.size = chunk.plain_size;
    }
    reader->pages = sw_bytes_of((sw_str){reader->chunk.data, reader->chunk.size});
    return SW_OK;
}

/* `number` counts the dictionary's pages too. */
static sw_status find_page(sw_block_reader *reader, sw_chunk_source *source, size_t number, sw_bytes *page)
{
    sw_native_block *block = &reader->block;
    while (number >= reader->chunk_end) {
        const sw_native_chunk chunk = sw_native_get_chunk(&block->details);
        if (!sw_bytes_require(&block->details, chunk.stored_size <= block->size))
            return fail(reader, source);
        reader->next_page = reader->chunk_end;
        reader->chunk_end += chunk.pages;
        if (number < reader->chunk_end)
            SW_TRY(load_chunk(reader, source, chunk));
        block->offset += chunk.stored_size;
        block->size -= chunk.stored_size;
    }
    for (; reader->next_page <= number; reader->next_page++)
        *page = sw_bytes_of(sw_get_sized(&reader->pages));
    return SW_OK;
}

/* Operators rely on what a type promises of its strings. */
static bool strs_are_sound(sw_type type, const sw_vector *vector, const sw_page *page)
{
    if (type.kind == SW_STR ? page->is_ascii : type.kind == SW_BINARY && !type.fixed_size)
        return true;
    for (size_t i = 0; i < page->pick_count; i++) {
        const sw_str text = vector->strs[i];
        const bool sound = type.kind == SW_STR      ? sw_is_utf8(text)
                           : type.kind == SW_BINARY ? text.size == type.fixed_size
                                                    : sw_list_is_sound(text, sw_storage_of(*type.item));
        if (!sound && sw_is_valid(vector, i))
            return false;
    }
    return true;
}

static sw_status decode(sw_block_reader *reader, sw_chunk_source *source, size_t number, sw_page *page,
                        sw_vector *out)
{
    SW_TRY(find_page(reader, source, number, &page->bytes));
    SW_TRY(sw_decode_page(page, &reader->space, out));
    if (page->bytes.damaged ||
        (out->storage == SW_STRS && !page->is_coded && !strs_are_sound(reader->field->type, out, page)))
        return fail(reader, source);
    return SW_OK;
}

static sw_status load_dictionary(sw_block_reader *reader, sw_chunk_source *source)
{
    sw_ctx *ctx = source->file->ctx;
    if (!reader->dictionary) {
        reader->dictionary = SW_NEW(reader->chunk.heap, loaded_dictionary, 1);
        SW_NEED(ctx, reader->dictionary);
        sw_column_init(&reader->dictionary->entries, reader->chunk.heap, reader->space.storage);
    }
    sw_column *entries = &reader->dictionary->entries;
    SW_TRY(sw_column_start(entries, reader->entry_count));
    for (size_t first = 0, bytes = 0; first < reader->entry_count; first += SW_BATCH_ROWS) {
        const size_t rows = SW_MIN(reader->entry_count - first, SW_BATCH_ROWS);
        sw_vector decoded;
        SW_TRY(decode(reader, source, first / SW_BATCH_ROWS, &(sw_page){.rows = rows, .pick_count = rows},
                      &decoded));
        if (decoded.valid)
            return fail(reader, source);
        SW_TRY(sw_column_append(entries, first, &decoded, NULL, rows, &bytes));
    }
    const sw_dictionary hint = {entries->strs, (uint32_t)reader->entry_count, sw_dictionary_id(ctx)};
    reader->dictionary->view = (sw_page_dictionary){sw_column_view(entries), hint};
    return SW_OK;
}

sw_status sw_block_read(sw_block_reader *reader, sw_chunk_source *source, size_t number, sw_page page,
                        sw_vector *out)
{
    if (reader->entry_count) {
        if (!reader->next_page)
            SW_TRY(load_dictionary(reader, source));
        page.dictionary = &reader->dictionary->view;
        number += (reader->entry_count + SW_BATCH_ROWS - 1) / SW_BATCH_ROWS;
    }
    return decode(reader, source, number, &page, out);
}
