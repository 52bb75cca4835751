/* A client of GNU make's jobserver: a pipe that holds a byte for each free job slot. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/machine.h"

typedef struct {
    int pipe;
    int count;
    char tokens[SW_LANES_MAX];
} held_slots;

/* What follows the last word of MAKEFLAGS that starts with `prefix`; NULL if there is none. */
static const char *make_option(const char *prefix)
{
    const char *found = NULL;
    const char *word = getenv("MAKEFLAGS");
    /* The words after "--" are variables. */
    for (; word && *word && strncmp(word, "-- ", 3) != 0; word += strspn(word, " ")) {
        if (strncmp(word, prefix, strlen(prefix)) == 0)
            found = word + strlen(prefix);
        word += strcspn(word, " ");
    }
    return found;
}

int sw_make_jobs(int unlimited)
{
    const char *jobs = make_option("-j");
    if (!jobs)
        return 1;
    const long count = *jobs == ' ' ? 0 : strtol(jobs, NULL, 10);
    return count > 0 ? (int)SW_MIN(count, INT_MAX) : unlimited;
}

/* Make passes its descriptors only to recipes marked with +. In others the numbers may be any file. */
static bool are_ends_of_one_pipe(int read_end, int write_end)
{
    struct stat reading, writing;
    return fstat(read_end, &reading) == 0 && fstat(write_end, &writing) == 0 && S_ISFIFO(reading.st_mode) &&
           reading.st_dev == writing.st_dev && reading.st_ino == writing.st_ino;
}

/* Opens the pipe anew, since O_NONBLOCK on an inherited descriptor would change make's too. */
static int open_jobserver(void)
{
    const char *address = make_option("--jobserver-auth=");
    if (!address)
        return -1;
    char path[PATH_MAX];
    if (strncmp(address, "fifo:", 5) == 0) {
        snprintf(path, sizeof path, "%.*s", (int)strcspn(address + 5, " "), address + 5);
    } else {
        char *comma = NULL;
        const int read_end = (int)strtol(address, &comma, 10);
        if (*comma != ',' || !are_ends_of_one_pipe(read_end, (int)strtol(comma + 1, NULL, 10)))
            return -1;
        snprintf(path, sizeof path, "/proc/self/fd/%d", read_end);
    }
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode))
        return -1;
    return open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

static void give_back(void *arg)
{
    const held_slots *held = arg;
    /* The pipe had room for these bytes before, and nothing more can be done if it refuses them. */
    const ssize_t written = TEMP_FAILURE_RETRY(write(held->pipe, held->tokens, (size_t)held->count));
    (void)written;
    close(held->pipe);
}

sw_status sw_make_take_slots(sw_heap *heap, int wanted, int *taken)
{
    *taken = -1;
    held_slots *held = SW_NEW(heap, held_slots, 1);
    SW_NEED(sw_heap_ctx(heap), held);
    held->pipe = open_jobserver();
    if (held->pipe < 0)
        return SW_OK;
    const ssize_t got = read(held->pipe, held->tokens, SW_MIN((size_t)wanted, sizeof held->tokens));
    *taken = held->count = (int)SW_MAX(got, 0);
    return sw_heap_defer(heap, give_back, held);
}
