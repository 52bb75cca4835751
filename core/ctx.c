#include "core/ctx.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "core/pool.h"

/* Resident memory outside the pool: code and libraries, and each lane's stack and ring. */
static const size_t PROCESS_RESERVE = 7680 * SW_KIB;
static const size_t LANE_RESERVE = 256 * SW_KIB;

typedef struct {
    sw_ctx ctx;
    sw_pool pool;
} owned_ctx;

sw_ctx *sw_ctx_new(const sw_settings *settings)
{
    owned_ctx *owned = calloc(1, sizeof *owned);
    if (!owned)
        return NULL;
    sw_ctx *ctx = &owned->ctx;
    const size_t usable = SW_MAX(settings->memory, 2 * PROCESS_RESERVE) - PROCESS_RESERVE;
    const size_t fitting_lanes = SW_CLAMP(usable / (SW_LANE_MEMORY_MIN + LANE_RESERVE), 1, SW_LANES_MAX);
    ctx->lanes = SW_CLAMP(settings->threads, 1, (int)fitting_lanes);
    ctx->settings = *settings;
    ctx->pool = &owned->pool;
    if (settings->timeout_seconds > 0)
        ctx->deadline = sw_seconds() + settings->timeout_seconds;
    if (!sw_pool_open(ctx->pool, usable - (size_t)ctx->lanes * LANE_RESERVE)) {
        free(owned);
        return NULL;
    }
    ctx->heap = sw_heap_new_root(ctx);
    ctx->run = sw_heap_new(ctx->heap);
    if (!ctx->run) {
        sw_ctx_free(ctx);
        return NULL;
    }
    return ctx;
}

void sw_ctx_free(sw_ctx *ctx)
{
    if (!ctx)
        return;
    /* Streams may refer to sources and locks, which live in the outer heap. */
    sw_heap_free(ctx->run);
    sw_heap_free(ctx->heap);
    sw_pool_close(ctx->pool);
    free(ctx);
}

sw_status sw_ctx_reset(sw_ctx *ctx)
{
    sw_heap_free(ctx->run);
    sw_ctx_clear_error(ctx);
    sw_progress *progress = &ctx->progress;
    progress->stage = 0;
    progress->done = progress->total = progress->rows_read = progress->rows = 0;
    ctx->spill = NULL;
    ctx->run = sw_heap_new(ctx->heap);
    SW_NEED(ctx, ctx->run);
    return SW_OK;
}

sw_status sw_fail(sw_ctx *ctx, sw_status status, const char *format, ...)
{
    if (atomic_exchange(&ctx->failing, true)) {
        while (ctx->status == SW_OK)
            sched_yield();
        return ctx->status;
    }
    /* An argument may be the message that was just taken back. */
    char message[SW_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    memcpy(ctx->message, message, strlen(message) + 1);
    ctx->status = status;
    return status;
}

void sw_ctx_clear_error(sw_ctx *ctx)
{
    ctx->status = SW_OK;
    ctx->failing = false;
}

sw_status sw_check(sw_ctx *ctx)
{
    if (ctx->cancelled)
        return sw_fail(ctx, SW_CANCELLED, "the query was cancelled");
    if (ctx->deadline > 0 && sw_seconds() > ctx->deadline)
        return sw_fail(ctx, SW_BUSY, "the job ran past its timeout of %g s", ctx->settings.timeout_seconds);
    return ctx->status;
}

void sw_note(sw_ctx *ctx, const char *format, ...)
{
    if (!ctx->settings.note)
        return;
    char text[SW_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    ctx->settings.note(ctx->settings.user, text);
}

size_t sw_memory_total(const sw_ctx *ctx)
{
    return ctx->pool->size;
}

static size_t read_locked(sw_pool *pool, const size_t *figure)
{
    pthread_mutex_lock(&pool->lock);
    const size_t value = *figure;
    pthread_mutex_unlock(&pool->lock);
    return value;
}

size_t sw_memory_free(const sw_ctx *ctx)
{
    return ctx->pool->size - read_locked(ctx->pool, &ctx->pool->used);
}

size_t sw_memory_peak(const sw_ctx *ctx)
{
    return read_locked(ctx->pool, &ctx->pool->peak);
}

double sw_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
