#include "io/parquet/values.h"

#include "core/text.h"

static sw_status fault(pq_decoder *decoder, const char *text)
{
    decoder->fault = text;
    return SW_DATA;
}

static sw_status sound_if(pq_decoder *decoder, bool is_sound)
{
    return is_sound ? SW_OK : fault(decoder, "a page's values cannot be decoded");
}

/* NULL if there are too few. */
static const char *take_bytes(pq_decoder *decoder, size_t size)
{
    if (size > decoder->rest.size)
        return NULL;
    decoder->rest = (sw_str){decoder->rest.data + size, decoder->rest.size - size};
    return decoder->rest.data - size;
}

static bool start_deltas(pq_decoder *decoder, pq_deltas *deltas)
{
    return sw_pq_open_deltas(decoder->rest, deltas) && sw_pq_after_deltas(*deltas, &decoder->rest);
}

/* Prefixes can make values far larger than their page, so readers need a bound on them. */
static bool start_delta_strings(pq_decoder *decoder)
{
    if (!start_deltas(decoder, &decoder->prefixes) || !start_deltas(decoder, &decoder->deltas))
        return false;
    uint32_t longest = 0;
    for (pq_deltas prefixes = decoder->prefixes; prefixes.left;) {
        const size_t step = SW_MIN(prefixes.left, PQ_STEP);
        if (!sw_pq_read_deltas(&prefixes, step, decoder->space->prefixes))
            return false;
        for (size_t i = 0; i < step; i++)
            longest = SW_MAX(longest, (uint32_t)decoder->space->prefixes[i]);
    }
    decoder->longest_prefix = longest;
    decoder->previous_size = 0;
    return longest <= decoder->rest.size;
}

static bool start_codes(pq_decoder *decoder)
{
    const char *bits = take_bytes(decoder, 1);
    decoder->runs = sw_pq_runs(decoder->rest, bits ? (uint8_t)*bits : 0);
    return bits && decoder->runs.bits <= 32;
}

static bool start_bools(pq_decoder *decoder)
{
    const bool has_runs = decoder->encoding == PQ_RLE;
    if (has_runs && !take_bytes(decoder, 4))
        return false;
    decoder->runs = has_runs ? sw_pq_runs(decoder->rest, 1) : sw_pq_packed_run(decoder->rest, 1);
    return has_runs || decoder->encoding == PQ_PLAIN;
}

static bool start(pq_decoder *decoder)
{
    const pq_physical physical = decoder->of.physical;
    if (decoder->encoding == PQ_DICTIONARY)
        return start_codes(decoder);
    if (physical == PQ_BOOLEAN)
        return start_bools(decoder);
    switch (decoder->encoding) {
    case PQ_PLAIN: return true;
    case PQ_DELTA:
        return (physical == PQ_INT32 || physical == PQ_INT64) &&
               sw_pq_open_deltas(decoder->rest, &decoder->deltas);
    case PQ_DELTA_LENGTHS: return physical == PQ_BYTE_ARRAY && start_deltas(decoder, &decoder->deltas);
    case PQ_DELTA_STRINGS: return physical >= PQ_BYTE_ARRAY && start_delta_strings(decoder);
    case PQ_SPLIT:
        decoder->split_count = decoder->of.width ? decoder->rest.size / decoder->of.width : 0;
        decoder->split_done = 0;
        return decoder->of.width && decoder->rest.size % decoder->of.width == 0;
    default: return false;
    }
}

sw_status sw_pq_decoder_start(pq_decoder *decoder, int encoding, sw_str bytes)
{
    decoder->encoding = encoding;
    decoder->rest = bytes;
    decoder->longest_prefix = 0;
    return start(decoder) ? SW_OK : fault(decoder, "a page has an unknown encoding, or starts wrongly");
}

SW_VECTORIZED static uint32_t highest_code(const uint32_t *codes, size_t count)
{
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = SW_MAX(highest, codes[i]);
    return highest;
}

sw_status sw_pq_decode_codes(pq_decoder *decoder, size_t count, uint32_t limit, uint32_t *codes)
{
    SW_TRY(sound_if(decoder, sw_pq_read_runs(&decoder->runs, count, codes)));
    return highest_code(codes, count) < limit ? SW_OK : fault(decoder, "a code is not in the dictionary");
}

