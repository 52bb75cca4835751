/* Runs jobs on a Dask cluster. The caller keeps the lock, the checks and the commit; it cuts the plan, and
 * has each stage's tasks run. Dask is reached through the Python package, over a local socket. */
#pragma once

#include <sys/types.h>

#include "config/job.h"
#include "core/stream.h"

typedef struct sw_cluster {
    int socket;
    pid_t helper;       /* The process behind the socket, if we started it. */
    int slots;          /* Tasks that it runs at once; 0 if all go whole to one worker. */
    size_t slot_memory; /* What the smallest worker can give each of its tasks. */
} sw_cluster;

/* Reaches the scheduler, and checks its workers. "fd:N" is a socket that the Python package already serves.
 * The link goes with the heap. Threads may share it. */
SW_MUST_CHECK sw_status sw_cluster_connect(sw_heap *heap, const char *scheduler, sw_cluster **cluster);

typedef struct {
    const char *order; /* The file that describes them, as the workers name it. */
    int parts;
    size_t memory;
    int threads;
} sw_task_batch;

/* Waits until each part has run once, and adds their progress to that of the context. */
SW_MUST_CHECK sw_status sw_cluster_run(const sw_cluster *cluster, sw_ctx *ctx, sw_task_batch tasks);

/* On a worker: runs one part. A part may run any number of times, also at once. */
SW_MUST_CHECK sw_status sw_run_task(sw_ctx *ctx, const char *order, int part);
