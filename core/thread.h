/* Starts threads, and lets them wait. */
#pragma once

#include <pthread.h>
#include <sched.h>
#include <time.h>

#include "core/base.h"

/* Under 2 MiB, or a system that always uses huge pages would make a whole one resident. */
#define SW_STACK_BYTES (1920 * SW_KIB)
/* For a thread that binds a plan, which recurses as deep as the plan is. */
#define SW_PLANNING_STACK_BYTES (8 * SW_MIB)

int sw_thread_start(pthread_t *thread, size_t stack_bytes, void *(*work)(void *),
                    void *arg); /* An errno, or 0. */
/* The same, and binds it to those CPUs, unless that is NULL. */
int sw_thread_start_on(const cpu_set_t *cpus, pthread_t *thread, size_t stack_bytes, void *(*work)(void *),
                       void *arg);

struct timespec sw_millis_from_now(long millis); /* On CLOCK_MONOTONIC. */

/* Waits for the condition, but only briefly: a failure elsewhere does not signal it. */
void sw_nap(pthread_cond_t *condition, pthread_mutex_t *lock);
