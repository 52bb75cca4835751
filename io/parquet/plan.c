/* Finds the fastest way to make a group about as small as the usual writer would: a dictionary where values
 * repeat much, plain values otherwise, and zstd at level 1 over both.
 *
 * Each column gets options, with a size from the sample and a time from a fixed model, so that the choice
 * is repeatable. All start at their fastest. Then, while the group is too large, the change that saves
 * the most bytes for its time is made. */
#include "io/parquet/plan.h"

#include <math.h>

#include "core/codec/dictionary.h"

enum { OPTIONS_MAX = 12, TRIAL_ROWS = 1024, TRIAL_ROWS_MIN = 256, UNPLANNED_ENTRIES = 1024 };
static const size_t TRIAL_BYTES = 48 * SW_KIB;

/* Nanoseconds. Only their proportions matter. */
static const float WRITE_BYTE = 0.6F, PACK_BYTE = 0.1F, ENTROPY_BYTE = 0.8F, MATCH_BYTE = 0.3F,
                   MATCH_OUTPUT_BYTE = 5.0F;
static const float DELTA_VALUE = 0.6F, SPLIT_VALUE = 0.7F, PREFIX_VALUE = 2.2F;
static const float COPY_NUMBER = 0.5F, COPY_STRING = 3.0F;
static const float LOOKUP = 1.5F, LOOKUP_BYTE = 0.1F, NEW_ENTRY = 25.0F;
/* More for each lookup once a dictionary has this many entries, and no longer stays in cache. */
static const float LARGE_LOOKUP = 10.0F, LARGE_DICTIONARY = 32768;

/* A few per cent more bytes often spare a whole column its search for matches. */
static const float SIZE_ALLOWANCE = 1.05F;

/* For each row of the group. */
typedef struct {
    float bytes, time;
} cost;

typedef struct {
    cost cost;
    pq_plan plan;
} option;

typedef struct {
    option options[OPTIONS_MAX];
    int count, chosen;
    float usual_bytes;
} choices;

typedef struct {
    pq_page_writer *page;
    sw_heap *heap;
    const pq_value_type *of;
    sw_vector values; /* Of the sample, without its nulls. */
    size_t count, trial_count;
    float share;    /* Of the rows that have a value. */
    float expected; /* Values in the group. */
    float plain_bytes;
    cost plain_matched;
    choices *choices;
} trial;

static bool is_int(const pq_value_type *of)
{
    return of->physical == PQ_INT32 || of->physical == PQ_INT64;
}

/* Suits any data, at some cost in time. */
static pq_plan safe_plan(const pq_value_type *of, size_t dictionary_limit)
{
    const bool can_code = sw_storage_of(of->type) != SW_BOOLS;
    return (pq_plan){can_code ? dictionary_limit : 0, PQ_MATCH, PQ_MATCH, is_int(of) ? PQ_DELTA : PQ_PLAIN,
                     PQ_MATCH};
}

static void offer(trial *t, cost each_value, pq_plan plan)
{
    const cost each_row = {each_value.bytes * t->share,
                           (each_value.time + each_value.bytes * WRITE_BYTE) * t->share};
    t->choices->options[t->choices->count++] = (option){each_row, plan};
}

/* What the page that was just encoded from `count` values costs with this effort. */
static sw_status measure(trial *t, pq_effort effort, size_t count, cost *each)
{
    const float plain = (float)t->page->plain.size / (float)count;
    *each = (cost){plain, 0};
    if (effort == PQ_PACK)
        *each = (cost){(float)sw_pq_page_packed_size(t->page) / (float)count, plain * PACK_BYTE};
    if (effort == PQ_ENTROPY)
        *each = (cost){(float)sw_pq_page_entropy(t->page) / (float)count, plain * ENTROPY_BYTE};
    if (effort != PQ_MATCH)
        return SW_OK;
    SW_TRY(sw_pq_page_compress(t->page, PQ_MATCH));
    const float packed = (float)t->page->packed.size / (float)count;
    *each = (cost){packed, plain * MATCH_BYTE + packed * MATCH_OUTPUT_BYTE};
    return SW_OK;
}

static sw_status encode_trial(trial *t, int encoding)
{
    sw_pq_page_start(t->page);
    return sw_pq_page_put_values(t->page, t->of, encoding, &t->values, t->trial_count);
}

