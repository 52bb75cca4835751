/* Merges the states in a batch's rows into the states of their groups. */
#pragma once

#include "exec/operators.h"

typedef struct {
    const sw_vector *from; /* The fold's columns in the batch. */
    const uint32_t *ids;   /* Each row's group. */
    size_t rows;
    const uint32_t *run_ends;  /* Set if the rows come in long runs of one group. */
    sw_column *states;         /* The fold's columns for the groups, with room for all. */
    size_t old_groups, groups; /* Those in between are new, and have no state yet. */
} sw_fold_step;

enum { SW_FOLD_RUNS_MAX = SW_BATCH_ROWS / 32 };

/* Sets step->run_ends to `space`, which has room for SW_FOLD_RUNS_MAX, if there are no more runs than that.
 */
void sw_fold_find_runs(sw_fold_step *step, uint32_t *space);

int sw_fold_width(sw_fold fold); /* Columns. */
SW_MUST_CHECK sw_status sw_fold_rows(sw_fold fold, const sw_fold_step *step);
