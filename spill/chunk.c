#include "spill/chunk.h"

#include "core/bitpack.h"

enum {
    HAS_NULLS = 1,
    IS_SCALED = 2,   /* The digits are in the bits above. */
    HAS_AFFIXES = 2, /* For strings. */
    TRIMMED_COLUMNS_MAX = 4,
    TRIMMED_CHUNK_ROWS_MIN = 16, /* Each chunk repeats the affixes. */
    PLANE_HEADER = 1 + sizeof(int64_t),
    UNSCALED_CHUNKS = 64, /* Left as they are after one that would not scale. */
};

typedef struct {
    sw_affixes affixes;
    sw_str stored[SW_BATCH_ROWS]; /* These two are of the batch. */
    int64_t sizes[SW_BATCH_ROWS];
} trimmer;

typedef struct {
    sw_storage storage;
    int64_t *words; /* A wide has its second plane `plane_size` further on. */
    uint8_t *valid; /* From the first null on. */
    int digits, unscaled_left;
    size_t stand_in;  /* A row of the batch that has a value. */
    trimmer *trimmer; /* For strings with affixes. */
} staged_column;

struct sw_stage {
    sw_heap *heap;
    staged_column *columns;
    int column_count;
    size_t plane_size;
    const sw_vector *batch;
    const sw_str **strs; /* The batch's string columns. */
    int str_count;
    bool seeks_affixes;
    size_t *text_bytes;
};

static size_t plane_count(const sw_schema *schema)
{
    size_t planes = 0;
    for (int i = 0; i < schema->count; i++)
        planes += 1 + (sw_storage_of(schema->fields[i].type) == SW_WIDES);
    return planes;
}

size_t sw_stage_slot_bytes(const sw_schema *schema)
{
    return plane_count(schema) * sizeof(int64_t) + (size_t)schema->count;
}

size_t sw_chunk_bound(const sw_schema *schema, size_t rows)
{
    const size_t trimmed = rows >= TRIMMED_CHUNK_ROWS_MIN ? sw_schema_string_count(schema) : 0;
    return sizeof(sw_chunk_header) + SW_MIN(trimmed, TRIMMED_COLUMNS_MAX) * SW_AFFIXES_BOUND +
           plane_count(schema) * (PLANE_HEADER + rows * sizeof(int64_t)) +
           (size_t)schema->count * (1 + sw_packed_size(rows, 1));
}

sw_stage *sw_stage_new(sw_heap *heap, const sw_schema *schema, size_t chunk_count, size_t chunk_rows)
{
    /* The odd size keeps one slot's planes out of the same cache set. */
    const size_t plane_size = chunk_count * chunk_rows + 8;
    sw_stage *stage = SW_NEW(heap, sw_stage, 1);
    staged_column *columns = SW_NEW(heap, staged_column, schema->count);
    const sw_str **strs = SW_NEW(heap, const sw_str *, schema->count);
    int64_t *words = sw_alloc(heap, plane_count(schema) * plane_size * sizeof *words);
    size_t *text_bytes = sw_alloc(heap, SW_BATCH_ROWS * sizeof *text_bytes);
    if (!stage || !columns || !strs || !words || !text_bytes)
        return NULL;
    *stage = (sw_stage){.heap = heap,
                        .columns = columns,
                        .column_count = schema->count,
                        .plane_size = plane_size,
                        .strs = strs,
                        .seeks_affixes = chunk_rows >= TRIMMED_CHUNK_ROWS_MIN,
                        .text_bytes = text_bytes};
    for (int i = 0; i < schema->count; i++) {
        columns[i] = (staged_column){.storage = sw_storage_of(schema->fields[i].type), .words = words};
        words += plane_size * (1 + (columns[i].storage == SW_WIDES));
    }
    return stage;
}

SW_VECTORIZED static void add_sizes(const sw_str *restrict strs, size_t rows, bool first,
                                    size_t *restrict sums)
{
    for (size_t i = 0; i < rows; i++)
        sums[i] = (first ? 0 : sums[i]) + strs[i].size;
}

