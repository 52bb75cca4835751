/* Packs ASCII text that uses at most 64 different characters into 1 to 6 bits for each: ids, digits, hex,
 * most of addresses and paths. Every buffer needs slack. */
#pragma once

#include "core/str.h"

typedef struct {
    uint64_t members[2]; /* A bit for each ASCII character. A code is a rank among them. */
} sw_alphabet;

/* The bits of one code, or 0 if there are too many characters to pack. */
int sw_alphabet_bits(sw_alphabet alphabet);

/* False if the text cannot be packed. */
bool sw_find_alphabet(sw_str text, sw_alphabet *alphabet);

/* `out` may be where the text is. Returns the end. */
char *sw_pack_text(sw_alphabet alphabet, sw_str text, char *out);
void sw_unpack_text(sw_alphabet alphabet, const char *packed, size_t size, char *text);

/* The same on any CPU; tests compare them with the above. */
bool sw_find_alphabet_plain(sw_str text, sw_alphabet *alphabet);
char *sw_pack_text_plain(sw_alphabet alphabet, sw_str text, char *out);
void sw_unpack_text_plain(sw_alphabet alphabet, const char *packed, size_t size, char *text);
