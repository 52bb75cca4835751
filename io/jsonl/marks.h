/* Two bits for each byte of a block, which give the end of a string or of a run of digits in a few cycles.
 * They are set a stretch ahead of the parser, while the text is in the cache. */
#pragma once

#include "core/buffer.h"

/* Starts as {.space.heap}. */
typedef struct {
    sw_buffer space;
    char *stops; /* Quotes, backslashes and line ends. */
    char *non_digits;
    sw_str text;
    char newline;
    size_t marked;   /* Bytes of the text. */
    size_t rows_end; /* Rows that start before this are marked in full. */
} sw_json_marks;

SW_MUST_CHECK sw_status sw_json_marks_start(sw_json_marks *marks, sw_str block, char newline);

/* Moves rows_end on. The block must have another row. */
void sw_json_marks_extend(sw_json_marks *marks);

enum { SW_MARKS_AHEAD = 56 };

/* The bits of the bytes from `offset` on. After SW_MARKS_AHEAD of them come two that are always set. */
SW_INLINE uint64_t sw_marks_from(const char *bits, size_t offset)
{
    return sw_load64(bits + offset / 8) >> offset % 8 | UINT64_C(3) << SW_MARKS_AHEAD;
}
