/* The three spilling operators on generated rows, in little memory, against plain arrays. */
#include "tests/unit/support.h"

#include <stdio.h>
#include <stdlib.h>

#include "exec/operators.h"
#include "exec/sort/order.h"

enum { TEXT, KEY, NUMBER, COLUMNS, MORSEL_ROWS = 5 * SW_BATCH_ROWS };

/* Row i has a key (null for 0), a text made from it, and i. */
typedef struct {
    int64_t rows, keys;
    int hot_percent; /* Of the rows have key 1. */
    bool ascending;
} shape;

static int64_t key_of(shape of, int64_t row)
{
    const uint64_t random = sw_hash_word((uint64_t)(row + of.rows));
    if ((int)(random >> 50) % 100 < of.hot_percent)
        return 1;
    return of.ascending ? row * of.keys / of.rows : (int64_t)(random % (uint64_t)of.keys);
}

typedef struct {
    sw_stream stream;
    shape shape;
    bool started;
    sw_table *tables[2];
    int64_t next[2], end[2];
} generator;

static sw_status generator_round(sw_stream *stream, size_t memory, bool *more)
{
    (void)memory;
    *more = !((generator *)stream)->started;
    ((generator *)stream)->started = true;
    return SW_OK;
}

static sw_status generator_begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    generator *self = (generator *)stream;
    self->next[lane] = morsel * MORSEL_ROWS;
    self->end[lane] = SW_MIN(self->next[lane] + MORSEL_ROWS, self->shape.rows);
    *found = self->next[lane] < self->shape.rows;
    return SW_OK;
}

static sw_status generator_next(sw_stream *stream, int lane, const sw_batch **batch)
{
    generator *self = (generator *)stream;
    sw_table *table = self->tables[lane];
    sw_table_clear(table);
    while (table->rows < SW_BATCH_ROWS && self->next[lane] < self->end[lane]) {
        const int64_t row = self->next[lane]++, key = key_of(self->shape, row);
        char text[64];
        const int size =
            snprintf(text, sizeof text, "a shared prefix/%d/%lld", (int)(key % 3), (long long)key / 7);
        const sw_value values[] = {{.s = {text, (size_t)size}}, {.is_null = !key, .i = key}, {.i = row}};
        SW_TRY(sw_table_append_values(table, values));
    }
    *batch = table->rows ? sw_table_view(table, 0, table->rows) : NULL;
    return SW_OK;
}

static sw_stream *generate(sw_ctx *ctx, shape of)
{
    static const sw_stream_class ops = {generator_round, generator_begin, generator_next};
    sw_schema *schema = sw_schema_new(ctx->run);
    assert_ok(ctx, sw_schema_add(schema, "text", SW_TYPE(SW_STR)));
    assert_ok(ctx, sw_schema_add(schema, "key", SW_INT64));
    assert_ok(ctx, sw_schema_add(schema, "number", SW_INT64));
    generator *self = sw_stream_new(ctx, &ops, sizeof *self, schema);
    self->shape = of;
    self->stream.row_estimate = of.rows / 100; /* Far too low, so that buckets must be split. */
    for (int lane = 0; lane < 2; lane++)
        self->tables[lane] = sw_table_new(self->stream.heap, schema);
    return &self->stream;
}

static sw_ctx *new_tight_ctx(size_t variant)
{
    return new_test_ctx((sw_settings){.memory = 32 * SW_MIB,
                                      .threads = 2,
                                      .no_uring = variant % 2,
                                      .spill_compression = variant == 2 ? SW_SPILL_ZSTD : SW_SPILL_AUTO});
}

static const sw_batch *read_next(sw_cursor *cursor)
{
    const sw_batch *batch = NULL;
    assert_non_null(cursor->stream);
    assert_ok(cursor->stream->ctx, sw_cursor_next(cursor, &batch));
    return batch;
}

static const shape SHAPES[] = {
    {300000, 1000000, 0, false},
    {300000, 200000, 60, false},
    {300000, 100000, 0, true},
    {200000, 5, 0, false},
    {1, 9, 0, false},
};

static void sort_is_stable_and_complete(void **state)
{
    (void)state;
    for (size_t variant = 0; variant < 2 * SW_COUNT(SHAPES); variant++) {
        const shape of = SHAPES[variant / 2];
        sw_ctx *ctx = new_tight_ctx(variant);
        const sw_sort_key by_text[] = {{TEXT, variant == 3}, {KEY, true}, {NUMBER, false}};
        const sw_sort_key by_key[] = {{KEY, false}, {NUMBER, false}};
        const sw_sort_key *keys = variant % 2 ? by_text : by_key;
        const int key_count = variant % 2 ? 2 : 1;
        sw_cursor cursor = {.stream = sw_sort(generate(ctx, of), keys, key_count), .memory = 6 * SW_MIB};
        sw_table *last = sw_table_new(ctx->run, cursor.stream->schema);
        int64_t rows = 0;
        for (const sw_batch *batch; (batch = read_next(&cursor)); rows += (int64_t)batch->rows) {
            for (size_t i = 0; i < batch->rows; i++) {
                assert_int_equal(sw_vector_get(&batch->columns[KEY], i).i,
                                 key_of(of, batch->columns[NUMBER].ints[i]));
                if (i || rows)
                    assert_true(sw_compare_rows(i ? batch : &last->batch, i ? i - 1 : 0, batch, i, keys,
                                                key_count + 1) < 0);
            }
            sw_table_clear(last);
            assert_ok(ctx, sw_table_append(last, batch, &(uint32_t){(uint32_t)batch->rows - 1}, 1));
            sw_table_view(last, 0, 1);
        }
        assert_int_equal(rows, of.rows);
        assert_true(of.rows < 300000 || ctx->progress.spilled_bytes > 0);
        sw_ctx_free(ctx);
    }
}

