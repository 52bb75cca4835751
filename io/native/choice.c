/* zstd costs some ten times what the other encodings do, so it goes only where it shrinks the whole row by
 * much: to the columns that it saves most on, until the row is near what zstd on all of them would give. */
#include "io/native/choice.h"

#include <stdlib.h>

#include "core/codec/dictionary.h"
#include "core/codec/page.h"

enum {
    LEAST_DICTIONARY_SAMPLE = 128, /* Rows. Fewer say nothing, and mean a table too wide for dictionaries. */
    LEAST_ZSTD_SAMPLE = 256,       /* Bytes. */
    SMALL_DICTIONARY = 4096,       /* Entries. It is worth having for the hints that it gives readers. */
};
/* Over the size with zstd on everything. Less for text, where a sample hides some of what zstd would find. */
static const double TOLERATED_GROWTH = 1.42, TOLERATED_TEXT_GROWTH = 1.3;

typedef struct {
    int column;
    size_t size, zstd_saving; /* Bytes of the sample. */
} trial;

typedef struct {
    sw_heap *heap;
    ZSTD_CCtx *compressor;
    size_t rows, group_rows;
    sw_buffer page, compressed;
    sw_text_bounds bounds;
    uint32_t codes[SW_BATCH_ROWS];
} chooser;

static sw_status encode(chooser *self, const sw_vector *vector, bool coded, bool bytewise)
{
    self->page.size = 0;
    const sw_page_options options = {bytewise, coded ? self->codes : NULL, &self->bounds};
    return sw_encode_page(vector, self->rows, options, &self->page);
}

static sw_status number_values(chooser *self, const sw_vector *vector, size_t *seen)
{
    sw_dictionary_builder *builder = sw_dictionary_builder_new(self->heap, vector->storage);
    SW_NEED(sw_heap_ctx(self->heap), builder);
    SW_TRY(sw_dictionary_add(builder, vector, self->rows, self->codes));
    *seen = sw_dictionary_count(builder);
    sw_dictionary_builder_free(builder);
    return SW_OK;
}

/* Lowers *size if a dictionary pays. */
static sw_status try_dictionary(chooser *self, const sw_vector *vector, size_t *size,
                                sw_column_choice *choice)
{
    const bool is_text = vector->storage == SW_STRS;
    if (self->rows < LEAST_DICTIONARY_SAMPLE || vector->storage == SW_BOOLS ||
        (!is_text && *size < 2 * self->rows))
        return SW_OK;
    size_t seen = 0, runs = 1;
    SW_TRY(number_values(self, vector, &seen));
    for (size_t i = 1; i < self->rows; i++)
        runs += self->codes[i] != self->codes[i - 1];
    const size_t distinct = sw_guess_distinct(self->codes, vector->valid, self->rows);
    const bool is_clustered = 2 * runs <= 3 * seen && 3 * runs <= 2 * self->rows;
    const size_t most = choice->outgrew ? SMALL_DICTIONARY : SW_NATIVE_ENTRIES_MAX;
    if (!seen || is_clustered || distinct > SW_MIN(most, self->group_rows / 3))
        return SW_OK;
    const size_t coded =
        self->rows * (size_t)sw_bit_width(distinct) / 8 + *size * distinct / self->group_rows;
    choice->dictionary = 2 * coded <= *size || (is_text && distinct <= SMALL_DICTIONARY);
    if (choice->dictionary)
        *size = SW_MIN(*size, coded);
    return SW_OK;
}

static sw_status try_zstd(chooser *self, const sw_vector *vector, bool coded, trial *result)
{
    size_t seen = 0, plain_size = result->size;
    if (coded) {
        SW_TRY(number_values(self, vector, &seen));
        SW_TRY(encode(self, vector, true, false));
        plain_size = self->page.size;
    }
    SW_TRY(encode(self, vector, coded, true));
    self->compressed.size = 0;
    const sw_str page = {self->page.data, self->page.size};
    SW_TRY(sw_zstd_append(self->compressor, SW_NATIVE_ZSTD_LEVEL, page, &self->compressed));
    result->zstd_saving = plain_size - SW_MIN(plain_size, self->compressed.size);
    return SW_OK;
}

static int most_saving_first(const void *left, const void *right)
{
    const trial *a = left, *b = right;
    if (a->zstd_saving != b->zstd_saving)
        return a->zstd_saving > b->zstd_saving ? -1 : 1;
    return a->column - b->column;
}

static sw_status choose(chooser *self, const sw_batch *sample, trial *trials, sw_column_choice *choices)
{
    const int count = sample->column_count;
    size_t total = 0;
    double goal = 0;
    for (int i = 0; i < count; i++) {
        choices[i] = (sw_column_choice){.outgrew = choices[i].outgrew};
        SW_TRY(encode(self, &sample->columns[i], false, false));
        trials[i] = (trial){i, self->page.size, 0};
        SW_TRY(try_dictionary(self, &sample->columns[i], &trials[i].size, &choices[i]));
        total += trials[i].size;
    }
    for (int i = 0; i < count; i++) {
        if (trials[i].size >= SW_MAX(LEAST_ZSTD_SAMPLE, total / (size_t)count / 4))
            SW_TRY(try_zstd(self, &sample->columns[i], choices[i].dictionary, &trials[i]));
        const size_t least = trials[i].size - SW_MIN(trials[i].size, trials[i].zstd_saving);
        goal += (double)least *
                (sample->columns[i].storage == SW_STRS ? TOLERATED_TEXT_GROWTH : TOLERATED_GROWTH);
    }
    qsort(trials, (size_t)count, sizeof *trials, most_saving_first);
    for (int i = 0; i < count && (double)total > goal && trials[i].zstd_saving; i++) {
        choices[trials[i].column].zstd = true;
        total -= SW_MIN(total, trials[i].zstd_saving);
    }
    return SW_OK;
}

sw_status sw_choose_encodings(sw_heap *heap, ZSTD_CCtx *compressor, const sw_batch *sample, size_t group_rows,
                              sw_column_choice *choices)
{
    sw_heap *scratch = sw_heap_new(heap);
    chooser *self = SW_NEW(scratch, chooser, 1);
    trial *trials = SW_NEW(scratch, trial, sample->column_count);
    SW_NEED(sw_heap_ctx(heap), self && trials);
    self->heap = self->page.heap = self->compressed.heap = scratch;
    self->compressor = compressor;
    self->rows = sample->rows;
    self->group_rows = group_rows;
    SW_TRY(choose(self, sample, trials, choices));
    sw_heap_free(scratch);
    return SW_OK;
}
