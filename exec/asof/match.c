/* Right rows are copied into a store as they come, and a left row's match is a row of the store. When the
 * store is full, only the rows that can still be matched are kept: one for each group, or just one. */
#include "exec/asof/match.h"

#include "exec/key_table.h"
#include "exec/map.h"

typedef struct matcher matcher;

struct matcher {
    sw_serial serial;
    sw_asof_keys keys;
    sw_asof_order left_order;
    /* Fills `matches` for some leading rows. It may match none, to make room. */
    sw_status (*match)(matcher *self, const sw_batch *rows, size_t *count);

    sw_reader *right;
    sw_vector *vectors;      /* Behind `piece`. */
    sw_batch piece;          /* The right rows that were stored last, with their `by` keys. */
    sw_table *store, *spare; /* The `on` key and the payload. */
    size_t store_bytes;      /* At which the store is full. */
    uint32_t next;           /* The first row of the store that no left row has reached. */

    uint32_t matches[SW_BATCH_ROWS];
    sw_table *matched; /* Their payload, of which rows from `given` on are still to be copied out. */
    size_t given;
};

static bool store_is_full(const matcher *self)
{
    return self->store->used_bytes >= self->store_bytes;
}

/* Stores the next right rows. At the end, `piece` has none. */
static sw_status store_piece(matcher *self)
{
    sw_reader *right = self->right;
    SW_TRY(sw_reader_fill(right));
    self->piece.rows = 0;
    if (!right->batch)
        return SW_OK;
    const size_t count = sw_rows_within(right->batch, right->row, self->serial.step_bytes, NULL);
    self->piece = sw_batch_slice(right->batch, right->row, count, self->vectors);
    right->row += count;
    const sw_batch stored = {self->vectors + self->keys.by_count, self->store->column_count, count};
    SW_TRY(sw_table_append(self->store, &stored, NULL, count));
    sw_table_view(self->store, 0, self->store->rows);
    return SW_OK;
}

/* Keeps only these rows of the store, and renumbers them. All others must have been reached. */
static sw_status compact(matcher *self, uint32_t *rows, size_t count)
{
    sw_table *old = self->store;
    self->store = self->spare;
    self->spare = old;
    sw_table_clear(self->store);
    for (size_t first = 0; first < count; first += SW_BATCH_ROWS) {
        uint32_t kept[SW_BATCH_ROWS], kept_count = 0;
        for (size_t i = first; i < SW_MIN(first + SW_BATCH_ROWS, count); i++) {
            if (rows[i] != SW_NO_ROW) {
                kept[kept_count] = rows[i];
                rows[i] = (uint32_t)self->store->rows + kept_count++;
            }
        }
        SW_TRY(sw_table_append(self->store, &old->batch, kept, kept_count));
    }
    sw_table_view(self->store, 0, self->store->rows);
    self->next = (uint32_t)self->store->rows;
    self->store_bytes =
        3 * self->store->used_bytes + (self->serial.stream.ctx->settings.force_spill ? 1 : 512 * SW_KIB);
    return SW_OK;
}

static sw_uwide distance(const sw_vector *a, size_t a_row, const sw_vector *b, size_t b_row)
{
    const sw_wide x = a->storage == SW_INTS ? a->ints[a_row] : a->wides[a_row];
    const sw_wide y = b->storage == SW_INTS ? b->ints[b_row] : b->wides[b_row];
    return x > y ? (sw_uwide)x - (sw_uwide)y : (sw_uwide)y - (sw_uwide)x;
}

/* Drops matches that are too far away, or whose `by` key has a null. */
static void drop_matches(matcher *self, const sw_batch *rows, size_t count)
{
    const sw_asof_keys *keys = &self->keys;
    for (int key = 0; key < keys->by_count; key++) {
        const uint8_t *valid = rows->columns[keys->left_by[key]].valid;
        for (size_t i = 0; valid && i < count; i++)
            self->matches[i] = valid[i] ? self->matches[i] : SW_NO_ROW;
    }
    for (size_t i = 0; keys->tolerance >= 0 && i < count; i++)
        if (self->matches[i] != SW_NO_ROW && distance(&rows->columns[keys->left_on], i, self->store->vectors,
                                                      self->matches[i]) > (sw_uwide)keys->tolerance)
            self->matches[i] = SW_NO_ROW;
}

