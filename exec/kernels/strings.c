/* Functions on the code points of strings. Slices and stripped strings borrow their text. */
#include <utf8proc.h>

#include "exec/kernels/bind.h"

static const uint64_t HIGH_BITS = 0x8080808080808080U;

SW_INLINE bool continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

SW_INLINE bool is_ascii(sw_str text)
{
    uint64_t bits = 0;
    size_t at = 0;
    for (; at + 8 < text.size; at += 8)
        bits |= sw_load64(text.data + at);
    return !((bits | sw_load_prefix(text.data + at, text.size - at)) & HIGH_BITS);
}

SW_INLINE size_t count_code_points(sw_str text)
{
    size_t count = text.size;
    for (size_t at = 0; at < text.size; at += 8) {
        const uint64_t word = sw_load_prefix(text.data + at, text.size - at);
        count -= (size_t)__builtin_popcountll(word & ~(word << 1) & HIGH_BITS);
    }
    return count;
}

/* The first code point of text that is not empty, and its size. */
static size_t decode(const char *at, const char *end, int32_t *code_point)
{
    const utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)at, end - at, code_point);
    return size > 0 ? (size_t)size : 1;
}

/* ---- str_len ---- */

SW_VECTORIZED static void measure(const sw_str *strs, size_t rows, bool in_bytes, int64_t *restrict out)
{
    for (size_t i = 0; i < rows; i++)
        out[i] = (int64_t)(in_bytes ? strs[i].size : count_code_points(strs[i]));
}

static sw_status run_len(sw_run *run)
{
    measure(run->in[0].strs, run->rows, run->call->args[0]->type.kind == SW_BINARY, run->out->ints);
    return SW_OK;
}

static sw_status bind_len(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_len};
    if (call->args[0]->type.kind != SW_BINARY)
        SW_TRY(sw_bind_expect(heap, call, 0, SW_STR));
    return SW_BIND(heap, call, &kernel, NULL, SW_INT64, SW_TYPE(SW_BINARY));
}

/* ---- str_slice ---- */

static const char *skip_code_points(const char *at, const char *end, int64_t count)
{
    for (; count > 0 && at < end; count--)
        for (at++; at < end && continues(*at);)
            at++;
    return at;
}

/* What lies before the start of the string counts toward the length, as it does after the end. */
SW_INLINE sw_str slice(sw_str text, int64_t offset, int64_t length, bool to_the_end)
{
    const bool ascii = is_ascii(text);
    if (offset < 0)
        offset += (int64_t)(ascii ? text.size : count_code_points(text));
    length = to_the_end ? INT64_MAX : SW_MAX(length, 0) + SW_MIN(offset, 0);
    const int64_t start = SW_CLAMP(offset, 0, (int64_t)text.size);
    if (ascii)
        return (sw_str){text.data + start, (size_t)SW_CLAMP(length, 0, (int64_t)text.size - start)};
    const char *end = text.data + text.size, *first = skip_code_points(text.data, end, start);
    return (sw_str){first, (size_t)(skip_code_points(first, end, length) - first)};
}

static sw_status run_slice(sw_run *run)
{
    const bool to_the_end = run->in_count == 2;
    const int64_t *offsets = run->in[1].ints, *lengths = run->in[run->in_count - 1].ints;
    for (size_t i = 0; i < run->rows; i++)
        run->out->strs[i] = slice(run->in[0].strs[i], offsets[i], lengths[i], to_the_end);
    return SW_OK;
}

static sw_status bind_slice(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_slice};
    SW_TRY(sw_bind_expect(heap, call, 0, SW_STR));
    SW_TRY(sw_bind_expect(heap, call, 1, SW_INT));
    SW_TRY(sw_bind_expect(heap, call, 2, SW_INT));
    if (sw_is_constant(call->args[2]) && call->args[2]->value.w < 0)
        return sw_bind_mismatch(heap, call, 2, "a `length` of 0 or more");
    SW_TRY(SW_BIND(heap, call, &kernel, NULL, SW_TYPE(SW_STR), SW_TYPE(SW_STR), SW_INT64));
    return sw_is_none(call->args[2]) ? SW_OK : sw_bind_operand(heap, call, 2, SW_INT64);
}

/* ---- str_strip ---- */

