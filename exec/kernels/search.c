/* Functions that look for one string in another. */
#include "core/list.h"
#include "exec/kernels/bind.h"
#include "exec/kernels/regex.h"

typedef uint8_t byte_block __attribute__((vector_size(16), aligned(1)));

/* For a long needle in a text past this size, libc's search has the better worst case. */
enum { SHORT_TEXT_BYTES = 1024 };

/* Tests 16 places at a time for the needle's first and last byte. Both have slack; the needle is not empty.
 */
SW_INLINE const char *find(sw_str text, sw_str needle)
{
    if (text.size < needle.size)
        return NULL;
    if (text.size > SHORT_TEXT_BYTES && needle.size > 32)
        return memmem(text.data, text.size, needle.data, needle.size);
    const uint8_t first = (uint8_t)needle.data[0], last = (uint8_t)needle.data[needle.size - 1];
    const char *end = text.data + text.size - needle.size + 1;
    for (const char *block = text.data; block < end; block += sizeof(byte_block)) {
        const byte_block hits = (byte_block)((*(const byte_block *)block == first) &
                                             (*(const byte_block *)(block + needle.size - 1) == last));
        uint64_t halves[2];
        memcpy(halves, &hits, sizeof halves);
        for (size_t half = 0; (halves[0] | halves[1]) && half < 2; half++) {
            for (uint64_t bits = halves[half] & 0x0101010101010101U; bits; bits &= bits - 1) {
                const char *at = block + 8 * half + __builtin_ctzll(bits) / 8;
                if (at < end && sw_str_equal_padded((sw_str){at, needle.size}, needle))
                    return at;
            }
        }
    }
    return NULL;
}

SW_INLINE sw_str after(sw_str text, const char *start)
{
    return (sw_str){start, (size_t)(text.data + text.size - start)};
}

static size_t count_matches(sw_str text, sw_str needle, size_t most)
{
    size_t count = 0;
    for (const char *at; needle.size && count < most && (at = find(text, needle)); count++)
        text = after(text, at + needle.size);
    return count;
}

/* ---- Tests ---- */

static sw_status run_contains(sw_run *run)
{
    const sw_str *texts = run->in[0].strs, *needles = run->in[1].strs;
    for (size_t i = 0; i < run->rows; i++)
        run->out->bools[i] = sw_run_wants(run, i) && (!needles[i].size || find(texts[i], needles[i]));
    return SW_OK;
}

static sw_status bind_contains(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_contains};
    sw_value regex;
    SW_TRY(sw_bind_option(heap, call, 2, "regex", SW_BOOL, &regex));
    return regex.i ? sw_bind_regex_contains(heap, call)
                   : sw_bind_texts(heap, call, &kernel, NULL, SW_TYPE(SW_BOOL), 2);
}

static sw_status run_affix_test(sw_run *run)
{
    const bool at_end = *(const bool *)run->call->function->kernel;
    const sw_str *texts = run->in[0].strs, *affixes = run->in[1].strs;
    uint8_t *restrict out = run->out->bools;
    for (size_t i = 0, rows = run->rows; i < rows; i++) {
        const size_t size = SW_MIN(texts[i].size, affixes[i].size);
        out[i] = sw_str_equal_padded((sw_str){texts[i].data + (at_end ? texts[i].size - size : 0), size},
                                     affixes[i]);
    }
    return SW_OK;
}

static sw_status bind_affix_test(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_affix_test};
    return sw_bind_texts(heap, call, &kernel, NULL, SW_TYPE(SW_BOOL), 2);
}

/* ---- str_replace ---- */

static sw_status run_replace(sw_run *run)
{
    const size_t most = run->call->args[4]->value.i ? SIZE_MAX : 1;
    for (size_t i = 0; i < run->rows; i++) {
        sw_str text = sw_run_wants(run, i) ? run->in[0].strs[i] : SW_EMPTY_STR;
        const sw_str needle = run->in[1].strs[i], value = run->in[2].strs[i];
        size_t count = count_matches(text, needle, most);
        char *to = sw_run_text(run, i, text.size - count * needle.size + count * value.size);
        if (!to)
            return run->status;
        for (; count; count--) {
            const char *at = find(text, needle);
            to = sw_copy_padded(sw_copy_padded(to, (sw_str){text.data, (size_t)(at - text.data)}), value);
            text = after(text, at + needle.size);
        }
        sw_copy_padded(to, text);
    }
    return SW_OK;
}

