#include "io/csv/index.h"

#include "core/bytes.h"

SW_INLINE bool has_misquote(const char *at, uint64_t after_the_close)
{
    for (; after_the_close; after_the_close &= after_the_close - 1)
        if (memcmp(at + __builtin_ctzll(after_the_close), "\r\n", 2) != 0)
            return true;
    return false;
}

SW_INLINE void index_with(sw_matcher match, sw_csv_index *task)
{
    const sw_csv_index index = *task;
    sw_quote_state state = SW_ROW_START;
    size_t fields = 0, rows = 0, most_rows = index.most_rows;
    uint64_t quotes = 0, escapes = 0;
    index.field_ends[0] = (uint32_t)index.start - 1;
    index.row_starts[0] = 0;
    for (size_t at = index.start; at < index.text.size && rows < most_rows; at += 64) {
        if (SW_UNLIKELY(fields > index.most_fields)) {
            if (rows)
                break;
            task->dropped_fields += fields;
            fields = 0;
            most_rows = 1;
        }
        const char *here = index.text.data + at;
        const sw_structure found =
            sw_find_structure(match, here, sw_first_bits(index.text.size - at), index.dialect, &state);
        quotes |= found.quotes;
        escapes |= found.escapes;
        if (SW_UNLIKELY(found.after_the_close))
            task->has_misquotes |= has_misquote(here, found.after_the_close);
        sw_list_bits(match, found.field_ends, (uint32_t)at, index.field_ends + fields + 1);
        uint64_t row_ends = found.row_ends;
        do {
            const uint64_t up_to_it = row_ends ^ (row_ends - 1);
            index.row_starts[rows + 1] =
                (uint32_t)fields + (uint32_t)__builtin_popcountll(found.field_ends & up_to_it);
            rows += row_ends != 0;
            row_ends &= row_ends - 1;
        } while (row_ends);
        fields += (size_t)__builtin_popcountll(found.field_ends);
    }
    task->rows = SW_MIN(rows, most_rows);
    task->has_quotes = quotes;
    task->has_escapes = escapes;
}

SW_FOR_EACH_CPU(index_rows, index_with, sw_csv_index)

void sw_csv_index_rows(sw_csv_index *index)
{
    index->dropped_fields = 0;
    index->has_misquotes = false;
    index_rows(index);
}

bool sw_csv_is_misquoted(sw_str field)
{
    if (!field.size || field.data[0] != '"')
        return false;
    const char *at = field.data + 1, *end = field.data + field.size;
    while ((at = memchr(at, '"', (size_t)(end - at))) && at + 1 < end && at[1] == '"')
        at += 2;
    if (!at)
        return true;
    for (at++; at < end && *at == ' ';)
        at++;
    return at < end;
}

/* The field's closing quote ends the search. */
SW_INLINE bool has_quote(sw_str inside)
{
    size_t at = 0;
    for (size_t before = 16; before == 16; at += before)
        before = sw_first_passed(sw_load_bytes(inside.data + at) == '"');
    return at < inside.size;
}

sw_status sw_csv_unquote(sw_str *field, sw_arena *arena)
{
    if (!field->size || field->data[0] != '"')
        return SW_OK;
    const char *at = field->data + 1, *end = field->data + field->size - 1;
    while (*end == ' ')
        end--;
    *field = (sw_str){at, (size_t)(end - at)};
    if (!has_quote(*field))
        return SW_OK;
    char *copy = sw_arena_take(arena, field->size), *to = copy;
    SW_NEED(sw_heap_ctx(arena->heap), copy);
    for (; sw_copy_until(&to, &at, end, '"'); at += 2)
        *to++ = '"';
    *field = (sw_str){copy, (size_t)(to - copy)};
    return SW_OK;
}
