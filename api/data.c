#include "api/data.h"

#include <errno.h>
#include <stdlib.h>

#include "api/arrow_layout.h"
#include "api/query.h"

sw_status sw_fail_for_rows(sw_ctx *ctx)
{
    return sw_fail(ctx, SW_IO, "the system has no memory left for the rows; write them to a file instead");
}

/* Key and value pairs, each part with its length before it. */
static size_t metadata_size(const char *metadata)
{
    size_t size = 4;
    for (uint32_t part = 0; part < 2 * sw_load32(metadata); part++)
        size += 4 + sw_load32(metadata + size);
    return size;
}

static void release_schema(struct ArrowSchema *schema)
{
    struct ArrowSchema *below = schema->private_data;
    for (int64_t i = 0; i <= schema->n_children; i++)
        SW_ARROW_RELEASE(&below[i]);
    free(below);
    schema->release = NULL;
}

/* One block holds the children, the dictionary, the pointers to the children, and the texts. */
bool sw_arrow_schema_copy(const struct ArrowSchema *from, struct ArrowSchema *to)
{
    const size_t count = (size_t)from->n_children;
    const char *name = from->name ? from->name : "";
    const size_t metadata = from->metadata ? metadata_size(from->metadata) : 0;
    const size_t texts = metadata + strlen(from->format) + strlen(name) + 2;
    struct ArrowSchema *below = calloc(1, (count + 1) * sizeof *below + count * sizeof below + texts);
    if (!below)
        return false;
    *to = (struct ArrowSchema){.flags = from->flags,
                               .n_children = from->n_children,
                               .children = (struct ArrowSchema **)(below + count + 1),
                               .dictionary = from->dictionary ? &below[count] : NULL,
                               .release = release_schema,
                               .private_data = below};
    char *text = (char *)(to->children + count);
    to->metadata = metadata ? memcpy(text, from->metadata, metadata) : NULL;
    to->format = text + metadata;
    text = stpcpy(text + metadata, from->format) + 1;
    to->name = memcpy(text, name, strlen(name) + 1);

    bool whole = !from->dictionary || sw_arrow_schema_copy(from->dictionary, &below[count]);
    for (size_t i = 0; whole && i < count; i++)
        whole = sw_arrow_schema_copy(from->children[i], to->children[i] = &below[i]);
    if (!whole)
        release_schema(to);
    return whole;
}

/* A consumer may move any child out and keep it alone, so each array holds a reference of its own. */
typedef struct {
    sw_data *data;
    struct ArrowArray below[];
} shared_array;

static void release_shared(struct ArrowArray *array)
{
    shared_array *shared = array->private_data;
    for (int64_t i = 0; i <= array->n_children; i++)
        SW_ARROW_RELEASE(&shared->below[i]);
    sw_data_release(shared->data);
    free(shared);
    array->release = NULL;
}

static bool share_array(sw_data *data, const struct ArrowArray *from, struct ArrowArray *to)
{
    const size_t count = (size_t)from->n_children;
    shared_array *shared = calloc(1, sizeof *shared + (count + 1) * sizeof *to + count * sizeof to);
    if (!shared)
        return false;
    shared->data = sw_data_retain(data);
    *to = *from;
    to->children = (struct ArrowArray **)(shared->below + count + 1);
    to->dictionary = from->dictionary ? &shared->below[count] : NULL;
    to->release = release_shared;
    to->private_data = shared;

    bool whole = !from->dictionary || share_array(data, from->dictionary, &shared->below[count]);
    for (size_t i = 0; whole && i < count; i++)
        whole = share_array(data, from->children[i], to->children[i] = &shared->below[i]);
    if (!whole)
        release_shared(to);
    return whole;
}

bool sw_data_share_batch(sw_data *data, size_t index, struct ArrowArray *out)
{
    return share_array(data, &data->batches[index], out);
}

sw_data *sw_data_new(sw_ctx *ctx, const struct ArrowSchema *schema, const sw_schema *columns)
{
    sw_data *data = calloc(1, sizeof *data);
    if (!data) {
        sw_fail_for_rows(ctx);
        return NULL;
    }
    data->references = 1;
    char **texts = data->names_and_types = calloc(2 * (size_t)columns->count + 1, sizeof(char *));
    bool whole = texts && sw_arrow_schema_copy(schema, &data->schema);
    for (int i = 0; whole && i < columns->count; i++, data->column_count++) {
        texts[2 * i] = strdup(columns->fields[i].name);
        texts[2 * i + 1] = strdup(sw_type_name(columns->fields[i].type).text);
        whole = texts[2 * i] && texts[2 * i + 1];
    }
    if (whole)
        return data;
    sw_data_release(data);
    sw_fail_for_rows(ctx);
    return NULL;
}

