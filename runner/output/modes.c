/* What each mode makes of a native table's list of files and its commit records. */
#include "core/cast.h"
#include "exec/map.h"
#include "runner/output/edit.h"

enum {
    FILE_ROWS_MAX = 16 << 20, /* A bit for each fits the least memory. */
    KEEP_LAST_FILES = 16, /* Each append under keep_last writes its oldest file again, so files stay small. */
};

static sw_status discard(sw_sink *sink, int lane, int64_t morsel, const sw_batch *batch)
{
    (void)sink, (void)lane, (void)morsel, (void)batch;
    return SW_OK;
}

/* Files stay as they are when a type widens, so each of their values must be exact in the new one. */
static sw_status check_values_fit(sw_table_edit *edit, const sw_table_file *files, int count,
                                  const sw_schema *from, int column)
{
    static const sw_sink_class nowhere = {.push = discard};
    sw_write *write = edit->write;
    const int widened = sw_schema_find(edit->next.schema, from->fields[column].name);
    const sw_type old = from->fields[column].type, wider = edit->next.schema->fields[widened].type;
    if (!count || old.kind == SW_NULL || sw_type_equal(old, wider) || sw_cast_is_lossless(old, wider))
        return SW_OK;
    sw_stream *rows = sw_edit_scan(edit, write->heap, from, files, count, &column, 1, NULL);
    const sw_schema *to = sw_schema_pick(write->heap, edit->next.schema, &widened, 1);
    return sw_drive(write->ctx, sw_conform(rows, to, write->output->options.path, NULL),
                    &(sw_sink){&nowhere, 0});
}

static sw_status widen_value(sw_write *write, sw_type from, sw_type to, const sw_value **values, int key)
{
    const sw_value value = (*values)[key];
    if (sw_type_equal(from, to) || sw_storage_of(from) == SW_STRS)
        return SW_OK;
    sw_value *copy = SW_COPY(write->heap, *values, write->partition_count);
    SW_NEED(write->ctx, copy);
    *values = copy;
    copy[key] = (sw_value){.is_null = true, .s = SW_EMPTY_STR};
    if (value.is_null)
        return SW_OK;
    sw_cast cast;
    SW_TRY(sw_cast_prepare(write->heap, from, to, SW_CAST_EXACT, &cast));
    if (sw_cast_value(&cast, value, &copy[key]))
        return SW_OK;
    return sw_fail(write->ctx, SW_PLAN, "a partition of %s does not fit %s exactly",
                   write->output->options.path, sw_type_name(to).text);
}

/* Brings files that were written under `from` to the next schema. */
static sw_status widen_files(sw_table_edit *edit, sw_table_file *files, int count, const sw_schema *from)
{
    const sw_manifest *next = &edit->next;
    for (int column = 0; column < from->count; column++)
        SW_TRY(check_values_fit(edit, files, count, from, column));
    for (int key = 0; key < next->partition_count; key++) {
        const sw_field *field = &next->schema->fields[next->partition_by[key]];
        const sw_type old = from->fields[sw_schema_find(from, field->name)].type;
        for (int file = 0; file < count; file++)
            SW_TRY(widen_value(edit->write, old, field->type, &files[file].partition, key));
    }
    return SW_OK;
}

/* The table may have changed since the rows were written, so their schema is matched to it again. */
static sw_status start_schema(sw_table_edit *edit, const sw_manifest *kept)
{
    sw_write *write = edit->write;
    sw_manifest *next = &edit->next;
    next->schema = sw_match_schema(write, kept ? kept->schema : NULL, write->schema);
    int *partition_by = SW_NEW(write->heap, int, write->partition_count);
    SW_NEED(write->ctx, next->schema && partition_by);
    for (int key = 0; key < write->partition_count; key++)
        partition_by[key] =
            sw_schema_find(next->schema, write->schema->fields[write->partition_by[key]].name);
    next->partition_by = partition_by;
    next->partition_count = write->partition_count;
    SW_ASSERT(write->ctx, !kept || kept->partition_count == next->partition_count);
    return SW_OK;
}

/* Starts with the files that are kept, and then the incoming ones. */
static sw_status start_files(sw_table_edit *edit, const sw_manifest *kept, uint64_t owner)
{
    sw_write *write = edit->write;
    sw_manifest *next = &edit->next;
    const int count = (int)(edit->staged->files.size / sizeof(sw_table_file));
    edit->stored_count = kept ? kept->file_count : 0;
    next->file_count = edit->stored_count + count;
    next->files = SW_NEW(write->heap, sw_table_file, next->file_count);
    sw_table_span *spans = SW_NEW(write->heap, sw_table_span, count);
    SW_NEED(write->ctx, next->files && spans);
    sw_table_file *incoming = next->files + edit->stored_count;
    for (int i = 0; i < count; i++) {
        incoming[i] = ((const sw_table_file *)edit->staged->files.data)[i];
        incoming[i].number += edit->first_staged;
        spans[i] = (sw_table_span){incoming[i].rows, owner};
        incoming[i].spans = &spans[i];
        incoming[i].span_count = 1;
    }
    if (kept) {
        memcpy(next->files, kept->files, (size_t)kept->file_count * sizeof *next->files);
        SW_TRY(widen_files(edit, next->files, kept->file_count, kept->schema));
    }
    return widen_files(edit, incoming, count, write->schema);
}

