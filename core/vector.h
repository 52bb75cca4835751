/* Vectors and batches borrow values. Columns and tables own them. */
#pragma once

#include "core/buffer.h"
#include "core/type.h"

typedef struct {
    const sw_str *values;
    uint32_t count;
    uint64_t id; /* From sw_dictionary_id(). Equal ids mean equal entries, so results can be cached. */
} sw_dictionary;

uint64_t sw_dictionary_id(sw_ctx *ctx); /* Never 0, never repeated. */

/* The value under a null is arbitrary, but safe to read. */
typedef struct {
    sw_storage storage;
    union {
        const void *values;
        const uint8_t *bools;
        const int64_t *ints;
        const double *floats;
        const sw_wide *wides;
        const sw_str *strs;
    };
    const uint8_t *valid; /* A byte for each row, 0 or 1. NULL when no row is null. */

    /* An optional hint beside `strs`, which is always filled: row i is dictionary->values[codes[i]].
     * A code under a null is in range too. Entries need not be distinct or used. */
    const uint32_t *codes;
    const sw_dictionary *dictionary;
} sw_vector;

/* Between streams a batch has 1 to SW_BATCH_ROWS rows, and may have no columns. Its strings can add
 * up to any size, since rows may share them: whoever copies strings takes sw_rows_within at a time. */
typedef struct {
    const sw_vector *columns;
    int column_count;
    size_t rows;
} sw_batch;

static inline bool sw_is_valid(const sw_vector *vector, size_t row)
{
    return !vector->valid || vector->valid[row];
}

static inline sw_vector sw_vector_from(const sw_vector *vector, size_t first_row)
{
    sw_vector rest = *vector;
    if (!first_row)
        return rest;
    rest.bools += first_row * sw_storage_width(vector->storage);
    if (rest.valid)
        rest.valid += first_row;
    if (rest.codes)
        rest.codes += first_row;
    return rest;
}

sw_value sw_vector_get(const sw_vector *vector, size_t row);
size_t sw_vector_text_bytes(const sw_vector *vector, size_t rows); /* 0 unless it holds strings. */

/* Rows [first, first + rows) of a batch. `space` has room for its columns. */
sw_batch sw_batch_slice(const sw_batch *batch, size_t first, size_t rows, sw_vector *space);

/* How many rows from `first` on a copy can take in `bytes`; at least one. Adds their size to *used. */
size_t sw_rows_within(const sw_batch *batch, size_t first, size_t bytes, size_t *used);

/* Rows that a producer puts in a batch of this schema: fewer than SW_BATCH_ROWS if rows are wide. */
size_t sw_batch_rows(const sw_ctx *ctx, const sw_schema *schema);
/* The memory of one such batch in each lane: a part of a stream's least_memory. */
size_t sw_batch_memory(const sw_ctx *ctx, const sw_schema *schema);

/* Writes the numbers of the rows whose byte is 1, and returns how many. `rows` needs slack. */
size_t sw_select(const uint8_t *mask, size_t count, uint32_t *rows);

#define SW_NO_ROW UINT32_MAX

/* Reusable storage for one vector. It grows on demand. */
typedef struct {
    sw_heap *heap;
    sw_storage storage;
    union {
        void *values;
        uint8_t *bools;
        int64_t *ints;
        double *floats;
        sw_wide *wides;
        sw_str *strs;
    };
    uint8_t *valid; /* Always has room; counts only if has_nulls. */
    bool has_nulls;
    size_t capacity; /* Rows. */
    sw_buffer codes; /* Behind a gathered dictionary hint. */
    sw_arena text;   /* For strings that the column owns. */
} sw_column;

void sw_column_init(sw_column *column, sw_heap *heap, sw_storage storage);
/* Room for `rows`, to be written anew: forgets its values, its text and has_nulls. */
SW_MUST_CHECK sw_status sw_column_start(sw_column *column, size_t rows);
/* Room for `rows`, keeping the first `kept`. */
SW_MUST_CHECK sw_status sw_column_grow(sw_column *column, size_t rows, size_t kept);
sw_vector sw_column_view(const sw_column *column);
/* Starts the column as `rows` times one value. A string is borrowed. */
SW_MUST_CHECK sw_status sw_column_fill(sw_column *column, sw_value value, size_t rows);

/* Picks rows of `from` into `space`, and gives the view. Strings stay borrowed, and a dictionary
 * hint is kept. The second form also takes SW_NO_ROW, which gives a null. */
SW_MUST_CHECK sw_status sw_gather(const sw_vector *from, const uint32_t *rows, size_t count, sw_column *space,
                                  sw_vector *out);
SW_MUST_CHECK sw_status sw_gather_or_null(const sw_vector *from, const uint32_t *rows, size_t count,
                                          sw_column *space, sw_vector *out);

/* Turns has_nulls on, with the first `rows` valid if it was off. */
void sw_column_admit_nulls(sw_column *column, size_t rows);
/* Sets rows that it has room for to one value. A string is borrowed. */
void sw_column_set(sw_column *column, size_t first, size_t count, sw_value value);
/* sw_table_append for one column that holds `at` rows. Adds the rows' size to *bytes. */
SW_MUST_CHECK sw_status sw_column_append(sw_column *column, size_t at, const sw_vector *from,
                                         const uint32_t *rows, size_t count, size_t *bytes);
/* The bare loop of sw_gather, for values of 1, 4, 8 or 16 bytes. */
void sw_gather_values(const void *from, size_t width, const uint32_t *rows, size_t count, void *to);
