/* The engine's half of the talk with python/spillway/_cluster.py.
 *
 * A request is one packet, with a new socket for its answers: "progress" and four sums, and at last "ok" and
 * its results, or "failed", a status and a message. Shutting that socket cancels the request. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/version.h"
#include "io/file.h"
#include "runner/cluster/cluster.h"

enum { POLL_MILLIS = 20, CANCEL_MILLIS = 400 };

typedef struct {
    char text[SW_MESSAGE_BYTES];
    const char *rest; /* What has not been read of it. */
} answer;

static const char *python(void)
{
    const char *named = getenv("SPILLWAY_PYTHON");
    return named && *named ? named : "python3";
}

static sw_status fail_no_helper(sw_ctx *ctx)
{
    return sw_fail(
        ctx, SW_IO,
        "cannot reach Dask through %s; a cluster needs the Python packages spillway and distributed, "
        "and SPILLWAY_PYTHON names the Python that has them",
        python());
}

static bool send_request(const sw_cluster *cluster, const char *request, int socket)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof socket)] = {0};
    const struct msghdr message = {.msg_iov = &(struct iovec){(char *)request, strlen(request)},
                                   .msg_iovlen = 1,
                                   .msg_control = control,
                                   .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof socket), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(header), &socket, sizeof socket);
    return TEMP_FAILURE_RETRY(sendmsg(cluster->socket, &message, MSG_NOSIGNAL)) >= 0;
}

static bool take_word(answer *got, const char *word)
{
    const bool found = strncmp(got->rest, word, strlen(word)) == 0;
    got->rest += found ? strlen(word) : 0;
    return found;
}

static uint64_t take_number(answer *got)
{
    char *end = NULL;
    const uint64_t number = strtoull(got->rest, &end, 10);
    got->rest = end + (*end == ' ');
    return number;
}

static bool receive(int socket, answer *got)
{
    const ssize_t size = TEMP_FAILURE_RETRY(recv(socket, got->text, sizeof got->text - 1, 0));
    got->text[SW_MAX(size, 0)] = '\0';
    got->rest = got->text;
    return size > 0;
}

static bool is_readable(int socket, int millis)
{
    return poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, millis) > 0;
}

static sw_status await_answer(sw_ctx *ctx, int socket, answer *got)
{
    sw_progress *progress = &ctx->progress;
    _Atomic uint64_t *const sums[] = {&progress->done, &progress->total, &progress->rows_read,
                                      &progress->spilled_bytes};
    uint64_t added[SW_COUNT(sums)] = {0};
    while (sw_check(ctx) == SW_OK) {
        if (!is_readable(socket, POLL_MILLIS))
            continue;
        if (!receive(socket, got))
            return fail_no_helper(ctx);
        if (take_word(got, "ok "))
            return SW_OK;
        if (take_word(got, "failed ")) {
            const sw_status status = (sw_status)take_number(got);
            return sw_fail(ctx, status, "%s", got->rest);
        }
        SW_ASSERT(ctx, take_word(got, "progress "));
        for (size_t i = 0; i < SW_COUNT(sums); i++) {
            const uint64_t sum = take_number(got);
            *sums[i] += sum - added[i];
            added[i] = sum;
        }
    }
    /* The tasks should have stopped before their directory is removed. */
    shutdown(socket, SHUT_WR);
    const double deadline = sw_seconds() + CANCEL_MILLIS / 1e3;
    while (sw_seconds() < deadline && (!is_readable(socket, POLL_MILLIS) || receive(socket, got))) {
    }
    return sw_ctx_status(ctx);
}

static sw_status ask(const sw_cluster *cluster, sw_ctx *ctx, const char *request, answer *got)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return sw_fail_errno(ctx, errno, "make", "a socket");
    const bool sent = send_request(cluster, request, ends[1]);
    close(ends[1]);
    const sw_status status = sent ? await_answer(ctx, ends[0], got) : fail_no_helper(ctx);
    close(ends[0]);
    return status;
}

/* The scheduler forgets the tasks of a client that has gone, so the helper needs no farewell. */
static void stop_helper(void *arg)
{
    const sw_cluster *cluster = arg;
    close(cluster->socket);
    if (!cluster->helper)
        return;
    kill(cluster->helper, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(cluster->helper, NULL, 0));
}

/* It has a process group of its own, so that Ctrl-C reaches it only as a cancel. */
static sw_status start_helper(sw_heap *heap, const char *scheduler, sw_cluster *cluster)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return sw_fail_errno(sw_heap_ctx(heap), errno, "make", "a socket");
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    const char *const words[] = {python(), "-P", "-m", "spillway._cluster", scheduler, NULL};
    if (posix_spawnp(&cluster->helper, words[0], &files, &attributes, (char *const *)words, environ) != 0)
        cluster->helper = 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    close(ends[1]);
    cluster->socket = ends[0];
    return sw_heap_defer(heap, stop_helper, cluster);
}

sw_status sw_cluster_connect(sw_heap *heap, const char *scheduler, sw_cluster **connected)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    sw_cluster *cluster = SW_NEW(heap, sw_cluster, 1);
    SW_NEED(ctx, cluster);
    answer got = {.rest = scheduler};
    if (take_word(&got, "fd:"))
        cluster->socket = (int)take_number(&got);
    else
        SW_TRY(start_helper(heap, scheduler, cluster));
    SW_TRY(ask(cluster, ctx, "survey " SW_VERSION, &got));
    cluster->slots = (int)take_number(&got);
    cluster->slot_memory = take_number(&got);
    *connected = cluster;
    return SW_OK;
}

sw_status sw_cluster_run(const sw_cluster *cluster, sw_ctx *ctx, sw_task_batch tasks)
{
    char request[PATH_MAX + 100];
    snprintf(request, sizeof request, "run %d %zu %d %s", tasks.parts, tasks.memory, tasks.threads,
             tasks.order);
    answer got;
    return ask(cluster, ctx, request, &got);
}