static sw_status find_affixes(sw_stage *stage, const sw_batch *batch)
{
    stage->seeks_affixes = false;
    for (int i = 0, found = 0; i < stage->column_count && found < TRIMMED_COLUMNS_MAX; i++) {
        sw_affixes affixes;
        if (batch->columns[i].storage != SW_STRS ||
            !sw_affixes_find(&batch->columns[i], batch->rows, &affixes))
            continue;
        trimmer *made = stage->columns[i].trimmer = sw_alloc(stage->heap, sizeof *made);
        affixes.prefix.data = sw_copy(stage->heap, affixes.prefix.data, affixes.prefix.size);
        affixes.suffix.data = sw_copy(stage->heap, affixes.suffix.data, affixes.suffix.size);
        SW_NEED(sw_heap_ctx(stage->heap), made && affixes.prefix.data && affixes.suffix.data);
        made->affixes = affixes;
        found++;
    }
    return SW_OK;
}

sw_status sw_stage_take(sw_stage *stage, const sw_batch *batch, const size_t **text_bytes)
{
    if (stage->seeks_affixes && batch->rows >= SW_AFFIX_SAMPLE_ROWS)
        SW_TRY(find_affixes(stage, batch));
    stage->batch = batch->columns;
    stage->str_count = 0;
    for (int i = 0; i < stage->column_count; i++) {
        const sw_vector *vector = &batch->columns[i];
        staged_column *column = &stage->columns[i];
        trimmer *trimmer = column->trimmer;
        if (trimmer)
            sw_affixes_trim(trimmer->affixes, vector->strs, batch->rows, trimmer->stored, trimmer->sizes);
        if (vector->storage == SW_STRS) {
            const sw_str *stored = trimmer ? trimmer->stored : vector->strs;
            add_sizes(stored, batch->rows, !stage->str_count, stage->text_bytes);
            stage->strs[stage->str_count++] = stored;
        }
        if (!vector->valid)
            continue;
        const uint8_t *first_valid = memchr(vector->valid, 1, batch->rows);
        column->stand_in = first_valid ? (size_t)(first_valid - vector->valid) : 0;
        if (!column->valid) {
            column->valid = sw_alloc(stage->heap, stage->plane_size);
            SW_NEED(sw_heap_ctx(stage->heap), column->valid);
            memset(column->valid, 1, stage->plane_size);
        }
    }
    *text_bytes = stage->str_count ? stage->text_bytes : NULL;
    return SW_OK;
}

SW_INLINE void put_words(const int64_t *restrict words, size_t stride, size_t from, size_t to,
                         const uint32_t *restrict slots, int64_t *restrict plane)
{
#pragma GCC unroll 4
    for (size_t i = from; i < to; i++)
        plane[slots[i]] = words[i * stride];
}

/* What lies under a null would widen the range, so a real value stands in for it. */
static void put_nullable_words(const int64_t *restrict words, size_t stride, const uint8_t *restrict valid,
                               size_t stand_in, size_t from, size_t to, const uint32_t *restrict slots,
                               int64_t *restrict plane)
{
    const int64_t other = words[stand_in * stride];
    for (size_t i = from; i < to; i++)
        plane[slots[i]] = other ^ ((words[i * stride] ^ other) & -(int64_t)valid[i]);
}

