#include "io/parquet/leaf.h"

#include "core/codec/mask.h"
#include "core/text.h"

/* What is read with a page's header: enough for small pages and chunks to share a read. */
static const size_t HEADER_AHEAD = 8 * SW_KIB;

pq_workspace *sw_pq_workspace_new(sw_heap *heap)
{
    pq_workspace *work = sw_alloc(heap, sizeof *work);
    if (work) {
        memset(work, 0, offsetof(pq_workspace, decoding));
        work->input.bytes.heap = work->codecs.heap = work->dictionary_page.heap = heap;
        work->text_budget = 256 * SW_KIB;
    }
    return work;
}

pq_leaf *sw_pq_leaf_new(sw_heap *heap, pq_workspace *work)
{
    pq_leaf *leaf = SW_NEW(heap, pq_leaf, 1);
    if (!leaf)
        return NULL;
    leaf->work = work;
    leaf->body.heap = leaf->dictionary_text.heap = leaf->dictionary_entries.heap = leaf->decoder.text.heap =
        heap;
    leaf->stream.values.heap = heap;
    sw_column_init(&leaf->out, heap, SW_INTS);
    return leaf;
}

sw_status sw_pq_leaf_open(pq_leaf *leaf, const pq_node *node, const char *name, const pq_chunk *chunk,
                          atomic_bool *nanos)
{
    const sw_file *file = leaf->work->input.file;
    if (chunk->is_foreign)
        return sw_fail(file->ctx, SW_DATA,
                       "%s: column \"%s\" is encrypted or stored in another file; leave it out", file->path,
                       sw_excerpt(sw_str_of(name)).text);
    leaf->node = node;
    leaf->name = name;
    leaf->codec = chunk->codec;
    leaf->nanos = nanos;
    leaf->next_page = leaf->page.header_offset = chunk->pages.offset;
    leaf->entries_after = chunk->entries;
    leaf->page_number = -1;
    leaf->left = leaf->dictionary_offset = 0;
    leaf->dictionary = (sw_dictionary){0};
    leaf->decoder =
        (pq_decoder){.of = node->value, .space = &leaf->work->decoding, .text = leaf->decoder.text};
    if (node->value.physical == PQ_INT96 && *nanos)
        leaf->decoder.of.type.unit = SW_NANOS;
    if (leaf->out.storage != sw_storage_of(node->value.type)) {
        sw_free(leaf->out.values);
        leaf->out.values = NULL;
        leaf->out.storage = sw_storage_of(node->value.type);
    }
    return SW_OK;
}

sw_status sw_pq_leaf_damaged(const pq_leaf *leaf, const char *fault)
{
    return sw_pq_damaged(leaf->work->input.file, leaf->name, leaf->page.header_offset, fault);
}

/* Acts on what a decoder has left for its caller. */
static sw_status decoded(pq_leaf *leaf, const pq_decoder *decoder, sw_status status)
{
    if (decoder->found_nanos)
        *leaf->nanos = leaf->work->found_nanos = true;
    return decoder->fault ? sw_pq_leaf_damaged(leaf, decoder->fault) : status;
}

static sw_status read_header(pq_leaf *leaf, uint64_t offset, pq_page *page)
{
    pq_workspace *work = leaf->work;
    return sw_pq_read_page_header(&work->input, leaf->name, offset, work->pages_end, HEADER_AHEAD, page);
}

sw_status sw_pq_leaf_turn_page(pq_leaf *leaf)
{
    while (!leaf->left) {
        if (!leaf->entries_after)
            return sw_pq_leaf_damaged(leaf, "it has fewer values than its row group has rows");
        SW_TRY(sw_check(leaf->work->input.file->ctx));
        SW_TRY(read_header(leaf, leaf->next_page, &leaf->page));
        leaf->next_page = leaf->page.body.offset + leaf->page.body.size;
        if (leaf->page.kind == PQ_DICTIONARY_PAGE) {
            if (leaf->dictionary_offset)
                return sw_pq_leaf_damaged(leaf, "it has a second dictionary");
            leaf->dictionary_offset = leaf->page.header_offset;
        }
        if (!sw_pq_is_data(&leaf->page))
            continue;
        if ((int64_t)leaf->page.entries > leaf->entries_after)
            return sw_pq_leaf_damaged(leaf, "a page has more values than the footer says");
        leaf->entries_after -= (int64_t)leaf->page.entries;
        leaf->left = leaf->page.entries;
        leaf->passed = 0;
        leaf->page_number++;
        leaf->is_loaded = leaf->has_started_values = false;
        size_t stream_bytes;
        SW_TRY(sw_pq_page_stream_bytes(&leaf->work->input, leaf->codec, leaf->node->value.physical,
                                       &leaf->page, &stream_bytes));
        leaf->is_streamed = stream_bytes;
    }
    return SW_OK;
}

