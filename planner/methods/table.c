#include "planner/methods/methods.h"

static const char FRAME_METHODS[] = "Frame methods";

static const struct {
    const char *section;
    const sw_method *rows;
} PARTS[] = {
    {"Sources", sw_source_methods},      {FRAME_METHODS, sw_column_methods},
    {FRAME_METHODS, sw_row_methods},     {FRAME_METHODS, sw_group_methods},
    {FRAME_METHODS, sw_join_methods},    {FRAME_METHODS, sw_stack_methods},
    {FRAME_METHODS, sw_reshape_methods}, {FRAME_METHODS, sw_summary_methods},
    {"Values", sw_value_methods},
};

const sw_method *sw_method_named(const char *name)
{
    for (size_t part = 0; part < SW_COUNT(PARTS); part++)
        for (const sw_method *row = PARTS[part].rows; row->doc.name; row++)
            if (row->doc.name[0] == name[0] && strcmp(row->doc.name, name) == 0)
                return row;
    return NULL;
}

bool sw_callable_at(int index, sw_callable *callable)
{
    static const char *const SECTIONS[] = {
        [SW_SCALAR] = "Expressions", [SW_AGGREGATE] = "Aggregates", [SW_WINDOW] = "Windows"};
    for (size_t part = 0; part < SW_COUNT(PARTS); part++) {
        for (const sw_method *row = PARTS[part].rows; row->doc.name; row++) {
            *callable = (sw_callable){&row->doc, PARTS[part].section, NULL};
            if (index-- == 0)
                return true;
        }
    }
    const sw_function *function = sw_function_at(index);
    if (function)
        *callable = (sw_callable){&function->doc, SECTIONS[function->role], function->symbol};
    return function;
}
