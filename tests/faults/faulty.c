/* Linked with the program, this puts its seam under the control of SPILLWAY_FAULT:
 *
 *   once KIND N, lasting KIND N   fails call N of that kind; or that one and all later ones
 *   rough SEED                    shortens and interrupts transfers, and reorders completions
 *   step                          prints "KIND PATH" before each file call, and waits for a byte of input
 *
 * The last line on standard error counts the calls of each kind. A leaked descriptor aborts. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/ctx.h"
#include "core/hash.h"

static const char *const KINDS[] = {
    [SW_CALL_ALLOC] = "alloc",   [SW_CALL_OPEN] = "open", [SW_CALL_READ] = "read",
    [SW_CALL_WRITE] = "write",   [SW_CALL_SYNC] = "sync", [SW_CALL_SYNC_ALL] = "sync_all",
    [SW_CALL_RENAME] = "rename", [SW_CALL_LINK] = "link", [SW_CALL_MKDIR] = "mkdir",
    [SW_CALL_REMOVE] = "remove", [SW_CALL_REAP] = "reap",
};

static struct {
    enum { NONE, ONCE, LASTING, ROUGH, STEP } manner;
    sw_call_kind kind;
    long number;
    atomic_long calls[SW_COUNT(KINDS)];
} fault;

static int roughen(const sw_seam_call *call, long number)
{
    const uint64_t dice = sw_hash_word((uint64_t)(fault.number << 32 | number << 4 | call->kind));
    if (call->kind == SW_CALL_REAP)
        return (int)(dice % 2);
    if (!call->size || !*call->size)
        return 0;
    *call->size = 1 + dice / 8 % *call->size;
    return dice % 8 == 0 ? EINTR : 0;
}

static void step(const sw_seam_call *call)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!call->path)
        return;
    char go = 0;
    pthread_mutex_lock(&lock);
    if (dprintf(STDOUT_FILENO, "%s %s\n", KINDS[call->kind], call->path) < 0 ||
        read(STDIN_FILENO, &go, 1) != 1)
        _exit(1);
    pthread_mutex_unlock(&lock);
}

static int intercept(void *user, const sw_seam_call *call)
{
    (void)user;
    const long number = fault.calls[call->kind]++;
    const int error = call->kind == SW_CALL_WRITE ? ENOSPC : EIO;
    switch (fault.manner) {
    case ONCE: return call->kind == fault.kind && number == fault.number ? error : 0;
    case LASTING: return call->kind == fault.kind && number >= fault.number ? error : 0;
    case ROUGH: return roughen(call, number);
    case STEP: step(call); break;
    case NONE: break;
    }
    return 0;
}

static void read_fault(const char *text)
{
    char manner[16] = "", kind[16] = "";
    sscanf(text, "%15s %15s", manner, kind);
    static const char *const MANNERS[] = {"", "once", "lasting", "rough", "step"};
    for (size_t i = 0; i < SW_COUNT(MANNERS); i++)
        if (strcmp(manner, MANNERS[i]) == 0)
            fault.manner = i;
    for (size_t i = 0; i < SW_COUNT(KINDS); i++)
        if (strcmp(kind, KINDS[i]) == 0)
            fault.kind = i;
    const char *last_word = strrchr(text, ' ');
    fault.number = last_word ? strtol(last_word, NULL, 10) : 0;
}

static int open_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

/* The tests learn of a sync from the seam. Waiting for the disk as well would only slow them. */
int skip_sync(int fd) __asm__("__wrap_fsync");

int skip_sync(int fd)
{
    return fd < 0 ? -1 : 0;
}

sw_ctx *real_ctx_new(const sw_settings *settings) __asm__("__real_sw_ctx_new");
sw_ctx *faulty_ctx_new(const sw_settings *settings) __asm__("__wrap_sw_ctx_new");
int real_main(int argc, char **argv) __asm__("__real_main");
int faulty_main(int argc, char **argv) __asm__("__wrap_main");

sw_ctx *faulty_ctx_new(const sw_settings *settings)
{
    sw_settings watched = *settings;
    watched.intercept = intercept;
    return real_ctx_new(&watched);
}

int faulty_main(int argc, char **argv)
{
    const char *text = getenv("SPILLWAY_FAULT");
    read_fault(text ? text : "");
    const int before = open_descriptors();
    const int code = real_main(argc, argv);
    if (open_descriptors() != before) {
        dprintf(STDERR_FILENO, "a descriptor was leaked\n");
        abort();
    }
    for (size_t i = 0; i < SW_COUNT(KINDS); i++)
        fprintf(stderr, "%s=%ld%c", KINDS[i], fault.calls[i], i + 1 < SW_COUNT(KINDS) ? ' ' : '\n');
    return code;
}
