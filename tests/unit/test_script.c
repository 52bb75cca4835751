/* Scripts that are built call by call, over a caller's rows and code. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "exec/operators.h"
#include "planner/planner.h"

enum { ROWS = 100000 };

typedef struct {
    sw_ctx *ctx;
    sw_script *script;
    sw_schema *schema;
    sw_table *table;
    const sw_term *numbers; /* The column n, from 0 up. */
    int opened;
    int64_t next_seen;
} fixture;

static sw_stream *open_numbers(void *user, sw_ctx *ctx)
{
    fixture *f = user;
    f->opened++;
    return sw_values(ctx, f->schema, f->table);
}

static int set_up(void **state)
{
    sw_ctx *ctx = sw_ctx_new(&(sw_settings){.memory = 64 * SW_MIB, .threads = 2});
    fixture *f = *state = SW_NEW(ctx->heap, fixture, 1);
    *f = (fixture){.ctx = ctx, .script = sw_script_new(ctx->heap, NULL), .schema = sw_schema_new(ctx->heap)};
    assert_int_equal(sw_schema_add(f->schema, "n", SW_INT64), SW_OK);
    f->table = sw_table_new(ctx->heap, f->schema);
    for (int64_t n = 0; n < ROWS; n++)
        assert_int_equal(sw_table_append_values(f->table, &(sw_value){.i = n}), SW_OK);
    const sw_external source = {
        .label = "some numbers", .schema = f->schema, .user = f, .open = open_numbers};
    f->numbers = sw_term_source(f->script, &source);
    return 0;
}

static int tear_down(void **state)
{
    sw_ctx_free(((fixture *)*state)->ctx);
    return 0;
}

static const sw_term *call(fixture *f, const char *name, const sw_term *first, const sw_term *second)
{
    return sw_term_call(f->script, name, (const sw_term *[]){first, second}, NULL, second ? 2 : 1);
}

static const sw_term *column(fixture *f, const char *name)
{
    return call(f, "col", sw_term_str(f->script, sw_str_of(name)), NULL);
}

static sw_plan *plan_of(fixture *f, const sw_term *result)
{
    assert_int_equal(sw_script_finish(f->script, result), SW_OK);
    return sw_plan_new(f->ctx->heap, f->script, (sw_params){0});
}

static int64_t sum_of(fixture *f, const sw_term *frame)
{
    sw_plan *plan = plan_of(f, call(f, "select", frame, call(f, "sum", column(f, "n"), NULL)));
    sw_plan_result result;
    assert_int_equal(sw_plan_bind(plan), SW_OK);
    assert_int_equal(sw_plan_open(plan, &result), SW_OK);
    sw_cursor cursor = {.stream = result.stream, .memory = 16 * SW_MIB};
    const sw_batch *batch = NULL;
    assert_int_equal(sw_cursor_next(&cursor, &batch), SW_OK);
    return batch ? batch->columns[0].ints[0] : -1;
}

static void a_source_that_is_used_twice_opens_once(void **state)
{
    fixture *f = *state;
    assert_int_equal(sum_of(f, call(f, "vstack", f->numbers, f->numbers)), (int64_t)ROWS * (ROWS - 1));
    assert_int_equal(f->opened, 1);
}

static sw_status keep_odd(void *user, const sw_schema *schema, const sw_batch *rows, sw_table *out,
                          void **unfinished)
{
    fixture *f = user;
    assert_null(*unfinished);
    assert_string_equal(schema->fields[0].name, "n");
    for (size_t row = 0; row < rows->rows; row++) {
        const sw_value value = sw_vector_get(&rows->columns[0], row);
        assert_int_equal(value.i, f->next_seen++);
        if (value.i % 2)
            SW_TRY(sw_table_append_values(out, &value));
    }
    return SW_OK;
}

static void a_step_sees_every_row_in_order(void **state)
{
    fixture *f = *state;
    const sw_term *odd =
        sw_term_step(f->script, f->numbers, &(sw_external){.label = "odd", .user = f, .step = keep_odd});
    const sw_term *small = call(f, "filter", odd, call(f, "lt", column(f, "n"), sw_term_int(f->script, 6)));
    assert_int_equal(sum_of(f, small), 1 + 3 + 5);
    assert_int_equal(f->next_seen, ROWS);
}

static void a_mistake_waits_for_the_binding(void **state)
{
    fixture *f = *state;
    const sw_term *wrong = call(f, "srot", call(f, "select", f->numbers, column(f, "nn")), NULL);
    sw_plan *plan = plan_of(f, wrong);
    assert_int_equal(sw_plan_bind(plan), SW_PLAN);
    assert_string_equal(f->ctx->message, "unknown column \"nn\"; did you mean \"n\"?");
}

static void a_callers_rows_have_no_wire_form(void **state)
{
    fixture *f = *state;
    sw_buffer out = {.heap = f->ctx->heap};
    assert_int_equal(sw_plan_compile(plan_of(f, f->numbers), NULL, &out), SW_PLAN);
    assert_non_null(strstr(f->ctx->message, "some numbers cannot be serialized"));
}

static uint64_t fingerprint(fixture *f, const char *text)
{
    return sw_script_fingerprint(sw_script_read(f->ctx->heap, sw_str_of(text), "p.plan", NULL));
}

static void a_fingerprint_follows_calls_and_not_layout(void **state)
{
    fixture *f = *state;
    const uint64_t plain = fingerprint(f, "scan('t.csv').head(1)");
    assert_true(plain == fingerprint(f, "unused = 2\nrows = scan(\"t.csv\") # all\nrows\n  .head(1)"));
    assert_true(plain != fingerprint(f, "scan('t.csv').head(2)"));
    assert_true(plain != fingerprint(f, "scan('t.csv').tail(1)"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_source_that_is_used_twice_opens_once, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_step_sees_every_row_in_order, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_mistake_waits_for_the_binding, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_callers_rows_have_no_wire_form, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_fingerprint_follows_calls_and_not_layout, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
