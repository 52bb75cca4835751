/* A running query as an Arrow stream. Its thread leaves one piece at a time for the reader. */
#include <errno.h>

#include "api/data.h"
#include "api/query.h"
#include "core/thread.h"

typedef struct {
    sw_query *query;
    const sw_part *plan;
    pthread_t thread;
    struct ArrowSchema schema;

    pthread_mutex_t lock; /* For the rest. */
    pthread_cond_t changed;
    sw_data *piece;
    bool ended, abandoned;
} relay;

static bool offer(void *user, sw_data *rows)
{
    relay *self = user;
    pthread_mutex_lock(&self->lock);
    while (self->piece && !self->abandoned)
        pthread_cond_wait(&self->changed, &self->lock);
    const bool wanted = !self->abandoned;
    if (wanted)
        self->piece = sw_data_retain(rows);
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return wanted;
}

static void announce(relay *self, bool *flag)
{
    pthread_mutex_lock(&self->lock);
    *flag = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

static void *run(void *arg)
{
    relay *self = arg;
    sw_query_visit(self->query, self->plan, offer, self);
    announce(self, &self->ended);
    return NULL;
}

/* NULL at the end. Whoever takes the piece owns its reference. */
static sw_data *await_piece(relay *self, bool take)
{
    pthread_mutex_lock(&self->lock);
    while (!self->piece && !self->ended)
        pthread_cond_wait(&self->changed, &self->lock);
    sw_data *piece = self->piece;
    if (take)
        self->piece = NULL;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return piece;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    const relay *self = stream->private_data;
    return sw_arrow_schema_copy(&self->schema, out) ? 0 : ENOMEM;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    relay *self = stream->private_data;
    out->release = NULL;
    while (!out->release) {
        sw_data *piece = await_piece(self, true);
        if (!piece)
            return sw_query_is_sound(self->query) ? 0 : EIO;
        const bool shared = !piece->batch_count || sw_data_share_batch(piece, 0, out);
        sw_data_release(piece);
        if (!shared)
            return ENOMEM;
    }
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    const relay *self = stream->private_data;
    return sw_query_is_sound(self->query) ? NULL : sw_query_message(self->query);
}

static void stop(relay *self)
{
    pthread_mutex_lock(&self->lock);
    if (!self->ended)
        sw_query_cancel(self->query);
    pthread_mutex_unlock(&self->lock);
    announce(self, &self->abandoned);
    pthread_join(self->thread, NULL);
    sw_data_release(self->piece);
    SW_ARROW_RELEASE(&self->schema);
}

static void release(struct ArrowArrayStream *stream)
{
    stop(stream->private_data);
    stream->release = NULL;
}

static sw_status start(relay *self, struct ArrowArrayStream *out)
{
    sw_ctx *front = self->query->front;
    const int error = sw_thread_start(&self->thread, SW_PLANNING_STACK_BYTES, run, self);
    if (error)
        return sw_fail(front, SW_IO, "cannot start a thread: %s", strerror(error));
    const sw_data *first = await_piece(self, false);
    if (!first || !sw_arrow_schema_copy(&first->schema, &self->schema)) {
        const sw_status status = sw_fail_for_rows(front); /* The run's own error comes first. */
        stop(self);
        return status;
    }
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    return SW_OK;
}

sw_code sw_query_stream(sw_query *query, const sw_part *plan, struct ArrowArrayStream *out)
{
    if (out)
        out->release = NULL;
    relay *self = SW_GIVEN(query, out) ? SW_NEW(query->front->heap, relay, 1) : NULL;
    if (!self)
        return sw_query_code(query);
    *self = (relay){
        .query = query, .plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    return start(self, out) == SW_OK ? SPILLWAY_OK : sw_query_code(query);
}
