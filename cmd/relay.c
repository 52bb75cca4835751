#include "cmd/relay.h"

#include <errno.h>
#include <unistd.h>

#include "cmd/console.h"
#include "io/file.h"

/* The size without a last character that the next read may complete. */
static size_t whole_characters(const char *text, size_t size)
{
    for (size_t back = 1; back <= SW_MIN(size, 3); back++)
        if ((unsigned char)text[size - back] >= 0xc0)
            return size - back;
    return size;
}

static void *pass_on(void *arg)
{
    const relay *self = arg;
    char text[4096];
    size_t held = 0;
    for (ssize_t got = 1; got > 0;) {
        got = read(self->pipe, text + held, sizeof text - held);
        held += (size_t)SW_MAX(got, 0);
        const size_t ready = got > 0 && text[held - 1] != '\n' ? whole_characters(text, held) : held;
        put_text(self->terminal, (sw_str){text, ready});
        memmove(text, text + ready, held - ready);
        held -= ready;
    }
    return NULL;
}

sw_status relay_start(relay *self, sw_ctx *ctx)
{
    int ends[2];
    self->terminal = fdopen(dup(STDOUT_FILENO), "w");
    if (!self->terminal || pipe(ends) != 0)
        return sw_fail_errno(ctx, errno, "write", "standard output");
    self->pipe = ends[0];
    dup2(ends[1], STDOUT_FILENO);
    close(ends[1]);
    const int error = sw_side_thread_start(&self->side, pass_on, self);
    return error ? sw_fail_errno(ctx, error, "write", "standard output") : SW_OK;
}

void relay_stop(relay *self)
{
    if (!self->side.running)
        return;
    dup2(fileno(self->terminal), STDOUT_FILENO); /* Closes the pipe, which ends the thread. */
    sw_side_thread_stop(&self->side);
    fclose(self->terminal);
    close(self->pipe);
}
