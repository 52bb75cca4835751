/* What the unit tests share: cmocka, a context, and seeded numbers. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/ctx.h"
#include "core/hash.h"

static inline sw_ctx *new_test_ctx(sw_settings settings)
{
    static const char *const here[] = {"."};
    settings.memory = settings.memory ? settings.memory : 64 * SW_MIB;
    settings.spill_dirs = here;
    settings.spill_dir_count = 1;
    sw_ctx *ctx = sw_ctx_new(&settings);
    assert_non_null(ctx);
    return ctx;
}

static inline void assert_ok(sw_ctx *ctx, sw_status status)
{
    if (status != SW_OK)
        fail_msg("status %d: %s", status, ctx->message);
}

static inline uint64_t next_random(uint64_t *state)
{
    return sw_hash_word(++*state);
}