static sw_status bind_replace(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_replace, .builds_text = true};
    sw_value regex, all;
    SW_TRY(sw_bind_option(heap, call, 3, "regex", SW_BOOL, &regex));
    SW_TRY(sw_bind_option(heap, call, 4, "all", SW_BOOL, &all));
    return regex.i ? sw_bind_regex_replace(heap, call, all.i)
                   : sw_bind_texts(heap, call, &kernel, NULL, SW_TYPE(SW_STR), 3);
}

/* ---- str_split ---- */

/* Writes the layout of core/list.h directly, since a vector of the pieces could be far larger. */
static sw_status run_split(sw_run *run)
{
    for (size_t i = 0; i < run->rows; i++) {
        sw_str text = sw_run_wants(run, i) ? run->in[0].strs[i] : SW_EMPTY_STR;
        const sw_str by = run->in[1].strs[i];
        const size_t count = count_matches(text, by, SIZE_MAX) + 1;
        char *to =
            sw_run_text(run, i, sizeof(uint32_t) * (count + 1) + count + text.size - (count - 1) * by.size);
        if (!to)
            return run->status;
        sw_store32(to, (uint32_t)count);
        to = (char *)memset(to + sizeof(uint32_t), 1, count) + count;
        for (size_t left = count; left; left--) {
            const sw_str piece = {text.data, left > 1 ? (size_t)(find(text, by) - text.data) : text.size};
            sw_store32(to, (uint32_t)piece.size);
            to = sw_copy_padded(to + sizeof(uint32_t), piece);
            if (left > 1)
                text = after(text, piece.data + piece.size + by.size);
        }
    }
    return SW_OK;
}

static sw_status bind_split(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_split, .builds_text = true};
    static const sw_type item = {.kind = SW_STR};
    if (sw_is_constant(call->args[1]) && call->args[1]->type.kind == SW_STR && !call->args[1]->value.s.size)
        return sw_bind_mismatch(heap, call, 1, "a separator that is not empty");
    return sw_bind_texts(heap, call, &kernel, NULL, (sw_type){.kind = SW_LIST, .item = &item}, 2);
}

const sw_function sw_search_functions[] = {
    {{"str_contains", "x, pattern, regex=False",
      "Whether the pattern occurs: as it is, or as a PCRE2 regular expression.",
      SW_EXAMPLE("\"a.c\", \"abc\"", "col(\"x\").str_contains(\".\")"), "x\ntrue\nfalse\n"},
     .bind = bind_contains},
    {{"str_starts_with", "x, prefix", "Whether the string starts so.",
      SW_EXAMPLE("\"ab\", \"ba\"", "col(\"x\").str_starts_with(\"a\")"), "x\ntrue\nfalse\n"},
     .bind = bind_affix_test,
     .kernel = &(const bool){false}},
    {{"str_ends_with", "x, suffix", "Whether the string ends so.",
      SW_EXAMPLE("\"ab\", \"ba\"", "col(\"x\").str_ends_with(\"a\")"), "x\nfalse\ntrue\n"},
     .bind = bind_affix_test,
     .kernel = &(const bool){true}},
    {{"str_extract", "x, pattern, group=1",
      "A group of the first match of a regular expression, or null. Group 0 is the whole match.",
      SW_EXAMPLE("\"item-42\"", "col(\"x\").str_extract(\"-([0-9]+)\")"), "x\n42\n"},
     .bind = sw_bind_regex_extract},
    {{"str_replace", "x, pattern, value, regex=False, all=True",
      "Replaces each match, or with all=False the first. With regex=True, $1 in the value is a group.",
      SW_EXAMPLE("\"a-b-c\"", "col(\"x\").str_replace(\"-\", \"+\")"), "x\na+b+c\n"},
     .bind = bind_replace},
    {{"str_split", "x, by", "The list of the pieces between the separators.",
      SW_EXAMPLE("\"a-b\"", "col(\"x\").str_split(\"-\")") ".explode(\"x\")", "x\na\nb\n"},
     .bind = bind_split},
    {.doc.name = NULL},
};
