/* Turns the texts of one column into values. */
#pragma once

#include "core/zone.h"
#include "io/text/syntax.h"

/* Lanes share it. */
typedef struct {
    const sw_text_columns *columns;
    const sw_text_column *column;
    const char *name;
    bool is_json;
    const sw_zone *zone; /* Of its timestamps. */
    sw_storage item_storage;
} sw_text_converter;

/* Whether a JSON string reaches such a column as its text. Otherwise it keeps its quotes. */
static inline bool sw_takes_json_strings(sw_type type)
{
    return type.kind >= SW_STR && type.kind != SW_LIST;
}

/* Fills the tile's rows of `out`, from `first` on, where their validity already is. A value that cannot be
 * read flaws its row. A column of strings may hold the texts already. `items` is scratch space for lists. */
SW_MUST_CHECK sw_status sw_convert_texts(const sw_text_converter *converter, sw_text_tile *tile,
                                         const sw_str *texts, sw_column *out, size_t first, sw_buffer *items);
