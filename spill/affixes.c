#include "spill/affixes.h"

enum {
    SAVED_BYTES_MIN = 6,
    TRIMMED_BYTES_MAX = 256, /* A longer string would gain little, and be held twice when it is read. */
};

static void narrow_to(sw_affixes *shared, sw_str text)
{
    const char *end = text.data + text.size, *suffix_end = shared->suffix.data + shared->suffix.size;
    size_t front = 0, back = 0;
    while (front < SW_MIN(shared->prefix.size, text.size) && text.data[front] == shared->prefix.data[front])
        front++;
    while (back < SW_MIN(shared->suffix.size, text.size) && *(end - back - 1) == *(suffix_end - back - 1))
        back++;
    *shared = (sw_affixes){{text.data, front}, {end - back, back}};
}

bool sw_affixes_find(const sw_vector *strs, size_t rows, sw_affixes *found)
{
    size_t count = 0, bytes = 0, shortest = SIZE_MAX;
    for (size_t row = 0; row < rows; row += rows / SW_AFFIX_SAMPLE_ROWS + 1) {
        const sw_str text = strs->strs[row];
        if (!sw_is_valid(strs, row) || !text.size)
            continue;
        const size_t most = SW_MIN(text.size, SW_AFFIX_BYTES_MAX);
        if (!count++)
            *found = (sw_affixes){{text.data, most}, {text.data + text.size - most, most}};
        narrow_to(found, text);
        bytes += text.size;
        shortest = SW_MIN(shortest, text.size);
    }
    if (count < SW_AFFIX_SAMPLE_ROWS / 4)
        return false;
    const size_t overlap = found->suffix.size - SW_MIN(found->suffix.size, shortest - found->prefix.size);
    found->suffix = (sw_str){found->suffix.data + overlap, found->suffix.size - overlap};
    return found->prefix.size + found->suffix.size >= SW_MAX(SAVED_BYTES_MIN, bytes / count / 4);
}

SW_VECTORIZED static void trim(sw_affixes affixes, const sw_str *restrict strs, size_t rows,
                               sw_str *restrict stored, int64_t *restrict sizes)
{
    const size_t front = affixes.prefix.size, back = affixes.suffix.size;
    const sw_str_block prefix = SW_STR_BLOCK_AT(affixes.prefix.data), prefix_mask = SW_STR_BLOCK_MASK(front);
    const sw_str_block suffix = SW_STR_BLOCK_AT(affixes.suffix.data), suffix_mask = SW_STR_BLOCK_MASK(back);
    for (size_t row = 0; row < rows; row++) {
        sw_prefetch_strs(strs, row, rows);
        const sw_str text = strs[row];
        const char *tail = text.data + text.size - SW_MIN(text.size, back);
        const sw_str_block differs = ((SW_STR_BLOCK_AT(text.data) ^ prefix) & prefix_mask) |
                                     ((SW_STR_BLOCK_AT(tail) ^ suffix) & suffix_mask);
        const bool fits = text.size - front - back <= TRIMMED_BYTES_MAX;
        const size_t has_them = -(size_t)(fits & !(differs[0] | differs[1] | differs[2] | differs[3]));
        stored[row] = (sw_str){text.data + (front & has_them), text.size - ((front + back) & has_them)};
        sizes[row] = (int64_t)(stored[row].size ^ has_them);
    }
}

void sw_affixes_trim(sw_affixes affixes, const sw_str *strs, size_t rows, sw_str *stored, int64_t *sizes)
{
    trim(affixes, strs, rows, stored, sizes);
}

SW_VECTORIZED static sw_affix_bytes count_bytes(const int64_t *sizes, size_t rows, size_t affix_bytes)
{
    size_t left_out = 0, stored = 0;
    for (size_t row = 0; row < rows; row++) {
        const size_t is_trimmed = (size_t)(sizes[row] >> 63);
        left_out += affix_bytes & is_trimmed;
        stored += (size_t)~sizes[row] & is_trimmed;
    }
    return (sw_affix_bytes){left_out, left_out + stored};
}

void sw_affixes_count(sw_affixes affixes, const int64_t *sizes, size_t rows, sw_affix_bytes *sums)
{
    const sw_affix_bytes more = count_bytes(sizes, rows, affixes.prefix.size + affixes.suffix.size);
    *sums = (sw_affix_bytes){sums->left_out + more.left_out, sums->restored + more.restored};
}

char *sw_affixes_put(sw_affixes affixes, char *out)
{
    *out++ = (char)affixes.prefix.size;
    *out++ = (char)affixes.suffix.size;
    return sw_copy_padded(sw_copy_padded(out, affixes.prefix), affixes.suffix);
}

const char *sw_affixes_get(const char *in, sw_affixes *affixes)
{
    const size_t front = (uint8_t)in[0], back = (uint8_t)in[1];
    *affixes = (sw_affixes){{in + 2, front}, {in + 2 + front, back}};
    return in + 2 + front + back;
}

SW_VECTORIZED static void restore(sw_affixes affixes, sw_str *restrict strs, size_t rows, char *restrict to)
{
    const sw_str_block prefix = SW_STR_BLOCK_AT(affixes.prefix.data);
    const sw_str_block suffix = SW_STR_BLOCK_AT(affixes.suffix.data);
    for (size_t row = 0; row < rows; row++) {
        if ((int64_t)strs[row].size >= 0)
            continue;
        memcpy(to, &prefix, sizeof prefix);
        char *tail = sw_copy_padded(to + affixes.prefix.size, (sw_str){strs[row].data, ~strs[row].size});
        memcpy(tail, &suffix, sizeof suffix);
        strs[row] = (sw_str){to, (size_t)(tail + affixes.suffix.size - to)};
        to = tail + affixes.suffix.size;
    }
}

void sw_affixes_restore(sw_affixes affixes, sw_str *strs, size_t rows, char *space)
{
    restore(affixes, strs, rows, space);
}
