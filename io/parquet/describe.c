/* Reads every footer once. Each lane takes an even run of the files and merges their columns; the runs
 * are then merged in order, so that columns come in the order of their first appearance. */
#include "core/text.h"
#include "io/parquet/catalog.h"
#include "io/parquet/column.h"
#include "io/parquet/page_needs.h"

enum { FILES_FOR_LANES = 16, SPLIT_ROWS = 2 * SW_MORSEL_ROWS };
/* Most writers end a page at about this size, so only a longer chunk is worth a look at its headers. */
static const size_t USUAL_PAGE_BYTES = 1100 * SW_KIB;

typedef struct {
    size_t page_bytes, stored_bytes;
    int first_file;
    bool has_int96;
} column_notes;

typedef struct {
    sw_source *source;
    sw_heap *heap;
    sw_schema *schema;
    sw_buffer notes; /* A column_notes for each column. */
} merged_columns;

typedef struct {
    merged_columns merged;
    pq_window window;
    pq_layout *layout;
    pq_group group;
    pq_file *file;
    sw_buffer places;  /* Of the file's groups. */
    sw_buffer largest; /* Each leaf's largest pq_chunk in the file. */
} surveyor;

typedef struct {
    sw_source *source;
    surveyor *surveyors;
    int count;
} survey;

/* Makes the type independent of the layout that it came from. */
static sw_status copy_type(sw_heap *heap, sw_type *type)
{
    if (type->zone)
        SW_NEED(sw_heap_ctx(heap), type->zone = sw_copy_text(heap, type->zone, strlen(type->zone)));
    if (!type->item)
        return SW_OK;
    sw_type *item = SW_NEW(heap, sw_type, 1);
    SW_NEED(sw_heap_ctx(heap), item);
    *item = *type->item;
    type->item = item;
    return copy_type(heap, item);
}

static sw_status merge_column(merged_columns *merged, sw_field field, column_notes notes)
{
    sw_ctx *ctx = merged->source->ctx;
    const sw_input_file *files = merged->source->files;
    const int index = sw_schema_find(merged->schema, field.name);
    if (index < 0) {
        if (merged->schema->count == SW_COLUMNS_MAX)
            return sw_fail(ctx, SW_DATA, "%s: with it the files have more than %d columns",
                           files[notes.first_file].path, SW_COLUMNS_MAX);
        SW_NEED(ctx, field.name = sw_copy_text(merged->heap, field.name, strlen(field.name)));
        SW_TRY(copy_type(merged->heap, &field.type));
        SW_TRY(sw_buffer_append(&merged->notes, &notes, sizeof notes));
        return sw_schema_add(merged->schema, field.name, field.type);
    }
    column_notes *known = (column_notes *)merged->notes.data + index;
    known->page_bytes = SW_MAX(known->page_bytes, notes.page_bytes);
    known->stored_bytes = SW_MAX(known->stored_bytes, notes.stored_bytes);
    known->has_int96 |= notes.has_int96;
    sw_type *type = &merged->schema->fields[index].type, wider;
    if (!sw_type_widen(*type, field.type, &wider))
        return sw_fail(
            ctx, SW_DATA,
            "%s: column \"%s\" is %s, but %s in %s, and no type holds both; scan them apart, cast, "
            "and concat",
            files[notes.first_file].path, sw_excerpt(sw_str_of(field.name)).text,
            sw_type_name(field.type).text, sw_type_name(*type).text, files[known->first_file].path);
    if (sw_type_equal(*type, wider))
        return SW_OK;
    known->first_file = notes.first_file;
    *type = wider;
    return copy_type(merged->heap, type);
}

static sw_status note_group(void *arg, const pq_group *group, pq_group_place place)
{
    surveyor *s = arg;
    if (!group->rows)
        return SW_OK;
    s->file->claims_order &= group->sorted_by_count > 0;
    s->file->rows += group->rows;
    if (s->file->rows > INT64_MAX >> 16)
        return sw_pq_damaged(s->window.file, NULL, place.metadata.offset, "it claims too many rows");
    pq_chunk *largest = (pq_chunk *)s->largest.data;
    if (!s->places.size)
        SW_TRY(sw_buffer_append(&s->largest, group->chunks, group->chunk_count * sizeof *largest));
    else if (s->largest.size == group->chunk_count * sizeof *largest)
        for (size_t i = 0; i < group->chunk_count; i++)
            if (group->chunks[i].plain_size > largest[i].plain_size)
                largest[i] = group->chunks[i];
    return sw_buffer_append(&s->places, &place, sizeof place);
}

static sw_status guess_needs(surveyor *s, const pq_chunk *chunk, pq_page_needs *needs)
{
    *needs = sw_pq_guess_needs(chunk);
    if (chunk->plain_size <= USUAL_PAGE_BYTES)
        return SW_OK;
    SW_TRY(sw_pq_measure_needs(&s->window, s->file->footer.start, chunk, 2, needs));
    /* Small pages of codes may give way to plain ones when the dictionary is full. */
    if (chunk->has_dictionary && needs->page_entries < (size_t)chunk->entries)
        needs->held += USUAL_PAGE_BYTES;
    return SW_OK;
}