static sw_status read_body(pq_leaf *leaf, const pq_page *page, sw_buffer *to)
{
    return sw_pq_read_page_body(&leaf->work->codecs, &leaf->work->input, leaf->name, leaf->codec, page, to);
}

static sw_status load_dictionary(pq_leaf *leaf)
{
    if (!leaf->dictionary_offset)
        return sw_pq_leaf_damaged(leaf, "a page needs a dictionary, and there is none");
    pq_page page;
    SW_TRY(read_header(leaf, leaf->dictionary_offset, &page));
    /* Numbers are copied out, so their bytes need no buffer of the leaf's own. */
    sw_buffer *text = leaf->out.storage == SW_STRS ? &leaf->dictionary_text : &leaf->work->dictionary_page;
    SW_TRY(read_body(leaf, &page, text));
    if (page.encoding != PQ_PLAIN || page.entries > 2 + text->size / 2)
        return sw_pq_leaf_damaged(leaf, "its dictionary cannot be decoded");
    const size_t width = sw_storage_width(leaf->out.storage);
    char *entries = sw_buffer_scratch(&leaf->dictionary_entries, (page.entries + 1) * width);
    SW_NEED(sw_heap_ctx(text->heap), entries);
    pq_decoder decoder = {.of = leaf->decoder.of, .space = leaf->decoder.space};
    sw_status status = sw_pq_decoder_start(&decoder, PQ_PLAIN, (sw_str){text->data, text->size});
    for (size_t at = 0; at < page.entries && status == SW_OK; at += PQ_STEP)
        status = sw_pq_decode(&decoder, SW_MIN(page.entries - at, PQ_STEP), entries + at * width);
    SW_TRY(decoded(leaf, &decoder, status));
    if (leaf->out.storage == SW_STRS)
        ((sw_str *)entries)[page.entries] = SW_EMPTY_STR;
    else
        memset(entries + page.entries * width, 0, width);
    if (leaf->work->dictionary_page.capacity > 64 * SW_KIB)
        sw_buffer_release(&leaf->work->dictionary_page);
    leaf->dictionary = (sw_dictionary){(const sw_str *)entries, (uint32_t)page.entries + 1,
                                       sw_dictionary_id(sw_heap_ctx(text->heap))};
    return SW_OK;
}

/* The old BIT_PACKED levels start at the top bit of each byte. This puts them in the usual order. */
static void reorder_old_levels(char *bytes, size_t count, size_t bits)
{
    for (size_t group = 0; group * 8 < count; group++, bytes += bits) {
        const size_t size = SW_MIN(bits, ((count - group * 8) * bits + 7) / 8);
        const uint64_t old = __builtin_bswap64(sw_load64(bytes));
        uint64_t usual = 0;
        for (size_t i = 0; i < 8; i++)
            usual |= old << i * bits >> (64 - bits) << i * bits;
        memcpy(bytes, &usual, size);
    }
}

/* Takes one kind of levels off the front of leaf->values. */
static bool start_levels(pq_leaf *leaf, int highest, int encoding, size_t size, pq_runs *runs)
{
    sw_str *rest = &leaf->values;
    const int bits = sw_bit_width((uint64_t)highest);
    const bool is_v1 = leaf->page.kind == PQ_DATA_PAGE, is_old = is_v1 && encoding == PQ_BIT_PACKED;
    if (is_v1 && !bits)
        return true;
    if (is_old) {
        size = (leaf->page.entries * (size_t)bits + 7) / 8;
    } else if (is_v1) {
        if (encoding != PQ_RLE || rest->size < 4)
            return false;
        size = sw_load32(rest->data);
        *rest = (sw_str){rest->data + 4, rest->size - 4};
    }
    if (size > rest->size || (is_old && bits > 8))
        return false;
    const sw_str levels = {rest->data, size};
    if (is_old)
        reorder_old_levels((char *)levels.data, leaf->page.entries, (size_t)bits);
    *runs = is_old ? sw_pq_packed_run(levels, bits) : sw_pq_runs(levels, bits);
    *rest = (sw_str){rest->data + size, rest->size - size};
    return true;
}

