/* A new group starts with the fold's identity, so the row loops need not tell new groups from old. */
#include "exec/aggregate/fold.h"

#include <math.h>

#include "core/rank.h"

int sw_fold_width(sw_fold fold)
{
    static const int widths[] = {
        [SW_FOLD_SUM] = 1,  [SW_FOLD_MIN] = 1,     [SW_FOLD_MAX] = 1,      [SW_FOLD_FIRST] = 2,
        [SW_FOLD_LAST] = 2, [SW_FOLD_MOMENTS] = 3, [SW_FOLD_COMOMENTS] = 6};
    return widths[fold];
}

SW_VECTORIZED static size_t count_changes(const uint32_t *ids, size_t rows)
{
    uint32_t changes = 0;
    for (size_t i = 1; i < rows; i++)
        changes += ids[i] != ids[i - 1];
    return changes;
}

void sw_fold_find_runs(sw_fold_step *step, uint32_t *space)
{
    const size_t changes = count_changes(step->ids, step->rows);
    if (changes >= SW_FOLD_RUNS_MAX)
        return;
    size_t found = 0;
    for (uint32_t row = 1; found < changes; row++) {
        space[found] = row;
        found += step->ids[row] != step->ids[row - 1];
    }
    space[found] = (uint32_t)step->rows;
    step->run_ends = space;
}

static void start_groups(const sw_fold_step *step, int column, sw_value identity)
{
    sw_column_set(&step->states[column], step->old_groups, step->groups - step->old_groups, identity);
}

/* A state is null until a row brings a value. While no row has been null, none is kept track of. */
static void merge_validity(const sw_fold_step *step)
{
    sw_column *state = step->states;
    const uint8_t *restrict valid = step->from->valid;
    if (!valid && !state->has_nulls)
        return;
    sw_column_admit_nulls(state, step->old_groups);
    uint8_t *restrict seen = state->valid;
    memset(seen + step->old_groups, 0, step->groups - step->old_groups);
    if (step->groups <= step->rows * 8 && !memchr(seen, 0, step->groups))
        return;
    for (size_t i = 0; i < step->rows; i++)
        seen[step->ids[i]] |= valid ? valid[i] : 1;
}

SW_VECTORIZED static void replace_nulls(const int64_t *restrict words, const uint8_t *restrict valid,
                                        size_t rows, int64_t identity, int64_t *restrict out)
{
    for (size_t i = 0; i < rows; i++)
        out[i] = identity ^ ((words[i] ^ identity) & -(int64_t)valid[i]);
}

SW_INLINE int64_t merge_words(sw_fold fold, bool floats, int64_t state, int64_t word)
{
    if (fold == SW_FOLD_SUM && !floats)
        return (int64_t)((uint64_t)state + (uint64_t)word);
    if (fold == SW_FOLD_SUM)
        return (sw_value){.f = (sw_value){.i = state}.f + (sw_value){.i = word}.f}.i;
    const int64_t old_rank = floats ? sw_float_rank(state) : state,
                  new_rank = floats ? sw_float_rank(word) : word;
    return (fold == SW_FOLD_MIN ? new_rank < old_rank : new_rank > old_rank) ? word : state;
}

/* Rows of one group would each wait for the one before, so they are spread over several copies of its
 * state. The number of copies is fixed, so that a float sum is the same on every CPU. */
enum { CHAINS = 16, FEW_GROUPS = 8 };

typedef struct {
    const int64_t *words;
    int64_t identity, *states;
} word_fold;

SW_INLINE void fold_runs(sw_fold fold, bool floats, const sw_fold_step *step, word_fold in)
{
    size_t i = 0;
    for (const uint32_t *end = step->run_ends; i < step->rows; end++) {
        int64_t copies[CHAINS], *state = &in.states[step->ids[i]], merged = *state;
        for (size_t j = 0; j < CHAINS; j++)
            copies[j] = in.identity;
        for (; i + CHAINS <= *end; i += CHAINS)
#pragma GCC unroll 1
            for (size_t j = 0; j < CHAINS; j++)
                copies[j] = merge_words(fold, floats, copies[j], in.words[i + j]);
        for (size_t j = 0; j < CHAINS; j++)
            merged = merge_words(fold, floats, merged, copies[j]);
        for (; i < *end; i++)
            merged = merge_words(fold, floats, merged, in.words[i]);
        *state = merged;
    }
}

