/* Three stages, each of which may be absent: the stored bytes, their expansion, and iconv. */
#include "io/text/input.h"

#include <errno.h>
#include <iconv.h>

#include "core/text.h"
#include "io/text/decompress.h"

enum { PACKED_BYTES = 128 * 1024, RECODED_BYTES = 32 * 1024 };

typedef struct sw_recoder {
    iconv_t converter;
    const char *encoding;
    size_t foreign_size; /* Read, and not yet converted. */
    sw_str ready;        /* Converted, and not yet given. */
    char foreign[RECODED_BYTES], converted[RECODED_BYTES];
} recoder;

static size_t give(sw_str *from, char *to, size_t size)
{
    size = SW_MIN(size, from->size);
    memcpy(to, from->data, size);
    *from = (sw_str){from->data + size, from->size - size};
    return size;
}

static sw_status read_stored(sw_text_input *input, char *to, size_t size, size_t *got)
{
    *got = 0;
    if (input->head.size) {
        *got = give(&input->head, to, size);
    } else if (input->rest) {
        SW_TRY(sw_text_input_read_some(input->rest, to, size, got));
        input->damage = *got ? NULL : input->rest->damage;
    } else if (input->file) {
        SW_TRY(sw_file_read_some(input->file, to, size, got));
        input->file_bytes += *got;
    }
    return SW_OK;
}

static sw_status read_expanded(sw_text_input *input, char *to, size_t size, size_t *got)
{
    if (!input->decompressor)
        return read_stored(input, to, size, got);
    for (*got = 0; !*got && !input->damage;) {
        SW_TRY(sw_decompress(input->decompressor, &input->packed, to, size, got, &input->damage));
        if (*got || input->damage || input->packed.size)
            continue;
        SW_TRY(sw_check(sw_heap_ctx(input->heap)));
        input->packed.data = input->packed_space;
        SW_TRY(
            read_stored(input, input->packed_space, SW_CLAMP(size, 4096, PACKED_BYTES), &input->packed.size));
        if (input->packed.size)
            continue;
        if (!sw_decompressor_is_done(input->decompressor))
            input->damage = "the compressed data is cut short; get a whole copy of the file";
        break;
    }
    return SW_OK;
}

static sw_status refuse_foreign(sw_text_input *input)
{
    input->damage = sw_format(input->heap, "the text is not valid %s; give the encoding= that the file has",
                              input->recoder->encoding);
    SW_NEED(sw_heap_ctx(input->heap), input->damage);
    return SW_OK;
}

static sw_status read_recoded(sw_text_input *input, char *to, size_t size, size_t *got)
{
    recoder *self = input->recoder;
    for (*got = 0; !self->ready.size;) {
        char *from = self->foreign, *end = self->converted;
        size_t room = sizeof self->converted;
        const bool is_invalid =
            iconv(self->converter, &from, &self->foreign_size, &end, &room) == (size_t)-1 && errno == EILSEQ;
        memmove(self->foreign, from, self->foreign_size);
        self->ready = (sw_str){self->converted, (size_t)(end - self->converted)};
        if (self->ready.size)
            break;
        if (is_invalid)
            return refuse_foreign(input);
        size_t added = 0;
        SW_TRY(read_expanded(input, self->foreign + self->foreign_size,
                             sizeof self->foreign - self->foreign_size, &added));
        self->foreign_size += added;
        if (added)
            continue;
        if (self->foreign_size && !input->damage)
            return refuse_foreign(input);
        /* Some encodings hold a letter back until they see whether an accent follows. */
        iconv(self->converter, NULL, NULL, &end, &room);
        self->ready.size = (size_t)(end - self->converted);
        break;
    }
    *got = give(&self->ready, to, size);
    return SW_OK;
}

sw_status sw_text_input_read_some(sw_text_input *input, char *to, size_t size, size_t *got)
{
    return (input->recoder ? read_recoded : read_expanded)(input, to, size, got);
}

sw_status sw_text_input_read(sw_text_input *input, char *to, size_t size, size_t *got)
{
    *got = 0;
    for (size_t added = 1; added && *got < size; *got += added)
        SW_TRY(sw_text_input_read_some(input, to + *got, size - *got, &added));
    return SW_OK;
}

sw_status sw_text_input_skip(sw_text_input *input, uint64_t size)
{
    char skipped[4096];
    for (size_t got = 1; got && size; size -= got)
        SW_TRY(sw_text_input_read_some(input, skipped, SW_MIN(size, sizeof skipped), &got));
    return SW_OK;
}

static void close_converter(void *converter)
{
    iconv_close(converter);
}

static sw_status start_recoder(sw_text_input *input, const char *encoding)
{
    sw_ctx *ctx = sw_heap_ctx(input->heap);
    recoder *self = input->recoder = sw_alloc(input->heap, sizeof *self);
    SW_NEED(ctx, self);
    /* With //IGNORE after the name, iconv would drop what it cannot read. */
    const bool is_name = *encoding && !strchr(encoding, '/');
    self->converter = is_name ? iconv_open("UTF-8", encoding) : NULL;
    if (!is_name || (intptr_t)self->converter == -1)
        return sw_fail(
            ctx, SW_PLAN,
            "unknown encoding \"%s\"; `iconv -l` lists the names, such as latin1, cp1252 and utf-16",
            sw_excerpt(sw_str_of(encoding)).text);
    self->encoding = encoding;
    self->foreign_size = 0;
    self->ready = SW_EMPTY_STR;
    return sw_heap_defer(input->heap, close_converter, self->converter);
}

static sw_status start_stages(sw_text_input *input, bool peek, const char *encoding)
{
    sw_ctx *ctx = sw_heap_ctx(input->heap);
    if (peek && input->compression == SW_UNCOMPRESSED) {
        char *magic = sw_new(input->heap, SW_MAGIC_BYTES);
        SW_NEED(ctx, magic);
        input->head.data = magic;
        SW_TRY(sw_file_read(input->file, magic, SW_MAGIC_BYTES, &input->head.size));
        input->file_bytes = input->head.size;
        input->compression = sw_compression_of(input->head);
    }
    if (input->compression != SW_UNCOMPRESSED) {
        SW_NEED(ctx, input->decompressor = sw_decompressor_new(input->heap, input->compression));
        SW_NEED(ctx, input->packed_space = sw_alloc(input->heap, PACKED_BYTES));
    }
    return encoding ? start_recoder(input, encoding) : SW_OK;
}

sw_text_input *sw_text_input_replay(sw_heap *parent, sw_str head, sw_text_input *rest)
{
    sw_heap *heap = sw_heap_new(parent);
    sw_text_input *input = SW_NEW(heap, sw_text_input, 1);
    if (input)
        *input = (sw_text_input){.heap = heap, .head = head, .rest = rest, .packed = SW_EMPTY_STR};
    return input;
}

sw_text_input *sw_text_input_open(sw_heap *parent, const sw_input_file *listed,
                                  sw_text_compression compression, bool peek, const char *encoding)
{
    sw_text_input *input = sw_text_input_replay(parent, SW_EMPTY_STR, NULL);
    if (!input)
        return NULL;
    input->compression = compression;
    input->file = sw_source_open(input->heap, listed);
    return input->file && start_stages(input, peek, encoding) == SW_OK ? input : NULL;
}
