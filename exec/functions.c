/* The function table, joined from its parts. */
#include "exec/kernels/kernel.h"

static const sw_function *const parts[] = {
    sw_arithmetic_functions, sw_comparison_functions, sw_logic_functions,    sw_choice_functions,
    sw_cast_functions,       sw_lookup_functions,     sw_hash_functions,     sw_math_functions,
    sw_string_functions,     sw_search_functions,     sw_concat_functions,   sw_list_functions,
    sw_time_text_functions,  sw_clock_functions,      sw_interval_functions, sw_aggregate_functions,
    sw_window_functions,
};

const sw_function *sw_function_named(const char *name)
{
    for (size_t part = 0; part < SW_COUNT(parts); part++)
        for (const sw_function *row = parts[part]; row->doc.name; row++)
            if (row->doc.name[0] == name[0] && strcmp(row->doc.name, name) == 0)
                return row;
    return NULL;
}

const sw_function *sw_function_at(int index)
{
    for (size_t part = 0; part < SW_COUNT(parts); part++)
        for (const sw_function *row = parts[part]; row->doc.name; row++)
            if (index-- == 0)
                return row;
    return NULL;
}
