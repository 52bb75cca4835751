#include "tests/unit/support.h"

#include "core/buffer.h"

static void check_scattered_pool(int count)
{
    sw_ctx *ctx = new_test_ctx((sw_settings){.memory = 32 * SW_MIB});
    const size_t before = sw_memory_free(ctx), size = before / (size_t)count - 256;
    char *blocks[count];
    for (int i = 0; i < count; i++) {
        blocks[i] = sw_alloc(ctx->run, size);
        assert_non_null(blocks[i]);
        memset(blocks[i], i, size);
    }
    for (int i = 0; i < count; i += 2)
        sw_free(blocks[i]);
    char *large = sw_alloc(ctx->run, before / 3);
    assert_non_null(large);
    memset(large, 0xff, before / 3);
    assert_null(sw_alloc(ctx->run, before / 3));
    assert_int_equal(ctx->status, SW_NO_MEMORY);
    for (int i = 1; i < count; i += 2)
        assert_true(blocks[i][0] == (char)i && blocks[i][size - 1] == (char)i);
    assert_ok(ctx, sw_ctx_reset(ctx));
    assert_int_equal(sw_memory_free(ctx), before);
    assert_non_null(sw_alloc(ctx->run, before - 64 * SW_KIB));
    sw_ctx_free(ctx);
}

static void a_scattered_pool_still_gives_what_is_free(void **state)
{
    (void)state;
    check_scattered_pool(400);
    check_scattered_pool(1600); /* Holes of only a few pages. */
}

static void blocks_never_overlap(void **state)
{
    (void)state;
    enum { LIVE = 64 };
    sw_ctx *ctx = new_test_ctx((sw_settings){.memory = 32 * SW_MIB});
    sw_str live[LIVE] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 5000; step++) {
        const size_t i = next_random(&seed) % LIVE;
        if (live[i].data)
            assert_true(live[i].data[0] == (char)i && live[i].data[live[i].size + SW_SLACK - 1] == (char)i);
        sw_free((char *)live[i].data);
        const size_t most = (size_t)1 << next_random(&seed) % 21;
        const size_t size = next_random(&seed) % most;
        char *block = sw_alloc(ctx->run, size);
        assert_non_null(block);
        live[i] = (sw_str){memset(block, (int)i, size + SW_SLACK), size};
    }
    sw_ctx_free(ctx);
}

typedef struct {
    sw_buffer *log;
    char letter;
} release_note;

static void log_release(void *arg)
{
    const release_note *note = arg;
    assert_int_equal(sw_buffer_append(note->log, &note->letter, 1), SW_OK);
}

static void a_heap_releases_children_first_and_the_newest_first(void **state)
{
    (void)state;
    sw_ctx *ctx = new_test_ctx((sw_settings){0});
    sw_buffer log = {.heap = ctx->heap};
    sw_heap *parent = sw_heap_new(ctx->run), *child = sw_heap_new(ctx->run);
    release_note notes[] = {{&log, 'c'}, {&log, 'a'}, {&log, 'b'}};
    for (int i = 0; i < 3; i++)
        assert_ok(ctx, sw_heap_defer(i ? parent : child, log_release, &notes[i]));
    assert_non_null(sw_alloc(child, SW_MIB));
    sw_heap_adopt(parent, child);
    assert_true(sw_heap_bytes(parent) > SW_MIB);
    sw_heap_free(parent);
    assert_memory_equal(log.data, "cba", 3);
    assert_true(sw_heap_bytes(ctx->run) < SW_KIB);
    sw_ctx_free(ctx);
}

static void an_arena_reuses_its_chunks(void **state)
{
    (void)state;
    sw_ctx *ctx = new_test_ctx((sw_settings){0});
    sw_arena arena = {.heap = ctx->run};
    size_t settled = 0;
    for (uint64_t round = 0, seed = 0; round < 50; round++) {
        sw_arena_clear(&arena);
        for (int i = 0; i < 2000; i++) {
            const size_t size = next_random(&seed) % (i % 100 ? 100 : 40000);
            memset(sw_arena_take(&arena, size), 1, size + SW_SLACK);
        }
        settled = round < 5 ? arena.bytes : settled;
    }
    assert_true(arena.bytes < 2 * settled);
    sw_ctx_free(ctx);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_scattered_pool_still_gives_what_is_free),
        cmocka_unit_test(blocks_never_overlap),
        cmocka_unit_test(a_heap_releases_children_first_and_the_newest_first),
        cmocka_unit_test(an_arena_reuses_its_chunks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
