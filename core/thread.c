#include "core/thread.h"

enum { NAP_MILLIS = 10 };

int sw_thread_start_on(const cpu_set_t *cpus, pthread_t *thread, size_t stack_bytes, void *(*work)(void *),
                       void *arg)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    if (cpus)
        pthread_attr_setaffinity_np(&attributes, sizeof *cpus, cpus);
    const int error = pthread_create(thread, &attributes, work, arg);
    pthread_attr_destroy(&attributes);
    return error;
}

int sw_thread_start(pthread_t *thread, size_t stack_bytes, void *(*work)(void *), void *arg)
{
    return sw_thread_start_on(NULL, thread, stack_bytes, work, arg);
}

struct timespec sw_millis_from_now(long millis)
{
    const long second = 1000L * 1000 * 1000;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const long nanos = now.tv_nsec + millis % 1000 * (second / 1000);
    return (struct timespec){now.tv_sec + millis / 1000 + nanos / second, nanos % second};
}

void sw_nap(pthread_cond_t *condition, pthread_mutex_t *lock)
{
    const struct timespec until = sw_millis_from_now(NAP_MILLIS);
    pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}
