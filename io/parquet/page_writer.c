#define ZSTD_STATIC_LINKING_ONLY /* For the switch that turns Huffman coding on and off. */
#include "io/parquet/page_writer.h"

#include <math.h>

#include "core/bitpack.h"
#include "io/parquet/delta.h"
#include "io/parquet/runs.h"

/* A shorter section would not repay its own Huffman table. */
static const size_t SECTION_BYTES_MIN = 512;

void sw_pq_page_start(pq_page_writer *page)
{
    page->plain.size = 0;
    page->cut_count = 0;
}

static sw_ctx *ctx_of(const pq_page_writer *page)
{
    return sw_heap_ctx(page->plain.heap);
}

/* NULL on failure. */
static char *make_room(pq_page_writer *page, size_t size)
{
    return sw_buffer_reserve(&page->plain, size) == SW_OK ? page->plain.data + page->plain.size : NULL;
}

static void end_at(pq_page_writer *page, const char *end)
{
    page->plain.size = (size_t)(end - page->plain.data);
}

static void end_section(pq_page_writer *page, const char *end)
{
    end_at(page, end);
    const size_t start = page->cut_count ? page->cuts[page->cut_count - 1] : 0;
    if (page->plain.size - start >= SECTION_BYTES_MIN && page->cut_count < PQ_SECTIONS_MAX)
        page->cuts[page->cut_count++] = page->plain.size;
}

sw_status sw_pq_page_put_levels(pq_page_writer *page, const void *levels, size_t count, int bits)
{
    char *start = make_room(page, 4 + sw_pq_runs_bound(count, bits)), *end;
    SW_NEED(ctx_of(page), start);
    if (!levels)
        end = sw_pq_put_repeats(1, count, 1, start + 4);
    else if (bits == 1)
        end = sw_pq_put_bit_runs(levels, count, start + 4);
    else
        end = sw_pq_put_runs(levels, count, bits, start + 4);
    sw_store32(start, (uint32_t)(end - start - 4));
    end_section(page, end);
    return SW_OK;
}

sw_status sw_pq_page_put_codes(pq_page_writer *page, const uint32_t *codes, size_t count,
                               size_t dictionary_size)
{
    const int bits = sw_bit_width(SW_MAX(dictionary_size, 2) - 1);
    char *to = make_room(page, 1 + sw_pq_runs_bound(count, bits));
    SW_NEED(ctx_of(page), to);
    *to = (char)bits;
    end_at(page, sw_pq_put_runs(codes, count, bits, to + 1));
    return SW_OK;
}

static sw_status put_deltas(pq_page_writer *page, const int64_t *values, size_t count, bool narrow)
{
    char *to = make_room(page, sw_pq_deltas_bound(count));
    SW_NEED(ctx_of(page), to);
    end_section(page, sw_pq_put_deltas(values, count, narrow, to));
    return SW_OK;
}

/* ---- Strings ---- */

static size_t total_size(const sw_str *strs, size_t count)
{
    return sw_vector_text_bytes(&(sw_vector){.storage = SW_STRS, .strs = strs}, count);
}

static sw_status put_plain_strings(pq_page_writer *page, const sw_str *strs, size_t count)
{
    char *to = make_room(page, 4 * count + total_size(strs, count));
    SW_NEED(ctx_of(page), to);
    for (size_t i = 0; i < count; i++) {
        sw_store32(to, (uint32_t)strs[i].size);
        to = sw_copy_padded(to + 4, strs[i]);
    }
    end_at(page, to);
    return SW_OK;
}

SW_INLINE size_t common_prefix(sw_str a, sw_str b)
{
    const size_t most = SW_MIN(a.size, b.size);
    for (size_t at = 0; at < most; at += 16) {
        const uint64_t low = sw_load64(a.data + at) ^ sw_load64(b.data + at);
        const uint64_t high = sw_load64(a.data + at + 8) ^ sw_load64(b.data + at + 8);
        if (low | high) {
            const size_t same = (size_t)__builtin_ctzll(low ? low : high) / 8 + (low ? 0 : 8);
            return SW_MIN(at + same, most);
        }
    }
    return most;
}

