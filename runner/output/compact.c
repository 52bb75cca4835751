/* Keeps a table that is appended to from becoming thousands of small files.
 *
 * The last files of a partition are joined when there are enough of them and the first is no larger than
 * the rest together. A row's file thus doubles each time that it is written again, and a partition keeps a
 * number of small files that is logarithmic in their size. */
#include <stdlib.h>

#include "exec/map.h"
#include "runner/output/edit.h"

enum { JOINED_FILES_MIN = 8, JOINED_FILES_MAX = 256 };
static const uint64_t JOINED_BYTES_MAX = 32 * SW_MIB; /* Bounds the delay of an unlucky commit. */

static int compare_partitions(const sw_manifest *table, const sw_table_file *a, const sw_table_file *b)
{
    int order = 0;
    for (int key = 0; key < table->partition_count && !order; key++) {
        const sw_storage storage = sw_storage_of(table->schema->fields[table->partition_by[key]].type);
        order = sw_value_compare(storage, a->partition[key], b->partition[key]);
    }
    return order;
}

static int compare_places(const void *a, const void *b, void *arg)
{
    const sw_manifest *table = arg;
    const int left = *(const int *)a, right = *(const int *)b;
    const int order = compare_partitions(table, &table->files[left], &table->files[right]);
    return order ? order : left - right;
}

int *sw_files_by_partition(sw_heap *heap, const sw_manifest *table)
{
    int *places = sw_column_range(heap, 0, table->file_count);
    if (places && table->partition_count)
        qsort_r(places, (size_t)table->file_count, sizeof *places, compare_places, (void *)table);
    return places;
}

int sw_partition_end(const sw_manifest *table, const int *places, int first)
{
    const sw_table_file *model = &table->files[places[first]];
    int end = first + 1;
    while (end < table->file_count && compare_partitions(table, model, &table->files[places[end]]) == 0)
        end++;
    return end;
}

/* How many of the last files at these places to join; 0 for none. */
static int count_to_join(const sw_table_edit *edit, const int *places, int count)
{
    /* keep_last goes by the order of the rows, so they must not move past those of other partitions. */
    const bool only_neighbours = edit->write->output->options.has_keep_last;
    uint64_t bytes = 0, rows = 0;
    int best = 0;
    for (int taken = 1; taken <= SW_MIN(count, JOINED_FILES_MAX); taken++) {
        const int place = places[count - taken];
        const sw_table_file *file = &edit->next.files[place];
        if (bytes + file->bytes > JOINED_BYTES_MAX || rows + file->rows > edit->file_rows_max ||
            (only_neighbours && place != places[count - 1] - taken + 1))
            break;
        if (taken >= JOINED_FILES_MIN && file->bytes <= bytes)
            best = taken;
        bytes += file->bytes;
        rows += file->rows;
    }
    return best;
}

/* The joined file takes the place of the last, and the others are left with no rows. */
static sw_status compact_partition(sw_table_edit *edit, const int *places, int count)
{
    sw_table_file *files = edit->next.files;
    const int last = places[count - 1];
    const int taken = last >= edit->stored_count ? count_to_join(edit, places, count) : 0;
    if (!taken)
        return SW_OK;
    sw_table_file small[JOINED_FILES_MAX];
    for (int i = 0; i < taken; i++) {
        sw_table_file *file = &files[places[count - taken + i]];
        small[i] = *file;
        file->rows = 0;
    }
    return sw_edit_join_files(edit, small, taken, &files[last]);
}

sw_status sw_edit_compact(sw_table_edit *edit)
{
    sw_manifest *next = &edit->next;
    const int *places = sw_files_by_partition(edit->write->heap, next);
    SW_NEED(edit->write->ctx, places);
    for (int first = 0, end = 0; first < next->file_count; first = end) {
        end = sw_partition_end(next, places, first);
        SW_TRY(compact_partition(edit, places + first, end - first));
    }
    int kept = 0;
    for (int file = 0; file < next->file_count; file++)
        if (next->files[file].rows)
            next->files[kept++] = next->files[file];
    if (kept < next->file_count)
        next->sorted_by_count = 0;
    next->file_count = kept;
    return SW_OK;
}
