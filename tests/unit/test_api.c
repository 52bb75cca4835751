/* The C API, where the sanitizers can see who owns what. */
#include "include/spillway.h"
#include "tests/unit/support.h"

enum { ROWS = 300 * 300 };

static const sw_part *parse(sw_query *q, const char *text)
{
    return sw_parse(q, text, strlen(text), NULL);
}

/* n from 0, with a text and a list that are null in some rows. */
static const sw_part *numbers(sw_query *q)
{
    const sw_part *values[300];
    for (int i = 0; i < 300; i++)
        values[i] = sw_int(q, i);
    const sw_part *side =
        SW_INVOKE(q, "frame", sw_dict(q, SW_PARTS(sw_text(q, "n"), sw_list(q, values, 300))));
    const sw_part *rows = SW_INVOKE(q, "select", SW_INVOKE(q, "cross_join", side, side),
                                    parse(q, "(col('n') * 300 + col('n_right')).alias('n')"),
                                    parse(q, "if_else(col('n') > 7, col('n').cast('str'), None).alias('s')"));
    rows = SW_INVOKE(q, "with_columns", rows, sw_named(q, "l", parse(q, "col('s').str_split('1')")));
    return SW_INVOKE(q, "sort", rows, sw_text(q, "n"));
}

static void assert_counts_up(struct ArrowArrayStream *stream)
{
    int64_t next = 0;
    struct ArrowArray batch;
    while (stream->get_next(stream, &batch) == 0 && batch.release) {
        /* A column may be moved out, and outlive its batch. */
        struct ArrowArray column = *batch.children[0];
        batch.children[0]->release = NULL;
        batch.release(&batch);
        for (int64_t row = 0; row < column.length; row++)
            assert_int_equal(((const int64_t *)column.buffers[1])[row], next++);
        column.release(&column);
    }
    stream->release(stream);
    assert_int_equal(next, ROWS);
}

static sw_data *same_rows(void *calls, sw_data *rows)
{
    ++*(int *)calls;
    return sw_data_retain(rows);
}

static void one_query_streams_into_another(void **state)
{
    (void)state;
    sw_query *first = sw_query_new(), *second = sw_query_new();
    struct ArrowArrayStream between, out;
    int calls = 0;
    assert_int_equal(sw_query_stream(first, numbers(first), &between), SPILLWAY_OK);
    const sw_part *rows = sw_map_batches(second, sw_from_stream(second, &between), NULL, same_rows, &calls);
    sw_data *data = sw_query_collect(second, rows);
    assert_string_equal(sw_query_message(second), "");
    sw_query_free(second);
    sw_query_free(first);

    assert_true(calls > 1);
    assert_int_equal(sw_data_rows(data), ROWS);
    assert_string_equal(sw_data_type(data, 2), "list(str)");
    assert_null(sw_data_name(data, 3));
    assert_true(sw_data_export(data, &out));
    sw_data_release(data);
    assert_counts_up(&out);
}

static void imported_rows_are_sorted(void **state)
{
    (void)state;
    sw_query *first = sw_query_new(), *second = sw_query_new();
    struct ArrowArrayStream stream;
    const sw_part *plan = SW_INVOKE(first, "xdesc", numbers(first), sw_text(first, "s"));
    assert_non_null(strstr(sw_query_explain(first, plan, false), "SORT"));
    assert_int_equal(sw_query_stream(first, plan, &stream), SPILLWAY_OK);
    sw_data *data = sw_data_import(second, &stream);
    sw_query_free(first);
    plan = SW_INVOKE(second, "sort", sw_from_data(second, data), sw_text(second, "n"));
    sw_data_release(data);
    assert_int_equal(sw_query_stream(second, plan, &stream), SPILLWAY_OK);
    assert_counts_up(&stream);
    sw_query_state progress;
    sw_query_progress(second, &progress);
    assert_int_equal(progress.rows, ROWS);
    sw_query_free(second);
}

static void releasing_a_stream_stops_its_run(void **state)
{
    (void)state;
    sw_query *q = sw_query_new();
    struct ArrowArrayStream stream;
    assert_int_equal(sw_query_stream(q, SW_INVOKE(q, "cross_join", numbers(q), numbers(q)), &stream),
                     SPILLWAY_OK);
    stream.release(&stream);
    assert_int_equal(sw_query_code(q), SPILLWAY_CANCELLED);
    sw_query_free(q);
}

static void assert_refused(sw_query *q, const sw_part *plan, sw_code code, const char *words)
{
    struct ArrowArrayStream stream;
    assert_int_equal(sw_query_stream(q, plan, &stream), code);
    assert_null(sw_query_collect(q, plan));
    assert_null(sw_int(q, 1));
    assert_non_null(strstr(sw_query_message(q), words));
    sw_query_free(q);
}

static void the_first_error_sticks(void **state)
{
    (void)state;
    sw_query *q = sw_query_new();
    assert_refused(q, SW_INVOKE(q, "scan", sw_text(q, NULL)), SPILLWAY_USAGE, "`text` is NULL");
    q = sw_query_new();
    assert_refused(q, SW_INVOKE(q, "head", SW_INVOKE(q, "srot", numbers(q))), SPILLWAY_PLAN, "`sort`");
    q = sw_query_new();
    sw_query_set(q, "memroy", "1GiB");
    assert_refused(q, numbers(q), SPILLWAY_USAGE, "\"memory\"");
    q = sw_query_new();
    sw_query_cancel(q);
    assert_refused(q, numbers(q), SPILLWAY_CANCELLED, "cancelled");
    sw_query *other = sw_query_new();
    assert_refused(sw_query_new(), numbers(other), SPILLWAY_USAGE, "another query");
    sw_query_free(other);
    assert_refused(NULL, numbers(NULL), SPILLWAY_IO, "memory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_query_streams_into_another),
        cmocka_unit_test(imported_rows_are_sorted),
        cmocka_unit_test(releasing_a_stream_stops_its_run),
        cmocka_unit_test(the_first_error_sticks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
