/* Where the values of a backfill write, worked out before any of them runs. */
#pragma once

#include "runner/backfill.h"

typedef struct {
    sw_job first;         /* The job of the first value. */
    bool shares_output;   /* All values write to one output, in one way. */
    bool outputs_overlap; /* Some do, but not all. */
    bool shares_summary, shares_depfile;
    const char *output_prefix; /* What the real paths of all outputs start with. */
} sw_backfill_layout;

/* Resolves the job for every value, and refuses values that would replace each other. */
SW_MUST_CHECK sw_status sw_backfill_lay_out(sw_heap *heap, const sw_backfill_options *options,
                                            sw_backfill_layout *layout);

/* The job of one value. */
SW_MUST_CHECK sw_status sw_backfill_job(sw_heap *heap, const sw_backfill_options *options, int index,
                                        sw_job *job);
