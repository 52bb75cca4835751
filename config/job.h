/* One job, validated: what the runner takes. Paths are ready to open. Zeroed fields are the defaults. */
#pragma once

#include "core/params.h"
#include "core/str.h"

/* A whole number that may be absent. */
typedef struct {
    bool is_set;
    int64_t value;
} sw_amount;

/* A condition in plan text, with its place for messages. */
typedef struct {
    const char *text; /* NULL for none. */
    const char *file;
    int line;
} sw_condition;

typedef enum {
    SW_MODE_DEFAULT,
    SW_MODE_REPLACE,
    SW_MODE_REPLACE_PARTITIONS,
    SW_MODE_APPEND,
    SW_MODE_MERGE,
} sw_write_mode;

typedef enum { SW_LOCK_WAIT, SW_LOCK_SKIP, SW_LOCK_FAIL } sw_lock_policy;

typedef struct {
    const char *path;   /* NULL for none; "-" is standard output. */
    const char *format; /* NULL takes it from the name. */
    sw_write_mode mode;
    sw_names partition_by, key;
    const char *order_by;
    sw_condition delete_when;
    sw_amount keep_last;
    int extend_schema;
} sw_job_output;

typedef struct {
    sw_amount min_rows;
    sw_names not_null, unique;
    sw_condition require;
} sw_job_checks;

typedef struct {
    size_t memory;
    sw_amount threads;
    double timeout_seconds;
    sw_names spill_dirs;
    size_t spill_max_bytes;
    sw_spill_compression spill_compression;
} sw_job_resources;

typedef struct {
    const char *scheduler; /* NULL runs the job in this process. */
    const char *shuffle_dir;
    sw_names path_map; /* Each is /here=/on/workers. */
} sw_job_cluster;

typedef struct {
    const char *job_file; /* NULL if there is none. */
    const char *plan_path;
    const char *plan_text; /* Stands in for plan_path. */
    sw_params params;
    sw_names run_params; /* Those that tell one run from the next, such as its day. */
    const char *over;    /* The one that a backfill steps through; otherwise NULL. */
    /* Given from outside and unknown to the settings. Each value is the job file's nearest name, or NULL. */
    sw_params stray_params;

    sw_lock_policy lock;
    const char *summary, *depfile;
    bool if_changed;

    sw_job_output output;
    sw_job_checks checks;
    sw_job_resources resources;
    sw_job_cluster cluster;
} sw_job;