/* The lengths, then the text. With `share_prefixes`, each value leaves out its start that the one before has.
 */
SW_VECTORIZED static sw_status put_delta_strings(pq_page_writer *page, const sw_str *strs, size_t count,
                                                 bool share_prefixes)
{
    int64_t *numbers = sw_buffer_scratch(&page->numbers, (count + 1) * sizeof *numbers);
    SW_NEED(ctx_of(page), numbers);
    memset(numbers, 0, count * sizeof *numbers);
    if (share_prefixes) {
        for (size_t i = 1; i < count; i++)
            numbers[i] = (int64_t)common_prefix(strs[i - 1], strs[i]);
        SW_TRY(put_deltas(page, numbers, count, true));
    }
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        numbers[i] = (int64_t)strs[i].size - numbers[i];
        total += (size_t)numbers[i];
    }
    SW_TRY(put_deltas(page, numbers, count, true));
    char *to = make_room(page, total);
    SW_NEED(ctx_of(page), to);
    for (size_t i = 0; i < count; i++)
        to = sw_copy_padded(to, (sw_str){strs[i].data + strs[i].size - numbers[i], (size_t)numbers[i]});
    end_at(page, to);
    return SW_OK;
}

/* ---- Values of a fixed width ---- */

SW_INLINE void split_streams(const char *restrict from, size_t count, size_t width, char *restrict to)
{
#pragma GCC ivdep
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            to[byte * count + i] = from[i * width + byte];
}

SW_VECTORIZED static void split(const char *from, size_t count, size_t width, char *to)
{
    if (width == 8)
        split_streams(from, count, 8, to);
    else
        split_streams(from, count, 4, to);
}

static sw_status put_split(pq_page_writer *page, const pq_value_type *of, const void *values, size_t count)
{
    char *to = make_room(page, count * of->width);
    SW_NEED(ctx_of(page), to);
    if (of->physical == PQ_FLOAT) {
        SW_NEED(ctx_of(page), sw_buffer_scratch(&page->numbers, count * of->width));
        sw_pq_to_plain(of, values, count, page->numbers.data);
        values = page->numbers.data;
    }
    split(values, count, of->width, to);
    for (size_t byte = 1; byte <= of->width; byte++)
        end_section(page, to + byte * count);
    return SW_OK;
}

/* Gives the numbers that an INT32 or INT64 column stores, where they are not those of the vector. */
static sw_status as_stored_ints(pq_page_writer *page, sw_type type, size_t count, sw_vector *values)
{
    const bool in_seconds = (type.kind == SW_TIME || type.kind == SW_TIMESTAMP) && type.unit == SW_SECONDS;
    if (!in_seconds && values->storage == SW_INTS)
        return SW_OK;
    int64_t *numbers = sw_buffer_scratch(&page->numbers, count * sizeof *numbers);
    SW_NEED(ctx_of(page), numbers);
    for (size_t i = 0; i < count; i++) {
        if (!in_seconds)
            numbers[i] = (int64_t)values->wides[i];
        else if (__builtin_mul_overflow(values->ints[i], 1000, &numbers[i]))
            return sw_fail(ctx_of(page), SW_DATA,
                           "a timestamp of %lld seconds is too far from 1970 for Parquet, which counts "
                           "milliseconds",
                           (long long)values->ints[i]);
    }
    values->ints = numbers;
    return SW_OK;
}

