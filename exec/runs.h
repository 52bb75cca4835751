/* Finds where runs of equal keys start in sorted rows, batch after batch. */
#pragma once

#include "core/table.h"

typedef struct {
    sw_table *last; /* The keys of the latest row, if there was one. */
    uint8_t starts[SW_BATCH_ROWS + SW_SLACK];
} sw_runs;

/* The keys are the first `key_count` columns. NULL on failure. */
sw_runs *sw_runs_new(sw_heap *heap, const sw_schema *schema, int key_count);
void sw_runs_mark(sw_runs *runs, const sw_batch *rows);
SW_MUST_CHECK sw_status sw_runs_remember(sw_runs *runs, const sw_batch *rows, size_t row);