/* A page that two morsels share is decompressed twice, so a morsel must span several of the large ones. */
static int64_t choose_morsel_rows(size_t page_rows)
{
    page_rows = SW_MAX(page_rows, 1);
    return (int64_t)(page_rows * SW_MAX(SPLIT_ROWS / page_rows, 3));
}

static sw_status note_columns(surveyor *s, int file_index)
{
    const pq_layout *layout = s->layout;
    const pq_chunk *largest = (const pq_chunk *)s->largest.data;
    const bool has_rows = s->file->rows > 0;
    if (has_rows && s->largest.size != (size_t)layout->leaf_count * sizeof *largest)
        return sw_pq_damaged(s->window.file, NULL, s->file->footer.start,
                             "a row group does not have the columns of the schema");
    size_t heaviest = 0, page_rows = 0;
    for (int i = 0; i < layout->schema->count; i++) {
        const pq_node *node = layout->columns[i];
        column_notes notes = {.first_file = file_index};
        for (int leaf = node->first_leaf; has_rows && leaf < node->first_leaf + node->leaf_count; leaf++) {
            pq_page_needs needs;
            SW_TRY(guess_needs(s, &largest[leaf], &needs));
            notes.page_bytes += needs.held + (node->shape == PQ_VALUE ? 0 : PQ_NESTED_LEAF_BYTES);
            notes.stored_bytes = SW_MAX(notes.stored_bytes, needs.stored);
            notes.has_int96 |= largest[leaf].physical == PQ_INT96;
            if (largest[leaf].plain_size > SW_MAX(heaviest, USUAL_PAGE_BYTES)) {
                heaviest = largest[leaf].plain_size;
                page_rows = needs.page_entries;
            }
        }
        SW_TRY(merge_column(&s->merged, layout->schema->fields[i], notes));
    }
    /* Where values repeat, a row's page cannot be found without decoding all before it. */
    s->file->morsel_rows = layout->has_repetition ? 0 : choose_morsel_rows(page_rows);
    return SW_OK;
}

static sw_status survey_file(surveyor *s, sw_heap *heap, int index)
{
    sw_source *source = s->merged.source;
    const sw_input_file *input = &source->files[index];
    sw_file *file = input->is_pipe ? NULL : sw_source_open(heap, input);
    SW_NEED(source->ctx, file || input->is_pipe);
    if (!file || !file->seekable)
        return sw_fail(
            source->ctx, SW_PLAN,
            "%s: Parquet is read from its end, which a pipe does not allow; save it to a file first",
            input->path);
    s->file = &((pq_catalog *)source->format_state)->files[index];
    *s->file = (pq_file){.claims_order = true};
    s->places.size = s->largest.size = 0;
    sw_pq_window_aim(&s->window, file);
    SW_TRY(sw_pq_read_footer(&s->window, &s->file->footer, &s->group, note_group, s));
    if (s->file->footer.rows && s->file->footer.rows != s->file->rows)
        return sw_pq_damaged(file, NULL, s->file->footer.start, "its row groups do not add up to its rows");
    SW_TRY(sw_pq_load_layout(s->merged.heap, &s->window, &s->file->footer, &s->layout));
    SW_TRY(note_columns(s, index));
    void *places = sw_new(source->heap, s->places.size);
    SW_NEED(source->ctx, places);
    s->file->groups = s->places.size ? memcpy(places, s->places.data, s->places.size) : NULL;
    s->file->group_count = s->places.size / sizeof(pq_group_place);
    return SW_OK;
}

static sw_status survey_files(void *arg, int lane)
{
    const survey *all = arg;
    if (lane >= all->count)
        return SW_OK;
    surveyor *s = &all->surveyors[lane];
    const int64_t files = all->source->file_count;
    for (int64_t i = files * lane / all->count; i < files * (lane + 1) / all->count; i++) {
        SW_TRY(sw_check(all->source->ctx));
        sw_heap *heap = sw_heap_new(s->merged.heap);
        SW_NEED(all->source->ctx, heap);
        SW_TRY(survey_file(s, heap, (int)i));
        sw_heap_free(heap);
    }
    return SW_OK;
}

static sw_status run_survey(survey *all, sw_heap *scratch)
{
    sw_ctx *ctx = all->source->ctx;
    all->count = all->source->file_count < FILES_FOR_LANES ? 1 : ctx->lanes;
    all->surveyors = SW_NEW(scratch, surveyor, all->count);
    SW_NEED(ctx, all->surveyors);
    for (int i = 0; i < all->count; i++) {
        surveyor *s = &all->surveyors[i];
        sw_heap *heap = sw_heap_new(scratch);
        SW_NEED(ctx, heap);
        s->merged = (merged_columns){all->source, heap, sw_schema_new(heap), {.heap = heap}};
        SW_NEED(ctx, s->merged.schema && sw_buffer_scratch(&s->merged.notes, sizeof(column_notes)));
        s->window.bytes.heap = s->group.space.heap = s->places.heap = s->largest.heap = heap;
    }
    return all->count > 1 ? sw_parallel(ctx, survey_files, all) : survey_files(all, 0);
}

