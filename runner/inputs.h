/* The files and directories that a run depends on. Its own output is not among them. */
#pragma once

#include "planner/planner.h"

/* Starts as {.heap = heap}. It borrows from the plan. */
typedef struct {
    sw_heap *heap;
    const sw_input_file **files;
    int file_count;
    const char **directories;
    int directory_count;
    bool has_pipe;
    bool reads_output;
} sw_inputs;

/* The plan's sources must be listed. */
SW_MUST_CHECK sw_status sw_inputs_gather(sw_inputs *inputs, const sw_plan *plan, const char *output);

/* Whether a source names a place that could hold a path that starts with `prefix`, from sw_real_path. */
SW_MUST_CHECK sw_status sw_plan_may_read(sw_heap *heap, const sw_plan *plan, const char *prefix, bool *may);

/* Absolute, and without symbolic links as far as the path exists. NULL on failure. */
char *sw_real_path(sw_heap *heap, const char *path);