const void *sw_pq_decode_in_place(pq_decoder *decoder, size_t count)
{
    const bool is_ready = decoder->encoding == PQ_PLAIN && sw_pq_is_stored_plainly(&decoder->of);
    return is_ready ? take_bytes(decoder, count * decoder->of.width) : NULL;
}

/* ---- Strings ---- */

static bool read_plain_strings(pq_decoder *decoder, size_t count, sw_str *strs)
{
    const char *at = decoder->rest.data;
    size_t left = decoder->rest.size, i = 0;
    /* While the lengths are equal, no load has to wait for the one before it. */
    const size_t first = sw_load32(at), stride = 4 + first, most = SW_MIN(count, left / stride);
    for (; i < most && sw_load32(at + i * stride) == first; i++)
        strs[i] = (sw_str){at + i * stride + 4, first};
    at += i * stride;
    left -= i * stride;
    for (; i < count; i++) {
        const size_t size = sw_load32(at);
        if (size + 4 > left)
            return false;
        strs[i] = (sw_str){at + 4, size};
        at += size + 4;
        left -= size + 4;
    }
    decoder->rest = (sw_str){at, left};
    return true;
}

static bool read_delta_lengths(pq_decoder *decoder, size_t count, sw_str *strs)
{
    int64_t *sizes = decoder->space->numbers;
    if (!sw_pq_read_deltas(&decoder->deltas, count, sizes))
        return false;
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += (uint32_t)sizes[i];
    const char *at = take_bytes(decoder, total);
    for (size_t i = 0; at && i < count; at += strs[i++].size)
        strs[i] = (sw_str){at, (uint32_t)sizes[i]};
    return at;
}

/* Each value is a prefix of the one before, and a suffix. */
static sw_status read_delta_strings(pq_decoder *decoder, size_t count, sw_str *strs)
{
    int64_t *prefixes = decoder->space->prefixes;
    SW_TRY(sound_if(decoder, read_delta_lengths(decoder, count, strs) &&
                                 sw_pq_read_deltas(&decoder->prefixes, count, prefixes)));
    size_t total = 0, size = decoder->previous_size;
    for (size_t i = 0; i < count; i++) {
        SW_TRY(sound_if(decoder, (uint32_t)prefixes[i] <= size));
        size = (uint32_t)prefixes[i] + strs[i].size;
        total += size;
    }
    sw_buffer *text = &decoder->text;
    if (decoder->previous_size)
        memmove(text->data, text->data + text->size - decoder->previous_size, decoder->previous_size);
    text->size = decoder->previous_size;
    SW_TRY(sw_buffer_reserve(text, total));
    const char *previous = text->data;
    char *to = text->data + text->size;
    for (size_t i = 0; i < count; i++) {
        const size_t prefix = (uint32_t)prefixes[i];
        memmove(to, previous, 32);
        if (prefix > 32)
            memcpy(to + 32, previous + 32, prefix - 32);
        previous = to;
        to = sw_copy_padded(to + prefix, strs[i]);
        strs[i] = (sw_str){previous, (size_t)(to - previous)};
    }
    text->size += total;
    decoder->previous_size = size;
    return SW_OK;
}

static sw_status read_strings(pq_decoder *decoder, size_t count, sw_str *strs)
{
    switch (decoder->encoding) {
    case PQ_PLAIN: return sound_if(decoder, read_plain_strings(decoder, count, strs));
    case PQ_DELTA_LENGTHS: return sound_if(decoder, read_delta_lengths(decoder, count, strs));
    default: return read_delta_strings(decoder, count, strs);
    }
}

SW_VECTORIZED static bool is_ascii(const char *bytes, size_t size)
{
    uint64_t any = 0;
    for (size_t i = 0; i < size / 8; i++)
        any |= sw_load64(bytes + 8 * i);
    any |= sw_load_prefix(bytes + size / 8 * 8, size % 8);
    return !(any & 0x8080808080808080U);
}