static sw_status load_page(pq_leaf *leaf)
{
    if (leaf->is_loaded)
        return SW_OK;
    const pq_page *page = &leaf->page;
    const int level_kinds = (leaf->node->repetition > 0) + (leaf->node->definition > 0);
    if (leaf->is_streamed)
        SW_TRY(sw_pq_page_stream_start(&leaf->stream, &leaf->work->input, leaf->name, page, level_kinds,
                                       &leaf->body));
    else
        SW_TRY(read_body(leaf, page, &leaf->body));
    leaf->values = (sw_str){leaf->body.data, leaf->body.size};
    leaf->is_loaded = start_levels(leaf, leaf->node->repetition, page->repetition_encoding,
                                   page->repetition_size, &leaf->repetition_runs) &&
                      start_levels(leaf, leaf->node->definition, page->definition_encoding,
                                   page->definition_size, &leaf->definition_runs);
    return leaf->is_loaded ? SW_OK : sw_pq_leaf_damaged(leaf, "a page's levels cannot be decoded");
}

/* Waits for the first value, since a page of nulls may have nothing after its levels. */
static sw_status start_values(pq_leaf *leaf)
{
    if (leaf->has_started_values)
        return SW_OK;
    leaf->has_started_values = true;
    if (leaf->page.encoding == PQ_DICTIONARY && !leaf->dictionary.values)
        SW_TRY(load_dictionary(leaf));
    return decoded(leaf, &leaf->decoder,
                   sw_pq_decoder_start(&leaf->decoder, leaf->page.encoding, leaf->values));
}

static sw_status preload(pq_leaf *leaf)
{
    SW_TRY(sw_pq_leaf_turn_page(leaf));
    if (leaf->is_streamed || leaf->decoder.of.physical == PQ_INT96)
        return SW_OK;
    SW_TRY(load_page(leaf));
    const bool needs_dictionary = leaf->page.encoding == PQ_DICTIONARY && leaf->dictionary_offset;
    return needs_dictionary && !leaf->dictionary.values ? load_dictionary(leaf) : SW_OK;
}

sw_status sw_pq_leaf_preload(pq_leaf *leaf, pq_workspace *work)
{
    pq_workspace *own = leaf->work;
    leaf->work = work;
    leaf->decoder.space = &work->decoding;
    const sw_status status = preload(leaf);
    leaf->work = own;
    leaf->decoder.space = &own->decoding;
    return status;
}

static bool read_level(pq_runs *runs, int highest, size_t count, uint32_t *levels)
{
    if (highest)
        return sw_pq_read_runs(runs, count, levels);
    memset(levels, 0, count * sizeof *levels);
    return true;
}

SW_VECTORIZED static bool mark_defined(const uint32_t *restrict levels, size_t count, uint32_t highest,
                                       uint8_t *restrict valid)
{
    uint32_t most = 0;
    for (size_t i = 0; i < count; i++) {
        valid[i] = levels[i] == highest;
        most = SW_MAX(most, levels[i]);
    }
    return most <= highest;
}

SW_VECTORIZED static size_t count_valid(const uint8_t *valid, size_t count)
{
    uint16_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += valid[i];
    return sum;
}

