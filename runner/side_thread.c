#include "runner/side_thread.h"

#include "core/thread.h"

int sw_side_thread_start(sw_side_thread *side, void *(*work)(void *), void *arg)
{
    sem_init(&side->stop, 0, 0);
    const int error = sw_thread_start(&side->thread, SW_STACK_BYTES, work, arg);
    side->running = !error;
    return error;
}

bool sw_side_thread_rest(sw_side_thread *side, long millis)
{
    const struct timespec until = sw_millis_from_now(millis);
    return sem_clockwait(&side->stop, CLOCK_MONOTONIC, &until) != 0;
}

void sw_side_thread_stop(sw_side_thread *side)
{
    if (!side->running)
        return;
    sem_post(&side->stop);
    pthread_join(side->thread, NULL);
    sem_destroy(&side->stop);
    side->running = false;
}