static sw_status start_records(sw_table_edit *edit, const sw_manifest *kept)
{
    sw_manifest *next = &edit->next;
    next->record_count = kept ? kept->record_count : 0;
    next->records = SW_NEW(edit->write->heap, sw_table_record, next->record_count + 1);
    SW_NEED(edit->write->ctx, next->records);
    if (kept)
        memcpy(next->records, kept->records, (size_t)kept->record_count * sizeof *next->records);
    return SW_OK;
}

static void forget(sw_table_edit *edit, uint64_t owner)
{
    sw_manifest *next = &edit->next;
    sw_ledger_forget(&edit->write->output->ledger, owner);
    int kept = 0;
    for (int i = 0; i < next->record_count; i++)
        if (next->records[i].owner != owner)
            next->records[kept++] = next->records[i];
    next->record_count = kept;
}

/* The rows of this file are replaced, so the records of their commits no longer stand. */
static sw_status disown(sw_table_edit *edit, const sw_table_file *file, const sw_commit_record *record)
{
    for (const sw_table_span *span = file->spans; span < file->spans + file->span_count; span++) {
        const sw_ledger_entry *entry = sw_ledger_find(&edit->write->output->ledger, span->owner);
        if (record && record->is_backfill && entry && entry->seen &&
            entry->owner != sw_ledger_owner(record->key))
            return sw_fail_rival_values(edit->write, record);
        forget(edit, span->owner);
    }
    return SW_OK;
}

static bool is_owned(const sw_table_edit *edit, const sw_table_file *file)
{
    const sw_manifest *next = &edit->next;
    for (int key = 0; key < next->partition_count; key++) {
        const sw_storage storage = sw_storage_of(next->schema->fields[next->partition_by[key]].type);
        if (edit->owned[key] && sw_value_compare(storage, *edit->owned[key], file->partition[key]) != 0)
            return false;
    }
    return edit->write->owned_count > 0;
}

static sw_status widen_owned(sw_table_edit *edit)
{
    sw_write *write = edit->write;
    sw_value *values = SW_NEW(write->heap, sw_value, write->partition_count);
    SW_NEED(write->ctx, values);
    for (int key = 0; key < write->partition_count; key++)
        values[key] = write->owned[key] ? *write->owned[key] : (sw_value){.is_null = true};
    const sw_value *widened = values;
    for (int key = 0; key < write->partition_count; key++)
        SW_TRY(widen_value(write, write->schema->fields[write->partition_by[key]].type,
                           edit->next.schema->fields[edit->next.partition_by[key]].type, &widened, key));
    for (int key = 0; key < write->partition_count; key++)
        edit->owned[key] = write->owned[key] ? &widened[key] : NULL;
    return SW_OK;
}

/* Leaves the files in order of partition, so that the order of the runs does not matter. */
static sw_status replace_partitions(sw_table_edit *edit, const sw_commit_record *record)
{
    sw_manifest *next = &edit->next;
    SW_TRY(widen_owned(edit));
    const int *places = sw_files_by_partition(edit->write->heap, next);
    sw_table_file *files = SW_NEW(edit->write->heap, sw_table_file, next->file_count);
    SW_NEED(edit->write->ctx, places && files);
    int count = 0;
    for (int first = 0, end = 0; first < next->file_count; first = end) {
        end = sw_partition_end(next, places, first);
        const bool replaced =
            places[end - 1] >= edit->stored_count || is_owned(edit, &next->files[places[first]]);
        for (const int *place = places + first; place < places + end; place++) {
            if (replaced && *place < edit->stored_count)
                SW_TRY(disown(edit, &next->files[*place], record));
            else
                files[count++] = next->files[*place];
        }
    }
    next->files = files;
    next->file_count = count;
    return SW_OK;
}

typedef struct {
    const sw_manifest *table;
    int file_count;
    uint64_t owner;
    int file, span;
    uint64_t row;
} owned_spans;