static bool is_white_space(int32_t code_point)
{
    if (code_point < 0x80)
        return code_point == ' ' || (code_point >= '\t' && code_point <= '\r');
    const utf8proc_category_t category = utf8proc_category(code_point);
    return code_point == 0x85 || (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

/* The size of the code point at `at` if it is to go, and otherwise 0. NULL characters are white space. */
SW_INLINE size_t strippable_size(const char *at, const char *end, const sw_str *characters)
{
    int32_t code_point = (unsigned char)*at;
    if (!characters && code_point > ' ' && code_point < 0x80)
        return 0;
    const size_t size = code_point < 0x80 ? 1 : decode(at, end, &code_point);
    return (characters ? memmem(characters->data, characters->size, at, size) != NULL
                       : is_white_space(code_point))
               ? size
               : 0;
}

static sw_status run_strip(sw_run *run)
{
    for (size_t i = 0; i < run->rows; i++) {
        const sw_str *characters = run->in_count > 1 ? &run->in[1].strs[i] : NULL;
        const char *at = run->in[0].strs[i].data, *end = at + run->in[0].strs[i].size;
        for (size_t size; at < end && (size = strippable_size(at, end, characters));)
            at += size;
        while (at < end) {
            const char *last = end - 1;
            while (last > at && continues(*last))
                last--;
            if (!strippable_size(last, end, characters))
                break;
            end = last;
        }
        run->out->strs[i] = (sw_str){at, (size_t)(end - at)};
    }
    return SW_OK;
}

static sw_status bind_strip(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {.run = run_strip};
    return sw_bind_texts(heap, call, &kernel, NULL, SW_TYPE(SW_STR), sw_is_none(call->args[1]) ? 1 : 2);
}

/* ---- str_lower and str_upper ---- */

/* Flips the case of the 26 letters from `first` on, eight bytes at a time. */
SW_INLINE void change_ascii_case(sw_str text, uint8_t first, char *to)
{
    const uint64_t ones = 0x0101010101010101U;
    for (size_t at = 0; at < text.size; at += 8) {
        const uint64_t word = sw_load64(text.data + at), low = word & ~HIGH_BITS;
        const uint64_t letters =
            (low + ones * (0x80U - first)) & ~(low + ones * (0x80U - first - 26)) & HIGH_BITS;
        sw_store64(to + at, word ^ letters >> 2);
    }
}

static sw_status change_unicode_case(sw_run *run, size_t row, bool upper)
{
    const sw_str text = run->in[0].strs[row];
    /* A code point of two bytes may become one of three. */
    uint8_t *start = sw_buffer_scratch(run->scratch, text.size + text.size / 2), *to = start;
    SW_NEED(sw_heap_ctx(run->heap), start);
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        int32_t code_point;
        at += decode(at, end, &code_point);
        to += utf8proc_encode_char(upper ? utf8proc_toupper(code_point) : utf8proc_tolower(code_point), to);
    }
    return sw_run_copy_text(run, row, (sw_str){(char *)start, (size_t)(to - start)});
}

static sw_status run_case(sw_run *run)
{
    const bool upper = *(const bool *)run->call->function->kernel;
    for (size_t i = 0; i < run->rows; i++) {
        const sw_str text = sw_run_wants(run, i) ? run->in[0].strs[i] : SW_EMPTY_STR;
        if (!is_ascii(text)) {
            SW_TRY(change_unicode_case(run, i, upper));
            continue;
        }
        char *to = sw_run_text(run, i, text.size);
        if (!to)
            return run->status;
        change_ascii_case(text, upper ? 'a' : 'A', to);
    }
    return SW_OK;
}

static sw_status bind_case(sw_heap *heap, sw_expr *call)
{
    static const sw_kernel kernel = {run_case, .builds_text = true};
    return sw_bind_texts(heap, call, &kernel, NULL, SW_TYPE(SW_STR), 1);
}

const sw_function sw_string_functions[] = {
    {{"str_len", "x", "The number of code points; for binary, of bytes.",
      SW_EXAMPLE("\"Tromsø\"", "col(\"x\").str_len()"), "x\n6\n"},
     .bind = bind_len},
    {{"str_slice", "x, offset, length=None",
      "Code points from `offset`, which counts from 0, or from the end if negative.",
      SW_EXAMPLE("\"spillway\"", "col(\"x\").str_slice(-3, 2)"), "x\nwa\n"},
     .bind = bind_slice},
    {{"str_strip", "x, characters=None", "Without white space, or those characters, at either end.",
      SW_EXAMPLE("\" a b \"", "col(\"x\").str_strip()"), "x\na b\n"},
     .bind = bind_strip},
    {{"str_lower", "x", "In lower case.", SW_EXAMPLE("\"ÅSE\"", "col(\"x\").str_lower()"), "x\nåse\n"},
     .bind = bind_case,
     .kernel = &(const bool){false}},
    {{"str_upper", "x", "In upper case.", SW_EXAMPLE("\"åse\"", "col(\"x\").str_upper()"), "x\nÅSE\n"},
     .bind = bind_case,
     .kernel = &(const bool){true}},
    {.doc.name = NULL},
};
