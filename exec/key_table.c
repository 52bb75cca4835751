/* Open addressing over 32-bit slots: a key's number plus one in the low bits, and hash bits above.
 *
 * A batch is looked up in steps that know no types and take no branches: probe all rows by hash bits
 * alone, copy in the new keys, then compare the others column by column. The few rows that met another
 * key's bits go round again from the next slot. */
#include "exec/key_table.h"

#include "core/hash.h"
#include "exec/key_cache.h"

enum { SLOT_BITS_MIN = 6, SLOT_BITS_MAX = 31, ROOMY_SLOTS_MAX = 32 * 1024, PREFETCH_ROWS = 24 };

struct sw_key_table {
    sw_heap *heap;
    sw_table *keys;
    sw_buffer memory;
    uint32_t *slots;
    int slot_bits;
    bool mostly_known; /* The last batch's keys. */
    sw_key_cache *cache;
    sw_table *uncached; /* The rows that the cache did not know. */
};

/* The rows of one batch on their way through the table. */
typedef struct {
    uint32_t slot[SW_BATCH_ROWS], tag[SW_BATCH_ROWS];
    uint32_t pending[SW_BATCH_ROWS + 1], matched[SW_BATCH_ROWS + 1], fresh[SW_BATCH_ROWS + 1];
    size_t pending_count, matched_count, fresh_count;
    bool has_runs; /* Only the first row of each run of equal keys is looked up. */
    uint8_t starts_run[SW_BATCH_ROWS];
} lookup;

static uint32_t slot_mask(const sw_key_table *table)
{
    return ((uint32_t)1 << table->slot_bits) - 1;
}

/* While the slots fit in cache, fewer collisions are worth more of them. */
static size_t slots_for(size_t keys)
{
    return SW_MAX(2 * keys, SW_MIN(8 * keys + 1, ROOMY_SLOTS_MAX));
}

static sw_status make_slots(sw_key_table *table, size_t keys)
{
    sw_ctx *ctx = sw_heap_ctx(table->heap);
    table->slot_bits = SW_MAX(sw_bit_width(slots_for(keys) - 1), SLOT_BITS_MIN);
    SW_ASSERT(ctx, table->slot_bits <= SLOT_BITS_MAX);
    const size_t bytes = sizeof *table->slots << table->slot_bits;
    table->slots = sw_buffer_scratch(&table->memory, bytes);
    SW_NEED(ctx, table->slots);
    memset(table->slots, 0, bytes);
    return SW_OK;
}

sw_key_table *sw_key_table_new(sw_heap *parent, const sw_schema *schema)
{
    sw_heap *heap = sw_heap_new(parent);
    sw_key_table *table = SW_NEW(heap, sw_key_table, 1);
    if (!table || !schema)
        return NULL;
    *table = (sw_key_table){.heap = heap,
                            .keys = sw_table_new(heap, schema),
                            .memory = {.heap = heap},
                            .cache = sw_key_cache_new(heap, schema->count),
                            .uncached = sw_table_new(heap, schema)};
    return table->keys && table->cache && table->uncached && make_slots(table, 0) == SW_OK ? table : NULL;
}

sw_status sw_key_table_reset(sw_key_table *table, size_t expected)
{
    sw_table_clear(table->keys);
    sw_key_cache_clear(table->cache);
    table->mostly_known = false;
    SW_TRY(sw_table_reserve(table->keys, expected));
    return make_slots(table, expected);
}

sw_table *sw_key_table_keys(sw_key_table *table)
{
    return table->keys;
}

size_t sw_key_table_bytes(const sw_key_table *table)
{
    return sw_heap_bytes(table->heap);
}

/* Returns how many rows have another hash than the row before. */
SW_VECTORIZED static size_t split_hashes(const uint64_t *restrict hashes, size_t rows, uint32_t mask,
                                         lookup *restrict into)
{
    uint64_t changes = 0;
    for (size_t i = 0; i < rows; i++) {
        into->slot[i] = (uint32_t)hashes[i] & mask;
        into->tag[i] = (uint32_t)(hashes[i] >> 32) & ~mask;
        into->pending[i] = (uint32_t)i;
    }
    for (size_t i = 1; i < rows; i++)
        changes += hashes[i] != hashes[i - 1];
    return changes;
}

