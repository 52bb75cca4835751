/* One plain loop copies words out of each text. A second has no branch and no load but those, so that the
 * compiler can give each row a lane of a vector. */
#include "io/text/short_values.h"

#include "core/calendar.h"
#include "core/digits.h"

typedef struct {
    uint64_t sizes[SW_SHORT_ROWS], first[SW_SHORT_ROWS], second[SW_SHORT_ROWS];
    uint64_t clock[SW_SHORT_ROWS], fraction[SW_SHORT_ROWS];
    uint64_t wrong[SW_SHORT_ROWS]; /* Not zero for a row that was not read. */
} words;

SW_INLINE uint64_t all_if(bool condition)
{
    return -(uint64_t)condition;
}

SW_VECTORIZED static size_t list_missed(const sw_short_texts *from, const uint64_t *wrong)
{
    const size_t rows = from->rows;
    uint8_t is_missed[SW_SHORT_ROWS], any = 0;
    for (size_t row = 0; row < rows; row++)
        any |= is_missed[row] = (wrong[row] != 0) & from->valid[row];
    size_t count = 0;
    for (size_t row = 0; any && row < rows; row++) {
        from->missed[count] = (uint32_t)row;
        count += is_missed[row];
    }
    return count;
}

/* The first eight bytes and the last eight, which overlap. */
static void load_ends(const sw_short_texts *from, words *restrict to)
{
    const sw_str *texts = from->texts;
    for (size_t row = 0, rows = from->rows; row < rows; row++) {
        to->sizes[row] = texts[row].size;
        to->first[row] = sw_load64(texts[row].data);
        to->second[row] = sw_load64(texts[row].data + SW_MAX(texts[row].size, 8) - 8);
    }
}

/* A text as 16 digits, with zeros put first and in the place of a minus. */
typedef struct {
    uint64_t high, low;
    uint64_t negative; /* All ones, or none. */
    uint64_t start;    /* Its first bytes after the minus, with digits as 0 to 9. */
    uint64_t size;     /* After the minus. */
    uint64_t wrong;
} aligned_text;

SW_INLINE aligned_text align(const words *from, size_t row)
{
    const uint64_t size = from->sizes[row], is_long = all_if(size > 8);
    const uint64_t negative = all_if((from->first[row] & 0xff) == '-');
    const uint64_t first = (from->first[row] ^ SW_ZERO_DIGITS) & ~(negative & 0xff);
    const uint64_t leading = first << (-size * 8 & 63);
    return (aligned_text){.high = leading & is_long,
                          .low = size > 8 ? from->second[row] ^ SW_ZERO_DIGITS : leading,
                          .negative = negative,
                          .start = first >> (negative & 8),
                          .size = size + negative,
                          .wrong = all_if(size > 16) | all_if(size + negative - 1 > 15)};
}

SW_INLINE uint64_t join_16_digits(uint64_t high, uint64_t low)
{
    return sw_join_digits(high) * 100000000 + sw_join_digits(low);
}

SW_VECTORIZED static void make_ints(words *restrict from, size_t rows, int64_t *restrict values)
{
    for (size_t row = 0; row < rows; row++) {
        const aligned_text text = align(from, row);
        const uint64_t has_zero_pad = all_if(!(text.start & 0xff)) & (text.size - 1);
        from->wrong[row] = text.wrong | sw_non_digits(text.high) | sw_non_digits(text.low) | has_zero_pad;
        values[row] = (int64_t)((join_16_digits(text.high, text.low) ^ text.negative) - text.negative);
    }
}

size_t sw_read_short_ints(const sw_short_texts *from, int64_t *values)
{
    words loaded;
    load_ends(from, &loaded);
    make_ints(&loaded, from->rows, values);
    return list_missed(from, loaded.wrong);
}

/* The mark is read as a zero digit, and then taken out: 12.5 is 1205 - 9 * 10 * 12, over 10. All is exact but
 * the last division. */
SW_VECTORIZED static void make_floats(words *restrict from, size_t rows, char mark, double *restrict values)
{
    const uint64_t marks = (uint64_t)(mark ^ '0') * 0x0101010101010101U;
    for (size_t row = 0; row < rows; row++) {
        const aligned_text text = align(from, row);
        const uint64_t high_mark = sw_non_digits(text.high) >> 7, low_mark = sw_non_digits(text.low) >> 7;
        const uint64_t high_byte = (high_mark << 8) - high_mark, low_byte = (low_mark << 8) - low_mark;
        const uint64_t one_mark = high_mark | low_mark << 1, start_marks = sw_non_digits(text.start);
        const uint64_t digits = join_16_digits(text.high & ~high_byte, text.low & ~low_byte);
        const uint64_t has_zero_pad =
            all_if(!((text.start & 0xff) | (start_marks & 0x8000))) & (text.size - 1);
        from->wrong[row] = text.wrong | (one_mark & (one_mark - 1)) | ((text.high ^ marks) & high_byte) |
                           ((text.low ^ marks) & low_byte) | (start_marks & 0x80) | has_zero_pad |
                           all_if(text.size > 15);
        const double place = sw_small_to_double(join_16_digits(high_mark, low_mark)),
                     scale = one_mark ? place : 1;
        const double spread = sw_small_to_double(digits),
                     whole = sw_small_to_double(sw_round_small(spread / (10 * scale)));
        const sw_float_bits magnitude = {.value = (spread - 9 * place * whole) / scale};
        values[row] = (sw_float_bits){.bits = magnitude.bits | text.negative << 63}.value;
    }
}

