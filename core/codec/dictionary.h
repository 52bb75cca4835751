/* Builds the dictionary of one column of ints, floats (by bit pattern), wides or strings, for an encoder.
 * It follows dictionary hints, and gives the same codes with or without them. */
#pragma once

#include "core/vector.h"

typedef struct sw_dictionary_builder sw_dictionary_builder;

/* It starts small, and holds about 60 bytes for each entry beside its text. NULL on failure. */
sw_dictionary_builder *sw_dictionary_builder_new(sw_heap *parent, sw_storage storage);
void sw_dictionary_builder_free(sw_dictionary_builder *builder); /* NULL is ignored. */

/* Numbers values in order of first appearance, and copies in the new ones. A null gets code 0 and no
 * entry. To bound the dictionary, add a batch at a time and look at its size in between. */
SW_MUST_CHECK sw_status sw_dictionary_add(sw_dictionary_builder *builder, const sw_vector *values,
                                          size_t rows, uint32_t *codes);

size_t sw_dictionary_count(const sw_dictionary_builder *builder);
size_t sw_dictionary_text_bytes(const sw_dictionary_builder *builder);
sw_vector sw_dictionary_entries(const sw_dictionary_builder *builder); /* Valid until the next add. */

/* Guesses how many distinct values a column has, from the codes of its first rows (SW_BATCH_ROWS at
 * most), added to an empty dictionary. `valid` may be NULL. */
size_t sw_guess_distinct(const uint32_t *codes, const uint8_t *valid, size_t rows);
