/* Adds values to the evidence of their column. */
#pragma once

#include "io/text/syntax.h"

/* The text is not null, needs slack, and is from that row of the tile. A JSON string comes unescaped. */
SW_MUST_CHECK sw_status sw_observe(sw_text_columns *columns, sw_text_column *column, sw_str text,
                                   sw_origin origin, sw_text_tile *tile, size_t row);

/* Any checked JSON value but null. The arena is scratch space. */
SW_MUST_CHECK sw_status sw_observe_json(sw_text_columns *columns, sw_text_column *column, sw_str token,
                                        sw_arena *arena, sw_text_tile *tile, size_t row);