static sw_status match_rows(sw_serial *serial, const sw_batch *rows, sw_table *out, size_t *taken)
{
    matcher *self = (matcher *)serial;
    sw_table *matched = self->matched;
    if (self->given == matched->batch.rows) {
        SW_TRY(self->match(self, rows, taken));
        if (!*taken)
            return SW_OK;
        SW_TRY(sw_asof_order_advance(&self->left_order, rows, self->keys.left_on, *taken));
        drop_matches(self, rows, *taken);
        for (int i = 0; i < matched->column_count; i++)
            SW_TRY(sw_gather_or_null(&self->store->vectors[1 + i], self->matches, *taken,
                                     &matched->columns[i], &matched->vectors[i]));
        matched->batch.rows = *taken;
        self->given = 0;
    }
    *taken = sw_rows_within(&matched->batch, self->given, serial->step_bytes, NULL);
    for (int i = 0; i < matched->column_count; i++) {
        const sw_vector rest = sw_vector_from(&matched->vectors[i], self->given);
        SW_TRY(sw_column_append(&out->columns[i], out->rows, &rest, NULL, *taken, &out->used_bytes));
    }
    out->rows += *taken;
    self->given += *taken;
    return SW_OK;
}

static void *matcher_new(sw_stream *left, sw_stream *right, const sw_asof_keys *keys, size_t size,
                         const sw_serial_class *kind)
{
    if (!left || !right)
        return NULL;
    sw_ctx *ctx = left->ctx;
    const int width = right->schema->count - keys->by_count;
    const int *columns = sw_column_range(ctx->run, keys->by_count, width);
    const sw_schema *stored = columns ? sw_schema_pick(ctx->run, right->schema, columns, width) : NULL;
    const sw_schema *payload =
        stored ? sw_schema_pick(ctx->run, right->schema, columns + 1, width - 1) : NULL;
    matcher *self = sw_serial_new(left, size, kind, payload);
    if (!self)
        return NULL;
    sw_heap *heap = self->serial.stream.heap;
    self->serial.stream.least_memory += 2 * SW_MIB; /* The store and its spare. */
    self->keys = *keys;
    self->right = sw_serial_read(&self->serial, right);
    self->vectors = SW_NEW(heap, sw_vector, right->schema->count);
    self->store = sw_table_new(heap, stored);
    self->spare = sw_table_new(heap, stored);
    self->matched = sw_table_new(heap, payload);
    if (ctx->status != SW_OK)
        return NULL;
    sw_table_view(self->spare, 0, 0);
    return compact(self, NULL, 0) == SW_OK ? self : NULL;
}

/* ---- Merging sides that are sorted by group ---- */

typedef struct {
    matcher base;
    sw_asof_order right_order;
    uint32_t passed; /* The latest right row of the left row's group that was reached. */
    int64_t begun;   /* The left row that began that group. */
} merger;

SW_INLINE int compare_keys(const sw_vector *a, size_t a_row, const sw_vector *b, size_t b_row)
{
    if (a->storage == SW_INTS && !a->valid && !b->valid)
        return (a->ints[a_row] > b->ints[b_row]) - (a->ints[a_row] < b->ints[b_row]);
    return sw_value_compare(a->storage, sw_vector_get(a, a_row), sw_vector_get(b, b_row));
}

static int compare_groups(const matcher *self, size_t piece_row, const sw_batch *left, size_t row)
{
    int order = 0;
    for (int i = 0; !order && i < self->keys.by_count; i++)
        order = compare_keys(&self->piece.columns[i], piece_row, &left->columns[i], row);
    return order;
}

static sw_status store_checked_piece(merger *merge)
{
    matcher *self = &merge->base;
    SW_TRY(store_piece(self));
    if (!self->piece.rows)
        return SW_OK;
    SW_TRY(sw_asof_require_order(&merge->right_order, &self->piece, self->keys.by_count));
    return sw_asof_order_advance(&merge->right_order, &self->piece, self->keys.by_count, self->piece.rows);
}

static bool is_closer(const sw_vector *left, size_t row, const sw_vector *right, uint32_t after,
                      uint32_t before)
{
    if (left->storage != SW_FLOATS)
        return distance(left, row, right, after) < distance(left, row, right, before);
    const double key = left->floats[row];
    return right->floats[after] - key < key - right->floats[before];
}

