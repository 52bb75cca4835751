#include "io/native/manifest.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/checksum.h"
#include "core/codec/bytes.h"
#include "core/text.h"
#include "io/native/pin.h"
#include "io/publish/fs.h"

static const char MAGIC[8] = {'S', 'W', 'T', 'A', 'B', 'L', 'E', '\n'};
enum { FORMAT_VERSION = 1, CHECKSUM_BYTES = 8 };

char *sw_table_file_path(sw_heap *heap, const char *table, uint64_t number)
{
    return table ? sw_format(heap, SW_TABLE_FILE_PATH, table, number) : NULL;
}

uint64_t sw_manifest_rows(const sw_manifest *manifest)
{
    uint64_t rows = 0;
    for (int file = 0; file < manifest->file_count; file++)
        rows += manifest->files[file].rows;
    return rows;
}

bool sw_is_native_table(const char *path)
{
    const int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return false;
    char start[sizeof MAGIC] = {0};
    const int manifest = openat(directory, SW_TABLE_MANIFEST, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_table = manifest >= 0 && read(manifest, start, sizeof start) == sizeof start &&
                    memcmp(start, MAGIC, sizeof start) == 0;
    struct stat readers, data;
    if (!is_table)
        is_table = fstatat(directory, SW_TABLE_READERS, &readers, 0) == 0 && S_ISREG(readers.st_mode) &&
                   readers.st_size == 0 && fstatat(directory, SW_TABLE_DATA, &data, 0) == 0 &&
                   S_ISDIR(data.st_mode);
    if (manifest >= 0)
        close(manifest);
    close(directory);
    return is_table;
}

/* ---- Writing. The first failure sticks. ---- */

typedef struct {
    sw_buffer *out;
    sw_status status;
} encoder;

static void put_bytes(encoder *to, const void *bytes, size_t size)
{
    if (to->status == SW_OK)
        to->status = sw_buffer_append(to->out, bytes, size);
}

static void put_number(encoder *to, uint64_t number)
{
    char bytes[SW_VARINT_BYTES];
    put_bytes(to, bytes, (size_t)(sw_put_varint(bytes, number) - bytes));
}

static void put_text(encoder *to, sw_str text)
{
    put_number(to, text.size);
    put_bytes(to, text.data, text.size);
}

static void put_columns(encoder *to, const int *columns, int count)
{
    put_number(to, (uint64_t)count);
    for (int i = 0; i < count; i++)
        put_number(to, (uint64_t)columns[i]);
}

static void put_value(encoder *to, sw_storage storage, sw_value value)
{
    put_number(to, !value.is_null);
    if (value.is_null)
        return;
    if (storage == SW_STRS)
        put_text(to, value.s);
    else
        put_bytes(to, &value.w, sw_storage_width(storage));
}

static sw_storage partition_storage(const sw_manifest *manifest, int key)
{
    return sw_storage_of(manifest->schema->fields[manifest->partition_by[key]].type);
}

static void put_file(encoder *to, const sw_manifest *manifest, const sw_table_file *file)
{
    put_number(to, file->number);
    put_number(to, file->bytes);
    for (int key = 0; key < manifest->partition_count; key++)
        put_value(to, partition_storage(manifest, key), file->partition[key]);
    put_number(to, (uint64_t)file->span_count);
    for (int span = 0; span < file->span_count; span++) {
        put_number(to, file->spans[span].rows);
        put_number(to, file->spans[span].owner);
    }
}

sw_status sw_manifest_encode(const sw_manifest *manifest, sw_buffer *out)
{
    const size_t start = out->size;
    encoder to = {out, SW_OK};
    put_bytes(&to, MAGIC, sizeof MAGIC);
    put_number(&to, FORMAT_VERSION);
    put_number(&to, manifest->version);
    put_number(&to, manifest->next_number);
    put_number(&to, (uint64_t)manifest->schema->count);
    for (int column = 0; column < manifest->schema->count; column++) {
        const sw_field *field = &manifest->schema->fields[column];
        put_text(&to, sw_str_of(field->name));
        put_text(&to, sw_str_of(sw_type_name(field->type).text));
    }
    put_columns(&to, manifest->partition_by, manifest->partition_count);
    put_columns(&to, manifest->unique_by, manifest->unique_count);
    put_number(&to, (uint64_t)manifest->sorted_by_count);
    for (int key = 0; key < manifest->sorted_by_count; key++) {
        put_number(&to, (uint64_t)manifest->sorted_by[key].column);
        put_number(&to, manifest->sorted_by[key].descending);
    }
    put_number(&to, (uint64_t)manifest->file_count);
    for (int file = 0; file < manifest->file_count; file++)
        put_file(&to, manifest, &manifest->files[file]);
    put_number(&to, (uint64_t)manifest->record_count);
    for (int i = 0; i < manifest->record_count; i++) {
        const sw_table_record *record = &manifest->records[i];
        put_number(&to, record->owner);
        put_bytes(&to, record->fingerprint, sizeof record->fingerprint);
    }
    SW_TRY(to.status);
    const uint64_t checksum = sw_checksum(out->data + start, out->size - start);
    return sw_buffer_append(out, &checksum, sizeof checksum);
}

/* ---- Reading. Once something is wrong, `damaged` sticks and all that follows reads as zero. ---- */

typedef struct {
    sw_heap *heap;
    sw_ctx *ctx;
    sw_bytes in;
} decoder;

static uint64_t take_below(decoder *from, uint64_t limit)
{
    const uint64_t number = sw_get_varint(&from->in);
    from->in.damaged |= number >= limit;
    return from->in.damaged ? 0 : number;
}

/* Each item takes a byte at least, which bounds what a count can make us allocate. */
static int take_count(decoder *from, int most)
{
    return (int)take_below(from, SW_MIN((uint64_t)most + 1, sw_bytes_left(&from->in)));
}

static const char *take_name(decoder *from)
{
    const sw_str text = sw_get_sized(&from->in);
    from->in.damaged |= !sw_is_utf8(text) || memchr(text.data, '\0', text.size);
    return sw_copy_text(from->heap, text.data, text.size);
}

static sw_status take_schema(decoder *from, sw_manifest *manifest)
{
    sw_schema *schema = sw_schema_new(from->heap);
    SW_NEED(from->ctx, schema);
    manifest->schema = schema;
    for (int left = take_count(from, SW_COLUMNS_MAX); left && !from->in.damaged; left--) {
        const char *name = take_name(from);
        const char *type_name = take_name(from);
        SW_NEED(from->ctx, name && type_name);
        sw_type type = {0};
        bool known = false;
        SW_TRY(sw_type_parse(from->heap, type_name, &type, &known));
        from->in.damaged |= !known || sw_schema_find(schema, name) >= 0;
        SW_TRY(sw_schema_add(schema, name, type));
    }
    return SW_OK;
}

static const int *take_columns(decoder *from, const sw_schema *schema, int most, int *count)
{
    *count = take_count(from, most);
    int *columns = SW_NEW(from->heap, int, *count);
    for (int i = 0; columns && i < *count; i++)
        columns[i] = (int)take_below(from, (uint64_t)schema->count);
    return columns;
}

static sw_status take_orders(decoder *from, sw_manifest *manifest)
{
    const sw_schema *schema = manifest->schema;
    manifest->partition_by = take_columns(from, schema, SW_PARTITION_COLUMNS_MAX, &manifest->partition_count);
    manifest->unique_by = take_columns(from, schema, SW_COLUMNS_MAX, &manifest->unique_count);
    manifest->sorted_by_count = take_count(from, SW_COLUMNS_MAX);
    sw_sort_key *keys = SW_NEW(from->heap, sw_sort_key, manifest->sorted_by_count);
    SW_NEED(from->ctx, manifest->partition_by && manifest->unique_by && keys);
    for (int key = 0; key < manifest->sorted_by_count; key++) {
        keys[key].column = (int)take_below(from, (uint64_t)schema->count);
        keys[key].descending = take_below(from, 2);
    }
    manifest->sorted_by = keys;
    for (int key = 0; key < manifest->partition_count && !from->in.damaged; key++)
        from->in.damaged = schema->fields[manifest->partition_by[key]].type.kind == SW_LIST;
    return SW_OK;
}

static sw_value take_value(decoder *from, sw_type type)
{
    const sw_storage storage = sw_storage_of(type);
    sw_value value = {.is_null = !take_below(from, 2)};
    if (storage == SW_STRS) {
        value.s = value.is_null ? SW_EMPTY_STR : sw_get_sized(&from->in);
        from->in.damaged |= type.kind == SW_STR && !sw_is_utf8(value.s);
    } else if (!value.is_null) {
        const sw_str bytes = sw_get_bytes(&from->in, sw_storage_width(storage));
        memcpy(&value.w, bytes.data, bytes.size);
        from->in.damaged |= storage == SW_BOOLS && value.i > 1;
    }
    return value;
}

static sw_status take_file(decoder *from, const sw_manifest *manifest, sw_table_file *file)
{
    const uint64_t file_rows_max = (uint64_t)1 << 40; /* Keeps every sum of rows within 64 bits. */
    file->number = take_below(from, manifest->next_number);
    file->bytes = sw_get_varint(&from->in);
    sw_value *partition = SW_NEW(from->heap, sw_value, manifest->partition_count);
    SW_NEED(from->ctx, partition);
    for (int key = 0; key < manifest->partition_count; key++)
        partition[key] = take_value(from, manifest->schema->fields[manifest->partition_by[key]].type);
    file->span_count = take_count(from, INT32_MAX);
    sw_table_span *spans = SW_NEW(from->heap, sw_table_span, file->span_count);
    SW_NEED(from->ctx, spans);
    for (int span = 0; span < file->span_count; span++) {
        spans[span].rows = take_below(from, file_rows_max - file->rows);
        spans[span].owner = sw_get_varint(&from->in);
        file->rows += spans[span].rows;
    }
    from->in.damaged |= !file->rows;
    file->partition = partition;
    file->spans = spans;
    return SW_OK;
}

static sw_status take_body(decoder *from, sw_manifest *manifest)
{
    const uint64_t counter_max = (uint64_t)1 << 60;
    manifest->version = take_below(from, counter_max);
    manifest->next_number = take_below(from, counter_max);
    from->in.damaged |= !manifest->version;
    SW_TRY(take_schema(from, manifest));
    SW_TRY(take_orders(from, manifest));
    manifest->file_count = take_count(from, INT32_MAX);
    manifest->files = SW_NEW(from->heap, sw_table_file, manifest->file_count);
    SW_NEED(from->ctx, manifest->files);
    for (int file = 0; file < manifest->file_count && !from->in.damaged; file++)
        SW_TRY(take_file(from, manifest, &manifest->files[file]));
    manifest->record_count = take_count(from, INT32_MAX);
    manifest->records = SW_NEW(from->heap, sw_table_record, manifest->record_count);
    SW_NEED(from->ctx, manifest->records);
    for (int i = 0; i < manifest->record_count; i++) {
        sw_table_record *record = &manifest->records[i];
        record->owner = sw_get_varint(&from->in);
        const sw_str fingerprint = sw_get_bytes(&from->in, sizeof record->fingerprint);
        memcpy(record->fingerprint, fingerprint.data, fingerprint.size);
    }
    from->in.damaged |= sw_bytes_left(&from->in) > 0;
    return SW_OK;
}

static sw_status fail_damaged(sw_ctx *ctx, const char *path, const char *how)
{
    return sw_fail(ctx, SW_DATA, "%s is damaged: %s; restore the table from a copy, or write it again", path,
                   how);
}

static sw_status decode(sw_manifest *manifest, const char *path, sw_str bytes)
{
    sw_ctx *ctx = sw_heap_ctx(manifest->heap);
    if (bytes.size < sizeof MAGIC + CHECKSUM_BYTES || memcmp(bytes.data, MAGIC, sizeof MAGIC) != 0)
        return fail_damaged(ctx, path, "it does not start as a manifest does");
    const size_t size = bytes.size - CHECKSUM_BYTES;
    if (!sw_checksum_holds(sw_checksum(bytes.data, size), sw_load64(bytes.data + size)))
        return fail_damaged(ctx, path, "its checksum does not match");
    decoder from = {manifest->heap, ctx, {bytes.data + sizeof MAGIC, bytes.data + size, false}};
    const uint64_t format = sw_get_varint(&from.in);
    if (format != FORMAT_VERSION)
        return sw_fail(ctx, SW_DATA,
                       "%s has format version %" PRIu64 ", and this Spillway reads version %d; upgrade it",
                       path, format, FORMAT_VERSION);
    SW_TRY(take_body(&from, manifest));
    return from.in.damaged ? fail_damaged(ctx, path, "its contents do not fit together") : SW_OK;
}

static sw_status load(sw_manifest *manifest, const char *table)
{
    sw_ctx *ctx = sw_heap_ctx(manifest->heap);
    const char *path = sw_path_join(manifest->heap, table, SW_TABLE_MANIFEST);
    SW_NEED(ctx, path);
    if (sw_path_kind_of(path) == SW_PATH_ABSENT && sw_is_native_table(table))
        return fail_damaged(ctx, table, "its manifest is missing");
    sw_buffer bytes = {.heap = manifest->heap};
    SW_TRY(sw_file_slurp(path, sw_memory_total(ctx), SW_DATA, &bytes));
    return decode(manifest, path, (sw_str){bytes.data, bytes.size});
}

sw_manifest *sw_manifest_read(sw_heap *heap, const char *table)
{
    sw_manifest *manifest = SW_NEW(heap, sw_manifest, 1);
    if (!manifest)
        return NULL;
    manifest->heap = heap;
    return load(manifest, table) == SW_OK ? manifest : NULL;
}

sw_manifest *sw_manifest_open(sw_heap *heap, const char *table)
{
    sw_pin *pin = sw_pin_new(heap, table);
    sw_manifest *manifest = pin ? sw_manifest_read(heap, table) : NULL;
    return manifest && sw_pin_narrow(pin, manifest->version) == SW_OK ? manifest : NULL;
}
