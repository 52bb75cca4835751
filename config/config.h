/* Settings as the user wrote them, from flags, the environment and a job file, in that order of rank.
 * Resolving them gives a job. A backfill resolves one config once for each value. */
#pragma once

#include "config/job.h"
#include "config/settings.h"

typedef enum { SW_UNSET, SW_FROM_FILE, SW_FROM_ENVIRONMENT, SW_FROM_FLAG } sw_config_origin;

typedef struct {
    const char *name; /* Of a parameter. */
    const char *text;
    sw_config_origin origin;
    int line;
} sw_config_entry;

typedef struct {
    sw_heap *heap;
    const char *file;          /* The job file; NULL if there is none. */
    sw_config_entry *settings; /* One for each row of the table. */
    sw_config_entry *params;
    int param_count;
    char today[16];

    /* These pass into the job as they are, and a plan given here beats the file's. */
    const char *plan_path, *plan_text;
    bool if_changed;
} sw_config;

sw_config *sw_config_new(sw_heap *heap); /* Fixes ${today}. NULL on failure. */

/* Both copy their text, and change nothing that has a higher rank. A repeated flag adds to a list. */
SW_MUST_CHECK sw_status sw_config_set(sw_config *config, const sw_setting *setting, sw_config_entry entry);
SW_MUST_CHECK sw_status sw_config_set_param(sw_config *config, sw_config_entry entry);

SW_MUST_CHECK sw_status sw_config_read_environment(sw_config *config);
SW_MUST_CHECK sw_status sw_config_read_file(sw_config *config, const char *path);

/* Fills in parameters and checks each value. `extra` beats every parameter, and may be NULL. The job
 * borrows from the config. A mistake in a flag is SW_USAGE, and any other SW_PLAN. */
SW_MUST_CHECK sw_status sw_config_resolve(const sw_config *config, sw_heap *heap, const sw_param *extra,
                                          sw_job *job);

/* Where the summary goes, even if other settings are wrong; NULL if that cannot be told. It keeps the
 * context's error. */
const char *sw_config_summary_path(const sw_config *config);

bool sw_is_param_name(const char *name);