/* Counts the entries that have a value. Unless that is all of them, it fills `valid`. */
static sw_status read_levels(pq_leaf *leaf, size_t count, uint8_t *valid, size_t *present)
{
    const int highest = leaf->node->definition;
    pq_runs *runs = &leaf->definition_runs;
    *present = count;
    if (!leaf->definitions && (!highest || sw_pq_pass_repeats(runs, count, (uint32_t)highest)))
        return SW_OK;
    bool is_sound;
    if (!leaf->definitions && highest == 1) {
        is_sound = sw_pq_read_bit_runs(runs, count, valid);
    } else {
        uint32_t *levels = leaf->definitions ? leaf->definitions : leaf->work->levels;
        is_sound = read_level(runs, highest, count, levels) && mark_defined(levels, count, highest, valid);
    }
    if (is_sound && leaf->repetitions)
        is_sound = read_level(&leaf->repetition_runs, leaf->node->repetition, count, leaf->repetitions);
    if (!is_sound)
        return sw_pq_leaf_damaged(leaf, "a page's levels cannot be decoded");
    *present = leaf->node->value.type.kind == SW_NULL ? 0 : count_valid(valid, count);
    return SW_OK;
}

static sw_status decode_codes(pq_leaf *leaf, size_t count, uint32_t *codes)
{
    return decoded(leaf, &leaf->decoder,
                   sw_pq_decode_codes(&leaf->decoder, count, leaf->dictionary.count - 1, codes));
}

static sw_status decode_values(pq_leaf *leaf, size_t count, void *values)
{
    return decoded(leaf, &leaf->decoder, sw_pq_decode(&leaf->decoder, count, values));
}

/* Lowers *count to the values that a stream has at hand, or whose prefixes stay within the budget. */
static sw_status limit_step(pq_leaf *leaf, size_t *count)
{
    if (leaf->is_streamed) {
        SW_TRY(load_page(leaf));
        SW_TRY(start_values(leaf));
        const size_t width = leaf->node->value.physical == PQ_BYTE_ARRAY ? 0 : leaf->node->value.width;
        return sw_pq_page_stream_fill(&leaf->stream, width, &leaf->decoder.rest, count);
    }
    if (leaf->page.encoding != PQ_DELTA_STRINGS)
        return SW_OK;
    SW_TRY(load_page(leaf));
    if (leaf->values.size)
        SW_TRY(start_values(leaf));
    *count = SW_MIN(*count, 1 + leaf->work->text_budget / (1 + leaf->decoder.longest_prefix));
    return SW_OK;
}

static sw_status catch_up(pq_leaf *leaf)
{
    while (leaf->passed) {
        size_t step = SW_MIN(leaf->passed, PQ_STEP), present;
        SW_TRY(limit_step(leaf, &step));
        SW_TRY(read_levels(leaf, step, leaf->work->valid, &present));
        leaf->passed -= step;
        if (!present)
            continue;
        SW_TRY(start_values(leaf));
        if (leaf->page.encoding == PQ_DICTIONARY)
            SW_TRY(decode_codes(leaf, present, leaf->work->levels));
        else
            SW_TRY(decode_values(leaf, present, NULL));
    }
    return SW_OK;
}

sw_status sw_pq_leaf_ready(pq_leaf *leaf, size_t *count)
{
    SW_TRY(sw_pq_leaf_turn_page(leaf));
    *count = SW_MIN(*count, leaf->left);
    if (leaf->is_streamed)
        SW_TRY(catch_up(leaf));
    return limit_step(leaf, count);
}

sw_status sw_pq_leaf_pass(pq_leaf *leaf, uint64_t count)
{
    while (count) {
        SW_TRY(sw_pq_leaf_turn_page(leaf));
        const size_t step = SW_MIN(count, leaf->left);
        leaf->left -= step;
        leaf->passed += step;
        count -= step;
    }
    return SW_OK;
}

/* How the rows of one read map to the values that the page has for them. */
typedef struct {
    size_t count, present;
    const uint8_t *valid; /* For each of `count`; NULL if all are present. */
    const uint32_t *picks;
    size_t rows;
} spread;

SW_VECTORIZED static void redirect_nulls(const uint8_t *restrict valid, size_t count, uint32_t stand_in,
                                         uint32_t *restrict places)
{
    for (size_t i = 0; i < count; i++)
        places[i] = valid[i] ? places[i] : stand_in;
}

