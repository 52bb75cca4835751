/* What a plan's result cannot show: pruning, dictionaries, and the evaluator's memory. */
#include <math.h>

#include "exec/eval.h"
#include "tests/unit/support.h"

enum { COLUMNS = 4, ROWS = 3 };

static const char *const NAMES[COLUMNS] = {"i", "f", "d", "n"};

typedef struct {
    sw_heap *heap;
    uint64_t state;
    sw_schema *schema;
} world;

static int below(world *self, int count)
{
    return (int)(next_random(&self->state) % (uint64_t)count);
}

static sw_value any_value(world *self, sw_type type)
{
    static const double floats[] = {-INFINITY, -1.5, -0.0, 0, 0.1, 1, 2, 0x1p53, NAN};
    static const int64_t ints[] = {-2, 0, 1, 2, 10, 20, (INT64_C(1) << 53) + 1};
    if (!below(self, 6))
        return (sw_value){.is_null = true};
    if (type.kind == SW_FLOAT)
        return (sw_value){.f = floats[below(self, SW_COUNT(floats))]};
    return (sw_value){.i = ints[below(self, (int)SW_COUNT(ints) - (type.bits != 64))]};
}

static const sw_expr *text(sw_heap *heap, const char *value)
{
    return sw_expr_literal(heap, SW_TYPE(SW_STR), (sw_value){.s = sw_str_of(value)});
}

static const sw_expr *any_literal(world *self)
{
    const sw_type type = self->schema->fields[below(self, COLUMNS)].type;
    return sw_expr_literal(self->heap, type, any_value(self, type));
}

static const sw_expr *any_number(world *self)
{
    const sw_field *field = &self->schema->fields[below(self, COLUMNS)];
    const sw_expr *column = sw_expr_column(self->heap, field->name, field->type);
    const sw_expr *lenient = sw_expr_literal(self->heap, SW_TYPE(SW_BOOL), (sw_value){.i = false});
    static const char *const types[] = {"int8", "float", "float32", "decimal(20,0)", "uint64"};
    return below(self, 3) ? column
                          : SW_CALL(self->heap, "cast", column,
                                    text(self->heap, types[below(self, SW_COUNT(types))]), lenient);
}

static const sw_expr *any_predicate(world *self, int depth)
{
    static const char *const comparisons[] = {"eq", "ne", "lt", "le", "gt", "ge"};
    static const char *const tests[] = {"is_null", "is_not_null", "is_nan"};
    static const char *const connectives[] = {"and_", "or_", "fill_null", "eq"};
    const int choice = below(self, depth ? 8 : 4);
    const sw_expr *left = choice < 4 ? any_number(self) : any_predicate(self, depth - 1);
    if (choice == 0)
        return SW_CALL(self->heap, tests[below(self, 3)], left);
    if (choice == 1) {
        const sw_expr *items[] = {any_literal(self), any_literal(self)};
        return SW_CALL(self->heap, "is_in", left, sw_expr_items(self->heap, items, 2));
    }
    if (choice < 4)
        return SW_CALL(self->heap, comparisons[below(self, 6)], left,
                       choice == 2 ? any_literal(self) : any_number(self));
    if (choice == 4)
        return SW_CALL(self->heap, below(self, 4) ? "not_" : "is_null", left);
    return SW_CALL(self->heap, connectives[below(self, 4)], left, any_predicate(self, depth - 1));
}

static sw_stats fill_column(world *self, sw_type type, sw_column *column)
{
    sw_stats stats = {.no_nulls = true, .all_nulls = true, .no_nans = true};
    sw_column_init(column, self->heap, sw_storage_of(type));
    assert_int_equal(sw_column_start(column, ROWS), SW_OK);
    for (size_t row = 0; row < ROWS; row++) {
        const sw_value value = any_value(self, type);
        const bool is_nan = type.kind == SW_FLOAT && !value.is_null && isnan(value.f);
        sw_column_set(column, row, 1, value);
        stats.no_nulls &= !value.is_null;
        stats.all_nulls &= value.is_null;
        stats.no_nans &= !is_nan;
        if (value.is_null || is_nan)
            continue;
        if (!stats.has_min || sw_value_compare(column->storage, value, stats.min) < 0)
            stats.min = value;
        if (!stats.has_max || sw_value_compare(column->storage, value, stats.max) > 0)
            stats.max = value;
        stats.has_min = stats.has_max = true;
    }
    return stats;
}

static void pruning_never_drops_a_match(void **unused)
{
    (void)unused;
    sw_ctx *ctx = new_test_ctx((sw_settings){0});
    world self = {.schema = sw_schema_new(ctx->heap)};
    const sw_type types[COLUMNS] = {
        SW_INT64, SW_FLOAT64, SW_DECIMAL_TYPE(5, 1), {.kind = SW_INT, .bits = 16}};
    for (int i = 0; i < COLUMNS; i++)
        assert_ok(ctx, sw_schema_add(self.schema, NAMES[i], types[i]));
    int empty = 0, pruned = 0;
    for (int round = 0; round < 30000; round++) {
        self.heap = sw_heap_new(ctx->heap);
        sw_column columns[COLUMNS];
        sw_vector vectors[COLUMNS];
        sw_stats stats[COLUMNS];
        for (int i = 0; i < COLUMNS; i++) {
            stats[i] = fill_column(&self, types[i], &columns[i]);
            vectors[i] = sw_column_view(&columns[i]);
        }
        const sw_expr *predicate = any_predicate(&self, round % 3);
        assert_ok(ctx, ctx->status);
        sw_evaluator *evaluator = sw_evaluator_new(self.heap, self.schema, &predicate, 1);
        const uint32_t *rows;
        size_t count;
        assert_ok(ctx, sw_evaluate_filter(evaluator, &(sw_batch){vectors, COLUMNS, ROWS}, &rows, &count));
        const bool may_match = sw_may_match(predicate, self.schema, stats);
        if (count && !may_match)
            fail_msg("round %d", round);
        empty += !count;
        pruned += !may_match;
        sw_heap_free(self.heap);
    }
    assert_true(pruned > empty / 2);
    sw_ctx_free(ctx);
}