static sw_status next_owned_span(void *arg, uint64_t *first, uint64_t *end)
{
    owned_spans *at = arg;
    for (; at->file < at->file_count; at->file++, at->span = 0) {
        const sw_table_file *file = &at->table->files[at->file];
        while (at->span < file->span_count) {
            const sw_table_span *span = &file->spans[at->span++];
            *first = at->row;
            *end = at->row += span->rows;
            if (span->owner == at->owner && span->rows)
                return SW_OK;
        }
    }
    *first = UINT64_MAX;
    return SW_OK;
}

static sw_status leading_rows(void *count, uint64_t *first, uint64_t *end)
{
    *end = *(uint64_t *)count;
    *first = *end ? 0 : UINT64_MAX;
    *(uint64_t *)count = 0;
    return SW_OK;
}

static sw_status take_back_rows(sw_table_edit *edit, const char *key)
{
    owned_spans earlier = {&edit->next, edit->stored_count, sw_ledger_owner(key), 0, 0, 0};
    forget(edit, earlier.owner);
    return sw_edit_drop_rows(edit, next_owned_span, &earlier);
}

static sw_status append(sw_table_edit *edit, const sw_commit_record *record)
{
    const sw_output_options *options = &edit->write->output->options;
    const uint64_t kept = (uint64_t)options->keep_last;
    if (options->has_keep_last)
        edit->file_rows_max = SW_CLAMP(kept / KEEP_LAST_FILES, SW_MORSEL_ROWS, FILE_ROWS_MAX);
    if (record && record->is_backfill)
        SW_TRY(take_back_rows(edit, record->key));
    if (record && record->run_key)
        SW_TRY(take_back_rows(edit, record->run_key));
    const uint64_t rows = sw_manifest_rows(&edit->next);
    uint64_t excess = options->has_keep_last ? rows - SW_MIN(rows, kept) : 0;
    return sw_edit_drop_rows(edit, leading_rows, &excess);
}

/* An order holds if all rows are from the stored table, or all are incoming. Dropping rows keeps it. */
static sw_status start_orders(sw_table_edit *edit, const sw_manifest *kept)
{
    const sw_write *write = edit->write;
    sw_manifest *next = &edit->next;
    if (kept && next->file_count == edit->stored_count) {
        next->sorted_by = kept->sorted_by;
        next->sorted_by_count = kept->sorted_by_count;
        next->unique_by = kept->unique_by;
        next->unique_count = kept->unique_count;
    } else if (!edit->stored_count) {
        sw_sort_key *keys = SW_COPY(write->heap, write->sorted_by, write->sorted_by_count);
        SW_NEED(write->ctx, keys);
        for (int i = 0; i < write->sorted_by_count; i++)
            keys[i].column = sw_schema_find(next->schema, write->schema->fields[keys[i].column].name);
        next->sorted_by = keys;
        next->sorted_by_count = write->sorted_by_count;
    }
    return SW_OK;
}

static sw_status apply_mode(sw_table_edit *edit, const sw_manifest *stored, const sw_commit_record *record)
{
    sw_output *output = edit->write->output;
    switch (output->options.mode) {
    case SW_MODE_APPEND: SW_TRY(append(edit, record)); return sw_edit_compact(edit);
    case SW_MODE_MERGE: SW_TRY(sw_edit_merge(edit, stored)); return sw_edit_compact(edit);
    case SW_MODE_REPLACE_PARTITIONS:
        if (!edit->stored_count)
            return SW_OK;
        edit->next.sorted_by_count = 0;
        return replace_partitions(edit, record);
    default:
        for (int file = 0; stored && file < stored->file_count; file++)
            SW_TRY(disown(edit, &stored->files[file], record));
        return sw_ledger_is_loaded(&output->ledger) ? sw_ledger_clear(&output->ledger, edit->write->ctx)
                                                    : SW_OK;
    }
}

sw_status sw_edit_apply(sw_table_edit *edit, const sw_manifest *stored, const sw_commit_record *record)
{
    sw_manifest *next = &edit->next;
    const sw_manifest *kept = edit->write->output->options.mode == SW_MODE_REPLACE ? NULL : stored;
    const uint64_t owner = record ? sw_ledger_owner(record->key) : 0;
    *next = (sw_manifest){.heap = edit->write->heap, .version = stored ? stored->version + 1 : 1};
    edit->first_staged = stored ? stored->next_number : 0;
    edit->file_rows_max = FILE_ROWS_MAX;
    SW_TRY(start_schema(edit, kept));
    SW_TRY(start_files(edit, kept, owner));
    SW_TRY(start_orders(edit, kept));
    SW_TRY(start_records(edit, kept));
    SW_TRY(apply_mode(edit, stored, record));
    next->next_number = edit->first_staged + edit->staged->count;
    if (record) {
        forget(edit, owner);
        sw_table_record *added = &next->records[next->record_count++];
        added->owner = owner;
        memcpy(added->fingerprint, record->fingerprint, sizeof added->fingerprint);
    }
    return SW_OK;
}
