/* The members of the JSON Lines syntax; see io/text/syntax.h. */
#pragma once

#include "io/text/syntax.h"

sw_text_parser *sw_jsonl_new_parser(sw_heap *heap, const sw_text_columns *columns, const int *wanted,
                                    int count);
size_t sw_jsonl_parser_bytes(const sw_text_columns *columns, int count);
SW_MUST_CHECK sw_status sw_jsonl_split(sw_text_parser *parser, sw_text_tile *tile, size_t most);
SW_MUST_CHECK sw_status sw_jsonl_fields(sw_text_parser *parser, const sw_text_tile *tile, int place,
                                        sw_arena *arena, sw_str *texts, uint8_t *valid);
SW_MUST_CHECK sw_status sw_jsonl_observe(sw_text_parser *parser, sw_text_tile *tile, sw_text_columns *columns,
                                         int64_t *rows);