sw_status sw_pq_page_put_values(pq_page_writer *page, const pq_value_type *of, int encoding,
                                const sw_vector *values, size_t count)
{
    if (!count)
        return SW_OK;
    if (of->physical == PQ_BYTE_ARRAY)
        return encoding == PQ_PLAIN
                   ? put_plain_strings(page, values->strs, count)
                   : put_delta_strings(page, values->strs, count, encoding == PQ_DELTA_STRINGS);
    sw_vector stored = *values;
    if (of->physical == PQ_INT32 || of->physical == PQ_INT64)
        SW_TRY(as_stored_ints(page, of->type, count, &stored));
    if (encoding == PQ_DELTA)
        return put_deltas(page, stored.ints, count, of->physical == PQ_INT32);
    if (encoding == PQ_SPLIT)
        return put_split(page, of, stored.values, count);
    char *to = make_room(page, count * SW_MAX(of->width, 1));
    SW_NEED(ctx_of(page), to);
    end_at(page, of->physical == PQ_BOOLEAN ? sw_pack_bools(stored.bools, count, to)
                                            : sw_pq_to_plain(of, stored.values, count, to));
    return SW_OK;
}

/* ---- Compression ---- */

static void set_effort(ZSTD_CCtx *zstd, pq_effort effort)
{
    ZSTD_CCtx_reset(zstd, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 1);
    if (effort == PQ_MATCH)
        return;
    /* The fast strategy steps this far between searches, which here is past the end of each block. */
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, ZSTD_HASHLOG_MIN);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_literalCompressionMode,
                           effort == PQ_ENTROPY ? ZSTD_ps_enable : ZSTD_ps_disable);
}

sw_status sw_pq_page_compress(pq_page_writer *page, pq_effort effort)
{
    sw_ctx *ctx = ctx_of(page);
    if (!page->zstd)
        SW_NEED(ctx, page->zstd = sw_zstd_compressor(page->plain.heap));
    ZSTD_outBuffer out = {.size = ZSTD_compressBound(page->plain.size) + (size_t)8 * PQ_SECTIONS_MAX};
    SW_NEED(ctx, out.dst = sw_buffer_scratch(&page->packed, out.size));
    set_effort(page->zstd, effort);
    ZSTD_CCtx_setParameter(page->zstd, ZSTD_c_stableInBuffer, 1);
    ZSTD_CCtx_setParameter(page->zstd, ZSTD_c_stableOutBuffer, 1);
    ZSTD_CCtx_setPledgedSrcSize(page->zstd, page->plain.size);
    ZSTD_inBuffer in = {.src = page->plain.data};
    for (int cut = effort == PQ_STORE ? page->cut_count : 0; in.size < page->plain.size || !out.pos; cut++) {
        in.size = cut < page->cut_count ? page->cuts[cut] : page->plain.size;
        const ZSTD_EndDirective end = in.size < page->plain.size ? ZSTD_e_flush : ZSTD_e_end;
        /* A lack of memory is already recorded, and stands. */
        SW_ASSERT(ctx, ZSTD_compressStream2(page->zstd, &out, &in, end) == 0);
    }
    page->packed.size = out.pos;
    return SW_OK;
}

static size_t entropy_of(const uint8_t *bytes, size_t size)
{
    enum { LOOKED_AT = 2048 };
    uint16_t counts[256] = {0};
    const size_t seen = SW_MIN(size, LOOKED_AT);
    for (size_t i = size - seen; i < size; i++)
        counts[bytes[i]]++;
    float bits = 0;
    for (size_t byte = 0; byte < 256; byte++) {
        const float count = counts[byte];
        if (counts[byte] && counts[byte] < seen) /* A Huffman code takes a bit at least. */
            bits += count * fmaxf(1, log2f((float)seen / count));
    }
    return seen ? (size_t)(bits * (float)size / (float)seen / 8) : 0;
}

size_t sw_pq_page_entropy(const pq_page_writer *page)
{
    size_t size = 0, start = 0;
    for (int cut = 0; cut <= page->cut_count; cut++) {
        const size_t end = cut < page->cut_count ? page->cuts[cut] : page->plain.size;
        size += entropy_of((const uint8_t *)page->plain.data + start, end - start);
        start = end;
    }
    return size;
}
