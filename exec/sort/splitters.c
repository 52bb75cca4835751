/* The splitters form a tree on the words of their keys. A batch goes down it node by node: one search
 * for all its rows at once, and only the rows that tie with a splitter go deeper.
 *
 * A row's place is 2i if it lies just below splitter i, and 2i + 1 if it equals it. */
#include "exec/sort/splitters.h"

#include "core/hash.h"
#include "exec/sort/order.h"

enum {
    SAMPLE_ROWS_PER_BUCKET = 64,
    SAMPLE_PAGES_PER_BUCKET = 3,
    SEARCHES = 8,
    TREE_DEPTH_MAX = 8, /* Below this, rows are compared one by one. */
};

typedef struct node {
    uint32_t first, end; /* Its splitters. */
    sw_key_depth depth;  /* After the prefix. */
    sw_str prefix;
    int word_count;         /* 0 in a leaf. */
    int64_t *words;         /* Distinct, and padded to a power of two. */
    uint16_t *bucket_below; /* Each word, and the end. */
    struct node *children;
} node;

struct sw_splitters {
    sw_heap *heap;
    sw_key_list keys; /* In the input's columns. */
    sw_key_list own;  /* In the splitters', which are the keys alone. */
    sw_batch rows;
    node root;
    uint16_t *bucket_of_place;
    bool *keys_equal;
    int bucket_count;
};

static sw_batch keys_of(const sw_batch *rows, sw_key_list keys, sw_vector *space)
{
    for (int i = 0; i < keys.count; i++)
        space[i] = rows->columns[keys.keys[i].column];
    return (sw_batch){space, keys.count, rows->rows};
}

static sw_status take_sample(const sw_splitters *splitters, sw_bucket_reader *reader, int bucket,
                             int bucket_count, uint64_t row_bytes, size_t memory, sw_table *sample)
{
    uint64_t rows_read;
    SW_TRY(sw_bucket_open_sample(reader, bucket, (size_t)SW_MAX(bucket_count * SAMPLE_PAGES_PER_BUCKET, 256),
                                 &rows_read));
    const uint64_t wanted =
        SW_CLAMP(memory / 2 / row_bytes, 1, (uint64_t)bucket_count * SAMPLE_ROWS_PER_BUCKET + 4096);
    const size_t mean_gap = SW_MAX(rows_read / wanted, 1);
    sw_vector *space = SW_NEW(sample->heap, sw_vector, splitters->keys.count);
    SW_NEED(sw_heap_ctx(sample->heap), space);
    size_t next = 0;
    for (uint64_t drawn = 0; sample->used_bytes < memory / 2;) {
        const sw_batch *rows;
        SW_TRY(sw_bucket_next(reader, &rows));
        if (!rows)
            break;
        const sw_batch keys = keys_of(rows, splitters->keys, space);
        /* Uneven gaps keep the sample from falling in step with the data. */
        for (; next < rows->rows && sample->used_bytes < memory / 2;
             next += 1 + sw_hash_word(drawn++) % (2 * mean_gap - 1))
            SW_TRY(sw_table_append(sample, &keys, &(uint32_t){(uint32_t)next}, 1));
        next -= SW_MIN(next, rows->rows);
    }
    return SW_OK;
}

static bool same_key(const sw_splitters *splitters, const sw_batch *rows, size_t a, size_t b)
{
    return !sw_compare_rows(rows, a, rows, b, splitters->own.keys, splitters->own.count);
}

/* Takes evenly spaced keys of the sorted sample, and numbers the buckets between them. */
static sw_status choose(sw_splitters *splitters, sw_table *sample, int bucket_count, sw_table *chosen)
{
    const sw_batch *rows = sw_table_view(sample, 0, sample->rows);
    const uint32_t *order;
    SW_TRY(sw_order_rows(rows, splitters->own.keys, splitters->own.count, &(sw_buffer){.heap = sample->heap},
                         &order));
    const size_t cuts = (size_t)bucket_count - 1;
    int bucket = 0;
    for (size_t cut = 0, end; cut < cuts; cut = end) {
        const uint32_t *row = &order[(cut + 1) * rows->rows / (cuts + 1)];
        for (end = cut + 1;
             end < cuts && same_key(splitters, rows, *row, order[(end + 1) * rows->rows / (cuts + 1)]);)
            end++;
        const bool frequent = end - cut > 1;
        splitters->bucket_of_place[2 * chosen->rows] = (uint16_t)bucket;
        bucket += frequent;
        splitters->keys_equal[bucket] = frequent;
        splitters->bucket_of_place[2 * chosen->rows + 1] = (uint16_t)bucket++;
        SW_TRY(sw_table_append(chosen, rows, row, 1));
    }
    splitters->bucket_of_place[2 * chosen->rows] = (uint16_t)bucket;
    splitters->bucket_count = bucket + 1;
    splitters->rows = *sw_table_view(chosen, 0, chosen->rows);
    return SW_OK;
}

