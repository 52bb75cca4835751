/* Every scalar function on every type, with the values at the ends of each. A call is refused, fails on
 * a row, or gives a value of its type; and a batch gives what its rows give one by one. */
#include <float.h>
#include <math.h>

#include "core/cast.h"
#include "core/list.h"
#include "core/text.h"
#include "exec/eval.h"
#include "tests/unit/support.h"

enum { ROWS = 12, ARGS_MAX = 5, CALLS_PER_FUNCTION = 4000 };

static const char *const TYPES[] = {"bool",
                                    "int",
                                    "int8",
                                    "uint32",
                                    "uint64",
                                    "float",
                                    "float32",
                                    "decimal(18,2)",
                                    "decimal(38,0)",
                                    "decimal(38,38)",
                                    "decimal(1,1)",
                                    "str",
                                    "binary",
                                    "date",
                                    "time",
                                    "timestamp",
                                    "timestamp(s)",
                                    "timestamp(ns, America/Nuuk)",
                                    "timestamp(s, Pacific/Apia)",
                                    "duration",
                                    "duration(s)",
                                    "list(int)",
                                    "list(str)"};
static const char *const TEXTS[] = {"",           "a",     "é€😀 ",        "12",     "-1e400",
                                    "2026-01-02", "09:30", "1h",          "-1mo",   "9999999y",
                                    "3w",         "1ns",   "2000000000d", "(a*)*|", "%F %T%.f%z %s %j%V",
                                    "%s",         "UTC",   "+23:59",      "both",   "99999999999999999"};

typedef struct {
    sw_heap *heap;
    uint64_t state;
    sw_schema *schema;
    sw_vector columns[SW_COUNT(TYPES)];
} world;

static size_t below(world *self, size_t count)
{
    return next_random(&self->state) % count;
}

static sw_str text_of(world *self, const char *text)
{
    return (sw_str){sw_copy_text(self->heap, text, strlen(text)), strlen(text)};
}

static sw_vector any_vector(world *self, sw_type type, size_t rows);

static sw_value any_value(world *self, sw_type type)
{
    static const double floats[] = {NAN, -INFINITY, -0.0, 0.5, -2, 0x1p63, -0x1p63, FLT_MAX, FLT_MIN};
    if (type.kind == SW_FLOAT)
        return (sw_value){.f = floats[below(self, SW_COUNT(floats))]};
    if (type.kind == SW_STR || type.kind == SW_BINARY)
        return (sw_value){.s = text_of(self, TEXTS[below(self, SW_COUNT(TEXTS))])};
    if (type.kind == SW_LIST) {
        const sw_vector items = any_vector(self, *type.item, 3);
        sw_value list = {0};
        assert_int_equal(sw_list_pack(&items, 0, below(self, 4), &(sw_arena){.heap = self->heap}, &list.s),
                         SW_OK);
        return list;
    }
    sw_wide low, high;
    sw_type_range(type, &low, &high);
    const sw_wide numbers[] = {low, low + 1, high, high - 1, high / 2, -1, 0, 1, 7, 40, -40};
    const sw_wide number = numbers[below(self, SW_COUNT(numbers))];
    return (sw_value){.w = SW_CLAMP(number, low, high)};
}

/* Under a null lies any value. */
static sw_vector any_vector(world *self, sw_type type, size_t rows)
{
    sw_column column;
    sw_column_init(&column, self->heap, sw_storage_of(type));
    assert_int_equal(sw_column_start(&column, rows), SW_OK);
    sw_column_admit_nulls(&column, rows);
    for (size_t row = 0; row < rows; row++) {
        sw_column_set(&column, row, 1, any_value(self, type));
        column.valid[row] = below(self, 8) > 0;
        if (!column.valid[row] && (column.storage == SW_INTS || column.storage == SW_WIDES))
            memset(column.bools + row * sw_storage_width(column.storage), below(self, 2) ? 0x7f : 0x80,
                   sw_storage_width(column.storage));
    }
    return sw_column_view(&column);
}

static const sw_expr *any_literal(world *self, sw_type type)
{
    return sw_expr_literal(self->heap, type, any_value(self, type));
}

static const sw_expr *any_arg(world *self, const char *parameter, bool is_first)
{
    const sw_field *field = &self->schema->fields[below(self, SW_COUNT(TYPES))];
    const size_t size = strcspn(parameter, "=,");
    if (strncmp(parameter + size, "=True", 5) == 0 || strncmp(parameter + size, "=False", 6) == 0)
        return any_literal(self, SW_TYPE(SW_BOOL));
    if (!below(self, parameter[size] == '=' ? 3 : 30))
        return sw_expr_literal(self->heap, SW_TYPE(SW_NULL), (sw_value){.is_null = true});
    if (strncmp(parameter, "type", 4) == 0)
        return sw_expr_literal(self->heap, SW_TYPE(SW_STR), (sw_value){.s = sw_str_of(field->name)});
    switch (below(self, is_first ? 30 : 7)) {
    case 0:
        return sw_expr_items(
            self->heap, (const sw_expr *[]){any_literal(self, field->type), any_literal(self, field->type)},
            2);
    case 1: return any_literal(self, field->type);
    case 2: return any_literal(self, SW_INT64);
    case 3:
    case 4: return any_literal(self, SW_TYPE(SW_STR));
    default: return sw_expr_column(self->heap, field->name, field->type);
    }
}