static uint32_t choose(const merger *merge, const sw_vector *left, size_t row, uint32_t upcoming)
{
    const uint32_t passed = merge->passed;
    switch (merge->base.keys.strategy) {
    case SW_ASOF_BACKWARD: return passed;
    case SW_ASOF_FORWARD: return upcoming;
    default:
        if (passed == SW_NO_ROW || upcoming == SW_NO_ROW)
            return SW_MIN(passed, upcoming);
        return is_closer(left, row, merge->base.store->vectors, upcoming, passed) ? upcoming : passed;
    }
}

static sw_status merge_rows(matcher *self, const sw_batch *rows, size_t *count)
{
    merger *merge = (merger *)self;
    if (self->next == self->store->rows && store_is_full(self))
        SW_TRY(compact(self, &merge->passed, 1));
    SW_TRY(sw_asof_require_order(&self->left_order, rows, self->keys.left_on));
    const uint8_t *left_starts = self->left_order.groups->starts,
                  *right_starts = merge->right_order.groups->starts;
    const sw_vector *on = &rows->columns[self->keys.left_on];
    const int most = self->keys.strategy == SW_ASOF_FORWARD ? -1 : 0; /* Whether an equal key is passed. */
    enum { UNKNOWN = INT32_MAX };
    int group = UNKNOWN; /* How the next right row's group compares with the left row's. */
    size_t row = 0;
    for (; row < rows->rows; row++) {
        /* A step that stopped short of this row has already begun its group. */
        if (left_starts[row] && merge->begun != self->serial.row + (int64_t)row) {
            merge->begun = self->serial.row + (int64_t)row;
            merge->passed = SW_NO_ROW;
            group = UNKNOWN;
        }
        for (;;) {
            if (self->next == self->store->rows) {
                if (store_is_full(self) && !self->right->cursor.ended)
                    goto full;
                SW_TRY(store_checked_piece(merge));
                group = self->piece.rows ? UNKNOWN : 1;
            }
            const size_t piece_row = self->next - (self->store->rows - self->piece.rows);
            if (group == UNKNOWN)
                group = compare_groups(self, piece_row, rows, row);
            if (group > 0 || (!group && compare_keys(self->store->vectors, self->next, on, row) > most))
                break;
            merge->passed = group ? SW_NO_ROW : self->next;
            self->next++;
            group = right_starts[piece_row + 1] ? UNKNOWN : group;
        }
        self->matches[row] = choose(merge, on, row, group ? SW_NO_ROW : self->next);
    }
full:
    *count = row;
    return SW_OK;
}

/* A right row that is out of order could have been an earlier left row's match. */
static sw_status check_rest(sw_serial *serial, sw_table *out)
{
    (void)out;
    merger *merge = (merger *)serial;
    while (merge->base.keys.by_count && !merge->base.right->cursor.ended) {
        sw_table_clear(merge->base.store);
        SW_TRY(store_checked_piece(merge));
    }
    return SW_OK;
}

sw_stream *sw_asof_merge(sw_stream *left, sw_stream *right, const sw_asof_keys *keys)
{
    static const sw_serial_class kind = {.attaches = true, .step = match_rows, .finish = check_rest};
    merger *merge = matcher_new(left, right, keys, sizeof *merge, &kind);
    if (!merge)
        return NULL;
    sw_stream *stream = &merge->base.serial.stream;
    const int by_count = keys->by_count;
    merge->base.match = merge_rows;
    merge->passed = SW_NO_ROW;
    merge->begun = -1;
    if (sw_asof_order_init(&merge->base.left_order, stream->heap, "left", left->schema, by_count,
                           keys->left_on) ||
        sw_asof_order_init(&merge->right_order, stream->heap, "right", right->schema, by_count, by_count))
        return NULL;
    return stream;
}

/* ---- Keeping the latest right row of each group ---- */

typedef struct {
    matcher base;
    size_t memory;
    int64_t *stopped_at;
    sw_key_table *groups;
    sw_buffer latest; /* A row of the store for each group. */
    sw_vector *left_keys;
    uint32_t left_ids[SW_BATCH_ROWS], piece_ids[SW_BATCH_ROWS];
} keeper;

static sw_status number_groups(keeper *keep, const sw_batch *keys, uint32_t *ids)
{
    SW_TRY(sw_key_table_add(keep->groups, keys, ids));
    const size_t added = sw_key_table_keys(keep->groups)->rows * sizeof *ids - keep->latest.size;
    SW_TRY(sw_buffer_reserve(&keep->latest, added));
    memset(keep->latest.data + keep->latest.size, 0xff, added);
    keep->latest.size += added;
    return SW_OK;
}

