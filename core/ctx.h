/* The context of one query: its settings, memory, first error, progress and cancel flag.
 * The engine has no other state. Every call here is safe from any thread. */
#pragma once

#include <stdatomic.h>

#include "core/base.h"
#include "core/heap.h"
#include "core/limits.h"

typedef enum { SW_SPILL_AUTO, SW_SPILL_PLAIN, SW_SPILL_ZSTD } sw_spill_compression;

/* The seam: tests see each of these calls before it is made, and may fail or shorten it. */
typedef enum {
    SW_CALL_ALLOC,
    SW_CALL_OPEN,
    SW_CALL_READ,
    SW_CALL_WRITE,
    SW_CALL_SYNC,
    SW_CALL_SYNC_ALL, /* Of the whole filesystem that holds the path. */
    SW_CALL_RENAME,
    SW_CALL_LINK,
    SW_CALL_MKDIR,
    SW_CALL_REMOVE,
    SW_CALL_REAP, /* A ring has several completions; a nonzero answer takes the last one first. */
} sw_call_kind;

typedef struct {
    sw_call_kind kind;
    const char *path, *new_path;
    size_t *size; /* Of a read or write; lowering it makes a short transfer. */
} sw_seam_call;

typedef struct {
    size_t memory; /* For the whole process. */
    int threads;
    double timeout_seconds; /* 0 is none. */

    const char *const *spill_dirs; /* Borrowed. None picks a real disk. */
    int spill_dir_count;
    uint64_t spill_max_bytes; /* 0 is no quota. */
    sw_spill_compression spill_compression;

    /* For tests: take the spilling paths on any input; use pread and pwrite; run the plan as written. */
    bool force_spill, no_uring, no_optimizer;

    void (*note)(void *user, const char *text);             /* Remarks for the user; may be NULL. */
    int (*intercept)(void *user, const sw_seam_call *call); /* Gives an errno, or 0; may be NULL. */
    void *user;
} sw_settings;

typedef struct {
    atomic_int stage, stages;       /* Pipelines started, and an estimate of how many will be. */
    _Atomic uint64_t done, total;   /* Bytes of input. */
    _Atomic uint64_t rows_read;     /* From sources. */
    _Atomic uint64_t rows;          /* Of the result. */
    _Atomic uint64_t spilled_bytes; /* Written to spill files. */
} sw_progress;

struct sw_ctx {
    sw_settings settings;
    int lanes;     /* Threads that a round runs on. Change it only while no stream exists. */
    sw_heap *heap; /* Lives as long as the context. */
    sw_heap *run;  /* Lives for one attempt: streams, their schemas, spill files, drafts. */
    sw_progress progress;
    atomic_bool cancelled;      /* May be set from a signal handler. */
    atomic_bool cannot_restart; /* A pipe was read, or rows went to one. */
    double deadline;            /* On sw_seconds()'s clock; 0 is none. */

    _Atomic sw_status status;
    atomic_bool failing;
    char message[SW_MESSAGE_BYTES];

    atomic_bool is_busy[SW_LANES_MAX]; /* For each lane: a thread is working as that lane. */
    _Atomic uint64_t dictionary_count;
    _Atomic uint64_t scratch_bytes; /* On disk now, and counted against the spill quota. */
    struct sw_pool *pool;
    struct sw_spill_space *spill; /* Made by spill/ on first use; goes with `run`. */
};

/* NULL only if the system refuses the address space. */
sw_ctx *sw_ctx_new(const sw_settings *settings);
void sw_ctx_free(sw_ctx *ctx);

/* Frees all that the attempt held and forgets its error, for another attempt. */
SW_MUST_CHECK sw_status sw_ctx_reset(sw_ctx *ctx);

/* Records the query's error, unless it has one, and returns the status that stands. */
sw_status sw_fail(sw_ctx *ctx, sw_status status, const char *format, ...) SW_PRINTF(3, 4);

/* Takes the recorded error back, to word it better or to go on. Only while no lane runs. */
void sw_ctx_clear_error(sw_ctx *ctx);

/* The recorded failure. Call it after one; it is never SW_OK. */
static inline sw_status sw_ctx_status(sw_ctx *ctx)
{
    const sw_status status = ctx->status;
    return status == SW_OK ? SW_BUG : status;
}

/* Fails once any lane has failed, or the query is cancelled or out of time. Call it in long loops. */
SW_MUST_CHECK sw_status sw_check(sw_ctx *ctx);

void sw_note(sw_ctx *ctx, const char *format, ...) SW_PRINTF(2, 3);

/* Catches our own bug and reports it as one, without taking a host process down. */
#define SW_ASSERT(ctx, condition)                                                                        \
    do {                                                                                                 \
        if (SW_UNLIKELY(!(condition)))                                                                   \
            return sw_fail(ctx, SW_BUG, "a bug in Spillway: %s:%d: %s", __FILE__, __LINE__, #condition); \
    } while (0)

/* Asks the seam about a call. Returns the errno to fail it with, or 0. */
static inline int sw_intercept(sw_ctx *ctx, sw_seam_call call)
{
    return ctx->settings.intercept ? ctx->settings.intercept(ctx->settings.user, &call) : 0;
}

/* The pool's size, what is free now, and the most that was ever in use. The free figure is repeatable
 * only while no lane runs, so decide nothing by it inside one. */
size_t sw_memory_total(const sw_ctx *ctx);
size_t sw_memory_free(const sw_ctx *ctx);
size_t sw_memory_peak(const sw_ctx *ctx);

/* A monotonic clock. */
double sw_seconds(void);
