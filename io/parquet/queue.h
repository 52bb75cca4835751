/* The rows of one column as a run of bytes, which can be cut anywhere and kept in a file. A value is a
 * validity byte and, unless null, its storage; a string is a 32-bit size, or all ones for a null, and its
 * bytes. */
#pragma once

#include "core/vector.h"

/* Starts as {.bytes = {.heap = heap}, .storage = storage}. */
typedef struct {
    sw_buffer bytes;
    size_t taken;
    sw_storage storage;
} pq_queue;

SW_MUST_CHECK sw_status sw_pq_queue_put(pq_queue *queue, const sw_vector *values, size_t first, size_t count);

/* Frees the room of the rows taken, and so ends their strings' lives. */
void sw_pq_queue_compact(pq_queue *queue);

/* How many whole rows it holds, up to `most`. With none, *missing is the least that must be added. */
size_t sw_pq_queue_rows(const pq_queue *queue, size_t most, size_t *missing);

/* Takes rows that it holds. The strings in `to` point into the queue. */
SW_MUST_CHECK sw_status sw_pq_queue_take(pq_queue *queue, size_t count, sw_column *to);
