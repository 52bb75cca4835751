/* Every stated limit, and the sizes that several layers agree on. */
#pragma once

#include "core/base.h"

enum {
    SW_BATCH_ROWS = 2048,          /* Rows in a batch: a few columns stay in the first-level cache. */
    SW_MORSEL_ROWS = 64 * 1024,    /* Rows that a source aims for in a morsel. */
    SW_SLACK = 64,                 /* Bytes after every allocation that a wide load or store may touch. */
    SW_MESSAGE_BYTES = 4096,       /* An error message, with its offending rows. */
    SW_LANES_MAX = 256,            /* Threads. */
    SW_COLUMNS_MAX = 16384,        /* Columns in a frame: as many as a spreadsheet has. */
    SW_NESTING_MAX = 200,          /* Depth of brackets in a plan and of nested values in a file. */
    SW_PLAN_DEPTH_MAX = 2500,      /* Calls chained on one frame or expression; bounds the stack. */
    SW_PARAMS_MAX = 1000,          /* Parameters of a job. */
    SW_PIVOT_COLUMNS_MAX = 4096,   /* Columns that pivot or transpose may make. */
    SW_DECIMAL_DIGITS = 38,        /* What 128 bits hold. */
    SW_PARTITION_COLUMNS_MAX = 16, /* Of an output: each is a level of directories. */
};

#define SW_JOB_FILE_BYTES_MAX (64 * SW_KIB) /* It is read before the memory limit is known. */
#define SW_BACKFILL_VALUES_MAX 100000       /* Eleven years of hours; each has a commit record. */

#define SW_MEMORY_MIN (32 * SW_MIB)      /* The smallest memory limit. */
#define SW_LANE_MEMORY_MIN (10 * SW_MIB) /* With less of the pool for each lane, fewer lanes run. */
#define SW_ROW_BYTES_MAX (256 * SW_MIB)  /* One row; keeps sizes within 32 bits. */
#define SW_PLAN_BYTES_MAX (4 * SW_MIB)   /* Plan text or wire form. */
