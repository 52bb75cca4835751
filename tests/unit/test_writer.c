/* Writes made-up streams as native files, and reads them back. */
#include <fcntl.h>
#include <unistd.h>

#include "core/checksum.h"
#include "exec/operators.h"
#include "io/native/native.h"
#include "io/native/verify.h"
#include "io/writer.h"
#include "tests/unit/shapes.h"

enum { COLUMNS = 7, LANES = 3, FILES_MAX = 64 };

/* Column 0 numbers the rows. A last column, outside the schema, is the key of a split. */
typedef struct {
    uint64_t seed;
    size_t rows, morsel_rows, batch_rows; /* The last two at most. */
    size_t key_rows;
    bool keep_order;
} recipe;

typedef struct {
    size_t next, end;
    sw_column columns[COLUMNS + 1];
    sw_vector vectors[COLUMNS + 1];
    sw_batch batch;
} maker_lane;

typedef struct {
    sw_stream stream;
    recipe recipe;
    bool started;
    maker_lane lanes[LANES];
} maker;

static sw_schema *test_schema(sw_ctx *ctx)
{
    static const char *const names[COLUMNS] = {"row", "flag", "int", "float", "wide", "text", "bytes"};
    const sw_type types[COLUMNS] = {SW_INT64,          SW_TYPE(SW_BOOL),       SW_INT64,
                                    SW_FLOAT64,        SW_DECIMAL_TYPE(38, 0), SW_TYPE(SW_STR),
                                    SW_TYPE(SW_BINARY)};
    sw_schema *schema = sw_schema_new(ctx->run);
    for (int i = 0; i < COLUMNS; i++)
        assert_ok(ctx, sw_schema_add(schema, names[i], types[i]));
    return schema;
}

static void make_rows(const recipe *made, maker_lane *own, size_t first, size_t rows)
{
    for (int i = 0; i <= COLUMNS; i++)
        own->vectors[i] =
            shaped_column(&own->columns[i], sw_hash_word(made->seed * 16 + (uint64_t)i), first, rows);
    own->vectors[0].valid = own->vectors[COLUMNS].valid = NULL;
    for (size_t i = 0; i < rows; i++) {
        own->columns[0].ints[i] = (int64_t)(first + i);
        own->columns[COLUMNS].ints[i] = made->key_rows ? (int64_t)((first + i) / made->key_rows) : 0;
    }
    own->batch = (sw_batch){own->vectors, COLUMNS + (made->key_rows > 0), rows};
}

static size_t morsel_start(const recipe *made, int64_t morsel)
{
    const size_t jitter =
        morsel ? sw_hash_word(made->seed + (uint64_t)morsel) % (made->morsel_rows / 2 + 1) : 0;
    return SW_MIN((size_t)morsel * (made->morsel_rows / 2) + jitter, made->rows);
}

static sw_status maker_round(sw_stream *stream, size_t memory, bool *more)
{
    (void)memory;
    *more = !((maker *)stream)->started;
    ((maker *)stream)->started = true;
    return SW_OK;
}

static sw_status maker_begin(sw_stream *stream, int lane, int64_t morsel, bool *found)
{
    maker *self = (maker *)stream;
    self->lanes[lane].next = morsel_start(&self->recipe, morsel);
    self->lanes[lane].end = morsel_start(&self->recipe, morsel + 1);
    *found = self->lanes[lane].next < self->recipe.rows;
    return SW_OK;
}

static sw_status maker_next(sw_stream *stream, int lane, const sw_batch **batch)
{
    maker *self = (maker *)stream;
    maker_lane *own = &self->lanes[lane];
    const size_t rows = SW_MIN(own->end - own->next, 1 + sw_hash_word(own->next) % self->recipe.batch_rows);
    make_rows(&self->recipe, own, own->next, rows);
    own->next += rows;
    *batch = rows ? &own->batch : NULL;
    return SW_OK;
}

static maker *new_maker(sw_ctx *ctx, recipe made)
{
    static const sw_stream_class ops = {maker_round, maker_begin, maker_next};
    maker *self = sw_stream_new(ctx, &ops, sizeof *self, test_schema(ctx));
    self->recipe = made;
    self->stream.least_memory = 8 * SW_MIB;
    for (int lane = 0; lane < LANES; lane++)
        for (int i = 0; i <= COLUMNS; i++)
            sw_column_init(&self->lanes[lane].columns[i], self->stream.heap,
                           sw_storage_of(self->stream.schema->fields[i % COLUMNS].type));
    return self;
}

typedef struct {
    sw_ctx *ctx;
    const recipe *recipe;
    sw_input_file files[FILES_MAX];
    int count;
    uint64_t rows;
} written;

static sw_status open_next(void *arg, const sw_value *key, sw_file **file)
{
    written *result = arg;
    SW_ASSERT(result->ctx, !result->recipe->key_rows || key->i == result->count);
    result->files[result->count].path = sw_format(result->ctx->run, "%d.swb", result->count);
    *file = sw_file_open(result->ctx->run, result->files[result->count].path, O_WRONLY | O_CREAT | O_TRUNC);
    SW_NEED(result->ctx, *file);
    return SW_OK;
}

static sw_status close_last(void *arg, const sw_written_file *file)
{
    written *result = arg;
    SW_ASSERT(result->ctx, file->stats[0].min.i == (int64_t)result->rows);
    result->rows += file->rows;
    SW_ASSERT(result->ctx, file->stats[0].max.i == (int64_t)result->rows - 1);
    result->files[result->count++].size = file->bytes;
    sw_file_close(file->file);
    return SW_OK;
}