static sw_status try_effort(trial *t, int encoding, pq_effort effort, float encoding_time, cost *each)
{
    SW_TRY(measure(t, effort, t->trial_count, each));
    each->time += encoding_time + (t->values.storage == SW_STRS ? COPY_STRING : COPY_NUMBER);
    offer(t, *each, (pq_plan){.encoding = encoding, .effort = effort});
    return SW_OK;
}

static sw_status try_plain(trial *t)
{
    cost stored;
    SW_TRY(encode_trial(t, PQ_PLAIN));
    SW_TRY(try_effort(t, PQ_PLAIN, PQ_STORE, 0, &stored));
    t->plain_bytes = stored.bytes;
    SW_TRY(try_effort(t, PQ_PLAIN, PQ_MATCH, 0, &t->plain_matched));
    t->choices->usual_bytes = t->plain_matched.bytes * t->share;
    return SW_OK;
}

static sw_status try_numbers(trial *t)
{
    cost each;
    if (t->of->physical == PQ_FLOAT || t->of->physical == PQ_DOUBLE) {
        SW_TRY(encode_trial(t, PQ_SPLIT));
        return try_effort(t, PQ_SPLIT, PQ_ENTROPY, SPLIT_VALUE, &each);
    }
    if (!is_int(t->of))
        return SW_OK;
    SW_TRY(encode_trial(t, PQ_DELTA));
    SW_TRY(try_effort(t, PQ_DELTA, PQ_STORE, DELTA_VALUE, &each));
    return each.bytes > t->plain_matched.bytes ? try_effort(t, PQ_DELTA, PQ_MATCH, DELTA_VALUE, &each)
                                               : SW_OK;
}

static sw_status try_coding_text(trial *t, int encoding, float encoding_time)
{
    cost each;
    if (sw_pq_packing_pays(sw_pq_page_packed_size(t->page), sw_pq_page_entropy(t->page)))
        SW_TRY(try_effort(t, encoding, PQ_PACK, encoding_time, &each));
    return try_effort(t, encoding, PQ_ENTROPY, encoding_time, &each);
}

static sw_status try_strings(trial *t)
{
    cost whole, shared;
    SW_TRY(encode_trial(t, PQ_DELTA_LENGTHS));
    SW_TRY(try_effort(t, PQ_DELTA_LENGTHS, PQ_STORE, DELTA_VALUE, &whole));
    SW_TRY(try_coding_text(t, PQ_DELTA_LENGTHS, DELTA_VALUE));
    SW_TRY(encode_trial(t, PQ_DELTA_STRINGS));
    SW_TRY(try_effort(t, PQ_DELTA_STRINGS, PQ_STORE, PREFIX_VALUE, &shared));
    if (shared.bytes > whole.bytes * 0.9F)
        return SW_OK;
    SW_TRY(try_coding_text(t, PQ_DELTA_STRINGS, PREFIX_VALUE));
    return try_effort(t, PQ_DELTA_STRINGS, PQ_MATCH, PREFIX_VALUE, &shared);
}

/* How many distinct values there will be among `scale` times as many as these codes. */
static float project_distinct(const uint32_t *codes, size_t count, size_t seen, float scale)
{
    /* A run counts once, or sorted values would look like a small set. */
    uint16_t times[PQ_SAMPLE_ROWS] = {0};
    for (size_t i = 0; i < count; i++)
        times[codes[i]] += !i || codes[i] != codes[i - 1];
    float once = 0, twice = 0;
    for (size_t code = 0; code < seen; code++) {
        once += (float)(times[code] == 1);
        twice += (float)(times[code] == 2);
    }
    /* The values seen once give the rate of new ones, and those seen twice how fast that rate falls. */
    const float fall = (2 * twice + 0.01F) / (once + 0.01F), often = (float)seen - once - twice;
    const bool has_long_tail = fall < 0.9F && often > twice * fall + 4;
    const float more =
        has_long_tail ? (powf(scale, 1 - fall) - 1) / (1 - fall) : (1 - expf(-fall * (scale - 1))) / fall;
    return (float)seen + once * more;
}

