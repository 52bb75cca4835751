/* Takes what the lanes of a writer make, and gets it into the file in morsel order. */
#pragma once

#include "core/table.h"
#include "io/write/target.h"

/* An encoded group, or rows that are too few to be one. */
typedef struct sw_piece {
    sw_heap *heap; /* Owns it. */
    sw_buffer key, bytes, index;
    sw_table *loose; /* The rows, while they are not encoded. */
    uint64_t rows;

    /* The queue's. */
    struct sw_piece *next;
    int64_t morsel;
    int lane;
    size_t charge;
    bool being_encoded;
} sw_piece;

sw_piece *sw_piece_new(sw_heap *parent, const sw_buffer *key);

typedef struct sw_write_queue sw_write_queue;

/* A lane waits only while more than `lane_memory` of its pieces do. */
sw_write_queue *sw_write_queue_new(sw_heap *heap, sw_write_target *target, size_t lane_memory);

/* Takes a piece of the lane's current morsel. The lane's encoder must have no group under way. */
SW_MUST_CHECK sw_status sw_write_queue_take(sw_write_queue *queue, int lane, sw_piece *piece);

/* Moves the lane to its next morsel. `can_encode` says that its encoder has no group under way. */
SW_MUST_CHECK sw_status sw_write_queue_end_morsel(sw_write_queue *queue, int lane, bool can_encode);

/* Writes all that is left, once every lane has ended its last morsel. */
SW_MUST_CHECK sw_status sw_write_queue_drain(sw_write_queue *queue);
