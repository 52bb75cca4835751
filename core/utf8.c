/* Checks UTF-8, and makes any bytes safe for a message. */
#include <stdio.h>

#include "core/text.h"

enum { STRETCH = 256, LOOK_BACK = 3 };

SW_INLINE bool is_continuation(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

/* Second bytes that would make an overlong form, a surrogate, or a code point past U+10FFFF. */
SW_INLINE uint8_t is_bad_pair(uint8_t lead, uint8_t second)
{
    return ((lead == 0xe0) & (second < 0xa0)) | ((lead == 0xed) & (second > 0x9f)) |
           ((lead == 0xf0) & (second < 0x90)) | ((lead == 0xf4) & (second > 0x8f));
}

/* The size of the character at the start, or 0 if it is not valid. */
static size_t character_size(const uint8_t *bytes, size_t size)
{
    if (bytes[0] < 0x80)
        return 1;
    const size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || length > size || is_bad_pair(bytes[0], bytes[1]))
        return 0;
    for (size_t i = 1; i < length; i++)
        if (!is_continuation(bytes[i]))
            return 0;
    return length;
}

/* Goes on from `at` over whole stretches, judging each byte by the three before it. */
SW_VECTORIZED static size_t skip_valid_stretches(const uint8_t *bytes, size_t at, size_t size)
{
    for (; at + STRETCH <= size; at += STRETCH) {
        const uint8_t *here = bytes + at;
        uint8_t seen = here[-1] | here[-2] | here[-3], wrong = 0;
        for (int i = 0; i < STRETCH; i++)
            seen |= here[i];
        if (seen < 0x80)
            continue;
        for (int i = 0; i < STRETCH; i++) {
            const uint8_t must_continue =
                (here[i - 1] >= 0xc0) | (here[i - 2] >= 0xe0) | (here[i - 3] >= 0xf0);
            wrong |= must_continue ^ is_continuation(here[i]);
            wrong |= ((here[i] & 0xfe) == 0xc0) | (here[i] > 0xf4) | is_bad_pair(here[i - 1], here[i]);
        }
        if (wrong)
            break;
    }
    return at;
}

/* Walks characters from `at` until one is invalid, or `until` is reached. */
static size_t skip_characters(const uint8_t *bytes, size_t at, size_t until, size_t size)
{
    while (at < until) {
        const bool ascii_word = at + 8 <= size && !(sw_load64(bytes + at) & 0x8080808080808080U);
        const size_t length = ascii_word ? 8 : character_size(bytes + at, size - at);
        if (!length)
            break;
        at += length;
    }
    return at;
}

size_t sw_utf8_valid_size(sw_str text)
{
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t at = 0;
    if (text.size > STRETCH) {
        at = skip_characters(bytes, 0, LOOK_BACK, text.size);
        if (at < LOOK_BACK)
            return at;
        /* The last character of the stretches may be unfinished, so look at it again. */
        at = skip_valid_stretches(bytes, at, text.size) - 1;
        while (is_continuation(bytes[at]))
            at--;
    }
    return skip_characters(bytes, at, text.size, text.size);
}

sw_excerpt_text sw_excerpt(sw_str text)
{
    sw_excerpt_text excerpt = {{0}};
    const uint8_t *bytes = (const uint8_t *)text.data;
    const size_t room = sizeof excerpt.text - sizeof "\\xff...";
    size_t at = 0, used = 0;
    while (at < text.size && used <= room) {
        const size_t length = character_size(bytes + at, text.size - at);
        const bool is_control = bytes[at] < ' ' || bytes[at] == 0x7f ||
                                (length == 2 && bytes[at] == 0xc2 && bytes[at + 1] < 0xa0);
        if (length && !is_control) {
            memcpy(excerpt.text + used, bytes + at, length);
            used += length;
            at += length;
        } else {
            used += (size_t)snprintf(excerpt.text + used, sizeof "\\xff", "\\x%02x", bytes[at++]);
        }
    }
    if (at < text.size)
        memcpy(excerpt.text + used, "...", sizeof "...");
    return excerpt;
}