/* For each key, the sum of its rows' numbers, or with `count` how many there are. */
static int64_t *tally(shape of, bool count)
{
    int64_t *totals = calloc(1000000, sizeof *totals);
    for (int64_t row = 0; totals && row < of.rows; row++)
        totals[key_of(of, row)] += count ? 1 : row;
    return totals;
}

static void combine_gives_each_key_once(void **state)
{
    (void)state;
    for (size_t variant = 0; variant < SW_COUNT(SHAPES); variant++) {
        sw_ctx *ctx = new_tight_ctx(variant);
        int64_t *sums = tally(SHAPES[variant], false), *counts = tally(SHAPES[variant], true), rows = 0;
        sw_stream *sum = sw_combine(generate(ctx, SHAPES[variant]), 2, &(sw_fold){SW_FOLD_SUM}, 1);
        sw_cursor cursor = {.stream = sum, .memory = 6 * SW_MIB};
        for (const sw_batch *batch; (batch = read_next(&cursor));) {
            for (size_t i = 0; i < batch->rows; i++) {
                const int64_t key = sw_vector_get(&batch->columns[KEY], i).i;
                assert_int_equal(batch->columns[NUMBER].ints[i], sums[key]);
                assert_true(counts[key] > 0);
                rows += counts[key];
                counts[key] = 0;
            }
        }
        assert_int_equal(rows, SHAPES[variant].rows);
        free(sums);
        free(counts);
        sw_ctx_free(ctx);
    }
}

static int64_t expected_join_rows(sw_join_kind kind, shape left, shape right)
{
    int64_t *on_left = tally(left, true), *on_right = tally(right, true), pairs = 0, lone[2] = {0};
    for (int64_t key = 0; key < 1000000; key++) {
        const bool match = key && on_left[key] && on_right[key];
        pairs += match * on_left[key] * on_right[key];
        lone[0] += !match * on_left[key];
        lone[1] += !match * on_right[key];
    }
    free(on_left);
    free(on_right);
    if (kind == SW_JOIN_SEMI || kind == SW_JOIN_ANTI)
        return kind == SW_JOIN_ANTI ? lone[0] : left.rows - lone[0];
    return pairs + (kind == SW_JOIN_LEFT || kind == SW_JOIN_FULL) * lone[0] +
           (kind >= SW_JOIN_RIGHT) * lone[1];
}

static void check_join(sw_join_kind kind, shape left, shape right)
{
    static const sw_join_column columns[] = {
        {"key", KEY, KEY}, {"l", NUMBER, -1}, {"t", TEXT, -1}, {"r", -1, NUMBER}};
    const bool pairs = kind < SW_JOIN_SEMI;
    sw_ctx *ctx = new_tight_ctx(kind);
    const sw_join_spec spec = {.kind = kind,
                               .left_keys = &(int){KEY},
                               .right_keys = &(int){KEY},
                               .key_count = 1,
                               .columns = columns,
                               .column_count = 3 + pairs};
    sw_cursor cursor = {.stream = sw_join(generate(ctx, left), generate(ctx, right), &spec),
                        .memory = 4 * SW_MIB};
    int64_t rows = 0;
    for (const sw_batch *batch; (batch = read_next(&cursor)); rows += (int64_t)batch->rows) {
        for (size_t i = 0; i < batch->rows; i++) {
            const int64_t key = sw_vector_get(&batch->columns[0], i).i;
            assert_true(!sw_is_valid(&batch->columns[1], i) ||
                        key_of(left, batch->columns[1].ints[i]) == key);
            assert_true(!pairs || !sw_is_valid(&batch->columns[3], i) ||
                        key_of(right, batch->columns[3].ints[i]) == key);
        }
    }
    assert_int_equal(rows, expected_join_rows(kind, left, right));
    sw_ctx_free(ctx);
}

static void joins_count_right(void **state)
{
    (void)state;
    for (sw_join_kind kind = SW_JOIN_INNER; kind <= SW_JOIN_ANTI; kind++) {
        check_join(kind, (shape){200000, 200000, 30, false}, (shape){150000, 300000, 0, false});
        check_join(kind, (shape){500, 300, 0, false}, (shape){40000, 500, 0, false});
        check_join(kind, (shape){40000, 500, 0, false}, (shape){500, 300, 0, false});
        check_join(kind, (shape){0, 1, 0, false}, (shape){5, 3, 0, false});
    }
    /* One key is too large on both sides. */
    check_join(SW_JOIN_SEMI, (shape){200000, 1000, 90, false}, (shape){200000, 900, 90, false});
    check_join(SW_JOIN_ANTI, (shape){200000, 1000, 90, false}, (shape){200000, 900, 90, false});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sort_is_stable_and_complete),
        cmocka_unit_test(combine_gives_each_key_once),
        cmocka_unit_test(joins_count_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
