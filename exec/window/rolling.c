/* Rolling sums, means and deviations. Nothing is ever subtracted, so a huge or infinite value leaves no
 * trace once it is out of the window.
 *
 * The window is a queue made of two stacks. New rows join one running total, the back. When the oldest row
 * of the back must leave, the back becomes the front, whose rows are read again, a chunk at a time, to get
 * the total from each row to the front's end. The window is one of those plus the back.
 * Memory: one chunk, and one total for each chunk in the window. */
#include <math.h>

#include "core/calendar.h"
#include "core/cast.h"
#include "exec/aggregate/functions.h"
#include "exec/window/calls.h"

enum { CHUNK_ROWS = 2048 };

typedef enum { FLOAT_SUM, EXACT_SUM, MOMENTS } total_kind;

/* A kind uses only some fields. A union would keep them out of registers, and stall each copy. */
typedef struct {
    int64_t count;
    bool overflowed;
    double sum; /* The mean, for moments. */
    double squares;
    sw_wide exact;
} total;

typedef struct {
    sw_window_call call;
    int64_t tail, split, head; /* The front is rows [tail, split), and the back [split, head). */

    total open, closed;    /* The back's last chunk, and its full chunks. */
    sw_buffer back_chunks; /* The total of each full one. */

    sw_buffer front_chunks; /* From each chunk but the first to the front's end. */
    size_t next_chunk;
    int64_t loaded, loaded_end; /* The rows of the front's first chunk. */
    total to_split[CHUNK_ROWS];
    int64_t keys[CHUNK_ROWS];
} rolling;

SW_INLINE total total_of(total_kind kind, const sw_vector *x, size_t row)
{
    total one = {0};
    if (!sw_is_valid(x, row))
        return one;
    one.count = 1;
    if (kind == EXACT_SUM)
        one.exact = x->storage == SW_INTS ? x->ints[row] : x->wides[row];
    else
        one.sum = x->floats[row];
    return one;
}

SW_INLINE total merge(total_kind kind, total a, total b)
{
    if (kind == FLOAT_SUM) {
        a.sum += b.sum;
    } else if (kind == EXACT_SUM) {
        a.overflowed |= b.overflowed | __builtin_add_overflow(a.exact, b.exact, &a.exact);
    } else if (!a.count || !b.count) {
        return a.count ? a : b;
    } else {
        const double gap = b.sum - a.sum, share = (double)b.count / (double)(a.count + b.count);
        a.sum += gap * share;
        a.squares += b.squares + gap * gap * share * (double)a.count;
    }
    a.count += b.count;
    return a;
}

static inline void empty_back(rolling *window)
{
    window->split = window->head;
    window->open = window->closed = (total){0};
    window->back_chunks.size = 0;
}

static inline void restart_at(rolling *window, int64_t row)
{
    window->tail = window->head = window->loaded_end = row;
    empty_back(window);
}

SW_INLINE sw_status push(total_kind kind, rolling *window, total one)
{
    if (SW_UNLIKELY(window->head > window->split && (window->head - window->split) % CHUNK_ROWS == 0)) {
        window->back_chunks.heap = window->call.heap;
        SW_TRY(sw_buffer_append(&window->back_chunks, &window->open, sizeof(total)));
        window->closed = merge(kind, window->closed, window->open);
        window->open = (total){0};
    }
    window->open = merge(kind, window->open, one);
    window->head++;
    return SW_OK;
}

SW_INLINE void flip(total_kind kind, rolling *window)
{
    const sw_buffer chunks = window->back_chunks;
    window->back_chunks = window->front_chunks;
    window->front_chunks = chunks;
    total later = window->open, *totals = (total *)chunks.data;
    for (size_t i = chunks.size / sizeof(total); i--;) {
        const total own = totals[i];
        totals[i] = later;
        later = merge(kind, own, later);
    }
    window->next_chunk = 0;
    empty_back(window);
}

/* Makes the oldest row of a window that is not empty one of the loaded chunk. */
SW_INLINE sw_status load_front(total_kind kind, rolling *window)
{
    if (window->tail < window->loaded_end)
        return SW_OK;
    if (window->tail == window->split)
        flip(kind, window);
    const size_t count = (size_t)SW_MIN(window->split - window->tail, (int64_t)CHUNK_ROWS);
    window->loaded = window->tail;
    window->loaded_end = window->tail + (int64_t)count;
    sw_reader *trail = window->call.trail;
    for (size_t done = 0; done < count;) {
        SW_TRY(sw_reader_seek(trail, window->loaded + (int64_t)done));
        SW_ASSERT(sw_heap_ctx(window->call.heap), trail->batch);
        const sw_vector *columns = trail->batch->columns;
        for (size_t row = trail->row; row < trail->batch->rows && done < count; row++, done++) {
            window->to_split[done] = total_of(kind, &columns[0], row);
            if (window->call.options->has_order)
                window->keys[done] = columns[1].ints[row];
        }
    }
    total later = {0};
    if (window->loaded_end < window->split)
        later = ((total *)window->front_chunks.data)[window->next_chunk++];
    for (size_t i = count; i--;)
        window->to_split[i] = later = merge(kind, window->to_split[i], later);
    return SW_OK;
}

