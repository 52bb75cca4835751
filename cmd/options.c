/* Reads a command's flags and its operand. */
#include <getopt.h>
#include <strings.h>

#include "cmd/command.h"
#include "io/format.h"
#include "io/publish/fs.h"

static const flag own_flags[FLAG_COUNT] = {
    [FLAG_TEXT] = {"expression", 'e', TAKES_PLAN, "TEXT", "the plan itself, in place of a file"},
    [FLAG_PARAM] = {"param", 'p', TAKES_PLAN, "NAME=VALUE", "set a parameter"},
    [FLAG_CONFIG] = {"config", 0, TAKES_PLAN, "FILE", "a job file with the settings for a bare plan"},
    [FLAG_IF_CHANGED] = {"if-changed", 0, TAKES_IF_CHANGED, NULL,
                         "skip the run if its plan, parameters and inputs are as before"},
    [FLAG_ANALYZE] = {"analyze", 0, TAKES_ANALYZE, NULL,
                      "run the plan, and add rows, time, memory and spill"},
    [FLAG_WIRE_PATH] = {"output", 'o', TAKES_WIRE_PATH, "FILE", "where to write; standard output by default"},
    [FLAG_OVER] = {"over", 0, TAKES_BACKFILL, "NAME=VALUES", "FIRST..LAST with both ends, or a list a,b,c"},
    [FLAG_STEP] = {"step", 0, TAKES_BACKFILL, "STRIDE", "such as 1h, 1w, 1mo or 10; 1d or 1 by default"},
    [FLAG_JOBS] = {"jobs", 'j', TAKES_BACKFILL, "N", "run N values at once, within the one memory limit"},
    [FLAG_FORCE] = {"force", 0, TAKES_BACKFILL, NULL, "also run the values that are unchanged"},
    [FLAG_KEEP_GOING] = {"keep-going", 'k', TAKES_BACKFILL, NULL, "go on after a value fails"},
    [FLAG_DRY_RUN] = {"dry-run", 'n', TAKES_BACKFILL, NULL, "only list what would run"},
    [FLAG_JSON] = {"json", 0, TAKES_JSON, NULL, "print JSON"},
    [FLAG_INPUT_FORMAT] = {"format", 0, TAKES_INPUT_FORMAT, "NAME", "the format, if the name does not say"},
    [FLAG_QUIET] = {"quiet", 'q', TAKES_COMMON, NULL, "print only errors and results"},
    [FLAG_HELP] = {"help", 'h', TAKES_COMMON, NULL, "print this help"},
};

const sw_setting *setting_of_flag(int index)
{
    return index < FLAG_COUNT ? NULL : &sw_setting_table[index - FLAG_COUNT];
}

bool flag_at(int index, flag *found)
{
    if (index < FLAG_COUNT) {
        *found = own_flags[index];
        return true;
    }
    if (index >= FLAG_COUNT + sw_setting_count)
        return false;
    const sw_setting *setting = setting_of_flag(index);
    const bool is_resource =
        strcmp(setting->section, "resources") == 0 || strcmp(setting->section, "spill") == 0;
    const unsigned group = is_resource ? TAKES_RESOURCES : TAKES_JOB;
    *found =
        (flag){setting->flag, setting->letter, setting->flag ? group : 0, setting->argument, setting->help};
    return true;
}

/* getopt_long gives a short flag as its letter, and a long one as its index plus this. */
enum { LONG_FLAG_BASE = 256 };

static sw_status make_getopt_tables(const invocation *call, char **letters, struct option **options)
{
    sw_heap *heap = call->config->heap;
    const int most = FLAG_COUNT + sw_setting_count;
    char *letter = *letters = SW_NEW(heap, char, 2 * most + 3);
    struct option *option = *options = SW_NEW(heap, struct option, most + 1);
    SW_NEED(sw_heap_ctx(heap), letter && option);

    /* Operands come in their order among the flags, and mistakes are ours to word. */
    letter = stpcpy(letter, "-:");
    flag each;
    for (int i = 0; flag_at(i, &each); i++) {
        if (!(each.group & call->command->groups))
            continue;
        *option++ = (struct option){each.name, each.argument ? required_argument : no_argument, NULL,
                                    LONG_FLAG_BASE + i};
        if (each.letter)
            *letter++ = each.letter;
        if (each.letter && each.argument)
            *letter++ = ':';
    }
    return SW_OK;
}

static sw_status refuse_flag(const invocation *call, const char *word)
{
    sw_heap *heap = call->config->heap;
    sw_ctx *ctx = sw_heap_ctx(heap);
    const char *name = call->command->name;
    if (optopt >= LONG_FLAG_BASE)
        return sw_fail(ctx, SW_USAGE, "%.*s takes no value", (int)strcspn(word, "="), word);
    if (optopt)
        return sw_fail(ctx, SW_USAGE, "%s has no flag -%c; see `spillway %s --help`", name, optopt, name);

    sw_suggestion near = {.wanted = sw_copy_text(heap, word + 2, strcspn(word + 2, "="))};
    SW_NEED(ctx, near.wanted);
    flag each;
    for (int i = 0; flag_at(i, &each); i++)
        if (each.group & call->command->groups)
            sw_suggest(&near, each.name);
    if (near.best)
        return sw_fail(ctx, SW_USAGE, "%s has no flag --%s; did you mean --%s?", name, near.wanted,
                       near.best);
    return sw_fail(ctx, SW_USAGE, "%s has no flag --%s; see `spillway %s --help`", name, near.wanted, name);
}

