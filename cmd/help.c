/* Help, made from the tables of commands, flags and settings. */
#include <stdio.h>

#include "cmd/command.h"
#include "planner/script.h"

enum { HELP_COLUMN = 32 };

/* Ends a line of which `used` columns are written. */
static void print_beside(int used, const char *help)
{
    if (used > HELP_COLUMN - 2) {
        putchar('\n');
        used = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - used, "", help);
}

void print_overview(void)
{
    puts("Spillway runs batch jobs on data larger than memory, under a hard memory limit.\n\n"
         "usage: spillway COMMAND [FLAGS]\n");
    for (const command *each = commands; each->name; each++)
        printf("  %-11s%s\n", each->name, each->help);
    puts(
        "\n`spillway help COMMAND` lists a command's flags, and `spillway help job` the keys of a job file.\n"
        "`spillway help FUNCTION` explains a function of plans, and `spillway help bash` prints a\n"
        "completion script. `spillway --version` prints the version.");
}

void print_command_help(const command *which)
{
    printf("usage: spillway %s %s%s[FLAGS]\n%s\n", which->name, which->operands, *which->operands ? " " : "",
           which->help);
    const char *section = NULL;
    flag each;
    for (int i = 0; flag_at(i, &each); i++) {
        if (!(each.group & which->groups))
            continue;
        const char *own_section = setting_of_flag(i) ? setting_of_flag(i)->section : "";
        if (!section || strcmp(section, own_section) != 0)
            putchar('\n');
        section = own_section;
        int used = each.letter ? printf("  -%c, ", each.letter) : printf("      ");
        used += printf("--%s%s%s", each.name, each.argument ? " " : "", each.argument ? each.argument : "");
        print_beside(used, each.help);
    }
}

bool print_function_help(const char *name)
{
    sw_callable row;
    for (int i = 0; sw_callable_at(i, &row); i++) {
        const sw_function_doc *doc = row.doc;
        if (strcmp(doc->name, name) == 0) {
            printf("%s(%s)\n\n%s\n\n%s\n\n%s", name, doc->signature, doc->help, doc->example, doc->result);
            return true;
        }
    }
    return false;
}

void print_job_file_help(void)
{
    puts(JOB_FILE_INTRODUCTION "\n\n[params]");
    print_beside(printf("NAME = VALUE"), PARAMETER_HELP);
    const char *section = "";
    for (int i = 0; i < sw_setting_count; i++) {
        const sw_setting *setting = &sw_setting_table[i];
        if (strcmp(section, setting->section) != 0)
            printf("\n[%s]\n", setting->section);
        section = setting->section;
        print_beside(printf("%s = %s", setting->key, setting->argument), setting->help);
        if (setting->environment)
            printf("%*s(or $%s)\n", HELP_COLUMN, "", setting->environment);
    }
}