static sw_status try_dictionary(trial *t, bool *settles)
{
    sw_dictionary_builder *builder = sw_dictionary_builder_new(t->heap, t->values.storage);
    SW_NEED(sw_heap_ctx(t->heap), builder);
    uint32_t codes[PQ_SAMPLE_ROWS + 16];
    SW_TRY(sw_dictionary_add(builder, &t->values, t->count, codes));
    const size_t seen = sw_dictionary_count(builder);
    const float distinct = project_distinct(codes, t->count, seen, t->expected / (float)t->count);
    const float new_share = distinct / t->expected;
    if (new_share > 0.7F)
        return SW_OK;
    const float text = (float)sw_dictionary_text_bytes(builder) / (float)seen;
    const float entry_bytes = t->of->width ? (float)t->of->width : 4 + text;
    const float largeness = fminf(distinct / LARGE_DICTIONARY, 1);
    const float time =
        LOOKUP + largeness * LARGE_LOOKUP + (1 + 3 * largeness) * text * LOOKUP_BYTE + new_share * NEW_ENTRY;
    pq_plan plan = safe_plan(t->of, (size_t)(2 * distinct + t->expected / 16));

    cost stored, matched;
    sw_pq_page_start(t->page);
    SW_TRY(sw_pq_page_put_codes(t->page, codes, t->count, (size_t)distinct));
    SW_TRY(measure(t, PQ_STORE, t->count, &stored));
    SW_TRY(measure(t, PQ_MATCH, t->count, &matched));
    /* The sample has only the lowest codes, which compress better than all of them will. */
    const float fullness = log2f((float)seen + 1) / log2f(distinct + 1);
    matched.bytes = fminf(matched.bytes / fullness, stored.bytes);

    /* A small dictionary beats all else, which then need not be tried. */
    *settles = new_share * entry_bytes < 0.25F && seen * 2 < t->count && matched.bytes > 0.1F;
    cost entries = {entry_bytes / 2, entry_bytes * 2};
    if (!*settles) {
        SW_TRY(try_plain(t));
        entries = (cost){fminf(t->plain_matched.bytes * (float)t->count / (float)seen, entry_bytes),
                         t->plain_matched.time};
    }
    const float usual = (matched.bytes + new_share * entries.bytes) * t->share;
    if (*settles || new_share <= 0.2F)
        t->choices->usual_bytes = usual;
    offer(t,
          (cost){matched.bytes + new_share * entries.bytes, time + matched.time + new_share * entries.time},
          plan);
    plan.code_effort = PQ_STORE;
    offer(t, (cost){stored.bytes + new_share * entries.bytes, time + new_share * entries.time}, plan);
    plan.dictionary_effort = PQ_STORE;
    offer(t, (cost){stored.bytes + new_share * entry_bytes, time}, plan);
    return SW_OK;
}

static sw_status take_sample(trial *t, const sw_vector *column, size_t rows)
{
    t->values = *column;
    t->count = rows;
    if (column->valid) {
        uint32_t present[PQ_SAMPLE_ROWS + 16];
        sw_column *space = SW_NEW(t->heap, sw_column, 1);
        SW_NEED(sw_heap_ctx(t->heap), space);
        sw_column_init(space, t->heap, column->storage);
        t->count = sw_select(column->valid, rows, present);
        t->values.valid = NULL;
        SW_TRY(sw_gather(&t->values, present, t->count, space, &t->values));
    }
    t->share = (float)t->count / (float)rows;
    if (t->count) {
        const sw_batch batch = {&t->values, 1, t->count};
        t->count = sw_rows_within(&batch, 0, 8 * TRIAL_BYTES, NULL);
        t->trial_count = SW_MIN(sw_rows_within(&batch, 0, TRIAL_BYTES, NULL), TRIAL_ROWS);
    }
    return SW_OK;
}

static sw_status find_options(trial *t, const sw_vector *column, size_t sample_rows, size_t rows)
{
    SW_TRY(take_sample(t, column, sample_rows));
    t->trial_count = SW_MIN(t->trial_count, SW_MAX(rows / 64, TRIAL_ROWS_MIN));
    if (t->count < TRIAL_ROWS_MIN / 2)
        return SW_OK;
    t->expected = (float)rows * t->share;
    bool is_settled = false;
    SW_TRY(try_dictionary(t, &is_settled));
    if (is_settled)
        return SW_OK;
    if (!t->choices->count)
        SW_TRY(try_plain(t));
    return t->of->physical == PQ_BYTE_ARRAY ? try_strings(t) : try_numbers(t);
}

