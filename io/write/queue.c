/* A piece waits in its lane's outbox until earlier morsels have ended. Then it joins the line, where it is
 * encoded if it is a merger of loose rows, and written when it is first. No thread serves these lists: each
 * lane that calls does the work that it finds.
 *
 * Lanes have fixed shares of the morsels, so the slowest sets the pace. That is also the one whose pieces
 * let the line move, so it must not do the writing of the others: a lane writes its own groups, and those
 * of another only where they would hold it up. */
#include "io/write/queue.h"

#include "core/thread.h"

typedef struct {
    sw_piece *first, *last;
} piece_list;

typedef struct {
    piece_list outbox;
    int64_t morsel; /* The first that it has not ended. */
    size_t held;
} queue_lane;

struct sw_write_queue {
    sw_ctx *ctx;
    sw_write_target *target;
    size_t lane_memory;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t morsel;   /* The first with pieces that may not have entered the line. */
    sw_piece *merger; /* Gathers loose rows at the end of the line. */
    piece_list line;
    bool writing; /* A lane is using the target. */
    bool to_pipe, draining;
    queue_lane lanes[];
};

static void list_add(piece_list *list, sw_piece *piece)
{
    piece->next = NULL;
    *(list->first ? &list->last->next : &list->first) = piece;
    list->last = piece;
}

static sw_piece *list_pop(piece_list *list)
{
    sw_piece *piece = list->first;
    list->first = piece->next;
    return piece;
}

sw_piece *sw_piece_new(sw_heap *parent, const sw_buffer *key)
{
    sw_heap *heap = sw_heap_new(parent);
    sw_piece *piece = SW_NEW(heap, sw_piece, 1);
    if (!piece)
        return NULL;
    piece->heap = piece->key.heap = piece->bytes.heap = piece->index.heap = heap;
    return sw_split_key_copy(&piece->key, key) == SW_OK ? piece : NULL;
}

sw_write_queue *sw_write_queue_new(sw_heap *heap, sw_write_target *target, size_t lane_memory)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    sw_write_queue *queue = sw_new(heap, sizeof *queue + (size_t)ctx->lanes * sizeof(queue_lane));
    if (!queue)
        return NULL;
    *queue = (sw_write_queue){.ctx = ctx,
                              .target = target,
                              .lane_memory = lane_memory,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    for (int lane = 0; lane < ctx->lanes; lane++)
        queue->lanes[lane].morsel = lane;
    return queue;
}

/* The functions below hold the lock, but for the slow steps that they release it around. */

static void charge(sw_write_queue *queue, sw_piece *piece, int lane)
{
    piece->lane = lane;
    piece->charge = sw_heap_bytes(piece->heap);
    queue->lanes[lane].held += piece->charge;
}

static void discharge(sw_write_queue *queue, sw_piece *piece)
{
    queue->lanes[piece->lane].held -= piece->charge;
    piece->charge = 0;
    pthread_cond_broadcast(&queue->changed);
}

static void discard(sw_write_queue *queue, sw_piece *piece)
{
    discharge(queue, piece);
    sw_heap_free(piece->heap);
}

static void end_merger(sw_write_queue *queue)
{
    if (queue->merger)
        list_add(&queue->line, queue->merger);
    queue->merger = NULL;
}

static bool can_merge(const sw_write_queue *queue, const sw_piece *piece)
{
    const sw_piece *merger = queue->merger;
    const sw_encoder *encoder = queue->target->encoder;
    return merger && piece->loose && sw_split_key_equal(&merger->key, &piece->key) &&
           merger->rows + piece->rows <= encoder->group_rows &&
           merger->loose->used_bytes + piece->loose->used_bytes <= encoder->group_bytes;
}

static sw_status enter_line(sw_write_queue *queue, sw_piece *piece)
{
    if (can_merge(queue, piece)) {
        const sw_batch *rows = sw_table_view(piece->loose, 0, piece->rows);
        SW_TRY(sw_table_append(queue->merger->loose, rows, NULL, rows->rows));
        queue->merger->rows += piece->rows;
        discard(queue, piece);
        return SW_OK;
    }
    end_merger(queue);
    if (piece->loose) {
        discharge(queue, piece);
        queue->merger = piece;
    } else {
        list_add(&queue->line, piece);
    }
    return SW_OK;
}

