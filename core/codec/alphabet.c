#include "core/codec/alphabet.h"

#include "core/bitpack.h"
#include "core/vbmi.h"

enum { ASCII = 128, MOST_MEMBERS = 64 };

int sw_alphabet_bits(sw_alphabet alphabet)
{
    const int count = __builtin_popcountll(alphabet.members[0]) + __builtin_popcountll(alphabet.members[1]);
    return count > MOST_MEMBERS ? 0 : sw_bit_width((uint64_t)SW_MAX(count, 2) - 1);
}

typedef struct {
    uint8_t code_of[2 * ASCII], character_of[MOST_MEMBERS];
    unsigned bits;
} code_tables;

static void make_tables(sw_alphabet alphabet, code_tables *tables)
{
    *tables = (code_tables){.bits = (unsigned)sw_alphabet_bits(alphabet)};
    uint8_t code = 0;
    for (int half = 0; half < 2; half++) {
        for (uint64_t left = alphabet.members[half]; left; left &= left - 1) {
            const int character = 64 * half + __builtin_ctzll(left);
            tables->character_of[code] = (uint8_t)character;
            tables->code_of[character] = code++;
        }
    }
}

/* What follows the last code must not depend on what followed the text. */
static char *end_packed(char *out, size_t size, unsigned bits)
{
    if (size * bits % 8)
        out[size * bits / 8] &= (char)((1U << size * bits % 8) - 1);
    return out + sw_packed_size(size, (int)bits);
}

static bool gather_members(const uint8_t *seen, sw_alphabet *alphabet)
{
    *alphabet = (sw_alphabet){0};
    for (int character = 0; character < ASCII; character++)
        alphabet->members[character / 64] |= (uint64_t)(seen[character] != 0) << character % 64;
    return sw_alphabet_bits(*alphabet) && !memchr(seen + ASCII, 1, ASCII);
}

bool sw_find_alphabet_plain(sw_str text, sw_alphabet *alphabet)
{
    uint8_t seen[2 * ASCII] = {0};
    *alphabet = (sw_alphabet){0};
    for (size_t at = 0; at < text.size;) {
#pragma GCC unroll 8
        for (const size_t end = SW_MIN(text.size, 4 * at + 1024); at < end; at++)
            seen[(uint8_t)text.data[at]] = 1;
        if (!gather_members(seen, alphabet))
            return false;
    }
    return true;
}

char *sw_pack_text_plain(sw_alphabet alphabet, sw_str text, char *out)
{
    code_tables tables;
    make_tables(alphabet, &tables);
    const unsigned bits = tables.bits;
    for (size_t at = 0; at < text.size; at += 8) {
        uint64_t codes = 0;
        for (size_t i = 8; i-- > 0;)
            codes = codes << bits | tables.code_of[(uint8_t)text.data[at + i]];
        sw_store64(out + at / 8 * bits, codes);
    }
    return end_packed(out, text.size, bits);
}

void sw_unpack_text_plain(sw_alphabet alphabet, const char *packed, size_t size, char *text)
{
    code_tables tables;
    make_tables(alphabet, &tables);
    const unsigned bits = tables.bits, mask = (1U << bits) - 1;
    for (size_t at = 0; at < size; at += 8, packed += bits) {
        uint64_t codes = sw_load64(packed);
        for (size_t i = 0; i < 8; i++, codes >>= bits)
            text[at + i] = (char)tables.character_of[codes & mask];
    }
}

#ifdef __x86_64__

SW_WITH_VBMI static bool find_alphabet_vbmi(sw_str text, sw_alphabet *alphabet)
{
    uint8_t seen[2 * ASCII] = {0};
    __m512i low = _mm512_setzero_si512(), high = low;
    for (size_t at = 0, count = 0; at < text.size; at += 64) {
        const __mmask64 inside = _bzhi_u64(UINT64_MAX, (unsigned)SW_MIN(text.size - at, 64));
        const __m512i characters = _mm512_loadu_si512(text.data + at);
        const __m512i known = _mm512_permutex2var_epi8(low, characters, high);
        uint64_t new = (_mm512_testn_epi8_mask(known, known) | _mm512_movepi8_mask(characters)) & inside;
        if (SW_LIKELY(!new))
            continue;
        for (; new; new &= new - 1) {
            const uint8_t character = (uint8_t)text.data[at + _tzcnt_u64(new)];
            count += !seen[character];
            seen[character] = 1;
            if (character >= ASCII || count > MOST_MEMBERS)
                return false;
        }
        low = _mm512_loadu_si512(seen);
        high = _mm512_loadu_si512(seen + 64);
    }
    *alphabet = (sw_alphabet){{_mm512_test_epi8_mask(low, low), _mm512_test_epi8_mask(high, high)}};
    return true;
}

