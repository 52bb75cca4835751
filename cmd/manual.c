/* The man pages and bash's completion, made from the tables of commands, flags and settings. */
#include <stdio.h>

#include "cmd/command.h"
#include "core/version.h"

static void put_roff(const char *text)
{
    fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            fputs(*text == '-' ? "\\-" : "\\e", stdout);
        else
            putchar(*text);
    }
}

static void put_line(const char *text)
{
    put_roff(text);
    putchar('\n');
}

/* A paragraph that hangs from a bold name and its argument, which may be NULL. */
static void put_item(const char *name, const char *joint, const char *argument, const char *help)
{
    fputs(".TP\n\\fB", stdout);
    put_roff(name);
    printf("\\fR%s\\fI", argument ? joint : "");
    put_roff(argument ? argument : "");
    puts("\\fR");
    put_line(help);
}

static void put_flag(flag each)
{
    char name[128];
    const int used = each.letter ? snprintf(name, sizeof name, "-%c, ", each.letter) : 0;
    snprintf(name + used, sizeof name - (size_t)used, "--%s", each.name);
    put_item(name, " ", each.argument, each.help);
    const char *before = " (";
    for (const command *which = commands; which->name; which++) {
        if (which->groups & each.group) {
            printf("%s%s", before + (*before == ' '), which->name);
            before = ", ";
        }
    }
    puts(")");
}

static void put_exit_codes(void)
{
    static const char *const CODES[][2] = {
        {"64", "a wrong command line"},
        {"65", "bad data, a row too large, or a failed check"},
        {"66", "an input is missing"},
        {"70", "a bug in Spillway"},
        {"74", "an I/O error, a full disk, or the spill quota"},
        {"75", "the output is locked, or time ran out"},
        {"78", "a wrong plan or job file"},
        {"128+N", "stopped by signal N"},
    };
    for (size_t i = 0; i < SW_COUNT(CODES); i++)
        put_item(CODES[i][0], "", NULL, CODES[i][1]);
}

void print_command_manual(void)
{
    puts(".TH SPILLWAY 1 \"\" \"Spillway " SW_VERSION "\"\n.SH NAME\n"
         "spillway \\- run batch jobs on data larger than memory\n"
         ".SH SYNOPSIS\n.B spillway\n.I COMMAND\n[\\fIFLAGS\\fR]\n.br\n.B spillway \\-\\-version\n"
         ".SH DESCRIPTION\nSpillway runs a plan under a hard memory limit, and spills what does not fit to "
         "disk.\n"
         "Its output is all or nothing. Results go to standard output, and messages to standard error.\n"
         ".SH COMMANDS");
    for (const command *each = commands; each->name; each++)
        put_item(each->name, " ", each->operands, each->help);
    puts(".SH OPTIONS");
    flag each;
    for (int i = 0; flag_at(i, &each); i++)
        if (each.group)
            put_flag(each);
    puts(".SH ENVIRONMENT\nA flag beats the environment, which beats the job file.");
    for (int i = 0; i < sw_setting_count; i++)
        if (sw_setting_table[i].environment)
            put_item(sw_setting_table[i].environment, "", NULL, sw_setting_table[i].help);
    puts(".SH EXIT STATUS");
    put_exit_codes();
    puts(".SH SEE ALSO\n.BR spillway\\-job (5)");
}

void print_job_file_manual(void)
{
    puts(".TH SPILLWAY\\-JOB 5 \"\" \"Spillway " SW_VERSION "\"\n.SH NAME\n"
         "spillway\\-job \\- the job file of spillway\n.SH DESCRIPTION\n" JOB_FILE_INTRODUCTION
         "\n.SS [params]");
    put_item("NAME", " = ", "VALUE", PARAMETER_HELP);
    const char *section = "";
    for (const sw_setting *each = sw_setting_table; each < sw_setting_table + sw_setting_count; each++) {
        if (strcmp(section, each->section) != 0)
            printf(".SS [%s]\n", each->section);
        section = each->section;
        put_item(each->key, " = ", each->argument, each->help);
    }
    puts(".SH SEE ALSO\n.BR spillway (1)");
}

static void put_choices(const sw_setting *setting)
{
    printf("    *:--%s) words='", setting->flag);
    for (const char *at = setting->argument; *at; at++)
        putchar(*at == '|' ? ' ' : *at);
    puts("' ;;");
}

static void put_flags_of(const command *which)
{
    printf("    %s:*) [[ $2 == -* ]] && words='", which->name);
    flag each;
    for (int i = 0; flag_at(i, &each); i++)
        if (each.group & which->groups)
            printf("--%s ", each.name);
    puts("' ;;");
}

/* Where there are no words, bash completes the names of files. */
void print_bash_completion(void)
{
    puts("_spillway() {\n    local words=\n    case ${COMP_WORDS[1]}:$3 in");
    fputs("    *:\"$1\" | help:help) words='--version help", stdout);
    for (const command *each = commands; each->name; each++)
        printf(" %s", each->name);
    puts("' ;;");
    for (const sw_setting *each = sw_setting_table; each < sw_setting_table + sw_setting_count; each++)
        if (each->flag && each->kind == SW_SETTING_CHOICE)
            put_choices(each);
    for (const command *each = commands; each->name; each++)
        put_flags_of(each);
    /* The word under the cursor is only compared, never expanded. */
    puts("    esac\n    local word\n    COMPREPLY=()\n"
         "    for word in $words; do [[ $word == \"$2\"* ]] && COMPREPLY+=(\"$word\"); done\n"
         "    return 0\n}\ncomplete -o default -F _spillway spillway");
}