/* Looks at an INT96 column's first values, which mostly spares the run a restart. */
static sw_status probe_int96(sw_source *source, sw_heap *heap, int column, int file_index)
{
    pq_catalog *catalog = source->format_state;
    const pq_file *known = &catalog->files[file_index];
    pq_workspace *work = sw_pq_workspace_new(heap);
    SW_NEED(source->ctx, work && (work->input.file = sw_source_open(heap, &source->files[file_index])));
    work->pages_end = known->footer.start;
    pq_layout *layout = NULL;
    pq_group group = {.space = {.heap = heap}};
    SW_TRY(sw_pq_load_layout(heap, &work->input, &known->footer, &layout));
    SW_TRY(sw_pq_read_group(&work->input, known->groups[0], &group));
    SW_TRY(sw_pq_check_group(layout, &group, work->input.file, known->groups[0]));
    const sw_field field = source->file_schema->fields[column];
    const pq_column_request request = {.work = work,
                                       .layout = layout,
                                       .group = &group,
                                       .index = sw_schema_find(layout->schema, field.name),
                                       .field = field,
                                       .nanos = &catalog->columns[column].nanos,
                                       .queue_budget = 64 * SW_KIB};
    pq_column reader;
    size_t rows = (size_t)SW_MIN(group.rows, PQ_STEP);
    SW_TRY(sw_pq_column_open(&reader, heap, &request));
    SW_TRY(sw_pq_column_ready(&reader, &rows));
    return sw_pq_column_read(&reader, rows, NULL, 0, &(sw_vector){0});
}

static sw_status settle_column(sw_source *source, sw_heap *scratch, int column, const column_notes *notes)
{
    pq_catalog *catalog = source->format_state;
    pq_column_facts *facts = &catalog->columns[column];
    sw_type *type = &source->file_schema->fields[column].type;
    facts->page_bytes = notes->page_bytes;
    facts->stored_bytes = notes->stored_bytes;
    facts->nanos = (type->item ? type->item : type)->unit == SW_NANOS;
    if (!notes->has_int96 || facts->nanos || !catalog->files[notes->first_file].rows)
        return SW_OK;
    sw_heap *heap = sw_heap_new(scratch);
    SW_NEED(source->ctx, heap);
    SW_TRY(probe_int96(source, heap, column, notes->first_file));
    sw_heap_free(heap);
    return facts->nanos ? sw_pq_make_nanos(source->heap, type) : SW_OK;
}

static sw_status describe(sw_source *source, sw_heap *scratch)
{
    sw_ctx *ctx = source->ctx;
    pq_catalog *catalog = source->format_state = SW_NEW(source->heap, pq_catalog, 1);
    SW_NEED(ctx, catalog && (catalog->files = SW_NEW(source->heap, pq_file, source->file_count)));
    pthread_mutex_init(&catalog->lock, NULL);
    survey all = {.source = source};
    SW_TRY(run_survey(&all, scratch));

    merged_columns merged = {source, source->heap, sw_schema_new(source->heap), {.heap = scratch}};
    SW_NEED(ctx, source->file_schema = merged.schema);
    SW_NEED(ctx, sw_buffer_scratch(&merged.notes, sizeof(column_notes)));
    for (int lane = 0; lane < all.count; lane++) {
        const merged_columns *part = &all.surveyors[lane].merged;
        const column_notes *notes = (const column_notes *)part->notes.data;
        SW_ASSERT(ctx, notes);
        for (int i = 0; i < part->schema->count; i++)
            SW_TRY(merge_column(&merged, part->schema->fields[i], notes[i]));
        sw_heap_free(part->heap);
    }
    SW_NEED(ctx, catalog->columns = SW_NEW(source->heap, pq_column_facts, merged.schema->count));
    for (int i = 0; i < merged.schema->count; i++)
        SW_TRY(settle_column(source, scratch, i, (column_notes *)merged.notes.data + i));

    source->row_count = 0;
    source->row_count_exact = true;
    for (int i = 0; i < source->file_count; i++)
        if (__builtin_add_overflow(source->row_count, catalog->files[i].rows, &source->row_count))
            return sw_fail(ctx, SW_DATA, "%s: the files claim too many rows", source->files[i].path);
    return sw_pq_find_order(source, scratch);
}

sw_status sw_pq_describe(sw_source *source)
{
    sw_heap *scratch = sw_heap_new(source->heap);
    SW_NEED(source->ctx, scratch);
    const sw_status status = describe(source, scratch);
    sw_heap_free(scratch);
    return status;
}
