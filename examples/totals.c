/* Sums a column for each key of any file, and reads the result as an Arrow stream.
 * cc totals.c $(pkg-config --cflags --libs spillway) && ./a.out sales.csv region qty */
#include <inttypes.h>
#include <spillway.h>
#include <stdio.h>

static const sw_part *totals(sw_query *q, const char *path, const char *key, const char *amount)
{
    const sw_part *name = SW_INVOKE(q, "cast", SW_INVOKE(q, "col", sw_text(q, key)), sw_text(q, "str"));
    const sw_part *sum = SW_INVOKE(q, "sum", SW_INVOKE(q, "col", sw_text(q, amount)));
    const sw_part *rows = SW_INVOKE(q, "scan", sw_text(q, path));
    rows = SW_INVOKE(q, "group_by", rows, sw_named(q, "key", name));
    rows = SW_INVOKE(q, "agg", rows, sw_named(q, "total", SW_INVOKE(q, "cast", sum, sw_text(q, "int"))));
    rows = SW_INVOKE(q, "drop_nulls", rows, sw_list(q, SW_PARTS(sw_text(q, "key"), sw_text(q, "total"))));
    return SW_INVOKE(q, "sort", rows, sw_text(q, "key"));
}

static void print_batch(const struct ArrowArray *batch)
{
    const int32_t *offsets = batch->children[0]->buffers[1];
    const char *text = batch->children[0]->buffers[2];
    const int64_t *sums = batch->children[1]->buffers[1];
    for (int64_t row = 0; row < batch->length; row++)
        printf("%.*s %" PRId64 "\n", offsets[row + 1] - offsets[row], text + offsets[row], sums[row]);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: totals FILE KEY AMOUNT\n", stderr);
        return SPILLWAY_USAGE;
    }
    sw_query *q = sw_query_new();
    sw_query_set(q, "memory", "64MiB");
    struct ArrowArrayStream stream;
    if (sw_query_stream(q, totals(q, argv[1], argv[2], argv[3]), &stream) == SPILLWAY_OK) {
        struct ArrowArray batch;
        while (stream.get_next(&stream, &batch) == 0 && batch.release) {
            print_batch(&batch);
            batch.release(&batch);
        }
        stream.release(&stream);
    }
    const sw_code code = sw_query_code(q);
    if (code != SPILLWAY_OK)
        fprintf(stderr, "%s\n", sw_query_message(q));
    sw_query_free(q);
    return (int)code;
}
