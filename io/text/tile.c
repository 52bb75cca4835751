#include <stdarg.h>
#include <stdio.h>

#include "core/text.h"
#include "io/text/syntax.h"

size_t sw_bom_size(sw_str text)
{
    static const char bom[] = "\ufeff";
    return text.size >= strlen(bom) && memcmp(text.data, bom, strlen(bom)) == 0 ? strlen(bom) : 0;
}

void sw_tile_start_block(sw_text_tile *tile, const sw_text_block *block)
{
    tile->block = *block;
    tile->next = 0;
    tile->lines = (sw_line_counter){0};
}

void sw_tile_clear(sw_text_tile *tile)
{
    tile->rows = 0;
    if (!tile->flaw_count)
        return;
    tile->flaw_count = 0;
    memset(tile->flaws, 0, sizeof tile->flaws);
    sw_arena_clear(&tile->reasons);
}

int64_t sw_tile_line(sw_text_tile *tile, size_t row)
{
    return sw_line_at(&tile->block, tile->layout->dialect.newline, tile->starts[row], &tile->lines);
}

sw_str sw_tile_row(const sw_text_tile *tile, size_t row)
{
    sw_str text = {tile->block.text.data + tile->starts[row], tile->ends[row] - tile->starts[row]};
    text.size -= text.size && text.data[text.size - 1] == '\r';
    return text;
}

sw_status sw_tile_flaw(sw_text_tile *tile, size_t row, bool disproves, const char *format, ...)
{
    if (tile->flaws[row] && (disproves || !tile->disproves[row]))
        return SW_OK;
    char reason[512];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    char *copy = sw_arena_take(&tile->reasons, strlen(reason) + 1);
    SW_NEED(sw_heap_ctx(tile->reasons.heap), copy);
    tile->flaw_count += !tile->flaws[row];
    tile->flaws[row] = memcpy(copy, reason, strlen(reason) + 1);
    tile->disproves[row] = disproves;
    return SW_OK;
}

sw_status sw_tile_check_utf8(sw_text_tile *tile)
{
    if (!tile->rows || sw_is_utf8((sw_str){tile->block.text.data + tile->starts[0],
                                           tile->ends[tile->rows - 1] - tile->starts[0]}))
        return SW_OK;
    for (size_t row = 0; row < tile->rows; row++) {
        const sw_str text = sw_tile_row(tile, row);
        const size_t valid = sw_utf8_valid_size(text);
        if (valid < text.size)
            SW_TRY(sw_tile_flaw(tile, row, false,
                                "byte %zu of the row, 0x%02X, is not UTF-8; " SW_ENCODING_HINT, valid + 1,
                                (uint8_t)text.data[valid]));
    }
    return SW_OK;
}