sw_status sw_data_add(sw_ctx *ctx, sw_data *data, struct ArrowArray *batch)
{
    if (data->batch_count == data->capacity) {
        const size_t capacity = 2 * data->capacity + 1;
        struct ArrowArray *batches = realloc(data->batches, capacity * sizeof *batches);
        if (!batches) {
            SW_ARROW_RELEASE(batch);
            return sw_fail_for_rows(ctx);
        }
        data->batches = batches;
        data->capacity = capacity;
    }
    data->batches[data->batch_count++] = *batch;
    data->rows += batch->length;
    batch->release = NULL;
    return SW_OK;
}

sw_data *sw_data_retain(sw_data *data)
{
    if (data)
        data->references++;
    return data;
}

void sw_data_release(sw_data *data)
{
    if (!data || --data->references)
        return;
    for (size_t i = 0; i < data->batch_count; i++)
        SW_ARROW_RELEASE(&data->batches[i]);
    for (int i = 0; i < 2 * data->column_count; i++)
        free(data->names_and_types[i]);
    SW_ARROW_RELEASE(&data->schema);
    free(data->names_and_types);
    free(data->batches);
    free(data);
}

int64_t sw_data_rows(const sw_data *data)
{
    return data ? data->rows : 0;
}

int sw_data_columns(const sw_data *data)
{
    return data ? data->column_count : 0;
}

const char *sw_data_name(const sw_data *data, int column)
{
    return column >= 0 && column < sw_data_columns(data) ? data->names_and_types[2 * column] : NULL;
}

const char *sw_data_type(const sw_data *data, int column)
{
    return sw_data_name(data, column) ? data->names_and_types[2 * column + 1] : NULL;
}

static sw_status check_stream(sw_ctx *ctx, struct ArrowArrayStream *stream, int error)
{
    if (!error)
        return SW_OK;
    const char *text = stream->get_last_error(stream);
    return sw_fail(ctx, SW_DATA, "the Arrow stream failed: %s", text ? text : strerror(error));
}

sw_status sw_arrow_get_schema(sw_ctx *ctx, struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    *out = (struct ArrowSchema){0};
    if (!stream->release)
        return sw_fail(ctx, SW_USAGE, "the Arrow stream has been read or released before");
    return check_stream(ctx, stream, stream->get_schema(stream, out));
}

sw_status sw_arrow_get_next(sw_ctx *ctx, struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    *out = (struct ArrowArray){0};
    return check_stream(ctx, stream, stream->get_next(stream, out));
}

static sw_status import(sw_query *query, struct ArrowArrayStream *stream, sw_data **data)
{
    sw_ctx *ctx = query->front;
    struct ArrowSchema schema;
    sw_arrow_columns columns;
    SW_TRY(sw_arrow_get_schema(ctx, stream, &schema));
    if (sw_arrow_columns_of(ctx->heap, &schema, &columns) == SW_OK)
        *data = sw_data_new(ctx, &schema, columns.schema);
    SW_ARROW_RELEASE(&schema);
    SW_NEED(ctx, *data);
    for (;;) {
        struct ArrowArray batch;
        SW_TRY(sw_arrow_get_next(ctx, stream, &batch));
        if (!batch.release)
            return SW_OK;
        SW_TRY(sw_data_add(ctx, *data, &batch));
    }
}

sw_data *sw_data_import(sw_query *query, struct ArrowArrayStream *stream)
{
    sw_data *data = NULL;
    if (SW_GIVEN(query, stream) && import(query, stream, &data) != SW_OK) {
        sw_data_release(data);
        data = NULL;
    }
    if (stream)
        SW_ARROW_RELEASE(stream);
    return data;
}

typedef struct {
    sw_data *data;
    size_t next;
} export;

static int export_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    const export *self = stream->private_data;
    return sw_arrow_schema_copy(&self->data->schema, out) ? 0 : ENOMEM;
}

static int export_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    export *self = stream->private_data;
    out->release = NULL;
    return self->next == self->data->batch_count || sw_data_share_batch(self->data, self->next++, out)
               ? 0
               : ENOMEM;
}

static const char *export_error(struct ArrowArrayStream *stream)
{
    (void)stream;
    return NULL;
}

static void release_export(struct ArrowArrayStream *stream)
{
    export *self = stream->private_data;
    sw_data_release(self->data);
    free(self);
    stream->release = NULL;
}

bool sw_data_export(sw_data *data, struct ArrowArrayStream *out)
{
    export *self = data && out ? calloc(1, sizeof *self) : NULL;
    if (!self)
        return false;
    self->data = sw_data_retain(data);
    *out = (struct ArrowArrayStream){export_schema, export_next, export_error, release_export, self};
    return true;
}