/* It may also mark a null that follows a null, which costs only a look-up. */
SW_VECTORIZED static void mark_changes(const sw_vector *key, size_t rows, uint8_t *restrict changed)
{
    const sw_vector from = *key;
    for (size_t i = 1; from.valid && i < rows; i++)
        changed[i] |= from.valid[i] != from.valid[i - 1];
    if (from.storage == SW_STRS) {
        for (size_t i = 1; i < rows; i++)
            changed[i] |= !sw_str_equal_padded(from.strs[i], from.strs[i - 1]);
    } else if (from.storage == SW_WIDES) {
        for (size_t i = 1; i < rows; i++)
            changed[i] |= from.wides[i] != from.wides[i - 1];
    } else if (from.storage == SW_BOOLS) {
        for (size_t i = 1; i < rows; i++)
            changed[i] |= from.bools[i] != from.bools[i - 1];
    } else {
        for (size_t i = 1; i < rows; i++)
            changed[i] |= from.ints[i] != from.ints[i - 1];
    }
}

static void start_lookup(const sw_key_table *table, const sw_batch *batch, lookup *rows)
{
    uint64_t hashes[SW_BATCH_ROWS];
    sw_hash_rows(batch->columns, table->keys->column_count, batch->rows, 0, hashes);
    rows->has_runs = split_hashes(hashes, batch->rows, slot_mask(table), rows) < batch->rows / 2;
    rows->pending_count = batch->rows;
    rows->matched_count = 0;
    if (!rows->has_runs)
        return;
    memset(rows->starts_run, 0, batch->rows);
    rows->starts_run[0] = 1;
    for (int i = 0; i < table->keys->column_count; i++)
        mark_changes(&batch->columns[i], batch->rows, rows->starts_run);
    rows->pending_count = sw_select(rows->starts_run, batch->rows, rows->pending);
}

/* The analyzer cannot see that each step fills just the entries that the next one reads. */
// NOLINTBEGIN(clang-analyzer-core.Undefined*,clang-analyzer-core.uninitialized.*)

static void finish_lookup(const lookup *rows, size_t count, uint32_t *restrict ids)
{
    uint32_t id = 0;
    for (size_t first = 0; rows->has_runs && first < count; first += 8) {
        if (first + 8 <= count && !sw_load64(rows->starts_run + first)) {
            for (size_t i = first; i < first + 8; i++)
                ids[i] = id;
            continue;
        }
        for (size_t i = first; i < SW_MIN(first + 8, count); i++)
            ids[i] = id ^= (id ^ ids[i]) & -(uint32_t)rows->starts_run[i];
    }
}

SW_VECTORIZED static void classify(const uint32_t *restrict entries, size_t count, uint32_t mask, bool adding,
                                   lookup *restrict rows, uint32_t *restrict ids)
{
    uint8_t matches[SW_BATCH_ROWS], goes_on[SW_BATCH_ROWS];
    for (size_t i = 0; i < count; i++) {
        const uint32_t is_empty = !entries[i], is_other = !is_empty & ((entries[i] ^ rows->tag[i]) > mask);
        ids[i] = (entries[i] & mask) - 1;
        rows->slot[i] = (rows->slot[i] + !is_empty) & mask;
        matches[i] = (uint8_t)(1 - is_empty - is_other);
        goes_on[i] = (uint8_t)(is_other | (is_empty & adding));
    }
    rows->matched_count = sw_select(matches, count, rows->matched);
    rows->pending_count = sw_select(goes_on, count, rows->pending);
}

