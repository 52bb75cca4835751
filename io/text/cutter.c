#include "io/text/cutter.h"

#include <stdio.h>

/* Room before a chunk's bytes for the unfinished row of the chunk before. */
enum { HEADROOM = 8192 };

/* A row takes this share of the pool at most: a lane, the cutter and the operators each hold a copy. */
enum { ROWS_IN_POOL = 6 };

size_t sw_text_row_limit(const sw_ctx *ctx)
{
    return SW_MIN(SW_ROW_BYTES_MAX, sw_memory_total(ctx) / ROWS_IN_POOL);
}

typedef struct {
    sw_str text;
    sw_dialect dialect;
    sw_skim found;
} skim_task;

SW_INLINE void skim_with(sw_matcher match, skim_task *task)
{
    const sw_str text = task->text;
    const sw_dialect dialect = task->dialect;
    sw_quote_state state = SW_ROW_START;
    size_t newlines = 0, last_at = 0;
    uint64_t last_ends = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        const uint64_t within = sw_first_bits(text.size - at);
        sw_structure found;
        if (dialect.separator)
            found = sw_find_structure(match, text.data + at, within, dialect, &state);
        else
            found.newlines = found.row_ends = match(text.data + at, SW_EQUAL, dialect.newline) & within;
        newlines += (size_t)__builtin_popcountll(found.newlines);
        const uint64_t has_end = -(uint64_t)(found.row_ends != 0);
        last_at ^= (last_at ^ at) & has_end;
        last_ends = (last_ends & ~has_end) | found.row_ends;
    }
    task->found = (sw_skim){newlines, last_at + (size_t)sw_bit_width(last_ends), state.is_inside};
}

SW_FOR_EACH_CPU(skim, skim_with, skim_task)

sw_skim sw_skim_rows(sw_str text, sw_dialect dialect)
{
    skim_task task = {.text = text, .dialect = dialect};
    skim(&task);
    return task.found;
}

static int64_t count_newlines(const char *data, size_t size, char newline)
{
    return (int64_t)sw_skim_rows((sw_str){data, size}, (sw_dialect){.newline = newline}).newlines;
}

int64_t sw_line_at(const sw_text_block *block, char newline, size_t offset, sw_line_counter *counter)
{
    if (offset < counter->offset)
        *counter = (sw_line_counter){0};
    counter->lines += count_newlines(block->text.data + counter->offset, offset - counter->offset, newline);
    counter->offset = offset;
    return block->first_line + counter->lines;
}

sw_status sw_chunk_start(sw_text_chunk *chunk, size_t size)
{
    sw_buffer_release(&chunk->joined);
    char *space = sw_buffer_scratch(&chunk->space, HEADROOM + size + 1);
    SW_NEED(sw_heap_ctx(chunk->space.heap), space);
    *chunk = (sw_text_chunk){.data = space + HEADROOM, .space = chunk->space, .joined = chunk->joined};
    return SW_OK;
}

void sw_chunk_skim(sw_text_chunk *chunk, sw_dialect dialect)
{
    /* The last line may lack its end. If it does not, this makes a blank line, which is dropped. */
    if (chunk->is_last && !chunk->damage)
        chunk->data[chunk->size++] = dialect.newline;
    const char *newline = memchr(chunk->data, dialect.newline, chunk->size);
    chunk->first_line_size = newline ? (size_t)(newline + 1 - chunk->data) : 0;
    chunk->guess = (sw_skim){0};
    if (newline)
        chunk->guess = sw_skim_rows((sw_str){newline + 1, chunk->size - chunk->first_line_size}, dialect);
}

void sw_cutter_start(sw_text_cutter *cutter, sw_dialect dialect, bool has_one_column, int64_t first_line)
{
    cutter->unfinished.size = 0;
    *cutter = (sw_text_cutter){.dialect = dialect,
                               .has_one_column = has_one_column,
                               .unfinished = cutter->unfinished,
                               .line = first_line};
}

SW_INLINE bool is_bare_byte(char byte, sw_dialect dialect)
{
    return byte == dialect.separator || byte == dialect.newline || byte == '\r' || byte == ' ';
}

bool sw_row_is_bare(sw_str row, sw_dialect dialect)
{
    while (row.size && is_bare_byte(row.data[row.size - 1], dialect))
        row.size--;
    return !row.size;
}

bool sw_bare_row_counts(sw_str row, sw_dialect dialect, bool has_one_column)
{
    return has_one_column || memchr(row.data, dialect.separator, row.size);
}

/* Moves the bare rows at the block's end into the cutter's count. */
static void hold_back_bare_rows(sw_text_cutter *cutter, sw_text_block *block)
{
    const sw_dialect dialect = cutter->dialect;
    const char *start = block->text.data, *end = start + block->text.size, *row = end;
    /* Where there is one column, a space is a value. */
    while (row > start && is_bare_byte(row[-1], dialect) && !(cutter->has_one_column && row[-1] == ' '))
        row--;
    if (row > start) {
        row = (const char *)rawmemchr(row, dialect.newline) + 1;
        block->null_rows = cutter->null_rows;
        cutter->null_rows = 0;
    }
    block->text.size = (size_t)(row - start);
    while (row < end) {
        const char *row_end = rawmemchr(row, dialect.newline);
        cutter->null_rows +=
            sw_bare_row_counts((sw_str){row, (size_t)(row_end - row)}, dialect, cutter->has_one_column);
        row = row_end + 1;
    }
}