/* The place of each row among the values. A null has `stand_in`, or its neighbour's if that is 0. */
static const uint32_t *find_places(pq_workspace *work, const spread *read, uint32_t stand_in)
{
    if (!read->valid)
        return read->picks;
    sw_mask_ranks(read->valid, read->count, work->places);
    if (stand_in)
        redirect_nulls(read->valid, read->count, stand_in, work->places);
    if (!read->picks)
        return work->places;
    sw_gather_values(work->places, sizeof(uint32_t), read->picks, read->rows, work->picked_places);
    return work->picked_places;
}

static sw_status read_coded(pq_leaf *leaf, const spread *read, sw_vector *out)
{
    pq_workspace *work = leaf->work;
    uint32_t *codes = (uint32_t *)work->decoding.numbers;
    if (leaf->out.storage == SW_STRS) {
        out->codes = codes = sw_buffer_scratch(&leaf->out.codes, read->rows * sizeof *codes);
        out->dictionary = &leaf->dictionary;
        SW_NEED(work->input.file->ctx, codes);
    }
    const uint32_t *places = find_places(work, read, out->dictionary ? (uint32_t)read->present : 0);
    uint32_t *dense = places ? (uint32_t *)work->dense : codes;
    SW_TRY(decode_codes(leaf, read->present, dense));
    dense[read->present] = leaf->dictionary.count - 1;
    if (places)
        sw_gather_values(dense, sizeof *codes, places, read->rows, codes);
    const size_t width = sw_storage_width(leaf->out.storage);
    sw_gather_values(leaf->dictionary.values, width, codes, read->rows, leaf->out.values);
    return SW_OK;
}

/* Values that lie aligned in the page need no copy. */
static sw_status read_all(pq_leaf *leaf, size_t count, sw_vector *out)
{
    const bool is_aligned = (uintptr_t)leaf->decoder.rest.data % sw_storage_width(out->storage) == 0;
    const void *in_place = is_aligned ? sw_pq_decode_in_place(&leaf->decoder, count) : NULL;
    out->values = in_place ? in_place : out->values;
    return in_place ? SW_OK : decode_values(leaf, count, leaf->out.values);
}

static sw_status read_uncoded(pq_leaf *leaf, const spread *read, sw_vector *out)
{
    if (!read->valid && !read->picks)
        return read_all(leaf, read->count, out);
    pq_workspace *work = leaf->work;
    const void *dense = sw_pq_decode_in_place(&leaf->decoder, read->present);
    uint32_t stand_in = 0;
    if (!dense) {
        SW_TRY(decode_values(leaf, read->present, work->dense));
        dense = work->dense;
    }
    if (leaf->out.storage == SW_STRS) {
        stand_in = (uint32_t)read->present;
        ((sw_str *)work->dense)[stand_in] = SW_EMPTY_STR;
    }
    const size_t width = sw_storage_width(leaf->out.storage);
    sw_gather_values(dense, width, find_places(work, read, stand_in), read->rows, leaf->out.values);
    return SW_OK;
}

sw_status sw_pq_leaf_read(pq_leaf *leaf, size_t count, const uint32_t *picks, size_t pick_count,
                          sw_vector *out)
{
    spread read = {.count = count, .picks = picks, .rows = picks ? pick_count : count};
    SW_TRY(sw_column_start(&leaf->out, read.rows));
    SW_TRY(load_page(leaf));
    SW_TRY(catch_up(leaf));
    uint8_t *valid = picks ? leaf->work->valid : leaf->out.valid;
    SW_TRY(read_levels(leaf, count, valid, &read.present));
    leaf->left -= count;
    if (!read.present || leaf->node->value.type.kind == SW_NULL) {
        sw_column_set(&leaf->out, 0, read.rows, (sw_value){.is_null = true});
        *out = sw_column_view(&leaf->out);
        return SW_OK;
    }
    if (read.present < count) {
        read.valid = valid;
        if (picks)
            sw_gather_values(valid, 1, picks, read.rows, leaf->out.valid);
        leaf->out.has_nulls = !picks || count_valid(leaf->out.valid, read.rows) < read.rows;
    }
    *out = sw_column_view(&leaf->out);
    SW_TRY(start_values(leaf));
    return leaf->page.encoding == PQ_DICTIONARY ? read_coded(leaf, &read, out)
                                                : read_uncoded(leaf, &read, out);
}