static void put_column(const sw_stage *stage, const staged_column *column, const sw_vector *vector,
                       size_t from, size_t to, const uint32_t *slots)
{
    if (column->valid) {
        uint8_t *restrict staged = column->valid;
        const uint8_t *restrict valid = vector->valid;
        for (size_t i = from; i < to; i++)
            staged[slots[i]] = valid ? valid[i] : 1;
    }
    const size_t planes = 1 + (column->storage == SW_WIDES);
    if (column->trimmer) {
        put_words(column->trimmer->sizes, 1, from, to, slots, column->words);
    } else if (column->storage == SW_STRS) {
        put_words((const int64_t *)&vector->strs->size, 2, from, to, slots, column->words);
    } else if (column->storage == SW_BOOLS) {
        for (size_t i = from; i < to; i++)
            column->words[slots[i]] = vector->bools[i] & 1;
    } else {
        for (size_t plane = 0; plane < planes; plane++) {
            int64_t *words = column->words + plane * stage->plane_size;
            if (vector->valid)
                put_nullable_words(vector->ints + plane, planes, vector->valid, column->stand_in, from, to,
                                   slots, words);
            else
                put_words(vector->ints + plane, planes, from, to, slots, words);
        }
    }
}

SW_INLINE void put_rows_of_text(const sw_str *const *strs, int count, size_t from, size_t to,
                                char *const *texts)
{
    for (size_t i = from; i < to; i++) {
        char *next = texts[i];
        for (int column = 0; column < count; column++)
            next = sw_copy_padded(next, strs[column][i]);
        __builtin_prefetch(next + 128, 1);
    }
}

SW_VECTORIZED static void put_text(const sw_stage *stage, size_t from, size_t to, char *const *texts)
{
    if (stage->str_count == 1)
        put_rows_of_text((const sw_str *const[]){stage->strs[0]}, 1, from, to, texts);
    else
        put_rows_of_text(stage->strs, stage->str_count, from, to, texts);
}

void sw_stage_put(sw_stage *stage, size_t from, size_t to, const uint32_t *slots, char *const *texts)
{
    if (stage->str_count)
        put_text(stage, from, to, texts);
    for (int i = 0; i < stage->column_count; i++)
        put_column(stage, &stage->columns[i], &stage->batch[i], from, to, slots);
}

static char *encode_plane(const int64_t *words, size_t rows, char *out)
{
    int64_t min, max;
    sw_int_range(words, rows, &min, &max);
    int bits = sw_bit_width((uint64_t)max - (uint64_t)min);
    if (bits > 28)
        bits = (int)sw_round_up((size_t)bits, 8); /* Whole bytes pack faster, and cost little here. */
    *out = (char)bits;
    sw_store64(out + 1, (uint64_t)min);
    return sw_pack(words, rows, min, bits, out + PLANE_HEADER);
}

static bool scale(staged_column *column, const int64_t *words, size_t rows, int64_t *scaled)
{
    if (column->unscaled_left) {
        column->unscaled_left--;
        return false;
    }
    column->digits = sw_scale_floats((const double *)words, rows, column->digits, scaled);
    column->unscaled_left = column->digits < 0 ? UNSCALED_CHUNKS : 0;
    return column->digits >= 0;
}

char *sw_stage_encode(sw_stage *stage, size_t first_slot, size_t rows, sw_affix_bytes *affix_bytes, char *out)
{
    int64_t scaled[SW_BATCH_ROWS];
    for (staged_column *column = stage->columns; column < stage->columns + stage->column_count; column++) {
        const int64_t *words = column->words + first_slot;
        char *flags = out++;
        *flags = 0;
        if (column->valid && memchr(column->valid + first_slot, 0, rows)) {
            *flags |= HAS_NULLS;
            out = sw_pack_bools(column->valid + first_slot, rows, out);
        }
        if (column->storage == SW_FLOATS && scale(column, words, rows, scaled)) {
            *flags = (char)(*flags | IS_SCALED | column->digits << 2);
            words = scaled;
        }
        if (column->trimmer) {
            *flags |= HAS_AFFIXES;
            sw_affixes_count(column->trimmer->affixes, words, rows, affix_bytes);
            out = sw_affixes_put(column->trimmer->affixes, out);
        }
        out = encode_plane(words, rows, out);
        if (column->storage == SW_WIDES)
            out = encode_plane(words + stage->plane_size, rows, out);
    }
    return out;
}