static const sw_schema *one_text_column(sw_heap *heap)
{
    sw_schema *schema = sw_schema_new(heap);
    assert_int_equal(sw_schema_add(schema, "s", SW_TYPE(SW_STR)), SW_OK);
    return schema;
}

/* The entry "x" is no number, but no row has it. */
static void a_dictionary_changes_no_result(void **unused)
{
    (void)unused;
    sw_ctx *ctx = new_test_ctx((sw_settings){0});
    sw_heap *heap = ctx->heap;
    const sw_expr *column = sw_expr_column(heap, "s", SW_TYPE(SW_STR));
    const sw_expr *joined = SW_CALL(heap, "add", column, text(heap, "0"));
    const sw_expr *exprs[] = {joined, sw_expr_cast(heap, joined, SW_INT64), SW_CALL(heap, "str_len", joined)};
    sw_evaluator *evaluator = sw_evaluator_new(heap, one_text_column(heap), exprs, SW_COUNT(exprs));
    const char *const entries[][3] = {{"1", "22", "x"}, {"333", "4", "5"}};
    const int64_t expected[][2] = {{10, 220}, {3330, 40}};
    for (size_t set = 0; set < SW_COUNT(entries); set++) {
        sw_str values[3];
        for (size_t i = 0; i < SW_COUNT(values); i++)
            values[i] = text(heap, entries[set][i])->value.s;
        const sw_dictionary dictionary = {values, 3, sw_dictionary_id(ctx)};
        const sw_vector vector = {.storage = SW_STRS,
                                  .strs = (sw_str[]){values[1], values[0], values[0]},
                                  .valid = (uint8_t[]){1, 1, 0},
                                  .codes = (uint32_t[]){1, 0, 0},
                                  .dictionary = &dictionary};
        const sw_batch *result;
        assert_ok(ctx, sw_evaluate(evaluator, &(sw_batch){&vector, 1, 3}, &result));
        assert_non_null(result->columns[0].dictionary);
        assert_int_equal(result->columns[1].ints[0], expected[set][1]);
        assert_int_equal(result->columns[1].ints[1], expected[set][0]);
        assert_int_equal(result->columns[2].ints[0], values[1].size + 1);
        assert_false(sw_is_valid(&result->columns[1], 2));
    }
    sw_ctx_free(ctx);
}

static void long_chains_on_repeated_text_stay_small(void **unused)
{
    (void)unused;
    sw_ctx *ctx = new_test_ctx((sw_settings){0});
    const size_t size = 20000;
    sw_str *strs = SW_NEW(ctx->heap, sw_str, SW_BATCH_ROWS);
    const sw_str shared = {memset(sw_alloc(ctx->heap, size), 'a', size), size};
    for (size_t i = 0; i < SW_BATCH_ROWS; i++)
        strs[i] = i < 200 ? shared : (sw_str){shared.data, 1};
    const sw_expr *chain = sw_expr_column(ctx->heap, "s", SW_TYPE(SW_STR));
    for (int i = 0; i < 101; i++)
        chain = SW_CALL(ctx->heap, i % 2 ? "str_lower" : "str_upper", chain);
    sw_evaluator *evaluator = sw_evaluator_new(ctx->run, one_text_column(ctx->heap), &chain, 1);
    const size_t before = sw_heap_bytes(ctx->run);
    const sw_batch batch = {&(sw_vector){.storage = SW_STRS, .strs = strs}, 1, SW_BATCH_ROWS}, *result;
    for (size_t first = 0; first < batch.rows; first += result->rows) {
        assert_ok(ctx, sw_evaluate_some(evaluator, &batch, first, &result));
        assert_int_equal(result->columns[0].strs[0].size, strs[first].size);
        assert_int_equal(result->columns[0].strs[0].data[0], 'A');
        assert_true(sw_heap_bytes(ctx->run) - before <= sw_evaluator_memory(evaluator));
    }
    assert_true(sw_evaluator_memory(evaluator) < 2 * SW_MIB);
    sw_ctx_free(ctx);
}

static void shared_parts_take_linear_time(void **unused)
{
    (void)unused;
    sw_ctx *ctx = new_test_ctx((sw_settings){0});
    const sw_schema *schema = one_text_column(ctx->heap);
    const sw_expr *twins[2];
    for (size_t twin = 0; twin < SW_COUNT(twins); twin++) {
        twins[twin] = SW_CALL(ctx->heap, "is_null", sw_expr_column(ctx->heap, "s", SW_TYPE(SW_STR)));
        for (int i = 0; i < 200; i++)
            twins[twin] = SW_CALL(ctx->heap, "and_", twins[twin], twins[twin]);
    }
    assert_true(sw_expr_equal(twins[0], twins[1]));
    assert_true(sw_may_match(twins[0], schema, &(sw_stats){0}));
    assert_non_null(sw_evaluator_new(ctx->heap, schema, twins, 1));
    sw_ctx_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pruning_never_drops_a_match),
        cmocka_unit_test(a_dictionary_changes_no_result),
        cmocka_unit_test(long_chains_on_repeated_text_stay_small),
        cmocka_unit_test(shared_parts_take_linear_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
