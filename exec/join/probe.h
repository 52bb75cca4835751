/* One lane's work against a join table. It can stop after any batch and resume, so a row with a million
 * matches costs no memory. */
#pragma once

#include "exec/join/table.h"

typedef struct sw_probe sw_probe;

typedef struct {
    sw_join_table *table;
    int build_side;
    bool shared;     /* Other lanes probe it too. */
    bool pairs;      /* Give the matching pairs. */
    bool lone_probe; /* Give the probe side's lone rows: only right if the table has its whole side. */
} sw_probe_task;

sw_probe *sw_probe_new(sw_heap *heap, const sw_hash_join *plan);
size_t sw_probe_memory(const sw_ctx *ctx, const sw_hash_join *plan); /* For all lanes. */

/* Starts on a batch of the probe side, which must stay valid until sw_probe_next gives NULL. */
void sw_probe_rows(sw_probe *probe, sw_probe_task task, const sw_batch *rows);
/* Starts on the lone rows among the table's [first, end), once all probing is done. */
void sw_probe_leftovers(sw_probe *probe, sw_probe_task task, size_t first, size_t end);

SW_MUST_CHECK sw_status sw_probe_next(sw_probe *probe, const sw_batch **batch);