static sw_status grow_tree(const sw_splitters *splitters, node *at, int level, const uint32_t *numbers)
{
    const size_t count = at->end - at->first;
    if (level == TREE_DEPTH_MAX || at->depth.key == splitters->own.count)
        return SW_OK;
    at->prefix =
        sw_key_shared_prefix(&splitters->rows, splitters->own, at->depth, numbers + at->first, count);
    at->depth.offset += at->prefix.size;
    const size_t padded = (size_t)1 << sw_bit_width(count);
    at->words = SW_NEW(splitters->heap, int64_t, padded);
    at->children = SW_NEW(splitters->heap, node, count);
    at->bucket_below = SW_NEW(splitters->heap, uint16_t, count + 1);
    SW_NEED(sw_heap_ctx(splitters->heap), at->words && at->children && at->bucket_below);
    sw_key_words(&splitters->rows, splitters->own, at->depth, numbers + at->first, count, at->words);
    for (uint32_t first = 0, end; first < count; first = end) {
        const int64_t word = at->words[first];
        for (end = first + 1; end < count && at->words[end] == word;)
            end++;
        node *child = &at->children[at->word_count];
        at->bucket_below[at->word_count] = splitters->bucket_of_place[(size_t)2 * (at->first + first)];
        at->words[at->word_count++] = word;
        *child = (node){.first = at->first + first,
                        .end = at->first + end,
                        .depth = sw_key_deeper(&splitters->rows, splitters->own, at->depth, word)};
        SW_TRY(grow_tree(splitters, child, level + 1, numbers));
    }
    at->bucket_below[at->word_count] = splitters->bucket_of_place[(size_t)2 * at->end];
    for (size_t i = (size_t)at->word_count; i < padded; i++)
        at->words[i] = INT64_MAX;
    return SW_OK;
}

static sw_status build(sw_splitters *splitters, sw_partitioner *from, int bucket, const sw_schema *key_schema,
                       int bucket_count, size_t memory)
{
    sw_ctx *ctx = sw_heap_ctx(splitters->heap);
    sw_table *sample = sw_table_new(splitters->heap, key_schema),
             *chosen = sw_table_new(splitters->heap, key_schema);
    sw_bucket_reader *reader = sample ? sw_bucket_reader_new(sample->heap, from, memory / 8) : NULL;
    uint32_t *numbers = SW_NEW(splitters->heap, uint32_t, bucket_count);
    splitters->bucket_of_place = SW_NEW(splitters->heap, uint16_t, 2 * bucket_count);
    splitters->keys_equal = SW_NEW(splitters->heap, bool, bucket_count);
    SW_NEED(ctx, reader && chosen && numbers && splitters->bucket_of_place && splitters->keys_equal);

    const sw_bucket_size size = sw_bucket_measure(from, bucket);
    const uint64_t row_bytes =
        sw_schema_row_width(key_schema) + SW_ORDER_ROW_BYTES + size.text_bytes / size.rows;
    SW_TRY(take_sample(splitters, reader, bucket, bucket_count, row_bytes, memory, sample));
    /* The splitters stay while the input is partitioned, so long keys make fewer. */
    const size_t affordable = memory / 8 / (sample->used_bytes / sample->rows + 1024);
    SW_TRY(choose(splitters, sample, (int)SW_CLAMP(affordable, 3, (size_t)bucket_count), chosen));
    sw_heap_free(sample->heap);

    for (uint32_t i = 0; i < chosen->rows; i++)
        numbers[i] = i;
    splitters->root.end = (uint32_t)chosen->rows;
    return grow_tree(splitters, &splitters->root, 0, numbers);
}

sw_splitters *sw_splitters_new(sw_heap *heap, sw_partitioner *from, int bucket, const sw_schema *schema,
                               sw_key_list keys, int bucket_count, size_t memory)
{
    sw_splitters *splitters = SW_NEW(heap, sw_splitters, 1);
    sw_sort_key *own = SW_NEW(heap, sw_sort_key, keys.count);
    sw_schema *key_schema = sw_schema_new(heap);
    if (!splitters || !own || !key_schema)
        return NULL;
    for (int i = 0; i < keys.count; i++) {
        const sw_field *field = &schema->fields[keys.keys[i].column];
        own[i] = (sw_sort_key){i, keys.keys[i].descending};
        if (sw_schema_add(key_schema, field->name, field->type) != SW_OK)
            return NULL;
    }
    *splitters = (sw_splitters){.heap = heap, .keys = keys, .own = {own, keys.count}};
    return build(splitters, from, bucket, key_schema, SW_MAX(bucket_count, 3), memory) == SW_OK ? splitters
                                                                                                : NULL;
}

int sw_splitters_bucket_count(const sw_splitters *splitters)
{
    return splitters->bucket_count;
}

bool sw_splitters_keys_equal(const sw_splitters *splitters, int bucket)
{
    return splitters->keys_equal[bucket];
}

/* One batch on its way down. A node works on a stretch of `rows`, and may use the same stretch of the rest.
 */
