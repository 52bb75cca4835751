#include "io/jsonl/marks.h"

#include "io/text/match.h"

enum { STRETCH_BYTES = 4096 };

sw_status sw_json_marks_start(sw_json_marks *marks, sw_str block, char newline)
{
    const size_t size = (block.size / 64 + 2) * sizeof(uint64_t);
    char *space = sw_buffer_scratch(&marks->space, 2 * size);
    SW_NEED(sw_heap_ctx(marks->space.heap), space);
    *marks = (sw_json_marks){marks->space, space, space + size, block, newline, 0, 0};
    return SW_OK;
}

SW_INLINE void extend_with(sw_matcher match, sw_json_marks *task)
{
    const sw_json_marks marks = *task;
    size_t at = marks.marked, last_at = 0;
    uint64_t last_newlines = 0;
    for (; at < marks.text.size && (at < marks.marked + STRETCH_BYTES || !last_newlines); at += 64) {
        const char *here = marks.text.data + at;
        const uint64_t newlines = match(here, SW_EQUAL, marks.newline);
        sw_store64(marks.stops + at / 8, newlines | match(here, SW_EQUAL, '"') | match(here, SW_EQUAL, '\\'));
        sw_store64(marks.non_digits + at / 8,
                   match(here, SW_AT_MOST, '0' - 1) | ~match(here, SW_AT_MOST, '9'));
        /* Only the end of the stretch matters, which keeps this branch predictable. */
        if (at + 64 >= marks.marked + STRETCH_BYTES) {
            last_at = at;
            last_newlines = newlines;
        }
    }
    task->marked = at;
    task->rows_end = at < marks.text.size ? last_at + (size_t)sw_bit_width(last_newlines) : marks.text.size;
}

SW_FOR_EACH_CPU(extend, extend_with, sw_json_marks)

void sw_json_marks_extend(sw_json_marks *marks)
{
    extend(marks);
}