SW_INLINE total whole_window(total_kind kind, const rolling *window)
{
    total all = window->closed.count ? merge(kind, window->closed, window->open) : window->open;
    return window->tail < window->loaded_end
               ? merge(kind, window->to_split[window->tail - window->loaded], all)
               : all;
}

SW_INLINE sw_status slide_by_row(total_kind kind, rolling *window, const sw_vector *x, size_t row)
{
    if (window->head - window->tail == window->call.options->span) {
        SW_TRY(load_front(kind, window));
        window->tail++;
        if (window->tail < window->split)
            SW_TRY(load_front(kind, window));
    }
    return push(kind, window, total_of(kind, x, row));
}

/* Rows with an equal key are all in each other's window, so the first of them takes in the rest. */
SW_INLINE sw_status slide_to_key(total_kind kind, rolling *window, int64_t key, int64_t partition)
{
    const sw_window_options *options = window->call.options;
    const sw_wide too_old =
        (sw_wide)(options->months ? sw_add_months(key, -options->months) : key) - options->span;
    for (; window->tail < window->head; window->tail++) {
        SW_TRY(load_front(kind, window));
        if (window->keys[window->tail - window->loaded] > too_old)
            break;
    }
    sw_scout *scout = &window->call.scout;
    for (const sw_reader *reader = scout->reader;;) {
        if (!reader->batch || window->head >= reader->first + (int64_t)reader->batch->rows)
            SW_TRY(sw_scout_seek(scout, window->head));
        if (!reader->batch)
            return SW_OK;
        const size_t row = (size_t)(window->head - reader->first);
        const sw_vector *columns = reader->batch->columns + window->call.partition_count;
        if (columns[1].ints[row] != key || scout->partitions->firsts[row] != partition)
            return SW_OK;
        SW_TRY(push(kind, window, total_of(kind, &columns[0], row)));
    }
}

SW_INLINE sw_status roll(total_kind kind, bool averages, sw_window_call *call, const sw_window_rows *rows)
{
    rolling *window = (rolling *)call;
    const sw_vector *x = &rows->batch->columns[call->value];
    const bool by_key = call->options->has_order;
    const sw_vector *by = &rows->batch->columns[call->partition_count];
    const sw_column results = sw_window_results(call, rows, true);
    sw_wide least = 0, most = 0;
    sw_type_range(call->call.expr->type, &least, &most);
    const int64_t least_values = SW_MAX(call->options->least_values, kind == MOMENTS ? 2 : 1);
    for (size_t i = 0; i < rows->batch->rows; i++) {
        const int64_t row = rows->first + (int64_t)i;
        if (rows->partitions[i] == row)
            restart_at(window, row);
        if (!by_key)
            SW_TRY(slide_by_row(kind, window, x, i));
        else if (!sw_is_valid(by, i))
            restart_at(window, row + 1);
        else if (row == window->head)
            SW_TRY(slide_to_key(kind, window, by->ints[i], rows->partitions[i]));
        const total all = whole_window(kind, window);
        results.valid[i] = all.count >= least_values;
        if (kind == MOMENTS)
            results.floats[i] = sqrt(all.squares / (double)(all.count - 1));
        else if (kind == FLOAT_SUM)
            results.floats[i] = averages ? all.sum / (double)all.count : all.sum;
        else if (results.valid[i] && (all.overflowed || all.exact < least || all.exact > most))
            return sw_fail_overflow(sw_heap_ctx(call->heap), call->call.name, call->call.expr);
        else if (results.storage == SW_INTS)
            results.ints[i] = (int64_t)all.exact;
        else
            results.wides[i] = all.exact;
    }
    return SW_OK;
}

static sw_status roll_sum(sw_window_call *call, const sw_window_rows *rows)
{
    return call->call.expr->type.kind == SW_FLOAT ? roll(FLOAT_SUM, false, call, rows)
                                                  : roll(EXACT_SUM, false, call, rows);
}

static sw_status roll_mean(sw_window_call *call, const sw_window_rows *rows)
{
    return roll(FLOAT_SUM, true, call, rows);
}

static sw_status roll_std(sw_window_call *call, const sw_window_rows *rows)
{
    return roll(MOMENTS, false, call, rows);
}

static void rolling_needs(const sw_window_options *options, bool *trails, bool *scouts)
{
    *trails = true;
    *scouts = options->has_order;
}

const sw_window_kernel sw_rolling_sum_kernel = {
    .size = sizeof(rolling), .needs = rolling_needs, .run = roll_sum};
const sw_window_kernel sw_rolling_mean_kernel = {
    .size = sizeof(rolling), .needs = rolling_needs, .run = roll_mean};
const sw_window_kernel sw_rolling_std_kernel = {
    .size = sizeof(rolling), .needs = rolling_needs, .run = roll_std};