/* Adding would make the table forget what it has cached of the right side's dictionary. */
static sw_status number_left_groups(keeper *keep, const sw_batch *keys)
{
    sw_key_table_find(keep->groups, keys, keep->left_ids);
    bool unknown = false;
    for (size_t i = 0; i < keys->rows; i++)
        unknown |= keep->left_ids[i] == SW_NO_ROW;
    return unknown ? number_groups(keep, keys, keep->left_ids) : SW_OK;
}

/* Matches left rows from `row` on for as long as the stored right rows reach beyond them. */
static size_t match_stored(keeper *keep, const int64_t *left, size_t row, size_t end)
{
    matcher *self = &keep->base;
    const uint32_t stored = (uint32_t)self->store->rows, first = stored - (uint32_t)self->piece.rows;
    const int64_t *right = self->store->columns[0].ints;
    uint32_t *latest = (uint32_t *)keep->latest.data, next = self->next;
    const uint32_t *right_ids = keep->piece_ids, *left_ids = keep->left_ids;
    /* The sides interleave unpredictably, so each round does both kinds of step without a branch. */
    while (row < end && next < stored) {
        const uint32_t passes = right[next] <= left[row];
        uint32_t *slot = &latest[right_ids[next - first]];
        self->matches[row] = latest[left_ids[row]];
        *slot ^= (*slot ^ next) & -passes;
        next += passes;
        row += !passes;
    }
    for (; row < end && self->right->cursor.ended; row++)
        self->matches[row] = latest[left_ids[row]];
    self->next = next;
    return row;
}

static bool outgrows_memory(const keeper *keep)
{
    /* A key table doubles as it grows, and the store has a spare. */
    return 3 * (sw_key_table_bytes(keep->groups) + keep->latest.size + keep->base.store_bytes) > keep->memory;
}

static sw_status keep_latest(matcher *self, const sw_batch *rows, size_t *count)
{
    keeper *keep = (keeper *)self;
    if (self->next == self->store->rows && store_is_full(self))
        SW_TRY(compact(self, (uint32_t *)keep->latest.data, keep->latest.size / sizeof(uint32_t)));
    size_t end = 0;
    SW_TRY(sw_asof_find_fall(&self->left_order, rows, self->keys.left_on, &end));
    *count = 0;
    if (end < rows->rows || outgrows_memory(keep)) {
        self->serial.stopped = true;
        *keep->stopped_at = self->serial.row;
        return SW_OK;
    }
    const int by_count = self->keys.by_count;
    for (int i = 0; i < by_count; i++)
        keep->left_keys[i] = rows->columns[self->keys.left_by[i]];
    SW_TRY(number_left_groups(keep, &(sw_batch){keep->left_keys, by_count, end}));
    for (;;) {
        *count = match_stored(keep, rows->columns[self->keys.left_on].ints, *count, end);
        if (*count == end || store_is_full(self) || outgrows_memory(keep))
            return SW_OK;
        SW_TRY(store_piece(self));
        if (self->piece.rows)
            SW_TRY(number_groups(keep, &self->piece, keep->piece_ids));
    }
}

sw_stream *sw_asof_latest(sw_stream *left, sw_stream *right, const sw_asof_keys *keys, size_t memory,
                          int64_t *stopped_at)
{
    static const sw_serial_class kind = {.attaches = true, .step = match_rows};
    keeper *keep = matcher_new(left, right, keys, sizeof *keep, &kind);
    if (!keep)
        return NULL;
    sw_stream *stream = &keep->base.serial.stream;
    stream->least_memory += memory;
    keep->base.match = keep_latest;
    keep->memory = memory;
    keep->stopped_at = stopped_at;
    keep->latest.heap = stream->heap;
    keep->left_keys = SW_NEW(stream->heap, sw_vector, keys->by_count);
    const sw_schema *by = sw_schema_pick(stream->heap, right->schema, NULL, keys->by_count);
    keep->groups = by ? sw_key_table_new(stream->heap, by) : NULL;
    if (!keep->left_keys || !keep->groups)
        return NULL;
    return sw_asof_order_init(&keep->base.left_order, stream->heap, "left", left->schema, 0, keys->left_on)
               ? NULL
               : stream;
}
