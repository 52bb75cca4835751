/* Claims on numbers, which other processes and threads can see and which end with their holder.
 *
 * A claim is a read lock on that byte of a directory or file, held by one open descriptor. Nothing is
 * written, so claims leave no file behind and move no modification time. They stand behind output locks,
 * live drafts and the readers of a native table. */
#pragma once

#include "core/ctx.h"

/* Numbers below this are for drafts and readers, and those from it on are for locks. */
#define SW_FIRST_LOCK_CLAIM ((uint64_t)1 << 62)

/* A descriptor for the claims in a directory; -1 with errno set on failure. */
int sw_claims_open(sw_ctx *ctx, const char *directory);

/* A `count` of 0 reaches to the last number. Gives an errno, or 0. */
int sw_claim(int fd, uint64_t first, uint64_t count);
void sw_unclaim(int fd, uint64_t first, uint64_t count);

/* Whether another descriptor claims any of these. True if that cannot be told. */
bool sw_is_claimed(int fd, uint64_t first, uint64_t count);

/* Takes the lock that `name` stands for in a directory, until the heap is freed. Without `wait`, it
 * clears *taken if another holds it. */
SW_MUST_CHECK sw_status sw_lock(sw_heap *heap, const char *directory, const char *name, bool wait,
                                bool *taken);
