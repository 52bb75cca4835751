/* Lists the function table, for people and for programs. */
#include "core/text.h"
#include "planner/script.h"

static const char *const SECTIONS[] = {"Sources",     "Frame methods", "Values",
                                       "Expressions", "Aggregates",    "Windows"};

static sw_status put_index(const char *section, sw_buffer *out)
{
    SW_TRY(sw_buffer_printf(out, "- **%s:**", section));
    sw_callable row;
    for (int i = 0; sw_callable_at(i, &row); i++)
        if (strcmp(row.section, section) == 0)
            SW_TRY(sw_buffer_printf(out, " [`%s`](#%s)", row.doc->name, row.doc->name));
    return sw_buffer_printf(out, "\n");
}

static sw_status put_entry(const sw_callable *row, sw_buffer *out)
{
    const sw_function_doc *doc = row->doc;
    SW_TRY(sw_buffer_printf(out, "\n### %s\n\n`%s(%s)`", doc->name, doc->name, doc->signature));
    if (row->symbol)
        SW_TRY(sw_buffer_printf(out, ", written `%s`", row->symbol));
    SW_TRY(sw_buffer_printf(out, "\n\n%s\n\n```python\n%s\n", doc->help, doc->example));
    for (const char *line = doc->result; *line; line += *line == '\n') {
        const int size = (int)strcspn(line, "\n");
        SW_TRY(sw_buffer_printf(out, "#%s%.*s\n", size ? " " : "", size, line));
        line += size;
    }
    return sw_buffer_printf(out, "```\n");
}

sw_status sw_reference_markdown(sw_buffer *out)
{
    SW_TRY(sw_buffer_printf(
        out,
        "# Reference\n\n"
        "Every function of [plan text](plans.md). The first argument may stand before a dot: `abs(x)` is "
        "`x.abs()`.\nUnder each example is its result, as CSV. `make docs` writes this page from the "
        "function table.\n\n"));
    for (size_t section = 0; section < SW_COUNT(SECTIONS); section++)
        SW_TRY(put_index(SECTIONS[section], out));
    for (size_t section = 0; section < SW_COUNT(SECTIONS); section++) {
        SW_TRY(sw_buffer_printf(out, "\n## %s\n", SECTIONS[section]));
        sw_callable row;
        for (int i = 0; sw_callable_at(i, &row); i++)
            if (strcmp(row.section, SECTIONS[section]) == 0)
                SW_TRY(put_entry(&row, out));
    }
    return SW_OK;
}

sw_status sw_reference_json(sw_buffer *out)
{
    sw_callable row;
    for (int i = 0; sw_callable_at(i, &row); i++) {
        const sw_function_doc *doc = row.doc;
        const char *const members[][2] = {{"name", doc->name},           {"section", row.section},
                                          {"signature", doc->signature}, {"symbol", row.symbol},
                                          {"help", doc->help},           {"example", doc->example},
                                          {"result", doc->result}};
        for (size_t m = 0; m < SW_COUNT(members); m++) {
            SW_TRY(sw_buffer_printf(out, "%s\"%s\": ", m ? ", " : i ? "},\n{" : "[\n{", members[m][0]));
            SW_TRY(members[m][1] ? sw_print_json_string(sw_str_of(members[m][1]), out)
                                 : sw_buffer_printf(out, "null"));
        }
    }
    return sw_buffer_printf(out, "}\n]\n");
}