static const char *decode_plane(const char *in, size_t rows, int64_t *words)
{
    sw_unpack(in + PLANE_HEADER, rows, (int64_t)sw_load64(in + 1), *in, words);
    return in + PLANE_HEADER + sw_packed_size(rows, *in);
}

/* The columns of a chunk that have affixes. */
typedef struct {
    struct {
        sw_column *column;
        sw_affixes affixes;
        sw_affix_bytes bytes;
    } columns[TRIMMED_COLUMNS_MAX];
    int count;
} trimmed_columns;

static const char *decode_column(const char *in, size_t rows, sw_column *column, size_t at,
                                 trimmed_columns *trimmed)
{
    int64_t words[SW_BATCH_ROWS];
    const int flags = (uint8_t)*in++;
    if (flags & HAS_NULLS) {
        sw_column_admit_nulls(column, at);
        sw_unpack_bools(in, rows, column->valid + at);
        in += sw_packed_size(rows, 1);
    } else if (column->has_nulls) {
        memset(column->valid + at, 1, rows);
    }
    const bool has_affixes = column->storage == SW_STRS && flags & HAS_AFFIXES;
    if (has_affixes)
        in = sw_affixes_get(in, &trimmed->columns[trimmed->count].affixes);
    if (column->storage == SW_FLOATS && flags & IS_SCALED) {
        in = decode_plane(in, rows, words);
        sw_unscale_floats(words, rows, flags >> 2, column->floats + at);
    } else if (column->storage == SW_BOOLS) {
        in = decode_plane(in, rows, words);
        for (size_t i = 0; i < rows; i++)
            column->bools[at + i] = (uint8_t)words[i];
    } else if (sw_storage_width(column->storage) == 8) {
        in = decode_plane(in, rows, column->ints + at);
    } else {
        /* A string's size is its second word. */
        for (size_t word = column->storage == SW_STRS; word < 2; word++) {
            in = decode_plane(in, rows, words);
            int64_t *restrict to = column->ints + 2 * at + word;
            for (size_t i = 0; i < rows; i++)
                to[2 * i] = words[i];
        }
    }
    if (has_affixes) {
        trimmed->columns[trimmed->count].column = column;
        sw_affixes_count(trimmed->columns[trimmed->count].affixes, words, rows,
                         &trimmed->columns[trimmed->count].bytes);
        trimmed->count++;
    }
    return in;
}

/* Gives each string its place in the text, now that all sizes are known. */
SW_INLINE void point_at_text(sw_str *const *strs, int count, size_t rows, const char *text)
{
    for (size_t row = 0; row < rows; row++) {
        for (int column = 0; column < count; column++) {
            strs[column][row].data = text;
            text += sw_stored_size(strs[column][row].size);
        }
    }
}

const char *sw_chunk_decode(const char *chunk, sw_table *table)
{
    sw_chunk_header header;
    memcpy(&header, chunk, sizeof header);
    const char *text = chunk + sizeof header, *in = text + header.text_bytes;
    sw_str *strs[table->column_count + 1];
    int str_count = 0;
    trimmed_columns trimmed = {0};
    for (sw_column *column = table->columns; column < table->columns + table->column_count; column++) {
        in = decode_column(in, header.rows, column, table->rows, &trimmed);
        if (column->storage == SW_STRS)
            strs[str_count++] = column->strs + table->rows;
    }
    if (str_count == 1)
        point_at_text((sw_str *const[]){strs[0]}, 1, header.rows, text);
    else if (str_count)
        point_at_text(strs, str_count, header.rows, text);
    for (int i = 0; i < trimmed.count; i++) {
        sw_column *column = trimmed.columns[i].column;
        char *space = sw_arena_take(&column->text, trimmed.columns[i].bytes.restored);
        if (!space)
            return NULL;
        sw_affixes_restore(trimmed.columns[i].affixes, column->strs + table->rows, header.rows, space);
        table->used_bytes += trimmed.columns[i].bytes.restored;
    }
    table->rows += header.rows;
    return in;
}