static sw_status take_param(sw_config *config, const char *text)
{
    sw_ctx *ctx = sw_heap_ctx(config->heap);
    const char *equals = strchrnul(text, '=');
    const char *name = sw_copy_text(config->heap, text, (size_t)(equals - text));
    SW_NEED(ctx, name);
    if (!*equals || !sw_is_param_name(name))
        return sw_fail(ctx, SW_USAGE, "-p takes NAME=VALUE, such as day=2026-01-02, not \"%s\"", text);
    return sw_config_set_param(config, (sw_config_entry){name, equals + 1, SW_FROM_FLAG, 0});
}

static sw_status take_flag(invocation *call, int code, const char *value)
{
    flag each;
    int index = 0;
    while (flag_at(index, &each) && code != LONG_FLAG_BASE + index &&
           !(code == each.letter && each.group & call->command->groups))
        index++;
    if (index >= FLAG_COUNT)
        return sw_config_set(call->config, setting_of_flag(index),
                             (sw_config_entry){.text = value, .origin = SW_FROM_FLAG});
    if (index == FLAG_PARAM)
        return take_param(call->config, value);
    if (each.argument && call->flags[index])
        return sw_fail(sw_heap_ctx(call->config->heap), SW_USAGE, "--%s may be given only once", each.name);
    call->flags[index] = value;
    return SW_OK;
}

static sw_status take_operand(invocation *call, const char *word)
{
    if (call->operand && call->command->groups & TAKES_PLAN && strchr(word, '='))
        return sw_fail(sw_heap_ctx(call->config->heap), SW_USAGE,
                       "\"%s\" is one word too many; a parameter is set with -p %s", word, word);
    if (call->operand || !*call->command->operands)
        return sw_fail(sw_heap_ctx(call->config->heap), SW_USAGE,
                       "\"%s\" is one word too many; the usage is: spillway %s %s", word, call->command->name,
                       call->command->operands);
    call->operand = word;
    return SW_OK;
}

static sw_status read_words(invocation *call, int argc, char **argv)
{
    char *letters = NULL;
    struct option *options = NULL;
    SW_TRY(make_getopt_tables(call, &letters, &options));
    for (int code; (code = getopt_long(argc, argv, letters, options, NULL)) != -1;) {
        const char *value = optarg ? optarg : "";
        if (code == ':')
            return sw_fail(sw_heap_ctx(call->config->heap), SW_USAGE, "%s needs a value", argv[optind - 1]);
        if (code == '?')
            return refuse_flag(call, argv[optind - 1]);
        SW_TRY(code == 1 ? take_operand(call, value) : take_flag(call, code, value));
    }
    for (; optind < argc; optind++)
        SW_TRY(take_operand(call, argv[optind]));
    return SW_OK;
}

static bool names_job_file(const char *path)
{
    const char *ending = path ? strrchr(path, '.') : NULL;
    return ending && (strcasecmp(ending, ".ini") == 0 || strcasecmp(ending, ".cfg") == 0 ||
                      strcasecmp(ending, ".conf") == 0);
}

static sw_status check_is_plan(sw_ctx *ctx, const char *operand)
{
    if (sw_format_of_path(operand, NULL))
        return sw_fail(ctx, SW_USAGE, "%s is data, not a plan; read it with -e 'scan(\"%s\")'", operand,
                       operand);
    if (strstr(operand, "(\"") && sw_path_kind_of(operand) == SW_PATH_ABSENT)
        return sw_fail(ctx, SW_USAGE, "there is no file %s; put -e before the text of a plan", operand);
    return SW_OK;
}

static sw_status find_plan(invocation *call)
{
    sw_config *config = call->config;
    sw_ctx *ctx = sw_heap_ctx(config->heap);
    const char *job_file = call->flags[FLAG_CONFIG];
    if (call->operand && call->flags[FLAG_TEXT])
        return sw_fail(ctx, SW_USAGE, "give %s or -e, not both; --config adds a job file's settings to -e",
                       call->operand);
    if (names_job_file(call->operand) && job_file)
        return sw_fail(ctx, SW_USAGE, "--config is for a bare plan, and %s is a job file", call->operand);
    if (names_job_file(call->operand))
        job_file = call->operand;
    else
        config->plan_path = call->operand;
    if (config->plan_path)
        SW_TRY(check_is_plan(ctx, config->plan_path));
    config->plan_text = call->flags[FLAG_TEXT];
    config->if_changed = call->flags[FLAG_IF_CHANGED];
    return job_file ? sw_config_read_file(config, job_file) : SW_OK;
}

sw_status read_command_line(invocation *call, int argc, char **argv)
{
    const command *which = call->command;
    SW_TRY(read_words(call, argc, argv));
    if (call->flags[FLAG_HELP])
        return SW_OK;
    if (*which->operands && !call->operand && !call->flags[FLAG_TEXT] && !call->flags[FLAG_CONFIG])
        return sw_fail(sw_heap_ctx(call->config->heap), SW_USAGE, "the usage is: spillway %s %s", which->name,
                       which->operands);
    SW_TRY(sw_config_read_environment(call->config));
    return which->groups & TAKES_PLAN ? find_plan(call) : SW_OK;
}
