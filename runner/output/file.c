/* An output that is one file, standard output or a device. */
#include "io/publish/fs.h"
#include "io/write/pieces.h"
#include "runner/output/internal.h"

static sw_status write_file(sw_write *write)
{
    sw_ctx *ctx = write->ctx;
    const sw_output *output = write->output;
    const sw_output_rows *rows = &write->rows;
    write->draft = sw_draft_new(write->heap, output->target);
    SW_NEED(ctx, write->draft);
    const sw_write_options options = {rows->rows->schema, rows->sorted_by, rows->sorted_by_count,
                                      output->compression};
    sw_output_parts *parts = rows->parts;
    if (parts) {
        SW_TRY(parts->write(parts, NULL));
        write->pending = parts->total;
        return sw_join_pieces(write->heap, output->options.format, &options, write->draft->file, parts->paths,
                              parts->count, &write->pending.bytes);
    }
    sw_writer *writer =
        sw_writer_new(write->heap, output->options.format, &options, write->draft->file, rows->keep_order);
    SW_NEED(ctx, writer);
    SW_TRY(sw_drive(ctx, rows->rows, &writer->sink));
    write->pending = (sw_pending){writer->rows, writer->bytes};
    return SW_OK;
}

static sw_status commit_file(sw_write *write, const sw_commit_record *record)
{
    sw_output *output = write->output;
    const sw_ledger_entry *earlier = sw_ledger_next(&output->ledger, NULL);
    if (record && record->is_backfill && earlier && earlier->seen &&
        earlier->owner != sw_ledger_owner(record->key))
        return sw_fail_rival_values(write, record);
    SW_TRY(sw_ledger_clear(&output->ledger, write->ctx));
    SW_TRY(sw_ledger_reserve(&output->ledger, write->ctx, 0));
    const bool over_directory = sw_path_kind_of(output->target) == SW_PATH_DIRECTORY;
    SW_TRY((over_directory ? sw_draft_publish_over_directory : sw_draft_publish)(write->draft));
    output->committed = true;
    if (record)
        sw_ledger_add(&output->ledger, sw_entry_for(record, sw_file_stamp(output->target)), SW_EMPTY_STR);
    return SW_OK;
}

static uint64_t stamp_file(sw_output *output, sw_ctx *ctx, sw_str partitions)
{
    (void)ctx, (void)partitions;
    return sw_file_stamp(output->target);
}

/* The stamp holds the modification time, which only now is final. */
static void close_file(sw_output *output)
{
    sw_ledger_entry *entry = sw_ledger_next(&output->ledger, NULL);
    if (entry)
        entry->stamp = sw_file_stamp(output->target);
    if (sw_ledger_is_loaded(&output->ledger))
        sw_ledger_save(&output->ledger, sw_heap_ctx(output->heap));
}

const sw_output_class sw_file_output = {
    .write = write_file, .commit = commit_file, .stamp = stamp_file, .close = close_file};