/* Looks at every row's first slot with vector instructions. That settles most, unless most are new. */
static void probe_first_slots(const sw_key_table *table, bool adding, lookup *rows, uint32_t *ids)
{
    uint32_t entries[SW_BATCH_ROWS];
    if (rows->has_runs)
        return;
    sw_gather_values(table->slots, sizeof *entries, rows->slot, rows->pending_count, entries);
    classify(entries, rows->pending_count, slot_mask(table), adding, rows, ids);
}

/* Takes each pending row to a slot with its hash bits, or to an empty one, which it claims if `adding`. */
SW_INLINE void probe(const sw_key_table *table, bool adding, lookup *restrict rows, uint32_t *restrict ids)
{
    uint32_t *restrict slots = table->slots;
    const uint32_t mask = slot_mask(table), first_fresh = (uint32_t)table->keys->rows;
    size_t matched = rows->matched_count, fresh = 0;
    for (size_t count = rows->pending_count, again; count; count = again) {
        again = 0;
        for (size_t i = 0; i < count; i++) {
            __builtin_prefetch(&slots[rows->slot[rows->pending[SW_MIN(i + PREFETCH_ROWS, count - 1)]]]);
            const uint32_t row = rows->pending[i], slot = rows->slot[row], tag = rows->tag[row];
            uint32_t entry = slots[slot];
            const uint32_t is_empty = !entry, is_other = !is_empty & ((entry ^ tag) > mask);
            if (adding) {
                entry |= (tag | (first_fresh + (uint32_t)fresh + 1)) & -is_empty;
                slots[slot] = entry;
                rows->fresh[fresh] = row;
                fresh += is_empty;
            }
            ids[row] = (entry & mask) - 1;
            rows->slot[row] = (slot + 1) & mask;
            rows->matched[matched] = row;
            matched += 1 - is_empty - is_other;
            rows->pending[again] = row;
            again += is_other;
        }
    }
    rows->matched_count = matched;
    rows->fresh_count = fresh;
}

SW_INLINE bool values_equal(sw_storage storage, const sw_vector *a, size_t a_row, const sw_column *b,
                            size_t b_row)
{
    switch (storage) {
    case SW_BOOLS: return a->bools[a_row] == b->bools[b_row];
    case SW_WIDES: return a->wides[a_row] == b->wides[b_row];
    case SW_STRS: return sw_str_equal_padded(a->strs[a_row], b->strs[b_row]);
    default: return a->ints[a_row] == b->ints[b_row];
    }
}

SW_INLINE void compare_as(sw_storage storage, const sw_vector *given, const sw_column *stored,
                          const uint32_t *rows, size_t count, const uint32_t *ids, uint8_t *restrict differs)
{
    const sw_vector a = *given;
    const sw_column b = *stored;
    if (!a.valid && !b.has_nulls) {
        for (size_t i = 0; i < count; i++) {
            if (storage == SW_STRS && i + 2 * PREFETCH_ROWS < count) {
                __builtin_prefetch(&b.strs[ids[rows[i + 2 * PREFETCH_ROWS]]]);
                sw_prefetch_str(b.strs[ids[rows[i + PREFETCH_ROWS]]]);
            }
            differs[i] |= !values_equal(storage, &a, rows[i], &b, ids[rows[i]]);
        }
        return;
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t id = ids[rows[i]];
        const bool valid = sw_is_valid(&a, rows[i]);
        differs[i] |=
            (valid != (!b.has_nulls || b.valid[id])) | (valid & !values_equal(storage, &a, rows[i], &b, id));
    }
}

/* Makes the matched rows whose key is another one pending again. */
SW_VECTORIZED static void verify(const sw_key_table *table, const sw_batch *batch, lookup *rows,
                                 const uint32_t *ids)
{
    uint8_t differs[SW_BATCH_ROWS];
    const size_t count = rows->matched_count;
    memset(differs, 0, count);
    for (int i = 0; i < table->keys->column_count; i++) {
        const sw_vector *given = &batch->columns[i];
        const sw_column *stored = &table->keys->columns[i];
        switch (given->storage) {
        case SW_BOOLS: compare_as(SW_BOOLS, given, stored, rows->matched, count, ids, differs); break;
        case SW_WIDES: compare_as(SW_WIDES, given, stored, rows->matched, count, ids, differs); break;
        case SW_STRS: compare_as(SW_STRS, given, stored, rows->matched, count, ids, differs); break;
        default: compare_as(SW_INTS, given, stored, rows->matched, count, ids, differs);
        }
    }
    rows->matched_count = 0;
    rows->pending_count = sw_select(differs, count, rows->pending);
    for (size_t i = 0; i < rows->pending_count; i++)
        rows->pending[i] = rows->matched[rows->pending[i]];
}

