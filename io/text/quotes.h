/* Finds the separators and line ends that are outside quotes, 64 bytes at a time. A quote opens a field
 * only at its start; anywhere else in an unquoted field it is text. */
#pragma once

#include "io/text/match.h"

typedef struct {
    char separator; /* 0 for JSON Lines, where every line is a row. */
    char newline;   /* LF, which may have a CR before it, or CR. */
    bool is_padded; /* Spaces follow each separator, and are no part of the field. */
} sw_dialect;

/* Each is 0 or 1, about the byte before the next 64. */
typedef struct {
    uint64_t is_inside, may_open, has_closed;
} sw_quote_state;

#define SW_ROW_START ((sw_quote_state){.may_open = 1})

typedef struct {
    uint64_t newlines;        /* All of them, in quotes too. */
    uint64_t row_ends;        /* Those outside quotes. */
    uint64_t field_ends;      /* With the row ends. */
    uint64_t quotes;          /* Those that open or close. */
    uint64_t escapes;         /* The second of a doubled quote. */
    uint64_t after_the_close; /* Any other byte that follows a closing quote and ends no field. */
} sw_structure;

/* Bit i becomes the parity of bits 0 to i. */
SW_INLINE uint64_t sw_running_parity(uint64_t bits)
{
    for (int shift = 1; shift < 64; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

/* `within` has the bits of the bytes that count, which are the first ones. */
SW_INLINE sw_structure sw_find_structure(sw_matcher match, const char *at, uint64_t within,
                                         sw_dialect dialect, sw_quote_state *state)
{
    const uint64_t newlines = match(at, SW_EQUAL, dialect.newline) & within;
    const uint64_t ends = newlines | (match(at, SW_EQUAL, dialect.separator) & within);
    uint64_t quotes = match(at, SW_EQUAL, '"') & within;
    uint64_t may_open = ends << 1 | state->may_open;
    state->may_open = ends >> 63;
    if (SW_UNLIKELY(dialect.is_padded)) {
        /* Adding carries each start over the run of spaces that it begins. */
        const uint64_t spaces = match(at, SW_EQUAL, ' ');
        uint64_t carried = 0;
        state->may_open |= __builtin_add_overflow(spaces, may_open & spaces, &carried);
        may_open |= carried & ~spaces;
    }
    if (!(quotes | state->is_inside | state->has_closed))
        return (sw_structure){.newlines = newlines, .row_ends = newlines, .field_ends = ends};

    uint64_t inside = 0, after_closing = 0;
    for (uint64_t stray = 1; stray; quotes ^= stray & -stray) {
        inside = sw_running_parity(quotes) ^ -state->is_inside;
        after_closing = (quotes & ~inside) << 1 | state->has_closed;
        stray = quotes & inside & ~may_open & ~after_closing;
    }
    state->is_inside = inside >> 63;
    state->has_closed = (quotes & ~inside) >> 63;
    return (sw_structure){newlines, newlines & ~inside,     ends & ~inside,
                          quotes,   after_closing & quotes, after_closing & ~quotes & ~ends & within};
}
