/* Functions that look for one string in another. */
#include "core/list.h"
#include "exec/kernels/bind.h"
#include "exec/kernels/regex.h"

typedef uint8_t byte_block __attribute__((vector_size(16), aligned(1)));

/* For a long needle in a text past this size, libc's search has the better worst case. */
enum { SHORT_TEXT_BYTES = 1024, KEPT_MATCHES = 32 };

SW_INLINE sw_str after(sw_str text, const char *start)
{
    return (sw_str){start, (size_t)(text.data + text.size - start)};
}

/* A bit for each byte that is not 0. The multiplication gathers the lowest bits of eight bytes. */
SW_INLINE uint32_t bits_of(byte_block hits)
{
    uint64_t halves[2];
    memcpy(halves, &hits, sizeof halves);
    const uint64_t ones = 0x0101010101010101U, gather = 0x0102040810204080U;
    return (uint32_t)((halves[0] & ones) * gather >> 56 | (halves[1] & ones) * gather >> 56 << 8);
}

static size_t find_long(sw_str text, sw_str needle, size_t most, const char **found)
{
    size_t count = 0;
    for (; count < most && (found[count] = memmem(text.data, text.size, needle.data, needle.size)); count++)
        text = after(text, found[count] + needle.size);
    return count;
}

/* Puts the first `most` matches that do not overlap in `found`, and returns how many there are. It tests 16
 * places at a time for the needle's first and last byte. Both strings have slack. */
SW_INLINE size_t find(sw_str text, sw_str needle, size_t most, const char **found)
{
    if (text.size < needle.size || !needle.size)
        return 0;
    if (text.size > SHORT_TEXT_BYTES && needle.size > 32)
        return find_long(text, needle, most, found);
    const uint8_t first = (uint8_t)needle.data[0], last = (uint8_t)needle.data[needle.size - 1];
    const char *free_from = text.data, *end = text.data + text.size - needle.size + 1;
    size_t count = 0;
    for (const char *block = text.data; block < end; block += sizeof(byte_block)) {
        const byte_block hits = (byte_block)((*(const byte_block *)block == first) &
                                             (*(const byte_block *)(block + needle.size - 1) == last));
        for (uint32_t bits = bits_of(hits) & ((1U << SW_MIN(end - block, 16)) - 1); bits; bits &= bits - 1) {
            const char *at = block + __builtin_ctz(bits);
            if (at < free_from ||
                (needle.size > 2 && !sw_str_equal_padded((sw_str){at, needle.size}, needle)))
                continue;
            found[count] = at;
            free_from = at + needle.size;
            if (++count == most)
                return count;
        }
    }
    return count;
}

/* Cuts a text at its matches. It knows their count from the start, and keeps a few of them at a time. */
typedef struct {
    sw_str rest, needle;
    size_t count, taken;
    const char *found[KEPT_MATCHES];
} cutter;

SW_INLINE void start_cutting(cutter *self, sw_str text, sw_str needle, bool at_all)
{
    self->rest = text;
    self->needle = needle;
    self->taken = 0;
    self->count = find(text, needle, at_all ? KEPT_MATCHES : 1, self->found);
    const char *later[KEPT_MATCHES], **latest = self->found;
    for (size_t more = self->count; more == KEPT_MATCHES; latest = later)
        self->count += more =
            find(after(text, latest[KEPT_MATCHES - 1] + needle.size), needle, KEPT_MATCHES, later);
}

/* The text before the next match, or after the last. */
SW_INLINE sw_str next_piece(cutter *self)
{
    if (self->taken == self->count)
        return self->rest;
    if (self->taken && self->taken % KEPT_MATCHES == 0)
        find(self->rest, self->needle, KEPT_MATCHES, self->found);
    const char *start = self->rest.data, *match = self->found[self->taken++ % KEPT_MATCHES];
    self->rest = after(self->rest, match + self->needle.size);
    return (sw_str){start, (size_t)(match - start)};
}

/* ---- Tests ---- */

static sw_status run_contains(sw_run *run)
{
    const sw_str *texts = run->in[0].strs, *needles = run->in[1].strs;
    for (size_t i = 0; i < run->rows; i++)
        run->out->bools[i] = sw_run_wants(run, i) &&
                             (!needles[i].size || find(texts[i], needles[i], 1, &(const char *){NULL}));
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
    const bool at_all = run->call->args[4]->value.i;
    for (size_t i = 0; i < run->rows; i++) {
        const sw_str text = sw_run_wants(run, i) ? run->in[0].strs[i] : SW_EMPTY_STR,
                     value = run->in[2].strs[i];
        cutter pieces;
        start_cutting(&pieces, text, run->in[1].strs[i], at_all);
        char *to = sw_run_text(run, i, text.size + pieces.count * (value.size - pieces.needle.size));
        if (!to)
            return run->status;
        while (pieces.taken < pieces.count)
            to = sw_copy_padded(sw_copy_padded(to, next_piece(&pieces)), value);
        sw_copy_padded(to, pieces.rest);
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
        const sw_str text = sw_run_wants(run, i) ? run->in[0].strs[i] : SW_EMPTY_STR;
        cutter pieces;
        start_cutting(&pieces, text, run->in[1].strs[i], true);
        const size_t count = pieces.count + 1, text_size = text.size - pieces.count * pieces.needle.size;
        char *valid = sw_run_text(run, i, sizeof(uint32_t) * (count + 1) + count + text_size);
        if (!valid)
            return run->status;
        sw_store32(valid, (uint32_t)count);
        valid += sizeof(uint32_t);
        char *to = valid + count;
        for (size_t item = 0; item < count; item++) {
            const sw_str piece = next_piece(&pieces);
            valid[item] = 1;
            sw_store32(to, (uint32_t)piece.size);
            to = sw_copy_padded(to + sizeof(uint32_t), piece);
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
