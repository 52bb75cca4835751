#include <xxhash.h>

#include "core/type.h"

sw_schema *sw_schema_new(sw_heap *heap)
{
    sw_schema *schema = SW_NEW(heap, sw_schema, 1);
    if (schema)
        schema->heap = heap;
    return schema;
}

/* The slot that holds the name, or the empty one where it belongs. Slots hold a column plus one. */
static int *slot_of(const sw_schema *schema, const char *name)
{
    const size_t mask = 2 * (size_t)schema->capacity - 1;
    size_t slot = XXH3_64bits(name, strlen(name)) & mask;
    while (schema->by_name[slot] && strcmp(schema->fields[schema->by_name[slot] - 1].name, name) != 0)
        slot = (slot + 1) & mask;
    return &schema->by_name[slot];
}

static void index_column(sw_schema *schema, int column)
{
    int *slot = slot_of(schema, schema->fields[column].name);
    if (!*slot)
        *slot = column + 1;
}

static sw_status grow(sw_schema *schema)
{
    const size_t capacity = schema->capacity ? 2 * (size_t)schema->capacity : 4;
    sw_field *fields = sw_alloc(schema->heap, capacity * (sizeof *fields + 2 * sizeof(int)));
    SW_NEED(sw_heap_ctx(schema->heap), fields);
    if (schema->fields)
        memcpy(fields, schema->fields, (size_t)schema->count * sizeof *fields);
    sw_free(schema->fields);
    schema->fields = fields;
    schema->capacity = (int)capacity;
    schema->by_name = memset(fields + capacity, 0, 2 * capacity * sizeof(int));
    for (int column = 0; column < schema->count; column++)
        index_column(schema, column);
    return SW_OK;
}

sw_status sw_schema_add(sw_schema *schema, const char *name, sw_type type)
{
    SW_NEED(sw_heap_ctx(schema->heap), name);
    if (schema->count == schema->capacity)
        SW_TRY(grow(schema));
    schema->fields[schema->count] = (sw_field){name, type};
    index_column(schema, schema->count++);
    return SW_OK;
}

int sw_schema_find(const sw_schema *schema, const char *name)
{
    return schema->count ? *slot_of(schema, name) - 1 : -1;
}

int sw_schema_find_alike(const sw_schema *schema, const char *name)
{
    int found = sw_schema_find(schema, name);
    if (found >= 0)
        return found;
    for (int i = 0; i < schema->count; i++) {
        if (!sw_names_alike(schema->fields[i].name, name))
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

sw_schema *sw_schema_pick(sw_heap *heap, const sw_schema *from, const int *columns, int count)
{
    sw_schema *schema = sw_schema_new(heap);
    for (int i = 0; schema && i < count; i++) {
        const sw_field *field = &from->fields[columns ? columns[i] : i];
        if (sw_schema_add(schema, field->name, field->type) != SW_OK)
            return NULL;
    }
    return schema;
}

size_t sw_schema_string_count(const sw_schema *schema)
{
    size_t count = 0;
    for (int column = 0; column < schema->count; column++)
        count += sw_storage_of(schema->fields[column].type) == SW_STRS;
    return count;
}

size_t sw_schema_row_width(const sw_schema *schema)
{
    size_t width = 0;
    for (int column = 0; column < schema->count; column++)
        width += sw_storage_width(sw_storage_of(schema->fields[column].type)) + 1;
    return width;
}