SW_WITH_VBMI static char *pack_vbmi(sw_alphabet alphabet, sw_str text, char *out)
{
    code_tables tables;
    make_tables(alphabet, &tables);
    const unsigned bits = tables.bits;
    uint8_t order[64] = {0};
    for (unsigned word = 0; word < 8; word++)
        for (unsigned i = 0; i < bits; i++)
            order[word * bits + i] = (uint8_t)(8 * word + i);
    const __m512i low = _mm512_loadu_si512(tables.code_of), high = _mm512_loadu_si512(tables.code_of + 64);
    const __m512i squeeze = _mm512_loadu_si512(order);
    const __m512i join_two = _mm512_set1_epi16((short)(1 | 1 << (bits + 8)));
    const __m512i join_four = _mm512_set1_epi32(1 | 1 << (2 * bits + 16));
    const __m512i shift = _mm512_set1_epi64(4 * bits);
    for (size_t at = 0; at < text.size; at += 64) {
        const __m512i codes = _mm512_permutex2var_epi8(low, _mm512_loadu_si512(text.data + at), high);
        const __m512i fours = _mm512_madd_epi16(_mm512_maddubs_epi16(codes, join_two), join_four);
        const __m512i upper = _mm512_sllv_epi64(_mm512_srli_epi64(fours, 32), shift);
        const __m512i eights = _mm512_or_si512(_mm512_maskz_mov_epi32(0x5555, fours), upper);
        _mm512_storeu_si512(out + at / 8 * bits, _mm512_permutexvar_epi8(squeeze, eights));
    }
    return end_packed(out, text.size, bits);
}

SW_WITH_VBMI static void unpack_vbmi(sw_alphabet alphabet, const char *packed, size_t size, char *text)
{
    code_tables tables;
    make_tables(alphabet, &tables);
    const unsigned bits = tables.bits;
    uint8_t order[64], starts[64];
    for (unsigned i = 0; i < 64; i++) {
        order[i] = (uint8_t)(i / 8 * bits + i % 8);
        starts[i] = (uint8_t)(i % 8 * bits);
    }
    const __m512i spread = _mm512_loadu_si512(order), shifts = _mm512_loadu_si512(starts);
    const __m512i characters = _mm512_loadu_si512(tables.character_of);
    const __m512i mask = _mm512_set1_epi8((char)((1 << bits) - 1));
    for (size_t at = 0; at < size; at += 64, packed += 8 * bits) {
        const __m512i eights = _mm512_permutexvar_epi8(spread, _mm512_loadu_si512(packed));
        const __m512i codes = _mm512_and_si512(_mm512_multishift_epi64_epi8(shifts, eights), mask);
        _mm512_storeu_si512(text + at, _mm512_permutexvar_epi8(codes, characters));
    }
}

#define FASTEST(vbmi, plain) (sw_has_vbmi() ? (vbmi) : (plain))
#else
#define FASTEST(vbmi, plain) (plain)
#endif

bool sw_find_alphabet(sw_str text, sw_alphabet *alphabet)
{
    return FASTEST(find_alphabet_vbmi, sw_find_alphabet_plain)(text, alphabet);
}

char *sw_pack_text(sw_alphabet alphabet, sw_str text, char *out)
{
    return FASTEST(pack_vbmi, sw_pack_text_plain)(alphabet, text, out);
}

void sw_unpack_text(sw_alphabet alphabet, const char *packed, size_t size, char *text)
{
    FASTEST(unpack_vbmi, sw_unpack_text_plain)(alphabet, packed, size, text);
}
