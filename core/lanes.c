#include "core/lanes.h"

#include "core/thread.h"

typedef struct {
    pthread_t thread;
    sw_status (*work)(void *arg, int lane);
    void *arg;
    sw_ctx *ctx;
    int lane;
    cpu_set_t allowed; /* Where it may run, once it has started. Empty for the caller's own task. */
} lane_task;

static void record(sw_ctx *ctx, sw_status status)
{
    /* Other lanes may be waiting for this one, and only a recorded error wakes them. */
    if (status != SW_OK)
        sw_fail(ctx, SW_BUG, "a bug in Spillway: status %d came without a message", status);
}

static void *run_task(void *arg)
{
    const lane_task *task = arg;
    if (CPU_COUNT(&task->allowed))
        (void)sched_setaffinity(0, sizeof task->allowed, &task->allowed);
    record(task->ctx, task->work(task->arg, task->lane));
    task->ctx->is_busy[task->lane] = false;
    return NULL;
}

/* Left to itself, Linux may start a thread on this CPU, and take milliseconds to move one of the two. */
static bool start_elsewhere(lane_task *task)
{
    if (sched_getaffinity(0, sizeof task->allowed, &task->allowed) != 0)
        return false;
    cpu_set_t others = task->allowed;
    CPU_CLR((size_t)sched_getcpu(), &others);
    return CPU_COUNT(&others) && !sw_thread_start_on(&others, &task->thread, SW_STACK_BYTES, run_task, task);
}

static bool start_task(lane_task *task)
{
    const int error =
        start_elsewhere(task) ? 0 : sw_thread_start(&task->thread, SW_STACK_BYTES, run_task, task);
    if (error)
        sw_fail(task->ctx, SW_IO, "cannot start a thread: %s; lower threads", strerror(error));
    return !error;
}

sw_status sw_parallel(sw_ctx *ctx, sw_status (*work)(void *arg, int lane), void *arg)
{
    lane_task tasks[ctx->lanes];
    for (int lane = 0; lane < ctx->lanes; lane++) {
        tasks[lane] = (lane_task){.work = work, .arg = arg, .ctx = ctx, .lane = lane};
        ctx->is_busy[lane] = true;
    }
    int started = 1;
    while (started < ctx->lanes && start_task(&tasks[started]))
        started++;
    if (ctx->status == SW_OK)
        run_task(&tasks[0]);
    for (int lane = 1; lane < started; lane++)
        pthread_join(tasks[lane].thread, NULL);
    for (int lane = 0; lane < ctx->lanes; lane++)
        ctx->is_busy[lane] = false;
    return ctx->status;
}

typedef struct {
    sw_ctx *ctx;
    sw_status (*work)(void *arg, int lane, size_t item);
    void *arg;
    size_t count;
    atomic_size_t next;
} shared_items;

static sw_status help(void *arg, int lane)
{
    shared_items *items = arg;
    for (size_t item; items->ctx->status == SW_OK && (item = items->next++) < items->count;)
        SW_TRY(items->work(items->arg, lane, item));
    return SW_OK;
}

static int claim_idle_lane(sw_ctx *ctx, int own)
{
    for (int lane = 0; lane < ctx->lanes; lane++)
        if (lane != own && !ctx->is_busy[lane] && !atomic_exchange(&ctx->is_busy[lane], true))
            return lane;
    return -1;
}

sw_status sw_share_work(sw_ctx *ctx, int lane, size_t count,
                        sw_status (*work)(void *arg, int lane, size_t item), void *arg)
{
    shared_items items = {ctx, work, arg, count, 0};
    lane_task helpers[ctx->lanes];
    int started = 0;
    for (size_t item; ctx->status == SW_OK && (item = items.next++) < count;) {
        for (int idle; items.next + (size_t)started < count && started + 1 < ctx->lanes &&
                       (idle = claim_idle_lane(ctx, lane)) >= 0;
             started++) {
            helpers[started] = (lane_task){.work = help, .arg = &items, .ctx = ctx, .lane = idle};
            if (!start_task(&helpers[started]))
                break;
        }
        record(ctx, work(arg, lane, item));
    }
    while (started--)
        pthread_join(helpers[started].thread, NULL);
    return ctx->status;
}
