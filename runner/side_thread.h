/* A thread beside a query that wakes now and then, to report on it or to watch over it. */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

typedef struct {
    bool running;
    pthread_t thread;
    sem_t stop;
} sw_side_thread;

/* Gives an errno, or 0. The stack is small, since it counts against the memory limit. */
int sw_side_thread_start(sw_side_thread *side, void *(*work)(void *), void *arg);

/* For the thread itself. False once it is told to stop. */
bool sw_side_thread_rest(sw_side_thread *side, long millis);

/* Waits for the thread to end. A zeroed one is ignored. */
void sw_side_thread_stop(sw_side_thread *side);