/* Puts the unfinished row before the chunk's bytes, and leaves the cutter without it. */
static sw_status join(sw_text_cutter *cutter, sw_text_chunk *chunk, sw_str *text)
{
    sw_buffer *unfinished = &cutter->unfinished;
    if (unfinished->size <= HEADROOM) {
        *text = (sw_str){chunk->data - unfinished->size, unfinished->size + chunk->size};
        if (unfinished->size)
            memcpy(chunk->data - unfinished->size, unfinished->data, unfinished->size);
        unfinished->size = 0;
        return SW_OK;
    }
    SW_TRY(sw_buffer_append(unfinished, chunk->data, chunk->size));
    *text = (sw_str){unfinished->data, unfinished->size};
    chunk->joined = *unfinished;
    *unfinished = (sw_buffer){.heap = unfinished->heap};
    return SW_OK;
}

static size_t find_rows_end(sw_str text, const sw_text_chunk *chunk, sw_dialect dialect)
{
    if (!chunk->first_line_size)
        return 0;
    const size_t guessed_start = text.size - chunk->size + chunk->first_line_size;
    if (dialect.separator && sw_skim_rows((sw_str){text.data, guessed_start}, dialect).ends_in_quotes)
        return sw_skim_rows(text, dialect).rows_end;
    return guessed_start + chunk->guess.rows_end;
}

static const char UNCLOSED_QUOTE[] =
    "a quote in this row is never closed; close it, or check that the file is whole";

/* Lets go of the row, to find its end without holding it. */
static void start_measuring(sw_text_cutter *cutter)
{
    sw_buffer *row = &cutter->unfinished;
    cutter->long_row_size = row->size;
    cutter->is_in_quotes = sw_skim_rows((sw_str){row->data, row->size}, cutter->dialect).ends_in_quotes;
    sw_buffer_release(row);
}

/* Gives the reason for refusing the row, once it is known. Its size may be over by a chunk. */
static const char *measure(sw_text_cutter *cutter, sw_text_chunk *chunk)
{
    chunk->data[-1] = cutter->is_in_quotes ? '"' : 'x';
    const sw_skim found = sw_skim_rows((sw_str){chunk->data - 1, chunk->size + 1}, cutter->dialect);
    cutter->is_in_quotes = found.ends_in_quotes;
    cutter->long_row_size += found.rows_end ? found.rows_end : chunk->size;
    const char *cause = cutter->unfinished_ends ? "a quote in this row may be left open; otherwise " : "";
    const size_t mib = cutter->long_row_size / SW_MIB + 1;
    if (cutter->long_row_size > SW_ROW_BYTES_MAX)
        snprintf(cutter->reason, sizeof cutter->reason, "%sthe row is longer than the limit of %zu MiB",
                 cause, SW_ROW_BYTES_MAX / SW_MIB);
    else if (found.rows_end)
        snprintf(cutter->reason, sizeof cutter->reason,
                 "%sthe row has up to %zu MiB, and needs memory = %zuMiB", cause, mib,
                 (ROWS_IN_POOL + 1) * mib + SW_MEMORY_MIN / SW_MIB);
    else
        return chunk->is_last && !chunk->damage ? UNCLOSED_QUOTE : NULL;
    return cutter->reason;
}

static void find_damage(sw_text_cutter *cutter, const sw_text_chunk *chunk, sw_text_block *block)
{
    block->damaged_line = cutter->line;
    if (chunk->damage) {
        /* The input that worded it may be closed before it is reported. */
        snprintf(cutter->reason, sizeof cutter->reason, "%s", chunk->damage);
        block->damage = cutter->reason;
        block->damaged_line += cutter->unfinished_ends;
    } else if (chunk->is_last && cutter->unfinished.size) {
        block->damage = UNCLOSED_QUOTE;
    }
    cutter->has_failed = block->damage;
}

sw_status sw_cut(sw_text_cutter *cutter, sw_text_chunk *chunk, sw_text_block *block)
{
    *block = (sw_text_block){.text = SW_EMPTY_STR, .first_line = cutter->line};
    if (cutter->has_failed)
        return SW_OK;
    if (cutter->long_row_size) {
        block->damage = measure(cutter, chunk);
        find_damage(cutter, chunk, block);
        return SW_OK;
    }
    const int64_t newlines =
        cutter->unfinished_ends + (chunk->first_line_size > 0) + (int64_t)chunk->guess.newlines;
    const bool is_joined = cutter->unfinished.size > HEADROOM;
    sw_str text;
    SW_TRY(join(cutter, chunk, &text));
    const size_t rows_end = find_rows_end(text, chunk, cutter->dialect);
    if (!rows_end && is_joined) {
        sw_buffer_release(&cutter->unfinished);
        cutter->unfinished = chunk->joined;
        chunk->joined = (sw_buffer){.heap = chunk->joined.heap};
        cutter->unfinished_ends = newlines;
    } else {
        SW_TRY(sw_buffer_append(&cutter->unfinished, text.data + rows_end, text.size - rows_end));
        cutter->unfinished_ends =
            count_newlines(text.data + rows_end, text.size - rows_end, cutter->dialect.newline);
        block->text = (sw_str){text.data, rows_end};
    }
    cutter->line += newlines - cutter->unfinished_ends;
    if (cutter->dialect.separator)
        hold_back_bare_rows(cutter, block);
    find_damage(cutter, chunk, block);
    if (cutter->unfinished.size > sw_text_row_limit(sw_heap_ctx(cutter->unfinished.heap)))
        start_measuring(cutter);
    return SW_OK;
}