/* The strings lie in order in one buffer, so one look at all of it settles the common case. */
static sw_status check_text(pq_decoder *decoder, const sw_str *strs, size_t count)
{
    if (is_ascii(strs[0].data, (size_t)(strs[count - 1].data - strs[0].data) + strs[count - 1].size))
        return SW_OK;
    for (size_t i = 0; i < count; i++)
        if (!sw_is_utf8(strs[i]))
            return fault(decoder, "a text is not UTF-8");
    return SW_OK;
}

/* ---- Values of a fixed width ---- */

SW_INLINE void join_streams(const char *restrict from, size_t stride, size_t count, size_t width,
                            char *restrict to)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            to[i * width + byte] = from[byte * stride + i];
}

SW_VECTORIZED static void join(const char *from, size_t stride, size_t count, size_t width, char *to)
{
    if (width == 8)
        join_streams(from, stride, count, 8, to);
    else if (width == 4)
        join_streams(from, stride, count, 4, to);
    else
        join_streams(from, stride, count, width, to);
}

static sw_status read_split(pq_decoder *decoder, size_t count, const char **plain)
{
    SW_TRY(sound_if(decoder, count <= decoder->split_count - decoder->split_done));
    char *to = sw_buffer_scratch(&decoder->text, count * decoder->of.width);
    SW_NEED(sw_heap_ctx(decoder->text.heap), to);
    join(decoder->rest.data + decoder->split_done, decoder->split_count, count, decoder->of.width, to);
    decoder->split_done += count;
    *plain = to;
    return SW_OK;
}

/* Gives the values as a plain page has them. */
static sw_status read_fixed(pq_decoder *decoder, size_t count, const char **plain)
{
    pq_decoding_space *space = decoder->space;
    switch (decoder->encoding) {
    case PQ_PLAIN: return sound_if(decoder, (*plain = take_bytes(decoder, count * decoder->of.width)));
    case PQ_SPLIT: return read_split(decoder, count, plain);
    case PQ_DELTA:
        SW_TRY(sound_if(decoder, sw_pq_read_deltas(&decoder->deltas, count, space->numbers)));
        sw_pq_to_plain(&decoder->of, space->numbers, count, (char *)space->prefixes);
        *plain = (const char *)space->prefixes;
        return SW_OK;
    default:
        SW_TRY(read_delta_strings(decoder, count, space->strs));
        for (size_t i = 0; i < count; i++)
            SW_TRY(sound_if(decoder, space->strs[i].size == decoder->of.width));
        *plain = space->strs[0].data;
        return SW_OK;
    }
}

static sw_status converted(pq_decoder *decoder, pq_conversion result)
{
    decoder->found_nanos |= result == PQ_FINER;
    return result == PQ_MISFIT ? fault(decoder, "a value is outside the range of its type") : SW_OK;
}

static sw_status decode_any(pq_decoder *decoder, size_t count, void *values)
{
    const pq_value_type *of = &decoder->of;
    if (of->physical == PQ_BOOLEAN) {
        uint8_t *bools = values ? values : decoder->space->numbers;
        return sound_if(decoder, sw_pq_read_bit_runs(&decoder->runs, count, bools));
    }
    if (of->physical == PQ_BYTE_ARRAY) {
        const bool is_decimal = values && of->type.kind == SW_DECIMAL;
        sw_str *strs = values && !is_decimal ? values : decoder->space->strs;
        SW_TRY(read_strings(decoder, count, strs));
        return is_decimal ? converted(decoder, sw_pq_from_decimal_bytes(of->type, strs, count, values))
                          : SW_OK;
    }
    if (values && decoder->encoding == PQ_DELTA && sw_pq_is_stored_plainly(of))
        return sound_if(decoder, sw_pq_read_deltas(&decoder->deltas, count, values));
    const char *plain = NULL;
    SW_TRY(read_fixed(decoder, count, &plain));
    return values ? converted(decoder, sw_pq_from_plain(of, plain, count, values)) : SW_OK;
}

sw_status sw_pq_decode(pq_decoder *decoder, size_t count, void *values)
{
    if (!count)
        return SW_OK;
    SW_TRY(decode_any(decoder, count, values));
    return values && decoder->of.type.kind == SW_STR ? check_text(decoder, values, count) : SW_OK;
}
