/* CSV and TSV differ only in the separator that they write, and try first when they read. */
#include "io/csv/parser.h"
#include "io/text/encoder.h"

static sw_status find_layout(sw_text_columns *columns, const sw_text_head *head,
                             const sw_text_layout **layout)
{
    return sw_csv_find_layout(columns, head, head->format == &sw_tsv_format ? '\t' : ',', layout);
}

static sw_status describe(sw_source *source)
{
    static const sw_text_syntax syntax = {.find_layout = find_layout,
                                          .new_parser = sw_csv_new_parser,
                                          .parser_bytes = sw_csv_parser_bytes,
                                          .split = sw_csv_split,
                                          .fields = sw_csv_fields,
                                          .observe = sw_csv_observe};
    return sw_text_describe(source, &syntax);
}

static sw_encoder *new_csv_encoder(sw_heap *heap, const sw_write_options *options)
{
    return sw_text_encoder_new(heap, options, ',');
}

static sw_encoder *new_tsv_encoder(sw_heap *heap, const sw_write_options *options)
{
    return sw_text_encoder_new(heap, options, '\t');
}

const sw_file_format sw_csv_format = {.name = "csv",
                                      .describe = describe,
                                      .read = sw_text_read,
                                      .new_encoder = new_csv_encoder,
                                      .why_text = sw_text_why_text};
const sw_file_format sw_tsv_format = {.name = "tsv",
                                      .describe = describe,
                                      .read = sw_text_read,
                                      .new_encoder = new_tsv_encoder,
                                      .why_text = sw_text_why_text};