typedef struct {
    const sw_splitters *splitters;
    const sw_batch *keys;
    uint16_t *buckets;
    uint32_t rows[SW_BATCH_ROWS], spare[SW_BATCH_ROWS], found[SW_BATCH_ROWS];
    int64_t words[SW_BATCH_ROWS];
} descent;

static void place_one_by_one(const descent *way, const node *leaf, const uint32_t *rows, size_t count)
{
    const sw_splitters *splitters = way->splitters;
    const sw_key_list rest = {splitters->own.keys + leaf->depth.key, splitters->own.count - leaf->depth.key};
    for (size_t i = 0; i < count; i++) {
        uint32_t low = leaf->first, high = leaf->end;
        int order = rest.count > 0;
        while (order && low < high) {
            const uint32_t middle = (low + high) / 2;
            order = sw_compare_rows(way->keys, rows[i], &splitters->rows, middle, rest.keys, rest.count);
            if (order < 0)
                high = middle;
            else
                low = middle + (order > 0);
        }
        way->buckets[rows[i]] = splitters->bucket_of_place[2 * low + !order];
    }
}

/* Places the rows that lack the node's prefix, and returns how many are left. */
static size_t pass_prefix(const descent *way, const node *at, uint32_t *rows, size_t count)
{
    const sw_str *strs = way->keys->columns[at->depth.key].strs;
    const size_t start = at->depth.offset - at->prefix.size;
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const sw_str text = strs[rows[i]],
                     part = {text.data + start, SW_MIN(text.size - start, at->prefix.size)};
        if (SW_LIKELY(sw_str_equal_padded(part, at->prefix))) {
            rows[left++] = rows[i];
            continue;
        }
        const bool below =
            (sw_str_compare(part, at->prefix) < 0) != way->splitters->own.keys[at->depth.key].descending;
        way->buckets[rows[i]] = way->splitters->bucket_of_place[(size_t)2 * (below ? at->first : at->end)];
    }
    return left;
}

/* The analyzer cannot see that each step fills just the entries that the next one reads. */
// NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult)

/* For each word, how many of the node's are smaller. Several take each step together, so none waits. */
SW_INLINE void search(const node *at, const int64_t *restrict words, int together, uint32_t *restrict found)
{
    size_t below[SEARCHES] = {0};
    for (size_t step = (size_t)1 << sw_bit_width((uint64_t)at->word_count / 2); step; step /= 2) {
        const int64_t *pivots = at->words + step - 1;
        for (int i = 0; i < together; i++)
            below[i] += step & -(size_t)(pivots[below[i]] < words[i]);
    }
    for (int i = 0; i < together; i++)
        found[i] = (uint32_t)below[i];
}

static void descend(descent *way, const node *at, size_t first, size_t count)
{
    uint32_t *rows = way->rows + first, *tied = way->spare + first, *found = way->found + first;
    int64_t *words = way->words + first;
    while (at->word_count == 1 && !at->depth.past_nulls && !way->keys->columns[at->depth.key].valid &&
           at->children->depth.past_nulls)
        at = at->children; /* Neither the rows nor the splitters have a null. */
    if (!at->word_count) {
        place_one_by_one(way, at, rows, count);
        return;
    }
    if (at->prefix.size)
        count = pass_prefix(way, at, rows, count);
    sw_key_words(way->keys, way->splitters->own, at->depth, rows, count, words);
    size_t searched = 0;
    for (; searched + SEARCHES <= count; searched += SEARCHES)
        search(at, words + searched, SEARCHES, found + searched);
    for (; searched < count; searched++)
        search(at, words + searched, 1, found + searched);

    const uint32_t children = (uint32_t)at->word_count;
    const uint16_t *bucket_below = at->bucket_below;
    const int64_t *node_words = at->words;
    uint16_t *buckets = way->buckets;
    size_t ties = 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t child = found[i], row = rows[i];
        buckets[row] = bucket_below[child];
        tied[ties] = row;
        found[ties] = child;
        ties += (child < children) & (node_words[child] == words[i]);
    }
    if (!ties)
        return;
    uint16_t ends[children + 1];
    memset(ends, 0, sizeof ends);
    for (size_t i = 0; i < ties; i++)
        ends[found[i] + 1]++;
    for (uint32_t child = 1; child < children; child++)
        ends[child] += ends[child - 1];
    for (size_t i = 0; i < ties; i++)
        rows[ends[found[i]]++] = tied[i];
    for (size_t child = 0, start = 0; start < ties; start = ends[child++])
        if (ends[child] > start)
            descend(way, &at->children[child], first + start, ends[child] - start);
}

// NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult)

void sw_splitters_route(const sw_splitters *splitters, const sw_batch *rows, uint16_t *buckets)
{
    sw_vector space[splitters->keys.count];
    const sw_batch keys = keys_of(rows, splitters->keys, space);
    descent way;
    way.splitters = splitters;
    way.keys = &keys;
    way.buckets = buckets;
    for (size_t i = 0; i < rows->rows; i++)
        way.rows[i] = (uint32_t)i;
    descend(&way, &splitters->root, 0, rows->rows);
}
