/* The parts of a text scan together hold each row once, in order. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "io/source.h"

#include <cmocka.h>

/* Rows count on from *next. Quoted line ends make every cut hard to guess. */
static void write_rows(const char *path, int rows, int *next)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("n,note\n", file);
    for (int row = 0; row < rows; row++) {
        fprintf(file, row % 3 ? "%d,\"a\n7,b\n\"" : "%d,5\" disk", (*next)++);
        fputs(row + 1 < rows ? "\n" : "", file);
    }
    assert_int_equal(fclose(file), 0);
}

static void read_part(sw_source *source, int part, int part_count, int *next)
{
    const sw_scan_request request = {
        .columns = (int[]){0}, .column_count = 1, .part = part, .part_count = part_count};
    sw_cursor cursor = {.stream = source->format->read(source, &request), .memory = 8 * SW_MIB};
    assert_non_null(cursor.stream);
    for (const sw_batch *batch = NULL;;) {
        if (sw_cursor_next(&cursor, &batch) != SW_OK)
            fail_msg("%s", source->ctx->message);
        if (!batch)
            break;
        for (size_t row = 0; row < batch->rows; row++)
            assert_int_equal(batch->columns[0].ints[row], (*next)++);
    }
    sw_stream_close(cursor.stream);
}

static void check_parts(const int row_counts[4], int most_parts)
{
    static const char *const paths[] = {"a.csv", "b.csv", "c.csv", "d.csv"};
    int total = 0;
    for (size_t i = 0; i < SW_COUNT(paths); i++)
        write_rows(paths[i], row_counts[i], &total);
    sw_ctx *ctx = sw_ctx_new(&(sw_settings){.memory = 32 * SW_MIB, .threads = 2});
    sw_source *source =
        sw_source_list(ctx->heap, &(sw_scan_options){.paths = paths, .path_count = SW_COUNT(paths)});
    assert_non_null(source);
    assert_int_equal(sw_source_describe(source), SW_OK);
    for (int part_count = 1; part_count <= most_parts; part_count++) {
        int next = 0;
        for (int part = 0; part < part_count; part++)
            read_part(source, part, part_count, &next);
        assert_int_equal(next, total);
    }
    sw_ctx_free(ctx);
}

static void parts_of_large_files(void **state)
{
    (void)state;
    check_parts((int[]){3, 60000, 0, 500}, 5);
}

static void parts_that_end_at_every_byte(void **state)
{
    (void)state;
    check_parts((int[]){2, 0, 3, 1}, 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(parts_of_large_files),
                                       cmocka_unit_test(parts_that_end_at_every_byte)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
