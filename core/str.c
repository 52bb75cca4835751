#include "core/str.h"

const char sw_zeros[128];
const unsigned char sw_ones_then_zeros[64] = {[0 ... 31] = 0xff};

static char lower(char c)
{
    return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c;
}

static sw_str trimmed(const char *text)
{
    sw_str name = sw_str_of(text + strspn(text, " \t"));
    while (name.size && (name.data[name.size - 1] == ' ' || name.data[name.size - 1] == '\t'))
        name.size--;
    return name;
}

bool sw_names_alike(const char *a, const char *b)
{
    const sw_str x = trimmed(a), y = trimmed(b);
    if (x.size != y.size)
        return false;
    for (size_t i = 0; i < x.size; i++)
        if (lower(x.data[i]) != lower(y.data[i]))
            return false;
    return true;
}

enum { COMPARED_BYTES = 64 };

/* Edits from one name to the other, ignoring case; a swap of two neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b)
{
    const size_t a_size = strnlen(a, COMPARED_BYTES), b_size = strnlen(b, COMPARED_BYTES);
    uint8_t cost[COMPARED_BYTES + 1][COMPARED_BYTES + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (!i || !j) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int best = SW_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = SW_MIN(best, cost[i - 1][j - 1] + (lower(a[i - 1]) != lower(b[j - 1])));
            if (i > 1 && j > 1 && lower(a[i - 1]) == lower(b[j - 2]) && lower(a[i - 2]) == lower(b[j - 1]))
                best = SW_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_size][b_size];
}

void sw_suggest(sw_suggestion *suggestion, const char *candidate)
{
    const size_t distance = edit_distance(suggestion->wanted, candidate);
    const size_t longer = SW_MAX(strlen(suggestion->wanted), strlen(candidate));
    if (distance <= (longer + 1) / 3 && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

bool sw_names_hold(sw_names names, const char *name)
{
    for (int i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return true;
    return false;
}