SW_INLINE void fold_words_as(sw_fold fold, bool floats, const sw_fold_step *step, word_fold in)
{
    if (step->run_ends) {
        fold_runs(fold, floats, step, in);
        return;
    }
    int64_t *restrict states = in.states;
    const int64_t *restrict words = in.words;
    const uint32_t *restrict ids = step->ids;
    const size_t rows = step->rows;
    size_t i = 0;
    if (step->groups <= FEW_GROUPS) {
        int64_t copies[FEW_GROUPS * CHAINS];
        for (size_t j = 0; j < step->groups * CHAINS; j++)
            copies[j] = in.identity;
        for (; i + CHAINS <= rows; i += CHAINS) {
            for (size_t j = 0; j < CHAINS; j++) {
                int64_t *copy = &copies[(size_t)ids[i + j] * CHAINS + j];
                *copy = merge_words(fold, floats, *copy, words[i + j]);
            }
        }
        for (size_t j = 0; j < step->groups * CHAINS; j++)
            states[j / CHAINS] = merge_words(fold, floats, states[j / CHAINS], copies[j]);
    }
#pragma GCC unroll 4
    for (; i < rows; i++)
        states[ids[i]] = merge_words(fold, floats, states[ids[i]], words[i]);
}

SW_VECTORIZED static void fold_valid_words(sw_fold fold, bool floats, const sw_fold_step *step, word_fold in)
{
    if (fold == SW_FOLD_SUM && floats)
        fold_words_as(SW_FOLD_SUM, true, step, in);
    else if (fold == SW_FOLD_SUM)
        fold_words_as(SW_FOLD_SUM, false, step, in);
    else if (fold == SW_FOLD_MIN && floats)
        fold_words_as(SW_FOLD_MIN, true, step, in);
    else if (fold == SW_FOLD_MIN)
        fold_words_as(SW_FOLD_MIN, false, step, in);
    else if (floats)
        fold_words_as(SW_FOLD_MAX, true, step, in);
    else
        fold_words_as(SW_FOLD_MAX, false, step, in);
}

static void fold_words(sw_fold fold, const sw_fold_step *step)
{
    const bool floats = step->from->storage == SW_FLOATS;
    const sw_value int_identity = {.i = fold == SW_FOLD_SUM   ? 0
                                        : fold == SW_FOLD_MIN ? INT64_MAX
                                                              : INT64_MIN};
    const sw_value float_identity = {.f = fold == SW_FOLD_SUM ? -0.0 : fold == SW_FOLD_MIN ? NAN : -INFINITY};
    const sw_value identity = floats ? float_identity : int_identity;
    start_groups(step, 0, identity);
    merge_validity(step);
    int64_t filled[SW_BATCH_ROWS];
    word_fold in = {step->from->ints, identity.i, step->states->ints};
    if (step->from->valid) {
        replace_nulls(in.words, step->from->valid, step->rows, identity.i, filled);
        in.words = filled;
    }
    fold_valid_words(fold, floats, step, in);
}

/* Gives their low words, if all are so small that a batch of them cannot overflow one. */
SW_VECTORIZED static bool narrow_wides(const int64_t *restrict halves, size_t rows, int64_t *restrict words)
{
    uint64_t too_large = 0;
    for (size_t i = 0; i < rows; i++) {
        const int64_t low = halves[2 * i], high = halves[2 * i + 1];
        words[i] = low;
        too_large |= (uint64_t)(high ^ low >> 51) | (uint64_t)(high ^ low >> 63);
    }
    return !too_large;
}

/* With few groups, the batch is summed in words, and only the sums are added as wides. */
static bool sum_narrow(const sw_fold_step *step, bool *overflow)
{
    int64_t words[SW_BATCH_ROWS], filled[SW_BATCH_ROWS], sums[SW_BATCH_ROWS / 2];
    if (step->groups > step->rows / 2 || !narrow_wides(step->from->ints, step->rows, words))
        return false;
    if (step->from->valid)
        replace_nulls(words, step->from->valid, step->rows, 0, filled);
    memset(sums, 0, step->groups * sizeof *sums);
    fold_valid_words(SW_FOLD_SUM, false, step, (word_fold){step->from->valid ? filled : words, 0, sums});
    sw_wide *states = step->states->wides;
    for (size_t group = 0; group < step->groups; group++)
        *overflow |= __builtin_add_overflow(states[group], sums[group], &states[group]);
    return true;
}

static sw_status sum_wides(const sw_fold_step *step)
{
    start_groups(step, 0, (sw_value){.w = 0});
    merge_validity(step);
    sw_wide *restrict states = step->states->wides;
    const sw_vector from = *step->from;
    bool overflow = false;
    for (size_t i = sum_narrow(step, &overflow) ? step->rows : 0; i < step->rows; i++) {
        const sw_wide value = from.valid ? from.wides[i] & -(sw_wide)from.valid[i] : from.wides[i];
        sw_wide sum;
        overflow |= __builtin_add_overflow(states[step->ids[i]], value, &sum);
        states[step->ids[i]] = sum;
    }
    return overflow ? sw_fail(sw_heap_ctx(step->states->heap), SW_DATA,
                              "overflow: a sum has more than %d digits", SW_DECIMAL_DIGITS)
                    : SW_OK;
}

