/* Turns `key=value` directories into columns. Those count that a search went through, and those that lead
 * straight to where it began: one further up belongs to the machine's layout, not to the data. */
#include "core/text.h"
#include "io/dataset/listing.h"
#include "io/publish/layout.h"

typedef struct {
    sw_str key, value; /* Still encoded. */
} assignment;

static bool split_assignment(sw_str name, assignment *found)
{
    const char *equals = memchr(name.data, '=', name.size);
    if (!equals || equals == name.data)
        return false;
    const size_t key_size = (size_t)(equals - name.data);
    *found = (assignment){{name.data, key_size}, {equals + 1, name.size - key_size - 1}};
    return true;
}

/* The start of the directory name that ends at `end`. */
static size_t name_start(const char *path, size_t end)
{
    while (end && path[end - 1] != '/')
        end--;
    return end;
}

/* Where the directories start that may be partitions. */
static size_t partitions_start(const sw_listed_file *listed)
{
    const char *path = listed->file.path;
    size_t start = name_start(path, SW_MIN(listed->searched_from + 1, strlen(path)));
    assignment unused;
    while (start) {
        const size_t above = name_start(path, start - 1);
        if (!split_assignment((sw_str){path + above, start - 1 - above}, &unused))
            break;
        start = above;
    }
    return start;
}

static bool next_assignment(const char **at, assignment *found)
{
    for (const char *slash; (slash = strchr(*at, '/'));) {
        const sw_str name = {*at, (size_t)(slash - *at)};
        *at = slash + 1;
        if (split_assignment(name, found))
            return true;
    }
    return false;
}

typedef struct {
    sw_source *source;
    sw_heap *scratch;
    sw_str root;                   /* The last directory that was looked at for a marker. */
    const sw_schema *written_keys; /* What that marker says; NULL if it has none. */
} finder;

static sw_status read_marker(finder *self, sw_str root)
{
    if (self->root.data && sw_str_equal(self->root, root))
        return SW_OK;
    self->root = root;
    const char *path = root.size ? sw_copy_text(self->scratch, root.data, root.size) : ".";
    SW_NEED(self->source->ctx, path);
    return sw_dataset_keys(self->source->heap, path, &self->written_keys);
}

static const sw_type *type_in(const sw_schema *schema, const char *name)
{
    const int column = schema ? sw_schema_find(schema, name) : -1;
    return column < 0 ? NULL : &schema->fields[column].type;
}

static sw_status find_key(finder *self, sw_str encoded, const char *path, int *column)
{
    sw_source *source = self->source;
    sw_schema *keys = source->partition_schema;
    const sw_str name = sw_percent_decode(self->scratch, encoded);
    SW_NEED(source->ctx, name.data);
    *column = sw_schema_find(keys, name.data);
    if (*column >= 0)
        return SW_OK;
    if (!sw_is_utf8(name))
        return sw_fail(source->ctx, SW_DATA,
                       "%s: the name of a partition column is not UTF-8; rename its directory", path);
    *column = keys->count;
    return sw_schema_add(keys, sw_copy_text(source->heap, name.data, name.size), SW_TYPE(SW_NULL));
}

static sw_status widen_key(finder *self, sw_field *key, sw_str encoded)
{
    const sw_type *given = type_in(self->source->options.given, key->name);
    const sw_type *written = type_in(self->written_keys, key->name);
    if (given) {
        key->type = *given;
    } else if (written) {
        if (!sw_type_widen(key->type, *written, &key->type))
            key->type = SW_TYPE(SW_STR);
    } else if (!sw_str_equal(encoded, sw_str_of(SW_NULL_PARTITION))) {
        const sw_str text = sw_percent_decode(self->scratch, encoded);
        SW_NEED(self->source->ctx, text.data);
        key->type = sw_widen_inferred(key->type, sw_infer_type(text));
    }
    return SW_OK;
}

static sw_status find_types(finder *self, sw_listed_file *listed)
{
    const char *path = listed->file.path, *at = path + partitions_start(listed);
    assignment found;
    for (bool first = true; next_assignment(&at, &found); first = false) {
        if (first)
            SW_TRY(read_marker(self, (sw_str){path, (size_t)(found.key.data - path)}));
        int column = 0;
        SW_TRY(find_key(self, found.key, path, &column));
        SW_TRY(widen_key(self, &self->source->partition_schema->fields[column], found.value));
    }
    return SW_OK;
}

static sw_status find_values(finder *self, sw_listed_file *listed)
{
    sw_source *source = self->source;
    const sw_schema *keys = source->partition_schema;
    sw_value *values = SW_NEW(source->heap, sw_value, keys->count);
    SW_NEED(source->ctx, values);
    for (int i = 0; i < keys->count; i++)
        values[i].is_null = true;
    listed->file.partition = values;
    const char *path = listed->file.path, *at = path + partitions_start(listed);
    for (assignment found; next_assignment(&at, &found);) {
        int column = 0;
        SW_TRY(find_key(self, found.key, path, &column));
        const sw_field *key = &keys->fields[column];
        bool known = !found.value.size && sw_storage_of(key->type) != SW_STRS;
        if (!known)
            SW_TRY(sw_partition_value(source->heap, key->type, found.value, &values[column], &known));
        if (!known)
            return sw_fail(
                source->ctx, SW_DATA,
                "%s: \"%s\" is not a value of type %s, which partition column \"%s\" has; rename the "
                "directory, or give another type in schema=",
                path, sw_excerpt(found.value).text, sw_type_name(key->type).text, key->name);
    }
    return SW_OK;
}

static bool same_directory(const char *a, const char *b)
{
    return sw_str_equal((sw_str){a, name_start(a, strlen(a))}, (sw_str){b, name_start(b, strlen(b))});
}

/* The files of one directory share its values. */
static sw_status each_directory(finder *self, sw_listed_file *files, size_t count,
                                sw_status (*step)(finder *self, sw_listed_file *listed))
{
    for (size_t i = 0; i < count; i++) {
        if (i && files[i].searched_from == files[i - 1].searched_from &&
            same_directory(files[i].file.path, files[i - 1].file.path)) {
            files[i].file.partition = files[i - 1].file.partition;
            continue;
        }
        self->scratch = sw_heap_new(self->source->heap);
        SW_NEED(self->source->ctx, self->scratch);
        SW_TRY(step(self, &files[i]));
        sw_heap_free(self->scratch);
    }
    return SW_OK;
}

sw_status sw_find_partitions(sw_source *source, sw_listed_file *files, size_t count)
{
    finder self = {.source = source};
    sw_schema *keys = source->partition_schema = sw_schema_new(source->heap);
    SW_NEED(source->ctx, keys);
    SW_TRY(each_directory(&self, files, count, find_types));
    for (int i = 0; i < keys->count; i++)
        if (keys->fields[i].type.kind == SW_NULL)
            keys->fields[i].type = SW_TYPE(SW_STR);
    return keys->count ? each_directory(&self, files, count, find_values) : SW_OK;
}