static written write_files(sw_ctx *ctx, const recipe *made)
{
    written result = {.ctx = ctx, .recipe = made};
    sw_stream *stream = &new_maker(ctx, *made)->stream;
    const sw_split split = {
        .key_count = made->key_rows > 0, .open = open_next, .close = close_last, .arg = &result};
    const sw_write_options options = {.schema = stream->schema};
    sw_writer *writer = sw_split_writer_new(ctx->run, &sw_native_format, &options, &split, made->keep_order);
    assert_ok(ctx, sw_drive(ctx, stream, &writer->sink));
    assert_int_equal(writer->rows, made->rows);
    return result;
}

static sw_source *source_of(const written *result)
{
    return sw_source_of_files(result->ctx->run, result->files, result->count, test_schema(result->ctx),
                              "place");
}

/* Returns the number of groups. */
static uint64_t assert_content(const written *result)
{
    sw_ctx *ctx = result->ctx;
    sw_source *source = source_of(result);
    assert_ok(ctx, ctx->status);
    sw_cursor cursor = {.stream = sw_scan(source, &(sw_scan_spec){.column_count = COLUMNS + 1}),
                        .memory = SW_MIB};
    maker_lane *expected = new_maker(ctx, *result->recipe)->lanes;
    bool *seen = SW_NEW(ctx->run, bool, result->recipe->rows);
    int64_t place = 0;
    for (const sw_batch *batch; assert_ok(ctx, sw_cursor_next(&cursor, &batch)), batch;) {
        for (size_t row = 0; row < batch->rows; row++, place++) {
            const int64_t number = batch->columns[0].ints[row];
            assert_true(batch->columns[COLUMNS].ints[row] == place && !seen[number]);
            assert_true(number == place || !result->recipe->keep_order);
            seen[number] = true;
            make_rows(result->recipe, expected, (size_t)number, 1);
            for (int i = 1; i < COLUMNS; i++)
                assert_true(same_value(&batch->columns[i], row, &expected->vectors[i], 0));
        }
    }
    assert_int_equal(place, result->recipe->rows);
    return sw_native_files(source)[result->count].first_group;
}

static uint64_t checksum_of(const written *result)
{
    sw_buffer bytes = {.heap = result->ctx->run};
    assert_ok(result->ctx, sw_file_slurp(result->files[0].path, SIZE_MAX, SW_BUG, &bytes));
    const uint64_t checksum = sw_checksum(bytes.data, bytes.size);
    sw_buffer_release(&bytes);
    return checksum;
}

static void any_stream_comes_back_and_repeats(void **state)
{
    (void)state;
    static const size_t morsel_rows[] = {6, 900, 20000, 70000}, batch_rows[] = {30, 700, SW_BATCH_ROWS};
    for (uint64_t seed = 0; seed < 16; seed++) {
        sw_ctx *ctx = new_test_ctx((sw_settings){.threads = LANES, .force_spill = seed % 3 == 0});
        const size_t rows = seed % 4 ? 30000 + 3000 * seed : 5000;
        const recipe made = {seed, rows, morsel_rows[seed % 4], batch_rows[seed % 3], 0, seed / 4 % 2};
        const written first = write_files(ctx, &made);
        const uint64_t checksum = checksum_of(&first), groups = assert_content(&first);
        assert_true(groups <= 1 + rows / 1000);
        uint64_t verified = 0;
        assert_ok(ctx, sw_native_verify(ctx, first.files[0].path, &verified));
        assert_int_equal(verified, rows);
        assert_ok(ctx, sw_ctx_reset(ctx));
        const written second = write_files(ctx, &made);
        assert_int_equal(checksum_of(&second), checksum);
        sw_ctx_free(ctx);
    }
}

static void each_key_gets_a_file(void **state)
{
    (void)state;
    static const recipe recipes[] = {{1, 50, 8, 5, 1, true},
                                     {2, 40000, 30000, SW_BATCH_ROWS, 777, true},
                                     {3, 60000, 9000, 900, 25000, true}};
    for (const recipe *made = recipes; made < recipes + SW_COUNT(recipes); made++) {
        sw_ctx *ctx = new_test_ctx((sw_settings){.threads = LANES});
        const written result = write_files(ctx, made);
        assert_int_equal(result.count, (made->rows + made->key_rows - 1) / made->key_rows);
        assert_content(&result);
        sw_ctx_free(ctx);
    }
}

static void every_byte_is_checked(void **state)
{
    (void)state;
    sw_ctx *ctx = new_test_ctx((sw_settings){0});
    const written result = write_files(ctx, &(recipe){5, 20, 8, 8, 0, true});
    const int fd = open("0.swb", O_RDWR);
    for (off_t at = 0; at < (off_t)result.files[0].size; at++) {
        uint8_t byte = 0;
        uint64_t rows;
        assert_int_equal(pread(fd, &byte, 1, at), 1);
        assert_int_equal(pwrite(fd, &(uint8_t){byte ^ 1 << at % 8}, 1, at), 1);
        assert_int_equal(sw_native_verify(ctx, "0.swb", &rows), SW_DATA);
        sw_ctx_clear_error(ctx);
        assert_int_equal(pwrite(fd, &byte, 1, at), 1);
    }
    close(fd);
    sw_ctx_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_stream_comes_back_and_repeats),
        cmocka_unit_test(each_key_gets_a_file),
        cmocka_unit_test(every_byte_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
