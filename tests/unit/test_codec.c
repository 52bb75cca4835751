#include "core/bitpack.h"
#include "core/codec/alphabet.h"
#include "core/codec/dictionary.h"
#include "core/codec/page.h"
#include "io/stats.h"
#include "tests/unit/shapes.h"

typedef struct {
    sw_heap *heap;
    sw_column source, space;
    sw_vector vector;
    size_t rows;
    sw_buffer bytes;
    sw_text_bounds bounds;
} sample;

static sample encoded_sample(sw_ctx *ctx, uint64_t *seed)
{
    sample made = {.heap = sw_heap_new(ctx->run)};
    const uint64_t kind = next_random(seed) % 6;
    const sw_storage storage = (sw_storage)SW_MIN(kind, SW_STRS);
    const uint64_t size = next_random(seed);
    made.rows = size % 4 == 0 ? SW_BATCH_ROWS : 1 + size / 4 % (size % 4 == 1 ? 20 : SW_BATCH_ROWS);
    made.bytes.heap = made.heap;
    sw_column_init(&made.source, made.heap, storage);
    sw_column_init(&made.space, made.heap, storage);
    made.vector = shaped_column(&made.source, next_random(seed), 0, made.rows);
    const sw_page_options options = {.bytewise = next_random(seed) % 4 == 0, .bounds = &made.bounds};
    assert_ok(ctx, sw_encode_page(&made.vector, made.rows, options, &made.bytes));
    return made;
}

static sw_page page_of(const sample *made, uint64_t *seed, uint32_t *picks)
{
    sw_page page = {.bytes = sw_bytes_of((sw_str){made->bytes.data, made->bytes.size}), .rows = made->rows};
    const uint64_t percent = next_random(seed) % 200;
    for (uint32_t row = 0; row < made->rows; row++)
        if (next_random(seed) % 100 < percent || (row + 1 == made->rows && !page.pick_count))
            picks[page.pick_count++] = row;
    page.picks = page.pick_count < made->rows ? picks : NULL;
    return page;
}

static void assert_within(const sw_text_bounds *bounds, sw_str text)
{
    const sw_str high = {bounds->high, bounds->high_size};
    assert_true(bounds->any && sw_str_compare((sw_str){bounds->low, bounds->low_size}, text) <= 0);
    if (bounds->high_is_cut)
        text.size = SW_MIN(text.size, high.size);
    assert_true(sw_str_compare(text, high) <= 0);
}

static void pages_come_back(void **state)
{
    sw_ctx *ctx = *state;
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        sample made = encoded_sample(ctx, &seed);
        uint32_t picks[SW_BATCH_ROWS];
        sw_page page = page_of(&made, &seed, picks);
        sw_vector back;
        assert_ok(ctx, sw_decode_page(&page, &made.space, &back));
        assert_false(page.bytes.damaged || sw_bytes_left(&page.bytes));
        for (size_t i = 0; i < page.pick_count; i++) {
            if (!same_value(&back, i, &made.vector, picks[i]))
                fail_msg("round %d: row %u of %zu differs, in storage %d", round, picks[i], made.rows,
                         back.storage);
            if (back.storage == SW_STRS && sw_is_valid(&back, i))
                assert_within(&made.bounds, back.strs[i]);
            if (back.dictionary)
                assert_true(sw_str_equal(back.dictionary->values[back.codes[i]], back.strs[i]));
        }
        sw_heap_free(made.heap);
    }
}

static void damaged_pages_are_refused_or_harmless(void **state)
{
    sw_ctx *ctx = *state;
    uint64_t seed = 2;
    int refused = 0;
    for (int round = 0; round < 600; round++) {
        sample made = encoded_sample(ctx, &seed);
        for (int blow = 0; blow < 12; blow++) {
            const size_t reach = blow % 2 ? made.bytes.size : SW_MIN(made.bytes.size, 24);
            const size_t at = next_random(&seed) % reach;
            const char kept = made.bytes.data[at];
            made.bytes.data[at] = (char)next_random(&seed);
            uint32_t picks[SW_BATCH_ROWS];
            sw_page page = page_of(&made, &seed, picks);
            sw_vector back;
            assert_ok(ctx, sw_decode_page(&page, &made.space, &back));
            refused += page.bytes.damaged;
            uint64_t hashes[SW_BATCH_ROWS];
            if (!page.bytes.damaged)
                sw_hash_rows(&back, 1, page.pick_count, 0, hashes);
            made.bytes.data[at] = kept;
        }
        sw_heap_free(made.heap);
    }
    assert_true(refused > 1000);
}

static size_t bits_for_each(sw_ctx *ctx, sw_storage storage, uint64_t shape)
{
    sw_column column;
    sw_column_init(&column, ctx->run, storage);
    sw_vector vector = shaped_column(&column, shape, 0, SW_BATCH_ROWS);
    vector.valid = NULL;
    sw_buffer bytes = {.heap = ctx->run};
    assert_ok(ctx, sw_encode_page(&vector, SW_BATCH_ROWS, (sw_page_options){.bounds = &(sw_text_bounds){0}},
                                  &bytes));
    return 8 * bytes.size / SW_BATCH_ROWS;
}

