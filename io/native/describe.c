/* Finds the schema of native files, and numbers their groups straight through. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "core/cast.h"
#include "core/checksum.h"
#include "io/native/native.h"

/* Files mostly have the description of one just before them. */
enum { RECENT = 8 };

typedef struct {
    sw_source *source;
    bool has_fixed_schema;
    struct {
        uint64_t checksum;
        sw_write_options description;
    } recent[RECENT];
    size_t recent_count;
} describer;

sw_status sw_native_open(sw_heap *heap, const sw_input_file *input, sw_file **file,
                         sw_native_summary *summary, sw_buffer *description)
{
    sw_ctx *ctx = sw_heap_ctx(heap);
    if (input->is_pipe)
        return sw_fail(ctx, SW_PLAN, "%s is a pipe, and a native table is a directory; give its path",
                       input->path);
    if (access(input->path, F_OK) != 0 && errno == ENOENT)
        return sw_fail(ctx, SW_DATA, "%s is missing from its table; restore the table or write it again",
                       input->path);
    *file = sw_file_open(heap, input->path, O_RDONLY);
    SW_NEED(ctx, *file);
    if ((*file)->size != input->size)
        return sw_fail(ctx, SW_DATA,
                       "%s has %llu bytes in place of %llu; restore the table or write it again", input->path,
                       (unsigned long long)(*file)->size, (unsigned long long)input->size);
    return sw_native_read_summary(*file, summary, description);
}

static sw_status merge_field(describer *self, const sw_field *field, const char *path)
{
    sw_schema *merged = self->source->file_schema;
    const int column = sw_schema_find(merged, field->name);
    if (column < 0)
        return self->has_fixed_schema ? SW_OK : sw_schema_add(merged, field->name, field->type);
    sw_type *type = &merged->fields[column].type, wider;
    if (sw_type_equal(*type, field->type) || (self->has_fixed_schema && sw_cast_exists(field->type, *type)))
        return SW_OK;
    if (self->has_fixed_schema || !sw_type_widen(*type, field->type, &wider))
        return sw_fail(
            self->source->ctx, SW_DATA,
            "%s: column \"%s\" is %s here and %s elsewhere in the scan, and no type holds both; scan "
            "them apart, cast, and concat",
            path, field->name, sw_type_name(field->type).text, sw_type_name(*type).text);
    *type = wider;
    return SW_OK;
}

static sw_status merge_schema(describer *self, const sw_schema *schema, const char *path)
{
    for (int i = 0; i < schema->count; i++)
        SW_TRY(merge_field(self, &schema->fields[i], path));
    return SW_OK;
}

static sw_status find_description(describer *self, const sw_file *file, sw_str bytes,
                                  sw_write_options *description)
{
    const uint64_t checksum = sw_checksum(bytes.data, bytes.size);
    for (size_t i = 0; i < SW_MIN(self->recent_count, RECENT); i++) {
        if (self->recent[i].checksum == checksum) {
            *description = self->recent[i].description;
            return SW_OK;
        }
    }
    SW_TRY(sw_native_get_description(self->source->heap, file, bytes, description));
    self->recent[self->recent_count % RECENT].checksum = checksum;
    self->recent[self->recent_count++ % RECENT].description = *description;
    return merge_schema(self, description->schema, file->path);
}

static sw_status describe_file(describer *self, const sw_input_file *input, sw_native_file *described)
{
    sw_source *source = self->source;
    sw_buffer bytes = {.heap = sw_heap_new(source->heap)};
    SW_NEED(source->ctx, bytes.heap);
    SW_TRY(sw_check(source->ctx));
    sw_file *file = NULL;
    sw_write_options description = {0};
    SW_TRY(sw_native_open(bytes.heap, input, &file, &described->summary, &bytes));
    SW_ASSERT(source->ctx, file);
    SW_TRY(find_description(self, file, (sw_str){bytes.data, bytes.size}, &description));
    sw_heap_free(bytes.heap);
    described->schema = description.schema;
    described[1].first_group = described->first_group + described->summary.groups;
    described[1].first_row = described->first_row + described->summary.rows;
    if (source->file_count == 1 && !source->table_count && !self->has_fixed_schema) {
        source->sorted_by = description.sorted_by;
        source->sorted_by_count = description.sorted_by_count;
    }
    return SW_OK;
}

/* Whether the source has no files but those of its tables. */
static bool is_tables_alone(const sw_source *source)
{
    return source->table_count && !source->has_loose_files;
}

sw_status sw_native_describe(sw_source *source)
{
    describer self = {.source = source, .has_fixed_schema = source->file_schema};
    sw_native_file *files = SW_NEW(source->heap, sw_native_file, source->file_count + 1);
    if (!source->file_schema)
        source->file_schema = sw_schema_new(source->heap);
    SW_NEED(source->ctx, files && source->file_schema);
    for (int i = 0; i < source->table_count; i++)
        SW_TRY(merge_schema(&self, source->tables[i].manifest->schema, source->tables[i].path));
    self.has_fixed_schema |= is_tables_alone(source);
    if (is_tables_alone(source) && source->table_count == 1) {
        source->sorted_by = source->tables[0].manifest->sorted_by;
        source->sorted_by_count = source->tables[0].manifest->sorted_by_count;
    }
    for (int i = 0; i < source->file_count; i++)
        SW_TRY(describe_file(&self, &source->files[i], &files[i]));
    source->format_state = files;
    source->row_count = (int64_t)files[source->file_count].first_row;
    source->row_count_exact = true;
    return SW_OK;
}