/* A string goes where the group's last one was if it fits, so that replacing leaves little garbage. */
static sw_status take_value(sw_column *state, uint32_t group, const sw_vector *from, size_t row)
{
    state->valid[group] = sw_is_valid(from, row);
    if (state->storage == SW_BOOLS) {
        state->bools[group] = from->bools[row];
    } else if (state->storage == SW_WIDES) {
        state->wides[group] = from->wides[row];
    } else if (state->storage != SW_STRS) {
        state->ints[group] = from->ints[row];
    } else if (state->valid[group]) {
        const sw_str text = from->strs[row];
        sw_str *kept = &state->strs[group];
        if (text.size > kept->size) {
            char *room = sw_arena_take(&state->text, text.size);
            SW_NEED(sw_heap_ctx(state->heap), room);
            kept->data = room;
        }
        if (text.size)
            memcpy((char *)kept->data, text.data, text.size);
        kept->size = text.size;
    }
    return SW_OK;
}

SW_INLINE int compare_with_state(const sw_vector *from, size_t row, const sw_column *state, uint32_t group)
{
    if (from->storage == SW_STRS)
        return sw_str_compare(from->strs[row], state->strs[group]);
    if (from->storage == SW_BOOLS)
        return from->bools[row] - state->bools[group];
    return (from->wides[row] > state->wides[group]) - (from->wides[row] < state->wides[group]);
}

static sw_status fold_extremes(sw_fold fold, const sw_fold_step *step)
{
    sw_column *state = step->states;
    start_groups(step, 0, (sw_value){.is_null = true});
    const int sign = fold == SW_FOLD_MIN ? -1 : 1;
    for (size_t i = 0; i < step->rows; i++) {
        const uint32_t group = step->ids[i];
        if (sw_is_valid(step->from, i) &&
            (!state->valid[group] || sign * compare_with_state(step->from, i, state, group) > 0))
            SW_TRY(take_value(state, group, step->from, i));
    }
    return SW_OK;
}

static sw_status fold_by_position(sw_fold fold, const sw_fold_step *step)
{
    fold_words(fold == SW_FOLD_FIRST ? SW_FOLD_MIN : SW_FOLD_MAX, step);
    start_groups(step, 1, (sw_value){.is_null = true});
    uint8_t wins[SW_BATCH_ROWS] = {0};
    uint32_t winners[SW_BATCH_ROWS + 1];
    for (size_t i = 0; i < step->rows; i++)
        wins[i] = step->from->ints[i] == step->states->ints[step->ids[i]];
    const size_t count = sw_select(wins, step->rows, winners);
    for (size_t i = 0; i < count; i++)
        SW_TRY(take_value(&step->states[1], step->ids[winners[i]], &step->from[1], winners[i]));
    return SW_OK;
}

/* Chan's update: the columns are a count, `means` means, and a sum of products for each pair. */
SW_INLINE void fold_moments(const sw_fold_step *step, int means)
{
    static const int pairs[][2] = {{0, 0}, {1, 1}, {0, 1}};
    const int products = means == 1 ? 1 : 3;
    const double *from[6];
    double *states[6];
    for (int column = 0; column < 1 + means + products; column++) {
        start_groups(step, column, (sw_value){.f = 0});
        from[column] = step->from[column].floats;
        states[column] = step->states[column].floats;
    }
    for (size_t i = 0; i < step->rows; i++) {
        const uint32_t group = step->ids[i];
        const double before = states[0][group], added = from[0][i];
        if (added == 0)
            continue;
        const double share = added / (before + added);
        double gaps[2];
        states[0][group] = before + added;
        for (int j = 0; j < means; j++) {
            gaps[j] = from[1 + j][i] - states[1 + j][group];
            states[1 + j][group] += gaps[j] * share;
        }
        for (int j = 0; j < products; j++)
            states[1 + means + j][group] +=
                from[1 + means + j][i] + gaps[pairs[j][0]] * (before * share) * gaps[pairs[j][1]];
    }
}

sw_status sw_fold_rows(sw_fold fold, const sw_fold_step *step)
{
    const sw_storage storage = step->from->storage;
    if (fold == SW_FOLD_FIRST || fold == SW_FOLD_LAST)
        return fold_by_position(fold, step);
    if (fold == SW_FOLD_MOMENTS)
        fold_moments(step, 1);
    else if (fold == SW_FOLD_COMOMENTS)
        fold_moments(step, 2);
    else if (storage == SW_INTS || storage == SW_FLOATS)
        fold_words(fold, step);
    else if (fold != SW_FOLD_SUM)
        return fold_extremes(fold, step);
    else if (storage == SW_WIDES)
        return sum_wides(step);
    else
        start_groups(step, 0, (sw_value){.is_null = true}); /* Only the null type sums as bytes. */
    return SW_OK;
}