/* The option that saves the most bytes for its time; *price is that time for each byte. */
static int best_step(const choices *column, float *price)
{
    const cost now = column->options[column->chosen].cost;
    int best = -1;
    for (int i = 0; i < column->count; i++) {
        const cost then = column->options[i].cost;
        const float saved = now.bytes - then.bytes;
        if (saved > 0.02F && (best < 0 || (then.time - now.time) / saved < *price)) {
            best = i;
            *price = (then.time - now.time) / saved;
        }
    }
    return best;
}

static float bytes_at_price(choices *columns, int count, float most)
{
    float bytes = 0, price = 0;
    for (choices *column = columns; column < columns + count; column++) {
        column->chosen = 0;
        for (int i = 1; i < column->count; i++)
            if (column->options[i].cost.time < column->options[column->chosen].cost.time)
                column->chosen = i;
        for (int step; (step = best_step(column, &price)) >= 0 && price <= most;)
            column->chosen = step;
        bytes += column->options[column->chosen].cost.bytes;
    }
    return bytes;
}

/* The last step may have saved more than was needed, which can buy back the time of others. */
static void spend_spare(choices *columns, int count, float spare)
{
    enum { ROUNDS = 4 };
    for (int round = 0; round < ROUNDS; round++) {
        choices *best = NULL;
        int best_option = 0;
        float best_gain = 0;
        for (choices *column = columns; column < columns + count; column++) {
            const cost now = column->options[column->chosen].cost;
            for (int i = 0; i < column->count; i++) {
                const cost then = column->options[i].cost;
                if (then.bytes - now.bytes <= spare && now.time - then.time > best_gain) {
                    best = column;
                    best_option = i;
                    best_gain = now.time - then.time;
                }
            }
        }
        if (!best)
            return;
        spare -= best->options[best_option].cost.bytes - best->options[best->chosen].cost.bytes;
        best->chosen = best_option;
    }
}

/* Raises the price that a byte is worth until the group is small enough. */
static void choose(choices *columns, int count)
{
    float target = 0;
    for (int i = 0; i < count; i++)
        target += columns[i].usual_bytes * SIZE_ALLOWANCE;
    float low = 0, high = 32;
    for (int round = 0; round < 10; round++) {
        const float middle = (low + high) / 2;
        *(bytes_at_price(columns, count, middle) <= target ? &high : &low) = middle;
    }
    spend_spare(columns, count, target - bytes_at_price(columns, count, high));
}

sw_status sw_pq_plan(pq_page_writer *page, const pq_output_column *columns, const sw_batch *sample,
                     size_t rows, pq_plan *plans)
{
    const int count = sample->column_count;
    for (int i = 0; i < count; i++)
        plans[i] = safe_plan(&columns[i].of,
                             columns[i].is_list ? UNPLANNED_ENTRIES : SW_MIN(rows, PQ_SAMPLE_ROWS) / 2);
    /* Trials must stay a small part of the work. */
    const size_t sample_rows = SW_MIN(SW_MIN(sample->rows, PQ_SAMPLE_ROWS), rows / 8);
    if (sample_rows < TRIAL_ROWS_MIN)
        return SW_OK;
    sw_ctx *ctx = sw_heap_ctx(page->plain.heap);
    sw_heap *heap = sw_heap_new(page->plain.heap);
    choices *all = SW_NEW(heap, choices, count);
    SW_NEED(ctx, all);
    for (int i = 0; i < count; i++) {
        if (columns[i].is_list || sample->columns[i].storage == SW_BOOLS)
            continue;
        trial t = {.page = page, .heap = sw_heap_new(heap), .of = &columns[i].of, .choices = &all[i]};
        SW_NEED(ctx, t.heap);
        SW_TRY(find_options(&t, &sample->columns[i], sample_rows, rows));
        sw_heap_free(t.heap);
    }
    choose(all, count);
    for (int i = 0; i < count; i++)
        if (all[i].count)
            plans[i] = all[i].options[all[i].chosen].plan;
    sw_heap_free(heap);
    return SW_OK;
}
