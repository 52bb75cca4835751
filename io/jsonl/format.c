#include "io/jsonl/parser.h"
#include "io/text/encoder.h"

static sw_status find_layout(sw_text_columns *columns, const sw_text_head *head,
                             const sw_text_layout **layout)
{
    const sw_str text = head->text;
    const char *cr = memchr(text.data, '\r', text.size), *lf = memchr(text.data, '\n', text.size);
    const char newline = cr && !lf && cr + 1 < text.data + text.size ? '\r' : '\n';
    const int64_t skip_rows = columns->rules.options->skip_rows;
    size_t skipped = 0;
    *layout = NULL;
    for (int64_t line = 0; line < skip_rows; line++) {
        const char *end = memchr(text.data + skipped, newline, text.size - skipped);
        if (!end)
            return SW_OK;
        skipped = (size_t)(end + 1 - text.data);
    }
    if (!text.size || (!cr && !lf && head->can_grow))
        return SW_OK;
    if (head->previous && head->previous->dialect.newline == newline &&
        head->previous->preamble.size == skipped) {
        *layout = head->previous;
        return SW_OK;
    }
    sw_text_layout *made = SW_NEW(columns->heap, sw_text_layout, 1);
    const char *preamble = sw_copy_text(columns->heap, text.data, skipped);
    SW_NEED(sw_heap_ctx(columns->heap), made && preamble);
    *made = (sw_text_layout){
        .dialect.newline = newline, .preamble = {preamble, skipped}, .first_line = skip_rows + 1};
    *layout = made;
    return SW_OK;
}

static sw_status describe(sw_source *source)
{
    static const sw_text_syntax syntax = {.find_layout = find_layout,
                                          .new_parser = sw_jsonl_new_parser,
                                          .parser_bytes = sw_jsonl_parser_bytes,
                                          .split = sw_jsonl_split,
                                          .fields = sw_jsonl_fields,
                                          .observe = sw_jsonl_observe,
                                          .is_json = true};
    return sw_text_describe(source, &syntax);
}

static sw_encoder *new_encoder(sw_heap *heap, const sw_write_options *options)
{
    return sw_text_encoder_new(heap, options, 0);
}

const sw_file_format sw_jsonl_format = {.name = "jsonl",
                                        .describe = describe,
                                        .read = sw_text_read,
                                        .new_encoder = new_encoder,
                                        .find_late_columns = sw_text_find_late_columns,
                                        .why_text = sw_text_why_text};
