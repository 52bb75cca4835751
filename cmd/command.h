/* The subcommands, and the command line that each is given. */
#pragma once

#include "config/config.h"
#include "config/range.h"
#include "runner/runner.h"

/* The groups of flags that a command takes. */
enum {
    TAKES_PLAN = 1 << 0,      /* -e, -p and --config */
    TAKES_JOB = 1 << 1,       /* [job], [output] and [checks] */
    TAKES_RESOURCES = 1 << 2, /* [resources] and [spill] */
    TAKES_IF_CHANGED = 1 << 3,
    TAKES_ANALYZE = 1 << 4,
    TAKES_WIRE_PATH = 1 << 5,
    TAKES_BACKFILL = 1 << 6,
    TAKES_JSON = 1 << 7,
    TAKES_INPUT_FORMAT = 1 << 8,
    TAKES_COMMON = 1 << 9,
};

typedef enum {
    FLAG_TEXT,
    FLAG_PARAM,
    FLAG_CONFIG,
    FLAG_IF_CHANGED,
    FLAG_ANALYZE,
    FLAG_WIRE_PATH,
    FLAG_OVER,
    FLAG_STEP,
    FLAG_JOBS,
    FLAG_FORCE,
    FLAG_KEEP_GOING,
    FLAG_DRY_RUN,
    FLAG_JSON,
    FLAG_INPUT_FORMAT,
    FLAG_QUIET,
    FLAG_HELP,
    FLAG_COUNT,
} flag_id;

/* The flags that are not settings, and after FLAG_COUNT those that are. */
typedef struct {
    const char *name;
    char letter;
    unsigned group;
    const char *argument; /* NULL for a switch. */
    const char *help;
} flag;

bool flag_at(int index, flag *found); /* False past the end. A setting without a flag has no group. */

const sw_setting *setting_of_flag(int index); /* NULL if it is no setting. */

typedef struct command command;

typedef struct {
    const command *command;
    const char *operand;
    const char *flags[FLAG_COUNT]; /* NULL if absent; "" for a switch. */
    sw_config *config;             /* In a small context of its own, since it names the memory limit. */
    sw_backfill_values values;
    sw_job job; /* For a backfill, that of its first value. */
    sw_settings settings;
} invocation;

struct command {
    const char *name, *operands, *help;
    unsigned groups;
    sw_status (*run)(sw_ctx *ctx, const invocation *call);
};

extern const command commands[]; /* Ends with a zeroed row. */

/* Fills in the operand, the flags and the config. */
SW_MUST_CHECK sw_status read_command_line(invocation *call, int argc, char **argv);

void print_overview(void);
void print_command_help(const command *which);
bool print_function_help(const char *name); /* False if there is none of that name. */
void print_job_file_help(void);
void print_command_manual(void);
void print_job_file_manual(void);
void print_bash_completion(void);

#define JOB_FILE_INTRODUCTION                                                          \
    "A job file is an INI file. A flag beats the environment, which beats the file.\n" \
    "Paths are relative to the file, and ${name} in any value is a parameter."
#define PARAMETER_HELP "a parameter, unless -p sets it; such as day = ${today-1d}"

sw_status run_command(sw_ctx *ctx, const invocation *call);
sw_status explain_command(sw_ctx *ctx, const invocation *call);
sw_status compile_command(sw_ctx *ctx, const invocation *call);
sw_status functions_command(sw_ctx *ctx, const invocation *call);
sw_status backfill_command(sw_ctx *ctx, const invocation *call);
sw_status inspect_command(sw_ctx *ctx, const invocation *call);
sw_status verify_command(sw_ctx *ctx, const invocation *call);

/* Says "WHAT in TIME; peak memory ..., spilled ...". */
void say_closing_line(const char *what, const sw_report *report);
