/* A piece goes through three lists. In its lane's outbox it waits for earlier morsels to end. In the line
 * it waits to be encoded, if it is a merger of loose rows, and then for its offset. Last it waits to be
 * written. No thread serves the lists: each lane that calls does the work that it finds.
 *
 * Lanes have fixed shares of the morsels, so the slowest sets the pace. That is also the one whose pieces
 * let the line move, so it must not do the writing of the others: a lane writes its own groups, and those
 * of another only in place of waiting. */
#include "io/write/queue.h"

#include <pthread.h>
#include <time.h>

typedef struct {
    sw_piece *first, *last;
} piece_list;

typedef struct {
    piece_list outbox, unwritten;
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
    bool placing; /* A lane is using the target. */
    int writing;  /* Lanes that are writing a group. */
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
    return SW_OK;
}

static sw_status write_first(sw_write_queue *queue, piece_list *unwritten)
{
    sw_piece *piece = list_pop(unwritten);
    sw_file *file = queue->target->file;
    queue->writing++;
    pthread_mutex_unlock(&queue->lock);
    const sw_status status = sw_file_write_at(file, piece->bytes.data, piece->bytes.size, piece->offset);
    pthread_mutex_lock(&queue->lock);
    queue->writing--;
    discard(queue, piece);
    return status;
}

static piece_list *find_unwritten(sw_write_queue *queue)
{
    for (int lane = 0; lane < queue->ctx->lanes; lane++)
        if (queue->lanes[lane].unwritten.first)
            return &queue->lanes[lane].unwritten;
    return NULL;
}

static sw_status write_or_wait(sw_write_queue *queue)
{
    piece_list *unwritten = find_unwritten(queue);
    if (unwritten)
        return write_first(queue, unwritten);
    /* A failure elsewhere gives no signal. */
    const long nap_nanos = 10L * 1000 * 1000, second = 1000L * 1000 * 1000;
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += (until.tv_nsec + nap_nanos) / second;
    until.tv_nsec = (until.tv_nsec + nap_nanos) % second;
    pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC, &until);
    return sw_check(queue->ctx);
}

static sw_status finish_writes(sw_write_queue *queue)
{
    while (queue->writing || find_unwritten(queue))
        SW_TRY(write_or_wait(queue));
    return sw_check(queue->ctx);
}

static sw_status place(sw_write_target *target, sw_piece *piece, bool *written)
{
    if (!sw_target_takes(target, &piece->key)) {
        SW_TRY(sw_target_close(target));
        SW_TRY(sw_target_open(target, &piece->key));
    }
    return sw_target_place(target, &piece->bytes, &piece->index, piece->rows, &piece->offset, written);
}

/* After a failure `placing` stays set, which keeps the other lanes off the target. */
static sw_status place_first(sw_write_queue *queue)
{
    sw_piece *piece = list_pop(&queue->line);
    queue->placing = true;
    if (!sw_target_takes(queue->target, &piece->key))
        SW_TRY(finish_writes(queue));
    bool written = false;
    pthread_mutex_unlock(&queue->lock);
    const sw_status status = place(queue->target, piece, &written);
    pthread_mutex_lock(&queue->lock);
    SW_TRY(status);
    queue->placing = false;
    if (written)
        discard(queue, piece);
    else
        list_add(&queue->lanes[piece->lane].unwritten, piece);
    pthread_cond_broadcast(&queue->changed);
    return SW_OK;
}

static sw_status work(sw_write_queue *queue, int lane, bool can_encode)
{
    queue_lane *own = &queue->lanes[lane];
    SW_TRY(queue->ctx->status);
    SW_TRY(fill_line(queue));
    for (;;) {
        sw_piece *unencoded = can_encode ? find_unencoded(queue) : NULL;
        if (queue->line.first && !queue->line.first->loose && !queue->placing)
            SW_TRY(place_first(queue));
        else if (own->unwritten.first)
            SW_TRY(write_first(queue, &own->unwritten));
        else if (unencoded)
            SW_TRY(encode_merger(queue, lane, unencoded));
        else if (own->held > queue->lane_memory)
            SW_TRY(write_or_wait(queue));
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
    end_merger(queue);
    SW_TRY(work(queue, 0, true));
    SW_TRY(finish_writes(queue));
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