static sw_status fill_line(sw_write_queue *queue)
{
    for (;; queue->morsel++) {
        queue_lane *lane = &queue->lanes[queue->morsel % queue->ctx->lanes];
        while (lane->outbox.first && lane->outbox.first->morsel == queue->morsel)
            SW_TRY(enter_line(queue, list_pop(&lane->outbox)));
        if (lane->morsel == queue->morsel)
            return SW_OK;
        pthread_cond_broadcast(&queue->changed);
    }
}

static sw_piece *find_unencoded(const sw_write_queue *queue)
{
    sw_piece *piece = queue->line.first;
    while (piece && (!piece->loose || piece->being_encoded))
        piece = piece->next;
    return piece;
}

static sw_status encode_merger(sw_write_queue *queue, int lane, sw_piece *piece)
{
    sw_encoder *encoder = queue->target->encoder;
    piece->being_encoded = true;
    pthread_mutex_unlock(&queue->lock);
    const sw_batch *rows = sw_table_view(piece->loose, 0, piece->rows);
    const sw_status status = encoder->ops->encode(encoder, lane, rows, &piece->bytes, &piece->index);
    pthread_mutex_lock(&queue->lock);
    SW_TRY(status);
    sw_heap_free(piece->loose->heap);
    piece->loose = NULL;
    charge(queue, piece, lane);
    pthread_cond_broadcast(&queue->changed);
    return SW_OK;
}

static sw_status await_change(sw_write_queue *queue)
{
    sw_nap(&queue->changed, &queue->lock);
    return sw_check(queue->ctx);
}

/* After a failure `writing` stays set, which keeps the other lanes off the target. */
static sw_status write_first(sw_write_queue *queue)
{
    sw_piece *piece = list_pop(&queue->line);
    queue->writing = true;
    pthread_mutex_unlock(&queue->lock);
    const sw_status status =
        sw_target_add(queue->target, &piece->key, &piece->bytes, &piece->index, piece->rows);
    const bool seekable = status == SW_OK && queue->target->output.file->seekable;
    pthread_mutex_lock(&queue->lock);
    SW_TRY(status);
    queue->writing = false;
    queue->to_pipe = !seekable;
    discard(queue, piece);
    return SW_OK;
}

static bool should_write(const sw_write_queue *queue, int lane)
{
    const sw_piece *first = queue->line.first;
    if (!first || first->loose || queue->writing)
        return false;
    /* The reader of a pipe may be waiting for these rows. */
    const bool is_urgent = queue->draining || queue->to_pipe;
    return first->lane == lane || is_urgent || queue->lanes[lane].held > queue->lane_memory / 2;
}

static sw_status work(sw_write_queue *queue, int lane, bool can_encode)
{
    SW_TRY(queue->ctx->status);
    SW_TRY(fill_line(queue));
    for (;;) {
        sw_piece *unencoded = can_encode ? find_unencoded(queue) : NULL;
        if (should_write(queue, lane))
            SW_TRY(write_first(queue));
        else if (unencoded)
            SW_TRY(encode_merger(queue, lane, unencoded));
        else if (queue->lanes[lane].held > queue->lane_memory)
            SW_TRY(await_change(queue));
        else
            return SW_OK;
    }
}

sw_status sw_write_queue_take(sw_write_queue *queue, int lane, sw_piece *piece)
{
    pthread_mutex_lock(&queue->lock);
    piece->morsel = queue->lanes[lane].morsel;
    charge(queue, piece, lane);
    list_add(&queue->lanes[lane].outbox, piece);
    const sw_status status = work(queue, lane, true);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

sw_status sw_write_queue_end_morsel(sw_write_queue *queue, int lane, bool can_encode)
{
    pthread_mutex_lock(&queue->lock);
    queue->lanes[lane].morsel += queue->ctx->lanes;
    const sw_status status = work(queue, lane, can_encode);
    pthread_mutex_unlock(&queue->lock);
    return status;
}

static sw_status drain(sw_write_queue *queue)
{
    queue->draining = true;
    end_merger(queue);
    SW_TRY(work(queue, 0, true));
    SW_ASSERT(queue->ctx, !queue->line.first);
    for (int lane = 0; lane < queue->ctx->lanes; lane++)
        SW_ASSERT(queue->ctx, !queue->lanes[lane].held);
    return SW_OK;
}

sw_status sw_write_queue_drain(sw_write_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    const sw_status status = drain(queue);
    pthread_mutex_unlock(&queue->lock);
    return status;
}