static const sw_expr *any_call(world *self, const sw_function *function)
{
    const sw_expr *args[ARGS_MAX];
    const bool takes_more = function->doc.signature[0] == '*';
    int count = 0;
    for (const char *at = function->doc.signature; at; at = strchr(at + 1, ' '), count++)
        args[count] = any_arg(self, at + (*at == ' '), count == 0);
    if (takes_more)
        args[count++] = any_arg(self, "x", false);
    return sw_expr_call(self->heap, function, args, count);
}

static bool is_of_type(sw_type type, sw_value value)
{
    if (value.is_null || type.kind == SW_FLOAT || type.kind == SW_BINARY)
        return true;
    if (type.kind == SW_STR || type.kind == SW_LIST)
        return type.kind == SW_STR ? sw_is_utf8(value.s)
                                   : sw_list_is_sound(value.s, sw_storage_of(*type.item));
    sw_wide low, high;
    sw_type_range(type, &low, &high);
    const sw_wide number = sw_storage_of(type) == SW_WIDES ? value.w : value.i;
    return number >= low && number <= high;
}

static void expect(bool holds, const sw_expr *call, const char *what)
{
    if (!holds)
        fail_msg("%s of %s: %s", call->function->doc.name, sw_type_name(call->args[0]->type).text, what);
}

static void check_call(world *self, const sw_expr *call)
{
    sw_ctx *ctx = sw_heap_ctx(self->heap);
    const sw_batch batch = {self->columns, SW_COUNT(TYPES), ROWS}, *whole, *single;
    const sw_status of_whole =
        sw_evaluate(sw_evaluator_new(self->heap, self->schema, &call, 1), &batch, &whole);
    expect(of_whole == SW_OK || of_whole == SW_DATA, call, ctx->message);
    bool may_fail = call->can_fail, any_fails = false;
    for (int i = 0; i < call->arg_count; i++)
        may_fail |= call->args[i]->can_fail;
    expect(of_whole == SW_OK || may_fail, call, ctx->message);
    sw_evaluator *evaluator = sw_evaluator_new(self->heap, self->schema, &call, 1);
    for (size_t row = 0; row < ROWS; row++) {
        sw_ctx_clear_error(ctx);
        sw_vector space[SW_COUNT(TYPES)];
        const sw_batch one = sw_batch_slice(&batch, row, 1, space);
        if (sw_evaluate(evaluator, &one, &single) != SW_OK) {
            expect(!strstr(ctx->message, "(null)"), call, ctx->message);
            any_fails = true;
            continue;
        }
        const sw_value value = sw_vector_get(single->columns, 0);
        expect(is_of_type(call->type, value), call, "a value is not of the result's type");
        expect(of_whole != SW_OK ||
                   !sw_value_compare(single->columns->storage, value, sw_vector_get(whole->columns, row)),
               call, "a row differs from the batch");
    }
    expect(any_fails == (of_whole != SW_OK), call, "only one of a batch and its rows fails");
}

static void check_function(world *self, sw_ctx *ctx, const sw_function *function)
{
    int bound = 0;
    for (int round = 0; round < CALLS_PER_FUNCTION && bound < CALLS_PER_FUNCTION / 4; round++) {
        self->heap = sw_heap_new(ctx->heap);
        const sw_expr *call = any_call(self, function);
        if (call) {
            for (size_t i = 0; i < SW_COUNT(TYPES); i++)
                self->columns[i] = any_vector(self, self->schema->fields[i].type, ROWS);
            check_call(self, call);
            bound++;
        } else if (ctx->status != SW_PLAN) {
            fail_msg("%s: %s", function->doc.name, ctx->message);
        }
        sw_ctx_clear_error(ctx);
        sw_heap_free(self->heap);
    }
}

static void every_function_holds_on_extreme_values(void **unused)
{
    (void)unused;
    sw_ctx *ctx = new_test_ctx((sw_settings){0});
    world self = {.schema = sw_schema_new(ctx->heap)};
    for (size_t i = 0; i < SW_COUNT(TYPES); i++) {
        sw_type type;
        bool known;
        assert_ok(ctx, sw_type_parse(ctx->heap, TYPES[i], &type, &known));
        assert_true(known);
        assert_ok(ctx, sw_schema_add(self.schema, TYPES[i], type));
    }
    const sw_function *function;
    for (int i = 0; (function = sw_function_at(i)); i++)
        if (function->role == SW_SCALAR)
            check_function(&self, ctx, function);
    sw_ctx_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_function_holds_on_extreme_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
