#include "runner/side_thread.h"

#include <time.h>

#include "core/base.h"

int sw_side_thread_start(sw_side_thread *side, void *(*work)(void *), void *arg)
{
    sem_init(&side->stop, 0, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SW_MIB);
    const int error = pthread_create(&side->thread, &attributes, work, arg);
    pthread_attr_destroy(&attributes);
    side->running = !error;
    return error;
}

bool sw_side_thread_rest(sw_side_thread *side, long millis)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    const long nanos = until.tv_nsec + millis % 1000 * 1000000;
    until = (struct timespec){until.tv_sec + millis / 1000 + nanos / 1000000000, nanos % 1000000000};
    return sem_timedwait(&side->stop, &until) != 0;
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
