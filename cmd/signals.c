#include "cmd/signals.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

/* A call that never returns, as on a dead network mount, must not keep the process alive. Leaving at once
 * is as safe as a kill: the output is whole, and the next run removes the drafts. */
enum { GRACE_MICROS = 850 * 1000 };

static _Atomic(sw_ctx *) target;
static atomic_int caught;

static void leave(int alarm)
{
    _exit(SW_CANCELLED + (caught ? caught : alarm));
}

static void cancel(int number)
{
    int none = 0;
    if (!atomic_compare_exchange_strong(&caught, &none, number))
        return;
    sw_ctx *ctx = target;
    if (ctx)
        ctx->cancelled = true;
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = GRACE_MICROS}, NULL);
}

static void set_handler(int number, void (*handler)(int))
{
    sigaction(number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, NULL);
}

void handle_signals(void)
{
    set_handler(SIGALRM, leave);
    set_handler(SIGINT, cancel);
    set_handler(SIGTERM, cancel);
    struct sigaction hangup;
    const bool under_nohup = sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN;
    if (!under_nohup)
        set_handler(SIGHUP, cancel);
    /* The write then fails with EPIPE or EFBIG, and the run ends in the usual way. */
    set_handler(SIGPIPE, SIG_IGN);
    set_handler(SIGXFSZ, SIG_IGN);
}

void cancel_on_signal(sw_ctx *ctx)
{
    target = ctx;
    if (ctx && caught)
        ctx->cancelled = true;
}

int caught_signal(void)
{
    return caught;
}
