/* Picks the command, sets up its context, and turns its status into a message and an exit code. */
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "cmd/command.h"
#include "cmd/console.h"
#include "cmd/signals.h"
#include "config/machine.h"
#include "core/version.h"
#include "runner/summary.h"

#define PLAN_OPERAND "JOB.ini | PLAN | -e TEXT"

enum { TAKES_WORK = TAKES_RESOURCES | TAKES_COMMON };

const command commands[] = {
    {"run", PLAN_OPERAND, "Run a job. With no output, show its first and last rows.",
     TAKES_WORK | TAKES_PLAN | TAKES_JOB | TAKES_IF_CHANGED, run_command},
    {"explain", PLAN_OPERAND, "Print the optimized plan.",
     TAKES_WORK | TAKES_PLAN | TAKES_JOB | TAKES_ANALYZE, explain_command},
    {"compile", "PLAN | -e TEXT", "Write a plan's wire form.", TAKES_WORK | TAKES_PLAN | TAKES_WIRE_PATH,
     compile_command},
    {"backfill", "JOB.ini --over NAME=VALUES", "Run a job once for each value of a parameter.",
     TAKES_WORK | TAKES_PLAN | TAKES_JOB | TAKES_BACKFILL, backfill_command},
    {"inspect", "PATH", "Print the schema, rows, size, partitions and sort order of any input.",
     TAKES_WORK | TAKES_JSON | TAKES_INPUT_FORMAT, inspect_command},
    {"verify", "TABLE.swt", "Test every checksum of a native table.", TAKES_WORK, verify_command},
    {"functions", "", "List all that a plan can call.", TAKES_COMMON | TAKES_JSON, functions_command},
    {0},
};

/* Otherwise a data file could become descriptor 2, and have a message written into it. */
static void fill_closed_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

static void say_note(void *user, const char *text)
{
    (void)user;
    say("note: %s", text);
}

static int exit_code(const sw_ctx *ctx, sw_status status)
{
    if (status == SW_OK)
        return 0;
    /* A signal to the whole process group also ends a pipe's writer, which may look like bad data. */
    if (caught_signal()) {
        say("stopped by signal %d (%s)", caught_signal(), strsignal(caught_signal()));
        return SW_CANCELLED + caught_signal();
    }
    if (status == SW_CANCELLED)
        return SW_CANCELLED + SIGPIPE;
    say("error: %s", ctx->message);
    return status == SW_NO_MEMORY ? SW_DATA : (int)status;
}

static sw_status find_command(sw_ctx *ctx, const char *name, const command **found)
{
    sw_suggestion near = {.wanted = name};
    for (*found = commands; (*found)->name; ++*found) {
        if (strcmp((*found)->name, name) == 0)
            return SW_OK;
        sw_suggest(&near, (*found)->name);
    }
    if (near.best)
        return sw_fail(ctx, SW_USAGE, "there is no command \"%s\"; did you mean \"%s\"?", name, near.best);
    return sw_fail(ctx, SW_USAGE, "there is no command \"%s\"; see `spillway --help`", name);
}

static sw_status print_help(sw_ctx *ctx, const char *topic)
{
    const command *which = NULL;
    if (!topic) {
        print_overview();
    } else if (strcmp(topic, "job") == 0) {
        print_job_file_help();
    } else if (strcmp(topic, "bash") == 0) {
        print_bash_completion();
    } else if (strcmp(topic, "spillway.1") == 0) {
        print_command_manual();
    } else if (strcmp(topic, "spillway-job.5") == 0) {
        print_job_file_manual();
    } else if (!print_function_help(topic)) {
        SW_TRY(find_command(ctx, topic, &which));
        print_command_help(which);
    }
    return flush_results(ctx);
}

/* A backfill's resources and lock are those of its first value. */
static sw_status resolve(sw_ctx *front, invocation *call)
{
    sw_param first;
    const bool is_backfill = call->command->groups & TAKES_BACKFILL;
    if (is_backfill) {
        sw_backfill_values *values = &call->values;
        SW_TRY(
            sw_backfill_values_parse(call->config, call->flags[FLAG_OVER], call->flags[FLAG_STEP], values));
        first = (sw_param){values->name, sw_backfill_value(values, front->heap, 0)};
        SW_NEED(front, first.value);
    }
    SW_TRY(sw_config_resolve(call->config, front->heap, is_backfill ? &first : NULL, &call->job));
    SW_TRY(sw_settings_for(front->heap, &call->job.resources, &call->settings));
    call->settings.note = call->flags[FLAG_QUIET] ? NULL : say_note;
    return SW_OK;
}

static int execute(sw_ctx *front, const invocation *call)
{
    sw_ctx *ctx = sw_ctx_new(&call->settings);
    if (!ctx)
        return exit_code(front,
                         sw_fail(front, SW_IO, "the system refuses %s of address space; lower --memory",
                                 size_text(call->settings.memory).text));
    cancel_on_signal(ctx);
    sw_status status = call->command->run(ctx, call);
    if (status == SW_OK)
        status = flush_results(ctx);
    const int code = exit_code(ctx, status);
    cancel_on_signal(NULL);
    sw_ctx_free(ctx);
    return code;
}

static int dispatch(sw_ctx *front, int argc, char **argv)
{
    if (argc < 2)
        return exit_code(front, sw_fail(front, SW_USAGE, "give a command; see `spillway --help`"));
    const char *word = argv[1];
    if (strcmp(word, "--version") == 0) {
        puts("spillway " SW_VERSION);
        return exit_code(front, flush_results(front));
    }
    if (strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0)
        return exit_code(front, print_help(front, argv[2]));

    invocation call = {.config = sw_config_new(front->heap)};
    sw_status status = call.config ? find_command(front, word, &call.command) : sw_ctx_status(front);
    if (status == SW_OK)
        status = read_command_line(&call, argc - 1, argv + 1);
    if (status == SW_OK && call.flags[FLAG_HELP])
        return exit_code(front, print_help(front, word));
    if (status == SW_OK)
        status = resolve(front, &call);
    if (status == SW_OK)
        return execute(front, &call);

    /* Whoever watches the summary must not go on reading the last run's. */
    const bool runs = call.command && call.command->groups & (TAKES_IF_CHANGED | TAKES_BACKFILL);
    const char *summary = runs && !call.flags[FLAG_DRY_RUN] ? sw_config_summary_path(call.config) : NULL;
    return exit_code(front, summary ? sw_write_summary(front, summary, status, &(sw_report){0}) : status);
}

int main(int argc, char **argv)
{
    /* Each message is one write, so that those of parallel jobs do not mix. */
    static char messages[4 * SW_MESSAGE_BYTES];
    setvbuf(stderr, messages, _IOFBF, sizeof messages);
    fill_closed_standard_streams();
    handle_signals();

    sw_ctx *front = sw_ctx_new(&(sw_settings){.memory = SW_MEMORY_MIN, .threads = 1});
    if (!front) {
        say("error: the system refuses the memory to start");
        return SW_IO;
    }
    cancel_on_signal(front);
    const int code = dispatch(front, argc, argv);
    cancel_on_signal(NULL);
    sw_ctx_free(front);
    return code;
}