size_t sw_read_short_floats(const sw_short_texts *from, char mark, double *values)
{
    words loaded;
    load_ends(from, &loaded);
    make_floats(&loaded, from->rows, mark, values);
    return list_missed(from, loaded.wrong);
}

typedef struct {
    uint64_t first, second, third, wrong;
} three_pairs;

/* 12:34:56, with `mark` for the colons. */
SW_INLINE three_pairs split_pairs(uint64_t text, char mark)
{
    const uint64_t word = text ^ (0x3030003030003030U | (uint64_t)mark * 0x0000010000010000U);
    const uint64_t pairs = word * 10 + (word >> 8);
    return (three_pairs){pairs & 0xff, pairs >> 24 & 0xff, pairs >> 48 & 0xff,
                         sw_non_digits(word) | (word & 0x0000ff0000ff0000U)};
}

/* From bytes 0 to 7 and 3 to 10 of the text. It leaves February 29 to others. Years start in March, as in
 * core/calendar.h, and each division is a product and a shift. */
SW_INLINE uint64_t days_of(uint64_t first, uint64_t second, uint64_t *wrong)
{
    const uint64_t century = (first ^ SW_ZERO_DIGITS) & 0xffff;
    const three_pairs date = split_pairs((first >> 16 & 0xff) | second << 8, '-');
    const uint64_t month = date.second, day = date.third, is_early = all_if(month <= 2);
    const uint64_t month_days = month == 2 ? 28 : 30 + ((month + month / 8) & 1);
    *wrong = date.wrong | sw_non_digits(century) | all_if(month - 1 >= 12) | all_if(day - 1 >= month_days);
    const uint64_t year = (century & 0xff) * 1000 + (century >> 8) * 100 + date.first + 400 + is_early;
    const uint64_t centuries = year * 5243 >> 19,
                   day_of_year = ((979 * (month + (is_early & 12)) - 2919) >> 5) + day - 1;
    return year * 365 + year / 4 - centuries + centuries / 4 + day_of_year - SW_ERA_DAYS -
           SW_EPOCH_FROM_ERA_START;
}

SW_VECTORIZED static void make_dates(words *restrict from, size_t rows, int64_t *restrict values)
{
    for (size_t row = 0; row < rows; row++) {
        uint64_t wrong = 0;
        values[row] = (int64_t)days_of(from->first[row], from->second[row] >> 8, &wrong);
        from->wrong[row] = wrong | (from->sizes[row] ^ 10);
    }
}

size_t sw_read_short_dates(const sw_short_texts *from, int64_t *values)
{
    words loaded;
    load_ends(from, &loaded);
    make_dates(&loaded, from->rows, values);
    return list_missed(from, loaded.wrong);
}

SW_VECTORIZED static void make_timestamps(words *restrict from, size_t rows, int64_t *restrict micros)
{
    for (size_t row = 0; row < rows; row++) {
        uint64_t wrong = 0;
        const uint64_t days = days_of(from->first[row], from->second[row], &wrong);
        const three_pairs clock = split_pairs(from->clock[row], ':');
        const uint64_t between = from->second[row] >> 56, tail_size = from->sizes[row] - 19;
        /* The point, then the digits, then zeros. */
        const uint64_t tail = from->fraction[row] ^ (SW_ZERO_DIGITS ^ '0' ^ '.');
        const uint64_t fraction = tail ^ (tail >> (tail_size * 8 & 63) << (tail_size * 8 & 63));
        from->wrong[row] = wrong | clock.wrong | (all_if(between != 'T') & (between ^ ' ')) |
                           all_if(clock.first > 23) | all_if(clock.second > 59) | all_if(clock.third > 59) |
                           all_if(tail_size > 7) | all_if(tail_size == 1) | sw_non_digits(fraction) |
                           (fraction & 0xff);
        const uint64_t seconds = days * SW_DAY_SECONDS + clock.first * 3600 + clock.second * 60 + clock.third;
        micros[row] = (int64_t)(seconds * 1000000 + sw_join_digits(fraction << 8));
    }
}

size_t sw_read_short_timestamps(const sw_short_texts *from, bool ends_in_z, int64_t *micros)
{
    words loaded;
    const sw_str *texts = from->texts;
    const size_t rows = from->rows;
    for (size_t row = 0; row < rows; row++) {
        const sw_str text = texts[row];
        loaded.sizes[row] = !ends_in_z                                     ? text.size
                            : text.size && text.data[text.size - 1] == 'Z' ? text.size - 1
                                                                           : 0;
        loaded.first[row] = sw_load64(text.data);
        loaded.second[row] = sw_load64(text.data + 3);
        loaded.clock[row] = sw_load64(text.data + 11);
        loaded.fraction[row] = sw_load64(text.data + 19);
    }
    make_timestamps(&loaded, rows, micros);
    return list_missed(from, loaded.wrong);
}