static void each_shape_finds_its_form(void **state)
{
    assert_int_equal(bits_for_each(*state, SW_INTS, 1), 0);  /* Even steps. */
    assert_int_equal(bits_for_each(*state, SW_INTS, 2), 11); /* Steps that vary by 2,000. */
    assert_int_equal(bits_for_each(*state, SW_INTS, 5), 17); /* 100,000 multiples of a million. */
    assert_int_equal(bits_for_each(*state, SW_INTS, 7), 13); /* Runs of five. */
    assert_int_equal(bits_for_each(*state, SW_INTS, 11), 0); /* A counter that starts over. */
    assert_int_equal(bits_for_each(*state, SW_FLOATS, 0), 16);
    assert_in_range(bits_for_each(*state, SW_FLOATS, 1), 16, 19); /* Sums of prices. */
    assert_int_equal(bits_for_each(*state, SW_STRS, 27), 64);     /* 16 hex digits. */
}

static void alphabets_pack_alike_on_every_cpu(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (size_t size = 1; size < 700; size++) {
        char text[1024], fast[1024], plain[1024], back[1024];
        const uint64_t characters = 1 + size % 70, first = next_random(&seed) % 70;
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = (char)(i < size ? first + next_random(&seed) % characters : next_random(&seed));
        sw_alphabet alphabet, expected;
        const bool packs = sw_find_alphabet((sw_str){text, size}, &alphabet);
        assert_int_equal(packs, sw_find_alphabet_plain((sw_str){text, size}, &expected));
        if (!packs)
            continue;
        assert_memory_equal(&alphabet, &expected, sizeof alphabet);
        const size_t packed = (size_t)(sw_pack_text(alphabet, (sw_str){text, size}, fast) - fast);
        assert_ptr_equal(sw_pack_text_plain(alphabet, (sw_str){text, size}, plain), plain + packed);
        assert_memory_equal(fast, plain, packed);
        sw_unpack_text(alphabet, fast, size, back);
        assert_memory_equal(back, text, size);
        sw_unpack_text_plain(alphabet, fast, size, plain);
        assert_memory_equal(plain, text, size);
    }
}

static void dictionaries_number_by_first_appearance(void **state)
{
    sw_ctx *ctx = *state;
    for (uint64_t shape = 0; shape < 200; shape++) {
        sw_heap *heap = sw_heap_new(ctx->run);
        const sw_storage storage = (sw_storage)(SW_INTS + shape % 4);
        sw_column column;
        sw_column_init(&column, heap, storage);
        sw_vector vector = shaped_column(&column, shape / 4, 0, 500);
        sw_dictionary_builder *builder = sw_dictionary_builder_new(heap, storage);
        uint32_t codes[500], hinted[500], rows[500], next = 0;
        assert_ok(ctx, sw_dictionary_add(builder, &vector, 500, codes));
        const sw_vector entries = sw_dictionary_entries(builder);
        for (uint32_t row = 0; row < 500; row++) {
            rows[row] = row;
            if (!sw_is_valid(&vector, row))
                continue;
            assert_true(codes[row] <= next && same_value(&entries, codes[row], &vector, row));
            for (uint32_t code = 0; code < codes[row]; code++)
                assert_false(same_value(&entries, code, &vector, row));
            next += codes[row] == next;
        }
        assert_int_equal(sw_dictionary_count(builder), next);
        vector.codes = rows;
        vector.dictionary = &(sw_dictionary){vector.strs, 500, sw_dictionary_id(ctx)};
        builder = sw_dictionary_builder_new(heap, vector.storage);
        assert_ok(ctx, sw_dictionary_add(builder, &vector, 500, hinted));
        assert_memory_equal(hinted, codes, sizeof codes);
        sw_heap_free(heap);
    }
}

static void statistics_are_exact(void **state)
{
    sw_ctx *ctx = *state;
    uint64_t seed = 4;
    for (int round = 0; round < 600; round++) {
        sample made = encoded_sample(ctx, &seed);
        const sw_storage storage = made.vector.storage;
        sw_stats expected = SW_STATS_OF_NOTHING;
        for (size_t row = 0; row < made.rows; row++) {
            const sw_value value = sw_vector_get(&made.vector, row);
            const bool nan = !value.is_null && storage == SW_FLOATS && isnan(value.f),
                       counts = !value.is_null && !nan;
            sw_stats_merge(&expected,
                           &(sw_stats){counts, counts, value, value, !value.is_null, value.is_null, !nan},
                           storage);
        }
        const sw_stats found = sw_stats_of(&made.vector, made.rows, NULL);
        assert_true(found.no_nulls == expected.no_nulls && found.all_nulls == expected.all_nulls);
        assert_true(found.no_nans == expected.no_nans && found.has_min == expected.has_min);
        if (found.has_min)
            assert_false(sw_value_compare(storage, found.min, expected.min) ||
                         sw_value_compare(storage, found.max, expected.max));
        sw_heap_free(made.heap);
    }
}

static int open_context(void **state)
{
    *state = new_test_ctx((sw_settings){0});
    return 0;
}

static int close_context(void **state)
{
    sw_ctx_free(*state);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_come_back),
        cmocka_unit_test(damaged_pages_are_refused_or_harmless),
        cmocka_unit_test(each_shape_finds_its_form),
        cmocka_unit_test(alphabets_pack_alike_on_every_cpu),
        cmocka_unit_test(dictionaries_number_by_first_appearance),
        cmocka_unit_test(statistics_are_exact),
    };
    return cmocka_run_group_tests(tests, open_context, close_context);
}
