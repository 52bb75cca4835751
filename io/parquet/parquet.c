/* Parquet, from the top down:
 *   reading  describe.c and order.c, reader.c, group_reader.c, column.c, nested.c, leaf.c, values.c
 *   writing  encoder.c, transposer.c, plan.c, chunk_writer.c, page_writer.c, footer_writer.c
 * Both rest on thrift.c, element.c and arrow_schema.c for metadata, and on runs.c, delta.c and convert.c
 * for values. */
#include "io/parquet/catalog.h"
#include "io/parquet/encoder.h"

const sw_file_format sw_parquet_format = {
    .name = "parquet",
    .filters = true,
    .describe = sw_pq_describe,
    .read = sw_pq_read,
    .new_encoder = sw_pq_new_encoder,
};