static sw_status grow(sw_key_table *table, size_t keys, lookup *rows)
{
    SW_TRY(make_slots(table, keys));
    const uint32_t mask = slot_mask(table);
    for (size_t first = 0; first < table->keys->rows; first += SW_BATCH_ROWS) {
        const size_t count = SW_MIN(table->keys->rows - first, SW_BATCH_ROWS);
        start_lookup(table, sw_table_view(table->keys, first, count), rows);
        for (size_t i = 0; i < count; i++) {
            uint32_t slot = rows->slot[i];
            while (table->slots[slot])
                slot = (slot + 1) & mask;
            table->slots[slot] = rows->tag[i] | (uint32_t)(first + i + 1);
        }
    }
    return SW_OK;
}

static sw_status add_by_hash(sw_key_table *table, const sw_batch *batch, uint32_t *ids)
{
    lookup rows;
    const size_t most_keys = table->keys->rows + batch->rows;
    if (slots_for(most_keys) > (size_t)slot_mask(table) + 1)
        SW_TRY(grow(table, most_keys, &rows));
    start_lookup(table, batch, &rows);
    const size_t keys_before = table->keys->rows;
    if (table->mostly_known)
        probe_first_slots(table, true, &rows, ids);
    while (rows.pending_count || rows.matched_count) {
        probe(table, true, &rows, ids);
        SW_TRY(sw_table_append(table->keys, batch, rows.fresh, rows.fresh_count));
        verify(table, batch, &rows, ids);
    }
    finish_lookup(&rows, batch->rows, ids);
    table->mostly_known = table->keys->rows - keys_before < batch->rows / 2;
    return SW_OK;
}

sw_status sw_key_table_add(sw_key_table *table, const sw_batch *rows, uint32_t *ids)
{
    if (!table->keys->column_count) {
        table->keys->rows |= rows->rows > 0;
        memset(ids, 0, rows->rows * sizeof *ids);
        return SW_OK;
    }
    uint32_t cells[SW_BATCH_ROWS], missed[SW_BATCH_ROWS + 1], found[SW_BATCH_ROWS], *cached;
    SW_TRY(sw_key_cache_locate(table->cache, rows, cells, &cached));
    if (!cached)
        return add_by_hash(table, rows, ids);
    const size_t miss_count = sw_key_cache_read(cached, cells, rows->rows, ids, missed);
    if (!miss_count)
        return SW_OK;
    SW_TRY(sw_table_gather(table->uncached, rows, missed, miss_count));
    SW_TRY(add_by_hash(table, &table->uncached->batch, found));
    for (size_t i = 0; i < miss_count; i++)
        ids[missed[i]] = cached[cells[missed[i]]] = found[i];
    return SW_OK;
}

// NOLINTEND(clang-analyzer-core.Undefined*,clang-analyzer-core.uninitialized.*)

void sw_key_table_find(const sw_key_table *table, const sw_batch *rows, uint32_t *ids)
{
    if (!table->keys->column_count || !table->keys->rows) {
        memset(ids, table->keys->rows ? 0 : 0xff, rows->rows * sizeof *ids);
        return;
    }
    lookup sought;
    start_lookup(table, rows, &sought);
    probe_first_slots(table, false, &sought, ids);
    while (sought.pending_count || sought.matched_count) {
        probe(table, false, &sought, ids);
        verify(table, rows, &sought, ids);
    }
    finish_lookup(&sought, rows->rows, ids);
}
