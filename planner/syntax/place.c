/* Shows where in a script a mistake is. */
#include "core/text.h"
#include "planner/syntax/term.h"

enum { CONTEXT_BYTES = 60 }; /* Of a long line, on each side of the caret. */

sw_status sw_script_set_text(sw_script *script, sw_str text, const char *name, int line)
{
    script->text = (sw_str){sw_copy_text(script->heap, text.data, text.size), text.size};
    script->name = sw_copy_text(script->heap, name, strlen(name));
    script->first_line = line;
    SW_NEED(sw_heap_ctx(script->heap), script->text.data && script->name);
    script->line_ends.heap = script->heap;
    for (uint32_t at = 0; at < text.size; at++)
        if (text.data[at] == '\n')
            SW_TRY(sw_buffer_append(&script->line_ends, &at, sizeof at));
    return SW_OK;
}

int sw_script_line(const sw_script *script, uint32_t place)
{
    if (!script->text.data)
        return (int)place;
    const uint32_t *ends = (const uint32_t *)script->line_ends.data;
    size_t before = 0;
    for (size_t limit = script->line_ends.size / sizeof *ends; before < limit;) {
        const size_t middle = (before + limit) / 2;
        if (ends[middle] < place)
            before = middle + 1;
        else
            limit = middle;
    }
    return script->first_line + (int)before;
}

static bool continues_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Copies text with nothing in it that a terminal would act on. Returns the number of characters. */
static int copy_printable(sw_str text, char **to)
{
    int characters = 0;
    for (size_t at = 0, size = 0; at < text.size; at += size, characters++) {
        for (size = 1; at + size < text.size && continues_character(text.data[at + size]);)
            size++;
        const uint8_t first = (uint8_t)text.data[at];
        const bool is_control =
            first < ' ' || first == 0x7f || (first == 0xc2 && size > 1 && (uint8_t)text.data[at + 1] < 0xa0);
        if (is_control || !sw_is_utf8((sw_str){text.data + at, size}))
            *(*to)++ = first == '\t' || first == '\r' ? ' ' : '?';
        else
            *to = mempcpy(*to, text.data + at, size);
    }
    return characters;
}

/* Writes the part of the line around `place`, and returns the column of the caret. */
static int copy_line(sw_str text, size_t place, char *line)
{
    size_t start = place, end = place;
    while (start > 0 && text.data[start - 1] != '\n' && place - start < CONTEXT_BYTES)
        start--;
    while (end < text.size && text.data[end] != '\n' && end - place < CONTEXT_BYTES)
        end++;
    const bool cut_before = start > 0 && text.data[start - 1] != '\n';
    const bool cut_after = end < text.size && text.data[end] != '\n';
    while (cut_before && start < place && continues_character(text.data[start]))
        start++;
    while (cut_after && end > place && continues_character(text.data[end]))
        end--;
    int column = copy_printable(sw_str_of(cut_before ? "..." : ""), &line);
    column += copy_printable((sw_str){text.data + start, place - start}, &line);
    copy_printable((sw_str){text.data + place, end - place}, &line);
    copy_printable(sw_str_of(cut_after ? "..." : ""), &line);
    *line = '\0';
    return column;
}

sw_status sw_script_locate(const sw_script *script, uint32_t place, sw_ctx *ctx)
{
    const sw_status status = sw_ctx_status(ctx);
    if (!script->name)
        return status;
    sw_ctx_clear_error(ctx);
    const int number = sw_script_line(script, place);
    if (!number)
        return sw_fail(ctx, status, "%s: %s", script->name, ctx->message);
    if (!script->text.data)
        return sw_fail(ctx, status, "%s:%d: %s", script->name, number, ctx->message);
    char line[2 * CONTEXT_BYTES + 8];
    const int column = copy_line(script->text, place, line);
    return sw_fail(ctx, status, "%s:%d: %s\n    %s\n    %*s^", script->name, number, ctx->message, line,
                   column, "");
}
