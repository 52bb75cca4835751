#include "io/parquet/frame.h"

enum { BLOCK_BYTES = 128 * 1024, BLOCK_HEADER_BYTES = 3, RAW_BLOCK = 0, COMPRESSED_BLOCK = 2 };
enum { LITERALS_HEADER_BYTES = 5, STREAMS = 4, JUMP_TABLE_BYTES = 6, ASCII = 128 };
static const uint32_t FRAME_MAGIC = 0xfd2fb528;
static const uint8_t ONE_SEGMENT_OF_32_BIT_SIZE = 0xa0;
static const uint64_t HUFFMAN_LITERALS_OF_18_BIT_SIZES = 0xe;

size_t sw_pq_frame_bound(size_t size)
{
    return size + (size / BLOCK_BYTES + 2) * 128;
}

static void put_block_header(char *to, int kind, size_t size, bool is_last)
{
    const uint32_t header = (uint32_t)size << 3 | (uint32_t)kind << 1 | is_last;
    memcpy(to, &header, BLOCK_HEADER_BYTES);
}

static bool is_member(sw_alphabet alphabet, int character)
{
    return alphabet.members[character / 64] >> character % 64 & 1;
}

/* A Huffman code must be complete, so unused characters fill the alphabet to a power of two. */
static sw_alphabet complete(sw_alphabet alphabet, int bits)
{
    int count = __builtin_popcountll(alphabet.members[0]) + __builtin_popcountll(alphabet.members[1]);
    for (int character = 0; count < 1 << bits; character++) {
        count += !is_member(alphabet, character);
        alphabet.members[character / 64] |= (uint64_t)1 << character % 64;
    }
    return alphabet;
}

/* A weight of 1 for each member, in four bits; the last member's is implied. */
static char *put_weights(sw_alphabet alphabet, char *to)
{
    int last = ASCII - 1;
    while (!is_member(alphabet, last))
        last--;
    *to++ = (char)(ASCII - 1 + last);
    for (int character = 0; character < last; character += 2)
        *to++ = (char)(is_member(alphabet, character) << 4 |
                       (character + 1 < last && is_member(alphabet, character + 1)));
    return to;
}

SW_VECTORIZED static void reverse(const char *restrict from, size_t size, char *restrict to)
{
    for (size_t i = 0; i < size; i++)
        to[i] = from[size - 1 - i];
}

/* A stream is read from its end, where a set bit marks the start. */
static char *put_stream(sw_str text, sw_alphabet alphabet, char *to)
{
    const size_t bits = text.size * (size_t)sw_alphabet_bits(alphabet);
    reverse(text.data, text.size, to);
    sw_pack_text(alphabet, (sw_str){to, text.size}, to);
    to[bits / 8] = (char)((to[bits / 8] & ((1 << bits % 8) - 1)) | 1 << bits % 8);
    return to + bits / 8 + 1;
}

static char *put_packed_block(sw_str text, sw_alphabet alphabet, bool is_last, char *start)
{
    char *literals = start + BLOCK_HEADER_BYTES, *weights = literals + LITERALS_HEADER_BYTES;
    char *jump_table = put_weights(alphabet, weights), *to = jump_table + JUMP_TABLE_BYTES;
    const size_t share = (text.size + STREAMS - 1) / STREAMS;
    for (size_t i = 0; i < STREAMS; i++) {
        char *end =
            put_stream((sw_str){text.data + i * share, SW_MIN(share, text.size - i * share)}, alphabet, to);
        if (i < STREAMS - 1)
            memcpy(jump_table + 2 * i, &(uint16_t){(uint16_t)(end - to)}, sizeof(uint16_t));
        to = end;
    }
    const uint64_t header =
        HUFFMAN_LITERALS_OF_18_BIT_SIZES | text.size << 4 | (uint64_t)(to - weights) << 22;
    memcpy(literals, &header, LITERALS_HEADER_BYTES);
    *to++ = 0; /* No matches follow. */
    put_block_header(start, COMPRESSED_BLOCK, (size_t)(to - literals), is_last);
    return to;
}

char *sw_pq_put_frame(sw_str plain, size_t packed_from, sw_alphabet alphabet, char *to)
{
    sw_store32(to, FRAME_MAGIC);
    to[4] = (char)ONE_SEGMENT_OF_32_BIT_SIZE;
    sw_store32(to + 5, (uint32_t)plain.size);
    to += 9;
    size_t at = 0;
    do {
        const size_t size = SW_MIN(packed_from - at, BLOCK_BYTES);
        put_block_header(to, RAW_BLOCK, size, at + size == plain.size);
        to = mempcpy(to + BLOCK_HEADER_BYTES, plain.data + at, size);
        at += size;
    } while (at < packed_from);
    if (at < plain.size)
        alphabet = complete(alphabet, sw_alphabet_bits(alphabet));
    /* Blocks are of even size, so that the last is not too short for its four streams. */
    for (size_t blocks = (plain.size - at + BLOCK_BYTES - 1) / BLOCK_BYTES; blocks; blocks--) {
        const size_t size = (plain.size - at) / blocks;
        to = put_packed_block((sw_str){plain.data + at, size}, alphabet, blocks == 1, to);
        at += size;
    }
    return to;
}
